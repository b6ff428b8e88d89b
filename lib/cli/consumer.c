/*
 * consumer.c - the one loop that reads a queue under the selection and stopping options.
 *
 * C1  A unit is committed only after the tool has settled it.
 * C2  No message is held through a wait for others, unless the unit spans the whole run.
 * C3  When a signal or the queue ends a run of batches, what was handled is still committed, or it
 *     would be delivered twice.
 * C4  No limit ends a unit inside a group, and a unit that ends there anyway is backed out.
 */
#include "cli/consumer.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "base/os.h"
#include "base/pacer.h"
#include "cli/accepting.h"
#include "format/selector.h"

#include <inttypes.h>

/* Large enough to hide the syncs, small enough that a crash repeats little. */
#define UNIT_COUNT 32768
#define UNIT_BYTES (8 * QD_MIB)
#define UNIT_MS 1000
#define FETCH_COUNT 4096

struct unit {
	bool is_open;
	bool is_spoilt; /* a handler has failed */
	uint64_t count;
	uint64_t followers; /* those that went on with a group, which is blamed as one */
	uint64_t bytes;
	int64_t deadline;
};

struct run {
	struct qd_cli_consumer *consumer;
	enum qd_cli_span span;
	struct qd_pacer pacer;
	int64_t deadline;
	struct unit unit;
	uint64_t singles_left; /* of a failed unit that is being retried */
	uint64_t size_limit;   /* of the next unit, as a handler asked; 0: none */
	bool owes_pause;       /* for the rate; the last unit has ended to make way for it */
	bool is_dry;
	bool lost_work; /* a unit was backed out, and not retried */
	struct qd_error why_dry;
};

int qd_cli_consumer_open(struct qd_cli_consumer *consumer, const char *qmgr, const char *queue,
                         struct qd_error *error)
{
	unsigned flags = consumer->browses ? QD_OPEN_BROWSE : qd_cli_input_flag(consumer->stopping);
	int rc = qd_cli_connect(qmgr, QD_CONNECT_DEFER_TIDY, &consumer->connection, error);

	if (rc == 0)
		rc = qd_cli_single_run(consumer->stopping, consumer->connection, error);
	if (rc == 0)
		rc = qd_open(consumer->connection, queue, flags, &consumer->queue, error);
	if (rc != 0 || !consumer->selection)
		return rc;
	return qd_cli_declare_accepted(consumer->selection, consumer->connection,
	                               qd_queue_name(consumer->queue), error);
}

bool qd_cli_consumer_is_single(const struct qd_cli_consumer *consumer)
{
	return consumer->selection->limit == 1 || consumer->stopping->commit_every == 1;
}

/* ---- Limits ---- */

static uint64_t left_in_run(const struct run *run)
{
	uint64_t limit = run->consumer->selection->limit;

	return limit == 0 ? UINT64_MAX
	                  : limit - QD_MIN(limit, run->consumer->count + run->unit.count);
}

static bool is_sized_by_default(const struct run *run)
{
	return run->span == QD_SPAN_BATCHES && run->consumer->stopping->commit_every == 0;
}

static uint64_t left_in_unit(const struct run *run)
{
	const struct unit *unit = &run->unit;
	uint64_t size = run->singles_left > 0 ? 1 : run->consumer->stopping->commit_every;

	if (run->size_limit > 0)
		size = run->size_limit;
	if (size == 0 && run->span != QD_SPAN_BATCHES)
		return UINT64_MAX;
	if (size == 0) {
		if (unit->is_open &&
		    (unit->bytes >= UNIT_BYTES || qd_deadline_left_ms(unit->deadline) == 0))
			return 0;
		size = UNIT_COUNT;
	}
	return size - QD_MIN(size, unit->count);
}

static bool is_inside_group(const struct run *run)
{
	return run->consumer->queue && qd_group_is_under_way(run->consumer->queue);
}

static bool is_over(const struct run *run)
{
	return run->is_dry || run->consumer->stop || left_in_run(run) == 0 ||
	       qd_deadline_left_ms(run->deadline) == 0;
}

/* ---- Filling a unit ---- */

static int apply_both_filters(void *context, const struct qd_message *message, bool *accept,
                              struct qd_error *error)
{
	const struct qd_cli_consumer *consumer = context;
	int rc = qd_selector_match(consumer->selection->selector, message, accept, error);

