/*
 * receiver.c - read a channel's stream, and deliver each sender's batches once and in order.
 *
 * R1  A batch is delivered only if it names the last one as its predecessor, and the position
 *     commits with its messages.  Whatever else the stream holds is dropped: its sender has it.
 * R2  A receipt tells only of what is committed, and is posted before the stream is trimmed.
 * R3  Places in the stream are never stored, so a stream that is lost or made anew confuses nobody.
 * R4  One queue manager receives on a channel; it posts a claim, which keeps out any other.
 * R5  The start of a batch stays in the stream only while the rest is coming.  A sender that is cut
 *     short begins the batch again, and in a stream with a limit it needs the room to do so.
 */
#include "net/inlet.h"

#ifdef QD_HAVE_LIBNATS

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "net/membership.h"

#define SETTLE_MS 200 /* between receipts, while batches keep coming */
#define LOOK_MS 1000  /* between looks at a stream for which no bell has rung */
#define CLAIM_CHECK_MS 5000
#define NEXT_PART_MS 1000 /* R5 */
#define NO_PLACE UINT64_MAX

/* So many places after its last part, a batch that is not whole is forgotten. */
#define ABANDONED_PLACES 16384

/* What is known of one source. */
struct feed {
	struct feed *next;
	uint64_t source;
	struct qd_position position;
	bool has_moved; /* in this unit of work */
	bool owes_receipt;
	uint64_t gap_round;

	/* The parts so far of a batch that has several. */
	struct qd_buffer pieces;
	uint64_t pieces_id;
	uint64_t first_place; /* NO_PLACE once they may be trimmed */
	uint64_t last_place;
	int64_t next_part_deadline;
};

struct receiver {
	struct qd_agent *agent;
	struct qd_inlet inlet;
	struct qd_membership membership;
	struct qd_batch_reader reader;
	struct feed *feeds;
	bool has_work; /* to commit */

	struct qd_link_extent extent;
	uint64_t place; /* the next to read */
	uint64_t trimmed;
	int64_t settle_deadline;
	int64_t claim_deadline;
};

static int find_feed(struct receiver *receiver, uint64_t source, struct feed **feed,
                     struct qd_error *error)
{
	for (*feed = receiver->feeds; *feed; *feed = (*feed)->next)
		if ((*feed)->source == source)
			return 0;
	*feed = qd_os_allocate(sizeof(**feed));
	if (!*feed)
		return qd_fail_memory(error);
	**feed = (struct feed){ .next = receiver->feeds, .source = source };
	receiver->feeds = *feed;
	return qd_position_read(receiver->agent->site, source, &(*feed)->position, error);
}

static void drop_feed(struct feed **link)
{
	struct feed *feed = *link;

	*link = feed->next;
	qd_buffer_free(&feed->pieces);
	qd_os_free(feed);
}

/* ---- Committing and confirming ---- */

/* R1 */
static int commit(struct receiver *receiver, struct qd_error *error)
{
	int rc = 0;

	for (struct feed *feed = receiver->feeds; feed; feed = feed->next) {
		if (rc == 0 && feed->has_moved)
			rc = qd_position_write(receiver->agent->site, feed->source, &feed->position,
			                       error);
		feed->has_moved = false;
	}
	if (rc == 0 && receiver->has_work)
		rc = qd_agent_commit(receiver->agent, error);
	if (rc == 0 && receiver->has_work)
		rc = qd_agent_succeed(receiver->agent, error);
	receiver->has_work = false;
	qd_inlet_close_queues(&receiver->inlet);
	return rc;
}

static int post_receipts(struct receiver *receiver, struct qd_error *error)
{
	int rc = 0;

	for (struct feed *feed = receiver->feeds; feed; feed = feed->next) {
		const struct qd_receipt receipt = { feed->position.number, feed->position.id,
			                            feed->gap_round };

		if (rc == 0 && feed->owes_receipt)
			rc = qd_link_post_receipt(receiver->agent->link, feed->source, &receipt,
			                          error);
		feed->owes_receipt = false;
	}
	return rc;
}

