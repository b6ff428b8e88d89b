/*
 * queue.c - a connection's handle on one queue, and the way into its index.
 *
 * Q1  A handle stays with the queue that it first opened, through every generation of its log.
 * Q2  Its files are replaced only by its own calls, so what it has found it can still read.
 */
#include "store/queue.h"

#include "base/clock.h"
#include "store/append.h"
#include "store/apply.h"
#include "store/checkpoint.h"
#include "store/checksum.h"
#include "store/lock.h"
#include "store/owners.h"
#include "store/sync.h"

#include <stdio.h>

/* The longest sleeps: while a death could end the wait, while a clock's jump could, and else. */
#define DEATH_WATCH_MS 250
#define CLOCK_WATCH_MS 1000
#define IDLE_WATCH_MS 30000

/* About what a run costs in a rotated log, beyond its messages. */
#define RUN_OVERHEAD_BYTES 64

static struct qd_store_queue **bucket_of(struct qd_store *store, const char *name)
{
	return &store->open_queues[qd_wide_hash(qd_bytes_of(name)) % QD_QUEUE_BUCKETS];
}

static struct qd_store_queue *find_open(struct qd_store *store, const char *name)
{
	struct qd_store_queue *queue = *bucket_of(store, name);

	while (queue && (queue->is_deleted || strcmp(queue->log.queue, name) != 0))
		queue = queue->next;
	return queue;
}

/* A drop whose committer died shows only when the index catches up. */
static int confirm(struct qd_store_queue *queue, struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);

	return reason != 0 ? reason : qd_queue_leave(queue, error);
}

static int open_anew(struct qd_store *store, const char *name, bool create,
                     struct qd_store_queue **opened, struct qd_error *error)
{
	struct qd_store_queue *queue = qd_os_allocate(sizeof(*queue));
	int reason;

	if (!queue)
		return qd_fail_memory(error);
	queue->store = store;
	queue->references = 1;
	queue->log.file = -1;
	snprintf(queue->log.queue, sizeof(queue->log.queue), "%s", name);
	queue->next = *bucket_of(store, name);
	*bucket_of(store, name) = queue;
	reason = qd_queue_load(queue, create, error);
	if (reason == 0)
		reason = confirm(queue, error);
	if (reason == 0)
		*opened = queue;
	else
		qd_store_queue_close(queue);
	return reason;
}

int qd_store_queue_open(struct qd_store *store, const char *name, bool create,
                        struct qd_store_queue **queue, struct qd_error *error)
{
	struct qd_store_queue *found = find_open(store, name);
	int reason = QD_RC_Q_DELETED;

	*queue = NULL;
	if (name[0] == '\0' || strlen(name) > QD_NAME_MAX)
		return qd_fail(error, QD_RC_OBJECT_NAME_ERROR,
		               "a queue's name has 1 to %d characters", QD_NAME_MAX);
	if (found)
		reason = confirm(found, error);
	while (reason == QD_RC_Q_DELETED)
		reason = open_anew(store, name, create, queue, error);
	if (reason == 0 && !*queue) {
		found->references++;
		*queue = found;
	}
	return reason;
}

void qd_store_queue_close(struct qd_store_queue *queue)
{
	struct qd_store_queue **link;
	struct qd_error ignored;

	if (!queue || --queue->references > 0)
		return;
	if (queue->has_roles && qd_queue_enter(queue, &ignored) == 0) {
		qd_queue_release(queue, qd_owner_of(queue->store, 0));
		(void)qd_queue_leave(queue, &ignored);
	}
	link = bucket_of(queue->store, queue->log.queue);
	while (*link != queue)
		link = &(*link)->next;
	*link = queue->next;
	qd_index_close(&queue->index);
	qd_os_close(queue->log.file);
	qd_os_free(queue);
}

int qd_queue_catch_up(struct qd_store_queue *queue, struct qd_error *error)
{
	int reason;

	if (!qd_index_is(&queue->index, QD_INDEX_READY))
		return QD_STALE;
	qd_index_refresh(&queue->index);
	reason = qd_index_catch_up(&queue->index, &queue->log, (struct qd_bytes){ 0 }, error);
	return qd_index_is(&queue->index, QD_INDEX_READY) ? reason : QD_STALE;
}

int qd_queue_enter(struct qd_store_queue *queue, struct qd_error *error)
{
	bool has_redone = false;

	for (;;) {
		int reason = qd_commit_lock(queue->store, error);

		if (reason != 0)
			return reason;
		reason = qd_queue_catch_up(queue, error);
		if (reason == 0)
			return 0;
		qd_commit_unlock(queue->store);
		if (reason == QD_STALE)
			reason = qd_index_is(&queue->index, QD_INDEX_READY)
			                 ? 0
			                 : qd_queue_load(queue, false, error);
		else if (qd_checkpoint_may_heal(queue->store, reason, &has_redone))
			reason = 0;
		if (reason != 0)
			return reason;
	}
}

