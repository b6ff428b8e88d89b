/*
 * outbox.c - work out the triggers that bindings call for, and bring a database into line.
 *
 * O1  A trigger runs in the application's SQLite, however old, so it uses no extension and no
 *     function of ours.  It copies values into columns with no affinity, which change nothing.
 * O2  A trigger is replaced within one transaction, so no change can slip between the two.
 * O3  SQLite runs a table's newest trigger first.  Ours are kept the newest, or a change that the
 *     application's trigger makes would come before its cause, and RAISE(IGNORE) would hide that.
 */
#include "capture/outbox.h"

#include "base/spelling.h"
#include "capture/event.h"
#include "format/escape.h"
#include "format/number.h"
#include "schema/texts.h"

#define TRIGGER_PREFIX "qdeck_capture " /* then the binding, the operation and the table */
#define NOW_MS "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)"

static const char create_outbox[] =
	"CREATE TABLE IF NOT EXISTS " QD_OUTBOX " (id INTEGER PRIMARY KEY, binding TEXT,"
	" point INTEGER, time_ms INTEGER, table_name TEXT, column_names BLOB)";

static const char list_tables[] =
	"SELECT name FROM pragma_table_list WHERE schema = 'main' AND type = 'table'"
	" AND name NOT GLOB 'sqlite_*' AND name NOT GLOB 'qdeck_*' ORDER BY name";

#define TRIGGERS                                                                                   \
	"FROM sqlite_master ours WHERE type = 'trigger' AND name GLOB '" TRIGGER_PREFIX "*'"

/* O3.  One that is no longer the newest is listed with no statement, and so is made again. */
static const char list_triggers[] =
	"SELECT name, CASE WHEN EXISTS (SELECT 1 FROM sqlite_master other"
	" WHERE other.rowid > ours.rowid AND other.type = 'trigger'"
	" AND other.tbl_name = ours.tbl_name COLLATE NOCASE"
	" AND other.name NOT GLOB '" TRIGGER_PREFIX "*') THEN '' ELSE sql END " TRIGGERS;

static const struct {
	enum qd_point point;
	const char *operation;
	const char *rows[2];
} operations[] = {
	{ QD_POINT_TABLE_INSERT, "INSERT", { "NEW" } },
	{ QD_POINT_TABLE_UPDATE, "UPDATE", { "OLD", "NEW" } },
	{ QD_POINT_TABLE_DELETE, "DELETE", { "OLD" } },
};

/* Its lists are as in schema/texts.h. */
struct plan {
	const struct qd_outbox *outbox;
	const struct qd_bindings *bindings; /* NULL: drop every trigger */
	bool notes;

	struct qd_buffer tables;
	struct qd_buffer columns;
	struct qd_buffer wanted;  /* the statements that make the triggers */
	struct qd_buffer present; /* the names and the statements of those that there are */
	size_t wanted_count;
	size_t value_count; /* that the outbox must have room for */
	struct qd_buffer script;
};

/* ---- Lists and queries ---- */

static const char *find_in_any_case(const struct qd_buffer *list, const char *name)
{
	QD_EACH_TEXT (each, list)
		if (strcasecmp(each, name) == 0)
			return each;
	return NULL;
}

/* Fills the list with every value of every row. */
static int query_texts(const struct qd_outbox *outbox, const char *sql, const char *parameter,
                       struct qd_buffer *list, struct qd_error *error)
{
	sqlite3 *handle = qd_database_handle(outbox->database);
	sqlite3_stmt *statement;
	int rc = qd_sqlite_prepare(handle, sql, &statement, error);
	int code;

	qd_buffer_clear(list);
	if (rc != 0)
		return rc;
	if (parameter)
		(void)qd_sqlite_bind_text(statement, 1, qd_bytes_of(parameter));
	while ((code = qd_sqlite.sqlite3_step(statement)) == SQLITE_ROW) {
		for (int i = 0; i < qd_sqlite.sqlite3_column_count(statement); i++) {
			const char *text =
				(const char *)qd_sqlite.sqlite3_column_text(statement, i);

			qd_buffer_add_text(list, text ? text : "");
			qd_buffer_add_byte(list, '\0');
		}
	}
	if (code != SQLITE_DONE)
		rc = qd_sqlite_fail(handle, error);
	qd_sqlite.sqlite3_finalize(statement);
	return rc == 0 && list->failed ? qd_fail_memory(error) : rc;
}

