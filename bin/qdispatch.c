/* qdispatch.c - deliver the events of dispatch queues to HTTP servers, commands and files. */
#include "base/each.h"
#include "base/name.h"
#include "base/os.h"
#include "cli/accepting.h"
#include "cli/outlet.h"
#include "cli/reading.h"
#include "cli/subcommand.h"
#include "dispatch/dispatch.h"
#include "dispatch/headers.h"
#include "format/escape.h"

#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_RETRY_DELAY_MS QD_MS_PER_SECOND
#define DEFAULT_MAX_RETRY_DELAY_MS (60 * QD_MS_PER_SECOND)
#define DEFAULT_GRACE_MS (5 * QD_MS_PER_SECOND)
#define DEFAULT_FLOOR_MIB 32
#define DEFAULT_FILE_BATCH 4096

enum {
	KEY_URL = QD_OPTION_LONG_ONLY,
	KEY_COMMAND,
	KEY_FILE,
	KEY_MAX,
	KEY_TIMEOUT,
	KEY_HEADER,
	KEY_HEADER_FILE,
	KEY_CA_FILE,
	KEY_CREATE,
	KEY_JSON,
	KEY_RETRY_DELAY,
	KEY_MAX_RETRY_DELAY,
	KEY_GRACE,
	KEY_MIN_MEMORY,
	KEY_MIN_DISK,
};

enum subcommand {
	SET,
	UNSET,
	DISPLAY,
	DUMP,
	RUN,
	SUBCOMMAND_COUNT
};

struct request {
	bool has_options[SUBCOMMAND_COUNT];
	struct qd_arguments arguments;
	struct qd_dispatch_choice queues;

	struct qd_destination change;
	struct qd_buffer headers;
	bool creates;

	bool as_json;

	struct qd_cli_selection selection; /* only its rules */
	struct qd_cli_stopping stopping;
	struct qd_dispatch_options run;
};

/* The exit status of the first queue that failed. */
static int failure_status;

/* ---- set and unset ---- */

static const struct qd_option set_options[] = {
	{ KEY_URL, "url", "URL", "POST each event to URL" },
	{ KEY_COMMAND, "command", "COMMAND", "run COMMAND under sh -c for each event" },
	{ KEY_FILE, "file", "FILE", "append each event to FILE" },
	{ KEY_MAX, "max", "COUNT", "give an unordered queue up to COUNT workers (8)" },
	{ KEY_TIMEOUT, "timeout", "TIME", "give up on a transmission after TIME (30s)" },
	{ 'f', "format", "FORMAT",
	  "send events as lines, nul, fixed:N, rdw, varseq, raw, jsonl or unload" },
	{ KEY_HEADER, "header", "'NAME: VALUE'", "send this header; may be repeated" },
	{ KEY_HEADER_FILE, "header-file", "FILE", "send the headers that FILE has at the time" },
	{ KEY_CA_FILE, "ca-file", "FILE", "trust only the certificates in FILE" },
	{ KEY_CREATE, "create", NULL, "create the queue and its manager if need be" },
	{ 0 },
};

static void set_target(struct qd_destination *change, enum qd_destination_kind kind,
                       const char *target)
{
	if (change->kind != QD_DESTINATION_NONE)
		qd_cli_usage("a queue has one destination: --url, --command or --file");
	/* A blank command would succeed, and so throw every event away. */
	if (target[strspn(target, " \t\r\n")] == '\0')
		qd_cli_usage("it is empty");
	change->kind = kind;
	change->texts[QD_DESTINATION_TARGET] = target;
}

static void add_header(struct request *request, const char *header)
{
	struct qd_error error;

	if (header[0] != '\0' &&
	    qd_headers_add(&request->headers, qd_bytes_of(header), &error) != 0)
		qd_cli_usage("%s", error.text);
	request->change.texts[QD_DESTINATION_HEADERS] = qd_buffer_text(&request->headers);
}

