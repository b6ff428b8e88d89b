/*
 * csqutil.c - run CSQUTIL's functions: COMMAND, COPY, LOAD and EMPTY.
 *
 * U1  What LOAD and EMPTY do is the step's unit of work.  So a COPY and then an EMPTY lose nothing,
 *     whatever is killed: the queue is emptied only when the copy is on disk.
 * U2  An EMPTY that follows a COPY of its queue takes no message that came after the copy.
 * U3  A COPY is JSON lines, after a line that names its queue: {"queue":"NAME"}.
 */
#include "job/functions.h"

#include "base/name.h"
#include "job/transfer.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define TEXT_MAX (64 * QD_MIB)
#define HEADING_START "{\"queue\":\""
#define HEADING_END "\"}"

enum {
	CODE_SOME_FAILED = 4,
	CODE_FAILED = 8,
	CODE_NOT_RUN = 12,
};

/* A queue that an earlier function has dealt with. */
struct visit {
	char queue[QD_NAME_MAX + 1];
	uint64_t copied_before_seq; /* 0: it was loaded */
};

struct utility {
	struct qd_step_run *attempt;
	struct qd_connection *connection;
	struct qd_connection *other; /* to the queue manager that PARM names, or NULL */
	struct qd_file report;
	struct qd_error report_failure;
	const struct qd_dd *source; /* of the text that is being read */
	struct qd_buffer visits;
	struct qd_buffer written; /* the DDs that have been started, as pointers */
	bool is_stopped;
};

/* ---- Reports and files ---- */

static void write_report(void *context, struct qd_bytes text)
{
	struct utility *utility = context;

	if (utility->report_failure.reason == 0)
		(void)qd_file_write(utility->report, text, &utility->report_failure);
}

static void complain(void *context, size_t line, const struct qd_error *error)
{
	const struct utility *utility = context;
	const struct qd_dd *dd = utility->source;
	struct qd_error placed = *error;

	if (line > 0 && dd->kind == QD_DD_DATA)
		qd_error_prefix(&placed, "%s:%zu: ", dd->place.file, dd->data_line + line - 1);
	else if (line > 0)
		qd_error_prefix(&placed, "DD %s: line %zu: ", dd->name, line);
	qd_error_prefix(&placed, "%s: ", utility->attempt->step->name);
	(void)utility->attempt->run->host->report(&placed);
}

static void report_count(struct utility *utility, uint64_t count, const char *done,
                         const char *name)
{
	struct qd_error line;

	qd_error_set(&line, 0, "%" PRIu64 " message%s %s %s\n", count, qd_plural(count), done,
	             name);
	write_report(utility, qd_bytes_of(line.text));
}

static const char *path_to_read(const struct utility *utility, const struct qd_dd *dd)
{
	struct qd_binding *binding = qd_step_binding(utility->attempt, dd);

	binding->is_unread = false;
	return binding->path;
}

static int read_text(struct utility *utility, const struct qd_dd *dd, struct qd_buffer *text,
                     struct qd_error *error)
{
	utility->source = dd;
	return qd_file_read_text(path_to_read(utility, dd), dd->name, TEXT_MAX, text, error);
}

/* Several functions may write one DD, each after the other. */
static int open_output(struct utility *utility, const struct qd_dd *dd, struct qd_file *file,
                       struct qd_error *error)
{
	const struct qd_binding *binding = qd_step_binding(utility->attempt, dd);

	QD_EACH (const struct qd_dd *, known, &utility->written)
		if (*known == dd && dd->kind != QD_DD_SYSOUT)
			return qd_file_open(binding->path, O_WRONLY | O_APPEND, file, error);
	qd_buffer_add(&utility->written, (const void *)&dd, sizeof(const struct qd_dd *));
	return utility->written.failed ? qd_fail_memory(error)
	                               : qd_step_open_output(binding, file, error);
}

static struct qd_framing framing_of(const struct qd_dd *dd)
{
	return dd->has_framing || qd_dd_is_messages(dd)
	               ? dd->framing
	               : (struct qd_framing){ .kind = QD_FRAMING_JSONL };
}

/* ---- COMMAND ---- */

static int write_made(struct utility *utility, const struct qd_dd *dd, const struct qd_buffer *made,
                      struct qd_error *error)
{
	struct qd_file file = QD_NO_FILE;
	int rc = made->failed ? qd_fail_memory(error) : open_output(utility, dd, &file, error);

