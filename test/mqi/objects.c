/* objects.c - MQOPEN and MQCLOSE, what queues refuse, context, triggers, MQINQ, MQSET and MQSTAT.
 */
#include "program.h"

#define MODEL "SYSTEM.DEFAULT.MODEL.QUEUE"

#define OPEN_FAILS(reason, name, options)                                                          \
	FAILS(reason, MQOPEN, hconn, (MQOD[]){ object_named(name) }, options, &(MQHOBJ){ 0 })

static MQLONG integer_of(MQHOBJ object, MQLONG selector)
{
	MQLONG value;

	OK(MQINQ, hconn, object, 1, &selector, 1, &value, 0, NULL);
	return value;
}

#define SETTING(object, selector, value)                                                           \
	MQSET, hconn, object, 1, &(MQLONG){ selector }, 1, &(MQLONG){ value }, 0, NULL

TEST(a_queue_says_why_it_refuses_and_the_unit_of_work_goes_on)
{
	MQHOBJ queue = started();

	OPEN_FAILS(MQRC_UNKNOWN_OBJECT_NAME, "NONE", MQOO_OUTPUT);
	ALTER(admin, QLOCAL, "Q", { "MAXDEPTH", "1" }, { "MAXMSGL", "2" });
	put_each(queue, "a", MQPMO_SYNCPOINT);
	FAILS(MQRC_Q_FULL, PLAIN_PUT(queue, MQPMO_SYNCPOINT, "b"));
	CHECK_TEXT(qd_mqi_explanation(), "Q is full (MAXDEPTH 1)");
	FAILS(MQRC_MSG_TOO_BIG_FOR_Q, PLAIN_PUT(queue, 0, "abc"));
	OK(SETTING(queue, MQIA_INHIBIT_PUT, MQQA_PUT_INHIBITED));
	FAILS(MQRC_PUT_INHIBITED, PLAIN_PUT(queue, 0, "b"));
	OK(MQCMIT, hconn);
	CHECK_TEXT(visible_on("Q"), "a");
	CHECK_TEXT(visible_on(DEAD_LETTERS), "");
}

TEST(exclusive_input_keeps_out_other_input_even_of_the_same_program)
{
	MQHOBJ shared = started();

	OPEN_FAILS(MQRC_OBJECT_IN_USE, "Q", MQOO_INPUT_EXCLUSIVE);
	OK(MQCLOSE, hconn, &shared, MQCO_NONE);
	(void)open_for("Q", MQOO_INPUT_EXCLUSIVE);
	OPEN_FAILS(MQRC_OBJECT_IN_USE, "Q", MQOO_INPUT_AS_Q_DEF);
	(void)open_for("Q", MQOO_BROWSE | MQOO_OUTPUT);
}

TEST(a_temporary_queue_is_named_in_the_mqod_and_goes_with_its_handle)
{
	MQOD od = object_named(MODEL);
	MQMD md = new_md();
	MQHOBJ creator;
	MQHOBJ other;

	start();
	FAILS(MQRC_Q_TYPE_ERROR, MQPUT1, hconn, &od, &md, (MQPMO[]){ pmo_with(0) }, 0, NULL);
	SET(od.DynamicQName, "A*B");
	FAILS(MQRC_DYNAMIC_Q_NAME_ERROR, MQOPEN, hconn, &od, MQOO_INPUT_AS_Q_DEF, &creator);
	SET(od.DynamicQName, "REPLY.*");
	OK(MQOPEN, hconn, &od, MQOO_INPUT_AS_Q_DEF | MQOO_INQUIRE, &creator);
	CHECK(memcmp(od.ObjectName, "REPLY.", strlen("REPLY.")) == 0);
	CHECK_FIELD(od.ObjectQMgrName, "DEFAULT");
	CHECK_INT(integer_of(creator, MQIA_DEFINITION_TYPE), MQQDT_TEMPORARY_DYNAMIC);
	OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &other);
	put_each(other, "a", 0);
	GETS(creator, 0, "a");
	md.Persistence = MQPER_PERSISTENT;
	FAILS(MQRC_PERSISTENT_NOT_ALLOWED, TEXT_PUT(other, &md, 0, "b"));
	FAILS(MQRC_OPTION_NOT_VALID_FOR_TYPE, MQCLOSE, hconn, &other, MQCO_DELETE);
	OK(MQCLOSE, hconn, &creator, MQCO_NONE);
	FAILS(MQRC_Q_DELETED, PLAIN_PUT(other, 0, "c"));
}

