/* getting.c - MQPUT and MQGET: units of work, matching, truncation, browsing and backouts. */
#include "program.h"

#include "qdeck-operations.h"

#include <pthread.h>

static MQMD put_with_correl_id(MQHOBJ queue, const char *id, const char *text)
{
	MQMD md = new_md();

	SET(md.CorrelId, id);
	OK(TEXT_PUT(queue, &md, 0, text));
	return md;
}

TEST(a_descriptor_comes_back_with_what_the_queue_decided)
{
	MQHOBJ queue = started();
	MQMD md = new_md();

	md.MsgType = MQMT_REQUEST;
	md.Expiry = 6000;
	SET(md.ReplyToQ, "REPLIES");
	OK(TEXT_PUT(queue, &md, MQPMO_NEW_CORREL_ID, "hello"));
	CHECK(memcmp(md.MsgId, MQMI_NONE, sizeof(md.MsgId)) != 0);
	CHECK(memcmp(md.CorrelId, MQCI_NONE, sizeof(md.CorrelId)) != 0);
	CHECK_INT(md.Priority, MQPRI_PRIORITY_AS_Q_DEF);
	CHECK_INT(md.Persistence, MQPER_PERSISTENCE_AS_Q_DEF);
	CHECK_INT(md.Expiry, 6000);

	GETS(queue, 0, "hello");
	CHECK(memcmp(seen.md.MsgId, md.MsgId, 2 * sizeof(md.MsgId)) == 0);
	CHECK(memcmp(seen.md.PutDate, md.PutDate, sizeof(md.PutDate) + sizeof(md.PutTime)) == 0);
	CHECK_INT(seen.md.Priority, 0);
	CHECK_INT(seen.md.Persistence, MQPER_PERSISTENT);
	CHECK_INT(seen.md.CodedCharSetId, 1208);
	CHECK_INT(seen.md.PutApplType, MQAT_UNIX);
	CHECK(seen.md.Expiry > 0 && seen.md.Expiry <= 6000);
	CHECK_FIELD(seen.md.PutApplName, "getting");
	CHECK_FIELD(seen.md.ReplyToQMgr, "DEFAULT");
	CHECK_FIELD(seen.gmo.ResolvedQName, "Q");
	CHECK_INT(seen.gmo.ReturnedLength, 5);
}

TEST(a_descriptor_that_is_used_again_repeats_its_id_unless_told_not_to)
{
	MQHOBJ queue = started();
	MQMD md = new_md();
	MQMD first;

	OK(TEXT_PUT(queue, &md, 0, "a"));
	first = md;
	OK(TEXT_PUT(queue, &md, 0, "b"));
	CHECK(memcmp(md.MsgId, first.MsgId, sizeof(md.MsgId)) == 0);
	OK(TEXT_PUT(queue, &md, MQPMO_NEW_MSG_ID, "c"));
	CHECK(memcmp(md.MsgId, first.MsgId, sizeof(md.MsgId)) != 0);
}

TEST(only_calls_with_syncpoint_wait_for_the_commit)
{
	MQHOBJ queue = started();

	put_each(queue, "a", MQPMO_SYNCPOINT);
	put_each(queue, "bc", 0);
	CHECK_TEXT(visible_on("Q"), "bc");
	GETS(queue, MQGMO_SYNCPOINT, "b");
	GETS(queue, 0, "c");
	OK(MQBACK, hconn);
	CHECK_TEXT(visible_on("Q"), "b");
	GETS(queue, MQGMO_SYNCPOINT, "b");
	CHECK_INT(seen.md.BackoutCount, 1);
	put_each(queue, "d", MQPMO_SYNCPOINT);
	OK(MQCLOSE, hconn, &queue, MQCO_NONE);
	OK(MQCMIT, hconn);
	CHECK_TEXT(visible_on("Q"), "d");
}

