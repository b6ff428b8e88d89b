/*
 * database.c - open the ledger or a user's database, and ask one what became of a unit.
 *
 * D1  A database's identity is durable before any unit names it.
 * D2  Deciding commits a write of its own.  That syncs a commit whose process died before it could,
 *     and overwrites one that only a later recovery would have brought to light.
 * D3  Deciding creates nothing: a new, empty database would say that nothing was committed.
 */
#include "qmgr/database.h"

#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define NEW_LEDGER_FILE ".ledger.new"
#define LEDGER_LOCK QD_INTERNAL_PREFIX "LEDGER"

/* Audit trails arrive by the million, and those who read them must not hold up a commit. */
static const char ledger_settings[] = "PRAGMA page_size = 16384;"
				      "PRAGMA journal_mode = WAL;";

static const char enrolment[] =
	"BEGIN IMMEDIATE;"
	"CREATE TABLE IF NOT EXISTS qdeck_identity (identity INTEGER NOT NULL,"
	" decisions INTEGER NOT NULL);"
	"CREATE TABLE IF NOT EXISTS qdeck_units (token INTEGER PRIMARY KEY, qmgr TEXT NOT NULL);"
	"INSERT INTO qdeck_identity SELECT random() | 1, 0"
	" WHERE NOT EXISTS (SELECT 1 FROM qdeck_identity);"
	"COMMIT";

int qd_database_query(struct qd_database *database, const char *sql, int64_t number,
                      int64_t *result, struct qd_error *error)
{
	sqlite3_stmt *statement;
	int rc = qd_sqlite_prepare(database->handle, sql, &statement, error);
	int code;

	if (rc != 0)
		return rc;
	/* These fail only for a parameter that the statement does not have. */
	(void)qd_sqlite.sqlite3_bind_int64(statement, 1, number);
	(void)qd_sqlite_bind_text(statement, 2, qd_buffer_bytes(&database->owner));
	code = qd_sqlite.sqlite3_step(statement);
	if (result)
		*result = code == SQLITE_ROW ? qd_sqlite.sqlite3_column_int64(statement, 0) : 0;
	if (code != SQLITE_ROW && code != SQLITE_DONE)
		rc = qd_sqlite_fail(database->handle, error);
	qd_sqlite.sqlite3_finalize(statement);
	return rc;
}

/* ---- The ledger's files ---- */

static int ledger_path(const struct qd_connection *connection, const char *suffix,
                       char path[PATH_MAX], struct qd_error *error)
{
	const char *directory = qd_qmgr_directory(connection);

	if (snprintf(path, PATH_MAX, "%s/" QD_LEDGER_FILE "%s", directory, suffix) >= PATH_MAX)
		return qd_fail(error, QD_RC_USAGE, "the path of the ledger is too long");
	return 0;
}

/* SQLite would take the mode from the umask.  To it an empty file is an empty database. */
static int create_ledger(const struct qd_connection *connection, struct qd_error *error)
{
	int directory = qd_os_open(AT_FDCWD, qd_qmgr_directory(connection), O_RDONLY | O_DIRECTORY);
	int file = -1;
	int rc = 0;

	if (directory >= 0) {
		(void)qd_os_unlink(directory, NEW_LEDGER_FILE);
		file = qd_os_create(directory, NEW_LEDGER_FILE);
		qd_os_close(file);
	}
	if (file < 0 || qd_os_rename(directory, NEW_LEDGER_FILE, QD_LEDGER_FILE) < 0 ||
	    qd_os_sync_directory(directory) < 0) {
		rc = errno == EACCES ? QD_RC_NOT_AUTHORIZED : QD_RC_RESOURCE_PROBLEM;
		qd_error_set_errno(error, rc, "cannot create %s/" QD_LEDGER_FILE,
		                   qd_qmgr_directory(connection));
	}
	qd_os_close(directory);
	return rc;
}

