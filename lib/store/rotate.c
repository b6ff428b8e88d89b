/*
 * rotate.c - give back a log's dead space by replacing it with its next generation.
 *
 * The bulk of the copying is done outside the commit lock (copy.c).  Under it come a checkpoint,
 * the last of the copying, and the swap, which whoever loads the queue next can finish (load.c).
 *
 * W1  At the swap the journal holds nothing for the old log, and the new one is whole and synced.
 * W2  Claims, room and cursors outlive the swap.  Prepared work cannot, so it puts rotation off.
 */
#include "store/append.h"
#include "store/checkpoint.h"
#include "store/compress.h"
#include "store/copy.h"
#include "store/history.h"
#include "store/lock.h"
#include "store/owners.h"

/* Passes outside the lock, if the queue is so busy that each leaves much for the next. */
#define PASSES_MAX 4

static int complete(struct qd_copy *copy, struct qd_error *error)
{
	const struct qd_totals *old = qd_totals_of(&copy->queue->index);
	struct qd_log_header header = {
		.first_seq = copy->next_seq,
		.created_ns = qd_os_wall_ns(),
		.last_put_ms = old->last_put_ms,
		.last_get_ms = old->last_get_ms,
		.proven = qd_totals_of(&copy->index)->log_end,
	};

	return qd_log_complete(copy->queue->store, &copy->log, &header, copy->may_spend, error);
}

static int copy_bulk(struct qd_copy *copy, struct qd_error *error)
{
	int reason = 0;

	for (unsigned pass = 0; reason == 0 && pass < PASSES_MAX; pass++) {
		uint64_t before = qd_totals_of(&copy->index)->log_end;

		reason = qd_copy_pass(copy, error);
		if (reason != 0 || qd_totals_of(&copy->index)->log_end - before <=
		                           copy->queue->store->limits.inline_bytes)
			break;
		/* So that little is left to sync under the lock. */
		reason = complete(copy, error);
	}
	return reason;
}

/* Gives the new index what no log records. */
static int hand_on(struct qd_index *old, struct qd_index *next, struct qd_error *error)
{
	const struct qd_totals *from;
	struct qd_totals *to;

	qd_runs_pass_time(old, qd_wall_ms());
	qd_owners_copy(old, next);
	from = qd_totals_of(old);
	to = qd_totals_of(next);
	qd_index_begin(next);
	to->lineage = from->lineage;
	to->returns = from->returns;
	to->last_put_ms = from->last_put_ms;
	to->last_get_ms = from->last_get_ms;
	memcpy(next->header->returns, old->header->returns, sizeof(next->header->returns));
	qd_index_end(next);
	if (old->fault != 0)
		return qd_index_result(old, error);
	atomic_store(&next->header->status, QD_INDEX_READY);
	return qd_index_result(next, error);
}

static int retire_log(struct qd_store_queue *queue, const struct qd_history_policy *policy,
                      struct qd_error *error)
{
	const struct qd_totals *totals = qd_totals_of(&queue->index);
	struct qd_seal seal = qd_seal_of(totals);

	return qd_history_offer(queue->store, &queue->log, totals->log_end, &seal, policy, error);
}

static int refuse_prepared(const struct qd_store_queue *queue, struct qd_error *error)
{
	if (qd_totals_of(&queue->index)->holdings[QD_HOLDING_PREPARED] == 0)
		return 0;
	return qd_fail(error, QD_RC_OBJECT_IN_USE, "%s has a prepared unit of work",
	               queue->log.queue);
}

static int swap_locked(struct qd_copy *copy, const struct qd_history_policy *policy,
                       bool *has_begun, struct qd_error *error)
{
	struct qd_store_queue *queue = copy->queue;
	const char *name = queue->log.queue;
	int reason = qd_queue_catch_up(queue, error);

	copy->is_locked = true;
	if (reason == QD_STALE)
		return qd_fail(error, QD_RC_OBJECT_IN_USE, "%s changed while it was compacted",
		               name);
	if (reason == 0)
		reason = refuse_prepared(queue, error);
	if (reason == 0)
		reason = qd_checkpoint_locked(queue->store, error);
	if (reason == 0)
		reason = qd_copy_pass(copy, error);
	if (reason == 0)
		reason = hand_on(&queue->index, &copy->index, error);
	if (reason == 0)
		reason = complete(copy, error);
	if (reason == 0)
		reason = retire_log(queue, policy, error);
	if (reason != 0)
		return reason;
	/* Those who sleep would keep the old log open, and its space with it. */
	qd_queue_signal(queue, QD_AWAIT_MESSAGE);
	qd_queue_signal(queue, QD_AWAIT_ROOM);
	*has_begun = true;
	atomic_store(&queue->index.header->status, QD_INDEX_SWAPPING);
	if (qd_os_rename(queue->store->queues, qd_file_name_of(name, QD_NEXT_SUFFIX).text,
	                 qd_file_name_of(name, QD_LOG_SUFFIX).text) < 0)
		return qd_fail_system(error, "cannot install the new log of %s", name);
	return 0;
}

