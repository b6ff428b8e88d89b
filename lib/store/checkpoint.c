/*
 * checkpoint.c - move what the journal holds into the logs.  Redo is the same routine.
 *
 * C1  Only durable records are moved, so a log never proves a commit that another log could lose.
 * C2  Frames are written again although the logs have them, since a failed write-back may have
 *     left them only in memory.
 * C3  A log's frames and its proven length share one sync.  The anchor moves after it, so a crash
 *     in between is mended by doing it all again.
 */
#include "store/checkpoint.h"

#include "store/files.h"
#include "store/lock.h"
#include "store/log.h"
#include "store/sync.h"

#include <fcntl.h>
#include <stdlib.h>

#define WRITE_BYTES (256 * QD_KIB)

static int compare_numbers(uint64_t a, uint64_t b)
{
	return (a > b) - (a < b);
}

static int compare_logs(const struct qd_journal_entry *a, const struct qd_journal_entry *b)
{
	int order = compare_numbers(a->log_id, b->log_id);

	return order != 0 ? order : compare_numbers(a->generation, b->generation);
}

static int compare_entries(const void *first, const void *second)
{
	const struct qd_journal_entry *a = first;
	const struct qd_journal_entry *b = second;
	int order = compare_logs(a, b);

	return order != 0 ? order : compare_numbers(a->offset, b->offset);
}

static uint64_t end_of(const struct qd_journal_entry *entry)
{
	return entry->offset + entry->frames.length;
}

/* Entries that follow each other in the log go in one write. */
static int write_entries(struct qd_store *store, const struct qd_log *log,
                         const struct qd_journal_entry *entries, size_t count,
                         struct qd_error *error)
{
	struct qd_buffer joined = { 0 };
	int reason = 0;

	for (size_t i = 0; reason == 0 && i < count; i++) {
		uint64_t end = end_of(&entries[i]);

		qd_buffer_add(&joined, entries[i].frames.data, entries[i].frames.length);
		if (joined.failed) {
			reason = qd_fail_memory(error);
		} else if (i + 1 == count || entries[i + 1].offset != end ||
		           joined.length >= WRITE_BYTES) {
			reason = qd_log_write(store, log, qd_buffer_bytes(&joined),
			                      end - joined.length, true, error);
			qd_buffer_clear(&joined);
		}
	}
	qd_buffer_free(&joined);
	return reason;
}

/* Frames whose log is gone or unrecognisable are kept for a repair, and the others go on. */
static int open_orphanage(struct qd_store *store, struct qd_log *log, struct qd_error *error)
{
	struct qd_file_name name = qd_file_name_of(log->queue, QD_ORPHAN_SUFFIX);

	qd_os_close(log->file);
	log->file = qd_os_open(store->queues, name.text, O_RDWR);
	if (log->file < 0 && errno == ENOENT)
		log->file = qd_create_file(store, store->queues, name.text, true);
	if (log->file < 0 || qd_os_sync_directory(store->queues) < 0)
		return qd_fail_system(error, "cannot create %s", name.text);
	return 0;
}

static int redo_log(struct qd_store *store, const struct qd_journal_entry *entries, size_t count,
                    struct qd_error *error)
{
	struct qd_log_header header;
	struct qd_log log;
	int reason = qd_log_open(store, entries->queue, &log, &header, error);
	bool is_same_queue = reason == 0 && log.id == entries->log_id;
	uint64_t end = end_of(&entries[count - 1]);

	/* A repair may redo entries that are older than the proof. */
	if (is_same_queue && log.generation == entries->generation)
		end = QD_MAX(end, header.proven);
	if (is_same_queue && log.generation > entries->generation)
		goto out;
	if (reason == QD_RC_UNKNOWN_OBJECT_NAME || reason == QD_RC_OBJECT_DAMAGED ||
	    (reason == 0 && (!is_same_queue || log.generation < entries->generation)))
		reason = open_orphanage(store, &log, error);
	if (reason == 0)
		reason = write_entries(store, &log, entries, count, error);
	if (reason == 0)
		reason = qd_log_prove(store, &log, end, error);
out:
	qd_os_close(log.file);
	return reason;
}

