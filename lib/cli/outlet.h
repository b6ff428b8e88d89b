/* outlet.h - write to a file, pipe, socket or terminal, and learn when the bytes have arrived. */
#ifndef QD_CLI_OUTLET_H
#define QD_CLI_OUTLET_H

#include "base/buffer.h"

enum qd_outlet_kind {
	QD_OUTLET_FILE,
	QD_OUTLET_PIPE,
	QD_OUTLET_SOCKET,
	QD_OUTLET_TERMINAL,
	QD_OUTLET_DEVICE, /* such as /dev/null: written is arrived */
};

struct qd_outlet {
	int file;
	const char *name; /* for errors: "standard output" */
	enum qd_outlet_kind kind;
	bool is_prepared; /* a pipe has been widened, or a file's name synced */
	bool is_broken;   /* its reader has gone away */
};

int qd_outlet_open(struct qd_outlet *outlet, int file, const char *name, struct qd_error *error);

/* Writes all of it.  Like the next, it fails with QD_RC_INTERRUPTED if a signal ends a wait. */
int qd_outlet_write(struct qd_outlet *outlet, struct qd_bytes bytes, struct qd_error *error);

/* Returns once all that was written is synced, read out of the pipe, acknowledged or sent. */
int qd_outlet_await(struct qd_outlet *outlet, struct qd_error *error);

/* Writes a report to standard output.  If its reader has gone, the tool ends as cat(1) would. */
int qd_cli_print(const struct qd_buffer *text, struct qd_error *error);

#endif
