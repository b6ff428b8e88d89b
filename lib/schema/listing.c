/* listing.c - list versions and consumers. */
#include "schema/listing.h"

#include "base/name.h"
#include "format/table.h"
#include "schema/tables.h"

#include <inttypes.h>

#define VERSION_COLUMNS "type, major, minor, patch, kind, added, description"

enum column {
	COLUMN_TYPE,
	COLUMN_MAJOR,
	COLUMN_KIND = COLUMN_MAJOR + QD_VERSION_PARTS,
	COLUMN_ADDED,
	COLUMN_DESCRIPTION,
};

struct listing {
	struct qd_registry *registry;
	const char *wanted; /* a pattern of types, or one type */
	bool as_json;
	struct qd_json_writer json;
	struct qd_buffer cells;
	size_t count;
};

void qd_json_add_list(struct qd_json_writer *json, const char *key, const struct qd_buffer *texts)
{
	qd_json_begin_array(json, key);
	QD_EACH_TEXT (text, texts)
		qd_json_add_text(json, NULL, text);
	qd_json_end_array(json);
}

static int finish(struct listing *listing, int rc, struct qd_error *error)
{
	struct qd_buffer *out = listing->json.out;

	if (rc == 0 && !listing->as_json && listing->count > 0 && !listing->cells.failed)
		qd_table_align(qd_buffer_bytes(&listing->cells), 0, out);
	if (rc == 0 && (listing->cells.failed || out->failed))
		rc = qd_fail_memory(error);
	qd_buffer_free(&listing->cells);
	return rc;
}

/* ---- Versions ---- */

static void add_members(struct qd_json_writer *json, sqlite3_stmt *row, const char *version,
                        const struct qd_parties *parties)
{
	qd_json_add_text(json, "type", qd_row_text(row, COLUMN_TYPE));
	qd_json_add_text(json, "version", version);
	qd_json_add_text(json, "kind", qd_row_text(row, COLUMN_KIND));
	qd_json_add_text(json, "added", qd_row_text(row, COLUMN_ADDED));
	qd_json_add_text(json, "description", qd_row_text(row, COLUMN_DESCRIPTION));
	qd_json_add_list(json, "producers", &parties->producers);
	qd_json_add_list(json, "topics", &parties->topics);
	qd_json_add_list(json, "consumers", &parties->consumers);
}

static void add_cells(struct qd_buffer *cells, sqlite3_stmt *row, const char *version,
                      const struct qd_parties *parties)
{
	struct qd_buffer producers = { 0 };
	size_t consumers = 0;

	QD_EACH_TEXT (consumer, &parties->consumers)
		consumers++;
	qd_table_add_cell(cells, qd_row_text(row, COLUMN_TYPE));
	qd_table_add_cell(cells, version);
	qd_table_add_cell(cells, qd_row_text(row, COLUMN_KIND));
	qd_buffer_printf(cells, "%.*s\t", (int)strcspn(qd_row_text(row, COLUMN_ADDED), "T"),
	                 qd_row_text(row, COLUMN_ADDED));
	qd_table_add_cell(cells, qd_texts_join(&parties->producers, &producers));
	qd_buffer_printf(cells, "%zu\t", consumers);
	qd_table_add_cell(cells, qd_row_text(row, COLUMN_DESCRIPTION));
	qd_buffer_add_byte(cells, '\n');
	cells->failed |= producers.failed;
	qd_buffer_free(&producers);
}

static int describe_row(void *context, sqlite3_stmt *row, struct qd_error *error)
{
	struct listing *listing = context;
	char version[QD_VERSION_TEXT_BYTES];
	struct qd_parties parties = { 0 };
	struct qd_schema_name name;
	int rc = qd_schema_name_parse(qd_row_text(row, COLUMN_TYPE), &name, error);

	name.version = qd_row_version(row, COLUMN_MAJOR);
	qd_version_format(name.version, version);
	if (rc == 0)
		rc = qd_registry_parties(listing->registry, &name, &parties, error);
	if (listing->as_json)
		add_members(&listing->json, row, version, &parties);
	else
		add_cells(&listing->cells, row, version, &parties);
	qd_parties_free(&parties);
	return rc;
}

