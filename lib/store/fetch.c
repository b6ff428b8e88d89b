/*
 * fetch.c - read messages from a log, and claim them.
 *
 * E1  Nothing is read before its commit is durable, and nothing is read under the lock.
 * E2  A unit consumes only what was handed to the caller.
 * E3  With a filter or a key, messages are claimed only after they have been found to match.
 */
#include "store/fetch.h"
#include "store/checkpoint.h"

#include "store/runs.h"
#include "store/sync.h"
#include "store/unit.h"

#define BATCH_MESSAGES_MAX 8192

/* Memory beyond this, which a large message needed, is given back. */
#define KEPT_BYTES (4 * QD_MIB)

int qd_store_batch_new(struct qd_store_batch **batch, struct qd_error *error)
{
	*batch = qd_os_allocate(sizeof(**batch));
	return *batch ? 0 : qd_fail_memory(error);
}

void qd_store_batch_free(struct qd_store_batch *batch)
{
	if (!batch)
		return;
	qd_buffer_free(&batch->messages);
	qd_buffer_free(&batch->pieces);
	qd_buffer_free(&batch->windows);
	qd_buffer_free(&batch->bytes);
	qd_os_free(batch);
}

static size_t count_of(const struct qd_store_batch *batch)
{
	return QD_ITEM_COUNT(&batch->messages, struct qd_stored);
}

const struct qd_stored *qd_store_batch_messages(const struct qd_store_batch *batch, size_t *count)
{
	*count = count_of(batch);
	return QD_ITEMS(&batch->messages, struct qd_stored);
}

static bool has_frame(const struct qd_search *search, uint64_t frame)
{
	const struct qd_store_batch *batch = search->batch;

	return batch->frame == frame && batch->log_id == search->queue->log.id &&
	       batch->generation == search->queue->log.generation;
}

/* Memory for all the windows at once, so that no message moves once it has been read. */
static int make_room(struct qd_search *search, struct qd_error *error)
{
	struct qd_store_batch *batch = search->batch;
	const struct qd_run *first = &QD_ITEMS(&batch->pieces, struct qd_piece)->run;

	if (search->window_bytes == first->frame_bytes && has_frame(search, first->frame))
		return 0;
	batch->frame = 0;
	if (batch->bytes.capacity > KEPT_BYTES)
		qd_buffer_free(&batch->bytes);
	qd_buffer_clear(&batch->bytes);
	return qd_buffer_extend(&batch->bytes, search->window_bytes) ? 0 : qd_fail_memory(error);
}

static int open_frame(struct qd_search *search, const struct qd_piece *piece,
                      struct qd_error *error)
{
	struct qd_store_batch *batch = search->batch;
	struct qd_window *window = &QD_ITEMS(&batch->windows, struct qd_window)[piece->window];
	const struct qd_log *log = &search->queue->log;
	const struct qd_run *run = &piece->run;
	uint8_t *bytes;
	struct qd_frame frame;

	if (has_frame(search, run->frame))
		return 0;
	bytes = batch->bytes.data + window->start;
	if (!window->is_read && qd_log_read(log, bytes, window->length, window->offset, error) != 0)
		return error->reason;
	window->is_read = true;
	bytes += run->frame - window->offset;
	if (!qd_frame_is_sound(log, (struct qd_bytes){ bytes, run->frame_bytes }, run->frame,
	                       &frame) ||
	    frame.kind != QD_FRAME_MESSAGES)
		return qd_log_damaged(log, run->frame, error);
	qd_decoder_start(&batch->decoder,
	                 (struct qd_bytes){ bytes + QD_FRAME_HEADER_BYTES,
	                                    frame.length - QD_FRAME_HEADER_BYTES });
	batch->log_id = log->id;
	batch->generation = log->generation;
	batch->frame = run->frame;
	return 0;
}

static int test(const struct qd_search *search, const struct qd_stored *message, bool *accept,
                struct qd_error *error)
{
	const struct qd_selection *selection = search->selection;

	*accept = search->hashes[QD_HASH_ID] == 0 || qd_id_equal(&selection->id, &message->id);
	for (size_t i = 0; *accept && i < QD_KEY_FIELD_COUNT; i++)
		*accept = search->hashes[i] == 0 ||
		          qd_bytes_equal(selection->keys[i], message->fields[i]);
	if (!*accept || !selection->filter)
		return 0;
	return selection->filter(selection->filter_context, message, accept, error);
}

static void pass(struct qd_search *search, const struct qd_piece *piece, uint64_t next_seq)
{
	search->cursor.returns_seen = piece->returns_seen;
	search->cursor.revisit_seq = piece->is_revisit ? next_seq : 0;
	if (!piece->is_revisit)
		search->cursor.next_seq[qd_search_lane(search, &piece->run)] = next_seq;
}

