/*
 * bucket.h - a key-value bucket, as NATS's own tools know one, that keeps each key's last value.
 *
 * It is read by sequence number from its leader, with no consumer, so a reader holds nothing on the
 * servers and sees its own writes.
 */
#ifndef QD_NATS_BUCKET_H
#define QD_NATS_BUCKET_H

#include "nats/stream.h"

#ifdef QD_HAVE_LIBNATS

#define QD_NATS_BUCKET_BYTES (QD_NATS_TOKEN_BYTES + 32)

struct qd_nats_bucket {
	struct qd_nats_client *client;
	char name[QD_NATS_BUCKET_BYTES];
	uint64_t last_read; /* a sequence number */
};

struct qd_nats_item {
	const char *key;
	struct qd_bytes value; /* empty: the key has been removed */
	int64_t time_ns;       /* by the servers' clock */
};

/* Creates it if need be.  It needs no closing. */
int qd_nats_bucket_open(struct qd_nats_client *client, const char *name,
                        struct qd_nats_bucket *bucket, struct qd_error *error);

/* An empty value removes the key, which readers are told of. */
int qd_nats_bucket_write(struct qd_nats_bucket *bucket, const char *key, struct qd_bytes value,
                         struct qd_error *error);

/* Whether the key has a value, or the mark of its removal. */
int qd_nats_bucket_has(const struct qd_nats_bucket *bucket, const char *key, bool *has,
                       struct qd_error *error);

/* Visits each key that has been written since the last call, oldest first. */
typedef int qd_nats_item_visitor(void *context, const struct qd_nats_item *item,
                                 struct qd_error *error);
int qd_nats_bucket_read(struct qd_nats_bucket *bucket, qd_nats_item_visitor *visit, void *context,
                        struct qd_error *error);

#endif

#endif
