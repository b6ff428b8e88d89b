/* qcapture.c - emit events from programs and tables that were never written to emit them. */
#include "base/name.h"
#include "capture/registry.h"
#include "capture/relay.h"
#include "capture/task.h"
#include "cli/input.h"
#include "cli/outlet.h"
#include "cli/reading.h"
#include "cli/subcommand.h"
#include "format/topic.h"

#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define SIGNAL_STATUS_BASE 128

enum {
	KEY_CREATE = QD_OPTION_LONG_ONLY,
	KEY_JSON,
	KEY_STRICT,
	KEY_DB,
	KEY_TO,
	KEY_TO_TOPIC,
	KEY_DETACH,
	KEY_COMMIT_EVERY,
};

/* Which of the groups of options were given. */
enum {
	CREATING = 1 << 0,
	LISTING = 1 << 1,
	RUNNING = 1 << 2,
	RELAYING = 1 << 3,
};

struct request {
	struct qd_arguments arguments;
	struct qd_binding_choice operands; /* after the subcommand */
	unsigned given;
	struct qd_relay relay;
	struct qd_cli_stopping stopping;

	struct qd_connection *connection;
	int status; /* if nothing fails */
};

static int connect_to_qmgr(struct request *request, struct qd_error *error)
{
	return qd_cli_connect(request->arguments.qmgr,
	                      request->given & CREATING ? QD_CONNECT_CREATE : 0,
	                      &request->connection, error);
}

static void note_totals(const struct request *request, const struct qd_counts *totals)
{
	if (request->arguments.verbose || totals->failed > 0)
		qd_cli_note("%" PRIu64 " captured, %" PRIu64 " emitted, %" PRIu64
		            " failed, %" PRIu64 " backed out",
		            qd_counts_captured(totals), totals->emitted, totals->failed,
		            totals->backed_out);
}

/* ---- Bindings ---- */

static int install_file(const struct request *request, const char *path, struct qd_error *error)
{
	const struct qd_installing installing = { .creates = request->given & CREATING,
		                                  .note = qd_cli_note_text };
	struct qd_binding_source source = { .path = path };
	int rc = qd_input_read_text(path, QD_BINDING_BYTES_MAX, &source.xml, error);

	if (rc == 0) {
		rc = qd_binding_install(request->connection, &source, &installing, error);
		if (rc != 0)
			qd_error_prefix(error, "%.200s: ", qd_input_name(path));
	}
	qd_binding_source_free(&source);
	return rc;
}

static int install(struct request *request, struct qd_error *error)
{
	int rc = connect_to_qmgr(request, error);

	for (size_t i = 0; rc == 0 && i < request->operands.count; i++)
		rc = install_file(request, request->operands.patterns[i], error);
	if (rc == 0)
		return qd_commit(request->connection, error);
	qd_error_append(error, "; nothing was installed");
	return rc;
}

typedef int binding_action(struct qd_connection *connection, const char *name,
                           struct qd_error *error);

static int act_on_each(struct request *request, binding_action *act, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	int rc = connect_to_qmgr(request, error);

	if (rc == 0)
		rc = qd_binding_names(request->connection, &request->operands, &names, error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&names, struct qd_binding_name); i++)
		rc = act(request->connection, QD_ITEMS(&names, struct qd_binding_name)[i].text,
		         error);
	qd_buffer_free(&names);
	return rc != 0 ? rc : qd_commit(request->connection, error);
}

static int show_binding(struct qd_connection *connection, const char *name, struct qd_error *error)
{
	struct qd_binding_record record = { 0 };
	int rc = qd_binding_record_read(connection, name, &record, error);

	if (rc == 0)
		rc = qd_cli_print(&record.source.xml, error);
	qd_binding_source_free(&record.source);
	return rc;
}

static int enable(struct request *request, struct qd_error *error)
{
	return act_on_each(request, qd_binding_enable, error);
}

static int disable(struct request *request, struct qd_error *error)
{
	return act_on_each(request, qd_binding_disable, error);
}

static int discard(struct request *request, struct qd_error *error)
{
	return act_on_each(request, qd_binding_discard, error);
}

static int show(struct request *request, struct qd_error *error)
{
	return act_on_each(request, show_binding, error);
}

