/*
 * file.c - append events to a file, durably.
 *
 * F1  The file is opened for each append, so it can be renamed away at any time.  One that went
 *     while we waited for its lock may have been read for the last time, and gets nothing.
 * F2  Writers take turns under flock(2), and one that fails cuts off what it added.
 * F3  Part of a record that a crash left is ended first, so it spoils no other.
 */
#include "dispatch/file.h"

#include "base/clock.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_MODE 0666
#define LOCK_CHECK_NS QD_NS_PER_MS

bool qd_file_can_hold(enum qd_framing_kind kind)
{
	return kind == QD_FRAMING_LINES || kind == QD_FRAMING_NUL || kind == QD_FRAMING_JSONL;
}

static const char *directory_of(const char *path, char directory[PATH_MAX])
{
	(void)snprintf(directory, PATH_MAX, "%s", path);
	return dirname(directory);
}

static int fail_irregular(const char *path, int reason, struct qd_error *error)
{
	return qd_fail(error, reason, "%s is not a regular file; write to it with a command", path);
}

int qd_file_check(const char *path, struct qd_error *error)
{
	char directory[PATH_MAX];
	struct stat status;

	if (stat(path, &status) == 0)
		return S_ISREG(status.st_mode) ? 0 : fail_irregular(path, QD_RC_USAGE, error);
	if (errno != ENOENT || stat(directory_of(path, directory), &status) != 0)
		return qd_fail_errno(error, QD_RC_NO_SUCH_FILE, "cannot write to %s", path);
	return 0;
}

/* F2 */
static int take_turn(const struct qd_append *append, int file, int64_t deadline,
                     struct qd_error *error)
{
	while (flock(file, LOCK_EX | LOCK_NB) != 0) {
		if (errno != EWOULDBLOCK)
			return qd_fail_errno(error, QD_RC_IO, "cannot lock %s", append->path);
		if (*append->is_cancelled)
			return qd_fail(error, QD_RC_INTERRUPTED, "the append was stopped");
		if (qd_deadline_left_ms(deadline) == 0)
			return qd_fail(error, QD_RC_IO, "another process keeps %s locked",
			               append->path);
		qd_os_sleep(LOCK_CHECK_NS);
	}
	return 0;
}

/* These three return 0, or -1 with errno set.  The name that was made may be a link's target. */
static int sync_name(const char *path)
{
	char name[PATH_MAX];
	char real[PATH_MAX];
	const char *parent = realpath(path, real) ? dirname(real) : directory_of(path, name);
	int directory = qd_os_open(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY);
	int result = directory < 0 ? -1 : qd_os_sync_directory(directory);

	qd_os_close(directory);
	return result;
}

/* F3 */
static int end_last_record(const struct qd_append *append, int file, uint64_t length)
{
	char end = append->kind == QD_FRAMING_NUL ? '\0' : '\n';
	char last = end;

	if (qd_os_read(file, &last, 1, length - 1) < 0)
		return -1;
	return last == end ? 0 : qd_os_write(file, &end, 1, length);
}

/* The name is synced while the file is empty, so one that has any bytes is durable. */
static int add_records(const struct qd_append *append, int file, uint64_t length)
{
	if (length == 0 ? sync_name(append->path) : end_last_record(append, file, length))
		return -1;
	/* With O_APPEND the offset is ignored. */
	if (qd_os_write(file, append->records.data, append->records.length, length) != 0)
		return -1;
	return qd_os_sync(file);
}

static bool has_name(const struct stat *file, const char *path)
{
	struct stat named;

	return stat(path, &named) == 0 && named.st_dev == file->st_dev &&
	       named.st_ino == file->st_ino;
}

static int append_in_turn(const struct qd_append *append, int file, bool *has_gone,
                          struct qd_error *error)
{
	struct stat status;
	int rc;

	if (fstat(file, &status) != 0)
		return qd_fail_errno(error, QD_RC_IO, "cannot write to %s", append->path);
	if (!S_ISREG(status.st_mode))
		return fail_irregular(append->path, QD_RC_IO, error);
	*has_gone = !has_name(&status, append->path); /* F1 */
	if (*has_gone || add_records(append, file, (uint64_t)status.st_size) == 0)
		return 0;
	rc = qd_fail_errno(error, QD_RC_IO, "cannot write to %s", append->path);
	(void)qd_os_truncate(file, (uint64_t)status.st_size); /* F2 */
	return rc;
}

static int try_append(const struct qd_append *append, int64_t deadline, bool *has_gone,
                      struct qd_error *error)
{
	int flags = O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
	int file = open(append->path, flags, FILE_MODE); /* F1 */
	int rc;

	if (file < 0)
		return qd_fail_errno(error, QD_RC_IO, "cannot write to %s", append->path);
	rc = take_turn(append, file, deadline, error);
	if (rc == 0)
		rc = append_in_turn(append, file, has_gone, error);
	/* A command that another thread is starting would hold the lock until its exec. */
	(void)flock(file, LOCK_UN);
	qd_os_close(file);
	return rc;
}

int qd_file_append(const struct qd_append *append, struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(append->timeout_ms);

	for (;;) {
		bool has_gone = false;
		int rc = try_append(append, deadline, &has_gone, error);

		if (rc != 0 || !has_gone)
			return rc;
		if (qd_deadline_left_ms(deadline) == 0)
			return qd_fail(error, QD_RC_IO, "%s keeps being replaced", append->path);
	}
}
