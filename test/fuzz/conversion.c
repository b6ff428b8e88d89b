/*
 * conversion.c - what MQGET converts and MQPUT takes apart.  An input's first byte picks its
 * format. A change of byte order keeps the length, and a conversion that fails loses nothing.
 */
#include "fuzz.h"

#include "format/mq_convert.h"
#include "format/mq_header.h"

#define BIG_ENDIAN_ENCODING 273
#define EBCDIC 500
#define WORD(low) low "\0\0\0"
#define UTF8_CONTENT(format) "\x22\2\0\0\xb8\4\0\0" format
#define BLANKS_48 "                                                "

static const char formats[][8] = { "MQHRF2", "MQEVENT", "MQDEAD", "MQHMDE",
	                           "MQXMIT", "MQTRIG",  "MQSTR" };

static void convert(struct qd_descriptor descriptor, struct qd_bytes data, int32_t ccsid)
{
	static struct qd_converter converter;
	const struct qd_representation target = { BIG_ENDIAN_ENCODING, ccsid };
	struct qd_buffer out = { 0 };
	bool is_whole = ACCEPTS(qd_mq_convert(&converter, &descriptor, target, data, &out, &error));

	if (descriptor.encoding != BIG_ENDIAN_ENCODING)
		REQUIRE((!is_whole || data.length == 0) &&
		        qd_bytes_equal(qd_buffer_bytes(&out), data));
	if (!is_whole)
		REQUIRE(out.length == data.length);
	qd_buffer_free(&out);
}

static void take_apart(struct qd_descriptor descriptor, struct qd_bytes data)
{
	struct qd_message message = { .body = data, .descriptor = &descriptor };
	struct qd_rfh2_reader folders = { 0 };
	struct qd_buffer headers = { 0 };
	struct qd_descriptor outer;

	REQUIRE(ACCEPTS(qd_mq_headers_take(&message, &descriptor, 0, &folders, &error)));
	REQUIRE(message.body.length <= data.length);
	REQUIRE(ACCEPTS(qd_mq_headers_add(&message, 0, &outer, &headers, &error)));
	qd_buffer_free(&headers);
	qd_rfh2_reader_free(&folders);
}

FUZZ(SEED("\0RFH " WORD("\2") WORD("\x60") UTF8_CONTENT("MQSTR   ")
                  WORD("\0") "\xb8\4\0\0" WORD("\x18") "<jms><Dst>q</Dst></jms> " WORD(
			  "\x1c") "<mqps><Top>ab</Top></mqps>  Gr\xc3\xbc\xc3\x9f"),
     SEED("\1" WORD("\7") WORD("\x24") WORD("\1") WORD("\x2c") WORD("\1") WORD("\1") WORD("\1")
                  WORD("\5") WORD("\2") WORD("\x14") WORD("\x10") WORD("\1") WORD("\1") WORD("\4")
                          WORD("\x18") WORD("\1") WORD("\0") WORD("\3") "\xc3\xbc  " WORD("\x17")
                                  WORD("\x18") WORD("\1") WORD("\0") "12345678"),
     SEED("\2DLH " WORD("\1") WORD("\5") BLANKS_48 BLANKS_48 UTF8_CONTENT("MQHMDE  ")
                  WORD("\6") "\xc3\xbc                          2031030914300025"
                             "MDE " WORD("\2") WORD("\x48") UTF8_CONTENT("        ") WORD("\0")
                                     BLANKS_48))
{
	const uint8_t *first = input.bytes.data;
	struct qd_descriptor descriptor;
	struct qd_bytes data;

	if (input.bytes.length == 0)
		return;
	data = (struct qd_bytes){ first + 1, input.bytes.length - 1 };
	qd_descriptor_init(&descriptor);
	memcpy(descriptor.format, formats[*first % QD_COUNT_OF(formats)], sizeof(formats[0]));
	descriptor.ccsid = QD_CCSID_UTF8;
	convert(descriptor, data, QD_CCSID_UTF8);
	convert(descriptor, data, EBCDIC);
	take_apart(descriptor, data);
}
