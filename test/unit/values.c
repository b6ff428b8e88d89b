/* values.c - durations, times, ids, numbers, framings, code pages and fields, to and from text. */
#include "check.h"

#include "format/ccsid.h"
#include "format/duration.h"
#include "format/fields.h"
#include "format/framing.h"
#include "format/id.h"
#include "format/number.h"
#include "format/property.h"
#include "format/timestamp.h"

#define NOW_MS 1930833000000 /* 2031-03-09T14:30:00Z */

TEST(durations_are_read_and_written_back)
{
	static const struct {
		const char *text;
		int64_t ms;
		const char *written;
	} cases[] = {
		{ "0", 0, "0s" },
		{ "30", 30000, "30s" },
		{ "250ms", 250, "250ms" },
		{ "1H30m", 5400000, "1h30m" },
		{ "1.5d", 129600000, "1d12h" },
		{ "2w1ms", 1209600001, "14d1ms" },
		{ ".0001s", 1, "1ms" },
	};
	char text[QD_DURATION_TEXT_BYTES];
	int64_t ms;

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		CHECK_OK(qd_duration_parse(cases[i].text, &ms, &error));
		CHECK_INT(ms, cases[i].ms);
		CHECK_TEXT(qd_duration_format(ms, text), cases[i].written);
	}
}

TEST(a_doubtful_or_huge_duration_is_refused)
{
	static const char *const texts[] = {
		"",     "s",    "-1", "1 s",    "1h30",
		"1m1h", "1s1s", "1y", "36526d", "99999999999999999999999w",
	};
	int64_t ms;

	for (size_t i = 0; i < QD_COUNT_OF(texts); i++)
		CHECK_REASON(qd_duration_parse(texts[i], &ms, &error), QD_RC_BAD_DATA);
}

static void check_time(const char *text, const char *expected)
{
	char written[QD_TIMESTAMP_TEXT_BYTES];
	int64_t ms;

	CHECK_OK(qd_timestamp_parse(text, NULL, NOW_MS, &ms, &error));
	CHECK_TEXT(qd_timestamp_format(ms, written), expected);
}

TEST(times_are_read_in_every_form)
{
	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	check_time("2031-03-09T14:30:00.2509z", "2031-03-09T14:30:00.250Z");
	check_time("2031-03-09 14:30-05:30", "2031-03-09T20:00:00.000Z");
	check_time("2031-03-09", "2031-03-08T23:00:00.000Z");
	check_time("2031-07-01 12:00", "2031-07-01T10:00:00.000Z");
	check_time("1969-12-31T23:59:59.999Z", "1969-12-31T23:59:59.999Z");
	check_time("@1930833000.5", "2031-03-09T14:30:00.500Z");
	check_time("1h30m ago", "2031-03-09T13:00:00.000Z");
	check_time("now", "2031-03-09T14:30:00.000Z");
}

TEST(a_time_that_does_not_exist_or_exists_twice_is_refused)
{
	static const char *const cases[][2] = {
		{ "2031-03-30 02:30", "is skipped" }, { "2031-10-26 02:30", "happens twice" },
		{ "2031-02-29", "is not a time" },    { "2031-03-09 24:00", "is not a time" },
		{ "09/03/2031", "is not a time" },    { "@99999999999999999999", "is not a time" },
	};
	int64_t ms;

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		CHECK_REASON(qd_timestamp_parse(cases[i][0], NULL, 0, &ms, &error), QD_RC_BAD_DATA);
		CHECK_CONTAINS(error.text, cases[i][1]);
	}
	CHECK_REASON(qd_timestamp_parse_rfc3339("2031-03-09 14:30", &ms, &error), QD_RC_BAD_DATA);
}

TEST(a_named_zone_is_used_and_then_forgotten)
{
	int64_t ms;

	setenv("TZ", "EST5", 1);
	CHECK_OK(qd_timestamp_parse("2031-03-09 14:30", "UTC", 0, &ms, &error));
	CHECK_INT(ms, NOW_MS);
	CHECK_TEXT(getenv("TZ"), "EST5");
	CHECK_REASON(qd_timestamp_parse("now", "Europe/Atlantis", 0, &ms, &error), QD_RC_BAD_DATA);
}

