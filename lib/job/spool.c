/*
 * spool.c - the files that stand in for in-stream data, concatenations, queues, topics and SYSOUT.
 *
 * They are files and not pipes, so a program can open, seek and close them as it likes, and no DD
 * waits for another.
 *
 * P1  Messages are not consumed by a program that is known not to have read them: it must have
 *     opened their spool, or left its standard input at the end of it.
 */
#include "job/transfer.h"

#include "base/os.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#define TEXT_SAMPLE_BYTES (32 * QD_KIB)

static size_t count_pieces(const struct qd_step_run *attempt, const struct qd_binding *first)
{
	const struct qd_binding *end = attempt->bindings + attempt->binding_count;
	size_t count = 1;

	while (first + count < end && first[count].dd->is_concatenated)
		count++;
	return count;
}

/* ---- Input ---- */

static int get_messages(struct qd_step_run *attempt, struct qd_binding *piece, struct qd_file spool,
                        struct qd_error *error)
{
	const struct qd_dd *dd = piece->dd;
	struct qd_transfer transfer = {
		attempt->run,
		.file = spool,
		.framing = dd->framing,
		.limit = dd->limit,
		.get_flags = QD_GET_LOGICAL_ORDER | QD_GET_WHOLE_GROUPS,
	};
	int rc = qd_open(attempt->run->host->connection, dd->target,
	                 dd->status == QD_DD_OLD ? QD_OPEN_INPUT_EXCLUSIVE : QD_OPEN_INPUT,
	                 &piece->queue, error);

	transfer.queue = piece->queue;
	if (rc == 0)
		rc = qd_transfer_to_file(&transfer, error);
	piece->message_count = transfer.count;
	if (rc == 0 && qd_group_passed_over(piece->queue) > 0)
		qd_run_log(attempt->run, "%s leaves the members of incomplete groups on %s",
		           attempt->step->name, dd->target);
	return rc;
}

/* Whether the data set is lines of text, of which the last has no end. */
static bool lacks_last_line_end(struct qd_file file)
{
	uint8_t tail[TEXT_SAMPLE_BYTES];
	off_t end = lseek(file.descriptor, 0, SEEK_CUR);
	uint64_t start = end > (off_t)sizeof(tail) ? (uint64_t)end - sizeof(tail) : 0;
	ssize_t length = qd_os_read(file.descriptor, tail, sizeof(tail), start);

	if (length <= 0 || tail[length - 1] == '\n' || !memchr(tail, '\n', (size_t)length))
		return false;
	for (ssize_t i = 0; i < length; i++)
		if (tail[i] < ' ' && tail[i] != '\n' && tail[i] != '\r' && tail[i] != '\t')
			return false;
	return true;
}

static int add_data_set(const struct qd_binding *piece, struct qd_file spool,
                        struct qd_error *error)
{
	struct qd_file file;
	int rc = qd_file_open(piece->data_set, O_RDONLY, &file, error);

	if (rc == 0)
		rc = qd_file_copy(file, spool, error);
	if (rc == 0 && lacks_last_line_end(file))
		rc = qd_file_write(spool, qd_bytes_of("\n"), error);
	qd_file_close(&file);
	return rc;
}

/* As on z/OS, a DUMMY ends the data. */
static int add_pieces(struct qd_step_run *attempt, struct qd_binding *first, struct qd_file spool,
                      struct qd_error *error)
{
	size_t count = count_pieces(attempt, first);
	int rc = 0;

	for (size_t i = 0; i < count && rc == 0 && first[i].dd->kind != QD_DD_DUMMY; i++) {
		if (first[i].dd->kind == QD_DD_DATA)
			rc = qd_file_write(spool, first[i].dd->data, error);
		else if (first[i].dd->kind == QD_DD_QUEUE)
			rc = get_messages(attempt, &first[i], spool, error);
		else
			rc = add_data_set(&first[i], spool, error);
		first->is_unread |= first[i].message_count > 0;
	}
	return rc;
}

/* ---- Making spools ---- */

/* Like a search path, since directories cannot be joined as files are. */
static int join_directories(struct qd_binding *first, size_t count, struct qd_error *error)
{
	char so_far[PATH_MAX];
	int rc = 0;

	for (size_t i = 1; i < count && rc == 0 && first[i].data_set[0] != '\0'; i++) {
		memcpy(so_far, first->path, sizeof(so_far));
		rc = qd_file_path(first->path, error, "%s:%s", so_far, first[i].data_set);
	}
	return rc;
}

static int open_destination(struct qd_step_run *attempt, struct qd_binding *binding,
                            struct qd_error *error)
{
	struct qd_connection *connection = attempt->run->host->connection;
	const struct qd_dd *dd = binding->dd;

	if (dd->kind == QD_DD_TOPIC)
		return qd_open_topic(connection, NULL, dd->target, &binding->queue, error);
	if (dd->kind == QD_DD_QUEUE)
		return qd_open(connection, dd->target, QD_OPEN_OUTPUT, &binding->queue, error);
	return 0;
}

/* Always a new file, since something that an earlier attempt left running may have the old one. */
static int make_spool(struct qd_step_run *attempt, struct qd_binding *first, struct qd_error *error)
{
	struct qd_file spool;
	int rc = qd_file_path(first->path, error, "%s/dd.%s", attempt->run->workspace,
	                      first->dd->name);

	if (rc != 0)
		return rc;
	first->is_spool = true;
	(void)unlink(first->path);
	rc = qd_file_open(first->path, O_WRONLY | O_CREAT | O_EXCL, &spool, error);
	if (rc == 0 && first->dd->use == QD_DD_INPUT)
		rc = add_pieces(attempt, first, spool, error);
	else if (rc == 0)
		rc = open_destination(attempt, first, error);
	qd_file_close(&spool);
	return rc;
}

