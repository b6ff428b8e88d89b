/* window.c - the options that choose a stretch of a queue's history. */
#include "cli/window.h"

#include "base/bytes.h"
#include "format/timestamp.h"

#include <strings.h>

enum {
	KEY_FROM = QD_OPTION_LONG_ONLY,
	KEY_UNTIL,
	KEY_ZONE,
	KEY_FROM_SEQ,
	KEY_UNTIL_SEQ,
	KEY_CONSUMED_SINCE,
	KEY_CONSUMED_BY,
};

const struct qd_option qd_cli_window_options[] = {
	{ KEY_FROM, "from", "TIME", "only messages committed at TIME or later" },
	{ KEY_UNTIL, "until", "TIME", "only those committed before TIME" },
	{ KEY_ZONE, "tz", "ZONE", "local times are in ZONE, such as Europe/Oslo" },
	{ KEY_FROM_SEQ, "from-seq", "SEQ", "only message SEQ and later ones" },
	{ KEY_UNTIL_SEQ, "until-seq", "SEQ", "only those before message SEQ" },
	{ KEY_CONSUMED_SINCE, "consumed-since", "TIME", "only those that left at TIME or later" },
	{ KEY_CONSUMED_BY, "consumed-by", "WAY,...",
	  "only those that left by get, expiry, clear "
	  "or set-aside" },
	{ 0 },
};

static unsigned parse_departure(const char *text, size_t length)
{
	static const struct {
		const char *name;
		enum qd_departure departure;
	} ways[] = {
		{ "get", QD_DEPARTURE_GOT },
		{ "expiry", QD_DEPARTURE_EXPIRED },
		{ "clear", QD_DEPARTURE_CLEARED },
		{ "set-aside", QD_DEPARTURE_SET_ASIDE },
	};

	for (size_t i = 0; i < QD_COUNT_OF(ways); i++)
		if (strlen(ways[i].name) == length && strncasecmp(ways[i].name, text, length) == 0)
			return ways[i].departure;
	qd_cli_usage("'%.*s' is not get, expiry, clear or set-aside", (int)length, text);
}

static unsigned parse_departures(const char *text)
{
	unsigned departures = 0;

	do {
		size_t length = strcspn(text, ",");

		departures |= parse_departure(text, length);
		text += length;
	} while (*text++ == ',');
	return departures;
}

void qd_cli_handle_window(void *context, int key, const char *value)
{
	struct qd_cli_window *window = context;

	switch (key) {
	case KEY_FROM:
		window->from = value;
		break;
	case KEY_UNTIL:
		window->until = value;
		break;
	case KEY_ZONE:
		window->zone = value;
		break;
	case KEY_FROM_SEQ:
		window->rest.from_seq = qd_cli_count(value, 0, INT64_MAX);
		break;
	case KEY_UNTIL_SEQ:
		window->rest.until_seq = qd_cli_count(value, 1, INT64_MAX);
		break;
	case KEY_CONSUMED_SINCE:
		window->consumed_since = value;
		break;
	default:
		window->rest.departures |= parse_departures(value);
	}
}

/* 0 would mean no bound, and nothing was committed as early as that. */
static int64_t resolve(const char *option, const char *text, const char *zone, int64_t now_ms)
{
	struct qd_error error;
	int64_t time_ms;

	if (!text)
		return 0;
	if (qd_timestamp_parse(text, zone, now_ms, &time_ms, &error) != 0)
		qd_cli_usage("%s: %s", option, error.text);
	return QD_MAX(time_ms, 1);
}

void qd_cli_window_resolve(const struct qd_cli_window *given, struct qd_history_window *window)
{
	int64_t now_ms = qd_now_ms();

	*window = given->rest;
	window->from_ms = resolve("--from", given->from, given->zone, now_ms);
	window->until_ms = resolve("--until", given->until, given->zone, now_ms);
	window->consumed_since_ms =
		resolve("--consumed-since", given->consumed_since, given->zone, now_ms);
	if (given->until && window->until_ms < window->from_ms)
		qd_cli_usage("--until is before --from");
	if (window->until_seq != 0 && window->until_seq < window->from_seq)
		qd_cli_usage("--until-seq is before --from-seq");
}
