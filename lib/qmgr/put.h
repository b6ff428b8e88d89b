/* put.h - the one path by which a message reaches a queue. */
#ifndef QD_QMGR_PUT_H
#define QD_QMGR_PUT_H

#include "format/descriptor.h"
#include "qmgr/connection.h"
#include "qmgr/numbering.h"

/* The MQRO_ bits for exception, expiry, COD, COA, NAN and PAN. */
#define QD_REPORT_REQUESTS 0x7e03f03

/* What a handle keeps from one put to the next.  All zeros is ready for use. */
struct qd_writer {
	struct qd_buffer runs;    /* the present call's messages, by descriptor */
	struct qd_buffer encoded; /* their descriptors and properties */
	struct qd_descriptor_memo memo;

	/* A generated id is these random bytes, then the count in big-endian order. */
	uint8_t id_prefix[QD_ID_BYTES - sizeof(uint64_t)];
	uint64_t id_count;
	bool is_seeded;

	int64_t context_time_ms; /* that the last put gave its messages */
	struct qd_numbering numbering;
	struct qd_numbering committed_numbering;
};

void qd_writer_free(struct qd_writer *writer);

struct qd_put_request {
	struct qd_unit *unit; /* it is not committed */
	struct qd_message *messages;
	size_t count;
	struct qd_put_options options;
	struct qd_bytes name;     /* to file the messages under, on an internal queue */
	struct qd_writer *writer; /* NULL: the handle's own */
};

/* As qd_put_batch, whatever the handle was opened for. */
int qd_put_into(struct qd_queue *queue, const struct qd_put_request *request,
                struct qd_error *error);

/* ---- The same steps one by one, for a put to several queues ---- */

/* Generates the ids that the request asks for, and writes them back. */
int qd_put_identify(struct qd_queue *queue, const struct qd_put_request *request,
                    struct qd_error *error);

/* Fills in what the descriptor leaves to the queue, and the context unless flags keep it. */
void qd_put_resolve(struct qd_queue *queue, unsigned flags, int64_t now_ms,
                    struct qd_descriptor *descriptor);

/* When a message that is put now expires, under CAPEXPRY. */
int64_t qd_put_capped_expiry(const struct qd_queue *queue, int64_t now_ms, int64_t expires_ms);

/* Refuses what is wrong with the messages themselves. */
int qd_put_check(struct qd_queue *queue, const struct qd_put_request *request,
                 struct qd_error *error);

/* Against the queue's MAXMSGL alone. */
int qd_put_check_length(const struct qd_queue *queue, const struct qd_message *message,
                        struct qd_error *error);

/* Takes room for the request's count, or fails for what is wrong with the queue. */
int qd_put_reserve(struct qd_queue *queue, const struct qd_put_request *request,
                   struct qd_error *error);

/* After QD_RC_Q_FULL: takes room for as many as fit, and returns that number. */
size_t qd_put_reserve_most(struct qd_queue *queue, const struct qd_put_request *request);

/* Puts checked messages into room that was taken.  Only memory or the store can fail it. */
int qd_put_reserved(struct qd_queue *queue, const struct qd_put_request *request,
                    struct qd_error *error);

#endif
