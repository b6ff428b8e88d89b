/* qdeck-database.h - units of work that include an SQLite database. */
#ifndef QDECK_DATABASE_H
#define QDECK_DATABASE_H

#include "qdeck.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct sqlite3;
struct qd_database;

/*
 * Opens or creates a database, and adds the tables qdeck_identity and qdeck_units to it.  A path of
 * NULL stands for the queue manager's own ledger.db.  Close it before its connection.
 */
int qd_database_open(struct qd_connection *connection, const char *path,
                     struct qd_database **database, struct qd_error *error);

/*
 * The same for a database that the caller has opened through the system's shared libsqlite3, and
 * that is in no transaction.  It sets PRAGMA synchronous.  Closing leaves the handle untouched.
 */
int qd_database_adopt(struct qd_connection *connection, struct sqlite3 *handle,
                      struct qd_database **database, struct qd_error *error);

/* Rolls back.  NULL is allowed. */
void qd_database_close(struct qd_database *database);

/* For the caller's statements, through the system's shared libsqlite3.  Leave COMMIT to qdeck. */
struct sqlite3 *qd_database_handle(const struct qd_database *database);

/* Takes the database's write lock and starts a transaction, unless one is open. */
int qd_database_begin(struct qd_database *database, struct qd_error *error);

/*
 * Commits the transaction and the connection's unit of work: both or neither, whatever is killed.
 * Failure is as for qd_commit.  A unit that a dead process leaves half done is settled, as its
 * database says, by the next to use one of its queues.
 */
int qd_database_commit(struct qd_database *database, struct qd_error *error);

/* Leaves the connection's unit of work as it is. */
void qd_database_roll_back(struct qd_database *database);

/*
 * A commit frees the database before its puts are in place.  Writers whose messages must keep the
 * order of their transactions take a turn before qd_database_begin, and end it after the commit.
 * It waits as for the database's own lock, and then fails with QD_RC_OBJECT_IN_USE.
 */
int qd_database_take_turn(struct qd_database *database, struct qd_error *error);
void qd_database_end_turn(struct qd_database *database);

/* A unit between the two phases of its commit.  It holds what it got, and its puts are hidden. */
struct qd_undecided {
	uint64_t id;
	int64_t time_ms;
	const char *database;
	const char *obstacle; /* why it is in doubt; NULL if a live connection is committing it */
	const char *const *queues;
	size_t queue_count;
};

/* Settles those that can be, and calls visit, if any, for the rest until it returns a reason. */
typedef int qd_undecided_visitor(void *context, const struct qd_undecided *unit,
                                 struct qd_error *error);
int qd_undecided_each(struct qd_connection *connection, qd_undecided_visitor *visit, void *context,
                      struct qd_error *error);

/* Settles a unit in doubt.  QD_RC_OUTCOME_MIXED, and no change, if its database says otherwise. */
int qd_resolve(struct qd_connection *connection, uint64_t id, bool commit, struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
