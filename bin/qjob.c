/* qjob.c - run a job that is written in JCL, and look after its runs. */
#include "cli/cli.h"
#include "cli/outlet.h"
#include "format/timestamp.h"
#include "job/run.h"

#include <inttypes.h>

enum {
	KEY_SET = QD_OPTION_LONG_ONLY,
	KEY_RUN_ID,
	KEY_RESTART,
	KEY_JSON,

	/* Each of these is something to do instead of running a job. */
	KEY_CHECK,
	KEY_RECOVER,
	KEY_LIST,
	KEY_FORGET,
};

static const struct qd_option options[] = {
	{ KEY_SET, "set", "NAME=VALUE", "give a symbol a value that no SET changes" },
	{ KEY_CHECK, "check", NULL, "report every error in the job, and run nothing" },
	{ KEY_RUN_ID, "run-id", "ID",
	  "name the run; again resumes it, or does nothing if it ended" },
	{ KEY_RESTART, "restart", "STEP", "start at this step" },
	{ KEY_RECOVER, "recover", NULL, "carry on the runs that were interrupted" },
	{ KEY_LIST, "list", NULL, "show the runs, or with --run-id the steps of one" },
	{ KEY_JSON, "json", NULL, "with --list, write JSON lines" },
	{ KEY_FORGET, "forget", "TIME", "forget the runs that had ended by TIME, as '30d ago'" },
	{ 0 },
};

struct request {
	int mode; /* a key, or 0 to run a job */
	struct qd_buffer settings;
	const char *run_id;
	const char *restart;
	bool as_json;
	int64_t forget_ms;
};

static void handle_option(void *context, int key, const char *value)
{
	struct request *request = context;
	struct qd_error error;
	int rc = 0;

	if (key >= KEY_CHECK && request->mode != 0 && request->mode != key)
		qd_cli_usage("give only one of --check, --recover, --list and --forget");
	if (key >= KEY_CHECK)
		request->mode = key;
	if (key == KEY_SET) {
		rc = qd_job_add_setting(&request->settings, value, &error);
	} else if (key == KEY_RUN_ID) {
		request->run_id = value;
		rc = qd_run_id_check(value, &error);
	} else if (key == KEY_RESTART) {
		request->restart = value;
	} else if (key == KEY_JSON) {
		request->as_json = true;
	} else if (key == KEY_FORGET) {
		rc = qd_timestamp_parse(value, NULL, qd_now_ms(), &request->forget_ms, &error);
	}
	if (rc != 0)
		qd_cli_usage("%s", error.text);
}

/* ---- A job ---- */

static void report_findings(struct qd_job *job, bool lists_idle)
{
	QD_EACH (const struct qd_job_finding, finding, &job->findings) {
		const char *kind = finding->is_error ? "" : "warning: ";

		if (finding->place.line > 0)
			qd_cli_note("%s:%zu: %s%s", finding->place.file, finding->place.line, kind,
			            finding->text);
		else
			qd_cli_note("%s: %s%s", finding->place.file, kind, finding->text);
	}
	if (lists_idle && job->idle.length > 0)
		qd_cli_note("warning: these are accepted but have no effect here: %s",
		            qd_buffer_text(&job->idle));
}

static void list_steps(const struct qd_job *job)
{
	QD_EACH (const struct qd_job_step, step, &job->steps) {
		qd_cli_note("%s: %s%s%s", step->name, step->program,
		            step->parm[0] != '\0' ? " " : "", step->parm);
		if (step->undo)
			qd_cli_note("%s: UNDO %s", step->name, step->undo);
	}
}

static int use_job(const struct request *request, const struct qd_arguments *arguments,
                   struct qd_job_host *host, struct qd_job *job, int *status,
                   struct qd_error *error)
{
	bool only_checks = request->mode == KEY_CHECK || job->is_scan_only;
	size_t first;
	int rc = 0;

