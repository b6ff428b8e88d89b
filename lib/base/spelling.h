/*
 * spelling.h - the nearest spelling of a word, among candidates offered one at a time.
 *
 *	struct qd_spelling spelling = qd_spelling_of(word);
 *
 *	for (each candidate)
 *		qd_spelling_offer(&spelling, candidate);
 *	qd_spelling_suggest(&spelling, error);
 */
#ifndef QD_BASE_SPELLING_H
#define QD_BASE_SPELLING_H

#include "qdeck.h"

/* Longer words get no suggestion, and longer candidates are passed over. */
#define QD_SPELLING_MAX 64

struct qd_spelling {
	const char *word;
	size_t distance;                   /* what the next candidate must beat */
	char nearest[QD_SPELLING_MAX + 1]; /* a copy; empty while nothing is near */
};

/* The word must outlive the result. */
struct qd_spelling qd_spelling_of(const char *word);

/* Case is ignored, and of equally near candidates the first is kept. */
void qd_spelling_offer(struct qd_spelling *spelling, const char *candidate);

/* The nearest candidate, or NULL if none is a likely slip for the word. */
const char *qd_spelling_nearest(const struct qd_spelling *spelling);

/* Appends "; did you mean NEAREST?" to the error, if there is one to name, and says whether. */
bool qd_spelling_suggest(const struct qd_spelling *spelling, struct qd_error *error);

#endif
