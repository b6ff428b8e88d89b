/* view.h - messages laid out for people.  All that a message says is escaped. */
#ifndef QD_FORMAT_VIEW_H
#define QD_FORMAT_VIEW_H

#include "base/buffer.h"

/* A table with a row for each message.  The widths are fixed, so that rows can stream. */
void qd_view_heading(struct qd_buffer *out);
void qd_view_row(const struct qd_message *message, struct qd_buffer *out);

/* Every field and property on a line of its own, then the body in hex.  scratch is overwritten. */
void qd_view_dump(const struct qd_message *message, struct qd_buffer *scratch,
                  struct qd_buffer *out);

#endif