int qd_outbox_ask(const struct qd_outbox *outbox, const char *sql, int64_t *answer,
                  struct qd_error *error)
{
	struct qd_buffer list = { 0 };
	int rc = query_texts(outbox, sql, NULL, &list, error);

	if (rc != 0 || !qd_integer_parse(qd_buffer_text(&list), answer))
		*answer = 0;
	qd_buffer_free(&list);
	return rc;
}

static int fail_for_lack(const struct qd_buffer *list, const char *owner, const char *kind,
                         const char *name, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(name);

	QD_EACH_TEXT (each, list)
		qd_spelling_offer(&spelling, each);
	qd_error_set(error, QD_RC_UNKNOWN_OBJECT_NAME, "%.128s has no %s %.128s", owner, kind,
	             name);
	(void)qd_spelling_suggest(&spelling, error);
	return QD_RC_UNKNOWN_OBJECT_NAME;
}

int qd_outbox_find_table(const struct qd_outbox *outbox, const char *table, struct qd_buffer *names,
                         struct qd_error *error)
{
	struct qd_buffer tables = { 0 };
	int rc = query_texts(outbox, list_tables, NULL, &tables, error);
	const char *found = find_in_any_case(&tables, table);

	if (rc == 0 && found)
		QD_TEXTS_ADD(names, "%s", found);
	else if (rc == 0)
		rc = fail_for_lack(&tables, outbox->name, "ordinary table", table, error);
	qd_buffer_free(&tables);
	return rc == 0 && names->failed ? qd_fail_memory(error) : rc;
}

/* ---- The triggers that are wanted ---- */

static void add_escaped(struct qd_buffer *sql, const char *text, char quote)
{
	for (; *text != '\0'; text++) {
		qd_buffer_add(sql, text, *text == quote);
		qd_buffer_add(sql, text, 1);
	}
}

static void add_quoted(struct qd_buffer *sql, const char *text, char quote)
{
	qd_buffer_add(sql, &quote, 1);
	add_escaped(sql, text, quote);
	qd_buffer_add(sql, &quote, 1);
}

/* O1.  It is spelled as SQLite keeps it, so that the two can be compared. */
static void want_trigger(struct plan *plan, const char *binding, const char *table,
                         size_t operation, size_t column_count)
{
	const char *const *rows = operations[operation].rows;
	const char *verb = operations[operation].operation;
	size_t row_count = rows[1] ? 2 : 1;
	struct qd_buffer *sql = &plan->wanted;

	qd_buffer_printf(sql, "CREATE TRIGGER \"" TRIGGER_PREFIX "%s %s ", binding, verb);
	add_escaped(sql, table, '"');
	qd_buffer_printf(sql, "\" AFTER %s ON ", verb);
	add_quoted(sql, table, '"');
	qd_buffer_add_text(sql, " BEGIN INSERT INTO " QD_OUTBOX
	                        " (binding, point, time_ms, table_name, column_names");
	for (size_t i = 0; i < row_count * column_count; i++)
		qd_buffer_printf(sql, ", v%zu", i + 1);
	qd_buffer_printf(sql, ") VALUES ('%s', %d, " NOW_MS ", ", binding,
	                 operations[operation].point);
	add_quoted(sql, table, '\'');
	qd_buffer_add_text(sql, ", X'");
	qd_hex_encode(sql, qd_buffer_bytes(&plan->columns));
	qd_buffer_add_byte(sql, '\'');
	for (size_t row = 0; row < row_count; row++) {
		QD_EACH_TEXT (each, &plan->columns) {
			qd_buffer_printf(sql, ", %s.", rows[row]);
			add_quoted(sql, each, '"');
		}
	}
	qd_buffer_add_text(sql, "); END");
	qd_buffer_add_byte(sql, '\0');
	plan->wanted_count++;
	plan->value_count = QD_MAX(plan->value_count, row_count * column_count);
}

static int check_columns(const struct plan *plan, const struct qd_buffer *list, const char *table,
                         struct qd_error *error)
{
	const struct qd_data_item *items = QD_ITEMS(list, struct qd_data_item);

	for (size_t i = 0; i < QD_ITEM_COUNT(list, *items); i++)
		if (items[i].column && !find_in_any_case(&plan->columns, items[i].column))
			return fail_for_lack(&plan->columns, table, "column", items[i].column,
			                     error);
	return 0;
}

