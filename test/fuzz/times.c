/* times.c - a time that is read has a text that reads back to itself. */
#include "fuzz.h"

#include "base/clock.h"
#include "format/timestamp.h"

#define NOW_MS 1900000000000

FUZZ(SEED("2031-03-09T14:30:00.250+01:00"), SEED("2031-03-09"), SEED("2031-10-26 02:30"),
     SEED("@1900000000.5"), SEED("10m ago"), SEED("now"))
{
	char first[QD_TIMESTAMP_TEXT_BYTES];
	char second[QD_TIMESTAMP_TEXT_BYTES];
	int64_t time_ms;

	(void)ACCEPTS(qd_timestamp_parse_rfc3339(input.text, &time_ms, &error));
	if (!ACCEPTS(qd_timestamp_parse(input.text, NULL, NOW_MS, &time_ms, &error)))
		return;
	REQUIRE(qd_timestamp_to_ns(time_ms) >= 0);
	REQUIRE(ACCEPTS(
		qd_timestamp_parse_rfc3339(qd_timestamp_format(time_ms, first), &time_ms, &error)));
	REQUIRE(strcmp(qd_timestamp_format(time_ms, second), first) == 0);
}
