/*
 * restore.c - make a store from the files of a snapshot.
 *
 * The store is built in a directory within its own, whose owner, group and mode it so takes, and
 * its parts are then moved up.
 *
 * R1  The identity file is moved last, so the store appears whole or not at all.
 * R2  Files beside the staging directory are removed only while the identity is still in it, which
 *     shows that they came from there.
 */
#include "store/create.h"
#include "store/files.h"
#include "store/history.h"
#include "store/identity.h"
#include "store/snapshot.h"

#include <fcntl.h>
#include <stdio.h>

#define STAGING ".qdeck-restoring"
#define DEPTH_MAX 3 /* STAGING/history/QUEUE */

struct qd_restoration {
	int site;
	int staging;
	const char *extra;
};

/* NULL after the last, which is the identity. */
static const char *part_at(const struct qd_restoration *restoration, size_t index)
{
	const char *const parts[] = { restoration->extra, QD_HISTORY_DIRECTORY, QD_QUEUES_DIRECTORY,
		                      QD_RESERVE_FILE,    QD_JOURNAL_FILE,      QD_IDENTITY_FILE };

	return index < QD_COUNT_OF(parts) ? parts[index] : NULL;
}

/* ---- Clearing away ---- */

struct removal {
	int directory;
	unsigned depth;
};

