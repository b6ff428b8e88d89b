/*
 * data_set.c - find, lock, check and create the data sets of a step.
 *
 * D1  A step can be started again: what an unfinished attempt made is cleared away first.
 * D2  Only a file that the ledger says this very step made is cleared away.  It is renamed, not
 *     deleted, unless its contents are sure to come again or DISP says so.
 * D3  A program never has a MOD data set itself to write, but a file that is added to it later.
 */
#include "job/runner.h"

#include "base/ascii.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define GENERATION_MAX 9999
#define GENERATION_DIGITS 4
#define LOCK_CHECK_MS 50

/* ---- Finding ---- */

struct generations {
	const char *base;
	int64_t newest;
};

/* BASE.G0001V00 */
static bool see_generation(void *context, const char *name)
{
	struct generations *generations = context;
	size_t length = strlen(generations->base);
	const char *digits;

	if (strncmp(name, generations->base, length) != 0 || strncmp(name + length, ".G", 2) != 0)
		return true;
	digits = name + length + 2;
	if (qd_leading_digits(digits) == GENERATION_DIGITS &&
	    strcmp(digits + GENERATION_DIGITS, "V00") == 0)
		generations->newest = QD_MAX(generations->newest, strtol(digits, NULL, 10));
	return true;
}

/* Generations count from the one that was newest when the run first looked, even after a kill. */
static int find_newest(struct qd_run *run, const char *base, int64_t *newest,
                       struct qd_error *error)
{
	struct qd_note note = { QD_NOTE_GENERATION, base, .step = "" };
	char parent[PATH_MAX];
	struct generations generations = { .base = qd_file_parent(base, parent) };
	struct qd_file directory;
	bool is_found;
	int rc = qd_job_ledger_read_note(run->ledger, run->row.number, &note, &is_found, error);

	*newest = note.value;
	if (rc != 0 || is_found)
		return rc;
	rc = qd_file_open(parent, O_RDONLY | O_DIRECTORY, &directory, error);
	if (rc == 0 && qd_os_list(directory.descriptor, see_generation, &generations) < 0)
		rc = qd_file_fail("read", parent, error);
	qd_file_close(&directory);
	*newest = note.value = generations.newest;
	return rc != 0 ? rc : qd_job_ledger_save_note(run->ledger, run->row.number, note, error);
}

static int locate_generation(struct qd_run *run, const struct qd_dd *dd, const char *base,
                             char path[PATH_MAX], struct qd_error *error)
{
	int64_t number;
	int rc = find_newest(run, base, &number, error);

	number += dd->generation;
	if (rc == 0 && (number < 1 || number > GENERATION_MAX))
		rc = qd_fail(error, QD_RC_NO_SUCH_FILE, "%s has no generation (%d)", base,
		             dd->generation);
	return rc != 0 ? rc : qd_file_path(path, error, "%s.G%04dV00", base, (int)number);
}

/* So that two ways to a directory give its files the same locks and notes. */
static int locate_file(const struct qd_run *run, const char *name, char path[PATH_MAX],
                       struct qd_error *error)
{
	char whole[PATH_MAX];
	char parent[PATH_MAX];
	char real[PATH_MAX];
	const char *last;
	int rc = qd_file_path_in(run->directory, name, whole, error);

	if (rc != 0)
		return rc;
	last = qd_file_parent(whole, parent);
	return qd_file_path_in(realpath(parent, real) ? real : parent, last, path, error);
}

static int locate(struct qd_run *run, struct qd_binding *binding, struct qd_error *error)
{
	const struct qd_dd *dd = binding->dd;
	char base[PATH_MAX];
	int rc;

	if (dd->kind == QD_DD_TEMPORARY)
		return qd_workspace_temporary(run, dd->target, binding->data_set, error);
	if (!dd->is_generation)
		return locate_file(run, dd->target, binding->data_set, error);
	rc = locate_file(run, dd->target, base, error);
	return rc != 0 ? rc : locate_generation(run, dd, base, binding->data_set, error);
}

int qd_data_sets_locate(struct qd_step_run *attempt, struct qd_error *error)
{
	QD_EACH_BINDING (binding, attempt) {
		int rc = qd_dd_is_data_set(binding->dd) ? locate(attempt->run, binding, error) : 0;

		if (rc != 0)
			return qd_dd_blame(binding->dd, rc, error);
		memcpy(binding->path, binding->data_set, sizeof(binding->path));
	}
	return 0;
}

/* ---- Locking ---- */

