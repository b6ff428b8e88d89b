/* topic_tree.h - find the subscriptions that match a topic, and touch no others. */
#ifndef QD_QMGR_TOPIC_TREE_H
#define QD_QMGR_TOPIC_TREE_H

#include "qmgr/catalog_private.h"

/* Enters or removes, in the change's unit, one subscription that is filed under the pattern. */
int qd_tree_stage(struct qd_change *change, const char *pattern, bool adding,
                  struct qd_error *error);

/* Fills found with their entries, by name.  Free it with qd_entries_free. */
int qd_tree_match(struct qd_catalog *catalog, const char *topic, struct qd_buffer *found,
                  struct qd_error *error);

#endif