static int fill(struct qd_step_run *attempt, struct qd_binding *first, struct qd_error *error)
{
	size_t count = count_pieces(attempt, first);
	struct stat status;

	if (first->dd->kind == QD_DD_DUMMY)
		return qd_file_path(first->path, error, "/dev/null");
	if (first->dd->use == QD_DD_LIBRARY ||
	    (count > 1 && stat(first->data_set, &status) == 0 && S_ISDIR(status.st_mode)))
		return join_directories(first, count, error);
	return count > 1 || !qd_dd_is_data_set(first->dd) ? make_spool(attempt, first, error) : 0;
}

int qd_spools_fill(struct qd_step_run *attempt, struct qd_error *error)
{
	int rc = 0;

	QD_EACH_BINDING (binding, attempt)
		if (rc == 0 && !binding->dd->is_concatenated)
			rc = qd_dd_blame(binding->dd, fill(attempt, binding, error), error);
	return rc;
}

/* ---- Whether messages were read (P1) ---- */

/* Where nothing can be watched, the program gets the benefit of the doubt. */
void qd_spools_watch(struct qd_step_run *attempt)
{
	QD_EACH_BINDING (binding, attempt) {
		if (!binding->is_unread)
			continue;
		if (attempt->watcher < 0)
			attempt->watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
		binding->watch =
			inotify_add_watch(attempt->watcher, binding->path, IN_OPEN | IN_ONESHOT);
		binding->is_unread = binding->watch >= 0;
	}
}

static void see_opens(struct qd_step_run *attempt)
{
	struct inotify_event event;

	/* An event about a file has no name after it. */
	while (attempt->watcher >= 0 && read(attempt->watcher, &event, sizeof(event)) > 0)
		QD_EACH_BINDING (binding, attempt)
			if (binding->watch == event.wd && (event.mask & IN_OPEN))
				binding->is_unread = false;
}

static int check_read(struct qd_step_run *attempt, struct qd_error *error)
{
	see_opens(attempt);
	QD_EACH_BINDING (binding, attempt)
		if (binding->is_unread)
			return qd_fail(
				error, QD_RC_UNAVAILABLE,
				"it did not read all the messages of DD %s; LIMIT= takes fewer",
				binding->dd->name);
	return 0;
}

/* ---- Output ---- */

static int put_messages(struct qd_step_run *attempt, struct qd_binding *binding,
                        struct qd_error *error)
{
	struct qd_transfer transfer = { attempt->run, binding->queue,
		                        .framing = binding->dd->framing,
		                        .is_exact = qd_job_gets_messages(attempt->step) };
	struct qd_topic_totals totals = { 0 };
	int rc = qd_file_open(binding->path, O_RDONLY, &transfer.file, error);

	if (rc == 0)
		rc = qd_transfer_from_file(&transfer, error);
	qd_file_close(&transfer.file);
	binding->message_count = transfer.count;
	if (rc == 0 && binding->dd->kind == QD_DD_TOPIC)
		qd_topic_totals(binding->queue, &totals);
	if (totals.dead_letters + totals.dropped > 0)
		qd_run_log(attempt->run,
		           "warning: %s refused copies: %" PRIu64 " are dead letters, %" PRIu64
		           " dropped",
		           totals.refusing_queue, totals.dead_letters, totals.dropped);
	return rc;
}

int qd_spools_put(struct qd_step_run *attempt, struct qd_error *error)
{
	int rc = check_read(attempt, error);

	QD_EACH_BINDING (binding, attempt)
		if (rc == 0 && binding->queue && binding->dd->use == QD_DD_OUTPUT)
			rc = qd_dd_blame(binding->dd, put_messages(attempt, binding, error), error);
	return rc;
}

int qd_step_open_output(const struct qd_binding *binding, struct qd_file *file,
                        struct qd_error *error)
{
	/* It may be written by its name as well, so neither writer may overwrite the other. */
	if (binding && binding->dd->kind != QD_DD_SYSOUT)
		return qd_file_open(binding->path,
		                    O_WRONLY | O_CREAT | O_APPEND |
		                            (binding->dd->status == QD_DD_MOD ? 0 : O_TRUNC),
		                    file, error);
	*file = (struct qd_file){ qd_os_duplicate(STDOUT_FILENO), "standard output" };
	return file->descriptor < 0 ? qd_file_fail("write", file->name, error) : 0;
}

int qd_spools_print(struct qd_step_run *attempt, struct qd_error *error)
{
	const struct qd_file output = { STDOUT_FILENO, "standard output" };
	struct stat status;
	int rc = 0;

	QD_EACH_BINDING (binding, attempt)
		if (rc == 0 && binding->is_spool && binding->dd->kind == QD_DD_SYSOUT &&
		    access(binding->path, F_OK) == 0)
			rc = qd_file_copy_path(binding->path, output, error);
	/* It may be the only place where the messages of the step have gone. */
	if (rc == 0 && qd_job_is_unit_of_work(attempt->step) &&
	    fstat(STDOUT_FILENO, &status) == 0 && S_ISREG(status.st_mode) &&
	    qd_os_sync(STDOUT_FILENO) != 0)
		rc = qd_file_fail("sync", output.name, error);
	return rc;
}

void qd_spools_remove(struct qd_step_run *attempt)
{
	QD_EACH_BINDING (binding, attempt) {
		qd_close(binding->queue);
		if (binding->is_spool)
			(void)unlink(binding->path);
	}
	qd_os_close(attempt->watcher);
}
