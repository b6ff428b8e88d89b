/*
 * gate.c - choose what to get next: a waiting message whose time has come, or else new ones.
 *
 * G1  It never waits for a lock, so consumers cannot wait for each other in a circle.
 * G2  Whoever advances a series looks for its next event.  In case that consumer has gone, the
 *     others review what they hold now and then, and before they end.
 * G3  A gap is looked for only when the queue has nothing new, which might have filled it.
 * G4  An event that is on the queue is never skipped, though it may be delayed or not selected.
 */
#include "gate/private.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/os.h"
#include "qdeck-database.h"

#include <inttypes.h>
#include <stdio.h>

/* With so many messages waiting for other consumers, reading on would only add to them. */
#define LOOK_AHEAD_MAX 4096

#define SETTLING_TRIES 10 /* since its database may only be busy */

/* Pauses grow with the work that follows them. */
#define REVIEW_MS 250
#define HELD_PER_MS 100
#define LOCKED_PER_MS 10

/* Each queue has tables of its own, and so locks of its own.  A long name is made shorter. */
static void name_table(const char *prefix, const char *queue, char table[QD_GATE_TABLE_BYTES])
{
	if (snprintf(table, QD_GATE_TABLE_BYTES, "%s.%s", prefix, queue) >= QD_GATE_TABLE_BYTES)
		(void)snprintf(table, QD_GATE_TABLE_BYTES, "%.4s.%.10s.%016" PRIx64, prefix, queue,
		               qd_wide_hash(qd_bytes_of(queue)));
}

static size_t locked_count(const struct qd_gate *gate)
{
	return QD_ITEM_COUNT(&gate->locked, uint64_t) + QD_ITEM_COUNT(&gate->due, uint64_t);
}

/* ---- Waiting messages ---- */

static uint64_t take_due(struct qd_gate *gate)
{
	const uint64_t *locked = QD_ITEMS(&gate->locked, uint64_t);
	uint64_t seq;

	if (gate->due.length == 0 && qd_deadline_left_ms(gate->retry_deadline) == 0 &&
	    qd_buffer_reserve(&gate->due, gate->locked.length)) {
		for (size_t i = QD_ITEM_COUNT(&gate->locked, uint64_t); i-- > 0;)
			qd_buffer_add(&gate->due, &locked[i], sizeof(*locked));
		qd_buffer_clear(&gate->locked);
	}
	if (gate->due.length == 0)
		return 0;
	gate->due.length -= sizeof(seq);
	seq = QD_ITEMS(&gate->due, uint64_t)[QD_ITEM_COUNT(&gate->due, uint64_t)];
	gate->retry_deadline =
		qd_deadline_after(QD_GATE_RETRY_MS + (int64_t)locked_count(gate) / LOCKED_PER_MS);
	qd_waiting_remove(gate, seq);
	return seq;
}

/* *seq is 0 if no ripe series has an event that this lane should get. */
static int take_ripe(struct qd_lane *lane, uint64_t *seq, struct qd_error *error)
{
	struct qd_gate *gate = lane->gate;

	for (*seq = 0; gate->ripe.length > 0;) {
		size_t last = QD_ITEM_COUNT(&gate->ripe, struct qd_series *) - 1;
		struct qd_series *series = QD_ITEMS(&gate->ripe, struct qd_series *)[last];
		const struct qd_held *first = qd_series_first(series);
		bool is_ours = first && (!series->owner || series->owner == lane);
		int rc = is_ours ? qd_lane_read_turn(lane, series, error) : 0;

		if (rc != 0)
			return rc;
		series->is_suspect &=
			is_ours && (gate->rules.skips_gaps || series->reported_gap != series->next);
		if (is_ours && (first->number <= series->next || series->is_suspect)) {
			*seq = qd_series_take_first(gate, series).seq;
			return 0;
		}
		gate->ripe.length -= sizeof(struct qd_series *);
		series->is_ripe = false;
		qd_series_let_go(gate, series);
	}
	return 0;
}

/* One that another consumer has at this moment comes back as a new message, if it does. */
static int get_waiting(struct qd_lane *lane, const struct qd_get_options *options,
                       struct qd_batch *batch, struct qd_error *error)
{
	struct qd_get_options one = { .flags = options->flags, .max_count = 1 };
	int rc = QD_RC_NO_MSG_AVAILABLE;

