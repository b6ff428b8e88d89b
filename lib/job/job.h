/*
 * job.h - a job as qjob(5) describes it, read from its text: procedures called, symbols replaced.
 *
 * Reading depends on the request and the texts alone, never on data sets or queues.  So the texts
 * that a run saves give the same job again, whatever has become of the files.
 */
#ifndef QD_JOB_JOB_H
#define QD_JOB_JOB_H

#include "base/each.h"
#include "format/framing.h"

#define QD_JOB_NAME_MAX 32 /* of a job, step, DD, procedure or symbol */
#define QD_JOB_CODE_MAX 4095
#define QD_JOB_TESTS_MAX 8 /* in one COND */
#define QD_JOB_ABEND_BYTES sizeof("U0012")

struct qd_job_place {
	const char *file;
	size_t line; /* 0: the file as a whole */
};

/* ---- DD statements ---- */

enum qd_dd_kind {
	QD_DD_DUMMY,
	QD_DD_DATA, /* in-stream */
	QD_DD_SYSOUT,
	QD_DD_FILE,
	QD_DD_TEMPORARY,
	QD_DD_QUEUE,
	QD_DD_TOPIC,
};

enum qd_dd_status {
	QD_DD_AS_FOUND, /* a PATH, or a queue, of which nothing is asked */
	QD_DD_NEW,
	QD_DD_OLD,
	QD_DD_SHR,
	QD_DD_MOD,
};

enum qd_dd_use {
	QD_DD_UNKNOWN_USE, /* only the program knows; never so for a queue */
	QD_DD_INPUT,
	QD_DD_OUTPUT,
	QD_DD_LIBRARY, /* a directory of programs */
};

/* The pieces of a concatenation follow their first, and have its name. */
struct qd_dd {
	struct qd_job_place place;
	const char *name;     /* in upper case */
	const char *spelling; /* as written */
	bool is_concatenated;
	enum qd_dd_kind kind;
	enum qd_dd_use use;
	const char *target; /* a path, a temporary's name or else numbers, a queue or a topic */

	struct qd_bytes data;
	size_t data_line;

	bool is_member;     /* target is in a directory that may have to be made */
	bool is_generation; /* target is the base of a generation data group */
	int generation;
	enum qd_dd_status status;
	bool creates;   /* PATHOPTS */
	bool truncates; /* PATHOPTS */
	bool deletes;
	bool deletes_on_abend;
	bool deletes_unasked; /* only because that is JCL's default */

	struct qd_framing framing;
	bool has_framing;
	uint64_t limit; /* of messages to get; 0: none */
};

static inline bool qd_dd_is_data_set(const struct qd_dd *dd)
{
	return dd->kind == QD_DD_FILE || dd->kind == QD_DD_TEMPORARY;
}

static inline bool qd_dd_is_messages(const struct qd_dd *dd)
{
	return dd->kind == QD_DD_QUEUE || dd->kind == QD_DD_TOPIC;
}

/* ---- Conditions ---- */

/* An operator is the set of outcomes for which it holds. */
enum qd_job_order {
	QD_JOB_LESS = 1 << 0,
	QD_JOB_EQUAL = 1 << 1,
	QD_JOB_GREATER = 1 << 2,
};

/* From first up to, and without, end: one step, those of a procedure, or all so far. */
struct qd_job_span {
	size_t first;
	size_t end;
};

/* One test of a COND: code operator RC. */
struct qd_job_test {
	int code;
	unsigned orders;
	struct qd_job_span steps;
};

struct qd_job_cond {
	struct qd_job_test tests[QD_JOB_TESTS_MAX];
	size_t test_count;
	bool is_even;
	bool is_only;
};

enum qd_job_term_kind {
	QD_TERM_RC,      /* RC operator code */
	QD_TERM_STEP_RC, /* the same, but false unless one of the steps has a code */
	QD_TERM_ABEND,
	QD_TERM_ABENDCC,
	QD_TERM_RUN,
	QD_TERM_NOT,
	QD_TERM_AND,
	QD_TERM_OR,
};

struct qd_job_term {
	enum qd_job_term_kind kind;
	struct qd_job_test test;
	char abend[QD_JOB_ABEND_BYTES];
};

#define QD_JOB_PARENTHESES_MAX 32

/* The THEN or the ELSE of an IF. */
struct qd_job_branch {
	size_t choice; /* from 1; 0: outside every IF */
	bool is_else;
};

