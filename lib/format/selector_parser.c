/*
 * selector_parser.c - translate a selector into one SQL statement, by recursive descent.
 *
 * S1  Only what this grammar accepts reaches SQLite, so there is no subquery, table, comment or
 *     second statement, and no function but those listed.
 * S2  Every name becomes a parameter.  Nothing of a message is ever part of the SQL.
 * S3  A test that reads the body as JSON is unknown, as for NULL, when the body is not JSON.
 */
#include "format/selector_private.h"

#include <stdio.h>

#define NESTING_MAX 64
#define QUOTED_MAX ((size_t)40)
#define CLAUSE_BYTES 64

typedef struct qd_operand parse_function(struct qd_selector_parser *parser);

static parse_function parse_or;

static const char keywords[][8] = { "AND", "AS",   "BETWEEN", "ESCAPE", "IN",
	                            "IS",  "LIKE", "NOT",     "NULL",   "OR" };

static const struct {
	char symbol[4];
	unsigned outcomes;
} comparisons[] = {
	{ "=", QD_OUTCOME_EQUAL },   { "<>", QD_OUTCOME_LESS | QD_OUTCOME_GREATER },
	{ "<", QD_OUTCOME_LESS },    { "<=", QD_OUTCOME_LESS | QD_OUTCOME_EQUAL },
	{ ">", QD_OUTCOME_GREATER }, { ">=", QD_OUTCOME_GREATER | QD_OUTCOME_EQUAL },
};

static const char type_names[][16] = {
	[QD_VALUE_CONDITION] = "a condition",
	[QD_VALUE_NUMBER] = "a number",
	[QD_VALUE_TEXT] = "text",
	[QD_VALUE_BYTES] = "a byte string",
};

/* ---- Tokens in, SQL out ---- */

static size_t sql_length(const struct qd_selector_parser *parser)
{
	return parser->program->sql.length;
}

static void emit(struct qd_selector_parser *parser, const char *sql)
{
	qd_buffer_printf(&parser->program->sql, "%s ", sql);
}

static void emit_before(struct qd_selector_parser *parser, const struct qd_operand *operand,
                        const char *sql)
{
	qd_selector_splice(parser, operand->start, operand->start, sql);
}

static bool take(struct qd_selector_parser *parser, const char *text)
{
	if (!qd_selector_token_is(&parser->token, text))
		return false;
	qd_selector_advance(parser);
	return true;
}

/* For what SQL spells the same. */
static bool copy(struct qd_selector_parser *parser, const char *text)
{
	if (!take(parser, text))
		return false;
	emit(parser, text);
	return true;
}

static void expected(struct qd_selector_parser *parser, const char *what)
{
	const struct qd_selector_token *token = &parser->token;

	qd_selector_refuse(parser, token->start, "expected %s%s%.*s", what,
	                   token->length > 0 ? " but found " : "",
	                   (int)QD_MIN(token->length, QUOTED_MAX), token->start);
}

static void require(struct qd_selector_parser *parser, const char *text)
{
	if (!copy(parser, text))
		expected(parser, text);
}

static struct qd_operand begin_operand(const struct qd_selector_parser *parser)
{
	return (struct qd_operand){ .start = sql_length(parser), .first = parser->token };
}

/* Makes an operand stand for a larger expression, which has part in it. */
static void absorb(struct qd_operand *whole, const struct qd_operand *part,
                   enum qd_selector_type type)
{
	*whole = (struct qd_operand){ .start = whole->start,
		                      .first = whole->first,
		                      .type = type,
		                      .needs_json = whole->needs_json || part->needs_json };
}

static struct qd_operand nested(struct qd_selector_parser *parser, parse_function *parse)
{
	struct qd_operand operand = begin_operand(parser);

	if (parser->depth == NESTING_MAX) {
		qd_selector_refuse(parser, parser->token.start, "it nests more than %d deep",
		                   NESTING_MAX);
		return operand;
	}
	parser->depth++;
	operand = parse(parser);
	parser->depth--;
	return operand;
}

