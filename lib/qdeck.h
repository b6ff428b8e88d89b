/*
 * qdeck.h - the public interface of libqdeck: durable message queues with no server.
 *
 * A function that can fail returns 0 or a reason code, and on failure fills in the caller's
 * struct qd_error.  The library neither prints nor exits.
 *
 * A connection, and all that was opened through it, belongs to one thread at a time.  Give each
 * thread its own, and each child of fork(2): its parent's fail with QD_RC_HCONN_ERROR.
 *
 * A connection has one unit of work, which starts with its first put or get.  Nothing in it takes
 * effect before qd_commit, and then all of it does.  Any other end, death included, backs it out.
 */
#ifndef QDECK_H
#define QDECK_H

#include "qdeck-delivery.h"
#include "qdeck-names.h"
#include "qdeck-objects.h"
#include "qdeck-reasons.h"
#include "qdeck-topics.h"
#include "qdeck-triggers.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Exactly what is declared here is exported from the shared library. */
#pragma GCC visibility push(default)

#define QD_VERSION "0.1.0"

#define QD_ID_BYTES 24                  /* a message, correlation or group id */
#define QD_PRIORITY_MAX 9               /* priorities run from 0 to this */
#define QD_BODY_MAX (100 * 1024 * 1024) /* the highest MAXMSGL */
#define QD_PROPERTIES_MAX (1024 * 1024) /* bytes of all of a message's properties */
#define QD_KEY_MAX (1024 * 1024)        /* bytes in the key of a record */
#define QD_WAIT_FOREVER (-1)

/* ---- Errors ---- */

#define QD_REASON_CONSTANT(name, number) QD_RC_##name = (number),
enum qd_reason {
	QD_RC_NONE = 0,
	/* What MQ has no code for, in the range that it leaves to applications. */
	QD_RC_USAGE = 900,        /* the call or the command line makes no sense */
	QD_RC_BAD_DATA = 901,     /* input is malformed or past a limit */
	QD_RC_NO_SUCH_FILE = 902, /* an input file is missing */
	QD_RC_UNAVAILABLE = 903,  /* a command, a library or a server cannot be had */
	QD_RC_CONFLICT = 904,     /* a precondition no longer holds; read again and retry */
	QD_RC_INTERRUPTED = 905,  /* a signal or qd_interrupt ended the work */
	QD_RC_IO = 906,           /* reading or writing outside the store failed */
	QD_RC_CIRCUIT_OPEN = 907, /* a circuit breaker has stopped the work */
	QD_RC_HISTORY_GONE = 908, /* messages that were asked for are no longer kept */
	QD_MQ_REASONS(QD_REASON_CONSTANT)
};
#undef QD_REASON_CONSTANT

struct qd_error {
	int reason;     /* for programs: 2053 */
	char text[512]; /* for people: "ORDERS is full (MAXDEPTH 5000)" */
};

/* "MQRC_Q_FULL" for 2053; NULL if MQ has no such reason. */
const char *qd_reason_name(int reason);

/* The reverse, in any case; 0 for an unknown name. */
int qd_reason_from_name(const char *name);

/* ---- Messages ---- */

struct qd_bytes {
	const void *data;
	size_t length;
};

/* All zeros means "none" on a put and "any" on a get. */
struct qd_id {
	uint8_t bytes[QD_ID_BYTES];
};

/* The values are MQ's MQTYPE_ constants. */
enum qd_property_type {
	QD_TYPE_NULL = 2,
	QD_TYPE_BOOLEAN = 4,
	QD_TYPE_BYTES = 8,
	QD_TYPE_INT8 = 16,
	QD_TYPE_INT16 = 32,
	QD_TYPE_INT32 = 64,
	QD_TYPE_INT64 = 128,
	QD_TYPE_FLOAT32 = 256,
	QD_TYPE_FLOAT64 = 512,
	QD_TYPE_STRING = 1024,
};

struct qd_property {
	const char *name;
	enum qd_property_type type;
	int64_t integer;       /* booleans and integers */
	double real;           /* floats */
	struct qd_bytes bytes; /* strings (UTF-8) and byte strings */
};