static void handle_set_option(void *context, int key, const char *value)
{
	struct request *request = context;
	struct qd_destination *change = &request->change;

	request->has_options[SET] = true;
	if (key == KEY_URL)
		set_target(change, QD_DESTINATION_URL, value);
	else if (key == KEY_COMMAND)
		set_target(change, QD_DESTINATION_COMMAND, value);
	else if (key == KEY_FILE)
		set_target(change, QD_DESTINATION_FILE, value);
	else if (key == KEY_MAX)
		change->max_workers = qd_cli_count(value, 1, QD_WORKERS_MAX);
	else if (key == KEY_TIMEOUT)
		change->timeout_ms = qd_cli_period_ms(value);
	else if (key == KEY_HEADER)
		add_header(request, value);
	else if (key == KEY_HEADER_FILE)
		change->texts[QD_DESTINATION_HEADER_FILE] = value;
	else if (key == KEY_CA_FILE)
		change->texts[QD_DESTINATION_CA_FILE] = value;
	else if (key == KEY_CREATE)
		request->creates = true;
	else
		change->texts[QD_DESTINATION_FORMAT] = value;
	if (key == 'f' && value[0] != '\0')
		(void)qd_cli_framing(value);
}

static const char *one_queue(const struct request *request)
{
	const struct qd_dispatch_choice *queues = &request->queues;

	if (queues->count > 1 || (queues->count == 1 && qd_name_is_pattern(queues->patterns[0])))
		qd_cli_usage("name one queue, or none for " QD_DISPATCH_DEFAULT_QUEUE);
	return queues->count == 1 ? queues->patterns[0] : QD_DISPATCH_DEFAULT_QUEUE;
}

static int set(struct request *request, struct qd_error *error)
{
	const char *queue = one_queue(request);
	bool creates = request->creates || strcmp(queue, QD_DISPATCH_DEFAULT_QUEUE) == 0;
	struct qd_connection *connection;
	int rc;

	if (!request->has_options[SET])
		qd_cli_usage("say what to set, such as --url, --command, --file or --max");
	rc = qd_cli_connect(request->arguments.qmgr, request->creates ? QD_CONNECT_CREATE : 0,
	                    &connection, error);
	if (rc == 0)
		rc = qd_dispatch_set(connection, queue, creates, &request->change, error);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME && !strstr(error->text, "did you mean"))
		qd_error_append(error, "; --create defines it");
	if (rc == 0 && request->change.max_workers > 1 && !qd_dispatch_is_unordered(queue))
		qd_cli_note(
			"--max has no effect: %s is delivered in order by one worker, since its "
			"name does not start with " QD_DISPATCH_UNORDERED_PREFIX,
			queue);
	return rc;
}

static int unset(struct request *request, struct qd_error *error)
{
	char *queue = (char *)one_queue(request);
	const struct qd_dispatch_choice choice = { &queue, 1 };
	struct qd_connection *connection;
	int rc = qd_cli_connect(request->arguments.qmgr, 0, &connection, error);

	if (rc == 0)
		rc = qd_dispatch_check_choice(connection, &choice, error);
	return rc != 0 ? rc : qd_dispatch_unset(connection, queue, error);
}

/* ---- display ---- */

static const struct qd_option display_options[] = {
	{ KEY_JSON, "json", NULL, "print a JSON object for each queue" },
	{ 0 },
};

static void handle_display_option(void *context, int key, const char *value)
{
	struct request *request = context;

	(void)key;
	(void)value;
	request->has_options[DISPLAY] = true;
	request->as_json = true;
}

static int display(struct request *request, struct qd_error *error)
{
	struct qd_connection *connection;
	struct qd_buffer text = { 0 };
	int rc = qd_cli_connect(request->arguments.qmgr, 0, &connection, error);

	if (rc == 0)
		rc = qd_dispatch_check_choice(connection, &request->queues, error);
	if (rc == 0)
		rc = qd_dispatch_display(connection, &request->queues, request->as_json, &text,
		                         error);
	if (rc == 0)
		rc = qd_cli_print(&text, error);
	qd_buffer_free(&text);
	return rc;
}

/* ---- dump ---- */

static int dump(struct request *request, struct qd_error *error)
{
	struct qd_connection *connection;
	struct qd_buffer commands = { 0 };
	struct qd_buffer escaped = { 0 };
	int rc = qd_cli_connect(request->arguments.qmgr, 0, &connection, error);

	if (rc == 0)
		rc = qd_dispatch_check_choice(connection, &request->queues, error);
	if (rc == 0)
		rc = qd_dispatch_dump(connection, &request->queues, &commands, error);
	qd_escape_lines(&escaped, qd_buffer_bytes(&commands));
	escaped.failed |= commands.failed;
	if (rc == 0)
		rc = qd_cli_print(isatty(STDOUT_FILENO) ? &escaped : &commands, error);
	qd_buffer_free(&commands);
	qd_buffer_free(&escaped);
	return rc;
}

