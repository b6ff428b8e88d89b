/* statements.c - put together, run and finalize one-off SQL. */
#include "sql/statements.h"

#include <stdarg.h>

/* NULL after a failure. */
static char *compose(struct qd_sql *sql, const char *format, va_list arguments)
{
	char *text = sql->rc == 0 ? qd_sqlite.sqlite3_vmprintf(format, arguments) : NULL;

	if (!text && sql->rc == 0)
		sql->rc = qd_fail_memory(sql->error);
	return text;
}

void qd_sql_do(struct qd_sql *sql, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	text = compose(sql, format, arguments);
	va_end(arguments);
	if (text)
		sql->rc = qd_sqlite_run(sql->database, text, sql->error);
	qd_sqlite.sqlite3_free(text);
}

/* The statement at its first row, for the caller to finalize; or NULL. */
static sqlite3_stmt *first_row(struct qd_sql *sql, const char *format, va_list arguments)
{
	char *text = compose(sql, format, arguments);
	sqlite3_stmt *statement = NULL;
	int code;

	if (text)
		sql->rc = qd_sqlite_prepare(sql->database, text, &statement, sql->error);
	qd_sqlite.sqlite3_free(text);
	if (!statement)
		return NULL;
	code = qd_sqlite.sqlite3_step(statement);
	if (code == SQLITE_ROW)
		return statement;
	if (code != SQLITE_DONE)
		sql->rc = qd_sqlite_fail(sql->database, sql->error);
	qd_sqlite.sqlite3_finalize(statement);
	return NULL;
}

bool qd_sql_numbers(struct qd_sql *sql, int64_t *numbers, int count, const char *format, ...)
{
	sqlite3_stmt *row;
	va_list arguments;

	va_start(arguments, format);
	row = first_row(sql, format, arguments);
	va_end(arguments);
	for (int column = 0; row && column < count; column++)
		numbers[column] = qd_sqlite.sqlite3_column_int64(row, column);
	qd_sqlite.sqlite3_finalize(row);
	return row != NULL;
}

const char *qd_sql_text(struct qd_sql *sql, struct qd_buffer *text, const char *format, ...)
{
	const unsigned char *found;
	const char *result;
	sqlite3_stmt *row;
	va_list arguments;

	va_start(arguments, format);
	row = first_row(sql, format, arguments);
	va_end(arguments);
	found = row ? qd_sqlite.sqlite3_column_text(row, 0) : NULL;
	qd_buffer_clear(text);
	if (found)
		qd_buffer_add_text(text, (const char *)found);
	qd_sqlite.sqlite3_finalize(row);
	result = qd_buffer_text(text);
	if (text->failed && sql->rc == 0)
		sql->rc = qd_fail_memory(sql->error);
	return result;
}
