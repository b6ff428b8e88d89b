/* constants.c - MQ's names for feedback codes, message types, persistence and application types. */
#include "format/constants.h"

#include "base/spelling.h"

#include <string.h>
#include <strings.h>

#define ROW(constant) { #constant, constant },

/* The names are arrays, not pointers, so that the table costs no relocations at start-up. */
static const struct {
	char name[36];
	int32_t value;
} constants[] = { QD_MQ_NAMED_CONSTANTS(ROW) };

bool qd_constant_has_prefix(const char *name)
{
	static const char prefixes[][8] = { "MQRC_", "MQFB_", "MQMT_", "MQPER_", "MQAT_" };

	for (size_t i = 0; i < QD_COUNT_OF(prefixes); i++)
		if (strncasecmp(name, prefixes[i], strlen(prefixes[i])) == 0)
			return true;
	return false;
}

int qd_constant_parse(const char *name, int32_t *value, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(name);

	for (size_t i = 0; i < QD_COUNT_OF(constants); i++) {
		if (strcasecmp(constants[i].name, name) == 0) {
			*value = constants[i].value;
			return 0;
		}
	}
	for (size_t i = 0; i < QD_COUNT_OF(constants); i++)
		qd_spelling_offer(&spelling, constants[i].name);
	qd_error_set(error, QD_RC_BAD_DATA, "%.64s is not the name of an MQ constant", name);
	(void)qd_spelling_suggest(&spelling, error);
	return QD_RC_BAD_DATA;
}