TEST(syncpoint_if_persistent_goes_by_the_message)
{
	MQHOBJ queue = started();
	MQMD md = new_md();

	md.Persistence = MQPER_NOT_PERSISTENT;
	OK(TEXT_PUT(queue, &md, 0, "n"));
	put_each(queue, "p", 0);
	GETS(queue, MQGMO_SYNCPOINT_IF_PERSISTENT, "n");
	WARNS(MQRC_NO_EXTERNAL_PARTICIPANTS, MQBEGIN, hconn, NULL);
	GETS(queue, MQGMO_SYNCPOINT_IF_PERSISTENT, "p");
	FAILS(MQRC_UOW_IN_PROGRESS, MQBEGIN, hconn, NULL);
	OK(MQBACK, hconn);
	CHECK_TEXT(visible_on("Q"), "p");
}

TEST(priority_orders_messages_and_one_above_nine_is_a_warning)
{
	MQHOBJ queue = started();
	MQMD md = new_md();

	put_each(queue, "a", 0);
	md.Priority = 12;
	WARNS(MQRC_PRIORITY_EXCEEDS_MAXIMUM, TEXT_PUT(queue, &md, 0, "b"));
	GETS(queue, 0, "b");
	CHECK_INT(seen.md.Priority, 12);
}

TEST(a_loop_that_keeps_the_ids_finds_nothing_more)
{
	MQHOBJ queue = started();

	put_each(queue, "ab", 0);
	GETS(queue, 0, "a");
	FAILS(MQRC_NO_MSG_AVAILABLE, PREPARED_GET(queue, 1));
	seen.gmo.MatchOptions = MQMO_NONE;
	seen.gmo.Version = MQGMO_VERSION_1;
	FAILS(MQRC_NO_MSG_AVAILABLE, PREPARED_GET(queue, 1));
	seen.gmo.Version = MQGMO_VERSION_2;
	OK(PREPARED_GET(queue, 1));
	CHECK_DATA("b");
}

TEST(a_get_matches_by_correlation_id_message_id_or_token)
{
	MQHOBJ queue = started();
	MQMD second;

	put_with_correl_id(queue, "one", "a");
	second = put_with_correl_id(queue, "two", "b");
	put_with_correl_id(queue, "two", "c");
	put_with_correl_id(queue, "two", "d");
	prepare_get(0);
	memcpy(seen.md.CorrelId, "two", 3); /* zeros are not blanks */
	FAILS(MQRC_NO_MSG_AVAILABLE, PREPARED_GET(queue, 1));
	memcpy(seen.md.MsgId, second.MsgId, sizeof(second.MsgId));
	seen.gmo.MatchOptions = MQMO_MATCH_MSG_ID;
	OK(PREPARED_GET(queue, 1));
	CHECK_DATA("b");
	seen.gmo.MatchOptions = MQMO_MATCH_CORREL_ID;
	OK(PREPARED_GET(queue, 1));
	CHECK_DATA("c");

	GETS(queue, MQGMO_BROWSE_FIRST, "a");
	GETS(queue, MQGMO_BROWSE_NEXT, "d");
	seen.gmo.Options = 0;
	seen.gmo.MatchOptions = MQMO_MATCH_MSG_TOKEN;
	OK(PREPARED_GET(queue, 1));
	CHECK_TEXT(visible_on("Q"), "a");
}

TEST(a_selector_of_the_open_filters_gets_and_browses)
{
	MQHOBJ queue = started();
	MQOD od = object_named("Q");
	MQHOBJ selective;

	put_each(queue, "abcb", 0);
	od.Version = MQOD_VERSION_4;
	od.SelectionString = string_of("body == 'b'");
	FAILS(MQRC_SELECTOR_SYNTAX_ERROR, MQOPEN, hconn, &od, READ_AND_WRITE, &selective);
	od.SelectionString = string_of("body = 'b'");
	OK(MQOPEN, hconn, &od, READ_AND_WRITE, &selective);
	WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET((prepare_get(0), selective), 0));
	GETS(selective, 0, "b");
	GETS(selective, MQGMO_BROWSE_NEXT, "b");
	FINDS_NONE(selective, MQGMO_BROWSE_NEXT);
	CHECK_TEXT(visible_on("Q"), "acb");
}

