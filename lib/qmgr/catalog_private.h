/* catalog_private.h - what the files of the catalog, and the public functions on it, share. */
#ifndef QD_QMGR_CATALOG_PRIVATE_H
#define QD_QMGR_CATALOG_PRIVATE_H

#include "qmgr/catalog.h"
#include "qmgr/catalog_entry.h"

struct qd_catalog {
	struct qd_store *store;
	struct qd_store_queue *queue; /* QD_CATALOG_QUEUE */
	struct qd_store_batch *batch;
};

/* ---- catalog.c ---- */

/* Loads the stored definition and its version.  If there is none, the version is 0. */
int qd_catalog_lookup(struct qd_catalog *catalog, struct qd_entry *entry, struct qd_error *error);

/* The same, but with none it fails with QD_RC_UNKNOWN_OBJECT_NAME and the nearest name. */
int qd_catalog_require(struct qd_catalog *catalog, struct qd_entry *entry, struct qd_error *error);

/* qd_entry_init and qd_catalog_require.  Free the entry even after a failure. */
int qd_catalog_read(struct qd_catalog *catalog, enum qd_object_type type, const char *name,
                    struct qd_entry *entry, struct qd_error *error);

/* Visits every name of a type, in no order.  One that changes meanwhile may come twice. */
typedef void qd_catalog_visitor(void *context, const char *name);
int qd_catalog_each(struct qd_catalog *catalog, const struct qd_object_class *class,
                    qd_catalog_visitor *visit, void *context, struct qd_error *error);

/* ---- catalog_change.c ---- */

enum qd_catalog_action {
	QD_CATALOG_DEFINE,
	QD_CATALOG_ALTER,
	QD_CATALOG_DELETE,
	QD_CATALOG_CLEAR,
	QD_CATALOG_SUPPLY, /* give the queue manager the initial objects that it has not had */
};

int qd_catalog_change(struct qd_catalog *catalog, enum qd_catalog_action action,
                      const struct qd_object_change *request, struct qd_error *error);

#endif
