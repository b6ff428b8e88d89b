/* file.c - open, read, copy and sync the files of a job, with errors that name them. */
#include "job/file.h"

#include "base/os.h"
#include "format/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define COPY_BYTES (128 * QD_KIB)

int qd_file_path(char path[PATH_MAX], struct qd_error *error, const char *format, ...)
{
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(path, PATH_MAX, format, arguments);
	va_end(arguments);
	if (length < 0 || length >= PATH_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "the path %.100s... is too long", path);
	return 0;
}

int qd_file_path_in(const char *directory, const char *name, char path[PATH_MAX],
                    struct qd_error *error)
{
	if (name[0] == '/')
		return qd_file_path(path, error, "%s", name);
	return qd_file_path(path, error, "%s/%s", strcmp(directory, "/") == 0 ? "" : directory,
	                    name);
}

const char *qd_file_parent(const char *path, char parent[PATH_MAX])
{
	const char *slash = strrchr(path, '/');

	(void)snprintf(parent, PATH_MAX, "%.*s", (int)QD_MAX(slash - path, 1), path);
	return slash + 1;
}

int qd_file_fail(const char *action, const char *name, struct qd_error *error)
{
	int reason = QD_RC_IO;

	if (errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == EACCES)
		reason = QD_RC_NO_SUCH_FILE;
	else if (errno == EINTR)
		reason = QD_RC_INTERRUPTED;
	return qd_fail_errno(error, reason, "cannot %s %s", action, name);
}

int qd_file_open(const char *path, int flags, struct qd_file *file, struct qd_error *error)
{
	int opened = open(path, flags | O_CLOEXEC | O_NOCTTY, DEFFILEMODE);

	*file = (struct qd_file){ opened, path };
	if (opened >= 0 && opened <= STDERR_FILENO) {
		file->descriptor = qd_os_duplicate(opened);
		qd_os_close(opened);
	}
	if (file->descriptor >= 0)
		return 0;
	return qd_file_fail((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path, error);
}

void qd_file_close(struct qd_file *file)
{
	qd_os_close(file->descriptor);
	*file = QD_NO_FILE;
}

int qd_file_read(void *file, void *data, size_t capacity, size_t *length, struct qd_error *error)
{
	const struct qd_file *from = file;
	ssize_t count = read(from->descriptor, data, capacity);

	*length = count > 0 ? (size_t)count : 0;
	return count < 0 ? qd_file_fail("read", from->name, error) : 0;
}

int qd_file_write(struct qd_file file, struct qd_bytes bytes, struct qd_error *error)
{
	struct qd_scanner rest = qd_scanner_of(bytes.data, bytes.length);
	struct pollfd room = { .fd = file.descriptor, .events = POLLOUT };

	while (rest.left > 0) {
		ssize_t count = write(file.descriptor, rest.at, rest.left);

		if (count >= 0)
			(void)qd_scan_bytes(&rest, (size_t)count);
		else if (errno != EAGAIN || poll(&room, 1, -1) < 0)
			return qd_file_fail("write", file.name, error);
	}
	return 0;
}

int qd_file_copy(struct qd_file from, struct qd_file to, struct qd_error *error)
{
	uint8_t data[COPY_BYTES];
	size_t length = 1;
	int rc = 0;

	while (rc == 0 && length > 0) {
		rc = qd_file_read(&from, data, sizeof(data), &length, error);
		if (rc == 0)
			rc = qd_file_write(to, (struct qd_bytes){ data, length }, error);
	}
	return rc;
}

int qd_file_copy_path(const char *from, struct qd_file to, struct qd_error *error)
{
	struct qd_file file;
	int rc = qd_file_open(from, O_RDONLY, &file, error);

	if (rc == 0)
		rc = qd_file_copy(file, to, error);
	qd_file_close(&file);
	return rc;
}

int qd_file_read_text(const char *path, const char *name, size_t limit, struct qd_buffer *text,
                      struct qd_error *error)
{
	struct qd_file file = { STDIN_FILENO, name };
	struct qd_text reading = { .name = name,
		                   .most_bytes = limit,
		                   .source = { .read = qd_file_read, .context = &file } };
	int rc = path ? qd_file_open(path, O_RDONLY, &file, error) : 0;

	if (rc == 0)
		rc = qd_text_all(&reading, text, error);
	if (path)
		qd_file_close(&file);
	return rc;
}

/* What cannot be opened is passed over, and so is what lies where nothing is kept. */
static int sync_one(const char *path, struct qd_error *error)
{
	int file = qd_os_open(AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
	int rc = 0;

	if (file < 0 && errno == EACCES)
		file = qd_os_open(AT_FDCWD, path, O_WRONLY | O_NONBLOCK);
	if (file >= 0 && fsync(file) != 0 && errno != EINVAL && errno != EROFS)
		rc = qd_file_fail("sync", path, error);
	qd_os_close(file);
	return rc;
}

int qd_file_sync(const char *path, struct qd_error *error)
{
	char parent[PATH_MAX];
	struct stat status;
	bool is_kept =
		stat(path, &status) == 0 && (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
	int rc = is_kept ? sync_one(path, error) : 0;

	(void)qd_file_parent(path, parent);
	return rc != 0 ? rc : sync_one(parent, error);
}
