/* queue.h - a connection's handle on one queue, and the way into its index. */
#ifndef QD_STORE_QUEUE_H
#define QD_STORE_QUEUE_H

#include "store/index.h"

/* What a fetch or a put saw, so that a wait after it can miss nothing. */
struct qd_sighting {
	uint32_t event;
	int64_t deadline; /* things may have changed by then without any signal */
};

struct qd_store_queue {
	struct qd_store *store;
	struct qd_log log;
	struct qd_index index;

	struct qd_store_queue *next; /* in its bucket */
	struct qd_part *parts;       /* the work that this connection's units have here */
	unsigned references;
	bool is_deleted;
	bool is_keeper;
	bool has_roles;
	bool has_reaped;

	unsigned chores;
	struct qd_sighting sightings[QD_AWAIT_COUNT];
	uint64_t waited_generation;
};

/* Takes the commit lock and makes the index current.  Leaving reports any fault in the index. */
int qd_queue_enter(struct qd_store_queue *queue, struct qd_error *error);
int qd_queue_leave(struct qd_store_queue *queue, struct qd_error *error);

/* ---- Under the commit lock ---- */

/* Makes the index current, or returns QD_STALE. */
int qd_queue_catch_up(struct qd_store_queue *queue, struct qd_error *error);

void qd_queue_note_chores(struct qd_store_queue *queue);
void qd_queue_signal(struct qd_store_queue *queue, enum qd_store_event event);
void qd_queue_sight(struct qd_store_queue *queue, enum qd_store_event event);

/* Returns an owner's claims but those that count a death.  False if the turn is over first. */
bool qd_queue_return_claims(struct qd_store_queue *queue, uint64_t owner);

/* Returns an owner's claims and drops its other holdings, and wakes whoever that may help. */
void qd_queue_release(struct qd_store_queue *queue, uint64_t owner);

static inline uint64_t qd_depth_of(const struct qd_totals *totals)
{
	uint64_t depth = 0;

	for (size_t state = 0; state < QD_RUN_STATE_COUNT; state++)
		depth += totals->messages[state];
	return depth;
}

/* ---- Outside it ---- */

/* Finds the queue's present log and index (load.c), finishing whatever was left half done. */
int qd_queue_load(struct qd_store_queue *queue, bool create, struct qd_error *error);

/* For the keeper of a log that it has just made, once the log's name is durable. */
int qd_queue_index_new_log(struct qd_store *store, const char *name, struct qd_error *error);

/* The keeper's lock, for longer than one load. */
int qd_queue_keep(struct qd_store_queue *queue, int64_t wait_ms, struct qd_error *error);
void qd_queue_let_go(struct qd_store_queue *queue);

enum qd_reap_scope {
	QD_REAP_CLAIMANTS,
	QD_REAP_EVERYONE,
};

/* Takes back what the dead hold (reap.c). */
int qd_queue_reap(struct qd_store_queue *queue, enum qd_reap_scope scope, struct qd_error *error);

/* As qd_queue_enter, but reaps first if that has not been done lately. */
int qd_queue_enter_reaped(struct qd_store_queue *queue, struct qd_error *error);

#endif
