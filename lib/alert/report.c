/* report.c - write a run's findings as a Nagios plug-in does, or as JSON. */
#include "alert/check.h"

#include "base/os.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "format/timestamp.h"

#include <inttypes.h>

#define HEADLINE_FINDINGS_MAX 3

static const struct {
	char name[12];
	int exit_status;
} levels[] = {
	[QD_ALERT_OK] = { "OK", 0 },
	[QD_ALERT_WARNING] = { "WARNING", 1 },
	[QD_ALERT_CRITICAL] = { "CRITICAL", 2 },
	[QD_ALERT_UNKNOWN] = { "UNKNOWN", 3 },
};

const char *qd_alert_level_name(enum qd_alert_level level)
{
	return levels[level].name;
}

int qd_alert_exit_status(enum qd_alert_level level)
{
	return levels[level].exit_status;
}

enum qd_alert_level qd_alert_overall_level(const struct qd_alert_report *report)
{
	enum qd_alert_level level = QD_ALERT_OK;

	if (report->failure)
		return QD_ALERT_UNKNOWN;
	for (size_t i = 0; i < report->count; i++)
		level = QD_MAX(level, report->findings[i].level);
	return level;
}

/* On one line, and without the bar that would start the performance data. */
static void add_text(struct qd_buffer *out, const char *text)
{
	size_t start = out->length;

	qd_escape(out, qd_bytes_of(text));
	for (size_t i = start; i < out->length; i++)
		if (out->data[i] == '|')
			out->data[i] = '!';
}

static void add_count(struct qd_buffer *out, size_t count, const char *noun, const char *joint)
{
	qd_buffer_printf(out, "%zu %s%s%s", count, noun, qd_plural(count), joint);
}

static void add_all_is_well(const struct qd_alert_report *report, struct qd_buffer *out)
{
	size_t unwatched = 0;
	size_t channels = 0;

	for (size_t i = 0; i < report->count; i++) {
		unwatched += !report->findings[i].has_limit;
		channels += qd_alert_channel_of(report->findings[i].queue) != NULL;
	}
	if (channels < report->count)
		add_count(out, report->count - channels, "queue", channels > 0 ? " and " : "");
	if (channels > 0)
		add_count(out, channels, "channel", "");
	qd_buffer_add_text(out, " checked");
	if (unwatched > 0)
		qd_buffer_printf(out, ", %zu with no threshold", unwatched);
}

/* The gravest findings first.  Returns whether all that are not OK fitted. */
static bool add_headline(const struct qd_alert_report *report, struct qd_buffer *out)
{
	struct qd_finding failure = { 0 };
	size_t troubled = 0;

	if (report->failure)
		qd_finding_fail(&failure, report->failure);
	if (report->failure || report->count == 1) {
		add_text(out, report->failure ? failure.text : report->findings[0].text);
		return true;
	}
	for (enum qd_alert_level level = QD_ALERT_CRITICAL; level > QD_ALERT_OK; level--) {
		for (size_t i = 0; i < report->count; i++) {
			if (report->findings[i].level != level ||
			    troubled++ >= HEADLINE_FINDINGS_MAX)
				continue;
			qd_buffer_add_text(out, troubled > 1 ? "; " : "");
			add_text(out, report->findings[i].text);
		}
	}
	if (troubled == 0)
		add_all_is_well(report, out);
	if (troubled > HEADLINE_FINDINGS_MAX)
		qd_buffer_printf(out, "; and %zu more", troubled - HEADLINE_FINDINGS_MAX);
	return troubled <= HEADLINE_FINDINGS_MAX;
}

/* ---- Nagios ---- */

static void add_count_limit(struct qd_buffer *out, uint64_t depth)
{
	qd_buffer_add_byte(out, ';');
	if (depth > 0)
		qd_buffer_printf(out, "%" PRIu64, depth);
}

static void add_seconds(struct qd_buffer *out, int64_t duration_ms)
{
	qd_buffer_printf(out, "%" PRId64, duration_ms / QD_MS_PER_SECOND);
	if (duration_ms % QD_MS_PER_SECOND != 0)
		qd_buffer_printf(out, ".%03" PRId64, duration_ms % QD_MS_PER_SECOND);
}

