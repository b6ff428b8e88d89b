/* reply.h - answer a request, in the unit of work that took it. */
#ifndef QD_WORK_REPLY_H
#define QD_WORK_REPLY_H

#include "format/constants.h"
#include "work/work.h"

/* The correlation id by which the reply to a request is known. */
struct qd_id qd_reply_correl_id(const struct qd_message *request);

/* Turns a result that takes after the request into its reply.  descriptor is the result's. */
void qd_reply_start(const struct qd_message *request, struct qd_message *reply,
                    struct qd_descriptor *descriptor);

/*
 * Puts the reply where the request says.  If that queue refuses it, it is dead-lettered or, if it
 * is not persistent, dropped, and note is told.  Only a reply that is at fault itself fails.
 */
int qd_reply_put(struct qd_connection *connection, const struct qd_message *request,
                 const struct qd_message *reply, void (*note)(const char *text),
                 struct qd_error *error);

#endif