	if (rc == 0)
		rc = qd_file_write(file, qd_buffer_bytes(made), error);
	qd_file_close(&file);
	return rc;
}

static void run_session(struct utility *utility, const struct qd_function *function,
                        struct qd_bytes text, struct qd_buffer *made)
{
	struct qd_mqsc_session session = {
		utility->connection,       .echo = true,       .write = write_report,
		.complain = complain,      .context = utility, .made = function->made ? made : NULL,
		.making = function->making
	};
	struct qd_error warning;

	qd_mqsc_write_heading(&session);
	qd_functions_run_mqsc(&session, text, function->failure == QD_FAILURE_STOP);
	qd_mqsc_write_summary(&session);
	if (qd_mqsc_warning(&session, &warning))
		qd_run_log(utility->attempt->run, "warning: %s", warning.text);
	if (qd_mqsc_status(&session) != QD_MQSC_ALL_WELL &&
	    function->failure != QD_FAILURE_IGNORE) {
		utility->attempt->code = CODE_FAILED;
		utility->is_stopped = function->failure == QD_FAILURE_STOP;
	}
	qd_mqsc_session_free(&session);
}

static int run_command(struct utility *utility, const struct qd_function *function,
                       struct qd_error *error)
{
	const char *qmgr = qd_qmgr_name(utility->connection);
	struct qd_buffer text = { 0 };
	struct qd_buffer made = { 0 };
	int rc;

	if (function->qmgr[0] != '\0' && strcmp(function->qmgr, qmgr) != 0)
		return qd_fail(error, QD_RC_Q_MGR_NAME_ERROR,
		               "commands cannot be sent on from %s; name %s in PARM", qmgr,
		               function->qmgr);
	rc = read_text(utility, function->dd, &text, error);
	if (rc == 0)
		run_session(utility, function, qd_buffer_bytes(&text), &made);
	if (rc == 0 && function->made)
		rc = write_made(utility, function->made, &made, error);
	qd_buffer_free(&text);
	qd_buffer_free(&made);
	return rc;
}

/* ---- COPY and EMPTY ---- */

static int note_visit(struct utility *utility, const struct qd_queue *queue, uint64_t before_seq,
                      struct qd_error *error)
{
	struct visit visit = { .copied_before_seq = before_seq };

	qd_name_copy(visit.queue, qd_queue_name(queue));
	qd_buffer_add(&utility->visits, &visit, sizeof(visit));
	return utility->visits.failed ? qd_fail_memory(error) : 0;
}

static int open_source(struct utility *utility, const char *name, struct qd_transfer *transfer,
                       struct qd_error *error)
{
	int rc = qd_open(utility->connection, name,
	                 transfer->browses ? QD_OPEN_BROWSE : QD_OPEN_INPUT, &transfer->queue,
	                 error);

	QD_EACH (const struct visit, visit, &utility->visits) {
		if (rc != 0 || strcmp(visit->queue, qd_queue_name(transfer->queue)) != 0)
			continue;
		if (visit->copied_before_seq == 0) /* U1 */
			rc = qd_fail(
				error, QD_RC_OBJECT_IN_USE,
				"what was loaded arrives on %s when the step ends; use a later step",
				name);
		transfer->before_seq = visit->copied_before_seq; /* U2 */
	}
	return rc;
}

static int run_copy(struct utility *utility, const struct qd_function *function,
                    struct qd_error *error)
{
	struct qd_transfer transfer = { utility->attempt->run, .file = QD_NO_FILE,
		                        .framing = framing_of(function->dd), .browses = true,
		                        .get_flags = QD_GET_HELD_TOO };
	char heading[sizeof(HEADING_START HEADING_END "\n") + QD_NAME_MAX];
	int rc = open_source(utility, function->queue, &transfer, error);

	(void)snprintf(heading, sizeof(heading), HEADING_START "%s" HEADING_END "\n",
	               function->queue);
	if (rc == 0)
		rc = open_output(utility, function->dd, &transfer.file, error);
	if (rc == 0 && !function->dd->has_framing && !qd_dd_is_messages(function->dd))
		rc = qd_file_write(transfer.file, qd_bytes_of(heading), error); /* U3 */
	if (rc == 0)
		rc = qd_transfer_to_file(&transfer, error);
	if (rc == 0)
		rc = note_visit(utility, transfer.queue, transfer.before_seq, error);
	if (rc == 0)
		report_count(utility, transfer.count, "copied from", function->queue);
	qd_file_close(&transfer.file);
	qd_close(transfer.queue);
	return rc;
}

