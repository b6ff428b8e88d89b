/*
 * headers.h - the headers of the request that carries an event.
 *
 * A list of headers is lines of NAME: VALUE in a buffer, each ended by an LF.  No error quotes one.
 */
#ifndef QD_DISPATCH_HEADERS_H
#define QD_DISPATCH_HEADERS_H

#include "base/buffer.h"

/* Of each header that is made from a message. */
#define QD_HEADER_VALUE_MAX 2048

/* Adds a user's header, or fails with QD_RC_BAD_DATA. */
int qd_headers_add(struct qd_buffer *headers, struct qd_bytes line, struct qd_error *error);

/* Adds those of a file, which may have blank lines and comments but must have a header. */
int qd_headers_read(const char *path, struct qd_buffer *headers, struct qd_error *error);

/* Adds those that tell of the message, and a Content-Type for the body unless there is one. */
void qd_headers_describe(struct qd_buffer *headers, const char *queue,
                         const struct qd_message *message, struct qd_bytes body);

#endif
