/*
 * catalog.c - open the catalog, and read definitions from it.
 *
 * Left to others: the form of a definition (catalog_entry.c), changes (catalog_change.c).
 */
#include "qmgr/catalog_private.h"

#include "base/ascii.h"
#include "base/name.h"
#include "base/os.h"
#include "base/spelling.h"
#include "format/duration.h"
#include "qmgr/cluster.h"
#include "qmgr/watch.h"

#define SCAN_BATCH_COUNT 1024

static int note_defined_queue(void *context, const char *name, struct qd_error *error)
{
	bool *any_defined = context;

	(void)error;
	if (!qd_starts_with(name, QD_INTERNAL_PREFIX))
		*any_defined = true;
	return 0;
}

/* The catalog's log is made before any queue's, so if they are there without it, it was lost. */
static int open_log(struct qd_catalog *catalog, struct qd_error *error)
{
	struct qd_store *store = catalog->store;
	bool any_defined = false;
	int rc = qd_store_queue_open(store, QD_CATALOG_QUEUE, false, &catalog->queue, error);

	if (rc != QD_RC_UNKNOWN_OBJECT_NAME)
		return rc;
	rc = qd_store_each_queue(store, note_defined_queue, &any_defined, error);
	if (rc == 0)
		rc = qd_store_queue_open(store, QD_CATALOG_QUEUE, !any_defined, &catalog->queue,
		                         error);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the log of %s, which holds the definitions, is missing; "
		               "run qctl repair",
		               QD_CATALOG_QUEUE);
	return rc;
}

static int supply_initial_objects(struct qd_catalog *catalog, struct qd_error *error)
{
	const struct qd_object_change request = { .type = QD_OBJECT_QMGR };
	struct qd_entry qmgr;
	size_t count;
	int rc = qd_entry_init(&qmgr, QD_OBJECT_QMGR, NULL, error);

	qd_initial_objects(&count);
	if (rc == 0)
		rc = qd_catalog_lookup(catalog, &qmgr, error);
	if (rc == 0 && qd_entry_number(&qmgr, QD_ENTRY_SUPPLIED) < (int64_t)count)
		rc = qd_catalog_change(catalog, QD_CATALOG_SUPPLY, &request, error);
	qd_entry_free(&qmgr);
	return rc;
}

int qd_catalog_open(struct qd_connection *connection, struct qd_store *store,
                    struct qd_catalog **catalog, struct qd_error *error)
{
	struct qd_catalog *opened = qd_os_allocate(sizeof(*opened));

	*catalog = NULL;
	if (!opened)
		return qd_fail_memory(error);
	opened->connection = connection;
	opened->store = store;

	int rc = qd_store_batch_new(&opened->batch, error);

	if (rc == 0)
		rc = open_log(opened, error);
	if (rc == 0)
		rc = supply_initial_objects(opened, error);
	if (rc == 0)
		*catalog = opened;
	else
		qd_catalog_close(opened);
	return rc;
}

void qd_catalog_close(struct qd_catalog *catalog)
{
	if (!catalog)
		return;
	qd_unit_free(catalog->pending.unit);
	qd_buffer_free(&catalog->pending.locks);
	qd_buffer_free(&catalog->pending.logs);
	if (catalog->queue)
		qd_store_queue_close(catalog->queue);
	if (catalog->batch)
		qd_store_batch_free(catalog->batch);
	qd_os_free(catalog);
}

int qd_catalog_lookup(struct qd_catalog *catalog, struct qd_entry *entry, struct qd_error *error)
{
	const struct qd_stored *found = NULL;
	int rc = qd_store_lookup(catalog->queue, qd_buffer_bytes(&entry->key), catalog->batch,
	                         &found, error);

	if (rc != 0)
		return rc;
	entry->version = found ? found->seq : 0;
	return found ? qd_entry_load(entry, found->body, error) : 0;
}

static void offer_name(void *spelling, const char *name)
{
	qd_spelling_offer(spelling, name);
}