/* Forgets the feeds that need no memory, and returns the first place that the others need. */
static uint64_t prune_feeds(struct receiver *receiver)
{
	uint64_t needed = receiver->place;

	for (struct feed **link = &receiver->feeds; *link;) {
		struct feed *feed = *link;

		if (feed->pieces.length == 0 ||
		    receiver->place - feed->last_place > ABANDONED_PLACES) {
			drop_feed(link);
		} else {
			needed = QD_MIN(needed, feed->first_place);
			link = &feed->next;
		}
	}
	return needed;
}

/* R2.  Needs the unit of work to have been committed. */
static int settle(struct receiver *receiver, struct qd_error *error)
{
	int rc = post_receipts(receiver, error);
	uint64_t needed = prune_feeds(receiver);

	if (rc != 0 || needed <= receiver->trimmed)
		return rc;
	receiver->trimmed = needed;
	receiver->settle_deadline = qd_deadline_after(SETTLE_MS);
	return qd_link_trim(receiver->agent->link, needed, error);
}

/* ---- Delivering ---- */

static int offer(struct receiver *receiver, struct feed *feed, struct qd_batch *run,
                 struct qd_inlet_outcome *outcome, struct qd_error *error)
{
	struct qd_agent *agent = receiver->agent;
	struct qd_batch share = { run->messages, QD_MIN(run->count, qd_agent_allowance(agent)) };
	int rc = 0;

	*outcome = (struct qd_inlet_outcome){ 0 };
	if (share.count > 0)
		rc = qd_inlet_put(&receiver->inlet, share, outcome, error);
	if (outcome->count == 0)
		return rc;
	qd_agent_count(agent, run->messages, outcome->count);
	run->messages += outcome->count;
	run->count -= outcome->count;
	feed->position.begun_count += outcome->count;
	feed->has_moved = receiver->has_work = true;
	agent->state.status.sequence =
		receiver->reader.label.sequence + feed->position.begun_count - 1;
	return rc;
}

/* Leaves in the run what it did not get to, if the attempt is winding up. */
static int deliver_run(struct receiver *receiver, struct feed *feed, struct qd_batch *run,
                       struct qd_error *error)
{
	struct qd_agent *agent = receiver->agent;

	for (;;) {
		struct qd_inlet_outcome outcome;
		struct qd_error failure;
		int rc = offer(receiver, feed, run, &outcome, &failure);

		if (rc == 0 && run->count == 0)
			return 0;
		/* What came before an obstacle is delivered, and may be what makes room. */
		if ((rc == 0 || qd_reason_is_refusal(rc)) && commit(receiver, error) != 0)
			return error->reason;
		if (rc != 0 && qd_reason_is_refusal(rc))
			(void)post_receipts(receiver, error);
		if (rc != 0) {
			*error = failure;
			return rc;
		}
		/* A member that is held up by a full queue had better look down. */
		if (outcome.wait_ms == 0 && qd_membership_tend(&receiver->membership, error) != 0)
			return error->reason;
		qd_agent_pause(agent, outcome.wait_ms);
		qd_agent_rest(agent);
		if (!qd_agent_goes_on(agent))
			return 0;
	}
}

static void note_unreadable(struct receiver *receiver)
{
	if (receiver->agent->totals->unreadable++ == 0)
		qd_agent_note(receiver->agent,
		              "dropping from its stream what is damaged, or no batch "
		              "of this version; a sender will send its own again");
}

/* Replies and reports need the way back to the batch's sender. */
static int meet_sender(struct receiver *receiver, struct qd_error *error)
{
	int rc;

	if (!qd_membership_meets(&receiver->membership, receiver->reader.label.qmgr))
		return 0;
	rc = commit(receiver, error);
	return rc != 0 ? rc : qd_membership_tend(&receiver->membership, error);
}

/* The batch has been delivered whole if the feed's position is then its id. */
static int deliver(struct receiver *receiver, struct feed *feed, const struct qd_part *part,
                   struct qd_error *error)
{
	struct qd_channel_status *status = &receiver->agent->state.status;
	struct qd_position *position = &feed->position;
	struct qd_batch run = { 0 };
	uint64_t to_skip;
	int rc = meet_sender(receiver, error);

