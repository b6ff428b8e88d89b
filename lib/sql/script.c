/*
 * script.c - compile a user's SQL, and run it for a message.
 *
 * S1  Nothing of a message is ever part of the SQL.
 * S2  A script cannot end the transaction, or write where the commit does not reach.
 * S3  A parameter that names nothing is refused, for as a NULL it would lose every message's value.
 * S4  So is a script that would take messages, or change rows, with nothing to show for them.
 */
#include "sql/script.h"

#include "base/each.h"
#include "base/spelling.h"

#include <strings.h>

#define PROPERTY_CALL ":property("
#define OWN_PREFIX "qdeck_"
#define ROWS_ONLY "it may only read and write rows; give other statements to --init"

struct statement {
	sqlite3_stmt *handle;
	struct qd_binder binder;
};

struct compilation {
	struct qd_script *script;
	const char *objection; /* why the statement was refused, or NULL */
	bool was_asked;        /* about anything that the statement does */
};

static const struct {
	char name[16];
	enum qd_binding_source source;
} bodies[] = {
	{ "body", QD_SOURCE_BODY },
	{ "body_blob", QD_SOURCE_BODY_BLOB },
	{ "body_length", QD_SOURCE_BODY_LENGTH },
};

/* ---- Errors ---- */

static const char *after_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\r\n\f;");
		if (strncmp(at, "--", 2) == 0)
			at += strcspn(at, "\n");
		else if (strncmp(at, "/*", 2) == 0 && strstr(at + 2, "*/"))
			at = strstr(at + 2, "*/") + 2;
		else
			return at;
	}
}

/* Starts an error with the line on which the statement at start begins. */
static void locate(struct qd_sql_text sql, const char *start, struct qd_error *error)
{
	size_t line = 1;

	start = after_blanks(start);
	for (const char *at = sql.text; at < start; at++)
		line += *at == '\n';
	if (strchr(sql.text, '\n'))
		qd_error_prefix(error, "%.200s: line %zu: ", sql.name, line);
	else
		qd_error_prefix(error, "%.200s: ", sql.name);
}

static void advise(struct qd_sql_text sql, struct qd_error *error)
{
	static const struct {
		const char *symptom;
		const char *advice;
	} mistakes[] = {
		{ " already exists", "it runs every time, so add IF NOT EXISTS" },
		{ "no such column: body", "the message's body is :body" },
		{ "no such table: ", "--init can create it" },
	};

	for (size_t i = 0; i < QD_COUNT_OF(mistakes); i++)
		if (strstr(error->text, mistakes[i].symptom))
			qd_error_append(error, "; %s", mistakes[i].advice);
	if (!strpbrk(sql.text, " \t\n") && strpbrk(sql.text, "./"))
		qd_error_append(error, "; a file of SQL is written @%.200s", sql.text);
}

/* The file is named only if the fault may be its own. */
static int fail_statement(sqlite3 *database, struct qd_error *error)
{
	int rc = qd_sqlite_fail(database, error);

	return rc != QD_RC_BAD_DATA ? rc
	                            : qd_fail(error, rc, "%s", qd_sqlite.sqlite3_errmsg(database));
}

/* ---- Setting up ---- */

static int run_any(sqlite3 *database, struct qd_sql_text sql, struct qd_error *error)
{
	for (const char *at = sql.text, *next; *at != '\0'; at = next) {
		sqlite3_stmt *statement;
		int code = qd_sqlite.sqlite3_prepare_v2(database, at, -1, &statement, &next);
		int rc;

		while (statement && (code == SQLITE_OK || code == SQLITE_ROW))
			code = qd_sqlite.sqlite3_step(statement);
		rc = code == SQLITE_OK || code == SQLITE_DONE ? 0 : fail_statement(database, error);
		qd_sqlite.sqlite3_finalize(statement);
		if (rc != 0) {
			advise(sql, error);
			locate(sql, at, error);
			return rc;
		}
	}
	return 0;
}