/* Why a message is on a dead-letter or backout queue.  Its body is still the original one. */
struct qd_dead_letter {
	int32_t reason; /* 0: not a dead letter */
	char dest[QD_NAME_MAX + 1];
	char dest_qmgr[QD_NAME_MAX + 1];
	int32_t put_appl_type;
	char put_appl_name[28 + 1];
	int64_t time_ms;
};

#define QD_PRIORITY_AS_QUEUE (-1)

enum qd_persistence {
	QD_NOT_PERSISTENT = 0,
	QD_PERSISTENT = 1,
	QD_PERSISTENCE_AS_QUEUE = 2,
};

/*
 * The part of MQ's MQMD that the messages of a batch usually share; struct qd_message has the
 * rest.  Text ends with a NUL and has no padding.  Start from qd_descriptor_init.
 */
struct qd_descriptor {
	int32_t report;
	int32_t msg_type;
	int32_t feedback;
	int32_t encoding;
	int32_t ccsid; /* 0 on a put: the queue manager's */
	char format[8 + 1];
	int32_t priority;
	int32_t persistence;
	char reply_to[QD_NAME_MAX + 1];
	char reply_to_qmgr[QD_NAME_MAX + 1];

	/* Context.  A put fills these in, unless it is told to keep them. */
	char user[12 + 1];
	uint8_t accounting_token[32];
	char appl_identity[32 + 1];
	int32_t put_appl_type;
	char put_appl_name[28 + 1];
	int64_t put_time_ms;
	char appl_origin[4 + 1];

	int32_t msg_seq_number;
	int32_t offset;
	int32_t msg_flags;
	int32_t original_length;

	/* Where a message on a transmission queue is going.  A put to a remote queue sets them. */
	char remote_queue[QD_NAME_MAX + 1];
	char remote_qmgr[QD_NAME_MAX + 1];

	const char *topic; /* what a publication was published on, or NULL */
	struct qd_dead_letter dead_letter;
	uint32_t redrives; /* how often it has been sent on from a dead-letter queue */
	const struct qd_property *properties;
	size_t property_count;
};

/* MQ's defaults: a datagram with the queue's priority and persistence. */
void qd_descriptor_init(struct qd_descriptor *descriptor);

/* The property of that name, or NULL. */
const struct qd_property *qd_property_find(const struct qd_descriptor *descriptor,
                                           const char *name);

/* Times count from the Unix epoch.  A message of all zeros but for its body is ready to put. */
struct qd_message {
	struct qd_bytes body;
	const struct qd_descriptor *descriptor; /* NULL on a put: the defaults */
	struct qd_id msg_id;                    /* zeros on a put: generated and written back */
	struct qd_id correl_id;
	struct qd_id group_id;
	int64_t not_before_ms; /* hidden until then; 0: ready at once */
	int64_t expires_ms;    /* discarded from then on; 0: never */

	/* Set by a get or a browse, ignored by a put. */
	uint64_t seq; /* its place in the queue's commit order, from 1 */
	int64_t commit_time_ns;
	uint32_t backout_count;
	uint32_t mark; /* what qd_defer left on it, or 0 */
};

/* Valid until the next get or browse through the same queue handle, or its close. */
struct qd_batch {
	struct qd_message *messages;
	size_t count;
};

/* The wall clock, as not_before_ms and expires_ms count it. */
int64_t qd_now_ms(void);

/* ---- Queue managers ---- */

struct qd_connection;

/*
 * A queue manager is given as a directory (anything with a slash) or as a name under $QDECK_HOME.
 * NULL or "" stands for $QDECK_QMGR, or else DEFAULT.
 */

enum qd_connect_flag {
	QD_CONNECT_CREATE = 1 << 0,     /* create the queue manager if there is none */
	QD_CONNECT_DEFER_TIDY = 1 << 1, /* give back disk space only in qd_tidy, waits and closes */
};

/* Fails with QD_RC_OBJECT_ALREADY_EXISTS if there is one. */
int qd_create(const char *qmgr, struct qd_error *error);

int qd_connect(const char *qmgr, unsigned flags, struct qd_connection **connection,
               struct qd_error *error);

