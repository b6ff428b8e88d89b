/* properties.c - message handles, the property verbs, and the MQRFH2 for programs without them. */
#include "program.h"

static MQHMSG message;

static MQHMSG new_handle(MQHCONN owner)
{
	MQHMSG handle;

	OK(MQCRTMH, owner, &(MQCMHO){ MQCMHO_DEFAULT }, &handle);
	return handle;
}

static MQSMPO *smpo_with(MQLONG options)
{
	static MQSMPO smpo = { MQSMPO_DEFAULT };

	smpo.Options = options;
	return &smpo;
}

#define SETTING(options, name, type, length, value)                                                \
	MQSETMP, hconn, message, smpo_with(options), (MQCHARV[]){ string_of(name) },               \
		&(MQPD){ MQPD_DEFAULT }, type, length, value
#define TEXT_SETTING(options, name, text)                                                          \
	SETTING(options, name, MQTYPE_STRING, MQVL_NULL_TERMINATED, text)

/* What the last inquiry yielded; its value is in seen. */
static struct {
	MQIMPO options;
	MQLONG type;
	char name[16];
} found;

static MQIMPO *impo_with(MQLONG options, MQLONG type)
{
	memset(&found, 0, sizeof(found));
	found.type = type;
	found.options = (MQIMPO){ MQIMPO_DEFAULT };
	found.options.Options = options;
	found.options.RequestedCCSID = 500;
	found.options.RequestedEncoding = MQENC_NORMAL;
	found.options.ReturnedName.VSPtr = found.name;
	found.options.ReturnedName.VSBufSize = sizeof(found.name) - 1;
	return &found.options;
}

#define SIZED_INQUIRY(options, name, wanted, room)                                                 \
	MQINQMP, hconn, message, impo_with(options, wanted), (MQCHARV[]){ string_of(name) },       \
		&(MQPD){ MQPD_DEFAULT }, &found.type, room, seen.data, &seen.length
#define INQUIRY(options, name) SIZED_INQUIRY(options, name, MQTYPE_AS_SET, sizeof(seen.data))
#define RETYPING(name, wanted) SIZED_INQUIRY(MQIMPO_CONVERT_TYPE, name, wanted, sizeof(seen.data))

/* The names that match, with a blank after each. */
static const char *names_like(const char *pattern)
{
	static char names[256];
	size_t length = 0;

	names[0] = '\0';
	for (MQLONG step = MQIMPO_INQ_FIRST;; step = MQIMPO_INQ_NEXT) {
		MQINQMP(hconn, message, impo_with(step | MQIMPO_QUERY_LENGTH, 0),
		        (MQCHARV[]){ string_of(pattern) }, &(MQPD){ MQPD_DEFAULT }, &found.type, 0,
		        NULL, &seen.length, &last.completion, &last.code);
		if (last.code != MQRC_NONE)
			break;
		length +=
			(size_t)snprintf(names + length, sizeof(names) - length, "%s ", found.name);
	}
	CHECK_INT(last.code, MQRC_PROPERTY_NOT_AVAILABLE);
	return names;
}

static MQHOBJ started_with_handle(void)
{
	MQHOBJ queue = started();

	message = new_handle(hconn);
	return queue;
}

static void put_with_handle(MQHOBJ queue, const char *text)
{
	MQPMO pmo = pmo_with(0);

	pmo.NewMsgHandle = message;
	OK(MQPUT, hconn, queue, (MQMD[]){ new_md() }, &pmo, (MQLONG)strlen(text), (char *)text);
}

static void get_with_handle(MQHOBJ queue, MQLONG options)
{
	prepare_get(options);
	seen.gmo.MsgHandle = message;
	OK(PREPARED_GET(queue, sizeof(seen.data)));
}

static bool data_has(const char *text)
{
	return memmem(seen.data, (size_t)seen.length, text, strlen(text));
}

