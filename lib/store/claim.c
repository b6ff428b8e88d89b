/*
 * claim.c - the messages that a unit has taken, and what is to become of them.
 *
 * The index says who owns a message; the unit's own list says its fate.  The list is in the order
 * of taking, with neighbours joined, so a plain drain of any size is one item.
 */
#include "store/owners.h"
#include "store/sync.h"
#include "store/unit.h"

static size_t count_of(const struct qd_part *part)
{
	return QD_ITEM_COUNT(&part->claims, struct qd_claim);
}

int qd_claims_reserve(struct qd_part *part, size_t count, struct qd_error *error)
{
	if (qd_buffer_reserve(&part->claims, count * sizeof(struct qd_claim)))
		return 0;
	part->claims.failed = false;
	return qd_fail_memory(error);
}

bool qd_claims_take(struct qd_part *part, const struct qd_run *run, const struct qd_run *slice,
                    bool count_death)
{
	struct qd_index *index = &part->queue->index;

	if (count_of(part) == 0)
		part->lineage = qd_totals_of(index)->lineage;
	qd_runs_claim(index, run, slice, part->unit->owner, count_death);
	return index->fault == 0;
}

static bool are_alike(const struct qd_claim *a, const struct qd_claim *b)
{
	return a->backouts == b->backouts && a->is_persistent == b->is_persistent &&
	       a->fate.returns == b->fate.returns && a->fate.cause == b->fate.cause &&
	       a->fate.count_backout == b->fate.count_backout &&
	       a->fate.not_before_ms == b->fate.not_before_ms && a->fate.mark == b->fate.mark;
}

static void add(struct qd_part *part, struct qd_claim claim)
{
	struct qd_claim *claims = QD_ITEMS(&part->claims, struct qd_claim);
	size_t count = count_of(part);

	if (count > 0 && claims[count - 1].last + 1 == claim.first &&
	    are_alike(&claims[count - 1], &claim))
		claims[count - 1].last = claim.last;
	else
		qd_buffer_add(&part->claims, &claim, sizeof(claim));
}

void qd_claims_note(struct qd_part *part, const struct qd_run *slice, enum qd_cause cause)
{
	add(part, (struct qd_claim){
			  .first = slice->first,
			  .last = slice->last,
			  .backouts = slice->schedule.backouts,
			  .is_persistent = slice->flags & QD_RUN_PERSISTENT,
			  .fate.cause = cause,
		  });
}

void qd_claims_give_back(struct qd_part *part, struct qd_range range)
{
	struct qd_index *index = &part->queue->index;
	struct qd_run run;

	qd_queue_signal(part->queue, QD_AWAIT_MESSAGE);
	while (qd_owner_next_claim(index, part->unit->owner, range.first, &run) &&
	       run.first <= range.last) {
		struct qd_run slice = qd_run_slice(&run, range.first, range.last);

		qd_runs_return(index, &run, &slice, qd_wall_ms());
	}
}

/* Callers mostly go through a batch in order, so the search starts where the last one ended. */
static struct qd_claim *find(struct qd_part *part, uint64_t seq)
{
	struct qd_claim *claims = QD_ITEMS(&part->claims, struct qd_claim);
	size_t count = count_of(part);

	for (size_t i = 0; i < count; i++) {
		size_t place = (part->finger + i) % count;

		if (claims[place].first <= seq && seq <= claims[place].last) {
			part->finger = place;
			return &claims[place];
		}
	}
	return NULL;
}

/* The claim stays valid through one carving and one addition. */
static int locate(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                  struct qd_part **part, struct qd_claim **claim, struct qd_error *error)
{
	*part = qd_part_find(unit, queue);
	if (*part && qd_claims_reserve(*part, 2, error) != 0)
		return QD_RC_STORAGE_NOT_AVAILABLE;
	*claim = *part ? find(*part, seq) : NULL;
	if (!*claim)
		return qd_fail(error, QD_RC_USAGE,
		               "message %" PRIu64 " of %s is not in this unit of work", seq,
		               queue->log.queue);
	return 0;
}

/* Takes one message out of the list, and returns its own claim. */
static struct qd_claim carve(struct qd_part *part, struct qd_claim *claim, uint64_t seq)
{
	struct qd_claim single = *claim;
	struct qd_claim before = *claim;

	single.first = seq;
	single.last = seq;
	before.last = seq - 1;
	if (seq < claim->last) {
		claim->first = seq + 1;
		if (before.first < seq)
			qd_buffer_add(&part->claims, &before, sizeof(before));
	} else if (before.first < seq) {
		*claim = before;
	} else {
		*claim = QD_ITEMS(&part->claims, struct qd_claim)[count_of(part) - 1];
		part->claims.length -= sizeof(*claim);
	}
	return single;
}

int qd_unit_settle(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                   const struct qd_fate *fate, struct qd_error *error)
{
	struct qd_claim *claim = NULL;
	struct qd_part *part = NULL;
	struct qd_claim single;
	int reason = locate(unit, queue, seq, &part, &claim, error);

	if (reason != 0)
		return reason;
	if (claim->first == claim->last) {
		claim->fate = *fate;
		return 0;
	}
	single = carve(part, claim, seq);
	single.fate = *fate;
	add(part, single);
	return 0;
}

