/* escape.c - tell UTF-8 from other bytes, and make any bytes safe to show on a terminal. */
#include "format/escape.h"

#define HIGH_BITS UINT64_C(0x8080808080808080)

size_t qd_utf8_character_length(const uint8_t *text, size_t left)
{
	if (left == 0)
		return 0;
	uint8_t lead = text[0];
	if (lead < 0x80)
		return 1;
	if (lead < 0xc2 || lead > 0xf4)
		return 0;

	size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
	/* The second byte's range rules out overlong forms, surrogates and all past U+10FFFF. */
	uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
	uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
	if (left < length || text[1] < lowest || text[1] > highest)
		return 0;
	for (size_t i = 2; i < length; i++)
		if ((text[i] & 0xc0) != 0x80)
			return 0;
	return length;
}

bool qd_utf8_is_valid(struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	for (size_t at = 0; at < text.length;) {
		size_t left = text.length - at;

		if (left >= sizeof(uint64_t) && !(qd_get_le64(bytes + at) & HIGH_BITS)) {
			at += sizeof(uint64_t);
			continue;
		}
		size_t length = qd_utf8_character_length(bytes + at, left);
		if (length == 0)
			return false;
		at += length;
	}
	return true;
}

void qd_error_show_character(struct qd_error *error, const uint8_t *text, size_t left)
{
	size_t length = qd_utf8_character_length(text, left);

	if (length > 1)
		qd_error_append(error, " (at '%.*s')", (int)length, (const char *)text);
}

static void add_hex(struct qd_buffer *out, struct qd_bytes bytes, const char *digits)
{
	const uint8_t *from = bytes.data;
	char *to = qd_buffer_extend(out, 2 * bytes.length);

	for (size_t i = 0; to && i < bytes.length; i++) {
		*to++ = digits[from[i] >> 4];
		*to++ = digits[from[i] & 0x0f];
	}
}

void qd_hex_encode(struct qd_buffer *out, struct qd_bytes bytes)
{
	add_hex(out, bytes, "0123456789abcdef");
}

void qd_hex_encode_upper(struct qd_buffer *out, struct qd_bytes bytes)
{
	add_hex(out, bytes, "0123456789ABCDEF");
}

static bool is_control(const uint8_t *character, size_t length)
{
	if (length == 1)
		return character[0] < ' ' || character[0] == 0x7f;
	return character[0] == 0xc2 && character[1] < 0xa0;
}

static void add_escaped_byte(struct qd_buffer *out, uint8_t byte, bool keep_layout)
{
	if (keep_layout && (byte == '\t' || byte == '\n')) {
		qd_buffer_add_byte(out, byte);
	} else if (byte == '\t') {
		qd_buffer_add_text(out, "\\t");
	} else if (byte == '\n') {
		qd_buffer_add_text(out, "\\n");
	} else if (byte == '\r') {
		qd_buffer_add_text(out, "\\r");
	} else {
		qd_buffer_add_text(out, "\\x");
		qd_hex_encode(out, (struct qd_bytes){ &byte, 1 });
	}
}

static void escape(struct qd_buffer *out, struct qd_bytes text, bool keep_layout)
{
	const uint8_t *bytes = text.data;

	for (size_t at = 0; at < text.length;) {
		size_t length = qd_utf8_character_length(bytes + at, text.length - at);

		if (length == 0 || is_control(bytes + at, length)) {
			add_escaped_byte(out, bytes[at], keep_layout);
			at++;
		} else {
			qd_buffer_add(out, bytes + at, length);
			at += length;
		}
	}
}

void qd_escape(struct qd_buffer *out, struct qd_bytes text)
{
	escape(out, text, false);
}

void qd_escape_lines(struct qd_buffer *out, struct qd_bytes text)
{
	escape(out, text, true);
}
