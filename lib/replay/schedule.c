/* schedule.c - scale the gaps between messages. */
#include "replay/schedule.h"

#include "base/bytes.h"
#include "base/os.h"

#include <stdlib.h>
#include <strings.h>

#define SPEED_MIN 0.001
#define SPEED_MAX 1e9
#define ELAPSED_MAX_NS 4e18 /* leaves room in an int64_t to add the start */

int qd_speed_parse(const char *text, double *speed, struct qd_error *error)
{
	const char *rest = text + strspn(text, "0123456789.");
	char *end;

	*speed = strtod(text, &end);
	if (end != rest || (*rest != '\0' && strcasecmp(rest, "x") != 0) || *speed < SPEED_MIN ||
	    *speed > SPEED_MAX)
		return qd_fail(error, QD_RC_USAGE,
		               "'%s' is not a speed from 0.001x to 1000000000x, such as 10x", text);
	return 0;
}

int64_t qd_schedule_advance(struct qd_schedule *schedule, int64_t time_ns)
{
	if (schedule->last_time_ns != 0 && time_ns > schedule->last_time_ns) {
		double gap_ns = (double)(time_ns - schedule->last_time_ns) / schedule->speed;

		if (schedule->max_gap_ms > 0)
			gap_ns = QD_MIN(gap_ns, (double)(schedule->max_gap_ms * QD_NS_PER_MS));
		schedule->elapsed_ns = QD_MIN(schedule->elapsed_ns + gap_ns, ELAPSED_MAX_NS);
	}
	if (time_ns > 0)
		schedule->last_time_ns = time_ns;
	return (int64_t)schedule->elapsed_ns;
}