	if (only_checks)
		qd_job_inspect(job);
	report_findings(job, only_checks || job->error_count == 0);
	if (job->error_count > 0)
		return qd_fail(error, QD_RC_BAD_DATA, "%s has %zu error%s; nothing was run",
		               job->file, job->error_count, qd_plural(job->error_count));
	if (request->restart)
		rc = qd_job_find_step(job, request->restart, &first, error);
	if (rc == 0 && only_checks && arguments->verbose)
		list_steps(job);
	if (rc != 0 || only_checks)
		return rc;
	if (qd_job_step_count(job) == 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s has no steps; a job must EXEC its procedures", job->file);
	rc = qd_cli_connect(arguments->qmgr,
	                    qd_cli_is_default_qmgr(arguments->qmgr) ? QD_CONNECT_CREATE : 0,
	                    &host->connection, error);
	return rc != 0 ? rc
	               : qd_job_run(host, job, request->run_id, request->restart, status, error);
}

static int read_and_use_job(struct request *request, const struct qd_arguments *arguments,
                            struct qd_job_host *host, int *status, struct qd_error *error)
{
	static char new_id[QD_RUN_ID_MAX + 1];
	struct qd_job job = { 0 };
	int rc = request->run_id ? 0 : qd_run_id_make(new_id, error);

	if (!request->run_id)
		request->run_id = new_id;
	if (rc == 0)
		rc = qd_job_read(
			&(struct qd_job_request){ .file = arguments->operands[0],
		                                  .settings = qd_buffer_text(&request->settings),
		                                  .run_id = request->run_id },
			&job, error);
	if (rc == 0)
		rc = use_job(request, arguments, host, &job, status, error);
	qd_job_free(&job);
	return rc;
}

/* ---- Runs ---- */

static int look_after_runs(const struct request *request, const struct qd_arguments *arguments,
                           struct qd_job_host *host, int *status, struct qd_error *error)
{
	const struct qd_run_choice choice = { arguments->operand_count > 0 ? arguments->operands[0]
		                                                           : NULL,
		                              .id = request->run_id };
	struct qd_buffer text = { 0 };
	uint64_t count = 0;
	int rc = qd_cli_connect(arguments->qmgr, 0, &host->connection, error);

	if (rc != 0)
		return rc;
	if (request->mode == KEY_RECOVER)
		return qd_job_recover(host, choice, status, error);
	if (request->mode == KEY_FORGET) {
		rc = qd_job_forget(host, choice, request->forget_ms, &count, error);
		if (arguments->verbose)
			qd_cli_note("%" PRIu64 " run%s forgotten", count, qd_plural(count));
		return rc;
	}
	rc = qd_job_list(host, choice, request->as_json, &text, error);
	if (rc == 0)
		rc = qd_cli_print(&text, error);
	qd_buffer_free(&text);
	return rc;
}

static void check_arguments(const struct request *request, const struct qd_arguments *arguments,
                            bool takes_file)
{
	if (takes_file && arguments->operand_count > 1 && strchr(arguments->operands[1], '='))
		qd_cli_usage("a symbol's value goes after --set");
	if (takes_file && arguments->operand_count != 1)
		qd_cli_usage("name one file, or - for standard input");
	if (!takes_file &&
	    (arguments->operand_count > 1 ||
	     (arguments->operand_count == 1 && strpbrk(arguments->operands[0], "./"))))
		qd_cli_usage("runs are chosen by the name of one job, not by its file");
	if (!takes_file && (request->settings.length > 0 || request->restart))
		qd_cli_usage("--set and --restart go with a job's file");
	if (request->as_json && request->mode != KEY_LIST)
		qd_cli_usage("--json goes with --list");
}

int main(int argc, char *argv[])
{
	static struct request request;
	const struct qd_option_group groups[] = { { "Jobs", options, handle_option, &request },
		                                  { 0 } };
	const struct qd_tool tool = {
		.name = "qjob",
		.synopsis =
			"FILE\n--check FILE\n--recover [JOB]\n--list [JOB]\n--forget TIME [JOB]",
		.summary =
			"Run a job that is written in JCL, and exit with its highest condition code.",
		.groups = groups,
	};
	struct qd_job_host host = { .log = qd_cli_note_text,
		                    .report = qd_cli_report,
		                    .wait = qd_cli_wait };
	struct qd_arguments arguments;
	struct qd_error error;
	int status = QD_EXIT_OK;
	int rc;

	qd_cli_parse(&tool, argc, argv, &arguments);
	host.is_verbose = arguments.verbose;
	check_arguments(&request, &arguments, request.mode <= KEY_CHECK);
	rc = request.mode <= KEY_CHECK
	             ? read_and_use_job(&request, &arguments, &host, &status, &error)
	             : look_after_runs(&request, &arguments, &host, &status, &error);
	qd_buffer_free(&request.settings);
	return qd_cli_finish(rc == 0 ? status : qd_cli_report(&error));
}
