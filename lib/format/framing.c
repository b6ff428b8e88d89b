/* framing.c - read the name of a framing. */
#include "format/framing.h"

#include "format/number.h"

#include <string.h>
#include <strings.h>

#define FIXED_PREFIX "fixed:"

static const char names[][8] = {
	[QD_FRAMING_LINES] = "lines",   [QD_FRAMING_NUL] = "nul",
	[QD_FRAMING_FIXED] = "fixed:N", [QD_FRAMING_RDW] = "rdw",
	[QD_FRAMING_VARSEQ] = "varseq", [QD_FRAMING_RAW] = "raw",
	[QD_FRAMING_JSONL] = "jsonl",   [QD_FRAMING_UNLOAD] = "unload",
	[QD_FRAMING_DUMP] = "dump",
};

int qd_framing_parse(const char *text, struct qd_framing *framing, struct qd_error *error)
{
	int64_t bytes;

	if (strncasecmp(text, FIXED_PREFIX, strlen(FIXED_PREFIX)) == 0) {
		if (!qd_integer_parse(text + strlen(FIXED_PREFIX), &bytes) || bytes < 1 ||
		    bytes > (int64_t)QD_BODY_MAX)
			return qd_fail(error, QD_RC_USAGE,
			               "fixed:N needs a record length from 1 to %d", QD_BODY_MAX);
		*framing = (struct qd_framing){ QD_FRAMING_FIXED, (size_t)bytes };
		return 0;
	}
	for (size_t i = 0; i < QD_COUNT_OF(names); i++) {
		if (strcasecmp(text, names[i]) == 0) {
			*framing = (struct qd_framing){ (enum qd_framing_kind)i, 0 };
			return 0;
		}
	}
	qd_error_set(error, QD_RC_USAGE, "there is no format '%.64s'; there are", text);
	for (size_t i = 0; i < QD_COUNT_OF(names); i++)
		qd_error_append(error, "%s %s", i > 0 ? "," : "", names[i]);
	return QD_RC_USAGE;
}