static int list(struct request *request, struct qd_error *error)
{
	struct qd_buffer text = { 0 };
	int rc = connect_to_qmgr(request, error);

	if (rc == 0)
		rc = qd_binding_list(request->connection, &request->operands,
		                     request->given & LISTING, &text, error);
	if (rc == 0)
		rc = qd_cli_print(&text, error);
	qd_buffer_free(&text);
	return rc;
}

/* ---- run ---- */

/* The program has left a core if one was wanted, and ours must not take its place. */
static void die_of(int number)
{
	sigset_t only;

	(void)prctl(PR_SET_DUMPABLE, 0);
	(void)signal(number, SIG_DFL);
	sigemptyset(&only);
	sigaddset(&only, number);
	sigprocmask(SIG_UNBLOCK, &only, NULL);
	(void)raise(number);
}

/* It does not connect as other tools do, since the program would inherit how they treat signals. */
static int run(struct request *request, struct qd_error *error)
{
	struct qd_task task = { request->arguments.qmgr, request->arguments.command,
		                .note = qd_cli_note_text };
	int rc = qd_task_run(&task, error);

	if (rc != 0)
		return rc;
	note_totals(request, &task.totals);
	if (WIFSIGNALED(task.status))
		die_of(WTERMSIG(task.status));
	request->status = WIFSIGNALED(task.status) ? SIGNAL_STATUS_BASE + WTERMSIG(task.status)
	                                           : WEXITSTATUS(task.status);
	if (request->status == 0 && (request->given & RUNNING) &&
	    (task.totals.failed > 0 || task.has_missed))
		request->status = QD_EXIT_IO;
	return 0;
}

/* ---- table ---- */

static int table(struct request *request, struct qd_error *error)
{
	struct qd_relay *relay = &request->relay;
	int rc;

	relay->tables = request->operands.patterns;
	relay->table_count = request->operands.count;
	relay->creates = request->given & CREATING;
	relay->wait_ms = request->stopping.wait_ms;
	relay->max_time_ms = request->stopping.max_time_ms;
	relay->rate = request->stopping.rate;
	if (!relay->path)
		qd_cli_usage("name the database with --db");
	if ((relay->table_count > 0) != (relay->target.name != NULL))
		qd_cli_usage(
			"tables go with --to or --to-topic; give neither for the installed bindings");
	if (relay->detaches && (relay->table_count > 0 || relay->wait_ms != 0))
		qd_cli_usage("--detach is for the whole database, and does not wait");
	rc = connect_to_qmgr(request, error);
	if (rc == 0)
		rc = qd_cli_single_run(&request->stopping, request->connection, error);
	if (rc != 0)
		return rc;
	relay->connection = request->connection;
	rc = qd_relay_run(relay, error);
	note_totals(request, &relay->totals);
	if (rc == QD_RC_INTERRUPTED && relay->wait_ms == QD_WAIT_FOREVER)
		return 0;
	if (relay->totals.failed > 0 || relay->has_strays)
		request->status = QD_EXIT_WARNING;
	return rc;
}

/* ---- The command line ---- */

static const struct qd_option general_options[] = {
	{ KEY_CREATE, "create", NULL,
	  "install, table: create the queue and its manager if need be" },
	{ KEY_JSON, "json", NULL, "list: print a JSON object for each binding" },
	{ KEY_STRICT, "strict", NULL, "run: exit 74 if the program succeeds but an event fails" },
	{ 0 },
};

static const struct qd_option table_options[] = {
	{ KEY_DB, "db", "FILE", "the application's SQLite database" },
	{ KEY_TO, "to", "QUEUE", "install a binding from each TABLE to QUEUE" },
	{ KEY_TO_TOPIC, "to-topic", "TOPIC", "the same, to TOPIC" },
	{ KEY_DETACH, "detach", NULL, "take the triggers out of the database" },
	{ KEY_COMMIT_EVERY, "commit-every", "COUNT", "commit after every COUNT changes" },
	{ 0 },
};

static void handle_general_option(void *context, int key, const char *value)
{
	struct request *request = context;

	(void)value;
	if (key == KEY_CREATE)
		request->given |= CREATING;
	else
		request->given |= key == KEY_JSON ? LISTING : RUNNING;
}

