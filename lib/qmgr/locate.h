/* locate.h - from what a user calls a queue manager to its directory. */
#ifndef QD_QMGR_LOCATE_H
#define QD_QMGR_LOCATE_H

#include "qdeck.h"

#include <limits.h>

struct qd_location {
	char directory[PATH_MAX];
	char name[QD_NAME_MAX + 1]; /* what a new queue manager there is called */
	size_t home_length;         /* how much of directory is the home; 0 if it was given whole */
};

/* qmgr is as for qd_connect.  Nothing is created, and nothing need exist. */
int qd_locate(const char *qmgr, struct qd_location *location, struct qd_error *error);

/* Fails with QD_RC_Q_MGR_NAME_ERROR, and suggests the nearest name or how to create it. */
int qd_fail_no_qmgr(const struct qd_location *location, struct qd_error *error);

#endif
