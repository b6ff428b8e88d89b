/*
 * copybooks.c - any copybook that is accepted can be listed, and reads and writes records safely.
 *
 * An input is a byte of choices, a copybook, a | and then a record or JSON.
 */
#include "fuzz.h"

#include "format/copybook_codec.h"
#include "format/json.h"

#define RECORD_BYTES_MAX 4096 /* longer ones only slow the search */

/* What is written is JSON, and the same bytes are fit for every other style. */
static void read_record(struct qd_codec *codec, struct qd_bytes record)
{
	struct qd_json_parser parser = { 0 };
	struct qd_buffer out = { 0 };
	size_t length;
	bool is_sound = ACCEPTS(qd_codec_decode(codec, record, QD_STYLE_JSON, &out, &error));

	REQUIRE(!is_sound || ACCEPTS(qd_json_parse(&parser, qd_buffer_bytes(&out), &error)));
	REQUIRE(ACCEPTS(qd_codec_decode(codec, record, QD_STYLE_XML, &out, &error)) == is_sound);
	REQUIRE(ACCEPTS(qd_codec_check(codec, record, &error)) == is_sound);
	if (ACCEPTS(qd_codec_measure(codec, record, &length, &error)))
		REQUIRE(length <= RECORD_BYTES_MAX);
	qd_json_parser_free(&parser);
	qd_buffer_free(&out);
}

static void read_fields(const struct qd_copybook *copybook, struct qd_codec *codec,
                        struct qd_bytes record)
{
	uint32_t last[QD_COPYBOOK_TABLES_MAX] = { 1 };
	struct qd_buffer text = { 0 };

	for (const struct qd_item *item = qd_copybook_root(copybook); item;
	     item = qd_item_following(item)) {
		struct qd_copybook_field field;
		struct qd_bytes bytes;

		qd_buffer_clear(&text);
		if (!ACCEPTS(qd_copybook_find(copybook, qd_item_path(item, last, &text), &field,
		                              &error)))
			continue;
		(void)ACCEPTS(
			qd_codec_decode_field(codec, record, &field, QD_STYLE_TEXT, &text, &error));
		if (ACCEPTS(qd_codec_locate(codec, record, &field, &bytes, &error)))
			qd_buffer_add(&text, bytes.data, bytes.length);
	}
	qd_buffer_free(&text);
}

static void convert(const struct qd_copybook *copybook, uint8_t choices, struct qd_bytes data)
{
	struct qd_buffer out = { 0 };
	struct qd_codec *codec;

	qd_copybook_list(copybook, &out);
	qd_copybook_csv_heading(copybook, &out);
	REQUIRE(ACCEPTS(
		qd_codec_open(copybook, choices & 1 ? 37 : 0, choices >> 1 & 3, &codec, &error)));
	read_record(codec, data);
	read_fields(copybook, codec, data);
	qd_buffer_clear(&out);
	if (ACCEPTS(qd_codec_encode(codec, data, &out, &error)))
		read_record(codec, qd_buffer_bytes(&out));
	qd_codec_close(codec);
	qd_buffer_free(&out);
}

FUZZ(SEED("\0"
          "01 R. 05 N PIC 9. 05 T OCCURS 0 TO 2 DEPENDING ON N. 10 A PIC S9V9 COMP-3."
          " 10 B PIC XX JUST. 05 E PIC $$9.9CR.|1\x01\x2d x $1.5CR"),
     SEED("\x09"
          "05 A PIC X(4) VALUE ALL 'a'. 88 Y VALUE 'y'. 05 REDEFINES A. 10 B COMP-1 SYNC."
          " 05 C PIC N OCCURS 2. 05 D PIC S9PP COMP.|{\"B\":1.5,\"C\":[\"c\"],\"D\":-1e2}"),
     SEED("\x12"
          "000100 01 R.\n000200*\n000300 05 A PIC S9(20) LEADING SEPARATE VALUE X'2\n"
          "000400-'0'.|{\"A\":12345678901234567890}"))
{
	struct qd_scanner scanner = qd_scanner_of(input.bytes.data, input.bytes.length);
	uint8_t choices = qd_scan_byte(&scanner);
	const uint8_t *bar = scanner.left > 0 ? memchr(scanner.at, '|', scanner.left) : NULL;
	struct qd_bytes source =
		qd_scan_bytes(&scanner, bar ? (size_t)(bar - scanner.at) : scanner.left);
	struct qd_copybook_options options = {
		.dialect = (choices & 0x08 ? QD_DIALECT_GNUCOBOL : 0) |
		           (choices & 0x10 ? QD_DIALECT_ACTUAL_SIZE : 0) |
		           (choices & 0x20 ? QD_DIALECT_DECIMAL_COMMA : 0) |
		           (choices & 0x40 ? QD_DIALECT_TIGHT_BINARY : 0),
	};
	struct qd_copybook *copybook;

	qd_scan_byte(&scanner);
	if (ACCEPTS(qd_copybook_parse("fuzz", source, &options, &copybook, &error)) &&
	    qd_copybook_root(copybook)->length <= RECORD_BYTES_MAX)
		convert(copybook, choices, qd_scan_bytes(&scanner, scanner.left));
	qd_copybook_free(copybook);
}
