/* object.c - the public functions on objects: change one, read one, list their names. */
#include "qmgr/catalog_private.h"

#include "base/name.h"
#include "base/os.h"
#include "format/timestamp.h"
#include "qmgr/authority.h"
#include "qmgr/shared.h"
#include "qmgr/temporary.h"
#include "qmgr/trigger.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

static int change_object(struct qd_connection *connection, enum qd_catalog_action action,
                         const struct qd_object_change *change, struct qd_error *error)
{
	struct qd_catalog *catalog = qd_connection_catalog(connection);

	if (action != QD_CATALOG_DELETE)
		qd_sweep_if_lapsed(catalog, change->type, change->name);

	int rc = qd_authorize_change(connection, action, change, error);

	if (rc == 0 && (action == QD_CATALOG_CLEAR || action == QD_CATALOG_DELETE))
		rc = qd_shared_empty(
			connection, change,
			action == QD_CATALOG_CLEAR || (change->flags & QD_CHANGE_PURGE), error);
	if (rc == 0)
		rc = qd_catalog_change(catalog, action, change, error);

	if (rc == 0 && action == QD_CATALOG_ALTER)
		qd_trigger_after_alter(connection, change);
	/* Its managed queue has lapsed. */
	if (rc == 0 && action == QD_CATALOG_DELETE && change->type == QD_OBJECT_SUB)
		qd_sweep(catalog);
	return rc;
}

int qd_object_define(struct qd_connection *connection, const struct qd_object_change *change,
                     struct qd_error *error)
{
	return change_object(connection, QD_CATALOG_DEFINE, change, error);
}

int qd_object_alter(struct qd_connection *connection, const struct qd_object_change *change,
                    struct qd_error *error)
{
	return change_object(connection, QD_CATALOG_ALTER, change, error);
}

int qd_object_delete(struct qd_connection *connection, const struct qd_object_change *change,
                     struct qd_error *error)
{
	return change_object(connection, QD_CATALOG_DELETE, change, error);
}

int qd_object_clear(struct qd_connection *connection, const struct qd_object_change *change,
                    struct qd_error *error)
{
	return change_object(connection, QD_CATALOG_CLEAR, change, error);
}

static void derive_stamp(struct qd_entry *entry, const char *moment_keyword,
                         const char *date_keyword, const char *time_keyword)
{
	char date[QD_STAMP_BYTES];
	char time[QD_STAMP_BYTES];

	qd_stamp_format(qd_entry_number(entry, moment_keyword), date, time);
	qd_entry_set(entry, date_keyword, date);
	qd_entry_set(entry, time_keyword, time);
}

static void derive_identity(struct qd_entry *entry, const struct qd_store *store)
{
	char id[QD_NAME_MAX + sizeof("_0123456789abcdef")];

	(void)snprintf(id, sizeof(id), "%s_%016" PRIx64, qd_store_name(store), qd_store_id(store));
	qd_entry_set(entry, "QMNAME", qd_store_name(store));
	qd_entry_set(entry, "QMID", id);
}

static int derive_status(struct qd_entry *entry, struct qd_connection *connection,
                         struct qd_error *error)
{
	struct qd_queue *queue = NULL;
	struct qd_queue_status status;
	int rc = qd_open(connection, entry->name, 0, &queue, error);

	if (rc == 0)
		rc = qd_inquire(queue, &status, error);
	qd_close(queue);
	if (rc != 0)
		return rc;
	qd_entry_set_number(entry, "CURDEPTH", (int64_t)status.depth);
	qd_entry_set_number(entry, "UNCOM",
	                    (int64_t)(status.uncommitted_puts + status.uncommitted_gets));
	qd_entry_set_number(entry, "IPPROCS", status.input_handles);
	qd_entry_set_number(entry, "OPPROCS", status.output_handles);
	return 0;
}

static char *copy_text(const char *text)
{
	size_t bytes = strlen(text) + 1;
	char *copy = qd_os_allocate(bytes);

	return copy ? memcpy(copy, text, bytes) : NULL;
}

static void derive_name_count(struct qd_entry *entry)
{
	const char *names = qd_entry_text(entry, "NAMES");
	int64_t count = names[0] != '\0';

	for (; *names != '\0'; names++)
		count += *names == ',';
	qd_entry_set_number(entry, "NAMCOUNT", count);
}

