/* base64.c - the standard base64 of RFC 4648, both ways. */
#include "format/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void qd_base64_encode(struct qd_buffer *out, struct qd_bytes bytes)
{
	const uint8_t *from = bytes.data;
	char *to = qd_buffer_extend(out, (bytes.length + 2) / 3 * 4);

	for (size_t at = 0; to && at < bytes.length; at += 3, to += 4) {
		size_t count = QD_MIN(bytes.length - at, 3);
		uint32_t group = 0;

		for (size_t i = 0; i < count; i++)
			group |= (uint32_t)from[at + i] << (16 - 8 * i);
		memset(to, '=', 4);
		for (size_t i = 0; i <= count; i++)
			to[i] = alphabet[(group >> (18 - 6 * i)) & 0x3f];
	}
}

/* The six bits that a character stands for, or -1. */
static int value_of(uint8_t character)
{
	if (character >= 'A' && character <= 'Z')
		return character - 'A';
	if (character >= 'a' && character <= 'z')
		return character - 'a' + 26;
	if (character >= '0' && character <= '9')
		return character - '0' + 52;
	if (character == '+')
		return 62;
	return character == '/' ? 63 : -1;
}

static bool is_space(uint8_t character)
{
	return character == ' ' || character == '\t' || character == '\r' || character == '\n';
}

bool qd_base64_decode(struct qd_buffer *out, struct qd_bytes text)
{
	const uint8_t *from = text.data;
	uint8_t *to = qd_buffer_reserve(out, text.length);
	size_t length = 0;
	size_t digits = 0;
	size_t padding = 0;
	uint32_t bits = 0;

	if (!to)
		return true; /* The buffer records its own failure. */
	for (size_t at = 0; at < text.length; at++) {
		int value = value_of(from[at]);

		if (value >= 0 && padding == 0) {
			bits = bits << 6 | (uint32_t)value;
			digits++;
			if (digits % 4 != 1)
				to[length++] = (uint8_t)(bits >> (digits * 6 % 8));
		} else if (from[at] == '=') {
			padding++;
		} else if (!is_space(from[at])) {
			return false;
		}
	}
	if (digits % 4 == 1 || (padding > 0 && padding != (4 - digits % 4) % 4))
		return false;
	out->length += length;
	return true;
}
