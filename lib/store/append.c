/*
 * append.c - the commit lock, and the one way in which frames reach the journal and the logs.
 *
 * The order is: the frames to the logs, beyond their ends; the record to the journal; the new ends
 * to the indexes; the journal's own end.
 *
 * P1  A whole record in the journal is a commit.  It is always finished, never undone.
 * P2  All that can fail for lack of space comes before the record.
 * P3  Whoever takes the lock from the dead mends first.
 */
#include "store/append.h"

#include "store/apply.h"
#include "store/lock.h"
#include "store/queue.h"
#include "store/sync.h"

/* Long enough for those who waited for the lock to wake up and use it. */
#define BETWEEN_TURNS_NS QD_NS_PER_MS

/* Frames in the record that is being built. */
struct target {
	struct qd_store_queue *queue;
	uint64_t offset;
	size_t start;
	size_t length;
};

static void advance(struct qd_store *store, const struct qd_journal_record *record)
{
	struct qd_state *state = store->state;
	uint64_t appends = atomic_load(&state->appends) + 1;
	struct qd_journal_end *end = &state->ends[appends % 2];

	end->last_record = record->position;
	end->checksum = record->checksum;
	atomic_store(&end->position, record->position + record->length);
	atomic_store(&state->appends, appends);
	if (record->flags & QD_RECORD_AWAITED)
		qd_sync_announce(store);
}

static uint64_t position_to_await(const struct qd_journal_record *record)
{
	return record->flags & QD_RECORD_AWAITED ? record->position + record->length : 0;
}

/* Leaves record->length at 0 unless there is a whole one. */
static int read_unfinished(struct qd_store *store, struct qd_buffer *bytes,
                           struct qd_journal_record *record, struct qd_scanner *entries,
                           struct qd_error *error)
{
	struct qd_journal_point point = { qd_journal_tail(store), qd_journal_end(store)->checksum };
	int reason = qd_journal_read(store, point.position, QD_RECORD_HEADER_BYTES, bytes, error);
	struct qd_scanner ring = { 0 };

	if (reason == 0 && qd_record_header_is_sound(store, bytes->data, point.position, record) &&
	    !(record->flags & QD_RECORD_WITNESS)) {
		reason = qd_journal_read(store, point.position, record->length, bytes, error);
		ring = qd_scanner_of(bytes->data, bytes->length);
	}
	if (reason != 0 || !qd_record_next(store, &ring, &point, entries))
		record->length = 0;
	return reason;
}

int qd_append_is_unfinished(struct qd_store *store, bool *is_unfinished, struct qd_error *error)
{
	struct qd_journal_record record;
	struct qd_scanner entries;
	int reason = read_unfinished(store, &store->record, &record, &entries, error);

	*is_unfinished = record.length != 0;
	return reason;
}

static int extend_by_name(struct qd_store *store, const struct qd_journal_entry *entry,
                          uint64_t position, struct qd_error *error)
{
	struct qd_index index;
	int reason = qd_index_open(store, entry->queue, QD_INDEX_SUFFIX, &index, error);

	if (qd_index_is(&index, QD_INDEX_READY) &&
	    qd_index_describes(&index, entry->log_id, entry->generation)) {
		qd_index_refresh(&index);
		qd_index_extend(&index, entry->offset + entry->frames.length, position);
		/* A corrupt one is given up, and its successor learns the end from a checkpoint. */
		if (qd_index_result(&index, error) != 0 && index.fault != QD_FAULT_CORRUPT)
			reason = error->reason;
	}
	qd_index_close(&index);
	return reason;
}

static int mend(struct qd_store *store, struct qd_error *error)
{
	struct qd_journal_record record = { 0 };
	struct qd_buffer bytes = { 0 };
	struct qd_journal_entry entry;
	struct qd_scanner entries;
	int reason = qd_index_mend(store, error);

	if (reason == 0)
		reason = read_unfinished(store, &bytes, &record, &entries, error);
	while (reason == 0 && record.length != 0 && qd_record_next_entry(&entries, &entry))
		reason = extend_by_name(store, &entry, position_to_await(&record), error);
	if (reason == 0 && record.length != 0)
		advance(store, &record);
	atomic_store(&store->state->commit.dirty, reason != 0);
	qd_buffer_free(&bytes);
	return reason;
}

int qd_commit_lock(struct qd_store *store, struct qd_error *error)
{
	int reason = qd_mutex_lock(store, &store->state->commit, error);

	if (reason != 0)
		return reason;
	reason = qd_check_unbroken(store, error);
	if (reason == 0 && atomic_load(&store->state->commit.dirty))
		reason = mend(store, error);
	if (reason != 0)
		qd_commit_unlock(store);
	return reason;
}

void qd_commit_unlock(struct qd_store *store)
{
	qd_mutex_unlock(&store->state->commit);
	if (qd_turn_is_over(store))
		qd_os_sleep(BETWEEN_TURNS_NS);
	store->runs_in_turn = 0;
}