int qd_entry_derive(struct qd_entry *entry, struct qd_connection *connection, unsigned flags,
                    struct qd_error *error)
{
	const struct qd_object_class *class = entry->class;
	int rc = 0;

	if (qd_class_attribute(class, "CRDATE"))
		derive_stamp(entry, QD_ENTRY_CREATED, "CRDATE", "CRTIME");
	derive_stamp(entry, QD_ENTRY_ALTERED, "ALTDATE", "ALTTIME");
	if (class->type == QD_OBJECT_QMGR)
		derive_identity(entry, qd_connection_catalog(connection)->store);
	if (class->type == QD_OBJECT_NAMELIST)
		derive_name_count(entry);
	if (class->type == QD_OBJECT_SUB && (flags & QD_READ_STATUS) &&
	    qd_is_held(qd_connection_catalog(connection), entry))
		qd_entry_set(entry, "ACTCONN", "YES");
	if ((class->traits & QD_CLASS_HOLDS_MESSAGES) && (flags & QD_READ_STATUS))
		rc = derive_status(entry, connection, error);
	return rc == 0 && entry->body.failed ? qd_fail_memory(error) : rc;
}

static bool add_value(struct qd_object *object, const struct qd_attribute *attribute,
                      const char *text)
{
	object->values[object->count] = (struct qd_value){ attribute, copy_text(text) };
	return object->values[object->count++].text != NULL;
}

static int compare_values(const void *a, const void *b)
{
	return strcmp(((const struct qd_value *)a)->attribute->keyword,
	              ((const struct qd_value *)b)->attribute->keyword);
}

static bool add_unlisted_values(const struct qd_entry *entry, size_t most, struct qd_object *object)
{
	struct qd_attribute *row = qd_os_allocate(most * sizeof(*row));

	object->unlisted = row;
	if (!row)
		return false;
	for (const char *keyword = NULL; (keyword = qd_entry_keyword_after(entry, keyword));) {
		const char *text = qd_entry_text(entry, keyword);

		if (islower((unsigned char)keyword[0]) || qd_class_attribute(entry->class, keyword))
			continue;
		*row = qd_unlisted_attribute;
		(void)snprintf(row->keyword, sizeof(row->keyword), "%s", keyword);
		if (strcmp(text, QD_UNLISTED_FLAG) == 0) {
			row->kind = QD_KIND_FLAG;
			text = "YES";
		}
		if (!add_value(object, row++, text))
			return false;
	}
	qsort(object->values, object->count, sizeof(*object->values), compare_values);
	return true;
}

bool qd_entry_export(const struct qd_entry *entry, unsigned flags, struct qd_object *object)
{
	const struct qd_object_class *class = entry->class;
	size_t most = class->table->count;

	for (const char *keyword = NULL; (keyword = qd_entry_keyword_after(entry, keyword));)
		most++;
	object->values = qd_os_allocate(most * sizeof(*object->values));
	if (!object->values)
		return false;
	for (const struct qd_attribute *row = NULL; (row = qd_attribute_after(class, row));) {
		if ((row->traits & QD_TRAIT_STATUS) && !(flags & QD_READ_STATUS))
			continue;
		if (!add_value(object, row, qd_entry_text(entry, row->keyword)))
			return false;
	}
	return !(class->traits & QD_CLASS_ANY_KEYWORD) || add_unlisted_values(entry, most, object);
}

int qd_object_read(struct qd_connection *connection, enum qd_object_type type, const char *name,
                   unsigned flags, struct qd_object *object, struct qd_error *error)
{
	struct qd_catalog *catalog = qd_connection_catalog(connection);
	bool optional = flags & QD_READ_OPTIONAL;
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, type, name, error);

	*object = (struct qd_object){ 0 };
	qd_sweep_if_lapsed(catalog, type, name);
	if (rc == 0 && (flags & QD_READ_TO_CHANGE))
		rc = qd_pending_lock(catalog, &entry, true, error);
	if (rc == 0)
		rc = (optional ? qd_catalog_lookup : qd_catalog_require)(catalog, &entry, error);
	if (rc == 0 && entry.version != 0)
		rc = qd_authorize_display(connection, &entry, error);
	if (rc == 0 && entry.version != 0) {
		rc = qd_entry_derive(&entry, connection, flags, error);
		if (rc == 0 && !qd_entry_export(&entry, flags, object))
			rc = qd_fail_memory(error);
	}
	if (rc != 0)
		qd_object_free(object);
	/* Another type has the name, or the queue was deleted while it was being read. */
	if (optional && entry.version != 0 &&
	    (rc == QD_RC_OBJECT_TYPE_ERROR || rc == QD_RC_UNKNOWN_OBJECT_NAME ||
	     rc == QD_RC_Q_DELETED))
		rc = 0;
	qd_entry_free(&entry);
	return rc;
}

