/* json.c - load json-c, and turn its complaints into errors. */
#include "format/json.h"

#include "base/ascii.h"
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

static int fail_at(struct qd_json_parser *parser, struct qd_bytes text, size_t offset,
                   const char *cause, struct qd_error *error)
{
	parser->fault_line = 1;
	for (size_t i = 0; i < offset && i + 1 < text.length; i++)
		parser->fault_line += ((const char *)text.data)[i] == '\n';
	qd_error_set(error, QD_RC_BAD_DATA, "it is not JSON: %s at byte %zu", cause, offset + 1);
	if (offset < text.length)
		qd_error_show_character(error, (const uint8_t *)text.data + offset,
		                        text.length - offset);
	return QD_RC_BAD_DATA;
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
	return fail_at(parser, text, end, qd_json_c.json_tokener_error_desc(cause), error);
}

/* ---- The survey: a pass over the tokens, for what json-c does not tell ---- */

struct survey {
	const char *at;
	const char *end;
	bool string_has_nul; /* the latest does */
	const char *fault;   /* the first thing that is not JSON, at which it stops; or NULL */
};

static bool take_byte(struct survey *survey, char byte)
{
	bool is_there = survey->at < survey->end && *survey->at == byte;

	survey->at += is_there;
	return is_there;
}

static bool take_word(struct survey *survey, const char *word)
{
	size_t length = strlen(word);
	bool is_there = (size_t)(survey->end - survey->at) >= length &&
	                memcmp(survey->at, word, length) == 0;

	survey->at += is_there ? length : 0;
	return is_there;
}

static size_t take_digits(struct survey *survey)
{
	const char *start = survey->at;

	while (survey->at < survey->end && qd_is_digit(*survey->at))
		survey->at++;
	if (survey->at == start)
		survey->fault = "digit expected";
	return (size_t)(survey->at - start);
}

/* Returns whether it is an integer that json-c might cut. */
static bool take_number(struct survey *survey)
{
	const char *whole_end;
	size_t digits;

	(void)take_byte(survey, '-');
	digits = take_digits(survey);
	whole_end = survey->at;
	if (digits > 1 && *(whole_end - digits) == '0')
		survey->fault = "number with a leading zero";
	if (take_byte(survey, '.'))
		take_digits(survey);
	if (take_byte(survey, 'e') || take_byte(survey, 'E')) {
		(void)(take_byte(survey, '+') || take_byte(survey, '-'));
		take_digits(survey);
	}
	return survey->at == whole_end && digits > SAFE_DIGITS_MAX;
}

/* From after its opening quote. */
static void take_string(struct survey *survey)
{
	const char *at = survey->at;

	survey->string_has_nul = false;
	for (; at < survey->end && *at != '"' && (unsigned char)*at >= ' '; at++) {
		if (*at != '\\' || at + 1 == survey->end)
			continue;
		survey->string_has_nul |= survey->end - at >= ESCAPE_BYTES &&
		                          memcmp(at, "\\u0000", (size_t)ESCAPE_BYTES) == 0;
		at++;
	}
	survey->at = at;
	if (!take_byte(survey, '"') && at < survey->end)
		survey->fault = "control character in a string";
}

/* Returns as take_number does. */
static bool take_token(struct survey *survey, struct qd_json_parser *parser)
{
	char first = *survey->at;

	if (first == '-' || qd_is_digit(first))
		return take_number(survey);
	if (take_byte(survey, '"')) {
		take_string(survey);
	} else if (take_byte(survey, ':')) {
		parser->member_count++;
		if (survey->string_has_nul) /* json-c would cut the key there */
			survey->fault = "key with \\u0000";
	} else if (first != '\0' && strchr(",{}[] \t\r\n", first)) {
		survey->at++;
	} else if (!take_word(survey, "true") && !take_word(survey, "false") &&
	           !take_word(survey, "null")) {
		survey->fault = "unexpected character";
	}
	return false;
}

/* Counts members.  If there are long integers, it rewrites the JSON with .0 after each. */
static int take_survey(struct qd_json_parser *parser, struct qd_bytes json, struct qd_error *error)
{
	struct qd_buffer *out = &parser->rewritten;
	const char *text = json.data;
	struct survey survey = { text, text + json.length, .fault = NULL };
	const char *copied = text;

	while (survey.at < survey.end && !survey.fault) {
		if (!take_token(&survey, parser))
			continue;
		qd_buffer_add(out, copied, (size_t)(survey.at - copied));
		qd_buffer_add_text(out, ".0");
		copied = survey.at;
	}
	if (copied != text)
		qd_buffer_add(out, copied, (size_t)(survey.end - copied));
	if (survey.fault)
		return fail_at(parser, json, (size_t)(survey.at - text), survey.fault, error);
	return out->failed ? qd_fail_memory(error) : 0;
}

int qd_json_parse(struct qd_json_parser *parser, struct qd_bytes text, struct qd_error *error)
{
	struct qd_buffer *rewritten = &parser->rewritten;

	qd_buffer_clear(rewritten);
	parser->member_count = 0;
	parser->fault_line = 0;
	if (parser->is_exact && text.length > 0 && take_survey(parser, text, error) != 0)
		return error->reason;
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
