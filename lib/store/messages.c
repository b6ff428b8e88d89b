/*
 * messages.c - the format of messages frames.
 *
 * A message is a byte that says how it differs from the one before it in the frame, those
 * differences, and its body.  So a batch stores what it shares once, and a frame stands alone.
 */
#include "store/messages.h"

#include "store/checksum.h"

#define FRAME_MESSAGES_MAX 1024
#define ID_LOW (QD_ID_BYTES - 1)
#define ENVELOPE_PERSISTENT 0x80U

enum change {
	CHANGE_ID = 1 << 0,
	CHANGE_NEXT_ID = 1 << 1,
	CHANGE_ENVELOPE = 1 << 2,
	CHANGE_FIRST_FIELD = 1 << 3, /* and a bit for each further field */
};

#define CHANGE_FIELD(field) ((unsigned)CHANGE_FIRST_FIELD << (field))
#define CHANGE_ANY_KEY (CHANGE_FIELD(QD_KEY_FIELD_COUNT) - CHANGE_FIRST_FIELD)

uint32_t qd_key_hash(struct qd_bytes key)
{
	uint32_t hash;

	if (key.length == 0)
		return 0;
	hash = qd_checksum(0, key.data, key.length);
	return hash != 0 ? hash : 1;
}

uint32_t qd_id_hash(const struct qd_id *id)
{
	return qd_id_is_set(id) ? qd_key_hash((struct qd_bytes){ id->bytes, ID_LOW }) : 0;
}

static void end_run(struct qd_encoder *encoder)
{
	struct qd_operation operation = { .kind = QD_OPERATION_RUN, .run = &encoder->run };

	if (encoder->run_messages == 0)
		return;
	encoder->run.last = encoder->run_messages - 1;
	qd_operation_add(&encoder->frame_operations, &operation);
	encoder->run_messages = 0;
	encoder->run_count++;
	encoder->key_count += encoder->run.expires_ms != 0;
	for (size_t i = 0; i < QD_HASH_COUNT; i++)
		encoder->key_count += encoder->run.hashes[i] != 0;
}

static void end_frame(struct qd_encoder *encoder)
{
	struct qd_operation frame = { .kind = QD_OPERATION_FRAME,
		                      .bytes = encoder->frames.length - encoder->frame_start };

	end_run(encoder);
	if (encoder->frame_messages > 0) {
		qd_frame_end(&encoder->frames, encoder->frame_start, QD_FRAME_MESSAGES);
		qd_operation_add(&encoder->operations, &frame);
	}
	qd_buffer_add(&encoder->operations, encoder->frame_operations.data,
	              encoder->frame_operations.length);
	encoder->frame_operations.length = 0;
	encoder->frame_messages = 0;
}

static void begin_frame(struct qd_encoder *encoder)
{
	encoder->frame_start = qd_frame_begin(&encoder->frames);
	encoder->envelope = (struct qd_envelope){ 0 };
	encoder->id = (struct qd_id){ 0 };
	memset(encoder->fields, 0, sizeof(encoder->fields));
}

static bool frame_has_room(const struct qd_encoder *encoder, const struct qd_stored *message,
                           size_t frame_bytes)
{
	size_t bytes = encoder->frames.length - encoder->frame_start + message->body.length;

	for (size_t i = 0; i < QD_FIELD_COUNT; i++)
		bytes += message->fields[i].length;
	return encoder->frame_messages < FRAME_MESSAGES_MAX && bytes <= frame_bytes;
}

static unsigned changes_in(const struct qd_encoder *encoder, const struct qd_stored *message)
{
	const struct qd_envelope *before = &encoder->envelope;
	const struct qd_envelope *now = &message->envelope;
	int id_step = message->id.bytes[ID_LOW] - encoder->id.bytes[ID_LOW];
	unsigned changes = 0;

	if (memcmp(message->id.bytes, encoder->id.bytes, ID_LOW) != 0 || id_step < 0 || id_step > 1)
		changes |= CHANGE_ID;
	else if (id_step == 1)
		changes |= CHANGE_NEXT_ID;
	if (now->priority != before->priority || now->persistent != before->persistent ||
	    now->not_before_ms != before->not_before_ms || now->expires_ms != before->expires_ms)
		changes |= CHANGE_ENVELOPE;
	for (size_t i = 0; i < QD_FIELD_COUNT; i++) {
		struct qd_bytes field = { encoder->frames.data + encoder->fields[i].start,
			                  encoder->fields[i].length };

		if (!qd_bytes_equal(field, message->fields[i]))
			changes |= CHANGE_FIELD(i);
	}
	return changes;
}

static bool continues_run(const struct qd_encoder *encoder, unsigned changes)
{
	const struct qd_run *run = &encoder->run;
	bool counts_up = changes & CHANGE_NEXT_ID;

	if (encoder->run_messages == 0 || run->hashes[QD_FIELD_NAME] != 0 ||
	    (changes & (CHANGE_ID | CHANGE_ENVELOPE | CHANGE_ANY_KEY)))
		return false;
	if (counts_up && run->hashes[QD_HASH_ID] == 0)
		return false;
	return encoder->run_messages == 1 || counts_up == (bool)(run->flags & QD_RUN_IDS_COUNT_UP);
}

