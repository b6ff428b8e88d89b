/* identity.h - who is running: the user, the home directory and the program. */
#ifndef QD_QMGR_IDENTITY_H
#define QD_QMGR_IDENTITY_H

#include "qdeck.h"

#include <limits.h>

/* Each is cut to fit a message's context. */
struct qd_identity {
	char user[sizeof(((struct qd_descriptor *)0)->user)]; /* the number, if it has no name */
	char program[sizeof(((struct qd_descriptor *)0)->put_appl_name)];
};

void qd_identity_find(struct qd_identity *identity);

/* The user's home directory as /etc/passwd has it; false if it has none. */
bool qd_identity_home(char home[PATH_MAX]);

#endif
