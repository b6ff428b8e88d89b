/*
 * reap.c - take back what dead connections hold on a queue.
 *
 * It runs only on an index that has caught up, so what the dead committed is already gone.
 */
#include "store/lock.h"
#include "store/owners.h"
#include "store/unit.h"

#define REAP_INTERVAL_NS (100 * QD_NS_PER_MS)

/* One of our own units that has ended may have been unable to give up what it held. */
static bool is_present(const struct qd_store_queue *queue, uint64_t owner)
{
	if (!qd_owner_is_ours(queue->store, owner) || owner == qd_owner_of(queue->store, 0))
		return qd_owner_is_alive(queue->store, owner);
	for (const struct qd_part *part = queue->parts; part; part = part->next_on_queue)
		if (part->unit->owner == owner)
			return true;
	return false;
}

/* A backout is counted by a commit, so those claims pass to a unit of ours to be backed out. */
static int inherit(struct qd_store_queue *queue, uint64_t owner, struct qd_unit **heir,
                   struct qd_error *error)
{
	struct qd_run run;
	int reason = 0;

	for (uint64_t seq = 0; reason == 0 && qd_owner_next_claim(&queue->index, owner, seq, &run);
	     seq = run.last + 1) {
		struct qd_part *part;

		if (!(run.flags & QD_RUN_COUNT_DEATH))
			continue;
		if (!*heir && qd_unit_new(queue->store, heir, error) != 0)
			return error->reason;
		part = qd_part_of(*heir, queue);
		reason = part ? qd_claims_reserve(part, 1, error) : qd_fail_memory(error);
		if (reason == 0 && qd_claims_take(part, &run, &run, true))
			qd_claims_note(part, &run, QD_CAUSE_GOT);
	}
	return reason;
}

static int reap_for_a_turn(struct qd_store_queue *queue, enum qd_reap_scope scope, bool *is_done,
                           struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);
	struct qd_unit *heir = NULL;
	struct qd_error ignored;
	uint64_t owner = 0;
	bool has_claims;
	int fault;

	if (reason != 0)
		return reason;
	while (reason == 0 && qd_owner_next(&queue->index, &owner, &has_claims)) {
		if ((scope == QD_REAP_CLAIMANTS && !has_claims) || is_present(queue, owner))
			continue;
		*is_done = qd_queue_return_claims(queue, owner);
		if (!*is_done)
			break;
		reason = inherit(queue, owner, &heir, error);
		if (reason == 0)
			qd_queue_release(queue, owner);
	}
	if (scope == QD_REAP_EVERYONE && *is_done)
		queue->index.header->reaped_ns = qd_os_monotonic_ns();
	fault = qd_queue_leave(queue, error);
	/* The messages come back even if the count cannot be written. */
	if (heir)
		(void)qd_unit_back_out(heir, true, &ignored);
	qd_unit_free(heir);
	return fault != 0 ? fault : reason;
}

int qd_queue_reap(struct qd_store_queue *queue, enum qd_reap_scope scope, struct qd_error *error)
{
	for (;;) {
		bool is_done = true;
		int reason = reap_for_a_turn(queue, scope, &is_done, error);

		if (reason != 0 || is_done)
			return reason;
	}
}

static bool is_reaping_due(const struct qd_store_queue *queue)
{
	const struct qd_totals *totals = qd_totals_of(&queue->index);
	uint64_t roles = 0;

	if (!queue->has_reaped &&
	    (totals->messages[QD_RUN_CLAIMED] > 0 || totals->holdings[QD_HOLDING_SPILL] > 0))
		return true;
	for (size_t role = 0; role < QD_ROLE_COUNT; role++)
		roles += totals->holdings[QD_HOLDING_ROLE + role];
	return (roles > 0 || totals->messages[QD_RUN_CLAIMED] > 0) &&
	       (uint64_t)qd_os_monotonic_ns() - (uint64_t)queue->index.header->reaped_ns >=
	               REAP_INTERVAL_NS;
}

int qd_queue_enter_reaped(struct qd_store_queue *queue, struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);
	bool is_due = reason == 0 && is_reaping_due(queue);

	queue->has_reaped |= reason == 0;
	if (!is_due)
		return reason;
	reason = qd_queue_leave(queue, error);
	if (reason == 0)
		reason = qd_queue_reap(queue, QD_REAP_EVERYONE, error);
	return reason != 0 ? reason : qd_queue_enter(queue, error);
}
