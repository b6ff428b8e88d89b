/*
 * load.c - find a queue's present log and index, finishing whatever was left half done.
 *
 * D1  Only a queue's keeper creates, replaces or removes its files.
 * D2  Nobody commits to a log before its name is durable: an index becomes ready only after a
 *     sync of the directory.
 * D3  An index is rebuilt outside the commit lock, after a checkpoint, from what the log proves.
 */
#include "base/clock.h"
#include "base/name.h"
#include "store/append.h"
#include "store/apply.h"
#include "store/history.h"
#include "store/lock.h"
#include "store/queue.h"

#include <fcntl.h>

/* Between two looks at a queue whose keeper may be busy with something else. */
#define KEEPER_WAIT_MS 10

struct files {
	struct qd_log log;
	struct qd_log_header header;
	struct qd_index index;
	struct qd_os_file_status status; /* of the log */
	uint64_t log_end;                /* as the index had it before that was taken */
};

static void close_files(struct files *files)
{
	qd_index_close(&files->index);
	qd_os_close(files->log.file);
	files->log.file = -1;
}

static int open_files(struct qd_store_queue *queue, struct files *files, struct qd_error *error)
{
	const char *name = queue->log.queue;
	int reason;

	close_files(files);
	reason = qd_log_open(queue->store, name, &files->log, &files->header, error);
	if (reason == 0 && queue->log.generation != 0 && files->log.id != queue->log.id)
		reason = QD_RC_UNKNOWN_OBJECT_NAME;
	if (reason == 0)
		reason = qd_index_open(queue->store, name, QD_INDEX_SUFFIX, &files->index, error);
	if (reason != 0)
		return reason;
	files->log_end = files->index.header ? qd_totals_of(&files->index)->log_end : 0;
	if (qd_os_status(files->log.file, &files->status) < 0)
		return qd_fail_system(error, "cannot examine the log of %s", name);
	return 0;
}

static bool index_is(const struct files *files, enum qd_index_status status)
{
	return qd_index_is(&files->index, status) &&
	       qd_index_describes(&files->index, files->log.id, files->log.generation) &&
	       files->index.header->log_inode == files->status.inode &&
	       files->header.proven <= files->log_end;
}

static bool are_usable(const struct files *files)
{
	return index_is(files, QD_INDEX_READY) && files->status.bytes >= files->log_end;
}

static int sync_names(struct qd_store_queue *queue, struct qd_error *error)
{
	if (qd_os_sync_directory(queue->store->queues) < 0)
		return qd_fail_system(error, "cannot sync the directory of %s", queue->log.queue);
	return 0;
}

static void remove_leftovers(struct qd_store_queue *queue)
{
	struct qd_file_name next = qd_file_name_of(queue->log.queue, QD_NEXT_SUFFIX);

	(void)qd_remove_file(queue->store->queues, next.text);
	(void)qd_remove_file(queue->store->run, next.text);
}

/* A rotation has marked the old index, and may or may not have renamed the new log. */
static int finish_swap(struct qd_store_queue *queue, struct files *files, struct qd_error *error)
{
	const char *name = queue->log.queue;
	int reason;

	if (index_is(files, QD_INDEX_SWAPPING)) {
		remove_leftovers(queue);
		atomic_store(&files->index.header->status, QD_INDEX_READY);
		return 0;
	}
	reason = sync_names(queue, error);
	if (reason == 0 &&
	    qd_os_rename(queue->store->run, qd_file_name_of(name, QD_NEXT_SUFFIX).text,
	                 qd_file_name_of(name, QD_INDEX_SUFFIX).text) < 0 &&
	    errno != ENOENT)
		reason = qd_fail_system(error, "cannot install the index of %s", name);
	return reason != 0 ? reason : open_files(queue, files, error);
}

