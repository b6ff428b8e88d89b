/* queue_list.h - the queues that names and patterns on a command line stand for. */
#ifndef QD_CLI_QUEUE_LIST_H
#define QD_CLI_QUEUE_LIST_H

#include "base/buffer.h"

/* Each name once, in the order of adding.  All zeros is an empty list. */
struct qd_queue_list {
	struct qd_buffer names;
};

size_t qd_queue_list_count(const struct qd_queue_list *list);
const char *qd_queue_list_name(const struct qd_queue_list *list, size_t index);

/* Whether a failure says only that a queue which nobody named has gone, as reply queues do. */
bool qd_queue_list_has_gone(const struct qd_queue_list *list, size_t index, int reason);

/* Adds a name, whether or not the queue exists, or the local queues that match a pattern. */
int qd_queue_list_add(struct qd_queue_list *list, struct qd_connection *connection,
                      const char *operand, struct qd_error *error);

/* Adds the local queues outside SYSTEM.*, and the dead-letter queue. */
int qd_queue_list_add_usual(struct qd_queue_list *list, struct qd_connection *connection,
                            struct qd_error *error);

/* Adds each queue that has a log: internal ones, and ones with no definition, too. */
int qd_queue_list_add_logs(struct qd_queue_list *list, struct qd_connection *connection,
                           struct qd_error *error);

void qd_queue_list_free(struct qd_queue_list *list);

#endif
