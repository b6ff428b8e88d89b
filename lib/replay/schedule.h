/*
 * schedule.h - when each message of a paced replay is due.
 *
 * Every message is scheduled against the start of the replay, so lateness does not add up.
 */
#ifndef QD_REPLAY_SCHEDULE_H
#define QD_REPLAY_SCHEDULE_H

#include "base/error.h"

/* Set the first two members and leave the rest as zeros. */
struct qd_schedule {
	double speed;       /* 1 keeps the original pace */
	int64_t max_gap_ms; /* the longest pause; 0: no limit */

	int64_t last_time_ns; /* the original time of the latest message; 0 before the first */
	double elapsed_ns;    /* from the first message until that one is due */
};

/* "10x", "0.5x", or the same without the x. */
int qd_speed_parse(const char *text, double *speed, struct qd_error *error);

/*
 * Moves on to a message, and returns how long after the first it is due.  One with no time, or
 * from after the clock was set back, follows at once.  Asking twice gives the same answer.
 */
int64_t qd_schedule_advance(struct qd_schedule *schedule, int64_t time_ns);

#endif