/* Stops all use of the index, unless it is sound and it is the log that has been cut short. */
static int retire_index(struct qd_store_queue *queue, struct files *files, struct qd_error *error)
{
	int reason = qd_commit_lock(queue->store, error);

	if (reason != 0)
		return reason;
	if (files->index.header) {
		qd_index_refresh(&files->index);
		if (!index_is(files, QD_INDEX_READY) || files->index.fault == QD_FAULT_CORRUPT)
			atomic_store(&files->index.header->status, QD_INDEX_UNUSABLE);
	}
	qd_commit_unlock(queue->store);
	return 0;
}

static int refuse_orphans(struct qd_store_queue *queue, struct qd_error *error)
{
	struct qd_file_name name = qd_file_name_of(queue->log.queue, QD_ORPHAN_SUFFIX);
	bool exists = false;
	int reason = qd_find_file(queue->store->queues, name.text, &exists, error);

	if (!exists)
		return reason;
	return qd_fail(error, QD_RC_OBJECT_DAMAGED,
	               "%s is damaged: its log lacks the work in %s; run qctl repair",
	               queue->log.queue, name.text);
}

static int build_index(struct qd_store_queue *queue, struct files *files, struct qd_error *error)
{
	struct qd_index *index = &files->index;
	int reason;

	qd_index_close(index);
	remove_leftovers(queue);
	reason = qd_index_create(queue->store, &files->log, QD_INDEX_SUFFIX, index, error);
	if (reason != 0)
		return reason;
	qd_totals_of(index)->last_put_ms = files->header.last_put_ms;
	qd_totals_of(index)->last_get_ms = files->header.last_get_ms;
	qd_index_extend(index, files->header.proven, 0);
	files->log_end = files->header.proven;
	reason = qd_index_catch_up(index, &files->log, (struct qd_bytes){ 0 }, error);
	if (reason == 0 && !qd_index_is(index, QD_INDEX_DROPPED))
		atomic_store(&index->header->status, QD_INDEX_READY);
	index->is_shared = true;
	return reason;
}

/* The journal must hold nothing for the log. */
static int rebuild(struct qd_store_queue *queue, struct files *files, struct qd_error *error)
{
	uint64_t proven = files->header.proven;
	int reason = refuse_orphans(queue, error);

	if (reason != 0)
		return reason;
	if (proven < QD_LOG_HEADER_BYTES)
		return qd_log_damaged(&files->log, 0, error);
	if (files->status.bytes < proven || index_is(files, QD_INDEX_READY))
		return qd_log_damaged(&files->log, files->status.bytes, error);
	/* What lies beyond is a torn write, or the work of a commit that never happened. */
	if (files->status.bytes > proven && qd_os_truncate(files->log.file, proven) < 0)
		return qd_fail_system(error, "cannot trim the log of %s", queue->log.queue);
	reason = sync_names(queue, error);
	return reason != 0 ? reason : build_index(queue, files, error);
}

static int renew_index(struct qd_store_queue *queue, struct files *files, struct qd_error *error)
{
	int reason = retire_index(queue, files, error);

	if (reason == 0)
		reason = qd_store_checkpoint(queue->store, error);
	if (reason == 0)
		reason = open_files(queue, files, error);
	return reason != 0 || are_usable(files) ? reason : rebuild(queue, files, error);
}

/* After the checkpoint the log proves its own drop, so it does no harm if a crash restores it. */
static int remove_files(struct qd_store_queue *queue, struct qd_error *error)
{
	struct qd_store *store = queue->store;
	const char *name = queue->log.queue;
	int reason = qd_commit_lock(store, error);

	if (reason != 0)
		return reason;
	/* That has taken back a dead dropper's last step, while the name still meant its index. */
	qd_commit_unlock(store);
	reason = qd_store_checkpoint(store, error);
	if (reason == 0)
		reason = qd_history_remove(store, name, error);
	if (reason != 0)
		return reason;
	remove_leftovers(queue);
	if (qd_remove_file(store->queues, qd_file_name_of(name, QD_LOG_SUFFIX).text) < 0)
		return qd_fail_system(error, "cannot remove the log of %s", name);
	(void)qd_remove_file(store->run, qd_file_name_of(name, QD_INDEX_SUFFIX).text);
	return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "%s has no log", name);
}

