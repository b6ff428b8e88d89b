/* timestamp.c - parse and format moments. */
#include "format/timestamp.h"

#include "base/bytes.h"
#include "base/os.h"
#include "format/duration.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <time.h>

#define DAY_SECONDS ((time_t)86400)
#define EARLIEST_MS ((int64_t)-62167219200000) /* 0000-01-01 */
#define LATEST_MS ((int64_t)253402300799999)   /* 9999-12-31 */
#define TM_BASE_YEAR 1900

/* A date and time as written. */
struct written {
	time_t clock_seconds; /* what the clock showed, counted as if it were UTC */
	int fraction_ms;
	bool has_time;
	bool has_offset;
	int offset_seconds;
};

static bool skip(const char **at, const char *choices)
{
	if (**at == '\0' || !strchr(choices, **at))
		return false;
	(*at)++;
	return true;
}

static bool scan_digits(const char **at, int count, int highest, int *value)
{
	for (*value = 0; count > 0; count--) {
		if (!isdigit((unsigned char)**at))
			return false;
		*value = *value * 10 + (*(*at)++ - '0');
	}
	return *value <= highest;
}

/* An optional fraction of a second; what is finer than a millisecond is dropped. */
static bool scan_fraction(const char **at, int *fraction_ms)
{
	if (!skip(at, ".,"))
		return true;
	if (!isdigit((unsigned char)**at))
		return false;
	for (int place = 100; isdigit((unsigned char)**at); place /= 10)
		*fraction_ms += place * (*(*at)++ - '0');
	return true;
}

static bool scan_date(const char **at, struct written *written)
{
	struct tm date = { 0 };
	int month;

	if (!scan_digits(at, 4, 9999, &date.tm_year) || !skip(at, "-") ||
	    !scan_digits(at, 2, 12, &month) || !skip(at, "-") ||
	    !scan_digits(at, 2, 31, &date.tm_mday))
		return false;
	date.tm_year -= TM_BASE_YEAR;
	date.tm_mon = month - 1;
	written->clock_seconds = timegm(&date);
	/* timegm carries a day that does not exist into another month. */
	return date.tm_mon == month - 1;
}

static bool scan_time(const char **at, struct written *written)
{
	int hour;
	int minute;
	int second = 0;

	if (!scan_digits(at, 2, 23, &hour) || !skip(at, ":") || !scan_digits(at, 2, 59, &minute))
		return false;
	if (skip(at, ":") &&
	    (!scan_digits(at, 2, 60, &second) || !scan_fraction(at, &written->fraction_ms)))
		return false;
	written->clock_seconds += (hour * 60 + minute) * 60 + second;
	written->has_time = true;
	return true;
}

static bool scan_offset(const char **at, struct written *written)
{
	int hours;
	int minutes = 0;
	int sign;

	skip(at, " ");
	written->has_offset = true;
	if (skip(at, "Zz"))
		return true;
	sign = **at == '-' ? -1 : 1;
	if (!skip(at, "+-") || !scan_digits(at, 2, 23, &hours))
		return false;
	if ((skip(at, ":") || **at != '\0') && !scan_digits(at, 2, 59, &minutes))
		return false;
	written->offset_seconds = sign * (hours * 60 + minutes) * 60;
	return true;
}

static bool scan_written(const char *at, struct written *written)
{
	*written = (struct written){ 0 };
	if (!scan_date(&at, written))
		return false;
	if (*at != '\0' && (!skip(&at, "Tt ") || !scan_time(&at, written)))
		return false;
	if (*at != '\0' && !scan_offset(&at, written))
		return false;
	return *at == '\0';
}

static int64_t moment_ms(const struct written *written)
{
	return (written->clock_seconds - written->offset_seconds) * QD_MS_PER_SECOND +
	       written->fraction_ms;
}

static int local_offset_at(time_t moment)
{
	struct tm local;

	return localtime_r(&moment, &local) ? (int)local.tm_gmtoff : 0;
}

/* Tries the offsets in force a day before and a day after: both fit a time that is repeated. */
static int find_local_offset(const char *text, struct written *written, struct qd_error *error)
{
	time_t clock = written->clock_seconds;
	int before = local_offset_at(clock - DAY_SECONDS);
	int after = local_offset_at(clock + DAY_SECONDS);
	bool before_fits = local_offset_at(clock - before) == before;
	bool after_fits = local_offset_at(clock - after) == after;

	written->offset_seconds = after_fits && !before_fits ? after : before;
	/* A date alone is the first moment of that day, whatever happened at its midnight. */
	if (before == after || before_fits != after_fits || !written->has_time)
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA,
	               "'%s' %s when the clocks change; add its offset, %c%02d:%02d or %c%02d:%02d",
	               text, before_fits ? "happens twice" : "is skipped", before < 0 ? '-' : '+',
	               abs(before) / 3600, abs(before) / 60 % 60, after < 0 ? '-' : '+',
	               abs(after) / 3600, abs(after) / 60 % 60);
}

