/*
 * copybook.h - the layout of a record, read from a COBOL copybook; see qdeck-copybook(5).
 *
 * A layout never changes once it is made, so threads may share it.  It does not depend on the code
 * page.  copybook_codec.h reads and writes the records that it describes.
 *
 *	for (item = qd_copybook_root(copybook); item; item = qd_item_following(item))
 *		look at qd_item_path(item, NULL, &path), item->offset, item->length, item->type;
 */
#ifndef QD_FORMAT_COPYBOOK_H
#define QD_FORMAT_COPYBOOK_H

#include "base/buffer.h"

#define QD_COPYBOOK_BYTES_MAX (16 * QD_MIB)
#define QD_COPYBOOK_ITEMS_MAX 100000
#define QD_COPYBOOK_VALUES_MAX 10000000 /* in one record, with every table full */
#define QD_COPYBOOK_COUNTED_MAX 1000    /* tables with DEPENDING ON */
#define QD_COPYBOOK_TABLES_MAX 12       /* one inside another */
#define QD_COPYBOOK_DIGITS_MAX 38
#define QD_COPYBOOK_NAME_MAX 63

/* ---- What a copybook does not say about its records ---- */

/* Flags, which are stored.  With none, sizes are IBM's and the code page decides the rest. */
enum {
	QD_DIALECT_IBM = 1 << 0,
	QD_DIALECT_GNUCOBOL = 1 << 1, /* the sizes and alignment of cobc with no options */
	QD_DIALECT_TIGHT_BINARY = 1 << 2,
	QD_DIALECT_FULL_BINARY = 1 << 3,
	QD_DIALECT_BIG_ENDIAN = 1 << 4,
	QD_DIALECT_LITTLE_ENDIAN = 1 << 5,
	QD_DIALECT_HEX_FLOAT = 1 << 6,
	QD_DIALECT_IEEE_FLOAT = 1 << 7,
	QD_DIALECT_EBCDIC_SIGN = 1 << 8,
	QD_DIALECT_ACTUAL_SIZE = 1 << 9,
	QD_DIALECT_MAXIMUM_SIZE = 1 << 10,
	QD_DIALECT_DECIMAL_COMMA = 1 << 11,
	QD_DIALECT_REQUIRE_ALL = 1 << 12,
};

/* Adds the flags of a list such as "gnucobol,actual-size".  Fails with QD_RC_USAGE. */
int qd_dialect_parse(const char *list, unsigned *dialect, struct qd_error *error);

/* ---- Items ---- */

enum qd_item_type {
	QD_ITEM_GROUP,
	QD_ITEM_TEXT,
	QD_ITEM_NATIONAL, /* UTF-16 */
	QD_ITEM_ZONED,    /* this and all that follow are numbers */
	QD_ITEM_EDITED,
	QD_ITEM_PACKED,
	QD_ITEM_BINARY,
	QD_ITEM_FLOAT,
};

enum qd_literal_kind {
	QD_LITERAL_NONE,
	QD_LITERAL_TEXT,
	QD_LITERAL_BYTES,
	QD_LITERAL_NUMBER,
	QD_LITERAL_ZERO,
};

/* The operand of a VALUE clause. */
struct qd_literal {
	enum qd_literal_kind kind;
	struct qd_bytes bytes; /* with a NUL after them */
	bool repeats;
};

struct qd_item {
	const char *name; /* as written; "FILLER" if it has none */
	bool is_filler;
	int level;
	unsigned line;
	enum qd_item_type type;

	/* With every table at its maximum size.  Of a table, both are those of its first entry. */
	size_t offset;
	size_t length;

	uint32_t occurs_max; /* 0: not a table */
	uint32_t occurs_min;
	const struct qd_item *counter;   /* what a table is DEPENDING ON, or NULL */
	const struct qd_item *redefines; /* the first item that describes these bytes, or NULL */
	bool is_overlaid;                /* it, or a group around it, redefines or is redefined */

	const struct qd_item *parent;
	const struct qd_item *child; /* the first */
	const struct qd_item *next;  /* in the same group */

	/*
	 * Its name in JSON, unique within its object.  NULL for FILLER, whose named members belong
	 * to the object around it, unless it is a table of them.
	 */
	const char *key;

	const char *picture;    /* as written, or NULL */
	const char *conditions; /* a line for each 88 level: its name, a tab, its values; or NULL */
	struct qd_literal value;

