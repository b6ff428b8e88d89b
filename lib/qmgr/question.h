/* question.h - ask whether a user has a right on an object or a topic. */
#ifndef QD_QMGR_QUESTION_H
#define QD_QMGR_QUESTION_H

#include "qmgr/authrec.h"

struct qd_question {
	const char *type;   /* an OBJTYPE */
	const char *name;   /* of the object; or a topic string, if is_topic_string */
	const char *rights; /* with commas between; any one is enough */
	bool is_topic_string;
	bool has_wildcards;
	bool must_be_granted; /* even if no record covers the object */
	const char *user;     /* NULL: the caller */
};

bool qd_administers(const struct qd_connection *connection, uid_t user);

/* Fails with QD_RC_NOT_AUTHORIZED, and names what is lacking. */
int qd_ask(struct qd_connection *connection, const struct qd_question *question,
           struct qd_error *error);

#endif
