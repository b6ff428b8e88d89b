/*
 * commit.c - commit a unit of work: one journal record for all of its queues.
 *
 * M1  Preconditions are checked under the lock, against all that has been appended, durable or not.
 * M2  Waiters are woken before the record is written, so a committer's death cannot strand them.
 * M3  The sync comes after the lock is released, so committers share it.
 */
#include "store/append.h"
#include "store/apply.h"
#include "store/checkpoint.h"
#include "store/lock.h"
#include "store/owners.h"
#include "store/sync.h"
#include "store/unit.h"

#define INCLUDE_BYTES (2 + QD_VARINT_MAX)
#define PART_OVERHEAD_BYTES                                                                        \
	(QD_ENTRY_OVERHEAD_BYTES + 2 * QD_FRAME_HEADER_BYTES + QD_COMMIT_HEADER_BYTES +            \
	 QD_OPERATION_MAX_BYTES)

/* The most that they take in an index, where pages of entries may be only half full. */
#define INDEX_BYTES_PER_KEY 36
#define INDEX_BYTES_PER_RUN (144 + INDEX_BYTES_PER_KEY)

static bool has_work(const struct qd_part *part)
{
	return qd_encoder_bytes(&part->encoder) > 0 || part->spills.length > 0;
}

static size_t record_share(const struct qd_part *part)
{
	return PART_OVERHEAD_BYTES + qd_encoder_bytes(&part->encoder) +
	       QD_ITEM_COUNT(&part->spills, struct qd_spill) * INCLUDE_BYTES;
}

static int encode_part(struct qd_part *part, struct qd_error *error)
{
	static const struct qd_operation drop = { .kind = QD_OPERATION_DROP };
	int reason = qd_expectations_check_alone(part, error);

	if (reason == 0)
		reason = qd_claims_encode(part, error);
	if (reason == 0 && part->drops) {
		qd_encoder_add_operation(&part->encoder, &drop);
		reason = qd_queue_reap(part->queue, QD_REAP_EVERYONE, error);
	}
	if (reason == 0)
		reason = qd_encoder_flush(&part->encoder, error);
	if (reason == 0 &&
	    qd_encoder_bytes(&part->encoder) > part->unit->store->limits.inline_bytes)
		reason = qd_spill(part, error);
	return reason;
}

/* Afterwards the parts fit in one record, if spilling can make them. */
static int encode(struct qd_unit *unit, struct qd_error *error)
{
	size_t total = QD_RECORD_HEADER_BYTES + QD_RECORD_ALIGNMENT;
	int reason = 0;

	if (unit->is_spoilt)
		return qd_fail(error, QD_RC_BACKED_OUT, "the unit of work had already failed");
	for (struct qd_part *part = unit->parts; reason == 0 && part; part = part->next) {
		reason = encode_part(part, error);
		total += record_share(part);
	}
	for (struct qd_part *part = unit->parts;
	     reason == 0 && part && total > unit->store->limits.record_bytes; part = part->next) {
		if (qd_encoder_bytes(&part->encoder) <= QD_OPERATION_MAX_BYTES)
			continue;
		total -= record_share(part);
		reason = qd_spill(part, error);
		total += record_share(part);
	}
	return reason;
}

static int check_drop(const struct qd_part *part, struct qd_error *error)
{
	const struct qd_totals *totals = qd_totals_of(&part->queue->index);
	uint64_t uses = totals->messages[QD_RUN_CLAIMED];

	for (enum qd_holding holding = QD_HOLDING_PREPARED; holding < QD_HOLDING_COUNT; holding++)
		uses |= totals->holdings[holding];
	if (uses != 0 && !(part->drop_flags & QD_DROP_FORCE))
		return qd_fail(error, QD_RC_OBJECT_IN_USE, "%s is in use", part->queue->log.queue);
	if (qd_depth_of(totals) > totals->messages[QD_RUN_EXPIRED] &&
	    !(part->drop_flags & QD_DROP_PURGE))
		return qd_fail(error, QD_RC_Q_NOT_EMPTY, "%s is not empty", part->queue->log.queue);
	return 0;
}

