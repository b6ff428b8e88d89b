/* receipts.h - hold the ids of a unit's messages, to print them once it has committed. */
#ifndef QD_CLI_RECEIPTS_H
#define QD_CLI_RECEIPTS_H

#include "base/buffer.h"

#include <stdio.h>

/* All zeros is empty. */
struct qd_receipts {
	struct qd_buffer ids;
	FILE *overflow; /* the earlier ids of a large unit, so that memory does not grow with it */
};

int qd_receipts_add(struct qd_receipts *receipts, const struct qd_message *messages, size_t count,
                    struct qd_error *error);

/* Writes them to standard output, one a line, and forgets them. */
int qd_receipts_print(struct qd_receipts *receipts, struct qd_error *error);

void qd_receipts_free(struct qd_receipts *receipts);

#endif
