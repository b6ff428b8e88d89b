/*
 * gather.c - find in the index what a fetch should read next.
 *
 * G1  It does no I/O, and its cost follows what it finds, not the depth, or else it takes turns.
 * G2  It never moves the cursor past a message: only reading one does.
 */
#include "store/fetch.h"
#include "store/runs.h"
#include "store/unit.h"

#define BATCH_BYTES QD_MIB

/* Reading over a gap this small is cheaper than another read. */
#define GAP_BYTES (2 * QD_KIB)

/* A step that is taken back may have overwritten the oldest of the returns. */
#define RETURNS_TRUSTED (QD_RETURN_COUNT - 1)

/* In place of a table's key: look at every run. */
#define EVERY_RUN UINT64_MAX

struct gathering {
	struct qd_search *search;
	struct qd_index *index;
	struct qd_range bounds;
	size_t count;
	uint64_t returns_seen;
	bool is_revisit;
	bool is_full;
	bool lacks_memory;
};

bool qd_search_admits(const struct qd_search *search, const struct qd_run *run)
{
	switch (search->selection->scope) {
	case QD_FETCH_READY:
		return run->state == QD_RUN_READY;
	case QD_FETCH_EXPIRED:
		return run->state == QD_RUN_EXPIRED;
	default:
		return !(run->flags & QD_RUN_HAS_EXPIRED);
	}
}

/* Narrows range to the messages of the run that may match. */
static bool narrow(const struct gathering *gathering, const struct qd_run *run,
                   struct qd_range *range)
{
	const struct qd_search *search = gathering->search;
	uint64_t passed = search->cursor.next_seq[qd_search_lane(search, run)];
	uint8_t id_low = search->selection->id.bytes[QD_ID_BYTES - 1];

	if (!qd_search_admits(search, run) || (gathering->is_revisit && passed == 0))
		return false;
	for (size_t i = 0; i < QD_HASH_COUNT; i++)
		if (search->hashes[i] != 0 && search->hashes[i] != run->hashes[i])
			return false;
	range->first = QD_MAX(range->first, run->first);
	range->last = QD_MIN(range->last, run->last);
	if (gathering->is_revisit)
		range->last = QD_MIN(range->last, passed - 1);
	else
		range->first = QD_MAX(range->first, passed);
	if (search->hashes[QD_HASH_ID] != 0 && (run->flags & QD_RUN_IDS_COUNT_UP)) {
		uint64_t seq = run->first + (uint8_t)(id_low - run->id_low);

		range->first = QD_MAX(range->first, seq);
		range->last = QD_MIN(range->last, seq);
	} else if (search->hashes[QD_HASH_ID] != 0 && id_low != run->id_low) {
		return false;
	}
	return range->first <= range->last;
}

/* Sees to it that the last window covers the run's frame. */
static void cover(struct gathering *gathering, const struct qd_run *run)
{
	struct qd_search *search = gathering->search;
	struct qd_buffer *windows = &search->batch->windows;
	size_t count = QD_ITEM_COUNT(windows, struct qd_window);
	struct qd_window *last = count > 0 ? &QD_ITEMS(windows, struct qd_window)[count - 1] : NULL;
	struct qd_window next = { run->frame, run->frame_bytes, search->window_bytes, false };
	uint64_t end = run->frame + run->frame_bytes;

	if (last && run->frame >= last->offset && end <= last->offset + last->length)
		return;
	if (last && search->window_bytes + run->frame_bytes > BATCH_BYTES) {
		gathering->is_full = true;
	} else if (last && run->frame >= last->offset &&
	           run->frame <= last->offset + last->length + GAP_BYTES) {
		last->length = (size_t)(end - last->offset);
		search->window_bytes = last->start + last->length;
	} else {
		qd_buffer_add(windows, &next, sizeof(next));
		search->window_bytes += next.length;
	}
}

static void offer(struct gathering *gathering, const struct qd_run *run, struct qd_range range)
{
	struct qd_search *search = gathering->search;
	struct qd_store_batch *batch = search->batch;
	struct qd_part *part = NULL;
	struct qd_piece piece;

	if (!narrow(gathering, run, &range))
		return;
	cover(gathering, run);
	if (search->claims_first)
		part = qd_part_of(search->unit, search->queue);
	gathering->lacks_memory = batch->windows.failed || (search->claims_first && !part) ||
	                          !qd_buffer_reserve(&batch->pieces, sizeof(piece));
	gathering->is_full |= gathering->lacks_memory;
	if (gathering->is_full)
		return;
	range.last = QD_MIN(range.last, range.first + (search->budget - gathering->count) - 1);
	piece = (struct qd_piece){ qd_run_slice(run, range.first, range.last),
		                   QD_ITEM_COUNT(&batch->windows, struct qd_window) - 1,
		                   gathering->returns_seen, gathering->is_revisit };
	if (part && !qd_claims_take(part, run, &piece.run, search->selection->count_death))
		return;
	qd_buffer_add(&batch->pieces, &piece, sizeof(piece));
	search->position = QD_MAX(search->position, run->position);
	gathering->count += (size_t)qd_run_count(&piece.run);
	gathering->is_full = gathering->count >= search->budget;
}

static void scan(struct gathering *gathering, uint64_t major, struct qd_range range)
{
	struct qd_run run;

	range.first = QD_MAX(range.first, gathering->bounds.first);
	range.last = QD_MIN(range.last, gathering->bounds.last);
	while (!gathering->is_full && range.first <= range.last &&
	       (major == EVERY_RUN
	                ? qd_runs_next(gathering->index, range.first, &run)
	                : qd_runs_next_under(gathering->index, major, range.first, &run)) &&
	       run.first <= range.last) {
		offer(gathering, &run, range);
		range.first = run.last + 1;
	}
}