	if (position->begun_id != part->id)
		*position = (struct qd_position){ position->number, position->id,
			                          .begun_id = part->id };
	to_skip = position->begun_count;
	qd_name_copy(status->partner, receiver->reader.label.qmgr);
	while (rc == 0 && run.count == 0 && qd_batch_next(&receiver->reader, &run)) {
		size_t skipped = (size_t)QD_MIN(to_skip, run.count);

		to_skip -= skipped;
		run.messages += skipped;
		run.count -= skipped;
		rc = deliver_run(receiver, feed, &run, error);
	}
	if (rc != 0 || run.count > 0)
		return rc;
	*position = (struct qd_position){ .number = part->number, .id = part->id };
	feed->has_moved = feed->owes_receipt = receiver->has_work = true;
	feed->gap_round = 0;
	status->batches++;
	return 0;
}

/* ---- Parts ---- */

static void note_gap(struct feed *feed, const struct qd_part *part)
{
	feed->gap_round = part->round;
	feed->owes_receipt = true;
}

/* Returns the batch once the part has made it whole. */
static struct qd_bytes assemble(struct feed *feed, const struct qd_part *part, uint64_t place)
{
	struct qd_buffer *pieces = &feed->pieces;

	if (part->offset == 0) {
		qd_buffer_clear(pieces);
		feed->pieces_id = part->id;
		feed->first_place = place;
	}
	if (part->offset == 0 && qd_part_is_last(part))
		return part->bytes;
	if (part->id != feed->pieces_id || part->offset != pieces->length) {
		note_gap(feed, part);
		return (struct qd_bytes){ 0 };
	}
	qd_buffer_add(pieces, part->bytes.data, part->bytes.length);
	feed->last_place = place;
	feed->next_part_deadline = qd_deadline_after(NEXT_PART_MS);
	return qd_part_is_last(part) ? qd_buffer_bytes(pieces) : (struct qd_bytes){ 0 };
}

/* R1.  *is_done is false if the attempt is winding up in the middle of a batch. */
static int follow(struct receiver *receiver, struct feed *feed, const struct qd_part *part,
                  bool *is_done, struct qd_error *error)
{
	struct qd_bytes batch;
	int rc;

	if (part->number <= feed->position.number) {
		feed->owes_receipt = true;
		return 0;
	}
	if (part->previous_id != feed->position.id) {
		note_gap(feed, part);
		return 0;
	}
	batch = assemble(feed, part, receiver->place);
	if (feed->pieces.failed)
		return qd_fail_memory(error);
	if (batch.length == 0)
		return 0;
	rc = qd_batch_start(&receiver->reader, batch, error);
	if (rc == 0) {
		rc = deliver(receiver, feed, part, error);
		*is_done = feed->position.id == part->id;
	} else if (rc == QD_RC_BAD_DATA) {
		note_unreadable(receiver);
		rc = 0;
	}
	if (*is_done)
		qd_buffer_free(&feed->pieces);
	return rc;
}

static int read_some(struct receiver *receiver, struct qd_error *error)
{
	size_t count = (size_t)QD_MIN(receiver->extent.end - receiver->place, QD_LINK_WINDOW);
	struct qd_bytes parts[QD_LINK_WINDOW];
	bool is_done = true;
	int rc = qd_link_fetch(receiver->agent->link, receiver->place, count, parts, error);

	for (size_t i = 0; rc == 0 && is_done && i < count; i++) {
		struct qd_part part;
		struct feed *feed;

		if (qd_part_decode(parts[i], &part)) {
			rc = find_feed(receiver, part.source, &feed, error);
			if (rc == 0)
				rc = follow(receiver, feed, &part, &is_done, error);
		} else if (parts[i].length > 0) {
			note_unreadable(receiver);
		}
		receiver->place += is_done;
	}
	return rc != 0 ? rc : commit(receiver, error);
}

/* ---- An attempt ---- */

/* R4 */
static int claim(struct receiver *receiver, struct qd_error *error)
{
	struct qd_agent *agent = receiver->agent;
	bool overrules = agent->state.resets != agent->orders.resets;
	struct qd_claim ours = { .id = agent->state.identity };
	struct qd_claim found;
	int rc = qd_link_claim(agent->link, &found, error);

	receiver->claim_deadline = qd_deadline_after(CLAIM_CHECK_MS);
	qd_name_copy(ours.qmgr, qd_qmgr_name(agent->site.connection));
	if (rc == 0 && found.id != ours.id && (found.id == 0 || overrules)) {
		found = ours;
		rc = qd_link_post_claim(agent->link, &ours, overrules, error);
		if (rc == QD_RC_CONFLICT)
			rc = qd_link_claim(agent->link, &found, error);
	}
	if (rc == 0 && found.id != ours.id)
		return qd_fail(error, QD_RC_OBJECT_IN_USE,
		               "its receiver is another queue manager, named %s; give this channel "
		               "another name, or RESET it here to take that one's place",
		               found.qmgr);
	agent->state.resets = agent->orders.resets;
	return rc == 0 && overrules ? qd_agent_commit(agent, error) : rc;
}

