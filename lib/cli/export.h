/* export.h - read back, with their seqs and times, the messages of a jsonl or unload file. */
#ifndef QD_CLI_EXPORT_H
#define QD_CLI_EXPORT_H

#include "cli/input.h"
#include "format/loader.h"

#define QD_EXPORT_BATCH 128

/* All zeros but for needs_times is ready to open. */
struct qd_export {
	bool needs_times;  /* refuse a message that has neither commit_time nor put_time */
	uint64_t identity; /* a hash of the first message's line */

	struct qd_input input;
	struct qd_bytes lines[QD_EXPORT_BATCH];
	size_t line_count;
	size_t lines_used;
	uint64_t places_used;
	uint64_t message_count;
	struct qd_descriptor defaults;
	struct qd_loader readers[QD_EXPORT_BATCH]; /* each holds one message's memory */
	struct qd_message messages[QD_EXPORT_BATCH];
};

/* The path "-" is standard input.  Close it even after a failure. */
int qd_export_open(struct qd_export *export, const char *path, struct qd_error *error);

/*
 * Yields the next messages, or fails with QD_RC_NO_MSG_AVAILABLE.  A missing seq is the message's
 * number in the file, and a missing commit time its put time.
 */
int qd_export_read(void *context, struct qd_batch *batch, struct qd_error *error);

void qd_export_close(struct qd_export *export);

#endif
