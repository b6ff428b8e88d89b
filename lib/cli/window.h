/* window.h - the options that choose a stretch of a queue's history. */
#ifndef QD_CLI_WINDOW_H
#define QD_CLI_WINDOW_H

#include "cli/cli.h"

/* Times stay as they were written until --tz, which may come after them, is known. */
struct qd_cli_window {
	const char *from;
	const char *until;
	const char *consumed_since;
	const char *zone;
	struct qd_history_window rest;
};

extern const struct qd_option qd_cli_window_options[];
void qd_cli_handle_window(void *context, int key, const char *value);

#define QD_CLI_WINDOW_GROUP(window)                                                                \
	{                                                                                          \
		"The window", qd_cli_window_options, qd_cli_handle_window, window                  \
	}

/* A bad time, or a window that ends before it starts, is a mistake on the command line. */
void qd_cli_window_resolve(const struct qd_cli_window *given, struct qd_history_window *window);

#endif
