/* seq_set.h - a set of sequence numbers, at a bit each where they lie close.  All zeros is empty.
 */
#ifndef QD_DLQ_SEQ_SET_H
#define QD_DLQ_SEQ_SET_H

#include "base/buffer.h"

struct qd_seq_set {
	struct qd_buffer pages; /* in order */
};

int qd_seq_set_add(struct qd_seq_set *set, uint64_t seq, struct qd_error *error);
bool qd_seq_set_has(const struct qd_seq_set *set, uint64_t seq);

static inline bool qd_seq_set_is_empty(const struct qd_seq_set *set)
{
	return set->pages.length == 0;
}

/* It is empty afterwards, and may be used again. */
void qd_seq_set_free(struct qd_seq_set *set);

#endif
