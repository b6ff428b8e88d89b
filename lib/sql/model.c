/*
 * model.c - copy a projection's tables, and put them back.
 *
 * qdeck_origin_ID_TABLE has a table's rows from before the first event, and qdeck_snapshot_ID_TABLE
 * those of all its snapshots.  Their columns have no types, so values come back as they were.
 *
 * M1  Putting rows back fires no trigger and no foreign key: their effects are among the rows.
 * M2  Rowids and AUTOINCREMENT's counters come back too, so that events make the same rows again.
 */
#include "sql/model.h"

#define COUNTERS "sqlite_sequence"

struct table {
	const char *name;
	bool has_rowid;
	bool is_virtual;
	bool is_counters;
};

/* What a statement about one table and its copy is made of. */
struct copy {
	struct qd_buffer name;
	struct qd_buffer columns; /* those that both have */
	struct qd_buffer filter;  /* of the table's rows */
};

static size_t table_count(const struct qd_model *model)
{
	return QD_ITEM_COUNT(&model->tables, struct table);
}

static const struct table *table_at(const struct qd_model *model, size_t index)
{
	return &QD_ITEMS(&model->tables, struct table)[index];
}

/* ---- One table ---- */

static const char *list_columns(struct qd_sql *sql, struct qd_buffer *text, const char *table,
                                const char *also_in)
{
	return qd_sql_text(sql, text,
	                   "SELECT group_concat(printf('\"%%w\"', name)) FROM pragma_table_info(%Q)"
	                   " WHERE lower(name) IN (SELECT lower(name) FROM pragma_table_info(%Q))",
	                   table, also_in);
}

/* Makes the copy if there is none, and then says so. */
static bool open_copy(const struct qd_model *model, struct qd_sql *sql, const struct table *table,
                      long long seq, struct copy *copy)
{
	const char *name = qd_sql_text(sql, &copy->name, "SELECT 'qdeck_%s_%lld_%q'",
	                               seq == 0 ? "origin" : "snapshot", model->id, table->name);
	bool is_new = !qd_sql_numbers(sql, NULL, 0, "SELECT 1 FROM pragma_table_info(%Q)", name);

	if (is_new)
		qd_sql_do(sql,
		          "CREATE TABLE \"%w\" (qdeck_seq, qdeck_rowid, %s);"
		          "CREATE INDEX \"qdeck_index_%w\" ON \"%w\" (qdeck_seq)",
		          name, list_columns(sql, &copy->columns, table->name, table->name), name,
		          name);
	(void)list_columns(sql, &copy->columns, table->name, name);
	if (table->is_counters)
		(void)qd_sql_text(sql, &copy->filter, "SELECT 'name IN (%.*q)'",
		                  (int)model->names.length, model->names.data);
	else
		(void)qd_sql_text(sql, &copy->filter, "SELECT 1");
	return is_new;
}

static void close_copy(struct copy *copy)
{
	qd_buffer_free(&copy->name);
	qd_buffer_free(&copy->columns);
	qd_buffer_free(&copy->filter);
}

static void save_table(const struct qd_model *model, struct qd_sql *sql, const struct table *table,
                       long long seq)
{
	struct copy copy = { 0 };
	bool is_new = open_copy(model, sql, table, seq, &copy);
	const char *columns = qd_buffer_text(&copy.columns);

	if (is_new || seq != 0)
		qd_sql_do(sql,
		          "INSERT INTO \"%w\" (qdeck_seq, qdeck_rowid, %s)"
		          " SELECT %lld, %s, %s FROM main.\"%w\" WHERE %s",
		          qd_buffer_text(&copy.name), columns, seq,
		          table->has_rowid ? "_rowid_" : "NULL", columns, table->name,
		          qd_buffer_text(&copy.filter));
	close_copy(&copy);
}

/* A column that is newer than the origin gets its default. */
static void restore_table(const struct qd_model *model, struct qd_sql *sql,
                          const struct table *table, long long seq)
{
	struct copy copy = { 0 };
	const char *columns;

	(void)open_copy(model, sql, table, seq, &copy);
	columns = qd_buffer_text(&copy.columns);
	qd_sql_do(sql, "DELETE FROM main.\"%w\" WHERE %s", table->name,
	          qd_buffer_text(&copy.filter));
	if (columns[0] != '\0')
		qd_sql_do(sql,
		          "INSERT INTO main.\"%w\" (%s%s)"
		          " SELECT %s%s FROM \"%w\" WHERE qdeck_seq = %lld",
		          table->name, table->has_rowid ? "_rowid_, " : "", columns, /* M2 */
		          table->has_rowid ? "qdeck_rowid, " : "", columns,
		          qd_buffer_text(&copy.name), seq);
	close_copy(&copy);
}

/* ---- Finding the tables ---- */

static void add_table(struct qd_model *model, struct qd_sql *sql, const struct table *table)
{
	struct qd_buffer text = { 0 };

	qd_buffer_add(&model->tables, table, sizeof(*table));
	qd_buffer_printf(&model->names, "%s%s", model->names.length > 0 ? "," : "",
	                 qd_sql_text(sql, &text, "SELECT quote(%Q)", table->name));
	qd_buffer_free(&text);
}

