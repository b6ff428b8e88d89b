/*
 * record.c - values under keys, which commit with messages.
 *
 * A record is a named message on an internal queue, and its version is that message's seq.  The
 * connection keeps each table open once it has used it.
 */
#include "base/name.h"
#include "base/os.h"
#include "qmgr/queue.h"
#include "qmgr/retained.h"
#include "store/messages.h"

#include <stdio.h>

#define TABLE_NAME_MAX 32
#define RECORDS_PER_FETCH 1024
#define LOCK_NAME_BYTES (QD_NAME_MAX + sizeof(" 4294967295"))

/* ---- Tables ---- */

static int name_table(const char *table, char name[QD_NAME_MAX + 1], struct qd_error *error)
{
	if (!table || !qd_name_is_valid(table) || strlen(table) > TABLE_NAME_MAX)
		return qd_fail(error, QD_RC_OBJECT_NAME_ERROR,
		               "a table's name is 1 to %d letters, digits and . / _ %%",
		               TABLE_NAME_MAX);
	(void)snprintf(name, QD_NAME_MAX + 1, QD_INTERNAL_PREFIX "%s", table);
	if (strcmp(name, QD_CATALOG_QUEUE) == 0 || strcmp(name, QD_PREPARED_QUEUE) == 0 ||
	    strcmp(name, QD_RETAINED_QUEUE) == 0)
		return qd_fail(error, QD_RC_NOT_AUTHORIZED,
		               "the table %s is the queue manager's own", table);
	return 0;
}

/* Without create, *queue is NULL for a table that has never been written. */
static int open_table(struct qd_connection *connection, const char *table, bool create,
                      struct qd_queue **queue, struct qd_error *error)
{
	char name[QD_NAME_MAX + 1];
	int rc;

	for (*queue = connection->tables; table && *queue; *queue = (*queue)->next)
		if (strcmp(qd_queue_name(*queue) + strlen(QD_INTERNAL_PREFIX), table) == 0)
			return 0;
	rc = name_table(table, name, error);
	if (rc == 0)
		rc = qd_queue_open_internal(connection, name, create, queue, error);
	if (rc != 0)
		return rc == QD_RC_UNKNOWN_OBJECT_NAME && !create ? 0 : rc;
	(*queue)->is_table = true;
	(*queue)->next = connection->tables;
	connection->tables = *queue;
	return 0;
}

/* ---- Reading ---- */

static int check_key(struct qd_bytes key, struct qd_error *error)
{
	if (key.length == 0 || key.length > QD_KEY_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "a record's key has %zu bytes, not 1 to %d",
		               key.length, QD_KEY_MAX);
	return 0;
}

static struct qd_record record_of(const struct qd_stored *stored, struct qd_bytes key)
{
	return (struct qd_record){
		.key = key,
		.value = stored->body,
		.version = stored->seq,
		.expires_ms = stored->envelope.expires_ms,
	};
}

int qd_record_read(struct qd_connection *connection, const char *table, struct qd_record *record,
                   struct qd_error *error)
{
	const struct qd_stored *found = NULL;
	struct qd_store_batch *scratch;
	struct qd_queue *queue = NULL;
	int rc = check_key(record->key, error);

	*record = (struct qd_record){ .key = record->key };
	if (rc == 0)
		rc = open_table(connection, table, false, &queue, error);
	if (rc != 0 || !queue)
		return rc;
	rc = qd_connection_scratch(connection, QD_SCRATCH_RECORD, &scratch, error);
	if (rc == 0)
		rc = qd_store_lookup(queue->log, record->key, scratch, &found, error);
	if (rc == 0 && found)
		*record = record_of(found, record->key);
	return rc;
}

int qd_record_each(struct qd_connection *connection, const char *table, qd_record_visitor *visit,
                   void *context, struct qd_error *error)
{
	struct qd_cursor cursor = { 0 };
	const struct qd_selection selection = { .scope = QD_FETCH_ALL,
		                                .max_count = RECORDS_PER_FETCH,
		                                .cursor = &cursor };
	struct qd_store_batch *batch; /* its own, so that visit may read other records */
	struct qd_queue *queue;
	size_t count = 1;
	int rc = open_table(connection, table, false, &queue, error);

	if (rc != 0 || !queue)
		return rc;
	rc = qd_store_batch_new(&batch, error);
	if (rc != 0)
		return rc;
	while (rc == 0 && count > 0) {
		const struct qd_stored *stored;

		rc = qd_store_fetch(queue->log, NULL, &selection, batch, error);
		stored = qd_store_batch_messages(batch, &count);
		for (size_t i = 0; rc == 0 && i < count; i++) {
			struct qd_record record =
				record_of(&stored[i], stored[i].fields[QD_FIELD_NAME]);

			rc = visit(context, &record, error);
		}
	}
	qd_store_batch_free(batch);
	return rc;
}

