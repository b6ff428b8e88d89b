/*
 * private.h - what the files of lib/gate share.
 *
 * gate.c     which message to get next, and when to look again
 * rules.c    a message's id, number and key
 * screen.c   what becomes of each message of a batch
 * unit.c     what a unit of work has been given, and its records
 * waiting.c  the messages that have been given back, to be got later
 */
#ifndef QD_GATE_PRIVATE_H
#define QD_GATE_PRIVATE_H

#include "gate/gate.h"

/* An early event.  It stays on the queue, where any consumer may take it. */
struct qd_held {
	int64_t number;
	uint64_t seq;
	int64_t arrival_ms;
	size_t place; /* in the batch in which it was met */
};

/* The events of one key.  It is in memory while some are held or in hand. */
struct qd_series {
	struct qd_bytes key; /* first, for the tree; that of its record, which is never empty */
	struct qd_series *older;
	struct qd_series *newer;

	struct qd_lane *owner; /* whose unit of work has its lock, or NULL */
	int64_t next;          /* the number whose turn it is; current only for the owner */
	int64_t recorded_next;
	uint64_t version;

	struct qd_buffer held; /* a heap, with the lowest number first */
	int64_t calm_deadline; /* until when a missing event may be on its way to another consumer
	                        */
	int64_t reported_gap;  /* the last number that was reported as missing, or -1 */
	int64_t queued_end; /* one more than the last number in its gap that is on the queue, or 0
	                     */
	bool is_ripe;
	bool is_suspect; /* its first held event is overdue, and is to be looked at */
};

/* An id that a unit of work has been given. */
struct qd_event_id {
	struct qd_bytes key; /* first, for the tree */
	bool is_withdrawn;
};

/* A message of the latest batch. */
struct qd_admission {
	uint64_t seq;
	struct qd_event_id *id;   /* or NULL */
	struct qd_series *series; /* or NULL */
	int64_t number;
};

/* ---- screen.c ---- */

/* Leaves in a batch just got what is to be processed.  After a failure none of that is claimed. */
int qd_screen(struct qd_lane *lane, struct qd_batch *batch, struct qd_error *error);

/* ---- unit.c ---- */

/* Whether the id has been processed, or this unit has it.  The unit must hold its lock. */
int qd_lane_has_seen(struct qd_lane *lane, struct qd_bytes id, bool *is_seen,
                     struct qd_error *error);

/* Makes series->next current, unless some lane owns the series. */
int qd_lane_read_turn(struct qd_lane *lane, struct qd_series *series, struct qd_error *error);

/* Locks a series for the unit, and reads it again.  It fails as qd_record_lock does. */
int qd_lane_own(struct qd_lane *lane, struct qd_series *series, struct qd_error *error);

/* Notes that the unit has been given a message.  id may be empty. */
int qd_lane_admit(struct qd_lane *lane, struct qd_admission admission, struct qd_bytes id,
                  struct qd_error *error);

int qd_lane_set_aside(struct qd_lane *lane, const struct qd_message *message,
                      const struct qd_account *account, struct qd_error *error);

/* ---- waiting.c ---- */

/* Finds in a tree, or else adds, a zeroed node that starts with a copy of key.  NULL: no memory. */
void *qd_node_of(void **tree, struct qd_bytes key, size_t node_bytes, bool *is_new);
void *qd_node_find(void *const *tree, struct qd_bytes key);

/* The seqs that gets pass over. */
int qd_waiting_add(struct qd_gate *gate, uint64_t seq, struct qd_error *error);
bool qd_waiting_has(const struct qd_gate *gate, uint64_t seq);
void qd_waiting_remove(struct qd_gate *gate, uint64_t seq);

/* NULL if there is no memory for a new one. */
struct qd_series *qd_series_of(struct qd_gate *gate, struct qd_bytes key);

/* Frees it, unless it is still of use. */
void qd_series_let_go(struct qd_gate *gate, struct qd_series *series);

void qd_series_set_owner(struct qd_gate *gate, struct qd_series *series, struct qd_lane *owner);

/* Lists it as worth a look, if it holds anything. */
void qd_series_ripen(struct qd_gate *gate, struct qd_series *series);

int qd_series_hold(struct qd_gate *gate, struct qd_series *series, struct qd_held held,
                   struct qd_error *error);

/* The held event with the lowest number, or NULL; and the same, which is no longer held. */
const struct qd_held *qd_series_first(const struct qd_series *series);
struct qd_held qd_series_take_first(struct qd_gate *gate, struct qd_series *series);

#endif