static void check_type(struct qd_selector_parser *parser, const struct qd_operand *operand,
                       enum qd_selector_type type)
{
	if (operand->type != QD_VALUE_ANY && operand->type != type)
		qd_selector_refuse(parser, operand->first.start, "expected %s but found %s",
		                   type_names[type], type_names[operand->type]);
}

/* ---- Values ---- */

static void parse_cast(struct qd_selector_parser *parser, struct qd_operand *cast)
{
	struct qd_operand value;

	emit(parser, "CAST");
	require(parser, "(");
	value = nested(parser, parse_or);
	require(parser, "AS");
	if (copy(parser, "TEXT"))
		absorb(cast, &value, QD_VALUE_TEXT);
	else if (copy(parser, "INTEGER") || copy(parser, "REAL") || copy(parser, "NUMERIC"))
		absorb(cast, &value, QD_VALUE_NUMBER);
	else
		expected(parser, "INTEGER, REAL, NUMERIC or TEXT");
	require(parser, ")");
}

static void parse_call(struct qd_selector_parser *parser, struct qd_operand *call)
{
	bool reads_json = qd_selector_add_function(parser, call);
	bool is_first = true;

	require(parser, "(");
	if (copy(parser, ")"))
		return;
	do {
		struct qd_operand argument = nested(parser, parse_or);

		if (reads_json && !is_first)
			qd_selector_check_path(parser, &argument, false);
		argument.needs_json |= reads_json && argument.is_body;
		absorb(call, &argument, QD_VALUE_ANY);
		is_first = false;
	} while (copy(parser, ","));
	require(parser, ")");
}

static void parse_word(struct qd_selector_parser *parser, struct qd_operand *operand)
{
	for (size_t i = 0; i < QD_COUNT_OF(keywords); i++)
		if (qd_selector_token_is(&parser->token, keywords[i]))
			expected(parser, "a value");
	if (qd_selector_token_is(&parser->token, "SELECT"))
		qd_selector_refuse(parser, parser->token.start, "a selector cannot hold a query");
	if (copy(parser, "TRUE") || copy(parser, "FALSE")) {
		operand->type = QD_VALUE_CONDITION;
		return;
	}
	qd_selector_advance(parser);
	if (!qd_selector_token_is(&parser->token, "("))
		qd_selector_add_name(parser, operand);
	else if (qd_selector_token_is(&operand->first, "CAST"))
		parse_cast(parser, operand);
	else
		parse_call(parser, operand);
}

static struct qd_operand parse_primary(struct qd_selector_parser *parser)
{
	struct qd_operand operand = begin_operand(parser);
	enum qd_selector_token_kind kind = parser->token.kind;

	if (copy(parser, "(")) {
		size_t start = operand.start;

		operand = nested(parser, parse_or);
		operand.start = start;
		require(parser, ")");
	} else if (kind == QD_LEXEME_WORD) {
		parse_word(parser, &operand);
	} else if (kind == QD_LEXEME_SYMBOL || kind == QD_LEXEME_END) {
		expected(parser, "a value");
	} else {
		qd_selector_add_literal(parser, &operand);
		qd_selector_advance(parser);
	}
	return operand;
}

/* The parentheses are because SQLite binds a sign and || at least as tightly as an arrow. */
static struct qd_operand parse_member(struct qd_selector_parser *parser)
{
	struct qd_operand operand = parse_primary(parser);

	while (copy(parser, "->>") || copy(parser, "->")) {
		struct qd_operand path = parse_primary(parser);

		qd_selector_check_path(parser, &path, true);
		path.needs_json |= operand.is_body;
		absorb(&operand, &path, QD_VALUE_ANY);
		emit_before(parser, &operand, "(");
		emit(parser, ")");
	}
	return operand;
}

static struct qd_operand parse_signed(struct qd_selector_parser *parser)
{
	struct qd_operand operand = begin_operand(parser);
	struct qd_operand value;

	if (!copy(parser, "-") && !copy(parser, "+"))
		return parse_member(parser);
	value = nested(parser, parse_signed);
	check_type(parser, &value, QD_VALUE_NUMBER);
	absorb(&operand, &value, QD_VALUE_NUMBER);
	return operand;
}

static struct qd_operand parse_joined(struct qd_selector_parser *parser)
{
	struct qd_operand left = parse_signed(parser);

