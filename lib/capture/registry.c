/*
 * registry.c - store bindings as records, and read them back.
 *
 * A record's key is the binding's name.  Its value is a byte that says whether it is enabled, the
 * XML, sized, and then its copybooks.  So a binding needs none of its files once it is installed.
 */
#include "capture/registry.h"

#include "base/name.h"
#include "base/spelling.h"
#include "schema/registry.h"

#include <stdlib.h>

#define BINDINGS_TABLE "CAPTURE.BINDINGS"

/* ---- One binding ---- */

int qd_binding_record_read(struct qd_connection *connection, const char *name,
                           struct qd_binding_record *record, struct qd_error *error)
{
	struct qd_record stored = { .key = qd_bytes_of(name) };
	struct qd_binding_source *source = &record->source;
	int rc = qd_record_read(connection, BINDINGS_TABLE, &stored, error);
	struct qd_scanner scanner = qd_scanner_of(stored.value.data, stored.value.length);
	struct qd_bytes xml;

	if (rc != 0 || stored.version == 0)
		return rc;
	record->version = stored.version;
	record->is_enabled = qd_scan_byte(&scanner) != 0;
	xml = qd_scan_sized(&scanner);
	qd_buffer_add(&source->xml, xml.data, xml.length);
	qd_buffer_add(&source->copybooks, scanner.at, scanner.left);
	return source->xml.failed || source->copybooks.failed ? qd_fail_memory(error) : 0;
}

int qd_binding_record_write(struct qd_connection *connection, const char *name,
                            const struct qd_binding_record *record, struct qd_error *error)
{
	struct qd_record stored = { .key = qd_bytes_of(name), .version = record->version };
	struct qd_buffer value = { 0 };
	int rc;

	qd_buffer_add_byte(&value, record->is_enabled);
	qd_buffer_add_sized(&value, qd_buffer_bytes(&record->source.xml));
	qd_buffer_add(&value, record->source.copybooks.data, record->source.copybooks.length);
	stored.value = qd_buffer_bytes(&value);
	rc = value.failed ? qd_fail_memory(error)
	                  : qd_record_write(connection, BINDINGS_TABLE, &stored, error);
	qd_buffer_free(&value);
	return rc;
}

int qd_binding_record_remove(struct qd_connection *connection, const char *name, uint64_t version,
                             struct qd_error *error)
{
	const struct qd_record stored = { .key = qd_bytes_of(name), .version = version };

	return qd_record_remove(connection, BINDINGS_TABLE, &stored, error);
}

int qd_binding_load(struct qd_connection *connection, const char *name, struct qd_binding *binding,
                    struct qd_error *error)
{
	struct qd_binding_record record = { 0 };
	int rc = qd_binding_record_read(connection, name, &record, error);

	*binding = (struct qd_binding){ 0 };
	if (rc == 0 && record.version == 0)
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "it has just been discarded");
	if (rc == 0)
		rc = qd_binding_parse(&record.source, binding, error);
	binding->is_enabled = record.is_enabled;
	if (rc != 0)
		qd_error_prefix(error, "binding %s: ", name);
	qd_binding_source_free(&record.source);
	return rc;
}

/* ---- Names ---- */

struct listing {
	struct qd_buffer names;
	struct qd_buffer versions;
};

static int list_record(void *context, const struct qd_record *record, struct qd_error *error)
{
	struct listing *listing = context;
	struct qd_binding_name name = { "" };

	memcpy(name.text, record->key.data, QD_MIN(record->key.length, QD_BINDING_NAME_MAX));
	qd_buffer_add(&listing->names, &name, sizeof(name));
	qd_buffer_add_le64(&listing->versions, record->version);
	return listing->names.failed || listing->versions.failed ? qd_fail_memory(error) : 0;
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(one, other);
}

static int list_all(struct qd_connection *connection, struct listing *listing,
                    struct qd_error *error)
{
	int rc = qd_record_each(connection, BINDINGS_TABLE, list_record, listing, error);

	if (rc == 0 && listing->names.length > 0)
		qsort(listing->names.data, QD_ITEM_COUNT(&listing->names, struct qd_binding_name),
		      sizeof(struct qd_binding_name), compare_names);
	return rc;
}

