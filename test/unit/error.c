/* error.c - tests of filling in errors, and of the names of reason codes. */
#include "check.h"

TEST(a_failure_yields_its_reason_and_a_sentence)
{
	CHECK_REASON(qd_fail(&error, QD_RC_Q_FULL, "%s is full", "ORDERS"), 2053);
	CHECK_INT(error.reason, 2053);
	CHECK_TEXT(error.text, "ORDERS is full");
}

TEST(a_system_failure_adds_the_cause_and_keeps_errno)
{
	errno = ENOSPC;
	CHECK_REASON(qd_fail_errno(&error, QD_RC_IO, "cannot write %s", "out"), QD_RC_IO);
	CHECK_INT(errno, ENOSPC);
	CHECK_TEXT(error.text, "cannot write out: No space left on device");
}

TEST(a_caller_adds_to_either_end_and_the_reason_stays)
{
	qd_error_set(&error, QD_RC_BAD_DATA, "100%% wrong");
	qd_error_prefix(&error, "%s:%d: ", "orders.txt", 17);
	qd_error_append(&error, "; nothing was %s", "put");
	CHECK_INT(error.reason, QD_RC_BAD_DATA);
	CHECK_TEXT(error.text, "orders.txt:17: 100% wrong; nothing was put");
}

TEST(a_new_error_may_quote_the_old_one)
{
	qd_error_set(&error, QD_RC_IO, "inner");
	qd_error_set(&error, QD_RC_USAGE, "outer (%s)", error.text);
	CHECK_TEXT(error.text, "outer (inner)");
}

TEST(text_that_is_too_long_is_cut)
{
	qd_error_set(&error, QD_RC_IO, "%2000s", "");
	qd_error_append(&error, "more");
	qd_error_prefix(&error, "start");
	CHECK_INT(strlen(error.text), sizeof(error.text) - 1);
	CHECK(strncmp(error.text, "start ", 6) == 0);
}

TEST(reasons_have_the_names_that_mq_gives_them)
{
	CHECK_TEXT(qd_reason_name(2033), "MQRC_NO_MSG_AVAILABLE");
	CHECK_INT(qd_reason_from_name("mqrc_q_full"), 2053);
	CHECK_INT(qd_reason_from_name("MQRC_Q_FUL"), 0);
	CHECK(!qd_reason_name(QD_RC_USAGE));
}

TEST(every_reason_leads_to_its_whole_name_and_back)
{
#define REASON_ROW(name, number) { number, "MQRC_" #name },
	static const struct {
		int number;
		const char *name;
	} reasons[] = { QD_MQ_REASONS(REASON_ROW) };

	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++) {
		CHECK_TEXT(qd_reason_name(reasons[i].number), reasons[i].name);
		CHECK_INT(qd_reason_from_name(reasons[i].name), reasons[i].number);
	}
}
