/* copy.h - make the new messages that a replay puts. */
#ifndef QD_REPLAY_COPY_H
#define QD_REPLAY_COPY_H

#include "base/buffer.h"

/* On each copy: the message id of its original, as text. */
#define QD_REPLAY_ORIGINAL_PROPERTY "qdeck_replay_of"

/* All zeros is ready for use. */
struct qd_copier {
	bool clears_reply_to; /* so that no copy asks for a reply or a report */

	struct qd_buffer messages;
	struct qd_buffer parts; /* a descriptor and the text of an id, for each message */
	struct qd_buffer properties;
};

/*
 * A copy has no id yet, and lives as long from now as its original did from its put.  The copies
 * point into the originals, and last until the copier is used again.
 */
int qd_copy_batch(struct qd_copier *copier, const struct qd_batch *originals,
                  struct qd_batch *copies, struct qd_error *error);

void qd_copier_free(struct qd_copier *copier);

#endif
