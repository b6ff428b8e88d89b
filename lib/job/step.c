/* step.c - one step, or its UNDO, from its first attempt to the commit of its outcome. */
#include "job/runner.h"

#include "base/os.h"
#include "format/duration.h"

#include <inttypes.h>
#include <stdio.h>

#define RETRY_PAUSE_MAX_MS (60 * QD_MS_PER_SECOND)

/* An attempt, and what is only of interest here. */
struct turn {
	struct qd_step_run attempt;
	int64_t start_ns;
	bool is_recorded; /* as started */
	bool has_worked;  /* the program has succeeded, whatever becomes of the step */
};

bool qd_run_must_stop(const struct qd_run *run, int rc)
{
	return rc != 0 && (run->ledger->has_failed || rc == QD_RC_INTERRUPTED ||
	                   rc == QD_RC_CONNECTION_BROKEN || rc == QD_RC_Q_MGR_QUIESCING ||
	                   rc == QD_RC_STORAGE_NOT_AVAILABLE || rc == QD_RC_RESOURCE_PROBLEM);
}

/* Turns a failure into the outcome of the attempt, unless it stops the run. */
static int absorb(struct qd_step_run *attempt, int rc, struct qd_error *error)
{
	if (rc == 0 || qd_run_must_stop(attempt->run, rc))
		return rc;
	attempt->detail = *error;
	attempt->is_spoilt = true;
	qd_error_prefix(error, "%s: ", attempt->step->name);
	attempt->code = attempt->run->host->report(error);
	attempt->reported_bytes = strlen(attempt->detail.text);
	return 0;
}

/* ---- Starting ---- */

static int begin_turn(struct qd_run *run, size_t index, bool is_undo, struct turn *turn,
                      struct qd_error *error)
{
	const struct qd_job_step *step = qd_job_step_at(run->job, index);
	size_t count = qd_job_dd_count(step);
	struct qd_binding *bindings = qd_os_allocate((count + 1) * sizeof(*bindings));

	*turn = (struct turn){ { run, step, &run->steps[index], bindings, bindings ? count : 0,
		                 is_undo, .watcher = -1 },
		               .start_ns = qd_os_monotonic_ns() };
	if (!bindings)
		return qd_fail_memory(error);
	for (size_t i = 0; i < count; i++)
		bindings[i].dd = qd_job_dd_at(step, i);
	return qd_run_pause(run, 0, error);
}

static void end_turn(struct turn *turn)
{
	struct qd_step_run *attempt = &turn->attempt;
	struct qd_error ignored;

	(void)qd_back_out(attempt->run->host->connection, 0, &ignored);
	qd_spools_remove(attempt);
	qd_run_unlock_data_sets(attempt->run);
	qd_os_free(attempt->bindings);
}

/* R2 */
static int record_start(struct turn *turn, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	struct qd_step_row *row = attempt->row;
	struct qd_run *run = attempt->run;
	int rc = qd_job_ledger_begin(run->ledger, error);

	if (attempt->is_undo) {
		row->state = QD_STEP_UNDOING;
	} else {
		row->state = QD_STEP_RUNNING;
		row->started_ms = qd_now_ms();
		row->attempts++;
	}
	if (rc == 0 && !attempt->is_undo)
		rc = qd_data_sets_claim(attempt, error);
	if (rc == 0)
		rc = qd_job_ledger_save_step(run->ledger, run->row.number, row, error);
	turn->is_recorded = true;
	return qd_job_ledger_end(run->ledger, rc, error);
}

static int allocate(struct turn *turn, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	int rc = qd_data_sets_locate(attempt, error);

	if (rc == 0)
		rc = qd_data_sets_lock(attempt, error);
	if (rc == 0)
		rc = qd_data_sets_prepare(attempt, error);
	if (rc == 0)
		rc = record_start(turn, error);
	if (rc == 0)
		rc = qd_data_sets_create(attempt, error);
	attempt->is_jcl_error = rc != 0;
	return rc;
}

