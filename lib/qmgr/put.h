/* put.h - the one path by which a message reaches a queue. */
#ifndef QD_QMGR_PUT_H
#define QD_QMGR_PUT_H

#include "base/buffer.h"
#include "qmgr/connection.h"

/* What a handle keeps from one put to the next.  All zeros is ready for use. */
struct qd_writer {
	struct qd_buffer runs;    /* the present call's messages, by descriptor */
	struct qd_buffer encoded; /* their descriptors and properties */

	/* A generated id is these random bytes, then the count in big-endian order. */
	uint8_t id_prefix[QD_ID_BYTES - sizeof(uint64_t)];
	uint64_t id_count;
};

void qd_writer_free(struct qd_writer *writer);

struct qd_put_request {
	enum qd_work work; /* whose unit takes the messages; it is not committed */
	struct qd_message *messages;
	size_t count;
	struct qd_put_options options;
};

/* As qd_put_batch, whatever the handle was opened for. */
int qd_put_into(struct qd_queue *queue, const struct qd_put_request *request,
                struct qd_error *error);

#endif