const char *qd_object_value(const struct qd_object *object, const char *keyword)
{
	for (size_t i = 0; i < object->count; i++)
		if (strcasecmp(object->values[i].attribute->keyword, keyword) == 0)
			return object->values[i].text;
	return NULL;
}

void qd_object_free(struct qd_object *object)
{
	for (size_t i = 0; i < object->count; i++)
		qd_os_free(object->values[i].text);
	qd_os_free(object->values);
	qd_os_free(object->unlisted);
	*object = (struct qd_object){ 0 };
}

void qd_listing_offer(void *context, const char *name)
{
	struct qd_listing *listing = context;

	if (!qd_name_matches(listing->pattern, name))
		return;

	char *copy = copy_text(name);

	if (copy)
		qd_buffer_add(&listing->names, (const void *)&copy, sizeof(copy));
	if (!copy || listing->names.failed) {
		listing->names.failed = true;
		qd_os_free(copy);
	}
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static void sort_without_repeats(struct qd_names *names)
{
	size_t kept = 0;

	if (names->count > 1)
		qsort((void *)names->names, names->count, sizeof(*names->names), compare_names);
	for (size_t i = 0; i < names->count; i++) {
		if (kept > 0 && strcmp(names->names[i], names->names[kept - 1]) == 0)
			qd_os_free(names->names[i]);
		else
			names->names[kept++] = names->names[i];
	}
	names->count = kept;
}

int qd_listing_end(struct qd_listing *listing, int rc, struct qd_names *names,
                   struct qd_error *error)
{
	if (rc == 0 && listing->names.failed)
		rc = qd_fail_memory(error);
	names->names = QD_ITEMS(&listing->names, char *);
	names->count = QD_ITEM_COUNT(&listing->names, char *);
	if (rc == 0)
		sort_without_repeats(names);
	else
		qd_names_free(names);
	return rc;
}

int qd_object_names(struct qd_connection *connection, enum qd_object_type type, const char *pattern,
                    struct qd_names *names, struct qd_error *error)
{
	struct qd_catalog *catalog = qd_connection_catalog(connection);
	struct qd_listing listing = { .pattern = pattern ? pattern : "*" };
	const struct qd_object_class *class = NULL;
	int rc = qd_class_find(type, &class, error);

	if (type == QD_OBJECT_SUB || type == QD_OBJECT_QLOCAL)
		qd_sweep_thoroughly(catalog);
	if (rc == 0 && type == QD_OBJECT_QMGR)
		qd_listing_offer(&listing, qd_store_name(catalog->store));
	else if (rc == 0)
		rc = qd_catalog_each(catalog, class, qd_listing_offer, &listing, error);
	return qd_listing_end(&listing, rc, names, error);
}

static int list_log(void *listing, const char *name, struct qd_error *error)
{
	(void)error;
	qd_listing_offer(listing, name);
	return 0;
}

int qd_log_names(struct qd_connection *connection, struct qd_names *names, struct qd_error *error)
{
	struct qd_catalog *catalog = qd_connection_catalog(connection);
	struct qd_listing listing = { .pattern = "*" };

	qd_sweep_thoroughly(catalog);

	int rc = qd_store_each_queue(catalog->store, list_log, &listing, error);

	return qd_listing_end(&listing, rc, names, error);
}

void qd_names_free(struct qd_names *names)
{
	for (size_t i = 0; i < names->count; i++)
		qd_os_free(names->names[i]);
	qd_os_free((void *)names->names);
	*names = (struct qd_names){ 0 };
}
