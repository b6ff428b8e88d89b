/* owners.h - what each owner holds on a queue.  Each change is a whole step, or several. */
#ifndef QD_STORE_OWNERS_H
#define QD_STORE_OWNERS_H

#include "store/runs.h"

/* For the holdings that are amounts. */
uint64_t qd_holding_get(struct qd_index *index, uint64_t owner, enum qd_holding holding);
void qd_holding_set(struct qd_index *index, uint64_t owner, enum qd_holding holding,
                    uint64_t amount);

void qd_owner_hold_name(struct qd_index *index, uint64_t owner, uint32_t hash);
bool qd_name_is_held(struct qd_index *index, uint32_t hash);

/* Moves *owner on to the next that holds anything; start it at 0. */
bool qd_owner_next(struct qd_index *index, uint64_t *owner, bool *has_claims);

/* Its first claim that ends at or after seq. */
bool qd_owner_next_claim(struct qd_index *index, uint64_t owner, uint64_t seq, struct qd_run *run);

/* Claims whatever the index has between first and last. */
void qd_owner_claim_range(struct qd_index *index, uint64_t owner, struct qd_range range,
                          bool count_death);

/* Returns its claims and drops all else that it holds. */
void qd_owner_release(struct qd_index *index, uint64_t owner, int64_t now_ms);

/* Gives every owner in one index the same holdings in another.  None may be a prepared unit. */
void qd_owners_copy(struct qd_index *from, struct qd_index *to);

#endif
