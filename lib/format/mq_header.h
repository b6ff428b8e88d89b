/*
 * mq_header.h - a message as IBM MQ lays it out: an MQMD, and headers in front of the data.
 *
 * What qdeck keeps beside the body, MQ keeps in it: a dead letter in an MQDLH, a remote address in
 * an MQXQH (with an MQMDE for a group), and properties and the topic in an MQRFH2.
 */
#ifndef QD_FORMAT_MQ_HEADER_H
#define QD_FORMAT_MQ_HEADER_H

#include "format/rfh2.h"

#define QD_MQMD_BYTES 364 /* version 2 */

/* Both are little-endian and not EBCDIC.  Expiry counts from now_ms. */
void qd_mqmd_encode(const struct qd_message *message, int64_t now_ms, uint8_t out[QD_MQMD_BYTES]);

/* Changes what an MQMD has of the message and of its descriptor.  A blank PutDate changes none. */
int qd_mqmd_decode(const uint8_t in[QD_MQMD_BYTES], int64_t now_ms, struct qd_message *message,
                   struct qd_descriptor *descriptor, struct qd_error *error);

/*
 * Adds to out the headers that go before the message's body, and makes *outer the descriptor that
 * announces them.  QD_RC_BAD_DATA if a property's name cannot be written.
 */
int qd_mq_headers_add(const struct qd_message *message, int64_t now_ms, struct qd_descriptor *outer,
                      struct qd_buffer *out, struct qd_error *error);

/*
 * The reverse, in either byte order and in EBCDIC too.  A header that is malformed, or holds what
 * a descriptor cannot, stays in the body with all that follows it.  Properties live in folders.
 */
int qd_mq_headers_take(struct qd_message *message, struct qd_descriptor *descriptor, int64_t now_ms,
                       struct qd_rfh2_reader *folders, struct qd_error *error);

#endif