	if (rc != 0 || !*accept)
		return rc;
	return consumer->options.filter(consumer->options.filter_context, message, accept, error);
}

static int fetch(struct run *run, uint64_t allowed, int64_t wait_ms, struct qd_batch *batch,
                 struct qd_error *error)
{
	struct qd_cli_consumer *consumer = run->consumer;
	struct qd_get_options options = consumer->options;
	uint64_t wanted = options.max_count > 0 ? options.max_count : FETCH_COUNT;

	qd_cli_selection_apply(consumer->selection, &options);
	if (consumer->options.filter && consumer->selection->selector) {
		options.filter = apply_both_filters;
		options.filter_context = consumer;
	}
	options.max_count = (size_t)QD_MIN(wanted, allowed);
	options.wait_ms = qd_shorter_wait_ms(wait_ms, qd_deadline_left_ms(run->deadline));
	if (!consumer->browses && (run->singles_left > 0 || qd_cli_consumer_is_single(consumer)))
		options.flags |= QD_GET_COUNT_DEATH;
	if (consumer->source)
		return consumer->source(consumer->source_context, &options, batch, error);
	if (consumer->browses)
		return qd_browse_batch(consumer->queue, &options, batch, error);
	return qd_gate_get(&consumer->lane, &options, batch, error);
}

static void open_unit(struct unit *unit)
{
	if (!unit->is_open)
		*unit = (struct unit){ .is_open = true, .deadline = qd_deadline_after(UNIT_MS) };
}

static int handle(struct run *run, struct qd_batch *batch, struct qd_error *error)
{
	struct qd_cli_consumer *consumer = run->consumer;
	struct unit *unit = &run->unit;
	int rc;

	open_unit(unit);
	/* The fetch may have waited, and the pacer must not take that time for credit. */
	(void)qd_pacer_allowance(&run->pacer, qd_os_monotonic_ns());
	rc = consumer->handlers->handle(consumer->context, batch, error);
	unit->is_spoilt = rc != 0;
	unit->count += batch->count;
	for (size_t i = 0; i < batch->count; i++)
		unit->bytes += batch->messages[i].body.length;
	qd_pacer_spend(&run->pacer, batch->count);
	if (consumer->done)
		qd_cli_progress(consumer->count + unit->count, consumer->selection->limit,
		                consumer->done);
	return rc;
}

/* So that a slow rate does not sleep only to find the queue dry. */
static bool is_known_dry(const struct qd_cli_consumer *consumer)
{
	struct qd_queue_status status;
	struct qd_error ignored;

	return !consumer->source && !consumer->browses && consumer->stopping->wait_ms == 0 &&
	       qd_inquire(consumer->queue, &status, &ignored) == 0 && status.ready == 0;
}

/* Sleeps until the rate allows more, unless the unit in hand is due to end before then. */
static int keep_pace(struct run *run, bool *ends_unit, struct qd_error *error)
{
	int64_t delay_ns = qd_pacer_delay_ns(&run->pacer, qd_os_monotonic_ns());
	int64_t delay_ms = (delay_ns + QD_NS_PER_MS - 1) / QD_NS_PER_MS;
	short happened;

	run->is_dry = is_known_dry(run->consumer);
	*ends_unit =
		run->unit.is_open && is_sized_by_default(run) &&
		(run->consumer->holds_lock || delay_ms >= qd_deadline_left_ms(run->unit.deadline));
	run->owes_pause = *ends_unit && run->consumer->holds_lock;
	if (run->is_dry || *ends_unit)
		return 0;
	delay_ms = qd_shorter_wait_ms(delay_ms, qd_deadline_left_ms(run->deadline));
	return qd_cli_wait(-1, 0, delay_ms, &happened, error);
}

/* After a get that found nothing: whether the gate may yet yield more, once the unit has ended. */
static bool gate_has_more(const struct run *run)
{
	const struct qd_cli_consumer *consumer = run->consumer;

	return qd_gate_is_blocked(&consumer->gate) ||
	       (run->unit.is_open && consumer->gate.totals.held > 0 &&
	        consumer->stopping->wait_ms == 0);
}