/* Backs out, counting nothing, and closes every queue.  NULL is allowed. */
void qd_disconnect(struct qd_connection *connection);

const char *qd_qmgr_name(const struct qd_connection *connection);
const char *qd_qmgr_directory(const struct qd_connection *connection);

/* Takes the place of the program's own name in the context of the connection's messages. */
void qd_name_program(struct qd_connection *connection, const char *name);

/*
 * Ends the connection's present and future waits for messages or room with QD_RC_INTERRUPTED.
 * Safe in a signal handler and from another thread.
 */
void qd_interrupt(struct qd_connection *connection);

/* Has warn told of what is worth saying though nothing has failed, such as a server's weakness. */
void qd_on_warning(struct qd_connection *connection, void (*warn)(const char *text));

/* ---- Queues ---- */

struct qd_queue;

enum qd_open_flag {
	QD_OPEN_OUTPUT = 1 << 0,
	QD_OPEN_INPUT = 1 << 1, /* shared or exclusive, as the queue's DEFSOPT says */
	QD_OPEN_INPUT_SHARED = 1 << 2,
	QD_OPEN_INPUT_EXCLUSIVE = 1 << 3,
	QD_OPEN_BROWSE = 1 << 4,
	QD_OPEN_CREATE = 1 << 5, /* define a local queue with the defaults if there is none */
	QD_OPEN_LOG = 1 << 6,    /* open a log that has no definition too; not for puts or gets */
	QD_OPEN_CHECKS_BACKOUTS = 1 << 7, /* get a message that is at BOTHRESH once more */
};

/* Follows aliases and remote definitions.  With no flags the handle serves only to inquire. */
int qd_open(struct qd_connection *connection, const char *name, unsigned flags,
            struct qd_queue **queue, struct qd_error *error);

/* Neither commits nor backs out.  NULL is allowed. */
void qd_close(struct qd_queue *queue);

const char *qd_queue_name(const struct qd_queue *queue);

struct qd_queue_status {
	uint64_t depth;            /* CURDEPTH: committed messages, the next three included */
	uint64_t ready;            /* those that a get would find now */
	uint64_t delayed;          /* those that are not yet due */
	uint64_t uncommitted_gets; /* those that a unit of work has taken */
	uint64_t uncommitted_puts; /* not in depth, but counted towards max_depth */
	uint64_t enqueued;         /* ever; also the seq of the newest message */
	uint64_t dequeued;         /* ever */
	int64_t oldest_ready_ms;   /* since when the oldest ready message has been so; 0: none */
	int64_t last_put_ms;       /* 0: never */
	int64_t last_get_ms;       /* 0: never */
	uint32_t input_handles;    /* IPPROCS */
	uint32_t output_handles;   /* OPPROCS */
	uint64_t log_bytes;
	uint64_t max_depth;
	uint64_t max_body_bytes;    /* the lower of the queue's and the queue manager's MAXMSGL */
	uint32_t backout_threshold; /* BOTHRESH; 0: none */
};

int qd_inquire(struct qd_queue *queue, struct qd_queue_status *status, struct qd_error *error);

/* PROPCTL; the values are MQ's MQPROP_ constants. */
enum qd_property_control {
	QD_PROPERTIES_COMPATIBLE,
	QD_PROPERTIES_NONE,
	QD_PROPERTIES_ALL,
	QD_PROPERTIES_FORCED,
};

/* What the definitions say about how messages are shown to a program. */
struct qd_presentation {
	enum qd_property_control properties;
	int32_t ccsid; /* the queue manager's */
	bool is_dead_letter_queue;
};

/* As of the handle's last call. */
struct qd_presentation qd_queue_presentation(const struct qd_queue *queue);

/* ---- Putting ---- */

