/* monitor.h - the trigger monitor: start programs for the queues that an initiation queue serves.
 */
#ifndef QD_TRIGGER_MONITOR_H
#define QD_TRIGGER_MONITOR_H

#include "work/work.h"

struct qd_monitor_options {
	/* Its workers, stopping, grace and note; and its retry delays, which here are a queue's. */
	struct qd_work_options work;

	int64_t timeout_ms; /* of a program; 0: no limit */
	bool rearms;        /* sets TRIGGER again after every DEPTH program */
	bool verbose;       /* notes each start */
	void (*relay_errors)(struct qd_bytes bytes);
};

struct qd_monitor_totals {
	uint64_t started;      /* programs */
	uint64_t dead_letters; /* triggers */
	uint64_t left_waiting; /* queues that were backed off, or could not be triggered */
};

/* As qd_work, on an initiation queue. */
int qd_monitor(struct qd_connection *connection, struct qd_queue *initq,
               const struct qd_monitor_options *options, struct qd_monitor_totals *totals,
               struct qd_error *error);

#endif
