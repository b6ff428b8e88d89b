/* id.c - ids and hex, to and from text. */
#include "format/id.h"

#include "base/ascii.h"

#define PREFIX_BYTES 2 /* 0x */
#define QUOTED_MAX ((size_t)80)

static bool has_hex_prefix(struct qd_bytes text)
{
	const char *at = text.data;

	return text.length >= PREFIX_BYTES && at[0] == '0' && (at[1] == 'x' || at[1] == 'X');
}

int qd_hex_parse(struct qd_bytes text, uint8_t *bytes, size_t capacity, struct qd_error *error)
{
	const char *digits = text.data;
	bool valid = has_hex_prefix(text) && text.length % 2 == 0 &&
	             text.length <= PREFIX_BYTES + 2 * capacity;
	size_t length = 0;

	for (size_t i = PREFIX_BYTES; valid && i < text.length; i++)
		valid = qd_hex_value(digits[i]) >= 0;
	if (!valid)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "'%.*s' is not 0x and up to %zu pairs of hex digits",
		               (int)QD_MIN(text.length, QUOTED_MAX), digits, capacity);
	for (size_t i = PREFIX_BYTES; i < text.length; i += 2)
		bytes[length++] =
			(uint8_t)(qd_hex_value(digits[i]) * 16 + qd_hex_value(digits[i + 1]));
	memset(bytes + length, 0, capacity - length);
	return 0;
}

char *qd_hex_format(struct qd_bytes bytes, char *text)
{
	static const char digits[] = "0123456789abcdef";
	const uint8_t *from = bytes.data;
	char *at = text;

	*at++ = '0';
	*at++ = 'x';
	for (size_t i = 0; i < bytes.length; i++) {
		*at++ = digits[from[i] / 16];
		*at++ = digits[from[i] % 16];
	}
	*at = '\0';
	return text;
}

int qd_id_parse(struct qd_bytes text, struct qd_id *id, struct qd_error *error)
{
	if (has_hex_prefix(text))
		return qd_hex_parse(text, id->bytes, QD_ID_BYTES, error);
	if (text.length > QD_ID_BYTES)
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"'%.*s' has %zu bytes; an id is up to %d bytes of text, or 0x and hex",
			(int)QD_MIN(text.length, QUOTED_MAX), (const char *)text.data, text.length,
			QD_ID_BYTES);
	*id = (struct qd_id){ 0 };
	if (text.length > 0)
		memcpy(id->bytes, text.data, text.length);
	return 0;
}

char *qd_id_format(const struct qd_id *id, char text[QD_ID_TEXT_BYTES])
{
	struct qd_bytes used = { id->bytes, QD_ID_BYTES };
	bool is_text;

	while (used.length > 0 && id->bytes[used.length - 1] == 0)
		used.length--;
	is_text = !has_hex_prefix(used);
	for (size_t i = 0; is_text && i < used.length; i++)
		is_text = id->bytes[i] >= ' ' && id->bytes[i] <= '~';
	if (!is_text)
		return qd_hex_format((struct qd_bytes){ id->bytes, QD_ID_BYTES }, text);
	memcpy(text, used.data, used.length);
	text[used.length] = '\0';
	return text;
}
