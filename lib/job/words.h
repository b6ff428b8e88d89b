/* words.h - split a command into words by the quoting rules of sh(1), and expand nothing. */
#ifndef QD_JOB_WORDS_H
#define QD_JOB_WORDS_H

#include "format/variables.h"

/* Adds each word to a list of texts, which qd_variables_list then gives as an argv. */
int qd_words_split(const char *text, struct qd_variables *words, struct qd_error *error);

/* Adds one word as it is. */
void qd_words_add(struct qd_variables *words, const char *word);

#endif
