/*
 * input.c - read a tool's input, so that neither a signal nor a failed command passes for its end.
 *
 * I1  The end is reported only after the command has exited 0, so a last line that its death cut
 *     short never becomes a record.
 * I2  A signal fails the next read, the one that finds the end included: ^C ends the writer of a
 *     pipe as well.
 */
#include "cli/input.h"

#include "base/os.h"
#include "cli/cli.h"
#include "format/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_input(const char *path)
{
	return strcmp(path, "-") == 0;
}

const char *qd_input_name(const char *path)
{
	return is_standard_input(path) ? "standard input" : path;
}

static int fail_to_open(const char *path, struct qd_error *error)
{
	int reason = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == EACCES
	                     ? QD_RC_NO_SUCH_FILE
	                     : QD_RC_IO;

	return qd_fail_errno(error, reason, "cannot read %s", path);
}

int qd_input_check_file(const char *path, struct qd_error *error)
{
	struct stat status;

	if (is_standard_input(path))
		return 0;
	if (stat(path, &status) != 0 || faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) != 0)
		return fail_to_open(path, error);
	errno = EISDIR;
	return S_ISDIR(status.st_mode) ? fail_to_open(path, error) : 0;
}

/* I1 */
static int await_command(struct qd_input *input, struct qd_error *error)
{
	char outcome[QD_PROCESS_STATUS_TEXT_BYTES];
	int status = 0;
	int rc = qd_process_wait(&input->process, &status, error);

	if (qd_cli_check_signal(error) != 0)
		return error->reason;
	if (rc != 0 || status == 0)
		return rc;
	return qd_fail(error, QD_RC_UNAVAILABLE, "%s %s", input->name,
	               qd_process_describe(status, outcome));
}

static int await_bytes(struct qd_input *input, struct qd_error *error)
{
	short ready = POLLIN;
	int rc = 0;

	if (input->before_read && input->may_wait)
		rc = qd_cli_wait(input->file, POLLIN, 0, &ready, error);
	if (rc == 0 && input->before_read)
		rc = input->before_read(input->context, ready == 0, error);
	if (rc == 0 && input->may_wait)
		rc = qd_cli_wait(input->file, POLLIN, QD_WAIT_FOREVER, &ready, error);
	return rc;
}

static int read_some(struct qd_input *input, void *data, size_t capacity, size_t *length,
                     struct qd_error *error)
{
	ssize_t got = -1;

	while (got < 0) {
		int rc = await_bytes(input, error);

		if (rc != 0)
			return rc;
		got = read(input->file, data, capacity);
		if (got < 0 && errno != EINTR && errno != EAGAIN)
			return qd_fail_errno(error, QD_RC_IO, "cannot read %s", input->name);
		rc = qd_cli_check_signal(error); /* I2 */
		if (rc != 0)
			return rc;
	}
	*length = (size_t)got;
	input->has_ended = got == 0;
	return input->has_ended && input->process.id != 0 ? await_command(input, error) : 0;
}

static int read_input(void *context, void *data, size_t capacity, size_t *length,
                      struct qd_error *error)
{
	struct qd_input *input = context;
	int rc;

	*length = 0;
	rc = input->has_ended ? 0 : read_some(input, data, capacity, length, error);
	input->has_failed = rc != 0;
	return rc;
}

void qd_input_locate(const struct qd_input *input, uint64_t number, struct qd_error *error)
{
	enum qd_framing_kind kind = input->splitter.framing.kind;
	bool is_lines = kind == QD_FRAMING_LINES || qd_framing_has_descriptors(kind);

	if (kind != QD_FRAMING_RAW)
		qd_error_prefix(error, "%s %" PRIu64 ": ", is_lines ? "line" : "record", number);
	qd_error_prefix(error, "%.200s: ", input->name);
}

static int explain(const struct qd_input *input, int rc, struct qd_error *error)
{
	if (rc != 0 && input->splitter.is_refused)
		qd_input_locate(input, input->splitter.count + 1, error);
	else if (rc != 0 && !input->has_failed)
		qd_error_prefix(error, "%.200s: ", input->name);
	return rc;
}

static void attach(struct qd_input *input, struct qd_source *source)
{
	struct stat status;

	input->may_wait = fstat(input->file, &status) != 0 || !S_ISREG(status.st_mode);
	source->read = read_input;
	source->context = input;
}

static int start(struct qd_input *input, struct qd_error *error)
{
	attach(input, &input->splitter.source);
	return explain(input, qd_splitter_open(&input->splitter, error), error);
}

static int open_file(struct qd_input *input, const char *path, struct qd_error *error)
{
	input->name = qd_input_name(path);
	input->file = STDIN_FILENO;
	if (is_standard_input(path))
		return 0;
	if (qd_input_check_file(path, error) != 0)
		return error->reason;
	/* Waiting for the writer of a named pipe is left to the read, which a signal can end. */
	input->file = qd_os_open(AT_FDCWD, path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
	input->owns_file = input->file >= 0;
	return input->owns_file ? 0 : fail_to_open(path, error);
}

int qd_input_open_file(struct qd_input *input, const char *path, struct qd_error *error)
{
	int rc = open_file(input, path, error);

	return rc != 0 ? rc : start(input, error);
}

int qd_input_open_command(struct qd_input *input, char *const command[], struct qd_error *error)
{
	int rc = qd_process_start(&input->process, command, NULL, QD_PROCESS_PIPE_OUTPUT, error);

	input->name = command[0];
	input->file = input->process.output;
	return rc != 0 ? rc : start(input, error);
}

int qd_input_next(struct qd_input *input, struct qd_bytes *records, size_t capacity, size_t *count,
                  struct qd_error *error)
{
	return explain(input, qd_splitter_next(&input->splitter, records, capacity, count, error),
	               error);
}

void qd_input_close(struct qd_input *input)
{
	qd_process_stop(&input->process);
	if (input->owns_file)
		qd_os_close(input->file);
	input->owns_file = false;
	qd_splitter_close(&input->splitter);
}

int qd_input_read_text(const char *path, size_t max_bytes, struct qd_buffer *lines,
                       struct qd_error *error)
{
	struct qd_text text = { .name = qd_input_name(path), .most_bytes = max_bytes };
	struct qd_input input = { 0 };
	int rc = open_file(&input, path, error);

	if (rc == 0) {
		attach(&input, &text.source);
		rc = qd_text_all(&text, lines, error);
	}
	qd_input_close(&input);
	return rc;
}
