/* queue.h - what a queue handle holds, for the files of lib/qmgr alone. */
#ifndef QD_QMGR_QUEUE_H
#define QD_QMGR_QUEUE_H

#include "qmgr/connection.h"
#include "qmgr/get.h"
#include "qmgr/poison.h"
#include "qmgr/put.h"
#include "qmgr/resolve.h"

#define QD_OPEN_ANY_INPUT                                                                          \
	((unsigned)(QD_OPEN_INPUT | QD_OPEN_INPUT_SHARED | QD_OPEN_INPUT_EXCLUSIVE))

#define QD_RECORD_LOCK_COUNT 1024 /* of one table */

/* A handle's part in the user's unit of work. */
struct qd_queue_work {
	bool listed; /* it is on the connection's working list */
	bool took;   /* it has got messages, so it lasts until the unit ends even if it is closed */
	uint64_t puts;
	struct qd_buffer set_aside; /* the seqs of the messages whose dead letters it has put */
	uint64_t newest_set_aside;
	uint8_t *locks; /* a table's: a bit for each that it holds; or NULL */
};

struct qd_queue {
	struct qd_connection *connection;
	struct qd_store_queue *log;     /* NULL on a topic, and on a cluster queue */
	struct qd_publisher *publisher; /* a topic's */
	struct qd_balancer *balancer;   /* a cluster queue's */
	struct qd_queue *next;
	struct qd_queue *next_working;

	unsigned flags; /* as opened; 0 on the handles that the library opens for itself */
	enum qd_bind_mode binding; /* likewise */
	bool attached[QD_ROLE_COUNT];
	bool defined;  /* false for an internal queue, and for a log without a definition */
	bool is_table; /* it holds records */
	bool changed;  /* it has put, got or written, so the chores are its business */
	bool closed;
	int64_t rotation_rest_deadline;
	bool is_quiet;         /* the library opened it by name for itself */
	bool takes_copies;     /* for another queue's STREAMQ */
	struct qd_hold *hold;  /* on the temporary queue that it made */
	bool refuses_context;  /* its user may not put with QD_PUT_KEEP_CONTEXT */
	bool refuses_identity; /* nor with QD_PUT_KEEP_IDENTITY */

	/* Good while the store's generation stays at this one. */
	uint64_t generation;
	struct qd_path path;
	struct qd_queue_definition definition; /* of the local queue, as the path changes it */
	struct qd_stream *stream;              /* made on first use */
	struct qd_qmgr_definition qmgr;

	struct qd_shared_handle *shared; /* made on first use of a shared queue */
	struct qd_queue_work work;
	struct qd_writer writer;
	struct qd_reply_alias reply_alias;
	struct qd_reader reader;
	struct qd_poison poison;
};

/* Opens a defined queue for the library's own puts: with no role, and on no list. */
int qd_queue_open_quietly(struct qd_connection *connection, const char *name,
                          struct qd_queue **queue, struct qd_error *error);

/* Likewise for a queue of any queue manager, or for one instance of a cluster queue. */
int qd_queue_open_addressed(struct qd_connection *connection, const char *name, const char *qmgr,
                            struct qd_queue **queue, struct qd_error *error);

/* Likewise for a given instance of the handle's cluster queue, in the handle's role. */
int qd_queue_open_instance(const struct qd_queue *handle, const char *member,
                           struct qd_queue **queue, struct qd_error *error);

/* Likewise for the queue manager's DEADQ. */
int qd_queue_open_dead_letters(struct qd_connection *connection, struct qd_queue **queue,
                               struct qd_error *error);

/* The same queue as qd_open would open it for output, but never another member's instance. */
int qd_open_dead_letters(struct qd_connection *connection, struct qd_queue **queue,
                         struct qd_error *error);

/* Likewise for an internal queue.  QD_RC_UNKNOWN_OBJECT_NAME if it has no log. */
int qd_queue_open_internal(struct qd_connection *connection, const char *name, bool create,
                           struct qd_queue **queue, struct qd_error *error);

/* Closes one of those, which may have put in the user's unit.  NULL is allowed. */
void qd_queue_retire(struct qd_queue *queue);

/* For a handle that is on no list.  NULL is allowed. */
void qd_queue_free(struct qd_queue *queue);

static inline bool qd_queue_is_current(const struct qd_queue *queue)
{
	return queue->generation == qd_store_generation(queue->connection->store);
}

/* Reads the definitions again if any has changed.  QD_RC_Q_DELETED if the queue's is gone. */
int qd_queue_refresh(struct qd_queue *queue, struct qd_error *error);

/* Of a handle that is open for input. */
enum qd_role qd_queue_input_role(const struct qd_queue *queue);

/* Notes that the handle has work in the user's unit. */
void qd_queue_enlist(struct qd_queue *queue);

/* Gives up the locks that qd_record_lock has taken through a table's handle. */
void qd_table_unlock(struct qd_queue *table);

/* Refuses the options that a put and a get have in common, if they are bad. */
int qd_check_call(unsigned bad_flags, int64_t wait_ms, struct qd_error *error);

/* Sleeps until the call that found no message or no room is worth repeating. */
int qd_queue_wait(struct qd_queue *queue, enum qd_store_event event, int64_t wait_ms,
                  struct qd_error *error);

#endif