TEST(a_permanent_dynamic_queue_is_deleted_only_when_empty_or_purged)
{
	MQHOBJ predefined = started();
	MQOD od = object_named("LASTING");
	MQHOBJ queue;

	DEFINE(admin, QMODEL, "LASTING", { "DEFTYPE", "PERMDYN" });
	SET(od.DynamicQName, "MADE");
	OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &queue);
	put_each(queue, "a", 0);
	FAILS(MQRC_Q_NOT_EMPTY, MQCLOSE, hconn, &queue, MQCO_DELETE);
	OK(MQCLOSE, hconn, &queue, MQCO_DELETE_PURGE);
	OPEN_FAILS(MQRC_UNKNOWN_OBJECT_NAME, "MADE", MQOO_OUTPUT);
	FAILS(MQRC_OPTION_NOT_VALID_FOR_TYPE, MQCLOSE, hconn, &predefined, MQCO_DELETE);
}

TEST(a_message_for_a_remote_queue_waits_behind_an_mqxqh)
{
	MQOD od = object_named("FAR");
	const MQXQH *header = (void *)seen.data;
	MQPMO pmo = pmo_with(MQPMO_RESOLVE_LOCAL_Q);
	MQMD md = new_md();
	MQHOBJ queue;

	start();
	DEFINE(admin, QLOCAL, "HUB", { "USAGE", "XMITQ" });
	DEFINE(admin, QREMOTE, "FAR", { "RNAME", "THERE" }, { "RQMNAME", "HUB" });
	OPEN_FAILS(MQRC_OPTION_NOT_VALID_FOR_TYPE, "FAR", MQOO_BROWSE);
	od.Version = MQOD_VERSION_3;
	OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &queue);
	CHECK_FIELD(od.ResolvedQName, "THERE");
	CHECK_FIELD(od.ResolvedQMgrName, "HUB");
	OK(MQPUT, hconn, queue, &md, &pmo, 1, "a");
	CHECK_FIELD(pmo.ResolvedQName, "HUB");
	CHECK_INT(pmo.UnknownDestCount, 1);
	OK(PLAIN_GET(open_for("HUB", MQOO_INPUT_SHARED), 0));
	CHECK_INT(seen.length, sizeof(MQXQH) + 1);
	CHECK_FIELD(seen.md.Format, MQFMT_XMIT_Q_HEADER);
	CHECK_FIELD(header->RemoteQName, "THERE");
	CHECK_FIELD(header->MsgDesc.Format, MQFMT_STRING);
}

/* ---- Context ---- */

static MQMD md_with_context(void)
{
	MQMD md = new_md();

	SET(md.UserIdentifier, "clerk");
	SET(md.PutApplName, "ledger");
	SET(md.PutDate, "20310309");
	SET(md.PutTime, "14300025");
	return md;
}

static void check_context(MQHOBJ queue, MQLONG options, bool keeps_identity, bool keeps_origin)
{
	MQMD md = md_with_context();
	const MQMD given = md;

	OK(TEXT_PUT(queue, &md, options, "a"));
	GETS(queue, 0, "a");
	CHECK(memcmp(seen.md.UserIdentifier, md.UserIdentifier,
	             MQMD_LENGTH_1 - offsetof(MQMD, UserIdentifier)) == 0);
	CHECK_INT(memcmp(md.UserIdentifier, given.UserIdentifier, sizeof(md.UserIdentifier)) == 0,
	          keeps_identity);
	CHECK_INT(memcmp(md.PutDate, given.PutDate, sizeof(md.PutDate)) == 0, keeps_origin);
}

TEST(context_is_kept_only_as_far_as_the_open_and_the_put_both_say)
{
	MQHOBJ plain = started();
	MQHOBJ queue = open_for("Q", READ_AND_WRITE | MQOO_SET_ALL_CONTEXT);

	FAILS(MQRC_NOT_OPEN_FOR_SET_ALL, PLAIN_PUT(plain, MQPMO_SET_ALL_CONTEXT, "a"));
	FAILS(MQRC_NOT_OPEN_FOR_SET_IDENT, PLAIN_PUT(plain, MQPMO_SET_IDENTITY_CONTEXT, "a"));
	FAILS(MQRC_NOT_OPEN_FOR_PASS_ALL, PLAIN_PUT(plain, MQPMO_PASS_ALL_CONTEXT, "a"));
	FAILS(MQRC_NOT_OPEN_FOR_PASS_IDENT, PLAIN_PUT(plain, MQPMO_PASS_IDENTITY_CONTEXT, "a"));
	check_context(queue, 0, false, false);
	check_context(queue, MQPMO_SET_IDENTITY_CONTEXT, true, false);
	check_context(queue, MQPMO_SET_ALL_CONTEXT, true, true);
	CHECK_FIELD(seen.md.PutTime, "14300025");
	check_context(plain, MQPMO_NO_CONTEXT, false, false);
	CHECK_FIELD(seen.md.UserIdentifier, "");
	CHECK_FIELD(seen.md.PutDate, "");
}

