/* report_options.c - read a list of report options. */
#include "format/report_options.h"

#include "format/constants.h"

#include <string.h>
#include <strings.h>

#define KIND(name, kind)                                                                           \
	{ name, kind }, { name ":data", QD_REPORT_WITH_DATA(kind) },                               \
	{                                                                                          \
		name ":full", QD_REPORT_WITH_FULL_DATA(kind)                                       \
	}

static const struct {
	char name[24];
	int32_t options;
} words[] = {
	KIND("coa", QD_REPORT_COA),
	KIND("cod", QD_REPORT_COD),
	KIND("expiry", QD_REPORT_EXPIRATION),
	KIND("expiration", QD_REPORT_EXPIRATION),
	KIND("exception", QD_REPORT_EXCEPTION),
	{ "pan", MQRO_PAN },
	{ "nan", MQRO_NAN },
	{ "pass-msg-id", QD_REPORT_PASS_MSG_ID },
	{ "pass-correl-id", QD_REPORT_PASS_CORREL_ID },
	{ "discard", QD_REPORT_DISCARD },
	{ "pass-discard-and-expiry", QD_REPORT_PASS_DISCARD_AND_EXPIRY },
};

static int32_t options_of(const char *word, size_t length)
{
	for (size_t i = 0; i < QD_COUNT_OF(words); i++)
		if (strlen(words[i].name) == length &&
		    strncasecmp(words[i].name, word, length) == 0)
			return words[i].options;
	return 0;
}

int qd_report_options_parse(const char *text, int32_t *options, struct qd_error *error)
{
	do {
		const char *word = text + strspn(text, " ");
		size_t length = strcspn(word, ",");
		int32_t found = options_of(word, length);

		if (found == 0)
			return qd_fail(
				error, QD_RC_USAGE,
				"there is no report option '%.*s'; there are coa, cod, expiry "
				"and exception, each also with :data or :full, and pan, nan, "
				"pass-msg-id, pass-correl-id, discard and "
				"pass-discard-and-expiry",
				(int)strnlen(word, length > 64 ? 64 : length), word);
		*options |= found;
		text = word + length;
	} while (*text++ == ',');
	return 0;
}

bool qd_report_options_need_reply_to(int32_t options)
{
	return options & (QD_REPORT_COA | QD_REPORT_COD | QD_REPORT_EXPIRATION |
	                  QD_REPORT_EXCEPTION | MQRO_PAN | MQRO_NAN);
}
