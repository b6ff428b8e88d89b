/* cluster.h - the channels that a cluster calls for, and the removal of a member. */
#ifndef QD_NET_CLUSTER_H
#define QD_NET_CLUSTER_H

#include "net/channel.h"
#include "qdeck-cluster.h"

/*
 * The CLUSRCVR of this queue manager, or the sender to another member, which no object defines.
 * all are the members that it is one of.
 */
int qd_channel_of_member(struct qd_connection *connection, const struct qd_members *all,
                         const struct qd_member *member, struct qd_channel *channel,
                         struct qd_error *error);

/* Takes a queue manager out of the cluster's bucket.  One that is running puts itself back. */
int qd_cluster_remove(struct qd_connection *connection, const char *cluster, const char *qmgr,
                      struct qd_error *error);

#endif
