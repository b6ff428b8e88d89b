/* fanout.h - give each subscription its copies of a batch of publications, or dead-letter them. */
#ifndef QD_QMGR_FANOUT_H
#define QD_QMGR_FANOUT_H

#include "qmgr/catalog_entry.h"
#include "qmgr/copies.h"
#include "qmgr/put.h"

/* Set the connection and the policy; the rest starts as zeros. */
struct qd_fanout {
	struct qd_connection *connection;
	const struct qd_entry *policy; /* the topic's, from qd_topic_inherit */
	uint64_t generation;           /* of the store, before the subscriptions were read */
	unsigned scope;                /* the put's QD_PUT_NOT_TO_CLUSTER and QD_PUT_FROM_CLUSTER */

	struct qd_buffer routes;
	struct qd_queue *dead_letter_queue; /* opened on first use */
	struct qd_buffer fates;             /* of the planned batch, by route and message */
	struct qd_copies copies;
	struct qd_writer writer;

	bool met_lapsed; /* a subscription is waiting to be swept */
	struct qd_topic_totals totals;
};

/*
 * Adds a subscription, whose entry must outlive the route.  A managed queue that is_new is in the
 * unit that defines it, and so has a log but no definition yet.
 */
int qd_fanout_add(struct qd_fanout *fanout, const struct qd_entry *subscription, bool is_new,
                  struct qd_error *error);

/*
 * Decides the fate of every copy and takes room for it, and puts nothing.  The messages must have
 * resolved descriptors, and have passed qd_put_check.  A refusal is QD_RC_PUBLICATION_FAILURE.
 */
int qd_fanout_plan(struct qd_fanout *fanout, const struct qd_put_request *request,
                   struct qd_error *error);

/* Puts what was planned.  After a failure the unit can only be backed out. */
int qd_fanout_send(struct qd_fanout *fanout, const struct qd_put_request *request,
                   struct qd_error *error);

/* Drops the routes, and keeps the totals. */
void qd_fanout_clear(struct qd_fanout *fanout);
void qd_fanout_free(struct qd_fanout *fanout);

#endif
