/* copybook_picture.c - the type and size of an elementary item, from its picture and its usage. */
#include "format/copybook_source.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#define EDITED_BYTES_MAX 255
#define BINARY_DIGITS_MAX 18 /* past which sizes go by the byte */
#define MILLIBITS_A_DIGIT 3322

/* A picture with its repeats written out.  Only a number's is short enough to keep. */
struct picture {
	size_t counts[UCHAR_MAX + 1];
	size_t length;
	char symbols[EDITED_BYTES_MAX + 1];
};

static int refuse(const struct qd_item *item, const char *why, struct qd_error *error)
{
	return qd_fail(error, QD_RC_BAD_DATA, "the picture %.64s of %s %s", item->picture,
	               item->name, why);
}

static size_t count_of(const struct picture *picture, const char *symbols)
{
	size_t count = 0;

	for (; *symbols != '\0'; symbols++)
		count += picture->counts[(unsigned char)*symbols];
	return count;
}

static bool has_only(const struct picture *picture, const char *symbols)
{
	return count_of(picture, symbols) == picture->length;
}

static void add_symbol(struct picture *picture, char symbol, size_t count)
{
	for (size_t i = 0; i < count && picture->length + i < EDITED_BYTES_MAX; i++)
		picture->symbols[picture->length + i] = symbol;
	picture->counts[(unsigned char)symbol] += count;
	picture->length += count;
}

static int expand(const struct qd_item *item, unsigned dialect, struct picture *picture,
                  struct qd_error *error)
{
	for (const char *at = item->picture; *at != '\0';) {
		char symbol = (char)toupper((unsigned char)*at);
		unsigned long count = 1;
		char *end;

		if (strncasecmp(at, "CR", 2) == 0 || strncasecmp(at, "DB", 2) == 0) {
			add_symbol(picture, symbol, 1);
			add_symbol(picture, QD_MASK_SECOND_LETTER, 1);
			at += 2;
			continue;
		}
		if (!strchr("AXN9SVPZ*+-$.,B0/E", symbol))
			return refuse(item, "has a symbol that qdeck-copybook(5) does not list",
			              error);
		if (*++at == '(') {
			count = strtoul(at + 1, &end, 10);
			if (!isdigit((unsigned char)at[1]) || *end != ')' || count == 0)
				return refuse(item, "needs a count above 0 between ( and )", error);
			at = end + 1;
		}
		if (count > (size_t)QD_BODY_MAX - picture->length)
			return refuse(item, "is longer than the limit of 100 MiB", error);
		if ((dialect & QD_DIALECT_DECIMAL_COMMA) && strchr(".,", symbol))
			symbol = symbol == '.' ? ',' : '.';
		add_symbol(picture, symbol, count);
	}
	return 0;
}

/* ---- Numbers ---- */

/* Marks the positions of a sign or a $ that floats. */
static void mark_floating(struct qd_item *item, struct picture *picture)
{
	for (const char *symbol = "+-$"; *symbol != '\0' && !item->floating; symbol++)
		if (picture->counts[(unsigned char)*symbol] > 1)
			item->floating = *symbol;
	if (!item->floating)
		return;
	*strchr(picture->symbols, item->floating) = QD_MASK_FLOAT_START;
	for (char *at; (at = strchr(picture->symbols, item->floating));)
		*at = QD_MASK_FLOAT;
}

/* Sets digits and scale.  False if the Ps are not all at one end, next to any point. */
static bool count_digits(struct qd_item *item, const char *symbols)
{
	int leading = 0;
	int trailing = 0;
	int whole = -1; /* digits before the point, if there is one */

	for (; *symbols != '\0'; symbols++) {
		if (*symbols == 'V' || *symbols == '.') {
			if (leading > 0)
				return false;
			whole = item->digits;
		} else if (*symbols == 'P') {
			*(item->digits == 0 ? &leading : &trailing) += 1;
			if (trailing > 0 && (whole >= 0 || leading > 0))
				return false;
		} else if (qd_mask_is_digit(*symbols)) {
			if (trailing > 0)
				return false;
			item->digits++;
		}
	}
	if (leading > 0)
		item->scale = leading + item->digits;
	else
		item->scale = (whole >= 0 ? item->digits - whole : 0) - trailing;
	return true;
}

static int read_number(struct qd_item *item, struct picture *picture, struct qd_error *error)
{
	size_t signs = count_of(picture, "SCD") + (count_of(picture, "+") > 0) +
	               (count_of(picture, "-") > 0);

	if (picture->length > EDITED_BYTES_MAX)
		return refuse(item, "has more than the 255 symbols that a number may have", error);
	if (signs > 1 || (count_of(picture, "S") > 0 && picture->symbols[0] != 'S'))
		return refuse(item, "may have one sign, and an S only at its start", error);
	if (count_of(picture, "V.") > 1)
		return refuse(item,
		              "has two points; if the comma is one, use --dialect decimal-comma",
		              error);
	mark_floating(item, picture);
	if (item->floating != '$' && count_of(picture, "$") > 1)
		return refuse(item, "has two symbols that float", error);
	if (!count_digits(item, picture->symbols))
		return refuse(item, "may have Ps only between its digits and its point", error);
	if (item->digits == 0 ||
	    (size_t)item->digits + count_of(picture, "P") > QD_COPYBOOK_DIGITS_MAX)
		return refuse(item, "must have 1 to 38 digits", error);
	item->is_signed = signs > 0;
	return 0;
}

