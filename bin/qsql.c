/* qsql.c - apply messages to an SQLite database, or put a query's rows, exactly once. */
#include "cli/accepting.h"
#include "cli/consumer.h"
#include "cli/gating.h"
#include "cli/input.h"
#include "format/text.h"
#include "format/timestamp.h"
#include "sql/apply.h"
#include "sql/projection.h"
#include "sql/query.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define PROJECTION_NAME_MAX 64

enum {
	KEY_DB = QD_OPTION_LONG_ONLY,
	KEY_INIT,
	KEY_SQL,
	KEY_QUERY,
	KEY_CREATE,
	KEY_PROJECT,
	KEY_SNAPSHOT_EVERY,
	KEY_REBUILD,
	KEY_AS_OF,
	KEY_ZONE,
	KEY_INTO,
};

/* The value of an option, and what it stands for once any file has been read. */
struct sql_option {
	struct qd_sql_text sql;
	struct qd_buffer file;
};

static struct {
	const char *path;
	struct sql_option init;
	struct sql_option work; /* --sql or --query */
	bool is_query;
	bool creates;
	const char *as_of;
	const char *zone;
	const char *into;
} request;

static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_cli_consumer consumer = { .selection = &selection,
	                                   .stopping = &stopping,
	                                   .holds_lock = true };

static struct qd_database *database;
static struct qd_script script;
static struct qd_applier applier;
static struct qd_projection projection = { .note = qd_cli_note_text };

/* ---- The command line ---- */

static const struct qd_option database_options[] = {
	{ KEY_DB, "db", "FILE", "the SQLite database" },
	{ KEY_INIT, "init", "SQL", "run SQL first, and create the database if need be" },
	{ KEY_SQL, "sql", "SQL", "run SQL for each message, with :body, :msg_id, :seq, ..." },
	{ KEY_QUERY, "query", "SQL", "run SQL once, and put its rows on QUEUE as JSON" },
	{ KEY_CREATE, "create", NULL, "with --query, create the queue and its manager if need be" },
	{ 0 },
};

static const struct qd_option projection_options[] = {
	{ KEY_PROJECT, "project", "NAME", "apply the queue's history, and take nothing from it" },
	{ KEY_SNAPSHOT_EVERY, "snapshot-every", "COUNT",
	  "copy its tables after every COUNT events" },
	{ KEY_REBUILD, "rebuild", NULL, "start again from the first event" },
	{ KEY_AS_OF, "as-of", "TIME", "make its tables what they were at TIME" },
	{ KEY_ZONE, "tz", "ZONE", "a local TIME is in ZONE, such as Europe/Oslo" },
	{ KEY_INTO, "into", "FILE", "work in a new copy of the database" },
	{ 0 },
};

static void set_sql(struct sql_option *option, const char *name, const char *value)
{
	if (option->sql.text)
		qd_cli_usage("%s has been given; join statements with ;", option->sql.name);
	option->sql = (struct qd_sql_text){ name, value };
}

static void handle_option(void *context, int key, const char *value)
{
	(void)context;
	switch (key) {
	case KEY_DB:
		request.path = value;
		break;
	case KEY_INIT:
		set_sql(&request.init, "--init", value);
		break;
	case KEY_SQL:
	case KEY_QUERY:
		request.is_query = key == KEY_QUERY;
		set_sql(&request.work, request.is_query ? "--query" : "--sql", value);
		break;
	case KEY_CREATE:
		request.creates = true;
		break;
	case KEY_PROJECT:
		if (value[0] == '\0' || strlen(value) > PROJECTION_NAME_MAX)
			qd_cli_usage("the name must have 1 to %d bytes", PROJECTION_NAME_MAX);
		projection.name = value;
		break;
	case KEY_SNAPSHOT_EVERY:
		projection.snapshot_every = (int64_t)qd_cli_count(value, 1, INT64_MAX);
		break;
	case KEY_REBUILD:
		projection.rebuilds = true;
		break;
	case KEY_AS_OF:
		request.as_of = value;
		break;
	case KEY_ZONE:
		request.zone = value;
		break;
	default:
		request.into = value;
	}
}

static const struct qd_option_group groups[] = {
	{ "The database (any SQL may be @FILE)", database_options, handle_option, NULL },
	{ "Projections", projection_options, handle_option, NULL },
	QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_GATING_GROUP(&selection),
	QD_CLI_ACCEPTING_GROUP(&selection),
	QD_CLI_STOPPING_GROUP(&stopping),
	QD_CLI_TAKING_GROUP(&stopping),
	QD_CLI_GROUPING_GROUP(&selection),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qsql",
	.synopsis = "QUEUE --db FILE --sql SQL\nQUEUE --db FILE --sql SQL --project NAME\n"
		    "QUEUE --db FILE --query SQL",
	.summary = "Run SQL for each message on QUEUE, or put the rows of a query there.\n"
		   "The queue and the database commit together.",
	.groups = groups,
};

