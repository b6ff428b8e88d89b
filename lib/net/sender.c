/*
 * sender.c - take messages from a transmission queue in batches, and see that they are confirmed.
 *
 * S1  A message leaves the transmission queue in the commit that keeps its batch, and a batch is
 *     sent only after that.  So a number stands for the same bytes however often it is sent.
 * S2  A batch is kept until a receipt names it, or a later one, by number and by id.
 * S3  What the servers may have lost is sent again: after a receipt that tells of a gap, and when
 *     the stream no longer ends with the last batch that was sent.
 * S4  While there are batches to send or to ask after, the transmission queue has a reminder, so
 *     a trigger monitor starts the channel even if the queue is empty.
 * S5  No batch is sent twice in one round.  So a gap in the present round has never been filled,
 *     and an old receipt that comes back cannot pass for the news of a restored receiver.
 */
#include "net/agent.h"

#ifdef QD_HAVE_LIBNATS

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "net/outbox.h"

#include <inttypes.h>

#define FEEDBACK_NO_DESTINATION 271 /* MQFB_XMIT_Q_MSG_ERROR */

#define BATCH_BYTES QD_MIB /* a batch ends with the message that takes it past about this */
#define MESSAGES_PER_COMMIT 4096
#define BYTES_PER_TURN (4 * QD_MIB)
#define SHIFTS_PER_COMMIT 4096

/* The wait for a receipt doubles while nothing happens.  A long one has the stream checked. */
#define CHECK_MS 250
#define SUSPICIOUS_CHECK_MS 2000
#define LONGEST_CHECK_MS 8000

struct sender {
	struct qd_agent *agent;
	struct qd_channel_state *state;
	struct qd_queue *queue;
	struct qd_buffer batch;
	uint64_t published; /* the last batch that has gone out, acknowledged or not */
	bool has_reminder;
	int64_t check_ms;
	int64_t check_deadline;
};

static void expect_news(struct sender *sender)
{
	sender->check_ms = CHECK_MS;
	sender->check_deadline = QD_MIN(sender->check_deadline, qd_deadline_after(CHECK_MS));
}

/* ---- Taking ---- */

static int check_message(const struct sender *sender, const struct qd_message *message,
                         struct qd_error *error)
{
	if (message->descriptor->remote_queue[0] == '\0')
		return qd_fail(error, FEEDBACK_NO_DESTINATION,
		               "message %" PRIu64 " of %s was not put through a remote queue, "
		               "so it has no destination",
		               message->seq, qd_queue_name(sender->queue));
	return qd_channel_check_length(sender->agent->site.channel, message, error);
}

/* S1 */
static int keep_batch(struct sender *sender, const struct qd_message *messages, size_t count,
                      struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	struct qd_channel_status *status = &state->status;
	struct qd_batch_label label = { .sequence = status->sequence + 1, .count = count };
	struct qd_kept_batch batch = {
		.number = state->last + 1,
		.previous_id = state->last_id,
		.count = count,
		.taken_ms = qd_now_ms(),
	};
	int rc = qd_fresh_id(&batch.id, error);

	qd_name_copy(label.qmgr, qd_qmgr_name(sender->agent->site.connection));
	qd_buffer_clear(&sender->batch);
	qd_outbox_begin(&sender->batch);
	if (rc == 0)
		rc = qd_batch_encode(&label, messages, &sender->batch, error);
	if (rc == 0)
		rc = qd_outbox_add(sender->agent->site, &batch, &sender->batch, error);
	if (rc != 0)
		return rc;
	if (status->unconfirmed == 0)
		status->oldest_ms = batch.taken_ms;
	state->last = batch.number;
	state->last_id = batch.id;
	status->unconfirmed += count;
	status->sequence += count;
	status->batches++;
	qd_agent_count(sender->agent, messages, count);
	return 0;
}

/* What the store keeps once for many descriptors, a batch has once for each. */
static size_t measure_extras(const struct qd_descriptor *descriptor)
{
	size_t bytes = descriptor->topic ? strlen(descriptor->topic) : 0;

	for (size_t i = 0; i < descriptor->property_count; i++)
		bytes += strlen(descriptor->properties[i].name) + sizeof(uint64_t) +
		         descriptor->properties[i].bytes.length;
	return bytes;
}

