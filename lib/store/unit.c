/*
 * unit.c - the life of a unit of work, and its puts.
 *
 * U1  Until the commit, the logs hold nothing of a unit that means anything, and the indexes hold
 *     only claims and room, under an owner that dies with the connection.
 * U2  A unit's memory does not grow with what it puts: it spills.
 */
#include "store/unit.h"

#include "store/lock.h"
#include "store/owners.h"

#define UNITS_MAX 1000

/* A unit over many queues holds this many spills' worth, and then spills smaller pieces. */
#define UNIT_SPILLS 16
#define SMALL_SPILL_SHARE 64

_Static_assert(UNITS_MAX < 1 << QD_UNIT_BITS, "a unit's number fits in its owner");

int qd_unit_new(struct qd_store *store, struct qd_unit **unit, struct qd_error *error)
{
	struct qd_unit **link = &store->units;
	uint32_t number = 1;

	*unit = NULL;
	for (; *link && (*link)->number == number; link = &(*link)->next)
		number++;
	if (number > UNITS_MAX)
		return qd_fail(error, QD_RC_SYNCPOINT_LIMIT_REACHED,
		               "a connection may have at most %d units of work", UNITS_MAX);
	*unit = qd_os_allocate(sizeof(**unit));
	if (!*unit)
		return qd_fail_memory(error);
	**unit = (struct qd_unit){
		.store = store, .next = *link, .number = number, .owner = qd_owner_of(store, number)
	};
	*link = *unit;
	return 0;
}

void qd_unit_free(struct qd_unit *unit)
{
	struct qd_error ignored;
	struct qd_unit **link;

	if (!unit)
		return;
	(void)qd_unit_end(unit, &ignored);
	link = &unit->store->units;
	while (*link != unit)
		link = &(*link)->next;
	*link = unit->next;
	qd_os_free(unit);
}

bool qd_unit_is_empty(const struct qd_unit *unit)
{
	for (const struct qd_part *part = unit->parts; part; part = part->next)
		if (part->room > 0 || part->put_count > 0 || part->claims.length > 0 ||
		    part->expectations.length > 0 || part->drops)
			return false;
	return !unit->raises_generation && !unit->is_spoilt;
}

struct qd_part *qd_part_find(const struct qd_unit *unit, const struct qd_store_queue *queue)
{
	struct qd_part *part = queue->parts;

	while (part && part->unit != unit)
		part = part->next_on_queue;
	return part;
}

struct qd_part *qd_part_of(struct qd_unit *unit, struct qd_store_queue *queue)
{
	struct qd_part *part = qd_part_find(unit, queue);

	if (part)
		return part;
	part = qd_os_allocate(sizeof(*part));
	if (!part)
		return NULL;
	part->unit = unit;
	part->queue = queue;
	part->next = unit->parts;
	part->next_on_queue = queue->parts;
	unit->parts = part;
	queue->parts = part;
	queue->references++;
	return part;
}

/* Drops all but the claims. */
static void discard_work(struct qd_part *part)
{
	qd_encoder_free(&part->encoder);
	qd_spills_discard(part);
	qd_buffer_free(&part->expectations);
	part->put_count = 0;
	part->drops = false;
}

/* If this fails the connection's next reaping makes up for it, or else its end does. */
static int release(struct qd_part *part, struct qd_error *error)
{
	bool is_done = false;
	int reason = 0;

	while (reason == 0 && !is_done) {
		reason = qd_queue_enter(part->queue, error);
		if (reason != 0)
			return reason == QD_RC_Q_DELETED ? 0 : reason;
		is_done = qd_queue_return_claims(part->queue, part->unit->owner);
		if (is_done)
			qd_queue_release(part->queue, part->unit->owner);
		reason = qd_queue_leave(part->queue, error);
	}
	return reason;
}

