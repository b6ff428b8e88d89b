/* qdepth.c - show the depths, ages, rates and disk use of queues. */
#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "cli/cli.h"
#include "cli/outlet.h"
#include "cli/queue_list.h"
#include "format/depth_report.h"

#define DEFAULT_INTERVAL_MS 2000

enum {
	KEY_COUNT = QD_OPTION_LONG_ONLY,
	KEY_JSON,
	KEY_PROMETHEUS,
	KEY_WATCH,
	KEY_INTERVAL,
	KEY_MAX_TIME,
};

struct settings {
	qd_depth_writer *write;
	bool watches;
	int64_t interval_ms; /* 0: no rates */
	int64_t max_time_ms; /* 0: no limit */
};

/* One look at all the queues. */
struct round {
	struct qd_buffer samples;
	int64_t taken_ns;
	bool is_quiet; /* it only starts a measurement, so the next will report any failure */
	int status;
};

static struct settings settings;

static const struct qd_option options[] = {
	{ KEY_COUNT, "count", NULL, "print each depth alone on a line" },
	{ KEY_JSON, "json", NULL, "print a JSON object for each queue" },
	{ KEY_PROMETHEUS, "prometheus", NULL, "print Prometheus metrics" },
	{ KEY_WATCH, "watch", NULL, "report again and again, with rates" },
	{ KEY_INTERVAL, "interval", "TIME", "measure rates over TIME (with --watch, default 2s)" },
	{ KEY_MAX_TIME, "max-time", "TIME", "stop watching after TIME" },
	{ 0 },
};

static void choose_writer(qd_depth_writer *write)
{
	if (settings.write && settings.write != write)
		qd_cli_usage("give only one of --count, --json and --prometheus");
	settings.write = write;
}

static void handle_option(void *context, int key, const char *value)
{
	(void)context;
	switch (key) {
	case KEY_COUNT:
		choose_writer(qd_depth_write_counts);
		break;
	case KEY_JSON:
		choose_writer(qd_depth_write_json);
		break;
	case KEY_PROMETHEUS:
		choose_writer(qd_depth_write_prometheus);
		break;
	case KEY_WATCH:
		settings.watches = true;
		break;
	case KEY_INTERVAL:
		settings.interval_ms = qd_cli_period_ms(value);
		break;
	default:
		settings.max_time_ms = qd_cli_period_ms(value);
	}
}

static const struct qd_option_group groups[] = {
	{ "Reporting", options, handle_option, NULL },
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qdepth",
	.synopsis = "[QUEUE|PATTERN...]",
	.summary = "Show the depths, ages, rates and disk use of queues.",
	.groups = groups,
};

/* ---- Sampling ---- */

static void note_outcome(struct round *round, int rc, const struct qd_error *error)
{
	if (rc != 0 && !round->is_quiet)
		qd_cli_report_first(error, &round->status);
}

/* The list seldom changes, so the search starts at the same place. */
static const struct qd_depth_sample *find_sample(const struct round *round, size_t place,
                                                 const char *queue)
{
	const struct qd_depth_sample *samples = QD_ITEMS(&round->samples, struct qd_depth_sample);
	size_t count = QD_ITEM_COUNT(&round->samples, struct qd_depth_sample);

	for (size_t i = 0; i < count; i++)
		if (strcmp(samples[(place + i) % count].queue, queue) == 0)
			return &samples[(place + i) % count];
	return NULL;
}

static void measure_rates(struct qd_depth_sample *sample, const struct qd_depth_sample *earlier,
                          int64_t elapsed_ns)
{
	double seconds = (double)elapsed_ns / QD_NS_PER_SECOND;

	/* The totals start again when a queue is deleted and defined anew. */
	sample->has_rates = sample->is_up && earlier && earlier->is_up &&
	                    sample->status.enqueued >= earlier->status.enqueued &&
	                    sample->status.dequeued >= earlier->status.dequeued;
	if (!sample->has_rates)
		return;
	sample->put_rate = (double)(sample->status.enqueued - earlier->status.enqueued) / seconds;
	sample->get_rate = (double)(sample->status.dequeued - earlier->status.dequeued) / seconds;
}

