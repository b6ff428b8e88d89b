/* dlqhandler.c - apply a rules table to the dead-letter queue. */
#include "base/name.h"
#include "base/os.h"
#include "cli/consumer.h"
#include "cli/input.h"
#include "dlq/dlq.h"
#include "format/duration.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define DEFAULT_BREAKER 10
#define DEFAULT_COOLDOWN_MS (QD_MS_PER_SECOND * 5 * 60)

enum {
	KEY_DRY_RUN = QD_OPTION_LONG_ONLY,
	KEY_TIMEOUT,
	KEY_PAUSE_ABOVE,
	KEY_BREAKER,
	KEY_COOLDOWN,
};

static const char *rules_path;
static bool is_dry_run;
static bool has_wait_option;
static struct qd_rules rules;
static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_cli_consumer consumer = { .selection = &selection, .stopping = &stopping };
static struct qd_dlq_options options = {
	.rules = &rules,
	.breaker = DEFAULT_BREAKER,
	.cooldown_ms = DEFAULT_COOLDOWN_MS,
	.note = qd_cli_note_text,
	.relay_errors = qd_cli_relay_errors,
};

/* ---- The command line ---- */

static const struct qd_option handling_options[] = {
	{ 'r', "rules", "FILE", "the rules table; without this, standard input" },
	{ KEY_DRY_RUN, "dry-run", NULL, "count the messages by rule, and change nothing" },
	{ KEY_TIMEOUT, "timeout", "TIME", "stop a rule's command after TIME, as a failure" },
	{ KEY_PAUSE_ABOVE, "pause-above", "DEPTH", "wait rather than take a queue past DEPTH" },
	{ KEY_BREAKER, "breaker", "COUNT", "stop when COUNT redrives come back (10); 0: never" },
	{ KEY_COOLDOWN, "cooldown", "TIME", "count those that came back within TIME (5m)" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	struct qd_dlq_options *chosen = context;

	switch (key) {
	case 'r':
		if (rules_path)
			qd_cli_usage("give one table");
		rules_path = value;
		break;
	case KEY_DRY_RUN:
		is_dry_run = true;
		break;
	case KEY_TIMEOUT:
		chosen->timeout_ms = qd_cli_duration_ms(value);
		break;
	case KEY_PAUSE_ABOVE:
		chosen->pause_above = qd_cli_count(value, 1, INT64_MAX);
		break;
	case KEY_BREAKER:
		chosen->breaker = qd_cli_count(value, 0, INT64_MAX);
		break;
	default:
		chosen->cooldown_ms = qd_cli_period_ms(value);
	}
}

/* Even -w 0 overrides the table's WAIT. */
static void handle_stopping(void *context, int key, const char *value)
{
	qd_cli_handle_stopping(context, key, value);
	has_wait_option |= key == 'w' || stopping.wait_ms != 0;
}

static const struct qd_option_group groups[] = {
	{ "Handling", handling_options, handle_option, &options },
	QD_CLI_SELECTION_GROUP(&selection),
	{ "Waiting and stopping", qd_cli_stopping_options, handle_stopping, &stopping },
	QD_CLI_TAKING_GROUP(&stopping),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "dlqhandler",
	.synopsis = "[QUEUE [QMGR]]",
	.summary =
		"Retry, forward or discard dead letters as a rules table says, and audit it all.",
	.groups = groups,
};

/* ---- Getting ready ---- */

static int read_rules(const struct qd_arguments *arguments, struct qd_error *error)
{
	const char *path = rules_path ? rules_path : "-";
	struct qd_buffer text = { 0 };
	int rc = qd_input_read_text(path, QD_RULES_BYTES_MAX, &text, error);

	if (rc == 0)
		rc = qd_rules_parse(qd_input_name(path), qd_buffer_bytes(&text), &rules, error);
	if (rc != 0 && !rules_path && arguments->operand_count > 0 &&
	    access(arguments->operands[0], F_OK) == 0)
		qd_error_append(error, "; an operand is a queue, and a table follows --rules");
	qd_buffer_free(&text);
	return rc;
}

static int find_dead_letter_queue(char name[QD_NAME_MAX + 1], struct qd_error *error)
{
	struct qd_object qmgr;
	int rc = qd_object_read(consumer.connection, QD_OBJECT_QMGR, NULL, 0, &qmgr, error);

	if (rc != 0)
		return rc;
	qd_name_copy(name, qd_object_value(&qmgr, "DEADQ"));
	qd_object_free(&qmgr);
	if (name[0] == '\0')
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
		               "queue manager %s has no DEADQ; name a queue",
		               qd_qmgr_name(consumer.connection));
	return 0;
}

