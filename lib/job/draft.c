/* draft.c - give DD statements to their steps, apply a call's overrides, and find steps by name. */
#include "job/jcl.h"

#include "base/spelling.h"

#include <stdio.h>

/* A DD has one of these, so an override that brings one takes away the others. */
#define DD_KINDS "* DATA DUMMY DSN DSNAME PATH SYSOUT QUEUE TOPIC DDNAME"

static struct qd_jcl_dd_draft *dd_at(const struct qd_jcl_step_draft *step, size_t index)
{
	return QD_ITEMS(&step->dds, struct qd_jcl_dd_draft) + index;
}

static size_t dd_count(const struct qd_jcl_step_draft *step)
{
	return QD_ITEM_COUNT(&step->dds, struct qd_jcl_dd_draft);
}

void qd_jcl_free_draft(struct qd_jcl_step_draft *draft)
{
	QD_EACH (struct qd_jcl_dd_draft, dd, &draft->dds)
		qd_buffer_free(&dd->operands);
	qd_buffer_free(&draft->dds);
	qd_buffer_free(&draft->operands);
}

/* ---- Steps by name ---- */

/* The first step of that name, or all those of the first call of that name. */
static bool find_within(const struct qd_jcl *jcl, struct qd_job_span among, const char *name,
                        struct qd_job_span *found)
{
	for (size_t i = among.first; i < among.end; i++) {
		const struct qd_jcl_step_draft *draft = qd_jcl_draft_at(jcl, i);

		if (!qd_jcl_is_within(draft->name, name) &&
		    !(draft->is_lost && qd_jcl_is_within(name, draft->name)))
			continue;
		*found = (struct qd_job_span){ i, i + 1 };
		while (!qd_jcl_is(draft->name, name) && found->end < among.end &&
		       qd_jcl_is_within(qd_jcl_draft_at(jcl, found->end)->name, name))
			found->end++;
		return true;
	}
	return false;
}

static void refuse_step(struct qd_jcl *jcl, struct qd_job_place place, struct qd_jcl_scope scope,
                        const char *name, const char *whose)
{
	struct qd_spelling spelling = qd_spelling_of(name);
	struct qd_error error;

	for (size_t i = scope.steps.first; i < scope.steps.end; i++)
		qd_spelling_offer(&spelling, qd_jcl_draft_at(jcl, i)->name + strlen(scope.prefix));
	qd_error_set(&error, QD_RC_BAD_DATA, "no %s is called %.100s", whose, name);
	qd_spelling_suggest(&spelling, &error);
	qd_jcl_error(jcl->job, place, "%s", error.text);
}

bool qd_jcl_find_steps(struct qd_jcl *jcl, struct qd_job_place place, struct qd_jcl_scope scope,
                       const char *name, struct qd_job_span *steps)
{
	struct qd_job_span among = scope.steps;

	/* From the step's own procedure outwards. */
	for (int length = (int)strlen(scope.prefix); length >= 0 && name[0] != '\0'; length--) {
		const char *whole;

		if (length > 0 && scope.prefix[length - 1] != '.')
			continue;
		whole = qd_jcl_printf(jcl->job, "%.*s%s", length, scope.prefix, name);
		if (find_within(jcl, among, whole, steps))
			return true;
		among.first = 0;
		if (find_within(jcl, among, whole, steps))
			return true;
	}
	refuse_step(jcl, place, scope, name, "earlier step");
	return false;
}

static bool find_called(struct qd_jcl *jcl, struct qd_job_place place, struct qd_jcl_scope call,
                        const char *name, struct qd_job_span *steps)
{
	if (find_within(jcl, call.steps, qd_jcl_printf(jcl->job, "%s%s", call.prefix, name), steps))
		return true;
	refuse_step(jcl, place, call, name, "step of the procedure");
	return false;
}

/* ---- Overriding operands ---- */

static const char *name_of(const struct qd_jcl_operand *operand)
{
	return operand->keyword ? operand->keyword : operand->value;
}

static void remove_operands(struct qd_buffer *operands, const char *names)
{
	struct qd_jcl_operand *all = QD_ITEMS(operands, struct qd_jcl_operand);
	size_t count = 0;

	QD_EACH (const struct qd_jcl_operand, operand, operands)
		if (!qd_jcl_is_among(name_of(operand), names))
			all[count++] = *operand;
	operands->length = count * sizeof(*all);
}

/* An empty value only takes away. */
static void replace_operand(struct qd_job *job, struct qd_buffer *operands,
                            const struct qd_jcl_operand *operand)
{
	remove_operands(operands, name_of(operand));
	if (operand->value[0] != '\0')
		qd_jcl_add(job, operands, operand, sizeof(*operand));
}

bool qd_jcl_is_override(const char *keyword)
{
	char first[QD_JOB_NAME_MAX + 1];

	if (!keyword)
		return false;
	(void)snprintf(first, sizeof(first), "%.*s", (int)strcspn(keyword, "."), keyword);
	return strchr(keyword, '.') ||
	       qd_jcl_is_among(first, QD_JCL_STEP_KEYWORDS " " QD_JCL_IDLE_STEP_KEYWORDS);
}

void qd_jcl_override_steps(struct qd_jcl *jcl, struct qd_jcl_scope call,
                           const struct qd_jcl_operand *operand)
{
	const char *dot = strchr(operand->keyword, '.');
	struct qd_jcl_operand plain = *operand;
	struct qd_job_span steps = call.steps;

	if (dot && !find_called(jcl, operand->place, call, dot + 1, &steps))
		return;
	plain.keyword = qd_jcl_printf(jcl->job, "%.*s", (int)strcspn(operand->keyword, "."),
	                              operand->keyword);
	if (qd_jcl_is(plain.keyword, "UNDO") && steps.end - steps.first > 1) {
		qd_jcl_error(jcl->job, operand->place,
		             "the procedure has several steps; name one, as in UNDO.step=");
		return;
	}
	for (size_t i = steps.first; i < steps.end; i++) {
		replace_operand(jcl->job, &qd_jcl_draft_at(jcl, i)->operands, &plain);
		/* As on z/OS, a PARM goes to the first step, and the others lose theirs. */
		if (qd_jcl_is(plain.keyword, "PARM"))
			plain.value = "";
	}
}