static int run_empty(struct utility *utility, const struct qd_function *function,
                     struct qd_error *error)
{
	struct qd_transfer transfer = { utility->attempt->run, .file = QD_NO_FILE };
	struct qd_queue_status status;
	int rc = open_source(utility, function->queue, &transfer, error);

	if (rc == 0)
		rc = qd_inquire(transfer.queue, &status, error);
	if (rc == 0 && status.delayed + status.uncommitted_gets > 0)
		rc = qd_fail(error, QD_RC_OBJECT_IN_USE,
		             "%s has messages that are delayed or in use, and cannot be got; "
		             "CLEAR QLOCAL discards delayed ones too",
		             function->queue);
	if (rc == 0)
		rc = qd_transfer_to_file(&transfer, error);
	if (rc == 0)
		report_count(utility, transfer.count, "removed from", function->queue);
	qd_close(transfer.queue);
	return rc;
}

/* ---- LOAD ---- */

struct load {
	struct utility *utility;
	const struct qd_function *function;
	bool has_headings;
	bool has_begun;               /* the first queue to be loaded has been reached */
	char target[QD_NAME_MAX + 1]; /* empty while records are passed over */
	struct qd_queue *queue;       /* of that name, once it is needed */
	uint64_t seen;
};

/* U3 */
static bool read_heading(struct qd_bytes record, char name[QD_NAME_MAX + 1])
{
	size_t start = strlen(HEADING_START);
	size_t frame = start + strlen(HEADING_END);
	const char *text = record.data;

	if (record.length <= frame || record.length > frame + QD_NAME_MAX ||
	    memcmp(text, HEADING_START, start) != 0)
		return false;
	(void)snprintf(name, QD_NAME_MAX + 1, "%.*s", (int)(record.length - frame), text + start);
	return qd_name_is_valid(name);
}

/* QUEUE takes the place of the first queue only; later ones keep their names. */
static void enter_queue(struct load *load, const char *name)
{
	const struct qd_function *function = load->function;

	if (!load->has_begun && function->from_queue[0] != '\0' &&
	    strcmp(name, function->from_queue) != 0)
		return;
	qd_close(load->queue);
	load->queue = NULL;
	qd_name_copy(load->target,
	             !load->has_begun && function->queue[0] != '\0' ? function->queue : name);
	load->has_begun = true;
}

static int route(void *context, struct qd_bytes record, struct qd_queue **queue,
                 struct qd_error *error)
{
	struct load *load = context;
	const struct qd_function *function = load->function;
	char name[QD_NAME_MAX + 1];
	int rc = 0;

	*queue = NULL;
	if (load->has_headings && read_heading(record, name)) {
		enter_queue(load, name);
		return 0;
	}
	if (!load->has_begun)
		enter_queue(load, "");
	if (!load->has_begun || load->seen++ < function->skip_count ||
	    load->seen - function->skip_count > function->count)
		return 0;
	if (load->target[0] == '\0')
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it does not say its queue; give QUEUE(name)");
	if (!load->queue) {
		rc = qd_open(load->utility->connection, load->target, QD_OPEN_OUTPUT, &load->queue,
		             error);
		if (rc == 0)
			rc = note_visit(load->utility, load->queue, 0, error);
	}
	*queue = load->queue;
	return rc;
}

static int run_load(struct utility *utility, const struct qd_function *function,
                    struct qd_error *error)
{
	struct qd_framing framing = framing_of(function->dd);
	struct load load = { utility, function, .has_headings = framing.kind == QD_FRAMING_JSONL };
	struct qd_transfer transfer = { utility->attempt->run, .framing = framing, .route = route,
		                        .context = &load };
	int rc = qd_file_open(path_to_read(utility, function->dd), O_RDONLY, &transfer.file, error);

	if (rc == 0)
		rc = qd_dd_blame(function->dd, qd_transfer_from_file(&transfer, error), error);
	if (rc == 0 && !load.has_begun && function->from_queue[0] != '\0')
		rc = qd_fail(error, QD_RC_BAD_DATA, "DD %s has no copy of %s", function->dd->name,
		             function->from_queue);
	if (rc == 0)
		report_count(utility, transfer.count, "loaded from DD", function->dd->name);
	qd_file_close(&transfer.file);
	qd_close(load.queue);
	return rc;
}

