/*
 * apply.c - bring an index up to date with its log.
 *
 * This is the only way in which a commit reaches an index, whether its committer applies it, or
 * the heir of one who died, or a rebuild.
 *
 * A1  Applying part of a commit and then all of it is the same as applying it once.
 * A2  Nobody uses an index that is behind its log.
 * A3  So a large commit can be applied in turns, between which the other queues are served.
 */
#include "store/apply.h"

#include "store/lock.h"
#include "store/owners.h"

struct application {
	struct qd_index *index;
	const struct qd_log *log;
	struct qd_commit_frame commit;
	int64_t now_ms;
	uint64_t position;
	bool has_consumed;
	bool has_returned;

	/* While a hold is being applied. */
	uint64_t holder;
	uint64_t held_puts;
};

void qd_index_extend(struct qd_index *index, uint64_t end, uint64_t position)
{
	struct qd_totals *totals = qd_totals_of(index);

	qd_index_begin(index);
	totals->log_end = QD_MAX(totals->log_end, end);
	totals->position = QD_MAX(totals->position, position);
	qd_index_end(index);
}

struct qd_commit_frame qd_index_next_commit(const struct qd_index *index, uint64_t offset,
                                            uint32_t flags)
{
	const struct qd_totals *totals = qd_totals_of(index);
	uint64_t last = totals->last_commit;
	struct qd_commit_frame commit = {
		.first_seq = totals->next_seq,
		.time_ns = qd_os_wall_ns(),
		.high_time_ns = totals->high_time_ns,
		.near = totals->near,
		.far = totals->far,
		.epoch = index->store->state->epoch,
		.flags = flags,
	};

	if (!(flags & QD_COMMIT_COPY))
		commit.high_time_ns = QD_MAX(commit.high_time_ns, commit.time_ns);
	if (offset / QD_NEAR_STRETCH_BYTES != last / QD_NEAR_STRETCH_BYTES)
		commit.near = last;
	if (offset / QD_FAR_STRETCH_BYTES != last / QD_FAR_STRETCH_BYTES)
		commit.far = last;
	return commit;
}

/* A3.  Each turn would have to repeat a return, since nothing shows that it has been applied. */
static bool take_turn(struct application *application)
{
	struct qd_store *store = application->index->store;

	if (!application->index->is_shared || application->has_returned)
		return true;
	if (qd_turn_is_over(store))
		return false;
	store->runs_in_turn++;
	return true;
}

static int add_run(struct application *application, struct qd_run run)
{
	struct qd_index *index = application->index;
	bool has_lapsed = !(run.flags & QD_RUN_PERSISTENT) &&
	                  application->commit.epoch != index->store->state->epoch;

	run.position = application->position;
	if (has_lapsed || run.first < qd_totals_of(index)->next_seq)
		return 0;
	if (!take_turn(application))
		return QD_STALE;
	qd_runs_add(index, &run, application->now_ms);
	return 0;
}

/* Consumes or returns whatever is left of a range. */
static int settle(struct application *application, const struct qd_operation *operation)
{
	struct qd_index *index = application->index;
	struct qd_run run;

	for (uint64_t seq = operation->first;
	     seq <= operation->last && qd_runs_next(index, seq, &run) &&
	     run.first <= operation->last;
	     seq = run.last + 1) {
		struct qd_run part = qd_run_slice(&run, seq, operation->last);

		if (!take_turn(application))
			return QD_STALE;
		if (operation->kind == QD_OPERATION_CONSUME) {
			qd_runs_remove(index, &run, &part);
			continue;
		}
		if (operation->reschedules)
			part.schedule = operation->schedule;
		part.schedule.backouts = operation->schedule.backouts;
		part.position = QD_MAX(part.position, application->position);
		qd_runs_return(index, &run, &part, application->now_ms);
	}
	return 0;
}

static int hold_operation(void *context, const struct qd_operation *operation,
                          struct qd_error *error)
{
	struct application *application = context;
	struct qd_index *index = application->index;

	if (operation->kind == QD_OPERATION_RUN) {
		application->held_puts += qd_run_count(operation->run);
		if (operation->run->hashes[QD_FIELD_NAME] != 0)
			qd_owner_hold_name(index, application->holder,
			                   operation->run->hashes[QD_FIELD_NAME]);
	} else if (operation->kind == QD_OPERATION_CONSUME ||
	           operation->kind == QD_OPERATION_RETURN) {
		qd_owner_claim_range(index, application->holder,
		                     (struct qd_range){ operation->first, operation->last }, false);
	}
	return qd_index_result(index, error);
}

static int hold(struct application *application, const struct qd_operation *operation,
                struct qd_error *error)
{
	uint64_t holder = QD_OWNER_PREPARED | operation->id % QD_OWNER_PREPARED;
	int reason;

	application->holder = holder;
	application->held_puts = 0;
	reason = qd_held_operations_walk(application->log, &application->commit, operation->offset,
	                                 hold_operation, application, error);
	if (reason != 0)
		return reason;
	qd_holding_set(application->index, holder, QD_HOLDING_PREPARED, 1);
	qd_holding_set(application->index, holder, QD_HOLDING_WORK, operation->offset);
	qd_holding_set(application->index, holder, QD_HOLDING_ROOM, application->held_puts);
	return 0;
}