/* ---- run ---- */

static const struct qd_option run_options[] = {
	{ KEY_RETRY_DELAY, "retry-delay", "TIME", "after an error, delay for TIME at first (1s)" },
	{ KEY_MAX_RETRY_DELAY, "max-retry-delay", "TIME", "double that no further than TIME (1m)" },
	{ KEY_GRACE, "grace", "TIME", "after a signal, give transmissions TIME to finish (5s)" },
	{ KEY_MIN_MEMORY, "min-memory", "MIB", "suspend while less memory is left (32); 0: never" },
	{ KEY_MIN_DISK, "min-disk", "MIB", "suspend while less disk is left (32); 0: never" },
	{ 0 },
};

static void handle_run_option(void *context, int key, const char *value)
{
	struct request *request = context;
	struct qd_dispatch_options *run = &request->run;

	request->has_options[RUN] = true;
	if (key == KEY_RETRY_DELAY)
		run->work.retry_delay_ms = qd_cli_period_ms(value);
	else if (key == KEY_MAX_RETRY_DELAY)
		run->work.max_retry_delay_ms = qd_cli_period_ms(value);
	else if (key == KEY_GRACE)
		run->work.grace_ms = qd_cli_duration_ms(value);
	else if (key == KEY_MIN_MEMORY)
		run->floors.memory_mib = qd_cli_count(value, 0, INT64_MAX);
	else
		run->floors.disk_mib = qd_cli_count(value, 0, INT64_MAX);
}

static void handle_stopping_option(void *context, int key, const char *value)
{
	struct request *request = context;

	request->has_options[RUN] = true;
	qd_cli_handle_stopping(&request->stopping, key, value);
}

static void handle_accepting_option(void *context, int key, const char *value)
{
	struct request *request = context;

	request->has_options[RUN] = true;
	qd_cli_handle_accepting(&request->selection, key, value);
}

static int declare_accepted(const struct request *request, struct qd_connection *connection,
                            struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	int rc = qd_dispatch_list(connection, &request->queues, &names, error);

	if (rc == 0 && names.length == 0)
		rc = qd_cli_declare_accepted(&request->selection, connection, NULL, error);
	QD_EACH (const struct qd_dispatch_name, name, &names)
		if (rc == 0)
			rc = qd_cli_declare_accepted(&request->selection, connection, name->text,
			                             error);
	qd_buffer_free(&names);
	return rc;
}

static void report_queue(const struct qd_error *error)
{
	qd_cli_report_first(error, &failure_status);
}

static void show_progress(uint64_t delivered)
{
	qd_cli_progress(delivered, 0, "delivered");
}

static void complete_run_options(struct request *request)
{
	const struct qd_cli_stopping *stopping = &request->stopping;
	struct qd_dispatch_options *options = &request->run;

	options->choice = request->queues;
	options->is_exclusive = stopping->exclusive;
	options->work.rules = request->selection.rules;
	options->work.wait_ms = stopping->wait_ms;
	options->work.max_time_ms = stopping->max_time_ms;
	options->work.rate = stopping->rate;
	if (stopping->commit_every > 0)
		options->work.batch = (size_t)QD_MIN(stopping->commit_every, QD_WORK_BATCH_MAX);
	/* The line of progress would garble what commands print. */
	if (!isatty(STDOUT_FILENO))
		options->work.progress = show_progress;
}

static int run(struct request *request, struct qd_error *error)
{
	struct qd_dispatch_totals totals;
	struct qd_connection *connection;
	int rc = qd_cli_connect(request->arguments.qmgr, 0, &connection, error);

	if (rc == 0)
		rc = qd_cli_single_run(&request->stopping, connection, error);
	if (rc == 0)
		rc = qd_dispatch_check_choice(connection, &request->queues, error);
	if (rc == 0)
		rc = declare_accepted(request, connection, error);
	if (rc != 0)
		return rc;
	complete_run_options(request);
	rc = qd_dispatch(connection, &request->run, &totals, error);
	if (request->arguments.verbose)
		qd_cli_note("%" PRIu64 " delivered, %" PRIu64 " set aside, %" PRIu64
		            " transmission error%s",
		            totals.delivered, totals.set_aside, totals.errors,
		            qd_plural(totals.errors));
	if (rc == QD_RC_INTERRUPTED && request->stopping.wait_ms == QD_WAIT_FOREVER) {
		failure_status = QD_EXIT_OK;
		return 0;
	}
	if (failure_status == QD_EXIT_OK && totals.left_behind > 0)
		failure_status = QD_EXIT_TRY_LATER;
	if (failure_status == QD_EXIT_OK && totals.set_aside + totals.unserved > 0)
		failure_status = QD_EXIT_WARNING;
	return rc;
}

