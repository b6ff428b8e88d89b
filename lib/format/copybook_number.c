/*
 * copybook_number.c - zoned, packed and binary numbers, to and from text.
 *
 * N1  A decimal is only ever a string of digits, so it is exact at any length.
 * N2  Nothing is rounded or cut: a number that does not fit is refused.
 */
#include "format/copybook_value.h"

#include "base/ascii.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#define NIBBLE_BITS 4
#define LOW_NIBBLE 0x0f
#define TOP_BIT 0x80
#define BINARY_BYTES_MAX 16
#define EXPONENT_MAX 1000000000L /* past any number of digits that JSON can hold */

/* The nibbles that are signs, in a packed number and in the zone of an EBCDIC digit. */
#define SIGN_LOWEST 0xa
#define SIGN_OTHER_MINUS 0xb
#define SIGN_PLUS 0xc
#define SIGN_MINUS 0xd
#define SIGN_NONE 0xf

/* The last digit of a negative number, from a compiler on an ASCII machine. */
#define ASCII_MINUS_ZERO 'p'

/* The same, and that of a positive one, once EBCDIC has been converted as text. */
static const char converted_plus[] = "{ABCDEFGHI";
static const char converted_minus[] = "}JKLMNOPQR";

static const char too_great[] = "is too great";
static const char wrongly_negative[] = "is negative, and its picture has no sign";

bool qd_decimal_is_zero(const struct qd_decimal *decimal)
{
	for (int i = 0; i < decimal->count; i++)
		if (decimal->digits[i] != '0')
			return false;
	return true;
}

static bool is_all(const uint8_t *at, size_t length, uint8_t byte)
{
	return at[0] == byte && memcmp(at, at + 1, length - 1) == 0;
}

/* ---- Zoned ---- */

char qd_overpunch_read(const struct qd_codec *codec, uint8_t byte, bool *is_negative)
{
	int zone = byte >> NIBBLE_BITS;
	int digit = byte & LOW_NIBBLE;

	if (codec->is_ebcdic) {
		*is_negative = zone == SIGN_MINUS || zone == SIGN_OTHER_MINUS;
		return zone >= SIGN_LOWEST && digit <= 9 ? (char)('0' + digit) : '\0';
	}
	*is_negative = byte >= 'J' && byte != '{';
	if ((byte >= '0' && byte <= '9') || (byte >= 'A' && byte <= 'I') ||
	    (byte >= ASCII_MINUS_ZERO && byte <= ASCII_MINUS_ZERO + 9))
		return (char)('0' + digit);
	if (byte >= 'J' && byte <= 'R')
		return (char)('1' + byte - 'J');
	return byte == '{' || byte == '}' ? '0' : '\0';
}

uint8_t qd_overpunch(const struct qd_codec *codec, char digit, bool is_negative)
{
	int value = digit - '0';

	if (codec->is_ebcdic)
		return (uint8_t)((is_negative ? SIGN_MINUS : SIGN_PLUS) << NIBBLE_BITS | value);
	if (codec->dialect & QD_DIALECT_EBCDIC_SIGN)
		return (uint8_t)(is_negative ? converted_minus : converted_plus)[value];
	return (uint8_t)(is_negative ? ASCII_MINUS_ZERO + value : digit);
}

/* Copies plain digits eight at a time for as long as there are such, and returns how many. */
static int copy_plain_digits(const uint8_t *at, int count, uint8_t zero, char *digits)
{
	int copied = 0;

	for (; count - copied >= (int)sizeof(uint64_t); copied += (int)sizeof(uint64_t)) {
		uint64_t values = qd_get_le64(at + copied) ^ QD_EVERY_BYTE(zero);

		/* A value above 9 has a bit in its high nibble, or gets one when 6 is added. */
		if ((values | (values + QD_EVERY_BYTE(LOW_NIBBLE - 9))) &
		    ~QD_EVERY_BYTE(LOW_NIBBLE))
			break;
		qd_put_le64((uint8_t *)digits + copied, values | QD_EVERY_BYTE('0'));
	}
	return copied;
}

