/* catalog_private.h - what the files of the catalog, and the public functions on it, share. */
#ifndef QD_QMGR_CATALOG_PRIVATE_H
#define QD_QMGR_CATALOG_PRIVATE_H

#include "qmgr/catalog.h"
#include "qmgr/catalog_entry.h"

/* The changes that wait for qd_object_flush. */
struct qd_pending {
	struct qd_unit *unit;
	struct qd_buffer locks; /* their names, each ended by a NUL */
	struct qd_buffer logs;  /* likewise, of the queues whose logs are still to be made */
	size_t count;
	bool last_is_only_read;
	struct qd_error failure;
};

struct qd_catalog {
	struct qd_connection *connection;
	struct qd_store *store;
	struct qd_store_queue *queue; /* QD_CATALOG_QUEUE */
	struct qd_store_batch *batch;
	struct qd_pending pending;
	struct qd_hold *holds;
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

/* ---- catalog_index.c ---- */

/* Gives a definition's message the keys that the next two find it by.  One points into scratch. */
void qd_catalog_index(const struct qd_entry *entry, struct qd_buffer *scratch,
                      struct qd_stored *message);

/* Each adds to found, an array of struct qd_entry, or after a failure frees it. */
int qd_catalog_filed(struct qd_catalog *catalog, enum qd_object_type type, struct qd_bytes text,
                     struct qd_buffer *found, struct qd_error *error);
int qd_catalog_temporary(struct qd_catalog *catalog, enum qd_object_type type,
                         struct qd_buffer *found, struct qd_error *error);
void qd_entries_free(struct qd_buffer *entries);

int qd_catalog_has_authrecs(struct qd_catalog *catalog, bool *has_any, struct qd_error *error);

/* ---- catalog_pending.c ---- */

/* Locks the entry's name until the pending unit commits. */
int qd_pending_lock(struct qd_catalog *catalog, const struct qd_entry *entry, bool only_to_read,
                    struct qd_error *error);

/* Has the log of a queue whose name is locked made before the pending unit commits. */
int qd_pending_add_log(struct qd_catalog *catalog, const char *name, struct qd_error *error);
void qd_pending_commit(struct qd_catalog *catalog);

/* ---- object.c ---- */

/* Gives the entry the values that are shown but not stored. */
int qd_entry_derive(struct qd_entry *entry, struct qd_connection *connection, unsigned flags,
                    struct qd_error *error);

/* flags are those of qd_object_read.  False for a lack of memory; free the object all the same. */
bool qd_entry_export(const struct qd_entry *entry, unsigned flags, struct qd_object *object);

struct qd_listing {
	const char *pattern;
	struct qd_buffer names; /* of char * */
};

qd_catalog_visitor qd_listing_offer;

/* Hands over the names, sorted, unless rc or a lack of memory says that some are missing. */
int qd_listing_end(struct qd_listing *listing, int rc, struct qd_names *names,
                   struct qd_error *error);

/* ---- catalog_change.c ---- */

/* Beside the public flags of a change. */
enum qd_private_change_flag {
	QD_CHANGE_IF_LAPSED = 1 << 16,     /* delete: only if it has lapsed */
	QD_CHANGE_WHILE_HELD = 1 << 17,    /* define: it lapses when no connection holds it */
	QD_CHANGE_BY_SUBSCRIBER = 1 << 18, /* define: SUBTYPE(API) */
	QD_CHANGE_NO_RETAINED = 1 << 19,   /* define: send it no retained publications */
	QD_CHANGE_SUPPLY_AGAIN = 1 << 20,  /* supply: those that it has had, too */
	QD_CHANGE_UNSTAMPED = 1 << 23,     /* alter: ALTDATE and ALTTIME stay as they are */
	QD_CHANGE_FROM_MODEL = 1 << 24,    /* define: like names a model queue */
	QD_CHANGE_UNANNOUNCED = 1 << 25,   /* define: nobody need read definitions again */
};

enum qd_property_control qd_property_control_of(const struct qd_entry *entry);

struct qd_change {
	struct qd_catalog *catalog;
	const struct qd_object_change *request;
	struct qd_entry entry;
	struct qd_entry before; /* as stored, for a type that has rules of its own */
	struct qd_unit *unit;
	struct qd_store_queue *log; /* of the object, if the change had to open it */
};

/* Adds the storing of a definition to the change's unit. */
int qd_change_stage(struct qd_change *change, struct qd_entry *entry, struct qd_error *error);

/* The lock that a change of the entry holds, spelled in scratch. */
const char *qd_catalog_lock_name(const struct qd_entry *entry, struct qd_buffer *scratch);

/* Gives back the space of old definitions, if that is due. */
void qd_catalog_tidy(struct qd_catalog *catalog);

enum qd_catalog_action {
	QD_CATALOG_DEFINE,
	QD_CATALOG_ALTER,
	QD_CATALOG_DELETE,
	QD_CATALOG_CLEAR,
	QD_CATALOG_SUPPLY, /* give the queue manager the initial objects that it has not had */
};

int qd_catalog_change(struct qd_catalog *catalog, enum qd_catalog_action action,
                      const struct qd_object_change *request, struct qd_error *error);

/* ---- event_config.c ---- */

/* Adds the configuration event of a change that has been staged, if there is to be one. */
void qd_change_announce(struct qd_change *change, bool is_deletion);

#endif
