/*
 * take.c - choose the messages of the next attempt.
 *
 * T1  A message that has been backed out, or was in a batch that failed, goes alone.
 * T2  A trial is one message.  Since a failed one counts no backout, trials move on to the next
 *     message once one has had as many as would have set it aside.
 * T3  A group is never narrowed: it is one attempt, and has one fate.
 * T4  What the gate drops or sets aside is committed by itself, since an attempt may fail.
 */
#include "work/run.h"

#include "format/group.h"

#define TRIAL_CHOICES_MAX 1024

static int filter(void *context, const struct qd_message *message, bool *accept,
                  struct qd_error *error)
{
	const struct qd_run *run = context;
	const struct qd_get_options *selection = &run->options->selection;

	*accept = !qd_returns_is_resting(&run->returns, message->seq);
	if (!*accept || !selection->filter)
		return 0;
	return selection->filter(selection->filter_context, message, accept, error);
}

/* Narrows the batch to count messages from first, and gives the others back. */
static int keep(struct qd_worker *worker, size_t first, size_t count, struct qd_error *error)
{
	struct qd_batch *batch = &worker->attempt.batch;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < batch->count; i++) {
		if (i >= first && i < first + count)
			continue;
		rc = qd_gate_withdraw(&worker->lane, batch, i, error);
		if (rc == 0)
			rc = qd_release(worker->queue, &batch->messages[i], error);
	}
	*batch = (struct qd_batch){ batch->messages + first, count };
	return rc;
}

/* T4 */
static int get_through_gate(struct qd_worker *worker, const struct qd_get_options *options,
                            struct qd_error *error)
{
	struct qd_lane *lane = &worker->lane;
	int rc;

	qd_gate_end_unit(lane, false);
	lane->gate = &worker->run->gate;
	lane->connection = worker->attempt.connection;
	lane->queue = worker->queue;
	lane->takes_one_per_key = worker->is_trial;
	rc = qd_gate_get(lane, options, &worker->attempt.batch, error);
	if (rc != 0 || (worker->attempt.batch.count > 0 && lane->duplicates + lane->set_aside == 0))
		return rc;
	rc = keep(worker, 0, 0, error);
	if (rc == 0)
		rc = qd_gate_record(lane, error);
	if (rc == 0)
		rc = qd_commit(lane->connection, error);
	qd_gate_end_unit(lane, rc == 0);
	return rc;
}

/* The batch may be empty, though the queue is not. */
static int get(struct qd_worker *worker, size_t max_count, int64_t wait_ms, struct qd_error *error)
{
	struct qd_run *run = worker->run;
	struct qd_batch *batch = &worker->attempt.batch;
	struct qd_get_options options = run->options->selection;
	int rc;

	options.max_count = max_count;
	options.wait_ms = wait_ms;
	options.flags |= max_count == 1 && !worker->is_trial && !run->options->forgives_death
	                         ? QD_GET_COUNT_DEATH
	                         : 0;
	if (worker->must_look_back)
		options.flags |= QD_GET_FROM_START;
	worker->must_look_back = false;
	if (run->returns.resting > 0) {
		options.filter = filter;
		options.filter_context = run;
	}
	rc = get_through_gate(worker, &options, error);
	worker->group_seq = 0;
	worker->followers = 0;
	worker->group_count = batch->count;
	if (rc == 0 && (options.flags & QD_GET_LOGICAL_ORDER) &&
	    qd_message_is_grouped(batch->messages))
		worker->group_seq = batch->messages[0].seq;
	return rc;
}

/* T2 */
static int take_trial(struct qd_worker *worker, int64_t wait_ms, struct qd_error *error)
{
	uint32_t threshold;
	size_t passed;
	int rc = qd_run_threshold(worker, &threshold, error);

	if (rc != 0)
		return rc;
	passed = (size_t)(worker->run->breaker.failed_trials / threshold % TRIAL_CHOICES_MAX);
	rc = get(worker, passed + 1, wait_ms, error);
	if (rc == 0 && worker->group_seq != 0) /* T3 */
		return qd_run_take_again(worker, error);
	if (rc != 0 || worker->attempt.batch.count == 0)
		return rc;
	return keep(worker, passed % worker->attempt.batch.count, 1, error);
}

/* T1.  A message that turns out to be alone is got again, so that a death counts against it. */
static int take_batch(struct qd_worker *worker, size_t max_count, int64_t wait_ms,
                      struct qd_error *error)
{
	struct qd_batch *batch = &worker->attempt.batch;
	size_t fresh = 0;
	int rc = get(worker, max_count, wait_ms, error);

	if (rc != 0 || batch->count == 0 || max_count == 1 || worker->group_seq != 0) /* T3 */
		return rc;
	while (fresh < batch->count && batch->messages[fresh].backout_count == 0)
		fresh++;
	if (fresh > 1)
		return keep(worker, 0, fresh, error);
	rc = qd_back_out(worker->attempt.connection, 0, error);
	return rc != 0 ? rc : get(worker, 1, 0, error);
}

/* The queue manager enforces BOTHRESH itself, but not the default that stands in for it. */
static int retire_if_worn_out(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_batch *batch = &worker->attempt.batch;
	uint32_t threshold;
	int rc;

	if (batch->messages[0].backout_count < QD_WORK_DEFAULT_THRESHOLD)
		return 0;
	rc = qd_run_threshold(worker, &threshold, error);
	if (rc != 0 || batch->messages[0].backout_count < threshold)
		return rc;
	rc = worker->group_seq != 0 ? qd_run_take_again(worker, error) : 0;
	if (rc == 0)
		rc = qd_run_retire(worker, error);
	batch->count = 0;
	return rc == QD_RC_NO_MSG_AVAILABLE ? 0 : rc;
}

int qd_run_take(struct qd_worker *worker, size_t max_count, int64_t wait_ms, bool *is_dry,
                struct qd_error *error)
{
	struct qd_run *run = worker->run;
	struct qd_batch *batch = &worker->attempt.batch;
	int rc = worker->is_trial
	                 ? take_trial(worker, wait_ms, error)
	                 : take_batch(worker, run->suspects > 0 ? 1 : max_count, wait_ms, error);

	*is_dry = rc == QD_RC_NO_MSG_AVAILABLE;
	if (*is_dry) {
		run->suspects = 0;
		batch->count = 0;
		return 0;
	}
	if (rc != 0 || batch->count == 0)
		return rc;
	if (run->suspects > 0 && batch->messages[0].backout_count == 0)
		run->suspects--;
	return retire_if_worn_out(worker, error);
}

int qd_run_take_again(struct qd_worker *worker, struct qd_error *error)
{
	struct qd_attempt *attempt = &worker->attempt;
	struct qd_get_options options = { .seq = worker->group_seq, .max_count = 1 };
	int rc;

	if (worker->group_seq != 0)
		options.flags = worker->run->options->selection.flags;
	else
		options.seq = attempt->batch.messages[0].seq;
	worker->group_count = 1;
	rc = qd_back_out(attempt->connection, 0, error);
	return rc != 0 ? rc : qd_get_batch(worker->queue, &options, &attempt->batch, error);
}

int qd_run_take_members(struct qd_worker *worker, size_t max_count, struct qd_error *error)
{
	const struct qd_get_options options = { .flags = worker->run->options->selection.flags,
		                                .max_count = max_count };
	int rc = qd_get_batch(worker->queue, &options, &worker->attempt.batch, error);

	worker->group_count += worker->attempt.batch.count;
	return rc;
}
