/*
 * pacer.h - hold work to so many items a second.
 *
 * Items are scheduled from the first, so that short delays do not add up.  A long pause earns no
 * burst afterwards.  A pacer of all zeros allows everything.
 */
#ifndef QD_BASE_PACER_H
#define QD_BASE_PACER_H

#include <stdint.h>

/* The range of rates, in items a second. */
#define QD_RATE_MIN 1e-6
#define QD_RATE_MAX 1e9

struct qd_pacer {
	double rate;
	int64_t start_ns; /* on the monotonic clock, as is every now_ns */
	uint64_t spent;   /* items since start_ns */
};

/* How many items may go now. */
uint64_t qd_pacer_allowance(struct qd_pacer *pacer, int64_t now_ns);

void qd_pacer_spend(struct qd_pacer *pacer, uint64_t count);

/* How long to sleep when the allowance is 0.  At high rates it lets a small batch fall due. */
int64_t qd_pacer_delay_ns(const struct qd_pacer *pacer, int64_t now_ns);

#endif
