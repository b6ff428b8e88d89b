/* tally.h - count messages by the values of some of their fields. */
#ifndef QD_FORMAT_TALLY_H
#define QD_FORMAT_TALLY_H

#include "base/buffer.h"

#define QD_TALLY_COLUMNS_MAX 16
#define QD_TALLY_ROWS_MAX 1000000
#define QD_TALLY_BYTES_MAX (256 * QD_MIB) /* of all the different values */

struct qd_tally;

/* names are those of columns, with commas between.  A bad one fails with QD_RC_USAGE. */
int qd_tally_new(const char *names, bool as_json, struct qd_tally **tally, struct qd_error *error);

/* Past a limit it fails with QD_RC_BAD_DATA. */
int qd_tally_count(struct qd_tally *tally, const struct qd_message *message,
                   struct qd_error *error);

/* Adds a table, or JSON lines, most frequent first.  Nothing more can be counted afterwards. */
int qd_tally_finish(struct qd_tally *tally, struct qd_buffer *out, struct qd_error *error);

/* NULL is allowed. */
void qd_tally_free(struct qd_tally *tally);

#endif
