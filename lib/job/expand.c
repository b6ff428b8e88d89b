/* expand.c - follow SET, PROC, INCLUDE and IF through the statements, and draft the steps. */
#include "job/jcl.h"

#define LIBRARIES_MAX 64

struct open_choice {
	struct qd_job_place place;
	struct qd_job_branch branch;
};

struct expander {
	struct qd_jcl *jcl;
	struct qd_job *job;
	struct qd_jcl_target target;
	size_t statement_count;
	size_t nesting; /* of procedures and members */
	struct open_choice choices[QD_JCL_NESTING_MAX];
	size_t choice_count;
	size_t outer_choice_count; /* those that were open when this procedure began */
};

/* The statements that are yet to be expanded. */
struct cursor {
	const struct qd_jcl_statement *at;
	size_t left;
};

static void expand_all(struct expander *expander, struct cursor cursor);

static struct cursor cursor_on(const struct qd_buffer *statements)
{
	return (struct cursor){ QD_ITEMS(statements, struct qd_jcl_statement),
		                QD_ITEM_COUNT(statements, struct qd_jcl_statement) };
}

static const struct qd_jcl_statement *take(struct cursor *cursor)
{
	cursor->left--;
	return cursor->at++;
}

static size_t draft_count(const struct expander *expander)
{
	return QD_ITEM_COUNT(&expander->jcl->drafts, struct qd_jcl_step_draft);
}

static struct qd_jcl_scope present_scope(const struct expander *expander)
{
	const struct qd_jcl_frame *frame = expander->jcl->frame;

	return (struct qd_jcl_scope){ frame->prefix, { frame->first_step, draft_count(expander) } };
}

static struct qd_job_branch present_branch(const struct expander *expander)
{
	return expander->choice_count > 0 ? expander->choices[expander->choice_count - 1].branch
	                                  : (struct qd_job_branch){ 0 };
}

static struct qd_buffer operands_of(struct expander *expander,
                                    const struct qd_jcl_statement *statement)
{
	struct qd_buffer operands = { 0 };

	qd_jcl_split_operands(expander->job, statement->place,
	                      qd_jcl_substitute(expander->jcl, statement), true, &operands);
	return operands;
}

/* For a statement that has exactly one parameter.  NULL after an error. */
static const char *only_value(struct expander *expander, const struct qd_jcl_statement *statement,
                              const char *operation, const char *keyword)
{
	struct qd_buffer operands = operands_of(expander, statement);
	const char *value = NULL;

	QD_EACH (const struct qd_jcl_operand, operand, &operands) {
		if (qd_jcl_is(operand->keyword, keyword))
			value = operand->value;
		else
			qd_jcl_pass_over(expander->job, operand, operation, keyword, "PROCLIB");
	}
	if (operands.length == 0)
		qd_jcl_error(expander->job, statement->place, "%s needs %s=", operation, keyword);
	qd_buffer_free(&operands);
	return value;
}

/* ---- JOB, SET, JCLLIB and EXPORT ---- */

static void expand_job(struct expander *expander, const struct qd_jcl_statement *statement)
{
	if (expander->statement_count > 1) {
		qd_jcl_error(expander->job, statement->place,
		             "JOB must be the first statement, and a file holds one job");
		return;
	}
	if (qd_jcl_check_name(expander->job, statement->place, statement->name, "job"))
		expander->job->name =
			qd_jcl_keep_upper(expander->job, qd_bytes_of(statement->name));
	expander->jcl->job_operands = operands_of(expander, statement);
}

static void define_symbol(struct expander *expander, const struct qd_jcl_operand *operand,
                          struct qd_buffer *symbols, bool is_from_call)
{
	struct qd_jcl_symbol symbol = { operand->keyword,
		                        qd_jcl_unquote(expander->job, operand->value),
		                        .is_fixed = is_from_call, .is_used = !is_from_call };

	if (operand->keyword)
		qd_jcl_define(expander->jcl, operand->place, symbols, symbol);
	else
		qd_jcl_error(expander->job, operand->place, "'%.64s' is not NAME=VALUE",
		             operand->value);
}

/* For SET, and for the defaults on a PROC statement. */
static void define_symbols(struct expander *expander, const struct qd_jcl_statement *statement,
                           struct qd_buffer *symbols)
{
	struct qd_buffer operands = operands_of(expander, statement);

	QD_EACH (const struct qd_jcl_operand, operand, &operands)
		define_symbol(expander, operand, symbols, false);
	qd_buffer_free(&operands);
}

