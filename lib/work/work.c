/*
 * work.c - the loop that keeps workers busy, and decides when a run is over.
 *
 * W1  A worker is a connection.  It belongs to the calling thread, but for the time that a thread
 *     of its own runs the handler and commits a success.  So commits overlap and share syncs.
 * W2  Only the calling thread takes messages and sends them back, so it cannot meet one again
 *     before it knows what became of it, and the run's state needs no lock.
 * W3  Only the first worker waits for longer than a slice, and only while none is busy.  It has
 *     the caller's connection, which the caller can interrupt.
 * W4  While a governor says that attempts are failing, what rests wakes only when there is nothing
 *     else.  So no number of messages that always fail can keep the others from their turn.
 */
#include "work/run.h"

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "base/thread.h"
#include "format/duration.h"

#include <inttypes.h>

/* ---- Workers ---- */

/* Hands over the rest of a group, a batch at a time, for as long as all goes well. */
static int finish_group(struct qd_worker *worker)
{
	const struct qd_work_options *options = worker->run->options;
	struct qd_attempt *attempt = &worker->attempt;
	int rc = 0;

	while (rc == 0 && attempt->verdict == QD_VERDICT_DONE &&
	       qd_group_is_under_way(worker->queue)) {
		rc = qd_run_take_members(worker, options->batch, &worker->error);
		worker->followers += attempt->batch.count;
		if (rc == 0)
			rc = options->handler(options->handler_context, attempt, &worker->error);
	}
	if (rc != QD_RC_NO_MSG_AVAILABLE)
		return rc;
	qd_attempt_judge(attempt, QD_VERDICT_LATER, "a member of the group has gone");
	return 0;
}

static void *run_attempt(void *context)
{
	struct qd_worker *worker = context;
	struct qd_run *run = worker->run;
	struct qd_attempt *attempt = &worker->attempt;

	worker->rc = run->options->handler(run->options->handler_context, attempt, &worker->error);
	if (worker->rc == 0)
		worker->rc = finish_group(worker);
	if (worker->rc == 0 && attempt->verdict == QD_VERDICT_DONE)
		worker->rc = qd_gate_record(&worker->lane, &worker->error);
	if (worker->rc == 0 && attempt->verdict == QD_VERDICT_DONE)
		worker->rc = qd_commit(attempt->connection, &worker->error);
	worker->has_finished = true;
	run->finishes++;
	qd_os_wake(&run->finishes, 1);
	return NULL;
}

static int start_attempt(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	size_t count = worker->attempt.batch.count;
	int rc;

	worker->attempt.verdict = QD_VERDICT_DONE;
	worker->attempt.source = worker->queue;
	worker->attempt.reason = 0;
	worker->attempt.has_put = false;
	qd_buffer_clear(&worker->attempt.detail);
	worker->has_finished = false;
	rc = qd_thread_start(&worker->thread, run_attempt, worker, error);
	if (rc != 0)
		return rc;
	worker->is_busy = true;
	run->busy++;
	run->handed_over += count;
	qd_pacer_spend(&run->pacer, count);
	return 0;
}

/* Leaves the worker with an empty unit of work, whatever has happened. */
static void make_idle(struct qd_worker *worker)
{
	struct qd_error ignored;

	(void)qd_back_out(worker->attempt.connection, 0, &ignored);
	qd_gate_end_unit(&worker->lane, false);
	if (worker->is_trial)
		qd_breaker_end_trial(worker->attempt.connection, worker->run->queue_name);
	worker->is_trial = false;
}

static int end_attempt(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	int rc;

	pthread_join(worker->thread, NULL);
	worker->is_busy = false;
	run->busy--;
	run->handed_over += worker->followers;
	qd_pacer_spend(&run->pacer, worker->followers);
	run->wait_deadline = qd_deadline_after(run->options->wait_ms);
	rc = worker->rc;
	if (rc == 0)
		rc = qd_run_settle(worker, error);
	else
		*error = worker->error;
	if (rc == 0)
		qd_run_observe(worker);
	make_idle(worker);
	return rc;
}