/* SQLite gives its side files the ledger's mode, but the group of whoever makes them. */
static void share_side_files(const struct qd_connection *connection)
{
	static const char suffixes[][8] = { "-wal", "-shm" };
	struct qd_error ignored;
	struct stat directory;
	char path[PATH_MAX];

	if (stat(qd_qmgr_directory(connection), &directory) < 0)
		return;
	for (size_t i = 0; i < QD_COUNT_OF(suffixes); i++)
		if (ledger_path(connection, suffixes[i], path, &ignored) != 0 ||
		    lchown(path, (uid_t)-1, directory.st_gid) < 0)
			return;
}

/* ---- Opening ---- */

/* With anything less, a commit under a rollback journal can be undone by a power cut. */
static int make_durable(struct qd_database *database, struct qd_error *error)
{
	return qd_sqlite_run(database->handle, "PRAGMA synchronous = EXTRA", error);
}

static int open_file(struct qd_database *database, const char *path, int flags, int64_t wait_ms,
                     struct qd_error *error)
{
	int rc = qd_sqlite_open(path, SQLITE_OPEN_READWRITE | flags, "a database",
	                        &database->handle, error);

	if (rc != 0)
		return rc;
	qd_sqlite.sqlite3_busy_timeout(database->handle, (int)QD_MIN(wait_ms, INT_MAX));
	return make_durable(database, error);
}

/* It is 0 in a database that has never taken part. */
static int read_identity(struct qd_database *database, struct qd_error *error)
{
	int64_t has_table;
	int rc = qd_database_query(database,
	                           "SELECT 1 FROM sqlite_master WHERE name = 'qdeck_identity'", 0,
	                           &has_table, error);

	if (database->is_ledger)
		share_side_files(database->connection);
	if (rc != 0 || !has_table)
		return rc;
	return qd_database_query(database, "SELECT identity FROM qdeck_identity", 0,
	                         &database->identity, error);
}

/* D1 */
static int enrol(struct qd_database *database, const char *path, struct qd_error *error)
{
	int rc;

	if (qd_sqlite.sqlite3_db_filename(database->handle, "main")[0] == '\0')
		return qd_fail(error, QD_RC_USAGE, "'%s' is not a database that outlives a crash",
		               path);
	rc = read_identity(database, error);
	if (rc != 0 || database->identity != 0)
		return rc;
	if (database->is_ledger)
		rc = qd_sqlite_run(database->handle, ledger_settings, error);
	if (rc == 0)
		rc = qd_sqlite_run(database->handle, enrolment, error);
	return rc != 0 ? rc : read_identity(database, error);
}

static int open_enrolled(struct qd_database *database, const char *path, struct qd_error *error)
{
	int rc = open_file(database, path, database->is_ledger ? 0 : SQLITE_OPEN_CREATE,
	                   qd_store_patience_ms(database->connection->store), error);

	return rc != 0 ? rc : enrol(database, path, error);
}

static int adopt(struct qd_database *database, struct qd_error *error)
{
	int64_t is_unsafe = 0;
	int rc = qd_sqlite_load("a database", error);

	if (rc == 0 && !qd_sqlite.sqlite3_get_autocommit(database->handle))
		return qd_fail(error, QD_RC_UOW_IN_PROGRESS, "the database is in a transaction");
	if (rc == 0)
		rc = qd_database_query(database,
		                       "SELECT journal_mode IN ('off', 'memory')"
		                       " FROM pragma_journal_mode",
		                       0, &is_unsafe, error);
	if (rc == 0 && is_unsafe)
		return qd_fail(error, QD_RC_USAGE,
		               "the database would not outlive a crash: it has no journal on disk");
	if (rc == 0)
		rc = make_durable(database, error);
	if (rc != 0)
		return rc;
	rc = enrol(database, "", error);
	qd_database_roll_back(database);
	return rc;
}

/* The lock is because SQLite does not wait its turn to change the journal mode. */
static int open_ledger(struct qd_database *database, struct qd_error *error)
{
	struct qd_store *store = database->connection->store;
	char path[PATH_MAX];
	int rc = ledger_path(database->connection, "", path, error);

	if (rc == 0)
		rc = qd_store_lock(store, LEDGER_LOCK, qd_store_patience_ms(store), error);
	if (rc != 0)
		return rc;
	if (access(path, F_OK) < 0 && errno == ENOENT)
		rc = create_ledger(database->connection, error);
	if (rc == 0)
		rc = open_enrolled(database, path, error);
	qd_store_unlock(store, LEDGER_LOCK);
	return rc;
}

