/* clock.c - the wall clock in milliseconds, and deadlines. */
#include "base/clock.h"

#include "base/bytes.h"
#include "base/os.h"
#include "qdeck.h"

#define NEVER INT64_MAX

int64_t qd_now_ms(void)
{
	return qd_os_wall_ns() / QD_NS_PER_MS;
}

int64_t qd_deadline_after(int64_t wait_ms)
{
	if (wait_ms == 0)
		return 0;
	if (wait_ms < 0 || wait_ms > NEVER / QD_NS_PER_MS / 2)
		return NEVER;
	return qd_os_monotonic_ns() + wait_ms * QD_NS_PER_MS;
}

int64_t qd_deadline_left_ms(int64_t deadline)
{
	int64_t left_ns;

	if (deadline == NEVER)
		return QD_WAIT_FOREVER;
	left_ns = deadline - qd_os_monotonic_ns();
	return left_ns > 0 ? (left_ns + QD_NS_PER_MS - 1) / QD_NS_PER_MS : 0;
}

int64_t qd_timestamp_to_ns(int64_t time_ms)
{
	return QD_MIN(QD_MAX(time_ms, 0), INT64_MAX / QD_NS_PER_MS) * QD_NS_PER_MS;
}