static int check_journal(sqlite3 *database, const char *name, struct qd_error *error)
{
	sqlite3_stmt *statement;
	int rc = qd_sqlite_prepare(database,
	                           "SELECT 1 FROM pragma_journal_mode"
	                           " WHERE journal_mode IN ('off', 'memory')",
	                           &statement, error);

	if (rc == 0 && qd_sqlite.sqlite3_step(statement) == SQLITE_ROW)
		rc = qd_fail(error, QD_RC_BAD_DATA,
		             "%.200s: with that journal_mode a crash would damage the database",
		             name);
	qd_sqlite.sqlite3_finalize(statement);
	return rc;
}

int qd_sql_set_up(sqlite3 *database, struct qd_sql_text setup, struct qd_error *error)
{
	int rc = qd_sqlite_run(database, "PRAGMA foreign_keys = ON", error);

	if (rc != 0 || !setup.text)
		return rc;
	rc = run_any(database, setup, error);
	if (rc == 0 && !qd_sqlite.sqlite3_get_autocommit(database))
		rc = qd_fail(error, QD_RC_BAD_DATA, "%.200s: a BEGIN has no COMMIT", setup.name);
	if (rc == 0)
		rc = check_journal(database, setup.name, error);
	return rc != 0 ? rc : qd_sqlite_run(database, "PRAGMA synchronous = EXTRA", error);
}

/* ---- Compiling ---- */

static const char *note_write(struct qd_script *script, const char *table, const char *schema)
{
	const char *known = qd_buffer_text(&script->tables);

	if (strncasecmp(table, OWN_PREFIX, strlen(OWN_PREFIX)) == 0)
		return "the tables named " OWN_PREFIX "... are not for it to write";
	if (strcmp(schema, "temp") == 0)
		return NULL;
	if (strcmp(schema, "main") != 0)
		return "an attached database is no part of the commit, so it can only be read";
	for (size_t at = 0; !script->tables.failed && at < script->tables.length;
	     at += strlen(known + at) + 1)
		if (strcmp(known + at, table) == 0)
			return NULL;
	qd_buffer_add(&script->tables, table, strlen(table) + 1);
	return NULL;
}

/* S2.  SQLite asks about what triggers and foreign keys do, too. */
static int authorize(void *context, int action, const char *first, const char *second,
                     const char *schema, const char *trigger)
{
	struct compilation *compilation = context;
	const char *objection = NULL;

	(void)trigger;
	if (action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE)
		objection = note_write(compilation->script, first, schema);
	else if (action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT)
		objection =
			"it runs in a transaction already; leave out BEGIN, COMMIT and SAVEPOINT";
	else if (action != SQLITE_READ && action != SQLITE_SELECT && action != SQLITE_FUNCTION &&
	         action != SQLITE_RECURSIVE && (action != SQLITE_PRAGMA || second))
		objection = ROWS_ONLY;
	compilation->was_asked = true;
	if (objection)
		compilation->objection = objection;
	return objection ? SQLITE_DENY : SQLITE_OK;
}

static int fail_parameter(const char *name, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(name + 1);

	for (size_t i = 0; i < QD_COUNT_OF(bodies); i++)
		qd_spelling_offer(&spelling, bodies[i].name);
	for (size_t i = 0; i < qd_field_count; i++)
		qd_spelling_offer(&spelling, qd_fields[i].name);
	qd_error_set(error, QD_RC_BAD_DATA, "a message has no field %.64s", name);
	if (!qd_spelling_suggest(&spelling, error))
		qd_error_append(error,
		                "; a property is @%.64s, and a member of JSON :body ->> '%.64s'",
		                name + 1, name + 1);
	return QD_RC_BAD_DATA;
}

