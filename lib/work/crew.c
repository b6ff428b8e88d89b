/*
 * crew.c - add workers as the backlog needs them, and let them go as a governor says.
 *
 * C1  The first worker has the caller's connection, and never leaves.
 * C2  The lowest idle worker is chosen, so those that the backlog does not need stay idle.
 * C3  Nothing is handed over while the governor has yet to hear of a failure.
 */
#include "work/run.h"

#include "base/clock.h"

#define IDLE_MS 2000

void qd_run_dismiss(struct qd_worker *worker)
{
	struct qd_run *run = worker->run;
	const struct qd_work_options *options = run->options;

	if (options->governor && worker->queue)
		options->governor->dismiss(options->handler_context, worker->attempt.worker);
	qd_buffer_free(&worker->attempt.detail);
	qd_lane_free(&worker->lane);
	if (worker == run->workers) /* C1 */
		return;
	run->connected -= worker->queue != NULL;
	qd_disconnect(worker->attempt.connection);
	worker->attempt.connection = NULL;
	worker->queue = NULL;
}

void qd_run_end_rest(struct qd_run *run)
{
	qd_returns_end_rest(&run->returns);
	run->has_progressed = false;
	for (size_t i = 0; i < run->options->workers; i++)
		run->workers[i].must_look_back = true;
}

static void dismiss_spare_workers(struct qd_run *run)
{
	for (struct qd_worker *worker = run->workers + run->options->workers - 1;
	     run->connected > 1 && worker > run->workers; worker--)
		if (worker->queue && !worker->is_busy &&
		    (run->connected > run->limits.workers ||
		     qd_deadline_left_ms(worker->idle_deadline) == 0))
			qd_run_dismiss(worker);
}

int qd_run_govern(struct qd_run *run, struct qd_error *error)
{
	const struct qd_work_options *options = run->options;
	int rc;

	run->limits = (struct qd_work_limits){ .workers = run->ceiling,
		                               .batch = options->batch,
		                               .look_ms = QD_WAIT_FOREVER };
	if (!options->governor)
		return 0;
	rc = options->governor->limit(options->handler_context, run->busy, &run->limits, error);
	if (run->limits.ends_rest)
		qd_run_end_rest(run);
	dismiss_spare_workers(run);
	return rc;
}

static int connect_worker(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	const char *qmgr = qd_qmgr_directory(run->workers[0].attempt.connection);
	int rc = qd_connect(qmgr, 0, &worker->attempt.connection, error);

	if (rc == 0)
		rc = qd_open(worker->attempt.connection, run->opened_name, QD_OPEN_INPUT_SHARED,
		             &worker->queue, error);
	run->connected += rc == 0;
	worker->idle_deadline = qd_deadline_after(IDLE_MS);
	return rc;
}

int qd_run_find_idle_worker(struct qd_run *run, struct qd_worker **found, struct qd_error *error)
{
	bool has_idle = run->connected > run->busy;
	struct qd_worker *worker = run->workers;
	int rc;

	while (worker->is_busy || (has_idle && !worker->queue)) /* C2 */
		worker++;
	*found = worker;
	rc = has_idle ? 0 : connect_worker(worker, error);
	if (!run->options->governor ||
	    (rc != QD_RC_OBJECT_IN_USE && rc != QD_RC_MAX_CONNS_LIMIT_REACHED))
		return rc;
	/* A governor's limit is only a limit, so the run goes on with those that it has. */
	qd_run_dismiss(worker);
	*found = NULL;
	run->ceiling = run->connected;
	qd_work_note(run->options, "cannot add worker %zu: %s", run->connected + 1, error->text);
	return 0;
}

/* C3 */
static bool has_unheard_failure(const struct qd_run *run)
{
	size_t unseen = run->busy;

	for (const struct qd_worker *worker = run->workers; unseen > 0; worker++) {
		if (worker->is_busy && worker->has_finished &&
		    worker->attempt.verdict != QD_VERDICT_DONE)
			return true;
		unseen -= worker->is_busy;
	}
	return false;
}

int qd_run_admit(struct qd_worker *worker, struct qd_error *error)
{
	const struct qd_work_options *options = worker->run->options;
	bool is_admitted = false;
	int rc = 0;

	if (!options->governor)
		return 0;
	if (!has_unheard_failure(worker->run))
		rc = options->governor->admit(options->handler_context, &worker->attempt,
		                              &is_admitted, error);
	if (!is_admitted)
		worker->attempt.batch.count = 0;
	return rc;
}

void qd_run_observe(struct qd_worker *worker)
{
	const struct qd_work_options *options = worker->run->options;

	if (!options->governor)
		return;
	worker->idle_deadline = qd_deadline_after(IDLE_MS);
	options->governor->observe(options->handler_context, &worker->attempt);
}