int qd_queue_leave(struct qd_store_queue *queue, struct qd_error *error)
{
	int reason = qd_index_result(&queue->index, error);

	qd_queue_note_chores(queue);
	qd_commit_unlock(queue->store);
	return reason;
}

/* Copying the survivors then costs at most half of what is gained. */
static bool is_mostly_dead(const struct qd_store_queue *queue)
{
	const struct qd_store *store = queue->store;
	const struct qd_totals *totals = qd_totals_of(&queue->index);
	uint64_t live = QD_LOG_HEADER_BYTES + totals->live_bytes +
	                totals->runs * RUN_OVERHEAD_BYTES + totals->holdings[QD_HOLDING_SPILL];
	uint64_t worth = atomic_load(&store->state->short_of_space) ? QD_PAGE_BYTES
	                                                            : store->limits.rotate_bytes;

	return totals->log_end >= live + QD_MAX(worth, 2 * live);
}

void qd_queue_note_chores(struct qd_store_queue *queue)
{
	const struct qd_totals *totals = qd_totals_of(&queue->index);

	queue->chores = totals->messages[QD_RUN_EXPIRED] > 0 ? QD_CHORE_EXPIRED : 0;
	if (totals->holdings[QD_HOLDING_PREPARED] > 0)
		queue->chores |= QD_CHORE_PREPARED;
	else if (is_mostly_dead(queue))
		queue->chores |= QD_CHORE_ROTATE;
}

unsigned qd_store_chores(const struct qd_store_queue *queue)
{
	return queue->chores;
}

static _Atomic uint32_t *event_of(const struct qd_store_queue *queue, enum qd_store_event event)
{
	return &queue->store->state->events[queue->log.id % QD_EVENT_BUCKETS][event];
}

void qd_queue_signal(struct qd_store_queue *queue, enum qd_store_event event)
{
	qd_event_signal(event_of(queue, event));
}

void qd_queue_sight(struct qd_store_queue *queue, enum qd_store_event event)
{
	bool is_for_room = event == QD_AWAIT_ROOM;
	int64_t next_ms =
		qd_runs_next_time(&queue->index, is_for_room ? QD_TABLE_EXPIRY : QD_TABLE_DUE);
	const struct qd_totals *totals = qd_totals_of(&queue->index);
	int64_t wait_ms = IDLE_WATCH_MS;

	if (next_ms != INT64_MAX)
		wait_ms = QD_MIN(next_ms - qd_wall_ms(), CLOCK_WATCH_MS);
	if ((is_for_room ? totals->holdings[QD_HOLDING_ROOM] : totals->messages[QD_RUN_CLAIMED]) >
	    0)
		wait_ms = QD_MIN(wait_ms, DEATH_WATCH_MS);
	queue->sightings[event] = (struct qd_sighting){ atomic_load(event_of(queue, event)),
		                                        qd_deadline_after(QD_MAX(wait_ms, 0)) };
}

int qd_store_wait(struct qd_store_queue *queue, enum qd_store_event event, int64_t wait_ms,
                  struct qd_error *error)
{
	const struct qd_sighting *sighting = &queue->sightings[event];
	uint64_t generation = qd_store_generation(queue->store);
	int64_t left_ms = qd_deadline_left_ms(sighting->deadline);

	/* It may have changed after the caller read the definitions but before the sighting. */
	if (generation != queue->waited_generation)
		left_ms = 0;
	queue->waited_generation = generation;
	return qd_event_wait(queue->store, event_of(queue, event), sighting->event,
	                     wait_ms < 0 ? left_ms : QD_MIN(wait_ms, left_ms), error);
}

bool qd_queue_return_claims(struct qd_store_queue *queue, uint64_t owner)
{
	struct qd_run run;

	for (uint64_t seq = 0; qd_owner_next_claim(&queue->index, owner, seq, &run);
	     seq = run.last + 1) {
		if (qd_turn_is_over(queue->store))
			return false;
		if (seq == 0)
			qd_queue_signal(queue, QD_AWAIT_MESSAGE);
		if (run.flags & QD_RUN_COUNT_DEATH)
			continue;
		queue->store->runs_in_turn++;
		qd_runs_return(&queue->index, &run, &run, qd_wall_ms());
	}
	return true;
}