static int begin(struct receiver *receiver, struct qd_error *error)
{
	struct qd_agent *agent = receiver->agent;
	int rc = 0;

	if (agent->state.identity == 0) {
		rc = qd_fresh_id(&agent->state.identity, error);
		if (rc == 0)
			rc = qd_agent_commit(agent, error);
	}
	return rc != 0 ? rc : claim(receiver, error);
}

/* R3 */
static int look(struct receiver *receiver, struct qd_error *error)
{
	struct qd_link_extent *extent = &receiver->extent;
	int64_t created_ns = extent->created_ns;
	int rc = qd_link_look(receiver->agent->link, extent, error);

	if (extent->created_ns != created_ns || extent->end < receiver->place)
		receiver->place = receiver->trimmed = extent->first;
	receiver->place = QD_MAX(receiver->place, extent->first);
	return rc;
}

/* R5.  Needs the stream to have been read to its end. */
static bool expects_part(struct receiver *receiver)
{
	bool expects = false;

	for (struct feed *feed = receiver->feeds; feed; feed = feed->next) {
		if (feed->pieces.length > 0 && qd_deadline_left_ms(feed->next_part_deadline) > 0)
			expects = true;
		else
			feed->first_place = NO_PLACE;
	}
	return expects;
}

/* Returns when the stream is worth another look. */
static int wait_for_parts(struct receiver *receiver, struct qd_error *error)
{
	struct qd_agent *agent = receiver->agent;
	int64_t deadline = qd_deadline_after(LOOK_MS);
	bool has_rung = false;
	int rc = qd_agent_succeed(agent, error);

	if (rc == 0 && expects_part(receiver))
		return qd_link_listen(agent->link, QD_AGENT_SLICE_MS, &has_rung, error);
	while (rc == 0 && !has_rung && qd_deadline_left_ms(deadline) > 0) {
		int64_t wait_ms = qd_agent_idle_ms(agent);

		if (!qd_agent_goes_on(agent))
			break;
		rc = qd_link_listen(agent->link, wait_ms, &has_rung, error);
		if (rc == 0 && qd_deadline_left_ms(receiver->settle_deadline) == 0)
			rc = settle(receiver, error);
		if (rc == 0)
			rc = qd_membership_tend(&receiver->membership, error);
	}
	return rc;
}

static int take_turn(struct receiver *receiver, struct qd_error *error)
{
	int rc = 0;

	if (qd_deadline_left_ms(receiver->claim_deadline) == 0)
		rc = claim(receiver, error);
	if (rc == 0)
		rc = qd_membership_tend(&receiver->membership, error);
	if (rc == 0 && receiver->place >= receiver->extent.end)
		rc = look(receiver, error);
	if (rc != 0)
		return rc;
	if (receiver->place >= receiver->extent.end)
		return wait_for_parts(receiver, error);
	rc = read_some(receiver, error);
	if (rc == 0 && qd_deadline_left_ms(receiver->settle_deadline) == 0)
		rc = settle(receiver, error);
	return rc;
}

int qd_receiver_attempt(struct qd_agent *agent, struct qd_error *error)
{
	struct receiver receiver = { .agent = agent,
		                     .inlet.agent = agent,
		                     .membership.agent = agent };
	int rc = begin(&receiver, error);

	while (rc == 0 && qd_agent_goes_on(agent))
		rc = take_turn(&receiver, error);
	if (rc == 0)
		rc = settle(&receiver, error);
	qd_membership_end(&receiver.membership, rc != QD_RC_HOST_NOT_AVAILABLE);
	while (receiver.feeds)
		drop_feed(&receiver.feeds);
	qd_batch_reader_free(&receiver.reader);
	qd_inlet_free(&receiver.inlet);
	return rc;
}

#endif
