/*
 * run.c - decide what a run id means now: a new run, one to resume or restart, or one that is over.
 *
 * N1  A run goes on only with the statements and settings that it began with.  The exceptions are
 *     asked for by name: a restart, and another try at a FAILED compensation.
 * N2  A saga is never restarted in a way that forgets a step which stands, or relies on one that
 *     has been undone.
 */
#include "job/runner.h"

#include "base/os.h"
#include "job/program.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define ID_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-:+@="

/* Whoever only looks at a run holds its lock for a moment. */
#define LOCK_WAIT_MS 300
#define RECOVERY_LOCK_WAIT_MS 20

int qd_run_id_check(const char *id, struct qd_error *error)
{
	size_t length = strlen(id);

	if (length > 0 && length <= QD_RUN_ID_MAX && strspn(id, ID_CHARACTERS) == length)
		return 0;
	return qd_fail(error, QD_RC_USAGE,
	               "a run id is 1 to %d letters, digits and . _ - : + @ =", QD_RUN_ID_MAX);
}

int qd_run_id_make(char id[QD_RUN_ID_MAX + 1], struct qd_error *error)
{
	time_t now = (time_t)(qd_now_ms() / QD_MS_PER_SECOND);
	struct tm parts;
	uint64_t chance;
	size_t length;

	if (qd_os_random(&chance, sizeof(chance)) < 0 || !gmtime_r(&now, &parts))
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot make a run id");
	length = strftime(id, QD_RUN_ID_MAX, "%Y%m%d-%H%M%S", &parts);
	(void)snprintf(id + length, QD_RUN_ID_MAX + 1 - length, "-%012" PRIx64, chance >> 16);
	return 0;
}

/* ---- What the ledger has ---- */

/* A run, and the rows that its steps had when it was taken up. */
struct holding {
	struct qd_run run;
	struct qd_buffer recorded;
};

static int pass_over(void *context, const struct qd_undecided *unit, struct qd_error *error)
{
	(void)context;
	(void)unit;
	(void)error;
	return 0;
}

/* A step that was killed between the two phases of its commit is settled before rows are read. */
static int read_run(struct holding *holding, struct qd_error *error)
{
	struct qd_run *run = &holding->run;
	int rc = qd_job_ledger_read_run(run->ledger, &run->row, error);

	if (rc != 0 || run->row.number == 0)
		return rc;
	if (qd_run_is_under_way(run->row.state))
		rc = qd_undecided_each(run->host->connection, pass_over, NULL, error);
	if (rc == 0)
		rc = qd_job_ledger_read_origin(run->ledger, run->row.number, &run->origin, error);
	if (rc == 0)
		rc = qd_job_ledger_read_steps(run->ledger, run->row.number, &holding->recorded,
		                              error);
	return rc;
}

static void let_go(struct holding *holding)
{
	struct qd_run *run = &holding->run;

	qd_run_unlock(run->host, &run->row);
	qd_buffer_free(&run->origin.directory);
	qd_buffer_free(&run->origin.search_path);
	qd_buffer_free(&run->origin.settings);
	qd_buffer_free(&run->origin.sources);
	qd_buffer_free(&holding->recorded);
	qd_os_free(run->steps);
}

static int make_rows(struct qd_run *run, struct qd_error *error)
{
	size_t count = qd_job_step_count(run->job);

	run->steps = qd_os_allocate(count * sizeof(*run->steps));
	if (!run->steps)
		return qd_fail_memory(error);
	for (size_t i = 0; i < count; i++) {
		const struct qd_job_step *step = qd_job_step_at(run->job, i);

		run->steps[i].index = i;
		run->steps[i].has_undo = step->undo != NULL;
		(void)snprintf(run->steps[i].name, sizeof(run->steps[i].name), "%s", step->name);
	}
	return 0;
}

static int keep_row(struct qd_run *run, const struct qd_step_row *row, struct qd_error *error)
{
	struct qd_step_row *place =
		row->index < qd_job_step_count(run->job) ? run->steps + row->index : NULL;

	if (!place || strcmp(place->name, row->name) != 0 || place->has_undo != row->has_undo)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "step %zu of run %s was %s, with %s UNDO, and must stay so",
		               row->index + 1, run->row.id, row->name, row->has_undo ? "an" : "no");
	*place = *row;
	return 0;
}

