/*
 * statements.h - SQL that is put together from the names of tables, for lib/sql alone.
 *
 * A format is that of sqlite3_mprintf: "%w" for a name in double quotes, %Q for text, %lld.
 */
#ifndef QD_SQL_STATEMENTS_H
#define QD_SQL_STATEMENTS_H

#include "base/buffer.h"
#include "base/sqlite.h"

/* Like a buffer it remembers its first failure and then does nothing, so a caller checks once. */
struct qd_sql {
	sqlite3 *database;
	struct qd_error *error;
	int rc;
};

/* Runs any number of statements. */
void qd_sql_do(struct qd_sql *sql, const char *format, ...);

/* Runs one, and says whether it had a row.  If so, numbers gets its first count columns. */
bool qd_sql_numbers(struct qd_sql *sql, int64_t *numbers, int count, const char *format, ...);

/* Runs one, and returns its first value, which the buffer keeps; "" for NULL or for no row. */
const char *qd_sql_text(struct qd_sql *sql, struct qd_buffer *text, const char *format, ...);

#endif
