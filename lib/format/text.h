/*
 * text.h - the files that people write, however they were saved or transferred.
 *
 * Scripts, rules, jobs, copybooks and schemas all come in through here, so no parser need know of
 * byte order marks, UTF-16, CR, NEL or Ctrl-Z.  What cannot be read is refused, with its cure.
 * Left to the parsers: no-break spaces and typographic quotes, which within quotes are data.
 */
#ifndef QD_FORMAT_TEXT_H
#define QD_FORMAT_TEXT_H

#include "base/ascii.h"
#include "format/source.h"

#define QD_END_OF_FILE_MARK 0x1a /* Ctrl-Z, with which DOS and some transfers end a file */
#define QD_CARD_TEXT_COLUMNS 72
#define QD_CARD_COLUMNS 80

/* The caller fills in the first two members and the source's read and context. */
struct qd_text {
	const char *name;  /* for errors */
	size_t most_bytes; /* in the whole text */
	struct qd_source source;

	size_t total_bytes;
	size_t searched; /* unused bytes that are known to hold no LF */
	bool is_open;
	bool has_ended;
};

/* Adds the next whole lines, or all that is left.  It waits for no more than one line. */
int qd_text_next(struct qd_text *text, struct qd_buffer *lines, struct qd_error *error);
void qd_text_close(struct qd_text *text);

/* Add a whole text.  The first closes it. */
int qd_text_all(struct qd_text *text, struct qd_buffer *lines, struct qd_error *error);
int qd_text_load(const char *path, size_t most_bytes, struct qd_buffer *lines,
                 struct qd_error *error);

/* ---- For readers of data, which may change nothing but must not misread ---- */

/* Whether it starts as ASCII does in UTF-16; if so, yields the CCSID, and else 0. */
int32_t qd_text_unmarked_utf16(struct qd_bytes start);

/* "CR" or "NEL", if such a line end has more text after it; else NULL. */
const char *qd_text_foreign_end(struct qd_bytes line);

/* Fails if a text with no line end at all is in EBCDIC, or is a run of cards. */
int qd_text_check_unbroken(struct qd_bytes whole, struct qd_error *error);

/* ---- Lines ---- */

/* Files that have been joined with cat have a byte order mark at the start of each. */
struct qd_bytes qd_text_without_mark(struct qd_bytes line);

/* The length of a card without the sequence number in its last eight columns, if it has one. */
size_t qd_text_before_sequence(struct qd_bytes line);

/* Blanks the sequence numbers of a text in which every line has one. */
void qd_text_blank_sequences(struct qd_buffer *lines);

#endif
