/*
 * wire.h - what the ends of a channel say to each other, to bytes and back.
 *
 * qdeck-channel(5) has the bytes.  What a decoder yields points into its input.
 */
#ifndef QD_NET_WIRE_H
#define QD_NET_WIRE_H

#include "base/buffer.h"

#define QD_PART_HEADER_BYTES 56
#define QD_WIRE_MESSAGES_MAX 9999 /* in a batch: the highest BATCHSZ */
#define QD_WIRE_BATCH_MAX ((size_t)QD_BODY_MAX + 4 * QD_MIB)

/* Call it before any part is encoded or decoded. */
int qd_wire_load(struct qd_error *error);

/* ---- Parts: a batch, or a piece of one, as the stream holds it ---- */

struct qd_part {
	uint64_t source;      /* the sender's name for its numbering */
	uint64_t round;       /* changes whenever the sender goes back */
	uint64_t number;      /* of the batch; from 1 */
	uint64_t id;          /* of the batch; random */
	uint64_t previous_id; /* 0: it is the first of its source */
	uint32_t batch_bytes;
	uint32_t offset;
	struct qd_bytes bytes;
};

void qd_part_encode(const struct qd_part *part, struct qd_buffer *out);
bool qd_part_decode(struct qd_bytes bytes, struct qd_part *part);

static inline bool qd_part_is_last(const struct qd_part *part)
{
	return part->offset + part->bytes.length == part->batch_bytes;
}

/* ---- Batches ---- */

struct qd_batch_label {
	char qmgr[QD_NAME_MAX + 1]; /* the sender's */
	uint64_t sequence;          /* of the first message, for people */
	uint64_t count;
};

/* Appends label->count messages, which all have descriptors. */
int qd_batch_encode(const struct qd_batch_label *label, const struct qd_message *messages,
                    struct qd_buffer *out, struct qd_error *error);

/* Yields a batch in runs of messages that share a descriptor.  All zeros is ready for use. */
struct qd_batch_reader {
	struct qd_batch_label label;
	struct qd_scanner rest;
	struct qd_descriptor descriptor;
	struct qd_buffer properties; /* struct qd_property */
	struct qd_buffer messages;   /* struct qd_message */
};

/* Checks all of the batch, and fails with QD_RC_BAD_DATA if any of it is malformed. */
int qd_batch_start(struct qd_batch_reader *reader, struct qd_bytes bytes, struct qd_error *error);

/* False at the end.  The run and reader->descriptor are the caller's until the next call. */
bool qd_batch_next(struct qd_batch_reader *reader, struct qd_batch *run);

void qd_batch_reader_free(struct qd_batch_reader *reader);

/* ---- What a receiver says ---- */

/* How far it has committed one source's batches. */
struct qd_receipt {
	uint64_t number; /* 0: none */
	uint64_t id;
	uint64_t gap_round; /* the round in which what came next did not follow; 0: none */
};

void qd_receipt_encode(const struct qd_receipt *receipt, struct qd_buffer *out);
bool qd_receipt_decode(struct qd_bytes bytes, struct qd_receipt *receipt);

/* That it is the channel's one receiver. */
struct qd_claim {
	uint64_t id;
	char qmgr[QD_NAME_MAX + 1];
};

void qd_claim_encode(const struct qd_claim *claim, struct qd_buffer *out);
bool qd_claim_decode(struct qd_bytes bytes, struct qd_claim *claim);

#endif
