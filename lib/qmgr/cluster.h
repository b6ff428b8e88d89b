/* cluster.h - what the files that know of clusters share, and offer to the rest of lib/qmgr. */
#ifndef QD_QMGR_CLUSTER_H
#define QD_QMGR_CLUSTER_H

#include "format/advert.h"
#include "qdeck-cluster.h"
#include "qmgr/catalog_private.h"
#include "qmgr/connection.h"

/* ---- cluster_self.c ---- */

/* What the catalog files a CLUSRCVR under, if it names any cluster. */
#define QD_FILED_AS_JOINING "joins"

/* Whether the object has a CLUSTER or a CLUSNL. */
bool qd_entry_is_clustered(const struct qd_entry *entry);

/* Whether either names this cluster. */
int qd_entry_is_in(struct qd_catalog *catalog, const struct qd_entry *entry, const char *cluster,
                   bool *is_in, struct qd_error *error);

/* Adds a struct qd_member for each cluster of each CLUSRCVR. */
int qd_cluster_selves(struct qd_connection *connection, struct qd_buffer *members,
                      struct qd_error *error);

/* Adds those of the entry's attributes that the list, with blanks between, names. */
void qd_notice_copy(struct qd_buffer *advert, const struct qd_entry *entry, const char *keywords);

/* ---- cluster_advert.c ---- */

/* Adds the queues, topics and subscriptions to the advert of self, which is one of all. */
int qd_cluster_advertise(struct qd_connection *connection, const struct qd_members *all,
                         struct qd_member *self, struct qd_error *error);

/* Adds the notice of a queue. */
void qd_advertise_queue(struct qd_buffer *advert, const struct qd_entry *entry);

/* ---- cluster_directory.c ---- */

/* Takes a copy of a valid advert, and fills in what it says.  NULL if memory has run out. */
struct qd_member *qd_member_add(struct qd_buffer *members, struct qd_bytes advert);

/* Ends the user's unit as rc says.  A commit has every handle resolve its name again. */
int qd_cluster_commit(struct qd_connection *connection, int rc, struct qd_error *error);

/* Goes through the notices of some members.  Set members; the rest starts as zeros. */
struct qd_notices {
	const struct qd_members *members;
	const struct qd_member *member; /* whose notice it is */
	struct qd_notice notice;
	struct qd_bytes rest;
	size_t next;
};

/* Steps to the next of a type, or of any if that is NULL; false after the last. */
bool qd_notices_next(struct qd_notices *notices, const char *type);

/* ---- cluster_topic.c ---- */

/*
 * Takes in another member's TOPIC that has exactly this string, if there is one: its CLUSTER, and
 * the attributes that it does not leave to its parent.
 */
void qd_cluster_topic_inherit(const struct qd_members *others, struct qd_bytes topic,
                              struct qd_entry *policy);

/* Adds the string of another member's TOPIC.  False, and error is untouched, if none has one. */
bool qd_cluster_topic_string(struct qd_connection *connection, const char *object,
                             struct qd_buffer *topic);

/* Adds a SUB entry for each other member that is to have the topic's publications. */
int qd_cluster_subscribers(struct qd_connection *connection, const char *topic,
                           const struct qd_entry *policy, struct qd_buffer *subscriptions,
                           struct qd_error *error);

#endif