/* A script may also write views, and SQLite itself what lies behind a virtual table. */
static void find_tables(struct qd_model *model, struct qd_sql *sql, const struct qd_script *script)
{
	static const struct table counters = { .name = COUNTERS, .is_counters = true };
	const char *names = (const char *)script->tables.data;

	for (size_t at = 0; at < script->tables.length; at += strlen(names + at) + 1) {
		int64_t facts[2];

		if (qd_sql_numbers(sql, facts, 2,
		                   "SELECT NOT wr, type = 'virtual' FROM pragma_table_list(%Q)"
		                   " WHERE schema = 'main' AND type IN ('table', 'virtual')"
		                   " AND name NOT GLOB 'sqlite_*'",
		                   names + at))
			add_table(model, sql,
			          &(struct table){ .name = names + at,
			                           .has_rowid = facts[0],
			                           .is_virtual = facts[1] });
	}
	/* M2.  They come last, since putting rows back changes them. */
	if (qd_sql_numbers(sql, NULL, 0,
	                   "SELECT 1 FROM sqlite_master WHERE name = '" COUNTERS "' AND EXISTS"
	                   " (SELECT 1 FROM sqlite_master WHERE name IN (%s)"
	                   " AND sql LIKE '%%AUTOINCREMENT%%')",
	                   qd_buffer_text(&model->names)))
		add_table(model, sql, &counters);
}

void qd_model_open(struct qd_model *model, struct qd_sql *sql, long long id,
                   const struct qd_script *script)
{
	model->id = id;
	find_tables(model, sql, script);
	if (sql->rc == 0 && (model->tables.failed || model->names.failed))
		sql->rc = qd_fail_memory(sql->error);
	(void)qd_sql_text(sql, &model->shape,
	                  "SELECT group_concat(part, ' ') FROM"
	                  " (SELECT m.name || '.' || c.name AS part"
	                  " FROM sqlite_master m, pragma_table_info(m.name) c"
	                  " WHERE m.type = 'table' AND m.name IN (%s) ORDER BY 1)",
	                  qd_buffer_text(&model->names));
	for (size_t i = 0; i < table_count(model); i++)
		if (!table_at(model, i)->is_virtual)
			save_table(model, sql, table_at(model, i), 0);
}

void qd_model_free(struct qd_model *model)
{
	qd_buffer_free(&model->tables);
	qd_buffer_free(&model->names);
	qd_buffer_free(&model->shape);
}

/* ---- All of them ---- */

void qd_model_check_copyable(const struct qd_model *model, struct qd_sql *sql)
{
	struct qd_buffer other = { 0 };

	for (size_t i = 0; sql->rc == 0 && i < table_count(model); i++) {
		const struct table *table = table_at(model, i);
		const char *name = qd_sql_text(
			sql, &other,
			"SELECT p.name FROM qdeck_projections p, sqlite_master m"
			" WHERE p.id <> %lld AND m.name = 'qdeck_origin_' || p.id || '_%q'",
			model->id, table->name);

		if (table->is_virtual)
			sql->rc = qd_fail(
				sql->error, QD_RC_BAD_DATA,
				"%.64s is a virtual table, which cannot be taken back in time; "
				"build the projection in a new database",
				table->name);
		else if (name[0] != '\0' && !table->is_counters)
			sql->rc = qd_fail(
				sql->error, QD_RC_BAD_DATA,
				"the projection %.64s writes %.64s too, so that cannot be taken "
				"back in time; build both in a new database",
				name, table->name);
	}
	qd_buffer_free(&other);
}

void qd_model_save(const struct qd_model *model, struct qd_sql *sql, long long seq)
{
	for (size_t i = 0; i < table_count(model); i++)
		save_table(model, sql, table_at(model, i), seq);
}

/* Returns what it was. */
static int set_switch(sqlite3 *database, int which, int value)
{
	int before = 0;

	qd_sqlite.sqlite3_db_config(database, which, -1, &before);
	qd_sqlite.sqlite3_db_config(database, which, value, NULL);
	return before;
}

void qd_model_restore(const struct qd_model *model, struct qd_sql *sql, long long seq)
{
	int has_triggers = set_switch(sql->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0); /* M1 */
	int has_keys = set_switch(sql->database, SQLITE_DBCONFIG_ENABLE_FKEY, 0);

	qd_model_check_copyable(model, sql);
	for (size_t i = 0; i < table_count(model); i++)
		restore_table(model, sql, table_at(model, i), seq);
	(void)set_switch(sql->database, SQLITE_DBCONFIG_ENABLE_TRIGGER, has_triggers);
	(void)set_switch(sql->database, SQLITE_DBCONFIG_ENABLE_FKEY, has_keys);
}

void qd_model_drop_snapshots(const struct qd_model *model, struct qd_sql *sql)
{
	struct qd_buffer drops = { 0 };

	qd_sql_do(sql, "%s;",
	          qd_sql_text(sql, &drops,
	                      "SELECT group_concat(printf('DROP TABLE \"%%w\"', name), ';')"
	                      " FROM sqlite_master WHERE type = 'table'"
	                      " AND name GLOB 'qdeck_snapshot_%lld_*'",
	                      model->id));
	qd_buffer_free(&drops);
}
