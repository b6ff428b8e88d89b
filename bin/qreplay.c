/* qreplay.c - read a queue's past and present again, and change neither. */
#include "base/os.h"
#include "cli/delivery.h"
#include "cli/export.h"
#include "cli/window.h"
#include "format/duration.h"
#include "format/timestamp.h"
#include "replay/copy.h"
#include "replay/replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define CURSOR_NAME_MAX 255
#define SCOPE_BYTES (2 * (QD_NAME_MAX + 1))

enum {
	KEY_FILE = QD_OPTION_LONG_ONLY,
	KEY_ALLOW_PARTIAL,
	KEY_SPEED,
	KEY_MAX_GAP,
	KEY_CURSOR,
	KEY_DRY_RUN,
	KEY_COMMIT_EVERY,
	KEY_TO,
	KEY_TO_TOPIC,
	KEY_TO_QMGR,
	KEY_CLEAR_REPLY_TO,
	KEY_FORCE,
};

static struct {
	const char *queue;
	const char *file;
	const char *cursor;
	const char *to;
	const char *to_topic;
	const char *to_qmgr;
	bool is_dry_run;
	bool is_forced;
} request;

static struct qd_cli_window window;
static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_renderer renderer;
static struct qd_cli_consumer consumer = {
	.selection = &selection,
	.stopping = &stopping,
	.browses = true,
	.done = "replayed",
};

static struct qd_replay replay;
static struct qd_export export;
static struct qd_copier copier;
static struct qd_queue *target;

/* ---- The command line ---- */

static const struct qd_option replay_options[] = {
	{ KEY_FILE, "file", "FILE", "replay FILE, in jsonl or unload, not a queue" },
	{ KEY_ALLOW_PARTIAL, "allow-partial", NULL, "go on though HISTORY has dropped messages" },
	{ KEY_SPEED, "speed", "FACTOR", "keep the original pace, FACTOR times as fast: 10x" },
	{ KEY_MAX_GAP, "max-gap", "TIME", "with --speed, pause no longer than TIME" },
	{ KEY_CURSOR, "cursor", "NAME", "go on from where the last run of this name ended" },
	{ KEY_DRY_RUN, "dry-run", NULL, "only say what would be replayed" },
	{ KEY_COMMIT_EVERY, "commit-every", "COUNT", "commit after every COUNT messages" },
	{ 0 },
};