/* ---- DD statements ---- */

static void override_dd(struct qd_job *job, struct qd_jcl_dd_draft *dd,
                        const struct qd_jcl_dd_draft *override)
{
	QD_EACH (const struct qd_jcl_operand, operand, &override->operands) {
		const char *name = name_of(operand);

		if (!qd_jcl_is_among(name, DD_KINDS))
			continue;
		remove_operands(&dd->operands, DD_KINDS " DLM SYMBOLS");
		if (!qd_jcl_is_among(name, "QUEUE TOPIC"))
			remove_operands(&dd->operands, "FORMAT LIMIT");
		if (!qd_jcl_is(name, "PATH"))
			remove_operands(&dd->operands, "PATHOPTS PATHDISP");
		dd->place = override->place;
		dd->data = override->data;
		dd->data_line = override->data_line;
	}
	QD_EACH (const struct qd_jcl_operand, operand, &override->operands)
		replace_operand(job, &dd->operands, operand);
}

/* Takes over the DD's operands. */
static void insert_dd(struct qd_job *job, struct qd_jcl_step_draft *step, size_t index,
                      struct qd_jcl_dd_draft *dd)
{
	size_t count = dd_count(step);

	if (count == QD_JCL_ITEMS_MAX)
		qd_jcl_give_up(job, dd->place, "a step has at most %d DDs", QD_JCL_ITEMS_MAX);
	if (!qd_jcl_add(job, &step->dds, dd, sizeof(*dd)))
		return;
	memmove(dd_at(step, index + 1), dd_at(step, index), (count - index) * sizeof(*dd));
	*dd_at(step, index) = *dd;
	dd->operands = (struct qd_buffer){ 0 };
}

static size_t index_of(const struct qd_jcl_step_draft *step, const char *name)
{
	size_t index = 0;

	while (index < dd_count(step) && !qd_jcl_is(dd_at(step, index)->name, name))
		index++;
	return index;
}

static bool is_stray(const struct qd_jcl_dd_draft *dd)
{
	return dd->data_line == dd->place.line;
}

/* Moves the target to the step that the DD names, and leaves the DD only its own name. */
static bool choose_step(struct qd_jcl *jcl, struct qd_jcl_target *target,
                        struct qd_jcl_dd_draft *dd)
{
	const char *dot = strrchr(dd->name, '.');
	struct qd_job_span steps;

	if (!dot || target->kind != QD_TARGET_CALL)
		return true;
	if (!find_called(jcl, dd->place, target->call,
	                 qd_jcl_printf(jcl->job, "%.*s", (int)(dot - dd->name), dd->name), &steps))
		return false;
	target->step = steps.first;
	dd->name = dot + 1;
	return true;
}

static bool has_place(struct qd_job *job, const struct qd_jcl_target *target,
                      const struct qd_jcl_dd_draft *dd)
{
	bool is_named = dd->name[0] != '\0';
	bool lacks_step =
		target->kind == QD_TARGET_NONE ||
		(target->kind == QD_TARGET_JOB && is_named && !qd_jcl_is(dd->name, "JOBLIB"));

	if (lacks_step && is_stray(dd))
		qd_jcl_error(job, dd->place, "this is not JCL: a statement starts with //");
	else if (lacks_step)
		qd_jcl_error(job, dd->place, "a DD must follow its step's EXEC");
	else if (!is_named && target->next_piece == 0)
		qd_jcl_error(job, dd->place, "a DD with no name must follow the one that it joins");
	else
		return !is_named || qd_jcl_check_name(job, dd->place, dd->name, "DD");
	return false;
}

static void place_dd(struct qd_jcl *jcl, struct qd_jcl_target *target, struct qd_jcl_dd_draft *dd)
{
	struct qd_jcl_step_draft *step =
		target->kind == QD_TARGET_JOB ? &jcl->joblib : qd_jcl_draft_at(jcl, target->step);
	size_t index = dd->name[0] != '\0' ? index_of(step, dd->name) : target->next_piece;
	bool is_taken = index < dd_count(step) && qd_jcl_is(dd_at(step, index)->name, dd->name);

	target->next_piece = index + 1;
	if (is_stray(dd) && is_taken && target->kind != QD_TARGET_CALL)
		qd_jcl_error(
			jcl->job, dd->place,
			"this line belongs to no DD; data that holds // or /* needs DD DATA,DLM=");
	else if (is_stray(dd))
		qd_jcl_warn(jcl->job, dd->place, "this is no statement, so it is taken for SYSIN");
	else if (is_taken && target->kind != QD_TARGET_CALL)
		qd_jcl_error(jcl->job, dd->place, "the step has a DD %s already", dd->name);
	if (is_taken)
		override_dd(jcl->job, dd_at(step, index), dd);
	else
		insert_dd(jcl->job, step, index, dd);
}

void qd_jcl_attach_dd(struct qd_jcl *jcl, struct qd_jcl_target *target, struct qd_jcl_dd_draft *dd)
{
	if (target->kind != QD_TARGET_LOST && choose_step(jcl, target, dd) &&
	    has_place(jcl->job, target, dd))
		place_dd(jcl, target, dd);
	qd_buffer_free(&dd->operands);
}
