/* measure.c - compare one queue with the limits, and say the outcome in words. */
#include "alert/check.h"

#include "base/os.h"
#include "format/duration.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define WHOLE_PERCENT 100

static const struct qd_depth_limit usual_warning = { 80, true };
static const struct qd_depth_limit usual_critical = { WHOLE_PERCENT, true };

void qd_finding_append(struct qd_finding *finding, const char *format, ...)
{
	size_t used = strlen(finding->text);
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(finding->text + used, sizeof(finding->text) - used, format, arguments);
	va_end(arguments);
}

void qd_finding_fail(struct qd_finding *finding, const struct qd_error *error)
{
	const char *name = qd_reason_name(error->reason);

	finding->level = QD_ALERT_UNKNOWN;
	finding->reason = error->reason;
	finding->text[0] = '\0';
	qd_finding_append(finding, "%s", error->text);
	if (name)
		qd_finding_append(finding, " [%d %s]", error->reason, name);
}

uint64_t qd_depth_limit_count(struct qd_depth_limit limit, uint64_t max_depth)
{
	if (!limit.is_percentage || limit.amount == 0)
		return limit.amount;
	return QD_MAX((limit.amount * max_depth + WHOLE_PERCENT - 1) / WHOLE_PERCENT, 1);
}

static uint64_t choose_depth(const struct qd_finding *finding, struct qd_depth_limit given,
                             struct qd_depth_limit usual)
{
	bool is_usual = given.amount == 0 && finding->max_depth != QD_ALERT_UNLIMITED_DEPTH;

	return qd_depth_limit_count(is_usual ? usual : given, finding->max_depth);
}

static void judge_depth(const struct qd_alert_options *options, struct qd_finding *finding)
{
	finding->warning_depth = choose_depth(finding, options->warning, usual_warning);
	finding->critical_depth = choose_depth(finding, options->critical, usual_critical);
	/* A limit that is meant for every queue must not hide dead letters. */
	if (finding->is_dead_letter_queue && !(finding->is_named && options->warning.amount > 0))
		finding->warning_depth = 1;
	finding->has_limit |= finding->warning_depth > 0 || finding->critical_depth > 0;

	if (finding->critical_depth > 0 && finding->depth >= finding->critical_depth) {
		finding->level = QD_ALERT_CRITICAL;
		qd_finding_append(finding, " (critical at %" PRIu64 ")", finding->critical_depth);
	} else if (finding->warning_depth > 0 && finding->depth >= finding->warning_depth) {
		finding->level = QD_MAX(finding->level, QD_ALERT_WARNING);
		qd_finding_append(finding, " (warning at %" PRIu64 ")", finding->warning_depth);
	}
}

static void judge_age(struct qd_finding *finding, const char *what, int64_t age_ms,
                      struct qd_age_limits limits)
{
	bool is_critical = limits.critical_ms > 0 && age_ms >= limits.critical_ms;
	int64_t shown_ms = age_ms < QD_MS_PER_SECOND ? age_ms : age_ms - age_ms % QD_MS_PER_SECOND;
	char age[QD_DURATION_TEXT_BYTES];
	char limit[QD_DURATION_TEXT_BYTES];

	if (limits.warning_ms > 0 || limits.critical_ms > 0)
		finding->has_limit = true;
	if (!is_critical && (limits.warning_ms == 0 || age_ms < limits.warning_ms))
		return;
	finding->level = QD_MAX(finding->level, is_critical ? QD_ALERT_CRITICAL : QD_ALERT_WARNING);
	qd_finding_append(
		finding, ", %s %s (%s at %s)", what, qd_duration_format(shown_ms, age),
		is_critical ? "critical" : "warning",
		qd_duration_format(is_critical ? limits.critical_ms : limits.warning_ms, limit));
}

void qd_finding_judge_backlog(struct qd_finding *finding, const struct qd_alert_options *options,
                              int64_t oldest_ms, int64_t last_taken_ms)
{
	int64_t now_ms = qd_now_ms();

	if (oldest_ms != 0) {
		/* A consumer has not stalled for longer than there has been work for it. */
		int64_t busy_ms = QD_MAX(oldest_ms, last_taken_ms);

		finding->oldest_ms = QD_MAX(now_ms - oldest_ms, 0);
		finding->stalled_ms = QD_MAX(now_ms - busy_ms, 0);
	}
	judge_depth(options, finding);
	judge_age(finding, "the oldest waiting for", finding->oldest_ms, options->oldest);
	judge_age(finding, "none taken for", finding->stalled_ms, options->stalled);
	if (!finding->has_limit)
		qd_finding_append(finding, ", and no threshold");
}

static int check_queue(const struct qd_check *check, struct qd_error *error)
{
	struct qd_finding *finding = check->finding;
	struct qd_queue_status status;
	struct qd_queue *queue = NULL;
	int rc = qd_open(check->connection, finding->queue, 0, &queue, error);

	if (rc == 0)
		rc = qd_inquire(queue, &status, error);
	qd_close(queue);
	if (rc != 0)
		return rc;
	finding->depth = status.depth;
	finding->max_depth = status.max_depth;
	qd_finding_append(finding, "%s has %" PRIu64 " %s%s", finding->queue, finding->depth,
	                  finding->is_dead_letter_queue ? "dead letter" : "message",
	                  qd_plural(finding->depth));
	qd_finding_judge_backlog(finding, check->options, status.oldest_ready_ms,
	                         status.last_get_ms);
	return 0;
}

/* A queue that a pattern matched may go at any moment, as reply queues do. */
static void note_departure(struct qd_finding *finding)
{
	finding->level = QD_ALERT_OK;
	finding->reason = QD_RC_UNKNOWN_OBJECT_NAME;
	qd_finding_append(finding, "%s has been deleted", finding->queue);
}

void qd_check_measure(const struct qd_check *check)
{
	const char *channel = qd_alert_channel_of(check->finding->queue);
	struct qd_error error;
	int rc = channel ? qd_check_channel(check, channel, &error) : check_queue(check, &error);

	if (qd_reason_is_absence(rc) && !check->finding->is_named)
		note_departure(check->finding);
	else if (rc != 0)
		qd_finding_fail(check->finding, &error);
}