static size_t binary_bytes(const struct qd_cobol_entry *entry, unsigned dialect)
{
	const struct qd_item *item = &entry->item;
	bool is_long = item->digits > BINARY_DIGITS_MAX;
	size_t bits = ((size_t)item->digits * MILLIBITS_A_DIGIT + 999) / 1000;

	if (entry->usage->flags & QD_USAGE_TIGHT)
		return (bits + CHAR_BIT - 1) / CHAR_BIT;
	if (is_long || (dialect & QD_DIALECT_TIGHT_BINARY))
		return (bits + (item->is_signed || is_long) + CHAR_BIT - 1) / CHAR_BIT;
	if (item->digits <= 2 && (dialect & QD_DIALECT_GNUCOBOL))
		return sizeof(int8_t);
	if (item->digits <= 4)
		return sizeof(int16_t);
	return item->digits <= 9 ? sizeof(int32_t) : sizeof(int64_t);
}

static void size_zoned(struct qd_cobol_entry *entry)
{
	struct qd_item *item = &entry->item;
	const struct qd_item *giver = item;

	while (item->is_signed && giver->parent && !qd_cobol_entry_of(giver)->has_sign_clause)
		giver = giver->parent;
	item->type = QD_ITEM_ZONED;
	item->is_signed |= entry->has_sign_clause;
	item->sign_leads = giver->sign_leads;
	item->sign_is_separate = giver->sign_is_separate;
	item->length = (size_t)item->digits + item->sign_is_separate;
}

static int size_edited(struct qd_copybook *copybook, struct qd_item *item,
                       const struct picture *picture, struct qd_error *error)
{
	char *mask = qd_copybook_allocate(copybook, picture->length + 1);

	if (!mask)
		return qd_fail_memory(error);
	for (const char *symbol = picture->symbols; *symbol != '\0'; symbol++)
		if (!strchr("SVP", *symbol))
			mask[item->length++] = *symbol;
	item->type = QD_ITEM_EDITED;
	item->mask = mask;
	return 0;
}

static int size_number(struct qd_copybook *copybook, struct qd_cobol_entry *entry,
                       struct picture *picture, struct qd_error *error)
{
	struct qd_item *item = &entry->item;
	bool is_edited = !has_only(picture, "9SVP");
	int rc = read_number(item, picture, error);

	if (rc != 0)
		return rc;
	if (entry->has_sign_clause && (is_edited || item->type != QD_ITEM_TEXT))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s has a SIGN clause, but is not a zoned number", item->name);
	if (is_edited && item->type == QD_ITEM_TEXT)
		return size_edited(copybook, item, picture, error);
	if (is_edited || item->type == QD_ITEM_NATIONAL)
		return refuse(item, "does not go with its usage", error);
	if (item->type == QD_ITEM_TEXT) {
		size_zoned(entry);
	} else if (item->type == QD_ITEM_BINARY) {
		item->length = binary_bytes(entry, copybook->dialect);
	} else {
		item->has_no_sign_place =
			(entry->usage->flags & QD_USAGE_NO_SIGN) && !item->is_signed;
		item->length = (size_t)(item->digits + !item->has_no_sign_place + 1) / 2;
	}
	return 0;
}

/* ---- Any item ---- */

/* Where the usage or a count of Xs gives the bytes, the digits are those that always fit. */
static void size_by_bytes(struct qd_item *item, size_t bytes, bool is_signed)
{
	item->length = bytes;
	item->is_signed = is_signed;
	if (item->type == QD_ITEM_BINARY)
		item->digits = (int)((bytes * CHAR_BIT - is_signed) * 1000 / MILLIBITS_A_DIGIT);
}

static int size_by_picture(struct qd_copybook *copybook, struct qd_cobol_entry *entry,
                           struct qd_error *error)
{
	struct qd_item *item = &entry->item;
	struct picture picture = { 0 };
	int rc = expand(item, copybook->dialect, &picture, error);
	bool is_display = item->type == QD_ITEM_TEXT;

	if (rc != 0)
		return rc;
	if (count_of(&picture, "AXNE") == 0)
		return size_number(copybook, entry, &picture, error);
	if (has_only(&picture, "NB0/") && (is_display || item->type == QD_ITEM_NATIONAL)) {
		item->type = QD_ITEM_NATIONAL;
		item->length = picture.length * sizeof(uint16_t);
	} else if (is_display && (has_only(&picture, "AX9B0/") || has_only(&picture, "+-9.VE"))) {
		item->length = picture.length - count_of(&picture, "V");
	} else if (item->fills_its_bytes && has_only(&picture, "X") &&
	           picture.length <= sizeof(uint64_t)) {
		size_by_bytes(item, picture.length, false);
	} else {
		return refuse(item,
		              is_display ? "mixes text and number" : "does not go with its usage",
		              error);
	}
	return 0;
}

int qd_copybook_size(struct qd_copybook *copybook, struct qd_cobol_entry *entry,
                     struct qd_error *error)
{
	static const struct qd_cobol_usage display = { "DISPLAY", QD_ITEM_TEXT, 0, 0 };
	const struct qd_cobol_usage *usage = entry->usage ? entry->usage : &display;
	struct qd_item *item = &entry->item;
	bool is_wide =
		(usage->flags & QD_USAGE_POINTER) && (copybook->dialect & QD_DIALECT_GNUCOBOL);

	entry->usage = usage;
	item->type = usage->type;
	item->is_native = usage->flags & QD_USAGE_NATIVE;
	item->fills_its_bytes = usage->flags & QD_USAGE_FULL;
	if (usage->bytes > 0 && item->picture)
		return refuse(item, "does not go with its usage, which takes none", error);
	if (usage->bytes == 0 && !item->picture)
		return qd_fail(error, QD_RC_BAD_DATA, "%s has neither a picture nor members",
		               item->name);
	if (item->picture)
		return size_by_picture(copybook, entry, error);
	size_by_bytes(item, is_wide ? sizeof(void *) : usage->bytes,
	              !entry->is_unsigned && !(usage->flags & QD_USAGE_NO_SIGN));
	return 0;
}
