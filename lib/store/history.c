/*
 * history.c - keep rotated logs, and let them go again.
 *
 * H1  A log is in the history, durably, before its successor takes its name.
 * H2  The oldest go first, so what is left has no gaps but those that the policy made.
 */
#include "store/history.h"

#include "base/ascii.h"
#include "store/files.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

/* QD_HISTORY_RECENT keeps a log of under this many times the least that is worth rotating. */
#define RECENT_ROTATIONS 4

static int open_root(struct qd_store *store)
{
	return qd_os_open(store->directory, QD_HISTORY_DIRECTORY, O_RDONLY | O_DIRECTORY);
}

int qd_history_open(struct qd_store *store, const char *queue, int *directory,
                    struct qd_error *error)
{
	int root = open_root(store);

	*directory = root < 0 ? -1
	                      : qd_os_open(root, qd_file_name_of(queue, "").text,
	                                   O_RDONLY | O_DIRECTORY);
	qd_os_close(root);
	if (*directory < 0 && errno != ENOENT)
		return qd_fail_system(error, "cannot open the history of %s", queue);
	return 0;
}

const char *qd_history_path(const char *queue, const struct qd_history_file *file,
                            const char *suffix, char path[QD_HISTORY_PATH_BYTES])
{
	snprintf(path, QD_HISTORY_PATH_BYTES, QD_HISTORY_DIRECTORY "/%s/%.*s" QD_LOG_SUFFIX "%s",
	         qd_file_name_of(queue, "").text, (int)strcspn(file->name, "."), file->name,
	         suffix);
	return strrchr(path, '/') + 1;
}

static bool note_file(void *context, const char *name)
{
	struct qd_history_file file = { 0 };
	char *rest;

	file.generation = strtoull(name, &rest, 10);
	if (file.generation == 0 || *rest != '-' || strlen(name) >= sizeof(file.name))
		return true;
	file.time_ms = strtoll(rest + 1, &rest, 10);
	memcpy(file.name, name, strlen(name) + 1);
	if (qd_starts_with(rest, QD_LOG_SUFFIX))
		qd_buffer_add(context, &file, sizeof(file));
	return true;
}

static int compare_files(const void *first, const void *second)
{
	const struct qd_history_file *a = first;
	const struct qd_history_file *b = second;

	if (a->generation != b->generation)
		return a->generation < b->generation ? -1 : 1;
	return strcmp(a->name, b->name);
}

int qd_history_list(int directory, const char *queue, struct qd_buffer *files,
                    struct qd_error *error)
{
	if (directory >= 0 && qd_os_list(directory, note_file, files) < 0)
		return qd_fail_system(error, "cannot list the history of %s", queue);
	if (files->failed)
		return qd_fail_memory(error);
	if (files->length > 0)
		qsort(files->data, QD_ITEM_COUNT(files, struct qd_history_file),
		      sizeof(struct qd_history_file), compare_files);
	return 0;
}

/* Removes the logs that are not among the generations from oldest to before live. */
static int remove_others(int directory, const char *queue, uint64_t oldest, uint64_t live,
                         struct qd_error *error)
{
	struct qd_buffer list = { 0 };
	int reason = qd_history_list(directory, queue, &list, error);
	const struct qd_history_file *files = QD_ITEMS(&list, struct qd_history_file);

	for (size_t i = 0; reason == 0 && i < QD_ITEM_COUNT(&list, struct qd_history_file); i++)
		if ((files[i].generation < oldest || files[i].generation >= live) &&
		    qd_remove_file(directory, files[i].name) < 0)
			reason = qd_fail_system(error, "cannot remove %s from the history of %s",
			                        files[i].name, queue);
	qd_buffer_free(&list);
	return reason;
}

static bool is_wanted(const struct qd_store *store, const struct qd_history_policy *policy,
                      int64_t time_ms, uint64_t bytes)
{
	if (policy->max_bytes != 0 && bytes > policy->max_bytes)
		return false;
	switch (policy->kind) {
	case QD_HISTORY_RECENT:
		return bytes < RECENT_ROTATIONS * store->limits.rotate_bytes &&
		       !atomic_load(&store->state->short_of_space);
	case QD_HISTORY_AGE:
		return qd_wall_ms() - policy->age_ms < time_ms;
	default:
		return policy->kind == QD_HISTORY_FOREVER;
	}
}

static int make_directory(struct qd_store *store, int parent, const char *name)
{
	while (qd_os_make_directory(parent, name, true) < 0 && errno != EEXIST)
		if (!qd_make_room(store, true))
			return -1;
	if (qd_os_sync_directory(parent) < 0)
		return -1;
	return qd_os_open(parent, name, O_RDONLY | O_DIRECTORY);
}

