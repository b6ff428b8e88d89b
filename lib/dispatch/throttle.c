/*
 * throttle.c - fall to two workers and delay when transmissions fail, and grow back after.
 *
 * H1  Attempts that were under way together fail as one round, so the delay doubles once.
 * H2  Only an attempt that started after the last failure shows that the destination has recovered.
 *     An earlier success shows only that the outage is not total, which keeps the delay short.
 * H3  Nothing but a change of destination shortens a Retry-After.
 */
#include "dispatch/throttle.h"

void qd_throttle_fail(struct qd_throttle *throttle, uint64_t round, int64_t retry_after_ms,
                      int64_t now_ms)
{
	if (retry_after_ms > 0) /* H3 */
		throttle->asked_until_ms =
			QD_MAX(throttle->asked_until_ms, now_ms + retry_after_ms);
	if (round != throttle->round && throttle->failures > 0) /* H1 */
		return;
	if (throttle->failures == 0 || throttle->is_pardoned) {
		throttle->failures = 0;
		throttle->outage_ms = now_ms;
	}
	throttle->round++;
	throttle->failures++;
	throttle->failed_ms = now_ms;
	throttle->workers = QD_THROTTLED_WORKERS;
	throttle->is_pardoned = false;
}

void qd_throttle_succeed(struct qd_throttle *throttle, uint64_t round)
{
	if (round != throttle->round) { /* H2 */
		throttle->failures = QD_MIN(throttle->failures, 1);
		throttle->outage_ms = throttle->failed_ms;
		return;
	}
	throttle->failures = 0;
	throttle->workers = 2 * throttle->workers < QD_WORKERS_MAX ? 2 * throttle->workers : 0;
}

void qd_throttle_pardon(struct qd_throttle *throttle)
{
	throttle->is_pardoned = true;
	throttle->asked_until_ms = 0;
}

int64_t qd_throttle_due_ms(const struct qd_throttle *throttle,
                           const struct qd_work_options *options)
{
	int64_t delayed_until_ms = 0;

	if (throttle->failures > 0 && !throttle->is_pardoned)
		delayed_until_ms = throttle->failed_ms +
		                   qd_work_retry_delay_ms(options, throttle->failures - 1);
	return QD_MAX(delayed_until_ms, throttle->asked_until_ms);
}