static void add_age_data(struct qd_buffer *out, const char *queue, const char *what, int64_t age_ms,
                         struct qd_age_limits limits)
{
	if (limits.warning_ms == 0 && limits.critical_ms == 0)
		return;
	qd_buffer_printf(out, " %s:%s=", queue, what);
	add_seconds(out, age_ms);
	qd_buffer_add_text(out, "s;");
	if (limits.warning_ms > 0)
		add_seconds(out, limits.warning_ms);
	qd_buffer_add_byte(out, ';');
	if (limits.critical_ms > 0)
		add_seconds(out, limits.critical_ms);
	qd_buffer_add_text(out, ";0");
}

static void add_performance_data(const struct qd_alert_report *report, struct qd_buffer *out)
{
	const char *separator = " |";

	for (size_t i = 0; i < report->count; i++) {
		const struct qd_finding *finding = &report->findings[i];

		if (finding->reason != 0)
			continue;
		qd_buffer_printf(out, "%s %s=%" PRIu64, separator, finding->queue, finding->depth);
		add_count_limit(out, finding->warning_depth);
		add_count_limit(out, finding->critical_depth);
		qd_buffer_printf(out, ";0;%" PRIu64, finding->max_depth);
		add_age_data(out, finding->queue, "oldest", finding->oldest_ms,
		             report->options->oldest);
		add_age_data(out, finding->queue, "stalled", finding->stalled_ms,
		             report->options->stalled);
		separator = "";
	}
}

void qd_alert_write_nagios(const struct qd_alert_report *report, struct qd_buffer *out)
{
	bool headline_has_all;

	qd_buffer_printf(out, "QDECK %s - ", qd_alert_level_name(qd_alert_overall_level(report)));
	headline_has_all = add_headline(report, out);
	add_performance_data(report, out);
	qd_buffer_add_byte(out, '\n');
	for (size_t i = 0; report->count > 1 && i < report->count; i++) {
		const struct qd_finding *finding = &report->findings[i];
		bool is_notable = finding->level != QD_ALERT_OK
		                          ? !headline_has_all
		                          : !finding->has_limit || finding->silenced_until_ms != 0;

		if (!is_notable && !report->is_verbose)
			continue;
		qd_buffer_printf(out, "%s: ", qd_alert_level_name(finding->level));
		add_text(out, finding->text);
		qd_buffer_add_byte(out, '\n');
	}
}

/* ---- JSON ---- */

static void add_json_limit(struct qd_json_writer *json, const char *key, uint64_t depth)
{
	if (depth > 0)
		qd_json_add_unsigned(json, key, depth);
	else
		qd_json_add_null(json, key);
}

static void add_json_finding(struct qd_json_writer *json, const struct qd_finding *finding)
{
	char until[QD_TIMESTAMP_TEXT_BYTES];

	qd_json_begin_object(json, NULL);
	qd_json_add_text(json, "queue", finding->queue);
	qd_json_add_text(json, "state", qd_alert_level_name(finding->level));
	qd_json_add_text(json, "summary", finding->text);
	if (finding->reason != 0) {
		qd_json_add_integer(json, "reason", finding->reason);
	} else {
		qd_json_add_unsigned(json, "depth", finding->depth);
		qd_json_add_unsigned(json, "max_depth", finding->max_depth);
		add_json_limit(json, "warn", finding->warning_depth);
		add_json_limit(json, "crit", finding->critical_depth);
		qd_json_add_integer(json, "oldest_ms", finding->oldest_ms);
		qd_json_add_integer(json, "stalled_ms", finding->stalled_ms);
	}
	if (finding->incident[0] != '\0')
		qd_json_add_text(json, "incident", finding->incident);
	if (finding->silenced_until_ms != 0)
		qd_json_add_text(json, "silenced_until",
		                 qd_timestamp_format(finding->silenced_until_ms, until));
	qd_json_end_object(json);
}

void qd_alert_write_json(const struct qd_alert_report *report, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };
	struct qd_buffer headline = { 0 };

	add_headline(report, &headline);
	qd_json_begin_object(&json, NULL);
	qd_json_add_text(&json, "state", qd_alert_level_name(qd_alert_overall_level(report)));
	qd_json_add_text(&json, "summary", qd_buffer_text(&headline));
	qd_json_begin_array(&json, "queues");
	for (size_t i = 0; i < report->count; i++)
		add_json_finding(&json, &report->findings[i]);
	qd_json_end_array(&json);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
	qd_buffer_free(&headline);
}
