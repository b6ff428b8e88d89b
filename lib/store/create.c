/*
 * create.c - make a new store.
 *
 * N1  The identity file gets its name last, so a store appears whole or not at all.
 * N2  Under its first name it is made first.  Only where it says that an earlier attempt was cut
 *     short are existing files overwritten.
 */
#include "store/create.h"

#include "base/clock.h"
#include "store/files.h"
#include "store/identity.h"
#include "store/journal.h"
#include "store/log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#define UNFINISHED_FILE QD_IDENTITY_FILE QD_NEXT_SUFFIX
#define LOCK_RETRY_NS (2 * QD_NS_PER_MS)

/* Large writes would get large pages in the cache, which each small commit would then write. */
#define ZEROS_BYTES (4 * QD_KIB)

static int sync_directory(int directory, const char *path, struct qd_error *error)
{
	/* EINVAL: a parent is on a file system, such as a read-only image, that has no sync. */
	if (qd_os_sync_directory(directory) < 0 && errno != EINVAL)
		return qd_fail_system(error, "cannot sync %s", path);
	return 0;
}

/* A parent that cannot be read cannot be synced, and cannot be helped. */
static int sync_parent(char *path, struct qd_error *error)
{
	char *slash = strrchr(path, '/');
	const char *parent = !slash ? "." : slash == path ? "/" : path;
	int directory;
	int reason = 0;

	if (slash && slash != path)
		*slash = '\0';
	directory = qd_os_open(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY);
	if (directory >= 0)
		reason = sync_directory(directory, parent, error);
	else if (errno != EACCES)
		reason = qd_fail_system(error, "cannot open %s", parent);
	qd_os_close(directory);
	return reason;
}

static int make_directories(const char *path, struct qd_error *error)
{
	size_t length = strlen(path);
	char prefix[PATH_MAX];
	int reason = 0;

	while (length > 1 && path[length - 1] == '/')
		length--;
	if (length >= sizeof(prefix))
		return qd_fail(error, QD_RC_USAGE, "the path is longer than %d bytes",
		               PATH_MAX - 1);
	for (size_t end = 1; reason == 0 && end <= length; end++) {
		if (end < length && path[end] != '/')
			continue;
		memcpy(prefix, path, end);
		prefix[end] = '\0';
		/* One that is there may have been left, unsynced, by an attempt that was cut short.
		 */
		if (qd_os_make_directory(AT_FDCWD, prefix, false) < 0 && errno != EEXIST)
			reason = qd_fail_system(error, "cannot create %s", prefix);
		else
			reason = sync_parent(prefix, error);
	}
	return reason;
}

static int lock_directory(int directory, const char *path, struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(qd_patience_ms());

	while (qd_os_lock_directory(directory) < 0) {
		if (errno != EAGAIN)
			return qd_fail_system(error, "cannot lock %s", path);
		if (qd_deadline_left_ms(deadline) == 0)
			return qd_fail(error, QD_RC_Q_MGR_NOT_AVAILABLE,
			               "another process is still creating %s", path);
		qd_os_sleep(LOCK_RETRY_NS);
	}
	return 0;
}

struct contents {
	bool is_store;
	bool is_unfinished;
	bool has_others;
};

static bool note_name(void *context, const char *name)
{
	struct contents *contents = context;

	if (strcmp(name, QD_IDENTITY_FILE) == 0)
		contents->is_store = true;
	else if (strcmp(name, UNFINISHED_FILE) == 0)
		contents->is_unfinished = true;
	else if (strcmp(name, "lost+found") != 0)
		contents->has_others = true;
	return true;
}

/* *is_unfinished says whether an earlier attempt may be finished, and then whether there is one. */
static int check_vacant(int directory, const char *path, bool *is_unfinished,
                        struct qd_error *error)
{
	struct contents contents = { 0 };

	if (qd_os_list(directory, note_name, &contents) < 0)
		return qd_fail_system(error, "cannot list %s", path);
	*is_unfinished &= contents.is_unfinished;
	if (contents.is_store)
		return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS,
		               "%s already holds a queue manager", path);
	if ((contents.has_others || contents.is_unfinished) && !*is_unfinished)
		return qd_fail(error, QD_RC_USAGE,
		               "%s holds other files; a queue manager needs a directory of its own",
		               path);
	return 0;
}

int qd_site_check_vacant(int directory, const char *path, struct qd_error *error)
{
	bool is_unfinished = false;

	return check_vacant(directory, path, &is_unfinished, error);
}

static int claim_directory(struct qd_store *store, const char *path, struct qd_error *error)
{
	bool is_unfinished = true;
	int reason = check_vacant(store->directory, path, &is_unfinished, error);

	if (reason != 0)
		return reason;
	store->identity = is_unfinished ? qd_os_open(store->directory, UNFINISHED_FILE, O_RDWR)
	                                : qd_os_create(store->directory, UNFINISHED_FILE);
	if (store->identity < 0)
		return qd_fail_system(error, "cannot create files in %s", path);
	return sync_directory(store->directory, path, error);
}

