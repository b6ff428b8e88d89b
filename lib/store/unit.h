/* unit.h - a unit of work, as the files that build and commit it see it. */
#ifndef QD_STORE_UNIT_H
#define QD_STORE_UNIT_H

#include "store/messages.h"
#include "store/queue.h"

/* Claimed messages that are to have the same fate. */
struct qd_claim {
	uint64_t first;
	uint64_t last;
	uint32_t backouts;
	bool is_persistent;
	bool keeps_schedule; /* a back-out, not a deferral */
	struct qd_fate fate;
};

/* Frames that went into a log ahead of the commit.  The last of them lists the others. */
struct qd_spill {
	struct qd_log log; /* the generation that they are in; the part owns its descriptor */
	uint64_t offset;
	size_t length;
	size_t operations_start;
};

struct qd_expectation {
	uint64_t wide_hash;
	uint64_t version;
	uint64_t next_seq; /* of the queue, when the name was seen to be at that version */
	uint32_t hash;
	bool replaces;
};

/* A unit's work on one queue. */
struct qd_part {
	struct qd_unit *unit;
	struct qd_store_queue *queue;
	struct qd_part *next; /* in the unit */
	struct qd_part *next_on_queue;

	struct qd_encoder encoder;
	uint64_t put_count;
	uint64_t room;      /* that it has reserved */
	uint64_t room_left; /* of that */

	struct qd_buffer claims;
	size_t finger;    /* where the last search of them ended */
	uint64_t lineage; /* of the index that has them */

	struct qd_buffer spills;
	struct qd_buffer spill_logs; /* one struct qd_log for each generation spilled into */
	uint64_t spilled_bytes;
	bool has_unsynced_spills;

	struct qd_buffer expectations;
	unsigned drop_flags;
	bool drops;
	bool returns_messages;
	bool is_released; /* the index has nothing more of it */
};

struct qd_unit {
	struct qd_store *store;
	struct qd_unit *next; /* in the store, by number */
	uint32_t number;
	uint64_t owner;

	struct qd_part *parts;
	size_t buffered_bytes;
	bool is_awaited;   /* it touches something persistent */
	bool has_messages; /* so it may not use the reserve */
	bool is_spoilt;    /* it can only be backed out */

	struct qd_unit_watcher *watcher;

	bool expects_generation;
	bool raises_generation;
	uint64_t generation;

	/* While it is being prepared: the part that lists it, which alone takes effect. */
	struct qd_part *listing;
	uint64_t prepared_id;
};

/* ---- unit.c ---- */

struct qd_part *qd_part_find(const struct qd_unit *unit, const struct qd_store_queue *queue);

/* Finds or makes it; NULL if there is no memory. */
struct qd_part *qd_part_of(struct qd_unit *unit, struct qd_store_queue *queue);

/* As qd_unit_put, but without asking for room. */
int qd_part_put(struct qd_part *part, const struct qd_stored *message, struct qd_error *error);

/* A watcher may add another meanwhile. */
void qd_watchers_complete(struct qd_unit *unit, bool may_redefine);

/* qd_unit_end after a commit or a prepare, which the watchers then hear of. */
void qd_unit_finish(struct qd_unit *unit, bool is_written);

/* Gives up all that the unit still holds, and empties it. */
int qd_unit_end(struct qd_unit *unit, struct qd_error *error);

/* ---- commit.c ---- */

/* All of a commit but qd_unit_end. */
int qd_unit_write(struct qd_unit *unit, struct qd_error *error);

/* ---- claim.c ---- */

/* Makes sure that so many claims can be noted, before they are made in the index. */
int qd_claims_reserve(struct qd_part *part, size_t count, struct qd_error *error);

/* Under the commit lock: claims a slice of a run in the index.  False after a fault. */
bool qd_claims_take(struct qd_part *part, const struct qd_run *run, const struct qd_run *slice,
                    bool count_death);

/* Only what is noted is consumed; the rest of what was taken goes back when the unit ends. */
void qd_claims_note(struct qd_part *part, const struct qd_run *slice, enum qd_cause cause);

/* Under the commit lock: returns what the part has taken within a range. */
void qd_claims_give_back(struct qd_part *part, struct qd_range range);

uint64_t qd_claims_consumed(const struct qd_part *part);

/* Turns the claims into operations. */
int qd_claims_encode(struct qd_part *part, struct qd_error *error);

/* ---- spill.c ---- */

/* Moves what the part's encoder holds into the log. */
int qd_spill(struct qd_part *part, struct qd_error *error);

/* Makes the spills durable, in what the part's queue takes for its present log. */
int qd_spills_settle(struct qd_part *part, struct qd_error *error);
bool qd_spills_are_settled(const struct qd_part *part);
void qd_spills_discard(struct qd_part *part);

/* ---- expect.c ---- */

/* Outside the commit lock, and then under it. */
int qd_expectations_check_alone(struct qd_part *part, struct qd_error *error);
int qd_expectations_check(struct qd_part *part, struct qd_error *error);

#endif
