/* text_codecs.c - tests of escaping, base64 and the JSON writer. */
#include "check.h"

#include "format/base64.h"
#include "format/escape.h"
#include "format/json_writer.h"

#include <math.h>

static struct qd_buffer out;

static const char *escaped(const char *text)
{
	qd_buffer_clear(&out);
	qd_escape(&out, qd_bytes_of(text));
	return qd_buffer_text(&out);
}

static const char *quoted(struct qd_bytes text)
{
	struct qd_json_writer json = { .out = &out };

	qd_buffer_clear(&out);
	qd_json_add_string(&json, NULL, text);
	return qd_buffer_text(&out);
}

TEST(only_well_formed_utf8_is_valid)
{
	static const char *const malformed[] = {
		"\x80",         "\xc0\xaf",         "\xe0\x9f\xbf",     "\xed\xa0\x80",
		"\xe2\x82",     "\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "12345678\xff",
		"\xe2\x82\x41",
	};

	CHECK(qd_utf8_is_valid(qd_bytes_of("")));
	CHECK(qd_utf8_is_valid(qd_bytes_of("a long price in € or ¥ \xf4\x8f\xbf\xbf")));
	for (size_t i = 0; i < QD_COUNT_OF(malformed); i++)
		CHECK(!qd_utf8_is_valid(qd_bytes_of(malformed[i])));
}

TEST(escaping_leaves_no_control_character)
{
	CHECK_TEXT(escaped("\x1b[2J\x7f\t\r\n"), "\\x1b[2J\\x7f\\t\\r\\n");
	CHECK_TEXT(escaped("\xc2\x9b and \x9b"), "\\xc2\\x9b and \\x9b");
	CHECK_TEXT(escaped("Zoë \\ €"), "Zoë \\ €");
	qd_buffer_clear(&out);
	qd_escape_lines(&out, qd_bytes_of("a\tb\r\n"));
	CHECK_TEXT(qd_buffer_text(&out), "a\tb\\r\n");
}

TEST(base64_is_padded_on_the_way_out)
{
	qd_base64_encode(&out, qd_bytes_of("q"));
	qd_base64_encode(&out, qd_bytes_of("qd"));
	qd_base64_encode(&out, qd_bytes_of("\xfb\xff\xfe"));
	CHECK_TEXT(qd_buffer_text(&out), "cQ==cWQ=+//+");
}

TEST(base64_of_any_length_reads_back)
{
	struct qd_buffer text = { 0 };
	uint8_t bytes[256];

	for (size_t i = 0; i < sizeof(bytes); i++)
		bytes[i] = (uint8_t)(i * 167);
	for (size_t length = 0; length <= sizeof(bytes); length++) {
		struct qd_bytes original = { bytes, length };

		qd_buffer_clear(&text);
		qd_buffer_clear(&out);
		qd_base64_encode(&text, original);
		CHECK(qd_base64_decode(&out, qd_buffer_bytes(&text)));
		CHECK(qd_bytes_equal(qd_buffer_bytes(&out), original));
	}
	qd_buffer_free(&text);
}

TEST(what_is_not_base64_is_refused)
{
	static const char *const malformed[] = { "c", "cQ=", "cQ==cQ==", "c!Q=", "cWRl=" };

	for (size_t i = 0; i < QD_COUNT_OF(malformed); i++)
		CHECK(!qd_base64_decode(&out, qd_bytes_of(malformed[i])));
	CHECK(qd_base64_decode(&out, qd_bytes_of("cW\r\nQ")));
	CHECK_TEXT(qd_buffer_text(&out), "qd");
}

TEST(a_json_string_escapes_controls_and_replaces_bad_bytes)
{
	CHECK_TEXT(quoted(qd_bytes_of("\"\\\n\x01\x7f\xc2\x85é\xff")),
	           "\"\\\"\\\\\\n\\u0001\\u007f\\u0085é\\ufffd\"");
}

TEST(a_byte_is_escaped_alike_wherever_it_is_in_a_long_string)
{
	for (unsigned value = 0; value <= UINT8_MAX; value++) {
		uint8_t byte = (uint8_t)value;
		size_t alone = strlen(quoted((struct qd_bytes){ &byte, 1 }));

		for (size_t at = 0; at < 16; at++) {
			uint8_t text[] = "0123456789abcdef";

			text[at] = byte;
			CHECK_INT(strlen(quoted((struct qd_bytes){ text, 16 })), alone + 15);
		}
	}
}

TEST(json_values_nest_with_commas_between_them)
{
	struct qd_json_writer json = { .out = &out };

	qd_json_begin_object(&json, NULL);
	qd_json_add_integer(&json, "low", INT64_MIN);
	qd_json_begin_array(&json, "reals");
	qd_json_add_real(&json, NULL, 0.1);
	qd_json_add_real(&json, NULL, 0.1 + 0.2);
	qd_json_add_real(&json, NULL, 3);
	qd_json_add_real(&json, NULL, -INFINITY);
	qd_json_end_array(&json);
	qd_json_add_null(&json, "none");
	qd_json_end_object(&json);
	qd_json_end_line(&json);
	qd_json_add_boolean(&json, NULL, true);
	CHECK_TEXT(qd_buffer_text(&out),
	           "{\"low\":-9223372036854775808,"
	           "\"reals\":[0.1,0.30000000000000004,3.0,\"-Infinity\"],\"none\":null}\ntrue");
}
