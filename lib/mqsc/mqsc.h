/*
 * mqsc.h - run MQSC commands against a queue manager, and write its definitions as MQSC.
 *
 * Fill in the first members of a session, hand qd_mqsc_run each command that the lexer yields, and
 * end with qd_mqsc_session_free.  A command that fails stops nothing, and undoes nothing before it.
 */
#ifndef QD_MQSC_MQSC_H
#define QD_MQSC_MQSC_H

#include "format/mqsc_lexer.h"

enum qd_mqsc_status {
	QD_MQSC_ALL_WELL = 0,
	QD_MQSC_SOME_FAILED = 10,
	QD_MQSC_NOT_RUN = 20,
};

enum qd_mqsc_making {
	QD_MQSC_MAKE_DEFINE,
	QD_MQSC_MAKE_REPLACE,
	QD_MQSC_MAKE_ALTER,
	QD_MQSC_MAKE_DELETE,
};

struct qd_mqsc_session {
	struct qd_connection *connection; /* NULL: check the commands, and run none */
	bool echo;
	bool json; /* write only the objects that are displayed, one a line */
	void (*write)(void *context, struct qd_bytes text);
	void (*complain)(void *context, size_t line,
	                 const struct qd_error *error); /* line 0: none */
	void *context;

	/* If set, each object that is displayed adds a command here, as CSQUTIL's MAKEDEF asks. */
	struct qd_buffer *made;
	enum qd_mqsc_making making;

	uint64_t read_count;
	uint64_t malformed_count;
	uint64_t failed_count;
	uint64_t deferred_count; /* commands that wait for qd_mqsc_flush */
	size_t deferred_line;    /* of the first of them */
	struct qd_buffer out;    /* what is yet to be written */
	struct qd_buffer idle;   /* the names of what had no effect, each ended by a NUL */
};

/* The lines with which runmqsc starts and ends its report. */
void qd_mqsc_write_heading(struct qd_mqsc_session *session);
void qd_mqsc_write_summary(struct qd_mqsc_session *session);

/* False if the command is END, which ends the script that it is in. */
bool qd_mqsc_run(struct qd_mqsc_session *session, const struct qd_mqsc_command *command);

/* Makes all that has run durable, and writes its report.  Call it before waiting for more input. */
void qd_mqsc_flush(struct qd_mqsc_session *session);

/* Writes commands that make the same definitions in another queue manager. */
int qd_mqsc_dump(struct qd_mqsc_session *session, struct qd_error *error);

/* One sentence on all that was accepted but has no effect; false if there was none. */
bool qd_mqsc_warning(const struct qd_mqsc_session *session, struct qd_error *warning);

enum qd_mqsc_status qd_mqsc_status(const struct qd_mqsc_session *session);
void qd_mqsc_session_free(struct qd_mqsc_session *session);

#endif
