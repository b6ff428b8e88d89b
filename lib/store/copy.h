/* copy.h - write a queue's survivors into the next generation of its log, while work goes on. */
#ifndef QD_STORE_COPY_H
#define QD_STORE_COPY_H

#include "store/messages.h"
#include "store/queue.h"

struct qd_copy {
	struct qd_store_queue *queue;
	struct qd_log log; /* these two are the new ones */
	struct qd_index index;
	bool may_spend;
	bool is_locked; /* the caller holds the commit lock */

	uint64_t next_seq; /* messages before this have been copied */
	uint64_t offset;   /* and what the old log did to them before this */

	struct qd_encoder encoder;
	struct qd_log_reader reader;
	struct qd_decoder decoder;
	uint64_t frame; /* the one in the decoder */
};

/* For the queue's keeper.  End it whether or not this succeeds. */
int qd_copy_begin(struct qd_store_queue *queue, struct qd_copy *copy, struct qd_error *error);

/* Copies all that has happened since the last pass.  One under the lock leaves nothing out. */
int qd_copy_pass(struct qd_copy *copy, struct qd_error *error);

/* In place of passes, for a repair: add each run from the decoder of its frame, then flush. */
int qd_copy_run(struct qd_copy *copy, const struct qd_run *run, struct qd_decoder *decoder,
                struct qd_error *error);
int qd_copy_flush(struct qd_copy *copy, uint64_t next_seq, struct qd_error *error);

/* Removes the new files too, unless they are to be kept. */
void qd_copy_end(struct qd_copy *copy, bool keep_files);

#endif
