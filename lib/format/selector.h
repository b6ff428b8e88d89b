/*
 * selector.h - MQ's selectors: conditions on a message's fields, properties and body.
 *
 * qdeck-selector(5) defines the language.  A selector belongs to one thread at a time.
 *
 *	options.filter = qd_selector_match;
 *	options.filter_context = selector;
 */
#ifndef QD_FORMAT_SELECTOR_H
#define QD_FORMAT_SELECTOR_H

#include "base/error.h"

#define QD_SELECTOR_MAX 10240 /* bytes of text */

struct qd_selector;

/*
 * Fails with QD_RC_SELECTOR_SYNTAX_ERROR, naming the place, or with QD_RC_UNAVAILABLE if SQLite
 * cannot be loaded.  A blank text selects every message.  The text is not kept.
 */
int qd_selector_compile(const char *text, struct qd_selector **selector, struct qd_error *error);

/* The same for an expression that yields a value, such as body ->> '$.id'.  It cannot be blank. */
int qd_selector_compile_value(const char *text, struct qd_selector **selector,
                              struct qd_error *error);

/* NULL is allowed. */
void qd_selector_free(struct qd_selector *selector);

/*
 * A qd_filter whose context is the selector.  A message that the condition cannot be applied to,
 * such as one whose body is not JSON, is not accepted; only a lack of memory is a failure.
 */
int qd_selector_match(void *selector, const struct qd_message *message, bool *accept,
                      struct qd_error *error);

/*
 * Yields text, bytes, or the digits of a whole number, valid until the next call and while the
 * message is.  It is empty if there is no value, and for a real number, which may have been
 * rounded.
 */
int qd_selector_evaluate(struct qd_selector *selector, const struct qd_message *message,
                         struct qd_bytes *value, struct qd_error *error);

#endif
