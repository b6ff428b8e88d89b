/* registry.c - the catalog's tables, and finding a version in them. */
#include "schema/tables.h"

#include "base/spelling.h"

#define LISTED_VERSIONS "12"

static const char tables[] =
	"CREATE TABLE IF NOT EXISTS schema_versions (type TEXT, major INTEGER, minor INTEGER,"
	" patch INTEGER, kind TEXT, record TEXT, dialect INTEGER, description TEXT, added TEXT,"
	" source BLOB, PRIMARY KEY (type, major, minor, patch));"
	"CREATE TABLE IF NOT EXISTS schema_producers (type TEXT, major INTEGER, producer TEXT,"
	" topic TEXT, PRIMARY KEY (type, major, producer, topic)) WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS schema_consumers (type TEXT, major INTEGER, consumer TEXT,"
	" via TEXT, PRIMARY KEY (type, consumer, major, via)) WITHOUT ROWID";

int qd_registry_open(struct qd_connection *connection, struct qd_registry *registry,
                     struct qd_error *error)
{
	int rc = qd_database_open(connection, NULL, &registry->ledger, error);

	registry->connection = connection;
	return rc != 0 ? rc : qd_sqlite_run(qd_database_handle(registry->ledger), tables, error);
}

void qd_registry_close(struct qd_registry *registry)
{
	qd_database_close(registry->ledger);
	registry->ledger = NULL;
}

struct qd_version qd_row_version(sqlite3_stmt *row, int column)
{
	return (struct qd_version){ (uint32_t)qd_sqlite.sqlite3_column_int64(row, column),
		                    (uint32_t)qd_sqlite.sqlite3_column_int64(row, column + 1),
		                    (uint32_t)qd_sqlite.sqlite3_column_int64(row, column + 2),
		                    QD_VERSION_PARTS };
}

int qd_row_collect(void *texts, sqlite3_stmt *row, struct qd_error *error)
{
	struct qd_buffer *list = texts;

	QD_TEXTS_ADD(list, "%s", qd_row_text(row, 0));
	return list->failed ? qd_fail_memory(error) : 0;
}

/* ---- What is not there ---- */

int qd_registry_check_type(struct qd_registry *registry, const char *type, bool *is_known,
                           struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(type);
	struct qd_buffer types = { 0 };
	int rc = qd_registry_ask(registry, "SELECT DISTINCT type FROM schema_versions",
	                         QD_CELLS({ 0 }), qd_row_collect, &types, error);

	*is_known = qd_texts_have(&types, type);
	if (rc == 0 && !*is_known && types.length > 0) {
		QD_EACH_TEXT (other, &types)
			qd_spelling_offer(&spelling, other);
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "the catalog has no type %s", type);
		if (!qd_spelling_suggest(&spelling, error))
			qd_error_append(error, "; qschema list shows what it has");
	}
	qd_buffer_free(&types);
	return rc;
}

static int fail_absent(struct qd_registry *registry, const struct qd_schema_name *name,
                       struct qd_error *error)
{
	char version[QD_VERSION_TEXT_BYTES];
	struct qd_buffer versions = { 0 };
	struct qd_buffer list = { 0 };
	bool is_known;
	int rc = qd_registry_check_type(registry, name->type, &is_known, error);

	if (rc == 0 && !is_known)
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
		               "the catalog has no type %s; qschema add defines one", name->type);
	if (rc == 0)
		rc = qd_registry_ask(
			registry,
			"SELECT major || '.' || minor || '.' || patch FROM schema_versions"
			" WHERE type = ?1 ORDER BY major DESC, minor DESC, patch DESC"
			" LIMIT " LISTED_VERSIONS,
			QD_CELLS(qd_cell_text(name->type)), qd_row_collect, &versions, error);
	if (rc == 0)
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "%s has no version %s; it has %s",
		             name->type, qd_version_format(name->version, version),
		             qd_texts_join(&versions, &list));
	qd_buffer_free(&versions);
	qd_buffer_free(&list);
	return rc;
}

/* ---- One version ---- */

#define SCHEMA_COLUMNS "kind, record, dialect, source, major, minor, patch"

static int take_schema(void *context, sqlite3_stmt *row, struct qd_error *error)
{
	struct qd_schema *schema = context;
	struct qd_bytes source = qd_sqlite_column_bytes(row, 3);

	qd_buffer_add_text(&schema->record, qd_row_text(row, 1));
	schema->dialect = (unsigned)qd_sqlite.sqlite3_column_int64(row, 2);
	qd_buffer_add(&schema->text, source.data, source.length);
	schema->name.version = qd_row_version(row, 4);
	if (schema->record.failed || schema->text.failed)
		return qd_fail_memory(error);
	for (schema->kind = 0; schema->kind < QD_SCHEMA_KIND_COUNT; schema->kind++)
		if (strcmp(qd_row_text(row, 0), qd_schema_kind_name(schema->kind)) == 0)
			return 0;
	return qd_fail(error, QD_RC_OBJECT_DAMAGED,
	               "ledger.db has %s as a kind of schema that this version does not know",
	               schema->name.type);
}

int qd_registry_read(struct qd_registry *registry, const struct qd_schema_name *name,
                     struct qd_schema *schema, struct qd_error *error)
{
	int rc;

	memcpy(schema->name.type, name->type, sizeof(name->type));
	rc = qd_registry_ask(registry,
	                     "SELECT " SCHEMA_COLUMNS " FROM schema_versions WHERE " QD_FITS_NAME
	                     " ORDER BY major DESC, minor DESC, patch DESC LIMIT 1",
	                     QD_CELLS(QD_NAME_CELLS(name)), take_schema, schema, error);
	return rc != 0 || schema->name.version.given > 0 ? rc : fail_absent(registry, name, error);
}

int qd_registry_load(struct qd_registry *registry, const struct qd_schema_name *name,
                     struct qd_schema *schema, struct qd_error *error)
{
	int rc = qd_registry_read(registry, name, schema, error);

	return rc != 0 ? rc : qd_schema_compile(schema, qd_registry_import, registry, error);
}

/* Only a whole version will do, so that what a schema means can never change. */
int qd_registry_import(void *registry, const char *location, struct qd_buffer *text,
                       struct qd_error *error)
{
	struct qd_schema imported = { 0 };
	struct qd_schema_name name;
	int rc;

	if (qd_schema_name_parse(location, &name, error) != 0 ||
	    name.version.given < QD_VERSION_PARTS)
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"'%.100s' is outside the catalog; add that schema as a type, and give "
			"its schemaLocation as TYPE@1.0.0",
			location);
	if (!registry)
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
		               "%s is in the catalog, if anywhere; name a type, to have that read",
		               location);
	rc = qd_registry_read(registry, &name, &imported, error);
	if (rc == 0 && imported.kind != QD_SCHEMA_XSD)
		rc = qd_fail(error, QD_RC_BAD_DATA, "%s is not an XSD", location);
	qd_buffer_add(text, imported.text.data, imported.text.length);
	qd_schema_free(&imported);
	return rc == 0 && text->failed ? qd_fail_memory(error) : rc;
}

int qd_schema_find(struct qd_connection *connection, const char *name, struct qd_schema *schema,
                   struct qd_error *error)
{
	struct qd_registry registry = { 0 };
	struct qd_schema_name parsed;
	int rc = qd_schema_name_parse(name, &parsed, error);

	if (rc == 0)
		rc = qd_registry_open(connection, &registry, error);
	if (rc == 0)
		rc = qd_registry_load(&registry, &parsed, schema, error);
	qd_registry_close(&registry);
	return rc;
}