enum qd_put_flag {
	QD_PUT_AUTOCOMMIT = 1 << 0,   /* commit at once, apart from the connection's unit of work */
	QD_PUT_NEW_MSG_ID = 1 << 1,   /* generate ids even where msg_id is set */
	QD_PUT_KEEP_CONTEXT = 1 << 2, /* keep the descriptor's context as it is */
	QD_PUT_RETAIN = 1 << 3,       /* topics: keep the last message for later subscribers */
	QD_PUT_SHARE_MSG_ID = 1 << 4, /* topics: generate one id for all of a message's copies */
	QD_PUT_KEEP_IDENTITY = 1 << 5,  /* keep only user, accounting_token and appl_identity */
	QD_PUT_LOGICAL_ORDER = 1 << 6,  /* for qd_put_numbered */
	QD_PUT_NOT_TO_CLUSTER = 1 << 7, /* topics: send no copy to another member */
	QD_PUT_FROM_CLUSTER = 1 << 8,   /* topics: nor one to a subscription with SUBSCOPE(QMGR) */
};

struct qd_put_options {
	unsigned flags;
	int64_t wait_ms; /* how long to wait for room under MAXDEPTH */
};

/*
 * Puts all of the messages or none.  A refusal (full, inhibited, too long) leaves the unit of work
 * as it was; after a failure of the store it can only be backed out.  options may be NULL.
 * Messages that point at one descriptor are stored with one copy of it.
 */
int qd_put_batch(struct qd_queue *queue, struct qd_message *messages, size_t count,
                 const struct qd_put_options *options, struct qd_error *error);
int qd_put(struct qd_queue *queue, struct qd_message *message, const struct qd_put_options *options,
           struct qd_error *error);

/* Fills in the context that the handle's last put gave its messages, under the put's flags. */
void qd_put_context(struct qd_queue *queue, unsigned flags, struct qd_descriptor *descriptor);

/* An id like those that a put generates, and never the same as one. */
int qd_new_id(struct qd_queue *queue, struct qd_id *id, struct qd_error *error);

/* ---- Getting and browsing ---- */

enum qd_get_flag {
	QD_GET_AUTOCOMMIT = 1 << 0,  /* commit at once, apart from the connection's unit of work */
	QD_GET_COUNT_DEATH = 1 << 1, /* count a backout if this process dies holding the messages */
	QD_GET_FROM_START = 1 << 2,  /* forget what this handle has browsed or refused so far */
	QD_GET_HELD_TOO = 1 << 3,    /* browse delayed and taken messages too, in commit order */

	/* MQ's LOGICAL_ORDER and ALL_MSGS_AVAILABLE.  A batch is then of one group, or of none. */
	QD_GET_LOGICAL_ORDER = 1 << 4, /* start a group at its first message, and stay with it */
	QD_GET_WHOLE_GROUPS = 1 << 5,  /* start only a group whose members are all ready */

	/* The rest are for one message at a time. */
	QD_GET_FOLLOW_GROUP = 1 << 6, /* logical order is to go on behind this message */
	QD_GET_UNDER_CURSOR = 1 << 7, /* the last one browsed, or QD_RC_NO_MSG_UNDER_CURSOR */
	QD_GET_LOCK = 1 << 8,         /* browse: hide it from others; see qd_unlock_message */
	QD_GET_AUTOCOMMIT_UNLESS_PERSISTENT = 1 << 9,
};

/* Sets *accept, or fails the get with a reason code.  It must not use the connection. */
typedef int qd_filter(void *context, const struct qd_message *message, bool *accept,
                      struct qd_error *error);

/*
 * Is handed the message that was found.  A reason code fails the call, and leaves the message and
 * the handle's place as they were.  It must not use the connection.
 */
typedef int qd_receiver(void *context, const struct qd_message *message, struct qd_error *error);

struct qd_get_options {
	unsigned flags;
	int64_t wait_ms;  /* how long to wait for the first message */
	size_t max_count; /* of a batch; 0: as many as make a good batch */
	struct qd_id msg_id;
	struct qd_id correl_id;
	struct qd_id group_id;
	uint64_t seq;        /* only the message with this seq; 0: any */
	uint64_t before_seq; /* only messages older than this; 0: any */
	qd_filter *filter;   /* a handle is not shown again what its filter has refused */
	void *filter_context;
	qd_receiver *receive; /* for one message at a time; may be NULL */
	void *receive_context;
};

