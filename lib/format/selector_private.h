/*
 * selector_private.h - what the files of the selector compiler share.
 *
 * selector_lexer.c     text to tokens
 * selector_parser.c    tokens to SQL
 * selector_operands.c  names, literals and functions
 * selector.c           the SQL applied to messages
 */
#ifndef QD_FORMAT_SELECTOR_PRIVATE_H
#define QD_FORMAT_SELECTOR_PRIVATE_H

#include "format/binder.h"

/* ---- The result ---- */

/*
 * SQL would order any two values, but in MQ those of unlike types compare as false.  So the
 * program calls compare(a, b, outcomes), which says whether the outcome is one of those given, and
 * within(a, low, high).
 */
enum qd_selector_outcome {
	QD_OUTCOME_UNLIKE = 0,
	QD_OUTCOME_LESS = 1 << 0,
	QD_OUTCOME_EQUAL = 1 << 1,
	QD_OUTCOME_GREATER = 1 << 2,
};

struct qd_selector_program {
	bool is_value;        /* given: the text is an expression, not a condition */
	struct qd_buffer sql; /* yields the value, or a row for a message that matches */
	struct qd_binder binder;
};

int qd_selector_translate(const char *text, struct qd_selector_program *program,
                          struct qd_error *error);

/* ---- Tokens ---- */

enum qd_selector_token_kind {
	QD_LEXEME_END,
	QD_LEXEME_WORD,
	QD_LEXEME_SYMBOL,
	QD_LEXEME_INTEGER,
	QD_LEXEME_REAL,
	QD_LEXEME_STRING, /* with its quotes */
	QD_LEXEME_BYTES,  /* 0x"0AFC" */
};

struct qd_selector_token {
	enum qd_selector_token_kind kind;
	const char *start;
	size_t length;
	uint64_t integer;
};

/* The first failure is kept, and from then on every token is the end, so the parser unwinds. */
struct qd_selector_parser {
	const char *text;
	struct qd_selector_token token; /* the next one to be used */
	struct qd_selector_program *program;
	struct qd_buffer scratch;
	unsigned depth;
	int rc;
	struct qd_error *error;
};

void qd_selector_advance(struct qd_selector_parser *parser);

/* Whether the token is this symbol, or this word in any case. */
bool qd_selector_token_is(const struct qd_selector_token *token, const char *text);

void qd_selector_refuse(struct qd_selector_parser *parser, const char *place, const char *format,
                        ...) QD_PRINTF(3, 4);

/* A word as it stands, or a string without its quoting.  Valid until the next call. */
const char *qd_selector_token_text(struct qd_selector_parser *parser,
                                   const struct qd_selector_token *token);

/* ---- Operands ---- */

/* As far as it can be known without a message. */
enum qd_selector_type {
	QD_VALUE_ANY,
	QD_VALUE_CONDITION,
	QD_VALUE_NUMBER,
	QD_VALUE_TEXT,
	QD_VALUE_BYTES,
};

/* A part of the selector that has been translated. */
struct qd_operand {
	size_t start; /* of its SQL */
	struct qd_selector_token first;
	enum qd_selector_type type;
	const struct qd_field *field; /* if it is just that */
	bool is_literal;              /* it is just a string or a byte string */
	bool is_body;
	bool needs_json; /* it has a value only if the body is JSON */
};

/* Replaces the SQL from start to end. */
void qd_selector_splice(struct qd_selector_parser *parser, size_t start, size_t end,
                        const char *sql);

/* The number of the parameter that holds the body. */
size_t qd_selector_body_parameter(struct qd_selector_parser *parser);

/* These add the SQL for operand->first. */
void qd_selector_add_name(struct qd_selector_parser *parser, struct qd_operand *operand);
void qd_selector_add_literal(struct qd_selector_parser *parser, struct qd_operand *operand);

/* Says whether the function reads its first argument as JSON, and the others as paths. */
bool qd_selector_add_function(struct qd_selector_parser *parser, struct qd_operand *operand);

/* Rewrites a literal, whose SQL stops at end, in the form of the field that it is compared with. */
void qd_selector_adapt(struct qd_selector_parser *parser, struct qd_operand *literal, size_t end,
                       const struct qd_field *field);

/* SQLite would find a bad path only when a message led it there. */
void qd_selector_check_path(struct qd_selector_parser *parser, const struct qd_operand *path,
                            bool may_be_label);

#endif
