/* private.h - a connection to a store, as the store's own files see it. */
#ifndef QD_STORE_PRIVATE_H
#define QD_STORE_PRIVATE_H

#include "base/buffer.h"
#include "store/state.h"

#include <errno.h>
#include <inttypes.h>

#define QD_FORMAT_VERSION 1
#define QD_CHECKSUM_CRC32C 1

#define QD_IDENTITY_FILE "qmgr"
#define QD_JOURNAL_FILE "journal"
#define QD_RESERVE_FILE "reserve"
#define QD_QUEUES_DIRECTORY "queues"
#define QD_HISTORY_DIRECTORY "history"
#define QD_RUN_DIRECTORY "run"
#define QD_STATE_FILE "state"
#define QD_REPAIR_DIRECTORY "repair"

/* How the text of an error ends if a repair cures it. */
#define QD_REPAIR_ADVICE "; run qctl repair"

#define QD_QUEUE_BUCKETS 256

/* Results that ask for another try, outside the commit lock.  Neither leaves the store. */
#define QD_STALE (-1)        /* the queue's files have been replaced, or its index is behind */
#define QD_JOURNAL_FULL (-2) /* checkpoint first */

/* All follow from the journal's size, so that a small journal exercises everything. */
struct qd_limits {
	uint64_t ring_bytes;
	uint64_t reserve_bytes;
	size_t record_bytes;   /* the longest journal record */
	size_t frame_bytes;    /* a messages frame ends about here */
	size_t inline_bytes;   /* the most that a commit sends through the journal for one queue */
	size_t spill_bytes;    /* the most that a unit holds in memory for one queue */
	size_t turn_runs;      /* large work lets go of the commit lock after so many */
	uint64_t rotate_bytes; /* less dead weight than this is not worth a rotation */
};

struct qd_store {
	char name[QD_NAME_MAX + 1];
	uint64_t id;
	struct qd_limits limits;
	int64_t patience_ms;
	uint32_t fork_depth; /* of the process that it belongs to */

	int directory;
	int identity;
	int journal;
	int queues;
	int run;

	struct qd_state *state;
	uint32_t slot;
	uint32_t slot_generation; /* 0: it has no slot */
	bool has_committed;
	size_t runs_in_turn; /* that large work has gone through since the commit lock was taken */

	atomic_bool interrupted;
	_Atomic uint32_t pause; /* an event that only an interruption signals */
	_Atomic uint32_t *_Atomic sleeping_on;

	struct qd_buffer record;  /* the journal record that is being built or read */
	struct qd_buffer targets; /* where its frames go */

	struct qd_store_queue *open_queues[QD_QUEUE_BUCKETS];
	struct qd_store_queue *prepared; /* QD_PREPARED_QUEUE, once it has been needed */
	struct qd_unit *units;
	struct qd_store_batch *scratch;
};

/* With no file open yet; qd_store_close frees it.  NULL for a lack of memory. */
struct qd_store *qd_store_new(void);

static inline bool qd_turn_is_over(const struct qd_store *store)
{
	return store->runs_in_turn >= store->limits.turn_runs;
}

static inline bool qd_is_disk_full(int cause)
{
	return cause == ENOSPC || cause == EDQUOT;
}

static inline int qd_reason_for(int cause)
{
	if (qd_is_disk_full(cause) || cause == EFBIG)
		return QD_RC_STORAGE_MEDIUM_FULL;
	if (cause == EACCES || cause == EPERM || cause == EROFS)
		return QD_RC_NOT_AUTHORIZED;
	return cause == ENOMEM ? QD_RC_STORAGE_NOT_AVAILABLE : QD_RC_RESOURCE_PROBLEM;
}

/* Fails with the reason and the text that errno stands for. */
#define qd_fail_system(failure, ...)                                                               \
	(qd_error_set_errno(failure, qd_reason_for(errno), __VA_ARGS__),                           \
	 (failure)->reason != 0 ? (failure)->reason : (int)QD_RC_RESOURCE_PROBLEM)

static inline int64_t qd_wall_ms(void)
{
	return qd_os_wall_ns() / QD_NS_PER_MS;
}

#endif
