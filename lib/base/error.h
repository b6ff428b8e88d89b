/* error.h - fill in an error once, where it is found. */
#ifndef QD_BASE_ERROR_H
#define QD_BASE_ERROR_H

#include "qdeck.h"

#define QD_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define QD_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

void qd_error_set(struct qd_error *error, int reason, const char *format, ...) QD_PRINTF(3, 4);
void qd_error_set_errno(struct qd_error *error, int reason, const char *format, ...)
	QD_PRINTF(3, 4);

/* These are macros so that a static analyser sees that they yield their reason, never 0. */
#define qd_fail(error, reason, ...) (qd_error_set(error, reason, __VA_ARGS__), (int)(reason))

/* Adds ": " and the text of errno. */
#define qd_fail_errno(error, reason, ...)                                                          \
	(qd_error_set_errno(error, reason, __VA_ARGS__), (int)(reason))

#define qd_fail_memory(error) qd_fail(error, QD_RC_STORAGE_NOT_AVAILABLE, "out of memory")

/* Add what a caller knows, such as "orders.txt:17: " or "; nothing was put". */
void qd_error_prefix(struct qd_error *error, const char *format, ...) QD_PRINTF(2, 3);
void qd_error_append(struct qd_error *error, const char *format, ...) QD_PRINTF(2, 3);

/* For the texts of errors and notes: "" for one, and "s" for any other count. */
static inline const char *qd_plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* Whether the queue is not there, or is there no longer. */
static inline bool qd_reason_is_absence(int reason)
{
	return reason == QD_RC_UNKNOWN_OBJECT_NAME || reason == QD_RC_Q_DELETED;
}

/* Whether a put has failed for its message or its queue, and so has left the unit of work sound. */
bool qd_reason_is_refusal(int reason);

#endif
