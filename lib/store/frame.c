/*
 * frame.c - build, check and read the frames of a log.
 *
 * F1  A header's checksum covers the log's id, its generation and the frame's offset, so zeros,
 *     stale bytes and a log stored as a message never pass for a frame.
 * F2  No byte of a body is handed on before its checksum has been checked.
 */
#include "store/checksum.h"
#include "store/log.h"

#define READ_AHEAD_BYTES (16 * QD_KIB)
#define PLACE_BYTES (3 * sizeof(uint64_t))

/* In a longer body almost any damage could pass for one wrong byte. */
#define CORRECTED_BYTES_MAX (128 * QD_KIB)

enum frame_offset {
	FRAME_KIND = 0,
	FRAME_LENGTH = 4,
	FRAME_BODY_CHECKSUM = 8,
	FRAME_CHECKSUM = 12,
};

static uint32_t body_checksum(const uint8_t *frame, size_t length)
{
	return qd_checksum(0, frame + QD_FRAME_HEADER_BYTES, length - QD_FRAME_HEADER_BYTES);
}

static uint32_t header_checksum(const struct qd_log *log, const uint8_t *frame, uint64_t offset)
{
	uint8_t place[PLACE_BYTES];

	qd_put_le64(place, log->id);
	qd_put_le64(place + sizeof(uint64_t), log->generation);
	qd_put_le64(place + 2 * sizeof(uint64_t), offset);
	return qd_checksum(qd_checksum(0, place, sizeof(place)), frame, FRAME_CHECKSUM);
}

void qd_frame_describe(uint8_t *frame, enum qd_frame_kind kind, size_t length)
{
	qd_put_le32(frame + FRAME_KIND, kind);
	qd_put_le32(frame + FRAME_LENGTH, (uint32_t)length);
	qd_put_le32(frame + FRAME_BODY_CHECKSUM,
	            kind == QD_FRAME_SPILL ? 0 : body_checksum(frame, length));
}

size_t qd_frame_begin(struct qd_buffer *frames)
{
	size_t start = frames->length;

	(void)qd_buffer_extend(frames, QD_FRAME_HEADER_BYTES);
	return start;
}

void qd_frame_end(struct qd_buffer *frames, size_t start, enum qd_frame_kind kind)
{
	if (!frames->failed)
		qd_frame_describe(frames->data + start, kind, frames->length - start);
}

void qd_frames_stamp(const struct qd_log *log, uint8_t *frames, size_t length, uint64_t offset)
{
	for (size_t at = 0; at < length; at += qd_get_le32(frames + at + FRAME_LENGTH))
		qd_put_le32(frames + at + FRAME_CHECKSUM,
		            header_checksum(log, frames + at, offset + at));
}

static bool header_is_sound(const struct qd_log *log, const uint8_t *bytes, uint64_t offset,
                            struct qd_frame *frame)
{
	frame->kind = (enum qd_frame_kind)bytes[FRAME_KIND];
	frame->length = qd_get_le32(bytes + FRAME_LENGTH);
	return frame->length >= QD_FRAME_HEADER_BYTES &&
	       qd_get_le32(bytes + FRAME_CHECKSUM) == header_checksum(log, bytes, offset);
}

bool qd_frame_is_sound(const struct qd_log *log, struct qd_bytes bytes, uint64_t offset,
                       struct qd_frame *frame)
{
	const uint8_t *start = bytes.data;

	return bytes.length >= QD_FRAME_HEADER_BYTES &&
	       header_is_sound(log, start, offset, frame) && frame->length <= bytes.length &&
	       qd_get_le32(start + FRAME_BODY_CHECKSUM) == body_checksum(start, frame->length);
}

int qd_log_reader_view(struct qd_log_reader *reader, uint64_t offset, size_t length,
                       const uint8_t **bytes, struct qd_error *error)
{
	if (offset > reader->end || length > reader->end - offset) {
		(void)qd_log_damaged(reader->log, offset, error);
		return QD_RC_OBJECT_DAMAGED;
	}
	if (offset < reader->window_offset ||
	    offset + length > reader->window_offset + reader->window.length) {
		size_t wanted =
			QD_MAX(length, (size_t)QD_MIN(READ_AHEAD_BYTES, reader->end - offset));
		int reason;

		reader->window.length = 0;
		qd_buffer_clear(&reader->memory);
		if (!qd_buffer_extend(&reader->memory, wanted))
			return qd_fail_memory(error);
		reason = qd_log_read(reader->log, reader->memory.data, wanted, offset, error);
		if (reason != 0)
			return reason;
		reader->window = qd_buffer_bytes(&reader->memory);
		reader->window_offset = offset;
	}
	*bytes = (const uint8_t *)reader->window.data + (offset - reader->window_offset);
	return 0;
}

int qd_log_reader_header(struct qd_log_reader *reader, uint64_t offset, struct qd_frame *frame,
                         struct qd_error *error)
{
	const uint8_t *bytes = NULL;
	int reason = qd_log_reader_view(reader, offset, QD_FRAME_HEADER_BYTES, &bytes, error);

	if (reason == 0 && (!header_is_sound(reader->log, bytes, offset, frame) ||
	                    frame->length > reader->end - offset))
		reason = qd_log_damaged(reader->log, offset, error);
	return reason;
}

int qd_log_reader_body(struct qd_log_reader *reader, uint64_t offset, enum qd_frame_kind kind,
                       struct qd_bytes *body, struct qd_error *error)
{
	const uint8_t *bytes = NULL;
	struct qd_frame frame = { 0 };
	int reason = qd_log_reader_header(reader, offset, &frame, error);

