/* copybook_codec.c - known bytes give known values, and what does not fit is refused by name. */
#include "copybook.h"

#include "format/escape.h"

#define EBCDIC 37

static const char *encoded(const char *json)
{
	static struct qd_buffer hex;

	qd_buffer_clear(&hex);
	if (encode(json) != 0) {
		CHECK_INT(out.length, 0);
		return error.text;
	}
	qd_hex_encode(&hex, qd_buffer_bytes(&out));
	return qd_buffer_text(&hex);
}

static const char *encoded_text(const char *json)
{
	return encode(json) == 0 ? qd_buffer_text(&out) : error.text;
}

struct field_case {
	const char *clauses;
	const char *dialect;
	int32_t ccsid;
	const char *hex;
	const char *json;
};

static const char *with(const char *format, const char *text)
{
	static char whole[256];

	snprintf(whole, sizeof(whole), format, text);
	return whole;
}

static const char *decoded_field(const struct field_case *field)
{
	uint8_t bytes[64];
	size_t length = strlen(field->hex) / 2;

	use(with("01 A %s.", field->clauses), field->dialect, field->ccsid);
	for (size_t i = 0; i < length; i++)
		bytes[i] = (uint8_t)strtoul(with("%.2s", field->hex + 2 * i), NULL, 16);
	return decoded((struct qd_bytes){ bytes, length });
}

TEST(bytes_and_values_match_both_ways)
{
	static const struct field_case cases[] = {
		{ "PIC S9(3)V9", "", EBCDIC, "f0f1f2d3", "-12.3" },
		{ "PIC S9(3)V9", "", 273, "f0f1f2c0", "12.0" },
		{ "PIC S9(3)V9", "ebcdic-sign", 0, "3031324c", "-12.3" },
		{ "PIC S9(3)V9 LEADING", "", EBCDIC, "d0f1f2f3", "-12.3" },
		{ "PIC S9 TRAILING SEPARATE", "", EBCDIC, "f160", "-1" },
		{ "PIC 99", "", EBCDIC, "4040", "null" },
		{ "PIC 9(3)PP COMP-3", "", 0, "123f", "12300" },
		{ "PIC SVPP9 COMP-3", "", 0, "5d", "-0.005" },
		{ "PIC S9(3)V9 COMP", "", 0, "ff85", "-12.3" },
		{ "PIC S9(4) COMP", "full-binary", 0, "8000", "-32768" },
		{ "PIC S9(4) COMP-5", "", EBCDIC, "7fff", "32767" },
		{ "PIC 9(18) COMP-5", "big-endian", 0, "ffffffffffffffff", "18446744073709551615" },
		{ "PIC 9(4) COMP", "little-endian", 0, "0100", "1" },
		{ "PIC S9(20) COMP", "", 0, "ff0000000000000000", "-18446744073709551616" },
		{ "COMP-1", "", EBCDIC, "c276a000", "-118.625" },
		{ "COMP-1", "", EBCDIC, "4019999a", "0.1" },
		{ "COMP-2", "", EBCDIC, "4110000000000000", "1" },
		{ "COMP-1", "ieee-float", EBCDIC, "3dcccccd", "0.1" },
		{ "COMP-2", "big-endian", 0, "fff0000000000000", "\"-Infinity\"" },
		{ "PIC Z.ZZ9,99", "decimal-comma", 0, "312e3233342c3530", "1234.50" },
		{ "PIC S9.9", "", EBCDIC, "f14bd2", "-1.2" },
		{ "PIC ZZ9", "", 0, "202020", "null" },
		{ "PIC X(3)", "", 1140, "9f7f40", "\"\xe2\x82\xac\\\"\"" },
		{ "PIC X(5)", "", 930, "0e45620f40", "\"\xe6\x97\xa5\"" },
		{ "PIC X(3)", "", 819, "ff0041", "\"\xc3\xbf\\u0000A\"" },
		{ "PIC N(2)", "", EBCDIC, "20ac0020", "\"\xe2\x82\xac\"" },
	};

	for (const struct field_case *field = cases; field < cases + QD_COUNT_OF(cases); field++) {
		const char *json = decoded_field(field);

		CHECK_TEXT(json, with("{\"A\":%s}", field->json));
		CHECK_TEXT(encoded(with("{\"A\":%s}", field->json)), field->hex);
	}
}