/* ---- The circuit ---- */

static int fail_open(const struct qd_run *run, int64_t cooling_ms, struct qd_error *error)
{
	int64_t seconds = (cooling_ms + QD_MS_PER_SECOND - 1) / QD_MS_PER_SECOND;
	char left[QD_DURATION_TEXT_BYTES];

	qd_error_set(error, QD_RC_CIRCUIT_OPEN,
	             "the circuit of %s is open after %" PRIu64 " failure%s in a row",
	             run->queue_name, run->breaker.failures, qd_plural(run->breaker.failures));
	if (cooling_ms > 0)
		qd_error_append(error, "; the next trial is due in %s",
		                qd_duration_format(seconds * QD_MS_PER_SECOND, left));
	return QD_RC_CIRCUIT_OPEN;
}

static int read_breaker(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_run *run = worker->run;

	if (run->options->breaker.failures == 0)
		return 0;
	return qd_breaker_read(worker->attempt.connection, run->queue_name, &run->breaker, error);
}

/* Another run may have ended its trial between our first look and our taking the lock. */
static int begin_trial(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_connection *connection = worker->attempt.connection;
	struct qd_run *run = worker->run;
	int64_t opened_ms = run->breaker.opened_ms;
	int rc = qd_breaker_begin_trial(connection, run->queue_name, error);

	if (rc != 0)
		return rc == QD_RC_OBJECT_IN_USE ? 0 : rc;
	worker->is_trial = true;
	rc = read_breaker(worker, error);
	if (rc != 0 || run->breaker.opened_ms > opened_ms)
		make_idle(worker);
	return rc;
}

/* Sets *may_take if the circuit is closed, or if the worker is to make a trial. */
static int consult_breaker(struct qd_worker *worker, bool *may_take, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	int64_t patience_ms = qd_shorter_wait_ms(qd_deadline_left_ms(run->wait_deadline),
	                                         qd_deadline_left_ms(run->end_deadline));
	int64_t cooling_ms;
	int rc = read_breaker(worker, error);

	*may_take = run->breaker.opened_ms == 0;
	if (rc != 0 || *may_take || run->busy > 0)
		return rc;
	cooling_ms = qd_breaker_cooling_ms(&run->breaker, run->options->breaker.cooldown_ms);
	if (cooling_ms == 0 && !run->has_failed_trial)
		rc = begin_trial(worker, error);
	run->has_failed_trial = false;
	*may_take = worker->is_trial;
	if (rc == 0 && !*may_take && patience_ms != QD_WAIT_FOREVER && patience_ms <= cooling_ms)
		return fail_open(run, cooling_ms, error);
	return rc;
}

/* ---- Taking ---- */

/* Without a wait or a governor, a run leaves what rests to the next run. */
static int64_t wake_rested(struct qd_run *run)
{
	if (run->options->wait_ms == 0 && !run->options->governor)
		return QD_WAIT_FOREVER;
	if (run->limits.is_failing && run->returns.resting > 0) { /* W4 */
		qd_returns_restart_rest(&run->returns);
		return 0;
	}
	if (qd_returns_rest_left_ms(&run->returns) == 0)
		qd_run_end_rest(run);
	return qd_returns_rest_left_ms(&run->returns);
}

/* A long wait with the trial's lock would keep other runs from making one. */
static int64_t choose_wait_ms(const struct qd_worker *worker)
{
	struct qd_run *run = worker->run;
	int64_t wait_ms =
		qd_shorter_wait_ms(qd_deadline_left_ms(run->wait_deadline), wake_rested(run));

	if (run->busy > 0 || worker->is_trial)
		wait_ms = qd_shorter_wait_ms(wait_ms, QD_WORK_SLICE_MS); /* W3 */
	wait_ms = qd_shorter_wait_ms(wait_ms, run->limits.look_ms);
	return qd_shorter_wait_ms(wait_ms, qd_deadline_left_ms(run->end_deadline));
}