/* The C library takes a zone that it does not know for UTC, without a word. */
static bool zone_exists(const char *zone)
{
	const char *directory = getenv("TZDIR");
	char path[PATH_MAX];
	struct stat status;

	if (strcmp(zone, "UTC") == 0)
		return true;
	(void)snprintf(path, sizeof(path), "%s/%s", directory ? directory : "/usr/share/zoneinfo",
	               zone);
	return !strchr(zone, '.') && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static int find_zone_offset(const char *text, const char *zone, struct written *written,
                            struct qd_error *error)
{
	const char *usual = getenv("TZ");
	char *saved = usual ? strdup(usual) : NULL;
	int rc;

	if ((usual && !saved) || (zone && setenv("TZ", zone, 1) != 0)) {
		free(saved);
		return qd_fail_memory(error);
	}
	tzset();
	rc = find_local_offset(text, written, error);
	if (zone && (saved ? setenv("TZ", saved, 1) : unsetenv("TZ")) != 0)
		rc = qd_fail_memory(error);
	tzset();
	free(saved);
	return rc;
}

static bool scan_epoch(const char *at, int64_t *time_ms)
{
	int64_t seconds = 0;
	int fraction_ms = 0;

	if (!skip(&at, "@") || !isdigit((unsigned char)*at))
		return false;
	while (isdigit((unsigned char)*at) && seconds <= LATEST_MS / QD_MS_PER_SECOND)
		seconds = seconds * 10 + (*at++ - '0');
	if (!scan_fraction(&at, &fraction_ms))
		return false;
	*time_ms = seconds * QD_MS_PER_SECOND + fraction_ms;
	return *at == '\0' && *time_ms <= LATEST_MS;
}

static bool scan_relative(const char *text, int64_t now_ms, int64_t *time_ms)
{
	size_t length = strcspn(text, " ");
	char duration[QD_DURATION_TEXT_BYTES];
	struct qd_error ignored;
	int64_t ago_ms = 0;

	if (strcasecmp(text, "now") != 0) {
		if (length >= sizeof(duration) || strcasecmp(text + length, " ago") != 0)
			return false;
		(void)snprintf(duration, sizeof(duration), "%.*s", (int)length, text);
		if (qd_duration_parse(duration, &ago_ms, &ignored) != 0)
			return false;
	}
	*time_ms = now_ms - ago_ms;
	return true;
}

int qd_timestamp_parse(const char *text, const char *zone, int64_t now_ms, int64_t *time_ms,
                       struct qd_error *error)
{
	struct written written;
	int rc = 0;

	if (zone && !zone_exists(zone))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "there is no time zone '%.64s'; give one such as Europe/Oslo or UTC",
		               zone);
	if (scan_epoch(text, time_ms) || scan_relative(text, now_ms, time_ms))
		return 0;
	if (!scan_written(text, &written))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "'%.64s' is not a time such as 2031-03-09T14:30:00Z, 2031-03-09, "
		               "'2031-03-09 14:30', @1930833000 or '10m ago'",
		               text);
	if (!written.has_offset)
		rc = find_zone_offset(text, zone, &written, error);
	*time_ms = moment_ms(&written);
	return rc;
}

int qd_timestamp_parse_rfc3339(const char *text, int64_t *time_ms, struct qd_error *error)
{
	struct written written;

	if (!scan_written(text, &written) || !written.has_offset)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "'%.64s' is not an RFC 3339 time such as 2031-03-09T14:30:00Z",
		               text);
	*time_ms = moment_ms(&written);
	return 0;
}

static char *put_digits(char *at, int value, int count, char after)
{
	for (int i = count - 1; i >= 0; i--, value /= 10)
		at[i] = (char)('0' + value % 10);
	at[count] = after;
	return at + count + 1;
}

char *qd_timestamp_format(int64_t time_ms, char text[QD_TIMESTAMP_TEXT_BYTES])
{
	int64_t since_earliest_ms = QD_MIN(QD_MAX(time_ms, EARLIEST_MS), LATEST_MS) - EARLIEST_MS;
	time_t seconds = since_earliest_ms / QD_MS_PER_SECOND + EARLIEST_MS / QD_MS_PER_SECOND;
	struct tm utc = { 0 };
	char *at = text;

	gmtime_r(&seconds, &utc);
	at = put_digits(at, utc.tm_year + TM_BASE_YEAR, 4, '-');
	at = put_digits(at, utc.tm_mon + 1, 2, '-');
	at = put_digits(at, utc.tm_mday, 2, 'T');
	at = put_digits(at, utc.tm_hour, 2, ':');
	at = put_digits(at, utc.tm_min, 2, ':');
	at = put_digits(at, utc.tm_sec, 2, '.');
	at = put_digits(at, (int)(since_earliest_ms % QD_MS_PER_SECOND), 3, 'Z');
	*at = '\0';
	return text;
}

void qd_stamp_format(int64_t time_ms, char date[QD_STAMP_BYTES], char time[QD_STAMP_BYTES])
{
	time_t seconds = (time_t)(time_ms / QD_MS_PER_SECOND);
	struct tm local;

	if (time_ms == 0 || !localtime_r(&seconds, &local) ||
	    strftime(date, QD_STAMP_BYTES, "%Y-%m-%d", &local) == 0 ||
	    strftime(time, QD_STAMP_BYTES, "%H.%M.%S", &local) == 0)
		date[0] = time[0] = '\0';
}
