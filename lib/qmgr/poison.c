/*
 * poison.c - set messages aside as dead letters, and enforce BOTHRESH.
 *
 * B1  A message leaves its queue only in the commit that puts its dead letter, unless it has
 *     asked to be discarded rather than go to the dead-letter queue.
 * B2  No queue is its own refuge.
 * B3  A message past BOTHRESH that no refuge takes is stuck: it stays, and the handle passes over
 *     it until the definitions change or RETRY_MS have gone by.
 */
#include "qmgr/poison.h"

#include "base/clock.h"
#include "base/name.h"
#include "format/constants.h"
#include "qmgr/queue.h"
#include "qmgr/report.h"
#include "qmgr/shared.h"

#define RETRY_MS 5000

void qd_poison_start_afresh(struct qd_poison *poison)
{
	for (size_t i = 0; i < QD_REFUGE_COUNT; i++) {
		qd_queue_retire(poison->refuges[i]);
		poison->refuges[i] = NULL;
	}
	poison->stuck = false;
	memset(poison->newest_stuck, 0, sizeof(poison->newest_stuck));
}

void qd_poison_free(struct qd_poison *poison)
{
	qd_poison_start_afresh(poison);
	qd_unpacker_free(&poison->unpacker);
	qd_buffer_free(&poison->last_chances);
}

/* ---- Dead letters ---- */

/* NULL if there is none (B2). */
static const char *refuge_name(const struct qd_queue *queue, enum qd_refuge refuge)
{
	const char *name = refuge == QD_REFUGE_BACKOUT_QUEUE ? queue->definition.backout_queue
	                                                     : queue->qmgr.dead_letter_queue;

	return name[0] != '\0' && strcmp(name, qd_queue_name(queue)) != 0 ? name : NULL;
}

void qd_dead_letter_stamp(const struct qd_connection *connection, int reason,
                          struct qd_dead_letter *letter)
{
	const char *qmgr_name = qd_qmgr_name(connection);
	size_t length = strnlen(qmgr_name, sizeof(letter->put_appl_name) - 1);

	letter->reason = reason;
	letter->put_appl_type = QD_APPL_TYPE_QMGR;
	memcpy(letter->put_appl_name, qmgr_name, length);
	letter->put_appl_name[length] = '\0';
	letter->time_ms = qd_now_ms();
}

int qd_put_dead_letter(struct qd_connection *connection, struct qd_queue **dead_letters,
                       const struct qd_message *message, const struct qd_dead_letter *letter,
                       const struct qd_put_options *options, struct qd_error *error)
{
	struct qd_message copy = *message;
	struct qd_descriptor descriptor;
	int rc;

	if (letter->reason <= 0)
		return qd_fail(error, QD_RC_USAGE, "a dead letter needs a reason above 0");
	rc = *dead_letters ? 0 : qd_open_dead_letters(connection, dead_letters, error);
	if (rc != 0)
		return rc;
	if (message->descriptor)
		descriptor = *message->descriptor;
	else
		qd_descriptor_init(&descriptor);
	descriptor.dead_letter = *letter;
	descriptor.dead_letter.time_ms = qd_now_ms();
	copy.descriptor = &descriptor;
	return qd_put(*dead_letters, &copy, options, error);
}

static void address_dead_letter(const struct qd_queue *queue, int reason,
                                struct qd_dead_letter *letter)
{
	/* A message that fails on the dead-letter queue too is still meant for its first queue. */
	if (letter->reason == 0 || !qd_queue_presentation(queue).is_dead_letter_queue) {
		qd_name_copy(letter->dest, qd_queue_name(queue));
		qd_name_copy(letter->dest_qmgr, qd_qmgr_name(queue->connection));
	}
	qd_dead_letter_stamp(queue->connection, reason, letter);
}

static int put_in_refuge(struct qd_queue *queue, const struct qd_put_request *request,
                         struct qd_error *error)
{
	int rc = QD_RC_UNKNOWN_OBJECT_NAME;
	bool tried = false;

