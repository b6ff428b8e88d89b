/*
 * workspace.c - the locks on runs and on data sets, and the directory that each run has.
 *
 * In the queue manager, jobs/NUMBER/ is the workspace of the run of that number.  A data set's lock
 * is a byte of jobs/locks, so that it needs no file yet and is in no program's way.
 */
#include "job/runner.h"

#include "base/ascii.h"
#include "base/hash.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define JOBS "jobs"
#define LOCKS "locks"
#define TEMPORARY_PREFIX "temporary."
#define LOCK_NAME_BYTES (QD_JOB_NAME_MAX + QD_RUN_ID_MAX + sizeof("SYSTEM.QDECK.JOB /"))

static const char *lock_name(const struct qd_run_row *row, char name[LOCK_NAME_BYTES])
{
	(void)snprintf(name, LOCK_NAME_BYTES, "SYSTEM.QDECK.JOB %s/%s", row->job, row->id);
	return name;
}

int qd_run_lock(const struct qd_job_host *host, const struct qd_run_row *row, int64_t wait_ms,
                struct qd_error *error)
{
	char name[LOCK_NAME_BYTES];
	int rc = qd_lock(host->connection, lock_name(row, name), wait_ms, error);

	if (rc == QD_RC_OBJECT_IN_USE)
		qd_error_set(error, rc, "%s run %s is running now; try again when it has ended",
		             row->job, row->id);
	return rc;
}

void qd_run_unlock(const struct qd_job_host *host, const struct qd_run_row *row)
{
	char name[LOCK_NAME_BYTES];

	qd_unlock(host->connection, lock_name(row, name));
}

/* ---- The workspace ---- */

int qd_workspace_locate(struct qd_run *run, struct qd_error *error)
{
	const char *directory = qd_qmgr_directory(run->host->connection);

	if (!realpath(directory, run->qmgr))
		return qd_file_fail("find", directory, error);
	return qd_file_path(run->workspace, error, "%s/" JOBS "/%" PRId64, run->qmgr,
	                    run->row.number);
}

static int make_directory(const char *path, struct qd_error *error)
{
	char parent[PATH_MAX];
	const char *name = qd_file_parent(path, parent);
	int directory = qd_os_open(AT_FDCWD, parent, O_RDONLY | O_DIRECTORY);
	int rc = 0;

	if (directory < 0 || (qd_os_make_directory(directory, name, true) < 0 && errno != EEXIST))
		rc = qd_file_fail("create", path, error);
	qd_os_close(directory);
	return rc;
}

int qd_workspace_make(const struct qd_run *run, struct qd_error *error)
{
	char jobs[PATH_MAX];
	int rc;

	(void)qd_file_parent(run->workspace, jobs);
	rc = make_directory(jobs, error);
	return rc != 0 ? rc : make_directory(run->workspace, error);
}

struct sweep {
	int directory;
	bool keeps_data_sets;
};

static bool sweep_one(void *context, const char *name)
{
	const struct sweep *sweep = context;

	if (!sweep->keeps_data_sets || !qd_starts_with(name, TEMPORARY_PREFIX))
		(void)qd_os_unlink(sweep->directory, name);
	return true;
}

void qd_workspace_remove(const struct qd_run *run, bool keeps_data_sets)
{
	struct sweep sweep = { qd_os_open(AT_FDCWD, run->workspace,
		                          O_RDONLY | O_DIRECTORY | O_NOFOLLOW),
		               keeps_data_sets };

	if (sweep.directory < 0)
		return;
	(void)qd_os_list(sweep.directory, sweep_one, &sweep);
	qd_os_close(sweep.directory);
	(void)qd_os_remove_directory(AT_FDCWD, run->workspace);
}

int qd_workspace_temporary(const struct qd_run *run, const char *name, char path[PATH_MAX],
                           struct qd_error *error)
{
	return qd_file_path(path, error, "%s/" TEMPORARY_PREFIX "%s", run->workspace, name);
}

int qd_workspace_stage(const struct qd_run *run, int64_t number, const char *data_set,
                       char path[PATH_MAX], struct qd_error *error)
{
	return qd_file_path(path, error, "%s/" JOBS "/%" PRId64 "/addition.%016" PRIx64, run->qmgr,
	                    number, qd_wide_hash(qd_bytes_of(data_set)));
}

/* ---- Locks on data sets ---- */

static int open_locks(struct qd_run *run, struct qd_error *error)
{
	char jobs[PATH_MAX];
	int directory;
	int file;

	(void)qd_file_parent(run->workspace, jobs);
	directory = qd_os_open(AT_FDCWD, jobs, O_RDONLY | O_DIRECTORY);
	file = directory < 0 ? -1 : qd_os_open(directory, LOCKS, O_RDWR);
	if (file < 0 && directory >= 0 && errno == ENOENT)
		file = qd_os_create(directory, LOCKS);
	if (file < 0 && errno == EEXIST)
		file = qd_os_open(directory, LOCKS, O_RDWR);
	qd_os_close(directory);
	run->data_set_locks = file;
	return file < 0 ? qd_file_fail("open the locks in", jobs, error) : 0;
}

int qd_run_lock_data_set(struct qd_run *run, const char *path, bool is_shared, bool *is_taken,
                         struct qd_error *error)
{
	uint64_t byte = qd_wide_hash(qd_bytes_of(path)) % (INT64_MAX / 2);
	int rc = run->data_set_locks < 0 ? open_locks(run, error) : 0;

	*is_taken = rc == 0 && qd_os_lock(run->data_set_locks, byte,
	                                  is_shared ? QD_OS_SHARED : QD_OS_EXCLUSIVE) == 0;
	if (rc == 0 && !*is_taken && errno != EAGAIN)
		return qd_file_fail("lock", path, error);
	return rc;
}

void qd_run_unlock_data_sets(struct qd_run *run)
{
	qd_os_close(run->data_set_locks);
	run->data_set_locks = -1;
}
