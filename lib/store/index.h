/*
 * index.h - a queue's index: a mapped file of pages, changed in steps that death cannot tear.
 *
 * Like a buffer it remembers a fault and then ignores all further work, so a caller changes it
 * freely and asks qd_index_result once.
 */
#ifndef QD_STORE_INDEX_H
#define QD_STORE_INDEX_H

#include "store/files.h"
#include "store/log.h"
#include "store/run.h"

#define QD_PAGE_BYTES (4 * QD_KIB)
#define QD_RETURN_COUNT 192

enum qd_index_status {
	QD_INDEX_UNUSABLE, /* being built, or found to be wrong */
	QD_INDEX_READY,
	QD_INDEX_SWAPPING, /* the next generation's log may already have the name */
	QD_INDEX_DROPPED,
};

enum qd_tree {
	QD_TREE_RUNS,
	QD_TREE_ENTRIES,
	QD_TREE_COUNT,
};

/* What an owner has on a queue.  The first two it may have many of; the rest are amounts. */
enum qd_holding {
	QD_HOLDING_CLAIM,
	QD_HOLDING_NAME,     /* the hash of a name that a prepared unit is going to put */
	QD_HOLDING_PREPARED, /* 1 */
	QD_HOLDING_WORK,     /* the offset of its prepared operations */
	QD_HOLDING_ROOM,     /* messages that it may put */
	QD_HOLDING_SPILL,    /* bytes */
	QD_HOLDING_ROLE,     /* handles; and one more kind for each further role */
	QD_HOLDING_COUNT = QD_HOLDING_ROLE + QD_ROLE_COUNT,
};

/* The include from which the walk of a large commit goes on. */
struct qd_bookmark {
	uint64_t include; /* 0: the commit's start */
	uint64_t depth;
	uint64_t seq;
};

/* All that a step may change besides the pages. */
struct qd_totals {
	uint64_t lineage;  /* a rotation keeps it; a rebuild, which forgets the claims, does not */
	uint64_t log_end;  /* the journal vouches for all before this */
	uint64_t applied;  /* the index shows all before this */
	uint64_t position; /* the journal's, after the queue's last awaited record */
	uint64_t next_seq;
	struct qd_bookmark bookmark; /* in the first commit that is not wholly applied */

	uint64_t messages[QD_RUN_STATE_COUNT];
	uint64_t ready[QD_PRIORITY_COUNT];
	uint64_t runs;
	uint64_t expiring_runs;
	uint64_t live_bytes;
	uint64_t holdings[QD_HOLDING_COUNT];
	uint64_t returns;

	uint64_t last_commit;
	uint64_t near;
	uint64_t far;
	int64_t low_time_ns;
	int64_t high_time_ns;
	int64_t regress_ns;
	int64_t last_put_ms;
	int64_t last_get_ms;
	int64_t clock_ms; /* about the latest time at which a delay was looked at */

	uint32_t roots[QD_TREE_COUNT];
	uint32_t used_pages;
	uint32_t file_pages;
	uint32_t free_page;
	uint32_t checksum;
};

struct qd_range {
	uint64_t first;
	uint64_t last;
};

/* The first page. */
struct qd_index_header {
	_Atomic uint32_t status;
	uint64_t state_id;
	uint64_t log_id;
	uint64_t generation;
	uint64_t log_inode;
	int64_t reaped_ns; /* when the dead were last looked for; only a hint */
	struct qd_totals totals;
	struct qd_range returns[QD_RETURN_COUNT]; /* what has lately become ready again */
	uint32_t unseen_returns; /* how many of the last of those no cursor has seen */
};

#define QD_FAULT_CORRUPT (-1)

struct qd_index {
	struct qd_store *store;
	char queue[QD_NAME_MAX + 1];
	const char *suffix;
	struct qd_index_header *header; /* the map, which any change may move; NULL if closed */
	uint32_t mapped_pages;
	bool is_shared; /* else nobody else uses it, and its steps need no undo */
	int fault;      /* an errno, QD_FAULT_CORRUPT or 0 */
	uint32_t steps;
};

/* Makes an empty index of a log, neither shared nor usable by others yet. */
int qd_index_create(struct qd_store *store, const struct qd_log *log, const char *suffix,
                    struct qd_index *index, struct qd_error *error);

/* Leaves index->header NULL if there is none, or if it does not belong to the present state. */
int qd_index_open(struct qd_store *store, const char *queue, const char *suffix,
                  struct qd_index *index, struct qd_error *error);
void qd_index_close(struct qd_index *index);

static inline struct qd_totals *qd_totals_of(const struct qd_index *index)
{
	return &index->header->totals;
}

static inline struct qd_seal qd_seal_of(const struct qd_totals *totals)
{
	return (struct qd_seal){ totals->last_commit, totals->next_seq, totals->low_time_ns,
		                 totals->high_time_ns, totals->regress_ns };
}

static inline bool qd_index_is(const struct qd_index *index, enum qd_index_status status)
{
	return index->header && atomic_load(&index->header->status) == status;
}

static inline bool qd_index_describes(const struct qd_index *index, uint64_t log_id,
                                      uint64_t generation)
{
	return index->header && index->header->log_id == log_id &&
	       index->header->generation == generation;
}

/* Call it on taking the commit lock: it forgets old faults and follows the file's growth. */
void qd_index_refresh(struct qd_index *index);

/* Turns a fault into an error.  A corrupt index is given up, to be rebuilt when next used. */
int qd_index_result(struct qd_index *index, struct qd_error *error);

/* A step happens wholly or not at all.  Touch bytes of a page before changing them. */
void qd_index_begin(struct qd_index *index);
void qd_index_touch(struct qd_index *index, const void *bytes, size_t length);
void qd_index_end(struct qd_index *index);

/* Takes back the step that the commit lock's last holder died in. */
int qd_index_mend(struct qd_store *store, struct qd_error *error);

/* Within a step: makes sure that so many pages can be had without moving the map. */
void qd_index_make_room(struct qd_index *index, uint32_t pages, bool may_spend);

/* NULL, and a fault, if there is no such page. */
void *qd_index_page(struct qd_index *index, uint64_t number);
uint32_t qd_index_take_page(struct qd_index *index);
void qd_index_give_page(struct qd_index *index, uint32_t number);

#endif
