/* duration.c - parse and format lengths of time. */
#include "format/duration.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define SECOND_MS ((int64_t)1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)
#define LONGEST_MS (36525 * DAY_MS)
#define FRACTION_SCALE ((int64_t)1000000000)

static const struct unit {
	char name[3];
	int64_t ms;
} units[] = {
	{ "w", 7 * DAY_MS }, { "d", DAY_MS },    { "h", HOUR_MS },
	{ "m", MINUTE_MS },  { "s", SECOND_MS }, { "ms", 1 },
};

struct amount {
	int64_t whole;    /* stops growing once it is past any limit */
	int64_t fraction; /* in parts of FRACTION_SCALE */
};

static bool scan_amount(const char **at, struct amount *amount)
{
	bool has_digits = false;

	*amount = (struct amount){ 0 };
	for (; isdigit((unsigned char)**at); (*at)++) {
		has_digits = true;
		if (amount->whole <= LONGEST_MS)
			amount->whole = amount->whole * 10 + (**at - '0');
	}
	if (**at != '.')
		return has_digits;
	(*at)++;
	for (int64_t place = FRACTION_SCALE / 10; isdigit((unsigned char)**at); place /= 10) {
		has_digits = true;
		amount->fraction += place * (*(*at)++ - '0');
	}
	return has_digits;
}

/* The unit's length in milliseconds, or 0 if it is unknown. */
static int64_t scan_unit(const char **at)
{
	const char *name = *at;

	while (isalpha((unsigned char)**at))
		(*at)++;
	for (size_t i = 0; i < QD_COUNT_OF(units); i++) {
		size_t length = strlen(units[i].name);

		if (name + length == *at && strncasecmp(name, units[i].name, length) == 0)
			return units[i].ms;
	}
	return 0;
}

int qd_duration_parse(const char *text, int64_t *duration_ms, struct qd_error *error)
{
	int64_t previous_unit_ms = INT64_MAX;
	int64_t total_ms = 0;
	const char *at = text;

	do {
		bool is_first = at == text;
		struct amount amount;
		int64_t unit_ms = 0;

		if (scan_amount(&at, &amount))
			unit_ms = is_first && *at == '\0' ? SECOND_MS : scan_unit(&at);
		if (unit_ms == 0 || unit_ms >= previous_unit_ms)
			return qd_fail(error, QD_RC_BAD_DATA,
			               "'%.64s' is not a duration such as 250ms, 30s, 1h30m or 7d",
			               text);
		total_ms += amount.whole > LONGEST_MS / unit_ms ? LONGEST_MS + 1
		                                                : amount.whole * unit_ms;
		total_ms += (amount.fraction * unit_ms + FRACTION_SCALE - 1) / FRACTION_SCALE;
		previous_unit_ms = unit_ms;
	} while (*at != '\0');
	if (total_ms > LONGEST_MS)
		return qd_fail(error, QD_RC_BAD_DATA, "'%.64s' is longer than 100 years", text);
	*duration_ms = total_ms;
	return 0;
}

char *qd_duration_format(int64_t duration_ms, char text[QD_DURATION_TEXT_BYTES])
{
	size_t used = 0;

	memcpy(text, "0s", sizeof("0s"));
	/* From days down: 30d reads better than 4w2d. */
	for (size_t i = 1; i < QD_COUNT_OF(units); i++) {
		if (duration_ms < units[i].ms)
			continue;
		used += (size_t)snprintf(text + used, QD_DURATION_TEXT_BYTES - used,
		                         "%" PRId64 "%s", duration_ms / units[i].ms, units[i].name);
		duration_ms %= units[i].ms;
	}
	return text;
}
