/*
 * screen.c - decide what becomes of each message of a batch.
 *
 * A message meets the checks in turn, until one gives it another fate than admission.  A new rule
 * is one more check; one that only sets messages aside belongs first, where it takes no lock.
 *
 * S1  A message is admitted only by what was read while its id and its key were locked.
 * S2  Nothing but a duplicate is dropped.
 */
#include "gate/private.h"

#include "base/clock.h"
#include "base/each.h"
#include "base/os.h"
#include "schema/stamp.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define CAUSE_BYTES 256
#define CALM_MS 1000

enum fate {
	FATE_UNDECIDED,
	FATE_ADMITTED,
	FATE_DUPLICATE,
	FATE_SET_ASIDE,
	FATE_EARLY,
	FATE_LOCKED,
};

struct candidate {
	struct qd_lane *lane;
	const struct qd_message *message;
	enum fate fate;
	char cause[CAUSE_BYTES]; /* why it is set aside */

	struct qd_bytes id;
	struct qd_series *series;
	int64_t number;
};

typedef int check_function(struct candidate *candidate, struct qd_error *error);

/* These two return 0, for a check to return. */
static int decide(struct candidate *candidate, enum fate fate)
{
	candidate->fate = fate;
	return 0;
}

static int QD_PRINTF(2, 3) refuse(struct candidate *candidate, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(candidate->cause, sizeof(candidate->cause), format, arguments);
	va_end(arguments);
	return decide(candidate, FATE_SET_ASIDE);
}

/* For a failure to find what a rule asks for. */
static int refuse_if_bad(struct candidate *candidate, int rc, const struct qd_error *error)
{
	return rc == QD_RC_BAD_DATA ? refuse(candidate, "%s", error->text) : rc;
}

/* Whether a lock was refused. */
static bool is_in_other_hands(struct qd_gate *gate, int rc)
{
	gate->has_met_prepared |= rc == QD_RC_OUTCOME_PENDING;
	return rc == QD_RC_OBJECT_IN_USE || rc == QD_RC_OUTCOME_PENDING;
}

/* ---- Versions ---- */

static struct qd_bytes text_property(const struct qd_message *message, const char *name)
{
	const struct qd_property *property = qd_property_find(message->descriptor, name);
	bool is_text = property && property->type == QD_TYPE_STRING && property->bytes.length > 0;

	return is_text ? property->bytes : qd_bytes_of("");
}

static int check_version(struct candidate *candidate, struct qd_error *error)
{
	const struct qd_buffer *accepted = &candidate->lane->gate->rules.accepted;
	struct qd_version version;
	struct qd_bytes written;
	struct qd_bytes type;

	(void)error;
	if (accepted->length == 0)
		return 0;
	type = text_property(candidate->message, QD_EVENT_TYPE_PROPERTY);
	written = text_property(candidate->message, QD_EVENT_VERSION_PROPERTY);
	if (type.length == 0 || !qd_version_parse(written, &version))
		return refuse(candidate, "--accept finds no " QD_EVENT_TYPE_PROPERTY
		                         " and " QD_EVENT_VERSION_PROPERTY " in it");
	QD_EACH (const struct qd_schema_name, name, accepted)
		if (qd_bytes_equal(type, qd_bytes_of(name->type)) &&
		    (name->version.given == 0 || name->version.major == version.major))
			return 0;
	return refuse(candidate, "%.*s@%.*s is not accepted",
	              (int)QD_MIN(type.length, QD_EVENT_TYPE_MAX), (const char *)type.data,
	              (int)QD_MIN(written.length, QD_VERSION_TEXT_BYTES),
	              (const char *)written.data);
}

/* ---- Duplicates ---- */

static int check_id(struct candidate *candidate, struct qd_error *error)
{
	struct qd_lane *lane = candidate->lane;
	bool is_seen = false;
	int rc;

	if (!lane->gate->rules.id)
		return 0;
	rc = qd_gate_find_id(&lane->gate->rules, candidate->message, &candidate->id, error);
	if (rc != 0)
		return refuse_if_bad(candidate, rc, error);
	rc = qd_record_lock(lane->connection, lane->gate->seen_table, candidate->id, error);
	if (is_in_other_hands(lane->gate, rc))
		return decide(candidate, FATE_LOCKED);
	if (rc == 0) /* S1 */
		rc = qd_lane_has_seen(lane, candidate->id, &is_seen, error);
	return rc == 0 && is_seen ? decide(candidate, FATE_DUPLICATE) : rc;
}

/* ---- Order ---- */

