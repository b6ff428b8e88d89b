/* gating.h - the options that set the rules of a consumer's gate, and the report on its work. */
#ifndef QD_CLI_GATING_H
#define QD_CLI_GATING_H

#include "cli/reading.h"

extern const struct qd_option qd_cli_gating_options[];
void qd_cli_handle_gating(void *context, int key, const char *value);

#define QD_CLI_GATING_GROUP(selection)                                                             \
	{                                                                                          \
		"Duplicates and order", qd_cli_gating_options, qd_cli_handle_gating, selection     \
	}

/* After parsing: options that need another are a mistake on the command line without it. */
void qd_cli_gating_check(const struct qd_cli_selection *selection);

/*
 * After a run that ended with status: notes what is still held, and if verbose the totals.  Returns
 * status, or a warning in place of success if anything was set aside or a gap was reported.
 */
int qd_cli_gating_report(const struct qd_gate_totals *totals, struct qd_queue *queue, bool verbose,
                         int status);

#endif
