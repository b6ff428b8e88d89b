/* rules.c - a rules table that is read can be applied to a dead letter, and has an end. */
#include "sample.h"

#include "dlq/rules.h"

FUZZ(SEED("INPUTQ(' ') RETRYINT(5) WAIT(NO)\nREASON(MQRC_Q_FULL) ACTION(RETRY) RETRY(3)\n"),
     SEED("* note\nDESTQ(PAR*) +\n PERSIST(1) ACTION(FWD) FWDQ(&REPLYQ) HEADER(NO)\nACTION(IGNORE)"),
     SEED("AGE('>1h') REDRIVES(2) WHERE('weight > 1') ACTION(RETRY) BACKOFF(1.5) RETRY(9)"))
{
	struct qd_message message = sample_message();
	struct qd_descriptor descriptor = *message.descriptor;
	struct qd_standing standing;
	struct qd_rules rules = { 0 };

	descriptor.dead_letter = (struct qd_dead_letter){ QD_RC_Q_FULL, .dest = "PARCELS" };
	message.descriptor = &descriptor;
	if (ACCEPTS(qd_rules_parse("table", input.bytes, &rules, &error))) {
		REQUIRE(ACCEPTS(qd_rules_resume(&rules, &message, 1, &standing, &error)));
		for (size_t turn = 0; standing.rule; turn++) {
			REQUIRE(turn < rules.count);
			standing.attempts = standing.rule->attempts;
			(void)qd_rules_deferral(&rules, standing, 1);
			REQUIRE(ACCEPTS(qd_rules_advance(&rules, &message, 1, &standing, &error)));
		}
	}
	qd_rules_free(&rules);
}