static int keep_rows(struct holding *holding, struct qd_error *error)
{
	int rc = 0;

	QD_EACH (const struct qd_step_row, row, &holding->recorded)
		if (rc == 0)
			rc = keep_row(&holding->run, row, error);
	return rc;
}

/* ---- Restarting ---- */

/* N2 */
static int check_restart(const struct qd_run *run, const struct qd_step_row *row, size_t first,
                         struct qd_error *error)
{
	bool is_undone = row->state == QD_STEP_UNDONE || row->state == QD_STEP_UNDOING ||
	                 row->state == QD_STEP_UNDO_FAILED;

	if (row->index >= first && qd_step_stands(row))
		return qd_fail(
			error, QD_RC_USAGE,
			"run %s cannot restart at %s: %s has taken effect, and is not undone",
			run->row.id, run->steps[first].name, row->name);
	if (row->index < first && is_undone)
		return qd_fail(error, QD_RC_USAGE,
		               "run %s cannot restart at %s: %s before it is %s", run->row.id,
		               run->steps[first].name, row->name, qd_step_state_name(row->state));
	return 0;
}

/* Earlier steps that succeeded still count for COND and IF.  The others count as not run. */
static int rewind_rows(struct holding *holding, size_t first, struct qd_error *error)
{
	struct qd_run *run = &holding->run;
	int rc = 0;

	QD_EACH (const struct qd_step_row, row, &holding->recorded) {
		if (rc == 0)
			rc = check_restart(run, row, first, error);
		if (rc == 0 && row->index < first && row->state == QD_STEP_SUCCEEDED)
			rc = keep_row(run, row, error);
		for (size_t i = 0; i < qd_job_step_count(run->job); i++)
			if (strcmp(run->steps[i].name, row->name) == 0)
				run->steps[i].round = row->round + (row->state == QD_STEP_UNDONE);
	}
	run->row.first_step = first;
	return rc;
}

/* ---- Going on ---- */

static void replace(struct qd_buffer *buffer, struct qd_bytes bytes)
{
	qd_buffer_clear(buffer);
	qd_buffer_add(buffer, bytes.data, bytes.length);
}

/* Even unchanged rows are written, since a process that was killed may not have synced them. */
static int record(struct qd_run *run, struct qd_error *error)
{
	int rc = qd_job_ledger_begin(run->ledger, error);

	if (rc == 0)
		rc = qd_job_ledger_save_run(run->ledger, &run->row, &run->origin, error);
	if (rc == 0)
		rc = qd_job_ledger_forget_steps(run->ledger, run->row.number, error);
	for (size_t i = 0; i < qd_job_step_count(run->job) && rc == 0; i++)
		if (run->steps[i].state != QD_STEP_WAITING || run->steps[i].round > 0)
			rc = qd_job_ledger_save_step(run->ledger, run->row.number, &run->steps[i],
			                             error);
	return qd_job_ledger_end(run->ledger, rc, error);
}

/* From here on the run goes by the job as it has now been read, and belongs to this user. */
static int adopt(struct qd_run *run, struct qd_error *error)
{
	struct qd_run_origin *origin = &run->origin;

	replace(&origin->search_path, qd_bytes_of(qd_program_search_path()));
	replace(&origin->settings, qd_bytes_of(run->job->settings));
	replace(&origin->sources, qd_buffer_bytes(&run->job->sources));
	if (origin->search_path.failed || origin->settings.failed || origin->sources.failed ||
	    origin->directory.failed)
		return qd_fail_memory(error);
	run->row.digest = run->job->digest;
	run->row.user = geteuid();
	run->row.ended_ms = 0;
	return record(run, error);
}

/* R1 */
static int await_predecessor(struct holding *holding, struct qd_error *error)
{
	int rc = qd_workspace_locate(&holding->run, error);

	QD_EACH (const struct qd_step_row, row, &holding->recorded)
		if (rc == 0 && (row->state == QD_STEP_RUNNING || row->state == QD_STEP_UNDOING))
			rc = qd_run_await_survivors(&holding->run, row->name, error);
	return rc;
}

