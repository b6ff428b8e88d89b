/* arguments.c - bad handles, structures, lengths and options, and the bytes of each version. */
#include "program.h"

#define NO_SUCH_HANDLE 4711

/* A block that ends where the caller's version does, so that ASan sees any touch beyond it. */
static void *cut_to(const void *structure, MQLONG version, size_t bytes)
{
	char *block = malloc(bytes);

	CHECK(block);
	memcpy(block, structure, bytes);
	memcpy(block + sizeof(MQCHAR4), &version, sizeof(version));
	return block;
}

#define CUT(type, version, bytes) cut_to(&(type){ type##_DEFAULT }, (MQLONG)(version), bytes)

static const size_t md_bytes[] = { 324, 364 };
static const size_t od_bytes[] = { 168, 208, 344, 424 };
static const size_t pmo_bytes[] = { 128, 160, 184 };
static const size_t gmo_bytes[] = { 72, 80, 100, 112 };
static const size_t cno_bytes[] = { 12, 24, 152, 168, 200, 224, 256, 272 };
static const size_t sts_bytes[] = { 224, 280 };

TEST(every_version_of_every_structure_works_in_a_block_of_its_own_size)
{
	MQHOBJ queue = started();

	for (size_t i = 0; i < QD_COUNT_OF(cno_bytes); i++) {
		size_t md_index = i % QD_COUNT_OF(md_bytes);
		size_t od_index = i % QD_COUNT_OF(od_bytes);
		size_t pmo_index = i % QD_COUNT_OF(pmo_bytes);
		void *md = CUT(MQMD, md_index + 1, md_bytes[md_index]);
		void *sts = CUT(MQSTS, md_index + 1, sts_bytes[md_index]);
		char *od = CUT(MQOD, od_index + 1, od_bytes[od_index]);
		void *gmo = CUT(MQGMO, od_index + 1, gmo_bytes[od_index]);
		void *pmo = CUT(MQPMO, pmo_index + 1, pmo_bytes[pmo_index]);
		void *cno = CUT(MQCNO, i + 1, cno_bytes[i]);
		char *data = malloc(1);

		OK(MQDISC, &hconn);
		OK(MQCONNX, "", cno, &hconn);
		od[offsetof(MQOD, ObjectName)] = 'Q';
		OK(MQOPEN, hconn, od, READ_AND_WRITE, &queue);
		OK(MQPUT, hconn, queue, md, pmo, 1, "a");
		OK(MQPUT1, hconn, od, md, pmo, 2, "bb");
		OK(MQGET, hconn, queue, md, gmo, 1, data, &seen.length);
		WARNS(MQRC_TRUNCATED_MSG_FAILED, MQGET, hconn, queue, md, gmo, 1, data,
		      &seen.length);
		GETS(queue, 0, "bb");
		OK(MQSTAT, hconn, MQSTAT_TYPE_ASYNC_ERROR, sts);
		free(md);
		free(sts);
		free(od);
		free(gmo);
		free(pmo);
		free(cno);
		free(data);
	}
}

#define SPOIL_FROM(structure, bytes)                                                               \
	memset((char *)&(structure) + (bytes), 0xee, sizeof(structure) - (bytes))
#define CHECK_SAME_FROM(a, b, bytes)                                                               \
	CHECK(memcmp((char *)&(a) + (bytes), (char *)&(b) + (bytes), sizeof(a) - (bytes)) == 0)

TEST(what_lies_beyond_version_1_is_neither_read_nor_written)
{
	struct {
		MQOD od;
		MQMD md;
		MQPMO pmo;
		MQGMO gmo;
	} now = { object_named("Q"), { MQMD_DEFAULT }, { MQPMO_DEFAULT }, { MQGMO_DEFAULT } },
	  before;
	MQHOBJ queue;

	start();
	SPOIL_FROM(now.od, MQOD_LENGTH_1);
	SPOIL_FROM(now.md, MQMD_LENGTH_1);
	SPOIL_FROM(now.pmo, MQPMO_LENGTH_1);
	SPOIL_FROM(now.gmo, MQGMO_LENGTH_1);
	memcpy(&before, &now, sizeof(now));
	OK(MQOPEN, hconn, &now.od, READ_AND_WRITE, &queue);
	OK(MQPUT, hconn, queue, &now.md, &now.pmo, 1, "a");
	OK(MQGET, hconn, queue, &now.md, &now.gmo, 1, seen.data, &seen.length);
	CHECK_INT(now.md.Version, MQMD_VERSION_1);
	CHECK_SAME_FROM(now.od, before.od, MQOD_LENGTH_1);
	CHECK_SAME_FROM(now.md, before.md, MQMD_LENGTH_1);
	CHECK_SAME_FROM(now.pmo, before.pmo, MQPMO_LENGTH_1);
	CHECK_SAME_FROM(now.gmo, before.gmo, MQGMO_LENGTH_1);
}

