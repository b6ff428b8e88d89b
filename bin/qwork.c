/* qwork.c - run a command for each message, and commit when it succeeds. */
#include "base/os.h"
#include "cli/accepting.h"
#include "cli/gating.h"
#include "work/command.h"

#include <inttypes.h>
#include <unistd.h>

#define MINUTE_MS (60 * QD_MS_PER_SECOND)
#define DEFAULT_BREAKER_FAILURES 10
#define DEFAULT_COOLDOWN_MS (5 * MINUTE_MS)
#define DEFAULT_MAX_RETRY_DELAY_MS (60 * MINUTE_MS)
#define DEFAULT_GRACE_MS (5 * QD_MS_PER_SECOND)

enum {
	KEY_BATCH = QD_OPTION_LONG_ONLY,
	KEY_TO,
	KEY_REPLY,
	KEY_TIMEOUT,
	KEY_GRACE,
	KEY_RETRY_DELAY,
	KEY_MAX_RETRY_DELAY,
	KEY_BREAKER,
	KEY_COOLDOWN,
};

struct request {
	struct qd_cli_selection selection;
	struct qd_cli_stopping stopping;
	struct qd_work_options work;
	struct qd_command command;
	struct qd_framing framing;
	struct qd_queue *queue; /* once it is open */
};

static const struct qd_option running_options[] = {
	{ 'j', "jobs", "COUNT", "run up to COUNT commands at once" },
	{ KEY_BATCH, "batch", "COUNT", "give each command up to COUNT messages, as lines" },
	{ 'f', "format", "FORMAT",
	  "of its input and output: lines, nul, fixed:N, rdw, varseq, raw, jsonl, unload" },
	{ KEY_TO, "to", "QUEUE", "put the command's output on QUEUE, in the same commit" },
	{ KEY_REPLY, "reply", NULL, "send the command's output as the message's reply" },
	{ KEY_TIMEOUT, "timeout", "TIME", "stop a command after TIME, as a failure" },
	{ KEY_GRACE, "grace", "TIME", "after a signal, give commands TIME to finish (5s)" },
	{ 0 },
};