static int go_on(struct qd_run *run, const char *verb, struct qd_error *error)
{
	int rc = qd_workspace_locate(run, error);

	run->directory = qd_buffer_text(&run->origin.directory);
	run->search_path = qd_buffer_text(&run->origin.search_path);
	run->data_set_locks = -1;
	if (rc == 0 && access(run->directory, X_OK) != 0)
		rc = qd_file_fail("enter the run's directory", run->directory, error);
	if (rc == 0)
		rc = qd_workspace_make(run, error);
	if (rc == 0)
		qd_run_log(run, "%s run %s %s", run->row.job, run->row.id, verb);
	if (rc == 0)
		rc = qd_run_pay_debts(run, error);
	if (rc == 0)
		rc = qd_run_course(run, error);
	if (rc != 0)
		qd_error_append(error, "; --run-id %s, or --recover, carries the run on",
		                run->row.id);
	return rc;
}

/* ---- A job that has been read from its file ---- */

static int start(struct qd_run *run, size_t first, struct qd_error *error)
{
	char directory[PATH_MAX];
	int rc;

	if (!getcwd(directory, sizeof(directory)))
		return qd_file_fail("find", "the working directory", error);
	replace(&run->origin.directory, qd_bytes_of(directory));
	run->row.started_ms = qd_now_ms();
	run->row.first_step = first;
	rc = adopt(run, error);
	return rc != 0 ? rc : go_on(run, "starts", error);
}

/* N1 */
static int check_settings(struct qd_run *run, struct qd_error *error)
{
	const char *settings = qd_buffer_text(&run->origin.settings);

	if (strcmp(settings, run->job->settings) == 0)
		return 0;
	qd_error_set(error, QD_RC_BAD_DATA,
	             "%s run %s began with other settings; use a new run id, or%s", run->row.job,
	             run->row.id, settings[0] == '\0' ? " no --set" : "");
	for (size_t length; *settings != '\0'; settings += length + (settings[length] != '\0')) {
		length = strcspn(settings, "\n");
		qd_error_append(error, " --set %.*s", (int)length, settings);
	}
	return QD_RC_BAD_DATA;
}

static int restart(struct holding *holding, size_t first, struct qd_error *error)
{
	struct qd_run *run = &holding->run;
	int rc = run->job->is_saga ? check_settings(run, error) : 0;

	if (rc == 0)
		rc = rewind_rows(holding, first, error);
	if (rc == 0)
		rc = await_predecessor(holding, error);
	run->row.state = QD_RUN_RUNNING;
	if (rc == 0)
		rc = adopt(run, error);
	return rc != 0 ? rc : go_on(run, "restarts", error);
}

static int resume(struct holding *holding, struct qd_error *error)
{
	struct qd_run *run = &holding->run;
	bool is_changed = run->row.digest != run->job->digest;
	int rc = check_settings(run, error);

	if (rc != 0)
		return rc;
	if (run->row.state == QD_RUN_FAILED) {
		run->row.state = QD_RUN_COMPENSATING;
	} else if (!qd_run_is_under_way(run->row.state)) {
		qd_run_log(run, "%s run %s is %s already, with code %d%s; nothing was run",
		           run->row.job, run->row.id, qd_run_state_name(run->row.state),
		           run->row.code, is_changed ? ", though the job has changed since" : "");
		return 0;
	} else if (is_changed) { /* N1 */
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"%s has changed since run %s began; --recover finishes the run as it "
			"began, and --restart STEP goes on with the job as it is",
			run->job->file, run->row.id);
	}
	rc = keep_rows(holding, error);
	if (rc == 0)
		rc = await_predecessor(holding, error);
	if (rc == 0)
		rc = adopt(run, error);
	return rc != 0 ? rc : go_on(run, "resumes", error);
}