static void add_listed(struct expander *expander, struct qd_job_place place, const char *value,
                       struct qd_buffer *list, size_t limit)
{
	const char *items[QD_JCL_ITEMS_MAX];
	size_t count = 0;

	if (value && (!qd_jcl_split_list(expander->job, value, items, limit, &count) ||
	              QD_ITEM_COUNT(list, const char *) + count > limit)) {
		qd_jcl_error(expander->job, place, "the list has more than %zu names", limit);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		const char *item = qd_jcl_unquote(expander->job, items[i]);

		qd_jcl_add(expander->job, list, (const void *)&item, sizeof(item));
	}
}

/* ---- IF ---- */

static void expand_if(struct expander *expander, const struct qd_jcl_statement *statement)
{
	struct qd_job_choice choice = { .branch = present_branch(expander) };
	struct qd_job *job = expander->job;

	if (expander->choice_count == QD_JCL_NESTING_MAX) {
		qd_jcl_give_up(job, statement->place, "IFs nest at most %d deep",
		               QD_JCL_NESTING_MAX);
		return;
	}
	qd_jcl_parse_if(expander->jcl, statement->place,
	                qd_jcl_substitute(expander->jcl, statement), present_scope(expander),
	                &choice);
	if (!qd_jcl_add(job, &job->choices, &choice, sizeof(choice)))
		qd_buffer_free(&choice.terms);
	expander->choices[expander->choice_count++] = (struct open_choice){
		statement->place, { .choice = QD_ITEM_COUNT(&job->choices, struct qd_job_choice) }
	};
}

static void expand_else_or_end(struct expander *expander, const struct qd_jcl_statement *statement)
{
	bool is_else = statement->operation == QD_JCL_ELSE;

	if (expander->choice_count == expander->outer_choice_count)
		qd_jcl_error(expander->job, statement->place, "this %s has no IF",
		             is_else ? "ELSE" : "ENDIF");
	else if (!is_else)
		expander->choice_count--;
	else if (present_branch(expander).is_else)
		qd_jcl_error(expander->job, statement->place, "its IF has an ELSE already");
	else
		expander->choices[expander->choice_count - 1].branch.is_else = true;
}

/* An IF ends in the job or the procedure where it began. */
static void expand_whole(struct expander *expander, struct cursor cursor)
{
	size_t outer = expander->outer_choice_count;

	expander->outer_choice_count = expander->choice_count;
	expand_all(expander, cursor);
	while (expander->choice_count > expander->outer_choice_count)
		qd_jcl_error(expander->job, expander->choices[--expander->choice_count].place,
		             "this IF has no ENDIF");
	expander->outer_choice_count = outer;
}

/* ---- Procedures and members ---- */

static void define_procedure(struct expander *expander, const struct qd_jcl_statement *head,
                             struct cursor *rest)
{
	struct qd_jcl_member member = { head->name, .is_in_stream = true };
	struct qd_buffer *members = &expander->jcl->members;
	struct qd_job *job = expander->job;
	size_t count = 1;

	for (; rest->left > 0 && rest->at->operation != QD_JCL_PEND; count++)
		(void)take(rest);
	/* A library's member that is checked alone needs neither a PEND nor a name. */
	if (rest->left > 0)
		(void)take(rest);
	else if (expander->statement_count > 1)
		qd_jcl_error(job, head->place, "this PROC has no PEND");
	if (expander->statement_count > 1 || head->name[0] != '\0')
		(void)qd_jcl_check_name(job, head->place, head->name, "procedure");
	QD_EACH (const struct qd_jcl_member, known, members)
		if (qd_jcl_is(known->name, head->name))
			qd_jcl_error(job, head->place, "%.64s is defined or used before this",
			             head->name);
	if (!qd_jcl_add(job, &member.statements, head, count * sizeof(*head)) ||
	    !qd_jcl_add(job, members, &member, sizeof(member)))
		qd_buffer_free(&member.statements);
	if (members->length > QD_JCL_ITEMS_MAX * sizeof(member))
		qd_jcl_give_up(job, head->place, "a job has at most %d members", QD_JCL_ITEMS_MAX);
}

static bool may_nest(struct expander *expander, struct qd_job_place place, const char *name)
{
	if (expander->nesting < QD_JCL_NESTING_MAX)
		return true;
	qd_jcl_give_up(expander->job, place,
	               "procedures and members nest at most %d deep; does %s lead to itself?",
	               QD_JCL_NESTING_MAX, name);
	return false;
}

