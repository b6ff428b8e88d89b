/* install.c - install, enable, disable and discard bindings. */
#include "capture/registry.h"

#include "base/each.h"
#include "capture/counts.h"
#include "capture/emitter.h"
#include "dispatch/destination.h"
#include "schema/registry.h"

static int check_target(struct qd_connection *connection, const struct qd_binding *binding,
                        const struct qd_installing *installing, struct qd_error *error)
{
	const struct qd_target *target = &binding->target;
	struct qd_queue *queue = NULL;
	int rc;

	if (target->kind == QD_TARGET_DISPATCH)
		return qd_dispatch_ensure(connection, target->name, error);
	rc = qd_target_open(connection, target, installing->creates ? QD_OPEN_CREATE : 0, &queue,
	                    error);
	qd_close(queue);
	if (rc != QD_RC_UNKNOWN_OBJECT_NAME)
		return rc;
	if (installing->keeps_present) {
		qd_error_append(error, "; --create defines it");
		return rc;
	}
	qd_error_prefix(error, "warning: the events of %s will fail while ", binding->name);
	if (!strstr(error->text, "did you mean"))
		qd_error_append(error, "; --create defines it");
	installing->note(error->text);
	return 0;
}

static void check_qmgr(const struct qd_connection *connection, const struct qd_binding *binding,
                       const struct qd_installing *installing)
{
	const char *ours = qd_qmgr_name(connection);
	struct qd_error warning;

	if (!binding->qmgr || binding->qmgr[0] == '\0' || strcmp(binding->qmgr, ours) == 0)
		return;
	qd_error_set(&warning, 0,
	             "warning: queue-manager %.64s has no effect: the events of %s go to %s, where "
	             "it is installed",
	             binding->qmgr, binding->name, ours);
	installing->note(warning.text);
}

/* The catalog also learns that the binding is one of the type's producers. */
static int check_schema(struct qd_connection *connection, struct qd_binding *binding,
                        struct qd_error *error)
{
	static const enum qd_event_format formats[QD_SCHEMA_KIND_COUNT] = {
		[QD_SCHEMA_COPYBOOK] = QD_EVENT_BINARY,
		[QD_SCHEMA_JSON] = QD_EVENT_JSON,
		[QD_SCHEMA_XSD] = QD_EVENT_XML,
	};
	const struct qd_target *target = &binding->target;
	bool is_topic = target->kind == QD_TARGET_TOPIC;
	const struct qd_sending sending = { binding->name, is_topic ? target->name : NULL,
		                            is_topic ? NULL : target->name };
	struct qd_schema *schema = &binding->schema;
	struct qd_registry registry = { 0 };
	int rc = qd_schema_find(connection, binding->schema_name, schema, error);

	if (rc == 0 && formats[schema->kind] != binding->format)
		return qd_fail(error, QD_RC_BAD_DATA, "%s is a schema for the format %s, not %s",
		               binding->schema_name, qd_event_format_names[formats[schema->kind]],
		               qd_event_format_names[binding->format]);
	if (rc == 0)
		rc = qd_registry_open(connection, &registry, error);
	if (rc == 0)
		rc = qd_registry_note_sending(&registry, &schema->name, &sending, error);
	qd_registry_close(&registry);
	return rc;
}

/* A table's triggers are called after their binding, and SQLite reads such names in any case. */
static int check_name(struct qd_connection *connection, const char *name, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	int rc = qd_binding_names(connection, &(struct qd_binding_choice){ 0 }, &names, error);

	QD_EACH (const struct qd_binding_name, other, &names)
		if (rc == 0 && strcasecmp(other->text, name) == 0 && strcmp(other->text, name) != 0)
			rc = qd_fail(
				error, QD_RC_BAD_DATA,
				"%s differs only in case from the binding %s; give it that name "
				"or another",
				name, other->text);
	qd_buffer_free(&names);
	return rc;
}

static int store(struct qd_connection *connection, const struct qd_binding *binding,
                 const struct qd_binding_source *source, const struct qd_installing *installing,
                 struct qd_error *error)
{
	struct qd_binding_record present = { .is_enabled = true };
	int rc = qd_binding_record_read(connection, binding->name, &present, error);
	const struct qd_binding_record next = { *source, present.is_enabled, present.version };
	bool is_same = qd_bytes_equal(qd_buffer_bytes(&present.source.xml),
	                              qd_buffer_bytes(&source->xml)) &&
	               qd_bytes_equal(qd_buffer_bytes(&present.source.copybooks),
	                              qd_buffer_bytes(&source->copybooks));

	qd_binding_source_free(&present.source);
	if (rc == 0 && installing->keeps_present && present.version != 0 && !is_same)
		return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS,
		               "the binding %s is installed and says otherwise; discard it first",
		               binding->name);
	if (rc == 0)
		rc = check_target(connection, binding, installing, error);
	if (rc != 0 || is_same)
		return rc;
	return qd_binding_record_write(connection, binding->name, &next, error);
}

int qd_binding_install(struct qd_connection *connection, struct qd_binding_source *source,
                       const struct qd_installing *installing, struct qd_error *error)
{
	struct qd_binding binding;
	int rc = qd_binding_parse(source, &binding, error);

	if (rc == 0 && (binding.points & QD_TABLE_POINTS))
		rc = check_name(connection, binding.name, error);
	if (rc == 0 && binding.schema_name)
		rc = check_schema(connection, &binding, error);
	if (rc == 0)
		rc = store(connection, &binding, source, installing, error);
	if (rc == 0)
		check_qmgr(connection, &binding, installing);
	qd_binding_free(&binding);
	return rc;
}

static int set_state(struct qd_connection *connection, const char *name, bool is_enabled,
                     struct qd_error *error)
{
	struct qd_binding_record record = { 0 };
	int rc = qd_binding_record_read(connection, name, &record, error);

	if (rc == 0 && record.version != 0 && record.is_enabled != is_enabled) {
		record.is_enabled = is_enabled;
		rc = qd_binding_record_write(connection, name, &record, error);
	}
	qd_binding_source_free(&record.source);
	return rc;
}

int qd_binding_enable(struct qd_connection *connection, const char *name, struct qd_error *error)
{
	return set_state(connection, name, true, error);
}

int qd_binding_disable(struct qd_connection *connection, const char *name, struct qd_error *error)
{
	return set_state(connection, name, false, error);
}

int qd_binding_discard(struct qd_connection *connection, const char *name, struct qd_error *error)
{
	struct qd_binding_record record = { 0 };
	int rc = qd_binding_record_read(connection, name, &record, error);

	qd_binding_source_free(&record.source);
	if (rc == 0 && record.version != 0)
		rc = qd_binding_record_remove(connection, name, record.version, error);
	/* The lock goes with the connection. */
	if (rc == 0)
		rc = qd_counts_lock(connection, QD_COUNTS_PATIENCE_MS, error);
	return rc != 0 ? rc : qd_counts_remove(connection, name, error);
}
