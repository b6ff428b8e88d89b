/* rows.c - prepare, bind, step and finalize. */
#include "base/rows.h"

/* A bind that copies nothing cannot fail. */
static void bind(sqlite3_stmt *statement, int parameter, const struct qd_cell *cell)
{
	if (cell->type == SQLITE_INTEGER)
		(void)qd_sqlite.sqlite3_bind_int64(statement, parameter, cell->number);
	else if (cell->type == SQLITE_TEXT)
		(void)qd_sqlite_bind_text(statement, parameter, cell->bytes);
	else if (cell->type == SQLITE_BLOB)
		(void)qd_sqlite.sqlite3_bind_blob(statement, parameter, cell->bytes.data,
		                                  (int)cell->bytes.length, SQLITE_STATIC);
}

int qd_sqlite_each_row(sqlite3 *database, const char *sql, const struct qd_cell *cells,
                       qd_row_visitor *visit, void *context, struct qd_error *error)
{
	sqlite3_stmt *statement = NULL;
	int rc = qd_sqlite_prepare(database, sql, &statement, error);
	int outcome = SQLITE_DONE;

	for (int i = 0; rc == 0 && cells[i].type != 0; i++)
		bind(statement, i + 1, &cells[i]);
	while (rc == 0 && (outcome = qd_sqlite.sqlite3_step(statement)) == SQLITE_ROW)
		rc = visit ? visit(context, statement, error) : 0;
	if (rc == 0 && outcome != SQLITE_DONE)
		rc = qd_sqlite_fail(database, error);
	qd_sqlite.sqlite3_finalize(statement);
	return rc;
}