void qd_queue_release(struct qd_store_queue *queue, uint64_t owner)
{
	struct qd_run run;

	if (qd_owner_next_claim(&queue->index, owner, 0, &run))
		qd_queue_signal(queue, QD_AWAIT_MESSAGE);
	if (qd_holding_get(&queue->index, owner, QD_HOLDING_ROOM) > 0)
		qd_queue_signal(queue, QD_AWAIT_ROOM);
	qd_owner_release(&queue->index, owner, qd_wall_ms());
}

static bool clashes(const struct qd_totals *totals, enum qd_role role)
{
	const uint64_t *roles = totals->holdings + QD_HOLDING_ROLE;

	if (role == QD_ROLE_OUTPUT)
		return false;
	return roles[QD_ROLE_EXCLUSIVE_INPUT] > 0 ||
	       (role == QD_ROLE_EXCLUSIVE_INPUT && roles[QD_ROLE_INPUT] > 0);
}

static int try_to_attach(struct qd_store_queue *queue, enum qd_role role, struct qd_error *error)
{
	enum qd_holding holding = QD_HOLDING_ROLE + role;
	uint64_t owner = qd_owner_of(queue->store, 0);
	int reason = qd_queue_enter_reaped(queue, error);
	bool is_in_use;

	if (reason != 0)
		return reason;
	is_in_use = clashes(qd_totals_of(&queue->index), role);
	if (!is_in_use) {
		queue->has_roles = true;
		qd_holding_set(&queue->index, owner, holding,
		               qd_holding_get(&queue->index, owner, holding) + 1);
	}
	reason = qd_queue_leave(queue, error);
	if (reason == 0 && is_in_use)
		reason = qd_fail(error, QD_RC_OBJECT_IN_USE, "%s is already open for %sinput",
		                 queue->log.queue, role == QD_ROLE_INPUT ? "exclusive " : "");
	return reason;
}

int qd_store_attach(struct qd_store_queue *queue, enum qd_role role, struct qd_error *error)
{
	int reason = try_to_attach(queue, role, error);

	if (reason != QD_RC_OBJECT_IN_USE)
		return reason;
	reason = qd_queue_reap(queue, QD_REAP_EVERYONE, error);
	return reason != 0 ? reason : try_to_attach(queue, role, error);
}

void qd_store_detach(struct qd_store_queue *queue, enum qd_role role)
{
	enum qd_holding holding = QD_HOLDING_ROLE + role;
	uint64_t owner = qd_owner_of(queue->store, 0);
	struct qd_error ignored;
	uint64_t count;

	if (qd_queue_enter(queue, &ignored) != 0)
		return;
	count = qd_holding_get(&queue->index, owner, holding);
	if (count > 0)
		qd_holding_set(&queue->index, owner, holding, count - 1);
	(void)qd_queue_leave(queue, &ignored);
}

/* Judged by the first message of each priority. */
static int64_t oldest_ready_ms(struct qd_index *index)
{
	int64_t oldest_ms = INT64_MAX;
	struct qd_run run;

	for (unsigned priority = 0; priority < QD_PRIORITY_COUNT; priority++)
		if (qd_runs_next_under(index, qd_major(QD_TABLE_READY, priority), 0, &run))
			oldest_ms =
				QD_MIN(oldest_ms, QD_MAX(run.time_ns / QD_NS_PER_MS, run.wake_ms));
	return oldest_ms == INT64_MAX ? 0 : oldest_ms;
}

int qd_store_status(struct qd_store_queue *queue, struct qd_store_status *status,
                    struct qd_error *error)
{
	int reason = qd_queue_reap(queue, QD_REAP_EVERYONE, error);
	struct qd_totals totals;

	if (reason == 0)
		reason = qd_queue_enter(queue, error);
	if (reason != 0)
		return reason;
	qd_runs_pass_time(&queue->index, qd_wall_ms());
	totals = *qd_totals_of(&queue->index);
	*status = (struct qd_store_status){
		.depth = qd_depth_of(&totals),
		.ready = totals.messages[QD_RUN_READY],
		.delayed = totals.messages[QD_RUN_DELAYED],
		.claimed = totals.messages[QD_RUN_CLAIMED],
		.expired = totals.messages[QD_RUN_EXPIRED],
		.uncommitted_puts = totals.holdings[QD_HOLDING_ROOM],
		.next_seq = totals.next_seq,
		.oldest_ready_ms = oldest_ready_ms(&queue->index),
		.last_put_ms = totals.last_put_ms,
		.last_get_ms = totals.last_get_ms,
		.log_bytes = totals.log_end,
	};
	memcpy(status->ready_at, totals.ready, sizeof(status->ready_at));
	memcpy(status->roles, totals.holdings + QD_HOLDING_ROLE, sizeof(status->roles));
	reason = qd_queue_leave(queue, error);
	return reason != 0 ? reason : qd_sync_await(queue->store, totals.position, error);
}