/* The command line overrides the table. */
static int open_queue(const struct qd_arguments *arguments, struct qd_error *error)
{
	const char *qmgr = arguments->operand_count == 2 ? arguments->operands[1] : arguments->qmgr;
	const char *queue =
		arguments->operand_count > 0 ? arguments->operands[0] : rules.input_queue;
	int rc = qd_cli_connect(qmgr ? qmgr : rules.input_qmgr, QD_CONNECT_DEFER_TIDY,
	                        &consumer.connection, error);

	if (rc == 0 && !is_dry_run)
		rc = qd_cli_single_run(&stopping, consumer.connection, error);
	if (rc == 0 && arguments->operand_count == 0 && queue[0] == '\0')
		rc = find_dead_letter_queue(rules.input_queue, error);
	if (rc != 0)
		return rc;
	return qd_open(consumer.connection, queue,
	               is_dry_run ? QD_OPEN_BROWSE : qd_cli_input_flag(&stopping), &consumer.queue,
	               error);
}

static void adopt_wait(void)
{
	char time[QD_DURATION_TEXT_BYTES];

	if (has_wait_option || rules.wait_ms == 0)
		return;
	stopping.wait_ms = rules.wait_ms;
	if (rules.wait_ms == QD_WAIT_FOREVER)
		qd_cli_note("waiting on %s until a signal comes, as the table's WAIT says",
		            qd_queue_name(consumer.queue));
	else
		qd_cli_note("waiting on %s up to %s for each message, as the table's WAIT says",
		            qd_queue_name(consumer.queue), qd_duration_format(rules.wait_ms, time));
}

/* ---- A dry run ---- */

static int add_to_forecast(void *context, struct qd_batch *batch, struct qd_error *error)
{
	return qd_dlq_forecast_add(context, batch, error);
}

static int forecast(struct qd_error *error)
{
	static const struct qd_cli_handlers handlers = { .handle = add_to_forecast };
	static struct qd_dlq_forecast counts = { .rules = &rules };
	struct qd_buffer table = { 0 };
	int rc;

	stopping = (struct qd_cli_stopping){ 0 };
	consumer.browses = true;
	consumer.options.flags = QD_GET_HELD_TOO;
	consumer.handlers = &handlers;
	consumer.context = &counts;
	consumer.done = "counted";
	rc = qd_cli_consume(&consumer, error);
	if (rc != 0)
		return rc;
	qd_dlq_forecast_format(&counts, &table);
	fputs(qd_buffer_text(&table), stdout);
	rc = table.failed ? qd_fail_memory(error) : 0;
	qd_buffer_free(&table);
	return rc;
}

/* ---- A real run ---- */

static int fetch(void *context, const struct qd_get_options *wanted, struct qd_batch *batch,
                 struct qd_error *error)
{
	return qd_dlq_fetch(context, wanted, batch, error);
}

static int handle(void *context, struct qd_batch *batch, struct qd_error *error)
{
	return qd_dlq_handle(context, batch, &consumer.commit_now, error);
}

static int commit(void *context, struct qd_error *error)
{
	return qd_dlq_commit(context, error);
}

static void abandon(void *context)
{
	qd_dlq_abandon(context);
}

