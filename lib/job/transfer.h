/* transfer.h - move messages between a queue and a file, within the connection's unit of work. */
#ifndef QD_JOB_TRANSFER_H
#define QD_JOB_TRANSFER_H

#include "job/runner.h"

/* The caller fills in all but count. */
struct qd_transfer {
	const struct qd_run *run;
	struct qd_queue *queue;
	struct qd_file file;
	struct qd_framing framing;
	uint64_t count;

	/* To a file. */
	bool browses;
	unsigned get_flags;
	uint64_t before_seq; /* 0: that of the next message to come */
	uint64_t limit;      /* 0: none.  It never cuts a group. */

	/* From a file.  It holds the bytes of messages, which only happen to look like gzip or
	 * CRLF. */
	bool is_exact;

	/* If set, it chooses the queue for each record; NULL drops the record. */
	int (*route)(void *context, struct qd_bytes record, struct qd_queue **queue,
	             struct qd_error *error);
	void *context;
};

/* With QD_NO_FILE the messages are only taken.  It fills in before_seq. */
int qd_transfer_to_file(struct qd_transfer *transfer, struct qd_error *error);
int qd_transfer_from_file(struct qd_transfer *transfer, struct qd_error *error);

#endif
