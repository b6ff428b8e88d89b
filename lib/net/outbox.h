/*
 * outbox.h - the batches that a sender has taken from its transmission queue, until they are
 * confirmed.  Changes are added to the connection's unit of work, and not seen before its commit.
 */
#ifndef QD_NET_OUTBOX_H
#define QD_NET_OUTBOX_H

#include "net/state.h"

struct qd_kept_batch {
	uint64_t number;
	uint64_t id;
	uint64_t previous_id;
	uint64_t count; /* of messages */
	int64_t taken_ms;
	uint64_t bytes;
};

/* Begins a batch in an empty buffer.  Append its encoded messages, and call qd_outbox_add. */
void qd_outbox_begin(struct qd_buffer *value);
int qd_outbox_add(struct qd_site site, const struct qd_kept_batch *batch, struct qd_buffer *value,
                  struct qd_error *error);

/* Fills in the batch from its number.  encoded, if it is not NULL, gets its messages. */
int qd_outbox_read(struct qd_site site, struct qd_kept_batch *batch, struct qd_buffer *encoded,
                   struct qd_error *error);

/* Removes the oldest batch, and counts it as confirmed in the state. */
int qd_outbox_shift(struct qd_site site, struct qd_channel_state *state, struct qd_error *error);

#endif
