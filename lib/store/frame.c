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
	uint8_t place[3 * sizeof(uint64_t)];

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

bool qd_frame_header_is_sound(const struct qd_log *log, const uint8_t *bytes, uint64_t offset,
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
	       qd_frame_header_is_sound(log, start, offset, frame) &&
	       frame->length <= bytes.length &&
	       qd_get_le32(start + FRAME_BODY_CHECKSUM) == body_checksum(start, frame->length);
}

static int view(struct qd_log_reader *reader, uint64_t offset, size_t length, const uint8_t **bytes,
                struct qd_error *error)
{
	if (offset > reader->end || length > reader->end - offset)
		return qd_log_damaged(reader->log, offset, error);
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
	int reason = view(reader, offset, QD_FRAME_HEADER_BYTES, &bytes, error);

	if (reason == 0 && (!qd_frame_header_is_sound(reader->log, bytes, offset, frame) ||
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
		reason = view(reader, offset, frame.length, &bytes, error);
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
