/*
 * cursor.c - the message under a handle's browse cursor, and the lock on it.
 *
 * K1  A lock is a claim in a unit of the handle's own, so it ends with the handle or the process.
 * K2  A get of the locked message takes over that claim, so nobody can come between.
 * K3  A lock is part of a browse, so only after that get does a death count as a backout.
 */
#include "qmgr/cursor.h"

#include "qmgr/queue.h"

int qd_cursor_fetch_locked(struct qd_queue *queue, struct qd_unit *unit, bool count_death,
                           struct qd_error *error)
{
	const struct qd_under_cursor *under = &queue->reader.under_cursor;
	const struct qd_selection selection = { QD_FETCH_ALL, .max_count = 1, .seq = under->seq };
	struct qd_store_batch *batch = queue->reader.fetched;
	int rc = qd_store_fetch(queue->log, NULL, &selection, batch, error);
	size_t count;

	(void)qd_store_batch_messages(batch, &count);
	if (rc != 0 || count == 0 || !unit)
		return rc;
	return qd_unit_hand_over_as(under->lock, queue->log, under->seq, unit, count_death,
	                            error); /* K2 */
}

void qd_cursor_take_back(struct qd_queue *queue, struct qd_unit *unit)
{
	struct qd_under_cursor *under = &queue->reader.under_cursor;
	struct qd_error ignored;

	if (under->is_locked)
		under->is_locked = qd_unit_hand_over_as(unit, queue->log, under->seq, under->lock,
		                                        false, &ignored) == 0;
}

/* K1 */
int qd_cursor_lock(struct qd_queue *queue, uint64_t seq, struct qd_error *error)
{
	const struct qd_selection selection = { .max_count = 1, .seq = seq };
	struct qd_under_cursor *under = &queue->reader.under_cursor;
	struct qd_store_batch *scratch;
	size_t count = 0;
	int rc;

	if (under->is_locked)
		return 0;
	if (queue->definition.shared)
		return qd_fail(error, QD_RC_OPTIONS_ERROR,
		               "%s is a shared queue, whose messages cannot be locked",
		               qd_queue_name(queue));
	rc = qd_connection_scratch(queue->connection, QD_SCRATCH_LOCK, &scratch, error);
	if (rc == 0 && !under->lock)
		rc = qd_unit_new(queue->connection->store, &under->lock, error);
	if (rc == 0)
		rc = qd_store_fetch(queue->log, under->lock, &selection, scratch, error);
	if (rc == 0)
		(void)qd_store_batch_messages(scratch, &count);
	under->is_locked = count > 0;
	return rc;
}

bool qd_unlock_message(struct qd_queue *queue)
{
	struct qd_under_cursor *under = &queue->reader.under_cursor;
	bool was_locked = under->is_locked;

	qd_unit_free(under->lock);
	under->lock = NULL;
	under->is_locked = false;
	return was_locked;
}
