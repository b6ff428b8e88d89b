/*
 * past.c - read all that a queue has had, in commit order, through its kept logs and its live one.
 *
 * P1  A message is yielded from the log that it was put in; a copy only if that log is missing.
 * P2  Whatever is yielded or skipped raises bounds.from_seq, so nothing can come twice, and a new
 *     route can be planned from there at any time.
 * P3  What lies before damage is yielded first, and the next call reports the damage.
 */
#include "base/clock.h"
#include "store/departures.h"
#include "store/messages.h"
#include "store/queue.h"

#define BATCH_BYTES (256 * QD_KIB) /* stays in the processor's cache */
#define BATCH_COUNT 4096
#define WATCH_MS 1000 /* a delayed message wakes nobody, and nor does the end of a window */

struct qd_past {
	struct qd_store_queue *queue;
	struct qd_bounds bounds;
	bool follows;
	struct qd_buffer departed; /* struct qd_range, if bounds.causes is set */
	size_t next_departed;

	struct qd_route route;
	size_t leg;
	struct qd_generation *generation; /* that of the leg; NULL if it is yet to be opened */
	bool has_sought;
	struct qd_commit_frame commit;
	struct qd_walk walk;
	bool is_walking;
	struct qd_run run; /* what is left of it starts at bounds.from_seq */

	struct qd_log_reader frames;
	uint64_t frame; /* the one in the decoder; 0: none */
	struct qd_decoder decoder;
	struct qd_buffer bodies;   /* of the batch's frames; it does not move once it has any */
	struct qd_buffer messages; /* struct qd_stored */

	struct qd_error failure; /* P3 */
};

static void pass(struct qd_past *past, uint64_t next_seq)
{
	past->bounds.from_seq = QD_MAX(past->bounds.from_seq, next_seq); /* P2 */
}

static bool is_in_time(const struct qd_past *past, int64_t time_ns)
{
	return time_ns >= past->bounds.from_ns && time_ns < past->bounds.until_ns;
}

/* ---- From commit to commit ---- */

static bool wants_copies(const struct qd_past *past)
{
	return qd_route_leg(&past->route, past->leg)->copies_from != 0 && /* P1 */
	       past->bounds.from_seq < past->generation->header.first_seq;
}

static void forget_frames(struct qd_past *past)
{
	past->frames.window.length = 0;
	past->frame = 0;
}

static int open_leg(struct qd_past *past, struct qd_error *error)
{
	struct qd_route *route = &past->route;

	while (qd_route_is_before(route, past->leg, past->bounds.from_ns) &&
	       qd_route_leg(route, past->leg)->copies_from == 0)
		past->leg++;
	pass(past, qd_route_leg(route, past->leg)->copies_from);
	past->has_sought = false;
	forget_frames(past);
	return qd_route_open(route, past->leg, &past->generation, error);
}

/* No commit is further than regress_ns behind the latest before it. */
static void skip_if_past_window(struct qd_past *past, int64_t high_time_ns)
{
	struct qd_generation *generation = past->generation;
	const struct qd_seal *seal = &generation->header.seal;

	if (seal->low_time_ns >= past->bounds.until_ns ||
	    high_time_ns - seal->regress_ns >= past->bounds.until_ns)
		generation->offset = generation->commits.end;
}

/* Leaves commit.offset as 0 at the end of the leg. */
static int next_commit(struct qd_past *past, struct qd_error *error)
{
	struct qd_generation *generation = past->generation;
	struct qd_commit_frame *commit = &past->commit;
	int reason = 0;

	if (!past->has_sought && !wants_copies(past)) {
		past->has_sought = true;
		pass(past, generation->header.first_seq);
		skip_if_past_window(past, 0);
		reason = qd_generation_seek(generation, past->bounds.from_seq, past->bounds.from_ns,
		                            error);
	}
	if (reason == 0)
		reason = qd_generation_next(generation, commit, error);
	if (reason != 0 || commit->offset == 0)
		return reason;
	if (commit->flags & QD_COMMIT_COPY) {
		past->is_walking = wants_copies(past);
	} else {
		pass(past, commit->first_seq);
		if (!is_in_time(past, commit->time_ns))
			pass(past, commit->first_seq + commit->count);
		past->is_walking = past->bounds.from_seq < commit->first_seq + commit->count;
		skip_if_past_window(past, commit->high_time_ns);
	}
	if (past->is_walking)
		qd_walk_start(&past->walk, &generation->log, commit);
	return 0;
}

/* ---- From run to run ---- */

static void end_walk(struct qd_past *past)
{
	if (past->is_walking)
		qd_walk_end(&past->walk);
	past->is_walking = false;
}

