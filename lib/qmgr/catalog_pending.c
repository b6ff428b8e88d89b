/*
 * catalog_pending.c - gather deferred changes in one unit, so that a long script shares its syncs.
 *
 * P1  The lock on each name is held until the unit commits, so nothing can conflict with it.
 * P2  No pending change depends on another: a name that is met again commits the unit first.
 * P3  Nobody waits for a lock while holding one, so two scripts cannot deadlock.
 * P4  A commit that fails is remembered until qd_object_flush reports it.
 * P5  The logs of new queues are made together, just before the commit that defines them.
 */
#include "qmgr/catalog_private.h"

/* The kernel walks a list of a file's locks for each new one. */
#define NAMES_MAX 256

int qd_pending_add_log(struct qd_catalog *catalog, const char *name, struct qd_error *error)
{
	struct qd_buffer *logs = &catalog->pending.logs;

	qd_buffer_add(logs, name, strlen(name) + 1);
	if (!logs->failed)
		return 0;
	logs->failed = false;
	return qd_fail_memory(error);
}

/* P5 */
static int make_logs_and_commit(struct qd_catalog *catalog, struct qd_error *error)
{
	struct qd_pending *pending = &catalog->pending;
	const char *text = (const char *)pending->logs.data;
	const char *names[NAMES_MAX]; /* each has a lock */
	struct qd_error ignored;
	size_t count = 0;
	int rc;

	for (size_t at = 0; at < pending->logs.length; at += strlen(text + at) + 1)
		names[count++] = text + at;
	rc = qd_store_make_queues(catalog->store, names, count, error);
	qd_buffer_clear(&pending->logs);
	if (rc == 0)
		return qd_unit_commit(pending->unit, error);
	(void)qd_unit_back_out(pending->unit, false, &ignored);
	return rc;
}

void qd_pending_commit(struct qd_catalog *catalog)
{
	struct qd_pending *pending = &catalog->pending;
	const char *names = (const char *)pending->locks.data;
	struct qd_error error;

	if (pending->count == 0)
		return;

	int rc = make_logs_and_commit(catalog, &error);

	for (size_t at = 0; at < pending->locks.length; at += strlen(names + at) + 1)
		qd_store_unlock(catalog->store, names + at);
	qd_buffer_clear(&pending->locks);
	pending->count = 0;
	if (rc == 0)
		qd_catalog_tidy(catalog);
	else if (pending->failure.reason == 0)
		pending->failure = error; /* P4 */
}

/* Where the name ends among the locks, or 0. */
static size_t end_of_lock(const struct qd_pending *pending, const char *name)
{
	const char *names = (const char *)pending->locks.data;

	for (size_t at = 0; at < pending->locks.length; at += strlen(names + at) + 1)
		if (strcmp(names + at, name) == 0)
			return at + strlen(name) + 1;
	return 0;
}

static int take_lock(struct qd_catalog *catalog, const char *name, struct qd_error *error)
{
	struct qd_pending *pending = &catalog->pending;
	size_t end = end_of_lock(pending, name);

	if (end != 0 && end == pending->locks.length && pending->last_is_only_read)
		return 0;
	if (end != 0 || pending->count == NAMES_MAX)
		qd_pending_commit(catalog); /* P2 */

	int rc = qd_store_lock(catalog->store, name, 0, error);

	if (rc == QD_RC_OBJECT_IN_USE) {
		qd_pending_commit(catalog); /* P3 */
		rc = qd_store_lock(catalog->store, name, qd_store_patience_ms(catalog->store),
		                   error);
	}
	if (rc != 0)
		return rc;
	qd_buffer_add(&pending->locks, name, strlen(name) + 1);
	if (pending->locks.failed) {
		pending->locks.failed = false;
		qd_store_unlock(catalog->store, name);
		return qd_fail_memory(error);
	}
	pending->count++;
	return 0;
}

int qd_pending_lock(struct qd_catalog *catalog, const struct qd_entry *entry, bool only_to_read,
                    struct qd_error *error)
{
	struct qd_pending *pending = &catalog->pending;
	struct qd_buffer lock = { 0 };
	const char *name = qd_catalog_lock_name(entry, &lock);
	int rc = lock.failed ? qd_fail_memory(error) : 0;

	if (rc == 0 && !pending->unit)
		rc = qd_unit_new(catalog->store, &pending->unit, error);
	if (rc == 0)
		rc = take_lock(catalog, name, error);
	pending->last_is_only_read = rc == 0 && only_to_read;
	qd_buffer_free(&lock);
	return rc;
}

int qd_object_flush(struct qd_connection *connection, struct qd_error *error)
{
	struct qd_catalog *catalog = qd_connection_catalog(connection);

	qd_pending_commit(catalog);

	int rc = catalog->pending.failure.reason;

	if (rc != 0)
		*error = catalog->pending.failure;
	catalog->pending.failure.reason = 0;
	return rc;
}
