/* exec.c - interpret the operands of the JOB statement and of each step's EXEC. */
#include "job/jcl.h"

#include "format/duration.h"
#include "job/program.h"
#include "job/words.h"

#include <ctype.h>

#define RETRIES_MAX 1000
#define FIRST_RETRY_MS 100

#define JOB_KEYWORDS "COND RESTART TYPRUN"
#define IDLE_JOB_KEYWORDS                                                                           \
	"ADDRSPC BYTES CARDS CCSID CLASS DSENQSHR EMAIL GDGBIAS GROUP JESLOG JOBRC LINES MEMLIMIT " \
	"MSGCLASS MSGLEVEL NOTIFY PAGES PASSWORD PERFORM PRTY RD REGION REGIONX SCHENV SECLABEL "   \
	"SYSAFF SYSTEM TIME UJOBCORR USER"

static const struct {
	const char *name;
	enum qd_job_builtin builtin;
} builtins[] = {
	{ "IEFBR14", QD_BUILTIN_IEFBR14 },   { "IEBGENER", QD_BUILTIN_IEBGENER },
	{ "ICEGENER", QD_BUILTIN_IEBGENER }, { "BPXBATCH", QD_BUILTIN_BPXBATCH },
	{ "BPXBATSL", QD_BUILTIN_BPXBATCH }, { "CSQUTIL", QD_BUILTIN_CSQUTIL },
};

/* ---- EXEC ---- */

static void read_program(struct qd_job *job, const struct qd_jcl_operand *operand,
                         struct qd_job_step *step)
{
	step->program = qd_jcl_unquote(job, operand->value);
	(void)qd_jcl_check_filled(job, operand, step->program);
	for (size_t i = 0; i < QD_COUNT_OF(builtins); i++)
		if (qd_jcl_is(step->program, builtins[i].name))
			step->builtin = builtins[i].builtin;
}

/* As on z/OS, a list loses its parentheses and keeps its commas. */
static const char *read_command(struct qd_job *job, const struct qd_jcl_operand *operand)
{
	const char *value = operand->value;
	struct qd_bytes symbol = qd_jcl_find_unknown_symbol(value);
	size_t length = strlen(value);

	if (symbol.length > 0)
		qd_jcl_warn(job, operand->place, "&%.*s has no value, and is passed on as it is",
		            (int)symbol.length, (const char *)symbol.data);
	if (value[0] == '(' && value[length - 1] == ')')
		return qd_jcl_keep(job, (struct qd_bytes){ value + 1, length - 2 });
	return qd_jcl_unquote(job, value);
}

static void read_retry(struct qd_job *job, const struct qd_jcl_operand *operand,
                       struct qd_job_step *step)
{
	struct qd_error error;
	const char *items[2];
	int64_t retries;
	size_t count;

	if (!qd_jcl_split_list(job, operand->value, items, QD_COUNT_OF(items), &count)) {
		qd_jcl_error(job, operand->place, "write RETRY=count or RETRY=(count,pause)");
		return;
	}
	(void)qd_jcl_number(job, operand, items[0], 0, RETRIES_MAX, &retries);
	step->retries = (int)retries;
	if (count > 1 && qd_duration_parse(items[1], &step->retry_ms, &error) != 0)
		qd_jcl_error(job, operand->place, "RETRY: %s", error.text);
}

static void read_step_operand(struct qd_jcl *jcl, const struct qd_jcl_step_draft *draft,
                              const struct qd_jcl_operand *operand, struct qd_job_step *step)
{
	const char *keyword = operand->keyword;
	struct qd_job *job = jcl->job;
	int64_t code;

	if (qd_jcl_is(keyword, "PGM"))
		read_program(job, operand, step);
	else if (qd_jcl_is(keyword, "PARM"))
		step->parm = read_command(job, operand);
	else if (qd_jcl_is(keyword, "PARMDD"))
		step->parm_dd = operand->value;
	else if (qd_jcl_is(keyword, "UNDO"))
		step->undo = read_command(job, operand);
	else if (qd_jcl_is(keyword, "COND"))
		qd_jcl_parse_cond(jcl, operand, draft->scope, &step->cond);
	else if (qd_jcl_is(keyword, "RETRY"))
		read_retry(job, operand, step);
	else if (!qd_jcl_is(keyword, "OKRC"))
		qd_jcl_pass_over(job, operand, "EXEC PGM=", QD_JCL_STEP_KEYWORDS,
		                 QD_JCL_IDLE_STEP_KEYWORDS);
	else if (qd_jcl_number(job, operand, operand->value, 0, QD_JOB_CODE_MAX, &code))
		step->ok_code = (int)code;
}

