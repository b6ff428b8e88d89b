/* accepting.h - --accept: which types and major versions of event a consumer can process. */
#ifndef QD_CLI_ACCEPTING_H
#define QD_CLI_ACCEPTING_H

#include "cli/reading.h"

extern const struct qd_option qd_cli_accepting_options[];
void qd_cli_handle_accepting(void *context, int key, const char *value);

#define QD_CLI_ACCEPTING_GROUP(selection)                                                          \
	{                                                                                          \
		"Versions", qd_cli_accepting_options, qd_cli_handle_accepting, selection           \
	}

/*
 * Before the first get: fails for a type that looks mistyped, since all would be set aside, and
 * tells the catalog of the consumer, unless its name is NULL.  If the catalog cannot be had, that
 * is only noted.
 */
int qd_cli_declare_accepted(const struct qd_cli_selection *selection,
                            struct qd_connection *connection, const char *consumer,
                            struct qd_error *error);

#endif
