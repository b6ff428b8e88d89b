/* timestamp.h - moments, as milliseconds from the Unix epoch, to and from text. */
#ifndef QD_FORMAT_TIMESTAMP_H
#define QD_FORMAT_TIMESTAMP_H

#include "base/error.h"

#define QD_TIMESTAMP_TEXT_BYTES sizeof("2031-03-09T14:30:00.250Z")

/*
 * Reads RFC 3339, a date, a local date and time, @EPOCH, "10m ago" or "now".  A local time is in
 * zone, or the system's if that is NULL, and is refused if daylight saving skips or repeats it.
 * Naming a zone changes TZ for a moment, so no other thread may be using the environment.
 */
int qd_timestamp_parse(const char *text, const char *zone, int64_t now_ms, int64_t *time_ms,
                       struct qd_error *error);

/* Only a date and time with Z or an offset, as data must have. */
int qd_timestamp_parse_rfc3339(const char *text, int64_t *time_ms, struct qd_error *error);

/* RFC 3339 in UTC, with milliseconds, held within the years 0 to 9999.  Returns text. */
char *qd_timestamp_format(int64_t time_ms, char text[QD_TIMESTAMP_TEXT_BYTES]);

#define QD_MS_PER_TENTH 100 /* MQ counts expiry in tenths of a second */

#define QD_STAMP_BYTES 16

/* As MQSC shows a moment, in local time: 2031-03-09 and 14.30.00.  For 0 both are empty. */
void qd_stamp_format(int64_t time_ms, char date[QD_STAMP_BYTES], char time[QD_STAMP_BYTES]);

#endif