static int check_number(struct candidate *candidate, struct qd_error *error)
{
	struct qd_gate *gate = candidate->lane->gate;
	int rc;

	if (!gate->rules.number)
		return 0;
	rc = qd_gate_find_turn(&gate->rules, candidate->message, &candidate->number, &gate->key,
	                       error);
	if (rc != 0)
		return refuse_if_bad(candidate, rc, error);
	candidate->series = qd_series_of(gate, qd_buffer_bytes(&gate->key));
	return candidate->series ? 0 : qd_fail_memory(error);
}

/* The clock may have been set back since. */
static int64_t arrival_ms(const struct qd_message *message)
{
	return QD_MIN(message->commit_time_ns / QD_NS_PER_MS, qd_now_ms());
}

static void report_gap(const struct candidate *candidate, int64_t waited_ms, const char *remark)
{
	struct qd_gate *gate = candidate->lane->gate;
	struct qd_series *series = candidate->series;
	const struct qd_gap gap = { series->key, candidate->number, series->next, waited_ms };

	qd_gap_report(&gap, qd_queue_name(candidate->lane->queue), remark, gate->note);
	gate->totals.gaps++;
	series->reported_gap = series->next;
}

/*
 * The unit owns the series, so the missing event is in nobody's hands.  A skip only moves the
 * position, so that it can be committed whatever becomes of the event behind it.
 */
static int judge_gap(struct candidate *candidate)
{
	const struct qd_gate_rules *rules = &candidate->lane->gate->rules;
	struct qd_series *series = candidate->series;
	int64_t since_ms = arrival_ms(candidate->message);
	int64_t waited_ms = qd_now_ms() - since_ms;

	if (waited_ms < rules->gap_ms)
		return decide(candidate, FATE_EARLY);
	if (rules->skips_gaps && series->queued_end <= series->next) {
		report_gap(candidate, waited_ms, "going on without it");
		series->next = candidate->number;
		candidate->lane->gate->review_deadline = 0; /* for the next gap may be as old */
	} else if (series->reported_gap != series->next) {
		report_gap(candidate, waited_ms,
		           rules->skips_gaps ? "an event in the gap is still on the queue"
		                             : "put that, or give --skip-gaps");
	}
	return decide(candidate, FATE_EARLY);
}

static int check_turn(struct candidate *candidate, struct qd_error *error)
{
	struct qd_lane *lane = candidate->lane;
	struct qd_series *series = candidate->series;
	bool is_suspect;
	int rc;

	if (!series)
		return 0;
	is_suspect = series->is_suspect;
	series->is_suspect = false;
	if (series->owner && (series->owner != lane || lane->takes_one_per_key))
		return decide(candidate, FATE_EARLY);
	rc = qd_lane_read_turn(lane, series, error);
	if (rc == 0 && (candidate->number == series->next || is_suspect))
		rc = qd_lane_own(lane, series, error); /* S1 */
	if (is_in_other_hands(lane->gate, rc))
		return decide(candidate,
		              candidate->number == series->next ? FATE_LOCKED : FATE_EARLY);
	if (rc != 0 || candidate->number == series->next)
		return rc;
	if (candidate->number < series->next) /* S2 */
		return refuse(candidate,
		              "number %" PRId64 " comes too late, for the next is %" PRId64,
		              candidate->number, series->next);
	return is_suspect ? judge_gap(candidate) : decide(candidate, FATE_EARLY);
}

/* ---- One message ---- */

static int hold(const struct candidate *candidate, size_t place, struct qd_error *error)
{
	const struct qd_message *message = candidate->message;
	const struct qd_held held = { candidate->number, message->seq, arrival_ms(message), place };

	if (candidate->series->calm_deadline == 0)
		candidate->series->calm_deadline = qd_deadline_after(CALM_MS);
	return qd_series_hold(candidate->lane->gate, candidate->series, held, error);
}

static int act(const struct candidate *candidate, size_t place, struct qd_error *error)
{
	const struct qd_message *message = candidate->message;
	const struct qd_admission admission = { .seq = message->seq,
		                                .series = candidate->series,
		                                .number = candidate->number };
	const struct qd_account account = { .reason = QD_RC_BAD_DATA, .cause = candidate->cause };
	struct qd_lane *lane = candidate->lane;
	int rc = 0;

	switch (candidate->fate) {
	case FATE_DUPLICATE:
		lane->duplicates++;
		return 0;
	case FATE_SET_ASIDE:
		return qd_lane_set_aside(lane, message, &account, error);
	case FATE_EARLY:
		return hold(candidate, place, error);
	case FATE_LOCKED:
		qd_buffer_add(&lane->gate->locked, &message->seq, sizeof(message->seq));
		return lane->gate->locked.failed ? qd_fail_memory(error) : 0;
	default:
		rc = qd_lane_admit(lane, admission, candidate->id, error);
		if (rc == 0)
			qd_buffer_add(&lane->messages, message, sizeof(*message));
		return rc;
	}
}

