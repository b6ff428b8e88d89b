/*
 * jcl.h - what the parts of the JCL reader share.
 *
 * A text is cut into statements.  Expanding those gives drafts: steps and DDs whose operands are
 * still text, which overrides can change.  Last, the drafts are interpreted.  Each stage notes a
 * mistake and goes on, so that one reading finds them all.
 */
#ifndef QD_JOB_JCL_H
#define QD_JOB_JCL_H

#include "job/job.h"

#include <strings.h>

#define QD_JCL_TEXT_MAX (64 * QD_MIB)  /* in one file */
#define QD_JCL_FIELD_MAX (64 * QD_KIB) /* the operands of one statement */
#define QD_JCL_STATEMENTS_MAX 100000   /* in a file, and in a job with its procedures */
#define QD_JCL_ITEMS_MAX 1000          /* steps, DDs of a step, operands, symbols, members */
#define QD_JCL_NESTING_MAX 15          /* of procedures with members, and of IFs */
#define QD_JCL_BLANKS " \t"

static inline bool qd_jcl_is(const char *word, const char *keyword)
{
	return word && strcasecmp(word, keyword) == 0;
}

/* Whether the step has that name, or belongs to a call that has. */
static inline bool qd_jcl_is_within(const char *step, const char *name)
{
	size_t length = strlen(name);

	return strncasecmp(step, name, length) == 0 &&
	       (step[length] == '\0' || step[length] == '.');
}

/* ---- Memory and findings (job.c).  Running out gives "" and sets the job's failure. ---- */

const char *qd_jcl_keep(struct qd_job *job, struct qd_bytes text);
const char *qd_jcl_keep_upper(struct qd_job *job, struct qd_bytes text);
const char *qd_jcl_keep_buffer(struct qd_job *job, struct qd_buffer *text); /* and frees it */
const char *qd_jcl_printf(struct qd_job *job, const char *format, ...) QD_PRINTF(2, 3);

/* Adds an item to an array of the job's, and returns where it is, or NULL. */
void *qd_jcl_add(struct qd_job *job, struct qd_buffer *array, const void *item, size_t bytes);

void qd_jcl_error(struct qd_job *job, struct qd_job_place place, const char *format, ...)
	QD_PRINTF(3, 4);
void qd_jcl_warn(struct qd_job *job, struct qd_job_place place, const char *format, ...)
	QD_PRINTF(3, 4);

/* An error after which reading on would only take long. */
void qd_jcl_give_up(struct qd_job *job, struct qd_job_place place, const char *format, ...)
	QD_PRINTF(3, 4);

void qd_jcl_note_idle(struct qd_job *job, const char *name);
void qd_jcl_sort_findings(struct qd_job *job);

/* ---- Statements (statement.c) ---- */

/* The values go into the digest of a job, which is stored. */
enum qd_jcl_operation {
	QD_JCL_JOB,
	QD_JCL_EXEC,
	QD_JCL_DD,
	QD_JCL_SET,
	QD_JCL_PROC,
	QD_JCL_PEND,
	QD_JCL_IF,
	QD_JCL_ELSE,
	QD_JCL_ENDIF,
	QD_JCL_INCLUDE,
	QD_JCL_JCLLIB,
	QD_JCL_EXPORT,
	QD_JCL_IDLE,    /* z/OS has it, and it means nothing here */
	QD_JCL_UNKNOWN, /* which has been reported */
};

struct qd_jcl_statement {
	struct qd_job_place place;
	enum qd_jcl_operation operation;
	const char *name;  /* as written; may be empty */
	const char *field; /* the operands, with an LF for each line that they move on */
	struct qd_bytes data;
	size_t data_line;
};

/* The text has an LF after every line and a NUL after that, and lives as long as the job. */
void qd_jcl_split_statements(struct qd_job *job, const char *file, const char *text,
                             struct qd_buffer *statements);

/* ---- Operands (operand.c) ---- */

struct qd_jcl_operand {
	struct qd_job_place place;
	const char *keyword; /* in upper case; NULL if it is positional */
	const char *value;   /* with its apostrophes and parentheses */
};

/* Adds them to an array.  With report, a mistake and a repeated keyword are errors. */
void qd_jcl_split_operands(struct qd_job *job, struct qd_job_place place, const char *field,
                           bool report, struct qd_buffer *operands);

/* The items of (A,B), or the one value if it is no list.  False if there are over capacity. */
bool qd_jcl_split_list(struct qd_job *job, const char *value, const char **items, size_t capacity,
                       size_t *count);

/* What apostrophes enclose, or else the value itself. */
const char *qd_jcl_unquote(struct qd_job *job, const char *value);

/* A keyword, or a positional operand, of that name; or NULL. */
struct qd_jcl_operand *qd_jcl_find_operand(const struct qd_buffer *operands, const char *name);

/* Whether the word is in a list of words between blanks. */
bool qd_jcl_is_among(const char *word, const char *list);

/* Notes a keyword that is in idle, and reports any other with the nearest in either list. */
void qd_jcl_pass_over(struct qd_job *job, const struct qd_jcl_operand *operand,
                      const char *statement, const char *known, const char *idle);

/* These report a mistake, and then give false. */
bool qd_jcl_number(struct qd_job *job, const struct qd_jcl_operand *operand, const char *text,
                   int64_t lowest, int64_t highest, int64_t *number);
bool qd_jcl_check_name(struct qd_job *job, struct qd_job_place place, const char *name,
                       const char *kind);

/* The same, for a name of something outside the job that is empty or has a gap in it. */
bool qd_jcl_check_filled(struct qd_job *job, const struct qd_jcl_operand *operand,
                         const char *text);