TEST(a_value_of_every_type_travels_with_its_message)
{
	const struct {
		MQLONG type;
		MQLONG length;
		void *value;
		const char *text;
	} values[] = {
		{ MQTYPE_BOOLEAN, 4, &(MQBOOL){ 1 }, "TRUE" },
		{ MQTYPE_INT8, 1, &(MQINT8){ -128 }, "-128" },
		{ MQTYPE_INT16, 2, &(MQINT16){ -300 }, "-300" },
		{ MQTYPE_INT32, 4, &(MQINT32){ 70000 }, "70000" },
		{ MQTYPE_INT64, 8, &(MQINT64){ INT64_MIN }, "-9223372036854775808" },
		{ MQTYPE_FLOAT32, 4, &(MQFLOAT32){ 1.5F }, "1.5" },
		{ MQTYPE_FLOAT64, 8, &(MQFLOAT64){ -0.25 }, "-0.25" },
		{ MQTYPE_BYTE_STRING, 2, "\0\xfe", "00FE" },
		{ MQTYPE_STRING, 3, "<&>", "<&>" },
	};
	MQHOBJ queue = started_with_handle();

	for (size_t i = 0; i < QD_COUNT_OF(values); i++) {
		OK(SETTING(0, "value", values[i].type, values[i].length, values[i].value));
		put_with_handle(queue, "body");
		message = new_handle(hconn);
		get_with_handle(queue, 0);
		CHECK_DATA("body");
		OK(INQUIRY(0, "usr.value"));
		CHECK_INT(found.type, values[i].type);
		CHECK_INT(seen.length, values[i].length);
		CHECK(memcmp(seen.data, values[i].value, (size_t)seen.length) == 0);
		OK(RETYPING("value", MQTYPE_STRING));
		CHECK_DATA(values[i].text);
		OK(TEXT_SETTING(0, "value", (char *)values[i].text));
		OK(RETYPING("value", values[i].type));
		CHECK(memcmp(seen.data, values[i].value, (size_t)values[i].length) == 0);
	}
}

TEST(a_value_is_converted_only_where_nothing_is_lost)
{
	(void)started_with_handle();
	OK(SETTING(0, "n", MQTYPE_INT16, 2, &(MQINT16){ 0x102 }));
	OK(RETYPING("n", MQTYPE_INT64));
	CHECK_INT(seen.length, 8);
	FAILS(MQRC_PROP_CONV_NOT_SUPPORTED, RETYPING("n", MQTYPE_INT8));
	OK(INQUIRY(MQIMPO_CONVERT_VALUE, "n"));
	CHECK_DATA("\1\2");
	OK(TEXT_SETTING(0, "s", "A"));
	FAILS(MQRC_PROP_NUMBER_FORMAT_ERROR, RETYPING("s", MQTYPE_INT32));
	OK(INQUIRY(MQIMPO_CONVERT_VALUE, "s"));
	CHECK_DATA("\xc1");
	OK(TEXT_SETTING(0, "s", "€"));
	WARNS(MQRC_PROP_VALUE_NOT_CONVERTED, INQUIRY(MQIMPO_CONVERT_VALUE, "s"));
	CHECK_INT(found.options.ReturnedCCSID, 1208);
}

TEST(the_cursor_walks_the_names_that_match_and_marks_a_place)
{
	MQDMPO deletion = { MQDMPO_DEFAULT };

	(void)started_with_handle();
	OK(TEXT_SETTING(0, "a1", "one"));
	OK(TEXT_SETTING(0, "b", "two"));
	OK(TEXT_SETTING(0, "a2", "three"));
	OK(TEXT_SETTING(0, "jms.Dst", "there"));
	OK(TEXT_SETTING(0, "a1", "again"));
	CHECK_TEXT(names_like("a%"), "a1 a2 ");
	CHECK_TEXT(names_like("usr.%"), "a1 b a2 ");
	FAILS(MQRC_PROPERTY_VALUE_TOO_BIG, SIZED_INQUIRY(0, "b", 0, 1));
	CHECK_INT(seen.length, 3);
	OK(TEXT_SETTING(MQSMPO_SET_PROP_BEFORE_CURSOR, "x", ""));
	OK(TEXT_SETTING(MQSMPO_SET_PROP_AFTER_CURSOR, "y", ""));
	OK(INQUIRY(MQIMPO_INQ_PROP_UNDER_CURSOR, "%"));
	CHECK_DATA("two");
	deletion.Options = MQDMPO_DEL_PROP_UNDER_CURSOR;
	OK(MQDLTMP, hconn, message, &deletion, (MQCHARV[]){ string_of("%") });
	FAILS(MQRC_PROPERTY_NOT_AVAILABLE, INQUIRY(MQIMPO_INQ_PROP_UNDER_CURSOR, "%"));
	OK(INQUIRY(MQIMPO_INQ_NEXT, "%"));
	CHECK_TEXT(found.name, "y");
	deletion.Options = MQDMPO_DEL_FIRST;
	WARNS(MQRC_PROPERTY_NOT_AVAILABLE, MQDLTMP, hconn, message, &deletion,
	      (MQCHARV[]){ string_of("b") });
	CHECK_TEXT(names_like("%"), "a1 x y a2 jms.Dst ");
}