/* Whatever stays is found by the check that the directory is vacant. */
static bool remove_tree(void *context, const char *name)
{
	const struct removal *outer = context;
	struct removal inner = { .depth = outer->depth + 1 };

	if (qd_os_unlink(outer->directory, name) == 0 || inner.depth > DEPTH_MAX)
		return true;
	inner.directory = qd_os_open(outer->directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
	if (inner.directory >= 0)
		(void)qd_os_list(inner.directory, remove_tree, &inner);
	qd_os_close(inner.directory);
	(void)qd_os_remove_directory(outer->directory, name);
	return true;
}

static bool has_file(int directory, const char *name)
{
	struct qd_error ignored;
	bool exists = false;

	return qd_find_file(directory, name, &exists, &ignored) == 0 && exists;
}

/* R2 */
static void clear_away(const struct qd_restoration *restoration)
{
	struct removal site = { .directory = restoration->site };
	bool is_staged = has_file(site.directory, STAGING "/" QD_IDENTITY_FILE);

	if (has_file(site.directory, QD_IDENTITY_FILE))
		return;
	for (size_t i = 0; is_staged && part_at(restoration, i + 1); i++)
		(void)remove_tree(&site, part_at(restoration, i));
	(void)remove_tree(&site, STAGING);
}

/* ---- Filling ---- */

static bool is_kept_log(const char *name)
{
	const char *suffix = name + strspn(name, "0123456789-");

	return suffix != name && (strcmp(suffix, QD_LOG_SUFFIX) == 0 ||
	                          strcmp(suffix, QD_LOG_SUFFIX QD_GZIP_SUFFIX) == 0);
}

static bool is_place_for_file(const struct qd_restoration *restoration, char *const steps[],
                              size_t count)
{
	char queue[QD_NAME_MAX + 1];

	if (count == 1)
		return strcmp(steps[0], restoration->extra) == 0;
	if (count == 2)
		return strcmp(steps[0], QD_QUEUES_DIRECTORY) == 0 &&
		       qd_queue_name_of(steps[1], QD_LOG_SUFFIX, queue);
	return count == DEPTH_MAX && strcmp(steps[0], QD_HISTORY_DIRECTORY) == 0 &&
	       qd_queue_name_of(steps[1], "", queue) && is_kept_log(steps[2]);
}

/* Closes the directory, and returns the one in it, which it makes if need be. */
static int descend(int directory, const char *name)
{
	int inner = -1;

	if (qd_os_make_directory(directory, name, true) == 0 || errno == EEXIST)
		inner = qd_os_open(directory, name, O_RDONLY | O_DIRECTORY);
	qd_os_close(directory);
	return inner;
}

int qd_restoration_create(struct qd_restoration *restoration, const char *path, int *file,
                          struct qd_error *error)
{
	char copy[QD_SNAPSHOT_PATH_BYTES];
	char *steps[DEPTH_MAX + 1];
	char *rest = copy;
	size_t count = 0;
	int directory;

	*file = -1;
	snprintf(copy, sizeof(copy), "%s", path);
	while (rest && count < QD_COUNT_OF(steps))
		steps[count++] = strsep(&rest, "/");
	if (!is_place_for_file(restoration, steps, count))
		return qd_fail(error, QD_RC_BAD_DATA, "no queue manager has a file %s", path);
	directory = qd_os_duplicate(restoration->staging);
	for (size_t i = 0; directory >= 0 && i + 1 < count; i++)
		directory = descend(directory, steps[i]);
	if (directory >= 0)
		*file = qd_os_create(directory, steps[count - 1]);
	qd_os_close(directory);
	return *file < 0 ? qd_fail_system(error, "cannot create %s", path) : 0;
}

static int stage_empty_store(struct qd_restoration *restoration, const char *path,
                             const struct qd_origin *origin, struct qd_error *error)
{
	const struct qd_store_layout layout = { origin->name, NULL, origin->journal_bytes,
		                                origin->reserve_bytes };
	struct qd_store store = { .identity = -1, .journal = -1, .queues = -1 };
	int reason = qd_identity_invent(&store, &layout, error);

	if (reason != 0)
		return reason;
	restoration->staging = descend(qd_os_duplicate(restoration->site), STAGING);
	if (restoration->staging < 0)
		return qd_fail_system(error, "cannot create files in %s", path);
	store.directory = restoration->staging;
	store.id = origin->id;
	/* Its first recovery begins the next epoch, so what was not persistent lapses. */
	return qd_site_fill(&store, path, &layout, origin->epoch, error);
}

/* ---- Installing ---- */

struct syncing {
	int directory;
	int cause; /* errno of a failure */
};

static bool sync_tree(void *context, const char *name)
{
	struct syncing *outer = context;
	struct syncing inner = { qd_os_open(outer->directory, name, O_RDONLY | O_DIRECTORY), 0 };

	if (inner.directory < 0)
		inner.cause = errno == ENOTDIR ? 0 : errno;
	else if (qd_os_list(inner.directory, sync_tree, &inner) < 0 ||
	         qd_os_sync_directory(inner.directory) < 0)
		inner.cause = errno;
	qd_os_close(inner.directory);
	outer->cause = inner.cause;
	return inner.cause == 0;
}

/* R1 */
static int install(const struct qd_restoration *restoration, const char *path,
                   struct qd_error *error)
{
	struct syncing site = { .directory = restoration->site };
	int result = sync_tree(&site, STAGING) ? 0 : -1;

	errno = site.cause;
	for (size_t i = 0; result == 0 && part_at(restoration, i); i++) {
		const char *part = part_at(restoration, i);
		char staged[QD_SNAPSHOT_PATH_BYTES];

		snprintf(staged, sizeof(staged), STAGING "/%s", part);
		if (qd_os_rename(site.directory, staged, part) < 0 && errno != ENOENT)
			result = -1;
		else
			result = qd_os_sync_directory(site.directory);
	}
	if (result < 0)
		return qd_fail_system(error, "cannot finish %s", path);
	(void)qd_os_remove_directory(site.directory, STAGING);
	return 0;
}

int qd_store_restore(const char *path, const struct qd_origin *origin, const char *extra,
                     qd_restorer *supply, void *context, struct qd_error *error)
{
	struct qd_restoration restoration = { .site = -1, .staging = -1, .extra = extra };
	bool was_there = has_file(AT_FDCWD, path);
	int reason = qd_site_open(path, &restoration.site, error);
	bool is_ours = reason == 0;

	if (reason == 0) {
		clear_away(&restoration);
		reason = qd_site_check_vacant(restoration.site, path, error);
	}
	if (reason == 0)
		reason = stage_empty_store(&restoration, path, origin, error);
	if (reason == 0)
		reason = supply(context, &restoration, error);
	if (reason == 0)
		reason = install(&restoration, path, error);
	if (reason != 0 && is_ours)
		clear_away(&restoration);
	if (reason != 0 && is_ours && !was_there)
		(void)qd_os_remove_directory(AT_FDCWD, path);
	qd_os_close(restoration.staging);
	qd_os_close(restoration.site);
	return reason;
}
