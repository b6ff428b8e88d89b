/* topic_object.h - TOPIC objects, and what a topic inherits from those at and above it. */
#ifndef QD_QMGR_TOPIC_OBJECT_H
#define QD_QMGR_TOPIC_OBJECT_H

#include "qmgr/catalog_private.h"

/* What qd_topic_inherit adds to the attributes. */
#define QD_TOPIC_ADMIN "admin"     /* the object at exactly that topic, if there is one */
#define QD_TOPIC_BLOCKED "blocked" /* the levels of the lowest one with WILDCARD(BLOCK) */

/*
 * Makes a TOPIC entry with all that it inherits, for the levels of the topic that come before any
 * wildcard if is_pattern is set, and else for all.  Free it even after a failure.
 */
int qd_topic_inherit(struct qd_catalog *catalog, const char *topic, bool is_pattern,
                     struct qd_entry *policy, struct qd_error *error);

/* Adds the object's topic string, a slash and the string, and checks it.  Either may be empty. */
int qd_topic_join(struct qd_catalog *catalog, const char *object, const char *string,
                  struct qd_buffer *topic, struct qd_error *error);

int qd_topic_stage(struct qd_change *change, struct qd_error *error);
int qd_topic_stage_removal(struct qd_change *change, struct qd_error *error);

#endif
