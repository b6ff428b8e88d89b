/* file.h - the destination that is a file. */
#ifndef QD_DISPATCH_FILE_H
#define QD_DISPATCH_FILE_H

#include "format/framing.h"
#include "work/work.h"

/* Whether records of the format end with a byte that none holds. */
bool qd_file_can_hold(enum qd_framing_kind kind);

/* Fails unless the whole path names a regular file, or nothing in a directory that is there. */
int qd_file_check(const char *path, struct qd_error *error);

struct qd_append {
	const char *path; /* whole */
	enum qd_framing_kind kind;
	struct qd_bytes records;
	int64_t timeout_ms; /* of the wait for another writer's lock */
	const atomic_bool *is_cancelled;
};

/* Returns once the records are durable.  Fails with QD_RC_IO or QD_RC_INTERRUPTED. */
int qd_file_append(const struct qd_append *append, struct qd_error *error);

#endif