/* Adds the piece's messages that match to the batch; after a failure, none of them. */
static int read_piece(struct qd_search *search, const struct qd_piece *piece,
                      struct qd_error *error)
{
	struct qd_store_batch *batch = search->batch;
	const struct qd_run *run = &piece->run;
	size_t wanted = search->selection->max_count - count_of(batch);
	struct qd_stored *messages = (void *)qd_buffer_reserve(
		&batch->messages, QD_MIN(wanted, (size_t)qd_run_count(run)) * sizeof(*messages));
	int reason = messages ? open_frame(search, piece, error) : qd_fail_memory(error);
	uint64_t seq = run->first;
	size_t count = 0;

	for (; reason == 0 && seq <= run->last && count < wanted; seq++) {
		const struct qd_stored *decoded =
			qd_decoder_read(&batch->decoder, run->place + (uint32_t)(seq - run->first));
		struct qd_stored *message = &messages[count];
		bool accept = true;

		if (!decoded)
			return qd_log_damaged(&search->queue->log, run->frame, error);
		*message = *decoded;
		message->envelope.not_before_ms = run->schedule.due_ms;
		message->seq = seq;
		message->time_ns = run->time_ns;
		message->backouts = run->schedule.backouts;
		message->mark = run->schedule.mark;
		if (!search->claims_first)
			reason = test(search, message, &accept, error);
		count += accept;
	}
	if (reason == 0) {
		batch->messages.length += count * sizeof(*messages);
		pass(search, piece, seq);
	}
	return reason;
}

static enum qd_cause cause_of(const struct qd_search *search)
{
	return search->selection->scope == QD_FETCH_EXPIRED ? QD_CAUSE_EXPIRED : QD_CAUSE_GOT;
}

static void give_back(struct qd_search *search, size_t first_piece)
{
	const struct qd_piece *pieces = QD_ITEMS(&search->batch->pieces, struct qd_piece);
	size_t count = QD_ITEM_COUNT(&search->batch->pieces, struct qd_piece);
	struct qd_error ignored;

	if (!search->claims_first || first_piece == count ||
	    qd_queue_enter(search->queue, &ignored) != 0)
		return;
	for (size_t i = first_piece; i < count; i++)
		qd_claims_give_back(qd_part_find(search->unit, search->queue),
		                    (struct qd_range){ pieces[i].run.first, pieces[i].run.last });
	(void)qd_queue_leave(search->queue, &ignored);
}

static int read_pieces(struct qd_search *search, struct qd_error *error)
{
	struct qd_store_batch *batch = search->batch;
	const struct qd_piece *pieces = QD_ITEMS(&batch->pieces, struct qd_piece);
	size_t count = QD_ITEM_COUNT(&batch->pieces, struct qd_piece);
	struct qd_part *part =
		search->claims_first ? qd_part_find(search->unit, search->queue) : NULL;
	int reason = make_room(search, error);
	size_t done = 0;

	if (reason == 0 && part)
		reason = qd_claims_reserve(part, count, error);
	if (reason == 0)
		reason = qd_sync_await(search->queue->store, search->position, error);
	while (reason == 0 && done < count && count_of(batch) < search->selection->max_count) {
		reason = read_piece(search, &pieces[done], error);
		if (reason == 0 && part)
			qd_claims_note(part, &pieces[done].run, cause_of(search));
		done += reason == 0;
	}
	give_back(search, done);
	/* What went wrong will go wrong again, when there is nothing before it to deliver. */
	return count_of(batch) > 0 ? 0 : reason;
}

/* Returns how many of the messages, from the first, one claim has taken. */
static size_t claim_some(struct qd_search *search, struct qd_part *part,
                         const struct qd_stored *messages, size_t count)
{
	struct qd_run slice;
	struct qd_run run;
	size_t taken = 1;

	if (!qd_runs_find(&search->queue->index, messages->seq, &run) ||
	    !qd_search_admits(search, &run) || run.schedule.backouts != messages->backouts ||
	    run.schedule.mark != messages->mark ||
	    run.schedule.due_ms != messages->envelope.not_before_ms)
		return 0;
	while (taken < count && messages[taken].seq == messages->seq + taken &&
	       messages[taken].seq <= run.last && messages[taken].backouts == messages->backouts &&
	       messages[taken].mark == messages->mark)
		taken++;
	slice = qd_run_slice(&run, messages->seq, messages->seq + taken - 1);
	if (!qd_claims_take(part, &run, &slice, search->selection->count_death))
		return 0;
	qd_claims_note(part, &slice, cause_of(search));
	return taken;
}