/* How many of the messages make the next batch.  With none, why says what is wrong. */
static size_t measure_batch(const struct sender *sender, const struct qd_message *messages,
                            size_t count, struct qd_error *why)
{
	size_t most = QD_MIN(sender->agent->site.channel->batch_size, QD_WIRE_MESSAGES_MAX);
	size_t bytes = 0;
	size_t fit = 0;

	while (fit < QD_MIN(count, most) && bytes < BATCH_BYTES &&
	       check_message(sender, &messages[fit], why) == 0) {
		if (fit == 0 || messages[fit].descriptor != messages[fit - 1].descriptor)
			bytes += measure_extras(messages[fit].descriptor);
		bytes += messages[fit++].body.length;
	}
	return fit;
}

/* error says what is wrong with the message. */
static int set_aside(struct sender *sender, const struct qd_message *message,
                     struct qd_error *error)
{
	struct qd_agent *agent = sender->agent;
	struct qd_error why = *error;

	if (!agent->site.channel->uses_dead_letter_queue) {
		qd_error_append(error, "; with USEDLQ(NO) it stays on %s",
		                qd_queue_name(sender->queue));
		return why.reason;
	}
	if (qd_set_aside(sender->queue, message, why.reason, error) != 0) {
		qd_error_prefix(error, "%s; ", why.text);
		return error->reason;
	}
	qd_agent_count_undelivered(agent, &why);
	return 0;
}

/* What comes before a message that can be neither sent nor set aside still goes. */
static int keep_all(struct sender *sender, const struct qd_batch *taken, struct qd_error *error)
{
	const struct qd_message *next = taken->messages;
	const struct qd_message *end = next + taken->count;
	int rc = 0;

	while (rc == 0 && next < end) {
		size_t count = measure_batch(sender, next, (size_t)(end - next), error);

		if (count > 0) {
			rc = keep_batch(sender, next, count, error);
			next += count;
		} else if (set_aside(sender, next, error) == 0) {
			next++;
		} else if (next > taken->messages && qd_reason_is_refusal(error->reason)) {
			break;
		} else {
			return error->reason;
		}
	}
	for (; rc == 0 && next < end; next++)
		rc = qd_release(sender->queue, next, error);
	return rc;
}

static int take(struct sender *sender, size_t most, int64_t wait_ms, struct qd_error *error)
{
	const struct qd_get_options options = { .wait_ms = wait_ms,
		                                .max_count = QD_MIN(most, MESSAGES_PER_COMMIT) };
	struct qd_batch taken;
	int rc = qd_get_batch(sender->queue, &options, &taken, error);

	if (rc == 0)
		rc = keep_all(sender, &taken, error);
	if (rc == 0 && !sender->has_reminder)
		rc = qd_trigger_remind(sender->queue, 0, error); /* S4 */
	if (rc != 0)
		return rc;
	sender->has_reminder = true;
	return qd_agent_commit(sender->agent, error);
}

/* ---- Sending ---- */

static int publish(struct sender *sender, struct qd_error *error)
{
	const struct qd_channel_state *state = sender->state;
	struct qd_kept_batch batch = { .number = sender->published + 1 };
	struct qd_part whole = { .source = state->identity, .round = state->round };
	int rc = qd_outbox_read(sender->agent->site, &batch, &sender->batch, error);

	if (rc != 0)
		return rc;
	whole.number = batch.number;
	whole.id = batch.id;
	whole.previous_id = batch.number == state->first ? 0 : batch.previous_id;
	whole.bytes = qd_buffer_bytes(&sender->batch);
	sender->published = batch.number;
	return qd_link_send(sender->agent->link, &whole, error);
}

static int flush(struct sender *sender, struct qd_error *error)
{
	int rc;

	if (sender->published == sender->state->sent)
		return 0;
	rc = qd_link_flush(sender->agent->link, error);
	if (rc != 0)
		return rc;
	sender->state->sent = sender->published;
	expect_news(sender);
	return qd_agent_succeed(sender->agent, error);
}

/* It does not wait for these, so the servers store them while the next are taken. */
static int publish_some(struct sender *sender, struct qd_error *error)
{
	size_t bytes = 0;
	int rc = flush(sender, error);

	while (rc == 0 && sender->published < sender->state->last && bytes < BYTES_PER_TURN) {
		rc = publish(sender, error);
		bytes += sender->batch.length;
	}
	return rc;
}

/* S3 */
static int go_back(struct sender *sender, struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	int rc = qd_fresh_id(&state->round, error);

	state->sent = state->confirmed;
	sender->published = state->confirmed;
	return rc != 0 ? rc : qd_agent_commit(sender->agent, error);
}

