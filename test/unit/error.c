/* error.c - tests of filling in errors, and of the names of reason codes. */
#include "check.h"

TEST(a_failure_yields_its_reason_and_a_sentence)
{
	CHECK_REASON(qd_fail(&error, QD_RC_Q_FULL, "%s is full", "ORDERS"), 2053);
	CHECK_INT(error.reason, 2053);
	CHECK_TEXT(error.text, "ORDERS is full");
}
