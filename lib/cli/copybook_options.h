/*
 * copybook_options.h - --copybook, --record and --dialect, for any tool that handles records.
 *
 * A table of options lists QD_CLI_COPYBOOK_OPTIONS, and its handler passes on the keys that it does
 * not know.
 */
#ifndef QD_CLI_COPYBOOK_OPTIONS_H
#define QD_CLI_COPYBOOK_OPTIONS_H

#include "cli/cli.h"
#include "format/copybook_codec.h"

enum {
	QD_KEY_COPYBOOK = 2 * QD_OPTION_LONG_ONLY,
	QD_KEY_RECORD,
	QD_KEY_DIALECT,
};

/* clang-format off */
#define QD_CLI_COPYBOOK_OPTIONS(help) \
	{ QD_KEY_COPYBOOK, "copybook", "FILE", help }, \
	{ QD_KEY_RECORD, "record", "NAME", "the level 01 to use, if the copybook has several" }, \
	{ QD_KEY_DIALECT, "dialect", "WORD,...", "how they are stored: gnucobol, actual-size, ..." }
/* clang-format on */

/* The context is a struct qd_copybook_file. */
void qd_cli_handle_copybook(void *file, int key, const char *value);

/* *copybook is NULL if no file was named; the other options are then a mistake. */
int qd_cli_load_copybook(const struct qd_copybook_file *file, struct qd_copybook **copybook,
                         struct qd_error *error);

/* The value of --as; false if it is none of json, xml and csv. */
bool qd_cli_style(const char *text, enum qd_style *style);

#endif