/* ---- Receipts ---- */

/* A receipt that is behind may only be old.  It is news if it tells of a gap in this round. */
static int check_agreement(struct sender *sender, const struct qd_receipt *receipt,
                           struct qd_error *error)
{
	const struct qd_channel_state *state = sender->state;
	struct qd_kept_batch batch = { .number = receipt->number, .id = state->confirmed_id };
	int rc = 0;

	if (QD_MAX(receipt->number, state->first - 1) < state->confirmed) {
		if (receipt->gap_round != state->round)
			return 0;
		return qd_fail(
			error, QD_RC_MSG_SEQ_NUMBER_ERROR,
			"the receiver lacks batches that it has confirmed, as after a restore; "
			"RESET CHANNEL goes on without them");
	}
	if (receipt->number > state->confirmed && receipt->number <= state->last)
		rc = qd_outbox_read(sender->agent->site, &batch, NULL, error);
	if (rc != 0 || receipt->number == 0 ||
	    (receipt->number <= state->last && receipt->id == batch.id))
		return rc;
	return qd_fail(
		error, QD_RC_MSG_SEQ_NUMBER_ERROR,
		"the receiver has batches that this queue manager does not know of, as after "
		"a restore; RESET CHANNEL sends what is unconfirmed here, even if it has arrived");
}

static int date_oldest(struct sender *sender, struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	struct qd_kept_batch oldest = { .number = state->confirmed + 1 };
	int rc = 0;

	if (oldest.number <= state->last)
		rc = qd_outbox_read(sender->agent->site, &oldest, NULL, error);
	state->status.oldest_ms = oldest.taken_ms;
	return rc;
}

static int learn_partner(struct sender *sender, struct qd_error *error)
{
	struct qd_claim claim;
	int rc = qd_link_claim(sender->agent->link, &claim, error);

	qd_name_copy(sender->state->status.partner, claim.qmgr);
	return rc;
}

/* S2 */
static int confirm(struct sender *sender, uint64_t number, struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	int rc = 0;

	if (state->confirmed < number && state->status.partner[0] == '\0')
		rc = learn_partner(sender, error);
	while (rc == 0 && state->confirmed < number) {
		uint64_t end = QD_MIN(number, state->confirmed + SHIFTS_PER_COMMIT);

		while (rc == 0 && state->confirmed < end)
			rc = qd_outbox_shift(sender->agent->site, state, error);
		state->status.last_confirmed_ms = qd_now_ms();
		if (rc == 0)
			rc = date_oldest(sender, error);
		if (rc == 0)
			rc = qd_agent_commit(sender->agent, error);
		expect_news(sender);
	}
	sender->published = state->sent;
	return rc;
}

/* The stream is read first, because a receiver posts its receipt before it trims the stream. */
static int check(struct sender *sender, bool suspects_stream, struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	struct qd_link *link = sender->agent->link;
	uint64_t stored = UINT64_MAX;
	struct qd_receipt receipt;
	int rc = flush(sender, error);

	sender->check_ms = QD_MIN(sender->check_ms * 2, LONGEST_CHECK_MS);
	sender->check_deadline = qd_deadline_after(sender->check_ms);
	if (rc == 0 && suspects_stream && state->sent > state->confirmed)
		rc = qd_link_last_whole(link, state->identity, &stored, error);
	if (rc == 0)
		rc = qd_link_receipt(link, state->identity, &receipt, error);
	if (rc == 0)
		rc = check_agreement(sender, &receipt, error);
	if (rc == 0)
		rc = confirm(sender, receipt.number, error);
	if (rc != 0 || state->sent == state->confirmed ||
	    (receipt.gap_round != state->round && stored >= state->sent))
		return rc;
	qd_agent_note(sender->agent,
	              "the servers have lost batches; sending %" PRIu64
	              " unconfirmed messages again",
	              state->status.unconfirmed);
	return go_back(sender, error);
}

/* ---- An attempt ---- */