TEST(other_spellings_are_read_and_bad_bytes_are_named)
{
	static const struct field_case cases[] = {
		{ "PIC S9 COMP-3", "", 0, "1b", ":-1}" },
		{ "PIC S9 COMP-3", "", 0, "1f", ":1}" },
		{ "PIC S9V9 COMP-3", "", 0, "000d", ":0.0}" },
		{ "PIC S99 COMP-3", "", 0, "0000", ":null}" },
		{ "PIC 999", "", 0, "202037", ":7}" },
		{ "PIC X(3)", "", 0, "200041", ":\" \\u0000A\"}" },
		{ "PIC X(12)", "", EBCDIC, "c10040000040404000404040", ":\"A\"}" },
		{ "PIC 999", "", 0, "312037", "A at offset 0: '1 7' has a bad digit" },
		{ "PIC 999", "", 0, "313241", "'12A' has a bad digit" },
		{ "PIC S999", "", EBCDIC, "f1c2f3", "'1B3' has a bad digit" },
		{ "PIC 99", "", EBCDIC, "f1d2", "is negative, and its picture has no sign" },
		{ "PIC S9 LEADING SEPARATE", "", 0, "2031", "lacks its + or -" },
		{ "PIC S999 COMP-3", "", 0, "1234", "0x1234 has a bad sign" },
		{ "PIC S99 COMP-3", "", 0, "123c", "has more digits than its picture" },
		{ "PIC Z9.99", "", 0, "312e323334", "'1.234' does not follow its picture" },
		{ "PIC 9CR", "", 0, "314320", "does not follow its picture" },
		{ "PIC XX", "", 0, "41e9", "0x41e9 is not UTF-8; name the code page" },
		{ "PIC XX", "", 0, "41", "the record ends too soon, after 1 bytes" },
		{ "PIC XX", "", 0, "414220", "it has 3 bytes, but its fields end after 2" },
	};

	for (const struct field_case *field = cases; field < cases + QD_COUNT_OF(cases); field++)
		CHECK_CONTAINS(decoded_field(field), field->json);
}

TEST(nothing_is_cut_or_rounded_to_fit)
{
	static const char *const cases[][3] = {
		{ "PIC 9(3)V9", "1.2e1", "30313230" },
		{ "PIC 9(3)V9", "\"+012.500\"", "30313235" },
		{ "PIC 9", "-0.0", "30" },
		{ "PIC 999", "1000", "A: '1000' is too great (the field is zoned 9(3))" },
		{ "PIC 9(20)", "184467440737095516160", "is too great" },
		{ "PIC 999", "1e99999999999999999999", "is too great" },
		{ "PIC 9V9", "0.05", "would have to be rounded" },
		{ "PIC 9PP", "150", "would have to be rounded" },
		{ "PIC 9 COMP-3", "-1", "is negative" },
		{ "PIC S9(4) COMP", "10000", "is too great" },
		{ "PIC S9(4) COMP-5", "32768", "is too great" },
		{ "PIC S9(4) COMP-5", "-32769", "is too great" },
		{ "PIC 9(4) COMP", "null", "cannot be null" },
		{ "COMP-1", "1e39", "is too great" },
		{ "COMP-1", "1e-60", "is too near to zero" },
		{ "PIC 9", "\"\"", "is not a number" },
		{ "PIC 9", "true", "it must be a number" },
		{ "PIC X", "7", "it must be a string" },
		{ "PIC XX", "\"\xc3\xa9t\"", "the text takes 3 bytes, and the field has 2" },
		{ "PIC X OCCURS 1", "[\"a\",\"b\"]", "A: it has 2 entries, and room for 1" },
		{ "PIC X OCCURS 2", "[\"a\",3]", "A(2): it must be a string" },
		{ "PIC X", "\"a\",\"a\":\"b\"", "A is given twice" },
		{ "PIC X", "\"a\",\"A\":\"b\"", "has the same key twice" },
	};

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		use(with("01 A %s.", cases[i][0]), "", 0);
		CHECK_CONTAINS(encoded(with("{\"A\":%s}", cases[i][1])), cases[i][2]);
	}
	use("01 A PIC X.", "", EBCDIC);
	CHECK_CONTAINS(encoded("{\"A\":\"\xe2\x82\xac\"}"), "that the records' code page lacks");
}