static int check_part(struct qd_part *part, struct qd_error *error)
{
	struct qd_index *index = &part->queue->index;
	uint64_t pages = (part->encoder.run_count * INDEX_BYTES_PER_RUN +
	                  part->encoder.key_count * INDEX_BYTES_PER_KEY) /
	                 QD_PAGE_BYTES;
	int reason = 0;

	if (part->claims.length > 0 && part->lineage != qd_totals_of(index)->lineage)
		return qd_fail(error, QD_RC_BACKED_OUT, "the claims on %s were lost with its index",
		               part->queue->log.queue);
	if (part->expectations.length > 0 || part->drops)
		qd_runs_pass_time(index, qd_wall_ms());
	if (pages > 0) {
		qd_index_begin(index);
		qd_index_make_room(index, (uint32_t)pages, false);
		qd_index_end(index);
	}
	reason = qd_expectations_check(part, error);
	if (reason == 0 && part->drops)
		reason = check_drop(part, error);
	return index->fault != 0 ? qd_index_result(index, error) : reason;
}

static void list_operations(const struct qd_part *part, struct qd_buffer *list)
{
	const struct qd_spill *spills = QD_ITEMS(&part->spills, struct qd_spill);

	for (size_t i = 0; i < QD_ITEM_COUNT(&part->spills, struct qd_spill); i++) {
		struct qd_operation include = { .kind = QD_OPERATION_INCLUDE,
			                        .offset = spills[i].offset +
			                                  spills[i].operations_start };

		qd_operation_add(list, &include);
	}
	qd_buffer_add(list, part->encoder.operations.data, part->encoder.operations.length);
}

/* The part is left as it was, since the record may have to be built again. */
static int add_part(struct qd_part *part, struct qd_error *error)
{
	const struct qd_unit *unit = part->unit;
	struct qd_buffer *frames = &part->encoder.frames;
	uint64_t end = qd_totals_of(&part->queue->index)->log_end;
	size_t span = frames->length;
	bool is_held = unit->listing && part != unit->listing;
	struct qd_buffer list = { 0 };
	struct qd_commit_frame commit;
	int reason = 0;

	list_operations(part, &list);
	if (is_held && !list.failed) {
		struct qd_operation hold = { .kind = QD_OPERATION_HOLD,
			                     .id = unit->prepared_id,
			                     .offset = end + span };

		qd_operations_frame_add(frames, qd_buffer_bytes(&list));
		list.length = 0;
		qd_operation_add(&list, &hold);
	}
	commit = qd_index_next_commit(&part->queue->index, end + frames->length,
	                              unit->is_awaited ? QD_COMMIT_AWAITED : 0);
	commit.count = is_held ? 0 : part->put_count;
	commit.span = is_held ? 0 : (uint32_t)span;
	commit.operations = qd_buffer_bytes(&list);
	qd_commit_frame_add(frames, &commit);
	if (list.failed || frames->failed)
		reason = qd_fail_memory(error);
	else
		qd_append_add(unit->store, part->queue, end, qd_buffer_bytes(frames));
	frames->length = span;
	qd_buffer_free(&list);
	return reason;
}

static void wake_waiters(struct qd_unit *unit)
{
	struct qd_state *state = unit->store->state;

	for (struct qd_part *part = unit->parts; part; part = part->next) {
		if (part->put_count > 0 || part->returns_messages || part->drops)
			qd_queue_signal(part->queue, QD_AWAIT_MESSAGE);
		if (has_work(part))
			qd_queue_signal(part->queue, QD_AWAIT_ROOM);
	}
	if (!unit->raises_generation)
		return;
	atomic_fetch_add(&state->generation, 1);
	for (size_t bucket = 0; bucket < QD_EVENT_BUCKETS; bucket++)
		for (size_t event = 0; event < QD_AWAIT_COUNT; event++)
			qd_event_signal(&state->events[bucket][event]);
}

/* Only where the index shows the commit, since claims that were consumed must not come back. */
static void release_parts(struct qd_unit *unit)
{
	struct qd_error ignored;

	for (struct qd_part *part = unit->parts; part; part = part->next) {
		struct qd_index *index = &part->queue->index;

		if (index->fault != 0 ||
		    qd_totals_of(index)->applied != qd_totals_of(index)->log_end)
			continue;
		qd_queue_release(part->queue, unit->owner);
		qd_queue_note_chores(part->queue);
		part->is_released = qd_index_result(index, &ignored) == 0;
	}
}

/* Whether commits like this one would soon leave the logs dead, and so free their space. */
static bool makes_headway(const struct qd_unit *unit)
{
	for (const struct qd_part *part = unit->parts; part; part = part->next) {
		uint64_t depth = qd_depth_of(qd_totals_of(&part->queue->index));
		uint64_t consumed = qd_claims_consumed(part);

		if (part->drops || part->queue == unit->store->prepared ||
		    (consumed > 0 && consumed >= QD_MIN(depth, QD_BULK_GET_COUNT)))
			return true;
	}
	return false;
}

