/* pattern.h - JSON Schema's regular expressions and formats, through PCRE2, loaded on first use. */
#ifndef QD_SCHEMA_PATTERN_H
#define QD_SCHEMA_PATTERN_H

#include "base/bytes.h"
#include "base/error.h"

struct qd_pattern;

/* An expression in ECMAScript's syntax.  Fails with QD_RC_BAD_DATA. */
int qd_pattern_compile(struct qd_bytes expression, struct qd_pattern **pattern,
                       struct qd_error *error);

/* What the keyword format means by this name, such as "date-time".  *pattern is NULL if unknown. */
int qd_pattern_of_format(const char *format, struct qd_pattern **pattern, struct qd_error *error);

/* Looks for it anywhere in valid UTF-8.  Fails with QD_RC_BAD_DATA if that is too much work. */
int qd_pattern_match(struct qd_pattern *pattern, struct qd_bytes text, bool *matches,
                     struct qd_error *error);

void qd_pattern_free(struct qd_pattern *pattern); /* NULL is allowed */

#endif
