/* groups.c - putting and getting in logical order. */
#include "program.h"

#define IN MQMF_MSG_IN_GROUP
#define LAST MQMF_LAST_MSG_IN_GROUP
#define PUT_IN_ORDER MQPMO_LOGICAL_ORDER
#define IN_ORDER MQGMO_LOGICAL_ORDER

static MQMD put_md;

static MQMD *flagged(MQLONG flags)
{
	put_md = new_md();
	put_md.MsgFlags = flags;
	return &put_md;
}

static void put_member(MQHOBJ queue, const char *group, MQLONG number, MQLONG flags,
                       const char *text)
{
	SET(flagged(flags)->GroupId, group);
	put_md.MsgSeqNumber = number;
	OK(TEXT_PUT(queue, &put_md, 0, text));
}

TEST(each_handle_numbers_its_own_group_and_a_get_keeps_each_together)
{
	MQHOBJ one = started();
	MQHOBJ two = open_for("Q", MQOO_OUTPUT);

	OK(TEXT_PUT(one, flagged(IN), PUT_IN_ORDER, "a"));
	OK(TEXT_PUT(two, flagged(IN), PUT_IN_ORDER, "x"));
	OK(TEXT_PUT(two, flagged(LAST), PUT_IN_ORDER, "y"));
	OK(TEXT_PUT(two, flagged(0), PUT_IN_ORDER, "-"));
	OK(TEXT_PUT(one, flagged(LAST), PUT_IN_ORDER, "b"));
	CHECK_INT(put_md.MsgSeqNumber, 2);
	GETS(one, IN_ORDER | MQGMO_BROWSE_FIRST, "a");
	FAILS(MQRC_INCONSISTENT_BROWSE, PLAIN_GET(one, MQGMO_BROWSE_NEXT));
	GETS(one, IN_ORDER | MQGMO_BROWSE_NEXT, "b");
	GETS(one, IN_ORDER, "a");
	CHECK_INT(seen.gmo.GroupStatus, MQGS_MSG_IN_GROUP);
	WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET((prepare_get(IN_ORDER), one), 0));
	GETS(one, IN_ORDER, "b");
	CHECK_INT(seen.gmo.GroupStatus, MQGS_LAST_MSG_IN_GROUP);
	CHECK_INT(seen.md.MsgFlags, IN | LAST);
	CHECK(memcmp(seen.md.GroupId, put_md.GroupId, sizeof(put_md.GroupId)) == 0);
	GETS(one, IN_ORDER, "x");
	GETS(one, IN_ORDER, "y");
	GETS(one, IN_ORDER, "-");
	CHECK_INT(seen.gmo.GroupStatus, MQGS_NOT_IN_GROUP);
}

TEST(a_put_that_breaks_off_a_group_is_refused_or_warned)
{
	MQHOBJ queue = started();

	OK(TEXT_PUT(queue, flagged(IN), PUT_IN_ORDER, "a"));
	FAILS(MQRC_INCOMPLETE_GROUP, TEXT_PUT(queue, flagged(0), PUT_IN_ORDER, "b"));
	FAILS(MQRC_INCONSISTENT_UOW,
	      TEXT_PUT(queue, flagged(IN), PUT_IN_ORDER | MQPMO_SYNCPOINT, "b"));
	flagged(IN)->Persistence = MQPER_NOT_PERSISTENT;
	FAILS(MQRC_INCONSISTENT_PERSISTENCE, TEXT_PUT(queue, &put_md, PUT_IN_ORDER, "b"));
	flagged(IN)->Version = MQMD_VERSION_1;
	FAILS(MQRC_WRONG_MD_VERSION, TEXT_PUT(queue, &put_md, PUT_IN_ORDER, "b"));
	WARNS(MQRC_INCOMPLETE_GROUP, PLAIN_PUT(queue, 0, "c"));
	OK(TEXT_PUT(queue, flagged(IN), PUT_IN_ORDER, "d"));
	CHECK_INT(put_md.MsgSeqNumber, 1);
	WARNS(MQRC_INCOMPLETE_GROUP, MQCLOSE, hconn, &queue, MQCO_NONE);
	CHECK_TEXT(visible_on("Q"), "acd");
}

TEST(a_get_that_breaks_off_a_group_is_refused_or_warned)
{
	MQHOBJ queue = started();

	put_member(queue, "G", 1, IN, "a");
	put_member(queue, "G", 2, IN, "b");
	put_member(queue, "G", 3, IN, "c");
	prepare_get(IN_ORDER);
	seen.gmo.Version = MQGMO_VERSION_1;
	FAILS(MQRC_WRONG_GMO_VERSION, PREPARED_GET(queue, 1));
	GETS(queue, IN_ORDER, "a");
	FAILS(MQRC_MATCH_OPTIONS_ERROR, PREPARED_GET(queue, 1));
	FAILS(MQRC_INCONSISTENT_UOW, PLAIN_GET(queue, IN_ORDER | MQGMO_SYNCPOINT));
	WARNS(MQRC_INCOMPLETE_GROUP, PLAIN_GET(queue, 0));
	GETS(queue, IN_ORDER, "c");
	WARNS(MQRC_INCOMPLETE_GROUP, MQCLOSE, hconn, &queue, MQCO_NONE);
}

