/* base64.h - the standard base64 of RFC 4648, both ways. */
#ifndef QD_FORMAT_BASE64_H
#define QD_FORMAT_BASE64_H

#include "base/buffer.h"

/* Adds the padded text, on one line. */
void qd_base64_encode(struct qd_buffer *out, struct qd_bytes bytes);

/*
 * Adds the bytes that text stands for.  White space is skipped and the padding is optional.
 * Returns false, with nothing added, if text is not base64.
 */
bool qd_base64_decode(struct qd_buffer *out, struct qd_bytes text);

#endif
