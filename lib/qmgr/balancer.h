/* balancer.h - handles on cluster queues: a put through one is a put to some of the instances. */
#ifndef QD_QMGR_BALANCER_H
#define QD_QMGR_BALANCER_H

#include "qmgr/put.h"

struct qd_balancer;

/* For a handle whose path has just been found to lead into a cluster. */
int qd_balancer_start(struct qd_queue *handle, struct qd_error *error);

/* What qd_queue_refresh and qd_put_into do with such a handle. */
int qd_balancer_refresh(struct qd_queue *handle, struct qd_error *error);
int qd_balance(struct qd_queue *handle, const struct qd_put_request *request,
               struct qd_error *error);

/* The plain handle of the instance that it is bound to, or else of the last that it has used. */
int qd_balancer_present(struct qd_queue *handle, struct qd_queue **leg, struct qd_error *error);

/* Replaces a handle that is bound, and on no list, by that one. */
int qd_balancer_reduce(struct qd_queue **handle, struct qd_error *error);

/* The name of the local queue that is one of its instances, or NULL. */
const char *qd_balancer_local_queue(const struct qd_queue *handle);

void qd_balancer_free(struct qd_balancer *balancer); /* NULL is allowed */

#endif
