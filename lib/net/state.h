/*
 * state.h - what a queue manager remembers of a channel, in records, and who is running it.
 *
 * A write is added to the connection's unit of work.  What has never been written reads as zeros.
 */
#ifndef QD_NET_STATE_H
#define QD_NET_STATE_H

#include "net/channel.h"

/* Written only by whoever holds the channel. */
struct qd_channel_state {
	struct qd_channel_status status; /* but for its condition and what waits */
	uint64_t resets;                 /* those that have been obeyed */
	uint64_t identity;               /* a sender's source, or the id in a receiver's claim */

	/* A sender's batches: first - 1 <= confirmed <= sent <= last.  Those past confirmed are
	 * kept. */
	uint64_t first; /* of its source */
	uint64_t confirmed;
	uint64_t confirmed_id;
	uint64_t sent; /* the servers have acknowledged it */
	uint64_t last;
	uint64_t last_id;
	uint64_t round;
};

/* Written by commands, and obeyed by whoever holds the channel. */
struct qd_channel_orders {
	uint64_t is_stopped;
	uint64_t starts; /* these three count the commands */
	uint64_t stops;
	uint64_t resets;
	uint64_t sequence; /* given with the last reset */
};

/* How far a receiver has got with one source. */
struct qd_position {
	uint64_t number; /* of the last whole batch */
	uint64_t id;
	uint64_t begun_id; /* of the next, if some of it has been delivered */
	uint64_t begun_count;
};

/* A channel on a queue manager. */
struct qd_site {
	struct qd_connection *connection;
	const struct qd_channel *channel;
};

int qd_state_read(struct qd_site site, struct qd_channel_state *state, struct qd_error *error);
int qd_state_write(struct qd_site site, const struct qd_channel_state *state,
                   struct qd_error *error);

int qd_orders_read(struct qd_site site, struct qd_channel_orders *orders, struct qd_error *error);

/* Adds the counts in change to the orders, and commits.  A start or a stop also sets is_stopped. */
int qd_orders_give(struct qd_site site, const struct qd_channel_orders *change,
                   struct qd_error *error);

int qd_position_read(struct qd_site site, uint64_t source, struct qd_position *position,
                     struct qd_error *error);
int qd_position_write(struct qd_site site, uint64_t source, const struct qd_position *position,
                      struct qd_error *error);

/* Until qd_site_release or death.  QD_RC_OBJECT_IN_USE if another connection holds the channel. */
int qd_site_hold(struct qd_site site, struct qd_error *error);
void qd_site_release(struct qd_site site);
int qd_site_is_held(struct qd_site site, bool *is_held, struct qd_error *error);

/* A random number that is not 0. */
int qd_fresh_id(uint64_t *id, struct qd_error *error);

/* Has the sender begin a new source at its first unconfirmed batch. */
int qd_state_start_afresh(struct qd_channel_state *state, struct qd_error *error);

#endif