static const char *read_zoned(const struct qd_codec *codec, const struct qd_item *item,
                              const uint8_t *at, struct qd_decimal *decimal)
{
	uint8_t zero = codec->from_ascii['0'];
	int count = item->digits;
	int punched = item->sign_leads ? 0 : count - 1;
	int blanks = 0;

	if (item->sign_is_separate) {
		char sign = codec->to_ascii[item->sign_leads ? *at++ : at[count]];

		if (sign != '+' && sign != '-')
			return "lacks its + or -";
		decimal->is_negative = sign == '-';
	}
	/* In ASCII a letter at the end of an unsigned number is likelier a slip than a sign. */
	if (item->sign_is_separate || (!item->is_signed && !codec->is_ebcdic))
		punched = -1;
	for (int i = copy_plain_digits(at, count, zero, decimal->digits); i < count; i++) {
		uint8_t value = (uint8_t)(at[i] - zero);
		char digit = (char)('0' + value);

		if (value > 9) {
			digit = '\0';
			if (i == punched)
				digit = qd_overpunch_read(codec, at[i], &decimal->is_negative);
			if (!digit && i == blanks++ && i < count - 1 &&
			    codec->to_ascii[at[i]] == ' ')
				digit = '0';
			if (!digit)
				return "has a bad digit";
		}
		decimal->digits[i] = digit;
	}
	decimal->count = count;
	return NULL;
}

static void write_zoned(const struct qd_codec *codec, const struct qd_item *item,
                        const struct qd_decimal *decimal, uint8_t *at)
{
	int punched = item->sign_leads ? 0 : decimal->count - 1;

	if (item->sign_is_separate) {
		at[item->sign_leads ? 0 : decimal->count] =
			codec->from_ascii[decimal->is_negative ? '-' : '+'];
		at += item->sign_leads;
	}
	for (int i = 0; i < decimal->count; i++)
		at[i] = codec->from_ascii[(uint8_t)decimal->digits[i]];
	if (item->is_signed && !item->sign_is_separate)
		at[punched] = qd_overpunch(codec, decimal->digits[punched], decimal->is_negative);
}

/* ---- Packed ---- */

static const char *read_packed(const struct qd_item *item, const uint8_t *at,
                               struct qd_decimal *decimal)
{
	int count = 2 * (int)item->length - !item->has_no_sign_place;
	int sign = item->has_no_sign_place ? SIGN_NONE : at[item->length - 1] & LOW_NIBBLE;

	for (size_t i = 0; i < item->length; i++) {
		int high = at[i] >> NIBBLE_BITS;
		int low = at[i] & LOW_NIBBLE;

		if (high > 9 || (low > 9 && 2 * (int)i + 1 < count))
			return "has a bad digit";
		decimal->digits[2 * i] = (char)('0' + high);
		decimal->digits[2 * i + 1] = (char)('0' + low);
	}
	if (sign < SIGN_LOWEST)
		return "has a bad sign";
	if (count > item->digits && at[0] >> NIBBLE_BITS != 0)
		return "has more digits than its picture";
	decimal->is_negative = sign == SIGN_MINUS || sign == SIGN_OTHER_MINUS;
	decimal->count = count;
	return NULL;
}

static void write_packed(const struct qd_item *item, const struct qd_decimal *decimal, uint8_t *at)
{
	size_t nibble = 2 * item->length - !item->has_no_sign_place - (size_t)decimal->count;

	memset(at, 0, item->length);
	for (int i = 0; i < decimal->count; i++, nibble++)
		at[nibble / 2] |=
			(uint8_t)((decimal->digits[i] - '0') << (nibble % 2 ? 0 : NIBBLE_BITS));
	if (item->is_signed)
		at[item->length - 1] |= decimal->is_negative ? SIGN_MINUS : SIGN_PLUS;
	else if (!item->has_no_sign_place)
		at[item->length - 1] |= SIGN_NONE;
}

