/* conversion.c - MQGMO_CONVERT: text, headers, triggers and events. */
#include "program.h"

#define EBCDIC 500
#define LATIN_1 819
#define UTF_8 1208

#define CONVERTING_GET(queue, options, encoding, ccsid, room)                                      \
	PREPARED_GET((prepare_conversion(options, encoding, ccsid), queue), room)
#define CONVERTED(queue, encoding, ccsid)                                                          \
	CONVERTING_GET(queue, 0, encoding, ccsid, sizeof(seen.data))

static void prepare_conversion(MQLONG options, MQLONG encoding, MQLONG ccsid)
{
	prepare_get(MQGMO_CONVERT | options);
	seen.md.Encoding = encoding;
	seen.md.CodedCharSetId = ccsid;
}

static void put_as(MQHOBJ queue, const char *format, MQLONG ccsid, const char *text)
{
	MQMD md = new_md();

	SET(md.Format, format);
	md.CodedCharSetId = ccsid;
	OK(TEXT_PUT(queue, &md, 0, text));
}

static MQLONG from_big_endian(MQLONG number)
{
	return (MQLONG)be32toh((uint32_t)number);
}

TEST(text_is_converted_only_on_request)
{
	MQHOBJ queue = started();

	put_as(queue, MQFMT_STRING, EBCDIC, "\xc7\x99\xdc\x59");
	GETS(queue, MQGMO_BROWSE_FIRST, "\xc7\x99\xdc\x59");
	CHECK_INT(seen.md.CodedCharSetId, EBCDIC);
	GETS(queue, MQGMO_CONVERT, "Grüß");
	CHECK_INT(seen.md.CodedCharSetId, UTF_8);
	put_as(queue, MQFMT_STRING, UTF_8, "Grüß");
	OK(CONVERTING_GET(queue, 0, MQENC_NORMAL, LATIN_1, 4));
	CHECK_DATA("Gr\xfc\xdf");
	CHECK_INT(seen.md.Encoding, MQENC_NORMAL);
}

TEST(what_cannot_be_converted_is_delivered_as_it_is_with_a_warning)
{
	static const struct {
		const char *format;
		const char *text;
		MQLONG from;
		MQLONG to;
		MQLONG reason;
	} cases[] = {
		{ MQFMT_NONE, "abc", LATIN_1, UTF_8, MQRC_FORMAT_ERROR },
		{ MQFMT_TRIGGER, "abc", LATIN_1, UTF_8, MQRC_FORMAT_ERROR },
		{ MQFMT_EVENT, "abc", LATIN_1, UTF_8, MQRC_FORMAT_ERROR },
		{ MQFMT_STRING, "abc", 4711, UTF_8, MQRC_SOURCE_CCSID_ERROR },
		{ MQFMT_STRING, "abc", UTF_8, 4711, MQRC_TARGET_CCSID_ERROR },
		{ MQFMT_STRING, "€", UTF_8, LATIN_1, MQRC_NOT_CONVERTED },
		{ MQFMT_STRING, "\xe4\xf6\xfc", LATIN_1, UTF_8, MQRC_CONVERTED_MSG_TOO_BIG },
	};
	MQHOBJ queue = started();

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		put_as(queue, cases[i].format, cases[i].from, cases[i].text);
		WARNS(cases[i].reason, CONVERTING_GET(queue, 0, MQENC_NATIVE, cases[i].to, 3));
		CHECK_DATA(cases[i].text);
		CHECK_INT(seen.md.CodedCharSetId, cases[i].from);
	}
	put_as(queue, MQFMT_NONE, UTF_8, "same");
	GETS(queue, MQGMO_CONVERT, "same");
	put_as(queue, MQFMT_NONE, EBCDIC, "");
	GETS(queue, MQGMO_CONVERT, "");
}

TEST(a_retry_after_truncation_has_room_for_the_converted_text)
{
	MQHOBJ queue = started();

	put_as(queue, MQFMT_STRING, LATIN_1, "\xe4\xf6\xfc");
	WARNS(MQRC_TRUNCATED_MSG_FAILED, CONVERTING_GET(queue, 0, MQENC_NATIVE, UTF_8, 1));
	OK(PREPARED_GET(queue, seen.length));
	CHECK_DATA("äöü");
}

