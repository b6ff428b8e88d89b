/* json.c - load json-c, and turn its complaints into errors. */
#include "format/json.h"

#include "format/escape.h"

#include <limits.h>

#define ESCAPE_BYTES ((ptrdiff_t)6) /* \uXXXX */
#define HIGH_SURROGATE_DIGITS "89abAB"
#define LOW_SURROGATE_DIGITS "cdefCDEF"
#define SAFE_DIGITS_MAX 18 /* always fit in 64 bits */

struct qd_json_c qd_json_c;
static struct qd_library library = QD_LIBRARY("libjson-c.so.5", QD_JSON_C_FUNCTIONS, &qd_json_c);

static int start(struct qd_json_parser *parser, struct qd_error *error)
{
	int rc = qd_library_load(&library, "reading JSON", error);

	if (rc != 0)
		return rc;
	parser->tokener = qd_json_c.json_tokener_new_ex(QD_JSON_DEPTH_MAX);
	if (!parser->tokener)
		return qd_fail_memory(error);
	qd_json_c.json_tokener_set_flags(parser->tokener, JSON_TOKENER_STRICT);
	return 0;
}

/* Whether an escape from \uD800 to \uDFFF starts here, whose second digit is one of these. */
static bool is_surrogate(const char *at, const char *end, const char *second_digits)
{
	return end - at >= ESCAPE_BYTES && at[0] == '\\' && at[1] == 'u' &&
	       (at[2] == 'd' || at[2] == 'D') && strchr(second_digits, at[3]);
}

/* json-c would turn half of a surrogate pair into U+FFFD, and say nothing.  The text is JSON. */
static int refuse_half_pairs(struct qd_bytes text, struct qd_error *error)
{
	const char *at = text.data;
	const char *end = at + text.length;

	while (at < end && (at = memchr(at, '\\', (size_t)(end - at)))) {
		bool is_high = is_surrogate(at, end, HIGH_SURROGATE_DIGITS);

		if (is_high && is_surrogate(at + ESCAPE_BYTES, end, LOW_SURROGATE_DIGITS))
			at += 2 * ESCAPE_BYTES;
		else if (is_high || is_surrogate(at, end, LOW_SURROGATE_DIGITS))
			return qd_fail(error, QD_RC_BAD_DATA, "%.*s is only half of a character",
			               (int)ESCAPE_BYTES, at);
		else
			at += 2;
	}
	return 0;
}

static int parse(struct qd_json_parser *parser, struct qd_bytes text, struct qd_error *error)
{
	int rc = parser->tokener ? 0 : start(parser, error);
	enum json_tokener_error cause;
	size_t end;

	if (rc != 0)
		return rc;
	if (text.length >= INT_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "JSON of 2 GiB or more cannot be read");
	if (!qd_utf8_is_valid(text))
		return qd_fail(error, QD_RC_BAD_DATA, "it is not UTF-8, as JSON must be");
	qd_json_c.json_object_put(parser->value);
	qd_json_c.json_tokener_reset(parser->tokener);
	parser->value =
		qd_json_c.json_tokener_parse_ex(parser->tokener, text.data, (int)text.length);
	end = qd_json_c.json_tokener_get_parse_end(parser->tokener);
	/* Only a NUL tells json-c that no more of a bare number or word is to come. */
	if (qd_json_c.json_tokener_get_error(parser->tokener) == json_tokener_continue)
		parser->value = qd_json_c.json_tokener_parse_ex(parser->tokener, "", 1);
	cause = qd_json_c.json_tokener_get_error(parser->tokener);
	if (cause == json_tokener_success && end == text.length)
		return refuse_half_pairs(text, error);
	if (cause == json_tokener_error_depth)
		return qd_fail(error, QD_RC_BAD_DATA, "JSON is nested more than %d deep",
		               QD_JSON_DEPTH_MAX);
	if (cause == json_tokener_success)
		cause = json_tokener_error_parse_unexpected;
	return qd_fail(error, QD_RC_BAD_DATA, "it is not JSON: %s at byte %zu",
	               qd_json_c.json_tokener_error_desc(cause), end + 1);
}

static bool is_digit(char byte)
{
	return byte >= '0' && byte <= '9';
}

static bool is_in_number(char byte)
{
	return is_digit(byte) || byte == '.' || byte == 'e' || byte == 'E' || byte == '+' ||
	       byte == '-';
}

/* Counts members.  If there are long integers, it rewrites the JSON with .0 after each. */
static void survey(struct qd_json_parser *parser, struct qd_bytes json)
{
	struct qd_buffer *out = &parser->rewritten;
	const char *text = json.data;
	size_t copied = 0;

	for (size_t at = 0; at < json.length;) {
		size_t start = at++;
		bool is_integer = true;

		if (text[start] == '"') {
			while (at < json.length && text[at] != '"')
				at += text[at] == '\\' ? 2 : 1;
			at++;
		} else if (text[start] == ':') {
			parser->member_count++;
		} else if (is_in_number(text[start])) {
			for (; at < json.length && is_in_number(text[at]); at++)
				is_integer &= is_digit(text[at]);
			if (!is_integer || at - start <= SAFE_DIGITS_MAX)
				continue;
			qd_buffer_add(out, text + copied, at - copied);
			qd_buffer_add_text(out, ".0");
			copied = at;
		}
	}
	if (copied > 0)
		qd_buffer_add(out, text + copied, json.length - copied);
}

int qd_json_parse(struct qd_json_parser *parser, struct qd_bytes text, struct qd_error *error)
{
	struct qd_buffer *rewritten = &parser->rewritten;

	qd_buffer_clear(rewritten);
	parser->member_count = 0;
	if (parser->is_exact)
		survey(parser, text);
	if (rewritten->failed)
		return qd_fail_memory(error);
	if (rewritten->length == 0)
		return parse(parser, text, error);
	if (parse(parser, qd_buffer_bytes(rewritten), error) == 0)
		return 0;
	/* The text as it was given has the same fault, at the place to report. */
	(void)parse(parser, text, error);
	return error->reason;
}

void qd_json_parser_free(struct qd_json_parser *parser)
{
	if (parser->tokener) {
		qd_json_c.json_object_put(parser->value);
		qd_json_c.json_tokener_free(parser->tokener);
	}
	qd_buffer_free(&parser->rewritten);
	*parser = (struct qd_json_parser){ 0 };
}
