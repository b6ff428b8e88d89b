/*
 * command.h - the handler that runs a command, with no shell, for each attempt.
 *
 * Exit status 0 is done, 65 rejected and 75 later.  Any other end is a failure.
 *
 *	options.handler = qd_command_handle;
 *	options.handler_context = &command;
 */
#ifndef QD_WORK_COMMAND_H
#define QD_WORK_COMMAND_H

#include "format/framing.h"
#include "work/work.h"

/* Of all that one run of a command may write for another queue. */
#define QD_COMMAND_OUTPUT_MAX (640 * QD_MIB)

/* The caller fills in all but the last member, which starts as zeros. */
struct qd_command {
	char *const *arguments;
	const char *name;   /* in the cause of a failure; NULL: its first argument */
	int64_t timeout_ms; /* 0: no limit */
	void (*relay_errors)(struct qd_bytes bytes);

	/* Of its input and output.  NULL: it reads one bare body, and writes one. */
	const struct qd_framing *framing;

	const char *to;  /* the queue that its output is put on; NULL: it shares our output */
	int64_t wait_ms; /* for room there */

	bool replies; /* instead, its output goes to each message's reply-to queue */
	void (*note)(const char *text); /* told of a reply that is refused there */

	struct qd_queue *targets[QD_WORKERS_MAX]; /* each closes with its worker's connection */
};

/* Adds the batch as a command would read it.  QD_RC_BAD_DATA if the format cannot carry it. */
int qd_command_frame(const struct qd_framing *framing, const struct qd_batch *batch,
                     struct qd_buffer *input, struct qd_error *error);

int qd_command_handle(void *context, struct qd_attempt *attempt, struct qd_error *error);

#endif