	while (rc == QD_RC_NO_MSG_AVAILABLE) {
		rc = take_ripe(lane, &one.seq, error);
		if (rc != 0)
			return rc;
		if (one.seq == 0)
			one.seq = take_due(lane->gate);
		if (one.seq == 0)
			return QD_RC_NO_MSG_AVAILABLE;
		rc = qd_get_batch(lane->queue, &one, batch, error);
	}
	return rc;
}

/* A filter that accepts nothing. */
static int note_if_in_gap(void *context, const struct qd_message *message, bool *accept,
                          struct qd_error *error)
{
	struct qd_gate *gate = context;
	struct qd_series *series;
	int64_t number;
	int rc;

	*accept = false;
	if (qd_waiting_has(gate, message->seq))
		return 0;
	rc = qd_gate_find_turn(&gate->rules, message, &number, &gate->key, error);
	if (rc != 0)
		return rc == QD_RC_BAD_DATA ? 0 : rc;
	series = qd_node_find(&gate->series, qd_buffer_bytes(&gate->key));
	if (series && series->is_suspect && number < qd_series_first(series)->number)
		series->queued_end = QD_MAX(series->queued_end, number + 1);
	return 0;
}

/* G4 */
static int look_into_gaps(struct qd_lane *lane, struct qd_error *error)
{
	const struct qd_get_options options = { .flags = QD_GET_HELD_TOO,
		                                .filter = note_if_in_gap,
		                                .filter_context = lane->gate };
	struct qd_queue *queue = NULL;
	struct qd_batch none;
	int rc = qd_open(lane->connection, qd_queue_resolution(lane->queue)->object, QD_OPEN_BROWSE,
	                 &queue, error);

	if (rc == 0)
		rc = qd_browse_batch(queue, &options, &none, error);
	qd_close(queue);
	return rc == QD_RC_NO_MSG_AVAILABLE ? 0 : rc;
}

/* G2 and G3.  What is locked has yet to be judged, so it counts as new. */
static int review(struct qd_lane *lane, struct qd_error *error)
{
	struct qd_gate *gate = lane->gate;
	int64_t overdue_ms = qd_now_ms() - gate->rules.gap_ms;
	bool is_blocked = qd_gate_is_blocked(gate);
	bool has_suspects = false;
	struct qd_queue_status status;
	int rc = qd_inquire(lane->queue, &status, error);

	for (struct qd_series *series = gate->newest_series; rc == 0 && series;
	     series = series->older) {
		const struct qd_held *first = qd_series_first(series);

		series->is_suspect = first && first->arrival_ms <= overdue_ms && !is_blocked &&
		                     (status.uncommitted_gets == 0 ||
		                      qd_deadline_left_ms(series->calm_deadline) == 0);
		series->queued_end = 0;
		has_suspects |= series->is_suspect;
		qd_series_ripen(gate, series);
	}
	if (has_suspects && gate->rules.skips_gaps &&
	    (status.delayed > 0 || status.ready > gate->totals.held))
		rc = look_into_gaps(lane, error);
	gate->has_news = is_blocked;
	gate->review_deadline =
		qd_deadline_after(REVIEW_MS + (int64_t)gate->totals.held / HELD_PER_MS);
	return rc;
}

/* ---- What a dead consumer had ---- */

static int fail_if_in_doubt(void *context, const struct qd_undecided *unit, struct qd_error *error)
{
	const char *queue = qd_queue_name(context);

	for (size_t i = 0; unit->obstacle && i < unit->queue_count; i++)
		if (strcmp(unit->queues[i], queue) == 0)
			return qd_fail(error, QD_RC_OBJECT_IN_USE,
			               "events on %s wait for a unit of work in doubt (%.300s); "
			               "DISPLAY CONN(*) in qadmin shows it",
			               queue, unit->obstacle);
	return 0;
}

/* Only between units, since the caller's own transaction would keep the database from answering. */
static int settle_prepared(struct qd_lane *lane, struct qd_error *error)
{
	struct qd_gate *gate = lane->gate;
	int rc;

	if (!gate->has_met_prepared || lane->is_open)
		return 0;
	gate->has_met_prepared = false;
	rc = qd_undecided_each(lane->connection, fail_if_in_doubt, lane->queue, error);
	gate->failed_settlings = rc == 0 ? 0 : gate->failed_settlings + 1;
	return gate->failed_settlings < SETTLING_TRIES ? 0 : rc;
}

/* ---- New messages ---- */

static int pass_over_waiting(void *context, const struct qd_message *message, bool *accept,
                             struct qd_error *error)
{
	const struct qd_lane *lane = context;

