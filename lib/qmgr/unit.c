/*
 * unit.c - end units of work, and give single messages another fate than removal.
 *
 * U1  A message's backout count reaches BOTHRESH in the commit that moves it.  Only if it cannot be
 *     moved is the count recorded alone.
 * U2  A message that has been set aside has no other fate in that unit: its dead letter is put.
 */
#include "qmgr/unit.h"

#include "qmgr/queue.h"
#include "qmgr/report.h"
#include "qmgr/shared.h"
#include "qmgr/upkeep.h"

#include <inttypes.h>

/* ---- Ending ---- */

void qd_end_work(struct qd_connection *connection, bool committed)
{
	qd_reports_end_work(connection);
	qd_numbering_end_work(connection, committed);
	qd_buffer_free(&connection->recent_groups);
	while (connection->working) {
		struct qd_queue *queue = connection->working;

		connection->working = queue->next_working;
		if (queue->work.took)
			qd_groups_end_work(&queue->reader.groups, committed);
		qd_buffer_free(&queue->work.set_aside);
		qd_table_unlock(queue);
		queue->work = (struct qd_queue_work){ 0 };
		qd_buffer_clear(&queue->poison.last_chances);
		if (queue->closed) {
			qd_upkeep_when_idle(queue);
			qd_queue_free(queue);
		} else if (committed) {
			qd_upkeep_after_use(queue);
		}
	}
}

int qd_commit(struct qd_connection *connection, struct qd_error *error)
{
	struct qd_unit *unit = connection->units[QD_WORK_USER];
	struct qd_error ignored;
	int rc = qd_shared_check_claims(connection, error);

	if (rc == 0)
		rc = qd_reports_put_waiting(connection, error);
	if (rc != 0)
		(void)qd_unit_back_out(unit, false, &ignored);
	else if (unit)
		rc = qd_unit_commit(unit, error);
	qd_end_work(connection, rc == 0);
	return qd_shared_outcome(connection, rc, error);
}

int qd_end_autocommit(struct qd_queue *queue, int outcome, struct qd_error *error)
{
	struct qd_unit *unit = queue->connection->units[QD_WORK_AUTOCOMMIT];
	struct qd_error ignored;

	if (outcome != 0) {
		if (unit)
			(void)qd_unit_back_out(unit, false, &ignored);
		return outcome;
	}
	outcome = qd_unit_commit(unit, error);
	queue->changed = true;
	if (outcome == 0)
		qd_upkeep_after_use(queue);
	return qd_shared_outcome(queue->connection, outcome, error);
}

/* Keeps on the list only those that were still claimed, and are now the heir's. */
static void hand_over_last_chances(struct qd_queue *queue, struct qd_unit *heir)
{
	struct qd_unit *unit = queue->connection->units[QD_WORK_USER];
	struct qd_buffer *list = &queue->poison.last_chances;
	uint64_t *seqs = QD_ITEMS(list, uint64_t);
	struct qd_error ignored;
	size_t kept = 0;

	for (size_t i = 0; i < QD_ITEM_COUNT(list, uint64_t); i++)
		if (qd_claim_hand_over(queue, unit, seqs[i], heir, &ignored) == 0)
			seqs[kept++] = seqs[i];
	list->length = kept * sizeof(*seqs);
}

/* Each is set aside if it can be.  Those that stay have their backout counted. */
static int commit_last_chances(struct qd_connection *connection, struct qd_error *error)
{
	const struct qd_fate counted = { .returns = true, .count_backout = true };
	struct qd_unit *mover = connection->units[QD_WORK_POISON];
	struct qd_error ignored;
	bool moved;
	int rc = 0;

	for (struct qd_queue *queue = connection->working; queue; queue = queue->next_working) {
		const struct qd_buffer *list = &queue->poison.last_chances;

		for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(list, uint64_t); i++)
			rc = qd_poison_settle(queue, QD_WORK_POISON, QD_ITEMS(list, uint64_t)[i],
			                      &counted, &moved, error);
	}
	if (rc == 0)
		return qd_unit_commit(mover, error);
	(void)qd_unit_back_out(mover, true, &ignored);
	return rc;
}

/* U1.  The user's unit goes first, since its puts may hold room that the dead letters need. */
static int back_out_counting(struct qd_connection *connection, struct qd_error *error)
{
	struct qd_unit *mover = NULL;
	struct qd_error move_error;
	int move_rc;
	int rc;

	for (struct qd_queue *queue = connection->working; queue; queue = queue->next_working) {
		if (queue->poison.last_chances.length == 0)
			continue;
		if (qd_connection_unit(connection, QD_WORK_POISON, &mover, &move_error) == 0)
			hand_over_last_chances(queue, mover);
		else
			qd_buffer_clear(&queue->poison.last_chances);
	}
	qd_shared_count_back_out(connection);
	rc = qd_unit_back_out(connection->units[QD_WORK_USER], true, error);
	move_rc = mover ? commit_last_chances(connection, &move_error) : 0;
	if (rc != 0 || move_rc == 0)
		return rc;
	*error = move_error;
	return move_rc;
}

