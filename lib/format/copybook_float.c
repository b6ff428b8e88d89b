/*
 * copybook_float.c - COMP-1 and COMP-2, in IEEE's form and in IBM's hexadecimal one.
 *
 * The latter is a sign bit, a power of 16 in seven bits, and a fraction.  With up to 56 bits that
 * is more than a double has, so values pass through a long double.
 */
#include "format/copybook_value.h"

#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define HEX_BIAS 64
#define HEX_EXPONENT_MAX 0x7f
#define HEX_DIGIT_BITS 4
#define DIGITS_MAX 18 /* tell any two values apart */

static int fraction_bits(size_t bytes)
{
	return (int)(bytes - 1) * CHAR_BIT;
}

static long double value_of(uint64_t bits, size_t bytes, bool is_hex)
{
	int width = fraction_bits(bytes);
	uint32_t low_bits = (uint32_t)bits;
	float single;
	double wide;

	if (is_hex) {
		int exponent = (int)(bits >> width & HEX_EXPONENT_MAX) - HEX_BIAS;
		long double size = ldexpl((long double)(bits & ((UINT64_C(1) << width) - 1)),
		                          HEX_DIGIT_BITS * exponent - width);

		return bits >> width > HEX_EXPONENT_MAX ? -size : size;
	}
	memcpy(&single, &low_bits, sizeof(single));
	memcpy(&wide, &bits, sizeof(wide));
	return bytes == sizeof(single) ? single : wide;
}

/* False if it is out of range. */
static bool to_hex(long double value, size_t bytes, uint64_t *bits)
{
	int width = fraction_bits(bytes);
	long double size = value < 0 ? -value : value;
	int exponent = 0;
	uint64_t fraction;

	if (!isfinite(value))
		return false;
	(void)frexpl(size, &exponent);
	exponent = QD_MAX(
		(exponent + HEX_DIGIT_BITS * HEX_BIAS + HEX_DIGIT_BITS - 1) / HEX_DIGIT_BITS, 0);
	fraction = (uint64_t)(ldexpl(size, width - HEX_DIGIT_BITS * (exponent - HEX_BIAS)) + 0.5L);
	if (fraction >> width) {
		fraction >>= HEX_DIGIT_BITS;
		exponent++;
	}
	*bits = signbit(value) ? (uint64_t)(HEX_EXPONENT_MAX + 1) << width : 0;
	if (fraction != 0)
		*bits |= (uint64_t)exponent << width | fraction;
	return exponent <= HEX_EXPONENT_MAX;
}

static bool to_bits(const char *text, size_t bytes, bool is_hex, uint64_t *bits)
{
	if (is_hex)
		return to_hex(strtold(text, NULL), bytes, bits);
	if (bytes == sizeof(float)) {
		float single = strtof(text, NULL);
		uint32_t low_bits;

		memcpy(&low_bits, &single, sizeof(single));
		*bits = low_bits;
	} else {
		double wide = strtod(text, NULL);

		memcpy(bits, &wide, sizeof(wide));
	}
	return true;
}

size_t qd_float_format(uint64_t bits, size_t bytes, bool is_hex, char text[QD_NUMBER_TEXT_BYTES])
{
	long double value = value_of(bits, bytes, is_hex);
	int length = 0;

	if (isnan(value))
		return (size_t)sprintf(text, "NaN");
	if (isinf(value))
		return (size_t)sprintf(text, value < 0 ? "-Infinity" : "Infinity");
	for (int digits = bytes == sizeof(float) ? FLT_DIG : DBL_DIG; digits <= DIGITS_MAX;
	     digits++) {
		length = snprintf(text, QD_NUMBER_TEXT_BYTES, "%.*Lg", digits, value);
		if (to_bits(text, bytes, is_hex, &bits) && value_of(bits, bytes, is_hex) == value)
			break;
	}
	return (size_t)length;
}

const char *qd_float_parse(const char *text, size_t bytes, bool is_hex, uint64_t *bits)
{
	size_t first_digit = strcspn(text, "123456789eE");
	bool is_zero = text[first_digit] < '1' || text[first_digit] > '9';
	char *end;
	long double kept;

	(void)strtod(text, &end);
	if (end == text || *end != '\0' || strpbrk(text, "xX("))
		return "is not a number";
	if (!to_bits(text, bytes, is_hex, bits))
		return "is too great";
	kept = value_of(*bits, bytes, is_hex);
	if (isinf(kept) && !is_zero)
		return "is too great";
	return kept == 0 && !is_zero ? "is too near to zero" : NULL;
}
