/* mqsc_words.h - the second half of the MQSC lexer; only mqsc_lexer.c needs it. */
#ifndef QD_FORMAT_MQSC_WORDS_H
#define QD_FORMAT_MQSC_WORDS_H

#include "format/mqsc_lexer.h"

/* Where a line of the text starts in the joined command. */
struct qd_mqsc_start {
	size_t offset;
	size_t line;
};

/* The bytes of the blank at text, or 0.  Text pasted from a page has no-break spaces. */
static inline size_t qd_mqsc_blank(const char *text, const char *end)
{
	if (text < end && (*text == ' ' || *text == '\t' || *text == '\f'))
		return 1;
	return end - text >= 2 && memcmp(text, "\u00a0", 2) == 0 ? 2 : 0;
}

static inline const char *qd_mqsc_skip_blanks(const char *text, const char *end)
{
	for (size_t length; (length = qd_mqsc_blank(text, end)) > 0;)
		text += length;
	return text;
}

/* Reads lexer->joined from joined_at, up to a semicolon or its end, and moves joined_at on. */
void qd_mqsc_split(struct qd_mqsc_lexer *lexer, struct qd_mqsc_command *command);

#endif