static int swap(struct qd_copy *copy, const struct qd_history_policy *policy, bool *has_begun,
                struct qd_error *error)
{
	struct qd_store *store = copy->queue->store;
	int reason = qd_mutex_lock(store, &store->state->checkpoint, error);

	if (reason != 0)
		return reason;
	/* This one does the bulk, and leaves little for the one under the commit lock. */
	reason = qd_checkpoint_locked(store, error);
	if (reason == 0)
		reason = qd_commit_lock(store, error);
	if (reason == 0) {
		reason = swap_locked(copy, policy, has_begun, error);
		qd_commit_unlock(store);
	}
	qd_mutex_unlock(&store->state->checkpoint);
	return reason;
}

static int rotate(struct qd_store_queue *queue, const struct qd_history_policy *policy,
                  struct qd_error *error)
{
	struct qd_error ignored;
	bool has_begun = false;
	struct qd_copy copy;
	int reason = qd_copy_begin(queue, &copy, error);
	int loaded;

	if (reason == 0)
		reason = copy_bulk(&copy, error);
	if (reason == 0)
		reason = swap(&copy, policy, &has_begun, error);
	qd_copy_end(&copy, has_begun);
	if (!has_begun)
		return reason;
	loaded = qd_queue_load(queue, false, reason == 0 ? error : &ignored);
	queue->chores &= ~(unsigned)QD_CHORE_ROTATE;
	return reason != 0 ? reason : loaded;
}

static int rotate_if_worthwhile(struct qd_store_queue *queue,
                                const struct qd_history_policy *policy, bool force,
                                struct qd_error *error)
{
	int reason = qd_queue_reap(queue, QD_REAP_EVERYONE, error);
	const struct qd_totals *totals;

	if (reason != 0)
		return reason;
	if (queue->chores & QD_CHORE_ROTATE)
		return rotate(queue, policy, error);
	/* A log that holds only copies has nothing to lose. */
	totals = qd_totals_of(&queue->index);
	if (!force || totals->high_time_ns == 0)
		return 0;
	reason = refuse_prepared(queue, error);
	return reason != 0 ? reason : rotate(queue, policy, error);
}

/* Compressing comes before HISTSIZE is applied, and after all else that lets logs go. */
static int compress_cold_logs(struct qd_store_queue *queue, const struct qd_history_policy *policy,
                              bool force, struct qd_error *error)
{
	struct qd_history_policy of_any_size = { .kind = policy->kind, .age_ms = policy->age_ms };
	int reason = qd_history_prune(queue->store, &queue->log, &of_any_size, error);

	if (reason != 0)
		return reason;
	return qd_history_compress(queue->store, &queue->log,
	                           queue->log.generation - (force ? 0 : 1), error);
}

static int rotate_as_keeper(struct qd_store_queue *queue, const struct qd_history_policy *policy,
                            bool force, struct qd_error *error)
{
	uint64_t generation = queue->log.generation;
	int reason = rotate_if_worthwhile(queue, policy, force, error);
	struct qd_error ignored;
	int pruned;

	if (reason != 0)
		return reason;
	if (force || queue->log.generation != generation)
		reason = compress_cold_logs(queue, policy, force, error);
	pruned =
		qd_history_prune(queue->store, &queue->log, policy, reason == 0 ? error : &ignored);
	return reason != 0 ? reason : pruned;
}

int qd_store_rotate(struct qd_store_queue *queue, const struct qd_history_policy *policy,
                    bool force, struct qd_error *error)
{
	int reason = qd_queue_keep(queue, force ? queue->store->patience_ms : 0, error);

	if (reason == 0) {
		reason = rotate_as_keeper(queue, policy, force, error);
		qd_queue_let_go(queue);
	}
	return reason == QD_RC_OBJECT_IN_USE && !force ? 0 : reason;
}