static void log_bindings(const struct qd_step_run *attempt)
{
	qd_run_log(attempt->run, "%s starts", attempt->step->name);
	QD_EACH_BINDING (binding, attempt)
		if (!binding->dd->is_concatenated)
			qd_run_log(attempt->run, "  DD_%s=%s", binding->dd->name, binding->path);
}

static int perform(struct turn *turn, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	int rc = allocate(turn, error);

	if (rc == 0)
		rc = qd_spools_fill(attempt, error);
	if (rc == 0 && attempt->run->host->is_verbose)
		log_bindings(attempt);
	if (rc == 0)
		rc = qd_step_execute(attempt, error);
	turn->has_worked = rc == 0 && qd_step_has_succeeded(attempt);
	if (turn->has_worked)
		rc = qd_spools_put(attempt, error);
	rc = absorb(attempt, rc, error);
	/* The program has done its work, so a failure here must not pass for the step's own. */
	if (rc == 0 && attempt->has_started)
		rc = qd_spools_print(attempt, error);
	if (rc == 0 && attempt->has_started)
		rc = qd_data_sets_sync(attempt, error);
	return rc;
}

static int perform_undo(struct turn *turn, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	int rc = qd_data_sets_locate(attempt, error);

	if (rc == 0)
		rc = qd_data_sets_lock(attempt, error);
	if (rc == 0)
		rc = record_start(turn, error);
	if (rc == 0)
		rc = qd_step_execute(attempt, error);
	rc = absorb(attempt, rc, error);
	return rc == 0 && attempt->has_started ? qd_data_sets_sync(attempt, error) : rc;
}

/* ---- Ending ---- */

static void describe_messages(struct qd_step_run *attempt)
{
	struct qd_error *detail = &attempt->detail;

	QD_EACH_BINDING (binding, attempt) {
		bool is_input = binding->dd->use == QD_DD_INPUT;
		const char *form =
			is_input ? "%sgot %" PRIu64 " from %s" : "%sput %" PRIu64 " on %s";

		if (!binding->queue || (!qd_step_has_succeeded(attempt) && !is_input))
			continue;
		qd_error_append(detail,
		                qd_step_has_succeeded(attempt) ? form : "%s%" PRIu64 " back on %s",
		                detail->text[0] != '\0' ? ", " : "", binding->message_count,
		                binding->dd->target);
	}
}

static enum qd_step_state state_after(const struct qd_step_run *attempt)
{
	if (attempt->is_undo)
		return qd_step_has_succeeded(attempt) ? QD_STEP_UNDONE : QD_STEP_UNDO_FAILED;
	if (qd_step_has_succeeded(attempt))
		return QD_STEP_SUCCEEDED;
	if (attempt->is_jcl_error)
		return QD_STEP_JCL_ERROR;
	return attempt->abend[0] != '\0' ? QD_STEP_ABENDED : QD_STEP_FAILED;
}

static void fill_row(struct turn *turn)
{
	struct qd_step_run *attempt = &turn->attempt;
	struct qd_step_row *row = attempt->row;

	describe_messages(attempt);
	row->state = state_after(attempt);
	*(attempt->is_undo ? &row->undo_code : &row->code) = attempt->code;
	row->failures = qd_step_has_succeeded(attempt) ? 0 : row->failures + 1;
	row->duration_ms =
		(qd_os_monotonic_ns() - turn->start_ns + QD_NS_PER_MS - 1) / QD_NS_PER_MS;
	memcpy(row->abend, attempt->abend, sizeof(row->abend));
	(void)snprintf(row->detail, sizeof(row->detail), "%.*s", QD_STEP_DETAIL_MAX,
	               attempt->detail.text);
}

/* R3 */
static int record_end(struct turn *turn, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	struct qd_run *run = attempt->run;
	int rc = qd_job_ledger_begin(run->ledger, error);

	if (rc == 0 && turn->is_recorded && !attempt->is_undo)
		rc = qd_data_sets_note_debts(attempt, error);
	if (rc == 0)
		rc = qd_job_ledger_save_step(run->ledger, run->row.number, attempt->row, error);
	return qd_job_ledger_end(run->ledger, rc, error);
}

