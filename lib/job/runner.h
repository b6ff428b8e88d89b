/*
 * runner.h - what the parts of a run share.
 *
 * R1  Only the holder of a run's lock works on it, and it starts nothing while a process of an
 *     earlier holder's step is alive.
 * R2  A step is RUNNING in the ledger before it touches anything.
 * R3  A step's end is one commit: its row, its gets and its puts.  Its data sets are synced first.
 * R4  What cannot be taken back (adding to a data set, deleting one) is only noted in that commit,
 *     and is done after it, in a way that can be repeated.  No step of any run has the data set
 *     until then.
 */
#ifndef QD_JOB_RUNNER_H
#define QD_JOB_RUNNER_H

#include "format/variables.h"
#include "job/file.h"
#include "job/run.h"

/* A program that a signal kills has this code plus the signal's number. */
#define QD_JOB_SIGNAL_CODE_BASE 128

struct qd_run {
	const struct qd_job_host *host;
	struct qd_job_ledger *ledger;
	const struct qd_job *job;
	struct qd_run_row row;
	struct qd_run_origin origin;
	struct qd_step_row *steps; /* one for each of the job's */

	const char *directory;    /* where programs run, and relative paths start */
	const char *search_path;  /* their PATH */
	char qmgr[PATH_MAX];      /* its directory */
	char workspace[PATH_MAX]; /* for temporary data sets and spools */
	int data_set_locks;       /* or -1 */
	int name_width;           /* for the log */
	int program_width;
};

/* Where a DD is, for one attempt at its step. */
struct qd_binding {
	const struct qd_dd *dd;
	char data_set[PATH_MAX]; /* empty if it is none */
	char path[PATH_MAX];     /* what the program gets: the data set, or a file that stands in */
	bool is_spool;           /* path is a file that lasts for this attempt */
	bool is_staged;          /* path collects what is to be added to the data set */
	bool was_there;          /* the data set, before the step */

	struct qd_queue *queue;
	uint64_t message_count;
	bool is_unread; /* the spool has messages, and nothing says yet that they were read */
	int watch;      /* on the spool; 0: none */
};

struct qd_step_run {
	struct qd_run *run;
	const struct qd_job_step *step;
	struct qd_step_row *row;
	struct qd_binding *bindings; /* one for each DD, and each piece of one */
	size_t binding_count;
	bool is_undo;
	int watcher; /* inotify's, or -1 */