	while (copy(parser, "||")) {
		struct qd_operand right = parse_signed(parser);

		if (left.type == QD_VALUE_CONDITION || right.type == QD_VALUE_CONDITION)
			qd_selector_refuse(parser, right.first.start, "|| joins text; write OR");
		absorb(&left, &right, QD_VALUE_TEXT);
	}
	return left;
}

/* SQL gives * / % + and - the same precedence as MQ, so they need no levels here. */
static struct qd_operand parse_arithmetic(struct qd_selector_parser *parser)
{
	struct qd_operand left = parse_joined(parser);

	while (copy(parser, "+") || copy(parser, "-") || copy(parser, "*") || copy(parser, "/") ||
	       copy(parser, "%")) {
		struct qd_operand right = parse_joined(parser);

		check_type(parser, &left, QD_VALUE_NUMBER);
		check_type(parser, &right, QD_VALUE_NUMBER);
		absorb(&left, &right, QD_VALUE_NUMBER);
	}
	return left;
}

/* ---- Tests ---- */

/* What can never match is a mistake.  To SQL a condition is the number 0 or 1. */
static void check_alike(struct qd_selector_parser *parser, const struct qd_operand *left,
                        const struct qd_operand *right)
{
	bool both_numbers = left->type <= QD_VALUE_NUMBER && right->type <= QD_VALUE_NUMBER;

	if (left->type != QD_VALUE_ANY && !both_numbers)
		check_type(parser, right, left->type);
}

/* One of the values that subject is tested against. */
static struct qd_operand parse_counterpart(struct qd_selector_parser *parser,
                                           struct qd_operand *subject)
{
	struct qd_operand value;

	if (qd_selector_token_is(&parser->token, "NULL"))
		qd_selector_refuse(parser, parser->token.start, "test for NULL with IS NULL");
	value = parse_arithmetic(parser);
	qd_selector_adapt(parser, &value, sql_length(parser), subject->field);
	subject->needs_json |= value.needs_json;
	return value;
}

static bool parse_comparison(struct qd_selector_parser *parser, struct qd_operand *left)
{
	size_t left_end = sql_length(parser);
	struct qd_operand right;
	size_t i = 0;

	while (i < QD_COUNT_OF(comparisons) && !take(parser, comparisons[i].symbol))
		i++;
	if (i == QD_COUNT_OF(comparisons))
		return false;
	emit(parser, ",");
	right = parse_counterpart(parser, left);
	qd_selector_adapt(parser, left, left_end, right.field);
	check_alike(parser, left, &right);
	emit_before(parser, left, "compare(");
	qd_buffer_printf(&parser->program->sql, ", %u) ", comparisons[i].outcomes);
	return true;
}

static void parse_between(struct qd_selector_parser *parser, struct qd_operand *subject)
{
	struct qd_operand bound;

	emit(parser, ",");
	bound = parse_counterpart(parser, subject);
	check_alike(parser, subject, &bound);
	if (!take(parser, "AND"))
		expected(parser, "AND");
	emit(parser, ",");
	bound = parse_counterpart(parser, subject);
	check_alike(parser, subject, &bound);
	emit_before(parser, subject, "within(");
	emit(parser, ")");
}

static void parse_list(struct qd_selector_parser *parser, struct qd_operand *subject)
{
	require(parser, "(");
	do {
		struct qd_operand item = parse_counterpart(parser, subject);

		check_alike(parser, subject, &item);
	} while (copy(parser, ","));
	require(parser, ")");
}

static void parse_like(struct qd_selector_parser *parser, struct qd_operand *subject)
{
	struct qd_operand pattern = parse_arithmetic(parser);
	struct qd_operand escape;

	check_type(parser, subject, QD_VALUE_TEXT);
	check_type(parser, &pattern, QD_VALUE_TEXT);
	subject->needs_json |= pattern.needs_json;
	if (!copy(parser, "ESCAPE"))
		return;
	escape = parse_primary(parser);
	if (!escape.is_literal || escape.type != QD_VALUE_TEXT ||
	    strlen(qd_selector_token_text(parser, &escape.first)) != 1)
		qd_selector_refuse(parser, escape.first.start,
		                   "ESCAPE takes one ASCII character in quotes");
}