void qd_append_start(struct qd_store *store)
{
	qd_record_start(&store->record);
	qd_buffer_clear(&store->targets);
}

void qd_append_add(struct qd_store *store, struct qd_store_queue *queue, uint64_t offset,
                   struct qd_bytes frames)
{
	struct qd_journal_entry entry = {
		.log_id = queue->log.id,
		.generation = queue->log.generation,
		.offset = offset,
		.frames = frames,
	};
	struct target target = { queue, offset, 0, frames.length };
	uint8_t *copy;

	memcpy(entry.queue, queue->log.queue, sizeof(entry.queue));
	copy = qd_record_add(&store->record, &entry);
	if (!copy)
		return;
	memcpy(copy, frames.data, frames.length);
	qd_frames_stamp(&queue->log, copy, frames.length, offset);
	target.start = (size_t)(copy - store->record.data);
	qd_buffer_add(&store->targets, &target, sizeof(target));
}

static int finish_record(struct qd_store *store, uint32_t flags, struct qd_error *error)
{
	struct qd_state *state = store->state;
	struct qd_journal_record record = {
		.position = qd_journal_tail(store),
		.durable = atomic_load(&state->durable),
		.epoch = state->epoch,
		.previous = qd_journal_end(store)->checksum,
		.flags = flags,
	};

	qd_record_finish(store, &store->record, &record);
	if (store->record.failed || store->targets.failed)
		return qd_fail_memory(error);
	if (record.length > store->limits.record_bytes)
		return qd_fail(error, QD_RC_SYNCPOINT_LIMIT_REACHED,
		               "the unit of work spans too many queues for the journal of %s",
		               store->name);
	if (record.position + record.length > atomic_load(&state->start) + store->limits.ring_bytes)
		return QD_JOURNAL_FULL;
	return 0;
}

int qd_append_finish(struct qd_store *store, bool is_awaited, struct qd_error *error)
{
	return finish_record(store, is_awaited ? QD_RECORD_AWAITED : 0, error);
}

static struct qd_bytes frames_of(const struct qd_store *store, const struct target *target)
{
	return (struct qd_bytes){ store->record.data + target->start, target->length };
}

/* A write that reports a failure may still have arrived, so the journal has the last word. */
static int judge_failed_write(struct qd_store *store, uint64_t position, struct qd_error *error)
{
	struct qd_error second;

	if (mend(store, &second) != 0) {
		error->reason = QD_RC_CONNECTION_BROKEN;
		qd_error_append(error, "; the commit is in doubt");
		return QD_RC_CONNECTION_BROKEN;
	}
	return qd_journal_tail(store) == position ? error->reason : 0;
}

static int write_record(struct qd_store *store, const struct target *targets, size_t count,
                        struct qd_error *error)
{
	struct qd_journal_record record = { 0 };
	uint64_t position = qd_journal_tail(store);

	if (qd_journal_write(store, position, qd_buffer_bytes(&store->record), error) != 0)
		return judge_failed_write(store, position, error);
	(void)qd_record_header_is_sound(store, store->record.data, position, &record);
	for (size_t i = 0; i < count; i++)
		qd_index_extend(&targets[i].queue->index, targets[i].offset + targets[i].length,
		                position_to_await(&record));
	advance(store, &record);
	return 0;
}

int qd_append_write(struct qd_store *store, bool may_spend, struct qd_error *error)
{
	const struct target *targets = QD_ITEMS(&store->targets, struct target);
	size_t count = QD_ITEM_COUNT(&store->targets, struct target);
	struct qd_error ignored;
	int reason = may_spend ? 0 : qd_restore_reserve(store, QD_RESERVE_FOR_GETS, error);

	for (size_t i = 0; reason == 0 && i < count; i++)
		reason = qd_log_write(store, &targets[i].queue->log, frames_of(store, &targets[i]),
		                      targets[i].offset, may_spend, error);
	if (reason == 0)
		reason = write_record(store, targets, count, error);
	for (size_t i = 0; reason == 0 && i < count; i++) {
		struct qd_store_queue *queue = targets[i].queue;

		if (targets[i].offset + targets[i].length == qd_totals_of(&queue->index)->log_end)
			(void)qd_index_catch_up(&queue->index, &queue->log,
			                        frames_of(store, &targets[i]), &ignored);
	}
	return reason;
}

void qd_append_witness(struct qd_store *store)
{
	struct qd_mutex *lock = &store->state->commit;
	struct qd_error ignored;

	if (!qd_mutex_try(store, lock))
		return;
	qd_append_start(store);
	if (!atomic_load(&lock->dirty) && finish_record(store, QD_RECORD_WITNESS, &ignored) == 0)
		(void)qd_journal_write(store, qd_journal_tail(store),
		                       qd_buffer_bytes(&store->record), &ignored);
	qd_mutex_unlock(lock);
}