TEST(context_is_passed_from_the_last_message_that_was_got)
{
	MQHOBJ plain = started();
	MQHOBJ input = open_for("Q", MQOO_INPUT_SHARED | MQOO_BROWSE | MQOO_SAVE_ALL_CONTEXT);
	MQPMO pmo = pmo_with(MQPMO_SET_ALL_CONTEXT);
	MQOD od = object_named("Q");
	MQMD md = md_with_context();

	OK(MQPUT1, hconn, &od, &md, &pmo, 1, "a");
	md = new_md();
	pmo.Options = MQPMO_PASS_ALL_CONTEXT;
	pmo.Context = plain;
	FAILS(MQRC_CONTEXT_HANDLE_ERROR, MQPUT1, hconn, &od, &md, &pmo, 1, "b");
	pmo.Context = input;
	GETS(input, MQGMO_BROWSE_FIRST, "a");
	FAILS(MQRC_CONTEXT_NOT_AVAILABLE, MQPUT1, hconn, &od, &md, &pmo, 1, "b");
	GETS(input, 0, "a");
	OK(MQPUT1, hconn, &od, &md, &pmo, 1, "b");
	GETS(plain, 0, "b");
	CHECK_FIELD(seen.md.PutApplName, "ledger");
	pmo.Options = MQPMO_PASS_IDENTITY_CONTEXT;
	OK(MQPUT1, hconn, &od, &md, &pmo, 1, "c");
	GETS(plain, 0, "c");
	CHECK_FIELD(seen.md.UserIdentifier, "clerk");
	CHECK_FIELD(seen.md.PutApplName, "objects");
}

/* ---- Triggers ---- */

TEST(a_program_can_be_a_trigger_monitor_and_rearm_a_depth_trigger)
{
	const MQTM *trigger = (void *)seen.data;
	MQHOBJ initq;
	MQHOBJ queue;

	start();
	DEFINE(admin, PROCESS, "P", { "APPLICID", "settle" });
	ALTER(admin, QLOCAL, "Q", { "INITQ", QD_DEFAULT_INITQ }, { "PROCESS", "P" },
	      { "TRIGGER", NULL }, { "TRIGTYPE", "DEPTH" }, { "TRIGDPTH", "2" });
	queue = open_for("Q", MQOO_OUTPUT | MQOO_INQUIRE | MQOO_SET);
	put_each(queue, "ab", 0);
	initq = open_for(QD_DEFAULT_INITQ, MQOO_INPUT_SHARED);
	OK(PLAIN_GET(initq, MQGMO_CONVERT));
	CHECK_INT(seen.length, sizeof(MQTM));
	CHECK_FIELD(seen.md.Format, MQFMT_TRIGGER);
	CHECK_FIELD(trigger->QName, "Q");
	CHECK_FIELD(trigger->ApplId, "settle");
	FINDS_NONE(initq, 0);
	CHECK_INT(integer_of(queue, MQIA_TRIGGER_CONTROL), MQTC_OFF);
	OK(SETTING(queue, MQIA_TRIGGER_CONTROL, MQTC_ON));
	OK(PLAIN_GET(initq, 0));
}

/* ---- Attributes ---- */

