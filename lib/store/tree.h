/* tree.h - the two B+trees of an index.  Items go in and out by value, and begin with their key. */
#ifndef QD_STORE_TREE_H
#define QD_STORE_TREE_H

#include "store/index.h"

struct qd_key {
	uint64_t major;
	uint64_t minor;
};

/* Copies out the first item at or after key.  False if there is none, or after a fault. */
bool qd_tree_seek(struct qd_index *index, enum qd_tree tree, struct qd_key key, void *item);

/* Within a step.  Putting replaces an item with the same key; removing needs one. */
void qd_tree_put(struct qd_index *index, enum qd_tree tree, const void *item);
void qd_tree_remove(struct qd_index *index, enum qd_tree tree, struct qd_key key);

/* As a removal and a put, but with one search and no move if the item keeps its place. */
void qd_tree_replace(struct qd_index *index, enum qd_tree tree, struct qd_key key,
                     const void *item);

#endif
