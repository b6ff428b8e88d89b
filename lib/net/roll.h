/* roll.h - one cluster's bucket on the servers, and what it has said of each member. */
#ifndef QD_NET_ROLL_H
#define QD_NET_ROLL_H

#include "base/buffer.h"
#include "nats/bucket.h"
#include "qdeck-cluster.h"

#ifdef QD_HAVE_LIBNATS

struct qd_peer {
	char token[QD_NATS_TOKEN_BYTES]; /* its queue manager's name */
	struct qd_buffer advert;         /* empty if it has none that is valid */
	bool is_removed;
	int64_t alive_until_ns; /* by the servers' clock */
	enum qd_presence presence;
};

struct qd_roll {
	char cluster[QD_NAME_MAX + 1];
	struct qd_nats_bucket bucket;
	struct qd_buffer peers; /* this queue manager too */
	int64_t newest_ns;      /* the time of the last write that has been read */
	bool has_changed;       /* an advert or a presence has; the caller clears it */
	bool has_met_nonsense;  /* likewise */
};

/* Free it even after a failure. */
int qd_roll_open(struct qd_nats_client *client, const char *cluster, struct qd_roll *roll,
                 struct qd_error *error);
void qd_roll_free(struct qd_roll *roll);

/* Brings the peers up to date. */
int qd_roll_read(struct qd_roll *roll, struct qd_error *error);

/*
 * A bucket that is emptied or made anew does not say so.  If it lacks the advert that this member
 * has written, all that has been read is forgotten.
 */
int qd_roll_verify(struct qd_roll *roll, const char *qmgr, struct qd_error *error);

/* NULL if the bucket has said nothing of it.  Valid until the next read. */
const struct qd_peer *qd_roll_find(const struct qd_roll *roll, const char *qmgr);

/* An empty advert removes the member. */
int qd_roll_advertise(struct qd_roll *roll, const char *qmgr, struct qd_bytes advert,
                      struct qd_error *error);

/* Says that the member is to count as up for so long; 0: that it is down. */
int qd_roll_pulse(struct qd_roll *roll, const char *qmgr, int64_t seconds, struct qd_error *error);

#endif

#endif
