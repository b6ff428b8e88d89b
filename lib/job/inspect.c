/* inspect.c - find what is no mistake of JCL, but would fail a step when it came to run. */
#include "job/functions.h"
#include "job/jcl.h"
#include "job/program.h"
#include "job/words.h"

struct inspection {
	struct qd_job *job;
	const struct qd_dd *dd; /* whose data is being read */
};

static void complain(void *context, size_t line, const struct qd_error *error)
{
	const struct inspection *inspection = context;
	const struct qd_dd *dd = inspection->dd;

	qd_jcl_error(inspection->job,
	             (struct qd_job_place){ dd->place.file, dd->data_line + line - 1 }, "%s",
	             error->text);
}

static void discard(void *context, struct qd_bytes text)
{
	(void)context;
	(void)text;
}

static bool holds_commands(const struct qd_buffer *functions, const struct qd_dd *dd)
{
	QD_EACH (const struct qd_function, function, functions)
		if (function->verb == QD_FUNCTION_COMMAND && function->dd == dd)
			return true;
	return false;
}

static void inspect_utility(struct qd_job *job, const struct qd_job_step *step)
{
	struct inspection inspection = { job, qd_job_find_dd(step, "SYSIN") };
	struct qd_buffer functions = { 0 };

	if (inspection.dd && inspection.dd->kind == QD_DD_DATA)
		(void)qd_functions_read(step, inspection.dd->data, &functions, complain,
		                        &inspection);
	QD_EACH (const struct qd_dd, dd, &step->dds) {
		struct qd_mqsc_session session = { .write = discard,
			                           .complain = complain,
			                           .context = &inspection };

		inspection.dd = dd;
		if (dd->kind == QD_DD_DATA && holds_commands(&functions, dd))
			qd_functions_run_mqsc(&session, dd->data, false);
		qd_mqsc_session_free(&session);
	}
	qd_buffer_free(&functions);
}

/* Only a warning, since an earlier step may make it, or the job may be meant for another machine.
 */
static void look_for(struct qd_job *job, const struct qd_job_step *step, struct qd_variables *words)
{
	char *const *command = qd_variables_list(words);
	struct qd_buffer places = { 0 };
	char path[PATH_MAX];
	struct qd_error error;

	QD_EACH (const struct qd_dd, dd, &step->dds)
		if (dd->use == QD_DD_LIBRARY && dd->kind == QD_DD_FILE)
			qd_buffer_printf(&places, "%s:", dd->target);
	qd_buffer_add_text(&places, qd_program_search_path());
	if (command && command[0] && command[0][0] != '\0' &&
	    qd_program_find(command[0], qd_buffer_text(&places), ".", path, &error) != 0)
		qd_jcl_warn(job, step->place, "%s", error.text);
	qd_buffer_free(&places);
}

static void inspect_programs(struct qd_job *job, const struct qd_job_step *step)
{
	struct qd_variables words = { 0 };
	struct qd_error ignored;

	if ((step->builtin == QD_BUILTIN_NONE || step->builtin == QD_BUILTIN_BPXBATCH) &&
	    qd_program_command(step, step->parm, &words, &ignored) == 0)
		look_for(job, step, &words);
	qd_variables_free(&words);
	if (step->undo && qd_words_split(step->undo, &words, &ignored) == 0)
		look_for(job, step, &words);
	qd_variables_free(&words);
}

void qd_job_inspect(struct qd_job *job)
{
	QD_EACH (const struct qd_job_step, step, &job->steps) {
		inspect_programs(job, step);
		if (step->builtin == QD_BUILTIN_CSQUTIL && job->failure == 0)
			inspect_utility(job, step);
	}
	qd_jcl_sort_findings(job);
}