TEST(a_chain_of_headers_goes_to_ebcdic_and_high_bytes_first_and_comes_back)
{
	const struct qd_property property = { "size", QD_TYPE_INT32, .integer = 17 };
	const MQDLH *letter = (void *)seen.data;
	const MQXQH *address = (void *)(letter + 1);
	struct qd_descriptor descriptor;
	MQHOBJ queue = started();
	struct qd_message back;

	qd_descriptor_init(&descriptor);
	strcpy(descriptor.format, "MQSTR");
	strcpy(descriptor.remote_queue, "R");
	descriptor.dead_letter = (struct qd_dead_letter){ MQRC_Q_FULL, .dest = "A" };
	descriptor.properties = &property;
	descriptor.property_count = 1;
	put_message_now(opened(admin, "Q"), (struct qd_message){ qd_bytes_of("Grüß"), &descriptor,
	                                                         .group_id = { { 1 } } });
	OK(CONVERTED(queue, MQENC_NORMAL, EBCDIC));
	CHECK_INT(seen.md.CodedCharSetId, EBCDIC);
	CHECK_INT(from_big_endian(letter->Reason), MQRC_Q_FULL);
	CHECK_INT(from_big_endian(letter->Encoding), MQENC_NORMAL);
	CHECK(memcmp(letter->DestQName, "\xc1\x40", 2) == 0);
	CHECK_INT(from_big_endian(address->MsgDesc.MsgType), MQMT_DATAGRAM);
	CHECK(memcmp(seen.data + seen.length - 4, "\xc7\x99\xdc\x59", 4) == 0);

	OK(MQPUT, hconn, queue, &seen.md, (MQPMO[]){ pmo_with(0) }, seen.length, seen.data);
	back = got(opened(admin, "Q"));
	CHECK_INT(back.body.length, 4);
	CHECK_INT(back.descriptor->ccsid, EBCDIC);
	CHECK_TEXT(back.descriptor->dead_letter.dest, "A");
	CHECK_TEXT(back.descriptor->remote_queue, "R");
	CHECK_INT(qd_property_find(back.descriptor, "size")->integer, 17);
}

TEST(a_header_is_converted_even_if_the_data_behind_it_cannot_be)
{
	const MQDLH *letter = (void *)seen.data;
	struct qd_descriptor descriptor;
	MQHOBJ queue = started();

	qd_descriptor_init(&descriptor);
	descriptor.dead_letter.reason = MQRC_Q_FULL;
	put_message_now(opened(admin, "Q"),
	                (struct qd_message){ qd_bytes_of("raw"), .descriptor = &descriptor });
	WARNS(MQRC_FORMAT_ERROR, CONVERTED(queue, MQENC_NORMAL, UTF_8));
	CHECK_INT(seen.md.Encoding, MQENC_NORMAL);
	CHECK_INT(from_big_endian(letter->Reason), MQRC_Q_FULL);
	CHECK_INT(from_big_endian(letter->Encoding), MQENC_NATIVE);
	CHECK(memcmp(letter + 1, "raw", 3) == 0);
}

TEST(an_event_is_converted_parameter_by_parameter)
{
	char original[sizeof(seen.data)];
	MQHOBJ queue = started();
	MQHOBJ events = open_for("SYSTEM.ADMIN.CONFIG.EVENT", READ_AND_WRITE);
	const MQLONG *words = (void *)seen.data;

	ALTER(admin, QMGR, NULL, { "CONFIGEV", "ENABLED" });
	OK(PLAIN_GET(events, MQGMO_BROWSE_FIRST));
	memcpy(original, seen.data, sizeof(original));
	OK(CONVERTED(events, MQENC_NORMAL, EBCDIC));
	CHECK_INT(from_big_endian(words[0]), 7); /* MQCFT_EVENT */
	CHECK(!memmem(seen.data, (size_t)seen.length, "DEFAULT", strlen("DEFAULT")));
	OK(MQPUT, hconn, queue, &seen.md, (MQPMO[]){ pmo_with(0) }, seen.length, seen.data);
	OK(CONVERTED(queue, MQENC_NATIVE, UTF_8));
	CHECK(memcmp(original, seen.data, (size_t)seen.length) == 0);
}
