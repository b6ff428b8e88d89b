/* template.h - the text of --printf, such as "{msg_id}\t{body}\n"; see qdeck-formats(5). */
#ifndef QD_FORMAT_TEMPLATE_H
#define QD_FORMAT_TEMPLATE_H

#include "base/buffer.h"

struct qd_template;

/* Fails with QD_RC_USAGE, naming the mistake.  The text is not kept. */
int qd_template_compile(const char *text, struct qd_template **template, struct qd_error *error);

/* Adds the text with the message's values in it.  for_terminal escapes their control bytes. */
void qd_template_fill(struct qd_template *template, const struct qd_message *message,
                      bool for_terminal, struct qd_buffer *out);

/* NULL is allowed. */
void qd_template_free(struct qd_template *template);

#endif