TEST(what_is_not_given_gets_its_value_or_blanks_or_zero)
{
	static const char source[] =
		"01 PAY. 05 A PIC XX. 05 B PIC 99. 05 PIC XXX VALUE ALL '-='. 05 C PIC 9V9 VALUE 1.5."
		" 05 G VALUE X'2E2E'. 10 D PIC X. 10 EVEN PIC X. 05 F PIC XX VALUE ZEROES.";

	use(source, "", 0);
	CHECK_TEXT(encoded_text("{}"), "  00-=-15..00");
	CHECK_TEXT(encoded_text("{\"g\":{\"even\":\"e\"},\"b\":null,\"a\":\"x\"}"),
	           "x   -=-15.e00");
	CHECK_TEXT(encoded("{\"G\":{\"EVAN\":1}}"),
	           "G: there is no field \"EVAN\"; did you mean EVEN?");
	CHECK_CONTAINS(encoded("{\"EVEN\":1}"), "keys nest as groups do, and this one is G.EVEN");
	CHECK_CONTAINS(encoded("{\"PAY\":{}}"), "the keys start below level 01");
	CHECK_TEXT(encoded("[]"), "it must be a JSON object");
	use(source, "require-all", 0);
	CHECK_TEXT(encoded("{\"A\":\"\"}"), "B: it is missing");
}

TEST(one_view_must_make_sense_and_all_that_are_given_must_agree)
{
	use("01 R. 05 T PIC XX. 05 B REDEFINES T PIC 9(4) COMP. 05 Z REDEFINES T PIC 99.", "", 0);
	CHECK_TEXT(decoded(BYTES("A\0")), "{\"T\":\"A\",\"B\":16640,\"Z\":null}");
	CHECK_TEXT(encoded("{\"T\":\"A\",\"B\":16640,\"Z\":null}"), "4100");
	CHECK_TEXT(encoded("{\"Z\":7}"), "3037");
	CHECK_CONTAINS(encoded("{\"B\":16640}"), "is too great");
	CHECK_CONTAINS(encoded("{\"T\":\"07\",\"Z\":8}"), "disagrees with another view");
	use("01 R. 05 Z PIC 99. 05 G REDEFINES Z. 10 N PIC 9 OCCURS 2.", "", 0);
	CHECK_TEXT(decoded(BYTES("1x")), "Z at offset 0: '1x' has a bad digit");
	use("01 R. 05 LONG PIC X(4). 05 SHORT REDEFINES LONG PIC XX.", "", 0);
	CHECK_TEXT(decoded(BYTES("ab")), "{\"LONG\":null,\"SHORT\":\"ab\"}");
	CHECK_CONTAINS(decoded(BYTES("a")), "the record ends too soon");
}

static const char orders[] = "01 R. 05 H. 10 N PIC 9. 05 BOX OCCURS 1 TO 2 DEPENDING ON N OF H."
			     " 10 N PIC 9. 10 ITEM PIC X OCCURS 3 DEPENDING ON N."
			     " 10 SEAL PIC X. 05 TOTAL PIC 9V9.";

TEST(counters_and_their_tables_must_agree)
{
	use(orders, "", 0);
	CHECK_TEXT(encoded_text("{\"BOX\":[{\"ITEM\":[\"a\"]},{\"SEAL\":\"s\"}]}"), "21a 0s00");
	CHECK_TEXT(encoded("{\"BOX\":[{\"N\":2,\"ITEM\":[\"a\"]}]}"),
	           "BOX(1).ITEM: it has 1 entry, but N says otherwise");
	CHECK_TEXT(encoded("{}"), "BOX: it has 0 entries, and needs at least 1");
	CHECK_TEXT(decoded(BYTES("20s4s00")), "BOX(2).N at offset 3: '4' is not a count that its "
	                                      "table allows (ITEM occurs 0 to 3 times)");
	CHECK_TEXT(decoded(BYTES("10s00?")), "it has 6 bytes, but its fields end after 5");
}

TEST(xml_shows_in_hex_what_it_cannot_hold)
{
	use("01 :P:-R. 05 1ST PIC X(3). 05 B PIC X(3).", "", 0);
	CHECK_TEXT(decoded_as(BYTES("a\1 a\nb"), QD_STYLE_XML),
	           "<_P_-R><_1ST><hex>610120</hex></_1ST><B>a&#10;b</B></_P_-R>");
}

