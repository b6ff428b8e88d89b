/* subcommand.c - look a subcommand up, or suggest the nearest. */
#include "cli/subcommand.h"

#include "base/spelling.h"

#include <string.h>

static const char *name_at(const void *rows, size_t index, size_t row_bytes)
{
	const char *const *row = (const void *)((const char *)rows + index * row_bytes);

	return *row;
}

size_t qd_cli_subcommand(const char *name, const void *rows, size_t count, size_t row_bytes)
{
	struct qd_spelling spelling = qd_spelling_of(name);
	struct qd_error error;

	for (size_t i = 0; i < count; i++) {
		if (strcmp(name, name_at(rows, i, row_bytes)) == 0)
			return i;
		qd_spelling_offer(&spelling, name_at(rows, i, row_bytes));
	}
	qd_error_set(&error, QD_RC_USAGE, "there is no subcommand '%.64s'", name);
	if (!qd_spelling_suggest(&spelling, &error))
		for (size_t i = 0; i < count; i++)
			qd_error_append(&error, "%s %s", i == 0 ? "; there are" : ",",
			                name_at(rows, i, row_bytes));
	qd_cli_usage("%s", error.text);
}