static bool is_about(const struct plan *plan, const struct qd_capture *capture, const char *table)
{
	const struct qd_occurrence place = { .component = plan->outbox->name,
		                             .context = table,
		                             .path = "" };

	return (capture->points & QD_TABLE_POINTS) && qd_capture_covers(capture, &place);
}

static int want_for_table(struct plan *plan, const struct qd_binding *binding, const char *table,
                          struct qd_error *error)
{
	const struct qd_capture *captures = QD_ITEMS(&binding->captures, struct qd_capture);
	size_t column_count = 0;
	unsigned points = 0;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&binding->captures, *captures); i++) {
		if (!is_about(plan, &captures[i], table))
			continue;
		points |= captures[i].points;
		rc = query_texts(plan->outbox, "SELECT name FROM pragma_table_xinfo(?1)", table,
		                 &plan->columns, error);
		if (rc == 0)
			rc = check_columns(plan, &captures[i].filters, table, error);
		if (rc == 0)
			rc = check_columns(plan, &captures[i].items, table, error);
	}
	if (rc != 0 || points == 0)
		return rc;
	QD_EACH_TEXT (each, &plan->columns)
		column_count++;
	if (column_count > QD_OUTBOX_TABLE_COLUMNS_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "%.128s has more than %d columns", table,
		               QD_OUTBOX_TABLE_COLUMNS_MAX);
	for (size_t i = 0; i < QD_COUNT_OF(operations); i++)
		if (points & QD_POINT_BIT(operations[i].point))
			want_trigger(plan, binding->name, table, i, column_count);
	return 0;
}

/* A capture that names no database may well be meant for another. */
static void note_missing_tables(const struct plan *plan, const struct qd_binding *binding)
{
	const struct qd_capture *captures = QD_ITEMS(&binding->captures, struct qd_capture);

	for (size_t i = 0; i < QD_ITEM_COUNT(&binding->captures, *captures); i++) {
		const struct qd_capture *capture = &captures[i];
		const char *table = NULL;
		struct qd_error warning;

		if (!(capture->points & QD_TABLE_POINTS) || strcmp(capture->component, "*") == 0 ||
		    !qd_capture_matches(capture->component, plan->outbox->name))
			continue;
		while ((table = qd_texts_next(&plan->tables, table)) &&
		       !is_about(plan, capture, table))
			continue;
		if (table)
			continue;
		(void)fail_for_lack(&plan->tables, plan->outbox->name, "ordinary table",
		                    capture->context, &warning);
		qd_error_prefix(&warning, "warning: binding %s: ", binding->name);
		plan->outbox->note(warning.text);
	}
}

static int list_wanted(struct plan *plan, struct qd_error *error)
{
	int rc = query_texts(plan->outbox, list_tables, NULL, &plan->tables, error);

	for (size_t i = 0; rc == 0 && i < qd_bindings_count(plan->bindings); i++) {
		const struct qd_binding *binding = qd_bindings_at(plan->bindings, i);
		const char *table = NULL;

		if (!binding->is_enabled)
			continue;
		while (rc == 0 && (table = qd_texts_next(&plan->tables, table)))
			rc = want_for_table(plan, binding, table, error);
		if (rc != 0)
			qd_error_prefix(error, "binding %s: ", binding->name);
		else if (plan->notes)
			note_missing_tables(plan, binding);
	}
	return rc == 0 && plan->wanted.failed ? qd_fail_memory(error) : rc;
}

/* ---- The difference ---- */

bool qd_outbox_serves(const struct qd_outbox *outbox, const struct qd_binding *binding)
{
	const struct qd_capture *captures = QD_ITEMS(&binding->captures, struct qd_capture);

	for (size_t i = 0; i < QD_ITEM_COUNT(&binding->captures, *captures); i++)
		if ((captures[i].points & QD_TABLE_POINTS) &&
		    qd_capture_matches(captures[i].component, outbox->name))
			return true;
	return false;
}

static bool is_ours(const struct plan *plan, const char *trigger)
{
	const char *start = trigger + strlen(TRIGGER_PREFIX);
	struct qd_binding_name name = { "" };
	const struct qd_binding *binding;

	if (!plan->bindings)
		return true;
	memcpy(name.text, start, QD_MIN(strcspn(start, " "), QD_BINDING_NAME_MAX));
	binding = qd_bindings_find(plan->bindings, name.text);
	return binding && qd_outbox_serves(plan->outbox, binding);
}