static void expand_include(struct expander *expander, const struct qd_jcl_statement *statement)
{
	const char *name = only_value(expander, statement, "INCLUDE", "MEMBER");
	struct qd_jcl_member member;

	if (!name)
		return;
	member = qd_jcl_load_member(expander->jcl, statement->place,
	                            qd_jcl_unquote(expander->job, name), false);
	if (!may_nest(expander, statement->place, member.name))
		return;
	expander->nesting++;
	expand_all(expander, cursor_on(&member.statements));
	expander->nesting--;
}

static void expand_procedure(struct expander *expander, struct qd_jcl_frame *frame,
                             struct cursor body)
{
	expander->jcl->frame = frame;
	expander->nesting++;
	expander->target = (struct qd_jcl_target){ 0 };
	if (body.left > 0 && body.at->operation == QD_JCL_PROC)
		define_symbols(expander, take(&body), &frame->symbols);
	if (body.left > 0 && body.at[body.left - 1].operation == QD_JCL_PEND)
		body.left--;
	expand_whole(expander, body);
	expander->nesting--;
	expander->target = (struct qd_jcl_target){ QD_TARGET_CALL, present_scope(expander),
		                                   .step = frame->first_step };
	expander->jcl->frame = frame->caller;
}

static bool sets_symbol(const struct qd_jcl_operand *operand, const struct qd_jcl_operand *callee)
{
	return operand != callee && !qd_jcl_is_override(operand->keyword);
}

/* What the call says of the steps can be applied, and checked, only now that they are there. */
static void finish_call(struct expander *expander, const struct qd_jcl_frame *frame,
                        const struct qd_buffer *operands, const struct qd_jcl_operand *callee)
{
	if (draft_count(expander) == frame->first_step) {
		qd_jcl_error(expander->job, callee->place, "%.64s has no steps", callee->value);
		expander->target.kind = QD_TARGET_LOST;
		return;
	}
	QD_EACH (const struct qd_jcl_operand, operand, operands)
		if (operand != callee && !sets_symbol(operand, callee))
			qd_jcl_override_steps(expander->jcl, expander->target.call, operand);
	QD_EACH (const struct qd_jcl_symbol, symbol, &frame->symbols)
		if (!symbol->is_used)
			qd_jcl_error(expander->job, callee->place, "%.64s has no symbol %s",
			             callee->value, symbol->name);
}

static bool call(struct expander *expander, const struct qd_jcl_step_draft *draft, bool is_named,
                 const struct qd_jcl_operand *callee)
{
	struct qd_jcl *jcl = expander->jcl;
	struct qd_jcl_member member = qd_jcl_load_member(
		jcl, callee->place, qd_jcl_unquote(expander->job, callee->value), true);
	struct qd_jcl_frame frame = {
		.caller = jcl->frame,
		.prefix =
			is_named ? qd_jcl_printf(jcl->job, "%s.", draft->name) : jcl->frame->prefix,
		.first_step = draft_count(expander),
	};

	if (member.is_missing || !may_nest(expander, callee->place, member.name))
		return false;
	QD_EACH (const struct qd_jcl_operand, operand, &draft->operands)
		if (sets_symbol(operand, callee))
			define_symbol(expander, operand, &frame.symbols, true);
	expand_procedure(expander, &frame, cursor_on(&member.statements));
	finish_call(expander, &frame, &draft->operands, callee);
	qd_buffer_free(&frame.symbols);
	return true;
}

/* ---- EXEC and DD ---- */

static const struct qd_jcl_operand *find_callee(const struct qd_buffer *operands)
{
	const struct qd_jcl_operand *first = QD_ITEMS(operands, struct qd_jcl_operand);

	if (operands->length == 0 || qd_jcl_find_operand(operands, "PGM"))
		return NULL;
	return first->keyword ? qd_jcl_find_operand(operands, "PROC") : first;
}