int qd_catalog_require(struct qd_catalog *catalog, struct qd_entry *entry, struct qd_error *error)
{
	int rc = qd_catalog_lookup(catalog, entry, error);

	if (rc != 0 || entry->version != 0)
		return rc;

	struct qd_spelling spelling = qd_spelling_of(entry->name);

	rc = qd_catalog_each(catalog, entry->class, offer_name, &spelling, error);
	if (rc != 0)
		return rc;
	qd_error_set(error, QD_RC_UNKNOWN_OBJECT_NAME, "there is no %s %s", entry->class->noun,
	             entry->name);
	qd_spelling_suggest(&spelling, error);
	return QD_RC_UNKNOWN_OBJECT_NAME;
}

int qd_catalog_read(struct qd_catalog *catalog, enum qd_object_type type, const char *name,
                    struct qd_entry *entry, struct qd_error *error)
{
	int rc = qd_entry_init(entry, type, name, error);

	return rc != 0 ? rc : qd_catalog_require(catalog, entry, error);
}

static bool starts_with(struct qd_bytes bytes, const struct qd_buffer *prefix)
{
	bytes.length = QD_MIN(bytes.length, prefix->length);
	return qd_bytes_equal(bytes, qd_buffer_bytes(prefix));
}

int qd_catalog_each(struct qd_catalog *catalog, const struct qd_object_class *class,
                    qd_catalog_visitor *visit, void *context, struct qd_error *error)
{
	struct qd_cursor cursor = { 0 };
	const struct qd_selection selection = { .scope = QD_FETCH_ALL,
		                                .max_count = SCAN_BATCH_COUNT,
		                                .cursor = &cursor };
	struct qd_buffer name = { 0 };
	struct qd_buffer key_prefix = { 0 };
	struct qd_buffer body_prefix = { 0 };
	size_t count = 1;
	int rc = 0;

	qd_entry_add_key_prefix(&key_prefix, class);
	qd_entry_add_body_prefix(&body_prefix, class);
	if (key_prefix.failed || body_prefix.failed)
		rc = qd_fail_memory(error);
	while (rc == 0 && count > 0) {
		rc = qd_store_fetch(catalog->queue, NULL, &selection, catalog->batch, error);
		if (rc != 0)
			break;

		const struct qd_stored *messages = qd_store_batch_messages(catalog->batch, &count);

		for (size_t i = 0; i < count && rc == 0; i++) {
			struct qd_bytes key = messages[i].fields[QD_FIELD_NAME];

			if (!starts_with(messages[i].body, &body_prefix) ||
			    !starts_with(key, &key_prefix))
				continue;
			qd_buffer_clear(&name);
			qd_buffer_add(&name, key.data, key.length);

			const char *text = qd_buffer_text(&name);

			if (name.failed)
				rc = qd_fail_memory(error);
			else
				visit(context, text + key_prefix.length);
		}
	}
	qd_buffer_free(&name);
	qd_buffer_free(&key_prefix);
	qd_buffer_free(&body_prefix);
	return rc;
}

int qd_catalog_qmgr(struct qd_catalog *catalog, struct qd_qmgr_definition *definition,
                    struct qd_error *error)
{
	struct qd_entry entry;
	int rc = qd_catalog_read(catalog, QD_OBJECT_QMGR, NULL, &entry, error);

	if (rc == 0) {
		*definition = (struct qd_qmgr_definition){
			.max_body_bytes = (uint32_t)qd_entry_number(&entry, "MAXMSGL"),
			.ccsid = (uint32_t)qd_entry_number(&entry, "CCSID"),
			.authority_events = qd_entry_is(&entry, "AUTHOREV", "ENABLED"),
			.config_events = qd_entry_is(&entry, "CONFIGEV", "ENABLED"),
			.inhibit_events = qd_entry_is(&entry, "INHIBTEV", "ENABLED"),
			.performance_events = qd_entry_is(&entry, "PERFMEV", "ENABLED"),
		};
		qd_name_copy(definition->dead_letter_queue, qd_entry_text(&entry, "DEADQ"));
	}
	qd_entry_free(&entry);
	return rc;
}

static struct qd_history_policy history_policy(const struct qd_entry *entry)
{
	struct qd_history_policy policy = { .max_bytes =
		                                    (uint64_t)qd_entry_number(entry, "HISTSIZE") };
	struct qd_error unused;

