/*
 * cli.h - what every tool shares: options, error reports, exit statuses, signals and progress.
 *
 * A tool calls qd_cli_parse first, connects with qd_cli_connect, and leaves through qd_cli_finish.
 * A mistake on the command line is reported at once and exits with QD_EXIT_USAGE.
 */
#ifndef QD_CLI_CLI_H
#define QD_CLI_CLI_H

#include "base/error.h"
#include "format/framing.h"

#include <stdatomic.h>

enum qd_exit_status {
	QD_EXIT_OK = 0,
	QD_EXIT_WARNING = 1,
	QD_EXIT_USAGE = 64,
	QD_EXIT_BAD_DATA = 65,
	QD_EXIT_NO_SUCH_OBJECT = 66,
	QD_EXIT_UNAVAILABLE = 69,
	QD_EXIT_IO = 74,
	QD_EXIT_TRY_LATER = 75,
	QD_EXIT_NOT_AUTHORIZED = 77,
};

/* ---- Options (options.c) ---- */

/* A key below this is the option's letter; number those with only a long name from here. */
#define QD_OPTION_LONG_ONLY 256

struct qd_option {
	int key; /* unique within its group; 0 ends the table */
	const char *name;
	const char *argument; /* what --help calls the value; NULL for a flag */
	const char *help;
};

/* Options that belong together, and may serve several tools. */
struct qd_option_group {
	const char *title;
	const struct qd_option *options;
	void (*handle)(void *context, int key, const char *value);
	void *context;
};

/*
 * Every tool also has -m, -v, -h and --version.  Where a letter or a name appears twice the
 * first wins, so a tool can give one its own meaning.
 */
struct qd_tool {
	const char *name;
	const char *synopsis; /* what follows "NAME [OPTION...]"; one form a line */
	const char *summary;
	const struct qd_option_group *groups; /* ends with one that has no options; may be NULL */
	bool takes_command;                   /* what follows -- is a command, not operands */
	int failure_status; /* if not 0, stands in for QD_EXIT_USAGE and for a failure to write */
};

struct qd_arguments {
	char **operands;
	size_t operand_count;
	char **command;   /* ends with NULL; NULL if there is none */
	const char *qmgr; /* -m, or NULL */
	bool verbose;     /* -v */
};

/* Calls the groups' handlers in command-line order.  Options and operands may be mixed. */
void qd_cli_parse(const struct qd_tool *tool, int argc, char **argv,
                  struct qd_arguments *arguments);

const char *qd_cli_tool_name(void);

/* The tool's own failure_status if it has one, else usual. */
int qd_cli_failure_status(int usual);

/* Reports a mistake on the command line and exits.  In a handler it names the option. */
_Noreturn void qd_cli_usage(const char *format, ...) QD_PRINTF(1, 2);

/* ---- Values of options (values.c); a bad one is a mistake on the command line ---- */

uint64_t qd_cli_count(const char *text, uint64_t lowest, uint64_t highest);
int64_t qd_cli_duration_ms(const char *text);
int64_t qd_cli_period_ms(const char *text); /* a duration above 0 */
struct qd_id qd_cli_id(const char *text);
struct qd_framing qd_cli_framing(const char *text);
int32_t qd_cli_ccsid(const char *text);

/* ---- Reports on standard error (report.c, exit_status.c) ---- */

/* One line: the tool's name, then the text with its control bytes escaped. */
void qd_cli_note(const char *format, ...) QD_PRINTF(1, 2);

/* For the layers below, which do not print: a note, and what a command wrote to standard error. */
void qd_cli_note_text(const char *text);
void qd_cli_relay_errors(struct qd_bytes bytes);

/* Notes the error with its MQ reason, and returns its exit status. */
int qd_cli_report(const struct qd_error *error);
int qd_cli_exit_status(int reason);

/* For a tool that goes on after a failure: reports it, and sets *status if that is still 0. */
void qd_cli_report_first(const struct qd_error *error, int *status);

/* Notes the copies of a topic's handle that did not arrive, and if verbose those that did. */
void qd_cli_note_copies(const struct qd_queue *topic, bool verbose);

/* ---- Progress (progress.c) ---- */

/*
 * Shows "COUNT messages DONE" on a terminal, from a second after the first call.  Call it once a
 * batch.  total may be 0 for unknown.  A note, or qd_cli_finish, takes the line away.
 */
void qd_cli_progress(uint64_t count, uint64_t total, const char *done);
void qd_cli_progress_clear(void);

/* For long work that has no count: shows the text and the seconds so far, until it is given NULL.
 */
void qd_cli_busy(const char *doing);

/* ---- The life of a tool (lifetime.c) ---- */

/*
 * Connects until qd_cli_finish.  From here on SIGINT and SIGTERM interrupt waits and system calls
 * instead of killing (a second one kills), and a broken pipe is an error, not a signal.
 */
int qd_cli_connect(const char *qmgr, unsigned flags, struct qd_connection **connection,
                   struct qd_error *error);

/* Whether it stands for DEFAULT, the one queue manager that no slip of the hand can name. */
bool qd_cli_is_default_qmgr(const char *qmgr);

/* Fails with QD_RC_INTERRUPTED once a signal has come. */
int qd_cli_check_signal(struct qd_error *error);

/* The same fact as a flag, for the layers below. */
const atomic_bool *qd_cli_interruption(void);

/*
 * Waits for poll(2) events on a file, or for wait_ms, and cannot miss a signal.  *happened gets
 * the events, or 0 if the time ran out.  With a file of -1 it only sleeps.
 */
int qd_cli_wait(int file, short events, int64_t wait_ms, short *happened, struct qd_error *error);

/*
 * Disconnects, which backs out what is not committed, flushes standard output, and returns the
 * status for main.  If a signal has come and status is not 0, the tool dies of that signal.
 */
int qd_cli_finish(int status);

/* Ends as cat(1) does when its reader goes away.  For a tool that loses nothing by that. */
_Noreturn void qd_cli_die_of_broken_pipe(void);

#endif
