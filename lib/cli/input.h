/* input.h - the records of one file, of standard input or of a command's output. */
#ifndef QD_CLI_INPUT_H
#define QD_CLI_INPUT_H

#include "base/process.h"
#include "format/splitter.h"

/* Called before each read, with whether that will have to wait. */
typedef int qd_input_hook(void *context, bool will_wait, struct qd_error *error);

/* The caller fills in the splitter as splitter.h says but for read and context, and the hook. */
struct qd_input {
	struct qd_splitter splitter;
	qd_input_hook *before_read; /* may be NULL */
	void *context;

	const char *name; /* for errors */
	int file;
	bool owns_file;
	bool may_wait;
	bool has_ended;
	bool has_failed; /* in a way that the error already explains */
	struct qd_process process;
};

/* What an error calls it. */
const char *qd_input_name(const char *path);

/* Fails as opening it would, but opens nothing.  The path "-" is standard input. */
int qd_input_check_file(const char *path, struct qd_error *error);

/* Close it even after a failure.  A command's output ends well only if the command exits 0. */
int qd_input_open_file(struct qd_input *input, const char *path, struct qd_error *error);
int qd_input_open_command(struct qd_input *input, char *const command[], struct qd_error *error);

/* As qd_splitter_next.  An error names the input, and the record if that is at fault. */
int qd_input_next(struct qd_input *input, struct qd_bytes *records, size_t capacity, size_t *count,
                  struct qd_error *error);

/* Starts an error with the place of a record, counted from 1: "orders.txt: line 17: ". */
void qd_input_locate(const struct qd_input *input, uint64_t number, struct qd_error *error);

/* Adds a whole file that a person wrote, as format/text.h says. */
int qd_input_read_text(const char *path, size_t max_bytes, struct qd_buffer *lines,
                       struct qd_error *error);

/* Stops a command that is still running. */
void qd_input_close(struct qd_input *input);

#endif
