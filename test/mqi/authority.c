/* authority.c - the MQI for a user who is neither root nor the queue manager's owner. */
#include "program.h"

#include <sys/syscall.h>

#define STRANGER 54321

static bool is_stranger;

/* It takes the place of the C library's, so that the test needs no second account. */
uid_t getuid(void)
{
	return is_stranger ? STRANGER : (uid_t)syscall(SYS_getuid);
}

/* Connects as the stranger, who has these rights on Q. */
static void start_with_rights(const char *rights)
{
	start();
	DEFINE(admin, AUTHREC, "Q QUEUE GROUP nobody", { "PROFILE", "Q" }, { "OBJTYPE", "QUEUE" },
	       { "ENTTYPE", "GROUP" }, { "ENTITY", "nobody" }, { "AUTHLIST", rights });
	OK(MQDISC, &hconn);
	is_stranger = true;
	OK(MQCONN, "", &hconn);
}

#define INHIBITING(queue)                                                                          \
	MQSET, hconn, queue, 1, &(MQLONG){ MQIA_INHIBIT_GET }, 1, &(MQLONG){ MQQA_GET_INHIBITED }, \
		0, NULL

TEST(what_the_records_do_not_grant_is_refused)
{
	MQHOBJ queue;

	start_with_rights("PUT,INQ");
	FAILS(MQRC_NOT_AUTHORIZED, MQOPEN, hconn, (MQOD[]){ object_named("Q") }, MQOO_INPUT_SHARED,
	      &queue);
	queue = open_for("Q", MQOO_OUTPUT | MQOO_SET | MQOO_SET_ALL_CONTEXT);
	FAILS(MQRC_NOT_AUTHORIZED, PLAIN_PUT(queue, MQPMO_SET_IDENTITY_CONTEXT, "a"));
	FAILS(MQRC_NOT_AUTHORIZED, INHIBITING(queue));
	put_each(queue, "b", 0);
	CHECK_TEXT(visible_on("Q"), "b");
}

TEST(setid_and_set_grant_just_that)
{
	MQHOBJ queue;

	start_with_rights("PUT,SETID,SET");
	queue = open_for("Q", MQOO_OUTPUT | MQOO_SET | MQOO_SET_ALL_CONTEXT);
	OK(PLAIN_PUT(queue, MQPMO_SET_IDENTITY_CONTEXT, "a"));
	FAILS(MQRC_NOT_AUTHORIZED, PLAIN_PUT(queue, MQPMO_SET_ALL_CONTEXT, "b"));
	OK(INHIBITING(queue));
}