/* ---- One field ---- */

static const char *shown(struct qd_bytes record, const struct qd_copybook_field *field,
                         enum qd_style style)
{
	qd_buffer_clear(&out);
	return qd_codec_decode_field(codec, record, field, style, &out, &error) == 0
	               ? qd_buffer_text(&out)
	               : error.text;
}

static const char *found(const char *record, const char *path, enum qd_style style)
{
	struct qd_copybook_field field;

	return qd_copybook_find(copybook, path, &field, &error) == 0
	               ? shown(qd_bytes_of(record), &field, style)
	               : error.text;
}

TEST(a_field_is_found_by_its_path_wherever_the_tables_have_moved_it)
{
	static const char record[] = "21as2b<t15";
	struct qd_copybook_field field;
	struct qd_bytes bytes;

	use(orders, "", 0);
	CHECK_TEXT(found(record, "total", QD_STYLE_JSON), "1.5");
	CHECK_TEXT(found(record, "N", QD_STYLE_JSON), "2");
	CHECK_TEXT(found(record, "R.BOX(2).ITEM(2)", QD_STYLE_JSON), "\"<\"");
	CHECK_TEXT(found(record, "BOX(2).ITEM(2)", QD_STYLE_XML), "&lt;");
	CHECK_TEXT(found(record, "BOX(2).ITEM(2)", QD_STYLE_TEXT), "<");
	CHECK_TEXT(found(record, "BOX(1).ITEM(2)", QD_STYLE_JSON), "null");
	CHECK_TEXT(found(record, "BOX(2).ITEM", QD_STYLE_TEXT), "[\"b\",\"<\"]");
	CHECK_TEXT(found(record, "BOX(1)", QD_STYLE_XML), "<N>1</N><ITEM>a</ITEM><SEAL>s</SEAL>");
	CHECK_TEXT(found(record, "SEAL", QD_STYLE_JSON), "R has no field SEAL; it has BOX(1).SEAL");
	CHECK_CONTAINS(found(record, "BOX(3)", QD_STYLE_JSON), "has no field");
	CHECK_CONTAINS(found(record, "BOX(", QD_STYLE_JSON), "is not a path");
	CHECK_CONTAINS(found("10s", "TOTAL", QD_STYLE_JSON), "the record ends too soon");
	CHECK_OK(qd_copybook_find(copybook, "BOX(2)", &field, &error));
	CHECK_OK(qd_codec_locate(codec, BYTES(record), &field, &bytes, &error));
	CHECK_BYTES(bytes, "2b<t");
	use("01 R. 05 A. 10 X PIC X. 05 B. 10 X PIC X.", "", 0);
	CHECK_CONTAINS(found("ab", "X", QD_STYLE_TEXT), "2 fields fit X");
	CHECK_TEXT(found("ab", "B.X", QD_STYLE_TEXT), "b");
}

static const char *described(struct qd_field_description description)
{
	struct qd_copybook_field field;

	forget_copybook();
	if (qd_copybook_describe(&description, &copybook, &field, &error) != 0)
		return error.text;
	CHECK_OK(qd_codec_open(copybook, 0, 0, &codec, &error));
	return shown(BYTES("12s\x12\x3d\xff\xfe"), &field, QD_STYLE_JSON);
}

TEST(a_field_needs_no_copybook)
{
	static const struct {
		struct qd_field_description description;
		const char *expected;
	} cases[] = {
		{ { 1, 2, NULL, 0, 0 }, "\"2s\"" },
		{ { 0, 3, "zoned", 1, 0 }, "-12.3" },
		{ { 3, 2, "packed", 2, 0 }, "-1.23" },
		{ { 3, 0, "S9V99 COMP-3", 0, 0 }, "-1.23" },
		{ { 5, 2, "binary", 0, 0 }, "-2" },
		{ { 4, 3, "unsigned", 0, 0 }, "4063230" },
		{ { 6, 2, "text", 0, 0 }, "the record ends too soon" },
		{ { 0, 3, "float", 0, 0 }, "takes 8 bytes, not 3" },
		{ { 0, 3, "decimal", 0, 0 }, "is not a type" },
	};

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++)
		CHECK_CONTAINS(described(cases[i].description), cases[i].expected);
}