static void check_commands(struct qd_job *job, const struct qd_jcl_step_draft *draft,
                           const struct qd_job_step *step)
{
	const struct qd_jcl_operand *parm = qd_jcl_find_operand(&draft->operands, "PARM");
	const struct qd_jcl_operand *undo = qd_jcl_find_operand(&draft->operands, "UNDO");
	struct qd_variables words = { 0 };
	struct qd_error error;

	if (parm && qd_program_command(step, step->parm, &words, &error) != 0)
		qd_jcl_error(job, parm->place, "PARM: %s", error.text);
	qd_variables_free(&words);
	if (undo && step->undo && qd_words_split(step->undo, &words, &error) != 0)
		qd_jcl_error(job, undo->place, "UNDO: %s", error.text);
	else if (undo && words.text.length == 0)
		qd_jcl_error(job, undo->place, "UNDO needs a command");
	qd_variables_free(&words);
	if (parm && step->parm_dd)
		qd_jcl_error(job, parm->place, "give either PARM or PARMDD");
}

static void require_dd(struct qd_job *job, const struct qd_job_step *step, const char *name)
{
	if (!qd_job_find_dd(step, name))
		qd_jcl_error(job, step->place, "%s needs a DD %.64s", step->program, name);
}

/* JCL's default surprises people, and must not cost them messages. */
static void check_default_deletion(struct qd_job *job, const struct qd_job_step *step,
                                   const struct qd_dd *dd)
{
	bool is_file = dd->kind == QD_DD_FILE;
	bool is_scratch =
		!is_file && isdigit((unsigned char)dd->target[0]) && dd->use != QD_DD_OUTPUT;
	bool takes_messages = step->builtin == QD_BUILTIN_CSQUTIL
	                              ? strcmp(dd->name, "SYSPRINT") != 0
	                              : !is_scratch && qd_job_gets_messages(step);

	if (takes_messages || is_file)
		(takes_messages ? qd_jcl_error : qd_jcl_warn)(
			job, dd->place,
			"without a disposition %s is deleted when the step ends; DISP=(NEW,%s) keeps it",
			is_file ? dd->target : dd->name, is_file ? "CATLG" : "PASS");
}

static void check_dds(struct qd_job *job, const struct qd_job_step *step)
{
	QD_EACH (const struct qd_dd, dd, &step->dds)
		if (dd->deletes_unasked)
			check_default_deletion(job, step, dd);
	if (step->parm_dd)
		require_dd(job, step, step->parm_dd);
	if (step->builtin == QD_BUILTIN_CSQUTIL)
		require_dd(job, step, "SYSIN");
	if (step->builtin == QD_BUILTIN_IEBGENER) {
		require_dd(job, step, "SYSUT1");
		require_dd(job, step, "SYSUT2");
	}
}

static const char *unique_name(const struct qd_jcl *jcl, size_t index)
{
	const char *name = qd_jcl_draft_at(jcl, index)->name;
	size_t length = strlen(name);
	size_t turn = 1;

	if (length == 0 || name[length - 1] == '.')
		return qd_jcl_printf(jcl->job, "%s~%zu", name, index + 1);
	for (size_t i = 0; i < index; i++)
		turn += qd_jcl_is(qd_jcl_draft_at(jcl, i)->name, name);
	return turn == 1 ? name : qd_jcl_printf(jcl->job, "%s~%zu", name, turn);
}

