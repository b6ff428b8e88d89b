/* messages.h - the format of messages frames. */
#ifndef QD_STORE_MESSAGES_H
#define QD_STORE_MESSAGES_H

#include "store/operation.h"

/* What the index knows a key or an id by; 0 for none. */
uint32_t qd_key_hash(struct qd_bytes key);
uint32_t qd_id_hash(const struct qd_id *id);

/* Turns messages into frames, and into the operations that describe them.  Start it at zeros. */
struct qd_encoder {
	struct qd_buffer frames;
	struct qd_buffer operations;
	uint64_t run_count; /* ever */
	uint64_t key_count; /* of those runs, an expiry being one */

	/* The frame that is open, if it has any messages, and its last run. */
	size_t frame_start;
	uint32_t frame_messages;
	struct qd_buffer frame_operations;
	struct qd_run run;
	uint32_t run_messages;

	/* The message before; its fields are found in frames. */
	struct qd_envelope envelope;
	struct qd_id id;
	struct {
		size_t start;
		size_t length;
	} fields[QD_FIELD_COUNT];
};

void qd_encoder_add(struct qd_encoder *encoder, const struct qd_stored *message,
                    size_t frame_bytes);

/* Adds an operation in its order among the runs. */
void qd_encoder_add_operation(struct qd_encoder *encoder, const struct qd_operation *operation);

/* Ends the open frame, after which frames and operations are whole. */
int qd_encoder_flush(struct qd_encoder *encoder, struct qd_error *error);

static inline size_t qd_encoder_bytes(const struct qd_encoder *encoder)
{
	return encoder->frames.length + encoder->operations.length +
	       encoder->frame_operations.length;
}

static inline bool qd_encoder_has_failed(const struct qd_encoder *encoder)
{
	return encoder->frames.failed || encoder->operations.failed ||
	       encoder->frame_operations.failed;
}

/* Empties it, after a flush. */
void qd_encoder_clear(struct qd_encoder *encoder);
void qd_encoder_free(struct qd_encoder *encoder);

/* Reads the messages of one checked frame.  Going forwards is cheap. */
struct qd_decoder {
	struct qd_bytes body;
	struct qd_scanner rest;
	uint32_t next_place;
	struct qd_stored message;
};

void qd_decoder_start(struct qd_decoder *decoder, struct qd_bytes body);

/* The message at that place, without what its run knows of it; NULL if the frame has none. */
const struct qd_stored *qd_decoder_read(struct qd_decoder *decoder, uint32_t place);

#endif
