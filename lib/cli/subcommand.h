/* subcommand.h - find a subcommand in a tool's table, whose rows each start with their name. */
#ifndef QD_CLI_SUBCOMMAND_H
#define QD_CLI_SUBCOMMAND_H

#include "cli/cli.h"

/* The index of its row.  An unknown name is a mistake on the command line. */
#define QD_CLI_SUBCOMMAND(name, table)                                                             \
	qd_cli_subcommand(name, table, QD_COUNT_OF(table), sizeof((table)[0]))

size_t qd_cli_subcommand(const char *name, const void *rows, size_t count, size_t row_bytes);

#endif
