/* topics.c - publishing, MQSUB and MQSUBRQ. */
#include "program.h"

#define NEW_MANAGED (MQSO_CREATE | MQSO_MANAGED)
#define LASTING (MQSO_DURABLE | MQSO_MANAGED)

/* What the last MQSUB yielded. */
static MQSD sd;
static MQHOBJ inbox;
static MQHOBJ subscription;

static MQSD *described(MQLONG options, const char *name, const char *pattern)
{
	sd = (MQSD){ MQSD_DEFAULT };
	sd.Options = options;
	sd.SubName = string_of(name);
	sd.ObjectString = string_of(pattern);
	return &sd;
}

#define PREPARED_SUB MQSUB, hconn, &sd, &inbox, &subscription
#define SUBSCRIBING(options, name, pattern)                                                        \
	MQSUB, hconn, described(options, name, pattern), &inbox, &subscription

static MQHOBJ topic(const char *string)
{
	MQOD od = { MQOD_DEFAULT };
	MQHOBJ handle;

	od.Version = MQOD_VERSION_4;
	od.ObjectType = MQOT_TOPIC;
	od.ObjectString = string_of(string);
	OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &handle);
	return handle;
}

static size_t count_of(enum qd_object_type type, const char *pattern)
{
	struct qd_names names;
	size_t count;

	CHECK_OK(qd_object_names(admin, type, pattern, &names, &error));
	count = names.count;
	qd_names_free(&names);
	return count;
}

TEST(each_subscriber_gets_a_copy_with_an_id_of_its_own_at_the_commit)
{
	MQMD md = new_md();
	MQHOBJ first_inbox;
	MQHOBJ publisher;

	start();
	publisher = topic("rates/eur");
	WARNS(MQRC_NO_SUBS_MATCHED, PLAIN_PUT(publisher, MQPMO_WARN_IF_NO_SUBS_MATCHED, "lost"));
	OK(SUBSCRIBING(NEW_MANAGED | MQSO_WILDCARD_CHAR, NULL, "rat*"));
	first_inbox = inbox;
	OK(SUBSCRIBING(NEW_MANAGED, NULL, "rates/+"));
	OK(TEXT_PUT(publisher, &md, MQPMO_SYNCPOINT | MQPMO_WARN_IF_NO_SUBS_MATCHED, "1.1"));
	CHECK(memcmp(md.MsgId, MQMI_NONE, sizeof(md.MsgId)) == 0);
	FINDS_NONE(inbox, 0);
	OK(MQCMIT, hconn);
	GETS(inbox, 0, "1.1");
	CHECK(memcmp(seen.md.CorrelId, sd.SubCorrelId, sizeof(sd.SubCorrelId)) == 0);
	md = seen.md;
	GETS(first_inbox, 0, "1.1");
	CHECK(memcmp(seen.md.MsgId, md.MsgId, sizeof(md.MsgId)) != 0);
	CHECK(memcmp(seen.md.CorrelId, md.CorrelId, sizeof(md.CorrelId)) != 0);
	FAILS(MQRC_OPTION_NOT_VALID_FOR_TYPE, MQCLOSE, hconn, &subscription, MQCO_KEEP_SUB);
	OK(MQCLOSE, hconn, &subscription, MQCO_NONE);
	CHECK_INT(count_of(QD_OBJECT_SUB, "SYSTEM.NDURABLE.*"), 1);
	OK(MQDISC, &hconn);
	CHECK_INT(count_of(QD_OBJECT_QLOCAL, "SYSTEM.MANAGED.*"), 0);
}