/* Nobody may have what it returns before the decision is durable. */
static void release(const struct application *application, uint64_t holder)
{
	struct qd_run run;

	while (qd_owner_next_claim(application->index, holder, 0, &run)) {
		struct qd_run returned = run;

		returned.position = QD_MAX(run.position, application->position);
		qd_runs_return(application->index, &run, &returned, application->now_ms);
	}
	qd_owner_release(application->index, holder, application->now_ms);
}

static int apply_operation(struct application *application, const struct qd_operation *operation,
                           struct qd_error *error)
{
	struct qd_index *index = application->index;
	int reason = 0;

	switch (operation->kind) {
	case QD_OPERATION_RUN:
		reason = add_run(application, *operation->run);
		break;
	case QD_OPERATION_CONSUME:
		if (operation->cause == QD_CAUSE_GOT || operation->cause == QD_CAUSE_SET_ASIDE)
			application->has_consumed = true;
		reason = settle(application, operation);
		break;
	case QD_OPERATION_RETURN:
		application->has_returned = true;
		reason = settle(application, operation);
		break;
	case QD_OPERATION_HOLD:
		reason = hold(application, operation, error);
		break;
	case QD_OPERATION_RELEASE:
		release(application, QD_OWNER_PREPARED | operation->id % QD_OWNER_PREPARED);
		break;
	case QD_OPERATION_DROP:
		atomic_store(&index->header->status, QD_INDEX_DROPPED);
		break;
	default:
		break;
	}
	return reason != 0 ? reason : qd_index_result(index, error);
}

static int walk_to(struct qd_walk *walk, struct qd_bookmark bookmark, struct qd_error *error)
{
	struct qd_operation operation;

	while (bookmark.include != 0) {
		int reason = qd_walk_next(walk, &operation, error);

		if (reason != 0)
			return reason;
		if (operation.kind == 0)
			return qd_log_damaged(walk->log, walk->end, error);
		if (operation.kind != QD_OPERATION_INCLUDE || walk->depth < bookmark.depth)
			continue;
		if (operation.offset == bookmark.include) {
			walk->seq = bookmark.seq;
			break;
		}
		qd_walk_skip(walk, 0);
	}
	return 0;
}

static int apply_commit(struct application *application, struct qd_error *error)
{
	struct qd_index *index = application->index;
	struct qd_bookmark bookmark = qd_totals_of(index)->bookmark;
	struct qd_operation operation;
	struct qd_walk walk;
	int reason;

	qd_walk_start(&walk, application->log, &application->commit);
	reason = walk_to(&walk, bookmark, error);
	while (reason == 0) {
		reason = qd_walk_next(&walk, &operation, error);
		if (operation.kind == 0)
			break;
		if (operation.kind == QD_OPERATION_INCLUDE)
			bookmark = (struct qd_bookmark){ operation.offset, walk.depth, walk.seq };
		else
			reason = apply_operation(application, &operation, error);
	}
	qd_walk_end(&walk);
	if (reason == QD_STALE) {
		qd_index_begin(index);
		qd_totals_of(index)->bookmark = bookmark;
		qd_index_end(index);
	}
	return reason;
}

static void note_commit(struct qd_totals *totals, const struct application *application)
{
	const struct qd_commit_frame *commit = &application->commit;

	totals->next_seq = QD_MAX(totals->next_seq, commit->first_seq + commit->count);
	totals->bookmark = (struct qd_bookmark){ 0 };
	totals->last_commit = commit->offset;
	totals->near = commit->near;
	totals->far = commit->far;
	if (commit->flags & QD_COMMIT_COPY)
		return;
	if (totals->low_time_ns == 0 || commit->time_ns < totals->low_time_ns)
		totals->low_time_ns = commit->time_ns;
	totals->high_time_ns = commit->high_time_ns;
	totals->regress_ns = QD_MAX(totals->regress_ns, (int64_t)((uint64_t)commit->high_time_ns -
	                                                          (uint64_t)commit->time_ns));
	if (commit->count > 0)
		totals->last_put_ms = commit->time_ns / QD_NS_PER_MS;
	if (application->has_consumed)
		totals->last_get_ms = commit->time_ns / QD_NS_PER_MS;
}

static int apply_next(struct qd_index *index, struct qd_log_reader *reader, struct qd_error *error)
{
	struct application application = { .index = index, .log = reader->log };
	uint64_t offset = qd_totals_of(index)->applied;
	int reason = qd_commit_frame_next(reader, &offset, &application.commit, error);

	if (reason == 0 && application.commit.offset != 0) {
		application.now_ms = qd_wall_ms();
		if (application.commit.flags & QD_COMMIT_AWAITED)
			application.position = qd_totals_of(index)->position;
		reason = apply_commit(&application, error);
	}
	if (reason != 0)
		return reason;
	qd_index_begin(index);
	if (application.commit.offset != 0)
		note_commit(qd_totals_of(index), &application);
	qd_totals_of(index)->applied = offset;
	qd_index_end(index);
	return qd_index_result(index, error);
}

int qd_index_catch_up(struct qd_index *index, const struct qd_log *log, struct qd_bytes at_hand,
                      struct qd_error *error)
{
	uint64_t end = qd_totals_of(index)->log_end;
	struct qd_log_reader reader = {
		.log = log, .end = end, .window = at_hand, .window_offset = end - at_hand.length
	};
	int reason = qd_index_result(index, error);

	while (reason == 0 && qd_totals_of(index)->applied < end)
		reason = apply_next(index, &reader, error);
	qd_log_reader_free(&reader);
	return reason;
}
