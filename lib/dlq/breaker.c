/*
 * breaker.c - stop redriving when the messages only come back.
 *
 * It keeps no state between runs: a message that has come back tells when, and so the circuit
 * closes again by itself once that is longer ago than the cooldown.
 */
#include "dlq/handler.h"

#include "base/clock.h"
#include "format/duration.h"

#include <inttypes.h>

static int count_returns(struct qd_dlq *dlq, uint64_t count, struct qd_error *error)
{
	struct qd_dlq_breaker *breaker = &dlq->breaker;
	char cooldown[QD_DURATION_TEXT_BYTES];

	if (qd_deadline_left_ms(breaker->window_deadline) == 0)
		breaker->returned = 0;
	if (breaker->returned == 0)
		breaker->window_deadline = qd_deadline_after(dlq->options->cooldown_ms);
	breaker->returned += count;
	if (breaker->returned < dlq->options->breaker)
		return 0;
	return qd_fail(
		error, QD_RC_CIRCUIT_OPEN,
		"the circuit is open: %" PRIu64 " redriven message%s come back to %s within %s; "
		"cure the cause and try later",
		breaker->returned, breaker->returned == 1 ? " has" : "s have",
		qd_queue_name(dlq->queue), qd_duration_format(dlq->options->cooldown_ms, cooldown));
}

int qd_dlq_watch_arrivals(struct qd_dlq *dlq, struct qd_error *error)
{
	const struct qd_get_options options = { .flags = QD_GET_HELD_TOO };
	struct qd_dlq_breaker *breaker = &dlq->breaker;
	struct qd_queue_status status;
	struct qd_batch batch;
	uint64_t count = 0;
	int rc;

	if (dlq->options->breaker == 0 || breaker->redriven == 0)
		return 0;
	rc = qd_inquire(dlq->queue, &status, error);
	if (rc != 0 || status.enqueued <= breaker->watched_seq)
		return rc;
	breaker->watched_seq = status.enqueued;
	if (!breaker->watch)
		rc = qd_open(dlq->connection, qd_queue_name(dlq->queue), QD_OPEN_BROWSE,
		             &breaker->watch, error);
	while (rc == 0 && (rc = qd_browse_batch(breaker->watch, &options, &batch, error)) == 0)
		for (size_t i = 0; i < batch.count; i++)
			count += batch.messages[i].seq >= dlq->start_seq &&
			         batch.messages[i].descriptor->redrives > 0;
	return rc == QD_RC_NO_MSG_AVAILABLE ? count_returns(dlq, count, error) : rc;
}

int qd_dlq_watch_batch(struct qd_dlq *dlq, const struct qd_batch *batch, struct qd_error *error)
{
	const struct qd_standing *standings = QD_ITEMS(&dlq->standings, struct qd_standing);
	int64_t cooled_ms = dlq->now_ms - dlq->options->cooldown_ms;
	uint64_t count = 0;

	/* A table that counts redrives has said how often a message may go round. */
	if (dlq->options->breaker == 0 || dlq->options->rules->tests_redrives)
		return 0;
	for (size_t i = 0; i < batch->count; i++) {
		const struct qd_message *message = &batch->messages[i];
		int64_t returned_ms = message->descriptor->dead_letter.time_ms;

		if (message->descriptor->redrives == 0 || message->seq >= dlq->start_seq ||
		    message->seq <= dlq->breaker.counted_seq || returned_ms <= cooled_ms ||
		    returned_ms > dlq->now_ms || !standings[i].rule ||
		    !qd_dlq_redrives(dlq, standings[i].rule, message))
			continue;
		dlq->breaker.counted_seq = message->seq;
		count++;
	}
	return count_returns(dlq, count, error);
}
