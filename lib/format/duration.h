/* duration.h - lengths of time as people write them: 250ms, 30s, 1h30m, 7d. */
#ifndef QD_FORMAT_DURATION_H
#define QD_FORMAT_DURATION_H

#include "base/error.h"

#define QD_DURATION_TEXT_BYTES 40

/*
 * The units are w, d, h, m, s and ms, in any case and largest first; a bare number is seconds.  A
 * fraction such as 1.5h is rounded up to a millisecond.  The limit is 100 years.
 */
int qd_duration_parse(const char *text, int64_t *duration_ms, struct qd_error *error);

/* Exact, so it parses back.  Round first for a shorter text.  Returns text. */
char *qd_duration_format(int64_t duration_ms, char text[QD_DURATION_TEXT_BYTES]);

#endif
