/*
 * disposition.c - decide what becomes of a step's data sets, and carry that out after its commit.
 *
 * A debt may be paid long after it was noted, and more than once.  So each says what the data set
 * was like then, and nothing is deleted or written over that somebody else has put there since.
 */
#include "job/runner.h"

#include "base/hash.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define COMPARE_BYTES (32 * QD_KIB)
#define LOCK_CHECK_MS 50

static int64_t fingerprint(const struct stat *status)
{
	uint8_t facts[3][sizeof(uint64_t)];

	qd_put_le64(facts[0], status->st_ino);
	qd_put_le64(facts[1], (uint64_t)status->st_size);
	qd_put_le64(facts[2], (uint64_t)status->st_mtim.tv_sec * QD_NS_PER_SECOND +
	                              (uint64_t)status->st_mtim.tv_nsec);

	return (int64_t)qd_wide_hash((struct qd_bytes){ facts, sizeof(facts) });
}

/* ---- Deciding ---- */

static bool is_to_be_deleted(const struct qd_step_run *attempt, const struct qd_binding *binding)
{
	const struct qd_dd *dd = binding->dd;
	bool is_backed_out =
		qd_job_is_unit_of_work(attempt->step) && !qd_step_has_succeeded(attempt);

	if (!attempt->has_started)
		return dd->status == QD_DD_NEW && !binding->was_there;
	/* A restart will need the input of a step that failed. */
	if (binding->was_there && !qd_step_has_succeeded(attempt) &&
	    (is_backed_out || dd->kind == QD_DD_TEMPORARY))
		return false;
	return is_backed_out || attempt->abend[0] != '\0' ? dd->deletes_on_abend : dd->deletes;
}

/* What came from messages that have gone back would be added again by the next step to get them. */
static bool is_to_be_added(const struct qd_step_run *attempt, const struct qd_binding *binding)
{
	return qd_step_has_succeeded(attempt) || !qd_job_gets_messages(attempt->step) ||
	       strcmp(binding->dd->name, "STDERR") == 0;
}

static int note_debts_of(struct qd_step_run *attempt, const struct qd_binding *binding,
                         struct qd_error *error)
{
	struct qd_note note = { QD_NOTE_MADE, binding->data_set, attempt->step->name,
		                .value = false };
	struct qd_run *run = attempt->run;
	struct stat status = { 0 };
	bool is_deleted = is_to_be_deleted(attempt, binding);
	int rc = 0;

	if (binding->dd->kind == QD_DD_FILE && binding->dd->status == QD_DD_NEW)
		rc = qd_job_ledger_save_note(run->ledger, run->row.number, note, error);
	if (rc == 0 && is_deleted && lstat(binding->data_set, &status) == 0 &&
	    (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode) || S_ISDIR(status.st_mode))) {
		note.kind = QD_NOTE_DELETE;
		note.value = fingerprint(&status);
		rc = qd_job_ledger_save_note(run->ledger, run->row.number, note, error);
	}
	if (rc != 0 || !binding->is_staged)
		return rc;
	if (is_deleted || !is_to_be_added(attempt, binding)) {
		(void)unlink(binding->path);
		return 0;
	}
	note.kind = QD_NOTE_APPEND;
	note.value = stat(binding->data_set, &status) == 0 ? status.st_size : 0;
	return qd_job_ledger_save_note(run->ledger, run->row.number, note, error);
}

int qd_data_sets_note_debts(struct qd_step_run *attempt, struct qd_error *error)
{
	int rc = 0;

	QD_EACH_BINDING (binding, attempt)
		if (rc == 0 && qd_binding_is_data_set(binding))
			rc = note_debts_of(attempt, binding, error);
	return rc;
}

/* ---- Paying ---- */

/* How much of the addition the data set has already, at its place.  0 if another's data is there.
 */
static off_t count_added(struct qd_file addition, const struct qd_debt *debt)
{
	int data_set = qd_os_open(AT_FDCWD, debt->path, O_RDONLY);
	uint8_t ours[COMPARE_BYTES];
	uint8_t theirs[COMPARE_BYTES];
	ssize_t common = 1;
	uint64_t added = 0;

	while (data_set >= 0 && common > 0) {
		ssize_t wanted = qd_os_read(addition.descriptor, ours, sizeof(ours), added);
		ssize_t found =
			qd_os_read(data_set, theirs, sizeof(theirs), (uint64_t)debt->value + added);

		common = QD_MIN(wanted, found);
		if (common < 0 || memcmp(ours, theirs, (size_t)common) != 0) {
			added = 0;
			break;
		}
		added += (uint64_t)common;
	}
	qd_os_close(data_set);
	return (off_t)added;
}

