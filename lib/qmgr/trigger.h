/* trigger.h - where the rest of the queue manager gives occasion for a trigger. */
#ifndef QD_QMGR_TRIGGER_H
#define QD_QMGR_TRIGGER_H

#include "qmgr/put.h"

/* Notes that the request's messages from start to end have entered its unit, on a TRIGGER queue. */
void qd_trigger_note_puts(struct qd_queue *queue, const struct qd_put_request *request,
                          size_t start, size_t end, uint8_t priority);

/* For a handle that no longer reads its queue, and holds none of its messages. */
void qd_trigger_after_close(struct qd_queue *queue);

/* For an alteration that has succeeded.  It is flushed if it bears on triggering. */
void qd_trigger_after_alter(struct qd_connection *connection,
                            const struct qd_object_change *change);

/* Frees what the connection has kept open for triggers. */
void qd_trigger_forget(struct qd_connection *connection);

#endif