/* ---- Binary ---- */

/* Up to 128 bits, since some compilers allow as many digits in binary as in decimal. */
struct wide {
	uint64_t high;
	uint64_t low;
};

static bool is_little_endian(const struct qd_codec *codec, const struct qd_item *item)
{
	if (item->type == QD_ITEM_FLOAT && (codec->dialect & QD_DIALECT_HEX_FLOAT))
		return false;
	return item->is_native ? codec->is_native_little_endian
	                       : (codec->dialect & QD_DIALECT_LITTLE_ENDIAN) != 0;
}

/* A signed number is extended to the full width. */
static struct wide load(const struct qd_codec *codec, const struct qd_item *item, const uint8_t *at,
                        bool is_signed)
{
	ptrdiff_t step = is_little_endian(codec, item) ? -1 : 1;
	const uint8_t *first = step < 0 ? at + item->length - 1 : at;
	uint64_t extension = is_signed && (*first & TOP_BIT) ? UINT64_MAX : 0;
	struct wide number = { extension, extension };

	for (ptrdiff_t i = 0; i < (ptrdiff_t)item->length; i++) {
		number.high = number.high << CHAR_BIT | number.low >> (64 - CHAR_BIT);
		number.low = number.low << CHAR_BIT | first[i * step];
	}
	return number;
}

static void store(const struct qd_codec *codec, const struct qd_item *item, struct wide number,
                  uint8_t *at)
{
	bool is_little = is_little_endian(codec, item);

	for (size_t i = 0; i < item->length; i++) {
		at[is_little ? i : item->length - 1 - i] = (uint8_t)number.low;
		number.low = number.low >> CHAR_BIT | number.high << (64 - CHAR_BIT);
		number.high >>= CHAR_BIT;
	}
}

static struct wide negate(struct wide number)
{
	return (struct wide){ ~number.high + (number.low == 0), ~number.low + 1 };
}

/* Divides by ten, in halves that cannot overflow, and returns the remainder as a digit. */
static char take_digit(struct wide *number)
{
	uint64_t upper = (number->high % 10) << 32 | number->low >> 32;
	uint64_t lower = (upper % 10) << 32 | (number->low & UINT32_MAX);

	number->high /= 10;
	number->low = (upper / 10) << 32 | lower / 10;
	return (char)('0' + lower % 10);
}

/* The reverse; false if it overflows. */
static bool add_digit(struct wide *number, char digit)
{
	uint64_t lower = (number->low & UINT32_MAX) * 10 + (uint64_t)(digit - '0');
	uint64_t upper = (number->low >> 32) * 10 + (lower >> 32);

	number->low = upper << 32 | (lower & UINT32_MAX);
	return !__builtin_mul_overflow(number->high, 10, &number->high) &&
	       !__builtin_add_overflow(number->high, upper >> 32, &number->high);
}

static void read_binary(const struct qd_codec *codec, const struct qd_item *item, const uint8_t *at,
                        struct qd_decimal *decimal)
{
	struct wide number = load(codec, item, at, item->is_signed);
	char digits[2 * QD_DECIMAL_DIGITS_MAX];
	char *end = digits + QD_DECIMAL_DIGITS_MAX;
	char *start = end;

	decimal->is_negative = item->is_signed && number.high > INT64_MAX;
	if (decimal->is_negative)
		number = negate(number);
	while (number.high != 0)
		*--start = take_digit(&number);
	do {
		*--start = (char)('0' + number.low % 10);
		number.low /= 10;
	} while (number.low != 0);
	decimal->count = (int)(end - start);
	memcpy(decimal->digits, start, QD_DECIMAL_DIGITS_MAX); /* a fixed length needs no call */
}