/* BETWEEN, IN and LIKE.  In SQL too, NOT may stand in front of the whole test. */
static bool parse_negatable(struct qd_selector_parser *parser, struct qd_operand *subject)
{
	bool negated = take(parser, "NOT");

	if (take(parser, "BETWEEN"))
		parse_between(parser, subject);
	else if (copy(parser, "IN"))
		parse_list(parser, subject);
	else if (copy(parser, "LIKE"))
		parse_like(parser, subject);
	else if (negated)
		expected(parser, "BETWEEN, IN or LIKE");
	else
		return false;
	if (negated)
		emit_before(parser, subject, "NOT ");
	return true;
}

static struct qd_operand parse_test(struct qd_selector_parser *parser)
{
	struct qd_operand subject = parse_arithmetic(parser);

	if (copy(parser, "IS")) {
		(void)copy(parser, "NOT");
		require(parser, "NULL");
	} else if (!parse_comparison(parser, &subject) && !parse_negatable(parser, &subject)) {
		return subject;
	}
	absorb(&subject, &subject, QD_VALUE_CONDITION);
	return subject;
}

/* ---- Conditions ---- */

/* S3.  The operand's SQL must be the last so far. */
static void use_as_condition(struct qd_selector_parser *parser, struct qd_operand *operand)
{
	char guard[CLAUSE_BYTES];

	check_type(parser, operand, QD_VALUE_CONDITION);
	absorb(operand, operand, QD_VALUE_CONDITION);
	if (!operand->needs_json)
		return;
	snprintf(guard, sizeof(guard), "CASE WHEN json_valid(?%zu) THEN ",
	         qd_selector_body_parameter(parser));
	emit_before(parser, operand, guard);
	emit(parser, "END");
	operand->needs_json = false;
}

static struct qd_operand parse_not(struct qd_selector_parser *parser)
{
	struct qd_operand operand = begin_operand(parser);
	struct qd_operand negated;

	if (!copy(parser, "NOT"))
		return parse_test(parser);
	negated = nested(parser, parse_not);
	use_as_condition(parser, &negated);
	operand.type = QD_VALUE_CONDITION;
	return operand;
}

static struct qd_operand parse_chain(struct qd_selector_parser *parser, const char *connective,
                                     parse_function *parse)
{
	struct qd_operand first = parse(parser);

	if (qd_selector_token_is(&parser->token, connective))
		use_as_condition(parser, &first);
	while (copy(parser, connective)) {
		struct qd_operand next = parse(parser);

		use_as_condition(parser, &next);
	}
	return first;
}

static struct qd_operand parse_and(struct qd_selector_parser *parser)
{
	return parse_chain(parser, "AND", parse_not);
}

static struct qd_operand parse_or(struct qd_selector_parser *parser)
{
	return parse_chain(parser, "OR", parse_and);
}

int qd_selector_translate(const char *text, struct qd_selector_program *program,
                          struct qd_error *error)
{
	struct qd_selector_parser parser = {
		.text = text, .token.start = text, .program = program, .error = error
	};

	emit(&parser, program->is_value ? "SELECT" : "SELECT 1");
	qd_selector_advance(&parser);
	if (program->is_value) {
		if (parse_or(&parser).type == QD_VALUE_CONDITION)
			qd_selector_refuse(&parser, text, "expected a value but found a condition");
		if (parser.token.kind != QD_LEXEME_END)
			expected(&parser, "an operator");
	} else if (parser.token.kind != QD_LEXEME_END) {
		struct qd_operand whole;

		emit(&parser, "WHERE");
		whole = parse_or(&parser);
		if (parser.token.kind != QD_LEXEME_END)
			expected(&parser,
			         whole.type == QD_VALUE_CONDITION ? "AND or OR" : "an operator");
		use_as_condition(&parser, &whole);
	}
	qd_buffer_free(&parser.scratch);
	(void)qd_buffer_text(&program->sql);
	if (program->sql.failed || qd_binder_has_failed(&program->binder))
		return qd_fail_memory(error);
	return parser.rc;
}
