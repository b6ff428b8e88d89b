/*
 * handler.c - a run of the dead-letter handler: its passes, its batches and its commits.
 *
 * R1  A run starts with small units of work, so that the breaker can trip before much has moved.
 * R2  In a run that waits for ever, a table with AGE gets a new pass every RETRYINT.
 */
#include "dlq/handler.h"

#include "base/clock.h"
#include "base/os.h"

#define FIRST_BATCH 64
#define FULL_BATCH 4096
#define PASS_INTERVAL_MIN_MS 1000

static void start_pass(struct qd_dlq *dlq)
{
	const struct qd_rules *rules = dlq->options->rules;
	bool repeats = rules->tests_age && dlq->options->wait_ms == QD_WAIT_FOREVER;

	qd_seq_set_free(&dlq->passed);
	dlq->next_pass_deadline = qd_deadline_after(
		repeats ? QD_MAX(rules->retry_interval_ms, PASS_INTERVAL_MIN_MS) : QD_WAIT_FOREVER);
}

int qd_dlq_open(struct qd_connection *connection, struct qd_queue *queue,
                const struct qd_dlq_options *options, struct qd_dlq **dlq, struct qd_error *error)
{
	struct qd_queue_status status;
	int rc = qd_inquire(queue, &status, error);

	*dlq = NULL;
	if (rc != 0)
		return rc;
	*dlq = qd_os_allocate(sizeof(**dlq));
	if (!*dlq)
		return qd_fail_memory(error);
	**dlq = (struct qd_dlq){
		.connection = connection,
		.queue = queue,
		.options = options,
		.start_seq = status.enqueued + 1,
		.deadline = qd_deadline_after(options->max_time_ms > 0 ? options->max_time_ms
		                                                       : QD_WAIT_FOREVER),
		.breaker.watched_seq = status.enqueued,
		.batch_limit = FIRST_BATCH,
		.committed.not_due = options->wait_ms == 0 ? status.delayed : 0,
	};
	start_pass(*dlq);
	return 0;
}

void qd_dlq_close(struct qd_dlq *dlq)
{
	if (!dlq)
		return;
	qd_audit_close(dlq->audit);
	qd_close(dlq->breaker.watch);
	qd_dlq_reset_targets(dlq, true);
	qd_seq_set_free(&dlq->passed);
	qd_buffer_free(&dlq->standings);
	qd_buffer_free(&dlq->targets);
	qd_buffer_free(&dlq->copies);
	qd_buffer_free(&dlq->descriptors);
	qd_os_free(dlq);
}

/* ---- Fetching ---- */

static int accept_unseen(void *context, const struct qd_message *message, bool *accept,
                         struct qd_error *error)
{
	const struct qd_dlq *dlq = context;
	const struct qd_get_options *selection = dlq->selection;

	*accept = !qd_seq_set_has(&dlq->passed, message->seq);
	if (!*accept || !selection->filter)
		return 0;
	return selection->filter(selection->filter_context, message, accept, error);
}

static int get(struct qd_dlq *dlq, unsigned flags, int64_t wait_ms, struct qd_batch *batch,
               struct qd_error *error)
{
	struct qd_get_options options = *dlq->selection;

	/* A death here is never the message's fault. */
	options.flags = flags;
	options.wait_ms = wait_ms;
	options.max_count =
		QD_MIN(options.max_count > 0 ? options.max_count : SIZE_MAX, dlq->batch_limit);
	if (dlq->options->wait_ms == 0)
		options.before_seq = dlq->start_seq;
	if (!qd_seq_set_is_empty(&dlq->passed)) {
		options.filter = accept_unseen;
		options.filter_context = dlq;
	}
	return qd_get_batch(dlq->queue, &options, batch, error);
}

/* R2.  A pass is always finished before the next one starts. */
static int get_across_passes(struct qd_dlq *dlq, struct qd_batch *batch, struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(dlq->selection->wait_ms);
	unsigned flags = 0;

	for (;;) {
		int64_t wait_ms = qd_deadline_left_ms(QD_MIN(deadline, dlq->next_pass_deadline));
		int rc = get(dlq, flags, wait_ms, batch, error);

		if (rc != QD_RC_NO_MSG_AVAILABLE || deadline <= dlq->next_pass_deadline)
			return rc;
		start_pass(dlq);
		flags = QD_GET_FROM_START;
	}
}

int qd_dlq_fetch(struct qd_dlq *dlq, const struct qd_get_options *options, struct qd_batch *batch,
                 struct qd_error *error)
{
	struct qd_error tripped;
	int rc = qd_dlq_pause(dlq, error);

	*batch = (struct qd_batch){ 0 };
	dlq->selection = options;
	if (rc == 0)
		rc = get_across_passes(dlq, batch, error);
	/* After the get, so that nothing is handled which the breaker has not seen. */
	if ((rc != 0 && rc != QD_RC_NO_MSG_AVAILABLE) || qd_dlq_watch_arrivals(dlq, &tripped) == 0)
		return rc;
	for (size_t i = 0; i < batch->count; i++)
		(void)qd_release(dlq->queue, &batch->messages[i], error);
	*error = tripped;
	return error->reason;
}

/* ---- Handling and committing ---- */

int qd_dlq_handle(struct qd_dlq *dlq, struct qd_batch *batch, bool *must_commit,
                  struct qd_error *error)
{
	bool is_starting = dlq->batch_limit < FULL_BATCH && dlq->breaker.redriven < FULL_BATCH;
	int rc = dlq->audit ? 0
	                    : qd_audit_open(dlq->connection, qd_queue_name(dlq->queue), &dlq->audit,
	                                    error);

	*must_commit = false;
	if (rc == 0)
		rc = qd_dlq_handle_batch(dlq, batch, must_commit, error);
	/* Where one batch was cut short the next may be too, and giving back costs time. */
	dlq->batch_limit =
		*must_commit ? batch->count + 1 : QD_MIN(2 * dlq->batch_limit, FULL_BATCH);
	*must_commit |= is_starting || qd_dlq_has_many_targets(dlq); /* R1 */
	return rc;
}

int qd_dlq_commit(struct qd_dlq *dlq, struct qd_error *error)
{
	int rc =
		dlq->audit ? qd_audit_commit(dlq->audit, error) : qd_commit(dlq->connection, error);

	if (rc != 0)
		return rc;
	for (size_t i = 0; i < QD_DLQ_OUTCOME_COUNT; i++)
		dlq->committed.outcomes[i] += dlq->uncommitted.outcomes[i];
	if (dlq->uncommitted.last_failure.reason != 0)
		dlq->committed.last_failure = dlq->uncommitted.last_failure;
	dlq->uncommitted = (struct qd_dlq_totals){ 0 };
	qd_dlq_reset_targets(dlq, qd_dlq_has_many_targets(dlq));
	return 0;
}

void qd_dlq_abandon(struct qd_dlq *dlq)
{
	if (dlq->audit)
		qd_audit_forget(dlq->audit);
	dlq->uncommitted = (struct qd_dlq_totals){ 0 };
}

const struct qd_dlq_totals *qd_dlq_totals(const struct qd_dlq *dlq)
{
	return &dlq->committed;
}