TEST(bad_names_types_lengths_and_handles_are_refused)
{
	MQHOBJ queue = started_with_handle();
	MQHMSG stale = message;

	FAILS(MQRC_PROPERTY_NAME_ERROR, TEXT_SETTING(0, "two words", ""));
	FAILS(MQRC_PROPERTY_NAME_ERROR, TEXT_SETTING(0, "a.", ""));
	FAILS(MQRC_PROPERTY_NAME_ERROR, TEXT_SETTING(0, "", ""));
	FAILS(MQRC_PROPERTY_NAME_ERROR, TEXT_SETTING(0, "Root.MQMD.Priority", ""));
	FAILS(MQRC_BUFFER_ERROR, TEXT_SETTING(0, "a", NULL));
	FAILS(MQRC_PROPERTY_TYPE_ERROR, SETTING(0, "a", 3, 0, NULL));
	FAILS(MQRC_BUFFER_LENGTH_ERROR, SETTING(0, "a", MQTYPE_INT64, 1, "a"));
	FAILS(MQRC_PROPERTIES_TOO_BIG, SETTING(0, "a", MQTYPE_STRING, INT32_MAX, "a"));
	OK(TEXT_SETTING(0, "a_name_that_is_too_long", ""));
	FAILS(MQRC_PROPERTY_NAME_TOO_BIG, INQUIRY(0, "%"));
	CHECK_INT(found.options.ReturnedName.VSLength, strlen("a_name_that_is_too_long"));
	OK(MQDLTMH, hconn, &message, &(MQDMHO){ MQDMHO_DEFAULT });
	CHECK_INT(message, MQHM_UNUSABLE_HMSG);
	message = stale;
	FAILS(MQRC_HMSG_ERROR, INQUIRY(0, "%"));
	FAILS(MQRC_HMSG_ERROR, PLAIN_GET(queue, MQGMO_PROPERTIES_IN_HANDLE));
}

TEST(only_a_handle_of_no_connection_outlasts_mqdisc)
{
	MQHMSG free_handle = new_handle(MQHC_UNASSOCIATED_HCONN);

	(void)started_with_handle();
	OK(MQDISC, &hconn);
	OK(MQCONN, "", &hconn);
	FAILS(MQRC_HMSG_ERROR, TEXT_SETTING(0, "a", ""));
	message = free_handle;
	OK(TEXT_SETTING(0, "a", ""));
	OK(MQDLTMH, MQHC_UNASSOCIATED_HCONN, &message, &(MQDMHO){ MQDMHO_DEFAULT });
}

TEST(an_action_copies_the_properties_that_are_meant_for_it)
{
	MQHOBJ queue = started_with_handle();
	MQPMO pmo = pmo_with(0);

	OK(TEXT_SETTING(0, "kept", "old"));
	OK(TEXT_SETTING(0, "both", "old"));
	pmo.OriginalMsgHandle = message;
	message = new_handle(hconn);
	OK(TEXT_SETTING(0, "both", "new"));
	pmo.NewMsgHandle = message;
	for (pmo.Action = MQACTP_FORWARD; pmo.Action <= MQACTP_REPLY; pmo.Action++)
		OK(MQPUT, hconn, queue, (MQMD[]){ new_md() }, &pmo, 0, NULL);
	get_with_handle(queue, 0);
	CHECK_TEXT(names_like("%"), "both kept ");
	OK(INQUIRY(0, "both"));
	CHECK_DATA("new");
	get_with_handle(queue, 0);
	CHECK_TEXT(names_like("%"), "both ");
}

/* ---- MQRFH2 ---- */