static const char *write_binary(const struct qd_codec *codec, const struct qd_item *item,
                                const struct qd_decimal *decimal, uint8_t *at)
{
	uint8_t bytes[BINARY_BYTES_MAX];
	struct wide number = { 0 };
	struct wide kept;

	for (int i = 0; i < decimal->count; i++)
		if (!add_digit(&number, decimal->digits[i]))
			return too_great;
	if (decimal->is_negative)
		number = negate(number);
	store(codec, item, number, bytes);
	kept = load(codec, item, bytes, item->is_signed);
	if (kept.high != number.high || kept.low != number.low ||
	    (item->is_signed && (kept.high > INT64_MAX) != decimal->is_negative))
		return too_great;
	memcpy(at, bytes, item->length);
	return NULL;
}

/* ---- Text ---- */

static char *add_zeros(char *to, int count)
{
	for (; count > 0; count--)
		*to++ = '0';
	return to;
}

static char *add_digits(char *to, const char *from, const char *end)
{
	return mempcpy(to, from, (size_t)(end - from));
}

/* With as many decimal places as the picture has, and no sign on zero. */
static size_t format_decimal(const struct qd_decimal *decimal, int scale, char *text)
{
	const char *end = decimal->digits + decimal->count;
	const char *first = decimal->digits;
	char *to = text;
	int count;

	while (first < end && *first == '0')
		first++;
	count = (int)(end - first);
	if (decimal->is_negative && count > 0)
		*to++ = '-';
	if (scale <= 0) {
		to = add_zeros(add_digits(to, first, end), count > 0 ? -scale : 1);
	} else if (count > scale) {
		const char *point = first + (count - scale);

		to = add_digits(to, first, point);
		*to++ = '.';
		to = add_digits(to, point, end);
	} else {
		*to++ = '0';
		*to++ = '.';
		to = add_digits(add_zeros(to, scale - count), first, end);
	}
	return (size_t)(to - text);
}

/* Fills decimal->count digits.  N2 */
static const char *parse_decimal(const char *text, int scale, struct qd_decimal *decimal)
{
	const char *digits = text + (*text == '-' || *text == '+');
	long whole = (long)qd_leading_digits(digits);
	bool has_point = digits[whole] == '.';
	long fraction = has_point ? (long)qd_leading_digits(digits + whole + 1) : 0;
	const char *end = digits + whole + has_point + fraction;
	char *rest = (char *)end;
	long exponent = 0;
	long place;

	if (tolower((unsigned char)*end) == 'e' &&
	    isdigit((unsigned char)end[end[1] == '-' || end[1] == '+' ? 2 : 1]))
		exponent = strtol(end + 1, &rest, 10);
	if (whole + fraction == 0 || *rest != '\0')
		return "is not a number";
	memset(decimal->digits, '0', (size_t)decimal->count);
	place = decimal->count - scale - whole -
	        QD_MAX(QD_MIN(exponent, EXPONENT_MAX), -EXPONENT_MAX);
	for (; digits < end; place += *digits++ != '.') {
		if (*digits == '0' || *digits == '.')
			continue;
		if (place < 0)
			return too_great;
		if (place >= decimal->count)
			return "would have to be rounded";
		decimal->digits[place] = *digits;
		decimal->is_negative = *text == '-';
	}
	return NULL;
}

/* ---- Any number ---- */

static const char *read_decimal(const struct qd_codec *codec, const struct qd_item *item,
                                const uint8_t *at, struct qd_decimal *decimal)
{
	const char *why = NULL;

	decimal->is_negative = false;
	if (item->type == QD_ITEM_ZONED)
		why = read_zoned(codec, item, at, decimal);
	else if (item->type == QD_ITEM_PACKED)
		why = read_packed(item, at, decimal);
	else if (item->type == QD_ITEM_EDITED)
		why = qd_edited_read(codec, item, at, decimal);
	else
		read_binary(codec, item, at, decimal);
	if (!why)
		return decimal->is_negative && !item->is_signed ? wrongly_negative : NULL;
	if (!is_all(at, item->length, codec->from_ascii[' ']) && !is_all(at, item->length, 0))
		return why;
	decimal->digits[0] = '0';
	decimal->count = item->is_blank_when_zero ? 1 : 0;
	return NULL;
}

