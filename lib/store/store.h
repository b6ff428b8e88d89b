/*
 * store.h - durable, ordered, transactional queues of opaque messages.
 *
 * This is all that the layers above see of the store.  It knows nothing of MQ objects: it hands
 * chores (expired, poisoned, in doubt) upwards and decides none of them.
 *
 * Besides the reasons named below, any call may fail with
 *   QD_RC_OBJECT_DAMAGED       bad bytes; the text names the queue and the offset
 *   QD_RC_STORAGE_MEDIUM_FULL  no room on the disk
 *   QD_RC_RESOURCE_PROBLEM     any other failed system call (QD_RC_NOT_AUTHORIZED for EACCES)
 *   QD_RC_Q_MGR_NOT_AVAILABLE  a stopped process has held a lock for too long; the text names it
 *   QD_RC_CONNECTION_BROKEN    the outcome of a commit is in doubt, or the store must be reopened
 *   QD_RC_Q_DELETED            the queue was dropped
 */
#ifndef QD_STORE_STORE_H
#define QD_STORE_STORE_H

#include "qdeck.h"

struct qd_store;       /* one connection to a store, for one thread at a time */
struct qd_store_queue; /* a connection's handle on one queue */
struct qd_store_batch; /* the memory that fetched messages live in */
struct qd_unit;        /* a unit of work; a connection may have up to 1,000 */

/* ---- Messages ---- */

/* Opaque bytes beside the body; empty means none.  Those up to QD_FIELD_NAME are indexed keys. */
enum qd_field {
	QD_FIELD_CORREL_ID,
	QD_FIELD_GROUP_ID,
	QD_FIELD_NAME,
	QD_FIELD_DESCRIPTOR,
	QD_FIELD_PROPERTIES,
	QD_FIELD_COUNT,
};
#define QD_KEY_FIELD_COUNT (QD_FIELD_NAME + 1)

struct qd_envelope {
	int64_t not_before_ms; /* 0: ready at once */
	int64_t expires_ms;    /* 0: never */
	uint8_t priority;      /* as filed, 0 to QD_PRIORITY_MAX */
	bool persistent;
};

/*
 * A field equal to the previous message's costs nothing to store or index, and neither does an id
 * that is the previous one with its last byte one higher: generate ids from a big-endian counter.
 * Fetched messages that share a field share its pointer.
 */
struct qd_stored {
	struct qd_envelope envelope;
	struct qd_id id; /* zeros: none */
	struct qd_bytes fields[QD_FIELD_COUNT];
	struct qd_bytes body;

	/* Set by a fetch. */
	uint64_t seq;
	int64_t time_ns;
	uint32_t backouts;
	uint32_t mark;
};

/* ---- Stores ---- */

struct qd_store_layout {
	const char *name;          /* of the queue manager; the store only keeps it */
	const char *const *queues; /* to exist from the start; ends with NULL; may be NULL */
	uint64_t journal_bytes;    /* 0: 8 MiB.  Frames, spills and rotation scale with it. */
	uint64_t reserve_bytes;    /* 0: 4 MiB */
};

/*
 * Makes the directory and its parents if need be.  A store appears whole or not at all, however
 * many try at once.  QD_RC_OBJECT_ALREADY_EXISTS if there is one; QD_RC_USAGE if the directory
 * holds other files.
 */
int qd_store_create(const char *path, const struct qd_store_layout *layout, struct qd_error *error);

/* Recovers the store if it needs it.  QD_RC_Q_MGR_NAME_ERROR if there is none. */
int qd_store_open(const char *path, struct qd_store **store, struct qd_error *error);

/* Backs out and frees every unit, and closes every queue, that is still open.  NULL is allowed. */
void qd_store_close(struct qd_store *store);

const char *qd_store_name(const struct qd_store *store);
uint64_t qd_store_id(const struct qd_store *store);

/* The uid that owns its directory, or root's if that cannot be told. */
uint32_t qd_store_owner(const struct qd_store *store);