static bool add_field(struct qd_binder *binder, const char *name)
{
	const struct qd_bytes no_property = { 0 };

	for (size_t i = 0; i < QD_COUNT_OF(bodies); i++) {
		if (strcasecmp(name, bodies[i].name) == 0) {
			qd_binder_add(binder, bodies[i].source, NULL, no_property);
			return true;
		}
	}
	for (size_t i = 0; i < qd_field_count; i++) {
		if (strcasecmp(name, qd_fields[i].name) == 0) {
			qd_binder_add(binder, QD_SOURCE_FIELD, &qd_fields[i], no_property);
			return true;
		}
	}
	return false;
}

/* S3.  To SQLite the parentheses of :property(NAME) are part of the parameter's name. */
static int add_parameter(struct qd_binder *binder, const char *name, struct qd_error *error)
{
	size_t call = strlen(PROPERTY_CALL);

	if (!name || (name[0] != ':' && name[0] != '@'))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "write a parameter as :body, :FIELD or @PROPERTY, not as %.64s",
		               name ? name : "?");
	if (name[0] == '@')
		qd_binder_add(binder, QD_SOURCE_PROPERTY, NULL, qd_bytes_of(name + 1));
	else if (strncmp(name, PROPERTY_CALL, call) == 0)
		qd_binder_add(binder, QD_SOURCE_PROPERTY, NULL,
		              (struct qd_bytes){ name + call, strlen(name + call) - 1 });
	else if (!add_field(binder, name + 1))
		return fail_parameter(name, error);
	return 0;
}

static int add_parameters(struct statement *statement, bool has_message, struct qd_error *error)
{
	int count = qd_sqlite.sqlite3_bind_parameter_count(statement->handle);
	int rc = 0;

	if (count > 0 && !has_message)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it has a parameter, but no message to fill it");
	for (int i = 1; rc == 0 && i <= count; i++)
		rc = add_parameter(&statement->binder,
		                   qd_sqlite.sqlite3_bind_parameter_name(statement->handle, i),
		                   error);
	return rc == 0 && qd_binder_has_failed(&statement->binder) ? qd_fail_memory(error) : rc;
}

static int compile_next(struct compilation *compilation, const char **at, bool has_message,
                        struct qd_error *error)
{
	struct qd_script *script = compilation->script;
	struct statement statement = { 0 };
	int rc;

	if (!qd_buffer_reserve(&script->statements, sizeof(statement)))
		return qd_fail_memory(error);
	compilation->was_asked = false;
	if (qd_sqlite.sqlite3_prepare_v2(script->database, *at, -1, &statement.handle, at) !=
	    SQLITE_OK)
		return compilation->objection
		               ? qd_fail(error, QD_RC_BAD_DATA, "%s", compilation->objection)
		               : fail_statement(script->database, error);
	if (!statement.handle)
		return 0;
	/* SQLite does not ask about VACUUM, which would fail for every message. */
	rc = compilation->was_asked ? add_parameters(&statement, has_message, error)
	                            : qd_fail(error, QD_RC_BAD_DATA, ROWS_ONLY);
	qd_buffer_add(&script->statements, &statement, sizeof(statement));
	return rc;
}

/* S4 */
static int check_purpose(const struct qd_script *script, struct qd_sql_text sql, bool has_message,
                         struct qd_error *error)
{
	bool has_parameters = false;
	bool yields_rows = false;

	QD_EACH (const struct statement, statement, &script->statements) {
		has_parameters |= qd_sqlite.sqlite3_bind_parameter_count(statement->handle) > 0;
		yields_rows |= qd_sqlite.sqlite3_column_count(statement->handle) > 0;
	}
	if (!has_message && !yields_rows)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%.200s: it yields no rows, so nothing would be put; add RETURNING",
		               sql.name);
	if (has_message && script->tables.length == 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%.200s: it writes no table, so every message would be lost; "
		               "--query is for putting rows",
		               sql.name);
	if (has_message && !has_parameters &&
	    (strstr(sql.text, "':body") || strstr(sql.text, "\":body")))
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"%.200s: in quotes :body is only text, so every message would be lost; "
			"leave them out",
			sql.name);
	return 0;
}