/* Each commit lengthens a log, so single gets could use up the reserve and leave no way out. */
static int write_record(struct qd_unit *unit, struct qd_error *error)
{
	int reason = 0;

	if (!unit->has_messages && atomic_load(&unit->store->state->short_of_space) &&
	    !makes_headway(unit))
		reason = qd_restore_reserve(unit->store, QD_RESERVE_FOR_BULK_GETS, error);
	return reason != 0 ? reason : qd_append_write(unit->store, !unit->has_messages, error);
}

static int catch_up_parts(struct qd_unit *unit, struct qd_error *error)
{
	int reason = 0;

	for (struct qd_part *part = unit->parts; reason == 0 && part; part = part->next) {
		reason = qd_queue_catch_up(part->queue, error);
		if (reason == 0 && !qd_spills_are_settled(part))
			reason = QD_STALE;
	}
	return reason;
}

static int commit_locked(struct qd_unit *unit, uint64_t *position, struct qd_error *error)
{
	struct qd_store *store = unit->store;
	int reason = 0;

	if (unit->expects_generation && unit->generation != qd_store_generation(store))
		reason = qd_fail(error, QD_RC_CONFLICT, "the definitions have changed");
	if (reason == 0 && unit->listing)
		unit->prepared_id = qd_totals_of(&unit->listing->queue->index)->next_seq;
	qd_append_start(store);
	for (struct qd_part *part = unit->parts; reason == 0 && part; part = part->next) {
		reason = check_part(part, error);
		if (reason == 0 && has_work(part))
			reason = add_part(part, error);
	}
	if (reason == 0)
		reason = qd_append_finish(store, unit->is_awaited, error);
	if (reason != 0)
		return reason;
	wake_waiters(unit);
	if (store->targets.length > 0) {
		reason = write_record(unit, error);
		*position = unit->is_awaited ? qd_journal_tail(store) : 0;
	}
	if (reason == 0)
		release_parts(unit);
	return reason;
}

static int refresh_parts(struct qd_unit *unit, struct qd_error *error)
{
	int reason = 0;

	for (struct qd_part *part = unit->parts; reason == 0 && part; part = part->next) {
		if (!qd_index_is(&part->queue->index, QD_INDEX_READY))
			reason = qd_queue_load(part->queue, false, error);
		if (reason == 0)
			reason = qd_spills_settle(part, error);
	}
	return reason;
}

static int append(struct qd_unit *unit, uint64_t *position, struct qd_error *error)
{
	bool has_redone = false;
	int reason = QD_STALE;

	while (reason == QD_STALE || reason == QD_JOURNAL_FULL) {
		bool has_caught_up;

		reason = reason == QD_JOURNAL_FULL ? qd_store_checkpoint(unit->store, error) : 0;
		if (reason == 0)
			reason = refresh_parts(unit, error);
		if (reason == 0)
			reason = qd_commit_lock(unit->store, error);
		if (reason != 0)
			return reason;
		reason = catch_up_parts(unit, error);
		has_caught_up = reason == 0;
		if (has_caught_up)
			reason = commit_locked(unit, position, error);
		qd_commit_unlock(unit->store);
		if (!has_caught_up && qd_checkpoint_may_heal(unit->store, reason, &has_redone))
			reason = QD_STALE;
	}
	return reason;
}

static int await(struct qd_store *store, uint64_t position, struct qd_error *error)
{
	store->has_committed |= position != 0;
	if (qd_sync_await(store, position, error) == 0)
		return 0;
	error->reason = QD_RC_CONNECTION_BROKEN;
	qd_error_append(error, "; the commit is in doubt");
	return QD_RC_CONNECTION_BROKEN;
}

int qd_unit_write(struct qd_unit *unit, struct qd_error *error)
{
	struct qd_error ignored;
	uint64_t position = 0;
	int reason = encode(unit, error);

	if (reason == 0)
		reason = append(unit, &position, error);
	if (reason == 0)
		reason = await(unit->store, position, error);
	/* Loading a dropped queue removes its files. */
	for (struct qd_part *part = unit->parts; reason == 0 && part; part = part->next)
		if (part->drops)
			(void)qd_queue_load(part->queue, false, &ignored);
	if (reason == 0)
		qd_checkpoint_if_due(unit->store);
	return reason;
}

int qd_unit_commit(struct qd_unit *unit, struct qd_error *error)
{
	int reason;

	qd_watchers_complete(unit, true);
	reason = unit->parts || !qd_unit_is_empty(unit) ? qd_unit_write(unit, error) : 0;
	qd_unit_finish(unit, reason == 0);
	return reason;
}