/* Written through, so that a commit's sync never has to allocate a block or update the inode. */
int qd_journal_create(struct qd_store *store, const char *name, uint32_t epoch,
                      struct qd_error *error)
{
	static const uint8_t zeros[ZEROS_BYTES];
	uint64_t bytes = QD_JOURNAL_RING_OFFSET + store->limits.ring_bytes;
	struct qd_anchor anchor = { .number = 1, .epoch = epoch };
	int result;

	store->journal = qd_create_file(store, store->directory, name, false);
	result = store->journal;
	for (uint64_t at = 0; result >= 0 && at < bytes; at += sizeof(zeros))
		result = qd_os_write(store->journal, zeros, sizeof(zeros), at);
	if (result >= 0 && (qd_anchor_write(store, &anchor, anchor.number, error) != 0 ||
	                    qd_identity_write_spare(store, error) != 0))
		return error->reason;
	if (result < 0 || qd_os_sync(store->journal) < 0)
		return qd_fail_system(error, "cannot create the journal of %s", store->name);
	return 0;
}

/* It needs no sync: a put restores whatever of it is missing. */
static int make_reserve(struct qd_store *store, struct qd_error *error)
{
	int file = qd_create_file(store, store->directory, QD_RESERVE_FILE, false);
	int reason = 0;

	if (file < 0 || qd_os_reserve(file, 0, store->limits.reserve_bytes) < 0)
		reason = qd_fail_system(error, "cannot create the reserve of %s", store->name);
	qd_os_close(file);
	return reason;
}

static int make_queues(struct qd_store *store, const char *const *names, struct qd_error *error)
{
	int reason = 0;

	if (qd_os_make_directory(store->directory, QD_QUEUES_DIRECTORY, true) == 0 ||
	    errno == EEXIST)
		store->queues =
			qd_os_open(store->directory, QD_QUEUES_DIRECTORY, O_RDONLY | O_DIRECTORY);
	if (store->queues < 0)
		return qd_fail_system(error, "cannot create the queues of %s", store->name);
	for (; reason == 0 && names && *names; names++)
		reason = qd_log_create(store, *names, error);
	return reason != 0 ? reason : sync_directory(store->queues, QD_QUEUES_DIRECTORY, error);
}

static int fill(struct qd_store *store, const char *path, const struct qd_store_layout *layout,
                uint32_t epoch, struct qd_error *error)
{
	int reason = qd_journal_create(store, QD_JOURNAL_FILE, epoch, error);

	if (reason == 0)
		reason = make_reserve(store, error);
	if (reason == 0)
		reason = make_queues(store, layout->queues, error);
	if (reason == 0)
		reason = qd_identity_write(store, error);
	if (reason == 0)
		reason = sync_directory(store->directory, path, error);
	if (reason != 0) {
		/* These two are large, and a full disk is the likeliest cause. */
		(void)qd_remove_file(store->directory, QD_JOURNAL_FILE);
		(void)qd_remove_file(store->directory, QD_RESERVE_FILE);
		return reason;
	}
	if (qd_os_rename(store->directory, UNFINISHED_FILE, QD_IDENTITY_FILE) < 0)
		return qd_fail_system(error, "cannot finish %s", path);
	return sync_directory(store->directory, path, error);
}

int qd_site_fill(struct qd_store *store, const char *path, const struct qd_store_layout *layout,
                 uint32_t epoch, struct qd_error *error)
{
	int reason = claim_directory(store, path, error);

	if (reason == 0)
		reason = fill(store, path, layout, epoch, error);
	qd_os_close(store->queues);
	qd_os_close(store->journal);
	qd_os_close(store->identity);
	return reason;
}

int qd_site_open(const char *path, int *directory, struct qd_error *error)
{
	int reason = make_directories(path, error);

	if (reason != 0)
		return reason;
	*directory = qd_os_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	if (*directory < 0)
		return qd_fail_system(error, "cannot open %s", path);
	reason = qd_refuse_network(*directory, path, error);
	return reason != 0 ? reason : lock_directory(*directory, path, error);
}

int qd_store_create(const char *path, const struct qd_store_layout *layout, struct qd_error *error)
{
	struct qd_store store = { .directory = -1, .identity = -1, .journal = -1, .queues = -1 };
	int reason = qd_identity_invent(&store, layout, error);

	if (reason == 0)
		reason = qd_site_open(path, &store.directory, error);
	if (reason == 0)
		reason = qd_site_fill(&store, path, layout, 1, error);
	qd_os_close(store.directory);
	return reason;
}