/* Another run may have opened the circuit while this one waited. */
static int look_again(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	int rc = read_breaker(worker, error);

	if (run->breaker.opened_ms != 0 && !worker->is_trial)
		worker->attempt.batch.count = 0;
	return rc;
}

/* A governed run that has been getting on gives what rests another try before it ends. */
static void face_dry_queue(struct qd_run *run, int64_t *pause_ms)
{
	bool would_end = run->busy == 0 && qd_deadline_left_ms(run->wait_deadline) == 0;

	if (run->options->governor && run->returns.resting > 0 &&
	    (run->limits.is_failing || (would_end && run->has_progressed))) { /* W4 */
		qd_run_end_rest(run);
		*pause_ms = 0;
	} else if (would_end && !qd_gate_is_blocked(&run->gate)) {
		run->is_over = true;
	}
}

/* *pause_ms is how long there is nothing to do, unless an attempt ends first. */
static int take(struct qd_worker *worker, size_t max_count, int64_t *pause_ms,
                struct qd_error *error)
{
	struct qd_run *run = worker->run;
	const struct qd_work_options *options = run->options;
	int64_t wait_ms = QD_WAIT_FOREVER;
	bool is_dry = false;
	int rc = options->supply
	                 ? options->supply(options->handler_context, worker->queue, &wait_ms, error)
	                 : 0;

	wait_ms = qd_shorter_wait_ms(wait_ms, choose_wait_ms(worker));
	if (rc == 0)
		rc = qd_run_take(worker, max_count, wait_ms, &is_dry, error);
	*pause_ms = is_dry && wait_ms == 0 ? QD_WORK_SLICE_MS : 0;
	if (rc == 0 && wait_ms != 0)
		rc = look_again(worker, error);
	if (rc == 0 && worker->attempt.batch.count > 0)
		rc = qd_run_admit(worker, error);
	if (rc == 0 && worker->attempt.batch.count > 0)
		rc = start_attempt(worker, error);
	if (!worker->is_busy)
		make_idle(worker);
	if (is_dry)
		face_dry_queue(run, pause_ms);
	return rc;
}

/* So that a slow rate does not pause only to find the queue dry. */
static bool is_known_dry(const struct qd_run *run)
{
	struct qd_queue_status status;
	struct qd_error ignored;

	return run->busy == 0 && qd_deadline_left_ms(run->wait_deadline) == 0 &&
	       qd_inquire(run->workers[0].queue, &status, &ignored) == 0 && status.ready == 0;
}

static int find_work(struct qd_run *run, int64_t *pause_ms, struct qd_error *error)
{
	const struct qd_work_options *options = run->options;
	uint64_t wanted = options->limit > 0
	                          ? options->limit - QD_MIN(options->limit, run->handed_over)
	                          : UINT64_MAX;
	int64_t now_ns = qd_os_monotonic_ns();
	struct qd_worker *worker;
	bool may_take = false;
	int rc = qd_run_govern(run, error);

	/* A batch that fails gives its share of the limit back, so the last must end first. */
	run->is_over = run->limits.ends_run || qd_deadline_left_ms(run->end_deadline) == 0 ||
	               (wanted == 0 && run->busy == 0);
	if (rc != 0 || run->is_over || wanted == 0 || run->busy >= run->limits.workers)
		return rc;
	if (run->limits.hold_ms != 0) {
		run->is_over = is_known_dry(run);
		*pause_ms = qd_shorter_wait_ms(*pause_ms, run->limits.hold_ms);
		return 0;
	}
	if (qd_pacer_allowance(&run->pacer, now_ns) == 0) {
		run->is_over = is_known_dry(run);
		*pause_ms = qd_shorter_wait_ms(*pause_ms, qd_pacer_delay_ns(&run->pacer, now_ns) /
		                                                  QD_NS_PER_MS);
		return 0;
	}
	rc = qd_run_find_idle_worker(run, &worker, error);
	if (rc == 0 && worker)
		rc = consult_breaker(worker, &may_take, error);
	if (rc != 0 || !may_take)
		return rc;
	return take(worker, (size_t)QD_MIN(wanted, run->limits.batch), pause_ms, error);
}

