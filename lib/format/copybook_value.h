/*
 * copybook_value.h - the value of one elementary item, to and from its bytes.
 *
 * Whatever can fail returns why, as a constant phrase, or NULL.  That costs nothing, which matters
 * since under REDEFINES most records hold fields that make no sense.
 */
#ifndef QD_FORMAT_COPYBOOK_VALUE_H
#define QD_FORMAT_COPYBOOK_VALUE_H

#include "format/ccsid.h"
#include "format/copybook_codec.h"
#include "format/copybook_source.h"
#include "format/json.h"

#define QD_NUMBER_TEXT_BYTES 96 /* holds any number, and a NUL */
#define QD_DECIMAL_DIGITS_MAX 48

/* What a codec remembers of an item while it works on one record. */
struct qd_item_state {
	size_t position;               /* of a counter */
	bool is_settled;               /* the counter has its value */
	const struct lh_entry *member; /* of the JSON being encoded, or NULL */
};

struct qd_codec {
	const struct qd_copybook *copybook;
	unsigned flags;
	unsigned dialect; /* with what the code page implies */
	int32_t ccsid;
	bool is_ebcdic;
	bool is_native_little_endian;

	/* For printable ASCII only; any other byte gives 0. */
	char to_ascii[UINT8_MAX + 1];
	char to_plain[UINT8_MAX + 1]; /* and not those that any style must escape */
	uint8_t from_ascii[UINT8_MAX + 1];

	struct qd_converter readers[2]; /* of text, and of national text */
	struct qd_converter writers[2];
	struct qd_item_state *states; /* by the items' indexes */
	struct qd_buffer text;
	struct qd_buffer padded;
	struct qd_buffer scratch;
	struct qd_buffer assignments;
	struct qd_json_parser json;
};

/* ---- Text (copybook_codec.c) ---- */

/* The bytes of a text item without their padding. */
struct qd_bytes qd_text_trim(const struct qd_codec *codec, const struct qd_item *item,
                             const uint8_t *at);

/* Convert to UTF-8 and from it.  The result is valid until the codec's next conversion. */
const char *qd_text_read(struct qd_codec *codec, const struct qd_item *item, struct qd_bytes *text);
const char *qd_text_convert(struct qd_codec *codec, const struct qd_item *item,
                            struct qd_bytes *text);

/* Stores bytes that fit, with blanks beside them. */
void qd_text_place(const struct qd_codec *codec, const struct qd_item *item, struct qd_bytes bytes,
                   uint8_t *at);

/* ---- Numbers (copybook_number.c) ---- */

/* Writes it as JSON would, without a NUL.  The length is 0 if the field is blank. */
const char *qd_number_read(const struct qd_codec *codec, const struct qd_item *item,
                           const uint8_t *at, char text[QD_NUMBER_TEXT_BYTES], size_t *length);

/* With may_fill, a binary number may be greater than its picture. */
const char *qd_number_write(const struct qd_codec *codec, const struct qd_item *item,
                            const char *text, bool may_fill, uint8_t *at);

/* The value of a table's counter, which must be in the table's range. */
const char *qd_count_read(const struct qd_codec *codec, const struct qd_item *table,
                          const uint8_t *at, uint32_t *count);

/* A whole number, to be scaled as its item says. */
struct qd_decimal {
	char digits[QD_DECIMAL_DIGITS_MAX];
	int count; /* 0: the field is blank */
	bool is_negative;
};

bool qd_decimal_is_zero(const struct qd_decimal *decimal);

/* The digit of a byte that also holds the sign, or 0 if it is no such byte. */
char qd_overpunch_read(const struct qd_codec *codec, uint8_t byte, bool *is_negative);
uint8_t qd_overpunch(const struct qd_codec *codec, char digit, bool is_negative);

/* ---- Edited numbers (copybook_edited.c) ---- */

const char *qd_edited_read(const struct qd_codec *codec, const struct qd_item *item,
                           const uint8_t *at, struct qd_decimal *decimal);
void qd_edited_write(const struct qd_codec *codec, const struct qd_item *item,
                     const struct qd_decimal *decimal, uint8_t *at);

/* ---- Floating point (copybook_float.c); bits is the field, read as an unsigned number ---- */

size_t qd_float_format(uint64_t bits, size_t bytes, bool is_hex, char text[QD_NUMBER_TEXT_BYTES]);
const char *qd_float_parse(const char *text, size_t bytes, bool is_hex, uint64_t *bits);

#endif
