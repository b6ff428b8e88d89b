/* database.h - an SQLite database that takes part in units of work, for lib/qmgr alone. */
#ifndef QD_QMGR_DATABASE_H
#define QD_QMGR_DATABASE_H

#include "base/sqlite.h"
#include "qdeck-database.h"
#include "qmgr/connection.h"

#define QD_LEDGER_FILE "ledger.db"

struct qd_database {
	struct qd_connection *connection;
	sqlite3 *handle;
	bool is_ledger;
	bool is_adopted;        /* its handle is the caller's */
	int64_t identity;       /* random, so that another file at the same path is not believed */
	struct qd_buffer owner; /* how its rows name this queue manager */
};

/* What a prepared unit says of the database that decides it. */
struct qd_database_note {
	int64_t identity;
	int64_t token;       /* random, since a restored store would use a unit's id again */
	char path[PATH_MAX]; /* empty for the ledger, which moves with its queue manager */
};

bool qd_database_note_decode(struct qd_bytes bytes, struct qd_database_note *note);

/* Where the note's database should be. */
int qd_database_locate(const struct qd_connection *connection, const struct qd_database_note *note,
                       char path[PATH_MAX], struct qd_error *error);

/* Asks the note's database whether it committed.  The answer can never change afterwards. */
int qd_database_decide(struct qd_connection *connection, const struct qd_database_note *note,
                       int64_t wait_ms, bool *committed, struct qd_error *error);

/* Runs a statement with a number as ?1 and the owner as ?2.  *result gets a row's first column. */
int qd_database_query(struct qd_database *database, const char *sql, int64_t number,
                      int64_t *result, struct qd_error *error);

#endif