/*
 * Takes ready messages into the unit of work, highest priority first and then oldest first.
 * Fails with QD_RC_NO_MSG_AVAILABLE if there is none.  options may be NULL.
 */
int qd_get_batch(struct qd_queue *queue, const struct qd_get_options *options,
                 struct qd_batch *batch, struct qd_error *error);
int qd_get(struct qd_queue *queue, const struct qd_get_options *options, struct qd_message *message,
           struct qd_error *error);

/* Reads the next messages that this handle has not browsed, and changes nothing. */
int qd_browse_batch(struct qd_queue *queue, const struct qd_get_options *options,
                    struct qd_batch *batch, struct qd_error *error);
int qd_browse(struct qd_queue *queue, const struct qd_get_options *options,
              struct qd_message *message, struct qd_error *error);

/*
 * Ends a QD_GET_LOCK, as do a close and any get or browse but one under the cursor.  Returns
 * whether there was one.
 */
bool qd_unlock_message(struct qd_queue *queue);

/* ---- History ---- */

struct qd_history;

/* How a message left its queue. */
enum qd_departure {
	QD_DEPARTURE_GOT = 1 << 0,
	QD_DEPARTURE_EXPIRED = 1 << 1,
	QD_DEPARTURE_CLEARED = 1 << 2,
	QD_DEPARTURE_SET_ASIDE = 1 << 3,
};

/* 0 is no bound.  A window holds its from and not its until; times are those of commits. */
struct qd_history_window {
	uint64_t from_seq;
	uint64_t until_seq;
	int64_t from_ms;
	int64_t until_ms;

	/* If either is set, only messages that had left the queue when the reading started. */
	int64_t consumed_since_ms;
	unsigned departures; /* in one of these ways; 0: in any */

	bool follows; /* it takes in what is committed after the reading starts */
};

struct qd_history_extent {
	uint64_t queue_id; /* changes if the queue is deleted and defined again */
	bool is_partial;   /* messages that may have been in the window have been dropped */

	/* If so, a window that starts at either of these is whole. */
	uint64_t whole_from_seq;
	int64_t whole_from_ms;
};

/*
 * Starts to read, through a handle that is open for browsing, all that the queue has had in the
 * window and HISTORY has kept: consumed or not, each once, in commit order.  Close it before the
 * handle.
 */
int qd_history_start(struct qd_queue *queue, const struct qd_history_window *window,
                     struct qd_history **history, struct qd_history_extent *extent,
                     struct qd_error *error);

/*
 * The batch is valid until the next call, and has its messages as they were put.  Fails with
 * QD_RC_NO_MSG_AVAILABLE at the end, for which a window that follows waits wait_ms; and with
 * QD_RC_HISTORY_GONE if what comes next has been dropped since the reading started.
 */
int qd_history_read(struct qd_history *history, int64_t wait_ms, struct qd_batch *batch,
                    struct qd_error *error);

void qd_history_close(struct qd_history *history); /* NULL is allowed */

/* ---- Units of work ---- */

/*
 * Returns once the unit is durable.  On failure it has been backed out, with one exception:
 * QD_RC_CONNECTION_BROKEN says that the outcome is unknown, though it is all or nothing.
 */
int qd_commit(struct qd_connection *connection, struct qd_error *error);

enum qd_back_out_flag {
	QD_BACK_OUT_COUNT = 1 << 0, /* add one to the backout count of each message that was got */
};

/* Drops the puts and returns what was got to its old place, even when it reports a failure. */
int qd_back_out(struct qd_connection *connection, unsigned flags, struct qd_error *error);

/* The next three give one message of the unit of work another fate than removal. */

/* Returns it now, as if it had never been got. */
int qd_release(struct qd_queue *queue, const struct qd_message *message, struct qd_error *error);

struct qd_deferral {
	int64_t not_before_ms; /* 0: ready at once */
	bool count_backout;
	uint32_t mark; /* kept with the message, for whoever gets it next */
};

/* Returns it to its old place when the unit commits. */
int qd_defer(struct qd_queue *queue, const struct qd_message *message,
             const struct qd_deferral *deferral, struct qd_error *error);

