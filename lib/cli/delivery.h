/* delivery.h - the one path by which messages reach standard output, or a command after --. */
#ifndef QD_CLI_DELIVERY_H
#define QD_CLI_DELIVERY_H

#include "cli/consumer.h"
#include "format/render.h"

/* -f, --printf and --to-ccsid fill in a zeroed struct qd_renderer. */
extern const struct qd_option qd_cli_output_options[];
void qd_cli_handle_output(void *context, int key, const char *value);

#define QD_CLI_OUTPUT_GROUP(renderer)                                                              \
	{                                                                                          \
		"Writing", qd_cli_output_options, qd_cli_handle_output, renderer                   \
	}

/* --copybook and its companions, in the same renderer. */
extern const struct qd_option qd_cli_record_options[];
void qd_cli_handle_records(void *context, int key, const char *value);

#define QD_CLI_RECORDS_GROUP(renderer)                                                             \
	{                                                                                          \
		"COBOL records", qd_cli_record_options, qd_cli_handle_records, renderer            \
	}

/* A tool that offers that group calls this after qd_cli_parse.  It exits if the copybook is bad. */
void qd_cli_prepare_records(struct qd_renderer *renderer);

/*
 * Runs an opened consumer, with handlers of its own, and writes what it reads to standard output
 * or to arguments->command.  A unit commits only once it has arrived; a consumer that browses and
 * has no commit of its own does not wait for that.  What the format cannot carry is named, and
 * stays on the queue.  Reports any error, and the totals under -v, and returns the exit status.
 */
int qd_cli_deliver(struct qd_cli_consumer *consumer, struct qd_renderer *renderer,
                   const struct qd_arguments *arguments);

#endif