size_t qd_jcl_name_length(const char *text); /* of the name at its start; 0 if there is none */

/* ---- The reader ---- */

struct qd_jcl_symbol {
	const char *name;
	const char *value;
	bool is_fixed; /* by the request, so that SET leaves it */
	bool is_used;
};

/* Statements that are called or included by name. */
struct qd_jcl_member {
	const char *name;
	struct qd_buffer statements;
	bool is_in_stream;
	bool is_missing;
};

/* A procedure that is being expanded, or the job itself. */
struct qd_jcl_frame {
	struct qd_jcl_frame *caller;
	struct qd_buffer symbols;
	const char *prefix; /* of its steps' names: "CALL." */
	size_t first_step;
};

struct qd_jcl_dd_draft {
	struct qd_job_place place;
	const char *name; /* as written; empty for a concatenated piece */
	struct qd_buffer operands;
	struct qd_bytes data;
	size_t data_line;
};

/* Where a name of a step is used: what it may leave out, and which steps come before. */
struct qd_jcl_scope {
	const char *prefix;
	struct qd_job_span steps; /* of that procedure, so far */
};

struct qd_jcl_step_draft {
	struct qd_job_place place;
	const char *name; /* with its prefix */
	struct qd_jcl_scope scope;
	struct qd_job_branch branch;
	struct qd_buffer operands;
	struct qd_buffer dds;
	bool is_lost; /* it stands for a procedure that could not be called */
};

struct qd_jcl {
	struct qd_job *job;
	const struct qd_job_request *request;
	struct qd_buffer libraries; /* of JCLLIB's directories */
	struct qd_buffer members;
	struct qd_buffer exports; /* of names */
	struct qd_jcl_frame top;
	struct qd_jcl_frame *frame;

	struct qd_buffer job_operands;
	struct qd_jcl_step_draft joblib; /* only its DDs count */
	struct qd_buffer drafts;
};

/* ---- Files (source.c) ---- */

int qd_jcl_load_job(struct qd_jcl *jcl, struct qd_buffer *statements, struct qd_error *error);

/* A copy of the entry, whose statements stay where they are.  One that is missing is reported. */
struct qd_jcl_member qd_jcl_load_member(struct qd_jcl *jcl, struct qd_job_place place,
                                        const char *name, bool is_call);

/* ---- Symbols (symbol.c) ---- */

/* Those of the request, and the system's. */
void qd_jcl_define_first_symbols(struct qd_jcl *jcl);
void qd_jcl_define(struct qd_jcl *jcl, struct qd_job_place place, struct qd_buffer *symbols,
                   struct qd_jcl_symbol symbol);
/* The statement's operands, or its data, with the symbols in them replaced. */
const char *qd_jcl_substitute(struct qd_jcl *jcl, const struct qd_jcl_statement *statement);
struct qd_bytes qd_jcl_substitute_data(struct qd_jcl *jcl,
                                       const struct qd_jcl_statement *statement);

/* The first &NAME that is still in the text; empty if there is none. */
struct qd_bytes qd_jcl_find_unknown_symbol(const char *text);

/* ---- Drafts (expand.c, draft.c) ---- */

void qd_jcl_expand(struct qd_jcl *jcl, const struct qd_buffer *statements);

/* Where the next DD statement goes.  All zeros is nowhere. */
struct qd_jcl_target {
	enum {
		QD_TARGET_NONE,
		QD_TARGET_JOB,
		QD_TARGET_STEP,
		QD_TARGET_CALL,
		QD_TARGET_LOST
	} kind;
	struct qd_jcl_scope call;
	size_t step;
	size_t next_piece; /* of the DD that was last named, from 1; 0: none was */
};

/* Takes over the DD's operands. */
void qd_jcl_attach_dd(struct qd_jcl *jcl, struct qd_jcl_target *target, struct qd_jcl_dd_draft *dd);

/* Whether an operand of a call is for its steps, and not a symbol; and what it does to them. */
bool qd_jcl_is_override(const char *keyword);
void qd_jcl_override_steps(struct qd_jcl *jcl, struct qd_jcl_scope call,
                           const struct qd_jcl_operand *operand);

/* The steps that a name stands for.  Reports one that is unknown. */
bool qd_jcl_find_steps(struct qd_jcl *jcl, struct qd_job_place place, struct qd_jcl_scope scope,
                       const char *name, struct qd_job_span *steps);

void qd_jcl_free_draft(struct qd_jcl_step_draft *draft);

static inline struct qd_jcl_step_draft *qd_jcl_draft_at(const struct qd_jcl *jcl, size_t index)
{
	return QD_ITEMS(&jcl->drafts, struct qd_jcl_step_draft) + index;
}

/* ---- Interpreting (exec.c, dd.c, condition.c) ---- */

#define QD_JCL_STEP_KEYWORDS "PARM PARMDD COND UNDO RETRY OKRC"
#define QD_JCL_IDLE_STEP_KEYWORDS                                                                  \
	"ACCT ADDRSPC CCSID DYNAMNBR MEMLIMIT PERFORM RD REGION REGIONX RLSTMOUT TIME TVSAMCOM TVSMSG"

void qd_jcl_interpret(struct qd_jcl *jcl);

/* Adds the DDs of a draft to the job's last step. */
void qd_jcl_interpret_dds(struct qd_jcl *jcl, const struct qd_jcl_step_draft *draft);

void qd_jcl_parse_cond(struct qd_jcl *jcl, const struct qd_jcl_operand *operand,
                       struct qd_jcl_scope scope, struct qd_job_cond *cond);
void qd_jcl_parse_if(struct qd_jcl *jcl, struct qd_job_place place, const char *text,
                     struct qd_jcl_scope scope, struct qd_job_choice *choice);

#endif