/*
 * Moves it, when the unit commits, to the queue's BOQNAME or else the dead-letter queue, as a
 * dead letter with this reason.  The message may be a changed copy of the one that was got.
 */
int qd_set_aside(struct qd_queue *queue, const struct qd_message *message, int reason,
                 struct qd_error *error);

/* Where that has just sent it, or NULL if its report options asked that it be discarded instead. */
const char *qd_set_aside_destination(const struct qd_queue *queue);

/* ---- Records: state that commits with messages ---- */

/*
 * A record is a value under a key, in a table that is created on first write.  A table's name is
 * up to 32 characters of a queue name; it lives on the queue SYSTEM.QDECK.<table>.
 */
struct qd_record {
	struct qd_bytes key;
	struct qd_bytes value;
	uint64_t version;   /* 0: there is no such record */
	int64_t expires_ms; /* 0: never */
};

/* Fills in all but record->key.  The value is valid until the connection's next record call. */
int qd_record_read(struct qd_connection *connection, const char *table, struct qd_record *record,
                   struct qd_error *error);

/*
 * Adds a write or a removal to the unit of work, at most one for a key.  The call or the commit
 * fails with QD_RC_CONFLICT unless the key is still at record->version.
 */
int qd_record_write(struct qd_connection *connection, const char *table,
                    const struct qd_record *record, struct qd_error *error);
int qd_record_remove(struct qd_connection *connection, const char *table,
                     const struct qd_record *record, struct qd_error *error);

/*
 * Until the unit of work ends, whoever else asks this for the key fails with QD_RC_OBJECT_IN_USE.
 * It never waits.  A table's keys share 1,024 locks, so one may be refused on account of another.
 * QD_RC_OUTCOME_PENDING says that a prepared unit has written the key; see qd_undecided_each.
 */
int qd_record_lock(struct qd_connection *connection, const char *table, struct qd_bytes key,
                   struct qd_error *error);

/* Calls visit for each record, oldest write first, until it returns a reason code. */
typedef int qd_record_visitor(void *context, const struct qd_record *record,
                              struct qd_error *error);
int qd_record_each(struct qd_connection *connection, const char *table, qd_record_visitor *visit,
                   void *context, struct qd_error *error);

/* ---- Named locks ---- */

/*
 * Held until qd_unlock, qd_disconnect or death.  Fails with QD_RC_OBJECT_IN_USE if another
 * connection still holds it after wait_ms.
 */
int qd_lock(struct qd_connection *connection, const char *name, int64_t wait_ms,
            struct qd_error *error);
void qd_unlock(struct qd_connection *connection, const char *name);

/* ---- Upkeep ---- */

/* Discards what has expired, and gives back disk space if most of the queue's log is dead. */
int qd_tidy(struct qd_queue *queue, struct qd_error *error);

/* The same, however little there is to gain; it also applies HISTORY and HISTSIZE. */
int qd_compact(struct qd_queue *queue, struct qd_error *error);

struct qd_findings {
	uint64_t messages; /* now on the queue */
	uint64_t bytes;    /* of log read */
};

/* Reads the queue's whole log, and fails with QD_RC_OBJECT_DAMAGED if it or the index is bad. */
int qd_check(struct qd_queue *queue, struct qd_findings *findings, struct qd_error *error);

enum qd_repair_kind {
	QD_REPAIR_DONE,  /* something was put right */
	QD_REPAIR_DOUBT, /* somebody must decide about some messages */
	QD_REPAIR_LOSS,
};

typedef void qd_repair_listener(void *context, enum qd_repair_kind kind, const char *line);

/*
 * Makes a damaged queue manager sound, and tells listen each line of the report.  Fails with
 * QD_RC_OBJECT_IN_USE while it has any connection.  It is safe to kill and to repeat.
 */
int qd_repair(const char *qmgr, qd_repair_listener *listen, void *context, struct qd_error *error);

/*
 * Every queue that has a log, sorted: internal ones and ones without a definition too, which
 * QD_OPEN_LOG opens.  A defined queue that has lost its log is only in qd_object_names.
 */
int qd_log_names(struct qd_connection *connection, struct qd_names *names, struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
