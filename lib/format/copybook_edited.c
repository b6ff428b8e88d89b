/*
 * copybook_edited.c - numbers with pictures such as $$,$$9.99CR, to and from their digits.
 *
 * Reading goes by position, as writing does, so a point that has slipped is an error and not a
 * number ten times too great.
 */
#include "format/copybook_value.h"

#include <ctype.h>

/* What an insertion symbol, a fixed $ or the letters of CR and DB print. */
static char printed(const struct qd_codec *codec, const char *symbol)
{
	bool is_swapped = codec->dialect & QD_DIALECT_DECIMAL_COMMA;

	if (*symbol == QD_MASK_SECOND_LETTER)
		return symbol[-1] == 'C' ? 'R' : 'B';
	if (is_swapped && (*symbol == '.' || *symbol == ','))
		return *symbol == '.' ? ',' : '.';
	return *symbol == 'B' ? ' ' : *symbol;
}

static bool is_sign_letter(char symbol)
{
	return symbol == 'C' || symbol == 'D' || symbol == QD_MASK_SECOND_LETTER;
}

/* Some compilers allow an S beside a printed point.  The sign is then in the last digit. */
static bool is_overpunched(const struct qd_item *item)
{
	return toupper((unsigned char)item->picture[0]) == 'S';
}

static char filling(const struct qd_item *item)
{
	return strchr(item->mask, '*') ? '*' : ' ';
}

/* ---- Reading ---- */

struct reading {
	struct qd_decimal *decimal;
	bool has_begun; /* a digit or a floating symbol has been seen, so no zeros are left out */
	int sign_letters;
};

/* What may stand in place of a leading zero. */
static bool read_suppressed(const struct qd_item *item, char character, struct reading *reading)
{
	bool is_sign = character == '+' || character == '-';

	if (reading->has_begun)
		return false;
	if (item->floating == '$' ? character == '$' : item->floating && is_sign) {
		reading->decimal->is_negative |= character == '-';
		reading->has_begun = true;
		return true;
	}
	return character == ' ' || character == filling(item);
}

static bool read_position(const struct qd_codec *codec, const struct qd_item *item,
                          const char *symbol, char character, struct reading *reading)
{
	struct qd_decimal *decimal = reading->decimal;

	if (qd_mask_is_digit(*symbol)) {
		bool is_digit = isdigit((unsigned char)character);

		decimal->digits[decimal->count++] = is_digit ? character : '0';
		reading->has_begun |= is_digit;
		return is_digit || read_suppressed(item, character, reading);
	}
	if (*symbol == '+' || *symbol == '-') {
		decimal->is_negative |= character == '-';
		return character == '+' || character == '-' || character == ' ' ||
		       character == filling(item);
	}
	if (character == printed(codec, symbol) && *symbol != QD_MASK_FLOAT_START) {
		reading->sign_letters += is_sign_letter(*symbol);
		return true;
	}
	if (is_sign_letter(*symbol))
		return character == ' ' || character == filling(item);
	return read_suppressed(item, character, reading);
}

const char *qd_edited_read(const struct qd_codec *codec, const struct qd_item *item,
                           const uint8_t *at, struct qd_decimal *decimal)
{
	static const char unfit[] = "does not follow its picture";
	struct reading reading = { .decimal = decimal };

	decimal->count = 0;
	for (const char *symbol = item->mask; *symbol != '\0'; symbol++, at++) {
		char character = codec->to_ascii[*at];

		if (decimal->count == item->digits - 1 && *symbol == '9' && is_overpunched(item))
			character = qd_overpunch_read(codec, *at, &decimal->is_negative);
		if (!read_position(codec, item, symbol, character, &reading))
			return unfit;
	}
	decimal->is_negative |= reading.sign_letters > 0;
	if (reading.sign_letters == 1 || (!reading.has_begun && strchr(item->mask, '9')))
		return unfit;
	return NULL;
}

/* ---- Writing ---- */

static char sign_for(char symbol, bool is_negative)
{
	if (symbol == '$')
		return symbol;
	if (is_negative)
		return '-';
	return symbol == '+' ? '+' : ' ';
}

/* The positions from the first that can be suppressed to the first that is not. */
static void find_suppressed(const struct qd_item *item, const struct qd_decimal *decimal,
                            size_t *start, size_t *end)
{
	int whole = item->digits - item->scale;
	int digit = 0;

	*start = strcspn(item->mask,
	                 (const char[]){ 'Z', '*', '9', '.', QD_MASK_FLOAT_START, '\0' });
	for (*end = *start; item->mask[*end] != '\0' && item->mask[*end] != '.'; ++*end) {
		char symbol = item->mask[*end];

		if (!qd_mask_is_digit(symbol))
			continue;
		if (symbol == '9' || digit >= whole || decimal->digits[digit] != '0')
			break;
		digit++;
	}
}

void qd_edited_write(const struct qd_codec *codec, const struct qd_item *item,
                     const struct qd_decimal *decimal, uint8_t *at)
{
	bool is_empty = !strchr(item->mask, '9') && qd_decimal_is_zero(decimal);
	char fill = filling(item);
	int digit = 0;
	size_t start;
	size_t end;

	find_suppressed(item, decimal, &start, &end);
	for (size_t i = 0; i < item->length; i++) {
		const char *symbol = &item->mask[i];
		char character = printed(codec, symbol);

		if (qd_mask_is_digit(*symbol))
			character = decimal->digits[digit++];
		else if (*symbol == '+' || *symbol == '-')
			character = sign_for(*symbol, decimal->is_negative);
		else if (*symbol == QD_MASK_FLOAT_START ||
		         (is_sign_letter(*symbol) && !decimal->is_negative))
			character = ' ';
		if (is_empty ? *symbol != '.' || fill == ' ' : i >= start && i < end)
			character = fill;
		if (!is_empty && item->floating && i + 1 == end)
			character = sign_for(item->floating, decimal->is_negative);
		at[i] = codec->from_ascii[(uint8_t)character];
		if (digit == item->digits && *symbol == '9' && is_overpunched(item))
			at[i] = qd_overpunch(codec, character, decimal->is_negative);
	}
}
