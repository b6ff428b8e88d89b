/*
 * backup_file.c - write a backup to a file or to standard output, and restore from one.
 *
 * A backup gets its name only when it is whole and synced, and only its maker can read it.
 */
#include "cli/backup_file.h"

#include "base/os.h"
#include "cli/cli.h"
#include "cli/input.h"
#include "cli/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static int write_to_outlet(void *outlet, const void *data, size_t length, struct qd_error *error)
{
	int rc = qd_cli_check_signal(error);

	return rc != 0 ? rc : qd_outlet_write(outlet, (struct qd_bytes){ data, length }, error);
}

static int write_backup(struct qd_connection *connection, int file, const char *name,
                        struct qd_backup_summary *summary, struct qd_error *error)
{
	struct qd_outlet outlet;
	int rc = qd_outlet_open(&outlet, file, name, error);

	if (rc == 0 && outlet.kind == QD_OUTLET_TERMINAL)
		return qd_fail(error, QD_RC_USAGE, "a backup is not for a terminal; name a file");
	if (rc == 0)
		rc = qd_backup(connection, write_to_outlet, &outlet, summary, error);
	return rc != 0 ? rc : qd_outlet_await(&outlet, error);
}

static int fail_to_create(const char *path, struct qd_error *error)
{
	if (errno == EEXIST)
		return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS,
		               "%s exists; a backup replaces no file", path);
	return qd_fail_errno(error, errno == EACCES ? QD_RC_NOT_AUTHORIZED : QD_RC_IO,
	                     "cannot create %s", path);
}

/* Some file systems, such as NFS, cannot rename on condition. */
static int give_name(char *draft, const char *path, struct qd_error *error)
{
	int directory;
	int rc = 0;

	if (renameat2(AT_FDCWD, draft, AT_FDCWD, path, RENAME_NOREPLACE) < 0 &&
	    (errno != EINVAL || link(draft, path) < 0))
		rc = fail_to_create(path, error);
	(void)unlink(draft);
	directory = rc == 0 ? qd_os_open(AT_FDCWD, dirname(draft), O_RDONLY | O_DIRECTORY) : -1;
	if (directory >= 0 && qd_os_sync_directory(directory) < 0 && errno != EINVAL)
		rc = qd_fail_errno(error, QD_RC_IO, "cannot sync the directory of %s", path);
	qd_os_close(directory);
	return rc;
}

int qd_cli_backup(struct qd_connection *connection, const char *path,
                  struct qd_backup_summary *summary, struct qd_error *error)
{
	char draft[PATH_MAX + sizeof(".partial-XXXXXX")];
	struct stat existing;
	int file;
	int rc;

	if (strcmp(path, "-") == 0)
		return write_backup(connection, STDOUT_FILENO, "standard output", summary, error);
	if (lstat(path, &existing) == 0)
		errno = EEXIST;
	if (errno != ENOENT)
		return fail_to_create(path, error);
	(void)snprintf(draft, sizeof(draft), "%s.partial-XXXXXX", path);
	file = mkostemp(draft, O_CLOEXEC);
	if (file < 0)
		return fail_to_create(path, error);
	rc = write_backup(connection, file, path, summary, error);
	qd_os_close(file);
	if (rc == 0)
		return give_name(draft, path, error);
	(void)unlink(draft);
	return rc;
}

static int read_from_file(void *file, void *data, size_t capacity, size_t *length,
                          struct qd_error *error)
{
	ssize_t count = read(*(const int *)file, data, capacity);

	*length = count < 0 ? 0 : (size_t)count;
	return count < 0 ? qd_fail_errno(error, QD_RC_IO, "cannot read the backup") : 0;
}

int qd_cli_restore(const char *qmgr, const char *path, struct qd_backup_summary *summary,
                   struct qd_error *error)
{
	bool is_standard = strcmp(path, "-") == 0;
	int rc = qd_input_check_file(path, error);
	int file;

	if (rc != 0)
		return rc;
	file = is_standard ? qd_os_duplicate(STDIN_FILENO) : qd_os_open(AT_FDCWD, path, O_RDONLY);
	if (file < 0)
		return qd_fail_errno(error, QD_RC_IO, "cannot open %s", path);
	rc = qd_restore(qmgr, read_from_file, &file, summary, error);
	if (rc == QD_RC_OBJECT_ALREADY_EXISTS)
		qd_error_append(error, "; restore under a new name, or move that one away first");
	qd_os_close(file);
	if (rc == QD_RC_BAD_DATA) {
		qd_error_prefix(error, "%s: ", is_standard ? "standard input" : path);
		qd_error_append(error, "; nothing was restored");
	}
	return rc;
}
