/* copies.h - copies of a batch's messages, with descriptors that can be changed. */
#ifndef QD_QMGR_COPIES_H
#define QD_QMGR_COPIES_H

#include "base/buffer.h"

/* All zeros is ready for qd_copies_start. */
struct qd_copies {
	struct qd_message *messages;
	size_t count;

	/* Neighbours that shared a descriptor share its copy. */
	struct qd_descriptor *descriptors;
	size_t descriptor_count;

	const struct qd_descriptor *last_original;
	struct qd_buffer message_room;
	struct qd_buffer descriptor_room;
};

/* Empties it, and makes room for any of these messages to be added in their order. */
int qd_copies_start(struct qd_copies *copies, const struct qd_message *messages, size_t count,
                    struct qd_error *error);

/* Returns the copy, which always has a descriptor.  Bodies and properties are not copied. */
struct qd_message *qd_copies_add(struct qd_copies *copies, const struct qd_message *message);

void qd_copies_free(struct qd_copies *copies);

#endif