TEST(an_inquiry_fills_each_array_in_the_order_of_its_selectors)
{
	MQHOBJ queue = started();
	MQLONG selectors[] = { MQCA_Q_NAME, MQIA_CURRENT_Q_DEPTH,  MQCA_CREATION_DATE,  MQIA_Q_TYPE,
		               MQCA_Q_DESC, MQIA_OPEN_INPUT_COUNT, MQIA_DEF_PERSISTENCE };
	struct {
		MQCHAR48 name;
		MQCHAR12 date;
		MQCHAR64 description;
	} text;
	MQLONG numbers[4];

	put_each(queue, "abc", 0);
	OK(MQINQ, hconn, queue, 7, selectors, 4, numbers, sizeof(text), (char *)&text);
	CHECK(memcmp(numbers, (MQLONG[]){ 3, MQQT_LOCAL, 1, MQPER_PERSISTENT }, sizeof(numbers)) ==
	      0);
	CHECK_FIELD(text.name, "Q");
	CHECK(text.date[4] == '-' && text.date[10] == ' ');
	CHECK_FIELD(text.description, "for tests");
	WARNS(MQRC_INT_ATTR_COUNT_TOO_SMALL, MQINQ, hconn, queue, 7, selectors, 1, (MQLONG[1]){ 0 },
	      sizeof(text), (char *)&text);
	WARNS(MQRC_CHAR_ATTRS_TOO_SHORT, MQINQ, hconn, queue, 7, selectors, 4, numbers, 1,
	      (char[1]){ 0 });
	FAILS(MQRC_SELECTOR_COUNT_ERROR, MQINQ, hconn, queue, -1, selectors, 0, NULL, 0, NULL);
	FAILS(MQRC_SELECTOR_LIMIT_EXCEEDED, MQINQ, hconn, queue, 257, selectors, 0, NULL, 0, NULL);
	FAILS(MQRC_SELECTOR_ERROR, MQINQ, hconn, queue, 1, NULL, 0, NULL, 0, NULL);
	FAILS(MQRC_INT_ATTR_COUNT_ERROR, MQINQ, hconn, queue, 1, selectors, -1, NULL, 0, NULL);
	FAILS(MQRC_INT_ATTRS_ARRAY_ERROR, MQINQ, hconn, queue, 1, selectors, 1, NULL, 0, NULL);
	FAILS(MQRC_CHAR_ATTR_LENGTH_ERROR, MQINQ, hconn, queue, 1, selectors, 0, NULL, -1, NULL);
	FAILS(MQRC_CHAR_ATTRS_ERROR, MQINQ, hconn, queue, 1, selectors, 0, NULL, 1, NULL);
	FAILS(MQRC_SELECTOR_ERROR, MQINQ, hconn, queue, 1, &(MQLONG){ MQCA_APPL_ID }, 0, NULL, 0,
	      NULL);
}

TEST(an_alias_reports_its_own_attributes_even_if_it_leads_nowhere)
{
	MQLONG selectors[] = { MQCA_BASE_Q_NAME, MQIA_CURRENT_Q_DEPTH, MQCA_BACKOUT_REQ_Q_NAME };
	MQCHAR48 names[2];
	MQHOBJ alias;
	MQLONG depth;

	start();
	DEFINE(admin, QALIAS, "A", { "TARGET", "GONE" });
	OPEN_FAILS(MQRC_UNKNOWN_ALIAS_BASE_Q, "A", MQOO_OUTPUT);
	alias = open_for("A", MQOO_INQUIRE | MQOO_SET);
	CHECK_INT(integer_of(alias, MQIA_Q_TYPE), MQQT_ALIAS);
	WARNS(MQRC_SELECTOR_NOT_FOR_TYPE, MQINQ, hconn, alias, 3, selectors, 1, &depth,
	      sizeof(names), (char *)names);
	CHECK_FIELD(names[0], "GONE");
	CHECK_INT(depth, MQIAV_NOT_APPLICABLE);
	CHECK(names[1][0] == '*' && names[1][QD_NAME_MAX - 1] == '*');
	FAILS(MQRC_SELECTOR_ERROR, SETTING(alias, MQIA_TRIGGER_DEPTH, 1));
	CHECK_OK(qd_object_delete(
		admin, &(struct qd_object_change){ QD_OBJECT_QALIAS, .name = "A" }, &error));
	FAILS(MQRC_Q_DELETED, MQINQ, hconn, alias, 0, NULL, 0, NULL, 0, NULL);
}

static MQHOBJ open_of_type(MQLONG type, const char *name)
{
	MQOD od = object_named(name);
	MQHOBJ object;

	od.ObjectType = type;
	FAILS(MQRC_OPTION_NOT_VALID_FOR_TYPE, MQOPEN, hconn, &od, MQOO_OUTPUT, &object);
	OK(MQOPEN, hconn, &od, MQOO_INQUIRE, &object);
	return object;
}

