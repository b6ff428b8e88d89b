/*
 * temporary.h - objects that end by themselves: with the connection that holds them, or at a time.
 *
 * Such an object has lapsed from that moment, and whoever meets it next deletes it.
 */
#ifndef QD_QMGR_TEMPORARY_H
#define QD_QMGR_TEMPORARY_H

#include "qmgr/catalog_private.h"

/* Holds an object, which need not exist yet.  QD_RC_OBJECT_IN_USE if it is held already. */
int qd_hold_take(struct qd_catalog *catalog, const struct qd_entry *entry, struct qd_hold **hold,
                 struct qd_error *error);

/* NULL is allowed. */
void qd_hold_release(struct qd_catalog *catalog, struct qd_hold *hold);

/* By any live connection.  True if that cannot be told. */
bool qd_is_held(struct qd_catalog *catalog, const struct qd_entry *entry);

bool qd_is_temporary(const struct qd_entry *entry);
bool qd_has_lapsed(struct qd_catalog *catalog, const struct qd_entry *entry);

/* Deletes the object if it has lapsed, and is not in use. */
void qd_delete_lapsed(struct qd_catalog *catalog, enum qd_object_type type, const char *name);

/* Deletes what has lapsed.  What cannot go yet, such as a queue in use, stays for the next. */
void qd_sweep(struct qd_catalog *catalog);

/* The same, and the logs of managed and dynamic queues that death left undefined.  It lists every
 * log. */
void qd_sweep_thoroughly(struct qd_catalog *catalog);

/* As qd_sweep, but only if the named object has lapsed. */
void qd_sweep_if_lapsed(struct qd_catalog *catalog, enum qd_object_type type, const char *name);

#endif
