/*
 * outbox.h - the table in an application's database that its changes wait in, and the triggers
 * that fill it.
 *
 * A row is one change, for one binding.  Its columns are those below, and then as many values as
 * the widest table needs: the old row's, if there is one, and then the new row's.
 */
#ifndef QD_CAPTURE_OUTBOX_H
#define QD_CAPTURE_OUTBOX_H

#include "base/sqlite.h"
#include "capture/registry.h"
#include "qdeck-database.h"

#define QD_OUTBOX "qdeck_changes"
#define QD_OUTBOX_TABLE_COLUMNS_MAX 990 /* SQLite allows the outbox 2,000 */

enum qd_outbox_column {
	QD_OUTBOX_ID,
	QD_OUTBOX_BINDING,
	QD_OUTBOX_POINT,
	QD_OUTBOX_TIME,
	QD_OUTBOX_TABLE,
	QD_OUTBOX_NAMES, /* of the table's columns; each ends with a NUL */
	QD_OUTBOX_FIRST_VALUE
};

struct qd_outbox {
	struct qd_database *database;
	const char *name; /* the last part of its path */
	void (*note)(const char *text);
};

/* Whether the binding is about a database of this name.  What others have left there is kept. */
bool qd_outbox_serves(const struct qd_outbox *outbox, const struct qd_binding *binding);

/*
 * Makes the triggers of these bindings what they and the tables now call for, and leaves those of
 * others.  It writes only if there is a difference.  *count is how many they now have.
 */
int qd_outbox_attach(const struct qd_outbox *outbox, const struct qd_bindings *bindings,
                     size_t *count, struct qd_error *error);

/* Drops all of the triggers, whoever's they are. */
int qd_outbox_detach(const struct qd_outbox *outbox, struct qd_error *error);

/* Drops the outbox, if it is empty and has no trigger. */
int qd_outbox_remove(const struct qd_outbox *outbox, struct qd_error *error);

/*
 * Adds a table's name, as the database spells it, to a list of texts.  Fails with
 * QD_RC_UNKNOWN_OBJECT_NAME unless the database has such an ordinary table.
 */
int qd_outbox_find_table(const struct qd_outbox *outbox, const char *table, struct qd_buffer *names,
                         struct qd_error *error);

/* The number in the first column of a query's first row, or 0. */
int qd_outbox_ask(const struct qd_outbox *outbox, const char *sql, int64_t *answer,
                  struct qd_error *error);

#endif
