/* copybook_source.h - what the files that read a copybook share. */
#ifndef QD_FORMAT_COPYBOOK_SOURCE_H
#define QD_FORMAT_COPYBOOK_SOURCE_H

#include "format/copybook.h"

#define QD_LEVEL_RECORD 1
#define QD_LEVEL_ALONE 77

struct qd_copybook {
	unsigned dialect;
	const struct qd_item *root;
	size_t item_count;
	size_t counted_tables;
	struct qd_buffer blocks; /* of void *: all the memory that it owns */
};

/* Zeroed memory, and a copy with a NUL after it, that last as long as the copybook; or NULL. */
void *qd_copybook_allocate(struct qd_copybook *copybook, size_t bytes);
char *qd_copybook_keep(struct qd_copybook *copybook, struct qd_bytes text);

/* ---- Words (copybook_lexer.c) ---- */

enum qd_source_form {
	QD_SOURCE_FREE,
	QD_SOURCE_FIXED,
};

struct qd_cobol_word {
	enum {
		QD_COBOL_END,
		QD_COBOL_PERIOD,
		QD_COBOL_WORD,
		QD_COBOL_LITERAL,
	} kind;
	unsigned line;
	const char *text; /* as written, a literal with its prefix and its quotes */
};

/* Whether, before any directive, an entry starts in the columns that fixed form ignores. */
bool qd_source_is_plainly_free(struct qd_bytes source);

/* Adds the words and a QD_COBOL_END.  The copybook keeps their texts.  A failure sets *line. */
int qd_copybook_scan(struct qd_copybook *copybook, struct qd_bytes source, enum qd_source_form form,
                     struct qd_buffer *words, unsigned *line, struct qd_error *error);

/* ---- Literals (copybook_literal.c) ---- */

/* The kind is QD_LITERAL_NONE if the word is not one. */
int qd_cobol_read_literal(struct qd_copybook *copybook, const struct qd_cobol_word *word,
                          struct qd_literal *literal, struct qd_error *error);

/* ---- Entries (copybook_parser.c) ---- */

struct qd_cobol_usage {
	char name[20];
	enum qd_item_type type; /* QD_ITEM_TEXT stands for DISPLAY */
	uint8_t bytes;          /* 0: the picture says */
	enum {
		QD_USAGE_NATIVE = 1 << 0,
		QD_USAGE_FULL = 1 << 1,
		QD_USAGE_TIGHT = 1 << 2,
		QD_USAGE_NO_SIGN = 1 << 3,
		QD_USAGE_POINTER = 1 << 4,
	} flags;
};

/* An item, and what its clauses say that is of no use once it is laid out. */
struct qd_cobol_entry {
	struct qd_item item;
	const struct qd_cobol_usage *usage; /* NULL: that of its group, or DISPLAY */
	bool is_unsigned;
	bool has_sign_clause;
	const char *redefined_name;
	const struct qd_cobol_word *counter_name; /* any OF and IN follow it */
	struct qd_cobol_entry *last_child;
};

/* Every item is the start of an entry, which may be changed while its copybook is being made. */
static inline struct qd_cobol_entry *qd_cobol_entry_of(const struct qd_item *item)
{
	return (struct qd_cobol_entry *)item;
}

bool qd_cobol_word_is(const struct qd_cobol_word *word, const char *keyword);

/* Yields the first record; the others follow it through next.  A failure sets *line. */
int qd_copybook_read_entries(struct qd_copybook *copybook, const struct qd_cobol_word *words,
                             const struct qd_item **records, unsigned *line,
                             struct qd_error *error);

/* ---- Types and sizes (copybook_picture.c) ---- */

/*
 * The mask of an edited number is its picture with one symbol for each byte, and with these in
 * place of what would be ambiguous.
 */
#define QD_MASK_FLOAT_START 'f'   /* the first of a floating +, - or $, which holds no digit */
#define QD_MASK_FLOAT 'F'         /* the rest of them */
#define QD_MASK_SECOND_LETTER 'r' /* of CR or DB */

static inline bool qd_mask_is_digit(char symbol)
{
	return symbol == '9' || symbol == 'Z' || symbol == '*' || symbol == QD_MASK_FLOAT;
}

/* Sets the type, the length and the digits of an entry that has no members. */
int qd_copybook_size(struct qd_copybook *copybook, struct qd_cobol_entry *entry,
                     struct qd_error *error);

/* ---- Places and keys (copybook_layout.c) ---- */

/* Makes one record the copybook's root.  A failure sets *line. */
int qd_copybook_lay_out(struct qd_copybook *copybook, struct qd_cobol_entry *record, unsigned *line,
                        struct qd_error *error);

#endif
