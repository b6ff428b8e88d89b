/* functions.h - read the functions in CSQUTIL's SYSIN. */
#ifndef QD_JOB_FUNCTIONS_H
#define QD_JOB_FUNCTIONS_H

#include "job/job.h"
#include "mqsc/mqsc.h"

enum qd_function_verb {
	QD_FUNCTION_COMMAND,
	QD_FUNCTION_COPY,
	QD_FUNCTION_LOAD,
	QD_FUNCTION_EMPTY,
};

enum qd_function_failure {
	QD_FAILURE_IGNORE,
	QD_FAILURE_CONTINUE,
	QD_FAILURE_STOP,
};

/* A name that is not given is empty. */
struct qd_function {
	enum qd_function_verb verb;
	size_t line;
	const struct qd_dd *dd; /* NULL for EMPTY */
	char queue[QD_NAME_MAX + 1];

	enum qd_function_failure failure;
	char qmgr[QD_NAME_MAX + 1];
	const struct qd_dd *made; /* or NULL */
	enum qd_mqsc_making making;

	char from_queue[QD_NAME_MAX + 1];
	uint64_t skip_count;
	uint64_t count; /* UINT64_MAX: all */
};

const char *qd_function_name(enum qd_function_verb verb);

typedef void qd_function_complainer(void *context, size_t line, const struct qd_error *error);

/* Adds a struct qd_function for each, and returns how many it has complained of. */
size_t qd_functions_read(const struct qd_job_step *step, struct qd_bytes text,
                         struct qd_buffer *functions, qd_function_complainer *complain,
                         void *context);

/* Hands a session the commands in a text, whose lines may be cards; with stops, up to a failure. */
void qd_functions_run_mqsc(struct qd_mqsc_session *session, struct qd_bytes text, bool stops);

#endif
