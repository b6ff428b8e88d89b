/* variables.h - the QDECK_* variables through which a command learns about a message. */
#ifndef QD_FORMAT_VARIABLES_H
#define QD_FORMAT_VARIABLES_H

#include "base/buffer.h"

/* All zeros is an empty set. */
struct qd_variables {
	struct qd_buffer text; /* NAME=VALUE, or a bare NAME to remove; each ends with a NUL */
	struct qd_buffer list;
};

void qd_variables_add(struct qd_variables *variables, const char *name, const char *value);

/*
 * Adds a variable for each field, such as QDECK_MSG_ID and QDECK_DEAD_LETTER_REASON; one that is
 * not set is empty.  Each property gets a QDECK_PROPERTY_name, up to 64 KiB in all.  With no
 * message it removes them all, so that none is inherited.
 */
void qd_variables_add_fields(struct qd_variables *variables, const struct qd_message *message);

/* As qd_process_start takes them, until the next addition; NULL if memory ran out. */
char *const *qd_variables_list(struct qd_variables *variables);

void qd_variables_free(struct qd_variables *variables);

#endif
