/*
 * recover.c - join the shared state if it can be trusted, and else make it anew.
 *
 * V1  run/ is trusted only in the boot that made it, and while it agrees with the journal.
 * V2  Recovery ends with a checkpoint into a new epoch before anything is visible.  It can be cut
 *     short anywhere and begun again.
 * V3  It reads no log.  Each index is rebuilt when its queue is first opened (load.c).
 */
#include "store/recover.h"

#include "store/append.h"
#include "store/checkpoint.h"
#include "store/files.h"
#include "store/lock.h"
#include "store/sync.h"

#include <fcntl.h>

/* What the state must have been made for. */
struct circumstances {
	struct qd_os_file_status journal;
	char boot_id[QD_BOOT_ID_BYTES];
};

static int find_circumstances(struct qd_store *store, struct circumstances *now,
                              struct qd_error *error)
{
	if (qd_os_status(store->journal, &now->journal) < 0)
		return qd_fail_system(error, "cannot examine the journal of %s", store->name);
	if (now->journal.bytes < QD_JOURNAL_RING_OFFSET + store->limits.ring_bytes)
		return qd_journal_damaged_at(store, now->journal.bytes, error);
	if (qd_os_boot_id(now->boot_id) < 0)
		return qd_fail_system(error, "cannot tell whether the machine has restarted");
	return 0;
}

static bool was_made_for(const struct qd_store *store, const struct circumstances *now)
{
	struct qd_state *state = store->state;

	return atomic_load(&state->magic) == QD_STATE_MAGIC && state->store_id == store->id &&
	       state->journal_device == now->journal.device &&
	       state->journal_inode == now->journal.inode &&
	       memcmp(state->boot_id, now->boot_id, sizeof(now->boot_id)) == 0 &&
	       !atomic_load(&state->broken);
}

/* Either may have been put back from a copy.  Needs the commit lock. */
static int compare_with_journal(struct qd_store *store, bool *agrees, struct qd_error *error)
{
	const struct qd_journal_end *end = qd_journal_end(store);
	uint64_t tail = qd_journal_tail(store);
	uint64_t start = atomic_load(&store->state->start);
	uint64_t durable = atomic_load(&store->state->durable);
	struct qd_journal_record last;
	bool is_unfinished = false;
	struct qd_anchor anchor;
	int reason = qd_anchor_read(store, &anchor, error);

	*agrees = reason == 0 && anchor.epoch == store->state->epoch &&
	          start <= anchor.start.position && anchor.start.position <= tail &&
	          start <= durable && durable <= tail && tail - start <= store->limits.ring_bytes;
	if (*agrees && end->last_record != tail) {
		reason = qd_journal_read(store, end->last_record, QD_RECORD_HEADER_BYTES,
		                         &store->record, error);
		*agrees = reason == 0 &&
		          qd_record_header_is_sound(store, store->record.data, end->last_record,
		                                    &last) &&
		          last.checksum == end->checksum && last.position + last.length == tail;
	}
	if (*agrees)
		reason = qd_append_is_unfinished(store, &is_unfinished, error);
	*agrees &= !is_unfinished;
	return reason;
}

static int open_run(struct qd_store *store)
{
	qd_os_close(store->run);
	store->run = qd_os_open(store->directory, QD_RUN_DIRECTORY, O_RDONLY | O_DIRECTORY);
	return store->run;
}

static int map_existing(struct qd_store *store, struct qd_error *error)
{
	int file = open_run(store) < 0 ? -1 : qd_os_open(store->run, QD_STATE_FILE, O_RDWR);
	struct qd_os_file_status status;
	int result;

	if (file < 0 && errno == ENOENT)
		return 0;
	result = file < 0 ? -1 : qd_os_status(file, &status);
	if (result == 0 && status.bytes >= sizeof(*store->state)) {
		store->state = qd_os_map(file, sizeof(*store->state));
		result = store->state ? 0 : -1;
	}
	qd_os_close(file);
	return result < 0 ? qd_fail_system(error, "cannot open the state of %s", store->name) : 0;
}

int qd_state_join(struct qd_store *store, struct qd_error *error)
{
	struct circumstances now;
	int reason = find_circumstances(store, &now, error);
	bool is_trusted = false;

	if (reason == 0)
		reason = map_existing(store, error);
	if (reason == 0 && store->state && was_made_for(store, &now)) {
		reason = qd_slot_take(store, error);
		if (reason == 0)
			reason = qd_commit_lock(store, error);
		if (reason == 0) {
			reason = compare_with_journal(store, &is_trusted, error);
			qd_commit_unlock(store);
		}
		if (is_trusted)
			qd_sync_mend(store);
		is_trusted &= !atomic_load(&store->state->broken);
	}
	if (reason != 0 || !is_trusted)
		qd_state_leave(store);
	return reason;
}