/* Looks at what has become ready behind the cursor. */
static void revisit(struct gathering *gathering)
{
	struct qd_cursor *cursor = &gathering->search->cursor;
	uint64_t returns = qd_totals_of(gathering->index)->returns;
	uint64_t from;

	gathering->index->header->unseen_returns = 0;
	if (returns - cursor->returns_seen > RETURNS_TRUSTED)
		*cursor = (struct qd_cursor){ .returns_seen = returns };
	from = cursor->revisit_seq;
	gathering->is_revisit = true;
	gathering->returns_seen = cursor->returns_seen;
	for (; !gathering->is_full && gathering->returns_seen < returns; from = 0) {
		struct qd_range range =
			gathering->index->header
				->returns[gathering->returns_seen % QD_RETURN_COUNT];

		scan(gathering, EVERY_RUN,
		     (struct qd_range){ QD_MAX(range.first, from), range.last });
		/* A message may be listed twice, and what is not claimed would be found twice. */
		gathering->is_full |= gathering->count > 0 && !gathering->search->claims_first;
		gathering->returns_seen++;
	}
	gathering->is_revisit = false;
	if (gathering->count == 0 && !gathering->is_full) {
		cursor->returns_seen = returns;
		cursor->revisit_seq = 0;
	}
}

static uint64_t ready_major(const struct qd_search *search, unsigned priority)
{
	static const unsigned best_first[] = { QD_HASH_ID, QD_FIELD_CORREL_ID, QD_FIELD_GROUP_ID };

	for (size_t i = 0; i < QD_COUNT_OF(best_first); i++)
		if (search->hashes[best_first[i]] != 0)
			return qd_major_of_hash(QD_TABLE_KEYS + best_first[i],
			                        search->hashes[best_first[i]], priority);
	return qd_major(QD_TABLE_READY, priority);
}

/* Only ready messages are filed under their ids, so this may pass over any number of runs. */
static void scan_everything(struct gathering *gathering, uint64_t seq)
{
	struct qd_store *store = gathering->index->store;
	struct qd_run run;

	for (; !gathering->is_full && qd_runs_next(gathering->index, seq, &run) &&
	       run.first <= gathering->bounds.last;
	     seq = run.last + 1) {
		size_t count = gathering->count;

		if (qd_turn_is_over(store)) {
			gathering->search->resume_seq = count == 0 ? seq : 0;
			return;
		}
		offer(gathering, &run, (struct qd_range){ seq, gathering->bounds.last });
		store->runs_in_turn += gathering->count == count;
	}
}

static void scan_ahead(struct gathering *gathering)
{
	struct qd_search *search = gathering->search;
	const uint64_t *next_seq = search->cursor.next_seq;
	struct qd_range rest = { next_seq[0], UINT64_MAX };
	enum qd_fetch_scope scope = search->selection->scope;
	uint32_t name = search->hashes[QD_FIELD_NAME];

	if (search->selection->seq != 0) {
		scan(gathering, EVERY_RUN, gathering->bounds);
	} else if (scope == QD_FETCH_EXPIRED) {
		scan(gathering, qd_major(QD_TABLE_EXPIRED, 0), rest);
	} else if (name != 0) {
		scan(gathering, qd_major_of_hash(QD_TABLE_KEYS + QD_FIELD_NAME, name, 0), rest);
	} else if (scope == QD_FETCH_ALL) {
		rest.first = QD_MAX(QD_MAX(rest.first, search->resume_seq), 1);
		search->resume_seq = 0;
		scan_everything(gathering, rest.first);
	} else {
		for (unsigned priority = QD_PRIORITY_COUNT; priority-- > 0;)
			if (qd_totals_of(gathering->index)->ready[priority] > 0)
				scan(gathering, ready_major(search, priority),
				     (struct qd_range){ next_seq[priority], UINT64_MAX });
	}
}

static struct qd_range bounds_of(const struct qd_selection *selection)
{
	struct qd_range bounds = { selection->seq, selection->before_seq - 1 };

	if (selection->seq != 0)
		bounds.last = QD_MIN(bounds.last, selection->seq);
	return bounds;
}

int qd_gather(struct qd_search *search, struct qd_error *error)
{
	struct qd_store_queue *queue = search->queue;
	struct qd_store_batch *batch = search->batch;
	struct gathering gathering = { search, &queue->index, bounds_of(search->selection),
		                       .returns_seen = search->cursor.returns_seen };
	int reason;

	qd_buffer_clear(&batch->pieces);
	qd_buffer_clear(&batch->windows);
	search->window_bytes = 0;
	reason = qd_queue_enter_reaped(queue, error);
	if (reason != 0)
		return reason;
	qd_runs_pass_time(&queue->index, qd_wall_ms());
	if (batch->first_sight.next_seq == 0) {
		batch->first_sight.next_seq = qd_totals_of(&queue->index)->next_seq;
		batch->first_sight.position = qd_totals_of(&queue->index)->position;
	}
	search->saw_claims = qd_totals_of(&queue->index)->messages[QD_RUN_CLAIMED] > 0;
	if (search->revisits)
		revisit(&gathering);
	scan_ahead(&gathering);
	if (gathering.count == 0 && search->selection->scope != QD_FETCH_EXPIRED)
		qd_queue_sight(queue, QD_AWAIT_MESSAGE);
	reason = qd_queue_leave(queue, error);
	return reason == 0 && gathering.lacks_memory ? qd_fail_memory(error) : reason;
}
