/*
 * sqlite.h - SQLite, loaded on first use.
 *
 * Once qd_sqlite_open has succeeded, call its functions as qd_sqlite.sqlite3_step(...).
 */
#ifndef QD_BASE_SQLITE_H
#define QD_BASE_SQLITE_H

#include "base/library.h"

#include <sqlite3.h>

/* clang-format off */
#define QD_SQLITE_FUNCTIONS(X) \
	X(sqlite3_backup_finish) \
	X(sqlite3_backup_init) \
	X(sqlite3_backup_step) \
	X(sqlite3_bind_blob) \
	X(sqlite3_bind_double) \
	X(sqlite3_bind_int64) \
	X(sqlite3_bind_null) \
	X(sqlite3_bind_parameter_count) \
	X(sqlite3_bind_parameter_name) \
	X(sqlite3_bind_text) \
	X(sqlite3_busy_timeout) \
	X(sqlite3_close_v2) \
	X(sqlite3_column_blob) \
	X(sqlite3_column_bytes) \
	X(sqlite3_column_count) \
	X(sqlite3_column_double) \
	X(sqlite3_column_int64) \
	X(sqlite3_column_name) \
	X(sqlite3_column_text) \
	X(sqlite3_column_type) \
	X(sqlite3_commit_hook) \
	X(sqlite3_config) \
	X(sqlite3_create_function) \
	X(sqlite3_db_config) \
	X(sqlite3_db_filename) \
	X(sqlite3_db_status) \
	X(sqlite3_errcode) \
	X(sqlite3_errmsg) \
	X(sqlite3_exec) \
	X(sqlite3_file_control) \
	X(sqlite3_finalize) \
	X(sqlite3_free) \
	X(sqlite3_get_autocommit) \
	X(sqlite3_libversion) \
	X(sqlite3_open_v2) \
	X(sqlite3_prepare_v2) \
	X(sqlite3_progress_handler) \
	X(sqlite3_reset) \
	X(sqlite3_result_int) \
	X(sqlite3_set_authorizer) \
	X(sqlite3_sql) \
	X(sqlite3_step) \
	X(sqlite3_system_errno) \
	X(sqlite3_txn_state) \
	X(sqlite3_value_blob) \
	X(sqlite3_value_bytes) \
	X(sqlite3_value_double) \
	X(sqlite3_value_int64) \
	X(sqlite3_value_type) \
	X(sqlite3_vmprintf)
/* clang-format on */

extern struct qd_sqlite {
	QD_SQLITE_FUNCTIONS(QD_LIBRARY_POINTER)
} qd_sqlite;

/* For a database that somebody else has opened. */
int qd_sqlite_load(const char *purpose, struct qd_error *error);

/*
 * Opens a database for one thread at a time; flags are those of sqlite3_open_v2.  purpose is what
 * an error names if the library is missing.
 */
int qd_sqlite_open(const char *path, int flags, const char *purpose, sqlite3 **database,
                   struct qd_error *error);

/*
 * Stops SQLite counting its memory, which takes a mutex for each allocation.  That is for the whole
 * process, so only a tool may ask, and before its first use of SQLite.
 */
void qd_sqlite_forgo_statistics(void);

/* Turns the database's last failure into an error that names its file.  Never returns 0. */
int qd_sqlite_fail(sqlite3 *database, struct qd_error *error);

/* Runs statements that have no parameters, and ignores their rows. */
int qd_sqlite_run(sqlite3 *database, const char *sql, struct qd_error *error);

int qd_sqlite_prepare(sqlite3 *database, const char *sql, sqlite3_stmt **statement,
                      struct qd_error *error);

/* Copies a database into an empty file, which it does not sync. */
int qd_sqlite_copy(sqlite3 *from, const char *path, struct qd_error *error);

/* A column of the present row, with a number as its digits.  NULL is empty. */
static inline struct qd_bytes qd_sqlite_column_bytes(sqlite3_stmt *statement, int column)
{
	const void *data = qd_sqlite.sqlite3_column_blob(statement, column);

	return data ? (struct qd_bytes){ data,
		                         (size_t)qd_sqlite.sqlite3_column_bytes(statement, column) }
	            : (struct qd_bytes){ "", 0 };
}

/* Binds without a copy, so the text must last while the statement uses it.  Empty is not NULL. */
static inline int qd_sqlite_bind_text(sqlite3_stmt *statement, int parameter, struct qd_bytes text)
{
	return qd_sqlite.sqlite3_bind_text(statement, parameter, text.length > 0 ? text.data : "",
	                                   (int)text.length, SQLITE_STATIC);
}

#endif