static int link_log(struct qd_store *store, const struct qd_log *log, int64_t time_ms,
                    struct qd_error *error)
{
	int root = make_directory(store, store->directory, QD_HISTORY_DIRECTORY);
	int directory =
		root < 0 ? -1 : make_directory(store, root, qd_file_name_of(log->queue, "").text);
	struct qd_history_file file;
	int result = -1;

	snprintf(file.name, sizeof(file.name), "%08" PRIu64 "-%" PRId64 QD_LOG_SUFFIX,
	         log->generation, time_ms);
	if (directory >= 0) {
		do
			result = qd_os_link(store->queues,
			                    qd_file_name_of(log->queue, QD_LOG_SUFFIX).text,
			                    directory, file.name);
		while (result < 0 && qd_make_room(store, true));
	}
	if (result < 0 || qd_os_sync_directory(directory) < 0)
		result = qd_fail_system(error, "cannot add to the history of %s", log->queue);
	qd_os_close(directory);
	qd_os_close(root);
	return result;
}

int qd_history_offer(struct qd_store *store, const struct qd_log *log, uint64_t log_bytes,
                     const struct qd_seal *seal, const struct qd_history_policy *policy,
                     struct qd_error *error)
{
	int64_t time_ms = QD_MAX(seal->high_time_ns / QD_NS_PER_MS, 0);
	int directory = -1;
	int reason = qd_history_open(store, log->queue, &directory, error);

	if (reason == 0)
		reason = remove_others(directory, log->queue, 0, log->generation, error);
	qd_os_close(directory);
	if (reason != 0 || !is_wanted(store, policy, time_ms, log_bytes))
		return reason;
	reason = qd_log_seal(store, log, seal, error);
	return reason != 0 ? reason : link_log(store, log, time_ms, error);
}

static int add_length(int directory, const char *name, uint64_t *bytes, struct qd_error *error)
{
	int file = qd_os_open(directory, name, O_RDONLY);
	struct qd_os_file_status status;
	int reason = 0;

	if (file < 0 || qd_os_status(file, &status) < 0)
		reason = qd_fail_system(error, "cannot examine %s", name);
	else
		*bytes += status.bytes;
	qd_os_close(file);
	return reason;
}

static int find_oldest_wanted(struct qd_store *store, int directory, const struct qd_log *live,
                              const struct qd_history_policy *policy, uint64_t *oldest,
                              struct qd_error *error)
{
	struct qd_buffer list = { 0 };
	int reason = qd_history_list(directory, live->queue, &list, error);
	const struct qd_history_file *files = QD_ITEMS(&list, struct qd_history_file);
	bool is_recent = policy->kind == QD_HISTORY_RECENT;
	uint64_t bytes = 0;

	*oldest = live->generation;
	for (size_t i = QD_ITEM_COUNT(&list, struct qd_history_file); reason == 0 && i-- > 0;) {
		if (files[i].generation >= *oldest)
			continue;
		if (is_recent || policy->max_bytes != 0)
			reason = add_length(directory, files[i].name, &bytes, error);
		if (!is_wanted(store, policy, files[i].time_ms, bytes) ||
		    (is_recent && files[i].generation + 1 != live->generation))
			break;
		*oldest = files[i].generation;
	}
	qd_buffer_free(&list);
	return reason;
}

int qd_history_prune(struct qd_store *store, const struct qd_log *live,
                     const struct qd_history_policy *policy, struct qd_error *error)
{
	uint64_t oldest = 0;
	int directory = -1;
	int reason = qd_history_open(store, live->queue, &directory, error);

	if (reason == 0)
		reason = find_oldest_wanted(store, directory, live, policy, &oldest, error);
	if (reason == 0)
		reason = remove_others(directory, live->queue, oldest, live->generation, error);
	qd_os_close(directory);
	return reason;
}

int qd_history_remove(struct qd_store *store, const char *queue, struct qd_error *error)
{
	int directory = -1;
	int reason = qd_history_open(store, queue, &directory, error);
	int root;

	if (reason != 0 || directory < 0)
		return reason;
	reason = remove_others(directory, queue, 0, 0, error);
	if (reason == 0 && qd_os_sync_directory(directory) < 0)
		reason = qd_fail_system(error, "cannot remove the history of %s", queue);
	qd_os_close(directory);
	/* The directory stays if somebody has put other files in it. */
	root = reason == 0 ? open_root(store) : -1;
	if (root >= 0)
		(void)qd_os_remove_directory(root, qd_file_name_of(queue, "").text);
	qd_os_close(root);
	return reason;
}