int qd_script_compile(struct qd_script *script, sqlite3 *database, struct qd_sql_text sql,
                      bool has_message, struct qd_error *error)
{
	struct compilation compilation = { .script = script };
	const char *start = sql.text;
	int rc = 0;

	script->database = database;
	qd_sqlite.sqlite3_set_authorizer(database, authorize, &compilation);
	for (const char *at = sql.text; rc == 0 && *at != '\0';) {
		start = at;
		rc = compile_next(&compilation, &at, has_message, error);
	}
	qd_sqlite.sqlite3_set_authorizer(database, NULL, NULL);
	if (rc != 0) {
		advise(sql, error);
		locate(sql, start, error);
		return rc;
	}
	if (script->statements.length == 0)
		return qd_fail(error, QD_RC_BAD_DATA, "%.200s: there is no statement", sql.name);
	if (script->tables.failed)
		return qd_fail_memory(error);
	return check_purpose(script, sql, has_message, error);
}

void qd_script_free(struct qd_script *script)
{
	struct statement *statements = QD_ITEMS(&script->statements, struct statement);

	for (size_t i = 0; i < QD_ITEM_COUNT(&script->statements, struct statement); i++) {
		qd_sqlite.sqlite3_finalize(statements[i].handle);
		qd_binder_free(&statements[i].binder);
	}
	qd_buffer_free(&script->statements);
	qd_buffer_free(&script->tables);
}

/* ---- Running ---- */

/* A table that has been dropped meanwhile fails with the same code as malformed JSON does. */
static bool still_compiles(const struct qd_script *script, const struct statement *statement)
{
	sqlite3_stmt *again = NULL;
	struct qd_error ignored;
	int rc = qd_sqlite_prepare(script->database, qd_sqlite.sqlite3_sql(statement->handle),
	                           &again, &ignored);

	qd_sqlite.sqlite3_finalize(again);
	return rc == 0;
}

static int run_one(struct qd_script *script, struct statement *statement,
                   const struct qd_message *message, qd_row_visitor *visit, void *context,
                   struct qd_error *error)
{
	int code = message ? qd_binder_bind(&statement->binder, statement->handle, message) /* S1 */
	                   : SQLITE_OK;
	int rc = 0;

	if (code != SQLITE_OK)
		return qd_fail_memory(error);
	if (message && statement->binder.is_unconverted) {
		script->is_at_fault = true;
		return qd_fail(error, QD_RC_NOT_CONVERTED,
		               "the body is not text in CCSID %d; :body_blob has its bytes",
		               message->descriptor->ccsid);
	}
	while (rc == 0 && (code = qd_sqlite.sqlite3_step(statement->handle)) == SQLITE_ROW)
		rc = visit ? visit(context, statement->handle, error) : 0;
	if (rc == 0 && code != SQLITE_DONE) {
		rc = fail_statement(script->database, error);
		script->is_at_fault = rc == QD_RC_BAD_DATA &&
		                      (code != SQLITE_ERROR || still_compiles(script, statement));
	}
	qd_sqlite.sqlite3_reset(statement->handle);
	return rc;
}

int qd_script_run(struct qd_script *script, const struct qd_message *message, qd_row_visitor *visit,
                  void *context, struct qd_error *error)
{
	struct statement *statements = QD_ITEMS(&script->statements, struct statement);
	int rc = 0;

	script->is_at_fault = false;
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&script->statements, struct statement); i++)
		rc = run_one(script, &statements[i], message, visit, context, error);
	return rc;
}

int qd_script_check_deferred(struct qd_script *script, struct qd_error *error)
{
	int is_broken = 0;
	int highest;

	qd_sqlite.sqlite3_db_status(script->database, SQLITE_DBSTATUS_DEFERRED_FKS, &is_broken,
	                            &highest, 0);
	script->is_at_fault = is_broken;
	return is_broken ? qd_fail(error, QD_RC_BAD_DATA, "FOREIGN KEY constraint failed") : 0;
}