static int take_batch(struct run *run, uint64_t allowed, bool *ends_unit, struct qd_error *error)
{
	int64_t wait_ms = run->consumer->stopping->wait_ms;
	bool may_wait = !run->unit.is_open || run->span == QD_SPAN_WHOLE_RUN; /* C2 */
	bool must_wait = !run->unit.is_open && qd_gate_is_blocked(&run->consumer->gate);
	struct qd_batch batch;
	int rc = fetch(run, allowed,
	               must_wait  ? QD_GATE_RETRY_MS
	               : may_wait ? wait_ms
	                          : 0,
	               &batch, error);

	if (rc == 0 && batch.count == 0) {
		if (run->consumer->source)
			*ends_unit = is_sized_by_default(run);
		else
			open_unit(&run->unit);
		return 0;
	}
	if (rc == 0) {
		rc = handle(run, &batch, error);
		*ends_unit = run->consumer->commit_now;
		run->consumer->commit_now = false;
		return rc;
	}
	if (rc != QD_RC_NO_MSG_AVAILABLE)
		return rc;
	run->is_dry = (may_wait || wait_ms == 0) && !must_wait && !gate_has_more(run);
	run->why_dry = *error;
	*ends_unit = true;
	return 0;
}

/* C4 */
static int finish_group(struct run *run, struct qd_error *error)
{
	int rc = 0;

	while (rc == 0 && is_inside_group(run)) {
		uint64_t count_before = run->unit.count;
		struct qd_batch batch;

		rc = qd_cli_check_signal(error);
		if (rc == 0)
			rc = fetch(run, FETCH_COUNT, 0, &batch, error);
		if (rc == 0)
			rc = handle(run, &batch, error);
		run->unit.followers += run->unit.count - count_before;
	}
	if (rc == QD_RC_NO_MSG_AVAILABLE)
		rc = error->reason = QD_RC_INCOMPLETE_GROUP;
	run->unit.is_spoilt |= rc != 0;
	return rc;
}

static int fill_unit(struct run *run, struct qd_error *error)
{
	bool ends_unit = false;
	int rc = 0;

	while (rc == 0 && !ends_unit && !is_over(run)) {
		uint64_t allowed = qd_pacer_allowance(&run->pacer, qd_os_monotonic_ns());
		uint64_t in_run = left_in_run(run);
		uint64_t in_unit = left_in_unit(run);

		rc = qd_cli_check_signal(error);
		if (rc != 0 || in_unit == 0)
			break;
		if (allowed == 0 || run->owes_pause)
			rc = keep_pace(run, &ends_unit, error);
		else
			rc = take_batch(run, QD_MIN(allowed, QD_MIN(in_run, in_unit)), &ends_unit,
			                error);
		if (rc == 0)
			rc = finish_group(run, error);
	}
	return rc;
}

/* ---- Ending a unit ---- */

/* C1 */
static int commit_unit(struct run *run, struct qd_error *error)
{
	struct qd_cli_consumer *consumer = run->consumer;
	int rc = qd_gate_record(&consumer->lane, error);

	if (rc == 0 && consumer->handlers->settle)
		rc = consumer->handlers->settle(consumer->context, error);
	if (rc == 0 && consumer->commit)
		rc = consumer->commit(consumer->source_context, error);
	else if (rc == 0 && consumer->connection)
		rc = qd_commit(consumer->connection, error);
	if (rc != 0)
		return rc;
	qd_gate_end_unit(&consumer->lane, true);
	run->size_limit = 0;
	consumer->count += run->unit.count;
	consumer->bytes += run->unit.bytes;
	run->singles_left -= QD_MIN(run->singles_left, run->unit.count);
	return 0;
}

/* Returns 0 if the unit is to be retried, and else the failure that ended it. */
static int back_out_unit(struct run *run, int rc, struct qd_error *error)
{
	struct qd_cli_consumer *consumer = run->consumer;
	bool blames = consumer->blame && !consumer->browses;
	uint64_t count = run->unit.count - run->unit.followers;
	struct qd_error back_out_error;

	consumer->blame = false;
	if (consumer->handlers->abandon)
		consumer->handlers->abandon(consumer->context);
	if (consumer->connection &&
	    qd_back_out(consumer->connection, blames && count == 1 ? QD_BACK_OUT_COUNT : 0,
	                &back_out_error) != 0) {
		(void)qd_cli_report(&back_out_error);
		blames = false;
	}
	qd_gate_end_unit(&consumer->lane, false);
	run->size_limit = consumer->retry_size;
	consumer->retry_size = 0;
	if (run->size_limit > 0) {
		run->is_dry = false;
		return 0;
	}
	if (!blames || count < 2 || run->span == QD_SPAN_WHOLE_RUN) {
		run->lost_work = true;
		return rc;
	}
	qd_cli_note("%s; trying those %" PRIu64 " messages one at a time", error->text,
	            run->unit.count);
	run->singles_left = run->unit.count;
	run->is_dry = false;
	run->lost_work = qd_deadline_left_ms(run->deadline) == 0;
	return run->lost_work ? rc : 0;
}

