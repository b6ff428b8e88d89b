/*
 * upkeep.c - the chores: discard what has expired, give back disk space, and check.
 *
 * K1  A chore has a unit of its own, so it neither commits nor fails the user's work.
 * K2  No chore rotates a log while the user's unit is open: the copy would only delay its commit.
 * K3  A rotation that keeps failing, as for lack of space, takes only a small share of the time.
 */
#include "qmgr/upkeep.h"

#include "base/os.h"
#include "qmgr/in_doubt.h"
#include "qmgr/queue.h"
#include "qmgr/report.h"

#define EXPIRED_PER_FETCH 4096
#define EXPIRED_PER_COMMIT 65536
#define REST_PER_FAILED_ROTATION 15 /* times as long as it took */

/* ---- Expiry ---- */

static int claim_expired(struct qd_queue *queue, struct qd_unit *unit, size_t *count,
                         struct qd_error *error)
{
	const struct qd_selection selection = { .scope = QD_FETCH_EXPIRED,
		                                .max_count = EXPIRED_PER_FETCH };
	const struct qd_fate fate = { .cause = QD_CAUSE_EXPIRED };
	const struct qd_stored *stored;
	struct qd_store_batch *scratch;
	int rc = qd_connection_scratch(queue->connection, QD_SCRATCH_EXPIRY, &scratch, error);

	*count = 0;
	if (rc == 0)
		rc = qd_store_fetch(queue->log, unit, &selection, scratch, error);
	if (rc != 0)
		return rc;
	stored = qd_store_batch_messages(scratch, count);
	for (size_t i = 0; rc == 0 && i < *count; i++)
		rc = qd_unit_settle(unit, queue->log, stored[i].seq, &fate, error);
	return rc != 0 ? rc : qd_report_expiries(queue, unit, stored, *count, error);
}

/* K1.  *discarded counts what was committed. */
static int discard_expired(struct qd_queue *queue, uint64_t *discarded, struct qd_error *error)
{
	struct qd_error ignored;
	struct qd_unit *unit;
	size_t count = 1;
	size_t claimed = 0;
	int rc = qd_connection_unit(queue->connection, QD_WORK_EXPIRY, &unit, error);

	*discarded = 0;
	while (rc == 0 && count > 0 && !qd_is_reporting(queue->connection)) {
		rc = claim_expired(queue, unit, &count, error);
		claimed += count;
		if (rc != 0) {
			(void)qd_unit_back_out(unit, false, &ignored);
		} else if (claimed >= EXPIRED_PER_COMMIT || (count == 0 && claimed > 0)) {
			rc = qd_unit_commit(unit, error);
			*discarded += rc == 0 ? claimed : 0;
			claimed = 0;
		}
	}
	return rc;
}

bool qd_upkeep_make_room(struct qd_queue *queue)
{
	struct qd_error ignored;
	uint64_t discarded;

	(void)discard_expired(queue, &discarded, &ignored);
	return qd_in_doubt_settle(queue) || discarded > 0;
}

/* ---- Chores that are done in passing ---- */

static int rotate(struct qd_queue *queue, bool force, struct qd_error *error)
{
	int rc = qd_queue_refresh(queue, error);

	return rc != 0 ? rc : qd_store_rotate(queue->log, &queue->definition.history, force, error);
}

/* K3.  Says whether it tried. */
static bool rotate_unless_resting(struct qd_queue *queue)
{
	int64_t began_ns = qd_os_monotonic_ns();
	struct qd_error ignored;

	if (began_ns < queue->rotation_rest_deadline)
		return false;
	if (rotate(queue, false, &ignored) != 0) {
		int64_t now_ns = qd_os_monotonic_ns();

		queue->rotation_rest_deadline =
			now_ns + (now_ns - began_ns) * REST_PER_FAILED_ROTATION;
	}
	return true;
}

static bool do_chores(struct qd_queue *queue, bool may_rotate)
{
	const struct qd_unit *unit = queue->connection->units[QD_WORK_USER];
	bool has_expired;

	if (!queue->log)
		return false;
	has_expired = qd_store_chores(queue->log) & QD_CHORE_EXPIRED;
	if (has_expired)
		(void)qd_upkeep_make_room(queue);
	if (!may_rotate || !(qd_store_chores(queue->log) & QD_CHORE_ROTATE))
		return has_expired;
	if (unit && !qd_unit_is_empty(unit))
		return has_expired; /* K2 */
	return rotate_unless_resting(queue) || has_expired;
}

void qd_upkeep_after_use(struct qd_queue *queue)
{
	(void)qd_in_doubt_settle(queue);
	(void)do_chores(queue, !queue->connection->defer_tidy);
}

bool qd_upkeep_when_idle(struct qd_queue *queue)
{
	return queue->changed && do_chores(queue, true);
}

bool qd_upkeep_before_sleep(struct qd_connection *connection)
{
	bool any = false;

	for (struct qd_queue *queue = connection->queues; queue; queue = queue->next)
		any |= qd_upkeep_when_idle(queue);
	for (struct qd_queue *table = connection->tables; table; table = table->next)
		any |= qd_upkeep_when_idle(table);
	return any;
}

/* ---- The public calls ---- */

static int refresh_log(struct qd_queue *queue, struct qd_error *error)
{
	if (!queue->log)
		return qd_fail(error, QD_RC_OPTION_NOT_VALID_FOR_TYPE, "a topic has no log");
	return qd_queue_refresh(queue, error);
}

static int tidy(struct qd_queue *queue, bool force, struct qd_error *error)
{
	uint64_t discarded;
	int rc = refresh_log(queue, error);

	if (rc == 0)
		rc = discard_expired(queue, &discarded, error);
	return rc != 0 ? rc : rotate(queue, force, error);
}

int qd_tidy(struct qd_queue *queue, struct qd_error *error)
{
	for (struct qd_queue *table = queue->connection->tables; table; table = table->next)
		(void)qd_upkeep_when_idle(table);
	return tidy(queue, false, error);
}

int qd_compact(struct qd_queue *queue, struct qd_error *error)
{
	return tidy(queue, true, error);
}

int qd_check(struct qd_queue *queue, struct qd_findings *findings, struct qd_error *error)
{
	struct qd_store_findings found = { 0 };
	int rc = refresh_log(queue, error);

	if (rc == 0)
		rc = qd_store_check(queue->log, &found, error);
	*findings = (struct qd_findings){ .messages = found.messages, .bytes = found.bytes };
	return rc;
}
