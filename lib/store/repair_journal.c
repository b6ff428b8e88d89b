/*
 * repair_journal.c - save what a damaged journal still holds, and start a new one.
 *
 * Every whole record is a commit, wherever it lies, and is redone.  A committer writes to the logs
 * first, so they mostly have the frames of the records that are lost too (survey.c).
 *
 * U1  The old journal loses its name before any log changes, and the new one gets it only when
 *     every log's tail has been dealt with.
 * U2  Records are redone only before the note, since after it a log may be a new one.
 */
#include "store/checkpoint.h"
#include "store/identity.h"
#include "store/journal.h"
#include "store/recover.h"
#include "store/repair.h"

#include <fcntl.h>

#define NEW_JOURNAL_FILE QD_JOURNAL_FILE QD_NEXT_SUFFIX

/* A new journal's epoch is random, and far above any that has been counted up from 1. */
#define NEW_EPOCH_LOWEST (1U << 30)

/* A state of our own.  If the last one is from this boot, its indexes tell where the logs end. */
static int recall_state(struct qd_store *store, bool *is_recalled, struct qd_error *error)
{
	struct qd_state *state = qd_os_allocate(sizeof(*state));
	char boot_id[QD_BOOT_ID_BYTES];
	int file;

	store->state = state;
	if (!state)
		return qd_fail_memory(error);
	if (qd_state_open_directory(store) < 0 || qd_os_boot_id(boot_id) < 0)
		return qd_fail_system(error, "cannot create the state of %s", store->name);
	file = qd_os_open(store->run, QD_STATE_FILE, O_RDONLY);
	*is_recalled =
		file >= 0 && qd_os_read(file, state, offsetof(struct qd_state, broken), 0) >= 0 &&
		atomic_load(&state->magic) == QD_STATE_MAGIC && state->store_id == store->id &&
		memcmp(state->boot_id, boot_id, sizeof(boot_id)) == 0;
	qd_os_close(file);
	if (*is_recalled)
		return 0;
	state->epoch = 0;
	if (qd_os_random(&state->id, sizeof(state->id)) < 0)
		return qd_fail_system(error, "cannot create the state of %s", store->name);
	return 0;
}

/* The ring's start is repeated after its end, so that a record that wraps is in one piece. */
static int read_ring(struct qd_store *store, uint8_t **ring, struct qd_error *error)
{
	size_t bytes = (size_t)store->limits.ring_bytes;

	*ring = qd_os_allocate(bytes + store->limits.record_bytes);
	if (!*ring)
		return qd_fail_memory(error);
	if (qd_os_read(store->journal, *ring, bytes, QD_JOURNAL_RING_OFFSET) < 0)
		return qd_fail_system(error, "cannot read the journal of %s", store->name);
	memcpy(*ring + bytes, *ring, store->limits.record_bytes);
	return 0;
}

static bool has_record_at(const struct qd_store *store, const uint8_t *ring, size_t at,
                          struct qd_journal_record *record)
{
	return qd_record_header_parse(store, ring + at, record) &&
	       record->position % store->limits.ring_bytes == at;
}

static uint32_t latest_epoch(const struct qd_store *store, const uint8_t *ring)
{
	struct qd_journal_record record;
	uint32_t epoch = 0;

	for (size_t at = 0; at < store->limits.ring_bytes; at += QD_RECORD_ALIGNMENT)
		if (has_record_at(store, ring, at, &record))
			epoch = QD_MAX(epoch, record.epoch);
	return epoch;
}

static int redo_records(struct qd_store *store, const uint8_t *ring, uint64_t start,
                        struct qd_error *error)
{
	struct qd_buffer entries = { 0 };
	int reason;

