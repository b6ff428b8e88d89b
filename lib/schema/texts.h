/* texts.h - a list of texts in one buffer, each with a NUL after it. */
#ifndef QD_SCHEMA_TEXTS_H
#define QD_SCHEMA_TEXTS_H

#include "base/buffer.h"

#define QD_TEXTS_ADD(texts, ...)                                                                   \
	(qd_buffer_printf(texts, __VA_ARGS__), qd_buffer_add_byte(texts, 0))

/* The text after this one, or with NULL the first.  NULL at the end, and after a failure. */
static inline const char *qd_texts_next(const struct qd_buffer *texts, const char *text)
{
	const char *first = (const char *)texts->data;
	size_t offset = text ? (size_t)(text - first) + strlen(text) + 1 : 0;

	return !texts->failed && offset < texts->length ? first + offset : NULL;
}

#define QD_EACH_TEXT(text, texts)                                                                  \
	for (const char *(text) = qd_texts_next(texts, NULL); (text);                              \
	     (text) = qd_texts_next(texts, text))

static inline bool qd_texts_have(const struct qd_buffer *texts, const char *wanted)
{
	QD_EACH_TEXT (text, texts)
		if (strcmp(text, wanted) == 0)
			return true;
	return false;
}

/* Adds them to out with commas between, and returns its text. */
static inline const char *qd_texts_join(const struct qd_buffer *texts, struct qd_buffer *out)
{
	QD_EACH_TEXT (text, texts)
		qd_buffer_printf(out, "%s%s", text == (const char *)texts->data ? "" : ", ", text);
	return qd_buffer_text(out);
}

#endif