int qd_checkpoint_redo(struct qd_store *store, struct qd_buffer *list, struct qd_error *error)
{
	struct qd_journal_entry *entries = QD_ITEMS(list, struct qd_journal_entry);
	size_t count = QD_ITEM_COUNT(list, struct qd_journal_entry);
	int reason = list->failed ? qd_fail_memory(error) : 0;
	size_t first = 0;

	if (count > 0)
		qsort(entries, count, sizeof(*entries), compare_entries);
	for (size_t next = 1; reason == 0 && next <= count; next++) {
		if (next < count && compare_logs(&entries[first], &entries[next]) == 0)
			continue;
		reason = redo_log(store, entries + first, next - first, error);
		first = next;
	}
	return reason;
}

/* Redoes all that is durable, and moves *end past it. */
static int redo(struct qd_store *store, struct qd_journal_point *end, struct qd_error *error)
{
	struct qd_buffer bytes = { 0 };
	struct qd_buffer entries = { 0 };
	int reason = qd_journal_read_records(store, atomic_load(&store->state->start),
	                                     atomic_load(&store->state->durable), &bytes, error);
	struct qd_scanner ring = qd_scanner_of(bytes.data, bytes.length);
	struct qd_journal_entry entry;
	struct qd_scanner record;

	if (bytes.length > 0)
		*end = qd_journal_first_point(&bytes);
	while (reason == 0 && qd_record_next(store, &ring, end, &record))
		while (qd_record_next_entry(&record, &entry))
			qd_buffer_add(&entries, &entry, sizeof(entry));
	if (reason == 0)
		reason = qd_checkpoint_redo(store, &entries, error);
	qd_buffer_free(&entries);
	qd_buffer_free(&bytes);
	return reason;
}

static int checkpoint(struct qd_store *store, struct qd_anchor *anchor, struct qd_error *error)
{
	struct qd_state *state = store->state;
	struct qd_error ignored;
	int reason = qd_sync_await(store, qd_journal_tail(store), error);

	anchor->number = state->checkpoints + 1;
	if (reason == 0)
		reason = redo(store, &anchor->start, error);
	if (reason == 0)
		reason = qd_sync_anchor(store, anchor, error);
	if (reason != 0)
		return reason;
	state->checkpoints = anchor->number;
	atomic_store(&state->start, anchor->start.position);
	/* Should this anchor be damaged, the other must not point at what has been overwritten. */
	(void)qd_anchor_write(store, anchor, anchor->number + 1, &ignored);
	return 0;
}

int qd_checkpoint_locked(struct qd_store *store, struct qd_error *error)
{
	struct qd_anchor anchor = { .epoch = store->state->epoch };

	if (qd_journal_tail(store) <= atomic_load(&store->state->start))
		return 0;
	return checkpoint(store, &anchor, error);
}

int qd_checkpoint_recovered(struct qd_store *store, struct qd_journal_point end,
                            struct qd_error *error)
{
	struct qd_anchor anchor = { .epoch = store->state->epoch + 1, .start = end };
	int reason = checkpoint(store, &anchor, error);

	if (reason == 0)
		store->state->epoch = anchor.epoch;
	return reason;
}

int qd_store_checkpoint(struct qd_store *store, struct qd_error *error)
{
	uint64_t wanted = qd_journal_tail(store);
	int reason = qd_mutex_lock(store, &store->state->checkpoint, error);

	if (reason != 0)
		return reason;
	if (atomic_load(&store->state->start) < wanted)
		reason = qd_checkpoint_locked(store, error);
	qd_mutex_unlock(&store->state->checkpoint);
	return reason;
}

void qd_checkpoint_if_due(struct qd_store *store)
{
	struct qd_error ignored;

	if (qd_journal_tail(store) <
	            atomic_load(&store->state->start) + store->limits.ring_bytes / 2 ||
	    !qd_mutex_try(store, &store->state->checkpoint))
		return;
	(void)qd_checkpoint_locked(store, &ignored);
	qd_mutex_unlock(&store->state->checkpoint);
}

bool qd_checkpoint_may_heal(struct qd_store *store, int reason, bool *has_redone)
{
	struct qd_error ignored;

	if (reason != QD_RC_OBJECT_DAMAGED || *has_redone)
		return false;
	*has_redone = true;
	return qd_store_checkpoint(store, &ignored) == 0;
}
