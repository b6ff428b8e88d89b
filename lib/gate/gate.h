/*
 * gate.h - what stands between a get and a consumer: it drops duplicates, holds early events
 * until their turn, and sets aside unknown versions and what it cannot judge.
 *
 * A run has one gate, and a lane through it for each connection.  A unit of work goes:
 *
 *	qd_gate_get, any number of times; qd_gate_withdraw for what was not processed after all;
 *	qd_gate_record and a commit, or else a back-out;
 *	qd_gate_end_unit.
 *
 * What has been processed is kept in records, so it commits with the messages, and is locked from
 * the get on, so no two consumers ever have one id or one key in hand.
 *
 * A gate belongs to one thread, but a lane may be lent to another for qd_gate_record.
 */
#ifndef QD_GATE_GATE_H
#define QD_GATE_GATE_H

#include "format/selector.h"
#include "gate/aside.h"

#define QD_GATE_DEFAULT_MEMORY_MS ((int64_t)7 * 24 * 60 * 60 * 1000)
#define QD_GATE_DEFAULT_GAP_MS ((int64_t)5 * 60 * 1000)
#define QD_GATE_TABLE_BYTES 33

/* All zeros lets every message through, at no cost.  The expressions yield values. */
struct qd_gate_rules {
	struct qd_buffer accepted; /* of struct qd_schema_name; empty: any message will do */

	struct qd_selector *id; /* of an event; NULL: there are no duplicates */
	int64_t memory_ms;      /* for how long an id counts as seen */

	struct qd_selector *number; /* of an event; NULL: any order will do */
	struct qd_selector *key;    /* each has its own numbers; NULL: there is one */
	int64_t first_number;
	int64_t gap_ms; /* how long an early event waits before that is reported */
	bool skips_gaps;
};

static inline bool qd_gate_has_rules(const struct qd_gate_rules *rules)
{
	return rules->accepted.length > 0 || rules->id || rules->number;
}

/*
 * For rules that have an id, and a number.  Each fails with QD_RC_BAD_DATA if the message lacks
 * it.  The id lasts until the next call, and the key is "=" and then any value.
 */
int qd_gate_find_id(const struct qd_gate_rules *rules, const struct qd_message *message,
                    struct qd_bytes *id, struct qd_error *error);
int qd_gate_find_turn(const struct qd_gate_rules *rules, const struct qd_message *message,
                      int64_t *number, struct qd_buffer *key, struct qd_error *error);

struct qd_gap {
	struct qd_bytes key; /* as qd_gate_find_turn gave it */
	int64_t number;      /* of the event behind it */
	int64_t missing;
	int64_t waited_ms;
};

void qd_gap_report(const struct qd_gap *gap, const char *place, const char *remark,
                   void (*note)(const char *text));

struct qd_gate_totals {
	uint64_t duplicates;
	uint64_t set_aside;
	uint64_t gaps;
	uint64_t held; /* at present */
	bool ran_dry;  /* the latest get found nothing, so those wait for what the queue lacks */
};

/* Fill in the first three members of a zeroed gate. */
struct qd_gate {
	struct qd_gate_rules rules;
	void (*note)(const char *text); /* told of gaps, and of what has been set aside */
	const char *note_subject;       /* starts each note of the latter, if it is set */

	struct qd_gate_totals totals;

	char seen_table[QD_GATE_TABLE_BYTES];
	char turn_table[QD_GATE_TABLE_BYTES];
	struct qd_buffer key;

	/* What it has given back to the queue, and so must pass over; see waiting.c. */
	void *waiting;
	void *series;
	struct qd_series *newest_series;
	struct qd_buffer ripe;   /* series whose first held event may be wanted */
	uint64_t held_behind;    /* events of the series that lanes have in hand */
	struct qd_buffer locked; /* seqs whose id or key was in other hands */
	struct qd_buffer due;    /* those of them that are being tried again, last first */
	int64_t retry_deadline;
	int64_t review_deadline;
	bool has_news;             /* since the last review */
	bool has_met_prepared;     /* a dead consumer's unit of work had an id or a key */
	unsigned failed_settlings; /* of such a unit, in a row */
};

/* Fill in the first three members of a zeroed lane. */
struct qd_lane {
	struct qd_gate *gate;
	struct qd_connection *connection;
	struct qd_queue *queue;
	bool takes_one_per_key; /* so that any message of a batch can be processed alone */

	/* Of the present unit of work. */
	bool is_open;
	bool is_spoilt;
	uint64_t duplicates;
	uint64_t set_aside;
	struct qd_buffer notes; /* to be told if it commits; each ends with a NUL */
	void *id_tree;
	struct qd_buffer ids;
	struct qd_buffer series;
	struct qd_buffer admissions; /* of the latest batch */

	struct qd_buffer messages;
	struct qd_buffer fates;
	qd_filter *filter; /* the caller's */
	void *filter_context;
};

/*
 * As qd_get_batch, of which it yields only what is to be processed now.  The batch is empty if none
 * of what it met is; the unit of work has begun all the same.  With rules it takes no group flags.
 *
 * While events are held, a run must end on a get that found nothing and had no unit of work open.
 */
int qd_gate_get(struct qd_lane *lane, const struct qd_get_options *options, struct qd_batch *batch,
                struct qd_error *error);

/*
 * After a get that found nothing, or ended its wait early: whether messages wait for what other
 * consumers have in hand.  Then end the unit of work, and get again in about QD_GATE_RETRY_MS.
 */
bool qd_gate_is_blocked(const struct qd_gate *gate);

#define QD_GATE_RETRY_MS 20

/*
 * Says that a message of the latest batch has not been processed; its fate is the caller's to give.
 * The later events of its key leave the batch, and go back to the queue.
 */
int qd_gate_withdraw(struct qd_lane *lane, struct qd_batch *batch, size_t place,
                     struct qd_error *error);

/* Withdraws it, sets it aside, and tells of that when the unit has committed. */
int qd_gate_set_aside(struct qd_lane *lane, struct qd_batch *batch, size_t place,
                      const struct qd_account *account, struct qd_error *error);

/* Adds to the unit of work that all it has been given, and has not withdrawn, is processed. */
int qd_gate_record(struct qd_lane *lane, struct qd_error *error);

/* Does nothing if no unit has begun.  committed counts only for the totals and the notes. */
void qd_gate_end_unit(struct qd_lane *lane, bool committed);

/* The lanes go first.  The gate keeps its totals, and does not own its rules. */
void qd_lane_free(struct qd_lane *lane);
void qd_gate_free(struct qd_gate *gate);

#endif