/* The exclusive locks come second, so that they win where a step names a file twice. */
static int try_locks(struct qd_step_run *attempt, const char **busy, struct qd_error *error)
{
	*busy = NULL;
	for (int round = 0; round < 2; round++) {
		QD_EACH_BINDING (binding, attempt) {
			const struct qd_dd *dd = binding->dd;
			bool is_shared = dd->status == QD_DD_SHR || dd->status == QD_DD_AS_FOUND;
			bool is_taken;
			int rc;

			if (dd->kind != QD_DD_FILE || dd->use == QD_DD_LIBRARY ||
			    is_shared != (round == 0))
				continue;
			rc = qd_run_lock_data_set(attempt->run, binding->data_set, is_shared,
			                          &is_taken, error);
			if (rc != 0 || !is_taken) {
				*busy = binding->data_set;
				return rc;
			}
		}
	}
	return 0;
}

/* All or none, so that two runs never wait for each other. */
static int await_locks(struct qd_step_run *attempt, struct qd_error *error)
{
	for (bool is_first = true;; is_first = false) {
		const char *busy;
		int rc = try_locks(attempt, &busy, error);

		if (rc != 0 || !busy)
			return rc;
		qd_run_unlock_data_sets(attempt->run);
		if (is_first)
			qd_run_log(attempt->run, "%s waits for %s, which another run has",
			           attempt->step->name, busy);
		rc = qd_run_pause(attempt->run, LOCK_CHECK_MS, error);
		if (rc != 0)
			return rc;
	}
}

/* *owed is a data set of the step to which some run has a debt, or NULL. */
static int find_owed(struct qd_step_run *attempt, const char **owed, struct qd_error *error)
{
	struct qd_buffer debts = { 0 };
	int rc = 0;

	*owed = NULL;
	QD_EACH_BINDING (binding, attempt) {
		if (rc != 0 || *owed || binding->dd->kind != QD_DD_FILE)
			continue;
		rc = qd_job_ledger_read_debts(attempt->run->ledger, 0, binding->data_set, &debts,
		                              error);
		*owed = debts.length > 0 ? binding->data_set : NULL;
	}
	qd_buffer_free(&debts);
	return rc;
}

/* R4 */
int qd_data_sets_lock(struct qd_step_run *attempt, struct qd_error *error)
{
	for (;;) {
		const char *owed = NULL;
		int rc = await_locks(attempt, error);

		if (rc == 0)
			rc = find_owed(attempt, &owed, error);
		if (rc == 0 && owed)
			rc = qd_run_pay_debts_to(attempt->run, owed, error);
		if (rc != 0 || !owed)
			return rc;
	}
}

/* ---- Clearing away (D1) ---- */

static bool is_disposable(const struct qd_step_run *attempt, const struct qd_dd *dd)
{
	return dd->kind == QD_DD_TEMPORARY || dd->deletes_on_abend ||
	       qd_job_gets_messages(attempt->step);
}

/* The workspace may be on another file system. */
static int move(const char *from, struct qd_file to, struct qd_error *error)
{
	int rc;

	if (rename(from, to.name) == 0)
		return qd_file_sync(to.name, error);
	if (errno != EXDEV)
		return qd_file_fail("rename", from, error);
	rc = qd_file_copy_path(from, to, error);
	return rc != 0 ? rc : qd_file_sync(to.name, error);
}

static int set_aside(const struct qd_step_run *attempt, const char *path, const char *data_set,
                     struct qd_error *error)
{
	struct qd_file file = QD_NO_FILE;
	char aside[PATH_MAX];
	int turn = 0;
	int rc;

	do
		rc = qd_file_path(aside, error, "%s.old%d", data_set, ++turn);
	while (rc == 0 && access(aside, F_OK) == 0);
	if (rc == 0)
		rc = qd_file_open(aside, O_WRONLY | O_CREAT | O_EXCL, &file, error);
	if (rc == 0)
		rc = move(path, file, error);
	qd_file_close(&file);
	if (rc == 0)
		qd_run_log(attempt->run, "what %s wrote before is kept in %s", attempt->step->name,
		           aside);
	return rc;
}

/* D2 */
static int clear_away(const struct qd_step_run *attempt, const char *path, const char *data_set,
                      bool may_delete, struct qd_error *error)
{
	struct stat status;
	int rc = 0;

	if (lstat(path, &status) != 0)
		return 0;
	if (!may_delete && status.st_size > 0)
		rc = set_aside(attempt, path, data_set, error);
	if (rc == 0 && unlink(path) != 0 && errno != ENOENT)
		rc = qd_file_fail("remove", path, error);
	return rc;
}

static int clear_new(struct qd_step_run *attempt, struct qd_binding *binding,
                     struct qd_error *error)
{
	struct qd_note note = { QD_NOTE_MADE, binding->data_set, attempt->step->name,
		                .value = true };
	struct qd_run *run = attempt->run;
	bool is_ours = binding->dd->kind == QD_DD_TEMPORARY;
	int rc = is_ours ? 0
	                 : qd_job_ledger_read_note(run->ledger, run->row.number, &note, &is_ours,
	                                           error);