TEST(the_queue_manager_a_process_and_a_namelist_can_be_inquired_of)
{
	MQCHAR48 names[2];
	MQCHAR256 command;
	MQHOBJ object;

	start();
	DEFINE(admin, PROCESS, "P", { "APPLICID", "settle" });
	DEFINE(admin, NAMELIST, "N", { "NAMES", "ONE,TWO" });
	object = open_of_type(MQOT_Q_MGR, "");
	OK(MQINQ, hconn, object, 2, (MQLONG[]){ MQCA_Q_MGR_NAME, MQCA_DEAD_LETTER_Q_NAME }, 0, NULL,
	   sizeof(names), (char *)names);
	CHECK_FIELD(names[0], "DEFAULT");
	CHECK_FIELD(names[1], DEAD_LETTERS);
	CHECK_INT(integer_of(object, MQIA_PLATFORM), MQPL_UNIX);
	CHECK_INT(integer_of(object, MQIA_SYNCPOINT), MQSP_AVAILABLE);
	object = open_of_type(MQOT_PROCESS, "P");
	OK(MQINQ, hconn, object, 1, &(MQLONG){ MQCA_APPL_ID }, 0, NULL, sizeof(command), command);
	CHECK_FIELD(command, "settle");
	object = open_of_type(MQOT_NAMELIST, "N");
	CHECK_INT(integer_of(object, MQIA_NAME_COUNT), 2);
	OK(MQINQ, hconn, object, 1, &(MQLONG){ MQCA_NAMES }, 0, NULL, sizeof(names), (char *)names);
	CHECK_FIELD(names[1], "TWO");
}

TEST(mqset_changes_all_that_it_is_given_or_nothing)
{
	MQHOBJ queue = started();
	MQLONG selectors[] = { MQIA_TRIGGER_TYPE, MQCA_TRIGGER_DATA, MQIA_TRIGGER_DEPTH };
	MQLONG numbers[] = { MQTT_EVERY, 0 };
	MQCHAR64 data;

	SET(data, "by night");
	FAILS(MQRC_TRIGGER_DEPTH_ERROR, MQSET, hconn, queue, 3, selectors, 2, numbers, sizeof(data),
	      data);
	CHECK_INT(integer_of(queue, MQIA_TRIGGER_TYPE), MQTT_FIRST);
	numbers[1] = 7;
	FAILS(MQRC_INT_ATTR_COUNT_ERROR, MQSET, hconn, queue, 3, selectors, 1, numbers,
	      sizeof(data), data);
	FAILS(MQRC_CHAR_ATTR_LENGTH_ERROR, MQSET, hconn, queue, 3, selectors, 2, numbers, 1, data);
	OK(MQSET, hconn, queue, 3, selectors, 2, numbers, sizeof(data), data);
	SET(data, "");
	OK(MQINQ, hconn, queue, 2, selectors, 1, numbers, sizeof(data), data);
	CHECK_INT(numbers[0], MQTT_EVERY);
	CHECK_FIELD(data, "by night");
	FAILS(MQRC_SELECTOR_ERROR, SETTING(queue, MQIA_MAX_Q_DEPTH, 1));
	FAILS(MQRC_INHIBIT_VALUE_ERROR, SETTING(queue, MQIA_INHIBIT_GET, 2));
	FAILS(MQRC_TRIGGER_CONTROL_ERROR, SETTING(queue, MQIA_TRIGGER_CONTROL, 2));
	FAILS(MQRC_TRIGGER_TYPE_ERROR, SETTING(queue, MQIA_TRIGGER_TYPE, 4));
	FAILS(MQRC_TRIGGER_MSG_PRIORITY_ERR, SETTING(queue, MQIA_TRIGGER_MSG_PRIORITY, 10));
}

TEST(mqstat_counts_the_asynchronous_puts_since_it_was_last_called)
{
	MQHOBJ queue = started();
	MQSTS status = { MQSTS_DEFAULT };

	ALTER(admin, QLOCAL, "Q", { "MAXDEPTH", "3" });
	put_each(queue, "a", 0);
	put_each(queue, "bc", MQPMO_ASYNC_RESPONSE);
	FAILS(MQRC_Q_FULL, PLAIN_PUT(queue, MQPMO_ASYNC_RESPONSE, "d"));
	FAILS(MQRC_STAT_TYPE_ERROR, MQSTAT, hconn, 3, &status);
	OK(MQSTAT, hconn, MQSTAT_TYPE_ASYNC_ERROR, &status);
	CHECK_INT(status.PutSuccessCount, 2);
	CHECK_INT(status.PutFailureCount, 1);
	CHECK_INT(status.Reason, MQRC_Q_FULL);
	CHECK_FIELD(status.ObjectName, "Q");
	OK(MQSTAT, hconn, MQSTAT_TYPE_ASYNC_ERROR, &status);
	CHECK_INT(status.PutSuccessCount + status.PutFailureCount + status.Reason, 0);
}
