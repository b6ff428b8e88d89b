/* aside.h - set a message aside with an account of why, in two of its properties. */
#ifndef QD_GATE_ASIDE_H
#define QD_GATE_ASIDE_H

#include "base/buffer.h"

#define QD_CAUSE_PROPERTY "qdeck_failure"
#define QD_DETAIL_PROPERTY "qdeck_stderr"

struct qd_account {
	int reason;
	const char *cause;      /* one line */
	struct qd_bytes detail; /* any bytes that tell more; may be empty */
};

/* As qd_set_aside.  Where there is no room for the account, the message goes without it. */
int qd_set_aside_with_account(struct qd_queue *queue, const struct qd_message *message,
                              const struct qd_account *account, struct qd_error *error);

#define QD_ASIDE_TEXT_BYTES (sizeof("set aside on ") + QD_NAME_MAX)

/* For a note on what that has just done: "set aside on ORDERS.BACKOUT".  Returns text. */
char *qd_aside_format(const struct qd_queue *queue, char text[QD_ASIDE_TEXT_BYTES]);

/* Lists the descriptor's properties, but for those two, in place of what the buffer held. */
void qd_properties_without_account(const struct qd_descriptor *descriptor,
                                   struct qd_buffer *properties);

#endif