	/* How the attempt went. */
	bool has_started; /* the program has */
	bool is_spoilt;   /* it must not succeed, whatever its code */
	bool is_jcl_error;
	size_t reported_bytes; /* of the detail, which the log has had */
	int code;
	char abend[QD_JOB_ABEND_BYTES]; /* or empty */
	struct qd_error detail;         /* for the log */
};

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define QD_EACH_BINDING(binding, attempt)                                                          \
	for (struct qd_binding *binding = (attempt)->bindings;                                     \
	     binding < (attempt)->bindings + (attempt)->binding_count; binding++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool qd_step_has_succeeded(const struct qd_step_run *attempt)
{
	return !attempt->is_spoilt && attempt->abend[0] == '\0' &&
	       attempt->code <= (attempt->is_undo ? 0 : attempt->step->ok_code);
}

/* From 1.  That of a step counts the attempts that were killed too. */
static inline int qd_step_attempt_number(const struct qd_step_run *attempt)
{
	return attempt->is_undo ? attempt->row->failures + 1 : attempt->row->attempts;
}

/* One that DISP applies to. */
static inline bool qd_binding_is_data_set(const struct qd_binding *binding)
{
	return qd_dd_is_data_set(binding->dd) && binding->dd->use != QD_DD_LIBRARY;
}

/* Starts the error, if rc is one, with the DD's name. */
static inline int qd_dd_blame(const struct qd_dd *dd, int rc, struct qd_error *error)
{
	if (rc != 0)
		qd_error_prefix(error, "DD %s: ", dd->name);
	return rc;
}

/* NULL for a DD of NULL. */
static inline struct qd_binding *qd_step_binding(const struct qd_step_run *attempt,
                                                 const struct qd_dd *dd)
{
	return dd ? attempt->bindings + (dd - qd_job_dd_at(attempt->step, 0)) : NULL;
}

static inline struct qd_binding *qd_step_binding_of(const struct qd_step_run *attempt,
                                                    const char *name)
{
	return qd_step_binding(attempt, qd_job_find_dd(attempt->step, name));
}

/* ---- The run's lock and its workspace (workspace.c) ---- */

/* Fails with QD_RC_OBJECT_IN_USE if the run is alive.  R1 */
int qd_run_lock(const struct qd_job_host *host, const struct qd_run_row *row, int64_t wait_ms,
                struct qd_error *error);
void qd_run_unlock(const struct qd_job_host *host, const struct qd_run_row *row);

/* Fills in qmgr and workspace, from the host and the run's number. */
int qd_workspace_locate(struct qd_run *run, struct qd_error *error);
int qd_workspace_make(const struct qd_run *run, struct qd_error *error);

/* With keeps_data_sets, it stays for as long as it has any. */
void qd_workspace_remove(const struct qd_run *run, bool keeps_data_sets);

int qd_workspace_temporary(const struct qd_run *run, const char *name, char path[PATH_MAX],
                           struct qd_error *error);

/* Where the run of that number collects its additions to a data set. */
int qd_workspace_stage(const struct qd_run *run, int64_t number, const char *data_set,
                       char path[PATH_MAX], struct qd_error *error);

/* Never waits.  *is_taken is false if another run has the data set.  All go with the next call. */
int qd_run_lock_data_set(struct qd_run *run, const char *path, bool is_shared, bool *is_taken,
                         struct qd_error *error);
void qd_run_unlock_data_sets(struct qd_run *run);

/* ---- The course of a run (course.c, decide.c, step.c) ---- */

/* Runs what is left, compensates if need be, and records the end. */
int qd_run_course(struct qd_run *run, struct qd_error *error);

/* Why the step is not to run; NULL if it is. */
const char *qd_run_why_skip(const struct qd_run *run, size_t index);

/* Each tries as often as RETRY allows, and records the outcome. */
int qd_run_step(struct qd_run *run, size_t index, struct qd_error *error);
int qd_run_undo(struct qd_run *run, size_t index, struct qd_error *error);

void qd_run_log(const struct qd_run *run, const char *format, ...) QD_PRINTF(2, 3);

/* One line of the job log, from the step's row. */
void qd_run_log_step(const struct qd_run *run, size_t index, const char *remark);

/* Fails with QD_RC_INTERRUPTED if a signal comes, or has come. */
int qd_run_pause(const struct qd_run *run, int64_t wait_ms, struct qd_error *error);

/* Whether the failure ends the run, and is not the step's. */
bool qd_run_must_stop(const struct qd_run *run, int rc);

/* ---- Data sets (data_set.c, disposition.c) ---- */

int qd_data_sets_locate(struct qd_step_run *attempt, struct qd_error *error);

/* Waits for their locks, and pays what a dead run owes them. */
int qd_data_sets_lock(struct qd_step_run *attempt, struct qd_error *error);

/* Checks them against DISP, and clears away an earlier attempt's. */
int qd_data_sets_prepare(struct qd_step_run *attempt, struct qd_error *error);

/* The first goes in the transaction that starts the step, and the second follows it. */
int qd_data_sets_claim(struct qd_step_run *attempt, struct qd_error *error);
int qd_data_sets_create(struct qd_step_run *attempt, struct qd_error *error);

int qd_data_sets_sync(struct qd_step_run *attempt, struct qd_error *error); /* R3 */

/* The first goes in the transaction that ends the step.  R4 */
int qd_data_sets_note_debts(struct qd_step_run *attempt, struct qd_error *error);
int qd_run_pay_debts(struct qd_run *run, struct qd_error *error);

/* Those of any run to one data set.  Like the last, it gives up every lock. */
int qd_run_pay_debts_to(struct qd_run *run, const char *data_set, struct qd_error *error);

/* ---- Files that stand in for data, queues and SYSOUT (spool.c) ---- */

int qd_spools_fill(struct qd_step_run *attempt, struct qd_error *error);

/* From now on, whatever opens a spool is taken to read it. */
void qd_spools_watch(struct qd_step_run *attempt);

/* Checks that the program has read its messages, and puts those that it has written. */
int qd_spools_put(struct qd_step_run *attempt, struct qd_error *error);

/* Copies SYSOUT to standard output. */
int qd_spools_print(struct qd_step_run *attempt, struct qd_error *error);
void qd_spools_remove(struct qd_step_run *attempt);

/* Opens a DD, or with NULL our standard output, to be written from its start.  Close it. */
int qd_step_open_output(const struct qd_binding *binding, struct qd_file *file,
                        struct qd_error *error);

/* ---- Programs (execute.c, guard.c, csqutil.c), which set the attempt's outcome ---- */

int qd_step_execute(struct qd_step_run *attempt, struct qd_error *error);
int qd_step_run_csqutil(struct qd_step_run *attempt, struct qd_error *error);

/* Adds the program and its arguments, which may come from a DD. */
int qd_step_command(const struct qd_step_run *attempt, struct qd_variables *words,
                    struct qd_error *error);

struct qd_launch {
	char *const *command;
	char *const *environment;
	struct qd_file files[3]; /* QD_NO_FILE: ours */
};

/* Fails with QD_RC_UNAVAILABLE if the program cannot be started. */
int qd_step_launch(struct qd_step_run *attempt, const struct qd_launch *launch,
                   struct qd_error *error);

/* R1 */
int qd_run_await_survivors(const struct qd_run *run, const char *step, struct qd_error *error);

#endif
