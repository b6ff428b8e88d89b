/* apply.h - bring an index up to date with its log. */
#ifndef QD_STORE_APPLY_H
#define QD_STORE_APPLY_H

#include "store/index.h"
#include "store/operation.h"

/* Records that the log now reaches end, and the journal position to await; 0 keeps the old one. */
void qd_index_extend(struct qd_index *index, uint64_t end, uint64_t position);

/*
 * Applies all that lies before the log's end.  at_hand, if not empty, is the last bytes of it.
 * With a shared index it returns QD_STALE if the turn is over first.
 */
int qd_index_catch_up(struct qd_index *index, const struct qd_log *log, struct qd_bytes at_hand,
                      struct qd_error *error);

/* The fields that link a commit at that offset to those which the index has seen. */
struct qd_commit_frame qd_index_next_commit(const struct qd_index *index, uint64_t offset,
                                            uint32_t flags);

#endif