	queue->poison.destination[0] = '\0';
	for (enum qd_refuge refuge = 0; rc != 0 && refuge < QD_REFUGE_COUNT; refuge++) {
		struct qd_queue **handle = &queue->poison.refuges[refuge];
		const char *name = refuge_name(queue, refuge);

		if (refuge == QD_REFUGE_DEAD_LETTER_QUEUE &&
		    qd_report_asks_discard(request->messages->descriptor))
			return 0;
		if (!name)
			continue;
		tried = true;
		rc = *handle ? 0 : qd_queue_open_quietly(queue->connection, name, handle, error);
		if (rc == 0 && qd_is_same_queue(*handle, queue)) /* B2 */
			rc = qd_fail(error, QD_RC_Q_TYPE_ERROR, "%s leads back to %s", name,
			             qd_queue_name(queue));
		if (rc == 0)
			rc = qd_put_into(*handle, request, error);
		if (rc == 0)
			qd_name_copy(queue->poison.destination, qd_queue_name(*handle));
	}
	if (!tried)
		qd_error_set(error, rc, "%s has neither a BOQNAME nor a DEADQ other than itself",
		             qd_queue_name(queue));
	return rc;
}

int qd_poison_set_aside(struct qd_queue *queue, enum qd_work work, const struct qd_message *message,
                        int reason, struct qd_error *error)
{
	const struct qd_fate stays = { .returns = true, .mark = message->mark };
	const struct qd_fate leaves = { .cause = QD_CAUSE_SET_ASIDE };
	struct qd_unit *unit = queue->connection->units[work];
	struct qd_descriptor descriptor;
	struct qd_message letter = *message;
	const struct qd_put_request request = {
		.unit = unit,
		.messages = &letter,
		.count = 1,
		.options.flags = QD_PUT_KEEP_CONTEXT,
	};
	int rc = qd_claim_settle(queue, unit, message->seq, &stays, error); /* B1 */

	if (rc == 0)
		rc = qd_queue_refresh(queue, error);
	if (rc != 0)
		return rc;
	if (message->descriptor)
		descriptor = *message->descriptor;
	else
		qd_descriptor_init(&descriptor);
	address_dead_letter(queue, reason, &descriptor.dead_letter);
	letter.descriptor = &descriptor;
	letter.not_before_ms = 0;
	rc = put_in_refuge(queue, &request, error);
	if (rc == 0)
		rc = qd_report_exception(queue->connection, unit, message, reason, error);
	return rc != 0 ? rc : qd_claim_settle(queue, unit, message->seq, &leaves, error);
}

const char *qd_set_aside_destination(const struct qd_queue *queue)
{
	return queue->poison.destination[0] != '\0' ? queue->poison.destination : NULL;
}

/* ---- A backout that reaches the threshold ---- */

/* A program that checks the count itself must see it reach BOTHRESH. */
static uint32_t threshold_of(const struct qd_queue *queue)
{
	uint32_t threshold = queue->definition.backout_threshold;

	return threshold + (threshold > 0 && (queue->flags & QD_OPEN_CHECKS_BACKOUTS));
}

bool qd_poison_is_last_chance(const struct qd_queue *queue, uint32_t backout_count)
{
	uint32_t threshold = threshold_of(queue);

	return threshold > 0 && backout_count >= threshold - 1;
}

/* The caller's copy of the message may be gone, or changed.  The batch is empty if it expired. */
static int read_again(struct qd_queue *queue, uint64_t seq, struct qd_batch *batch,
                      struct qd_error *error)
{
	const struct qd_selection selection = { .scope = QD_FETCH_ALL, .max_count = 1, .seq = seq };
	const struct qd_stored *stored;
	struct qd_store_batch *scratch;
	size_t count;
	int rc = qd_connection_scratch(queue->connection, QD_SCRATCH_POISON, &scratch, error);

	if (rc == 0)
		rc = queue->definition.shared
		             ? qd_shared_read_again(queue, seq, &stored, &count, error)
		             : qd_store_fetch(queue->log, NULL, &selection, scratch, error);
	if (rc != 0)
		return rc;
	if (!queue->definition.shared)
		stored = qd_store_batch_messages(scratch, &count);
	return qd_unpack(&queue->poison.unpacker, qd_queue_name(queue), stored, count, batch,
	                 error);
}