static void take_samples(struct qd_connection *connection, const struct qd_arguments *arguments,
                         const struct round *earlier, struct round *round)
{
	struct qd_queue_list list = { 0 };
	struct qd_error error;

	if (arguments->operand_count == 0)
		note_outcome(round, qd_queue_list_add_usual(&list, connection, &error), &error);
	for (size_t i = 0; i < arguments->operand_count; i++)
		note_outcome(round,
		             qd_queue_list_add(&list, connection, arguments->operands[i], &error),
		             &error);
	round->taken_ns = qd_os_monotonic_ns();
	for (size_t i = 0; i < qd_queue_list_count(&list); i++) {
		struct qd_depth_sample sample = { 0 };
		struct qd_queue *queue;
		int rc;

		qd_name_copy(sample.queue, qd_queue_list_name(&list, i));
		rc = qd_open(connection, sample.queue, 0, &queue, &error);
		if (rc == 0)
			rc = qd_inquire(queue, &sample.status, &error);
		qd_close(queue);
		if (qd_queue_list_has_gone(&list, i, rc))
			continue;
		note_outcome(round, rc, &error);
		sample.is_up = rc == 0;
		measure_rates(&sample, find_sample(earlier, i, sample.queue),
		              round->taken_ns - earlier->taken_ns);
		qd_buffer_add(&round->samples, &sample, sizeof(sample));
	}
	qd_queue_list_free(&list);
}

/* ---- Reporting ---- */

static int print_round(struct qd_connection *connection, const struct round *round,
                       struct qd_error *error)
{
	const struct qd_depth_report report = {
		.qmgr = qd_qmgr_name(connection),
		.time_ms = qd_now_ms(),
		.shows_rates = settings.interval_ms > 0,
		.samples = QD_ITEMS(&round->samples, struct qd_depth_sample),
		.count = QD_ITEM_COUNT(&round->samples, struct qd_depth_sample),
	};
	struct qd_buffer text = { .failed = round->samples.failed };
	int rc;

	settings.write(&report, &text);
	if (settings.watches && settings.write == qd_depth_write_table)
		qd_buffer_add_byte(&text, '\n');
	rc = qd_cli_print(&text, error);
	qd_buffer_free(&text);
	return rc;
}

/* Returns the exit status, which is that of the last round. */
static int report_rounds(struct qd_connection *connection, const struct qd_arguments *arguments)
{
	int64_t deadline = qd_deadline_after(settings.max_time_ms > 0 ? settings.max_time_ms
	                                                              : QD_WAIT_FOREVER);
	struct round last = { 0 };
	struct qd_error error;
	bool goes_on = true;
	int rc = 0;

	for (bool is_first = true; rc == 0 && goes_on; is_first = false) {
		struct round round = { .is_quiet = is_first && !settings.watches &&
			                           settings.interval_ms > 0 };
		int64_t left_ms;
		short happened;

		take_samples(connection, arguments, &last, &round);
		qd_buffer_free(&last.samples);
		last = round;
		rc = round.is_quiet ? 0 : print_round(connection, &round, &error);
		left_ms = qd_deadline_left_ms(deadline);
		goes_on = (round.is_quiet || settings.watches) &&
		          (left_ms == QD_WAIT_FOREVER || left_ms >= settings.interval_ms);
		if (rc == 0 && goes_on)
			rc = qd_cli_wait(-1, 0, settings.interval_ms, &happened, &error);
	}
	qd_buffer_free(&last.samples);
	if (rc == 0 || (rc == QD_RC_INTERRUPTED && settings.watches))
		return last.status;
	return qd_cli_report(&error);
}

int main(int argc, char *argv[])
{
	struct qd_connection *connection;
	struct qd_arguments arguments;
	struct qd_error error;

	qd_cli_parse(&tool, argc, argv, &arguments);
	if (settings.max_time_ms > 0 && !settings.watches)
		qd_cli_usage("--max-time needs --watch");
	if (settings.watches && settings.interval_ms == 0)
		settings.interval_ms = DEFAULT_INTERVAL_MS;
	if (!settings.write)
		settings.write = qd_depth_write_table;
	if (qd_cli_connect(arguments.qmgr, 0, &connection, &error) != 0)
		return qd_cli_finish(qd_cli_report(&error));
	return qd_cli_finish(report_rounds(connection, &arguments));
}