void qd_state_leave(struct qd_store *store)
{
	if (!store->state)
		return;
	qd_slot_give_up(store);
	qd_os_unmap(store->state, sizeof(*store->state));
	store->state = NULL;
}

int qd_state_open_directory(struct qd_store *store)
{
	if (qd_os_make_directory(store->directory, QD_RUN_DIRECTORY, true) < 0 && errno != EEXIST)
		return -1;
	return open_run(store);
}

/* The old file is used again if it is there, so that a full disk can still be recovered. */
static int try_to_map_new(struct qd_store *store)
{
	int file;

	if (qd_state_open_directory(store) < 0)
		return -1;
	file = qd_os_open(store->run, QD_STATE_FILE, O_RDWR);
	if (file < 0 && errno == ENOENT)
		file = qd_os_create(store->run, QD_STATE_FILE);
	if (file >= 0 && qd_os_reserve(file, 0, sizeof(*store->state)) == 0)
		store->state = qd_os_map(file, sizeof(*store->state));
	qd_os_close(file);
	return store->state ? 0 : -1;
}

static int map_new(struct qd_store *store, struct qd_error *error)
{
	while (try_to_map_new(store) < 0)
		if (!qd_make_room(store, true))
			return qd_fail_system(error, "cannot create the state of %s", store->name);
	atomic_store(&store->state->magic, 0);
	memset(store->state, 0, offsetof(struct qd_state, undo.bytes));
	if (qd_os_random(&store->state->id, sizeof(store->state->id)) < 0)
		return qd_fail_system(error, "cannot create the state of %s", store->name);
	return qd_slot_take(store, error);
}

/* Bad bytes are a torn write unless some later record says that they had been synced. */
static bool was_durable(const struct qd_store *store, struct qd_scanner rest, uint64_t position)
{
	struct qd_journal_record record;

	for (size_t at = 0; at + QD_RECORD_HEADER_BYTES <= rest.left; at += QD_RECORD_ALIGNMENT)
		if (qd_record_header_is_sound(store, rest.at + at, position + at, &record) &&
		    record.durable > position)
			return true;
	return false;
}

static int find_end(struct qd_store *store, struct qd_journal_point *point, struct qd_error *error)
{
	struct qd_buffer bytes = { 0 };
	int reason =
		qd_journal_read(store, point->position, store->limits.ring_bytes, &bytes, error);
	struct qd_scanner ring = qd_scanner_of(bytes.data, bytes.length);
	struct qd_scanner entries;

	while (reason == 0 && qd_record_next(store, &ring, point, &entries))
		;
	if (reason == 0 && was_durable(store, ring, point->position))
		reason = qd_journal_damaged(store, point->position, error);
	qd_buffer_free(&bytes);
	return reason;
}

static int redo(struct qd_store *store, struct qd_error *error)
{
	struct qd_state *state = store->state;
	struct qd_journal_point end;
	struct qd_anchor anchor;
	int reason = qd_anchor_read(store, &anchor, error);

	if (reason != 0)
		return reason;
	state->epoch = anchor.epoch;
	state->checkpoints = anchor.number;
	end = anchor.start;
	reason = find_end(store, &end, error);
	if (reason != 0)
		return reason;
	atomic_store(&state->start, anchor.start.position);
	atomic_store(&state->ends[0].position, end.position);
	state->ends[0].last_record = end.position;
	state->ends[0].checksum = end.checksum;
	/* What was just read may be only in memory, left by a sync that failed. */
	atomic_store(&state->durable, anchor.start.position);
	atomic_store(&state->sync.dirty, true);
	return qd_checkpoint_recovered(store, end, error);
}

static bool has_whole_reserve(struct qd_store *store)
{
	int file = qd_os_open(store->directory, QD_RESERVE_FILE, O_RDONLY);
	struct qd_os_file_status status;
	bool is_whole = file >= 0 && qd_os_status(file, &status) == 0 &&
	                status.bytes >= store->limits.reserve_bytes;

	qd_os_close(file);
	return is_whole;
}

int qd_state_recover(struct qd_store *store, struct qd_error *error)
{
	struct circumstances now;
	int reason = find_circumstances(store, &now, error);

	if (reason == 0)
		reason = map_new(store, error);
	/* Its creator may have died just after giving the identity file its name. */
	if (reason == 0 && qd_os_sync_directory(store->directory) < 0)
		reason = qd_fail_system(error, "cannot sync the directory of %s", store->name);
	if (reason == 0)
		reason = redo(store, error);
	if (reason != 0) {
		qd_state_leave(store);
		return reason;
	}
	store->state->store_id = store->id;
	store->state->journal_device = now.journal.device;
	store->state->journal_inode = now.journal.inode;
	memcpy(store->state->boot_id, now.boot_id, sizeof(now.boot_id));
	atomic_store(&store->state->generation, 1);
	atomic_store(&store->state->short_of_space, !has_whole_reserve(store));
	atomic_store(&store->state->magic, QD_STATE_MAGIC);
	return 0;
}