/* ---- Truncation ---- */

TEST(a_message_that_does_not_fit_stays_and_its_descriptor_finds_it_again)
{
	MQHOBJ queue = started();

	OK(PLAIN_PUT(queue, 0, "too long"));
	for (MQLONG options = 0; options <= MQGMO_SYNCPOINT; options += MQGMO_SYNCPOINT) {
		prepare_get(options);
		seen.data[3] = '!';
		WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET(queue, 3));
		CHECK_INT(seen.length, 8);
		CHECK_INT(seen.gmo.ReturnedLength, 3);
		CHECK(memcmp(seen.data, "too!", 4) == 0);
		CHECK_TEXT(visible_on("Q"), "too long");
	}
	OK(PREPARED_GET(queue, seen.length));
	CHECK_INT(seen.md.BackoutCount, 0);
	CHECK_DATA("too long");
}

TEST(accepted_truncation_takes_the_message_and_tells_its_whole_length)
{
	MQHOBJ queue = started();

	OK(PLAIN_PUT(queue, 0, "too long"));
	OK(PLAIN_PUT(queue, 0, ""));
	prepare_get(MQGMO_ACCEPT_TRUNCATED_MSG);
	WARNS(MQRC_TRUNCATED_MSG_ACCEPTED, MQGET, hconn, queue, &seen.md, &seen.gmo, 0, NULL,
	      &seen.length);
	CHECK_INT(seen.length, 8);
	GETS(queue, 0, "");
	FINDS_NONE(queue, 0);
}

TEST(a_message_that_does_not_fit_makes_no_report_of_delivery)
{
	MQHOBJ queue = started();
	MQMD md = new_md();

	DEFINE(admin, QLOCAL, "REPORTS", { "DESCR", "" });
	md.Report = MQRO_COD_WITH_DATA;
	SET(md.ReplyToQ, "REPORTS");
	OK(TEXT_PUT(queue, &md, 0, "ab"));
	WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET((prepare_get(MQGMO_SYNCPOINT), queue), 1));
	OK(MQCMIT, hconn);
	CHECK_TEXT(visible_on("REPORTS"), "");
	GETS(queue, 0, "ab");
	GETS(open_for("REPORTS", MQOO_INPUT_SHARED), 0, "ab");
	CHECK_INT(seen.md.Feedback, MQFB_COD);
}

/* ---- Browsing ---- */

TEST(a_cursor_stays_at_the_end_and_before_a_message_that_did_not_fit)
{
	MQHOBJ queue = started();

	put_each(queue, "a", 0);
	OK(PLAIN_PUT(queue, 0, "long"));
	GETS(queue, MQGMO_BROWSE_NEXT, "a");
	WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET((prepare_get(MQGMO_BROWSE_NEXT), queue), 1));
	GETS(queue, MQGMO_BROWSE_MSG_UNDER_CURSOR, "a");
	GETS(queue, MQGMO_BROWSE_NEXT, "long");
	FINDS_NONE(queue, MQGMO_BROWSE_NEXT);
	put_each(queue, "c", 0);
	GETS(queue, MQGMO_BROWSE_NEXT, "c");
	GETS(queue, MQGMO_BROWSE_FIRST, "a");
	CHECK_TEXT(visible_on("Q"), "alongc");
}

TEST(the_message_under_the_cursor_is_got_once_whatever_the_ids_say)
{
	MQHOBJ queue = started();

	put_each(queue, "abc", 0);
	FAILS(MQRC_NO_MSG_UNDER_CURSOR, PLAIN_GET(queue, MQGMO_MSG_UNDER_CURSOR));
	GETS(queue, MQGMO_BROWSE_FIRST, "a");
	GETS(queue, MQGMO_BROWSE_NEXT, "b");
	prepare_get(MQGMO_MSG_UNDER_CURSOR | MQGMO_WAIT);
	seen.gmo.WaitInterval = MQWI_UNLIMITED;
	SET(seen.md.MsgId, "another");
	OK(PREPARED_GET(queue, 1));
	CHECK_DATA("b");
	FAILS(MQRC_NO_MSG_UNDER_CURSOR, PREPARED_GET(queue, 1));
	FAILS(MQRC_NO_MSG_UNDER_CURSOR, PLAIN_GET(queue, MQGMO_BROWSE_MSG_UNDER_CURSOR));
	GETS(queue, MQGMO_BROWSE_NEXT, "c");
	CHECK_TEXT(visible_on("Q"), "ac");
}