/* ---- The run ---- */

struct ending {
	int rc; /* the first failure */
	struct qd_error *error;
	int64_t grace_deadline;
};

static void end_with(struct qd_run *run, struct ending *ending, int rc,
                     const struct qd_error *error)
{
	/* An interrupted wait or attempt says less than check_stop will. */
	if (rc == 0 || (ending->rc != 0 && ending->rc != QD_RC_INTERRUPTED))
		return;
	if (ending->rc == 0 || rc != QD_RC_INTERRUPTED)
		*ending->error = *error;
	ending->rc = rc;
	run->is_over = true;
}

static void check_stop(struct qd_run *run, struct ending *ending)
{
	struct qd_error error;
	int rc = run->is_stopping || !run->options->check_stop ? 0
	                                                       : run->options->check_stop(&error);

	if (rc != 0) {
		if (ending->rc == QD_RC_INTERRUPTED)
			ending->rc = 0;
		end_with(run, ending, rc, &error);
		run->is_stopping = true;
		ending->grace_deadline = qd_deadline_after(run->options->grace_ms);
	}
	if (run->is_stopping && qd_deadline_left_ms(ending->grace_deadline) == 0)
		run->is_cancelled = true;
}

static int serve(struct qd_run *run, struct qd_error *error)
{
	struct ending ending = { .error = error };

	for (;;) {
		uint32_t finishes = run->finishes;
		int64_t pause_ms = QD_WORK_SLICE_MS;
		struct qd_error failure;

		check_stop(run, &ending);
		for (struct qd_worker *worker = run->workers;
		     worker < run->workers + run->options->workers; worker++)
			if (worker->is_busy && worker->has_finished)
				end_with(run, &ending, end_attempt(worker, &failure), &failure);
		if (!run->is_over)
			end_with(run, &ending, find_work(run, &pause_ms, &failure), &failure);
		if (run->is_over && run->busy == 0)
			break;
		if (pause_ms > 0)
			(void)qd_os_wait(&run->finishes, finishes, pause_ms * QD_NS_PER_MS);
	}
	check_stop(run, &ending);
	return ending.rc;
}

int qd_work(struct qd_connection *connection, struct qd_queue *queue,
            const struct qd_work_options *options, struct qd_work_totals *totals,
            struct qd_error *error)
{
	int64_t max_time_ms = options->max_time_ms > 0 ? options->max_time_ms : QD_WAIT_FOREVER;
	struct qd_run run = {
		.options = options,
		.totals = totals,
		.queue_name = qd_queue_name(queue),
		.workers = qd_os_allocate(options->workers * sizeof(struct qd_worker)),
		.ceiling = options->workers,
		.connected = 1,
		.gate = { .rules = options->rules,
		          .note = options->note,
		          .note_subject = options->note_subject },
		.pacer.rate = options->rate,
		.end_deadline = qd_deadline_after(max_time_ms),
		.wait_deadline = qd_deadline_after(options->wait_ms),
	};
	int rc;

	*totals = (struct qd_work_totals){ 0 };
	if (!run.workers)
		return qd_fail_memory(error);
	for (size_t i = 0; i < options->workers; i++) {
		run.workers[i].run = &run;
		run.workers[i].attempt = (struct qd_attempt){ .worker = i,
			                                      .queue = run.queue_name,
			                                      .is_cancelled = &run.is_cancelled };
	}
	if (options->governor) {
		run.returns.first_rest_ms = options->retry_delay_ms;
		run.returns.longest_rest_ms = options->max_retry_delay_ms;
	}
	qd_name_copy(run.opened_name, qd_queue_resolution(queue)->object);
	run.workers[0].attempt.connection = connection;
	run.workers[0].queue = queue;
	rc = serve(&run, error);

	for (size_t i = 0; i < options->workers; i++)
		qd_run_dismiss(&run.workers[i]);
	qd_os_free(run.workers);
	totals->gate = run.gate.totals;
	qd_gate_free(&run.gate);
	qd_returns_close(&run.returns, totals);
	return rc;
}
