/* process.h - run a command, with no shell, and learn how it ended. */
#ifndef QD_BASE_PROCESS_H
#define QD_BASE_PROCESS_H

#include "base/error.h"

#include <sys/types.h>

#define QD_PROCESS_STATUS_TEXT_BYTES 64

enum qd_process_flag {
	QD_PROCESS_PIPE_INPUT = 1 << 0,       /* we write its standard input */
	QD_PROCESS_PIPE_OUTPUT = 1 << 1,      /* we read its standard output */
	QD_PROCESS_PIPE_ERRORS = 1 << 2,      /* we read its standard error */
	QD_PROCESS_OWN_GROUP = 1 << 3,        /* so that a signal reaches its children too */
	QD_PROCESS_DIES_WITH_US = 1 << 4,     /* it is killed if the thread that started it ends */
	QD_PROCESS_INHERITS_SIGNALS = 1 << 5, /* those that we ignore or block stay so */
};

/* Our ends of the pipes are -1 where there is none. */
struct qd_process {
	pid_t id;    /* 0 once it has been waited for */
	pid_t group; /* if it is not ours: signals go to all of it */
	int input;
	int output;
	int errors;
};

/*
 * Looks for command[0] along PATH, and starts it with default signal handling.  environment holds
 * NAME=VALUE settings to add to ours, or a bare NAME to remove; it ends with NULL or is NULL.
 * Fails with QD_RC_UNAVAILABLE if the command could not be started at all.
 */
int qd_process_start(struct qd_process *process, char *const command[], char *const environment[],
                     unsigned flags, struct qd_error *error);

/* What a command is given in place of what is ours.  A 0 changes nothing. */
struct qd_process_setting {
	int standard_files[3]; /* each above 2; it stays ours to close */
	int kept_file;         /* stays open in the command, under the same number */
	pid_t group;           /* a process group for it to join */
	const char *directory;
};

int qd_process_start_in(struct qd_process *process, char *const command[],
                        char *const environment[], unsigned flags,
                        const struct qd_process_setting *setting, struct qd_error *error);

/* Closes one of the pipes, if it is open, and sets it to -1. */
void qd_process_close(int *pipe_end);

void qd_process_signal(const struct qd_process *process, int number);

/*
 * Closes the pipes, waits for the end, and gives the status of waitpid(2): 0 is success.  If a
 * caught signal comes first it fails with QD_RC_INTERRUPTED, and can be called again.
 */
int qd_process_wait(struct qd_process *process, int *status, struct qd_error *error);

/* It is still to be waited for, so until then its id names no other process or group. */
bool qd_process_has_exited(const struct qd_process *process);

/* Ends a command that is no longer wanted: SIGTERM, then SIGKILL after two seconds. */
void qd_process_stop(struct qd_process *process);

/* "exited with status 3" or "was killed by signal 9 (Killed)".  Returns text. */
char *qd_process_describe(int status, char text[QD_PROCESS_STATUS_TEXT_BYTES]);

/* Lifts our soft limit on open files to the hard one.  Commands still get the old limit. */
void qd_process_raise_file_limit(void);

#endif
