/*
 * sync.c - group commit: one sync of the journal serves all who wait for it.
 *
 * S1  state->durable moves only after a sync that began when all before it had been written.
 * S2  A sync that failed, or whose process died, is never simply repeated, since the kernel may
 *     have marked the pages clean.  What it covered is read back, checked and written again.
 */
#include "store/sync.h"

#include "store/lock.h"

#define GATHER_MAX_NS QD_NS_PER_MS

int qd_check_unbroken(const struct qd_store *store, struct qd_error *error)
{
	if (!atomic_load(&store->state->broken))
		return 0;
	return qd_fail(error, QD_RC_CONNECTION_BROKEN,
	               "the disk lost a write to the journal of %s, which will recover once every "
	               "process has disconnected",
	               store->name);
}

static int rewrite(struct qd_store *store, uint64_t tail, struct qd_error *error)
{
	uint64_t durable = atomic_load(&store->state->durable);
	struct qd_buffer bytes = { 0 };
	int reason = qd_journal_read_records(store, durable, tail, &bytes, error);

	if (reason == QD_RC_OBJECT_DAMAGED) {
		atomic_store(&store->state->broken, true);
		reason = qd_check_unbroken(store, error);
	} else if (reason == 0) {
		reason = qd_journal_write(store, durable, qd_buffer_bytes(&bytes), error);
	}
	qd_buffer_free(&bytes);
	return reason;
}

/* Needs the sync lock. */
static int sync_once(struct qd_store *store, struct qd_error *error)
{
	struct qd_state *state = store->state;
	uint32_t arrivals = atomic_load(&state->arrivals);
	uint64_t tail = qd_journal_tail(store);
	int64_t began_ns = qd_os_monotonic_ns();
	int reason = qd_check_unbroken(store, error);

	/* A committer may have filled in the next end but not yet switched to it. */
	tail = QD_MAX(tail, atomic_load(&state->durable));
	/* Or it may have written the record at the tail, and be about to move the end past it. */
	if (atomic_load(&state->sync.dirty))
		state->doubted = tail + 1;
	if (reason == 0 && atomic_load(&state->durable) < state->doubted)
		reason = rewrite(store, tail, error);
	if (reason == 0 && qd_os_sync(store->journal) < 0)
		reason = qd_fail_system(error, "cannot sync the journal of %s", store->name);
	atomic_store(&state->sync.dirty, reason != 0);
	if (reason != 0)
		return reason;

	/* Those just served and those who came meanwhile are all likely to be in the next round. */
	atomic_store(&state->awaited_arrivals,
	             arrivals + (atomic_load(&state->arrivals) - state->synced_arrivals));
	state->synced_arrivals = arrivals;
	state->sync_ns = qd_os_monotonic_ns() - began_ns;
	atomic_store(&state->durable, tail);
	return 0;
}

static bool all_have_arrived(struct qd_state *state, uint32_t arrivals)
{
	return (int32_t)(arrivals - atomic_load(&state->awaited_arrivals)) >= 0;
}

/* Waiting for the others costs at most one sync's time, and saves them a sync. */
static void gather(struct qd_state *state)
{
	int64_t deadline_ns;

	if (all_have_arrived(state, atomic_load(&state->arrivals)))
		return;
	deadline_ns = qd_os_monotonic_ns() + QD_MIN(state->sync_ns, GATHER_MAX_NS);
	atomic_store(&state->gathering, true);
	for (;;) {
		uint32_t arrivals = atomic_load(&state->arrivals);
		int64_t left_ns = deadline_ns - qd_os_monotonic_ns();

		if (all_have_arrived(state, arrivals) || left_ns <= 0 ||
		    qd_os_wait(&state->arrivals, arrivals, left_ns) < 0)
			break;
	}
	atomic_store(&state->gathering, false);
}

void qd_sync_announce(struct qd_store *store)
{
	struct qd_state *state = store->state;
	uint32_t arrivals = atomic_fetch_add(&state->arrivals, 1) + 1;

	if (atomic_load(&state->gathering) && all_have_arrived(state, arrivals))
		qd_os_wake(&state->arrivals, 1);
}

int qd_sync_await(struct qd_store *store, uint64_t position, struct qd_error *error)
{
	struct qd_state *state = store->state;
	int64_t waited_ns = 0;
	bool taken = false;
	int reason = 0;

	while (reason == 0 && !taken && atomic_load(&state->durable) < position)
		reason = qd_mutex_contend(store, &state->sync, &waited_ns, &taken, error);
	if (!taken)
		return reason;
	if (atomic_load(&state->durable) < position) {
		gather(state);
		reason = sync_once(store, error);
		if (reason != 0)
			reason = sync_once(store, error);
	}
	qd_mutex_unlock(&state->sync);
	return reason;
}

void qd_sync_mend(struct qd_store *store)
{
	struct qd_mutex *lock = &store->state->sync;
	struct qd_error ignored;

	/* Taking it from the dead marks it dirty. */
	if (atomic_load(&lock->word) != 0 && qd_mutex_try(store, lock))
		qd_mutex_unlock(lock);
	if (atomic_load(&lock->dirty))
		(void)qd_sync_await(store, qd_journal_tail(store), &ignored);
}

int qd_sync_anchor(struct qd_store *store, const struct qd_anchor *anchor, struct qd_error *error)
{
	int reason = qd_mutex_lock(store, &store->state->sync, error);

	if (reason != 0)
		return reason;
	reason = qd_anchor_write(store, anchor, anchor->number, error);
	if (reason == 0)
		reason = sync_once(store, error);
	qd_mutex_unlock(&store->state->sync);
	return reason;
}
