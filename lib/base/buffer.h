/*
 * buffer.h - a growing run of bytes, also used as a growing array.
 *
 * All zeros is an empty buffer.  When memory runs out it sets failed and ignores all further
 * additions, so a caller builds freely and checks once.
 */
#ifndef QD_BASE_BUFFER_H
#define QD_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/error.h"

struct qd_buffer {
	uint8_t *data;
	size_t length;
	size_t capacity;
	bool failed;
};

/* A buffer of whole items, seen as an array. */
#define QD_ITEMS(buffer, type) ((type *)(void *)(buffer)->data)
#define QD_ITEM_COUNT(buffer, type) ((buffer)->length / sizeof(type))

bool qd_buffer_grow(struct qd_buffer *buffer, size_t extra);

/* Makes room for extra more bytes and returns where they go, or NULL.  The length is unchanged. */
static inline uint8_t *qd_buffer_reserve(struct qd_buffer *buffer, size_t extra)
{
	bool fits = !buffer->failed && buffer->data && extra <= buffer->capacity - buffer->length;

	if (!fits && !qd_buffer_grow(buffer, extra))
		return NULL;
	return buffer->data + buffer->length;
}

/* Adds length bytes for the caller to fill, or returns NULL. */
static inline void *qd_buffer_extend(struct qd_buffer *buffer, size_t length)
{
	uint8_t *at = qd_buffer_reserve(buffer, length);

	if (at)
		buffer->length += length;
	return at;
}

static inline void qd_buffer_add(struct qd_buffer *buffer, const void *data, size_t length)
{
	void *at = qd_buffer_extend(buffer, length);

	if (at && length > 0)
		memcpy(at, data, length);
}

static inline void qd_buffer_add_byte(struct qd_buffer *buffer, uint8_t byte)
{
	qd_buffer_add(buffer, &byte, 1);
}

static inline void qd_buffer_add_text(struct qd_buffer *buffer, const char *text)
{
	qd_buffer_add(buffer, text, strlen(text));
}

static inline void qd_buffer_add_varint(struct qd_buffer *buffer, uint64_t value)
{
	uint8_t *at = qd_buffer_reserve(buffer, QD_VARINT_MAX);

	if (at)
		buffer->length += qd_put_varint(at, value);
}

/* A varint length, then the bytes. */
static inline void qd_buffer_add_sized(struct qd_buffer *buffer, struct qd_bytes bytes)
{
	qd_buffer_add_varint(buffer, bytes.length);
	qd_buffer_add(buffer, bytes.data, bytes.length);
}

static inline struct qd_bytes qd_buffer_bytes(const struct qd_buffer *buffer)
{
	return (struct qd_bytes){ buffer->data, buffer->length };
}

/* Empties it, keeps its memory, and forgets a failure. */
static inline void qd_buffer_clear(struct qd_buffer *buffer)
{
	buffer->length = 0;
	buffer->failed = false;
}

void qd_buffer_add_le32(struct qd_buffer *buffer, uint32_t value);
void qd_buffer_add_le64(struct qd_buffer *buffer, uint64_t value);
void qd_buffer_printf(struct qd_buffer *buffer, const char *format, ...) QD_PRINTF(2, 3);

/* Opens a gap at offset for the caller to fill, or returns NULL. */
void *qd_buffer_insert(struct qd_buffer *buffer, size_t offset, size_t length);

/* Takes bytes out, and closes the gap. */
void qd_buffer_remove(struct qd_buffer *buffer, size_t offset, size_t length);

/* The contents with a NUL after them, which the length does not count; "" after a failure. */
const char *qd_buffer_text(struct qd_buffer *buffer);

void qd_buffer_free(struct qd_buffer *buffer);

#endif