/* ---- The command line ---- */

static const struct {
	const char *name;
	int (*act)(struct request *request, struct qd_error *error);
} subcommands[] = {
	[SET] = { "set", set },    [UNSET] = { "unset", unset }, [DISPLAY] = { "display", display },
	[DUMP] = { "dump", dump }, [RUN] = { "run", run },
};

/* What is no name is not quoted, since it may be a URL with a password. */
static void check_operands(const struct qd_arguments *arguments)
{
	if (arguments->operand_count == 0)
		qd_cli_usage("name a subcommand: set, unset, display, dump or run");
	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *operand = arguments->operands[i];

		if (strchr(operand, ':'))
			qd_cli_usage("a URL goes after --url, and a header after --header");
		if (i > 0 && !qd_name_is_valid(operand) && !qd_name_is_pattern(operand))
			qd_cli_usage("operand %zu is not a queue's name; %s", i + 1, QD_NAME_RULE);
	}
}

static enum subcommand parse(int argc, char *argv[], struct request *request)
{
	const struct qd_option_group groups[] = {
		{ "For set", set_options, handle_set_option, request },
		{ "For display", display_options, handle_display_option, request },
		{ "For run", run_options, handle_run_option, request },
		{ "For run: waiting and stopping", qd_cli_stopping_options, handle_stopping_option,
		  request },
		{ "For run: taking", qd_cli_taking_options, handle_stopping_option, request },
		{ "For run: versions", qd_cli_accepting_options, handle_accepting_option, request },
		{ 0 },
	};
	static struct qd_tool tool = {
		.name = "qdispatch",
		.synopsis = "set [QUEUE]\nunset [QUEUE]\ndisplay [QUEUE|PATTERN...]\n"
			    "dump [QUEUE|PATTERN...]\nrun [QUEUE|PATTERN...]",
		.summary =
			"Deliver the events of each dispatch queue to its own URL, command or file.\n"
			"Queues named " QD_DISPATCH_UNORDERED_PREFIX
			"* get several workers; others get one, in order.",
	};
	struct qd_arguments *arguments = &request->arguments;
	enum subcommand chosen;

	tool.groups = groups;
	qd_cli_parse(&tool, argc, argv, arguments);
	tool.groups = NULL;
	check_operands(arguments);
	chosen = (enum subcommand)QD_CLI_SUBCOMMAND(arguments->operands[0], subcommands);
	for (enum subcommand other = 0; other < SUBCOMMAND_COUNT; other++)
		if (other != chosen && request->has_options[other])
			qd_cli_usage("an option of %s was given to %s", subcommands[other].name,
			             subcommands[chosen].name);
	request->queues = (struct qd_dispatch_choice){ arguments->operands + 1,
		                                       arguments->operand_count - 1 };
	return chosen;
}

int main(int argc, char *argv[])
{
	static struct request request = {
		.run.floors = { DEFAULT_FLOOR_MIB, DEFAULT_FLOOR_MIB },
		.run.relay_errors = qd_cli_relay_errors,
		.run.report = report_queue,
		.run.work = {
			.batch = DEFAULT_FILE_BATCH,
			.retry_delay_ms = DEFAULT_RETRY_DELAY_MS,
			.max_retry_delay_ms = DEFAULT_MAX_RETRY_DELAY_MS,
			.check_stop = qd_cli_check_signal,
			.grace_ms = DEFAULT_GRACE_MS,
			.note = qd_cli_note_text,
		},
	};
	enum subcommand chosen = parse(argc, argv, &request);
	struct qd_error error;

	if (subcommands[chosen].act(&request, &error) != 0)
		return qd_cli_finish(qd_cli_report(&error));
	return qd_cli_finish(failure_status);
}