/* ---- The step ---- */

static int run_function(struct utility *utility, const struct qd_function *function,
                        struct qd_error *error)
{
	if (function->verb == QD_FUNCTION_COMMAND)
		return run_command(utility, function, error);
	if (function->verb == QD_FUNCTION_COPY)
		return run_copy(utility, function, error);
	if (utility->connection == utility->other) /* U1 */
		return qd_fail(error, QD_RC_USAGE,
		               "it commits with the run, so the job must be run with -m %s",
		               qd_qmgr_name(utility->other));
	return (function->verb == QD_FUNCTION_LOAD ? run_load : run_empty)(utility, function,
	                                                                   error);
}

/* A function that fails ends the step, since the next may rely on it as an EMPTY does on a COPY. */
static int run_functions(struct utility *utility, const struct qd_buffer *functions,
                         struct qd_error *error)
{
	struct qd_step_run *attempt = utility->attempt;
	int failure_code = CODE_FAILED;

	QD_EACH (const struct qd_function, function, functions) {
		int rc = utility->is_stopped ? 0 : run_function(utility, function, error);

		if (qd_run_must_stop(attempt->run, rc))
			return rc;
		if (rc != 0) {
			qd_error_prefix(error, "%s: ", qd_function_name(function->verb));
			utility->source = qd_job_find_dd(attempt->step, "SYSIN");
			complain(utility, function->line, error);
			attempt->code = QD_MAX(attempt->code, failure_code);
			attempt->is_spoilt = true;
			break;
		}
		failure_code = CODE_SOME_FAILED;
	}
	return 0;
}

/* PARM may name a queue manager that is not the run's own. */
static int connect_to_named(struct utility *utility, struct qd_error *error)
{
	const struct qd_run *run = utility->attempt->run;
	struct qd_variables words = { 0 };
	char directory[PATH_MAX];
	int rc = qd_step_command(utility->attempt, &words, error);
	char *const *command = qd_variables_list(&words);
	const char *name = rc == 0 && command ? command[1] : NULL;

	if (name && strchr(name, '/')) {
		rc = qd_file_path_in(run->directory, name, directory, error);
		name = directory;
	}
	if (rc == 0 && !command)
		rc = qd_fail_memory(error);
	if (rc == 0 && name && strcmp(name, qd_qmgr_name(utility->connection)) != 0)
		rc = qd_connect(name, 0, &utility->other, error);
	if (utility->other && !(realpath(qd_qmgr_directory(utility->other), directory) &&
	                        strcmp(directory, run->qmgr) == 0))
		utility->connection = utility->other;
	qd_variables_free(&words);
	return rc;
}

static int read_functions(struct utility *utility, struct qd_buffer *functions,
                          struct qd_error *error)
{
	struct qd_step_run *attempt = utility->attempt;
	struct qd_buffer text = { 0 };
	int rc = read_text(utility, qd_job_find_dd(attempt->step, "SYSIN"), &text, error);

	if (rc == 0 && qd_functions_read(attempt->step, qd_buffer_bytes(&text), functions, complain,
	                                 utility) > 0) {
		attempt->code = CODE_NOT_RUN;
		attempt->is_spoilt = true;
	}
	qd_buffer_free(&text);
	return rc == 0 && functions->failed ? qd_fail_memory(error) : rc;
}

int qd_step_run_csqutil(struct qd_step_run *attempt, struct qd_error *error)
{
	struct utility utility = { attempt, attempt->run->host->connection, .report = QD_NO_FILE };
	struct qd_buffer functions = { 0 };
	int rc = read_functions(&utility, &functions, error);

	if (rc == 0)
		rc = connect_to_named(&utility, error);
	if (rc == 0)
		rc = qd_step_open_output(qd_step_binding_of(attempt, "SYSPRINT"), &utility.report,
		                         error);
	attempt->has_started = rc == 0 && !attempt->is_spoilt;
	if (attempt->has_started)
		rc = run_functions(&utility, &functions, error);
	if (rc == 0 && utility.report_failure.reason != 0) {
		*error = utility.report_failure;
		rc = error->reason;
	}
	qd_disconnect(utility.other);
	qd_file_close(&utility.report);
	qd_buffer_free(&functions);
	qd_buffer_free(&utility.visits);
	qd_buffer_free(&utility.written);
	return rc;
}
