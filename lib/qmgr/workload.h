/* workload.h - the instances of a cluster queue, which are the best, and whose turn it is. */
#ifndef QD_QMGR_WORKLOAD_H
#define QD_QMGR_WORKLOAD_H

#include "qmgr/connection.h"

/* A queue, or an alias of a queue manager, on one member. */
struct qd_instance {
	char qmgr[QD_NAME_MAX + 1];
	char transmission_queue[QD_NAME_MAX + 1]; /* empty for this queue manager's own */
	uint32_t merit;                           /* only those with the highest get new messages */
	uint32_t weight;                          /* CLWLWGHT */
	bool put_enabled;
	bool default_persistent;
	uint32_t default_priority;
	enum qd_bind_mode binding;
};

enum qd_sought {
	QD_SEEK_QUEUE,
	QD_SEEK_ALIAS_TARGET, /* a queue that is no alias, lest two members pass messages to and fro
	                       */
	QD_SEEK_QMGR_ALIAS,
	QD_SEEK_MEMBER, /* whose only instance is the way to it */
};

/*
 * Replaces the instances: the best first, and then by name.  A local queue is one of them, if it is
 * in a cluster that has been joined; if it is not, there are none.
 */
int qd_instances_find(struct qd_connection *connection, enum qd_sought sought, const char *name,
                      struct qd_buffer *instances, struct qd_error *error);

/* NULL if that member has none. */
const struct qd_instance *qd_instance_on(const struct qd_buffer *instances, const char *qmgr);

/* Replaces the cycle: the index of each of the best, as a uint32_t, as often as its weight says. */
int qd_instances_cycle(const struct qd_buffer *instances, struct qd_buffer *cycle,
                       struct qd_error *error);

/* From a DEFBIND. */
enum qd_bind_mode qd_binding_of(const char *word);

#endif
