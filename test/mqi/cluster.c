/* cluster.c - which instance of a cluster queue gets a program's messages.  No server is needed. */
#include "program.h"

#include "format/advert.h"
#include "qdeck-cluster.h"

#define IN_GROUP MQMF_MSG_IN_GROUP
#define LAST MQMF_LAST_MSG_IN_GROUP

/* Another member, whose channel has its name.  Attributes are keywords and values in turn. */
struct other {
	const char *name;
	enum qd_presence presence;
	const char *channel[4];
	const char *queue[4]; /* of its PAY */
};

#define LEARN(...) learn((struct other){ .name = __VA_ARGS__ })

static void add_attributes(struct qd_buffer *advert, const char *const attributes[4])
{
	for (size_t i = 0; i < 4 && attributes[i]; i += 2)
		qd_notice_add(advert, attributes[i], attributes[i + 1]);
	qd_notice_end(advert);
}

static void learn(struct other other)
{
	struct qd_buffer advert = { 0 };

	qd_notice_begin(&advert, QD_NOTICE_MEMBER, other.name);
	qd_notice_add(&advert, "CLUSTER", "K");
	qd_notice_add(&advert, "CHANNEL", other.name);
	add_attributes(&advert, other.channel);
	qd_notice_begin(&advert, QD_NOTICE_PATTERN, "news");
	qd_notice_end(&advert);
	qd_notice_begin(&advert, "QLOCAL", "PAY");
	add_attributes(&advert, other.queue);
	CHECK_OK(qd_cluster_learn(admin, "HOME", qd_buffer_bytes(&advert), other.presence, &error));
	qd_buffer_free(&advert);
}

static void start_with_two_others(void)
{
	start();
	DEFINE(admin, CLUSRCVR, "HOME", { "CLUSTER", "K" }, { "CLWLWGHT", "1" });
	LEARN("A");
	LEARN("B");
}

#define WAITING_FOR(member) visible_on("SYSTEM.CLUSTER.TRANSMIT." member)

/* The member that it has gone to, as the put says. */
static const char *put_numbered(MQHOBJ queue, const char *group, MQLONG number, MQLONG flags)
{
	static char member[QD_NAME_MAX + 1];
	MQPMO pmo = pmo_with(MQPMO_NO_SYNCPOINT);
	MQMD md = new_md();

	memcpy(md.GroupId, group, strnlen(group, sizeof(md.GroupId)));
	md.MsgSeqNumber = number;
	md.MsgFlags = flags;
	OK(MQPUT, hconn, queue, &md, &pmo, 1, "x");
	CHECK_FIELD(pmo.ResolvedQName, "PAY");
	snprintf(member, sizeof(member), "%.*s", (int)strcspn(pmo.ResolvedQMgrName, " "),
	         pmo.ResolvedQMgrName);
	return member;
}

static const char *next_member(MQHOBJ queue)
{
	return put_numbered(queue, "", 1, 0);
}

static void check_all_go_to(MQHOBJ queue, const char *member)
{
	for (int i = 0; i < 3; i++)
		CHECK_TEXT(next_member(queue), member);
}

TEST(the_open_options_take_the_place_of_defbind)
{
	start_with_two_others();
	put_each(open_for("PAY", MQOO_OUTPUT), "ab", 0);
	put_each(open_for("PAY", MQOO_OUTPUT | MQOO_BIND_NOT_FIXED), "cd", 0);
	LEARN("A", .queue = { "DEFBIND", "NOTFIXED" });
	put_each(open_for("PAY", MQOO_OUTPUT | MQOO_BIND_ON_OPEN), "ef", 0);
	put_each(open_for("PAY", MQOO_OUTPUT), "gh", 0);
	put_each(open_for("PAY", MQOO_OUTPUT | MQOO_BIND_ON_GROUP), "ij", 0);
	CHECK_TEXT(WAITING_FOR("A"), "abdgi");
	CHECK_TEXT(WAITING_FOR("B"), "cefhj");
	FAILS(MQRC_UNKNOWN_OBJECT_NAME, MQOPEN, hconn, (MQOD[]){ object_named("PAY") },
	      MQOO_OUTPUT | MQOO_BROWSE, (MQHOBJ[1]){ 0 });
}

/* Each step gives the loser so far something that counts for more. */
TEST(each_rule_outweighs_those_after_it_and_an_open_handle_follows)
{
	MQHOBJ queue;

	start_with_two_others();
	queue = open_for("PAY", MQOO_OUTPUT | MQOO_BIND_NOT_FIXED);
	LEARN("A", .queue = { "CLWLPRTY", "9" });
	check_all_go_to(queue, "A");
	LEARN("B", .channel = { "CLWLPRTY", "1" });
	check_all_go_to(queue, "B");
	LEARN("A", .queue = { "CLWLRANK", "1" });
	check_all_go_to(queue, "A");
	LEARN("B", .channel = { "CLWLRANK", "1" });
	check_all_go_to(queue, "B");
	LEARN("B", QD_PRESENCE_DOWN, .channel = { "CLWLRANK", "1" });
	check_all_go_to(queue, "A");
	LEARN("A", .channel = { "SUSPEND", "YES" });
	check_all_go_to(queue, "B");
	DEFINE(admin, QLOCAL, "PAY", { "CLUSTER", "K" });
	CHECK_OK(qd_cluster_suspend(admin, "K", true, &error));
	check_all_go_to(queue, "DEFAULT");
	ALTER(admin, QLOCAL, "PAY", { "PUT", "DISABLED" });
	check_all_go_to(queue, "B");
	LEARN("B", .queue = { "PUT", "DISABLED" });
	check_all_go_to(queue, "A");
	LEARN("A", .queue = { "PUT", "DISABLED" });
	FAILS(MQRC_PUT_INHIBITED, PLAIN_PUT(queue, 0, "x"));
}

