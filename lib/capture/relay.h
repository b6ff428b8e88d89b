/* relay.h - emit the changes of an application's SQLite tables, each exactly once. */
#ifndef QD_CAPTURE_RELAY_H
#define QD_CAPTURE_RELAY_H

#include "capture/counts.h"

struct qd_relay {
	struct qd_connection *connection;
	const char *path;
	bool detaches; /* take the triggers out, and emit what they have left */

	/* Each of these tables is first given a binding to the target. */
	char *const *tables;
	size_t table_count;
	struct qd_target target;
	bool creates; /* the target's queue */

	int64_t wait_ms;     /* for each next change */
	int64_t max_time_ms; /* 0: no limit */
	double rate;         /* changes a second; 0: no limit */
	uint64_t batch;      /* changes in a commit; 0: the usual */
	int (*check_stop)(struct qd_error *error);
	void (*note)(const char *text);

	struct qd_counts totals;
	bool has_strays; /* changes wait for a binding that is not installed */
};

int qd_relay_run(struct qd_relay *relay, struct qd_error *error);

#endif
