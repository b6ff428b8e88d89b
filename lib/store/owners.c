/*
 * owners.c - what each owner holds on a queue.
 *
 * An owner's entries lie together, its claims first, so that all of it can be found when it dies.
 */
#include "store/owners.h"

#define HOLDING_MASK ((1U << QD_SUBKEY_BITS) - 1)

_Static_assert(QD_HOLDING_COUNT <= HOLDING_MASK + 1, "a holding fits in its part of a key");

static bool first_under(struct qd_index *index, uint64_t major, struct qd_key *entry)
{
	return qd_entry_seek(index, (struct qd_key){ major, 0 }, entry) && entry->major == major;
}

static uint64_t owner_in(struct qd_key entry)
{
	return (entry.major & QD_VALUE_MASK) >> QD_SUBKEY_BITS;
}

uint64_t qd_holding_get(struct qd_index *index, uint64_t owner, enum qd_holding holding)
{
	struct qd_key entry;

	if (qd_totals_of(index)->holdings[holding] == 0 ||
	    !first_under(index, qd_major_of_owner(owner, holding), &entry))
		return 0;
	return entry.minor;
}

void qd_holding_set(struct qd_index *index, uint64_t owner, enum qd_holding holding,
                    uint64_t amount)
{
	struct qd_key before = { qd_major_of_owner(owner, holding),
		                 qd_holding_get(index, owner, holding) };
	struct qd_key after = { before.major, amount };

	if (amount == before.minor)
		return;
	qd_index_begin(index);
	if (before.minor == 0)
		qd_tree_put(index, QD_TREE_ENTRIES, &after);
	else if (amount == 0)
		qd_tree_remove(index, QD_TREE_ENTRIES, before);
	else
		qd_tree_replace(index, QD_TREE_ENTRIES, before, &after);
	qd_totals_of(index)->holdings[holding] += amount - before.minor;
	qd_index_end(index);
}

void qd_owner_hold_name(struct qd_index *index, uint64_t owner, uint32_t hash)
{
	struct qd_key by_owner = { qd_major_of_owner(owner, QD_HOLDING_NAME), hash };
	struct qd_key by_name = { qd_major(QD_TABLE_HELD_NAMES, hash), owner };

	qd_index_begin(index);
	qd_tree_put(index, QD_TREE_ENTRIES, &by_owner);
	qd_tree_put(index, QD_TREE_ENTRIES, &by_name);
	qd_index_end(index);
}

bool qd_name_is_held(struct qd_index *index, uint32_t hash)
{
	struct qd_key entry;

	return first_under(index, qd_major(QD_TABLE_HELD_NAMES, hash), &entry);
}

bool qd_owner_next(struct qd_index *index, uint64_t *owner, bool *has_claims)
{
	struct qd_key entry = { qd_major_of_owner(*owner + 1, QD_HOLDING_CLAIM), 0 };

	if (*owner >= QD_VALUE_MASK >> QD_SUBKEY_BITS || !qd_entry_seek(index, entry, &entry))
		return false;
	*owner = owner_in(entry);
	*has_claims = (entry.major & HOLDING_MASK) == QD_HOLDING_CLAIM;
	return true;
}

bool qd_owner_next_claim(struct qd_index *index, uint64_t owner, uint64_t seq, struct qd_run *run)
{
	return qd_totals_of(index)->messages[QD_RUN_CLAIMED] > 0 &&
	       qd_runs_next_under(index, qd_major_of_owner(owner, QD_HOLDING_CLAIM), seq, run);
}

void qd_owner_claim_range(struct qd_index *index, uint64_t owner, struct qd_range range,
                          bool count_death)
{
	struct qd_run run;

	for (uint64_t seq = range.first;
	     seq <= range.last && qd_runs_next(index, seq, &run) && run.first <= range.last;
	     seq = run.last + 1) {
		struct qd_run part = qd_run_slice(&run, seq, range.last);

		qd_runs_claim(index, &run, &part, owner, count_death);
	}
}

void qd_owner_release(struct qd_index *index, uint64_t owner, int64_t now_ms)
{
	struct qd_key entry;
	struct qd_run run;

	while (qd_owner_next_claim(index, owner, 0, &run))
		qd_runs_return(index, &run, &run, now_ms);
	while (qd_totals_of(index)->holdings[QD_HOLDING_PREPARED] > 0 &&
	       first_under(index, qd_major_of_owner(owner, QD_HOLDING_NAME), &entry)) {
		qd_index_begin(index);
		qd_tree_remove(index, QD_TREE_ENTRIES, entry);
		qd_tree_remove(
			index, QD_TREE_ENTRIES,
			(struct qd_key){ qd_major(QD_TABLE_HELD_NAMES, entry.minor), owner });
		qd_index_end(index);
	}
	for (enum qd_holding holding = QD_HOLDING_PREPARED; holding < QD_HOLDING_COUNT; holding++)
		qd_holding_set(index, owner, holding, 0);
}

void qd_owners_copy(struct qd_index *from, struct qd_index *to)
{
	uint64_t owner = 0;
	struct qd_run run;
	bool has_claims;

	while (qd_owner_next(from, &owner, &has_claims)) {
		for (uint64_t seq = 0; qd_owner_next_claim(from, owner, seq, &run);
		     seq = run.last + 1)
			qd_owner_claim_range(to, owner, (struct qd_range){ run.first, run.last },
			                     run.flags & QD_RUN_COUNT_DEATH);
		for (enum qd_holding holding = QD_HOLDING_ROOM; holding < QD_HOLDING_COUNT;
		     holding++)
			qd_holding_set(to, owner, holding, qd_holding_get(from, owner, holding));
	}
}
