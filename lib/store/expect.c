/*
 * expect.c - preconditions on names.
 *
 * A name is read when the expectation is made.  Under the lock it is then enough to see that its
 * version is still there and that nothing with the same hash has come since, which needs no I/O.
 */
#include "store/checksum.h"
#include "store/fetch.h"
#include "store/owners.h"
#include "store/unit.h"

#include <stdlib.h>

static int conflict(const struct qd_store_queue *queue, struct qd_error *error)
{
	return qd_fail(error, QD_RC_CONFLICT, "an entry on %s was changed by someone else",
	               queue->log.queue);
}

static int expect(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_bytes name,
                  uint64_t version, bool replaces, struct qd_error *error)
{
	struct qd_expectation expectation = { qd_wide_hash(name), version, 0, qd_key_hash(name),
		                              replaces };
	struct qd_store *store = unit->store;
	const struct qd_stored *found = NULL;
	int reason = store->scratch ? 0 : qd_store_batch_new(&store->scratch, error);
	struct qd_part *part;

	if (reason == 0)
		reason = qd_store_lookup(queue, name, store->scratch, &found, error);
	if (reason != 0)
		return reason;
	if ((found ? found->seq : 0) != version)
		return conflict(queue, error);
	expectation.next_seq = store->scratch->first_sight.next_seq;
	part = qd_part_of(unit, queue);
	if (part)
		qd_buffer_add(&part->expectations, &expectation, sizeof(expectation));
	if (!part || part->expectations.failed) {
		unit->is_spoilt = true;
		return qd_fail_memory(error);
	}
	unit->is_awaited |= replaces && found && found->envelope.persistent;
	return 0;
}

int qd_unit_expect(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_bytes name,
                   uint64_t version, struct qd_error *error)
{
	return expect(unit, queue, name, version, false, error);
}

int qd_unit_replace(struct qd_unit *unit, struct qd_store_queue *queue, struct qd_bytes name,
                    uint64_t version, const struct qd_stored *message, struct qd_error *error)
{
	struct qd_operation consume = { .kind = QD_OPERATION_CONSUME,
		                        .cause = QD_CAUSE_REPLACED,
		                        .first = version,
		                        .last = version };
	int reason = expect(unit, queue, name, version, true, error);
	struct qd_part *part = qd_part_find(unit, queue);
	struct qd_stored named;

	if (reason != 0)
		return reason;
	if (version != 0)
		qd_encoder_add_operation(&part->encoder, &consume);
	if (!message)
		return 0;
	named = *message;
	named.fields[QD_FIELD_NAME] = name;
	reason = qd_part_put(part, &named, error);
	unit->is_spoilt |= reason != 0;
	return reason;
}

int qd_store_name_is_held(struct qd_store_queue *queue, struct qd_bytes name, bool *is_held,
                          struct qd_error *error)
{
	int reason = qd_queue_enter(queue, error);

	if (reason != 0)
		return reason;
	*is_held = qd_name_is_held(&queue->index, qd_key_hash(name));
	return qd_queue_leave(queue, error);
}

static int compare(const void *first, const void *second)
{
	const struct qd_expectation *a = first;
	const struct qd_expectation *b = second;

	if (a->wide_hash != b->wide_hash)
		return a->wide_hash < b->wide_hash ? -1 : 1;
	return a->replaces - b->replaces;
}

int qd_expectations_check_alone(struct qd_part *part, struct qd_error *error)
{
	struct qd_expectation *all = QD_ITEMS(&part->expectations, struct qd_expectation);
	size_t count = QD_ITEM_COUNT(&part->expectations, struct qd_expectation);

	if (count > 1)
		qsort(all, count, sizeof(*all), compare);
	for (size_t i = 1; i < count; i++)
		if (all[i].replaces && compare(&all[i - 1], &all[i]) == 0 &&
		    all[i - 1].hash == all[i].hash)
			return qd_fail(error, QD_RC_USAGE,
			               "a unit of work changed the same entry on %s twice",
			               part->queue->log.queue);
	return 0;
}

static bool still_holds(struct qd_index *index, const struct qd_expectation *expectation)
{
	uint64_t major = qd_major_of_hash(QD_TABLE_KEYS + QD_FIELD_NAME, expectation->hash, 0);
	uint64_t newer = QD_MAX(expectation->next_seq, expectation->version + 1);
	struct qd_run run;

	if (qd_name_is_held(index, expectation->hash) ||
	    qd_runs_next_under(index, major, newer, &run))
		return false;
	return expectation->version == 0 ||
	       (qd_runs_find(index, expectation->version, &run) && run.state != QD_RUN_CLAIMED &&
	        run.state != QD_RUN_EXPIRED);
}

int qd_expectations_check(struct qd_part *part, struct qd_error *error)
{
	const struct qd_expectation *all = QD_ITEMS(&part->expectations, struct qd_expectation);

	for (size_t i = 0; i < QD_ITEM_COUNT(&part->expectations, struct qd_expectation); i++)
		if (!still_holds(&part->queue->index, &all[i]))
			return conflict(part->queue, error);
	return 0;
}
