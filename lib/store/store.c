/*
 * store.c - open and close a store.
 *
 * Every connection shares one kernel lock, and recovery takes it alone.  So nobody recovers under
 * another's feet, and nobody joins a recovery that is half done.
 */
#include "base/clock.h"
#include "base/fork.h"
#include "base/group.h"
#include "base/hash.h"
#include "store/append.h"
#include "store/files.h"
#include "store/identity.h"
#include "store/lock.h"
#include "store/queue.h"
#include "store/recover.h"

#include <fcntl.h>

#define RETRY_NS QD_NS_PER_MS

/* Others who need the same recovery let go at once; those still there after this are at work. */
#define RIVALS_WAIT_MS 5000

static int open_files(struct qd_store *store, const char *path, struct qd_error *error)
{
	int reason;

	store->directory = qd_group_open_store(path);
	if (store->directory >= 0)
		store->identity = qd_os_open(store->directory, QD_IDENTITY_FILE, O_RDWR);
	if (store->identity < 0 && (errno == ENOENT || errno == ENOTDIR))
		return qd_fail(error, QD_RC_Q_MGR_NAME_ERROR, "there is no queue manager in %s",
		               path);
	if (store->identity < 0)
		return qd_fail_system(error, "cannot open the queue manager in %s", path);
	reason = qd_refuse_network(store->directory, path, error);
	if (reason == 0)
		reason = qd_identity_read(store, path, error);
	if (reason != 0)
		return reason;
	store->journal = qd_os_open(store->directory, QD_JOURNAL_FILE, O_RDWR);
	if (store->journal >= 0)
		store->queues =
			qd_os_open(store->directory, QD_QUEUES_DIRECTORY, O_RDONLY | O_DIRECTORY);
	if (store->queues < 0 && errno == ENOENT)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "%s/%s is missing; run qctl repair",
		               path, store->journal < 0 ? QD_JOURNAL_FILE : QD_QUEUES_DIRECTORY);
	if (store->queues < 0)
		return qd_fail_system(error, "cannot open the queue manager in %s", path);
	return 0;
}

static int try_lock(struct qd_store *store, uint64_t byte, enum qd_os_lock_kind kind, bool *is_held,
                    struct qd_error *error)
{
	*is_held = qd_os_lock(store->identity, byte, kind) == 0;
	if (!*is_held && errno != EAGAIN)
		return qd_fail_system(error, "cannot lock %s", store->name);
	return 0;
}

static int recover(struct qd_store *store, struct qd_error *error)
{
	bool is_half_repaired = false;
	int reason = qd_find_file(store->directory, QD_REPAIR_DIRECTORY, &is_half_repaired, error);

	if (reason == 0 && is_half_repaired)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "a repair of %s was cut short" QD_REPAIR_ADVICE, store->name);
	return reason != 0 ? reason : qd_state_recover(store, error);
}

/* Leaves store->state NULL if others are in the way; *has_rivals if they are not recovering. */
static int try_to_connect(struct qd_store *store, bool *has_rivals, struct qd_error *error)
{
	int reason = try_lock(store, QD_CONNECTED_BYTE, QD_OS_SHARED, has_rivals, error);
	bool is_held = false;

	if (reason != 0 || !*has_rivals)
		return reason;
	reason = qd_state_join(store, error);
	if (reason != 0 || store->state)
		return reason;
	reason = try_lock(store, QD_CONNECTED_BYTE, QD_OS_UNLOCKED, &is_held, error);
	if (reason == 0)
		reason = try_lock(store, QD_RECOVERER_BYTE, QD_OS_EXCLUSIVE, &is_held, error);
	if (reason == 0 && is_held)
		reason = try_lock(store, QD_CONNECTED_BYTE, QD_OS_EXCLUSIVE, &is_held, error);
	if (reason != 0 || !is_held)
		return reason;
	/* Somebody may have recovered it, and gone again, since the first look. */
	reason = qd_state_join(store, error);
	if (reason == 0 && !store->state)
		reason = recover(store, error);
	return reason != 0 ? reason
	                   : try_lock(store, QD_CONNECTED_BYTE, QD_OS_SHARED, &is_held, error);
}

