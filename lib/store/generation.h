/* generation.h - one generation of a queue's log, live or kept, plain or gzipped, open for replay.
 */
#ifndef QD_STORE_GENERATION_H
#define QD_STORE_GENERATION_H

#include "store/history.h"
#include "store/landmarks.h"

/* It points into itself, so it must stay where it was opened.  All zeros is closed. */
struct qd_generation {
	bool is_open;
	struct qd_log log;
	char path[QD_HISTORY_PATH_BYTES];
	struct qd_log_header header; /* the live log's seal tells how it was when last seen */
	struct qd_landmarks landmarks;
	struct qd_log_reader commits;
	uint64_t offset; /* from which the next commit is looked for */
};

/*
 * Opens one in the history directory of the queue that live belongs to.  QD_RC_HISTORY_GONE if it
 * is no longer there.  An id of 0 in live stands for any.  Close a generation even after a failure.
 */
int qd_generation_open(int directory, const struct qd_history_file *file, const struct qd_log *live,
                       struct qd_generation *generation, struct qd_error *error);

/* Opens the live log as far as it is committed, which is then durable. */
int qd_generation_open_live(struct qd_store_queue *queue, struct qd_generation *generation,
                            struct qd_error *error);

/*
 * Takes in what a log that was live has gained, and says whether it may gain more.  A qd_store_wait
 * for a message after this misses nothing.
 */
int qd_generation_extend(struct qd_store_queue *queue, struct qd_generation *generation,
                         bool *is_live, struct qd_error *error);

void qd_generation_close(struct qd_generation *generation);

/* commit->offset is 0 at the end.  Its operations last until the next call on the generation. */
int qd_generation_next(struct qd_generation *generation, struct qd_commit_frame *commit,
                       struct qd_error *error);

/*
 * Moves on, past the copies too, to shortly before the first commit that is not wholly before seq
 * or before time_ns.
 */
int qd_generation_seek(struct qd_generation *generation, uint64_t seq, int64_t time_ns,
                       struct qd_error *error);

#endif