static int next_operation(struct qd_past *past, struct qd_error *error)
{
	struct qd_operation operation;
	int reason = qd_walk_next(&past->walk, &operation, error);
	uint64_t count;

	if (reason != 0 || operation.kind == 0) {
		end_walk(past);
	} else if (operation.kind == QD_OPERATION_INCLUDE) {
		if (qd_landmarks_count(&past->generation->landmarks, operation.offset, &count) &&
		    past->walk.seq + count <= past->bounds.from_seq)
			qd_walk_skip(&past->walk, count);
	} else if (operation.kind == QD_OPERATION_RUN) {
		past->run = *operation.run;
		pass(past,
		     is_in_time(past, past->run.time_ns) ? past->run.first : past->run.last + 1);
	}
	return reason;
}

/* Skips what has not departed, and returns the last seq of the stretch that is wanted next. */
static uint64_t last_wanted(struct qd_past *past)
{
	const struct qd_range *ranges = QD_ITEMS(&past->departed, struct qd_range);
	size_t count = QD_ITEM_COUNT(&past->departed, struct qd_range);

	if (past->bounds.causes == 0)
		return past->bounds.until_seq - 1;
	while (past->next_departed < count &&
	       ranges[past->next_departed].last < past->bounds.from_seq)
		past->next_departed++;
	if (past->next_departed == count) {
		pass(past, past->bounds.until_seq);
		return 0;
	}
	pass(past, ranges[past->next_departed].first);
	return QD_MIN(ranges[past->next_departed].last, past->bounds.until_seq - 1);
}

/* ---- Messages ---- */

static bool has_room_for(const struct qd_past *past, const struct qd_run *run)
{
	return past->messages.length == 0 || past->frame == run->frame ||
	       (past->bodies.length + run->frame_bytes <= BATCH_BYTES &&
	        QD_ITEM_COUNT(&past->messages, struct qd_stored) < BATCH_COUNT);
}

static int load_frame(struct qd_past *past, struct qd_error *error)
{
	struct qd_bytes body = { 0 };
	size_t start = past->bodies.length;
	int reason;

	past->frames.log = &past->generation->log;
	past->frames.end = past->generation->commits.end;
	reason =
		qd_log_reader_body(&past->frames, past->run.frame, QD_FRAME_MESSAGES, &body, error);
	if (reason != 0)
		return reason;
	if (body.length > past->run.frame_bytes)
		return qd_log_damaged(past->frames.log, past->run.frame, error);
	qd_buffer_add(&past->bodies, body.data, body.length);
	if (past->bodies.failed)
		return qd_fail_memory(error);
	qd_decoder_start(&past->decoder,
	                 (struct qd_bytes){ past->bodies.data + start, body.length });
	past->frame = past->run.frame;
	return 0;
}

static int add_messages(struct qd_past *past, uint64_t last, struct qd_error *error)
{
	const struct qd_run *run = &past->run;
	int reason = past->frame == run->frame ? 0 : load_frame(past, error);

	for (uint64_t seq = past->bounds.from_seq; reason == 0 && seq <= last; seq++) {
		const struct qd_stored *decoded =
			qd_decoder_read(&past->decoder, run->place + (uint32_t)(seq - run->first));
		struct qd_stored *message;

		if (!decoded)
			return qd_log_damaged(&past->generation->log, run->frame, error);
		message = qd_buffer_extend(&past->messages, sizeof(*message));
		if (!message)
			return qd_fail_memory(error);
		*message = *decoded;
		message->seq = seq;
		message->time_ns = run->time_ns;
	}
	pass(past, last + 1);
	return reason;
}

/* Stops when the batch is full, or at the end of the window or of the route. */
static int fill(struct qd_past *past, struct qd_error *error)
{
	int reason = 0;

	while (reason == 0) {
		uint64_t last = last_wanted(past);

		if (past->bounds.from_seq >= past->bounds.until_seq)
			break;
		if (past->bounds.from_seq <= past->run.last) {
			if (!has_room_for(past, &past->run))
				break;
			reason = add_messages(past, QD_MIN(last, past->run.last), error);
		} else if (past->is_walking) {
			reason = next_operation(past, error);
		} else if (!past->generation) {
			reason = open_leg(past, error);
		} else {
			reason = next_commit(past, error);
			if (reason != 0 || past->commit.offset != 0)
				continue;
			pass(past, past->generation->header.seal.next_seq);
			if (past->generation == &past->route.live)
				break;
			past->generation = NULL;
			past->leg++;
		}
	}
	return reason;
}

/* ---- Following ---- */

static int plan(struct qd_past *past, struct qd_history_extent *extent, struct qd_error *error)
{
	qd_route_close(&past->route);
	past->leg = 0;
	past->generation = NULL;
	return qd_route_plan(past->queue, &past->bounds, &past->route, extent, error);
}

static bool is_at_end(const struct qd_past *past)
{
	return past->generation && past->generation->offset >= past->generation->commits.end;
}