int qd_back_out(struct qd_connection *connection, unsigned flags, struct qd_error *error)
{
	struct qd_unit *unit = connection->units[QD_WORK_USER];
	int rc = 0;

	if (unit && flags == QD_BACK_OUT_COUNT)
		rc = back_out_counting(connection, error);
	else if (unit)
		rc = qd_unit_back_out(unit, false, error);
	qd_end_work(connection, false);
	return rc != 0 ? rc : qd_check_call(flags & ~(unsigned)QD_BACK_OUT_COUNT, 0, error);
}

/* ---- Other fates ---- */

/* Messages are mostly settled in the order that they came, which needs no search. */
static bool is_set_aside(const struct qd_queue_work *work, uint64_t seq)
{
	if (seq > work->newest_set_aside)
		return false;
	for (size_t i = 0; i < QD_ITEM_COUNT(&work->set_aside, uint64_t); i++)
		if (QD_ITEMS(&work->set_aside, uint64_t)[i] == seq)
			return true;
	return false;
}

static void note_set_aside(struct qd_queue_work *work, uint64_t seq)
{
	qd_buffer_add(&work->set_aside, &seq, sizeof(seq));
	work->newest_set_aside = QD_MAX(work->newest_set_aside, seq);
}

static int check_held(struct qd_queue *queue, uint64_t seq, struct qd_error *error)
{
	if (!queue->work.took)
		return qd_fail(error, QD_RC_USAGE,
		               "message %" PRIu64 " of %s was not got in this unit of work", seq,
		               qd_queue_name(queue));
	if (is_set_aside(&queue->work, seq))
		return qd_fail(error, QD_RC_USAGE, /* U2 */
		               "message %" PRIu64 " of %s has already been set aside", seq,
		               qd_queue_name(queue));
	return 0;
}

static int reserve_note(struct qd_queue *queue, struct qd_error *error)
{
	return qd_buffer_reserve(&queue->work.set_aside, sizeof(uint64_t)) ? 0
	                                                                   : qd_fail_memory(error);
}

int qd_release(struct qd_queue *queue, const struct qd_message *message, struct qd_error *error)
{
	int rc = check_held(queue, message->seq, error);

	if (rc != 0)
		return rc;
	qd_report_cancel_delivery(queue, message->seq);
	return qd_claim_release(queue, queue->connection->units[QD_WORK_USER], message->seq, error);
}

int qd_defer(struct qd_queue *queue, const struct qd_message *message,
             const struct qd_deferral *deferral, struct qd_error *error)
{
	const struct qd_fate fate = {
		.returns = true,
		.count_backout = deferral->count_backout,
		.not_before_ms = QD_MAX(deferral->not_before_ms, 0),
		.mark = deferral->mark,
	};
	bool moved = false;
	int rc = check_held(queue, message->seq, error);

	if (rc == 0)
		rc = qd_claim_settle(queue, queue->connection->units[QD_WORK_USER], message->seq,
		                     &fate, error);
	if (rc == 0)
		qd_report_cancel_delivery(queue, message->seq);
	if (rc != 0 || !fate.count_backout ||
	    !qd_poison_is_last_chance(queue, message->backout_count))
		return rc;
	rc = reserve_note(queue, error);
	if (rc == 0)
		rc = qd_poison_settle(queue, QD_WORK_USER, message->seq, &fate, &moved, error);
	if (moved)
		note_set_aside(&queue->work, message->seq);
	return rc;
}

int qd_set_aside(struct qd_queue *queue, const struct qd_message *message, int reason,
                 struct qd_error *error)
{
	const struct qd_deferral stays = { .mark = message->mark };
	int rc = qd_defer(queue, message, &stays, error);

	if (rc == 0 && reason <= 0)
		rc = qd_fail(error, QD_RC_USAGE, "a dead letter needs a reason above 0");
	if (rc == 0)
		rc = reserve_note(queue, error);
	if (rc != 0)
		return rc;
	rc = qd_poison_set_aside(queue, QD_WORK_USER, message, reason, error);
	if (rc == 0)
		note_set_aside(&queue->work, message->seq);
	else
		qd_error_prefix(error, "cannot set aside message %" PRIu64 " of %s: ", message->seq,
		                qd_queue_name(queue));
	return rc;
}