TEST(propctl_and_the_options_say_whether_there_is_an_mqrfh2)
{
	static const struct {
		const char *control;
		const char *name;
		MQLONG options;
		bool has_handle;
		bool has_header;
	} cases[] = {
		{ "COMPAT", "colour", 0, false, true },
		{ "COMPAT", "jms.Dst", 0, false, true },
		{ "COMPAT", "shop.colour", 0, false, false },
		{ "COMPAT", "colour", MQGMO_NO_PROPERTIES, false, false },
		{ "COMPAT", "colour", 0, true, false },
		{ "ALL", "shop.colour", 0, false, true },
		{ "NONE", "colour", 0, false, false },
		{ "NONE", "colour", MQGMO_PROPERTIES_FORCE_MQRFH2, false, true },
		{ "NONE", "colour", MQGMO_PROPERTIES_COMPATIBILITY, false, true },
		{ "FORCE", "colour", 0, true, true },
		{ "FORCE", "colour", MQGMO_PROPERTIES_IN_HANDLE, true, false },
	};
	MQHOBJ queue = started();

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		ALTER(admin, QLOCAL, "Q", { "PROPCTL", cases[i].control });
		message = new_handle(hconn);
		OK(TEXT_SETTING(0, cases[i].name, "red"));
		put_with_handle(queue, "body");
		message = cases[i].has_handle ? message : MQHM_NONE;
		get_with_handle(queue, cases[i].options);
		CHECK_FIELD(seen.md.Format, cases[i].has_header ? MQFMT_RF_HEADER_2 : MQFMT_STRING);
		CHECK_INT(data_has(">red<"), cases[i].has_header);
	}
}

TEST(an_mqrfh2_that_is_put_becomes_properties_with_the_folders_of_jms)
{
	MQHOBJ queue = started_with_handle();

	OK(TEXT_SETTING(0, "colour", "red"));
	OK(TEXT_SETTING(0, "mcd.Msd", "jms_text"));
	put_with_handle(queue, "body");
	OK(PLAIN_GET(queue, 0));
	CHECK(data_has("<mcd><Msd>jms_text</Msd></mcd>"));
	CHECK(data_has("<usr><colour>red</colour></usr>"));
	CHECK_INT(((MQRFH2 *)(void *)seen.data)->StrucLength, seen.length - 4);
	OK(MQPUT, hconn, queue, &seen.md, (MQPMO[]){ pmo_with(0) }, seen.length, seen.data);
	CHECK_TEXT(visible_on("Q"), "body");
	get_with_handle(queue, 0);
	CHECK_TEXT(names_like("%"), "mcd.Msd colour ");
}

TEST(a_property_that_no_mqrfh2_can_hold_does_not_block_its_queue)
{
	MQHOBJ queue = started_with_handle();

	OK(SETTING(0, "a", MQTYPE_STRING, 1, ""));
	put_with_handle(queue, "body");
	WARNS(MQRC_RFH_FORMAT_ERROR, PLAIN_GET(queue, 0));
	CHECK_DATA("body");
}

TEST(properties_go_from_a_handle_to_a_buffer_and_back)
{
	MQMHBO out = { MQMHBO_DEFAULT };
	MQBMHO in = { MQBMHO_DEFAULT };
	MQCHARV pattern = string_of("a%");
	MQMD md = new_md();
	char buffer[128];
	MQLONG length;

	(void)started_with_handle();
	OK(TEXT_SETTING(0, "a", "one"));
	OK(TEXT_SETTING(0, "b", "two"));
	out.Options |= MQMHBO_DELETE_PROPERTIES;
	FAILS(MQRC_PROPERTY_VALUE_TOO_BIG, MQMHBUF, hconn, message, &out, &pattern, &md, 0, NULL,
	      &length);
	OK(MQMHBUF, hconn, message, &out, &pattern, &md, length, buffer, &length);
	CHECK_FIELD(md.Format, MQFMT_RF_HEADER_2);
	CHECK_TEXT(names_like("%"), "b ");
	FAILS(MQRC_RFH_ERROR, MQBUFMH, hconn, message, &in, &md, length - 1, buffer, &seen.length);
	buffer[length] = '!';
	OK(MQBUFMH, hconn, message, &in, &md, length + 1, buffer, &length);
	CHECK_TEXT(names_like("%"), "b a ");
	CHECK_FIELD(md.Format, MQFMT_STRING);
	CHECK_BYTES(((struct qd_bytes){ buffer, (size_t)length }), "!");
}
