/* qctl.c - look after a queue manager's store.  A subcommand is one row of the table at the end. */
#include "cli/backup_file.h"
#include "cli/cli.h"
#include "cli/queue_list.h"
#include "cli/subcommand.h"
#include "format/escape.h"
#include "format/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- Work that is done to each of some queues ---- */

typedef int queue_action(struct qd_queue *queue, bool verbose, struct qd_error *error);

static int list_queues(struct qd_connection *connection, const struct qd_arguments *arguments,
                       struct qd_queue_list *list)
{
	struct qd_error error;
	int status = QD_EXIT_OK;

	for (size_t i = 0; i < arguments->operand_count; i++)
		if (qd_queue_list_add(list, connection, arguments->operands[i], &error) != 0)
			qd_cli_report_first(&error, &status);
	if (arguments->operand_count > 0)
		return status;
	/* Either half of a queue, its definition or its log, may be all that is left of it. */
	if (qd_queue_list_add(list, connection, "*", &error) != 0)
		qd_cli_report_first(&error, &status);
	if (qd_queue_list_add_logs(list, connection, &error) != 0)
		qd_cli_report_first(&error, &status);
	return status;
}

/* One queue's failure does not stop the others. */
static int act_on_queues(const struct qd_arguments *arguments, queue_action *act)
{
	struct qd_queue_list list = { 0 };
	struct qd_connection *connection;
	struct qd_error error;
	int status;
	int rc = qd_cli_connect(arguments->qmgr, QD_CONNECT_DEFER_TIDY, &connection, &error);

	if (rc != 0)
		return qd_cli_report(&error);
	status = list_queues(connection, arguments, &list);
	for (size_t i = 0; rc != QD_RC_INTERRUPTED && i < qd_queue_list_count(&list); i++) {
		struct qd_queue *queue = NULL;

		rc = qd_cli_check_signal(&error);
		if (rc == 0)
			rc = qd_open(connection, qd_queue_list_name(&list, i), QD_OPEN_LOG, &queue,
			             &error);
		if (rc == 0)
			rc = act(queue, arguments->verbose, &error);
		qd_close(queue);
		if (rc != 0 && !qd_queue_list_has_gone(&list, i, rc))
			qd_cli_report_first(&error, &status);
	}
	qd_queue_list_free(&list);
	return status;
}

/* ---- init ---- */

/* It is named by the operand at that index, or by -m. */
static const char *new_qmgr(const struct qd_arguments *arguments, size_t index)
{
	const char *qmgr =
		arguments->operand_count > index ? arguments->operands[index] : arguments->qmgr;

	if (arguments->operand_count + (arguments->qmgr != NULL) > index + 1)
		qd_cli_usage("name one queue manager");
	if (qmgr && qmgr[0] == '\0')
		qd_cli_usage("the name is empty");
	return qmgr;
}

static int run_init(const struct qd_arguments *arguments)
{
	const char *qmgr = new_qmgr(arguments, 0);
	struct qd_connection *connection;
	struct qd_error error;

	if (qd_create(qmgr, &error) != 0)
		return qd_cli_report(&error);
	if (!arguments->verbose)
		return QD_EXIT_OK;
	if (qd_cli_connect(qmgr, 0, &connection, &error) != 0)
		return qd_cli_report(&error);
	qd_cli_note("created %s in %s", qd_qmgr_name(connection), qd_qmgr_directory(connection));
	return QD_EXIT_OK;
}

/* ---- check ---- */

static int check_queue(struct qd_queue *queue, bool verbose, struct qd_error *error)
{
	struct qd_findings found;
	int rc = qd_check(queue, &found, error);

	if (rc == 0 && verbose)
		qd_cli_note("%s is sound: %" PRIu64 " message%s, %" PRIu64 " bytes of log",
		            qd_queue_name(queue), found.messages, qd_plural(found.messages),
		            found.bytes);
	return rc;
}

static int run_check(const struct qd_arguments *arguments)
{
	return act_on_queues(arguments, check_queue);
}

/* ---- repair ---- */

struct repair_report {
	size_t lines;
	int status;
};

/* Flushed at once, since a repair that is killed later may not say it again. */
static void print_line(void *context, enum qd_repair_kind kind, const char *line)
{
	struct repair_report *report = context;
	struct qd_buffer shown = { 0 };

	qd_escape(&shown, qd_bytes_of(line));
	qd_cli_progress_clear();
	puts(qd_buffer_text(&shown));
	fflush(stdout);
	qd_buffer_free(&shown);
	report->lines++;
	if (kind != QD_REPAIR_DONE)
		report->status = QD_EXIT_WARNING;
}

static int run_repair(const struct qd_arguments *arguments)
{
	struct repair_report report = { 0 };
	struct qd_error error;

	if (arguments->operand_count > 0)
		qd_cli_usage("repair takes no operand: it finds all that is damaged");
	if (qd_repair(arguments->qmgr, print_line, &report, &error) != 0)
		return qd_cli_report(&error);
	if (report.lines == 0)
		qd_cli_note("nothing needed repair");
	return report.status;
}

/* ---- compact ---- */

static int compact_queue(struct qd_queue *queue, bool verbose, struct qd_error *error)
{
	struct qd_queue_status before;
	struct qd_queue_status after;
	int rc = qd_inquire(queue, &before, error);

	if (rc == 0)
		rc = qd_compact(queue, error);
	if (rc == 0)
		rc = qd_inquire(queue, &after, error);
	if (rc == 0 && verbose)
		qd_cli_note("%s had %" PRIu64 " bytes of log, and now has %" PRIu64,
		            qd_queue_name(queue), before.log_bytes, after.log_bytes);
	return rc;
}

