/* publish.h - what makes a handle one on a topic. */
#ifndef QD_QMGR_PUBLISH_H
#define QD_QMGR_PUBLISH_H

#include "qmgr/put.h"

struct qd_publisher;

/* Gives a publisher to a handle whose path ends at a TOPIC object. */
int qd_publisher_start_aliased(struct qd_queue *handle, struct qd_error *error);

/* As qd_put_into, for a handle that has a publisher. */
int qd_publish(struct qd_queue *handle, const struct qd_put_request *request,
               struct qd_error *error);

/* Reads the definitions and the subscriptions again, if any has changed. */
int qd_publisher_refresh(struct qd_queue *handle, struct qd_error *error);

const char *qd_publisher_topic(const struct qd_publisher *publisher);

/* NULL is allowed. */
void qd_publisher_free(struct qd_publisher *publisher);

#endif
