/* rows.h - run one SQL statement with values for its parameters, and visit its rows. */
#ifndef QD_BASE_ROWS_H
#define QD_BASE_ROWS_H

#include "base/bytes.h"
#include "base/sqlite.h"

/* A parameter's value.  It is bound without a copy. */
struct qd_cell {
	int type; /* one of SQLite's; 0 ends a list */
	int64_t number;
	struct qd_bytes bytes;
};

#define QD_CELLS(...) ((const struct qd_cell[]){ __VA_ARGS__, { 0 } })

static inline struct qd_cell qd_cell_number(int64_t number)
{
	return (struct qd_cell){ SQLITE_INTEGER, .number = number };
}

static inline struct qd_cell qd_cell_text(const char *text)
{
	return text ? (struct qd_cell){ SQLITE_TEXT, .bytes = qd_bytes_of(text) }
	            : (struct qd_cell){ .type = SQLITE_NULL };
}

/* A reason code ends the statement, and is returned. */
typedef int qd_row_visitor(void *context, sqlite3_stmt *row, struct qd_error *error);

/* visit may be NULL. */
int qd_sqlite_each_row(sqlite3 *database, const char *sql, const struct qd_cell *cells,
                       qd_row_visitor *visit, void *context, struct qd_error *error);

#endif
