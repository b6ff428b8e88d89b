/* json_writer.c - append compact JSON to a buffer. */
#include "format/json_writer.h"

#include "format/base64.h"
#include "format/escape.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static bool is_plain(uint8_t byte)
{
	return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* True only if all eight bytes are plain: any other borrows or carries into a top bit. */
static bool are_plain(uint64_t word)
{
	uint64_t below_space = word - QD_EVERY_BYTE(' ');
	uint64_t above_tilde = word | (word + QD_EVERY_BYTE(1));
	uint64_t quote = (word ^ QD_EVERY_BYTE('"')) - QD_EVERY_BYTE(1);
	uint64_t backslash = (word ^ QD_EVERY_BYTE('\\')) - QD_EVERY_BYTE(1);

	return !((below_space | above_tilde | quote | backslash) & QD_EVERY_BYTE(0x80));
}

static size_t count_plain(const uint8_t *text, size_t left)
{
	size_t count = 0;

	while (left - count >= sizeof(uint64_t) && are_plain(qd_get_le64(text + count)))
		count += sizeof(uint64_t);
	while (count < left && is_plain(text[count]))
		count++;
	return count;
}

static void add_escape(struct qd_buffer *out, uint8_t code_point)
{
	static const char short_forms[] = {
		['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\',
	};

	qd_buffer_add_byte(out, '\\');
	if (code_point < sizeof(short_forms) && short_forms[code_point]) {
		qd_buffer_add(out, &short_forms[code_point], 1);
		return;
	}
	qd_buffer_add_text(out, "u00");
	qd_hex_encode(out, (struct qd_bytes){ &code_point, 1 });
}

/* Adds one character that is not plain, and returns how many bytes it had. */
static size_t add_special(struct qd_buffer *out, const uint8_t *text, size_t left)
{
	size_t length = qd_utf8_character_length(text, left);

	if (length == 0) {
		qd_buffer_add_text(out, "\\ufffd");
		return 1;
	}
	if (length == 1 || (text[0] == 0xc2 && text[1] < 0xa0))
		add_escape(out, text[length - 1]);
	else
		qd_buffer_add(out, text, length);
	return length;
}

static void add_quoted(struct qd_buffer *out, struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	qd_buffer_add_byte(out, '"');
	for (size_t at = 0; at < text.length;) {
		size_t count = count_plain(bytes + at, text.length - at);

		qd_buffer_add(out, bytes + at, count);
		at += count;
		if (at < text.length)
			at += add_special(out, bytes + at, text.length - at);
	}
	qd_buffer_add_byte(out, '"');
}

void qd_json_add_key(struct qd_json_writer *json, struct qd_bytes key)
{
	if (json->needs_comma)
		qd_buffer_add_byte(json->out, ',');
	add_quoted(json->out, key);
	qd_buffer_add_byte(json->out, ':');
	json->needs_comma = false;
}

static void begin_value(struct qd_json_writer *json, const char *key)
{
	if (key)
		qd_json_add_key(json, qd_bytes_of(key));
	else if (json->needs_comma)
		qd_buffer_add_byte(json->out, ',');
	json->needs_comma = true;
}

static void add_mark(struct qd_json_writer *json, uint8_t mark, bool needs_comma)
{
	qd_buffer_add_byte(json->out, mark);
	json->needs_comma = needs_comma;
}

void qd_json_begin_object(struct qd_json_writer *json, const char *key)
{
	begin_value(json, key);
	add_mark(json, '{', false);
}

void qd_json_end_object(struct qd_json_writer *json)
{
	add_mark(json, '}', true);
}

void qd_json_begin_array(struct qd_json_writer *json, const char *key)
{
	begin_value(json, key);
	add_mark(json, '[', false);
}

void qd_json_end_array(struct qd_json_writer *json)
{
	add_mark(json, ']', true);
}

void qd_json_end_line(struct qd_json_writer *json)
{
	add_mark(json, '\n', false);
}

void qd_json_add_raw(struct qd_json_writer *json, const char *key, struct qd_bytes value)
{
	begin_value(json, key);
	qd_buffer_add(json->out, value.data, value.length);
}

void qd_json_add_string(struct qd_json_writer *json, const char *key, struct qd_bytes text)
{
	begin_value(json, key);
	add_quoted(json->out, text);
}

void qd_json_add_text(struct qd_json_writer *json, const char *key, const char *text)
{
	qd_json_add_string(json, key, qd_bytes_of(text));
}

void qd_json_add_base64(struct qd_json_writer *json, const char *key, struct qd_bytes bytes)
{
	begin_value(json, key);
	qd_buffer_add_byte(json->out, '"');
	qd_base64_encode(json->out, bytes);
	qd_buffer_add_byte(json->out, '"');
}

static void add_digits(struct qd_buffer *out, uint64_t value)
{
	char digits[sizeof("18446744073709551615")];
	size_t start = sizeof(digits);

	do {
		digits[--start] = (char)('0' + value % 10);
		value /= 10;
	} while (value > 0);
	qd_buffer_add(out, digits + start, sizeof(digits) - start);
}

void qd_json_add_integer(struct qd_json_writer *json, const char *key, int64_t value)
{
	begin_value(json, key);
	if (value < 0)
		qd_buffer_add_byte(json->out, '-');
	add_digits(json->out, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void qd_json_add_unsigned(struct qd_json_writer *json, const char *key, uint64_t value)
{
	begin_value(json, key);
	add_digits(json->out, value);
}

void qd_json_add_boolean(struct qd_json_writer *json, const char *key, bool value)
{
	qd_json_add_raw(json, key, qd_bytes_of(value ? "true" : "false"));
}

void qd_json_add_null(struct qd_json_writer *json, const char *key)
{
	qd_json_add_raw(json, key, qd_bytes_of("null"));
}

void qd_json_add_real(struct qd_json_writer *json, const char *key, double value)
{
	char text[32];

	if (isnan(value)) {
		qd_json_add_text(json, key, "NaN");
		return;
	}
	if (isinf(value)) {
		qd_json_add_text(json, key, value < 0 ? "-Infinity" : "Infinity");
		return;
	}
	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		(void)snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	qd_json_add_raw(json, key, qd_bytes_of(text));
	if (!strpbrk(text, ".e"))
		qd_buffer_add_text(json->out, ".0");
}
