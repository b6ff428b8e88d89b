/*
 * course.c - take a run through its steps, and back through their UNDOs, and keep the job log.
 *
 * Where a run is follows from the rows of its steps alone, so to resume is only to start again.
 */
#include "job/runner.h"

#include "format/duration.h"

#include <stdarg.h>
#include <stdio.h>

#define LINE_BYTES 1024
#define WIDTH_MAX 24

/* ---- The job log ---- */

void qd_run_log(const struct qd_run *run, const char *format, ...)
{
	char line[LINE_BYTES];
	va_list arguments;
	size_t length;

	va_start(arguments, format);
	(void)vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	for (length = strlen(line); length > 0 && line[length - 1] == ' '; length--)
		line[length - 1] = '\0';
	run->host->log(line);
}

static bool is_past_undo(enum qd_step_state state)
{
	return state == QD_STEP_UNDONE || state == QD_STEP_UNDO_FAILED;
}

void qd_run_log_step(const struct qd_run *run, size_t index, const char *remark)
{
	const struct qd_step_row *row = &run->steps[index];
	bool is_undo = is_past_undo(row->state);
	char outcome[QD_DURATION_TEXT_BYTES];
	char time[QD_DURATION_TEXT_BYTES] = "";

	if (row->state == QD_STEP_SKIPPED || row->state == QD_STEP_JCL_ERROR)
		(void)snprintf(outcome, sizeof(outcome), "%s", qd_step_state_name(row->state));
	else if (row->abend[0] != '\0')
		(void)snprintf(outcome, sizeof(outcome), "ABEND=%s", row->abend);
	else
		(void)snprintf(outcome, sizeof(outcome), "RC=%04d",
		               is_undo ? row->undo_code : row->code);
	if (row->state != QD_STEP_SKIPPED)
		(void)qd_duration_format(row->duration_ms, time);
	qd_run_log(run, "%-*s  %-*s  %-11s %7s  %s", run->name_width, row->name, run->program_width,
	           is_undo ? "UNDO" : qd_job_step_at(run->job, index)->program, outcome, time,
	           remark);
}

static void measure_columns(struct qd_run *run)
{
	run->program_width = run->job->is_saga ? (int)strlen("UNDO") : 0;
	QD_EACH (const struct qd_job_step, step, &run->job->steps) {
		run->name_width = QD_MAX(run->name_width, (int)strnlen(step->name, WIDTH_MAX));
		run->program_width =
			QD_MAX(run->program_width, (int)strnlen(step->program, WIDTH_MAX));
	}
}

int qd_run_pause(const struct qd_run *run, int64_t wait_ms, struct qd_error *error)
{
	short happened;

	return run->host->wait(-1, 0, wait_ms, &happened, error);
}

/* ---- Forwards ---- */

static int skip(struct qd_run *run, struct qd_step_row *row, const char *why,
                struct qd_error *error)
{
	row->state = QD_STEP_SKIPPED;
	(void)snprintf(row->detail, sizeof(row->detail), "%s", why);
	qd_run_log_step(run, row->index, why);
	return qd_job_ledger_save_step(run->ledger, run->row.number, row, error);
}

static int take_step(struct qd_run *run, size_t index, struct qd_error *error)
{
	struct qd_step_row *row = &run->steps[index];
	const char *why;

	if (row->state == QD_STEP_RUNNING) {
		qd_run_log(run, "%s was interrupted, and starts again", row->name);
		return qd_run_step(run, index, error);
	}
	if (row->state != QD_STEP_WAITING) {
		if (row->state != QD_STEP_UNDOING)
			qd_run_log_step(run, index, "earlier");
		return 0;
	}
	why = qd_run_why_skip(run, index);
	return why ? skip(run, row, why, error) : qd_run_step(run, index, error);
}

/* ---- Backwards ---- */

static int record_state(struct qd_run *run, enum qd_run_state state, struct qd_error *error)
{
	run->row.state = state;
	run->row.ended_ms = qd_run_is_under_way(state) ? 0 : qd_now_ms();
	run->row.code = 0;
	for (size_t i = 0; i < qd_job_step_count(run->job); i++)
		run->row.code =
			QD_MAX(run->row.code, QD_MAX(run->steps[i].code, run->steps[i].undo_code));
	return qd_job_ledger_save_run(run->ledger, &run->row, NULL, error);
}

static bool was_cut_short(const struct qd_step_row *row)
{
	bool has_crashed = row->state == QD_STEP_ABENDED && row->code > QD_JOB_SIGNAL_CODE_BASE;

	return has_crashed || row->attempts > row->failures;
}

/* It stops at an UNDO that fails, since the earlier ones may rely on it. */
static int compensate(struct qd_run *run, size_t failed, enum qd_run_state *end,
                      struct qd_error *error)
{
	int rc = record_state(run, QD_RUN_COMPENSATING, error);

	if (run->steps[failed].has_undo && was_cut_short(&run->steps[failed]))
		qd_run_log(
			run,
			"warning: %s is not undone, though an attempt that was interrupted may have taken effect",
			run->steps[failed].name);
	*end = QD_RUN_COMPENSATED;
	for (size_t i = failed; i-- > 0 && rc == 0 && *end == QD_RUN_COMPENSATED;) {
		const struct qd_step_row *row = &run->steps[i];

		if (!qd_step_stands(row))
			continue;
		rc = qd_run_undo(run, i, error);
		if (row->state != QD_STEP_UNDONE)
			*end = QD_RUN_FAILED;
	}
	return rc;
}

/* ---- The whole ---- */

/* Temporary data sets are kept after a failure, for a restart. */
static int finish(struct qd_run *run, enum qd_run_state end, struct qd_error *error)
{
	char duration[QD_DURATION_TEXT_BYTES];
	int rc;

	qd_workspace_remove(run, end != QD_RUN_COMPLETED);
	rc = record_state(run, end, error);
	if (rc != 0)
		return rc;
	qd_run_log(run, "%s run %s %s with code %d after %s%s", run->row.job, run->row.id,
	           qd_run_state_name(end), run->row.code,
	           qd_duration_format(QD_MAX(run->row.ended_ms - run->row.started_ms, 0), duration),
	           end == QD_RUN_FAILED
	                   ? "; mend the cause, and the same --run-id tries the UNDO again"
	                   : "");
	return 0;
}

int qd_run_course(struct qd_run *run, struct qd_error *error)
{
	enum qd_run_state end = QD_RUN_COMPLETED;
	int rc = 0;

	measure_columns(run);
	for (size_t i = 0; i < qd_job_step_count(run->job) && rc == 0; i++) {
		rc = take_step(run, i, error);
		if (rc != 0 || !qd_step_has_failed(&run->steps[i]))
			continue;
		if (run->job->is_saga) {
			rc = compensate(run, i, &end, error);
			break;
		}
		if (end != QD_RUN_ABENDED)
			end = run->steps[i].state == QD_STEP_FAILED ? QD_RUN_ENDED : QD_RUN_ABENDED;
	}
	return rc != 0 ? rc : finish(run, end, error);
}
