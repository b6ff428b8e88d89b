/*
 * runs.h - what an index holds: the runs, and the entries that find them.
 *
 * Each function that changes the index makes whole steps of its own.
 */
#ifndef QD_STORE_RUNS_H
#define QD_STORE_RUNS_H

#include "store/tree.h"

/* An entry's major key is a table and a value in it; the minor is mostly a run's last seq. */
enum qd_table {
	QD_TABLE_KEYS, /* one for each hash; by hash and priority */
	QD_TABLE_READY = QD_TABLE_KEYS + QD_HASH_COUNT, /* by priority */
	QD_TABLE_DUE,                                   /* by time */
	QD_TABLE_EXPIRY,                                /* by time */
	QD_TABLE_EXPIRED,
	QD_TABLE_HELD_NAMES, /* by hash; the minor is the owner */
	QD_TABLE_OWNERS,     /* by owner and holding */
};

#define QD_TABLE_SHIFT 60
#define QD_VALUE_MASK (((uint64_t)1 << QD_TABLE_SHIFT) - 1)
#define QD_SUBKEY_BITS 4 /* for a priority or a holding */
#define QD_RUN_ENTRIES_MAX (QD_HASH_COUNT + 2)

static inline uint64_t qd_major(unsigned table, uint64_t value)
{
	return (uint64_t)table << QD_TABLE_SHIFT | value;
}

/* Names are filed under priority 0, whatever their state. */
static inline uint64_t qd_major_of_hash(unsigned table, uint32_t hash, unsigned priority)
{
	return qd_major(table, (uint64_t)hash << QD_SUBKEY_BITS | priority);
}

static inline uint64_t qd_major_of_owner(uint64_t owner, enum qd_holding holding)
{
	return qd_major(QD_TABLE_OWNERS, owner << QD_SUBKEY_BITS | holding);
}

/* The first entry at or after key, if it is in the same table. */
bool qd_entry_seek(struct qd_index *index, struct qd_key key, struct qd_key *entry);

/* The entries that a run has; they follow from the run alone.  Returns their count. */
size_t qd_run_entries(const struct qd_run *run, struct qd_key entries[QD_RUN_ENTRIES_MAX]);

/* Adds a run to the totals, or with a sign of -1 takes it out. */
void qd_run_account(struct qd_totals *totals, const struct qd_run *run, int sign);

/* The first run that ends at or after seq; and the first such that has an entry under major. */
bool qd_runs_next(struct qd_index *index, uint64_t seq, struct qd_run *run);
bool qd_runs_next_under(struct qd_index *index, uint64_t major, uint64_t seq, struct qd_run *run);

/* The run that holds seq. */
bool qd_runs_find(struct qd_index *index, uint64_t seq, struct qd_run *run);

/* Files a new run as ready, delayed or expired, and moves next_seq past it. */
void qd_runs_add(struct qd_index *index, const struct qd_run *run, int64_t now_ms);

/* In these three, part is a slice of a run as the index has it. */
void qd_runs_remove(struct qd_index *index, const struct qd_run *run, const struct qd_run *part);
void qd_runs_claim(struct qd_index *index, const struct qd_run *run, const struct qd_run *part,
                   uint64_t owner, bool count_death);
void qd_runs_return(struct qd_index *index, const struct qd_run *run, const struct qd_run *part,
                    int64_t now_ms);

/* Makes ready what has fallen due, and sets apart what has expired. */
void qd_runs_pass_time(struct qd_index *index, int64_t now_ms);

/* The earliest time in QD_TABLE_DUE or QD_TABLE_EXPIRY; INT64_MAX if it is empty. */
int64_t qd_runs_next_time(struct qd_index *index, enum qd_table table);

#endif