static void note_totals(const struct qd_dlq_totals *totals)
{
	static const char *const words[QD_DLQ_OUTCOME_COUNT] = {
		[QD_ACTION_RETRY] = "retried",
		[QD_ACTION_FWD] = "forwarded",
		[QD_ACTION_DISCARD] = "discarded",
		[QD_ACTION_EXEC] = "given to a command",
		[QD_ACTION_IGNORE] = "ignored",
		[QD_DLQ_POSTPONED] = "to be tried again",
		[QD_DLQ_FAILED] = "failed",
		[QD_DLQ_UNMATCHED] = "unmatched",
		[QD_DLQ_NO_HEADER] = "without a header",
	};
	struct qd_buffer parts = { 0 };
	uint64_t sum = 0;

	for (size_t i = 0; i < QD_DLQ_OUTCOME_COUNT; i++) {
		if (totals->outcomes[i] > 0)
			qd_buffer_printf(&parts, "%s %" PRIu64 " %s", sum > 0 ? "," : ":",
			                 totals->outcomes[i], words[i]);
		sum += totals->outcomes[i];
	}
	if (totals->not_due > 0)
		qd_buffer_printf(&parts, "; %" PRIu64 " more not yet due", totals->not_due);
	qd_cli_note("%" PRIu64 " message%s%s", sum, qd_plural(sum), qd_buffer_text(&parts));
	qd_buffer_free(&parts);
}

/* What stays for a reason that the table did not foresee. */
static int warn(const struct qd_dlq_totals *totals)
{
	uint64_t failed = totals->outcomes[QD_DLQ_FAILED];
	uint64_t plain = totals->outcomes[QD_DLQ_NO_HEADER];
	const char *queue = qd_queue_name(consumer.queue);

	if (failed > 0)
		qd_cli_note("left %" PRIu64
		            " message%s on %s with every rule used up; the last failure: %s",
		            failed, qd_plural(failed), queue, totals->last_failure.text);
	if (plain > 0)
		qd_cli_note("left %" PRIu64 " message%s on %s with no dead-letter header", plain,
		            qd_plural(plain), queue);
	return failed > 0 || plain > 0 ? QD_EXIT_WARNING : QD_EXIT_OK;
}

static int run(bool verbose)
{
	static const struct qd_cli_handlers handlers = { .handle = handle, .abandon = abandon };
	struct qd_error error;
	struct qd_dlq *dlq;
	int status;
	int rc;

	adopt_wait();
	options.wait_ms = stopping.wait_ms;
	options.max_time_ms = stopping.max_time_ms;
	options.is_cancelled = qd_cli_interruption();
	qd_process_raise_file_limit();
	if (qd_dlq_open(consumer.connection, consumer.queue, &options, &dlq, &error) != 0)
		return qd_cli_report(&error);
	consumer.handlers = &handlers;
	consumer.context = dlq;
	consumer.source = fetch;
	consumer.commit = commit;
	consumer.source_context = dlq;
	consumer.done = "handled";
	rc = qd_cli_consume(&consumer, &error);
	status = warn(qd_dlq_totals(dlq));
	if (rc != 0)
		status = qd_cli_report(&error);
	else if (qd_cli_check_signal(&error) != 0)
		status = QD_EXIT_OK;
	if (verbose)
		note_totals(qd_dlq_totals(dlq));
	qd_dlq_close(dlq);
	return status;
}

int main(int argc, char *argv[])
{
	struct qd_arguments arguments;
	struct qd_error error;
	int status = QD_EXIT_OK;

	qd_cli_parse(&tool, argc, argv, &arguments);
	if (arguments.operand_count > (arguments.qmgr ? 1U : 2U))
		qd_cli_usage(
			"name at most one queue and one queue manager; a table follows --rules");
	if (!rules_path && isatty(STDIN_FILENO))
		qd_cli_usage("give a rules table with --rules FILE, or on standard input");
	if (read_rules(&arguments, &error) != 0 || open_queue(&arguments, &error) != 0 ||
	    (is_dry_run && forecast(&error) != 0))
		status = qd_cli_report(&error);
	else if (!is_dry_run)
		status = run(arguments.verbose);
	qd_rules_free(&rules);
	return qd_cli_finish(status);
}
