/* clock.h - deadlines, on the clock that never jumps; and moments in nanoseconds. */
#ifndef QD_BASE_CLOCK_H
#define QD_BASE_CLOCK_H

#include <stdint.h>

/* The moment wait_ms from now; a negative wait never ends. */
int64_t qd_deadline_after(int64_t wait_ms);

/* What is left, rounded up: 0 once it has passed, QD_WAIT_FOREVER if it never does. */
int64_t qd_deadline_left_ms(int64_t deadline);

/* Of two waits, either of which may be QD_WAIT_FOREVER. */
static inline int64_t qd_shorter_wait_ms(int64_t a_ms, int64_t b_ms)
{
	return (uint64_t)a_ms < (uint64_t)b_ms ? a_ms : b_ms;
}

/* Held within what nanoseconds from the epoch can count: the years 1970 to 2262. */
int64_t qd_timestamp_to_ns(int64_t time_ms);

#endif
