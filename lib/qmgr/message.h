/* message.h - between the messages of the public interface and those of the store. */
#ifndef QD_QMGR_MESSAGE_H
#define QD_QMGR_MESSAGE_H

#include "format/descriptor.h"
#include "store/store.h"

/* A correlation or group id as the store files it: without its trailing zeros. */
static inline struct qd_bytes qd_id_key(const struct qd_id *id)
{
	struct qd_bytes key = { id->bytes, qd_id_is_set(id) ? QD_ID_BYTES : 0 };

	while (key.length > 0 && id->bytes[key.length - 1] == 0)
		key.length--;
	return key;
}

/* The memory that unpacked messages live in.  All zeros is ready for use. */
struct qd_unpacker {
	struct qd_buffer messages;    /* struct qd_message */
	struct qd_buffer descriptors; /* struct qd_descriptor */
	struct qd_buffer properties;  /* struct qd_property */
	struct qd_descriptor_memo memo;
};

/* The batch points into the stored messages, and lasts until the unpacker is used again. */
int qd_unpack(struct qd_unpacker *unpacker, const char *queue_name, const struct qd_stored *stored,
              size_t count, struct qd_batch *batch, struct qd_error *error);

void qd_unpacker_free(struct qd_unpacker *unpacker);

#endif