/* Leaves in the batch the messages that nobody has taken since they were read. */
static int claim_matches(struct qd_search *search, struct qd_error *error)
{
	struct qd_store_batch *batch = search->batch;
	struct qd_stored *messages = QD_ITEMS(&batch->messages, struct qd_stored);
	struct qd_part *part = qd_part_of(search->unit, search->queue);
	size_t count = count_of(batch);
	int reason = part ? qd_claims_reserve(part, count, error) : qd_fail_memory(error);
	size_t kept = 0;

	batch->messages.length = 0;
	if (reason == 0)
		reason = qd_queue_enter(search->queue, error);
	if (reason != 0)
		return reason;
	for (size_t i = 0; i < count;) {
		size_t taken = claim_some(search, part, messages + i, count - i);

		memmove(messages + kept, messages + i, taken * sizeof(*messages));
		kept += taken;
		i += QD_MAX(taken, 1);
	}
	batch->messages.length = kept * sizeof(*messages);
	return qd_queue_leave(search->queue, error);
}

static int search_on(struct qd_search *search, struct qd_error *error)
{
	struct qd_store_batch *batch = search->batch;
	bool has_reaped = false;
	int reason = 0;

	while (reason == 0 && count_of(batch) == 0) {
		reason = qd_gather(search, error);
		if (reason != 0) {
			give_back(search, 0);
		} else if (batch->pieces.length > 0) {
			reason = read_pieces(search, error);
			if (count_of(batch) > 0 && search->unit && !search->claims_first)
				reason = claim_matches(search, error);
			search->budget = QD_MIN(2 * search->budget, BATCH_MESSAGES_MAX);
		} else if (search->resume_seq != 0) {
			continue;
		} else if (search->saw_claims && !has_reaped) {
			has_reaped = true;
			reason = qd_queue_reap(search->queue, QD_REAP_CLAIMANTS, error);
		} else {
			break;
		}
	}
	return reason;
}

static int fetch_once(struct qd_store_queue *queue, struct qd_unit *unit,
                      const struct qd_selection *selection, struct qd_store_batch *batch,
                      struct qd_error *error)
{
	struct qd_search search = {
		.queue = queue,
		.unit = unit,
		.selection = selection,
		.batch = batch,
		.revisits = selection->scope == QD_FETCH_READY &&
		            (selection->revisit || (!selection->cursor && unit)),
		.claims_first = unit && !selection->filter,
		.budget = QD_MIN(selection->max_count, BATCH_MESSAGES_MAX),
	};
	int reason;

	for (size_t i = 0; i < QD_KEY_FIELD_COUNT; i++)
		search.hashes[i] = qd_key_hash(selection->keys[i]);
	search.hashes[QD_HASH_ID] = qd_id_hash(&selection->id);
	for (size_t i = 0; i < QD_HASH_COUNT; i++)
		search.claims_first &= search.hashes[i] == 0;
	if (selection->cursor)
		search.cursor = *selection->cursor;
	qd_buffer_clear(&batch->messages);
	batch->first_sight.next_seq = 0;
	reason = search_on(&search, error);
	if (reason == 0 && selection->cursor)
		*selection->cursor = search.cursor;
	/* What has been claimed must be delivered.  The cursor, left behind, skips nothing. */
	return count_of(batch) > 0 ? 0 : reason;
}

int qd_store_fetch(struct qd_store_queue *queue, struct qd_unit *unit,
                   const struct qd_selection *selection, struct qd_store_batch *batch,
                   struct qd_error *error)
{
	struct qd_store *store = queue->store;
	bool has_redone = false;
	int reason;

	if (selection->max_count == 0 || (unit && selection->scope == QD_FETCH_ALL))
		return qd_fail(error, QD_RC_USAGE, "such a selection cannot be fetched");
	reason = fetch_once(queue, unit, selection, batch, error);
	if (qd_checkpoint_may_heal(store, reason, &has_redone))
		reason = fetch_once(queue, unit, selection, batch, error);
	/* That a message is gone may be the work of a commit that is not yet durable. */
	if (reason == 0 && selection->scope == QD_FETCH_ALL && count_of(batch) == 0)
		reason = qd_sync_await(store, batch->first_sight.position, error);
	return reason;
}

int qd_store_lookup(struct qd_store_queue *queue, struct qd_bytes name,
                    struct qd_store_batch *batch, const struct qd_stored **found,
                    struct qd_error *error)
{
	struct qd_selection selection = { .scope = QD_FETCH_ALL,
		                          .max_count = 1,
		                          .keys[QD_FIELD_NAME] = name };
	int reason;

	*found = NULL;
	if (name.length == 0)
		return qd_fail(error, QD_RC_USAGE, "a name cannot be empty");
	reason = qd_store_fetch(queue, NULL, &selection, batch, error);
	if (reason == 0 && count_of(batch) > 0)
		*found = QD_ITEMS(&batch->messages, struct qd_stored);
	return reason;
}
