/* status.h - what the run that serves a dispatch queue tells displays, and the run after it. */
#ifndef QD_DISPATCH_STATUS_H
#define QD_DISPATCH_STATUS_H

#include "base/error.h"

#define QD_DISPATCH_STATUS_TABLE "DISPATCH.STATUS"
#define QD_DISPATCH_CAUSE_BYTES 256

/* The values are stored. */
enum qd_dispatch_state {
	QD_DISPATCH_RUNNING,
	QD_DISPATCH_THROTTLED,
	QD_DISPATCH_SUSPENDED,
	QD_DISPATCH_STATE_COUNT,
};

/* All zeros is that of a queue that has had no trouble. */
struct qd_dispatch_status {
	enum qd_dispatch_state state; /* means nothing unless a run serves the queue */
	uint64_t errors;              /* transmissions that failed */
	uint64_t refusals;
	int64_t error_ms; /* when the last of either came, or a suspension; 0: never */
	char cause[QD_DISPATCH_CAUSE_BYTES];

	/* What is left of the last Retry-After, counted from error_ms, and who asked for it. */
	int64_t retry_after_ms;
	uint64_t destination_version;
};

/* A record that is malformed reads as none. */
int qd_dispatch_status_read(struct qd_connection *connection, const char *queue,
                            struct qd_dispatch_status *status, struct qd_error *error);

/* Commits, so the unit of work must be empty. */
int qd_dispatch_status_write(struct qd_connection *connection, const char *queue,
                             const struct qd_dispatch_status *status, struct qd_error *error);

/* One connection at a time serves a queue.  QD_RC_OBJECT_IN_USE after wait_ms. */
int qd_dispatch_lock(struct qd_connection *connection, const char *queue, int64_t wait_ms,
                     struct qd_error *error);
void qd_dispatch_unlock(struct qd_connection *connection, const char *queue);

#endif