static void log_outcome(const struct qd_step_run *attempt, const char *next)
{
	const char *detail = attempt->detail.text + attempt->reported_bytes;
	struct qd_error remark;

	detail += strspn(detail, ", ");

	qd_error_set(&remark, 0, "%s%s%s", detail, detail[0] != '\0' && next[0] != '\0' ? "; " : "",
	             next);
	qd_run_log_step(attempt->run, attempt->row->index, remark.text);
}

/* Each pause is twice the one before. */
static int prepare_retry(const struct qd_step_run *attempt, int64_t *pause_ms,
                         struct qd_error *error)
{
	char duration[QD_DURATION_TEXT_BYTES];
	struct qd_step_row *row = attempt->row;
	struct qd_run *run = attempt->run;
	struct qd_error next;

	*pause_ms = attempt->step->retry_ms;
	for (int i = 1; i < row->failures && *pause_ms < RETRY_PAUSE_MAX_MS; i++)
		*pause_ms = QD_MIN(2 * *pause_ms, RETRY_PAUSE_MAX_MS);
	qd_error_set(&next, 0, "retry %d of %d in %s", row->failures, attempt->step->retries,
	             qd_duration_format(*pause_ms, duration));
	log_outcome(attempt, next.text);
	row->state = attempt->is_undo ? QD_STEP_UNDOING : QD_STEP_RUNNING;
	return qd_job_ledger_save_step(run->ledger, run->row.number, row, error);
}

/* A commit that a queue refuses is the step's failure. */
static int commit_success(struct turn *turn, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	int failures = attempt->row->failures;
	int rc;

	fill_row(turn);
	rc = record_end(turn, error);
	if (rc != 0)
		attempt->row->failures = failures;
	return absorb(attempt, rc, error);
}

/* Sets *pause_ms if there is to be another attempt. */
static int conclude(struct turn *turn, int64_t *pause_ms, struct qd_error *error)
{
	struct qd_step_run *attempt = &turn->attempt;
	int rc = qd_step_has_succeeded(attempt) ? commit_success(turn, error) : 0;

	if (rc == 0 && !qd_step_has_succeeded(attempt)) {
		if (turn->has_worked && attempt->step->undo)
			qd_run_log(
				attempt->run,
				"warning: the program of %s has succeeded, but a step that fails is not undone",
				attempt->step->name);
		rc = qd_back_out(attempt->run->host->connection, 0, error);
		fill_row(turn);
		if (rc == 0 && !attempt->is_jcl_error &&
		    attempt->row->failures <= attempt->step->retries)
			return prepare_retry(attempt, pause_ms, error);
		if (rc == 0)
			rc = record_end(turn, error);
	}
	if (rc != 0)
		return rc;
	log_outcome(attempt, "");
	return qd_run_pay_debts(attempt->run, error); /* R4 */
}

static int take_turns(struct qd_run *run, size_t index, bool is_undo, struct qd_error *error)
{
	int64_t pause_ms = 0;
	int rc = 0;

	while (rc == 0 && pause_ms >= 0) {
		struct turn turn;

		pause_ms = -1;
		rc = begin_turn(run, index, is_undo, &turn, error);
		if (rc == 0)
			rc = (is_undo ? perform_undo : perform)(&turn, error);
		if (rc == 0)
			rc = conclude(&turn, &pause_ms, error);
		end_turn(&turn);
		if (rc == 0 && pause_ms >= 0)
			rc = qd_run_pause(run, pause_ms, error);
	}
	if (rc != 0)
		qd_error_prefix(error, "%s%s: ", is_undo ? "UNDO of " : "", run->steps[index].name);
	return rc;
}

int qd_run_step(struct qd_run *run, size_t index, struct qd_error *error)
{
	return take_turns(run, index, false, error);
}

int qd_run_undo(struct qd_run *run, size_t index, struct qd_error *error)
{
	if (run->steps[index].state == QD_STEP_UNDO_FAILED)
		run->steps[index].failures = 0;
	return take_turns(run, index, true, error);
}