TEST(a_topic_is_its_objects_string_and_then_its_own_and_a_handle_tells_it)
{
	struct {
		MQOD od;
		char string[4];
		char whole[16];
	} both = { object_named("RATES"), "eur", "" };
	MQCHARV name = string_of("MQTopicString");
	MQHOBJ publisher;
	MQHMSG message;

	start();
	DEFINE(admin, TOPIC, "RATES", { "TOPICSTR", "rates" });
	OK(SUBSCRIBING(NEW_MANAGED, NULL, "#"));
	both.od.Version = MQOD_VERSION_4;
	both.od.ObjectType = MQOT_TOPIC;
	both.od.ObjectString.VSOffset = sizeof(MQOD);
	both.od.ObjectString.VSLength = 3;
	both.od.ResObjectString.VSPtr = both.whole;
	both.od.ResObjectString.VSBufSize = 7;
	FAILS(MQRC_OPTION_NOT_VALID_FOR_TYPE, MQOPEN, hconn, &both, MQOO_BROWSE, &publisher);
	OK(MQOPEN, hconn, &both, MQOO_OUTPUT, &publisher);
	CHECK_TEXT(both.whole, "rates/e");
	CHECK_INT(both.od.ResObjectString.VSLength, strlen("rates/eur"));
	put_each(publisher, "a", 0);
	OK(MQCRTMH, hconn, &(MQCMHO){ MQCMHO_DEFAULT }, &message);
	prepare_get(0);
	seen.gmo.MsgHandle = message;
	OK(PREPARED_GET(inbox, 1));
	OK(MQINQMP, hconn, message, &(MQIMPO){ MQIMPO_DEFAULT }, &name, &(MQPD){ MQPD_DEFAULT },
	   &(MQLONG){ 0 }, sizeof(seen.data), seen.data, &seen.length);
	CHECK_DATA("rates/eur");
}

static void find_it_in_use(void)
{
	FAILS(MQRC_SUBSCRIPTION_IN_USE, SUBSCRIBING(MQSO_RESUME | LASTING, "audit", NULL));
}

TEST(a_durable_subscription_collects_while_nobody_is_connected_until_it_is_removed)
{
	MQSD created;

	start();
	FAILS(MQRC_SUB_NAME_ERROR, SUBSCRIBING(MQSO_CREATE | LASTING, NULL, "t"));
	FAILS(MQRC_NO_SUBSCRIPTION, SUBSCRIBING(MQSO_RESUME | LASTING, "audit", "t"));
	described(MQSO_CREATE | MQSO_RESUME | LASTING, "audit", "t")->PubPriority = 7;
	OK(PREPARED_SUB);
	created = sd;
	CHECK_INT(in_child(find_it_in_use), 0);
	OK(MQDISC, &hconn);
	OK(MQCONN, "", &hconn);
	put_each(topic("t"), "a", 0);
	FAILS(MQRC_SUB_ALREADY_EXISTS, SUBSCRIBING(MQSO_CREATE | LASTING, "audit", "t"));
	FAILS(MQRC_TOPIC_NOT_ALTERABLE, SUBSCRIBING(MQSO_RESUME | LASTING, "audit", "other"));
	OK(SUBSCRIBING(MQSO_CREATE | MQSO_RESUME | LASTING, "audit", "t"));
	CHECK(memcmp(sd.SubCorrelId, created.SubCorrelId, sizeof(sd.SubCorrelId)) == 0);
	CHECK_INT(sd.PubPriority, 7);
	GETS(inbox, 0, "a");
	CHECK_INT(seen.md.Priority, 7);
	OK(MQCLOSE, hconn, &subscription, MQCO_REMOVE_SUB);
	OK(MQCLOSE, hconn, &inbox, MQCO_NONE);
	CHECK_INT(count_of(QD_OBJECT_SUB, "audit"), 0);
	CHECK_INT(count_of(QD_OBJECT_QLOCAL, "SYSTEM.MANAGED.*"), 0);
}

