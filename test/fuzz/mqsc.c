/* mqsc.c - a script is checked, command by command, without a queue manager. */
#include "fuzz.h"

#include "mqsc/mqsc.h"

static void ignore_text(void *context, struct qd_bytes text)
{
	(void)context;
	(void)text;
}

static void hear_complaint(void *context, size_t line, const struct qd_error *complaint)
{
	(void)context;
	(void)line;
	REQUIRE(complaint->text[0] != '\0');
}

FUZZ(SEED("* note\r\nDEFINE QLOCAL('Par.cels') +\n  DESCR('it''s') MAXDEPTH(5) REPLACE; END"),
     SEED("DIS QL(P*) WHERE(CURDEPTH GT 0) ALL\nALTER QMGR DEADQ(' ') -\n MAXMSGL(32768)"),
     SEED("DEF SUB(S) TOPICSTR('a/#') DEST(Q) SELECTOR('a = 1')\nDEF TOPIC(T) TOPICSTR(a)"),
     SEED("SET AUTHREC PROFILE(P.**) OBJTYPE(QUEUE) GROUP('g') AUTHADD(PUT,GET)"),
     SEED("DELETE QL(A) PURGE\nCLEAR QL(A)\nRESOLVE CONN(1) COMMIT"))
{
	struct qd_mqsc_session session = { .echo = true,
		                           .write = ignore_text,
		                           .complain = hear_complaint };
	struct qd_scanner rest = qd_scanner_of(input.bytes.data, input.bytes.length);
	struct qd_mqsc_lexer lexer = { 0 };
	struct qd_mqsc_command command;

	for (bool has_ended = false; !has_ended;) {
		has_ended = rest.left == 0;
		if (has_ended)
			qd_mqsc_feed_end(&lexer);
		else
			qd_mqsc_feed(&lexer, qd_scan_bytes(&rest, (rest.left + 1) / 2));
		while (qd_mqsc_next(&lexer, &command))
			(void)qd_mqsc_run(&session, &command);
	}
	REQUIRE(session.malformed_count <= session.read_count);
	qd_mqsc_session_free(&session);
	qd_mqsc_lexer_free(&lexer);
}
