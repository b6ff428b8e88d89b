/* condition.c - read COND parameters and the expressions of IF statements. */
#include "job/jcl.h"

#include "base/ascii.h"
#include "format/number.h"

#include <ctype.h>

#define COND_FORM "write COND=(code,operator) or (code,operator,step), or a list of those"

/* A longer sign comes before the shorter one that it starts with. */
static const struct {
	const char *word;
	const char *sign;
	unsigned orders;
} operators[] = {
	{ "GE", ">=", QD_JOB_GREATER | QD_JOB_EQUAL },
	{ "LE", "<=", QD_JOB_LESS | QD_JOB_EQUAL },
	{ "NE", "<>", QD_JOB_LESS | QD_JOB_GREATER },
	{ "GT", ">", QD_JOB_GREATER },
	{ "LT", "<", QD_JOB_LESS },
	{ "EQ", "=", QD_JOB_EQUAL },
	{ "NG", NULL, QD_JOB_LESS | QD_JOB_EQUAL },
	{ "NL", NULL, QD_JOB_GREATER | QD_JOB_EQUAL },
};
#define ALL_ORDERS ((unsigned)(QD_JOB_LESS | QD_JOB_EQUAL | QD_JOB_GREATER))

/* The not sign in UTF-8 and in Latin-1, and what stands in for it. */
static const char *const not_signs[] = { "\u00ac", "\xac", "^", "!" };

static unsigned orders_of(const char *word)
{
	for (size_t i = 0; i < QD_COUNT_OF(operators); i++)
		if (qd_jcl_is(word, operators[i].word))
			return operators[i].orders;
	return 0;
}

/* ---- COND ---- */

static void read_test(struct qd_jcl *jcl, const struct qd_jcl_operand *operand, const char *text,
                      struct qd_jcl_scope scope, struct qd_job_cond *cond)
{
	struct qd_job_test test = { .steps = { 0, scope.steps.end } };
	const char *items[3];
	int64_t code;
	size_t count;

	if (qd_jcl_is_among(text, "EVEN ONLY")) {
		*(qd_jcl_is(text, "EVEN") ? &cond->is_even : &cond->is_only) = true;
		return;
	}
	if (!qd_jcl_split_list(jcl->job, text, items, QD_COUNT_OF(items), &count) || count < 2) {
		qd_jcl_error(jcl->job, operand->place, COND_FORM);
		return;
	}
	(void)qd_jcl_number(jcl->job, operand, items[0], 0, QD_JOB_CODE_MAX, &code);
	test.code = (int)code;
	test.orders = orders_of(items[1]);
	if (test.orders == 0)
		qd_jcl_error(jcl->job, operand->place,
		             "COND: '%.64s' is not one of GT GE EQ NE LT LE", items[1]);
	if (count > 2)
		(void)qd_jcl_find_steps(jcl, operand->place, scope, items[2], &test.steps);
	cond->tests[cond->test_count++] = test;
}

void qd_jcl_parse_cond(struct qd_jcl *jcl, const struct qd_jcl_operand *operand,
                       struct qd_jcl_scope scope, struct qd_job_cond *cond)
{
	const char *items[QD_JOB_TESTS_MAX];
	size_t count;

	*cond = (struct qd_job_cond){ 0 };
	if (!qd_jcl_split_list(jcl->job, operand->value, items, QD_JOB_TESTS_MAX, &count)) {
		qd_jcl_error(jcl->job, operand->place, "COND has at most %d tests",
		             QD_JOB_TESTS_MAX);
		return;
	}
	if (items[0][0] != '(' && !qd_jcl_is_among(items[0], "EVEN ONLY")) {
		items[0] = operand->value;
		count = 1;
	}
	for (size_t i = 0; i < count; i++)
		read_test(jcl, operand, items[i], scope, cond);
	if (cond->is_even && cond->is_only)
		qd_jcl_error(jcl->job, operand->place, "COND takes EVEN or ONLY, not both");
}

