/* trigger_source.h - a queue that names an INITQ, as the files that make its triggers see it. */
#ifndef QD_QMGR_TRIGGER_SOURCE_H
#define QD_QMGR_TRIGGER_SOURCE_H

#include "qmgr/connection.h"

struct qd_trigger_source {
	struct qd_connection *connection;
	struct qd_trigger_source *next;
	uint64_t generation; /* of the definitions that it was read from */

	struct qd_trigger_status status; /* the counts are those of the last look */
	unsigned lowest_priority;        /* TRIGMPRI */
	bool fires_once;                 /* TRIGTYPE(DEPTH), even while gets are inhibited */
	char initq_name[QD_NAME_MAX + 1];
	struct qd_error obstacle; /* in the definitions, if it has a reason */

	struct qd_store_queue *log;
	struct qd_queue *initq; /* NULL if it cannot be opened */
	struct qd_store_batch *batch;
};

/* The connection keeps it, and it is good until the next call. */
int qd_source_find(struct qd_connection *connection, const char *queue,
                   struct qd_trigger_source **source, struct qd_error *error);

/* Brings the counts up to date. */
int qd_source_look(struct qd_trigger_source *source, struct qd_error *error);

/* Reads up to most of its triggers into its batch, and given a unit claims them. */
int qd_source_fetch(struct qd_trigger_source *source, struct qd_unit *unit,
                    enum qd_fetch_scope scope, size_t most, size_t *count, struct qd_error *error);

/* The lock on the queue's definition.  Only its holder counts triggers in order to add to them. */
int qd_source_lock(struct qd_connection *connection, const char *queue, int64_t wait_ms,
                   struct qd_error *error);
void qd_source_unlock(struct qd_connection *connection, const char *queue);

/* Adds as many triggers to the unit as fit, and fails if none does.  DEPTH needs the lock. */
int qd_source_stage(struct qd_trigger_source *source, struct qd_unit *unit, uint64_t count,
                    struct qd_error *error);

/* Adds the setting of TRIGGER, under the lock.  It is no administration, so it raises no event. */
int qd_source_stage_control(struct qd_trigger_source *source, struct qd_unit *unit, bool is_on,
                            struct qd_error *error);

#endif
