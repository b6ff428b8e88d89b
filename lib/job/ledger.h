/*
 * ledger.h - what ledger.db knows of runs and their steps; qjob(1) describes the tables.
 *
 * A change outside qd_database_begin and qd_database_commit is durable by itself.
 */
#ifndef QD_JOB_LEDGER_H
#define QD_JOB_LEDGER_H

#include "job/job.h"
#include "qdeck-database.h"

#include <limits.h>

#define QD_RUN_ID_MAX 128
#define QD_STEP_NAME_MAX 600 /* with the names of 15 calls before it */
#define QD_STEP_DETAIL_MAX 300

struct qd_job_ledger {
	struct qd_database *database;
	bool has_failed; /* so that its failures are not taken for those of a step */
};

int qd_job_ledger_open(struct qd_connection *connection, struct qd_job_ledger *ledger,
                       struct qd_error *error);
int qd_job_ledger_begin(struct qd_job_ledger *ledger, struct qd_error *error);

/* If rc is 0, commits together with the connection's unit of work; else rolls back and gives rc. */
int qd_job_ledger_end(struct qd_job_ledger *ledger, int rc, struct qd_error *error);

/* ---- Runs ---- */

enum qd_run_state {
	QD_RUN_RUNNING,
	QD_RUN_COMPENSATING,
	QD_RUN_FAILED, /* an UNDO did */
	QD_RUN_COMPLETED,
	QD_RUN_ENDED,   /* but some step failed */
	QD_RUN_ABENDED, /* or had a JCL error */
	QD_RUN_COMPENSATED,
};

const char *qd_run_state_name(enum qd_run_state state);

/* Such a run is alive, or has been interrupted. */
static inline bool qd_run_is_under_way(enum qd_run_state state)
{
	return state == QD_RUN_RUNNING || state == QD_RUN_COMPENSATING;
}

struct qd_run_row {
	int64_t number; /* 0: it is not in the ledger */
	char job[QD_JOB_NAME_MAX + 1];
	char id[QD_RUN_ID_MAX + 1];
	enum qd_run_state state;
	int code;
	int64_t started_ms;
	int64_t ended_ms; /* 0 while it is under way */
	int64_t user;
	size_t first_step; /* where it was last told to start */
	uint64_t digest;
};

/* What it takes to carry a run on. */
struct qd_run_origin {
	struct qd_buffer directory;
	struct qd_buffer search_path;
	struct qd_buffer settings;
	struct qd_buffer sources; /* dropped once the run is over */
};

struct qd_run_choice {
	const char *job; /* NULL: any */
	const char *id;  /* NULL: any */
	bool is_under_way;
};

/* Adds a struct qd_run_row for each, oldest first. */
int qd_job_ledger_find_runs(struct qd_job_ledger *ledger, struct qd_run_choice choice,
                            struct qd_buffer *rows, struct qd_error *error);

/* By the row's job and id.  If there is no such run, its number becomes 0. */
int qd_job_ledger_read_run(struct qd_job_ledger *ledger, struct qd_run_row *row,
                           struct qd_error *error);
int qd_job_ledger_read_origin(struct qd_job_ledger *ledger, int64_t run,
                              struct qd_run_origin *origin, struct qd_error *error);

/* A new run needs its origin, and is given its number. */
int qd_job_ledger_save_run(struct qd_job_ledger *ledger, struct qd_run_row *row,
                           const struct qd_run_origin *origin, struct qd_error *error);
int qd_job_ledger_forget_run(struct qd_job_ledger *ledger, int64_t run, struct qd_error *error);

/* ---- Steps ---- */

enum qd_step_state {
	QD_STEP_WAITING,
	QD_STEP_RUNNING,
	QD_STEP_SUCCEEDED,
	QD_STEP_FAILED,
	QD_STEP_ABENDED,
	QD_STEP_JCL_ERROR,
	QD_STEP_SKIPPED,
	QD_STEP_UNDOING,
	QD_STEP_UNDONE,
	QD_STEP_UNDO_FAILED,
};

const char *qd_step_state_name(enum qd_step_state state);

struct qd_step_row {
	size_t index;
	char name[QD_STEP_NAME_MAX + 1];
	enum qd_step_state state;
	bool has_undo;
	int code;
	int undo_code;
	char abend[QD_JOB_ABEND_BYTES];
	int attempts; /* how often it has been started */
	int failures; /* of the step, or now of its UNDO; RETRY counts these */
	int round;    /* how often it has been undone and restarted */
	int64_t started_ms;
	int64_t duration_ms;
	char detail[QD_STEP_DETAIL_MAX + 1];
};

static inline bool qd_step_has_failed(const struct qd_step_row *row)
{
	return row->state == QD_STEP_FAILED || row->state == QD_STEP_ABENDED ||
	       row->state == QD_STEP_JCL_ERROR;
}

/* Whether the step has taken effect, and has an UNDO that has yet to succeed. */
static inline bool qd_step_stands(const struct qd_step_row *row)
{
	return row->has_undo && (row->state == QD_STEP_SUCCEEDED || row->state == QD_STEP_UNDOING ||
	                         row->state == QD_STEP_UNDO_FAILED);
}

/* Adds a struct qd_step_row for each step that has a state, in order. */
int qd_job_ledger_read_steps(struct qd_job_ledger *ledger, int64_t run, struct qd_buffer *rows,
                             struct qd_error *error);
int qd_job_ledger_save_step(struct qd_job_ledger *ledger, int64_t run,
                            const struct qd_step_row *row, struct qd_error *error);
int qd_job_ledger_forget_steps(struct qd_job_ledger *ledger, int64_t run, struct qd_error *error);

/* ---- Notes on data sets ---- */

enum qd_note_kind {
	QD_NOTE_GENERATION, /* value: the newest that there was when the run first looked */
	QD_NOTE_MADE,       /* by this step.  value: whether a new attempt may throw it away */
	QD_NOTE_APPEND,     /* is owed.  value: the length before it */
	QD_NOTE_DELETE,     /* is owed.  value: a fingerprint of the file */
};

struct qd_note {
	enum qd_note_kind kind;
	const char *path;
	const char *step; /* may be "" */
	int64_t value;
};

/* A path is made by one run at most, so that note is taken from any other. */
int qd_job_ledger_save_note(struct qd_job_ledger *ledger, int64_t run, struct qd_note note,
                            struct qd_error *error);

/* Fills in the value, by the kind, the path and the step. */
int qd_job_ledger_read_note(struct qd_job_ledger *ledger, int64_t run, struct qd_note *note,
                            bool *is_found, struct qd_error *error);

struct qd_debt {
	int64_t run;
	enum qd_note_kind kind;
	int64_t value;
	char path[PATH_MAX];
};

/* Adds a struct qd_debt for each thing that is owed by the run, or to the path; 0 and NULL: none.
 */
int qd_job_ledger_read_debts(struct qd_job_ledger *ledger, int64_t run, const char *path,
                             struct qd_buffer *debts, struct qd_error *error);
int qd_job_ledger_forget_debts(struct qd_job_ledger *ledger, int64_t run, const char *path,
                               struct qd_error *error);

#endif
