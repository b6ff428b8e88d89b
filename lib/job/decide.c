/*
 * decide.c - whether a step runs, by COND, IF, and what has become of the steps before it.
 *
 * An IF looks only at steps that came before it, and those do not change.  So it can be judged
 * afresh for each of its steps, after a kill too, and still be judged as if once.
 */
#include "job/runner.h"

static bool has_code(const struct qd_step_row *row)
{
	return row->state == QD_STEP_SUCCEEDED || row->state == QD_STEP_FAILED;
}

static bool holds(int left, unsigned orders, int right)
{
	if (left == right)
		return orders & QD_JOB_EQUAL;
	return orders & (left < right ? QD_JOB_LESS : QD_JOB_GREATER);
}

static bool has_any(const struct qd_run *run, struct qd_job_span steps, enum qd_step_state state)
{
	for (size_t i = steps.first; i < steps.end; i++)
		if (run->steps[i].state == state)
			return true;
	return false;
}

/* Steps that are yet to run have no code, so the JOB statement's tests can name them all. */
static bool is_met(const struct qd_run *run, const struct qd_job_cond *cond)
{
	for (const struct qd_job_test *test = cond->tests; test < cond->tests + cond->test_count;
	     test++)
		for (size_t i = test->steps.first; i < test->steps.end; i++)
			if (has_code(&run->steps[i]) &&
			    holds(test->code, test->orders, run->steps[i].code))
				return true;
	return false;
}

/* ---- IF ---- */

static bool is_true(const struct qd_run *run, const struct qd_job_term *term)
{
	struct qd_job_span steps = term->test.steps;
	bool has_abend_code = false;
	int highest = term->kind == QD_TERM_RC ? 0 : -1;

	for (const struct qd_step_row *row = run->steps + steps.first; row < run->steps + steps.end;
	     row++) {
		if (has_code(row))
			highest = QD_MAX(highest, row->code);
		has_abend_code |=
			row->state == QD_STEP_ABENDED && strcmp(row->abend, term->abend) == 0;
	}
	switch (term->kind) {
	case QD_TERM_ABEND:
		return has_any(run, steps, QD_STEP_ABENDED);
	case QD_TERM_ABENDCC:
		return has_abend_code;
	case QD_TERM_RUN:
		return highest >= 0 || has_any(run, steps, QD_STEP_ABENDED);
	default:
		return highest >= 0 && holds(highest, term->test.orders, term->test.code);
	}
}

/* The stack is a word of bits: it is deeper by one for each parenthesis, and those are limited. */
static bool evaluate(const struct qd_run *run, const struct qd_job_choice *choice)
{
	uint64_t stack = 0;

	QD_EACH (const struct qd_job_term, term, &choice->terms) {
		if (term->kind == QD_TERM_NOT)
			stack ^= 1;
		else if (term->kind == QD_TERM_AND)
			stack = (stack >> 1) & (stack | ~(uint64_t)1);
		else if (term->kind == QD_TERM_OR)
			stack = (stack >> 1) | (stack & 1);
		else
			stack = stack << 1 | is_true(run, term);
	}
	return stack & 1;
}

static const struct qd_job_choice *choice_of(const struct qd_run *run, struct qd_job_branch branch)
{
	return QD_ITEMS(&run->job->choices, struct qd_job_choice) + branch.choice - 1;
}

/* To start at a step is to take every branch that leads to it. */
static bool is_taken(const struct qd_run *run, struct qd_job_branch branch)
{
	struct qd_job_branch forced = { 0 };

	if (run->row.first_step > 0)
		forced = qd_job_step_at(run->job, run->row.first_step)->branch;
	for (; forced.choice != 0; forced = choice_of(run, forced)->branch)
		if (forced.choice == branch.choice)
			return forced.is_else == branch.is_else;
	return evaluate(run, choice_of(run, branch)) != branch.is_else;
}

const char *qd_run_why_skip(const struct qd_run *run, size_t index)
{
	const struct qd_job_step *step = qd_job_step_at(run->job, index);
	const struct qd_job_span earlier = { 0, index };
	bool follows_abend = has_any(run, earlier, QD_STEP_ABENDED);
	bool expects_abend = step->cond.is_even || step->cond.is_only;

	if (index < run->row.first_step)
		return "the run starts later";
	if (index == run->row.first_step && index > 0)
		return NULL;
	if (has_any(run, earlier, QD_STEP_JCL_ERROR))
		return "after a JCL error";
	if (is_met(run, &run->job->cond))
		return "by the job's COND";
	for (struct qd_job_branch at = step->branch; at.choice != 0;
	     at = choice_of(run, at)->branch) {
		if (!is_taken(run, at))
			return at.is_else ? "its IF is true" : "its IF is false";
		expects_abend |= choice_of(run, at)->tests_abend;
	}
	if (follows_abend && !expects_abend)
		return "after an abend";
	if (step->cond.is_only && !follows_abend)
		return "there was no abend";
	return is_met(run, &step->cond) ? "by its COND" : NULL;
}
