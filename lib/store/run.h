/* run.h - a run: neighbours in one frame that the index can treat as one. */
#ifndef QD_STORE_RUN_H
#define QD_STORE_RUN_H

#include "store/private.h"

/* The hashes of a run: one for each key field, and then the id's. */
#define QD_HASH_ID QD_KEY_FIELD_COUNT
#define QD_HASH_COUNT (QD_HASH_ID + 1)

enum qd_run_state {
	QD_RUN_READY,
	QD_RUN_DELAYED,
	QD_RUN_CLAIMED,
	QD_RUN_EXPIRED,
	QD_RUN_STATE_COUNT,
};

enum qd_run_flag {
	QD_RUN_PERSISTENT = 1 << 0,
	QD_RUN_IDS_COUNT_UP = 1 << 1, /* else all have the same id */
	QD_RUN_COUNT_DEATH = 1 << 2,
	QD_RUN_HAS_EXPIRED = 1 << 3, /* stays set while it is claimed, to be discarded */
	QD_RUN_WAS_DELAYED = 1 << 4, /* when it was claimed, as only a clear does */
};

/* When messages become ready, and what a deferral left on them. */
struct qd_schedule {
	int64_t due_ms;
	int64_t since_ms; /* when the wait began */
	uint32_t mark;
	uint32_t backouts;
};

/* It has no padding, so that runs can be compared and checksummed as bytes. */
struct qd_run {
	uint64_t last; /* these two are its key in the index */
	uint64_t frame;
	uint64_t first;
	uint64_t position; /* of the journal, which must be durable before anyone sees it */
	uint64_t owner;
	int64_t time_ns;
	int64_t expires_ms;
	int64_t wake_ms; /* due_ms, or sooner if the clock has gone back */
	struct qd_schedule schedule;
	uint32_t hashes[QD_HASH_COUNT]; /* 0: it has no such key */
	uint32_t frame_bytes;
	uint32_t bytes; /* its share of the frame */
	uint32_t place; /* how many messages of the frame come before it */
	uint8_t id_low; /* the last byte of its first id, which the hash leaves out */
	uint8_t priority;
	uint8_t state;
	uint8_t flags;
	uint32_t unused;
	uint32_t checksum;
};

static inline uint64_t qd_run_count(const struct qd_run *run)
{
	return run->last - run->first + 1;
}

/* The part of a run that lies within first to last.  There must be some. */
static inline struct qd_run qd_run_slice(const struct qd_run *run, uint64_t first, uint64_t last)
{
	struct qd_run slice = *run;

	slice.first = QD_MAX(first, run->first);
	slice.last = QD_MIN(last, run->last);
	slice.place += (uint32_t)(slice.first - run->first);
	if (run->flags & QD_RUN_IDS_COUNT_UP)
		slice.id_low = (uint8_t)(run->id_low + (slice.first - run->first));
	slice.bytes = (uint32_t)(run->bytes * qd_run_count(&slice) / qd_run_count(run));
	return slice;
}

#endif