static void set_target(struct qd_target *target, enum qd_target_kind kind, const char *name)
{
	struct qd_error error;

	if (target->name)
		qd_cli_usage("give one of --to and --to-topic, once");
	if (kind == QD_TARGET_QUEUE && !qd_name_is_valid(name))
		qd_cli_usage("%s", QD_NAME_RULE);
	if (kind == QD_TARGET_TOPIC && qd_topic_check(name, &error) != 0)
		qd_cli_usage("%s", error.text);
	*target = (struct qd_target){ kind, name };
}

static void handle_table_option(void *context, int key, const char *value)
{
	struct request *request = context;
	struct qd_relay *relay = &request->relay;

	request->given |= RELAYING;
	if (key == KEY_DB)
		relay->path = value;
	else if (key == KEY_DETACH)
		relay->detaches = true;
	else if (key == KEY_COMMIT_EVERY)
		relay->batch = qd_cli_count(value, 1, INT64_MAX);
	else
		set_target(&relay->target, key == KEY_TO ? QD_TARGET_QUEUE : QD_TARGET_TOPIC,
		           value);
}

static void handle_stopping_option(void *context, int key, const char *value)
{
	struct request *request = context;

	request->given |= RELAYING;
	qd_cli_handle_stopping(&request->stopping, key, value);
}

static const struct subcommand {
	const char *name;
	int (*act)(struct request *request, struct qd_error *error);
	unsigned options;
	const char *needs; /* what it must have at least one of, or NULL */
} subcommands[] = {
	{ "install", install, CREATING, "file" },
	{ "enable", enable, 0, "binding" },
	{ "disable", disable, 0, "binding" },
	{ "discard", discard, 0, "binding" },
	{ "show", show, 0, "binding" },
	{ "list", list, LISTING, NULL },
	{ "run", run, RUNNING, NULL },
	{ "table", table, CREATING | RELAYING, NULL },
};

static const struct subcommand *choose(struct request *request)
{
	const struct qd_arguments *arguments = &request->arguments;
	const struct subcommand *chosen;

	if (arguments->operand_count == 0)
		qd_cli_usage(
			"name a subcommand: install, enable, disable, discard, show, list, run "
			"or table");
	chosen = &subcommands[QD_CLI_SUBCOMMAND(arguments->operands[0], subcommands)];
	request->operands =
		(struct qd_binding_choice){ arguments->operands + 1, arguments->operand_count - 1 };
	if (request->given & ~chosen->options)
		qd_cli_usage("an option of another subcommand was given to %s", chosen->name);
	if (chosen->act == run && (!arguments->command || request->operands.count > 0))
		qd_cli_usage("the program goes after --, as in: qcapture run -- ./payroll");
	if (chosen->act != run && arguments->command)
		qd_cli_usage("only run takes a command");
	if (chosen->needs && request->operands.count == 0)
		qd_cli_usage("name a %s to %s", chosen->needs, chosen->name);
	return chosen;
}

int main(int argc, char *argv[])
{
	static struct request request = {
		.relay = { .check_stop = qd_cli_check_signal, .note = qd_cli_note_text },
	};
	static const struct qd_option_group groups[] = {
		{ "Options", general_options, handle_general_option, &request },
		{ "For table", table_options, handle_table_option, &request },
		{ "For table: waiting and stopping", qd_cli_stopping_options,
		  handle_stopping_option, &request },
		{ 0 },
	};
	static const struct qd_tool tool = {
		.name = "qcapture",
		.synopsis = "install FILE...\nenable BINDING...\ndisable BINDING...\n"
			    "discard BINDING...\nshow BINDING...\nlist [BINDING...]\n"
			    "run -- COMMAND...\ntable --db FILE [TABLE...]",
		.summary =
			"Emit events from unchanged programs and SQLite tables, as XML bindings say.",
		.groups = groups,
		.takes_command = true,
	};
	struct qd_error error;

	qd_cli_parse(&tool, argc, argv, &request.arguments);
	if (choose(&request)->act(&request, &error) != 0)
		return qd_cli_finish(qd_cli_report(&error));
	return qd_cli_finish(request.status);
}
