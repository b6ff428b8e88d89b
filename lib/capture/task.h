/* task.h - run a program, and emit the events that the installed bindings find in what it does. */
#ifndef QD_CAPTURE_TASK_H
#define QD_CAPTURE_TASK_H

#include "capture/counts.h"

struct qd_task {
	const char *qmgr;
	char *const *command;
	void (*note)(const char *text);

	int status; /* as waitpid(2) gave it */
	struct qd_counts totals;
	bool has_missed; /* events may have been lost before they could be counted */
};

/*
 * Fails only if the program could not be started: nothing that goes wrong later may change its
 * outcome.  It takes over the process's signals; see launch.h.
 */
int qd_task_run(struct qd_task *task, struct qd_error *error);

#endif