/* A copy of a queue manager has the same id, and must not clear away the original's rows. */
static int name_owner(struct qd_database *database, struct qd_error *error)
{
	const char *directory = qd_qmgr_directory(database->connection);
	char whole[PATH_MAX];

	qd_buffer_printf(&database->owner, "%016" PRIx64 " %s",
	                 qd_store_id(database->connection->store),
	                 realpath(directory, whole) ? whole : directory);
	return database->owner.failed ? qd_fail_memory(error) : 0;
}

static int start(struct qd_connection *connection, const char *path, sqlite3 *handle,
                 struct qd_database **database, struct qd_error *error)
{
	struct qd_database *opened = qd_os_allocate(sizeof(*opened));
	int rc;

	*database = NULL;
	if (!opened)
		return qd_fail_memory(error);
	opened->connection = connection;
	opened->handle = handle;
	opened->is_adopted = handle != NULL;
	opened->is_ledger = !path && !handle;
	rc = name_owner(opened, error);
	if (rc == 0 && handle)
		rc = adopt(opened, error);
	else if (rc == 0)
		rc = path ? open_enrolled(opened, path, error) : open_ledger(opened, error);
	if (rc == 0)
		*database = opened;
	else
		qd_database_close(opened);
	return rc;
}

int qd_database_open(struct qd_connection *connection, const char *path,
                     struct qd_database **database, struct qd_error *error)
{
	return start(connection, path, NULL, database, error);
}

int qd_database_adopt(struct qd_connection *connection, struct sqlite3 *handle,
                      struct qd_database **database, struct qd_error *error)
{
	return start(connection, NULL, handle, database, error);
}

void qd_database_close(struct qd_database *database)
{
	if (!database)
		return;
	if (database->handle && !database->is_adopted) {
		/* A statement that its owner has not finalized would keep the write lock. */
		qd_database_roll_back(database);
		qd_sqlite.sqlite3_close_v2(database->handle);
	}
	qd_buffer_free(&database->owner);
	qd_os_free(database);
}

struct sqlite3 *qd_database_handle(const struct qd_database *database)
{
	return database->handle;
}

/* ---- Deciding ---- */

int qd_database_locate(const struct qd_connection *connection, const struct qd_database_note *note,
                       char path[PATH_MAX], struct qd_error *error)
{
	if (note->path[0] == '\0')
		return ledger_path(connection, "", path, error);
	memcpy(path, note->path, PATH_MAX);
	return 0;
}

int qd_database_decide(struct qd_connection *connection, const struct qd_database_note *note,
                       int64_t wait_ms, bool *committed, struct qd_error *error)
{
	struct qd_database database = { .connection = connection,
		                        .is_ledger = note->path[0] == '\0' };
	char path[PATH_MAX];
	int64_t found = 0;
	int rc = qd_database_locate(connection, note, path, error);

	if (rc == 0)
		rc = open_file(&database, path, 0, wait_ms, error); /* D3 */
	if (rc == 0)
		rc = qd_database_begin(&database, error);
	if (rc == 0)
		rc = read_identity(&database, error);
	if (rc == 0 && database.identity != note->identity)
		rc = qd_fail(error, QD_RC_OUTCOME_PENDING,
		             "%s is not the database that the unit was prepared with", path);
	if (rc == 0)
		rc = qd_database_query(&database, "SELECT 1 FROM qdeck_units WHERE token = ?1",
		                       note->token, &found, error);
	if (rc == 0) /* D2 */
		rc = qd_sqlite_run(database.handle,
		                   "UPDATE qdeck_identity SET decisions = decisions + 1; COMMIT",
		                   error);
	if (database.handle)
		qd_sqlite.sqlite3_close_v2(database.handle);
	*committed = found != 0;
	return rc;
}
