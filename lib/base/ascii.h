/* ascii.h - small questions about text, whose answers no locale changes. */
#ifndef QD_BASE_ASCII_H
#define QD_BASE_ASCII_H

#include "base/bytes.h"

#define QD_UTF8_MARK "\xef\xbb\xbf" /* the byte order mark */

static inline bool qd_is_digit(int character)
{
	return character >= '0' && character <= '9';
}

static inline bool qd_is_letter(int character)
{
	return (character >= 'A' && character <= 'Z') || (character >= 'a' && character <= 'z');
}

static inline bool qd_is_alphanumeric(int character)
{
	return qd_is_letter(character) || qd_is_digit(character);
}

/* From 0 to 15, or -1 if it is no hex digit. */
static inline int qd_hex_value(int character)
{
	if (qd_is_digit(character))
		return character - '0';
	if (character >= 'a' && character <= 'f')
		return character - 'a' + 10;
	return character >= 'A' && character <= 'F' ? character - 'A' + 10 : -1;
}

static inline size_t qd_leading_digits(const char *text)
{
	return strspn(text, "0123456789");
}

/* Empty text is not. */
static inline bool qd_is_all_digits(const char *text)
{
	return text[0] != '\0' && text[qd_leading_digits(text)] == '\0';
}

static inline bool qd_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool qd_bytes_start_with(struct qd_bytes text, const char *prefix)
{
	return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

#endif
