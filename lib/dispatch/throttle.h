/*
 * throttle.h - how many workers a destination gets, and when, by how it has been answering.
 *
 * Times are milliseconds on any one clock.  All zeros is a destination that has never failed.
 */
#ifndef QD_DISPATCH_THROTTLE_H
#define QD_DISPATCH_THROTTLE_H

#include "work/work.h"

#define QD_THROTTLED_WORKERS 2

struct qd_throttle {
	uint64_t round; /* raised by each failure that counts; an attempt notes it as it starts */
	uint64_t failures;      /* rounds in a row; 0: the destination is well */
	size_t workers;         /* 0: any number */
	int64_t outage_ms;      /* when the first of the failures came */
	int64_t failed_ms;      /* and the last */
	int64_t asked_until_ms; /* by Retry-After */
	bool is_pardoned;       /* the delay of the last failure is waived */
};

void qd_throttle_fail(struct qd_throttle *throttle, uint64_t round, int64_t retry_after_ms,
                      int64_t now_ms);
void qd_throttle_succeed(struct qd_throttle *throttle, uint64_t round);

/* For a destination that has been changed: it may be tried at once, though by few workers. */
void qd_throttle_pardon(struct qd_throttle *throttle);

/* When the next attempt may start, under the options' retry delays; 0: any time. */
int64_t qd_throttle_due_ms(const struct qd_throttle *throttle,
                           const struct qd_work_options *options);

#endif
