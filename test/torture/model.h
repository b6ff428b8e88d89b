/*
 * model.h - the oracle: what each queue must hold, may hold and must not hold.
 *
 * Calls overlap, and a kill or a power cut leaves a commit's outcome unknown.  So the model learns:
 * a unit is undecided until a call returns or one of its effects is seen, and is held to that
 * outcome, in all its effects, for ever after.  Anything that contradicts it is a violation.
 *
 * Messages and units are known by their numbers, from 1.  Ticks order what the model is told.
 */
#ifndef QD_TORTURE_MODEL_H
#define QD_TORTURE_MODEL_H

#include "random.h"
#include "store/store.h"

#define QUEUE_COUNT 4
#define LIMITED_QUEUE 2 /* it has a maximum depth */
#define LIMITED_DEPTH 40
#define KEYED_QUEUE 3 /* its messages have names */
#define KEY_COUNT 4   /* values of each key field, from 1 */
#define MESSAGE_MAX 4096
#define UNIT_MAX 1024
#define BODY_MAX 40000
#define NEVER UINT32_MAX

extern const char *const queue_names[QUEUE_COUNT + 1];

enum id_style {
	ID_NONE,
	ID_COUNTED,
	ID_SCATTERED,
};

struct message {
	/* What was put. */
	struct qd_envelope envelope;
	uint32_t body_length;
	uint8_t queue;
	uint8_t id_style;
	uint8_t keys[QD_KEY_FIELD_COUNT];

	uint16_t putter;
	uint16_t holder; /* the unit that has claimed it */
	uint16_t taker;  /* the committed unit that removed it */
	bool lost;       /* rightly: it was not persistent, or was found to be swept away */
	bool optional;   /* a clear or a drop ran alongside its put */
	uint32_t changed;
	uint64_t seq; /* 0 until it has been seen */

	bool deferred; /* its holder will return it, with its own number as the mark */
	bool deferral_counts;
	bool counts_death;
	bool orphaned; /* the dead may have claimed it, and it may not have been taken back yet */
	int64_t deferred_to_ms;
	uint32_t mark;
	uint16_t least_backouts;
	uint16_t most_backouts;
	bool owes_backout; /* its holder died, which only a power cut or a fault can make it forget
	                    */
};

enum outcome {
	UNDECIDED,
	COMMITTED,
	ABORTED,
};

enum stage {
	STAGE_OPEN,
	STAGE_ENDING,    /* a commit or a back-out has been asked for */
	STAGE_PREPARING, /* it may be prepared */
	STAGE_PREPARED,
	STAGE_RESOLVING, /* it may still be prepared */
	STAGE_ENDED,     /* nothing more will happen to it, but the outcome may be unknown */
	STAGE_CONCLUDED, /* its effects are in the messages */
};

/* A clear or a drop takes whatever is on a queue at some moment between two ticks. */
struct sweep {
	enum {
		SWEEP_NONE,
		SWEEP_CLEAR,
		SWEEP_DROP_EMPTY,
		SWEEP_DROP
	} kind;
	uint8_t queue;
	uint32_t from;
	uint32_t until;
};

struct unit {
	enum outcome outcome;
	enum stage stage;
	uint32_t began; /* when its commit was first asked for */
	uint32_t ended;
	int64_t acknowledged_ns; /* by the machine's clock; 0: never */
	struct sweep sweep;
	uint16_t replaced; /* a message */

	/* A precondition: this name is at this message, or absent. */
	uint8_t expected_name;
	uint16_t expected;

	bool is_guessed; /* the queues fit either outcome, so a replay may show the other */
	bool was_prepared;
	bool verdict; /* of the database, on a prepared unit */
	uint64_t prepared_id;
};

/* Calls of some kind whose effects the model does not know until they return. */
struct activity {
	unsigned running;
	uint32_t last;
};

struct queue_model {
	struct activity claiming;
	struct activity creating;
	uint32_t last_found; /* the start of the latest open that succeeded */
	bool may_be_dropped;
	bool damaged;
};

