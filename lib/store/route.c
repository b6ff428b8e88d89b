/*
 * route.c - list the logs that a window can touch, and see whether any of it has been dropped.
 *
 * R1  The live log is opened before the history is listed.  Every older generation was linked there
 *     before that log got its name, so one that is not listed is gone.
 * R2  What a missing log held is lost only if the next log has no copy of it.  The time of a lost
 *     message is taken to lie between those of its neighbours.
 */
#include "store/route.h"

#include "store/queue.h"

static bool is_live(const struct qd_route *route, size_t index)
{
	return index + 1 == qd_route_length(route);
}

bool qd_route_is_before(const struct qd_route *route, size_t index, int64_t time_ns)
{
	return !is_live(route, index) &&
	       qd_route_leg(route, index)->file.time_ms < time_ns / QD_NS_PER_MS;
}

int qd_route_open(struct qd_route *route, size_t index, struct qd_generation **generation,
                  struct qd_error *error)
{
	qd_generation_close(&route->kept);
	route->live.offset = QD_LOG_HEADER_BYTES;
	*generation = is_live(route, index) ? &route->live : &route->kept;
	if (is_live(route, index))
		return 0;
	return qd_generation_open(route->directory, &qd_route_leg(route, index)->file,
	                          &route->live.log, &route->kept, error);
}

void qd_route_close(struct qd_route *route)
{
	if (route->live.is_open)
		qd_os_close(route->directory);
	qd_generation_close(&route->live);
	qd_generation_close(&route->kept);
	qd_buffer_free(&route->legs);
}

/* ---- The legs ---- */

/* A generation has two files while it is being gzipped, and a crash can leave only the draft. */
static int list_legs(struct qd_store *store, struct qd_route *route, struct qd_error *error)
{
	const struct qd_log *live = &route->live.log;
	struct qd_buffer files = { 0 };
	struct qd_leg leg = { 0 };
	int reason = qd_history_open(store, live->queue, &route->directory, error);

	if (reason == 0)
		reason = qd_history_list(route->directory, live->queue, &files, error);
	for (size_t i = 0; reason == 0 && i < QD_ITEM_COUNT(&files, struct qd_history_file); i++) {
		const struct qd_history_file *file = QD_ITEMS(&files, struct qd_history_file) + i;

		if (strstr(file->name, QD_NEXT_SUFFIX) || file->generation == leg.file.generation ||
		    file->generation >= live->generation)
			continue;
		leg.file = *file;
		qd_buffer_add(&route->legs, &leg, sizeof(leg));
	}
	qd_buffer_free(&files);
	leg.file = (struct qd_history_file){ .generation = live->generation };
	qd_buffer_add(&route->legs, &leg, sizeof(leg));
	return reason == 0 && route->legs.failed ? qd_fail_memory(error) : reason;
}

/* The last leg that starts at or before seq, or else the first. */
static int find_first_leg(struct qd_route *route, uint64_t seq, size_t *first,
                          struct qd_error *error)
{
	int reason = 0;

	*first = seq > 1 ? qd_route_length(route) - 1 : 0;
	for (; *first > 0; --*first) {
		struct qd_generation *generation;

		reason = qd_route_open(route, *first, &generation, error);
		if (reason != 0 || generation->header.first_seq <= seq)
			break;
	}
	return reason;
}

/* ---- Gaps (R2) ---- */

struct gap {
	const struct qd_bounds *bounds;
	struct qd_history_extent *extent;
	uint64_t seq;    /* the first that may be lost */
	int64_t time_ns; /* of the message before it */
};

/* The messages from gap->seq to before seq are lost, and the one after them has time_ns. */
static void note_lost(const struct gap *gap, uint64_t seq, int64_t time_ns)
{
	const struct qd_bounds *bounds = gap->bounds;
	struct qd_history_extent *extent = gap->extent;

	if (gap->seq >= seq)
		return;
	extent->whole_from_seq = seq;
	extent->whole_from_ms = QD_MAX(extent->whole_from_ms, time_ns / QD_NS_PER_MS + 1);
	if (bounds->from_seq < seq && gap->seq < bounds->until_seq && bounds->from_ns <= time_ns &&
	    gap->time_ns < bounds->until_ns)
		extent->is_partial = true;
}

static int note_copy(void *context, const struct qd_operation *operation, struct qd_error *error)
{
	struct gap *gap = context;

	(void)error;
	if (operation->kind == QD_OPERATION_RUN && operation->run->last >= gap->seq) {
		note_lost(gap, operation->run->first, operation->run->time_ns);
		gap->seq = operation->run->last + 1;
		gap->time_ns = operation->run->time_ns;
	}
	return 0;
}

/* generation is the one after the gap. */
static int measure_gap(struct gap *gap, struct qd_generation *generation, struct qd_error *error)
{
	const struct qd_log_header *header = &generation->header;
	const struct qd_bounds *bounds = gap->bounds;
	int64_t last_put_ns = header->last_put_ms > 0 ? (header->last_put_ms + 1) * QD_NS_PER_MS - 1
	                                              : header->created_ns;
	struct qd_commit_frame commit;
	int reason;

	/* Whatever was consumed since the gap is among the copies. */
	if (bounds->from_seq >= header->first_seq || bounds->from_ns > last_put_ns ||
	    bounds->consumed_since_ns > header->created_ns)
		return 0;
	while ((reason = qd_generation_next(generation, &commit, error)) == 0 &&
	       (commit.flags & QD_COMMIT_COPY)) {
		reason = qd_commit_frame_walk(&generation->log, &commit, note_copy, gap, error);
		if (reason != 0)
			break;
	}
	note_lost(gap, header->first_seq, last_put_ns);
	return reason;
}

static int examine_gap(struct qd_route *route, size_t index, struct gap *gap,
                       struct qd_error *error)
{
	struct qd_generation *generation;
	int reason = 0;

	if (index > 0) {
		reason = qd_route_open(route, index - 1, &generation, error);
		gap->seq = generation->header.seal.next_seq;
		gap->time_ns = generation->header.seal.high_time_ns;
	}
	qd_route_leg(route, index)->copies_from = gap->seq;
	if (reason == 0)
		reason = qd_route_open(route, index, &generation, error);
	return reason != 0 ? reason : measure_gap(gap, generation, error);
}

int qd_route_plan(struct qd_store_queue *queue, const struct qd_bounds *bounds,
                  struct qd_route *route, struct qd_history_extent *extent, struct qd_error *error)
{
	struct qd_error ignored;
	size_t first = 0;
	int reason;

	*route = (struct qd_route){ .directory = -1 };
	/* After a failed sync the journal may still have what the live log has lost. */
	(void)qd_store_checkpoint(queue->store, &ignored);
	reason = qd_generation_open_live(queue, &route->live, error); /* R1 */
	*extent = (struct qd_history_extent){ .queue_id = route->live.log.id };
	if (reason == 0)
		reason = list_legs(queue->store, route, error);
	if (reason == 0)
		reason = find_first_leg(route, bounds->from_seq, &first, error);
	if (reason != 0)
		return reason;
	qd_buffer_remove(&route->legs, 0, first * sizeof(struct qd_leg));

	for (size_t i = 0; reason == 0 && i < qd_route_length(route); i++) {
		uint64_t before = i > 0 ? qd_route_leg(route, i - 1)->file.generation : 0;
		struct gap gap = { .bounds = bounds, .extent = extent, .seq = 1 };

		if (qd_route_leg(route, i)->file.generation != before + 1 && (i > 0 || first == 0))
			reason = examine_gap(route, i, &gap, error);
	}
	return reason;
}
