/* retained.h - keep a topic's last publication for those who subscribe later. */
#ifndef QD_QMGR_RETAINED_H
#define QD_QMGR_RETAINED_H

#include "qmgr/catalog_private.h"
#include "qmgr/put.h"

#define QD_RETAINED_QUEUE QD_INTERNAL_PREFIX "RETAINED"

/* What a publisher keeps for this.  Set the first two; the rest starts as zeros. */
struct qd_retainer {
	struct qd_connection *connection;
	const char *topic;

	struct qd_queue *queue; /* opened on first use */
	struct qd_buffer properties;
	uint64_t count;
};

/* Puts the request's last message in the place of the topic's retained one, in its unit. */
int qd_retain(struct qd_retainer *retainer, const struct qd_put_request *request,
              struct qd_error *error);
void qd_retainer_free(struct qd_retainer *retainer);

/* Gives a new subscription its copies, in the unit that defines it. */
int qd_retained_send(struct qd_change *change, struct qd_error *error);

/* The same for one that exists, in a unit of its own.  QD_RC_NO_RETAINED_MSG if it gets none. */
int qd_retained_resend(struct qd_connection *connection, const struct qd_entry *subscription,
                       size_t *count, struct qd_error *error);

/* Calls visit with the retained publication of each topic that matches, oldest first. */
typedef int qd_retained_visitor(void *context, struct qd_message *message, struct qd_error *error);
int qd_retained_each(struct qd_connection *connection, const char *pattern,
                     qd_retained_visitor *visit, void *context, struct qd_error *error);

#endif
