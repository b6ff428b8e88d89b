/*
 * authority.h - what the caller may do; qdeck-authority(7) has the rules.
 *
 * Each check fails with QD_RC_NOT_AUTHORIZED, and costs an administrator nothing.
 */
#ifndef QD_QMGR_AUTHORITY_H
#define QD_QMGR_AUTHORITY_H

#include "qmgr/catalog_private.h"
#include "qmgr/put.h"

/* Finds out whether the caller administers, which the others rely on. */
int qd_authorize_connect(struct qd_connection *connection, struct qd_error *error);

/* For a handle that has its flags: the one before its name is resolved, and the other after. */
int qd_authorize_open(struct qd_queue *queue, const struct qd_open_options *options,
                      struct qd_error *error);
int qd_authorize_path(struct qd_queue *queue, struct qd_error *error);

/* For what only the messages tell: their context, and where their reports would go. */
int qd_authorize_put(struct qd_queue *queue, const struct qd_put_request *request,
                     struct qd_error *error);

int qd_authorize_publish(struct qd_queue *handle, const char *topic, struct qd_error *error);

/* For a SUB entry that is about to be stored for the first time, or that is being resumed. */
int qd_authorize_subscription(struct qd_connection *connection, struct qd_entry *subscription,
                              struct qd_error *error);
#define QD_SUB_CREATOR "creator" /* the uid that it notes in a new one */

int qd_authorize_clear_topic(struct qd_connection *connection, const char *pattern,
                             struct qd_error *error);

int qd_authorize_display(struct qd_connection *connection, const struct qd_entry *entry,
                         struct qd_error *error);
int qd_authorize_change(struct qd_connection *connection, enum qd_catalog_action action,
                        const struct qd_object_change *change, struct qd_error *error);

/* For what acts on the whole queue manager, and needs this right on it. */
int qd_authorize_control(struct qd_connection *connection, const char *right,
                         struct qd_error *error);

#endif
