/*
 * unit.c - what a unit of work has been given, and the records that say so once it commits.
 *
 * A seen id is the key of an empty record that expires.  A series has a record under its key, whose
 * value is the next number, little-endian.
 *
 * U1  Records are written last, so that a message can be withdrawn until then.
 */
#include "gate/private.h"

#include "base/os.h"
#include "format/id.h"

#include <inttypes.h>
#include <search.h>

#define NAMED_MAX 20 /* of those that one unit sets aside */

/* ---- Reading the records ---- */

int qd_lane_has_seen(struct qd_lane *lane, struct qd_bytes id, bool *is_seen,
                     struct qd_error *error)
{
	const struct qd_event_id *own = qd_node_find(&lane->id_tree, id);
	struct qd_record record = { .key = id };
	int rc = own ? 0 : qd_record_read(lane->connection, lane->gate->seen_table, &record, error);

	*is_seen = own ? !own->is_withdrawn : record.version != 0;
	return rc;
}

int qd_lane_read_turn(struct qd_lane *lane, struct qd_series *series, struct qd_error *error)
{
	struct qd_record record = { .key = series->key };
	struct qd_scanner value;
	int rc;

	if (series->owner)
		return 0;
	rc = qd_record_read(lane->connection, lane->gate->turn_table, &record, error);
	if (rc != 0)
		return rc;
	value = qd_scanner_of(record.value.data, record.value.length);
	series->version = record.version;
	series->next = record.version != 0 ? (int64_t)qd_scan_le64(&value)
	                                   : lane->gate->rules.first_number;
	series->recorded_next = series->next;
	if (value.failed || series->next < 0)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "a position on %s is malformed",
		               qd_queue_name(lane->queue));
	return 0;
}

/* ---- Being given messages ---- */

int qd_lane_own(struct qd_lane *lane, struct qd_series *series, struct qd_error *error)
{
	int rc;

	if (series->owner == lane)
		return 0;
	if (!qd_buffer_reserve(&lane->series, sizeof(struct qd_series *)))
		return qd_fail_memory(error);
	rc = qd_record_lock(lane->connection, lane->gate->turn_table, series->key, error);
	if (rc == 0)
		rc = qd_lane_read_turn(lane, series, error);
	if (rc != 0)
		return rc;
	qd_buffer_add(&lane->series, &series, sizeof(struct qd_series *));
	qd_series_set_owner(lane->gate, series, lane);
	return 0;
}

int qd_lane_admit(struct qd_lane *lane, struct qd_admission admission, struct qd_bytes id,
                  struct qd_error *error)
{
	bool is_new;

	if (!qd_buffer_reserve(&lane->admissions, sizeof(admission)) ||
	    !qd_buffer_reserve(&lane->ids, sizeof(struct qd_event_id *)))
		return qd_fail_memory(error);
	if (id.length > 0) {
		admission.id = qd_node_of(&lane->id_tree, id, sizeof(*admission.id), &is_new);
		if (!admission.id)
			return qd_fail_memory(error);
		admission.id->is_withdrawn = false;
		if (is_new)
			qd_buffer_add(&lane->ids, &admission.id, sizeof(struct qd_event_id *));
	}
	if (admission.series)
		admission.series->next = admission.number + 1;
	qd_buffer_add(&lane->admissions, &admission, sizeof(admission));
	return 0;
}

/* ---- Giving them up ---- */

static void take_back(const struct qd_admission *admission)
{
	if (admission->id)
		admission->id->is_withdrawn = true;
	if (admission->series)
		admission->series->next = QD_MIN(admission->series->next, admission->number);
}

/* The batch may have lost messages since it was yielded, but has kept their order. */
static const struct qd_admission *find_from(const struct qd_admission *admission, uint64_t seq)
{
	while (admission->seq != seq)
		admission++;
	return admission;
}

int qd_gate_withdraw(struct qd_lane *lane, struct qd_batch *batch, size_t place,
                     struct qd_error *error)
{
	const struct qd_admission *admission = QD_ITEMS(&lane->admissions, struct qd_admission);
	const struct qd_series *series;
	size_t kept = place + 1;
	int rc = 0;

	if (lane->admissions.length == 0)
		return 0;
	admission = find_from(admission, batch->messages[place].seq);
	series = admission->series;
	take_back(admission);
	if (!series)
		return 0;
	for (size_t i = kept; rc == 0 && i < batch->count; i++) {
		admission = find_from(admission, batch->messages[i].seq);
		if (admission->series != series) {
			batch->messages[kept++] = batch->messages[i];
			continue;
		}
		take_back(admission);
		rc = qd_release(lane->queue, &batch->messages[i], error);
	}
	batch->count = kept;
	lane->is_spoilt |= rc != 0;
	return rc;
}