static int connect_to_state(struct qd_store *store, struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(store->patience_ms);
	int64_t rivals_wait_ms = QD_MIN(store->patience_ms, RIVALS_WAIT_MS);
	int64_t rivals_deadline = qd_deadline_after(rivals_wait_ms);

	for (bool is_first = true;; is_first = false) {
		bool has_rivals = false;
		int reason = 0;

		/* A crowd that all kept looking would never leave anyone alone to recover. */
		if (is_first || !qd_os_is_locked(store->identity, QD_RECOVERER_BYTE))
			reason = try_to_connect(store, &has_rivals, error);
		if (store->state)
			(void)qd_os_lock(store->identity, QD_RECOVERER_BYTE, QD_OS_UNLOCKED);
		if (reason != 0 || store->state)
			return reason;
		if (!has_rivals)
			rivals_deadline = qd_deadline_after(rivals_wait_ms);
		if (qd_deadline_left_ms(rivals_deadline) == 0)
			return qd_fail(
				error, QD_RC_Q_MGR_NOT_AVAILABLE,
				"%s must be recovered, which it will be once every process has "
				"disconnected",
				store->name);
		if (qd_deadline_left_ms(deadline) == 0)
			return qd_fail(error, QD_RC_Q_MGR_NOT_AVAILABLE,
			               "another process is still recovering or repairing %s",
			               store->name);
		qd_os_sleep(RETRY_NS);
	}
}

struct qd_store *qd_store_new(void)
{
	struct qd_store *store = qd_os_allocate(sizeof(*store));

	if (!store)
		return NULL;
	store->directory = -1;
	store->identity = -1;
	store->journal = -1;
	store->queues = -1;
	store->run = -1;
	store->patience_ms = qd_patience_ms();
	store->fork_depth = qd_fork_depth();
	return store;
}

int qd_store_open(const char *path, struct qd_store **store, struct qd_error *error)
{
	struct qd_store *opened = qd_store_new();
	int reason;

	*store = NULL;
	if (!opened)
		return qd_fail_memory(error);
	reason = open_files(opened, path, error);
	if (reason == 0)
		reason = connect_to_state(opened, error);
	if (reason == 0)
		*store = opened;
	else
		qd_store_close(opened);
	return reason;
}

void qd_store_close(struct qd_store *store)
{
	if (!store)
		return;
	/* All that it holds goes with its slot, so there is no point in waiting for a lock. */
	store->patience_ms = QD_MIN(store->patience_ms, QD_MS_PER_SECOND);
	while (store->units)
		qd_unit_free(store->units);
	for (size_t bucket = 0; bucket < QD_QUEUE_BUCKETS; bucket++)
		while (store->open_queues[bucket])
			qd_store_queue_close(store->open_queues[bucket]);
	if (store->has_committed)
		qd_append_witness(store);
	qd_state_leave(store);
	qd_store_batch_free(store->scratch);
	qd_buffer_free(&store->record);
	qd_buffer_free(&store->targets);
	qd_os_close(store->run);
	qd_os_close(store->queues);
	qd_os_close(store->journal);
	qd_os_close(store->identity);
	qd_os_close(store->directory);
	qd_os_free(store);
}

const char *qd_store_name(const struct qd_store *store)
{
	return store->name;
}

uint64_t qd_store_id(const struct qd_store *store)
{
	return store->id;
}

uint32_t qd_store_owner(const struct qd_store *store)
{
	struct qd_os_file_status status = { 0 };

	return qd_os_status(store->directory, &status) == 0 ? status.owner : 0;
}

bool qd_store_is_guest(const struct qd_store *store)
{
	return qd_group_is_guest_in(store->directory);
}

uint64_t qd_store_generation(const struct qd_store *store)
{
	return atomic_load(&store->state->generation);
}

uint64_t qd_store_take_turns(struct qd_store *store, const char *name, uint64_t count)
{
	size_t bucket = qd_wide_hash(qd_bytes_of(name)) % QD_TURN_BUCKETS;

	return atomic_fetch_add(&store->state->turns[bucket], count);
}

int64_t qd_store_patience_ms(const struct qd_store *store)
{
	return store->patience_ms;
}

static bool note_queue(void *context, const char *file)
{
	char name[QD_NAME_MAX + 1];

	if (qd_queue_name_of(file, QD_LOG_SUFFIX, name))
		qd_buffer_add(context, name, strlen(name) + 1);
	return true;
}

/* The names are collected first, since a visit may rename files in the directory. */
int qd_store_each_queue(struct qd_store *store, qd_store_name_visitor *visit, void *context,
                        struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	int reason = 0;

	if (qd_os_list(store->queues, note_queue, &names) < 0)
		reason = qd_fail_system(error, "cannot list the queues of %s", store->name);
	else if (names.failed)
		reason = qd_fail_memory(error);
	for (size_t at = 0; reason == 0 && at < names.length;) {
		const char *name = (const char *)names.data + at;

		at += strlen(name) + 1;
		reason = visit(context, name, error);
	}
	qd_buffer_free(&names);
	return reason;
}