static void free_part(struct qd_part *part)
{
	struct qd_part **link = &part->queue->parts;

	while (*link != part)
		link = &(*link)->next_on_queue;
	*link = part->next_on_queue;
	discard_work(part);
	qd_buffer_free(&part->claims);
	qd_store_queue_close(part->queue);
	qd_os_free(part);
}

void qd_unit_watch(struct qd_unit *unit, struct qd_unit_watcher *watcher)
{
	struct qd_unit_watcher **link = &unit->watcher;

	while (*link)
		link = &(*link)->next;
	watcher->next = NULL;
	*link = watcher;
}

struct qd_unit_watcher *qd_unit_watcher(const struct qd_unit *unit, qd_watcher_end *end)
{
	struct qd_unit_watcher *watcher = unit->watcher;

	while (watcher && watcher->end != end)
		watcher = watcher->next;
	return watcher;
}

void qd_watchers_complete(struct qd_unit *unit, bool may_redefine)
{
	for (struct qd_unit_watcher *watcher = unit->watcher; watcher; watcher = watcher->next)
		watcher->complete(watcher, unit, may_redefine && !unit->raises_generation);
}

static void end_watchers(struct qd_unit_watcher *first, bool committed)
{
	while (first) {
		struct qd_unit_watcher *watcher = first;

		first = watcher->next;
		watcher->end(watcher, committed);
	}
}

static void forget_conditions(struct qd_unit *unit)
{
	end_watchers(unit->watcher, false);
	*unit = (struct qd_unit){ .store = unit->store,
		                  .next = unit->next,
		                  .number = unit->number,
		                  .owner = unit->owner,
		                  .parts = unit->parts };
}

int qd_unit_end(struct qd_unit *unit, struct qd_error *error)
{
	struct qd_error later;
	int reason = 0;

	while (unit->parts) {
		struct qd_part *part = unit->parts;

		if (!part->is_released && reason == 0)
			reason = release(part, error);
		else if (!part->is_released && reason != QD_RC_Q_MGR_NOT_AVAILABLE)
			(void)release(part, &later);
		unit->parts = part->next;
		free_part(part);
	}
	forget_conditions(unit);
	return reason;
}

void qd_unit_finish(struct qd_unit *unit, bool is_written)
{
	struct qd_unit_watcher *watchers = unit->watcher;
	struct qd_error ignored;

	unit->watcher = NULL;
	(void)qd_unit_end(unit, &ignored);
	end_watchers(watchers, is_written);
}

int qd_unit_back_out(struct qd_unit *unit, bool count_backout, struct qd_error *error)
{
	if (!count_backout)
		return qd_unit_end(unit, error);
	forget_conditions(unit);
	for (struct qd_part *part = unit->parts; part; part = part->next) {
		struct qd_claim *claims = QD_ITEMS(&part->claims, struct qd_claim);

		discard_work(part);
		for (size_t i = 0; i < QD_ITEM_COUNT(&part->claims, struct qd_claim); i++) {
			claims[i].fate = (struct qd_fate){ .returns = true, .count_backout = true };
			claims[i].keeps_schedule = true;
		}
	}
	return qd_unit_commit(unit, error);
}

static int try_to_reserve(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t count,
                          uint64_t max_depth, struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);
	struct qd_part *part = NULL;
	uint64_t taken;
	bool is_full;

	if (reason != 0)
		return reason;
	taken = qd_depth_of(qd_totals_of(&queue->index)) +
	        qd_totals_of(&queue->index)->holdings[QD_HOLDING_ROOM];
	is_full = count > max_depth || taken > max_depth - count;
	if (is_full) {
		qd_runs_pass_time(&queue->index, qd_wall_ms());
		qd_queue_sight(queue, QD_AWAIT_ROOM);
	} else {
		part = qd_part_of(unit, queue);
	}
	if (part)
		qd_holding_set(&queue->index, unit->owner, QD_HOLDING_ROOM, part->room + count);
	reason = qd_queue_leave(queue, error);
	if (reason != 0)
		return reason;
	if (is_full)
		return qd_fail(error, QD_RC_Q_FULL, "%s is full (MAXDEPTH %" PRIu64 ")",
		               queue->log.queue, max_depth);
	if (!part)
		return qd_fail_memory(error);
	part->room += count;
	part->room_left += count;
	return 0;
}