int qd_lane_set_aside(struct qd_lane *lane, const struct qd_message *message,
                      const struct qd_account *account, struct qd_error *error)
{
	char id[QD_ID_TEXT_BYTES];
	char fate[QD_ASIDE_TEXT_BYTES];
	int rc = qd_set_aside_with_account(lane->queue, message, account, error);

	if (rc != 0) {
		qd_error_prefix(error, "%.200s; ", account->cause);
		return rc;
	}
	lane->is_open = true;
	if (++lane->set_aside > NAMED_MAX)
		return 0;
	if (lane->gate->note_subject)
		qd_buffer_printf(&lane->notes, "%s: ", lane->gate->note_subject);
	qd_buffer_printf(&lane->notes, "message %" PRIu64 " (id %s): %s; %s%c", message->seq,
	                 qd_id_format(&message->msg_id, id), account->cause,
	                 qd_aside_format(lane->queue, fate), '\0');
	return 0;
}

int qd_gate_set_aside(struct qd_lane *lane, struct qd_batch *batch, size_t place,
                      const struct qd_account *account, struct qd_error *error)
{
	int rc = qd_gate_withdraw(lane, batch, place, error);

	return rc != 0 ? rc : qd_lane_set_aside(lane, &batch->messages[place], account, error);
}

/* ---- The end of the unit ---- */

static int record_turn(const struct qd_lane *lane, const struct qd_series *series,
                       struct qd_error *error)
{
	uint8_t next[sizeof(uint64_t)];
	const struct qd_record record = { .key = series->key,
		                          .value = { next, sizeof(next) },
		                          .version = series->version };

	if (series->next == series->recorded_next)
		return 0;
	qd_put_le64(next, (uint64_t)series->next);
	return qd_record_write(lane->connection, lane->gate->turn_table, &record, error);
}

/* U1 */
int qd_gate_record(struct qd_lane *lane, struct qd_error *error)
{
	struct qd_record seen = { 0 };
	int rc = 0;

	if (!lane->is_open)
		return 0;
	if (lane->is_spoilt)
		return qd_fail(error, QD_RC_BACKED_OUT, "the unit of work had already failed");
	seen.expires_ms = qd_now_ms() + lane->gate->rules.memory_ms;
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&lane->ids, struct qd_event_id *); i++) {
		const struct qd_event_id *id = QD_ITEMS(&lane->ids, struct qd_event_id *)[i];

		seen.key = id->key;
		if (!id->is_withdrawn)
			rc = qd_record_write(lane->connection, lane->gate->seen_table, &seen,
			                     error);
	}
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&lane->series, struct qd_series *); i++)
		rc = record_turn(lane, QD_ITEMS(&lane->series, struct qd_series *)[i], error);
	return rc;
}

static void tell_outcome(struct qd_lane *lane)
{
	struct qd_gate *gate = lane->gate;
	const char *notes;

	gate->totals.duplicates += lane->duplicates;
	gate->totals.set_aside += lane->set_aside;
	if (lane->set_aside > NAMED_MAX)
		qd_buffer_printf(&lane->notes, "%" PRIu64 " more were set aside with those%c",
		                 lane->set_aside - NAMED_MAX, '\0');
	notes = (const char *)lane->notes.data;
	for (size_t at = 0; !lane->notes.failed && at < lane->notes.length;
	     at += strlen(notes + at) + 1)
		gate->note(notes + at);
}

void qd_gate_end_unit(struct qd_lane *lane, bool committed)
{
	struct qd_gate *gate = lane->gate;

	if (!lane->is_open)
		return;
	if (committed)
		tell_outcome(lane);
	for (size_t i = 0; i < QD_ITEM_COUNT(&lane->series, struct qd_series *); i++) {
		struct qd_series *series = QD_ITEMS(&lane->series, struct qd_series *)[i];

		gate->has_news |= series->next != series->recorded_next;
		qd_series_set_owner(gate, series, NULL);
		qd_series_ripen(gate, series);
		qd_series_let_go(gate, series);
	}
	/* What was locked may have waited for this very unit. */
	if (lane->admissions.length > 0) {
		gate->retry_deadline = 0;
		gate->has_news = true;
	}
	tdestroy(lane->id_tree, qd_os_free);
	lane->id_tree = NULL;
	qd_buffer_clear(&lane->ids);
	qd_buffer_clear(&lane->series);
	qd_buffer_clear(&lane->admissions);
	qd_buffer_clear(&lane->notes);
	lane->duplicates = 0;
	lane->set_aside = 0;
	lane->is_open = false;
	lane->is_spoilt = false;
}

void qd_lane_free(struct qd_lane *lane)
{
	qd_gate_end_unit(lane, false);
	qd_buffer_free(&lane->ids);
	qd_buffer_free(&lane->series);
	qd_buffer_free(&lane->admissions);
	qd_buffer_free(&lane->notes);
	qd_buffer_free(&lane->messages);
	qd_buffer_free(&lane->fates);
}
