/*
 * snapshot.c - open a store's files as they are at one moment.
 *
 * S1  After a checkpoint the logs' proven lengths all stand for one place in the journal, and only
 *     a holder of the checkpoint lock moves them, replaces a log or lets a dropped one go.
 * S2  Committed bytes before a proven length never change, and an open file outlives its name.  So
 *     the lock is needed only to open the files, and the commit lock is not needed at all.
 */
#include "store/snapshot.h"

#include "store/checkpoint.h"
#include "store/files.h"
#include "store/history.h"
#include "store/journal.h"
#include "store/lock.h"

#include <fcntl.h>
#include <stdio.h>

_Static_assert(QD_SNAPSHOT_HEAD_BYTES == QD_LOG_HEADER_BYTES, "a head is a log's header");

struct taking {
	struct qd_store *store;
	struct qd_snapshot *snapshot;
};

static struct qd_snapshot_file *last_file(const struct qd_snapshot *snapshot)
{
	return QD_ITEMS(&snapshot->files, struct qd_snapshot_file) +
	       QD_ITEM_COUNT(&snapshot->files, struct qd_snapshot_file) - 1;
}

int qd_snapshot_add(struct qd_snapshot *snapshot, const char *path, int file,
                    struct qd_error *error)
{
	struct qd_snapshot_file *added = qd_buffer_extend(&snapshot->files, sizeof(*added));
	struct qd_os_file_status status;

	if (!added) {
		qd_os_close(file);
		return qd_fail_memory(error);
	}
	*added = (struct qd_snapshot_file){ .file = file };
	snprintf(added->path, sizeof(added->path), "%s", path);
	if (qd_os_status(file, &status) < 0)
		return qd_fail_system(error, "cannot examine %s", path);
	added->length = status.bytes;
	return 0;
}

/* It may be gzipped at any moment, and then has the other name.  *is_gone: it has been pruned. */
static int add_kept_log(struct qd_snapshot *snapshot, int directory, const char *queue,
                        const struct qd_history_file *kept, bool *is_gone, struct qd_error *error)
{
	char path[QD_HISTORY_PATH_BYTES];
	int file = qd_os_open(directory, qd_history_path(queue, kept, "", path), O_RDONLY);

	if (file < 0 && errno == ENOENT)
		file = qd_os_open(directory, qd_history_path(queue, kept, QD_GZIP_SUFFIX, path),
		                  O_RDONLY);
	*is_gone = file < 0 && errno == ENOENT;
	if (file < 0)
		return *is_gone ? 0 : qd_fail_system(error, "cannot open %s", path);
	return qd_snapshot_add(snapshot, path, file, error);
}

/* Newest first, since the oldest are pruned first: that way there is no gap. */
static int add_history(const struct taking *taking, const struct qd_log *live,
                       struct qd_error *error)
{
	uint64_t oldest_added = live->generation;
	struct qd_buffer list = { 0 };
	bool is_gone = false;
	int directory = -1;
	int reason = qd_history_open(taking->store, live->queue, &directory, error);

	if (reason == 0)
		reason = qd_history_list(directory, live->queue, &list, error);
	for (size_t i = QD_ITEM_COUNT(&list, struct qd_history_file);
	     reason == 0 && !is_gone && i-- > 0;) {
		const struct qd_history_file *kept = QD_ITEMS(&list, struct qd_history_file) + i;

		if (kept->generation >= oldest_added)
			continue;
		oldest_added = kept->generation;
		reason = add_kept_log(taking->snapshot, directory, live->queue, kept, &is_gone,
		                      error);
	}
	qd_buffer_free(&list);
	qd_os_close(directory);
	return reason;
}

static int add_queue(void *context, const char *name, struct qd_error *error)
{
	const struct taking *taking = context;
	char path[QD_SNAPSHOT_PATH_BYTES];
	struct qd_snapshot_file *added;
	struct qd_log_header header;
	struct qd_log log;
	int reason = qd_log_open(taking->store, name, &log, &header, error);

	/* It had been dropped before the checkpoint. */
	if (reason == QD_RC_UNKNOWN_OBJECT_NAME)
		return 0;
	snprintf(path, sizeof(path), QD_QUEUES_DIRECTORY "/%s",
	         qd_file_name_of(name, QD_LOG_SUFFIX).text);
	if (reason == 0)
		reason = qd_snapshot_add(taking->snapshot, path, log.file, error);
	if (reason != 0)
		return reason;
	added = last_file(taking->snapshot);
	if (header.proven < QD_LOG_HEADER_BYTES || added->length < header.proven)
		return qd_log_damaged(&log, QD_MIN(header.proven, added->length), error);
	added->length = header.proven;
	added->head_bytes = sizeof(added->head);
	reason = qd_log_read(&log, added->head, added->head_bytes, 0, error);
	return reason != 0 ? reason : add_history(taking, &log, error);
}

static bool note_orphan(void *queue, const char *file)
{
	if (qd_queue_name_of(file, QD_ORPHAN_SUFFIX, queue))
		return false;
	*(char *)queue = '\0';
	return true;
}

/* A copy without them would look sound, and lack committed work. */
static int refuse_orphans(const struct qd_store *store, struct qd_error *error)
{
	char queue[QD_NAME_MAX + 1] = "";

	if (qd_os_list(store->queues, note_orphan, queue) < 0)
		return qd_fail_system(error, "cannot list the queues of %s", store->name);
	if (queue[0] != '\0')
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the log of %s lacks committed work" QD_REPAIR_ADVICE, queue);
	return 0;
}

int qd_snapshot_take(struct qd_store *store, struct qd_snapshot *snapshot, struct qd_error *error)
{
	struct taking taking = { store, snapshot };
	int reason = qd_mutex_lock(store, &store->state->checkpoint, error);

	*snapshot = (struct qd_snapshot){
		.origin.id = store->id,
		.origin.journal_bytes = QD_JOURNAL_RING_OFFSET + store->limits.ring_bytes,
		.origin.reserve_bytes = store->limits.reserve_bytes,
		.origin.epoch = store->state->epoch,
		.time_ms = qd_wall_ms(),
	};
	memcpy(snapshot->origin.name, store->name, sizeof(store->name));
	if (reason != 0)
		return reason;
	reason = qd_checkpoint_locked(store, error); /* S1 */
	if (reason == 0)
		reason = refuse_orphans(store, error);
	if (reason == 0)
		reason = qd_store_each_queue(store, add_queue, &taking, error);
	qd_mutex_unlock(&store->state->checkpoint);
	return reason;
}

void qd_snapshot_free(struct qd_snapshot *snapshot)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(&snapshot->files, struct qd_snapshot_file); i++)
		qd_os_close(QD_ITEMS(&snapshot->files, struct qd_snapshot_file)[i].file);
	qd_buffer_free(&snapshot->files);
}
