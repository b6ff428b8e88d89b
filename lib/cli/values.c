/* values.c - turn the text of an option into a value, or refuse the command line. */
#include "cli/cli.h"

#include "format/ccsid.h"
#include "format/duration.h"
#include "format/id.h"
#include "format/number.h"

#include <inttypes.h>

uint64_t qd_cli_count(const char *text, uint64_t lowest, uint64_t highest)
{
	int64_t count;

	if (qd_integer_parse(text, &count) && count >= 0 && (uint64_t)count >= lowest &&
	    (uint64_t)count <= highest)
		return (uint64_t)count;
	if (highest >= INT64_MAX)
		qd_cli_usage("'%s' is not a whole number of %" PRIu64 " or more", text, lowest);
	qd_cli_usage("'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, lowest,
	             highest);
}

int64_t qd_cli_duration_ms(const char *text)
{
	struct qd_error error;
	int64_t duration_ms;

	if (qd_duration_parse(text, &duration_ms, &error) != 0)
		qd_cli_usage("%s", error.text);
	return duration_ms;
}

int64_t qd_cli_period_ms(const char *text)
{
	int64_t period_ms = qd_cli_duration_ms(text);

	if (period_ms == 0)
		qd_cli_usage("the time must be more than 0");
	return period_ms;
}

struct qd_id qd_cli_id(const char *text)
{
	struct qd_error error;
	struct qd_id id;

	if (qd_id_parse(qd_bytes_of(text), &id, &error) != 0)
		qd_cli_usage("%s", error.text);
	/* It would select every message, which is not what an unset shell variable should do. */
	if (!qd_id_is_set(&id))
		qd_cli_usage("an id cannot be empty or all zeros");
	return id;
}

struct qd_framing qd_cli_framing(const char *text)
{
	struct qd_framing framing;
	struct qd_error error;

	if (qd_framing_parse(text, &framing, &error) != 0)
		qd_cli_usage("%s", error.text);
	return framing;
}

int32_t qd_cli_ccsid(const char *text)
{
	if (text[0] < '0' || text[0] > '9')
		qd_cli_usage(
			"'%s' is not a CCSID, which is a number: 1208 for UTF-8, 819 for Latin-1, "
			"1252 for Windows, 37 or 1047 for EBCDIC",
			text);
	return (int32_t)qd_cli_count(text, 1, QD_CCSID_MAX);
}
