/* qdeck-names.h - the part of qdeck.h on aliases, remote and dynamic queues; see qdeck-names(7). */
#ifndef QDECK_NAMES_H
#define QDECK_NAMES_H

#include "qdeck-objects.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct qd_queue;

/* Which instance of a cluster queue a handle's messages go to; see qdeck-workload(7). */
enum qd_bind_mode {
	QD_BIND_AS_QUEUE,  /* as DEFBIND says */
	QD_BIND_ON_OPEN,   /* one for them all */
	QD_BIND_NOT_FIXED, /* each in turn */
	QD_BIND_ON_GROUP,  /* the same, since a group always stays together */
};

struct qd_open_options {
	unsigned flags; /* those of qd_open */
	const char *name;
	const char
		*qmgr; /* whose queue it is; NULL or "": this queue manager's, or its cluster's */

	/*
	 * If name is a model queue, the name of the queue to make from it.  A * at its end, after
	 * at most 32 characters, becomes 16 random digits.  Without it a model is
	 * QD_RC_Q_TYPE_ERROR.
	 */
	const char *dynamic_name;

	enum qd_bind_mode binding;
};

/* As qd_open.  A reply goes to the name and the queue manager that its request gives. */
int qd_open_with(struct qd_connection *connection, const struct qd_open_options *options,
                 struct qd_queue **queue, struct qd_error *error);

/* What a handle was opened as, and where that leads.  qd_queue_name is the local queue. */
struct qd_resolution {
	enum qd_object_type type;     /* of the first definition on the way */
	char object[QD_NAME_MAX + 1]; /* the name that was opened, or that of the queue it made */
	char object_qmgr[QD_NAME_MAX + 1]; /* as given */
	char queue[QD_NAME_MAX + 1];       /* where messages end up: a queue, or a TOPIC object */
	char qmgr[QD_NAME_MAX + 1];
	bool is_remote;    /* they wait on a transmission queue */
	bool is_topic;     /* they are published */
	bool is_created;   /* this handle made the queue from a model */
	bool is_temporary; /* the queue goes with the handle that made it */
};

/* As of the handle's last call; valid until its close.  All zeros for qd_open_topic's handles. */
const struct qd_resolution *qd_queue_resolution(const struct qd_queue *queue);

/* Whether two handles of one connection lead to the same local queue. */
bool qd_is_same_queue(const struct qd_queue *one, const struct qd_queue *other);

/*
 * Closes the handle and deletes its dynamic queue.  flags may be QD_CHANGE_PURGE.  After a failure
 * the handle is still open: QD_RC_OPTION_NOT_VALID_FOR_TYPE unless the queue is a permanent dynamic
 * one or a temporary one that the handle made, and otherwise as for qd_object_delete.
 */
int qd_close_and_delete(struct qd_queue *queue, unsigned flags, struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