struct model {
	uint32_t tick;
	bool store_exists;
	bool shaken;      /* a fault may have put off a chore, or lost the count of a backout */
	bool may_recover; /* without a power cut, and so drop what is not persistent */
	int64_t latest_wall_ms;
	int64_t set_back_ms;
	uint32_t clock_jumped;
	struct queue_model queues[QUEUE_COUNT];
	unsigned oldest_unit; /* all before it are concluded */
	unsigned unit_count;
	unsigned message_count;
	struct unit units[UNIT_MAX + 1];
	struct message messages[MESSAGE_MAX + 1];
};

struct model *model_new(void);
struct model *model_copy(const struct model *model);

static inline uint32_t model_tick(struct model *model)
{
	return ++model->tick;
}

/* ---- Messages' contents follow from their numbers (contents.c) ---- */

struct message_bytes {
	struct qd_stored stored;
	uint8_t body[BODY_MAX];
};

void message_build(const struct model *model, unsigned number, struct message_bytes *bytes);
struct qd_id message_id(const struct model *model, unsigned number);
struct qd_bytes key_bytes(enum qd_field field, unsigned key);

/* The number that it bears, checked or not. */
unsigned message_number(const struct qd_stored *stored);

/* A violation unless it is, byte for byte, a message that was put on this queue. */
unsigned message_identify(const struct model *model, unsigned queue,
                          const struct qd_stored *stored);

/* ---- What the connections do (model.c) ---- */

unsigned model_new_unit(struct model *model);
unsigned model_put(struct model *model, unsigned unit, const struct message *message);
void model_begin_commit(struct model *model, unsigned number);
void model_begin_back_out(struct model *model, unsigned unit, bool counts);
void model_backed_out(struct model *model, unsigned unit, bool counted);
void model_begin_resolve(struct model *model, unsigned number);
void model_decide(struct model *model, unsigned number, enum outcome outcome, const char *evidence);

/* Nothing more will happen to it. */
void model_end(struct model *model, unsigned number);

/* Its connection is gone.  That ends it, unless it may be prepared. */
void model_abandon(struct model *model, unsigned number, bool killed);
void model_store_created(struct model *model);
void model_power_cut(struct model *model);
void model_return_deferred(struct message *message);

enum certainty {
	SURELY_NOT,
	PERHAPS,
	SURELY,
};

/* Whether the unit, if it commits, removes the message. */
enum certainty model_takes(const struct model *model, unsigned unit, unsigned number);

/* Whether it has been on its queue all the time since a tick; SURELY_NOT if at no time. */
enum certainty model_holds(const struct model *model, unsigned number, uint32_t since);

static inline bool unit_may_be_prepared(const struct unit *unit)
{
	return unit->stage >= STAGE_PREPARING && unit->stage <= STAGE_RESOLVING;
}

/* ---- What they see (evidence.c) ---- */

struct sighting {
	unsigned queue;
	const struct qd_selection *selection;
	unsigned claimer; /* the unit; 0 for a browse */
	bool at_rest;     /* nothing else is running */
	uint32_t since;
	int64_t since_wall_ms;
	bool is_alone; /* there is no other connection */
};

/* Returns the message's number. */
unsigned model_see(struct model *model, const struct sighting *sighting,
                   const struct qd_stored *stored);

/* Sees each, and checks that they are in order and, without a cursor, that none was passed over. */
void model_see_batch(struct model *model, const struct sighting *sighting,
                     const struct qd_stored *messages, size_t count);

/* first and second, in that order, are on one queue. */
void model_check_order(const struct model *model, unsigned first, unsigned second);
void model_see_depth(const struct model *model, unsigned queue, uint64_t depth, uint32_t since);

/* Returns the unit's number. */
unsigned model_see_prepared(struct model *model, const struct qd_prepared *prepared,
                            uint32_t since);

/* Given all that a store at rest holds, decides every unit that is not prepared. */
void model_reconcile_prepared(struct model *model, const bool listed[UNIT_MAX + 1]);
void model_reconcile(struct model *model, const bool present[MESSAGE_MAX + 1]);

struct replay {
	unsigned queue;
	unsigned last;
	bool seen[MESSAGE_MAX + 1];
};

/* After a reconciliation: only what was committed, each once and in order, and then all of it. */
void model_see_replayed(struct model *model, struct replay *replay, const struct qd_stored *stored);
void model_check_replay_is_whole(const struct model *model, const struct replay *replay);

/* The filter that the workloads use. */
qd_store_filter accept_even_numbers;

#endif