static int run_compact(const struct qd_arguments *arguments)
{
	return act_on_queues(arguments, compact_queue);
}

/* ---- backup and restore ---- */

static void note_backup(const char *done, const struct qd_backup_summary *summary)
{
	char time[QD_TIMESTAMP_TEXT_BYTES];

	qd_timestamp_format(summary->time_ms, time);
	qd_cli_note("%s %s as of %s: %" PRIu64 " files, %" PRIu64 " bytes", done, summary->qmgr,
	            time, summary->files, summary->bytes);
}

static int run_backup(const struct qd_arguments *arguments)
{
	struct qd_backup_summary summary;
	struct qd_connection *connection;
	struct qd_error error;

	if (arguments->operand_count != 1 || arguments->operands[0][0] == '\0')
		qd_cli_usage("name the file to write, or - for standard output");
	if (qd_cli_connect(arguments->qmgr, 0, &connection, &error) != 0 ||
	    qd_cli_backup(connection, arguments->operands[0], &summary, &error) != 0)
		return qd_cli_report(&error);
	if (arguments->verbose)
		note_backup("backed up", &summary);
	return QD_EXIT_OK;
}

static int run_restore(const struct qd_arguments *arguments)
{
	struct qd_backup_summary summary;
	struct qd_error error;

	if (arguments->operand_count == 0)
		qd_cli_usage("name the backup, or - for standard input");
	if (qd_cli_restore(new_qmgr(arguments, 1), arguments->operands[0], &summary, &error) != 0)
		return qd_cli_report(&error);
	if (arguments->verbose)
		note_backup("restored", &summary);
	return QD_EXIT_OK;
}

/* ---- quiesce and resume ---- */

static int change_state(const struct qd_arguments *arguments, const char *state,
                        int (*change)(struct qd_connection *, struct qd_error *))
{
	struct qd_connection *connection;
	struct qd_error error;

	if (arguments->operand_count > 0)
		qd_cli_usage("this acts on a whole queue manager; choose it with -m");
	if (qd_cli_connect(arguments->qmgr, 0, &connection, &error) != 0 ||
	    change(connection, &error) != 0)
		return qd_cli_report(&error);
	if (arguments->verbose)
		qd_cli_note("%s is %s", qd_qmgr_name(connection), state);
	return QD_EXIT_OK;
}

static int run_quiesce(const struct qd_arguments *arguments)
{
	return change_state(arguments, "quiesced", qd_quiesce);
}

static int run_resume(const struct qd_arguments *arguments)
{
	return change_state(arguments, "running", qd_resume);
}

/* ---- The subcommands ---- */

static const struct subcommand {
	const char *name;
	const char *operands;
	const char *help;
	const char *doing;                                /* shown while it runs */
	int (*run)(const struct qd_arguments *arguments); /* returns the exit status */
} subcommands[] = {
	{ "init", "[NAME|DIR]", "create a queue manager", "creating", run_init },
	{ "check", "[QUEUE|PATTERN...]", "read every log, and report any damage", "checking",
	  run_check },
	{ "repair", "", "save what damaged files still hold, and list the rest", "repairing",
	  run_repair },
	{ "compact", "[QUEUE|PATTERN...]", "give back disk space now", "compacting", run_compact },
	{ "backup", "FILE", "write a consistent copy, while work goes on", "backing up",
	  run_backup },
	{ "restore", "FILE [NAME|DIR]", "make a new queue manager from a backup", "restoring",
	  run_restore },
	{ "quiesce", "", "end waiting and new work with reason 2161", "quiescing", run_quiesce },
	{ "resume", "", "let work start again", "resuming", run_resume },
};

static void parse(int argc, char *argv[], struct qd_arguments *arguments)
{
	static struct qd_tool tool = { .name = "qctl" };
	static struct qd_buffer synopsis;
	static struct qd_buffer summary;

	qd_buffer_add_text(&summary, "Look after a queue manager's store.\n");
	for (size_t i = 0; i < QD_COUNT_OF(subcommands); i++) {
		qd_buffer_printf(&synopsis, "%s%s%s%s", i > 0 ? "\n" : "", subcommands[i].name,
		                 subcommands[i].operands[0] != '\0' ? " " : "",
		                 subcommands[i].operands);
		qd_buffer_printf(&summary, "\n  %-10s%s", subcommands[i].name, subcommands[i].help);
	}
	tool.synopsis = qd_buffer_text(&synopsis);
	tool.summary = qd_buffer_text(&summary);
	qd_cli_parse(&tool, argc, argv, arguments);
}

int main(int argc, char *argv[])
{
	const struct subcommand *subcommand;
	struct qd_arguments arguments;
	int status;

	parse(argc, argv, &arguments);
	if (arguments.operand_count == 0)
		qd_cli_usage("name a subcommand, such as init or check");
	subcommand = &subcommands[QD_CLI_SUBCOMMAND(arguments.operands[0], subcommands)];
	arguments.operands++;
	arguments.operand_count--;
	qd_cli_busy(subcommand->doing);
	status = subcommand->run(&arguments);
	qd_cli_busy(NULL);
	return qd_cli_finish(status);
}
