/* depth_report.c - write the figures of some queues.  A figure is one row of the table here. */
#include "format/depth_report.h"

#include "base/os.h"
#include "format/duration.h"
#include "format/json_writer.h"
#include "format/table.h"
#include "format/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

#define NUMBER_BYTES 32
#define MINUTE_MS (60 * QD_MS_PER_SECOND)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

enum kind {
	GAUGE,   /* uint64_t */
	COUNTER, /* the same, but it only grows */
	BYTES,   /* the same, but rounded for people */
	HANDLES, /* uint32_t */
	AGE,     /* the int64_t of a moment, or 0 */
	RATE,    /* double */
};

struct figure {
	char column[12]; /* each of the three names may be empty */
	char key[24];
	char metric[24];
	enum kind kind;
	size_t offset;
	char help[48];
};

#define AT(member) offsetof(struct qd_depth_sample, member)

static const struct figure figures[] = {
	{ "DEPTH", "depth", "depth", GAUGE, AT(status.depth), "Committed messages (CURDEPTH)" },
	{ "READY", "ready", "ready_messages", GAUGE, AT(status.ready),
	  "Messages that a get would find" },
	{ "DELAYED", "delayed", "delayed_messages", GAUGE, AT(status.delayed),
	  "Messages that are not yet due" },
	{ "TAKEN", "uncommitted_gets", "uncommitted_gets", GAUGE, AT(status.uncommitted_gets),
	  "Messages taken but not committed" },
	{ "INCOMING", "uncommitted_puts", "uncommitted_puts", GAUGE, AT(status.uncommitted_puts),
	  "Messages put but not committed" },
	{ "OLDEST", "oldest_age_seconds", "oldest_age_seconds", AGE, AT(status.oldest_ready_ms),
	  "How long the oldest message has been ready" },
	{ "LAST-PUT", "last_put_age_seconds", "last_put_age_seconds", AGE, AT(status.last_put_ms),
	  "Time since the last put" },
	{ "LAST-GET", "last_get_age_seconds", "last_get_age_seconds", AGE, AT(status.last_get_ms),
	  "Time since the last get" },
	{ "READERS", "input_handles", "input_handles", HANDLES, AT(status.input_handles),
	  "Handles open for input" },
	{ "", "output_handles", "output_handles", HANDLES, AT(status.output_handles),
	  "Handles open for output" },
	{ "DISK", "log_bytes", "log_bytes", BYTES, AT(status.log_bytes), "Size of the log" },
	{ "", "max_depth", "max_depth", GAUGE, AT(status.max_depth), "MAXDEPTH" },
	{ "", "enqueued", "enqueued_total", COUNTER, AT(status.enqueued), "Messages ever put" },
	{ "", "dequeued", "dequeued_total", COUNTER, AT(status.dequeued), "Messages ever removed" },
	{ "PUT/S", "put_rate", "", RATE, AT(put_rate), "" },
	{ "GET/S", "get_rate", "", RATE, AT(get_rate), "" },
};

#define FIGURES_END (figures + QD_COUNT_OF(figures))

/* ---- Values ---- */

static const void *place_of(const struct figure *figure, const struct qd_depth_sample *sample)
{
	return (const char *)sample + figure->offset;
}

static bool is_known(const struct figure *figure, const struct qd_depth_sample *sample)
{
	if (!sample->is_up)
		return false;
	if (figure->kind == AGE)
		return *(const int64_t *)place_of(figure, sample) != 0;
	return figure->kind != RATE || sample->has_rates;
}

static bool is_shown(const struct figure *figure, const struct qd_depth_report *report)
{
	return figure->kind != RATE || report->shows_rates;
}

/* The clock may have been set back since. */
static int64_t age_ms(const struct qd_depth_report *report, const void *moment)
{
	return QD_MAX(report->time_ms - *(const int64_t *)moment, 0);
}

static char *format_number(const struct figure *figure, const struct qd_depth_report *report,
                           const struct qd_depth_sample *sample, char text[NUMBER_BYTES])
{
	const void *place = place_of(figure, sample);

	if (figure->kind == AGE)
		(void)snprintf(text, NUMBER_BYTES, "%.3f",
		               (double)age_ms(report, place) / QD_MS_PER_SECOND);
	else if (figure->kind == RATE)
		(void)snprintf(text, NUMBER_BYTES, "%.1f", *(const double *)place);
	else if (figure->kind == HANDLES)
		(void)snprintf(text, NUMBER_BYTES, "%" PRIu32, *(const uint32_t *)place);
	else
		(void)snprintf(text, NUMBER_BYTES, "%" PRIu64, *(const uint64_t *)place);
	return text;
}

/* ---- The table ---- */

/* In at most two units. */
static void add_rough_age(struct qd_buffer *out, int64_t duration_ms)
{
	char text[QD_DURATION_TEXT_BYTES];
	int64_t step_ms = QD_MS_PER_SECOND;

	if (duration_ms >= HOUR_MS)
		step_ms = duration_ms >= DAY_MS ? HOUR_MS : MINUTE_MS;
	qd_buffer_add_text(out, qd_duration_format(duration_ms - duration_ms % step_ms, text));
}