/* Whether the caller reaches it only through a tool's borrowed group. */
bool qd_store_is_guest(const struct qd_store *store);

/* Changes whenever a unit that called qd_unit_raise_generation commits.  Costs one load. */
uint64_t qd_store_generation(const struct qd_store *store);

/*
 * Takes the next count numbers of a counter that all connections share, and returns the first.  It
 * costs no lock and no write, so it may start again from 0, and two names may share one.
 */
uint64_t qd_store_take_turns(struct qd_store *store, const char *name, uint64_t count);

/* Ends present and future qd_store_wait and qd_store_lock waits.  Safe in a signal handler. */
void qd_store_interrupt(struct qd_store *store);

/* Sleeps, unless or until it is interrupted.  It fails only with QD_RC_INTERRUPTED. */
int qd_store_pause(struct qd_store *store, int64_t wait_ms, struct qd_error *error);

/* An exclusive lock that goes with its connection.  QD_RC_OBJECT_IN_USE after wait_ms. */
int qd_store_lock(struct qd_store *store, const char *name, int64_t wait_ms,
                  struct qd_error *error);
void qd_store_unlock(struct qd_store *store, const char *name);

/* How long to wait for a lock that is only ever held briefly: $QDECK_LOCK_WAIT seconds, or 60. */
int64_t qd_store_patience_ms(const struct qd_store *store);

/* Whether the disk is known to have room only for gets.  It costs one load unless it was so. */
bool qd_store_is_full(struct qd_store *store);

/* Moves all that the journal holds into the logs. */
int qd_store_checkpoint(struct qd_store *store, struct qd_error *error);

/* Calls visit with the name of each queue that has a log, until it returns a reason code. */
typedef int qd_store_name_visitor(void *context, const char *name, struct qd_error *error);
int qd_store_each_queue(struct qd_store *store, qd_store_name_visitor *visit, void *context,
                        struct qd_error *error);

/* ---- Queues ---- */

/*
 * Opens a queue, and with create first makes it durably if there is none.  Without,
 * QD_RC_UNKNOWN_OBJECT_NAME says that it has no log.  Opening a name again yields the same handle;
 * close it as often.  A unit keeps open the queues that it has work on.
 */
int qd_store_queue_open(struct qd_store *store, const char *name, bool create,
                        struct qd_store_queue **queue, struct qd_error *error);
void qd_store_queue_close(struct qd_store_queue *queue);

/* Makes each queue durably if there is none, far sooner than one by one.  No name may repeat. */
int qd_store_make_queues(struct qd_store *store, const char *const *names, size_t count,
                         struct qd_error *error);

enum qd_role {
	QD_ROLE_OUTPUT,
	QD_ROLE_INPUT,
	QD_ROLE_EXCLUSIVE_INPUT,
	QD_ROLE_COUNT,
};

/* Announces a user of the queue, until detach or death.  QD_RC_OBJECT_IN_USE if roles clash. */
int qd_store_attach(struct qd_store_queue *queue, enum qd_role role, struct qd_error *error);
void qd_store_detach(struct qd_store_queue *queue, enum qd_role role);

struct qd_store_status {
	uint64_t depth; /* ready + delayed + claimed + expired */
	uint64_t ready;
	uint64_t ready_at[QD_PRIORITY_MAX + 1];
	uint64_t delayed;
	uint64_t claimed;
	uint64_t expired;
	uint64_t uncommitted_puts;
	uint64_t next_seq;
	uint64_t roles[QD_ROLE_COUNT];
	int64_t oldest_ready_ms;
	int64_t last_put_ms;
	int64_t last_get_ms;
	uint64_t log_bytes;
};

/* What it reports is durable, and counts nothing of the dead. */
int qd_store_status(struct qd_store_queue *queue, struct qd_store_status *status,
                    struct qd_error *error);

enum qd_chore {
	QD_CHORE_EXPIRED = 1 << 0,  /* fetch with QD_FETCH_EXPIRED, and commit */
	QD_CHORE_ROTATE = 1 << 1,   /* qd_store_rotate */
	QD_CHORE_PREPARED = 1 << 2, /* a prepared unit has work here; it may be in doubt */
};