/* ---- Writing ---- */

/* message is NULL to remove the record. */
static int replace(struct qd_connection *connection, const char *table,
                   const struct qd_record *record, const struct qd_stored *message,
                   struct qd_error *error)
{
	struct qd_queue *queue = NULL;
	struct qd_unit *unit = NULL;
	int rc = check_key(record->key, error);

	if (rc == 0)
		rc = open_table(connection, table, true, &queue, error);
	if (rc == 0)
		rc = qd_connection_unit(connection, QD_WORK_USER, &unit, error);
	if (rc == 0)
		rc = qd_unit_replace(unit, queue->log, record->key, record->version, message,
		                     error);
	if (rc == 0)
		qd_queue_enlist(queue);
	return rc;
}

int qd_record_write(struct qd_connection *connection, const char *table,
                    const struct qd_record *record, struct qd_error *error)
{
	const struct qd_stored message = {
		.envelope = { .expires_ms = record->expires_ms, .persistent = true },
		.fields[QD_FIELD_NAME] = record->key,
		.body = record->value,
	};

	if (record->value.length > (size_t)QD_BODY_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "a record's value has %zu bytes, over %d",
		               record->value.length, QD_BODY_MAX);
	if (record->expires_ms < 0)
		return qd_fail(error, QD_RC_EXPIRY_ERROR, "a record's expiry time is negative");
	return replace(connection, table, record, &message, error);
}

int qd_record_remove(struct qd_connection *connection, const char *table,
                     const struct qd_record *record, struct qd_error *error)
{
	return replace(connection, table, record, NULL, error);
}

/* ---- Locking ---- */

static const char *lock_name(const struct qd_queue *table, uint32_t lock,
                             char name[LOCK_NAME_BYTES])
{
	(void)snprintf(name, LOCK_NAME_BYTES, "%s %u", qd_queue_name(table), lock);
	return name;
}

static bool holds(const struct qd_queue *table, uint32_t lock)
{
	return table->work.locks[lock / CHAR_BIT] & 1U << lock % CHAR_BIT;
}

/* A prepared unit outlives the locks of its process. */
static int check_prepared(struct qd_queue *table, struct qd_bytes key, struct qd_error *error)
{
	bool is_held = false;
	int rc = qd_store_name_is_held(table->log, key, &is_held, error);

	if (rc != 0 || !is_held)
		return rc;
	return qd_fail(error, QD_RC_OUTCOME_PENDING, "a prepared unit of work has an entry on %s",
	               qd_queue_name(table));
}

/*
 * Keys share locks because the kernel keeps a file's in one list.  They share by the store's own
 * hash, since to its commit two keys with one hash are a conflict.
 */
int qd_record_lock(struct qd_connection *connection, const char *table, struct qd_bytes key,
                   struct qd_error *error)
{
	uint32_t lock = qd_key_hash(key) % QD_RECORD_LOCK_COUNT;
	struct qd_queue *queue = NULL;
	char name[LOCK_NAME_BYTES];
	int rc = check_key(key, error);

	if (rc == 0)
		rc = open_table(connection, table, true, &queue, error);
	if (rc != 0)
		return rc;
	if (!queue->work.locks)
		queue->work.locks = qd_os_allocate(QD_RECORD_LOCK_COUNT / CHAR_BIT);
	if (!queue->work.locks)
		return qd_fail_memory(error);
	qd_queue_enlist(queue);
	if (holds(queue, lock))
		return qd_store_chores(queue->log) & QD_CHORE_PREPARED
		               ? check_prepared(queue, key, error)
		               : 0;
	rc = qd_store_lock(connection->store, lock_name(queue, lock, name), 0, error);
	if (rc != 0)
		return rc;
	queue->work.locks[lock / CHAR_BIT] |= (uint8_t)(1U << lock % CHAR_BIT);
	return check_prepared(queue, key, error);
}

void qd_table_unlock(struct qd_queue *table)
{
	char name[LOCK_NAME_BYTES];

	for (uint32_t lock = 0; table->work.locks && lock < QD_RECORD_LOCK_COUNT; lock++)
		if (holds(table, lock))
			qd_store_unlock(table->connection->store, lock_name(table, lock, name));
	qd_os_free(table->work.locks);
	table->work.locks = NULL;
}
