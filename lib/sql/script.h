/* script.h - a user's SQL statements, whose parameters are the parts of a message. */
#ifndef QD_SQL_SCRIPT_H
#define QD_SQL_SCRIPT_H

#include "format/binder.h"

#define QD_SCRIPT_MAX QD_MIB /* bytes in a file of SQL */

struct qd_sql_text {
	const char *name; /* for errors: an option or a file */
	const char *text;
};

/* All zeros is ready for qd_script_compile. */
struct qd_script {
	sqlite3 *database;
	struct qd_buffer statements;
	struct qd_buffer tables; /* the names of those that it may write; each ends with a NUL */
	bool is_at_fault;        /* after a failure: the message is, and the script may go on */
};

/*
 * Turns on foreign keys, then runs setup, which may hold any SQL; its text may be NULL.  It fails
 * if that has left the database unable to take part in a unit of work.
 */
int qd_sql_set_up(sqlite3 *database, struct qd_sql_text setup, struct qd_error *error);

/* Takes only statements that read and write rows.  Free the script even after a failure. */
int qd_script_compile(struct qd_script *script, sqlite3 *database, struct qd_sql_text sql,
                      bool has_message, struct qd_error *error);

typedef int qd_row_visitor(void *context, sqlite3_stmt *row, struct qd_error *error);

/*
 * Runs each statement in the open transaction.  After a failure some may have had their effect, or
 * the transaction may be gone.  message is NULL if it was compiled for none; visit may be NULL.
 */
int qd_script_run(struct qd_script *script, const struct qd_message *message, qd_row_visitor *visit,
                  void *context, struct qd_error *error);

/* Fails, with is_at_fault, if a deferred foreign key would now refuse the commit. */
int qd_script_check_deferred(struct qd_script *script, struct qd_error *error);

void qd_script_free(struct qd_script *script);

#endif