static int pay_addition(const struct qd_run *run, const struct qd_debt *debt,
                        struct qd_error *error)
{
	struct qd_file addition = QD_NO_FILE;
	struct qd_file data_set = QD_NO_FILE;
	char staged[PATH_MAX];
	int rc = qd_workspace_stage(run, debt->run, debt->path, staged, error);

	if (rc != 0 || (access(staged, F_OK) != 0 && errno == ENOENT))
		return rc;
	rc = qd_file_open(staged, O_RDONLY, &addition, error);
	if (rc == 0)
		rc = qd_file_open(debt->path, O_WRONLY | O_CREAT | O_APPEND, &data_set, error);
	if (rc == 0 && lseek(addition.descriptor, count_added(addition, debt), SEEK_SET) < 0)
		rc = qd_file_fail("read", staged, error);
	if (rc == 0)
		rc = qd_file_copy(addition, data_set, error);
	if (rc == 0)
		rc = qd_file_sync(debt->path, error);
	if (rc == 0)
		(void)unlink(staged);
	qd_file_close(&addition);
	qd_file_close(&data_set);
	return rc;
}

/* As on z/OS, a data set that cannot be deleted does not stop the job. */
static int pay_deletion(const struct qd_run *run, const struct qd_debt *debt,
                        struct qd_error *error)
{
	struct stat status;

	if (lstat(debt->path, &status) == 0 && fingerprint(&status) == debt->value &&
	    (S_ISDIR(status.st_mode) ? rmdir(debt->path) : unlink(debt->path)) != 0) {
		(void)qd_file_fail("delete", debt->path, error);
		qd_run_log(run, "warning: %s", error->text);
	}
	return qd_file_sync(debt->path, error);
}

/* A step that has just ended has the lock already, unless it only shared the data set. */
static int await_lock(struct qd_run *run, const char *data_set, struct qd_error *error)
{
	bool is_taken = false;
	int rc = 0;

	while (rc == 0 && !is_taken) {
		rc = qd_run_lock_data_set(run, data_set, false, &is_taken, error);
		if (rc == 0 && !is_taken) {
			qd_run_unlock_data_sets(run);
			rc = qd_run_pause(run, LOCK_CHECK_MS, error);
		}
	}
	return rc;
}

static int pay(struct qd_run *run, const struct qd_debt *debt, struct qd_error *error)
{
	return (debt->kind == QD_NOTE_APPEND ? pay_addition : pay_deletion)(run, debt, error);
}

/* They are read under the lock, since a debtor that is alive after all may have gone on. */
int qd_run_pay_debts_to(struct qd_run *run, const char *data_set, struct qd_error *error)
{
	struct qd_buffer debts = { 0 };
	int rc = await_lock(run, data_set, error);

	if (rc == 0)
		rc = qd_job_ledger_read_debts(run->ledger, 0, data_set, &debts, error);
	QD_EACH (const struct qd_debt, debt, &debts)
		if (rc == 0)
			rc = pay(run, debt, error);
	if (rc == 0)
		rc = qd_job_ledger_forget_debts(run->ledger, 0, data_set, error);
	qd_run_unlock_data_sets(run);
	qd_buffer_free(&debts);
	return rc;
}

int qd_run_pay_debts(struct qd_run *run, struct qd_error *error)
{
	struct qd_buffer debts = { 0 };
	int rc = qd_job_ledger_read_debts(run->ledger, run->row.number, NULL, &debts, error);

	QD_EACH (const struct qd_debt, debt, &debts) {
		if (rc == 0)
			rc = await_lock(run, debt->path, error);
		if (rc == 0)
			rc = pay(run, debt, error);
	}
	if (rc == 0 && debts.length > 0)
		rc = qd_job_ledger_forget_debts(run->ledger, run->row.number, NULL, error);
	qd_run_unlock_data_sets(run);
	qd_buffer_free(&debts);
	return rc;
}
