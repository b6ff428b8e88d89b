/* outlet.c - write to a file, pipe, socket or terminal, and learn when the bytes have arrived. */
#include "cli/outlet.h"

#include "base/os.h"
#include "cli/cli.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/sockios.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define LARGE_WRITE_BYTES (64 * QD_KIB)
#define WIDE_PIPE_BYTES ((int)QD_MIB)

/* No event says that a pipe is empty, so it is looked at: soon at first, then less often. */
#define LOOK_FIRST_NS (20 * QD_NS_PER_US)
#define LOOK_LATEST_NS (50 * QD_NS_PER_MS)

static int fail_to_write(struct qd_outlet *outlet, struct qd_error *error)
{
	outlet->is_broken = errno == EPIPE || errno == ECONNRESET;
	if (outlet->is_broken)
		return qd_fail(error, QD_RC_IO, "the reader of %s went away with messages unread",
		               outlet->name);
	return qd_fail_errno(error, QD_RC_IO, "cannot write to %s", outlet->name);
}

int qd_outlet_open(struct qd_outlet *outlet, int file, const char *name, struct qd_error *error)
{
	struct stat status;

	*outlet = (struct qd_outlet){ .file = file, .name = name };
	if (fstat(file, &status) != 0)
		return fail_to_write(outlet, error);
	if (S_ISFIFO(status.st_mode))
		outlet->kind = QD_OUTLET_PIPE;
	else if (S_ISSOCK(status.st_mode))
		outlet->kind = QD_OUTLET_SOCKET;
	else if (S_ISCHR(status.st_mode))
		outlet->kind = isatty(file) ? QD_OUTLET_TERMINAL : QD_OUTLET_DEVICE;
	return 0;
}

/* ---- Writing ---- */

/* A wide pipe lets both ends work in large steps.  It is no failure if the system refuses. */
static void widen_pipe(struct qd_outlet *outlet)
{
	outlet->is_prepared = true;
	if (fcntl(outlet->file, F_GETPIPE_SZ) < WIDE_PIPE_BYTES)
		(void)fcntl(outlet->file, F_SETPIPE_SZ, WIDE_PIPE_BYTES);
}

int qd_outlet_write(struct qd_outlet *outlet, struct qd_bytes bytes, struct qd_error *error)
{
	struct qd_scanner rest = qd_scanner_of(bytes.data, bytes.length);
	bool may_block = outlet->kind != QD_OUTLET_FILE && outlet->kind != QD_OUTLET_DEVICE;

	if (outlet->kind == QD_OUTLET_PIPE && !outlet->is_prepared &&
	    bytes.length >= LARGE_WRITE_BYTES)
		widen_pipe(outlet);
	while (rest.left > 0) {
		short happened;
		int rc = may_block ? qd_cli_wait(outlet->file, POLLOUT, QD_WAIT_FOREVER, &happened,
		                                 error)
		                   : 0;
		ssize_t written;

		if (rc != 0)
			return rc;
		written = write(outlet->file, rest.at, rest.left);
		if (written >= 0)
			(void)qd_scan_bytes(&rest, (size_t)written);
		else if (errno != EINTR && errno != EAGAIN)
			return fail_to_write(outlet, error);
	}
	return 0;
}

int qd_cli_print(const struct qd_buffer *text, struct qd_error *error)
{
	struct qd_outlet outlet;
	int rc = qd_outlet_open(&outlet, STDOUT_FILENO, "standard output", error);

	qd_cli_progress_clear();
	if (rc == 0 && text->failed)
		rc = qd_fail_memory(error);
	if (rc == 0)
		rc = qd_outlet_write(&outlet, qd_buffer_bytes(text), error);
	if (outlet.is_broken)
		qd_cli_die_of_broken_pipe();
	return rc;
}

/* ---- Arrival ---- */

/* The shell may only just have made the file.  Its directory cannot always be found or read. */
static void sync_name(int file)
{
	char link[sizeof("/proc/self/fd/2147483647")];
	char path[PATH_MAX] = "";
	int directory;

	(void)snprintf(link, sizeof(link), "/proc/self/fd/%d", file);
	if (readlink(link, path, sizeof(path) - 1) < 0 || path[0] != '/')
		return;
	directory = qd_os_open(AT_FDCWD, dirname(path), O_RDONLY | O_DIRECTORY);
	if (directory >= 0)
		(void)qd_os_sync_directory(directory);
	qd_os_close(directory);
}

static int await_sync(struct qd_outlet *outlet, struct qd_error *error)
{
	/* EINVAL: the file is of a kind that keeps nothing. */
	if (qd_os_sync(outlet->file) != 0 && errno != EINVAL)
		return qd_fail_errno(error, QD_RC_IO, "cannot sync %s", outlet->name);
	if (!outlet->is_prepared)
		sync_name(outlet->file);
	outlet->is_prepared = true;
	return 0;
}

static bool has_event(int file, short events)
{
	struct pollfd watch = { .fd = file };

	return poll(&watch, 1, 0) > 0 && (watch.revents & events);
}

static int await_reader(struct qd_outlet *outlet, struct qd_error *error)
{
	bool is_socket = outlet->kind == QD_OUTLET_SOCKET;

	for (int64_t pause_ns = LOOK_FIRST_NS;; pause_ns = QD_MIN(2 * pause_ns, LOOK_LATEST_NS)) {
		/* Asked first, since a reader may take the last byte and then go. */
		bool has_gone = has_event(outlet->file, POLLERR | POLLHUP);
		int unread;
		int rc;

		if (ioctl(outlet->file, is_socket ? SIOCOUTQ : FIONREAD, &unread) != 0)
			return qd_fail_errno(error, QD_RC_IO, "cannot tell whether %s was read",
			                     outlet->name);
		/* A socket that is closed unread throws the bytes away, and shows only an error. */
		if ((has_gone && unread > 0) || (is_socket && has_event(outlet->file, POLLERR))) {
			errno = EPIPE;
			return fail_to_write(outlet, error);
		}
		if (unread == 0)
			return 0;
		rc = qd_cli_check_signal(error);
		if (rc != 0)
			return rc;
		qd_os_sleep(pause_ns);
	}
}

static int await_terminal(struct qd_outlet *outlet, struct qd_error *error)
{
	if (tcdrain(outlet->file) == 0)
		return 0;
	if (errno == EINTR)
		return qd_fail(error, QD_RC_INTERRUPTED, "interrupted by a signal");
	return fail_to_write(outlet, error);
}

int qd_outlet_await(struct qd_outlet *outlet, struct qd_error *error)
{
	switch (outlet->kind) {
	case QD_OUTLET_FILE:
		return await_sync(outlet, error);
	case QD_OUTLET_PIPE:
	case QD_OUTLET_SOCKET:
		return await_reader(outlet, error);
	case QD_OUTLET_TERMINAL:
		return await_terminal(outlet, error);
	default:
		return 0;
	}
}
