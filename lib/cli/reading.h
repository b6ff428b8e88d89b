/*
 * reading.h - the options that every reader shares: what to select, and when to stop.
 *
 * A tool keeps a zeroed struct for each, and lists the groups that it offers:
 *
 *	static const struct qd_option_group groups[] = {
 *		QD_CLI_SELECTION_GROUP(&selection),
 *		QD_CLI_STOPPING_GROUP(&stopping),
 *		QD_CLI_TAKING_GROUP(&stopping),
 *		{ 0 },
 *	};
 */
#ifndef QD_CLI_READING_H
#define QD_CLI_READING_H

#include "cli/cli.h"
#include "gate/gate.h"

/* ---- Selecting: -n, --msg-id, --correl-id, --group-id and --where ---- */

struct qd_cli_selection {
	uint64_t limit; /* 0: none */
	struct qd_id msg_id;
	struct qd_id correl_id;
	struct qd_id group_id;
	const char *where;            /* as written, or NULL */
	struct qd_selector *selector; /* compiled while the command line is read */
	bool ignores_groups;

	/* From the options of gating.h and accepting.h. */
	struct qd_gate_rules rules;
	unsigned gating_given;
};

extern const struct qd_option qd_cli_selection_options[];
void qd_cli_handle_selection(void *context, int key, const char *value);

#define QD_CLI_SELECTION_GROUP(selection)                                                          \
	{                                                                                          \
		"Selecting", qd_cli_selection_options, qd_cli_handle_selection, selection          \
	}

/* Sets the ids and the filter of a get or a browse.  The limit is the caller's to keep. */
void qd_cli_selection_apply(const struct qd_cli_selection *selection,
                            struct qd_get_options *options);

/* Frees the expressions. */
void qd_cli_selection_free(struct qd_cli_selection *selection);

/* ---- Groups: --ignore-groups ---- */

extern const struct qd_option qd_cli_grouping_options[];

#define QD_CLI_GROUPING_GROUP(selection)                                                           \
	{                                                                                          \
		"Groups", qd_cli_grouping_options, qd_cli_handle_selection, selection              \
	}

/* The flags of a get that keeps groups whole, or none if the selection is of single messages. */
unsigned qd_cli_group_flags(const struct qd_cli_selection *selection);

/* After the last get: says so if incomplete groups are left. */
void qd_cli_note_incomplete_groups(struct qd_queue *queue);

/* ---- Stopping: -w, --follow, --max-time, --single-run and --rate ---- */

struct qd_cli_stopping {
	int64_t wait_ms;     /* for each next message; QD_WAIT_FOREVER under --follow */
	int64_t max_time_ms; /* 0: no limit */
	const char *single_run;
	double rate; /* messages a second; 0: no limit */

	/* From the taking group: --exclusive and --commit-every. */
	bool exclusive;
	uint64_t commit_every; /* 0: as the tool thinks best */
};

extern const struct qd_option qd_cli_stopping_options[];
extern const struct qd_option qd_cli_taking_options[];
void qd_cli_handle_stopping(void *context, int key, const char *value);

#define QD_CLI_STOPPING_GROUP(stopping)                                                            \
	{                                                                                          \
		"Waiting and stopping", qd_cli_stopping_options, qd_cli_handle_stopping, stopping  \
	}
#define QD_CLI_TAKING_GROUP(stopping)                                                              \
	{                                                                                          \
		"Taking", qd_cli_taking_options, qd_cli_handle_stopping, stopping                  \
	}

/* Takes the name given with --single-run, if any.  If another run has it, the tool exits 0. */
int qd_cli_single_run(const struct qd_cli_stopping *stopping, struct qd_connection *connection,
                      struct qd_error *error);

/* QD_OPEN_INPUT, or QD_OPEN_INPUT_EXCLUSIVE. */
unsigned qd_cli_input_flag(const struct qd_cli_stopping *stopping);

#endif