/* ---- IF: each parse_ function reports a mistake, and then gives false ---- */

struct parser {
	struct qd_jcl *jcl;
	struct qd_job_place place;
	struct qd_jcl_scope scope;
	struct qd_job_choice *choice;
	const char *at;
	size_t depth;
};

static bool parse_expression(struct parser *parser);

static bool expect(struct parser *parser, const char *what)
{
	const char *at = parser->at + strspn(parser->at, " ");
	int length = (int)QD_MIN(strcspn(at, " "), QD_JOB_NAME_MAX);

	qd_jcl_error(parser->jcl->job, parser->place, "IF: expected %s before '%.*s'", what,
	             length > 0 ? length : (int)strlen("THEN"), length > 0 ? at : "THEN");
	return false;
}

static void emit(struct parser *parser, struct qd_job_term term)
{
	qd_jcl_add(parser->jcl->job, &parser->choice->terms, &term, sizeof(term));
}

static bool take_sign(struct parser *parser, const char *sign)
{
	parser->at += strspn(parser->at, " ");
	if (!sign || !qd_starts_with(parser->at, sign))
		return false;
	parser->at += strlen(sign);
	return true;
}

/* A number, a keyword, or a keyword after the name of a step. */
static size_t word_length(struct parser *parser)
{
	size_t length = 0;

	parser->at += strspn(parser->at, " ");
	while (parser->at[length] != '\0' &&
	       (isalnum((unsigned char)parser->at[length]) || strchr("@#$_.", parser->at[length])))
		length++;
	return length;
}

static bool take_word(struct parser *parser, const char *word)
{
	size_t length = word_length(parser);

	if (length != strlen(word) || strncasecmp(parser->at, word, length) != 0)
		return false;
	parser->at += length;
	return true;
}

static const char *peek_word(struct parser *parser)
{
	size_t length = word_length(parser);

	return qd_jcl_keep_upper(parser->jcl->job, (struct qd_bytes){ parser->at, length });
}

static bool take_not(struct parser *parser)
{
	for (size_t i = 0; i < QD_COUNT_OF(not_signs); i++)
		if (take_sign(parser, not_signs[i]))
			return true;
	return take_word(parser, "NOT");
}

/* 0 if there is none. */
static unsigned take_operator(struct parser *parser)
{
	const char *start = parser->at;
	unsigned negation = take_not(parser) ? ALL_ORDERS : 0;

	for (size_t i = 0; i < QD_COUNT_OF(operators); i++)
		if (take_sign(parser, operators[i].sign) || take_word(parser, operators[i].word))
			return operators[i].orders ^ negation;
	parser->at = start;
	return 0;
}

static bool parse_code(struct parser *parser, struct qd_job_term term)
{
	const char *word;
	int64_t code;

	term.test.orders = take_operator(parser);
	if (term.test.orders == 0)
		return expect(parser, "an operator, such as = or GT,");
	word = peek_word(parser);
	if (!qd_integer_parse(word, &code) || code > QD_JOB_CODE_MAX)
		return expect(parser, "a code from 0 to 4095");
	parser->at += strlen(word);
	term.test.code = (int)code;
	emit(parser, term);
	return true;
}

static bool is_abend_code(const char *word)
{
	if (word[0] == 'S')
		return strlen(word) == strlen("S0C4") && strspn(word + 1, "0123456789ABCDEF") == 3;
	return word[0] == 'U' && strlen(word) == strlen("U0012") &&
	       qd_leading_digits(word + 1) == 4;
}