static const struct qd_option failure_options[] = {
	{ KEY_RETRY_DELAY, "retry-delay", "TIME", "delay the first retry by TIME, then double it" },
	{ KEY_MAX_RETRY_DELAY, "max-retry-delay", "TIME", "double it no further than TIME (1h)" },
	{ KEY_BREAKER, "breaker", "COUNT", "stop after COUNT failures in a row (10); 0: never" },
	{ KEY_COOLDOWN, "cooldown", "TIME", "then try one message after TIME (5m)" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	struct request *request = context;
	struct qd_work_options *work = &request->work;

	switch (key) {
	case 'j':
		work->workers = qd_cli_count(value, 1, QD_WORKERS_MAX);
		break;
	case KEY_BATCH:
		work->batch = qd_cli_count(value, 1, QD_WORK_BATCH_MAX);
		request->command.framing = &request->framing;
		break;
	case 'f':
		request->framing = qd_cli_framing(value);
		request->command.framing = &request->framing;
		break;
	case KEY_TO:
		request->command.to = value;
		break;
	case KEY_REPLY:
		request->command.replies = true;
		break;
	case KEY_TIMEOUT:
		request->command.timeout_ms = qd_cli_duration_ms(value);
		break;
	case KEY_GRACE:
		work->grace_ms = qd_cli_duration_ms(value);
		break;
	case KEY_RETRY_DELAY:
		work->retry_delay_ms = qd_cli_duration_ms(value);
		break;
	case KEY_MAX_RETRY_DELAY:
		work->max_retry_delay_ms = qd_cli_duration_ms(value);
		break;
	case KEY_BREAKER:
		work->breaker.failures = (uint32_t)qd_cli_count(value, 0, UINT32_MAX);
		break;
	default:
		work->breaker.cooldown_ms = qd_cli_duration_ms(value);
	}
}

static void check_request(const struct request *request, const struct qd_arguments *arguments)
{
	const char *to = request->command.to;

	if (arguments->operand_count != 1 || !arguments->command)
		qd_cli_usage("name one queue, then a command after --");
	qd_cli_gating_check(&request->selection);
	if (to && request->command.replies)
		qd_cli_usage("the output goes either --to a queue or as a --reply");
	if ((to || request->command.replies) && request->framing.kind == QD_FRAMING_DUMP)
		qd_cli_usage("--to and --reply cannot read output in the format dump");
	if (request->work.batch > 1 && request->framing.kind == QD_FRAMING_RAW)
		qd_cli_usage("the format raw cannot tell the messages of a --batch apart");
	if (request->stopping.exclusive && request->work.workers > 1)
		qd_cli_usage(
			"--exclusive allows one consumer, and -j makes more; try --single-run");
	if (request->stopping.commit_every > 1)
		qd_cli_usage("each run of the command is one unit of work; size it with --batch");
}

static void show_progress(uint64_t done)
{
	qd_cli_progress(done, 0, "done");
}

static int work(struct request *request, const struct qd_arguments *arguments,
                struct qd_work_totals *totals, struct qd_error *error)
{
	struct qd_work_options *options = &request->work;
	struct qd_command *command = &request->command;
	struct qd_connection *connection = NULL;
	struct qd_queue *queue = NULL;
	int rc = qd_cli_connect(arguments->qmgr, 0, &connection, error);

	if (rc == 0)
		rc = qd_cli_single_run(&request->stopping, connection, error);
	if (rc == 0)
		rc = qd_open(connection, arguments->operands[0],
		             qd_cli_input_flag(&request->stopping), &queue, error);
	if (rc == 0)
		rc = qd_cli_declare_accepted(&request->selection, connection, qd_queue_name(queue),
		                             error);
	/* A mistyped name should show before any command has run. */
	if (rc == 0 && command->to)
		rc = qd_open(connection, command->to, QD_OPEN_OUTPUT, &command->targets[0], error);
	if (rc == 0 && command->to && qd_is_same_queue(queue, command->targets[0]))
		rc = qd_fail(
			error, QD_RC_USAGE,
			"--to names the queue that is being read, so the work would never end");
	if (rc != 0)
		return rc;
	request->queue = queue;
	command->arguments = arguments->command;
	command->wait_ms = request->stopping.wait_ms;
	qd_cli_selection_apply(&request->selection, &options->selection);
	options->selection.flags = qd_cli_group_flags(&request->selection);
	options->rules = request->selection.rules;
	options->handler_context = command;
	/* The line of progress would garble what the commands print. */
	options->progress =
		command->to || command->replies || !isatty(STDOUT_FILENO) ? show_progress : NULL;
	options->limit = request->selection.limit;
	options->wait_ms = request->stopping.wait_ms;
	options->max_time_ms = request->stopping.max_time_ms;
	options->rate = request->stopping.rate;
	rc = qd_work(connection, queue, options, totals, error);
	if (rc == 0 && totals->failed + totals->postponed + totals->stuck == 0)
		qd_cli_note_incomplete_groups(queue);
	return rc == QD_RC_INTERRUPTED && options->wait_ms == QD_WAIT_FOREVER ? 0 : rc;
}

static int status_of(const struct qd_work_totals *totals, const struct request *request,
                     const char *queue)
{
	struct qd_error error;

	if (totals->postponed > 0 || totals->stuck > 0)
		return QD_EXIT_TRY_LATER;
	if (totals->set_aside > 0 || totals->failed > 0)
		return QD_EXIT_WARNING;
	if (totals->done > 0 || request->selection.limit == 0)
		return QD_EXIT_OK;
	qd_error_set(&error, QD_RC_NO_MSG_AVAILABLE, "no message is available on %s", queue);
	return qd_cli_report(&error);
}

int main(int argc, char *argv[])
{
	struct request request = {
		.command.relay_errors = qd_cli_relay_errors,
		.command.note = qd_cli_note_text,
		.work = {
			.handler = qd_command_handle,
			.workers = 1,
			.batch = 1,
			.max_retry_delay_ms = DEFAULT_MAX_RETRY_DELAY_MS,
			.breaker = { DEFAULT_BREAKER_FAILURES, DEFAULT_COOLDOWN_MS },
			.check_stop = qd_cli_check_signal,
			.grace_ms = DEFAULT_GRACE_MS,
			.note = qd_cli_note_text,
		},
	};
	const struct qd_option_group groups[] = {
		{ "Running", running_options, handle_option, &request },
		{ "Failures", failure_options, handle_option, &request },
		QD_CLI_SELECTION_GROUP(&request.selection),
		QD_CLI_GATING_GROUP(&request.selection),
		QD_CLI_ACCEPTING_GROUP(&request.selection),
		QD_CLI_STOPPING_GROUP(&request.stopping),
		QD_CLI_TAKING_GROUP(&request.stopping),
		QD_CLI_GROUPING_GROUP(&request.selection),
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qwork",
		.synopsis = "QUEUE -- COMMAND...",
		.summary =
			"Run COMMAND on each message of QUEUE.  Its exit status 0 commits, 65 sets the\n"
			"message aside, 75 leaves it for later, and any other counts a backout.",
		.groups = groups,
		.takes_command = true,
	};
	struct qd_work_totals totals = { 0 };
	struct qd_arguments arguments;
	struct qd_error error;
	int status = QD_EXIT_OK;

	qd_cli_parse(&tool, argc, argv, &arguments);
	check_request(&request, &arguments);
	if (work(&request, &arguments, &totals, &error) != 0)
		status = qd_cli_report(&error);
	else if (qd_cli_check_signal(&error) == 0)
		status = status_of(&totals, &request, arguments.operands[0]);
	if (arguments.verbose)
		qd_cli_note("%" PRIu64 " done, %" PRIu64 " set aside, %" PRIu64 " left for a retry",
		            totals.done, totals.set_aside,
		            totals.failed + totals.postponed + totals.stuck);
	status = qd_cli_gating_report(&totals.gate, request.queue, arguments.verbose, status);
	qd_cli_selection_free(&request.selection);
	return qd_cli_finish(status);
}
