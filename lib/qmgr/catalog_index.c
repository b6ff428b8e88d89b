/*
 * catalog_index.c - find definitions by something other than their names, without a scan.
 *
 * The store indexes a message's correlation and group ids, so a definition has what it is filed
 * under as the one, and its type as the other if it is temporary.  It indexes them only for ready
 * messages, which definitions always are.  Records of authority have their type there too.
 */
#include "qmgr/authrec.h"
#include "qmgr/catalog_private.h"
#include "qmgr/cluster.h"
#include "qmgr/temporary.h"

#define FIND_BATCH_COUNT 1024

static void add_filing_key(const struct qd_object_class *class, struct qd_bytes text,
                           struct qd_buffer *key)
{
	qd_buffer_printf(key, "%s:", class->keyword);
	qd_buffer_add(key, text.data, text.length);
}

void qd_catalog_index(const struct qd_entry *entry, struct qd_buffer *scratch,
                      struct qd_stored *message)
{
	/* A local queue is filed under its INITQ, which shows what is an initiation queue. */
	const char *keyword = entry->class->type == QD_OBJECT_QLOCAL ? "INITQ" : QD_ENTRY_FILED;
	struct qd_bytes filed = qd_bytes_of(qd_entry_text(entry, keyword));
	bool is_authrec = entry->class->type == QD_OBJECT_AUTHREC;

	if (entry->class->type == QD_OBJECT_CLUSRCVR && qd_entry_is_clustered(entry))
		filed = qd_bytes_of(QD_FILED_AS_JOINING);
	if (filed.length > 0 || is_authrec) {
		add_filing_key(entry->class, filed, scratch);
		if (is_authrec)
			qd_authrec_filing(entry, scratch);
		message->fields[QD_FIELD_CORREL_ID] = qd_buffer_bytes(scratch);
	}
	if (qd_is_temporary(entry) || is_authrec)
		message->fields[QD_FIELD_GROUP_ID] = qd_bytes_of(entry->class->keyword);
}

static int add_found(const struct qd_object_class *class, const struct qd_stored *message,
                     struct qd_buffer *found, struct qd_error *error)
{
	struct qd_bytes key = message->fields[QD_FIELD_NAME];
	struct qd_entry *entry = qd_buffer_extend(found, sizeof(*entry));

	if (!entry)
		return qd_fail_memory(error);
	*entry = (struct qd_entry){ .class = class, .version = message->seq };
	qd_buffer_add(&entry->key, key.data, key.length);
	entry->name = qd_buffer_text(&entry->key);
	if (entry->key.failed)
		return qd_fail_memory(error);
	entry->name += QD_MIN(key.length, strcspn(entry->name, ":") + 1);
	return qd_entry_load(entry, message->body, error);
}

static int find(struct qd_catalog *catalog, const struct qd_object_class *class,
                enum qd_field field, struct qd_bytes key, struct qd_buffer *found,
                struct qd_error *error)
{
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = { .scope = QD_FETCH_READY,
		                          .max_count = FIND_BATCH_COUNT,
		                          .cursor = &cursor };
	size_t count = 1;
	int rc = 0;

	selection.keys[field] = key;
	while (rc == 0 && count > 0) {
		const struct qd_stored *messages;

		rc = qd_store_fetch(catalog->queue, NULL, &selection, catalog->batch, error);
		messages = qd_store_batch_messages(catalog->batch, &count);
		for (size_t i = 0; rc == 0 && i < count; i++)
			rc = add_found(class, &messages[i], found, error);
	}
	if (rc != 0)
		qd_entries_free(found);
	return rc;
}

int qd_catalog_filed(struct qd_catalog *catalog, enum qd_object_type type, struct qd_bytes text,
                     struct qd_buffer *found, struct qd_error *error)
{
	const struct qd_object_class *class = NULL;
	struct qd_buffer key = { 0 };
	int rc = qd_class_find(type, &class, error);

	if (rc != 0)
		return rc;
	add_filing_key(class, text, &key);
	if (key.failed)
		rc = qd_fail_memory(error);
	else
		rc = find(catalog, class, QD_FIELD_CORREL_ID, qd_buffer_bytes(&key), found, error);
	qd_buffer_free(&key);
	return rc;
}

int qd_catalog_temporary(struct qd_catalog *catalog, enum qd_object_type type,
                         struct qd_buffer *found, struct qd_error *error)
{
	const struct qd_object_class *class = NULL;
	int rc = qd_class_find(type, &class, error);

	if (rc != 0)
		return rc;
	return find(catalog, class, QD_FIELD_GROUP_ID, qd_bytes_of(class->keyword), found, error);
}

int qd_catalog_has_authrecs(struct qd_catalog *catalog, bool *has_any, struct qd_error *error)
{
	const struct qd_selection selection = { .scope = QD_FETCH_READY,
		                                .max_count = 1,
		                                .keys[QD_FIELD_GROUP_ID] = qd_bytes_of("AUTHREC") };
	size_t count = 0;
	int rc = qd_store_fetch(catalog->queue, NULL, &selection, catalog->batch, error);

	if (rc == 0)
		(void)qd_store_batch_messages(catalog->batch, &count);
	*has_any = count > 0;
	return rc;
}

void qd_entries_free(struct qd_buffer *entries)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(entries, struct qd_entry); i++)
		qd_entry_free(&QD_ITEMS(entries, struct qd_entry)[i]);
	qd_buffer_free(entries);
}
