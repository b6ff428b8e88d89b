/* copybook_literal.c - the operand of a VALUE clause. */
#include "format/copybook_source.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"

static const struct {
	char name[12]; /* it may also be written with an S after it, or ES */
	struct qd_literal literal;
} figuratives[] = {
	{ "SPACE", { QD_LITERAL_TEXT, { " ", 1 }, true } },
	{ "QUOTE", { QD_LITERAL_TEXT, { "\"", 1 }, true } },
	{ "ZERO", { QD_LITERAL_ZERO, { "0", 1 }, true } },
	{ "LOW-VALUE", { QD_LITERAL_BYTES, { "\0", 1 }, true } },
	{ "NULL", { QD_LITERAL_BYTES, { "\0", 1 }, true } },
	{ "HIGH-VALUE", { QD_LITERAL_BYTES, { "\xff", 1 }, true } },
};

static bool unquote(const char *text, struct qd_buffer *out)
{
	char quote = *text++;

	for (; *text != '\0'; text++) {
		if (*text == quote && *++text != quote)
			return *text == '\0';
		qd_buffer_add(out, text, 1);
	}
	return false;
}

static bool unhex(struct qd_buffer *bytes)
{
	for (size_t at = 0; at < bytes->length; at += 2) {
		char pair[3] = "";

		memcpy(pair, bytes->data + at, QD_MIN(bytes->length - at, 2));
		if (strspn(pair, DIGITS "abcdefABCDEF") != 2)
			return false;
		bytes->data[at / 2] = (uint8_t)strtoul(pair, NULL, 16);
	}
	bytes->length /= 2;
	return true;
}

static enum qd_literal_kind read_quoted(const char *text, struct qd_buffer *bytes)
{
	size_t prefix = strcspn(text, "'\"");
	bool is_hex = prefix > 0 && toupper((unsigned char)text[prefix - 1]) == 'X';

	if (strspn(text, "NXZnxz") != prefix || !unquote(text + prefix, bytes) ||
	    (is_hex && !unhex(bytes)))
		return QD_LITERAL_NONE;
	if (toupper((unsigned char)*text) == 'Z')
		qd_buffer_add_byte(bytes, '\0');
	return is_hex ? QD_LITERAL_BYTES : QD_LITERAL_TEXT;
}

static enum qd_literal_kind read_number(const char *text, unsigned dialect, struct qd_buffer *bytes)
{
	if (!strpbrk(text, DIGITS) || text[strspn(text, DIGITS "+-.,Ee")] != '\0')
		return QD_LITERAL_NONE;
	for (; *text != '\0'; text++)
		qd_buffer_add(bytes,
		              *text == ',' && (dialect & QD_DIALECT_DECIMAL_COMMA) ? "." : text, 1);
	return QD_LITERAL_NUMBER;
}

int qd_cobol_read_literal(struct qd_copybook *copybook, const struct qd_cobol_word *word,
                          struct qd_literal *literal, struct qd_error *error)
{
	struct qd_buffer bytes = { 0 };
	bool is_kept;

	for (size_t i = 0; i < QD_COUNT_OF(figuratives); i++) {
		size_t length = strlen(figuratives[i].name);

		if (strncasecmp(word->text, figuratives[i].name, length) == 0 &&
		    strspn(word->text + length, "ESes") == strlen(word->text + length)) {
			*literal = figuratives[i].literal;
			return 0;
		}
	}
	literal->kind = word->kind == QD_COBOL_LITERAL
	                        ? read_quoted(word->text, &bytes)
	                        : read_number(word->text, copybook->dialect, &bytes);
	literal->bytes.data = qd_copybook_keep(copybook, qd_buffer_bytes(&bytes));
	literal->bytes.length = bytes.length;
	is_kept = literal->bytes.data && !bytes.failed;
	qd_buffer_free(&bytes);
	return is_kept ? 0 : qd_fail_memory(error);
}
