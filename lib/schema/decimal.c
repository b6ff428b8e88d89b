/* decimal.c - compare and divide numbers digit by digit. */
#include "schema/decimal.h"

#include <ctype.h>
#include <inttypes.h>

#define DIGITS "0123456789"
#define PLAIN_EXPONENT_MAX 40 /* beyond this a number is spelled with an e */
#define USEFUL_ZEROS_MAX 64   /* a divisor has fewer twos and fives among its factors */

static bool parse_exponent(const char *text, int64_t *exponent)
{
	bool is_negative;

	*exponent = 0;
	if (*text != 'e' && *text != 'E')
		return *text == '\0';
	is_negative = *++text == '-';
	text += *text == '-' || *text == '+';
	do {
		if (!isdigit((unsigned char)*text))
			return false;
		*exponent = *exponent * 10 + (*text - '0');
	} while (*exponent <= QD_EXPONENT_MAX && *++text != '\0');
	if (is_negative)
		*exponent = -*exponent;
	return *text == '\0';
}

bool qd_decimal_parse(const char *text, struct qd_decimal *number)
{
	const char *first = text + (*text == '-' || *text == '+');
	const char *point = first + strspn(first, DIGITS);
	const char *end = *point == '.' ? point + 1 + strspn(point + 1, DIGITS) : point;
	int64_t exponent;

	*number = (struct qd_decimal){ 0 };
	if (end - first == (*point == '.') || !parse_exponent(end, &exponent))
		return false;
	while (first < end && (*first == '0' || *first == '.'))
		first++;
	while (first < end && (end[-1] == '0' || end[-1] == '.'))
		end--;
	if (first == end)
		return true;

	bool holds_point = first < point && point < end;

	number->is_negative = *text == '-';
	number->digits = first;
	number->count = (size_t)(end - first) - holds_point;
	number->before_point = holds_point ? (size_t)(point - first) : number->count;
	number->exponent = exponent + (point - first) + (first > point);
	return true;
}

/* There are zeros on both sides of the digits. */
static unsigned digit_at(const struct qd_decimal *number, int64_t place)
{
	if (place < 0 || place >= (int64_t)number->count)
		return 0;
	return (unsigned)(number->digits[place + (place >= (int64_t)number->before_point)] - '0');
}

static int sign_of(const struct qd_decimal *number)
{
	return number->is_negative ? -1 : number->count > 0;
}

int qd_decimal_compare(const struct qd_decimal *a, const struct qd_decimal *b)
{
	int sign = sign_of(a);

	if (sign != sign_of(b))
		return sign < sign_of(b) ? -1 : 1;
	if (a->exponent != b->exponent)
		return a->exponent < b->exponent ? -sign : sign;
	for (int64_t i = 0; i < (int64_t)QD_MAX(a->count, b->count); i++)
		if (digit_at(a, i) != digit_at(b, i))
			return digit_at(a, i) < digit_at(b, i) ? -sign : sign;
	return 0;
}

bool qd_decimal_is_multiple(const struct qd_decimal *number, const struct qd_decimal *divisor)
{
	/* How many zeros follow the number's digits, once the divisor's are a whole number. */
	int64_t zeros = (number->exponent - (int64_t)number->count) -
	                (divisor->exponent - (int64_t)divisor->count);
	uint64_t modulus = 0;
	uint64_t remainder = 0;

	for (int64_t i = 0; i < (int64_t)divisor->count; i++)
		modulus = modulus * 10 + digit_at(divisor, i);
	if (number->count == 0 || zeros < 0 || modulus == 0)
		return number->count == 0;
	for (int64_t i = 0; i < (int64_t)number->count + QD_MIN(zeros, USEFUL_ZEROS_MAX); i++)
		remainder = (remainder * 10 + digit_at(number, i)) % modulus;
	return remainder == 0;
}

void qd_decimal_format(const struct qd_decimal *number, struct qd_buffer *out)
{
	bool is_plain = imaxabs(number->exponent) <= PLAIN_EXPONENT_MAX;
	int64_t point = is_plain ? number->exponent : 1;

	if (number->is_negative)
		qd_buffer_add_byte(out, '-');
	for (int64_t i = QD_MIN(point - 1, 0); i < QD_MAX(point, (int64_t)number->count); i++) {
		if (i == point)
			qd_buffer_add_byte(out, '.');
		qd_buffer_add_byte(out, (uint8_t)('0' + digit_at(number, i)));
	}
	if (!is_plain)
		qd_buffer_printf(out, "e%" PRId64, number->exponent - 1);
}