/* The call fails for each way in which the structure, which it knows as bad, can be wrong. */
#define REFUSES_BAD(type, reason, ...)                                                             \
	for (int way = 0; way < 4; way++) {                                                        \
		type spoilt = { type##_DEFAULT };                                                  \
		void *bad = way == 0 ? NULL : &spoilt;                                             \
                                                                                                   \
		spoilt.StrucId[3] ^= (char)(way == 1);                                             \
		spoilt.Version = way == 2 ? 0 : type##_CURRENT_VERSION + (way == 3);               \
		FAILS(reason, __VA_ARGS__);                                                        \
	}

TEST(a_missing_structure_or_a_wrong_id_or_version_gets_its_reason)
{
	MQHOBJ queue = started();
	MQPMO pmo = pmo_with(0);
	MQGMO gmo = gmo_with(0);
	MQOD od = object_named("Q");
	MQMD md = new_md();
	MQHOBJ other;

	REFUSES_BAD(MQCNO, MQRC_CNO_ERROR, MQCONNX, "", bad, &other);
	REFUSES_BAD(MQOD, MQRC_OD_ERROR, MQOPEN, hconn, bad, MQOO_OUTPUT, &other);
	REFUSES_BAD(MQOD, MQRC_OD_ERROR, MQPUT1, hconn, bad, &md, &pmo, 0, NULL);
	REFUSES_BAD(MQMD, MQRC_MD_ERROR, MQPUT1, hconn, &od, bad, &pmo, 0, NULL);
	REFUSES_BAD(MQMD, MQRC_MD_ERROR, MQPUT, hconn, queue, bad, &pmo, 0, NULL);
	REFUSES_BAD(MQPMO, MQRC_PMO_ERROR, MQPUT, hconn, queue, &md, bad, 0, NULL);
	REFUSES_BAD(MQMD, MQRC_MD_ERROR, MQGET, hconn, queue, bad, &gmo, 0, NULL, &other);
	REFUSES_BAD(MQGMO, MQRC_GMO_ERROR, MQGET, hconn, queue, &md, bad, 0, NULL, &other);
	REFUSES_BAD(MQSD, MQRC_SD_ERROR, MQSUB, hconn, bad, &queue, &other);
	REFUSES_BAD(MQSTS, MQRC_STS_ERROR, MQSTAT, hconn, 0, bad);
	FAILS(MQRC_BO_ERROR, MQBEGIN, hconn, &md);
	CHECK_TEXT(visible_on("Q"), "");
}

TEST(the_structures_of_the_property_verbs_are_checked_too)
{
	MQCHARV name = string_of("name");
	MQSMPO smpo = { MQSMPO_DEFAULT };
	MQPD pd = { MQPD_DEFAULT };
	MQMD md = new_md();
	MQHMSG message;
	MQLONG number;

	start();
	REFUSES_BAD(MQCMHO, MQRC_CMHO_ERROR, MQCRTMH, hconn, bad, &message);
	OK(MQCRTMH, hconn, &(MQCMHO){ MQCMHO_DEFAULT }, &message);
	REFUSES_BAD(MQDMHO, MQRC_DMHO_ERROR, MQDLTMH, hconn, &message, bad);
	REFUSES_BAD(MQSMPO, MQRC_SMPO_ERROR, MQSETMP, hconn, message, bad, &name, &pd, MQTYPE_NULL,
	            0, NULL);
	REFUSES_BAD(MQPD, MQRC_PD_ERROR, MQSETMP, hconn, message, &smpo, &name, bad, MQTYPE_NULL, 0,
	            NULL);
	REFUSES_BAD(MQIMPO, MQRC_IMPO_ERROR, MQINQMP, hconn, message, bad, &name, &pd, &number, 0,
	            NULL, &number);
	REFUSES_BAD(MQDMPO, MQRC_DMPO_ERROR, MQDLTMP, hconn, message, bad, &name);
	REFUSES_BAD(MQBMHO, MQRC_BMHO_ERROR, MQBUFMH, hconn, message, bad, &md, 0, NULL, &number);
	REFUSES_BAD(MQMHBO, MQRC_MHBO_ERROR, MQMHBUF, hconn, message, bad, &name, &md, 0, NULL,
	            &number);
}

static void every_verb_refuses(MQHCONN bad)
{
	const MQLONG reason = MQRC_HCONN_ERROR;

	FAILS(reason, MQDISC, &bad);
	FAILS(reason, MQOPEN, bad, NULL, 0, NULL);
	FAILS(reason, MQCLOSE, bad, NULL, 0);
	FAILS(reason, MQPUT, bad, 0, NULL, NULL, 0, NULL);
	FAILS(reason, MQPUT1, bad, NULL, NULL, NULL, 0, NULL);
	FAILS(reason, MQGET, bad, 0, NULL, NULL, 0, NULL, NULL);
	FAILS(reason, MQINQ, bad, 0, 0, NULL, 0, NULL, 0, NULL);
	FAILS(reason, MQSET, bad, 0, 0, NULL, 0, NULL, 0, NULL);
	FAILS(reason, MQSUB, bad, NULL, NULL, NULL);
	FAILS(reason, MQSUBRQ, bad, 0, 0, NULL);
	FAILS(reason, MQBEGIN, bad, NULL);
	FAILS(reason, MQCMIT, bad);
	FAILS(reason, MQBACK, bad);
	FAILS(reason, MQSTAT, bad, 0, NULL);
	FAILS(reason, MQCRTMH, bad, NULL, NULL);
	FAILS(reason, MQDLTMH, bad, NULL, NULL);
	FAILS(reason, MQSETMP, bad, 0, NULL, NULL, NULL, 0, 0, NULL);
	FAILS(reason, MQINQMP, bad, 0, NULL, NULL, NULL, NULL, 0, NULL, NULL);
	FAILS(reason, MQDLTMP, bad, 0, NULL, NULL);
	FAILS(reason, MQBUFMH, bad, 0, NULL, NULL, 0, NULL, NULL);
	FAILS(reason, MQMHBUF, bad, 0, NULL, NULL, NULL, 0, NULL, NULL);
	FAILS(reason, MQCB, bad, 0, NULL, 0, NULL, NULL);
	FAILS(reason, MQCTL, bad, 0, NULL);
}

TEST(a_connection_handle_that_is_made_up_or_stale_is_refused_by_every_verb)
{
	MQHCONN stale;

	start();
	stale = hconn;
	OK(MQDISC, &hconn);
	CHECK_INT(hconn, MQHC_UNUSABLE_HCONN);
	OK(MQCONN, "", &hconn);
	every_verb_refuses(stale);
	every_verb_refuses(MQHC_UNUSABLE_HCONN);
	every_verb_refuses(NO_SUCH_HANDLE);
	every_verb_refuses(INT32_MIN);
	every_verb_refuses(INT32_MAX);
	FAILS(MQRC_HCONN_ERROR, MQDISC, NULL);
	FAILS(MQRC_HCONN_ERROR, MQCONN, "", NULL);
	FAILS(MQRC_Q_MGR_NAME_ERROR, MQCONN, NULL, &stale);
	MQCMIT(hconn, NULL, NULL);
	OK(MQCMIT, hconn);
}

TEST(an_object_handle_that_is_made_up_stale_or_for_another_use_is_refused)
{
	MQHOBJ queue = started();
	MQHOBJ bad[] = { queue, MQHO_NONE, MQHO_UNUSABLE_HOBJ, NO_SUCH_HANDLE };
	MQHOBJ reader = open_for("Q", MQOO_INPUT_SHARED);
	MQHOBJ browser = open_for("Q", MQOO_BROWSE);

	OK(MQCLOSE, hconn, &queue, MQCO_NONE);
	CHECK_INT(queue, MQHO_UNUSABLE_HOBJ);
	(void)open_for("Q", READ_AND_WRITE);
	for (size_t i = 0; i < QD_COUNT_OF(bad); i++) {
		FAILS(MQRC_HOBJ_ERROR, PLAIN_PUT(bad[i], 0, "a"));
		FAILS(MQRC_HOBJ_ERROR, PLAIN_GET(bad[i], 0));
		FAILS(MQRC_HOBJ_ERROR, MQINQ, hconn, bad[i], 0, NULL, 0, NULL, 0, NULL);
		FAILS(MQRC_HOBJ_ERROR, MQSUBRQ, hconn, bad[i], MQSR_ACTION_PUBLICATION, NULL);
		FAILS(MQRC_HOBJ_ERROR, MQCLOSE, hconn, &bad[i], MQCO_NONE);
	}
	FAILS(MQRC_HOBJ_ERROR, MQCLOSE, hconn, NULL, MQCO_NONE);
	FAILS(MQRC_HOBJ_ERROR, MQOPEN, hconn, (MQOD[]){ object_named("Q") }, MQOO_OUTPUT, NULL);
	FAILS(MQRC_HOBJ_ERROR, MQSUBRQ, hconn, reader, MQSR_ACTION_PUBLICATION, NULL);
	FAILS(MQRC_NOT_OPEN_FOR_OUTPUT, PLAIN_PUT(reader, 0, "a"));
	FAILS(MQRC_NOT_OPEN_FOR_BROWSE, PLAIN_GET(reader, MQGMO_BROWSE_FIRST));
	FAILS(MQRC_NOT_OPEN_FOR_BROWSE, PLAIN_GET(reader, MQGMO_MSG_UNDER_CURSOR));
	FAILS(MQRC_NOT_OPEN_FOR_INPUT, PLAIN_GET(browser, MQGMO_MSG_UNDER_CURSOR));
	FAILS(MQRC_NOT_OPEN_FOR_INQUIRE, MQINQ, hconn, reader, 0, NULL, 0, NULL, 0, NULL);
	FAILS(MQRC_NOT_OPEN_FOR_SET, MQSET, hconn, reader, 0, NULL, 0, NULL, 0, NULL);
}

TEST(bad_lengths_and_buffers_get_their_reasons)
{
	MQHOBJ queue = started();
	MQOD od = object_named("Q");
	MQPMO pmo = pmo_with(0);
	MQGMO gmo = gmo_with(0);
	MQMD md = new_md();
	MQLONG length;

	FAILS(MQRC_BUFFER_LENGTH_ERROR, MQPUT, hconn, queue, &md, &pmo, -1, "a");
	FAILS(MQRC_BUFFER_ERROR, MQPUT, hconn, queue, &md, &pmo, 1, NULL);
	FAILS(MQRC_MSG_TOO_BIG_FOR_Q, MQPUT, hconn, queue, &md, &pmo, INT32_MAX, "a");
	FAILS(MQRC_BUFFER_LENGTH_ERROR, MQGET, hconn, queue, &md, &gmo, -1, seen.data, &length);
	FAILS(MQRC_BUFFER_ERROR, MQGET, hconn, queue, &md, &gmo, 1, NULL, &length);
	FAILS(MQRC_DATA_LENGTH_ERROR, MQGET, hconn, queue, &md, &gmo, 1, seen.data, NULL);
	od.Version = MQOD_VERSION_4;
	od.SelectionString.VSLength = 1;
	FAILS(MQRC_SELECTION_STRING_ERROR, MQOPEN, hconn, &od, MQOO_BROWSE, &queue);
	od.SelectionString = string_of("TRUE");
	od.SelectionString.VSOffset = 8;
	FAILS(MQRC_SELECTION_STRING_ERROR, MQOPEN, hconn, &od, MQOO_BROWSE, &queue);
	od.ObjectType = MQOT_TOPIC;
	od.ObjectString = string_of("t");
	od.ObjectString.VSLength = INT32_MAX;
	FAILS(MQRC_OBJECT_STRING_ERROR, MQOPEN, hconn, &od, MQOO_OUTPUT, &queue);
}

TEST(a_bad_field_of_a_descriptor_gets_its_reason)
{
	static const struct {
		size_t offset;
		MQLONG value;
		MQLONG reason;
	} cases[] = {
		{ offsetof(MQMD, Report), MQRO_COA, MQRC_MISSING_REPLY_TO_Q },
		{ offsetof(MQMD, Report), 0x10000000, MQRC_REPORT_OPTIONS_ERROR },
		{ offsetof(MQMD, MsgType), 0, MQRC_MSG_TYPE_ERROR },
		{ offsetof(MQMD, MsgType), MQMT_REQUEST, MQRC_MISSING_REPLY_TO_Q },
		{ offsetof(MQMD, Expiry), 0, MQRC_EXPIRY_ERROR },
		{ offsetof(MQMD, Expiry), -2, MQRC_EXPIRY_ERROR },
		{ offsetof(MQMD, Feedback), -1, MQRC_FEEDBACK_ERROR },
		{ offsetof(MQMD, Priority), -2, MQRC_PRIORITY_ERROR },
		{ offsetof(MQMD, Persistence), 3, MQRC_PERSISTENCE_ERROR },
		{ offsetof(MQMD, MsgFlags), 0x20, MQRC_MSG_FLAGS_ERROR },
	};
	MQHOBJ queue = started();

	for (size_t i = 0; i < QD_COUNT_OF(cases); i++) {
		MQMD md = new_md();

		memcpy((char *)&md + cases[i].offset, &cases[i].value, sizeof(MQLONG));
		FAILS(cases[i].reason, TEXT_PUT(queue, &md, 0, "a"));
	}
	CHECK_TEXT(visible_on("Q"), "");
}

TEST(options_that_are_unknown_unsupported_or_at_odds_are_refused)
{
	static const MQLONG opens[] = { 0,
		                        MQOO_INPUT_SHARED | MQOO_INPUT_EXCLUSIVE,
		                        MQOO_OUTPUT | INT32_MIN,
		                        MQOO_BROWSE | MQOO_CO_OP,
		                        MQOO_OUTPUT | MQOO_ALTERNATE_USER_AUTHORITY,
		                        MQOO_OUTPUT | MQOO_SAVE_ALL_CONTEXT,
		                        MQOO_BROWSE | MQOO_SET_ALL_CONTEXT };
	static const MQLONG puts[] = { 1,
		                       MQPMO_SYNCPOINT | MQPMO_NO_SYNCPOINT,
		                       MQPMO_RETAIN,
		                       MQPMO_NO_CONTEXT | MQPMO_DEFAULT_CONTEXT,
		                       MQPMO_NOT_OWN_SUBS,
		                       MQPMO_MD_FOR_OUTPUT_ONLY,
		                       MQPMO_ALTERNATE_USER_AUTHORITY };
	static const MQLONG gets[] = { MQGMO_SYNCPOINT | MQGMO_NO_SYNCPOINT,
		                       MQGMO_SET_SIGNAL,
		                       MQGMO_BROWSE_FIRST | MQGMO_SYNCPOINT,
		                       MQGMO_LOCK,
		                       MQGMO_BROWSE_FIRST | MQGMO_BROWSE_NEXT,
		                       MQGMO_BROWSE_HANDLE,
		                       MQGMO_MARK_SKIP_BACKOUT,
		                       MQGMO_UNLOCK | MQGMO_WAIT };
	MQHOBJ queue = started();
	MQOD od = object_named("Q");
	MQCNO cno = { MQCNO_DEFAULT };
	MQHOBJ other;

	for (size_t i = 0; i < QD_COUNT_OF(opens); i++)
		FAILS(MQRC_OPTIONS_ERROR, MQOPEN, hconn, &od, opens[i], &other);
	for (size_t i = 0; i < QD_COUNT_OF(puts); i++)
		FAILS(MQRC_OPTIONS_ERROR, PLAIN_PUT(queue, puts[i], "a"));
	for (size_t i = 0; i < QD_COUNT_OF(gets); i++)
		FAILS(MQRC_OPTIONS_ERROR, PLAIN_GET(queue, gets[i]));
	FAILS(MQRC_OPTIONS_ERROR, MQCLOSE, hconn, &queue, MQCO_DELETE | MQCO_DELETE_PURGE);
	cno.Options = MQCNO_SERIALIZE_CONN_TAG_Q_MGR;
	FAILS(MQRC_OPTIONS_ERROR, MQCONNX, "", &cno, &other);
	prepare_get(MQGMO_WAIT);
	seen.gmo.WaitInterval = -2;
	FAILS(MQRC_WAIT_INTERVAL_ERROR, PREPARED_GET(queue, 1));
	prepare_get(0);
	seen.gmo.MatchOptions = 0x100;
	FAILS(MQRC_MATCH_OPTIONS_ERROR, PREPARED_GET(queue, 1));
	od.Version = MQOD_VERSION_2;
	od.RecsPresent = 2;
	FAILS(MQRC_RECS_PRESENT_ERROR, MQOPEN, hconn, &od, MQOO_OUTPUT, &other);
	FAILS(MQRC_FUNCTION_NOT_SUPPORTED, MQCB, hconn, 0, NULL, queue, NULL, NULL);
	FAILS(MQRC_FUNCTION_NOT_SUPPORTED, MQCTL, hconn, 0, NULL);
}