/* rc is how the filling ended. */
static int end_unit(struct run *run, int rc, struct qd_error *error)
{
	bool commits = rc == 0 || (!run->unit.is_spoilt && run->span == QD_SPAN_BATCHES); /* C3 */
	struct qd_error commit_error;
	int commit_rc = commits ? commit_unit(run, &commit_error) : 0;

	if (commit_rc != 0) {
		*error = commit_error;
		rc = commit_rc;
	}
	if (!commits || commit_rc != 0)
		rc = back_out_unit(run, rc, error);
	run->unit = (struct unit){ 0 };
	return rc;
}

/* ---- The run ---- */

/* Every message has been dealt with, so a failure here is only worth a note. */
static void tidy(const struct qd_cli_consumer *consumer)
{
	struct qd_error error;

	if (consumer->browses || !consumer->queue ||
	    consumer->count + consumer->gate.totals.duplicates == 0)
		return;
	if (qd_tidy(consumer->queue, &error) != 0 && error.reason != QD_RC_INTERRUPTED)
		qd_cli_note("cannot give back the disk space of %s: %s",
		            qd_queue_name(consumer->queue), error.text);
}

static void add_outcome(const struct qd_cli_consumer *consumer, struct qd_error *error)
{
	if (!consumer->done || error->reason == QD_RC_CONNECTION_BROKEN)
		return;
	if (consumer->count > 0)
		qd_error_append(error, "; only %" PRIu64 " message%s %s %s", consumer->count,
		                qd_plural(consumer->count), consumer->count == 1 ? "was" : "were",
		                consumer->done);
	else
		qd_error_append(error, "; nothing was %s", consumer->done);
}

static int run_units(struct run *run, struct qd_error *error)
{
	struct qd_cli_consumer *consumer = run->consumer;
	int rc = 0;

	consumer->gate =
		(struct qd_gate){ .rules = consumer->selection->rules, .note = qd_cli_note_text };
	consumer->lane = (struct qd_lane){ .gate = &consumer->gate,
		                           .connection = consumer->connection,
		                           .queue = consumer->queue };
	while (rc == 0 && !is_over(run)) {
		rc = fill_unit(run, error);
		if (run->unit.is_open)
			rc = end_unit(run, rc, error);
	}
	qd_lane_free(&consumer->lane);
	qd_gate_free(&consumer->gate);
	return rc;
}

int qd_cli_consume(struct qd_cli_consumer *consumer, struct qd_error *error)
{
	const struct qd_cli_stopping *stopping = consumer->stopping;
	bool follows = stopping->wait_ms == QD_WAIT_FOREVER;
	struct run run = {
		.consumer = consumer,
		.span = follows || stopping->commit_every > 0 ? QD_SPAN_BATCHES : consumer->span,
		.pacer.rate = stopping->rate,
		.deadline = qd_deadline_after(stopping->max_time_ms > 0 ? stopping->max_time_ms
		                                                        : QD_WAIT_FOREVER),
		.why_dry = { QD_RC_NO_MSG_AVAILABLE, "no message is available" },
	};
	int rc = run_units(&run, error);

	if (rc == QD_RC_INTERRUPTED && follows && !run.lost_work)
		rc = 0;
	if (rc != 0) {
		add_outcome(consumer, error);
		return rc;
	}
	tidy(consumer);
	if (run.is_dry && consumer->queue)
		qd_cli_note_incomplete_groups(consumer->queue);
	if (consumer->selection->limit == 0 || consumer->count > 0 || consumer->stop)
		return 0;
	*error = run.why_dry;
	return QD_RC_NO_MSG_AVAILABLE;
}

void qd_cli_consumer_note_totals(const struct qd_cli_consumer *consumer)
{
	qd_cli_note("%" PRIu64 " message%s (%" PRIu64 " byte%s) %s", consumer->count,
	            qd_plural(consumer->count), consumer->bytes, qd_plural(consumer->bytes),
	            consumer->done ? consumer->done : "read");
}
