/* decimal.h - exact arithmetic on numbers as they are written, however many digits they have. */
#ifndef QD_SCHEMA_DECIMAL_H
#define QD_SCHEMA_DECIMAL_H

#include "base/buffer.h"

#define QD_EXPONENT_MAX 999999999
#define QD_DIVISOR_DIGITS_MAX 18

/* Its value is 0.DIGITS times 10 to the power of exponent.  It points into its text. */
struct qd_decimal {
	bool is_negative;
	const char *digits;  /* the first that is not 0 */
	size_t count;        /* up to the last that is not 0; none for zero */
	size_t before_point; /* how many of them come before a point that is to be skipped */
	int64_t exponent;
};

/* Reads a number of JSON's or of XML Schema's. */
bool qd_decimal_parse(const char *text, struct qd_decimal *number);

/* As strcmp. */
int qd_decimal_compare(const struct qd_decimal *a, const struct qd_decimal *b);

static inline bool qd_decimal_is_whole(const struct qd_decimal *number)
{
	return number->exponent >= (int64_t)number->count;
}

/* The divisor is not zero, and has at most QD_DIVISOR_DIGITS_MAX digits. */
bool qd_decimal_is_multiple(const struct qd_decimal *number, const struct qd_decimal *divisor);

/* Adds it in the one spelling that all equal numbers share. */
void qd_decimal_format(const struct qd_decimal *number, struct qd_buffer *out);

#endif
