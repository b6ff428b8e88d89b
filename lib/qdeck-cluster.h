/*
 * qdeck-cluster.h - a queue manager's own copy of its clusters' directories; see qdeck-workload(7).
 *
 * Nothing here reaches a server: a running CLUSRCVR channel keeps the copy up to date.
 */
#ifndef QDECK_CLUSTER_H
#define QDECK_CLUSTER_H

#include "qdeck.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Where a message is addressed to, if the member that receives it is to publish it. */
#define QD_CLUSTER_PUBLICATIONS "SYSTEM.QDECK.PUBLICATIONS"

/* These are stored. */
enum qd_presence {
	QD_PRESENCE_UP,
	QD_PRESENCE_DOWN,
	QD_PRESENCE_FORMER, /* it has left, or has another channel; or this queue manager has left
	                     */
};

/* One queue manager in one cluster. */
struct qd_member {
	char cluster[QD_NAME_MAX + 1];
	char qmgr[QD_NAME_MAX + 1];
	char channel[QD_NAME_MAX + 1];
	char transmission_queue[QD_NAME_MAX + 1]; /* that leads to it; empty for this one */
	char receiver[QD_NAME_MAX + 1];           /* this one's CLUSRCVR object; empty for others */
	enum qd_presence presence;
	struct qd_bytes advert; /* valid, as qdeck-channel(5) has it */
};

/* By cluster, queue manager and channel. */
struct qd_members {
	struct qd_member *list;
	size_t count;
};

enum qd_members_flag {
	QD_MEMBERS_SELF = 1 << 0, /* with only the first notice of its advert */
	QD_MEMBERS_OTHERS = 1 << 1,
	QD_MEMBERS_FORMER = 1 << 2, /* those too */
	QD_MEMBERS_OBJECTS =
		1 << 3, /* the whole advert of this one, which reads every definition */
};

/* Free them even after a failure. */
int qd_cluster_members(struct qd_connection *connection, unsigned flags, struct qd_members *members,
                       struct qd_error *error);
void qd_members_free(struct qd_members *members);

bool qd_member_is_self(const struct qd_member *member);

/* This queue manager's place in a cluster.  If it has none, *self is NULL and the call fails. */
int qd_members_self(const struct qd_members *members, const char *cluster,
                    const struct qd_member **self, struct qd_error *error);

/* Changes whenever any of that may have. */
uint64_t qd_cluster_generation(const struct qd_connection *connection);

/* The next two commit the connection's unit of work, unless there is nothing to change. */

/* Stores another member, and defines its transmission queue.  It takes CTRL on the channel. */
int qd_cluster_learn(struct qd_connection *connection, const char *channel, struct qd_bytes advert,
                     enum qd_presence presence, struct qd_error *error);

/* Asks the other members to avoid this one, or no longer to. */
int qd_cluster_suspend(struct qd_connection *connection, const char *cluster, bool suspends,
                       struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