TEST(a_subscription_fills_the_queue_that_it_is_given_or_altered_to)
{
	MQHOBJ queue = started();
	MQHOBJ publisher = topic("t");

	DEFINE(admin, QLOCAL, "OTHER", { "DESCR", "" });
	inbox = MQHO_NONE;
	FAILS(MQRC_HOBJ_ERROR, SUBSCRIBING(MQSO_CREATE, NULL, "t"));
	inbox = open_for("SYSTEM.DEFAULT.MODEL.QUEUE", MQOO_INPUT_AS_Q_DEF);
	FAILS(MQRC_INVALID_DESTINATION, SUBSCRIBING(MQSO_CREATE | MQSO_DURABLE, "s", "t"));
	inbox = queue;
	described(MQSO_CREATE | MQSO_DURABLE, "s", "t")->SelectionString = string_of("body <> 'b'");
	OK(PREPARED_SUB);
	CHECK_INT(inbox, queue);
	put_each(publisher, "ab", 0);
	OK(MQCLOSE, hconn, &subscription, MQCO_NONE);
	FAILS(MQRC_DEST_CLASS_NOT_ALTERABLE, SUBSCRIBING(MQSO_ALTER | LASTING, "s", NULL));
	inbox = open_for("OTHER", MQOO_OUTPUT);
	OK(SUBSCRIBING(MQSO_ALTER | MQSO_DURABLE, "s", NULL));
	put_each(publisher, "bc", 0);
	CHECK_TEXT(visible_on("Q"), "a");
	CHECK_TEXT(visible_on("OTHER"), "c");
}

TEST(a_retained_publication_comes_to_a_new_subscription_or_on_request)
{
	MQSRO request = { MQSRO_DEFAULT };
	MQHOBJ publisher;

	start();
	publisher = topic("t");
	OK(SUBSCRIBING(NEW_MANAGED | MQSO_PUBLICATIONS_ON_REQUEST, NULL, "t"));
	FAILS(MQRC_NO_RETAINED_MSG, MQSUBRQ, hconn, subscription, MQSR_ACTION_PUBLICATION,
	      &request);
	put_each(publisher, "ab", MQPMO_RETAIN);
	FINDS_NONE(inbox, 0);
	FAILS(MQRC_ACTION_ERROR, MQSUBRQ, hconn, subscription, 0, &request);
	OK(MQSUBRQ, hconn, subscription, MQSR_ACTION_PUBLICATION, &request);
	CHECK_INT(request.NumPubs, 1);
	GETS(inbox, 0, "b");
	OK(SUBSCRIBING(NEW_MANAGED | MQSO_NEW_PUBLICATIONS_ONLY, NULL, "t"));
	FINDS_NONE(inbox, 0);
	OK(SUBSCRIBING(NEW_MANAGED, NULL, "t"));
	OK(PLAIN_GET(inbox, MQGMO_PROPERTIES_FORCE_MQRFH2));
	CHECK(memmem(seen.data, (size_t)seen.length, "<mqps><Top>t</Top><Ret", 22));
}

TEST(a_bad_subscription_descriptor_gets_its_reason)
{
	start();
	FAILS(MQRC_OPTIONS_ERROR, SUBSCRIBING(MQSO_MANAGED, NULL, "t"));
	FAILS(MQRC_OPTIONS_ERROR, SUBSCRIBING(NEW_MANAGED | MQSO_GROUP_SUB, NULL, "t"));
	FAILS(MQRC_TOPIC_STRING_ERROR, SUBSCRIBING(NEW_MANAGED, NULL, NULL));
	described(NEW_MANAGED, NULL, "t")->SelectionString = string_of("a == 1");
	FAILS(MQRC_SELECTOR_SYNTAX_ERROR, PREPARED_SUB);
	described(NEW_MANAGED, NULL, "t")->SubExpiry = 0;
	FAILS(MQRC_EXPIRY_ERROR, PREPARED_SUB);
	described(NEW_MANAGED, NULL, "t")->SubName.VSLength = 5;
	FAILS(MQRC_SUB_NAME_ERROR, PREPARED_SUB);
	FAILS(MQRC_HOBJ_ERROR, MQSUB, hconn, &sd, NULL, &subscription);
	CHECK_INT(count_of(QD_OBJECT_QLOCAL, "SYSTEM.MANAGED.*"), 0);
}
