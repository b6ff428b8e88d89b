/* pacer.c - tests of holding work to a rate, on a clock of their own. */
#include "check.h"

#include "base/os.h"
#include "base/pacer.h"

#define START_NS (1000 * QD_NS_PER_SECOND)

/* Works as fast as it is allowed to, oversleeping each time, and returns the items done. */
static uint64_t work_for(double rate, int64_t duration_ns)
{
	struct qd_pacer pacer = { .rate = rate };
	uint64_t done = 0;

	for (int64_t now_ns = START_NS; now_ns < START_NS + duration_ns;) {
		uint64_t allowance = qd_pacer_allowance(&pacer, now_ns);

		qd_pacer_spend(&pacer, allowance);
		done += allowance;
		now_ns += qd_pacer_delay_ns(&pacer, now_ns) + 3 * QD_NS_PER_MS;
	}
	return done;
}

TEST(without_a_rate_everything_is_allowed)
{
	struct qd_pacer pacer = { 0 };

	CHECK(qd_pacer_allowance(&pacer, START_NS) == UINT64_MAX);
}

TEST(oversleeping_does_not_lower_the_rate)
{
	uint64_t done = work_for(5000, 10 * QD_NS_PER_SECOND);

	CHECK(done > 49900 && done <= 50000);
	CHECK_INT(work_for(20, 10 * QD_NS_PER_SECOND), 200);
	CHECK_INT(work_for(0.5, 10 * QD_NS_PER_SECOND), 5);
}

TEST(a_pause_earns_no_burst)
{
	struct qd_pacer pacer = { .rate = 10 };

	CHECK_INT(qd_pacer_allowance(&pacer, START_NS), 1);
	qd_pacer_spend(&pacer, 1);
	CHECK_INT(qd_pacer_allowance(&pacer, START_NS), 0);
	CHECK_INT(qd_pacer_allowance(&pacer, START_NS + 60 * QD_NS_PER_SECOND), 1);
}