/* An IF statement. */
struct qd_job_choice {
	struct qd_job_branch branch; /* that it is in itself */
	struct qd_buffer terms;      /* of struct qd_job_term, each operator after its operands */
	bool tests_abend;
};

/* ---- Steps and jobs ---- */

enum qd_job_builtin {
	QD_BUILTIN_NONE,
	QD_BUILTIN_IEFBR14,
	QD_BUILTIN_IEBGENER,
	QD_BUILTIN_BPXBATCH,
	QD_BUILTIN_CSQUTIL,
};

struct qd_job_step {
	struct qd_job_place place;
	const char *name; /* CALL.STEP in a procedure; one that repeats gets ~2, ~3 and so on */
	const char *program;
	enum qd_job_builtin builtin;
	const char *parm;
	const char *parm_dd; /* or NULL */
	const char *undo;    /* or NULL */
	int ok_code;
	int retries;
	int64_t retry_ms; /* before the first retry */
	struct qd_job_cond cond;
	struct qd_job_branch branch;
	struct qd_buffer dds; /* of struct qd_dd */
};

struct qd_job_finding {
	struct qd_job_place place;
	const char *text;
	bool is_error; /* else a warning */
};

/* All zeros is ready for qd_job_read. */
struct qd_job {
	const char *name;
	const char *file;
	const char *settings; /* as requested, sorted, with the last of each name */
	struct qd_buffer steps;
	struct qd_buffer choices;
	struct qd_job_cond cond;
	size_t restart;    /* the step that RESTART names, or 0 */
	bool is_saga;      /* some step has an UNDO */
	bool is_scan_only; /* TYPRUN=SCAN */

	struct qd_buffer findings; /* in the order of their lines, once reading is over */
	size_t error_count;
	struct qd_buffer idle; /* the names of what has no effect here, between commas */

	struct qd_buffer sources; /* every text that was read, for a request's saved */
	uint64_t digest;          /* of their statements and data, but not of their comments */

	struct qd_buffer kept; /* of pointers to all the texts above */
	size_t kept_bytes;
	int failure; /* why reading was given up, as a reason code */
};

struct qd_job_request {
	const char *file; /* "-" is standard input */
	struct qd_bytes
		saved; /* if not empty, the sources of an earlier reading: no file is opened */
	const char *settings; /* NAME=VALUE, each with an LF after it; may be NULL */
	const char *run_id;   /* for &RUNID */
};

/*
 * A mistake in the text is a finding, and no failure; a job that has errors must not be run.  Free
 * the job even after a failure.
 */
int qd_job_read(const struct qd_job_request *request, struct qd_job *job, struct qd_error *error);
void qd_job_free(struct qd_job *job);

/* Adds findings for what only running would show: missing programs, and CSQUTIL's in-stream input.
 */
void qd_job_inspect(struct qd_job *job);

/* Adds NAME=VALUE to the settings of a request. */
int qd_job_add_setting(struct qd_buffer *settings, const char *setting, struct qd_error *error);

/* The first step of that name, or the first of the procedure that it calls; in any case. */
int qd_job_find_step(const struct qd_job *job, const char *name, size_t *index,
                     struct qd_error *error);

/* The first piece of the DD that has this name, or NULL. */
const struct qd_dd *qd_job_find_dd(const struct qd_job_step *step, const char *name);

/* The DD for standard input (0), output (1) or error (2), or NULL. */
const struct qd_dd *qd_job_standard_dd(const struct qd_job_step *step, int stream);

/* Whether what the step does to queues commits or is backed out with it. */
bool qd_job_is_unit_of_work(const struct qd_job_step *step);

bool qd_job_gets_messages(const struct qd_job_step *step);

static inline size_t qd_job_step_count(const struct qd_job *job)
{
	return QD_ITEM_COUNT(&job->steps, struct qd_job_step);
}

static inline struct qd_job_step *qd_job_step_at(const struct qd_job *job, size_t index)
{
	return QD_ITEMS(&job->steps, struct qd_job_step) + index;
}

static inline size_t qd_job_dd_count(const struct qd_job_step *step)
{
	return QD_ITEM_COUNT(&step->dds, struct qd_dd);
}

static inline struct qd_dd *qd_job_dd_at(const struct qd_job_step *step, size_t index)
{
	return QD_ITEMS(&step->dds, struct qd_dd) + index;
}

#endif