static int open_queue(struct sender *sender, struct qd_error *error)
{
	struct qd_connection *connection = sender->agent->site.connection;
	const char *name = sender->agent->site.channel->transmission_queue;
	struct qd_object queue;
	bool transmits;
	int rc;

	if (name[0] == '\0')
		return qd_fail(error, QD_RC_UNKNOWN_XMIT_Q,
		               "it has no XMITQ; ALTER it to name one");
	rc = qd_object_read(connection, QD_OBJECT_QLOCAL, name, 0, &queue, error);
	if (rc != 0)
		return rc;
	transmits = strcmp(qd_object_value(&queue, "USAGE"), "XMITQ") == 0;
	qd_object_free(&queue);
	if (!transmits)
		return qd_fail(error, QD_RC_XMIT_Q_USAGE_ERROR, "its XMITQ, %s, needs USAGE(XMITQ)",
		               name);
	return qd_open(connection, name, QD_OPEN_INPUT_EXCLUSIVE, &sender->queue, error);
}

/* A new source only where the two ends disagree, so that a needless reset doubles nothing. */
static int reset(struct sender *sender, struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	struct qd_receipt receipt;
	int rc = qd_link_receipt(sender->agent->link, state->identity, &receipt, error);

	if (rc == 0)
		rc = check_agreement(sender, &receipt, error);
	if (rc == QD_RC_MSG_SEQ_NUMBER_ERROR)
		rc = qd_state_start_afresh(state, error);
	state->resets = sender->agent->orders.resets;
	state->status.sequence = sender->agent->orders.sequence - 1;
	return rc != 0 ? rc : go_back(sender, error);
}

static int begin(struct sender *sender, struct qd_error *error)
{
	struct qd_channel_state *state = sender->state;
	int rc = open_queue(sender, error);

	sender->published = state->sent;
	if (rc == 0 && state->identity == 0)
		rc = qd_state_start_afresh(state, error);
	if (rc == 0 && state->resets != sender->agent->orders.resets)
		rc = reset(sender, error);
	if (rc == 0)
		rc = learn_partner(sender, error);
	if (rc == 0)
		rc = check(sender, true, error);
	if (rc != 0 || state->sent == state->last)
		return rc;
	/* S5: the last attempt may have sent more than it has recorded. */
	rc = qd_fresh_id(&state->round, error);
	return rc != 0 ? rc : qd_agent_commit(sender->agent, error);
}

static int take_turn(struct sender *sender, struct qd_error *error)
{
	struct qd_agent *agent = sender->agent;
	const struct qd_channel_state *state = sender->state;
	size_t most = qd_agent_allowance(agent);
	int rc;

	/* With nothing to confirm it still shows that the servers are there. */
	if (qd_deadline_left_ms(sender->check_deadline) == 0)
		return check(sender, sender->check_ms >= SUSPICIOUS_CHECK_MS, error);
	if (sender->published < state->last)
		return publish_some(sender, error);
	rc = most > 0 ? take(sender, most, 0, error) : QD_RC_NO_MSG_AVAILABLE;
	if (rc != QD_RC_NO_MSG_AVAILABLE)
		return rc;
	rc = flush(sender, error);
	if (rc == 0)
		rc = qd_agent_succeed(agent, error);
	if (rc == 0 && most == 0)
		qd_agent_rest(agent);
	else if (rc == 0)
		rc = take(sender, most, qd_agent_idle_ms(agent), error);
	return rc == QD_RC_NO_MSG_AVAILABLE ? 0 : rc;
}

/* S4 */
static int finish(struct sender *sender, struct qd_error *error)
{
	const struct qd_channel_state *state = sender->state;
	int64_t heartbeat_ms = sender->agent->site.channel->heartbeat_ms;
	int rc = state->confirmed < state->last ? check(sender, false, error) : 0;
	int64_t delay_ms = QD_WAIT_FOREVER;

	if (state->sent < state->last)
		delay_ms = 0;
	else if (state->confirmed < state->last && heartbeat_ms > 0)
		delay_ms = heartbeat_ms;
	if (rc == 0)
		rc = qd_trigger_remind(sender->queue, delay_ms, error);
	return rc != 0 ? rc : qd_agent_commit(sender->agent, error);
}

int qd_sender_attempt(struct qd_agent *agent, struct qd_error *error)
{
	struct sender sender = { .agent = agent, .state = &agent->state, .check_ms = CHECK_MS };
	int rc = begin(&sender, error);

	while (rc == 0 && qd_agent_goes_on(agent))
		rc = take_turn(&sender, error);
	/* A last look may have found messages as the run was ending. */
	if (rc == 0 && sender.published < sender.state->last)
		rc = publish_some(&sender, error);
	if (rc == 0)
		rc = finish(&sender, error);
	qd_close(sender.queue);
	qd_buffer_free(&sender.batch);
	return rc;
}

#endif