/* Leaves the reader at its end only if there is nothing new. */
static int look_for_more(struct qd_past *past, struct qd_error *error)
{
	struct qd_history_extent extent;
	bool is_live;
	int reason = qd_generation_extend(past->queue, &past->route.live, &is_live, error);

	forget_frames(past);
	if (reason != 0 || is_live || !is_at_end(past))
		return reason;
	reason = plan(past, &extent, error);
	if (reason == 0 && extent.is_partial)
		reason = qd_fail(error, QD_RC_HISTORY_GONE,
		                 "HISTORY has dropped messages of %s before seq %" PRIu64
		                 " while it was being followed",
		                 past->queue->log.queue, extent.whole_from_seq);
	return reason;
}

static int fill_or_wait(struct qd_past *past, int64_t wait_ms, struct qd_error *error)
{
	uint64_t generation = qd_store_generation(past->queue->store);
	int64_t deadline = qd_deadline_after(wait_ms);
	int reason;

	while ((reason = fill(past, error)) == 0 && past->messages.length == 0 && past->follows &&
	       past->bounds.from_seq < past->bounds.until_seq) {
		bool is_over = qd_os_wall_ns() >= past->bounds.until_ns;

		reason = look_for_more(past, error);
		wait_ms = qd_deadline_left_ms(deadline);
		if (reason == 0 && is_at_end(past)) {
			if (is_over || wait_ms == 0 ||
			    qd_store_generation(past->queue->store) != generation)
				break;
			reason = qd_store_wait(past->queue, QD_AWAIT_MESSAGE,
			                       wait_ms < 0 ? WATCH_MS : QD_MIN(wait_ms, WATCH_MS),
			                       error);
		}
		if (reason != 0)
			break;
	}
	return reason;
}

/* ---- The calls ---- */

static struct qd_bounds bounds_of(const struct qd_history_window *window)
{
	_Static_assert(QD_DEPARTURE_GOT == 1 << QD_CAUSE_GOT &&
	                       QD_DEPARTURE_EXPIRED == 1 << QD_CAUSE_EXPIRED &&
	                       QD_DEPARTURE_CLEARED == 1 << QD_CAUSE_CLEARED &&
	                       QD_DEPARTURE_SET_ASIDE == 1 << QD_CAUSE_SET_ASIDE,
	               "a departure is the bit of its cause");
	bool asks_for_any = window->departures == 0 && window->consumed_since_ms != 0;

	return (struct qd_bounds){
		.from_seq = QD_MAX(window->from_seq, 1),
		.until_seq = window->until_seq != 0 ? window->until_seq : UINT64_MAX,
		.from_ns = qd_timestamp_to_ns(window->from_ms),
		.until_ns =
			window->until_ms != 0 ? qd_timestamp_to_ns(window->until_ms) : INT64_MAX,
		.consumed_since_ns = qd_timestamp_to_ns(window->consumed_since_ms),
		.causes = asks_for_any ? ~0U : window->departures,
	};
}

static int start(struct qd_past *past, struct qd_history_extent *extent, struct qd_error *error)
{
	int reason = plan(past, extent, error);

	if (reason == 0 && past->bounds.causes != 0)
		reason = qd_departures_gather(&past->route, &past->bounds, &past->departed, error);
	if (reason == 0 && !qd_buffer_reserve(&past->bodies, BATCH_BYTES))
		reason = qd_fail_memory(error);
	return reason;
}

int qd_past_open(struct qd_store_queue *queue, const struct qd_history_window *window,
                 struct qd_past **past, struct qd_history_extent *extent, struct qd_error *error)
{
	int reason;

	*past = qd_os_allocate(sizeof(**past));
	if (!*past)
		return qd_fail_memory(error);
	(*past)->queue = queue;
	(*past)->bounds = bounds_of(window);
	(*past)->follows = window->follows;
	reason = start(*past, extent, error);
	if (reason != 0) {
		qd_past_close(*past);
		*past = NULL;
	}
	return reason;
}

int qd_past_read(struct qd_past *past, int64_t wait_ms, const struct qd_stored **messages,
                 size_t *count, struct qd_error *error)
{
	int reason = past->failure.reason;

	qd_buffer_clear(&past->messages);
	qd_buffer_clear(&past->bodies);
	past->frame = 0;
	if (reason != 0)
		*error = past->failure;
	else
		reason = fill_or_wait(past, wait_ms, error);
	if (reason != 0 && reason != QD_RC_INTERRUPTED)
		past->failure = *error;
	*messages = QD_ITEMS(&past->messages, struct qd_stored);
	*count = QD_ITEM_COUNT(&past->messages, struct qd_stored);
	return *count > 0 ? 0 : reason; /* P3 */
}

void qd_past_close(struct qd_past *past)
{
	if (!past)
		return;
	end_walk(past);
	qd_route_close(&past->route);
	qd_log_reader_free(&past->frames);
	qd_buffer_free(&past->departed);
	qd_buffer_free(&past->bodies);
	qd_buffer_free(&past->messages);
	qd_os_free(past);
}
