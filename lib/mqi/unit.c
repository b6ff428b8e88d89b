/*
 * unit.c - MQBEGIN, MQCMIT and MQBACK, with or without a database.
 *
 * U1  An enlisted database is always in a transaction, so no statement can miss the unit of work.
 *     The transaction takes no lock until it is used.
 * U2  Only MQCMIT can commit it.  SQLite rolls back by itself after some failures, and the
 *     statements after that would otherwise commit one by one.
 */
#include "mqi/call.h"

#include "base/sqlite.h"
#include "mqi/qdeck-mqi.h"
#include "qdeck-database.h"

/* ---- The database ---- */

static int refuse_commit(void *unused)
{
	(void)unused;
	return 1;
}

static void allow_commits(const struct qd_database *database, bool allows)
{
	qd_sqlite.sqlite3_commit_hook(qd_database_handle(database), allows ? NULL : refuse_commit,
	                              NULL);
}

/* U1 and U2.  If it fails, the next MQCMIT finds no transaction and backs out. */
static void start_afresh(struct qd_database *database)
{
	struct qd_error ignored;

	qd_database_roll_back(database);
	allow_commits(database, false);
	(void)qd_sqlite_run(qd_database_handle(database), "BEGIN", &ignored);
}

static int transaction_state(const struct qd_database *database)
{
	return qd_sqlite.sqlite3_txn_state(qd_database_handle(database), NULL);
}

static bool has_lost_transaction(const struct qd_database *database)
{
	return qd_sqlite.sqlite3_get_autocommit(qd_database_handle(database));
}

static bool has_work(const struct mqi_connection *connection)
{
	const struct qd_database *database = connection->database;

	return connection->is_in_unit ||
	       (database && (has_lost_transaction(database) ||
	                     transaction_state(database) == SQLITE_TXN_WRITE));
}

void mqi_withdraw_database(struct mqi_connection *connection)
{
	if (!connection->database)
		return;
	qd_database_roll_back(connection->database);
	allow_commits(connection->database, true);
	qd_database_close(connection->database);
	connection->database = NULL;
}

static int enlist(struct mqi_call *call, sqlite3 *handle, const char *version)
{
	struct mqi_connection *connection = call->connection;
	int rc;

	if (has_work(connection))
		return qd_fail(call->error, MQRC_UOW_IN_PROGRESS,
		               "a database is enlisted or withdrawn between units of work");
	mqi_withdraw_database(connection);
	if (!handle)
		return 0;
	rc = qd_sqlite_load("a database", call->error);
	/* Each copy of SQLite has its version at an address of its own. */
	if (rc == 0 && version != qd_sqlite.sqlite3_libversion())
		rc = qd_fail(call->error, MQRC_ENVIRONMENT_ERROR,
		             "the program has its own copy of SQLite; link it with -lsqlite3");
	if (rc == 0)
		rc = qd_database_adopt(connection->connection, handle, &connection->database,
		                       call->error);
	if (rc == 0)
		start_afresh(connection->database);
	return rc;
}

void qd_mqi_enlist_from(MQHCONN hconn, struct sqlite3 *database, const char *sqlite_version,
                        PMQLONG comp_code, PMQLONG reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, hconn, comp_code, reason);

	mqi_leave(&call, rc != 0 ? rc : enlist(&call, database, sqlite_version));
}

/* ---- The verbs ---- */

/* It takes the write lock now, which a transaction that has read may be refused at once. */
static int lock_database(struct mqi_connection *connection, struct qd_error *error)
{
	struct qd_database *database = connection->database;
	int rc;

	qd_database_roll_back(database);
	/* Settling what a dead process has left needs that lock too, so no get could do it. */
	(void)qd_undecided_each(connection->connection, NULL, NULL, error);
	rc = qd_database_begin(database, error);
	if (rc != 0)
		start_afresh(database);
	return rc;
}

static int begin(struct mqi_call *call, const MQBO *given)
{
	struct mqi_connection *connection = call->connection;
	MQLONG options;
	int rc = given ? mqi_read_options(MQI_BO, given, MQBO_NONE, &options, call->error) : 0;

	if (rc != 0)
		return rc;
	if (has_work(connection))
		return qd_fail(call->error, MQRC_UOW_IN_PROGRESS,
		               "a unit of work has begun already");
	if (connection->database)
		rc = lock_database(connection, call->error);
	else
		mqi_warn(call, MQRC_NO_EXTERNAL_PARTICIPANTS,
		         "the unit of work has begun, with no database in it");
	connection->is_in_unit = rc == 0;
	return rc;
}

void MQBEGIN(MQHCONN Hconn, PMQVOID BeginOptions, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : begin(&call, BeginOptions));
}

/* A transaction that has only read needs no second phase. */
static int commit_with_database(struct mqi_connection *connection, struct qd_error *error)
{
	struct qd_database *database = connection->database;
	int rc;

	allow_commits(database, true);
	if (has_lost_transaction(database) || transaction_state(database) == SQLITE_TXN_WRITE)
		rc = qd_database_commit(database, error);
	else
		rc = qd_commit(connection->connection, error);
	start_afresh(database);
	return rc;
}

int mqi_commit(struct mqi_call *call)
{
	struct mqi_connection *connection = call->connection;
	int rc = connection->database ? commit_with_database(connection, call->error)
	                              : qd_commit(connection->connection, call->error);

	connection->is_in_unit = false;
	if (rc == 0 || rc == MQRC_CONNECTION_BROKEN)
		return rc;
	qd_error_append(call->error, "; the unit of work was backed out");
	return MQRC_BACKED_OUT;
}

void MQCMIT(MQHCONN Hconn, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : mqi_commit(&call));
}

static int back_out(struct mqi_call *call)
{
	struct mqi_connection *connection = call->connection;

	connection->is_in_unit = false;
	if (connection->database)
		start_afresh(connection->database);
	return qd_back_out(connection->connection, QD_BACK_OUT_COUNT, call->error);
}

void MQBACK(MQHCONN Hconn, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : back_out(&call));
}
