/*
 * descriptor.h - a message's descriptor and its properties, to bytes and back.
 *
 * The two are encoded apart, since messages often share one and not the other.  The bytes are
 * described in qdeck-descriptor(5).  What a decoder yields points into its input.
 */
#ifndef QD_FORMAT_DESCRIPTOR_H
#define QD_FORMAT_DESCRIPTOR_H

#include "base/buffer.h"
#include "format/topic.h"

#define QD_PROPERTY_NAME_MAX 4095
#define QD_TEXT_FORMAT "MQSTR" /* the format of a body that is text */

/* Appends all but the properties.  What is as qd_descriptor_init leaves it takes no bytes. */
void qd_descriptor_encode(const struct qd_descriptor *descriptor, struct qd_buffer *output);

/* Fills in all of the descriptor, with no properties.  False if the bytes are malformed. */
bool qd_descriptor_decode(struct qd_bytes bytes, struct qd_descriptor *descriptor);

/* The last one that was encoded or decoded, for single messages in a row.  All zeros is empty. */
struct qd_descriptor_memo {
	struct qd_descriptor descriptor;
	struct qd_buffer bytes;
};

/* The same two, at the cost of a copy if the memo has the answer.  Use a memo for only one. */
void qd_descriptor_encode_with(struct qd_descriptor_memo *memo,
                               const struct qd_descriptor *descriptor, struct qd_buffer *output);
bool qd_descriptor_decode_with(struct qd_descriptor_memo *memo, struct qd_bytes bytes,
                               struct qd_descriptor *descriptor);

/* Appends the descriptor's properties, or refuses a bad one with its reason code. */
int qd_properties_encode(const struct qd_descriptor *descriptor, struct qd_buffer *output,
                         struct qd_error *error);

/* How many properties qd_properties_decode needs room for. */
size_t qd_properties_room(struct qd_bytes bytes);

/* False if the bytes are malformed. */
bool qd_properties_decode(struct qd_bytes bytes, struct qd_property *properties, size_t *count);

#endif
