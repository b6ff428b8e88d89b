/* sqlite.c - load SQLite, and give its failures reason codes. */
#include "base/sqlite.h"

#include <errno.h>

struct qd_sqlite qd_sqlite;

static struct qd_library library = QD_LIBRARY("libsqlite3.so.0", QD_SQLITE_FUNCTIONS, &qd_sqlite);

static int reason_for(sqlite3 *database)
{
	switch (qd_sqlite.sqlite3_errcode(database)) {
	case SQLITE_NOMEM:
		return QD_RC_STORAGE_NOT_AVAILABLE;
	case SQLITE_BUSY:
	case SQLITE_LOCKED:
		return QD_RC_OBJECT_IN_USE;
	case SQLITE_FULL:
		return QD_RC_STORAGE_MEDIUM_FULL;
	case SQLITE_CORRUPT:
	case SQLITE_NOTADB:
		return QD_RC_OBJECT_DAMAGED;
	case SQLITE_PERM:
	case SQLITE_READONLY:
		return QD_RC_NOT_AUTHORIZED;
	case SQLITE_CANTOPEN:
		return qd_sqlite.sqlite3_system_errno(database) == EACCES ? QD_RC_NOT_AUTHORIZED
		                                                          : QD_RC_NO_SUCH_FILE;
	case SQLITE_ERROR:
	case SQLITE_CONSTRAINT:
	case SQLITE_MISMATCH:
	case SQLITE_TOOBIG:
		return QD_RC_BAD_DATA;
	default:
		return QD_RC_IO;
	}
}

int qd_sqlite_fail(sqlite3 *database, struct qd_error *error)
{
	const char *path = qd_sqlite.sqlite3_db_filename(database, "main");
	int reason = reason_for(database);

	qd_error_set(error, reason, "%s", qd_sqlite.sqlite3_errmsg(database));
	if (path && path[0] != '\0')
		qd_error_prefix(error, "%s: ", path);
	return reason;
}

int qd_sqlite_load(const char *purpose, struct qd_error *error)
{
	return qd_library_load(&library, purpose, error);
}

void qd_sqlite_forgo_statistics(void)
{
	struct qd_error ignored;

	if (qd_library_load(&library, "a database", &ignored) == 0)
		(void)qd_sqlite.sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

int qd_sqlite_open(const char *path, int flags, const char *purpose, sqlite3 **database,
                   struct qd_error *error)
{
	int rc = qd_sqlite_load(purpose, error);

	*database = NULL;
	if (rc != 0)
		return rc;
	if (qd_sqlite.sqlite3_open_v2(path, database, flags | SQLITE_OPEN_NOMUTEX, NULL) ==
	    SQLITE_OK)
		return 0;
	rc = reason_for(*database);
	qd_error_set(error, rc, "%s: %s", path, qd_sqlite.sqlite3_errmsg(*database));
	qd_sqlite.sqlite3_close_v2(*database);
	*database = NULL;
	return rc;
}

int qd_sqlite_run(sqlite3 *database, const char *sql, struct qd_error *error)
{
	if (qd_sqlite.sqlite3_exec(database, sql, NULL, NULL, NULL) != SQLITE_OK)
		return qd_sqlite_fail(database, error);
	return 0;
}

int qd_sqlite_prepare(sqlite3 *database, const char *sql, sqlite3_stmt **statement,
                      struct qd_error *error)
{
	if (qd_sqlite.sqlite3_prepare_v2(database, sql, -1, statement, NULL) != SQLITE_OK)
		return qd_sqlite_fail(database, error);
	return 0;
}

int qd_sqlite_copy(sqlite3 *from, const char *path, struct qd_error *error)
{
	sqlite3_backup *copying;
	sqlite3 *to;
	int rc = qd_sqlite_open(path, SQLITE_OPEN_READWRITE, "a backup", &to, error);

	if (rc != 0)
		return rc;
	rc = qd_sqlite_run(to, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF", error);
	copying = rc == 0 ? qd_sqlite.sqlite3_backup_init(to, "main", from, "main") : NULL;

	bool is_whole = copying && qd_sqlite.sqlite3_backup_step(copying, -1) == SQLITE_DONE;

	if (copying && qd_sqlite.sqlite3_backup_finish(copying) != SQLITE_OK)
		is_whole = false;
	if (rc == 0 && !is_whole)
		rc = qd_sqlite_fail(to, error);
	qd_sqlite.sqlite3_close_v2(to);
	return rc;
}