static int list_row(void *context, sqlite3_stmt *row, struct qd_error *error)
{
	struct listing *listing = context;
	int rc;

	if (!qd_name_matches(listing->wanted, qd_row_text(row, COLUMN_TYPE)))
		return 0;
	listing->count++;
	if (!listing->as_json)
		return describe_row(listing, row, error);
	qd_json_begin_object(&listing->json, NULL);
	rc = describe_row(listing, row, error);
	qd_json_end_object(&listing->json);
	qd_json_end_line(&listing->json);
	return rc;
}

int qd_registry_list(struct qd_registry *registry, const char *pattern, bool as_json,
                     struct qd_buffer *out, size_t *count, struct qd_error *error)
{
	struct listing listing = { registry, pattern, as_json, .json.out = out };
	int rc;

	qd_buffer_add_text(&listing.cells,
	                   "TYPE\tVERSION\tKIND\tADDED\tPRODUCERS\tCONSUMERS\tDESCRIPTION\t\n");
	rc = qd_registry_ask(registry,
	                     "SELECT " VERSION_COLUMNS " FROM schema_versions ORDER BY 1, 2, 3, 4",
	                     QD_CELLS({ 0 }), list_row, &listing, error);
	*count = listing.count;
	return finish(&listing, rc, error);
}

int qd_registry_describe(struct qd_registry *registry, const struct qd_schema_name *name,
                         struct qd_json_writer *json, struct qd_error *error)
{
	struct listing listing = { registry, .as_json = true, .json = *json };
	int rc = qd_registry_ask(
		registry, "SELECT " VERSION_COLUMNS " FROM schema_versions WHERE " QD_FITS_NAME,
		QD_CELLS(QD_NAME_CELLS(name)), describe_row, &listing, error);

	*json = listing.json;
	return rc;
}

/* ---- Consumers ---- */

static void list_consumer(void *context, const struct qd_event_consumer *consumer)
{
	struct listing *listing = context;
	struct qd_json_writer *json = &listing->json;

	listing->count++;
	if (!listing->as_json) {
		qd_table_add_cell(&listing->cells, consumer->name);
		if (consumer->major == QD_EVERY_MAJOR)
			qd_table_add_cell(&listing->cells, "all");
		else
			qd_buffer_printf(&listing->cells, "%" PRId64 "\t", consumer->major);
		qd_table_add_cell(&listing->cells, consumer->via);
		qd_table_add_cell(&listing->cells, consumer->topic);
		qd_buffer_add_byte(&listing->cells, '\n');
		return;
	}
	qd_json_begin_object(json, NULL);
	qd_json_add_text(json, "type", listing->wanted);
	qd_json_add_text(json, "consumer", consumer->name);
	if (consumer->major == QD_EVERY_MAJOR)
		qd_json_add_null(json, "major");
	else
		qd_json_add_integer(json, "major", consumer->major);
	qd_json_add_text(json, "via", consumer->via);
	if (consumer->topic)
		qd_json_add_text(json, "topic", consumer->topic);
	qd_json_end_object(json);
	qd_json_end_line(json);
}

int qd_registry_list_consumers(struct qd_registry *registry, const struct qd_schema_name *name,
                               bool as_json, struct qd_buffer *out, struct qd_error *error)
{
	struct listing listing = { registry, name->type, as_json, .json.out = out };

	qd_buffer_add_text(&listing.cells, "CONSUMER\tMAJOR\tVIA\tTOPIC\t\n");
	return finish(&listing,
	              qd_registry_each_consumer(registry, name, list_consumer, &listing, error),
	              error);
}