static const char *read_float(const struct qd_codec *codec, const struct qd_item *item,
                              const uint8_t *at, char text[QD_NUMBER_TEXT_BYTES], size_t *length)
{
	bool is_hex = codec->dialect & QD_DIALECT_HEX_FLOAT;
	uint64_t bits = load(codec, item, at, false).low;
	uint64_t usual_bits = bits;

	*length = qd_float_format(bits, item->length, is_hex, text);
	/* Any bits are some float, but those that no program would store belong to another view. */
	if (item->is_overlaid &&
	    (qd_float_parse(text, item->length, is_hex, &usual_bits) || usual_bits != bits)) {
		*length = 0;
		return "is not a normalized float";
	}
	return NULL;
}

const char *qd_number_read(const struct qd_codec *codec, const struct qd_item *item,
                           const uint8_t *at, char text[QD_NUMBER_TEXT_BYTES], size_t *length)
{
	struct qd_decimal decimal;
	const char *why;

	if (item->type == QD_ITEM_FLOAT)
		return read_float(codec, item, at, text, length);
	why = read_decimal(codec, item, at, &decimal);
	*length = why || decimal.count == 0 ? 0 : format_decimal(&decimal, item->scale, text);
	return why;
}

const char *qd_count_read(const struct qd_codec *codec, const struct qd_item *table,
                          const uint8_t *at, uint32_t *count)
{
	static const char out_of_range[] = "is not a count that its table allows";
	struct qd_decimal decimal;
	const char *why = read_decimal(codec, table->counter, at, &decimal);

	*count = 0;
	if (why)
		return why;
	for (int i = 0; i < decimal.count && *count <= table->occurs_max; i++)
		*count = *count * 10 + (uint32_t)(decimal.digits[i] - '0');
	if (decimal.count == 0 || (decimal.is_negative && *count > 0))
		return out_of_range;
	return *count < table->occurs_min || *count > table->occurs_max ? out_of_range : NULL;
}

static const char *write_float(const struct qd_codec *codec, const struct qd_item *item,
                               const char *text, uint8_t *at)
{
	struct wide number = { 0 };
	const char *why = qd_float_parse(text, item->length, codec->dialect & QD_DIALECT_HEX_FLOAT,
	                                 &number.low);

	if (!why)
		store(codec, item, number, at);
	return why;
}

const char *qd_number_write(const struct qd_codec *codec, const struct qd_item *item,
                            const char *text, bool may_fill, uint8_t *at)
{
	struct qd_decimal decimal = { .count = item->digits };
	const char *why;

	if (item->type == QD_ITEM_FLOAT)
		return write_float(codec, item, text, at);
	if (item->type == QD_ITEM_BINARY &&
	    (may_fill || item->fills_its_bytes || (codec->dialect & QD_DIALECT_FULL_BINARY)))
		decimal.count = QD_DECIMAL_DIGITS_MAX;
	why = parse_decimal(text, item->scale, &decimal);
	if (why)
		return why;
	if (decimal.is_negative && !item->is_signed)
		return wrongly_negative;
	if (item->type == QD_ITEM_BINARY)
		return write_binary(codec, item, &decimal, at);
	if (item->type == QD_ITEM_PACKED)
		write_packed(item, &decimal, at);
	else if (item->is_blank_when_zero && qd_decimal_is_zero(&decimal))
		memset(at, codec->from_ascii[' '], item->length);
	else if (item->type == QD_ITEM_EDITED)
		qd_edited_write(codec, item, &decimal, at);
	else
		write_zoned(codec, item, &decimal, at);
	return NULL;
}
