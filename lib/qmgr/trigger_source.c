/*
 * trigger_source.c - read what a queue's triggers are made from, and put them.
 *
 * S1  A trigger is filed on its initiation queue under the name of its own queue.
 * S2  A DEPTH trigger commits with NOTRIGGER.  That outlasts a reboot, so the trigger must too.
 * S3  Nothing here does chores, for it may run inside the commit of one.
 * Left to others: when a trigger is due (trigger.c).
 */
#include "qmgr/trigger_source.h"

#include "base/name.h"
#include "base/os.h"
#include "format/trigger.h"
#include "qmgr/catalog_private.h"
#include "qmgr/queue.h"
#include "qmgr/trigger.h"

#include <stdio.h>

#define SOURCES_KEPT_MAX 64 /* each holds a file open */
#define PUT_BATCH_COUNT 64

#define READ_TEXT(field, entry, keyword)                                                           \
	(void)snprintf(field, sizeof(field), "%s", qd_entry_text(entry, keyword))

/* ---- Definitions ---- */

static enum qd_trigger_type type_of(const struct qd_entry *queue)
{
	if (!qd_entry_is(queue, "GET", "ENABLED"))
		return QD_TRIGGER_NONE;
	if (qd_entry_is(queue, "TRIGTYPE", "FIRST"))
		return QD_TRIGGER_FIRST;
	if (qd_entry_is(queue, "TRIGTYPE", "EVERY"))
		return QD_TRIGGER_EVERY;
	return qd_entry_is(queue, "TRIGTYPE", "DEPTH") ? QD_TRIGGER_DEPTH : QD_TRIGGER_NONE;
}

static int read_process(struct qd_trigger_source *source, struct qd_error *error)
{
	struct qd_trigger *trigger = &source->status.trigger;
	struct qd_entry process;
	int rc;

	if (trigger->process[0] == '\0')
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "it names no PROCESS");
	rc = qd_catalog_read(source->connection->catalog, QD_OBJECT_PROCESS, trigger->process,
	                     &process, error);
	if (rc == 0) {
		trigger->appl_type = qd_appl_type_of(qd_entry_text(&process, "APPLTYPE"));
		READ_TEXT(trigger->appl_id, &process, "APPLICID");
		READ_TEXT(trigger->env_data, &process, "ENVRDATA");
		READ_TEXT(trigger->user_data, &process, "USERDATA");
	}
	qd_entry_free(&process);
	return rc;
}

/* A transmission queue needs no process, since its TRIGDATA names a channel. */
static int open_route(struct qd_trigger_source *source, struct qd_error *error)
{
	const struct qd_trigger *trigger = &source->status.trigger;
	struct qd_queue_definition local;
	int rc;

	if (strcmp(source->initq_name, trigger->queue) == 0)
		return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR, "it is its own INITQ");
	/* An open alone would follow an alias, or make a queue from a model. */
	rc = qd_catalog_queue(source->connection->catalog, source->initq_name, &local, error);
	if (rc == 0)
		rc = qd_queue_open_quietly(source->connection, source->initq_name, &source->initq,
		                           error);
	if (rc != 0 || (source->status.transmits && trigger->process[0] == '\0'))
		return rc;
	return read_process(source, error);
}

static int read_source(struct qd_trigger_source *source, struct qd_error *error)
{
	struct qd_connection *connection = source->connection;
	struct qd_trigger_status *status = &source->status;
	const char *name = status->trigger.queue;
	struct qd_entry queue;
	int rc = qd_catalog_read(connection->catalog, QD_OBJECT_QLOCAL, name, &queue, error);

	if (rc == 0) {
		status->type = type_of(&queue);
		status->is_on = qd_entry_is(&queue, "TRIGGER", "YES");
		status->enough = status->type == QD_TRIGGER_DEPTH
		                         ? (uint64_t)qd_entry_number(&queue, "TRIGDPTH")
		                         : 1;
		source->fires_once = qd_entry_is(&queue, "TRIGTYPE", "DEPTH");
		source->lowest_priority = (unsigned)qd_entry_number(&queue, "TRIGMPRI");
		READ_TEXT(source->initq_name, &queue, "INITQ");
		READ_TEXT(status->trigger.process, &queue, "PROCESS");
		READ_TEXT(status->trigger.data, &queue, "TRIGDATA");
		status->transmits = qd_entry_is(&queue, "USAGE", "XMITQ");
		source->obstacle.reason = open_route(source, &source->obstacle);
		rc = qd_store_queue_open(connection->store, name, false, &source->log, error);
	}
	qd_entry_free(&queue);
	return rc != 0 ? rc : qd_store_batch_new(&source->batch, error);
}