static void check_query(void)
{
	if (projection.name || selection.limit > 0 || qd_cli_group_flags(&selection) == 0 ||
	    qd_id_is_set(&selection.group_id) || stopping.wait_ms != 0 ||
	    stopping.max_time_ms > 0 || stopping.rate > 0 || stopping.exclusive ||
	    stopping.commit_every > 0)
		qd_cli_usage(
			"--query runs once and reads no message, so no option for reading goes "
			"with it");
}

static void check_projection(void)
{
	struct qd_error error;

	if (stopping.exclusive)
		qd_cli_usage("--project takes nothing from the queue, so it cannot be --exclusive");
	if (selection.rules.skips_gaps)
		qd_cli_usage("--project never skips a gap; put an event that fills it");
	if (selection.rules.accepted.length > 0)
		qd_cli_usage("--project sets nothing aside; choose its versions with --where");
	if (!request.as_of)
		return;
	if (stopping.wait_ms != 0)
		qd_cli_usage("--as-of ends in the past, so it cannot wait");
	if (qd_timestamp_parse(request.as_of, request.zone, qd_now_ms(), &projection.as_of_ms,
	                       &error) != 0)
		qd_cli_usage("--as-of: %s", error.text);
	projection.as_of_ms = QD_MAX(projection.as_of_ms, 1);
}

static void check_request(const struct qd_arguments *arguments)
{
	if (arguments->operand_count != 1)
		qd_cli_usage("name exactly one queue");
	if (!request.path || !request.work.sql.text)
		qd_cli_usage("give --db FILE, and --sql or --query");
	qd_cli_gating_check(&selection);
	if (request.creates && !request.is_query)
		qd_cli_usage("--create needs --query");
	if (request.zone && !request.as_of)
		qd_cli_usage("--tz needs --as-of");
	if (!projection.name &&
	    (projection.snapshot_every > 0 || projection.rebuilds || request.as_of || request.into))
		qd_cli_usage("--snapshot-every, --rebuild, --as-of and --into need --project");
	if (request.is_query)
		check_query();
	else if (projection.name)
		check_projection();
}

/* ---- The database ---- */

static int read_sql(struct sql_option *option, struct qd_error *error)
{
	const char *value = option->sql.text;
	int rc;

	if (!value || value[0] != '@')
		return 0;
	rc = qd_input_read_text(value + 1, QD_SCRIPT_MAX, &option->file, error);
	qd_text_blank_sequences(&option->file);
	option->sql = (struct qd_sql_text){ value + 1, qd_buffer_text(&option->file) };
	return rc;
}

static int open_database(struct qd_error *error)
{
	struct qd_database *original = NULL;
	int rc = 0;

	if ((!request.init.sql.text || request.into) && access(request.path, F_OK) < 0 &&
	    errno == ENOENT)
		return qd_fail(error, QD_RC_NO_SUCH_FILE, "there is no database %.300s%s",
		               request.path,
		               request.into ? "" : "; --init 'CREATE TABLE ...' makes one");
	if (request.into) {
		rc = qd_database_open(consumer.connection, request.path, &original, error);
		if (rc == 0)
			rc = qd_projection_copy_database(original, request.into, error);
		qd_database_close(original);
	}
	if (rc == 0)
		rc = qd_database_open(consumer.connection,
		                      request.into ? request.into : request.path, &database, error);
	if (rc == 0)
		rc = qd_sql_set_up(qd_database_handle(database), request.init.sql, error);
	if (rc != 0)
		return rc;
	return qd_script_compile(&script, qd_database_handle(database), request.work.sql,
	                         !request.is_query, error);
}

/* ---- --query ---- */

static int put_rows(const struct qd_arguments *arguments, struct qd_error *error)
{
	struct qd_query query = { .script = &script, .check_stop = qd_cli_check_signal };
	int rc = qd_cli_connect(arguments->qmgr, request.creates ? QD_CONNECT_CREATE : 0,
	                        &consumer.connection, error);

	if (rc == 0)
		rc = qd_cli_single_run(&stopping, consumer.connection, error);
	if (rc == 0)
		rc = open_database(error);
	if (rc == 0)
		rc = qd_open(consumer.connection, arguments->operands[0],
		             QD_OPEN_OUTPUT | (request.creates ? QD_OPEN_CREATE : 0), &query.queue,
		             error);
	if (rc != 0)
		return rc;
	query.database = database;
	qd_cli_busy("running the query");
	rc = qd_query_put_rows(&query, error);
	qd_cli_busy(NULL);
	if (rc != 0 && rc != QD_RC_CONNECTION_BROKEN)
		qd_error_append(error, "; nothing was put or changed");
	if (rc == 0 && arguments->verbose)
		qd_cli_note("%" PRIu64 " row%s put on %s", query.count, qd_plural(query.count),
		            arguments->operands[0]);
	return rc;
}