/* The chores that this connection saw when it last used the queue.  Costs nothing. */
unsigned qd_store_chores(const struct qd_store_queue *queue);

/* ---- Fetching ---- */

#define QD_PRIORITY_COUNT (QD_PRIORITY_MAX + 1)

/* What one reader has been past.  All zeros is the start. */
struct qd_cursor {
	uint64_t next_seq[QD_PRIORITY_COUNT];
	uint64_t returns_seen;
	uint64_t revisit_seq;
};

enum qd_fetch_scope {
	QD_FETCH_READY,   /* by priority, then in commit order */
	QD_FETCH_EXPIRED, /* what only waits to be discarded */
	QD_FETCH_ALL,     /* all but the expired, in commit order; not for claiming */
};

typedef int qd_store_filter(void *context, const struct qd_stored *message, bool *accept,
                            struct qd_error *error);

struct qd_selection {
	enum qd_fetch_scope scope;
	size_t max_count; /* at least 1.  A batch also ends at about 1 MiB. */
	struct qd_id id;  /* zeros: any */
	struct qd_bytes keys[QD_KEY_FIELD_COUNT]; /* empty: any */
	uint64_t seq;                             /* 0: any */
	uint64_t before_seq;                      /* 0: any */
	qd_store_filter *filter;                  /* runs outside the lock */
	void *filter_context;

	/*
	 * If given, what it has passed is left out, and it passes all that is fetched or refused.
	 * With revisit, a message that becomes ready behind it (backed out, or due) is offered too.
	 */
	struct qd_cursor *cursor;
	bool revisit;

	bool count_death; /* count a backout if the connection dies with the claim */
};

int qd_store_batch_new(struct qd_store_batch **batch, struct qd_error *error);
void qd_store_batch_free(struct qd_store_batch *batch);

/* Valid until the batch is used again. */
const struct qd_stored *qd_store_batch_messages(const struct qd_store_batch *batch, size_t *count);

/*
 * Reads durable messages into batch and, given a unit, claims them for it.  Finding none is no
 * failure.  What lies before a damaged frame is delivered first; the next call reports the damage.
 */
int qd_store_fetch(struct qd_store_queue *queue, struct qd_unit *unit,
                   const struct qd_selection *selection, struct qd_store_batch *batch,
                   struct qd_error *error);

/* Finds the message with this QD_FIELD_NAME; *found is NULL if none.  Its seq is its version. */
int qd_store_lookup(struct qd_store_queue *queue, struct qd_bytes name,
                    struct qd_store_batch *batch, const struct qd_stored **found,
                    struct qd_error *error);

/* Whether a prepared unit is going to put this name, or one that its commit cannot tell from it. */
int qd_store_name_is_held(struct qd_store_queue *queue, struct qd_bytes name, bool *is_held,
                          struct qd_error *error);

enum qd_store_event {
	QD_AWAIT_MESSAGE, /* after a fetch that found nothing */
	QD_AWAIT_ROOM,    /* after a put that found the queue full */
	QD_AWAIT_COUNT,
};

/*
 * Sleeps until that call is worth repeating, the generation changes, or wait_ms pass (negative:
 * no limit).  It may return early.  It fails only with QD_RC_INTERRUPTED.
 */
int qd_store_wait(struct qd_store_queue *queue, enum qd_store_event event, int64_t wait_ms,
                  struct qd_error *error);

/* ---- Units of work ---- */

/* A unit is used again and again: it is empty after each commit or back-out. */
int qd_unit_new(struct qd_store *store, struct qd_unit **unit, struct qd_error *error);
void qd_unit_free(struct qd_unit *unit); /* backs out; NULL is allowed */
bool qd_unit_is_empty(const struct qd_unit *unit);

/*
 * Takes room for count more messages under max_depth, or fails with QD_RC_Q_FULL and changes
 * nothing.  Room that is not used goes back when the unit ends.
 */