static int add_room(struct plan *plan, struct qd_error *error)
{
	int64_t width;
	int rc = qd_outbox_ask(plan->outbox,
	                       "SELECT count(*) FROM pragma_table_info('" QD_OUTBOX "')", &width,
	                       error);

	if (rc == 0 && width == 0 && plan->wanted_count > 0)
		qd_buffer_printf(&plan->script, "%s;", create_outbox);
	for (size_t i = (size_t)QD_MAX(width - QD_OUTBOX_FIRST_VALUE, 0); i < plan->value_count;
	     i++)
		qd_buffer_printf(&plan->script, "ALTER TABLE " QD_OUTBOX " ADD COLUMN v%zu;",
		                 i + 1);
	return rc;
}

static int write_script(struct plan *plan, struct qd_error *error)
{
	const char *name = NULL;
	const char *sql = NULL;
	int rc = query_texts(plan->outbox, list_triggers, NULL, &plan->present, error);

	qd_buffer_clear(&plan->script);
	qd_buffer_clear(&plan->wanted);
	plan->wanted_count = 0;
	plan->value_count = 0;
	if (rc == 0 && plan->bindings)
		rc = list_wanted(plan, error);
	if (rc == 0)
		rc = add_room(plan, error);
	if (rc != 0)
		return rc;
	while ((name = qd_texts_next(&plan->present, sql))) {
		sql = qd_texts_next(&plan->present, name);
		if (!is_ours(plan, name) || qd_texts_have(&plan->wanted, sql))
			continue;
		qd_buffer_add_text(&plan->script, "DROP TRIGGER ");
		add_quoted(&plan->script, name, '"');
		qd_buffer_add_byte(&plan->script, ';');
	}
	for (sql = NULL; (sql = qd_texts_next(&plan->wanted, sql));)
		if (!qd_texts_have(&plan->present, sql))
			qd_buffer_printf(&plan->script, "%s;", sql);
	return plan->script.failed ? qd_fail_memory(error) : 0;
}

/* The script is written again under the lock, since the tables may have changed meanwhile. */
static int carry_out(struct plan *plan, struct qd_error *error)
{
	struct qd_database *database = plan->outbox->database;
	int rc = write_script(plan, error);

	plan->notes = false;
	if (rc == 0 && plan->script.length > 0) { /* O2 */
		rc = qd_database_begin(database, error);
		if (rc == 0)
			rc = write_script(plan, error);
		if (rc == 0)
			rc = qd_sqlite_run(qd_database_handle(database),
			                   qd_buffer_text(&plan->script), error);
		if (rc == 0)
			rc = qd_database_commit(database, error);
		qd_database_roll_back(database);
	}
	qd_buffer_free(&plan->tables);
	qd_buffer_free(&plan->columns);
	qd_buffer_free(&plan->wanted);
	qd_buffer_free(&plan->present);
	qd_buffer_free(&plan->script);
	return rc;
}

int qd_outbox_attach(const struct qd_outbox *outbox, const struct qd_bindings *bindings,
                     size_t *count, struct qd_error *error)
{
	struct plan plan = { outbox, bindings, .notes = true };
	int rc = carry_out(&plan, error);

	*count = plan.wanted_count;
	return rc;
}

int qd_outbox_detach(const struct qd_outbox *outbox, struct qd_error *error)
{
	struct plan plan = { .outbox = outbox };

	return carry_out(&plan, error);
}

int qd_outbox_remove(const struct qd_outbox *outbox, struct qd_error *error)
{
	int64_t is_used = 0;
	int rc = qd_database_begin(outbox->database, error);
	sqlite3 *handle = qd_database_handle(outbox->database);

	if (rc == 0)
		rc = qd_sqlite_run(handle, create_outbox, error);
	if (rc == 0)
		rc = qd_outbox_ask(outbox,
		                   "SELECT EXISTS (SELECT 1 FROM " QD_OUTBOX
		                   ") OR EXISTS (SELECT 1 " TRIGGERS ")",
		                   &is_used, error);
	if (rc == 0 && !is_used)
		rc = qd_sqlite_run(handle, "DROP TABLE " QD_OUTBOX, error);
	if (rc == 0)
		rc = qd_database_commit(outbox->database, error);
	qd_database_roll_back(outbox->database);
	return rc;
}
