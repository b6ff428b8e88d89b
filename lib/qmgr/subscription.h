/* subscription.h - SUB objects: the rules of their definitions, and what they match. */
#ifndef QD_QMGR_SUBSCRIPTION_H
#define QD_QMGR_SUBSCRIPTION_H

#include "qmgr/catalog_private.h"

/* A subscription's TOPICOBJ's string and its TOPICSTR, joined. */
#define QD_SUB_PATTERN "PATTERN"

#define QD_MANAGED_PREFIX "SYSTEM.MANAGED."

/* The prefix, which must leave room, and random hexadecimal digits. */
int qd_unique_name(const char *prefix, char name[QD_NAME_MAX + 1], struct qd_error *error);

/* policy is the topic's, from qd_topic_inherit. */
bool qd_subscription_matches(const struct qd_entry *subscription, const char *topic,
                             const struct qd_entry *policy);

/* Its DESTCORL; zeros if it has none. */
int qd_subscription_correl_id(const struct qd_entry *subscription, struct qd_id *id,
                              struct qd_error *error);

int qd_subscription_stage(struct qd_change *change, struct qd_error *error);
int qd_subscription_stage_removal(struct qd_change *change, struct qd_error *error);

/* Whether it is the managed queue of a subscription that the connection holds. */
bool qd_subscribes_through(const struct qd_connection *connection, const char *queue);

int qd_fail_subscription_in_use(const char *name, struct qd_error *error);

#endif