int qd_poison_settle(struct qd_queue *queue, enum qd_work work, uint64_t seq,
                     const struct qd_fate *otherwise, bool *moved, struct qd_error *error)
{
	struct qd_fate fate = *otherwise;
	struct qd_batch batch;

	*moved = false;
	if (qd_queue_refresh(queue, error) == 0 && read_again(queue, seq, &batch, error) == 0 &&
	    batch.count == 1) {
		*moved = qd_poison_is_last_chance(queue, batch.messages->backout_count) &&
		         qd_poison_set_aside(queue, work, batch.messages,
		                             QD_RC_BACKOUT_THRESHOLD_REACHED, error) == 0;
		/* A back-out, unlike a deferral, leaves the mark as it was. */
		if (work == QD_WORK_POISON)
			fate.mark = batch.messages->mark;
	}
	if (*moved)
		return 0;
	return qd_claim_settle(queue, queue->connection->units[work], seq, &fate, error);
}

/* ---- A get that meets a message past the threshold ---- */

static bool is_poisoned(const struct qd_queue *queue, const struct qd_stored *message)
{
	uint32_t threshold = threshold_of(queue);

	return threshold > 0 && message->backouts >= threshold;
}

int64_t qd_poison_retry_in_ms(const struct qd_poison *poison)
{
	return poison->stuck ? qd_deadline_left_ms(poison->retry_deadline) : 0;
}

bool qd_poison_is_stuck(const struct qd_queue *queue, const struct qd_stored *message)
{
	return is_poisoned(queue, message) &&
	       message->seq <= queue->poison.newest_stuck[message->envelope.priority];
}

/* B3 */
static void note_stuck(struct qd_poison *poison, const struct qd_stored *message,
                       const struct qd_error *obstacle)
{
	uint64_t *newest = &poison->newest_stuck[message->envelope.priority];

	*newest = QD_MAX(*newest, message->seq);
	poison->stuck = true;
	poison->retry_deadline = qd_deadline_after(RETRY_MS);
	poison->obstacle = *obstacle;
}

/* Moves the claim and the dead letter into the unit for poison, or leaves the claim in unit. */
static int move(struct qd_queue *queue, struct qd_unit *unit, const struct qd_message *message,
                struct qd_error *error)
{
	const struct qd_fate got = { .cause = QD_CAUSE_GOT };
	struct qd_error ignored;
	struct qd_unit *mover;
	int rc = qd_connection_unit(queue->connection, QD_WORK_POISON, &mover, error);

	if (rc == 0)
		rc = qd_claim_hand_over(queue, unit, message->seq, mover, error);
	if (rc != 0)
		return rc;
	rc = qd_poison_set_aside(queue, QD_WORK_POISON, message, QD_RC_BACKOUT_THRESHOLD_REACHED,
	                         error);
	if (rc != 0 && qd_claim_hand_over(queue, mover, message->seq, unit, &ignored) == 0)
		(void)qd_claim_settle(queue, unit, message->seq, &got, &ignored);
	return rc;
}

/* If the commit fails the messages are back on their queue, and so they are stuck. */
static void commit_moves(struct qd_queue *queue, const struct qd_stored *stored, size_t count)
{
	struct qd_unit *mover = queue->connection->units[QD_WORK_POISON];
	struct qd_error obstacle;

	if (!mover || qd_unit_commit(mover, &obstacle) == 0)
		return;
	for (size_t i = 0; i < count; i++)
		if (is_poisoned(queue, &stored[i]))
			note_stuck(&queue->poison, &stored[i], &obstacle);
}

int qd_poison_screen(struct qd_queue *queue, struct qd_unit *unit, const struct qd_stored *stored,
                     struct qd_batch *batch, bool keep_stuck, struct qd_error *error)
{
	bool is_users = unit == queue->connection->units[QD_WORK_USER];
	struct qd_poison *poison = &queue->poison;
	size_t count = batch->count;
	int rc = 0;

	batch->count = 0;
	for (size_t i = 0; rc == 0 && i < count; i++) {
		struct qd_error obstacle;

		if (is_poisoned(queue, &stored[i])) {
			if (move(queue, unit, &batch->messages[i], &obstacle) == 0)
				continue;
			if (!keep_stuck) {
				note_stuck(poison, &stored[i], &obstacle);
				rc = qd_claim_release(queue, unit, stored[i].seq, error);
				continue;
			}
		}
		/* One that memory fails to hold is moved by the next get instead. */
		if (is_users && qd_poison_is_last_chance(queue, stored[i].backouts))
			qd_buffer_add(&poison->last_chances, &stored[i].seq, sizeof(stored[i].seq));
		batch->messages[batch->count++] = batch->messages[i];
	}
	commit_moves(queue, stored, count);
	return rc;
}