TEST(a_back_out_rewinds_both_places_to_the_last_commit)
{
	MQHOBJ queue = started();
	MQLONG options = PUT_IN_ORDER | MQPMO_SYNCPOINT;

	OK(TEXT_PUT(queue, flagged(IN), options, "a"));
	OK(MQCMIT, hconn);
	OK(TEXT_PUT(queue, flagged(LAST), options, "lost"));
	OK(MQBACK, hconn);
	OK(TEXT_PUT(queue, flagged(LAST), options, "b"));
	CHECK_INT(put_md.MsgSeqNumber, 2);
	OK(MQCMIT, hconn);
	GETS(queue, IN_ORDER | MQGMO_SYNCPOINT, "a");
	OK(MQCMIT, hconn);
	GETS(queue, IN_ORDER | MQGMO_SYNCPOINT, "b");
	OK(MQBACK, hconn);
	GETS(queue, IN_ORDER | MQGMO_SYNCPOINT, "b");
}

TEST(a_program_that_starts_again_takes_up_a_group_in_the_middle)
{
	MQHOBJ queue = started();

	put_each(queue, "-", 0);
	put_member(queue, "G", 4, IN, "d");
	put_member(queue, "G", 5, IN, "e");
	OK(TEXT_PUT(queue, flagged(LAST), PUT_IN_ORDER, "f"));
	CHECK_INT(put_md.MsgSeqNumber, 6);
	prepare_get(0);
	seen.gmo.MatchOptions = MQMO_MATCH_GROUP_ID | MQMO_MATCH_MSG_SEQ_NUMBER;
	SET(seen.md.GroupId, "G");
	seen.md.MsgSeqNumber = 7;
	FAILS(MQRC_NO_MSG_AVAILABLE, PREPARED_GET(queue, 1));
	seen.md.MsgSeqNumber = 5;
	OK(PREPARED_GET(queue, 1));
	GETS(queue, IN_ORDER, "f");
}

TEST(all_msgs_available_passes_over_a_group_that_is_not_whole)
{
	MQHOBJ queue = started();
	MQLONG options = IN_ORDER | MQGMO_ALL_MSGS_AVAILABLE;

	put_member(queue, "G", 1, IN, "a");
	FINDS_NONE(queue, options);
	put_member(queue, "G", 2, LAST, "b");
	GETS(queue, options, "a");
	GETS(queue, options, "b");
}

TEST(segments_are_given_offsets_and_come_in_order_but_are_not_joined)
{
	MQHOBJ queue = started();

	FAILS(MQRC_SEGMENT_LENGTH_ZERO, TEXT_PUT(queue, flagged(MQMF_SEGMENT), PUT_IN_ORDER, ""));
	OK(TEXT_PUT(queue, flagged(MQMF_SEGMENT), PUT_IN_ORDER, "abc"));
	FAILS(MQRC_INCOMPLETE_MSG, TEXT_PUT(queue, flagged(0), PUT_IN_ORDER, "x"));
	OK(TEXT_PUT(queue, flagged(MQMF_LAST_SEGMENT), PUT_IN_ORDER, "d"));
	put_each(queue, "w", 0);
	FAILS(MQRC_FUNCTION_NOT_SUPPORTED, PLAIN_GET(queue, MQGMO_COMPLETE_MSG));
	GETS(queue, IN_ORDER, "abc");
	CHECK_INT(seen.gmo.SegmentStatus, MQSS_SEGMENT);
	GETS(queue, IN_ORDER, "d");
	CHECK_INT(seen.md.Offset, 3);
	CHECK_INT(seen.gmo.SegmentStatus, MQSS_LAST_SEGMENT);
	GETS(queue, MQGMO_COMPLETE_MSG, "w");
}

TEST(a_descriptor_of_version_1_has_its_group_in_an_mqmde)
{
	MQHOBJ queue = started();
	const MQMDE *extension = (void *)seen.data;

	put_member(queue, "G", 7, IN, "a");
	prepare_get(0);
	seen.md.Version = MQMD_VERSION_1;
	OK(PREPARED_GET(queue, sizeof(seen.data)));
	CHECK_INT(seen.length, sizeof(MQMDE) + 1);
	CHECK_FIELD(seen.md.Format, MQFMT_MD_EXTENSION);
	CHECK_INT(extension->MsgSeqNumber, 7);
	OK(MQPUT, hconn, queue, &seen.md, (MQPMO[]){ pmo_with(0) }, seen.length, seen.data);
	GETS(queue, 0, "a");
	CHECK_INT(seen.md.MsgSeqNumber, 7);
}