static void interpret_step(struct qd_jcl *jcl, size_t index)
{
	const struct qd_jcl_step_draft *draft = qd_jcl_draft_at(jcl, index);
	const struct qd_job_step blank = {
		draft->place, unique_name(jcl, index),    .program = "",
		.parm = "",   .retry_ms = FIRST_RETRY_MS, .branch = draft->branch
	};
	struct qd_job *job = jcl->job;
	struct qd_job_step *step = qd_jcl_add(job, &job->steps, &blank, sizeof(blank));

	if (!step || draft->is_lost)
		return;
	QD_EACH (const struct qd_jcl_operand, operand, &draft->operands)
		read_step_operand(jcl, draft, operand, step);
	if (!qd_jcl_find_operand(&draft->operands, "PGM"))
		qd_jcl_error(job, step->place, "EXEC needs PGM=, or the name of a procedure");
	job->is_saga |= step->undo != NULL;
	check_commands(job, draft, step);
	qd_jcl_interpret_dds(jcl, draft);
	if (!qd_job_find_dd(step, "STEPLIB"))
		qd_jcl_interpret_dds(jcl, &jcl->joblib);
	check_dds(job, step);
}

/* ---- JOB ---- */

static void read_job_cond(struct qd_jcl *jcl, const struct qd_jcl_operand *operand)
{
	struct qd_job *job = jcl->job;

	qd_jcl_parse_cond(jcl, operand, (struct qd_jcl_scope){ "", { 0, qd_job_step_count(job) } },
	                  &job->cond);
	if (job->cond.is_even || job->cond.is_only)
		qd_jcl_error(job, operand->place, "EVEN and ONLY are for a step's COND");
}

static void read_job_operand(struct qd_jcl *jcl, const struct qd_jcl_operand *operand)
{
	struct qd_job *job = jcl->job;
	struct qd_error error;

	if (!operand->keyword) {
		qd_jcl_note_idle(job, "accounting");
	} else if (qd_jcl_is(operand->keyword, "COND")) {
		read_job_cond(jcl, operand);
	} else if (qd_jcl_is(operand->keyword, "RESTART")) {
		if (!qd_jcl_is(operand->value, "*") &&
		    qd_job_find_step(job, operand->value, &job->restart, &error) != 0)
			qd_jcl_error(job, operand->place, "RESTART: %s", error.text);
	} else if (qd_jcl_is(operand->keyword, "TYPRUN")) {
		job->is_scan_only = true;
		if (!qd_jcl_is(operand->value, "SCAN"))
			qd_jcl_error(
				job, operand->place,
				"no job can be held or copied here; only TYPRUN=SCAN is known");
	} else {
		qd_jcl_pass_over(job, operand, "JOB", JOB_KEYWORDS, IDLE_JOB_KEYWORDS);
	}
}

/* Without a JOB statement, pay-run.jcl holds the job PAY_RUN. */
static const char *name_from_file(struct qd_job *job)
{
	const char *slash = strrchr(job->file, '/');
	const char *base = slash ? slash + 1 : job->file;
	char name[QD_JOB_NAME_MAX];
	size_t length = QD_MIN(strcspn(base, "."), sizeof(name));

	for (size_t i = 0; i < length; i++)
		name[i] = isalnum((unsigned char)base[i]) ? base[i] : '_';
	return length > 0 ? qd_jcl_keep_upper(job, (struct qd_bytes){ name, length }) : "JOB";
}

void qd_jcl_interpret(struct qd_jcl *jcl)
{
	struct qd_job *job = jcl->job;
	size_t count = QD_ITEM_COUNT(&jcl->drafts, struct qd_jcl_step_draft);

	if (!job->name)
		job->name = name_from_file(job);
	for (size_t i = 0; i < count && job->failure == 0; i++)
		interpret_step(jcl, i);
	QD_EACH (const struct qd_jcl_operand, operand, &jcl->job_operands)
		if (job->failure == 0)
			read_job_operand(jcl, operand);
	/* A file of procedures is worth checking, though it cannot be run. */
	if (count == 0 && job->error_count == 0 && jcl->members.length == 0)
		qd_jcl_error(job, (struct qd_job_place){ job->file, 0 },
		             "the job has no steps; one looks like //NAME EXEC PGM=program");
}
