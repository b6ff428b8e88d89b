/* selector_lexer.c - cut a selector into tokens, and report mistakes by their place. */
#include "format/selector_private.h"

#include "base/ascii.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define BLANKS " \t\r\n\f"
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define BYTES_OPENING "0x\""
#define INTEGER_MAX ((uint64_t)INT64_MAX + 1) /* a minus sign may come before it */

/* Where one begins another, the longer comes first. */
static const struct {
	char text[4];
	char advice[64]; /* for what other languages have */
} symbols[] = {
	{ "==", "write = for ==" },
	{ "!=", "write <> for !=" },
	{ "!", "write NOT for !" },
	{ "&&", "write AND for &&" },
	{ "\"", "text goes between single quotes, as in 'EUR'" },
	{ "->>", "" },
	{ "->", "" },
	{ "||", "" },
	{ "<>", "" },
	{ "<=", "" },
	{ ">=", "" },
};

void qd_selector_refuse(struct qd_selector_parser *parser, const char *place, const char *format,
                        ...)
{
	char cause[sizeof(parser->error->text)];
	size_t column = 1;
	va_list arguments;

	parser->token.kind = QD_LEXEME_END;
	if (parser->rc != 0)
		return;
	va_start(arguments, format);
	vsnprintf(cause, sizeof(cause), format, arguments);
	va_end(arguments);
	/* A UTF-8 character counts once. */
	for (const char *at = parser->text; at < place; at++)
		column += ((uint8_t)*at & 0xc0) != 0x80;
	parser->rc = QD_RC_SELECTOR_SYNTAX_ERROR;
	if (*place == '\0')
		qd_error_set(parser->error, parser->rc, "at the end of the selector: %s", cause);
	else
		qd_error_set(parser->error, parser->rc, "at character %zu of the selector: %s",
		             column, cause);
}

static bool starts_word(char character)
{
	return qd_is_letter(character) || character == '_' || character == '$' ||
	       (uint8_t)character >= 0x80;
}

static bool continues_word(char character)
{
	return starts_word(character) || qd_is_digit(character) || character == '.';
}

/* Each scanner sets the token's kind and returns where it ends. */

static const char *scan_quoted(struct qd_selector_parser *parser, const char *opening)
{
	const char *at = opening;

	do {
		at = strchr(at + 1, *opening);
		if (!at) {
			qd_selector_refuse(parser, opening, "this quote is never closed");
			return opening;
		}
	} while (*++at == *opening);
	return at;
}

/* After a dot the rest of a name may be quoted: properties."content-type". */
static const char *scan_word(struct qd_selector_parser *parser, const char *at)
{
	parser->token.kind = QD_LEXEME_WORD;
	while (continues_word(*at))
		at++;
	return *at == '"' && at[-1] == '.' ? scan_quoted(parser, at) : at;
}

static const char *scan_bytes(struct qd_selector_parser *parser, const char *start)
{
	const char *digits = start + strlen(BYTES_OPENING);
	size_t count = strspn(digits, HEX_DIGITS);

	parser->token.kind = QD_LEXEME_BYTES;
	if (digits[count] == '"' && count % 2 == 0)
		return digits + count + 1;
	qd_selector_refuse(parser, start, "a byte string is pairs of hex digits, as in 0x\"0AFC\"");
	return start;
}

static const char *scan_real(struct qd_selector_parser *parser, const char *at)
{
	parser->token.kind = QD_LEXEME_REAL;
	at += strspn(at, DIGITS);
	if (*at == '.')
		at += 1 + strspn(at + 1, DIGITS);
	if (*at == 'e' || *at == 'E') {
		const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');

		if (qd_is_digit(*exponent))
			at = exponent + strspn(exponent, DIGITS);
	}
	return at;
}

/* As in C, 0x starts hexadecimal and 0 octal. */
static const char *scan_integer(struct qd_selector_parser *parser, const char *start)
{
	char *end;

	parser->token.kind = QD_LEXEME_INTEGER;
	errno = 0;
	parser->token.integer = strtoull(start, &end, 0);
	if (errno != 0 || parser->token.integer > INTEGER_MAX)
		qd_selector_refuse(parser, start, "this number does not fit in 64 bits");
	else if (qd_is_digit(*end))
		qd_selector_refuse(parser, start, "a number that starts with 0 is octal");
	return end + (*end == 'L' || *end == 'l');
}

static const char *scan_number(struct qd_selector_parser *parser, const char *start)
{
	char after_digits = start[strspn(start, DIGITS)];
	bool is_real = after_digits == '.' || after_digits == 'e' || after_digits == 'E';
	const char *end = is_real ? scan_real(parser, start) : scan_integer(parser, start);

	if (continues_word(*end))
		qd_selector_refuse(parser, start, "this is not a number; text needs single quotes");
	return end;
}

static const char *scan_symbol(struct qd_selector_parser *parser, const char *start)
{
	parser->token.kind = QD_LEXEME_SYMBOL;
	for (size_t i = 0; i < QD_COUNT_OF(symbols); i++) {
		size_t length = strlen(symbols[i].text);

		if (strncmp(start, symbols[i].text, length) != 0)
			continue;
		if (symbols[i].advice[0] != '\0')
			qd_selector_refuse(parser, start, "%s", symbols[i].advice);
		return start + length;
	}
	return start + 1;
}

void qd_selector_advance(struct qd_selector_parser *parser)
{
	const char *start = parser->token.start + parser->token.length;
	const char *end;

	start += strspn(start, BLANKS);
	parser->token = (struct qd_selector_token){ .kind = QD_LEXEME_END, .start = start };
	if (parser->rc != 0 || *start == '\0')
		return;
	if (*start == '\'') {
		parser->token.kind = QD_LEXEME_STRING;
		end = scan_quoted(parser, start);
	} else if (strncasecmp(start, BYTES_OPENING, strlen(BYTES_OPENING)) == 0) {
		end = scan_bytes(parser, start);
	} else if (qd_is_digit(start[*start == '.' ? 1 : 0])) {
		end = scan_number(parser, start);
	} else if (starts_word(*start)) {
		end = scan_word(parser, start);
	} else {
		end = scan_symbol(parser, start);
	}
	parser->token.length = (size_t)(end - start);
}

bool qd_selector_token_is(const struct qd_selector_token *token, const char *text)
{
	return (token->kind == QD_LEXEME_WORD || token->kind == QD_LEXEME_SYMBOL) &&
	       token->length == strlen(text) && strncasecmp(token->start, text, token->length) == 0;
}

const char *qd_selector_token_text(struct qd_selector_parser *parser,
                                   const struct qd_selector_token *token)
{
	char quote = token->kind == QD_LEXEME_STRING ? '\'' : '"';
	bool inside = false;

	qd_buffer_clear(&parser->scratch);
	for (size_t i = 0; i < token->length; i++) {
		bool is_doubled = inside && i + 1 < token->length && token->start[i + 1] == quote;

		if (token->start[i] != quote)
			qd_buffer_add(&parser->scratch, &token->start[i], 1);
		else if (is_doubled)
			qd_buffer_add(&parser->scratch, &token->start[++i], 1);
		else
			inside = !inside;
	}
	parser->program->sql.failed |= parser->scratch.failed;
	return qd_buffer_text(&parser->scratch);
}