static int load_as_keeper(struct qd_store_queue *queue, bool create, struct files *files,
                          struct qd_error *error)
{
	int reason = open_files(queue, files, error);

	if (reason == 0 && qd_index_is(&files->index, QD_INDEX_SWAPPING))
		reason = finish_swap(queue, files, error);
	if (reason == 0 && !are_usable(files) && !index_is(files, QD_INDEX_DROPPED))
		reason = renew_index(queue, files, error);
	if (reason == 0 && index_is(files, QD_INDEX_DROPPED))
		reason = remove_files(queue, error);
	if (reason != QD_RC_UNKNOWN_OBJECT_NAME || !create)
		return reason;
	reason = qd_log_create(queue->store, queue->log.queue, error);
	if (reason == 0)
		reason = open_files(queue, files, error);
	return reason != 0 ? reason : rebuild(queue, files, error);
}

int qd_queue_index_new_log(struct qd_store *store, const char *name, struct qd_error *error)
{
	struct qd_store_queue queue = { .store = store };
	struct files files = { .log.file = -1 };
	int reason;

	qd_name_copy(queue.log.queue, name);
	reason = open_files(&queue, &files, error);
	if (reason == 0)
		reason = build_index(&queue, &files, error);
	close_files(&files);
	return reason;
}

int qd_queue_keep(struct qd_store_queue *queue, int64_t wait_ms, struct qd_error *error)
{
	int reason = qd_keeper_lock(queue->store, queue->log.queue, wait_ms, error);

	queue->is_keeper = reason == 0;
	return reason;
}

void qd_queue_let_go(struct qd_store_queue *queue)
{
	qd_keeper_unlock(queue->store, queue->log.queue);
	queue->is_keeper = false;
}

static int find_files(struct qd_store_queue *queue, bool create, struct files *files,
                      struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(queue->store->patience_ms);
	int reason;

	if (queue->is_keeper)
		return load_as_keeper(queue, create, files, error);
	do {
		reason = open_files(queue, files, error);
		if (reason == 0 ? are_usable(files)
		                : reason != QD_RC_UNKNOWN_OBJECT_NAME || !create)
			return reason;
		reason = qd_queue_keep(queue, KEEPER_WAIT_MS, error);
	} while (reason == QD_RC_OBJECT_IN_USE && qd_deadline_left_ms(deadline) != 0);
	if (reason == QD_RC_OBJECT_IN_USE)
		return qd_fail(error, QD_RC_Q_MGR_NOT_AVAILABLE,
		               "another process has been preparing the files of %s for %" PRId64
		               " s",
		               queue->log.queue, queue->store->patience_ms / QD_MS_PER_SECOND);
	if (reason != 0)
		return reason;
	reason = load_as_keeper(queue, create, files, error);
	qd_queue_let_go(queue);
	return reason;
}

int qd_queue_load(struct qd_store_queue *queue, bool create, struct qd_error *error)
{
	struct files files = { .log.file = -1 };
	int reason = QD_RC_UNKNOWN_OBJECT_NAME;

	if (!queue->is_deleted)
		reason = find_files(queue, create, &files, error);
	if (reason == QD_RC_UNKNOWN_OBJECT_NAME && queue->log.generation != 0) {
		queue->is_deleted = true;
		qd_index_close(&queue->index);
		qd_os_close(queue->log.file);
		queue->log.file = -1;
		reason = qd_fail(error, QD_RC_Q_DELETED, "%s has been deleted", queue->log.queue);
	} else if (reason == 0) {
		struct files old = { .log = queue->log, .index = queue->index };

		queue->log = files.log;
		queue->index = files.index;
		files = old;
	}
	close_files(&files);
	return reason;
}