int qd_unit_reserve(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t count,
                    uint64_t max_depth, struct qd_error *error);

/* Gives back room that was taken and is not going to be used. */
void qd_unit_unreserve(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t count);

/* Copies a message into reserved room.  After a failure the unit can only be backed out. */
int qd_unit_put(struct qd_unit *unit, struct qd_store_queue *queue, const struct qd_stored *message,
                struct qd_error *error);

/* Why a message left its queue; the log records it. */
enum qd_cause {
	QD_CAUSE_GOT,
	QD_CAUSE_EXPIRED,
	QD_CAUSE_CLEARED,
	QD_CAUSE_SET_ASIDE,
	QD_CAUSE_REPLACED,
};

/* What a commit does with a claimed message.  Unless told otherwise it consumes it. */
struct qd_fate {
	bool returns;
	enum qd_cause cause;   /* if it does not return */
	bool count_backout;    /* if it does */
	int64_t not_before_ms; /* if it does */
	uint32_t mark;         /* if it does */
};

/* These three fail with QD_RC_USAGE unless the unit has claimed seq. */
int qd_unit_settle(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                   const struct qd_fate *fate, struct qd_error *error);
int qd_unit_release(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                    struct qd_error *error);
int qd_unit_hand_over(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                      struct qd_unit *heir, struct qd_error *error);

/* The same, and from now on the claim is as if it had been fetched with that count_death. */
int qd_unit_hand_over_as(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                         struct qd_unit *heir, bool count_death, struct qd_error *error);

/* Claims every message, unread, to be cleared.  QD_RC_OBJECT_IN_USE if any work is uncommitted. */
int qd_unit_clear(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_error *error);

enum qd_drop_flag {
	QD_DROP_PURGE = 1 << 0, /* else the commit fails with QD_RC_Q_NOT_EMPTY */
	QD_DROP_FORCE = 1 << 1, /* else with QD_RC_OBJECT_IN_USE, if it has users or open work */
};

/* The commit removes the queue, with its history. */
int qd_unit_drop(struct qd_unit *unit, struct qd_store_queue *queue, unsigned flags,
                 struct qd_error *error);

/*
 * Preconditions.  The call, or else the commit, fails with QD_RC_CONFLICT unless the name is at
 * that version (0: absent).  qd_unit_replace also consumes that version and puts message, if there
 * is one, under the name; it needs no reserve, and a unit may replace a name only once.
 */
int qd_unit_expect(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_bytes name,
                   uint64_t version, struct qd_error *error);
int qd_unit_replace(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_bytes name,
                    uint64_t version, const struct qd_stored *message, struct qd_error *error);
void qd_unit_expect_generation(struct qd_unit *unit, uint64_t generation);

/* For a unit that holds only part of some work: gives it a precondition that can never hold. */
static inline void qd_unit_doom(struct qd_unit *unit)
{
	qd_unit_expect_generation(unit, UINT64_MAX);
}

/* The commit changes qd_store_generation and wakes every waiter. */
void qd_unit_raise_generation(struct qd_unit *unit);

struct qd_unit_watcher;
typedef void qd_watcher_end(struct qd_unit_watcher *watcher, bool committed);

/* Follows the present work of a unit to its end.  Both calls are made with no lock held. */
struct qd_unit_watcher {
	/*
	 * Before a commit or a prepare; it may add to the unit.  Without may_redefine the unit is
	 * to be prepared, or raises the generation already.
	 */
	void (*complete)(struct qd_unit_watcher *watcher, struct qd_unit *unit, bool may_redefine);
	qd_watcher_end *end;          /* a unit that has been prepared counts as committed */
	struct qd_unit_watcher *next; /* the store's own */
};

/* A unit has at most one with each end, and calls them in the order in which they came. */
void qd_unit_watch(struct qd_unit *unit, struct qd_unit_watcher *watcher);
struct qd_unit_watcher *qd_unit_watcher(const struct qd_unit *unit, qd_watcher_end *end);

