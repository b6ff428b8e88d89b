/* durations.c - a duration that is read comes back the same through its text. */
#include "fuzz.h"

#include "format/duration.h"

FUZZ(SEED("250ms"), SEED("1h30m"), SEED("1.5w"), SEED("36500d"), SEED("0.0001"))
{
	char text[QD_DURATION_TEXT_BYTES];
	int64_t first_ms;
	int64_t second_ms;

	if (!ACCEPTS(qd_duration_parse(input.text, &first_ms, &error)))
		return;
	REQUIRE(ACCEPTS(qd_duration_parse(qd_duration_format(first_ms, text), &second_ms, &error)));
	REQUIRE(first_ms >= 0 && first_ms == second_ms);
}
