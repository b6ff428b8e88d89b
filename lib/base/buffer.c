/* buffer.c - a growing run of bytes. */
#include "base/buffer.h"

#include "base/os.h"

#include <stdarg.h>
#include <stdio.h>

#define FIRST_CAPACITY ((size_t)256)

bool qd_buffer_grow(struct qd_buffer *buffer, size_t extra)
{
	size_t capacity = QD_MAX(buffer->capacity * 2, FIRST_CAPACITY);
	uint8_t *data = NULL;

	if (!buffer->failed && extra <= SIZE_MAX / 4 - buffer->length) {
		capacity = QD_MAX(capacity, buffer->length + extra);
		data = qd_os_resize(buffer->data, capacity);
	}
	if (!data) {
		buffer->failed = true;
		return false;
	}
	buffer->data = data;
	buffer->capacity = capacity;
	return true;
}

void qd_buffer_add_le32(struct qd_buffer *buffer, uint32_t value)
{
	uint8_t *at = qd_buffer_extend(buffer, sizeof(value));

	if (at)
		qd_put_le32(at, value);
}

void qd_buffer_add_le64(struct qd_buffer *buffer, uint64_t value)
{
	uint8_t *at = qd_buffer_extend(buffer, sizeof(value));

	if (at)
		qd_put_le64(at, value);
}

void qd_buffer_printf(struct qd_buffer *buffer, const char *format, ...)
{
	size_t needed = 1;

	for (;;) {
		char *at = (char *)qd_buffer_reserve(buffer, needed);
		size_t room = buffer->capacity - buffer->length;
		va_list arguments;
		int length;

		if (!at)
			return;
		va_start(arguments, format);
		length = vsnprintf(at, room, format, arguments);
		va_end(arguments);
		if (length < 0) {
			buffer->failed = true;
			return;
		}
		if ((size_t)length < room) {
			buffer->length += (size_t)length;
			return;
		}
		needed = (size_t)length + 1;
	}
}

void *qd_buffer_insert(struct qd_buffer *buffer, size_t offset, size_t length)
{
	size_t after = buffer->length - offset;

	if (!qd_buffer_extend(buffer, length))
		return NULL;
	memmove(buffer->data + offset + length, buffer->data + offset, after);
	return buffer->data + offset;
}

void qd_buffer_remove(struct qd_buffer *buffer, size_t offset, size_t length)
{
	if (length == 0)
		return;
	buffer->length -= length;
	memmove(buffer->data + offset, buffer->data + offset + length, buffer->length - offset);
}

const char *qd_buffer_text(struct qd_buffer *buffer)
{
	uint8_t *end = qd_buffer_reserve(buffer, 1);

	if (!end)
		return "";
	*end = '\0';
	return (const char *)buffer->data;
}

void qd_buffer_free(struct qd_buffer *buffer)
{
	qd_os_free(buffer->data);
	*buffer = (struct qd_buffer){ 0 };
}