static void begin_run(struct qd_encoder *encoder, const struct qd_stored *message)
{
	struct qd_run *run = &encoder->run;

	end_run(encoder);
	*run = (struct qd_run){
		.expires_ms = message->envelope.expires_ms,
		.schedule.due_ms = message->envelope.not_before_ms,
		.id_low = message->id.bytes[ID_LOW],
		.priority = message->envelope.priority,
		.flags = message->envelope.persistent ? QD_RUN_PERSISTENT : 0,
	};
	for (size_t i = 0; i < QD_KEY_FIELD_COUNT; i++)
		run->hashes[i] = qd_key_hash(message->fields[i]);
	run->hashes[QD_HASH_ID] = qd_id_hash(&message->id);
}

static void encode(struct qd_encoder *encoder, const struct qd_stored *message, unsigned changes)
{
	const struct qd_envelope *envelope = &message->envelope;
	struct qd_buffer *out = &encoder->frames;

	qd_buffer_add_byte(out, (uint8_t)changes);
	if (changes & CHANGE_ID)
		qd_buffer_add(out, message->id.bytes, QD_ID_BYTES);
	encoder->id = message->id;
	if (changes & CHANGE_ENVELOPE) {
		qd_buffer_add_byte(out,
		                   (uint8_t)(envelope->priority |
		                             (envelope->persistent ? ENVELOPE_PERSISTENT : 0)));
		qd_buffer_add_varint(out, (uint64_t)envelope->not_before_ms);
		qd_buffer_add_varint(out, (uint64_t)envelope->expires_ms);
		encoder->envelope = *envelope;
	}
	for (size_t i = 0; changes >= CHANGE_FIELD(i) && i < QD_FIELD_COUNT; i++) {
		if (!(changes & CHANGE_FIELD(i)))
			continue;
		qd_buffer_add_sized(out, message->fields[i]);
		encoder->fields[i].length = message->fields[i].length;
		encoder->fields[i].start = out->length - message->fields[i].length;
	}
	qd_buffer_add_sized(out, message->body);
}

void qd_encoder_add(struct qd_encoder *encoder, const struct qd_stored *message, size_t frame_bytes)
{
	unsigned changes;
	size_t start;

	if (encoder->frame_messages > 0 && !frame_has_room(encoder, message, frame_bytes))
		end_frame(encoder);
	if (encoder->frame_messages == 0)
		begin_frame(encoder);
	if (qd_encoder_has_failed(encoder))
		return;
	changes = changes_in(encoder, message);
	if (!continues_run(encoder, changes))
		begin_run(encoder, message);
	else if (changes & CHANGE_NEXT_ID)
		encoder->run.flags |= QD_RUN_IDS_COUNT_UP;
	start = encoder->frames.length;
	encode(encoder, message, changes);
	encoder->run.bytes += (uint32_t)(encoder->frames.length - start);
	encoder->run_messages++;
	encoder->frame_messages++;
}

void qd_encoder_add_operation(struct qd_encoder *encoder, const struct qd_operation *operation)
{
	end_run(encoder);
	qd_operation_add(&encoder->frame_operations, operation);
}

int qd_encoder_flush(struct qd_encoder *encoder, struct qd_error *error)
{
	end_frame(encoder);
	return qd_encoder_has_failed(encoder) ? qd_fail_memory(error) : 0;
}

void qd_encoder_clear(struct qd_encoder *encoder)
{
	qd_buffer_clear(&encoder->frames);
	qd_buffer_clear(&encoder->operations);
}

void qd_encoder_free(struct qd_encoder *encoder)
{
	qd_buffer_free(&encoder->frames);
	qd_buffer_free(&encoder->operations);
	qd_buffer_free(&encoder->frame_operations);
	*encoder = (struct qd_encoder){ 0 };
}

void qd_decoder_start(struct qd_decoder *decoder, struct qd_bytes body)
{
	*decoder =
		(struct qd_decoder){ .body = body, .rest = qd_scanner_of(body.data, body.length) };
}

static void decode(struct qd_scanner *in, struct qd_stored *message)
{
	unsigned changes = qd_scan_byte(in);

	if (changes & CHANGE_ID) {
		struct qd_bytes id = qd_scan_bytes(in, QD_ID_BYTES);

		if (id.length > 0)
			memcpy(message->id.bytes, id.data, QD_ID_BYTES);
	}
	if (changes & CHANGE_NEXT_ID)
		message->id.bytes[ID_LOW]++;
	if (changes & CHANGE_ENVELOPE) {
		uint8_t kind = qd_scan_byte(in);

		message->envelope.priority = (uint8_t)(kind & ~ENVELOPE_PERSISTENT);
		message->envelope.persistent = kind & ENVELOPE_PERSISTENT;
		message->envelope.not_before_ms = (int64_t)qd_scan_varint(in);
		message->envelope.expires_ms = (int64_t)qd_scan_varint(in);
		if (message->envelope.priority > QD_PRIORITY_MAX)
			in->failed = true;
	}
	for (size_t i = 0; changes >= CHANGE_FIELD(i) && i < QD_FIELD_COUNT; i++)
		if (changes & CHANGE_FIELD(i))
			message->fields[i] = qd_scan_sized(in);
	message->body = qd_scan_sized(in);
}

const struct qd_stored *qd_decoder_read(struct qd_decoder *decoder, uint32_t place)
{
	if (place + 1 < decoder->next_place)
		qd_decoder_start(decoder, decoder->body);
	for (; decoder->next_place <= place && !decoder->rest.failed; decoder->next_place++)
		decode(&decoder->rest, &decoder->message);
	return decoder->rest.failed ? NULL : &decoder->message;
}