/* ---- The connection's list ---- */

static void free_source(struct qd_trigger_source *source)
{
	if (source->initq)
		source->initq->changed = false; /* S3 */
	qd_queue_retire(source->initq);
	qd_store_queue_close(source->log);
	if (source->batch)
		qd_store_batch_free(source->batch);
	qd_os_free(source);
}

void qd_trigger_forget(struct qd_connection *connection)
{
	while (connection->trigger_sources) {
		struct qd_trigger_source *source = connection->trigger_sources;

		connection->trigger_sources = source->next;
		free_source(source);
	}
}

int qd_source_find(struct qd_connection *connection, const char *queue,
                   struct qd_trigger_source **source, struct qd_error *error)
{
	uint64_t generation = qd_store_generation(connection->store);
	struct qd_trigger_source *found = connection->trigger_sources;
	size_t passed = 0;
	int rc;

	for (; found && strcmp(found->status.trigger.queue, queue) != 0; found = found->next)
		passed++;
	*source = found;
	if (found && found->generation == generation)
		return 0;
	if (found || passed >= SOURCES_KEPT_MAX)
		qd_trigger_forget(connection);
	*source = NULL;
	found = qd_os_allocate(sizeof(*found));
	if (!found)
		return qd_fail_memory(error);
	found->connection = connection;
	found->generation = generation;
	qd_name_copy(found->status.trigger.queue, queue);
	rc = read_source(found, error);
	if (rc != 0) {
		free_source(found);
		return rc;
	}
	found->next = connection->trigger_sources;
	connection->trigger_sources = found;
	*source = found;
	return 0;
}

/* ---- Counting ---- */

int qd_source_look(struct qd_trigger_source *source, struct qd_error *error)
{
	struct qd_trigger_status *status = &source->status;
	struct qd_store_status stored;
	int rc = qd_store_status(source->log, &stored, error);

	if (rc != 0)
		return rc;
	status->waiting = 0;
	for (unsigned priority = source->lowest_priority; priority < QD_PRIORITY_COUNT; priority++)
		status->waiting += stored.ready_at[priority];
	status->taken = stored.claimed;
	status->dequeued = stored.next_seq - 1 - (stored.depth - stored.expired);
	status->input_handles =
		(uint32_t)(stored.roles[QD_ROLE_INPUT] + stored.roles[QD_ROLE_EXCLUSIVE_INPUT]);
	return 0;
}

int qd_source_fetch(struct qd_trigger_source *source, struct qd_unit *unit,
                    enum qd_fetch_scope scope, size_t most, size_t *count, struct qd_error *error)
{
	const struct qd_selection selection = {
		.scope = scope,
		.max_count = most,
		.keys[QD_FIELD_NAME] = qd_bytes_of(source->status.trigger.queue), /* S1 */
	};
	int rc;

	*count = 0;
	if (!source->initq)
		return 0;
	rc = qd_store_fetch(source->initq->log, unit, &selection, source->batch, error);
	if (rc == 0)
		(void)qd_store_batch_messages(source->batch, count);
	return rc;
}

/* ---- The lock ---- */

static int name_lock(const char *queue, struct qd_buffer *name, struct qd_error *error)
{
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, QD_OBJECT_QLOCAL, queue, error);

	if (rc == 0)
		(void)qd_catalog_lock_name(&entry, name);
	qd_entry_free(&entry);
	return rc == 0 && name->failed ? qd_fail_memory(error) : rc;
}

