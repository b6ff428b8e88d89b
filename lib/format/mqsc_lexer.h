/*
 * mqsc_lexer.h - cut text into commands, and each command into keywords and values.
 *
 * MQSC scripts and dead-letter rules tables share this syntax.  Feed the text in pieces of any
 * size, and after each take commands until there are none:
 *
 *	struct qd_mqsc_lexer lexer = { 0 };
 *
 *	qd_mqsc_feed(&lexer, text);
 *	qd_mqsc_feed_end(&lexer);
 *	while (qd_mqsc_next(&lexer, &command))
 *		use command.fault if its reason is set, else command.items;
 *	qd_mqsc_lexer_free(&lexer);
 */
#ifndef QD_FORMAT_MQSC_LEXER_H
#define QD_FORMAT_MQSC_LEXER_H

#include "base/buffer.h"

#define QD_MQSC_COMMAND_MAX QD_MIB /* bytes in a command, with the comments inside it */
#define QD_MQSC_ITEMS_MAX 1000     /* keywords in a command */

/* One value between parentheses.  Without quotes it has been raised to upper case. */
struct qd_mqsc_word {
	const char *text;
	bool quoted;
};

/* KEYWORD or KEYWORD(WORD, ...).  Empty parentheses and a repeated keyword are faults. */
struct qd_mqsc_item {
	const char *keyword; /* in upper case */
	size_t line;
	const struct qd_mqsc_word *words; /* NULL: no parentheses */
	size_t word_count;
};

/* Valid until the lexer is used again.  A comment or a blank line comes as one with no items. */
struct qd_mqsc_command {
	struct qd_bytes source; /* its lines as typed, each ended by an LF; none after a ; */
	const struct qd_mqsc_item *items;
	size_t item_count;
	size_t line;           /* where it starts, or where the fault is; from 1 */
	struct qd_error fault; /* if the reason is not 0 there are no items; reading can go on */
};

/* All zeros is the start of a text.  The members after the first are the lexer's own. */
struct qd_mqsc_lexer {
	bool keeps_case; /* of values without quotes too, as CSQUTIL's functions do */

	struct qd_error trouble; /* why the text cannot be read to its end */
	bool ended;

	struct qd_buffer input; /* UTF-8 */
	size_t input_at;
	bool after_cr;
	size_t line;

	char continuation; /* the mark that ended the last line, or 0 */
	bool too_long;
	bool whole; /* joined holds a whole logical line */
	struct qd_buffer source;
	struct qd_buffer joined;
	size_t joined_at;
	struct qd_buffer starts; /* of struct qd_mqsc_start */

	struct qd_buffer texts;
	struct qd_buffer words;
	struct qd_buffer items;
};

/* Lines end in LF, CRLF or CR, and may have sequence numbers.  Read a file with text.h. */
void qd_mqsc_feed(struct qd_mqsc_lexer *lexer, struct qd_bytes text);
void qd_mqsc_feed_end(struct qd_mqsc_lexer *lexer);

/* False when no whole command is left in what has been fed. */
bool qd_mqsc_next(struct qd_mqsc_lexer *lexer, struct qd_mqsc_command *command);

/* It is all zeros again afterwards. */
void qd_mqsc_lexer_free(struct qd_mqsc_lexer *lexer);

/* Adds text in apostrophes, so that it reads back as one word. */
void qd_mqsc_quote(struct qd_buffer *out, struct qd_bytes text);

#endif