static int check_pattern(const char *pattern, const struct qd_buffer *names, struct qd_error *error)
{
	const struct qd_binding_name *each = QD_ITEMS(names, struct qd_binding_name);
	struct qd_spelling spelling = qd_spelling_of(pattern);

	for (size_t i = 0; i < QD_ITEM_COUNT(names, *each); i++) {
		if (qd_name_matches(pattern, each[i].text))
			return 0;
		qd_spelling_offer(&spelling, each[i].text);
	}
	qd_error_set(error, QD_RC_UNKNOWN_OBJECT_NAME, "there is no binding %.128s", pattern);
	(void)qd_spelling_suggest(&spelling, error);
	return QD_RC_UNKNOWN_OBJECT_NAME;
}

int qd_binding_names(struct qd_connection *connection, const struct qd_binding_choice *choice,
                     struct qd_buffer *names, struct qd_error *error)
{
	struct listing all = { 0 };
	int rc = list_all(connection, &all, error);

	for (size_t i = 0; rc == 0 && i < choice->count; i++)
		rc = check_pattern(choice->patterns[i], &all.names, error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&all.names, struct qd_binding_name); i++) {
		const struct qd_binding_name *name =
			&QD_ITEMS(&all.names, struct qd_binding_name)[i];
		bool is_chosen = choice->count == 0;

		for (size_t j = 0; !is_chosen && j < choice->count; j++)
			is_chosen = qd_name_matches(choice->patterns[j], name->text);
		if (is_chosen)
			qd_buffer_add(names, name, sizeof(*name));
	}
	qd_buffer_free(&all.names);
	qd_buffer_free(&all.versions);
	return rc == 0 && names->failed ? qd_fail_memory(error) : rc;
}

/* ---- All bindings ---- */

/* A table may still hold changes for a binding that has been disabled. */
static int find_schema(struct qd_connection *connection, struct qd_binding *binding,
                       struct qd_error *error)
{
	int rc = 0;

	if (binding->schema_name && (binding->is_enabled || (binding->points & QD_TABLE_POINTS)))
		rc = qd_schema_find(connection, binding->schema_name, &binding->schema, error);
	if (rc != 0)
		qd_error_prefix(error, "binding %s: ", binding->name);
	return rc;
}

static int load_each(struct qd_connection *connection, const struct qd_buffer *names,
                     struct qd_bindings *bindings, struct qd_error *error)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(names, struct qd_binding_name); i++) {
		struct qd_binding *binding = qd_buffer_extend(&bindings->each, sizeof(*binding));
		const char *name = QD_ITEMS(names, struct qd_binding_name)[i].text;
		int rc = binding ? qd_binding_load(connection, name, binding, error)
		                 : qd_fail_memory(error);

		if (rc == QD_RC_UNKNOWN_OBJECT_NAME) {
			qd_binding_free(binding);
			bindings->each.length -= sizeof(*binding);
			continue;
		}
		if (rc == 0)
			rc = find_schema(connection, binding, error);
		if (rc != 0)
			return rc;
	}
	return 0;
}

int qd_bindings_read(struct qd_connection *connection, struct qd_bindings *bindings,
                     bool *have_changed, struct qd_error *error)
{
	struct listing all = { 0 };
	int rc = list_all(connection, &all, error);
	struct qd_bindings fresh = { .versions = all.versions };

	*have_changed = false;
	if (rc == 0 &&
	    !qd_bytes_equal(qd_buffer_bytes(&all.versions), qd_buffer_bytes(&bindings->versions))) {
		rc = load_each(connection, &all.names, &fresh, error);
		*have_changed = rc == 0;
	}
	qd_bindings_free(*have_changed ? bindings : &fresh);
	if (*have_changed)
		*bindings = fresh;
	qd_buffer_free(&all.names);
	return rc;
}

struct qd_binding *qd_bindings_find(const struct qd_bindings *bindings, const char *name)
{
	for (size_t i = 0; i < qd_bindings_count(bindings); i++)
		if (strcmp(qd_bindings_at(bindings, i)->name, name) == 0)
			return qd_bindings_at(bindings, i);
	return NULL;
}

void qd_bindings_free(struct qd_bindings *bindings)
{
	for (size_t i = 0; i < qd_bindings_count(bindings); i++)
		qd_binding_free(qd_bindings_at(bindings, i));
	qd_buffer_free(&bindings->each);
	qd_buffer_free(&bindings->versions);
}