/* ---- --sql ---- */

static int apply_batch(void *context, struct qd_batch *batch, struct qd_error *error)
{
	int rc = qd_applier_take(context, batch, error);

	consumer.retry_size = applier.retry_size;
	return rc;
}

static int commit_applied(void *context, struct qd_error *error)
{
	return qd_applier_commit(context, error);
}

static void abandon_applied(void *context)
{
	qd_applier_roll_back(context);
}

static int apply(const struct qd_arguments *arguments, struct qd_error *error)
{
	static const struct qd_cli_handlers handlers = { .handle = apply_batch,
		                                         .abandon = abandon_applied };
	int rc = qd_cli_consumer_open(&consumer, arguments->qmgr, arguments->operands[0], error);

	if (rc == 0)
		rc = open_database(error);
	if (rc != 0)
		return rc;
	consumer.options.flags = qd_cli_group_flags(&selection);
	applier = (struct qd_applier){ database, &script, &consumer.lane,
		                       .keeps_groups = consumer.options.flags != 0 };
	consumer.handlers = &handlers;
	consumer.context = &applier;
	consumer.commit = commit_applied;
	consumer.source_context = &applier;
	consumer.done = "taken";
	rc = qd_cli_consume(&consumer, error);
	if (arguments->verbose)
		qd_cli_note("%" PRIu64 " message%s applied", applier.applied,
		            qd_plural(applier.applied));
	return rc;
}

/* ---- --project ---- */

static int next_events(void *context, const struct qd_get_options *options, struct qd_batch *batch,
                       struct qd_error *error)
{
	return qd_projection_next(context, options, batch, error);
}

static int apply_events(void *context, struct qd_batch *batch, struct qd_error *error)
{
	int rc = qd_projection_apply(context, batch, error);

	consumer.stop = projection.has_ended;
	return rc;
}

static int commit_events(void *context, struct qd_error *error)
{
	return qd_projection_commit(context, error);
}

static void abandon_events(void *context)
{
	qd_projection_roll_back(context);
}

static int catch_up(bool is_verbose, struct qd_error *error)
{
	static const struct qd_cli_handlers handlers = { .handle = apply_events,
		                                         .abandon = abandon_events };
	uint64_t count;
	int rc;

	consumer.handlers = &handlers;
	consumer.context = &projection;
	consumer.source = next_events;
	consumer.commit = commit_events;
	consumer.source_context = &projection;
	consumer.done = "applied";
	rc = qd_cli_consume(&consumer, error);
	if (rc == 0)
		rc = qd_projection_finish(&projection, error);
	count = (uint64_t)(projection.committed.applied - projection.start.applied);
	if (is_verbose)
		qd_cli_note("%" PRIu64 " event%s applied; %s has gone from seq %" PRId64
		            " to seq %" PRId64,
		            count, qd_plural(count), projection.name, projection.start.seq,
		            projection.committed.seq);
	return rc;
}

static int project(const struct qd_arguments *arguments, struct qd_error *error)
{
	int rc;

	consumer.browses = true;
	rc = qd_cli_consumer_open(&consumer, arguments->qmgr, arguments->operands[0], error);
	if (rc == 0)
		rc = open_database(error);
	if (rc != 0)
		return rc;
	projection.connection = consumer.connection;
	projection.queue = consumer.queue;
	projection.database = database;
	projection.script = &script;
	projection.rules = &selection.rules;
	projection.follows = stopping.wait_ms != 0;
	rc = qd_projection_start(&projection, error);
	return rc != 0 ? rc : catch_up(arguments->verbose, error);
}

/* ---- The run ---- */

static int run(const struct qd_arguments *arguments, struct qd_error *error)
{
	int rc = read_sql(&request.init, error);

	if (rc == 0)
		rc = read_sql(&request.work, error);
	if (rc != 0)
		return rc;
	if (request.is_query)
		return put_rows(arguments, error);
	return projection.name ? project(arguments, error) : apply(arguments, error);
}

int main(int argc, char *argv[])
{
	struct qd_arguments arguments;
	struct qd_error error;
	int status;

	qd_sqlite_forgo_statistics();
	qd_cli_parse(&tool, argc, argv, &arguments);
	check_request(&arguments);
	status = run(&arguments, &error) == 0 ? QD_EXIT_OK : qd_cli_report(&error);
	status = qd_cli_gating_report(projection.name ? &projection.sieve.totals
	                                              : &consumer.gate.totals,
	                              consumer.queue, arguments.verbose, status);
	qd_projection_close(&projection);
	qd_applier_free(&applier);
	qd_script_free(&script);
	qd_database_close(database);
	qd_cli_selection_free(&selection);
	return qd_cli_finish(status);
}