int qd_job_run(const struct qd_job_host *host, const struct qd_job *job, const char *id,
               const char *restart_name, int *code, struct qd_error *error)
{
	struct qd_job_ledger ledger = { 0 };
	struct holding holding = { .run = { host, &ledger, .job = job } };
	struct qd_run *run = &holding.run;
	size_t first = job->restart;
	int rc = restart_name ? qd_job_find_step(job, restart_name, &first, error) : 0;

	(void)snprintf(run->row.job, sizeof(run->row.job), "%s", job->name);
	(void)snprintf(run->row.id, sizeof(run->row.id), "%s", id);
	if (rc == 0)
		rc = qd_run_lock(host, &run->row, LOCK_WAIT_MS, error);
	if (rc == 0)
		rc = qd_job_ledger_open(host->connection, &ledger, error);
	if (rc == 0)
		rc = read_run(&holding, error);
	if (rc == 0)
		rc = make_rows(run, error);
	if (rc == 0 && run->row.number == 0)
		rc = start(run, first, error);
	else if (rc == 0)
		rc = restart_name ? restart(&holding, first, error) : resume(&holding, error);
	*code = run->row.code;
	let_go(&holding);
	qd_database_close(ledger.database);
	return rc;
}

/* ---- Recovery, from the texts that the ledger has ---- */

static int recover_held(struct holding *holding, struct qd_job *job, struct qd_error *error)
{
	struct qd_run *run = &holding->run;
	const struct qd_job_request request = { "", qd_buffer_bytes(&run->origin.sources),
		                                qd_buffer_text(&run->origin.settings),
		                                run->row.id };
	int rc = qd_job_read(&request, job, error);

	run->job = job;
	if (rc == 0 && (job->error_count > 0 || run->row.first_step >= qd_job_step_count(job)))
		rc = qd_fail(error, QD_RC_BAD_DATA, "its saved text is no longer a sound job");
	if (rc == 0)
		rc = make_rows(run, error);
	if (rc == 0)
		rc = keep_rows(holding, error);
	if (rc == 0)
		rc = await_predecessor(holding, error);
	if (rc == 0)
		rc = record(run, error);
	return rc != 0 ? rc : go_on(run, "resumes", error);
}

/* A run that is alive, or that has ended since it was found, is left alone. */
static int recover_one(struct holding *holding, int *code, struct qd_error *error)
{
	struct qd_run *run = &holding->run;
	struct qd_job job = { 0 };
	int rc = qd_run_lock(run->host, &run->row, RECOVERY_LOCK_WAIT_MS, error);

	if (rc == QD_RC_OBJECT_IN_USE)
		return 0;
	if (rc == 0)
		rc = read_run(holding, error);
	if (rc != 0 || run->row.number == 0 || !qd_run_is_under_way(run->row.state))
		return rc;
	if (run->row.user != geteuid()) {
		qd_run_log(run, "%s run %s is left for its own user, %" PRId64 ", to recover",
		           run->row.job, run->row.id, run->row.user);
		*code = QD_MAX(*code, 1);
		return 0;
	}
	rc = recover_held(holding, &job, error);
	*code = QD_MAX(*code, run->row.code);
	run->job = NULL;
	qd_job_free(&job);
	return rc;
}

int qd_job_recover(const struct qd_job_host *host, struct qd_run_choice choice, int *code,
                   struct qd_error *error)
{
	struct qd_job_ledger ledger = { 0 };
	struct qd_buffer rows = { 0 };
	int rc = qd_job_ledger_open(host->connection, &ledger, error);

	*code = 0;
	choice.is_under_way = true;
	if (rc == 0)
		rc = qd_job_ledger_find_runs(&ledger, choice, &rows, error);
	for (size_t i = 0; i < QD_ITEM_COUNT(&rows, struct qd_run_row) && rc == 0; i++) {
		struct holding holding = {
			.run = { host, &ledger, .row = QD_ITEMS(&rows, struct qd_run_row)[i] }
		};

		rc = recover_one(&holding, code, error);
		if (rc != 0)
			qd_error_prefix(error, "%s run %s: ", holding.run.row.job,
			                holding.run.row.id);
		/* One run's trouble does not hold up the others. */
		if (rc != 0 && !qd_run_must_stop(&holding.run, rc)) {
			int status = host->report(error);

			*code = QD_MAX(*code, status);
			rc = 0;
		}
		let_go(&holding);
	}
	qd_buffer_free(&rows);
	qd_database_close(ledger.database);
	return rc;
}