	if (qd_entry_is(entry, "HISTORY", "RECENT"))
		policy.kind = QD_HISTORY_RECENT;
	else if (qd_entry_is(entry, "HISTORY", "NONE"))
		policy.kind = QD_HISTORY_NONE;
	else if (qd_duration_parse(qd_entry_text(entry, "HISTORY"), &policy.age_ms, &unused) == 0)
		policy.kind = QD_HISTORY_AGE;
	else
		policy.kind = QD_HISTORY_FOREVER;
	return policy;
}

enum qd_property_control qd_property_control_of(const struct qd_entry *entry)
{
	if (qd_entry_is(entry, "PROPCTL", "NONE"))
		return QD_PROPERTIES_NONE;
	if (qd_entry_is(entry, "PROPCTL", "ALL"))
		return QD_PROPERTIES_ALL;
	return qd_entry_is(entry, "PROPCTL", "FORCE") ? QD_PROPERTIES_FORCED
	                                              : QD_PROPERTIES_COMPATIBLE;
}

int qd_catalog_queue(struct qd_catalog *catalog, const char *name,
                     struct qd_queue_definition *definition, struct qd_error *error)
{
	struct qd_entry entry;
	int rc = qd_catalog_read(catalog, QD_OBJECT_QLOCAL, name, &entry, error);

	if (rc == 0) {
		struct qd_queue_definition found = {
			.put_enabled = qd_entry_is(&entry, "PUT", "ENABLED"),
			.get_enabled = qd_entry_is(&entry, "GET", "ENABLED"),
			.default_persistent = qd_entry_is(&entry, "DEFPSIST", "YES"),
			.fifo = qd_entry_is(&entry, "MSGDLVSQ", "FIFO"),
			.shareable = qd_entry_is(&entry, "SHARE", "YES"),
			.default_exclusive = qd_entry_is(&entry, "DEFSOPT", "EXCL"),
			.keep_non_persistent = qd_entry_is(&entry, "NPMCLASS", "HIGH"),
			.transmits = qd_entry_is(&entry, "USAGE", "XMITQ"),
			.shared = qd_entry_is(&entry, "QSGDISP", "SHARED"),
			.clustered = qd_entry_is_clustered(&entry),
			.temporary = qd_entry_number(&entry, QD_ENTRY_WHILE_HELD) != 0,
			.must_stream = !qd_entry_is(&entry, "STREAMQ", "") &&
			               qd_entry_is(&entry, "STRMQOS", "MUSTDUP"),
			.default_priority = (uint32_t)qd_entry_number(&entry, "DEFPRTY"),
			.max_depth = (uint32_t)qd_entry_number(&entry, "MAXDEPTH"),
			.max_body_bytes = (uint32_t)qd_entry_number(&entry, "MAXMSGL"),
			.backout_threshold = (uint32_t)qd_entry_number(&entry, "BOTHRESH"),
			.expiry_cap_tenths = (uint32_t)qd_entry_number(&entry, "CAPEXPRY"),
			.property_control = qd_property_control_of(&entry),
			.history = history_policy(&entry),
			.watch = qd_watch_rules_of(&entry),
		};

		if (found.shared)
			found.takeover_seconds = (uint32_t)qd_entry_number(&entry, "TAKEOVER");
		found.has_initq = !qd_entry_is(&entry, "INITQ", "");
		found.triggers = found.has_initq && qd_entry_is(&entry, "TRIGGER", "YES");
		/* The name may lie in the definition that is being refreshed. */
		qd_name_copy(found.name, name);
		qd_name_copy(found.backout_queue, qd_entry_text(&entry, "BOQNAME"));
		qd_name_copy(found.stream_queue, qd_entry_text(&entry, "STREAMQ"));
		*definition = found;
	}
	qd_entry_free(&entry);
	return rc;
}

int qd_catalog_ensure_queue(struct qd_catalog *catalog, const char *name, struct qd_error *error)
{
	const struct qd_object_change request = { .type = QD_OBJECT_QLOCAL, .name = name };
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, request.type, name, error);

	if (rc == 0)
		rc = qd_catalog_lookup(catalog, &entry, error);
	if (rc == 0 && entry.version == 0)
		rc = qd_catalog_change(catalog, QD_CATALOG_DEFINE, &request, error);
	qd_entry_free(&entry);
	return rc == QD_RC_OBJECT_ALREADY_EXISTS || rc == QD_RC_OBJECT_TYPE_ERROR ? 0 : rc;
}
