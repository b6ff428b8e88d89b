/*
 * temporary.c - objects that end by themselves: with the connection that holds them, or at a time.
 *
 * H1  A hold is a named lock, so it ends with its process however that dies.
 * H2  Asking whether an object is held takes its lock for a moment, so a taker waits a little.
 */
#include "qmgr/temporary.h"

#include "base/ascii.h"
#include "base/os.h"
#include "qmgr/dynamic.h"
#include "qmgr/subscription.h"

#include <stdio.h>

#define LOCK_PREFIX QD_INTERNAL_PREFIX "HOLD "
#define TAKE_WAIT_MS 250 /* H2 */

struct qd_hold {
	struct qd_hold *next;
	char lock[];
};

static struct qd_hold *new_hold(const struct qd_entry *entry)
{
	size_t bytes = sizeof(LOCK_PREFIX) + entry->key.length;
	struct qd_hold *hold = qd_os_allocate(sizeof(*hold) + bytes);

	if (hold)
		(void)snprintf(hold->lock, bytes, LOCK_PREFIX "%.*s", (int)entry->key.length,
		               (const char *)entry->key.data);
	return hold;
}

/* The store would grant a connection the lock that it already has. */
static int lock(struct qd_catalog *catalog, const struct qd_hold *hold, int64_t wait_ms,
                struct qd_error *error)
{
	if (!hold)
		return qd_fail_memory(error);
	for (const struct qd_hold *own = catalog->holds; own; own = own->next)
		if (strcmp(own->lock, hold->lock) == 0)
			return qd_fail(error, QD_RC_OBJECT_IN_USE,
			               "this connection holds it already");
	return qd_store_lock(catalog->store, hold->lock, wait_ms, error);
}

int qd_hold_take(struct qd_catalog *catalog, const struct qd_entry *entry, struct qd_hold **hold,
                 struct qd_error *error)
{
	struct qd_hold *fresh = new_hold(entry);
	int rc = lock(catalog, fresh, TAKE_WAIT_MS, error);

	if (rc != 0) {
		qd_os_free(fresh);
		return rc;
	}
	fresh->next = catalog->holds;
	catalog->holds = fresh;
	*hold = fresh;
	return 0;
}

void qd_hold_release(struct qd_catalog *catalog, struct qd_hold *hold)
{
	struct qd_hold **link = &catalog->holds;

	if (!hold)
		return;
	while (*link != hold)
		link = &(*link)->next;
	*link = hold->next;
	qd_store_unlock(catalog->store, hold->lock);
	qd_os_free(hold);
}

bool qd_is_held(struct qd_catalog *catalog, const struct qd_entry *entry)
{
	struct qd_hold *probe = new_hold(entry);
	struct qd_error ignored;
	bool is_free = lock(catalog, probe, 0, &ignored) == 0;

	if (is_free)
		qd_store_unlock(catalog->store, probe->lock);
	qd_os_free(probe);
	return !is_free;
}

bool qd_is_temporary(const struct qd_entry *entry)
{
	return qd_entry_number(entry, QD_ENTRY_WHILE_HELD) ||
	       qd_entry_number(entry, QD_ENTRY_UNTIL);
}

bool qd_has_lapsed(struct qd_catalog *catalog, const struct qd_entry *entry)
{
	int64_t until_ms = qd_entry_number(entry, QD_ENTRY_UNTIL);

	if (until_ms != 0 && until_ms <= qd_now_ms())
		return true;
	return qd_entry_number(entry, QD_ENTRY_WHILE_HELD) && !qd_is_held(catalog, entry);
}

void qd_delete_lapsed(struct qd_catalog *catalog, enum qd_object_type type, const char *name)
{
	const struct qd_object_change request = {
		.type = type,
		.name = name,
		.flags = QD_CHANGE_PURGE | QD_CHANGE_IF_LAPSED,
	};
	struct qd_error ignored;

	(void)qd_catalog_change(catalog, QD_CATALOG_DELETE, &request, &ignored);
}