/* *advanced is the message's series if it was admitted, and else NULL. */
static int judge(struct qd_lane *lane, const struct qd_batch *batch, size_t place,
                 struct qd_series **advanced, struct qd_error *error)
{
	static check_function *const checks[] = { check_version, check_id, check_number,
		                                  check_turn };
	struct candidate candidate = { lane, &batch->messages[place], .fate = FATE_ADMITTED };
	int rc = 0;

	for (size_t i = 0; rc == 0 && candidate.fate == FATE_ADMITTED && i < QD_COUNT_OF(checks);
	     i++)
		rc = checks[i](&candidate, error);
	if (rc == 0)
		rc = act(&candidate, place, error);
	lane->fates.data[place] = (uint8_t)(rc == 0 ? candidate.fate : FATE_UNDECIDED);
	*advanced = candidate.fate == FATE_ADMITTED ? candidate.series : NULL;
	if (candidate.series && !*advanced)
		qd_series_let_go(lane->gate, candidate.series);
	return rc;
}

/* ---- The batch ---- */

/* Judges again the held events whose turn has come, as long as they are in this batch. */
static int follow_on(struct qd_lane *lane, const struct qd_batch *batch, struct qd_series *series,
                     struct qd_error *error)
{
	const struct qd_held *first;
	struct qd_series *ignored;
	int rc = 0;

	series->calm_deadline = qd_deadline_after(CALM_MS);
	while (rc == 0 && !lane->takes_one_per_key && (first = qd_series_first(series)) &&
	       first->number <= series->next && first->place < batch->count &&
	       batch->messages[first->place].seq == first->seq)
		rc = judge(lane, batch, qd_series_take_first(lane->gate, series).place, &ignored,
		           error);
	qd_series_ripen(lane->gate, series);
	return rc;
}

static int give_back_waiting(struct qd_lane *lane, const struct qd_batch *batch,
                             struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < batch->count; i++) {
		if (lane->fates.data[i] != FATE_EARLY && lane->fates.data[i] != FATE_LOCKED)
			continue;
		rc = qd_waiting_add(lane->gate, batch->messages[i].seq, error);
		if (rc == 0)
			rc = qd_release(lane->queue, &batch->messages[i], error);
	}
	return rc;
}

/* After a failure.  What the unit had before this batch may still be committed. */
static void give_back_all(struct qd_lane *lane, const struct qd_batch *batch)
{
	struct qd_batch admitted = { QD_ITEMS(&lane->messages, struct qd_message),
		                     QD_ITEM_COUNT(&lane->messages, struct qd_message) };
	struct qd_error ignored;

	for (; admitted.count > 0; admitted.count--)
		(void)qd_gate_withdraw(lane, &admitted, admitted.count - 1, &ignored);
	for (size_t i = 0; i < batch->count; i++)
		if (lane->fates.data[i] != FATE_DUPLICATE && lane->fates.data[i] != FATE_SET_ASIDE)
			lane->is_spoilt |=
				qd_release(lane->queue, &batch->messages[i], &ignored) != 0;
}

int qd_screen(struct qd_lane *lane, struct qd_batch *batch, struct qd_error *error)
{
	int rc = 0;

	lane->is_open = true;
	qd_buffer_clear(&lane->admissions);
	qd_buffer_clear(&lane->messages);
	qd_buffer_clear(&lane->fates);
	if (!qd_buffer_extend(&lane->fates, batch->count) ||
	    !qd_buffer_reserve(&lane->messages, batch->count * sizeof(*batch->messages))) {
		lane->is_spoilt = true;
		return qd_fail_memory(error);
	}
	memset(lane->fates.data, FATE_UNDECIDED, batch->count);
	for (size_t place = 0; rc == 0 && place < batch->count; place++) {
		struct qd_series *advanced;

		rc = judge(lane, batch, place, &advanced, error);
		if (rc == 0 && advanced)
			rc = follow_on(lane, batch, advanced, error);
	}
	if (rc != 0) {
		give_back_all(lane, batch);
		return rc;
	}
	rc = give_back_waiting(lane, batch, error);
	lane->is_spoilt |= rc != 0;
	*batch = (struct qd_batch){ QD_ITEMS(&lane->messages, struct qd_message),
		                    QD_ITEM_COUNT(&lane->messages, struct qd_message) };
	return rc;
}