	/* A number is its digits divided by 10 to the power of scale. */
	int digits;
	int scale;
	bool is_signed;
	bool sign_leads;
	bool sign_is_separate;
	bool has_no_sign_place; /* COMP-6 */
	bool is_native;         /* in the machine's byte order, as COMP-5 is */
	bool fills_its_bytes;   /* a binary number that is not held to its picture */
	bool is_blank_when_zero;
	bool is_justified;
	bool is_synchronized;

	/* For the codec. */
	size_t index; /* among the items of its copybook */
	size_t key_length;
	const char *tag;  /* the key as a name in XML */
	const char *mask; /* see copybook_source.h */
	char floating;
	bool is_counter;
	bool steers;                        /* it is or holds a counter, or a table that has one */
	const struct qd_item *first_member; /* the items whose keys are in its object */
	const struct qd_item *next_member;
};

/* The item after this one in the order of the source, or NULL. */
const struct qd_item *qd_item_following(const struct qd_item *item);

/* The bytes that it takes, with all of its entries if it is a table. */
static inline size_t qd_item_span(const struct qd_item *item)
{
	return item->length * QD_MAX(item->occurs_max, 1);
}

/*
 * Adds the keys that lead to it, as in "LINES.PRICE", and returns the buffer's text.  subscripts
 * may be NULL, or has an index from 0 for each table on the way: "LINES(2).PRICE".
 */
const char *qd_item_path(const struct qd_item *item, const uint32_t *subscripts,
                         struct qd_buffer *out);

/*
 * Adds how it is stored, as in "packed S9(7)V9(2)", and returns the buffer's text.  Two items of
 * one length that read their bytes alike get the same words, however their pictures are spelled.
 */
const char *qd_item_describe(const struct qd_item *item, struct qd_buffer *out);

/* ---- Layouts ---- */

struct qd_copybook;

/* All zeros is the default. */
struct qd_copybook_options {
	const char *record; /* which level 01, if there are several */
	unsigned dialect;
};

/* Errors are QD_RC_BAD_DATA, and start "NAME: line 7: " unless name is NULL.  All is copied. */
int qd_copybook_parse(const char *name, struct qd_bytes source,
                      const struct qd_copybook_options *options, struct qd_copybook **copybook,
                      struct qd_error *error);

struct qd_copybook_file {
	const char *path;
	struct qd_copybook_options options;
};

int qd_copybook_load(const struct qd_copybook_file *file, struct qd_copybook **copybook,
                     struct qd_error *error);

void qd_copybook_free(struct qd_copybook *copybook); /* NULL is allowed */

/* The record: always a group, whose length is the record's greatest. */
const struct qd_item *qd_copybook_root(const struct qd_copybook *copybook);

unsigned qd_copybook_dialect(const struct qd_copybook *copybook);

/* Whether any table has DEPENDING ON. */
bool qd_copybook_varies(const struct qd_copybook *copybook);

/* Adds the table that qconv --layout prints. */
void qd_copybook_list(const struct qd_copybook *copybook, struct qd_buffer *out);

/* ---- One part of a record ---- */

struct qd_copybook_field {
	const struct qd_item *item;
	uint32_t subscripts[QD_COPYBOOK_TABLES_MAX]; /* from 0, outermost first */
	bool is_whole_table;
};

/*
 * Finds an item, a group or a table by a path such as "LINES(2).PRICE", in any case.  Groups on the
 * way that are not tables may be left out, if only one item then fits.  Fails with QD_RC_BAD_DATA.
 */
int qd_copybook_find(const struct qd_copybook *copybook, const char *path,
                     struct qd_copybook_field *field, struct qd_error *error);

/* A field that has no copybook. */
struct qd_field_description {
	size_t offset;
	size_t length; /* may be 0 if type is a picture */

	/*
	 * "text" (or NULL), "zoned", "packed", "binary", "native", "unsigned" (binary) or "float";
	 * or a picture and any clauses, as in "S9(13)V99 COMP-3".
	 */
	const char *type;
	int scale; /* decimal places, for a type that is not a picture */
	unsigned dialect;
};

/* Makes a layout that holds only this field. */
int qd_copybook_describe(const struct qd_field_description *description,
                         struct qd_copybook **copybook, struct qd_copybook_field *field,
                         struct qd_error *error);

#endif
