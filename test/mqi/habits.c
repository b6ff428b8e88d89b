/* habits.c - what programs that were written for MQ commonly do, and count on. */
#include "program.h"

#define MODEL "SYSTEM.DEFAULT.MODEL.QUEUE"

/* The request's MQMD, whose persistence the request queue chose, becomes the reply's. */
static void echo(MQHOBJ requests, MQLONG type, MQLONG reason)
{
	MQOD od = { MQOD_DEFAULT };

	OK(PLAIN_GET(requests, MQGMO_SYNCPOINT));
	CHECK_INT(seen.md.Persistence, MQPER_PERSISTENT);
	memcpy(od.ObjectName, seen.md.ReplyToQ, sizeof(od.ObjectName));
	memcpy(od.ObjectQMgrName, seen.md.ReplyToQMgr, sizeof(od.ObjectQMgrName));
	seen.md.MsgType = type;
	YIELDS(reason == MQRC_NONE ? MQCC_OK : MQCC_FAILED, reason, MQPUT1, hconn, &od, &seen.md,
	       (MQPMO[]){ pmo_with(MQPMO_SYNCPOINT) }, seen.length, seen.data);
	OK(MQCMIT, hconn);
}

static void ask(MQHOBJ requests, const MQOD *replies)
{
	MQMD md = new_md();

	md.MsgType = MQMT_REQUEST;
	memcpy(md.ReplyToQ, replies->ObjectName, sizeof(md.ReplyToQ));
	OK(TEXT_PUT(requests, &md, 0, "ping"));
}

TEST(a_server_that_copies_the_descriptor_can_answer_to_a_temporary_queue)
{
	static const MQLONG answers[] = { MQMT_REPLY, MQMT_REPORT };
	MQHOBJ requests = started();
	MQOD od = object_named(MODEL);
	MQHOBJ replies;

	OK(MQOPEN, hconn, &od, MQOO_INPUT_EXCLUSIVE, &replies);
	for (size_t i = 0; i < QD_COUNT_OF(answers); i++) {
		ask(requests, &od);
		echo(requests, answers[i], MQRC_NONE);
		GETS(replies, 0, "ping");
		CHECK_INT(seen.md.Persistence, MQPER_NOT_PERSISTENT);
	}
	ask(requests, &od);
	echo(requests, MQMT_DATAGRAM, MQRC_PERSISTENT_NOT_ALLOWED);
}

TEST(a_reply_to_a_queue_that_lasts_stays_persistent)
{
	MQHOBJ requests = started();

	DEFINE(admin, QLOCAL, "REPLIES", { "DEFPSIST", "NO" });
	ask(requests, (MQOD[]){ object_named("REPLIES") });
	echo(requests, MQMT_REPLY, MQRC_NONE);
	GETS(open_for("REPLIES", MQOO_INPUT_SHARED), 0, "ping");
	CHECK_INT(seen.md.Persistence, MQPER_PERSISTENT);
}

static MQHOBJ lock_first(void)
{
	MQHOBJ queue = open_for("Q", READ_AND_WRITE);

	GETS(queue, MQGMO_BROWSE_FIRST | MQGMO_LOCK, "a");
	return queue;
}

static void die_after_a_get_that_did_not_fit(void)
{
	MQHOBJ queue = lock_first();

	prepare_get(MQGMO_MSG_UNDER_CURSOR | MQGMO_SYNCPOINT);
	WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET(queue, 0));
}

static void die_after_the_get(void)
{
	MQHOBJ queue = lock_first();

	GETS(queue, MQGMO_MSG_UNDER_CURSOR | MQGMO_SYNCPOINT, "a");
}

TEST(a_death_counts_as_a_backout_once_the_locked_message_has_been_got)
{
	MQHOBJ queue = started();

	put_each(queue, "a", 0);
	CHECK_INT(in_child(die_after_a_get_that_did_not_fit), 0);
	CHECK_INT(in_child(die_after_the_get), 0);
	GETS(queue, 0, "a");
	CHECK_INT(seen.md.BackoutCount, 1);
}
