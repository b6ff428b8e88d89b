/* dynamic.h - queues that an open makes from a model, and their ends. */
#ifndef QD_QMGR_DYNAMIC_H
#define QD_QMGR_DYNAMIC_H

#include "qmgr/catalog_private.h"

/* Makes a queue from the model that the handle's path names, and gives the path its name. */
int qd_dynamic_create(struct qd_queue *queue, const char *pattern, struct qd_error *error);

/* Gives a new local queue's entry the attributes of its model. */
void qd_dynamic_inherit(struct qd_entry *entry, const struct qd_entry *model);

/* Whether deleting the object makes other connections read their definitions again. */
bool qd_end_is_announced(const struct qd_entry *entry);

/* Whether the name ends as those do that are made from a pattern. */
bool qd_is_generated_name(const char *name);

/* For a handle on a temporary queue: fails with the reason if the queue's owner has gone. */
int qd_dynamic_check_owner(struct qd_queue *queue, int reason, struct qd_error *error);

/* The handle gives up its temporary queue, if it made one. */
void qd_dynamic_disown(struct qd_queue *queue);

/* Deletes the temporary queue of a handle that has stopped using it, if its owner has too. */
void qd_dynamic_leave(struct qd_queue *queue);

#endif