int qd_unit_release(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                    struct qd_error *error)
{
	struct qd_claim *claim = NULL;
	struct qd_part *part = NULL;
	int reason = locate(unit, queue, seq, &part, &claim, error);

	if (reason != 0)
		return reason;
	/* First this, so that no failure can leave it to be consumed. */
	(void)carve(part, claim, seq);
	reason = qd_queue_enter(queue, error);
	if (reason != 0)
		return reason;
	qd_claims_give_back(part, (struct qd_range){ seq, seq });
	return qd_queue_leave(queue, error);
}

/* With no count_death, the claim keeps its own. */
static int hand_over(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                     struct qd_unit *heir, const bool *count_death, struct qd_error *error)
{
	struct qd_part *heirs_part = qd_part_of(heir, queue);
	struct qd_claim *claim = NULL;
	struct qd_part *part = NULL;
	int reason = heirs_part ? qd_claims_reserve(heirs_part, 1, error) : qd_fail_memory(error);
	bool is_held;
	struct qd_run run;

	if (reason == 0)
		reason = locate(unit, queue, seq, &part, &claim, error);
	if (reason == 0)
		reason = qd_queue_enter(queue, error);
	if (reason != 0)
		return reason;
	is_held = qd_runs_find(&queue->index, seq, &run) && run.owner == unit->owner;
	if (is_held) {
		struct qd_run slice = qd_run_slice(&run, seq, seq);
		bool counts = count_death ? *count_death : run.flags & QD_RUN_COUNT_DEATH;

		if (qd_claims_take(heirs_part, &run, &slice, counts))
			add(heirs_part, carve(part, claim, seq));
	}
	reason = qd_queue_leave(queue, error);
	if (reason == 0 && !is_held)
		reason = qd_fail(error, QD_RC_BACKED_OUT,
		                 "the claims on %s were lost with its index", queue->log.queue);
	return reason;
}

int qd_unit_hand_over(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                      struct qd_unit *heir, struct qd_error *error)
{
	return hand_over(unit, queue, seq, heir, NULL, error);
}

int qd_unit_hand_over_as(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t seq,
                         struct qd_unit *heir, bool count_death, struct qd_error *error)
{
	return hand_over(unit, queue, seq, heir, &count_death, error);
}

static int claim_everything(struct qd_part *part, struct qd_error *error)
{
	struct qd_index *index = &part->queue->index;
	const struct qd_totals *totals = qd_totals_of(index);
	struct qd_run run;
	int reason = 0;

	if (totals->messages[QD_RUN_CLAIMED] > 0 || totals->holdings[QD_HOLDING_ROOM] > 0)
		return qd_fail(error, QD_RC_OBJECT_IN_USE, "%s has uncommitted work",
		               part->queue->log.queue);
	for (uint64_t seq = 0; reason == 0 && qd_runs_next(index, seq, &run); seq = run.last + 1) {
		reason = qd_claims_reserve(part, 1, error);
		if (reason == 0 && qd_claims_take(part, &run, &run, false))
			qd_claims_note(part, &run, QD_CAUSE_CLEARED);
	}
	return reason;
}

int qd_unit_clear(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_error *error)
{
	struct qd_part *part = qd_part_of(unit, queue);
	int reason = part ? qd_queue_reap(queue, QD_REAP_EVERYONE, error) : qd_fail_memory(error);
	uint64_t position;
	int fault;

	if (reason == 0)
		reason = qd_queue_enter(queue, error);
	if (reason != 0)
		return reason;
	reason = claim_everything(part, error);
	position = qd_totals_of(&queue->index)->position;
	fault = qd_queue_leave(queue, error);
	if (fault != 0)
		reason = fault;
	/* What it did not find may be gone only by a commit that is not yet durable. */
	if (reason == 0)
		reason = qd_sync_await(queue->store, position, error);
	unit->is_spoilt |= reason != 0 && reason != QD_RC_OBJECT_IN_USE;
	return reason;
}

uint64_t qd_claims_consumed(const struct qd_part *part)
{
	const struct qd_claim *claims = QD_ITEMS(&part->claims, struct qd_claim);
	uint64_t count = 0;

	for (size_t i = 0; i < count_of(part); i++)
		if (!claims[i].fate.returns)
			count += claims[i].last - claims[i].first + 1;
	return count;
}

static struct qd_operation operation_of(const struct qd_claim *claim, int64_t now_ms)
{
	return (struct qd_operation){
		.kind = claim->fate.returns ? QD_OPERATION_RETURN : QD_OPERATION_CONSUME,
		.cause = claim->fate.cause,
		.first = claim->first,
		.last = claim->last,
		.reschedules = !claim->keeps_schedule,
		.schedule = { .due_ms = claim->fate.not_before_ms,
		              .since_ms = now_ms,
		              .mark = claim->fate.mark,
		              .backouts = claim->backouts + claim->fate.count_backout },
	};
}

int qd_claims_encode(struct qd_part *part, struct qd_error *error)
{
	const struct qd_claim *claims = QD_ITEMS(&part->claims, struct qd_claim);
	int64_t now_ms = count_of(part) > 0 ? qd_wall_ms() : 0;
	int reason = 0;

	for (size_t i = 0; reason == 0 && i < count_of(part); i++) {
		struct qd_operation operation = operation_of(&claims[i], now_ms);

		part->unit->is_awaited |= claims[i].is_persistent;
		part->returns_messages |= claims[i].fate.returns;
		qd_encoder_add_operation(&part->encoder, &operation);
		if (qd_encoder_bytes(&part->encoder) >= part->unit->store->limits.spill_bytes)
			reason = qd_spill(part, error);
	}
	return reason;
}