TEST(a_locked_message_is_hidden_until_it_is_got_unlocked_or_passed)
{
	MQHOBJ queue = started();

	put_each(queue, "abc", 0);
	WARNS(MQRC_NO_MSG_LOCKED, PLAIN_GET(queue, MQGMO_UNLOCK));
	GETS(queue, MQGMO_BROWSE_FIRST | MQGMO_LOCK, "a");
	CHECK_TEXT(visible_on("Q"), "bc");
	GETS(queue, MQGMO_BROWSE_MSG_UNDER_CURSOR | MQGMO_LOCK, "a");
	GETS(queue, MQGMO_BROWSE_NEXT | MQGMO_LOCK, "b");
	prepare_get(MQGMO_MSG_UNDER_CURSOR | MQGMO_SYNCPOINT);
	WARNS(MQRC_TRUNCATED_MSG_FAILED, PREPARED_GET(queue, 0));
	OK(MQCMIT, hconn);
	CHECK_TEXT(visible_on("Q"), "ac");
	GETS(queue, MQGMO_MSG_UNDER_CURSOR, "b");
	GETS(queue, MQGMO_BROWSE_NEXT | MQGMO_LOCK, "c");
	OK(MQGET, hconn, queue, NULL, (MQGMO[]){ gmo_with(MQGMO_UNLOCK) }, 0, NULL, NULL);
	CHECK_TEXT(visible_on("Q"), "ac");
	GETS(queue, MQGMO_BROWSE_FIRST | MQGMO_LOCK, "a");
	OK(MQCLOSE, hconn, &queue, MQCO_NONE);
	CHECK_TEXT(visible_on("Q"), "ac");
}

/* ---- Waiting ---- */

struct waiter {
	MQLONG options;
	MQLONG reason;
	pthread_t thread;
};

static void *wait_for_ever(void *context)
{
	const struct waiter *waiter = context;

	OK(MQCONN, "", &hconn);
	prepare_get(MQGMO_WAIT | waiter->options);
	seen.gmo.WaitInterval = MQWI_UNLIMITED;
	YIELDS(waiter->reason == 0 ? MQCC_OK : MQCC_FAILED, waiter->reason,
	       PREPARED_GET(open_for("Q", MQOO_INPUT_SHARED), 1));
	OK(MQDISC, &hconn);
	return NULL;
}

static void start_waiting(struct waiter *waiter)
{
	struct qd_queue *queue;
	uint32_t before;

	CHECK_OK(qd_open(admin, "Q", 0, &queue, &error));
	before = status_of(queue).input_handles;
	CHECK(pthread_create(&waiter->thread, NULL, wait_for_ever, waiter) == 0);
	while (status_of(queue).input_handles == before)
		usleep(1000);
	qd_close(queue);
}

TEST(a_wait_ends_with_its_interval_a_message_or_an_inhibition)
{
	MQHOBJ queue = started();
	struct waiter served = { 0 };
	struct waiter inhibited = { .reason = MQRC_GET_INHIBITED };
	int64_t start_ms = qd_now_ms();

	prepare_get(MQGMO_WAIT);
	seen.gmo.WaitInterval = 30;
	FAILS(MQRC_NO_MSG_AVAILABLE, PREPARED_GET(queue, 1));
	CHECK(qd_now_ms() - start_ms >= 29);
	start_waiting(&served);
	put_each(queue, "a", 0);
	CHECK(pthread_join(served.thread, NULL) == 0);
	start_waiting(&inhibited);
	ALTER(admin, QLOCAL, "Q", { "GET", "DISABLED" });
	CHECK(pthread_join(inhibited.thread, NULL) == 0);
	FAILS(MQRC_GET_INHIBITED, PLAIN_GET(queue, MQGMO_BROWSE_FIRST));
}