	if (rc != 0)
		return rc;
	if (!is_ours)
		return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS,
		               "%s is NEW, but is there already; remove it, or use DISP=OLD or MOD",
		               binding->data_set);
	binding->was_there = false;
	return clear_away(attempt, binding->data_set, binding->data_set, note.value != 0, error);
}

/* D3 */
static int stage(struct qd_step_run *attempt, struct qd_binding *binding, struct qd_error *error)
{
	int rc = qd_workspace_stage(attempt->run, attempt->run->row.number, binding->data_set,
	                            binding->path, error);

	binding->is_staged = true;
	if (rc != 0)
		return rc;
	return clear_away(attempt, binding->path, binding->data_set,
	                  is_disposable(attempt, binding->dd), error);
}

static int prepare(struct qd_step_run *attempt, struct qd_binding *binding, struct qd_error *error)
{
	const struct qd_dd *dd = binding->dd;
	struct stat status;

	binding->was_there = stat(binding->data_set, &status) == 0;
	if (dd->status == QD_DD_NEW)
		return binding->was_there ? clear_new(attempt, binding, error) : 0;
	if (dd->status == QD_DD_MOD && dd->use != QD_DD_INPUT && !dd->deletes &&
	    (!binding->was_there || S_ISREG(status.st_mode)))
		return stage(attempt, binding, error);
	if (binding->was_there || dd->creates || dd->status == QD_DD_MOD ||
	    (dd->status == QD_DD_AS_FOUND && dd->use != QD_DD_INPUT))
		return 0;
	if (dd->kind == QD_DD_TEMPORARY)
		return qd_fail(error, QD_RC_NO_SUCH_FILE, "no earlier step has passed on &&%s",
		               dd->target);
	return qd_file_fail("find", binding->data_set, error);
}

int qd_data_sets_prepare(struct qd_step_run *attempt, struct qd_error *error)
{
	int rc = 0;

	QD_EACH_BINDING (binding, attempt)
		if (rc == 0 && qd_binding_is_data_set(binding))
			rc = qd_dd_blame(binding->dd, prepare(attempt, binding, error), error);
	return rc;
}

/* ---- Creating ---- */

int qd_data_sets_claim(struct qd_step_run *attempt, struct qd_error *error)
{
	struct qd_run *run = attempt->run;
	int rc = 0;

	QD_EACH_BINDING (binding, attempt) {
		struct qd_note note = { QD_NOTE_MADE, binding->data_set, attempt->step->name,
			                is_disposable(attempt, binding->dd) };

		if (rc == 0 && binding->dd->kind == QD_DD_FILE && binding->dd->status == QD_DD_NEW)
			rc = qd_job_ledger_save_note(run->ledger, run->row.number, note, error);
	}
	return rc;
}

static int touch(const char *path, int flags, struct qd_error *error)
{
	struct qd_file file;
	int rc = qd_file_open(path, O_WRONLY | O_CREAT | O_NONBLOCK | flags, &file, error);

	qd_file_close(&file);
	return rc;
}

static int create(const struct qd_binding *binding, struct qd_error *error)
{
	const struct qd_dd *dd = binding->dd;
	bool is_wanted = dd->status == QD_DD_NEW || dd->status == QD_DD_MOD || dd->creates;
	char parent[PATH_MAX];
	int rc = 0;

	(void)qd_file_parent(binding->data_set, parent);
	if (is_wanted && dd->is_member && mkdir(parent, ACCESSPERMS) == 0)
		rc = qd_file_sync(parent, error);
	/* A staged one is opened too, so that the step fails now if it cannot be added to. */
	if (rc == 0 && (binding->was_there ? dd->truncates || binding->is_staged : is_wanted))
		rc = touch(binding->data_set, dd->truncates ? O_TRUNC : 0, error);
	return rc == 0 && binding->is_staged ? touch(binding->path, 0, error) : rc;
}

int qd_data_sets_create(struct qd_step_run *attempt, struct qd_error *error)
{
	int rc = 0;

	QD_EACH_BINDING (binding, attempt)
		if (rc == 0 && qd_binding_is_data_set(binding))
			rc = qd_dd_blame(binding->dd, create(binding, error), error);
	return rc;
}

int qd_data_sets_sync(struct qd_step_run *attempt, struct qd_error *error)
{
	bool uses_workspace = false;
	char jobs[PATH_MAX];
	int rc = 0;

	QD_EACH_BINDING (binding, attempt) {
		if (rc != 0 || !qd_binding_is_data_set(binding) ||
		    (binding->dd->use == QD_DD_INPUT && !attempt->is_undo))
			continue;
		uses_workspace |= binding->is_staged || binding->dd->kind == QD_DD_TEMPORARY;
		rc = qd_file_sync(binding->path, error);
	}
	/* The workspace itself was made without a sync, since most runs keep nothing in it. */
	(void)qd_file_parent(attempt->run->workspace, jobs);
	return rc == 0 && uses_workspace ? qd_file_sync(jobs, error) : rc;
}
