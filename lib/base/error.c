/* error.c - build the text of an error, and name reason codes. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static QD_PRINTF(2, 0) void append(struct qd_error *error, const char *format, va_list arguments)
{
	size_t used = strlen(error->text);

	(void)vsnprintf(error->text + used, sizeof(error->text) - used, format, arguments);
}

void qd_error_set(struct qd_error *error, int reason, const char *format, ...)
{
	/* Built apart, since an argument may be the old text. */
	struct qd_error fresh = { .reason = reason };
	va_list arguments;

	va_start(arguments, format);
	append(&fresh, format, arguments);
	va_end(arguments);
	*error = fresh;
}

void qd_error_set_errno(struct qd_error *error, int reason, const char *format, ...)
{
	struct qd_error fresh = { .reason = reason };
	int cause = errno;
	char text[128];
	va_list arguments;

	va_start(arguments, format);
	append(&fresh, format, arguments);
	va_end(arguments);
	qd_error_append(&fresh, ": %s", strerror_r(cause, text, sizeof(text)));
	*error = fresh;
	errno = cause;
}

void qd_error_prefix(struct qd_error *error, const char *format, ...)
{
	struct qd_error fresh = { .reason = error->reason };
	va_list arguments;

	va_start(arguments, format);
	append(&fresh, format, arguments);
	va_end(arguments);
	qd_error_append(&fresh, "%s", error->text);
	*error = fresh;
}

void qd_error_append(struct qd_error *error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	append(error, format, arguments);
	va_end(arguments);
}

/* The names are arrays, not pointers, so that the table costs no relocations at start-up. */
#define REASON_ROW(name, number) { number, "MQRC_" #name },
static const struct {
	int number;
	char name[36];
} reasons[] = { QD_MQ_REASONS(REASON_ROW) };

const char *qd_reason_name(int reason)
{
	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++)
		if (reasons[i].number == reason)
			return reasons[i].name;
	return NULL;
}

int qd_reason_from_name(const char *name)
{
	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++)
		if (strcasecmp(reasons[i].name, name) == 0)
			return reasons[i].number;
	return 0;
}

bool qd_reason_is_refusal(int reason)
{
	return reason != QD_RC_STORAGE_NOT_AVAILABLE && reason != QD_RC_STORAGE_MEDIUM_FULL &&
	       reason != QD_RC_RESOURCE_PROBLEM && reason != QD_RC_Q_MGR_NOT_AVAILABLE &&
	       reason != QD_RC_CONNECTION_BROKEN && reason != QD_RC_INTERRUPTED &&
	       reason != QD_RC_Q_MGR_QUIESCING && reason != QD_RC_HOST_NOT_AVAILABLE;
}