TEST(a_local_queue_shares_only_if_it_is_in_the_cluster_and_clwluseq_says_so)
{
	MQHOBJ queue;

	start_with_two_others();
	DEFINE(admin, QLOCAL, "PAY", { "CLUSTER", "K" }, { "DEFBIND", "NOTFIXED" });
	ALTER(admin, QMGR, NULL, { "CLWLUSEQ", "ANY" });
	LEARN("A", .queue = { "DEFBIND", "NOTFIXED" });
	queue = open_for("PAY", MQOO_OUTPUT);
	put_each(queue, "abc", 0);
	ALTER(admin, QLOCAL, "PAY", { "CLWLUSEQ", "LOCAL" });
	put_each(queue, "de", 0);
	ALTER(admin, QLOCAL, "PAY", { "CLWLUSEQ", "ANY" }, { "CLUSTER", "OTHER" });
	put_each(queue, "fg", 0);
	CHECK_TEXT(visible_on("PAY"), "cdefg");
}

TEST(a_bound_handle_stays_with_a_member_that_is_down_and_fails_when_it_leaves)
{
	MQHOBJ queue;

	start_with_two_others();
	queue = open_for("PAY", MQOO_OUTPUT);
	LEARN("A", QD_PRESENCE_DOWN);
	check_all_go_to(queue, "A");
	check_all_go_to(open_for("PAY", MQOO_OUTPUT), "B");
	LEARN("A", QD_PRESENCE_FORMER);
	FAILS(MQRC_CLUSTER_RESOLUTION_ERROR, PLAIN_PUT(queue, 0, "x"));
}

TEST(a_group_stays_with_its_member_through_any_handle_and_any_change)
{
	MQHOBJ queue;

	start_with_two_others();
	LEARN("B", QD_PRESENCE_DOWN);
	queue = open_for("PAY", MQOO_OUTPUT | MQOO_BIND_NOT_FIXED);
	CHECK_TEXT(put_numbered(queue, "first", 1, IN_GROUP), "A");
	LEARN("A", QD_PRESENCE_DOWN);
	LEARN("B");
	CHECK_TEXT(put_numbered(queue, "second", 1, IN_GROUP), "B");
	CHECK_TEXT(put_numbered(queue, "first", 2, IN_GROUP), "A");
	queue = open_for("PAY", MQOO_OUTPUT | MQOO_BIND_ON_OPEN);
	CHECK_TEXT(put_numbered(queue, "first", 3, LAST), "A");
	CHECK_TEXT(next_member(queue), "B");

	/* The id is used again. */
	CHECK_TEXT(put_numbered(queue, "first", 1, IN_GROUP), "B");
	CHECK_TEXT(put_numbered(open_for("PAY", MQOO_OUTPUT), "first", 2, LAST), "B");
}

TEST(a_batch_that_one_member_cannot_have_goes_to_none)
{
	const struct qd_open_options options = { QD_OPEN_OUTPUT, "PAY",
		                                 .binding = QD_BIND_NOT_FIXED };
	struct qd_message messages[] = { { .body = { "a", 1 } }, { .body = { "b", 1 } } };
	struct qd_queue *queue;
	struct qd_message first;

	start_with_two_others();
	ALTER(admin, QLOCAL, "SYSTEM.CLUSTER.TRANSMIT.A", { "MAXDEPTH", "2" });
	ALTER(admin, QLOCAL, "SYSTEM.CLUSTER.TRANSMIT.B", { "MAXDEPTH", "1" });
	CHECK_OK(qd_open_with(admin, &options, &queue, &error));
	CHECK_REASON(try_put(queue, "wxyz", 0), QD_RC_Q_FULL);
	CHECK_OK(qd_put_batch(queue, messages, 2, NULL, &error));
	commit(admin);
	CHECK_TEXT(WAITING_FOR("B"), "b");
	CHECK_TEXT(WAITING_FOR("A"), "a");
	first = got(opened(admin, "SYSTEM.CLUSTER.TRANSMIT.A"));
	CHECK(qd_id_equal(&first.msg_id, &messages[0].msg_id));
}

TEST(a_subscription_may_have_a_cluster_queue_and_a_publisher_may_keep_to_its_queue_manager)
{
	MQOD od = object_named("NEWS");
	MQHOBJ topic;

	start_with_two_others();
	DEFINE(admin, TOPIC, "NEWS", { "TOPICSTR", "news" }, { "CLUSTER", "K" });
	od.ObjectType = MQOT_TOPIC;
	OK(MQOPEN, hconn, &od, MQOO_OUTPUT, &topic);
	put_each(topic, "a", 0);
	put_each(topic, "b", MQPMO_SCOPE_QMGR);
	DEFINE(admin, SUB, "S", { "TOPICSTR", "news" }, { "DEST", "PAY" });
	put_each(topic, "c", MQPMO_SCOPE_QMGR);
	CHECK_TEXT(WAITING_FOR("A"), "ac");
	CHECK_TEXT(WAITING_FOR("B"), "a");
}
