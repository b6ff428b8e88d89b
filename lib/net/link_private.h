/* link_private.h - what a link holds, for link.c, link_send.c and link_fetch.c alone. */
#ifndef QD_NET_LINK_PRIVATE_H
#define QD_NET_LINK_PRIVATE_H

#include "nats/stream.h"
#include "net/link.h"

#ifdef QD_HAVE_LIBNATS

#define QD_RECEIPT_STREAM "QDECK_RECEIPTS"

/* A subject, or the name of a stream. */
struct qd_subject {
	char text[QD_NATS_TOKEN_BYTES + 64];
};

struct qd_link {
	struct qd_nats_client *client;
	char token[QD_NATS_TOKEN_BYTES]; /* the channel's name */
	struct qd_subject stream;

	/* Requests are numbered, and so are the subjects of their answers. */
	natsInbox *inbox;
	natsSubscription *answers;
	uint64_t asked;

	/* A sender's. */
	struct qd_buffer part;
	size_t unacknowledged;
	size_t unacknowledged_bytes;

	/* A receiver's. */
	natsSubscription *bell;
	bool allows_direct_gets; /* a stream that an operator has made may not */
	natsMsg *fetched[QD_LINK_WINDOW];
};

/* "qdeck.KIND.CHANNEL.SOURCE" */
struct qd_subject qd_link_subject(const struct qd_link *link, const char *kind, uint64_t source);
struct qd_subject qd_link_bell(const struct qd_link *link);

/* Sends request number link->asked, and counts it. */
int qd_link_ask(struct qd_link *link, const char *subject, struct qd_bytes request,
                struct qd_error *error);

/* Asks a stream's leader for a subject's last message.  *message is NULL if there is none. */
int qd_link_last(struct qd_link *link, const char *stream, const char *subject, natsMsg **message,
                 struct qd_error *error);

void qd_link_drop_fetched(struct qd_link *link);

#endif

#endif
