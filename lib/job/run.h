/*
 * run.h - run a job, carry on the runs that were interrupted, and list and forget runs.
 *
 * A step that fails is no failure of these functions: it shows in the condition code.  When one of
 * them fails, the run is left as a kill would leave it.
 */
#ifndef QD_JOB_RUN_H
#define QD_JOB_RUN_H

#include "job/ledger.h"

/* What the tool does for the library.  Programs and SYSOUT write to its standard output. */
struct qd_job_host {
	struct qd_connection *connection;
	bool is_verbose;
	void (*log)(const char *line);

	/* Logs the error, and returns the exit status that a tool would give for it. */
	int (*report)(const struct qd_error *error);

	/* Waits for poll(2) events, or only sleeps if the file is -1.  Fails once a signal has
	 * come. */
	int (*wait)(int file, short events, int64_t wait_ms, short *happened,
	            struct qd_error *error);
};

int qd_run_id_check(const char *id, struct qd_error *error);
int qd_run_id_make(char id[QD_RUN_ID_MAX + 1], struct qd_error *error);

/* Starts, resumes or restarts the run of that id.  restart is the name of a step, or NULL. */
int qd_job_run(const struct qd_job_host *host, const struct qd_job *job, const char *id,
               const char *restart, int *code, struct qd_error *error);

/* *code is the highest of the runs that it has carried on, or has reported that it could not. */
int qd_job_recover(const struct qd_job_host *host, struct qd_run_choice choice, int *code,
                   struct qd_error *error);

/* Adds a table or JSON lines: the runs, and if the choice has an id their steps too. */
int qd_job_list(const struct qd_job_host *host, struct qd_run_choice choice, bool as_json,
                struct qd_buffer *out, struct qd_error *error);

/* Forgets runs that ended before then.  A FAILED or interrupted one must be chosen by its id. */
int qd_job_forget(const struct qd_job_host *host, struct qd_run_choice choice, int64_t before_ms,
                  uint64_t *count, struct qd_error *error);

#endif
