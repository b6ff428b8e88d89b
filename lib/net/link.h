/*
 * link.h - a channel's connection to the servers, and its two streams there.
 *
 * After any failure, close the link.  A build without libnats has only qd_link_ping, which fails.
 */
#ifndef QD_NET_LINK_H
#define QD_NET_LINK_H

#include "net/state.h"
#include "net/wire.h"

#define QD_LINK_WINDOW 64 /* parts in one fetch */

struct qd_link;

/* Opens a link, asks it who receives, and closes it. */
int qd_link_ping(struct qd_site site, struct qd_channel_echo *echo, struct qd_error *error);

/* Connects, and creates the streams if need be. */
int qd_link_open(struct qd_site site, struct qd_link **link, struct qd_error *error);
void qd_link_close(struct qd_link *link); /* NULL is allowed */

struct qd_nats_client *qd_link_client(const struct qd_link *link);

/* ---- Sending ---- */

/* Publishes part->bytes, a whole batch, in as many parts as it takes.  It seldom waits. */
int qd_link_send(struct qd_link *link, const struct qd_part *whole, struct qd_error *error);

/* Waits until the servers have acknowledged all that was sent, and tells a waiting receiver. */
int qd_link_flush(struct qd_link *link, struct qd_error *error);

/* The last batch whose end is the source's newest part in the stream, or lies before it; or 0. */
int qd_link_last_whole(struct qd_link *link, uint64_t source, uint64_t *number,
                       struct qd_error *error);

/* These two yield zeros if there is none. */
int qd_link_receipt(struct qd_link *link, uint64_t source, struct qd_receipt *receipt,
                    struct qd_error *error);
int qd_link_claim(struct qd_link *link, struct qd_claim *claim, struct qd_error *error);

/* ---- Receiving ---- */

/* Unless it overrules, it fails with QD_RC_CONFLICT if there has been a claim. */
int qd_link_post_claim(struct qd_link *link, const struct qd_claim *claim, bool overrules,
                       struct qd_error *error);
int qd_link_post_receipt(struct qd_link *link, uint64_t source, const struct qd_receipt *receipt,
                         struct qd_error *error);

/* The places that the stream has parts at, as its leader says. */
struct qd_link_extent {
	int64_t created_ns;
	uint64_t first;
	uint64_t end; /* after the last */
};

int qd_link_look(struct qd_link *link, struct qd_link_extent *extent, struct qd_error *error);

/* Reads count places, up to the window.  The bytes last until the next call; none: a hole. */
int qd_link_fetch(struct qd_link *link, uint64_t first, size_t count, struct qd_bytes *parts,
                  struct qd_error *error);

/* Removes all that lies before a place. */
int qd_link_trim(struct qd_link *link, uint64_t place, struct qd_error *error);

/* Sleeps until a sender has flushed, or for wait_ms.  *has_rung says which. */
int qd_link_listen(struct qd_link *link, int64_t wait_ms, bool *has_rung, struct qd_error *error);

#endif
