/* subcommand.c - look a subcommand up, or suggest the nearest. */
#include "cli/subcommand.h"

#include "base/spelling.h"

#include <string.h>

size_t qd_cli_subcommand(const char *name, const void *rows, size_t count, size_t row_bytes)
{
	struct qd_spelling spelling = qd_spelling_of(name);
	struct qd_error error;

	for (size_t i = 0; i < count; i++) {
		const char *const *row = (const void *)((const char *)rows + i * row_bytes);

		if (strcmp(name, *row) == 0)
			return i;
		qd_spelling_offer(&spelling, *row);
	}
	qd_error_set(&error, QD_RC_USAGE, "there is no subcommand '%.64s'", name);
	(void)qd_spelling_suggest(&spelling, &error);
	qd_cli_usage("%s", error.text);
}