TEST(an_id_is_written_as_text_only_if_that_reads_back)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "twenty-four bytes, exact", "twenty-four bytes, exact" },
		{ "0X6F6b", "ok" },
		{ "0x0061", "0x006100000000000000000000000000000000000000000000" },
		{ "0x3078", "0x307800000000000000000000000000000000000000000000" },
	};
	static const char *const refused[] = { "twenty-five bytes, too much", "0x1", "0xgg" };
	char text[QD_ID_TEXT_BYTES];
	struct qd_id id;

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		memset(&id, 1, sizeof(id));
		CHECK_OK(qd_id_parse(qd_bytes_of(cases[i][0]), &id, &error));
		CHECK_TEXT(qd_id_format(&id, text), cases[i][1]);
	}
	for (size_t i = 0; i < QD_COUNT_OF(refused); i++)
		CHECK_REASON(qd_id_parse(qd_bytes_of(refused[i]), &id, &error), QD_RC_BAD_DATA);
}

TEST(numbers_are_read_strictly)
{
	static const char *const refused[] = { "", "-", " 1", "1 ", "1x", "1e999" };
	int64_t integer;
	double real;

	CHECK(qd_integer_parse("-9223372036854775808", &integer) && integer == INT64_MIN);
	CHECK(!qd_integer_parse("9223372036854775808", &integer));
	CHECK(qd_real_parse("-2.5e1", &real) && real == -25);
	for (size_t i = 0; i < QD_COUNT_OF(refused); i++)
		CHECK(!qd_integer_parse(refused[i], &integer) && !qd_real_parse(refused[i], &real));
}

TEST(a_float32_is_rounded_and_must_fit)
{
	struct qd_property property = { .type = QD_TYPE_FLOAT32 };

	CHECK_OK(qd_property_value_parse((char[]){ "0.1" }, &property, &error));
	CHECK(property.real == (double)0.1F);
	CHECK_OK(qd_property_value_parse((char[]){ "3.4028235e38" }, &property, &error));
	CHECK_REASON(qd_property_value_parse((char[]){ "1e39" }, &property, &error),
	             QD_RC_BAD_DATA);
}

TEST(framings_are_named_in_any_case)
{
	static const char *const refused[] = { "csv", "fixed", "fixed:0", "fixed:104857601" };
	struct qd_framing framing;

	CHECK_OK(qd_framing_parse("JSONL", &framing, &error));
	CHECK_INT(framing.kind, QD_FRAMING_JSONL);
	CHECK_OK(qd_framing_parse("Fixed:80", &framing, &error));
	CHECK(framing.kind == QD_FRAMING_FIXED && framing.record_bytes == 80);
	for (size_t i = 0; i < QD_COUNT_OF(refused); i++)
		CHECK_REASON(qd_framing_parse(refused[i], &framing, &error), QD_RC_USAGE);
}

TEST(a_conversion_substitutes_nothing)
{
	struct qd_converter converter = { 0 };
	struct qd_buffer out = { 0 };

	CHECK_OK(qd_convert(&converter, QD_CCSID_UTF8, 37, qd_bytes_of("A1"), &out, &error));
	CHECK_REASON(qd_convert(&converter, QD_CCSID_UTF8, 37, qd_bytes_of("5 €"), &out, &error),
	             QD_RC_NOT_CONVERTED);
	CHECK_CONTAINS(error.text, "byte 3");
	CHECK_BYTES(qd_buffer_bytes(&out), "\xc1\xf1");
	CHECK_REASON(qd_convert(&converter, 2, 37, qd_bytes_of("A"), &out, &error),
	             QD_RC_SOURCE_CCSID_ERROR);
	CHECK_REASON(qd_ccsid_check(2, &error), QD_RC_TARGET_CCSID_ERROR);
	qd_converter_close(&converter);
	qd_buffer_free(&out);
}

TEST(code_pages_fall_into_families)
{
	CHECK_INT(qd_ccsid_family(819), QD_CCSID_ASCII);
	CHECK_INT(qd_ccsid_family(2), QD_CCSID_ASCII);
	CHECK_INT(qd_ccsid_family(1047), QD_CCSID_EBCDIC);
	CHECK_INT(qd_ccsid_family(13488), QD_CCSID_WIDE);
}

TEST(a_field_of_the_message_comes_before_a_dead_letters_of_that_name)
{
	struct qd_descriptor descriptor = { .put_appl_type = 6, .dead_letter = { 2053, "FULL" } };
	struct qd_message message = { .descriptor = &descriptor, .commit_time_ns = 5000000 };

	CHECK_INT(qd_field_number(qd_field_find("put_appl_type"), &message), 6);
	CHECK_INT(qd_field_number(qd_field_find("dead_letter.put_appl_type"), &message), 0);
	CHECK_INT(qd_field_number(qd_field_find("commit_time"), &message), 5);
	CHECK_BYTES(qd_field_bytes(qd_field_find("dest"), &message), "FULL");
	CHECK(!qd_field_find("dead_letter.priority"));
}
