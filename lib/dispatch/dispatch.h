/* dispatch.h - serve dispatch queues side by side, and report on them. */
#ifndef QD_DISPATCH_DISPATCH_H
#define QD_DISPATCH_DISPATCH_H

#include "dispatch/destination.h"
#include "dispatch/resources.h"
#include "work/work.h"

/* ---- Serving (dispatch.c) ---- */

struct qd_dispatch_options {
	struct qd_dispatch_choice choice;

	/*
	 * For each queue: its stopping, rules, rate, retry delays, grace and note, and the largest
	 * batch for a file.  check_stop and note are called from many threads.  progress counts for
	 * all.
	 */
	struct qd_work_options work;
	bool is_exclusive;
	struct qd_resource_floors floors;

	void (*relay_errors)(struct qd_bytes bytes);  /* of commands */
	void (*report)(const struct qd_error *error); /* told of what has stopped one queue */
};

struct qd_dispatch_totals {
	uint64_t delivered;
	uint64_t set_aside;
	uint64_t errors;      /* of transmission */
	uint64_t left_behind; /* queues that still had events to try again when the run ended */
	uint64_t unserved;    /* queues that have events and no destination */
};

/*
 * Runs until the options say to stop, and sees changes of destination as they come.  It fails only
 * for what ends the whole run, such as check_stop.  The totals hold in every case.
 */
int qd_dispatch(struct qd_connection *connection, const struct qd_dispatch_options *options,
                struct qd_dispatch_totals *totals, struct qd_error *error);

/* ---- Reporting (display.c, dump.c) ---- */

/* Adds a table, or JSON lines.  A queue that cannot be read has a row that says so. */
int qd_dispatch_display(struct qd_connection *connection, const struct qd_dispatch_choice *choice,
                        bool as_json, struct qd_buffer *out, struct qd_error *error);

/* Adds a command for sh for each queue, which sets its destination again.  They hold secrets. */
int qd_dispatch_dump(struct qd_connection *connection, const struct qd_dispatch_choice *choice,
                     struct qd_buffer *out, struct qd_error *error);

#endif
