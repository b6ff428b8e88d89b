/*
 * database_turn.c - keep the messages of a database's writers in the order of their transactions.
 *
 * A two-phase commit frees the database before its puts are in place, so the next writer could
 * overtake it.  A turn is a lock that lasts longer.  One who dies in a turn loses the lock but may
 * leave a prepared unit, and so a turn starts only when the database has none.
 */
#include "qmgr/database.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

#define LOCK_PREFIX QD_INTERNAL_PREFIX "TURN "
#define SETTLING_PAUSE_MS 5

struct lock_name {
	char text[sizeof(LOCK_PREFIX "0123456789abcdef")];
};

static struct lock_name lock_of(const struct qd_database *database)
{
	struct lock_name name;

	(void)snprintf(name.text, sizeof(name.text), LOCK_PREFIX "%016" PRIx64,
	               (uint64_t)database->identity);
	return name;
}

static int fail_if_ahead(void *context, const struct qd_prepared *prepared, struct qd_error *error)
{
	const struct qd_database *database = context;
	struct qd_database_note note;

	if (!qd_database_note_decode(prepared->note, &note) || note.identity != database->identity)
		return 0;
	return qd_fail(error, QD_RC_OBJECT_IN_USE,
	               "an earlier unit of work with the database is undecided; "
	               "DISPLAY CONN(*) in qadmin shows it");
}

/* Somebody else may be settling one, or still committing it. */
static int await_earlier(struct qd_database *database, int64_t deadline, struct qd_error *error)
{
	struct qd_store *store = database->connection->store;

	for (;;) {
		int rc = qd_undecided_each(database->connection, NULL, NULL, error);

		if (rc == 0)
			rc = qd_store_each_prepared(store, fail_if_ahead, database, error);
		if (rc != QD_RC_OBJECT_IN_USE || qd_deadline_left_ms(deadline) == 0)
			return rc;
		if (qd_store_pause(store, SETTLING_PAUSE_MS, error) != 0)
			return error->reason;
	}
}

int qd_database_take_turn(struct qd_database *database, struct qd_error *error)
{
	struct qd_store *store = database->connection->store;
	int64_t wait_ms = 0;
	int rc = qd_database_query(database, "PRAGMA busy_timeout", 0, &wait_ms, error);

	if (rc == 0)
		rc = qd_store_lock(store, lock_of(database).text, wait_ms, error);
	if (rc == QD_RC_OBJECT_IN_USE)
		return qd_fail(error, rc, "another writer still has the database; try again later");
	if (rc != 0)
		return rc;
	rc = await_earlier(database, qd_deadline_after(wait_ms), error);
	if (rc != 0)
		qd_database_end_turn(database);
	return rc;
}

void qd_database_end_turn(struct qd_database *database)
{
	qd_store_unlock(database->connection->store, lock_of(database).text);
}
