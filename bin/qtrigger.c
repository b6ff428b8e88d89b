/* qtrigger.c - start programs when messages arrive on their queues. */
#include "base/os.h"
#include "cli/consumer.h"
#include "trigger/monitor.h"

#include <inttypes.h>

#define DEFAULT_JOBS 8
#define DEFAULT_RETRY_DELAY_MS QD_MS_PER_SECOND
#define DEFAULT_MAX_RETRY_DELAY_MS (60 * QD_MS_PER_SECOND)
#define DEFAULT_GRACE_MS (5 * QD_MS_PER_SECOND)

enum {
	KEY_MAX_RUNNING = QD_OPTION_LONG_ONLY,
	KEY_TIMEOUT,
	KEY_GRACE,
	KEY_RETRY_DELAY,
	KEY_MAX_RETRY_DELAY,
	KEY_REARM,
};

struct request {
	const char *initq;
	struct qd_cli_stopping stopping;
	struct qd_monitor_options monitor;
};

static const struct qd_option program_options[] = {
	{ 'q', "queue", "INITQ", "another way to name the initiation queue" },
	{ 'j', "jobs", "COUNT", "run up to COUNT programs at once (8)" },
	{ KEY_MAX_RUNNING, "max-running", "COUNT", "the same" },
	{ KEY_TIMEOUT, "timeout", "TIME", "stop a program after TIME" },
	{ KEY_GRACE, "grace", "TIME", "after a signal, give programs TIME to finish (5s)" },
	{ KEY_RETRY_DELAY, "retry-delay", "TIME", "back off for TIME at first (1s)" },
	{ KEY_MAX_RETRY_DELAY, "max-retry-delay", "TIME", "double that no further than TIME (1m)" },
	{ KEY_REARM, "rearm", NULL, "set TRIGGER again after each program for a DEPTH queue" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	struct request *request = context;
	struct qd_monitor_options *monitor = &request->monitor;

	if (key == 'q')
		request->initq = value;
	else if (key == 'j' || key == KEY_MAX_RUNNING)
		monitor->work.workers = qd_cli_count(value, 1, QD_WORKERS_MAX);
	else if (key == KEY_TIMEOUT)
		monitor->timeout_ms = qd_cli_duration_ms(value);
	else if (key == KEY_GRACE)
		monitor->work.grace_ms = qd_cli_duration_ms(value);
	else if (key == KEY_RETRY_DELAY)
		monitor->work.retry_delay_ms = qd_cli_period_ms(value);
	else if (key == KEY_MAX_RETRY_DELAY)
		monitor->work.max_retry_delay_ms = qd_cli_period_ms(value);
	else
		monitor->rearms = true;
}

static void complete_request(struct request *request, const struct qd_arguments *arguments)
{
	struct qd_work_options *work = &request->monitor.work;

	if (arguments->operand_count > (request->initq ? 0 : 1))
		qd_cli_usage("name at most one initiation queue");
	if (request->stopping.exclusive && work->workers > 1)
		qd_cli_usage("--exclusive needs -j 1; try --single-run");
	if (request->stopping.commit_every > 1)
		qd_cli_usage("each trigger is one unit of work");
	if (!request->initq)
		request->initq =
			arguments->operand_count ? arguments->operands[0] : QD_DEFAULT_INITQ;
	request->monitor.verbose = arguments->verbose;
	work->wait_ms = request->stopping.wait_ms;
	work->max_time_ms = request->stopping.max_time_ms;
	work->rate = request->stopping.rate;
}

int main(int argc, char *argv[])
{
	struct request request = {
		.monitor.relay_errors = qd_cli_relay_errors,
		.monitor.work = {
			.workers = DEFAULT_JOBS,
			.retry_delay_ms = DEFAULT_RETRY_DELAY_MS,
			.max_retry_delay_ms = DEFAULT_MAX_RETRY_DELAY_MS,
			.check_stop = qd_cli_check_signal,
			.grace_ms = DEFAULT_GRACE_MS,
			.note = qd_cli_note_text,
		},
	};
	const struct qd_option_group groups[] = {
		{ "Programs", program_options, handle_option, &request },
		QD_CLI_STOPPING_GROUP(&request.stopping),
		QD_CLI_TAKING_GROUP(&request.stopping),
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qtrigger",
		.synopsis = "[INITQ]",
		.summary =
			"Start the PROCESS of each queue that has TRIGGER, this INITQ and messages.\n"
			"The default is " QD_DEFAULT_INITQ ".",
		.groups = groups,
	};
	struct qd_cli_consumer consumer = { .stopping = &request.stopping };
	struct qd_monitor_totals totals = { 0 };
	struct qd_arguments arguments;
	struct qd_error error;
	int status = QD_EXIT_OK;
	int rc;

	qd_cli_parse(&tool, argc, argv, &arguments);
	complete_request(&request, &arguments);
	rc = qd_cli_consumer_open(&consumer, arguments.qmgr, request.initq, &error);
	if (rc == 0)
		rc = qd_monitor(consumer.connection, consumer.queue, &request.monitor, &totals,
		                &error);
	if (rc == 0 && totals.dead_letters + totals.left_waiting > 0)
		status = QD_EXIT_WARNING;
	if (rc != 0 && (rc != QD_RC_INTERRUPTED || request.stopping.wait_ms != QD_WAIT_FOREVER))
		status = qd_cli_report(&error);
	if (arguments.verbose)
		qd_cli_note("%" PRIu64 " started, %" PRIu64 " dead-lettered, %" PRIu64
		            " queue%s left waiting",
		            totals.started, totals.dead_letters, totals.left_waiting,
		            qd_plural(totals.left_waiting));
	return qd_cli_finish(status);
}