/* ABEND and RUN, which may be compared with TRUE or FALSE; and ABENDCC, with a code. */
static bool parse_fact(struct parser *parser, struct qd_job_term term)
{
	unsigned orders = take_operator(parser);
	bool is_negated = orders == (ALL_ORDERS ^ QD_JOB_EQUAL);
	const char *word = orders != 0 ? peek_word(parser) : "";

	if ((orders != 0 || term.kind == QD_TERM_ABENDCC) && orders != QD_JOB_EQUAL && !is_negated)
		return expect(parser, "= or NE");
	if (term.kind == QD_TERM_ABENDCC && !is_abend_code(word))
		return expect(parser, "a code such as S0C4 or U0012");
	if (term.kind == QD_TERM_ABENDCC)
		memcpy(term.abend, word, strlen(word) + 1);
	else if (orders != 0 && !qd_jcl_is_among(word, "TRUE FALSE"))
		return expect(parser, "TRUE or FALSE");
	parser->at += strlen(word);
	parser->choice->tests_abend |= term.kind != QD_TERM_RUN;
	emit(parser, term);
	if (is_negated != qd_jcl_is(word, "FALSE"))
		emit(parser, (struct qd_job_term){ .kind = QD_TERM_NOT });
	return true;
}

static bool parse_term(struct parser *parser)
{
	struct qd_job_term term = { .test.steps = { 0, parser->scope.steps.end } };
	const char *word = peek_word(parser);
	const char *dot = strrchr(word, '.');
	const char *keyword = dot ? dot + 1 : word;

	if (!qd_jcl_is_among(keyword, dot ? "RC ABEND ABENDCC RUN" : "RC ABEND ABENDCC"))
		return expect(parser, "RC, ABEND, ABENDCC, or a step's RC, ABEND, ABENDCC or RUN,");
	parser->at += strlen(word);
	if (dot)
		(void)qd_jcl_find_steps(
			parser->jcl, parser->place, parser->scope,
			qd_jcl_printf(parser->jcl->job, "%.*s", (int)(dot - word), word),
			&term.test.steps);
	if (qd_jcl_is(keyword, "RC")) {
		term.kind = dot ? QD_TERM_STEP_RC : QD_TERM_RC;
		return parse_code(parser, term);
	}
	if (qd_jcl_is(keyword, "RUN"))
		term.kind = QD_TERM_RUN;
	else
		term.kind = qd_jcl_is(keyword, "ABEND") ? QD_TERM_ABEND : QD_TERM_ABENDCC;
	return parse_fact(parser, term);
}

static bool parse_group(struct parser *parser)
{
	if (++parser->depth > QD_JOB_PARENTHESES_MAX) {
		qd_jcl_error(parser->jcl->job, parser->place,
		             "IF: parentheses nest at most %d deep", QD_JOB_PARENTHESES_MAX);
		return false;
	}
	if (!parse_expression(parser))
		return false;
	parser->depth--;
	return take_sign(parser, ")") || expect(parser, "AND, OR or )");
}

static bool parse_factor(struct parser *parser)
{
	bool is_negated = false;

	while (take_not(parser))
		is_negated = !is_negated;
	if (!(take_sign(parser, "(") ? parse_group(parser) : parse_term(parser)))
		return false;
	if (is_negated)
		emit(parser, (struct qd_job_term){ .kind = QD_TERM_NOT });
	return true;
}

/* AND and OR are of one rank, and go from left to right. */
static bool parse_expression(struct parser *parser)
{
	bool is_sound = parse_factor(parser);

	while (is_sound) {
		bool is_and = take_sign(parser, "&") || take_word(parser, "AND");

		if (!is_and && !take_sign(parser, "|") && !take_word(parser, "OR"))
			break;
		is_sound = parse_factor(parser);
		emit(parser, (struct qd_job_term){ .kind = is_and ? QD_TERM_AND : QD_TERM_OR });
	}
	return is_sound;
}

void qd_jcl_parse_if(struct qd_jcl *jcl, struct qd_job_place place, const char *text,
                     struct qd_jcl_scope scope, struct qd_job_choice *choice)
{
	struct parser parser = { jcl, place, scope, choice, .at = text };

	if (parse_expression(&parser) && parser.at[strspn(parser.at, " ")] != '\0')
		(void)expect(&parser, "AND, OR or THEN");
}