TEST(quiescing_fails_new_connections_and_the_calls_that_ask_to_fail)
{
	MQHOBJ queue = started();
	struct waiter polite = { .options = MQGMO_FAIL_IF_QUIESCING,
		                 .reason = MQRC_Q_MGR_QUIESCING };
	struct waiter stubborn = { 0 };
	MQOD od = object_named("Q");
	MQHOBJ refused;

	start_waiting(&polite);
	start_waiting(&stubborn);
	put_each(queue, "a", MQPMO_SYNCPOINT);
	CHECK_OK(qd_quiesce(admin, &error));
	CHECK(pthread_join(polite.thread, NULL) == 0);
	FAILS(MQRC_Q_MGR_QUIESCING,
	      PLAIN_PUT(queue, MQPMO_SYNCPOINT | MQPMO_FAIL_IF_QUIESCING, "x"));
	FAILS(MQRC_Q_MGR_QUIESCING, MQOPEN, hconn, &od, MQOO_INQUIRE | MQOO_FAIL_IF_QUIESCING,
	      &refused);
	OK(MQCMIT, hconn);
	CHECK(pthread_join(stubborn.thread, NULL) == 0);
	put_each(open_for("Q", MQOO_OUTPUT), "b", 0);
	OK(MQDISC, &hconn);
	FAILS(MQRC_Q_MGR_QUIESCING, MQCONN, "", &hconn);
	CHECK_TEXT(visible_on("Q"), "b");
}

/* ---- Backouts and dead letters ---- */

static void back_out_to_threshold(MQHOBJ queue)
{
	put_each(queue, "p", 0);
	for (MQLONG count = 0; count <= 2; count++) {
		GETS(queue, MQGMO_SYNCPOINT, "p");
		CHECK_INT(seen.md.BackoutCount, count);
		OK(MQBACK, hconn);
	}
	FINDS_NONE(queue, 0);
}

TEST(a_program_sees_the_count_reach_bothresh_before_the_message_is_moved)
{
	MQHOBJ queue = started();

	DEFINE(admin, QLOCAL, "Q.BACKOUT", { "DESCR", "" });
	ALTER(admin, QLOCAL, "Q", { "BOTHRESH", "2" }, { "BOQNAME", "Q.BACKOUT" });
	back_out_to_threshold(queue);
	GETS(open_for("Q.BACKOUT", MQOO_INPUT_SHARED), 0, "p");
	CHECK_FIELD(seen.md.Format, MQFMT_STRING);
}

TEST(a_dead_letter_has_its_header_in_the_data_in_both_directions)
{
	MQHOBJ queue = started();
	MQHOBJ letters = open_for(DEAD_LETTERS, READ_AND_WRITE);
	MQDLH *header = (void *)seen.data;
	struct qd_message stored;

	ALTER(admin, QLOCAL, "Q", { "BOTHRESH", "2" });
	back_out_to_threshold(queue);
	OK(PLAIN_GET(letters, 0));
	CHECK_INT(seen.length, sizeof(MQDLH) + 1);
	CHECK_FIELD(seen.md.Format, MQFMT_DEAD_LETTER_HEADER);
	CHECK_FIELD(header->StrucId, MQDLH_STRUC_ID);
	CHECK_INT(header->Reason, MQRC_BACKOUT_THRESHOLD_REACHED);
	CHECK_FIELD(header->DestQName, "Q");
	CHECK_FIELD(header->Format, MQFMT_STRING);

	header->Reason = MQFB_APPL_FIRST;
	OK(MQPUT, hconn, letters, &seen.md, (MQPMO[]){ pmo_with(0) }, seen.length, seen.data);
	stored = got(opened(admin, DEAD_LETTERS));
	CHECK_BYTES(stored.body, "p");
	CHECK_TEXT(stored.descriptor->format, "MQSTR");
	CHECK_INT(stored.descriptor->dead_letter.reason, MQFB_APPL_FIRST);
}