int qd_unit_reserve(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t count,
                    uint64_t max_depth, struct qd_error *error)
{
	int reason = try_to_reserve(unit, queue, count, max_depth, error);

	if (reason != QD_RC_Q_FULL)
		return reason;
	reason = qd_queue_reap(queue, QD_REAP_EVERYONE, error);
	return reason != 0 ? reason : try_to_reserve(unit, queue, count, max_depth, error);
}

void qd_unit_unreserve(struct qd_unit *unit, struct qd_store_queue *queue, uint64_t count)
{
	struct qd_part *part = qd_part_find(unit, queue);
	struct qd_error ignored;

	if (!part || part->room_left < count || qd_queue_enter(queue, &ignored) != 0)
		return;
	part->room -= count;
	part->room_left -= count;
	qd_holding_set(&queue->index, unit->owner, QD_HOLDING_ROOM, part->room);
	qd_queue_signal(queue, QD_AWAIT_ROOM);
	(void)qd_queue_leave(queue, &ignored);
}

static bool should_spill(const struct qd_part *part)
{
	size_t spill_bytes = part->unit->store->limits.spill_bytes;
	size_t bytes = qd_encoder_bytes(&part->encoder);

	return bytes >= spill_bytes || (part->unit->buffered_bytes >= UNIT_SPILLS * spill_bytes &&
	                                bytes >= spill_bytes / SMALL_SPILL_SHARE);
}

int qd_part_put(struct qd_part *part, const struct qd_stored *message, struct qd_error *error)
{
	struct qd_unit *unit = part->unit;
	size_t before = qd_encoder_bytes(&part->encoder);
	int reason = 0;

	if (message->envelope.priority > QD_PRIORITY_MAX || message->body.length > QD_BODY_MAX)
		return qd_fail(error, QD_RC_USAGE, "the message's priority or length is too high");
	qd_encoder_add(&part->encoder, message, unit->store->limits.frame_bytes);
	unit->buffered_bytes += qd_encoder_bytes(&part->encoder) - before;
	unit->has_messages = true;
	unit->is_awaited |= message->envelope.persistent;
	part->put_count++;
	if (qd_encoder_has_failed(&part->encoder))
		reason = qd_fail_memory(error);
	else if (should_spill(part))
		reason = qd_spill(part, error);
	unit->is_spoilt |= reason != 0;
	return reason;
}

int qd_unit_put(struct qd_unit *unit, struct qd_store_queue *queue, const struct qd_stored *message,
                struct qd_error *error)
{
	struct qd_part *part = qd_part_find(unit, queue);

	if (!part || part->room_left == 0)
		return qd_fail(error, QD_RC_USAGE, "no room on %s was reserved", queue->log.queue);
	if (unit->is_spoilt)
		return qd_fail(error, QD_RC_BACKED_OUT, "the unit of work has already failed");
	part->room_left--;
	return qd_part_put(part, message, error);
}

int qd_unit_drop(struct qd_unit *unit, struct qd_store_queue *queue, unsigned flags,
                 struct qd_error *error)
{
	struct qd_part *part = qd_part_of(unit, queue);

	if (!part)
		return qd_fail_memory(error);
	part->drops = true;
	part->drop_flags = flags;
	unit->is_awaited = true;
	return 0;
}

void qd_unit_expect_generation(struct qd_unit *unit, uint64_t generation)
{
	if (!unit->expects_generation || generation < unit->generation)
		unit->generation = generation;
	unit->expects_generation = true;
}

void qd_unit_raise_generation(struct qd_unit *unit)
{
	unit->raises_generation = true;
}