/* On failure the unit has been backed out, unless the reason is QD_RC_CONNECTION_BROKEN. */
int qd_unit_commit(struct qd_unit *unit, struct qd_error *error);

/* The claims return even if the count cannot be recorded, which is then the failure. */
int qd_unit_back_out(struct qd_unit *unit, bool count_backout, struct qd_error *error);

/* ---- Two-phase commit ---- */

/*
 * Makes the unit's work durable but undecided, under an id that this store never uses again, and
 * empties the unit.  The work outlives the connection and keeps its claims.  note is for whoever
 * must decide it.  Failure is as for qd_unit_commit.
 */
int qd_unit_prepare(struct qd_unit *unit, struct qd_bytes note, uint64_t *id,
                    struct qd_error *error);

/* QD_RC_OBJECT_IN_USE if another live connection prepared it; QD_RC_UOW_NOT_AVAILABLE if gone. */
int qd_store_resolve(struct qd_store *store, uint64_t id, bool commit, struct qd_error *error);

struct qd_prepared {
	uint64_t id;
	int64_t time_ns;
	bool in_doubt; /* no live connection is going to decide it */
	struct qd_bytes note;
	const char *const *queues;
	size_t queue_count;
};

/* visit may call qd_store_resolve. */
typedef int qd_prepared_visitor(void *context, const struct qd_prepared *prepared,
                                struct qd_error *error);
int qd_store_each_prepared(struct qd_store *store, qd_prepared_visitor *visit, void *context,
                           struct qd_error *error);

/* The store's own queue, which lists the prepared units. */
#define QD_PREPARED_QUEUE "SYSTEM.QDECK.PREPARED"

/* ---- Rotation and history ---- */

enum qd_history_kind {
	QD_HISTORY_RECENT, /* the last rotated log, if it is under 64 MiB and the disk has room */
	QD_HISTORY_NONE,
	QD_HISTORY_FOREVER,
	QD_HISTORY_AGE,
};

struct qd_history_policy {
	enum qd_history_kind kind;
	int64_t age_ms;     /* for QD_HISTORY_AGE */
	uint64_t max_bytes; /* of all kept logs; 0: no limit */
};

/*
 * Starts a new log with the survivors and applies the policy to the old ones.  Without force it
 * does so only if most of the log is dead and nobody else is at it.  The logs that are kept are
 * gzipped, but for the newest unless it is forced.
 */
int qd_store_rotate(struct qd_store_queue *queue, const struct qd_history_policy *policy,
                    bool force, struct qd_error *error);

struct qd_past; /* a reader of all that a queue has had; qd_history_start tells the rules */

int qd_past_open(struct qd_store_queue *queue, const struct qd_history_window *window,
                 struct qd_past **past, struct qd_history_extent *extent, struct qd_error *error);

/* The messages last until the next call.  Finding none is no failure; a new generation ends a wait.
 */
int qd_past_read(struct qd_past *past, int64_t wait_ms, const struct qd_stored **messages,
                 size_t *count, struct qd_error *error);
void qd_past_close(struct qd_past *past); /* NULL is allowed */

/* ---- Checking ---- */

struct qd_store_findings {
	uint64_t messages; /* now on the queue */
	uint64_t bytes;    /* of log read */
};

/* Reads the whole log, and compares the index with one built afresh.  It changes no message. */
int qd_store_check(struct qd_store_queue *queue, struct qd_store_findings *findings,
                   struct qd_error *error);

struct qd_repair_request {
	const char *path;
	const struct qd_store_layout *layout; /* its queues must exist; the rest is a last resort */
	qd_repair_listener *listen;
	void *context;
};

/*
 * Keeps each damaged file aside and replaces it.  Messages in doubt go to a new queue, NAME.DOUBT.
 * It needs the store to itself.  If it fails or dies, the store may stay closed until it is
 * repeated.
 */
int qd_store_repair(const struct qd_repair_request *request, struct qd_error *error);

#endif