static const struct qd_option copy_options[] = {
	{ KEY_TO, "to", "QUEUE", "put copies on QUEUE" },
	{ KEY_TO_TOPIC, "to-topic", "TOPIC", "publish copies on TOPIC" },
	{ KEY_TO_QMGR, "to-qmgr", "QMGR", "do so in this queue manager" },
	{ KEY_CLEAR_REPLY_TO, "clear-reply-to", NULL, "let no copy ask for a reply or a report" },
	{ KEY_FORCE, "force", NULL, "allow copies on the queue that is being replayed" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	struct qd_error error;

	(void)context;
	switch (key) {
	case KEY_FILE:
		request.file = value;
		break;
	case KEY_ALLOW_PARTIAL:
		replay.allows_partial = true;
		break;
	case KEY_SPEED:
		if (qd_speed_parse(value, &replay.schedule.speed, &error) != 0)
			qd_cli_usage("%s", error.text);
		break;
	case KEY_MAX_GAP:
		replay.schedule.max_gap_ms = qd_cli_duration_ms(value);
		if (replay.schedule.max_gap_ms == 0)
			qd_cli_usage("the time must be more than 0");
		break;
	case KEY_CURSOR:
		if (value[0] == '\0' || strlen(value) > CURSOR_NAME_MAX)
			qd_cli_usage("the name must have 1 to %d bytes", CURSOR_NAME_MAX);
		request.cursor = value;
		break;
	case KEY_DRY_RUN:
		request.is_dry_run = true;
		break;
	case KEY_COMMIT_EVERY:
		stopping.commit_every = qd_cli_count(value, 1, INT64_MAX);
		break;
	case KEY_TO:
		request.to = value;
		break;
	case KEY_TO_TOPIC:
		request.to_topic = value;
		break;
	case KEY_TO_QMGR:
		request.to_qmgr = value;
		break;
	case KEY_CLEAR_REPLY_TO:
		copier.clears_reply_to = true;
		break;
	default:
		request.is_forced = true;
	}
}

static const struct qd_option_group groups[] = {
	QD_CLI_WINDOW_GROUP(&window),
	{ "Replaying", replay_options, handle_option, NULL },
	{ "Copying", copy_options, handle_option, NULL },
	QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_OUTPUT_GROUP(&renderer),
	QD_CLI_RECORDS_GROUP(&renderer),
	QD_CLI_STOPPING_GROUP(&stopping),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qreplay",
	.synopsis = "QUEUE [-- COMMAND...]\nQUEUE --to QUEUE\n--file FILE",
	.summary = "Read again what QUEUE has had, consumed or not, in the order of commit.",
	.groups = groups,
	.takes_command = true,
};

static bool makes_copies(void)
{
	return request.to || request.to_topic;
}

static void check_request(const struct qd_arguments *arguments)
{
	bool asks_for_consumed = replay.window.consumed_since_ms || replay.window.departures;
	bool shapes_output = renderer.has_framing || renderer.template || renderer.to_ccsid ||
	                     renderer.records.copybook;

	if (arguments->operand_count != (request.file ? 0 : 1))
		qd_cli_usage("name one queue, or a file with --file");
	request.queue = request.file ? NULL : arguments->operands[0];
	if (request.to && request.to_topic)
		qd_cli_usage("give either --to or --to-topic");
	if (request.to_qmgr && !makes_copies() && request.file)
		qd_cli_usage(
			"--to-qmgr needs --to or --to-topic, since a file has no queue's name");
	if (request.to_qmgr && !makes_copies())
		request.to = request.queue;
	if (makes_copies() && (shapes_output || arguments->command))
		qd_cli_usage("copies keep their form, so -f, --printf, --to-ccsid, --copybook "
		             "and a command do not go with them");
	if (!makes_copies() && (copier.clears_reply_to || request.is_forced))
		qd_cli_usage("--clear-reply-to and --force need --to, --to-topic or --to-qmgr");
	if (replay.schedule.max_gap_ms > 0 && replay.schedule.speed == 0)
		qd_cli_usage("--max-gap needs --speed");
	if (request.file && asks_for_consumed)
		qd_cli_usage("a file does not say when or how its messages were consumed");
	if (stopping.wait_ms != 0 && (request.file || asks_for_consumed))
		qd_cli_usage(
			"-w and --follow wait for puts, so not on a file or for what is consumed");
}

/* ---- The source and the destination ---- */

static bool is_same_qmgr(const struct qd_connection *a, const struct qd_connection *b)
{
	struct stat first;
	struct stat second;

	return stat(qd_qmgr_directory(a), &first) == 0 &&
	       stat(qd_qmgr_directory(b), &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static int open_target(const struct qd_connection *source, struct qd_error *error)
{
	if (request.queue && strcmp(request.to, request.queue) == 0 &&
	    is_same_qmgr(source, consumer.connection)) {
		if (stopping.wait_ms != 0)
			return qd_fail(error, QD_RC_USAGE,
			               "a replay into %s itself cannot wait, or it would never end",
			               request.to);
		if (!request.is_forced)
			return qd_fail(
				error, QD_RC_USAGE,
				"%s is the queue being replayed; --force puts its messages on "
				"it again",
				request.to);
	}
	return qd_open(consumer.connection, request.to, QD_OPEN_OUTPUT, &target, error);
}

/* The cursor is kept where the copies go, so that it commits with them. */
static int open_cursor(const struct qd_connection *source, struct qd_error *error)
{
	char scope[SCOPE_BYTES] = "";

	if (request.queue)
		(void)snprintf(scope, sizeof(scope), "%s:%s", qd_qmgr_name(source), request.queue);
	return qd_replay_cursor_open(&replay.cursor, consumer.connection, scope, request.cursor,
	                             error);
}

static int start_file(struct qd_error *error)
{
	struct qd_export_source source = { .read = qd_export_read, .context = &export };
	int rc;

	export.needs_times = replay.schedule.speed > 0 || replay.window.from_ms != 0 ||
	                     replay.window.until_ms != 0;
	rc = qd_export_open(&export, request.file, error);
	source.name = export.input.name;
	source.identity = export.identity;
	return rc != 0 ? rc : qd_replay_start_export(&replay, &source, error);
}

static int start_queue(struct qd_error *error)
{
	int rc = qd_replay_start(&replay, consumer.queue, stopping.wait_ms != 0, error);

	if (rc == QD_RC_HISTORY_GONE && !replay.allows_partial)
		qd_error_append(error, "; --allow-partial replays what is left");
	if (rc == 0 && replay.extent.is_partial)
		qd_cli_note("HISTORY has dropped part of the window; %s is whole from seq %" PRIu64,
		            request.queue, replay.extent.whole_from_seq);
	return rc;
}

static int start(const char *qmgr, struct qd_error *error)
{
	struct qd_connection *source;
	int rc = 0;

	if (request.queue)
		rc = qd_cli_consumer_open(&consumer, qmgr, request.queue, error);
	source = consumer.connection;
	if (rc == 0 && (request.to_qmgr || (request.file && (makes_copies() || request.cursor ||
	                                                     stopping.single_run))))
		rc = qd_cli_connect(request.to_qmgr ? request.to_qmgr : qmgr, 0,
		                    &consumer.connection, error);
	if (rc == 0 && request.file)
		rc = qd_cli_single_run(&stopping, consumer.connection, error);
	if (rc == 0 && request.to)
		rc = open_target(source, error);
	if (rc == 0 && request.to_topic)
		rc = qd_open_topic(consumer.connection, NULL, request.to_topic, &target, error);
	if (rc == 0 && request.cursor)
		rc = open_cursor(source, error);
	if (rc != 0)
		return rc;
	return request.file ? start_file(error) : start_queue(error);
}

static int next_batch(void *context, const struct qd_get_options *options, struct qd_batch *batch,
                      struct qd_error *error)
{
	return qd_replay_next(context, options, batch, error);
}

static int commit_with_cursor(void *context, struct qd_error *error)
{
	return qd_replay_commit(context, error);
}

/* ---- Copies ---- */

static int put_copies(void *context, struct qd_batch *batch, struct qd_error *error)
{
	struct qd_batch copies;
	int rc = qd_copy_batch(&copier, batch, &copies, error);

	(void)context;
	if (rc != 0)
		return rc;
	return qd_put_batch(target, copies.messages, copies.count, NULL, error);
}

static int copy_all(bool is_verbose, struct qd_error *error)
{
	static const struct qd_cli_handlers handlers = { .handle = put_copies };
	int rc;

	/* With nothing to resume from, only all or nothing makes it safe to run again. */
	if (!request.cursor && replay.schedule.speed == 0 && stopping.rate == 0)
		consumer.span = QD_SPAN_UNTIL_WAIT;
	consumer.handlers = &handlers;
	rc = qd_cli_consume(&consumer, error);
	if (is_verbose)
		qd_cli_consumer_note_totals(&consumer);
	if (rc == 0 && request.to_topic)
		qd_cli_note_copies(target, is_verbose);
	return rc;
}

/* ---- A dry run ---- */

struct survey {
	struct qd_message first; /* for its seq and time */
	struct qd_message last;
	struct qd_schedule schedule;
	int64_t duration_ns;
};

static int survey_batch(void *context, struct qd_batch *batch, struct qd_error *error)
{
	struct survey *survey = context;

	(void)error;
	if (!survey->first.descriptor)
		survey->first = batch->messages[0];
	survey->last = batch->messages[batch->count - 1];
	for (size_t i = 0; survey->schedule.speed > 0 && i < batch->count; i++)
		survey->duration_ns =
			qd_schedule_advance(&survey->schedule, batch->messages[i].commit_time_ns);
	return 0;
}

static void print_end(const char *which, const struct qd_message *message)
{
	char time[QD_TIMESTAMP_TEXT_BYTES];

	printf("%-9s seq %" PRIu64, which, message->seq);
	if (message->commit_time_ns != 0)
		printf(" at %s", qd_timestamp_format(message->commit_time_ns / QD_NS_PER_MS, time));
	putchar('\n');
}

static int dry_run(struct qd_error *error)
{
	static const struct qd_cli_handlers handlers = { .handle = survey_batch };
	struct survey survey = { .schedule = replay.schedule };
	char duration[QD_DURATION_TEXT_BYTES];
	int rc;

	replay.schedule.speed = 0;
	stopping.rate = 0;
	stopping.wait_ms = 0;
	consumer.done = "counted";
	consumer.handlers = &handlers;
	consumer.context = &survey;
	rc = qd_cli_consume(&consumer, error);
	consumer.context = NULL;
	if (rc != 0)
		return rc;
	printf("messages  %" PRIu64 "\nbytes     %" PRIu64 "\n", consumer.count, consumer.bytes);
	if (consumer.count > 0) {
		print_end("first", &survey.first);
		print_end("last", &survey.last);
	}
	if (survey.schedule.speed > 0)
		printf("duration  %s\n",
		       qd_duration_format(survey.duration_ns / QD_NS_PER_MS, duration));
	return 0;
}

/* ---- The run ---- */

static int status_of(int rc, const struct qd_error *error)
{
	return rc == 0 ? QD_EXIT_OK : qd_cli_report(error);
}

static int run(const struct qd_arguments *arguments)
{
	struct qd_error error;
	int status = status_of(start(arguments->qmgr, &error), &error);

	if (status != QD_EXIT_OK)
		return status;
	consumer.source = next_batch;
	consumer.source_context = &replay;
	if (request.is_dry_run)
		return status_of(dry_run(&error), &error);
	if (request.cursor)
		consumer.commit = commit_with_cursor;
	status = makes_copies() ? status_of(copy_all(arguments->verbose, &error), &error)
	                        : qd_cli_deliver(&consumer, &renderer, arguments);
	/* The cursor passes what was refused after the last commit, too. */
	if (status <= QD_EXIT_WARNING && request.cursor && qd_replay_commit(&replay, &error) != 0)
		status = qd_cli_report(&error);
	return status;
}

int main(int argc, char *argv[])
{
	struct qd_arguments arguments;
	int status;

	qd_cli_parse(&tool, argc, argv, &arguments);
	qd_cli_prepare_records(&renderer);
	qd_cli_window_resolve(&window, &replay.window);
	check_request(&arguments);
	status = run(&arguments);
	qd_replay_close(&replay);
	qd_export_close(&export);
	qd_copier_free(&copier);
	qd_renderer_free(&renderer);
	return qd_cli_finish(status);
}