static void expand_exec(struct expander *expander, const struct qd_jcl_statement *statement)
{
	struct qd_job *job = expander->job;
	bool is_named = statement->name[0] != '\0' &&
	                qd_jcl_check_name(job, statement->place, statement->name, "step");
	struct qd_jcl_step_draft draft = {
		.place = statement->place,
		.name = qd_jcl_printf(
			job, "%s%s", expander->jcl->frame->prefix,
			is_named ? qd_jcl_keep_upper(job, qd_bytes_of(statement->name)) : ""),
		.scope = present_scope(expander),
		.branch = present_branch(expander),
		.operands = operands_of(expander, statement),
	};
	const struct qd_jcl_operand *callee = find_callee(&draft.operands);

	if (callee && call(expander, &draft, is_named, callee)) {
		qd_jcl_free_draft(&draft);
		return;
	}
	draft.is_lost = callee != NULL;
	expander->target = (struct qd_jcl_target){ callee ? QD_TARGET_LOST : QD_TARGET_STEP,
		                                   .step = draft_count(expander) };
	if (!qd_jcl_add(job, &expander->jcl->drafts, &draft, sizeof(draft)))
		qd_jcl_free_draft(&draft);
	if (draft_count(expander) > QD_JCL_ITEMS_MAX)
		qd_jcl_give_up(job, statement->place, "a job has at most %d steps",
		               QD_JCL_ITEMS_MAX);
}

static void expand_dd(struct expander *expander, const struct qd_jcl_statement *statement)
{
	struct qd_jcl_dd_draft dd = { statement->place, statement->name,
		                      operands_of(expander, statement), statement->data,
		                      statement->data_line };

	if (qd_jcl_find_operand(&dd.operands, "SYMBOLS"))
		dd.data = qd_jcl_substitute_data(expander->jcl, statement);
	qd_jcl_attach_dd(expander->jcl, &expander->target, &dd);
}

static void expand_one(struct expander *expander, const struct qd_jcl_statement *statement,
                       struct cursor *rest)
{
	struct qd_jcl *jcl = expander->jcl;

	switch (statement->operation) {
	case QD_JCL_JOB:
		expand_job(expander, statement);
		break;
	case QD_JCL_EXEC:
		expand_exec(expander, statement);
		break;
	case QD_JCL_DD:
		expand_dd(expander, statement);
		break;
	case QD_JCL_SET:
		define_symbols(expander, statement, &jcl->top.symbols);
		break;
	case QD_JCL_PROC:
		define_procedure(expander, statement, rest);
		break;
	case QD_JCL_PEND:
		qd_jcl_error(jcl->job, statement->place, "this PEND has no PROC");
		break;
	case QD_JCL_IF:
		expand_if(expander, statement);
		expander->target.kind = QD_TARGET_NONE;
		break;
	case QD_JCL_ELSE:
	case QD_JCL_ENDIF:
		expand_else_or_end(expander, statement);
		expander->target.kind = QD_TARGET_NONE;
		break;
	case QD_JCL_INCLUDE:
		expand_include(expander, statement);
		break;
	case QD_JCL_JCLLIB:
		add_listed(expander, statement->place,
		           only_value(expander, statement, "JCLLIB", "ORDER"), &jcl->libraries,
		           LIBRARIES_MAX);
		break;
	case QD_JCL_EXPORT:
		add_listed(expander, statement->place,
		           only_value(expander, statement, "EXPORT", "SYMLIST"), &jcl->exports,
		           QD_JCL_ITEMS_MAX);
		break;
	case QD_JCL_IDLE:
		break;
	case QD_JCL_UNKNOWN: /* it may have been meant as an EXEC */
		expander->target.kind = QD_TARGET_LOST;
		break;
	}
}

static void expand_all(struct expander *expander, struct cursor cursor)
{
	while (cursor.left > 0 && expander->job->failure == 0) {
		const struct qd_jcl_statement *statement = take(&cursor);

		if (++expander->statement_count > QD_JCL_STATEMENTS_MAX)
			qd_jcl_give_up(expander->job, statement->place,
			               "with its procedures a job has at most %d statements",
			               QD_JCL_STATEMENTS_MAX);
		else
			expand_one(expander, statement, &cursor);
	}
}

void qd_jcl_expand(struct qd_jcl *jcl, const struct qd_buffer *statements)
{
	struct expander expander = { jcl, jcl->job, .target.kind = QD_TARGET_JOB };

	expand_whole(&expander, cursor_on(statements));
	QD_EACH (const struct qd_jcl_symbol, symbol, &jcl->top.symbols)
		if (!symbol->is_used)
			qd_jcl_warn(jcl->job, (struct qd_job_place){ jcl->job->file, 0 },
			            "%s is set, but the job has no &%s and no SET %s=",
			            symbol->name, symbol->name, symbol->name);
}