int qd_source_lock(struct qd_connection *connection, const char *queue, int64_t wait_ms,
                   struct qd_error *error)
{
	struct qd_buffer name = { 0 };
	int rc = name_lock(queue, &name, error);

	/* The connection's deferred changes may hold this very lock, or one that its holder needs.
	 */
	if (rc == 0 && connection->catalog->pending.count > 0)
		rc = qd_fail(error, QD_RC_OBJECT_IN_USE, "definitions are being changed");
	if (rc == 0)
		rc = qd_store_lock(connection->store, qd_buffer_text(&name), wait_ms, error);
	qd_buffer_free(&name);
	return rc;
}

void qd_source_unlock(struct qd_connection *connection, const char *queue)
{
	struct qd_buffer name = { 0 };
	struct qd_error ignored;

	if (name_lock(queue, &name, &ignored) == 0)
		qd_store_unlock(connection->store, qd_buffer_text(&name));
	qd_buffer_free(&name);
}

/* ---- Putting ---- */

static int put_triggers(struct qd_trigger_source *source, struct qd_unit *unit, size_t count,
                        struct qd_error *error)
{
	struct qd_queue *initq = source->initq;
	struct qd_message messages[PUT_BATCH_COUNT];
	struct qd_descriptor descriptor;
	uint8_t body[QD_MQTM_BYTES];
	struct qd_put_request request = {
		.unit = unit,
		.messages = messages,
		.count = count,
		.options.flags = QD_PUT_KEEP_CONTEXT | QD_PUT_NEW_MSG_ID,
		.name = qd_bytes_of(source->status.trigger.queue), /* S1 */
	};
	int rc;

	qd_mqtm_encode(&source->status.trigger, body);
	qd_connection_describe(source->connection, QD_TRIGGER_FORMAT, &descriptor);
	descriptor.persistence = source->status.type == QD_TRIGGER_DEPTH; /* S2 */
	for (size_t i = 0; i < PUT_BATCH_COUNT; i++)
		messages[i] = (struct qd_message){ .body = { body, sizeof(body) },
			                           .descriptor = &descriptor };
	rc = qd_put_check_length(initq, messages, error);
	if (rc != 0)
		return rc;
	count = qd_put_reserve_most(initq, &request); /* S3 */
	if (count == 0)
		return qd_fail(error, QD_RC_Q_FULL, "%s is full", source->initq_name);
	for (; rc == 0 && count > 0; count -= request.count) {
		request.count = QD_MIN(count, PUT_BATCH_COUNT);
		rc = qd_put_reserved(initq, &request, error);
	}
	return rc;
}

int qd_source_stage_control(struct qd_trigger_source *source, struct qd_unit *unit, bool is_on,
                            struct qd_error *error)
{
	const struct qd_object_change request = { .type = QD_OBJECT_QLOCAL,
		                                  .name = source->status.trigger.queue };
	struct qd_change change = { .catalog = source->connection->catalog,
		                    .request = &request,
		                    .unit = unit };
	int rc = qd_catalog_read(change.catalog, request.type, request.name, &change.entry, error);

	if (rc == 0) {
		qd_entry_set(&change.entry, "TRIGGER", is_on ? "YES" : "NO");
		rc = qd_change_stage(&change, &change.entry, error);
	}
	qd_entry_free(&change.entry);
	return rc;
}

int qd_source_stage(struct qd_trigger_source *source, struct qd_unit *unit, uint64_t count,
                    struct qd_error *error)
{
	int rc;

	if (source->obstacle.reason != 0) {
		*error = source->obstacle;
		return error->reason;
	}
	if (!source->initq->definition.put_enabled)
		return qd_fail(error, QD_RC_PUT_INHIBITED, "%s has PUT DISABLED",
		               source->initq_name);
	rc = put_triggers(source, unit, (size_t)count, error);
	if (rc != 0 || source->status.type != QD_TRIGGER_DEPTH)
		return rc;
	return qd_source_stage_control(source, unit, false, error); /* S2 */
}