static void sweep_type(struct qd_catalog *catalog, enum qd_object_type type)
{
	struct qd_buffer found = { 0 };
	struct qd_error ignored;

	(void)qd_catalog_temporary(catalog, type, &found, &ignored);
	for (size_t i = 0; i < QD_ITEM_COUNT(&found, struct qd_entry); i++) {
		const struct qd_entry *entry = &QD_ITEMS(&found, struct qd_entry)[i];

		if (qd_has_lapsed(catalog, entry))
			qd_delete_lapsed(catalog, type, entry->name);
	}
	qd_entries_free(&found);
}

/* Deleting a subscription lets its queue lapse, so the queues come second. */
void qd_sweep(struct qd_catalog *catalog)
{
	sweep_type(catalog, QD_OBJECT_SUB);
	sweep_type(catalog, QD_OBJECT_QLOCAL);
}

static bool is_undefined(struct qd_catalog *catalog, struct qd_entry *queue)
{
	struct qd_error ignored;

	return qd_catalog_lookup(catalog, queue, &ignored) == 0 && queue->version == 0;
}

/* Takes the lock of a change to the entry, if that is free, and leaves its name in lock_name. */
static bool try_change_lock(struct qd_catalog *catalog, const struct qd_entry *entry,
                            struct qd_buffer *lock_name)
{
	const char *name = qd_catalog_lock_name(entry, lock_name);
	struct qd_error ignored;

	if (!lock_name->failed && qd_store_lock(catalog->store, name, 0, &ignored) == 0)
		return true;
	qd_buffer_free(lock_name);
	return false;
}

static void drop_empty_log(struct qd_store *store, const char *name)
{
	struct qd_store_queue *log;
	struct qd_unit *unit = NULL;
	struct qd_error ignored;

	if (qd_store_queue_open(store, name, false, &log, &ignored) != 0)
		return;
	if (qd_unit_new(store, &unit, &ignored) == 0 && qd_unit_drop(unit, log, 0, &ignored) == 0)
		(void)qd_unit_commit(unit, &ignored);
	qd_unit_free(unit);
	qd_store_queue_close(log);
}

/* A subscriber or a DEFINE QLOCAL may be about to define it, and each has its own lock. */
static int drop_if_stray(void *context, const char *name, struct qd_error *error)
{
	struct qd_catalog *catalog = context;
	struct qd_buffer locks[2] = { 0 };
	struct qd_entry subscription = { 0 };
	struct qd_entry queue;

	if (!qd_starts_with(name, QD_MANAGED_PREFIX) && !qd_is_generated_name(name))
		return 0;
	if (qd_entry_init(&queue, QD_OBJECT_QLOCAL, name, error) == 0 &&
	    is_undefined(catalog, &queue) &&
	    qd_entry_init(&subscription, QD_OBJECT_SUB, name, error) == 0) {
		qd_pending_commit(catalog);
		if (try_change_lock(catalog, &subscription, &locks[0]) &&
		    try_change_lock(catalog, &queue, &locks[1]) && is_undefined(catalog, &queue))
			drop_empty_log(catalog->store, name);
	}
	for (size_t i = 0; i < QD_COUNT_OF(locks); i++) {
		if (locks[i].length > 0)
			qd_store_unlock(catalog->store, qd_buffer_text(&locks[i]));
		qd_buffer_free(&locks[i]);
	}
	qd_entry_free(&subscription);
	qd_entry_free(&queue);
	return 0;
}

void qd_sweep_thoroughly(struct qd_catalog *catalog)
{
	struct qd_error ignored;

	qd_sweep(catalog);
	(void)qd_store_each_queue(catalog->store, drop_if_stray, catalog, &ignored);
}

void qd_sweep_if_lapsed(struct qd_catalog *catalog, enum qd_object_type type, const char *name)
{
	struct qd_error ignored;
	struct qd_entry entry;

	if (type != QD_OBJECT_SUB && type != QD_OBJECT_QLOCAL)
		return;
	if (qd_entry_init(&entry, type, name, &ignored) == 0 &&
	    qd_catalog_lookup(catalog, &entry, &ignored) == 0 && qd_has_lapsed(catalog, &entry))
		qd_sweep(catalog);
	qd_entry_free(&entry);
}
