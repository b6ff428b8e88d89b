/* account.h - a user and that user's groups, as the records of authority are compared with them. */
#ifndef QD_QMGR_ACCOUNT_H
#define QD_QMGR_ACCOUNT_H

#include "base/buffer.h"

#include <sys/types.h>

#define QD_NO_USER ((uid_t)-1)

struct qd_account {
	uid_t user;
	const char *name;        /* as it was asked for; NULL for the caller */
	struct qd_buffer groups; /* of gid_t; free it even after a failure */
};

/* The process's real user and groups.  It asks no database. */
int qd_account_of_caller(struct qd_account *account, struct qd_error *error);

/* The user is a name or a number.  One that the system does not know is in no group. */
int qd_account_named(const char *user, struct qd_account *account, struct qd_error *error);

/* Whether a user or a group, given by name or by number, is the account or one of its groups. */
bool qd_account_is(const struct qd_account *account, const char *entity, bool is_group);

#endif