	*accept = !qd_waiting_has(lane->gate, message->seq);
	if (!*accept || !lane->filter)
		return 0;
	return lane->filter(lane->filter_context, message, accept, error);
}

static bool is_stalled(const struct qd_lane *lane)
{
	return locked_count(lane->gate) >= LOOK_AHEAD_MAX ||
	       (!lane->is_open && lane->gate->held_behind >= LOOK_AHEAD_MAX);
}

static int get_new(struct qd_lane *lane, const struct qd_get_options *options, int64_t wait_ms,
                   struct qd_batch *batch, struct qd_error *error)
{
	struct qd_get_options others = *options;
	int rc;

	if (is_stalled(lane)) {
		qd_os_sleep(wait_ms * QD_NS_PER_MS);
		return qd_fail(error, QD_RC_NO_MSG_AVAILABLE,
		               "the messages on %s wait for those that other consumers have",
		               qd_queue_name(lane->queue));
	}
	others.wait_ms = wait_ms;
	if (lane->gate->waiting) {
		lane->filter = options->filter;
		lane->filter_context = options->filter_context;
		others.filter = pass_over_waiting;
		others.filter_context = lane;
	}
	rc = qd_get_batch(lane->queue, &others, batch, error);
	lane->gate->has_news |= rc == 0;
	return rc;
}

/* ---- Either ---- */

static bool is_review_due(const struct qd_lane *lane, bool is_last_look)
{
	const struct qd_gate *gate = lane->gate;

	if (gate->totals.held == 0 || is_stalled(lane))
		return false;
	if (is_last_look)
		return gate->has_news && !lane->is_open;
	return qd_deadline_left_ms(gate->review_deadline) == 0;
}

static int get_now(struct qd_lane *lane, const struct qd_get_options *options, bool is_last_look,
                   struct qd_batch *batch, struct qd_error *error)
{
	int rc = get_waiting(lane, options, batch, error);

	if (rc == QD_RC_NO_MSG_AVAILABLE)
		rc = get_new(lane, options, 0, batch, error);
	if (rc != QD_RC_NO_MSG_AVAILABLE || !is_review_due(lane, is_last_look))
		return rc;
	rc = review(lane, error);
	if (rc == 0)
		rc = get_waiting(lane, options, batch, error);
	return rc == QD_RC_NO_MSG_AVAILABLE ? get_new(lane, options, 0, batch, error) : rc;
}

static int get(struct qd_lane *lane, const struct qd_get_options *options, struct qd_batch *batch,
               struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(options->wait_ms);

	for (;;) {
		int64_t wait_ms = qd_deadline_left_ms(deadline);
		int rc = get_now(lane, options, wait_ms == 0, batch, error);

		if (rc != QD_RC_NO_MSG_AVAILABLE || wait_ms == 0)
			return rc;
		/* G1.  The caller may hold what the others wait for, and has signals to look at. */
		if (locked_count(lane->gate) > 0 || is_stalled(lane))
			return get_new(lane, options, qd_shorter_wait_ms(wait_ms, QD_GATE_RETRY_MS),
			               batch, error);
		if (lane->gate->totals.held > 0)
			wait_ms = qd_shorter_wait_ms(wait_ms, REVIEW_MS);
		rc = get_new(lane, options, wait_ms, batch, error);
		if (rc != QD_RC_NO_MSG_AVAILABLE)
			return rc;
	}
}

int qd_gate_get(struct qd_lane *lane, const struct qd_get_options *options, struct qd_batch *batch,
                struct qd_error *error)
{
	struct qd_gate *gate = lane->gate;
	int rc;

	if (!qd_gate_has_rules(&gate->rules))
		return qd_get_batch(lane->queue, options, batch, error);
	if (gate->seen_table[0] == '\0') {
		name_table("SEEN", qd_queue_name(lane->queue), gate->seen_table);
		name_table("TURN", qd_queue_name(lane->queue), gate->turn_table);
	}
	rc = settle_prepared(lane, error);
	if (rc == 0)
		rc = get(lane, options, batch, error);
	gate->totals.ran_dry = rc == QD_RC_NO_MSG_AVAILABLE;
	if (rc == 0)
		rc = qd_screen(lane, batch, error);
	if (rc != 0)
		*batch = (struct qd_batch){ 0 };
	return rc;
}

bool qd_gate_is_blocked(const struct qd_gate *gate)
{
	return locked_count(gate) > 0;
}