	for (size_t at = 0; at < store->limits.ring_bytes; at += QD_RECORD_ALIGNMENT) {
		struct qd_scanner rest = qd_scanner_of(ring + at, store->limits.record_bytes);
		struct qd_journal_record record;
		struct qd_journal_point point;
		struct qd_journal_entry entry;
		struct qd_scanner body;

		if (!has_record_at(store, ring, at, &record) || record.position < start)
			continue;
		point = (struct qd_journal_point){ record.position, record.previous };
		if (qd_record_next(store, &rest, &point, &body))
			while (qd_record_next_entry(&body, &entry))
				qd_buffer_add(&entries, &entry, sizeof(entry));
	}
	reason = qd_checkpoint_redo(store, &entries, error);
	qd_buffer_free(&entries);
	return reason;
}

/* With no anchor the whole ring is redone: what the logs have already does them no harm. */
static int read_remains(struct qd_repair *repair, bool redoes, struct qd_error *error)
{
	struct qd_store *store = repair->store;
	struct qd_anchor anchor;
	uint8_t *ring = NULL;
	int reason = qd_anchor_read(store, &anchor, error);

	if (reason == 0 || reason == QD_RC_OBJECT_DAMAGED)
		reason = read_ring(store, &ring, error);
	if (reason == 0 && anchor.number != 0)
		store->state->epoch = anchor.epoch;
	repair->epoch = store->state->epoch;
	if (reason == 0 && store->state->epoch == 0)
		store->state->epoch = latest_epoch(store, ring);
	if (reason == 0 && redoes)
		reason = redo_records(store, ring, anchor.start.position, error);
	qd_os_free(ring);
	return reason;
}

int qd_journal_salvage(struct qd_repair *repair, const char *damage, struct qd_error *error)
{
	struct qd_store *store = repair->store;
	bool is_recalled = false;
	bool has_note = false;
	int reason = recall_state(store, &is_recalled, error);

	repair->reads_tails = true;
	if (reason == 0)
		reason = qd_repair_keep(repair, store->directory, QD_JOURNAL_FILE, error);
	if (reason == 0 && qd_remove_file(store->directory, QD_JOURNAL_FILE) < 0)
		reason = qd_fail_system(error, "cannot remove the journal of %s", store->name);
	if (reason == 0)
		reason = qd_repair_sync_names(store->directory, error);
	if (reason == 0)
		reason = qd_repair_has_note(repair, QD_JOURNAL_FILE, &has_note, error);
	if (reason != 0)
		return reason;
	repair->epoch = store->state->epoch;
	qd_os_close(store->journal);
	store->journal = qd_os_open(repair->directory, QD_JOURNAL_FILE, O_RDONLY);
	if (store->journal >= 0)
		reason = read_remains(repair, !has_note, error);
	else if (errno != ENOENT)
		reason = qd_fail_system(error, "cannot open the journal of %s", store->name);
	if (reason != 0 || has_note)
		return reason;
	qd_repair_say(repair, QD_REPAIR_DONE, "%s; it has been replaced", damage);
	if (!is_recalled)
		qd_repair_say(
			repair, QD_REPAIR_DOUBT,
			"if the power failed since the journal was written, commits that only "
			"it held may be missing, wholly or from some of their queues");
	return qd_repair_file_note(repair, QD_JOURNAL_FILE, error);
}

int qd_journal_renew(struct qd_repair *repair, int reason, struct qd_error *error)
{
	struct qd_store *store = repair->store;
	uint32_t epoch = 0;

	repair->reads_tails = false;
	qd_os_free(store->state);
	store->state = NULL;
	qd_os_close(store->journal);
	store->journal = -1;
	if (reason == 0 && qd_os_random(&epoch, sizeof(epoch)) < 0)
		reason = qd_fail_system(error, "cannot create the journal of %s", store->name);
	if (reason == 0)
		reason = qd_journal_create(store, NEW_JOURNAL_FILE,
		                           NEW_EPOCH_LOWEST + epoch % NEW_EPOCH_LOWEST, error);
	if (reason == 0 && qd_os_rename(store->directory, NEW_JOURNAL_FILE, QD_JOURNAL_FILE) < 0)
		reason = qd_fail_system(error, "cannot install the journal of %s", store->name);
	return reason != 0 ? reason : qd_repair_sync_names(store->directory, error);
}