	if (reason == 0)
		reason = qd_log_reader_view(reader, offset, frame.length, &bytes, error);
	if (reason != 0)
		return reason;
	if (frame.kind != kind ||
	    !qd_frame_is_sound(reader->log, (struct qd_bytes){ bytes, frame.length }, offset,
	                       &frame))
		return qd_log_damaged(reader->log, offset, error);
	*body = (struct qd_bytes){ bytes + QD_FRAME_HEADER_BYTES,
		                   frame.length - QD_FRAME_HEADER_BYTES };
	return 0;
}

void qd_log_reader_free(struct qd_log_reader *reader)
{
	qd_buffer_free(&reader->memory);
	reader->window.length = 0;
}

/* Moves *offset on to the next bytes that look like a header, or leaves *bytes NULL. */
static int find_likeness(struct qd_log_reader *reader, uint64_t *offset, const uint8_t **bytes,
                         struct qd_error *error)
{
	for (; *offset + QD_FRAME_HEADER_BYTES <= reader->end; ++*offset) {
		int reason =
			qd_log_reader_view(reader, *offset, QD_FRAME_HEADER_BYTES, bytes, error);
		uint32_t kind = reason == 0 ? qd_get_le32(*bytes + FRAME_KIND) : 0;
		uint32_t length = reason == 0 ? qd_get_le32(*bytes + FRAME_LENGTH) : 0;

		if (reason != 0)
			return reason;
		if (kind >= QD_FRAME_MESSAGES && kind <= QD_FRAME_PADDING &&
		    length >= QD_FRAME_HEADER_BYTES && length <= reader->end - *offset)
			return 0;
	}
	*offset = QD_MAX(*offset, reader->end);
	*bytes = NULL;
	return 0;
}

int qd_log_reader_seek(struct qd_log_reader *reader, uint64_t *offset, struct qd_frame *frame,
                       struct qd_error *error)
{
	for (;; ++*offset) {
		const uint8_t *bytes = NULL;
		int reason = find_likeness(reader, offset, &bytes, error);

		*frame = (struct qd_frame){ 0 };
		if (reason != 0 || !bytes || header_is_sound(reader->log, bytes, *offset, frame))
			return reason;
	}
}

/*
 * One header gives the salt, since a checksum can be solved for four of its bytes.  The frame after
 * it must agree.
 */
static int try_salt(struct qd_log_reader *reader, struct qd_log *log, const uint8_t *bytes,
                    uint64_t offset, bool *is_learnt, struct qd_error *error)
{
	enum qd_frame_kind kind = (enum qd_frame_kind)bytes[FRAME_KIND];
	uint64_t next = offset + qd_get_le32(bytes + FRAME_LENGTH);
	struct qd_bytes body;
	struct qd_frame frame;
	int reason = 0;

	log->id ^= qd_checksum_unwind(header_checksum(log, bytes, offset) ^
	                                      qd_get_le32(bytes + FRAME_CHECKSUM),
	                              PLACE_BYTES + FRAME_CHECKSUM);
	if (next < reader->end)
		reason = qd_log_reader_header(reader, next, &frame, error);
	else if (kind == QD_FRAME_COMMIT || offset == QD_LOG_HEADER_BYTES)
		reason = qd_log_reader_body(reader, offset, kind, &body, error);
	else
		return 0;
	*is_learnt = reason == 0;
	return reason == QD_RC_OBJECT_DAMAGED ? 0 : reason;
}

int qd_log_learn_salt(struct qd_log *log, uint64_t file_bytes, bool *is_learnt,
                      struct qd_error *error)
{
	struct qd_log_reader reader = { .log = log, .end = file_bytes };
	int reason = 0;

	*is_learnt = false;
	for (uint64_t offset = QD_LOG_HEADER_BYTES;
	     reason == 0 && !*is_learnt && offset < file_bytes; offset++) {
		const uint8_t *bytes = NULL;

		reason = find_likeness(&reader, &offset, &bytes, error);
		if (reason == 0 && bytes)
			reason = try_salt(&reader, log, bytes, offset, is_learnt, error);
	}
	qd_log_reader_free(&reader);
	return reason;
}

/* Only if exactly one byte can explain the difference between the two checksums. */
static bool correct(uint8_t *body, size_t length, uint32_t difference)
{
	uint8_t *wrong = NULL;
	uint8_t change = 0;

	for (size_t at = length; at-- > 0;) {
		difference = qd_checksum_unwind(difference, 1);
		if (difference > UINT8_MAX)
			continue;
		if (wrong)
			return false;
		wrong = body + at;
		change = (uint8_t)difference;
	}
	if (wrong)
		*wrong ^= change;
	return wrong != NULL;
}

enum qd_frame_health qd_frame_mend(const struct qd_log *log, uint8_t *frame, size_t length,
                                   uint64_t offset)
{
	uint32_t stored = qd_get_le32(frame + FRAME_BODY_CHECKSUM);
	struct qd_frame header;
	bool has_header = header_is_sound(log, frame, offset, &header);
	uint32_t difference;

	if (has_header && (header.kind != QD_FRAME_MESSAGES || header.length != length))
		return QD_FRAME_LOST;
	qd_frame_describe(frame, QD_FRAME_MESSAGES, length);
	difference = stored ^ qd_get_le32(frame + FRAME_BODY_CHECKSUM);
	if (difference == 0 || header_is_sound(log, frame, offset, &header))
		return QD_FRAME_INTACT;
	if (has_header && length <= CORRECTED_BYTES_MAX &&
	    correct(frame + QD_FRAME_HEADER_BYTES, length - QD_FRAME_HEADER_BYTES, difference))
		return QD_FRAME_CORRECTED;
	return QD_FRAME_LOST;
}