static void add_rough_size(struct qd_buffer *out, uint64_t bytes)
{
	const char *unit = "KMGTPE";
	double size = (double)bytes / QD_KIB;

	for (; size >= QD_KIB; unit++)
		size /= QD_KIB;
	qd_buffer_printf(out, "%.1f%c", size, *unit);
}

static void add_cell(const struct figure *figure, const struct qd_depth_report *report,
                     const struct qd_depth_sample *sample, struct qd_buffer *cells)
{
	char text[NUMBER_BYTES];

	if (!sample)
		qd_buffer_add_text(cells, figure->column);
	else if (!is_known(figure, sample))
		qd_buffer_add_byte(cells, '-');
	else if (figure->kind == AGE)
		add_rough_age(cells, age_ms(report, place_of(figure, sample)));
	else if (figure->kind == BYTES)
		add_rough_size(cells, *(const uint64_t *)place_of(figure, sample));
	else
		qd_buffer_add_text(cells, format_number(figure, report, sample, text));
	qd_buffer_add_byte(cells, '\t');
}

/* With no sample, the heading. */
static void add_row(const struct qd_depth_report *report, const struct qd_depth_sample *sample,
                    struct qd_buffer *cells)
{
	qd_buffer_printf(cells, "%s\t", sample ? sample->queue : "QUEUE");
	for (const struct figure *figure = figures; figure < FIGURES_END; figure++)
		if (figure->column[0] != '\0' && is_shown(figure, report))
			add_cell(figure, report, sample, cells);
	qd_buffer_add_byte(cells, '\n');
}

void qd_depth_write_table(const struct qd_depth_report *report, struct qd_buffer *out)
{
	struct qd_buffer cells = { 0 };

	for (size_t i = 0; i < report->count; i++) {
		if (!report->samples[i].is_up)
			continue;
		if (cells.length == 0)
			add_row(report, NULL, &cells);
		add_row(report, &report->samples[i], &cells);
	}
	qd_table_align(qd_buffer_bytes(&cells), ~QD_TABLE_RIGHT(0), out);
	out->failed |= cells.failed;
	qd_buffer_free(&cells);
}

/* ---- For programs ---- */

void qd_depth_write_counts(const struct qd_depth_report *report, struct qd_buffer *out)
{
	for (size_t i = 0; i < report->count; i++)
		if (report->samples[i].is_up)
			qd_buffer_printf(out, "%" PRIu64 "\n", report->samples[i].status.depth);
}

static void add_object(const struct qd_depth_report *report, const struct qd_depth_sample *sample,
                       struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };
	char time[QD_TIMESTAMP_TEXT_BYTES];
	char text[NUMBER_BYTES];

	qd_json_begin_object(&json, NULL);
	qd_json_add_text(&json, "queue", sample->queue);
	qd_json_add_text(&json, "time", qd_timestamp_format(report->time_ms, time));
	for (const struct figure *figure = figures; figure < FIGURES_END; figure++) {
		if (is_known(figure, sample))
			qd_json_add_raw(&json, figure->key,
			                qd_bytes_of(format_number(figure, report, sample, text)));
		else if (is_shown(figure, report))
			qd_json_add_null(&json, figure->key);
	}
	qd_json_end_object(&json);
	qd_json_end_line(&json);
}

void qd_depth_write_json(const struct qd_depth_report *report, struct qd_buffer *out)
{
	for (size_t i = 0; i < report->count; i++)
		if (report->samples[i].is_up)
			add_object(report, &report->samples[i], out);
}

static void add_family(const char *metric, const char *help, const char *type,
                       struct qd_buffer *out)
{
	qd_buffer_printf(out, "# HELP qdeck_queue_%s %s.\n# TYPE qdeck_queue_%s %s\n", metric, help,
	                 metric, type);
}

/* No character of a name needs an escape in a label. */
static void add_metric(const char *metric, const struct qd_depth_report *report, size_t index,
                       const char *value, struct qd_buffer *out)
{
	qd_buffer_printf(out, "qdeck_queue_%s{qmgr=\"%s\",queue=\"%s\"} %s\n", metric, report->qmgr,
	                 report->samples[index].queue, value);
}

void qd_depth_write_prometheus(const struct qd_depth_report *report, struct qd_buffer *out)
{
	char text[NUMBER_BYTES];

	add_family("up", "Whether the queue could be read", "gauge", out);
	for (size_t i = 0; i < report->count; i++)
		add_metric("up", report, i, report->samples[i].is_up ? "1" : "0", out);
	for (const struct figure *figure = figures; figure < FIGURES_END; figure++) {
		if (figure->metric[0] == '\0')
			continue;
		add_family(figure->metric, figure->help,
		           figure->kind == COUNTER ? "counter" : "gauge", out);
		for (size_t i = 0; i < report->count; i++)
			if (is_known(figure, &report->samples[i]))
				add_metric(figure->metric, report, i,
				           format_number(figure, report, &report->samples[i], text),
				           out);
	}
}
