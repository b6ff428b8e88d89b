/* addition.h - judge a new version, and add it to the catalog together with its announcement. */
#ifndef QD_SCHEMA_ADDITION_H
#define QD_SCHEMA_ADDITION_H

#include "schema/registry.h"

#define QD_ANNOUNCEMENT_TOPIC "SYSTEM/SCHEMA/" /* and then the type */

/* Fill in the first members of a zeroed one.  The lists are as in texts.h. */
struct qd_addition {
	struct qd_schema schema; /* compiled; with no version it gets the next minor one */
	const char *description; /* may be NULL */
	struct qd_buffer producers;
	struct qd_buffer topics;

	/* The verdict. */
	bool is_there;              /* the catalog has this very version */
	struct qd_version previous; /* the newest before it; none is given if there is none */
	struct qd_buffer breaks;    /* why it is refused; empty if it is not */
	struct qd_parties parties;  /* of the previous version's major version */
};

/*
 * Gives the verdict, and adds to the schema's warnings.  Breaks are no failure, but a version that
 * is taken, or that is behind another of its major version, fails with QD_RC_BAD_DATA.  With no
 * registry the schema is judged by itself.
 */
int qd_addition_judge(struct qd_registry *registry, struct qd_addition *addition,
                      struct qd_error *error);

/* The same, and unless there are breaks commits it.  The connection has no unit of work open. */
int qd_addition_commit(struct qd_registry *registry, struct qd_addition *addition,
                       struct qd_error *error);

void qd_addition_free(struct qd_addition *addition);

#endif
