/* evidence.c - hold what the store shows against the model, and learn from it. */
#include "model.h"

#include "base/bytes.h"
#include "trace.h"

#include <inttypes.h>
#include <stdio.h>

#define EVIDENCE_BYTES 64

static void decide_by(struct model *model, unsigned unit, enum outcome outcome, unsigned number,
                      const char *fact)
{
	char evidence[EVIDENCE_BYTES];

	if (model->units[unit].outcome == outcome)
		return;
	snprintf(evidence, sizeof(evidence), "m%u %s", number, fact);
	model_decide(model, unit, outcome, evidence);
}

/* ---- One message ---- */

static void check_not_gone(const struct model *model, const struct sighting *sighting,
                           unsigned number)
{
	const struct message *message = &model->messages[number];
	bool was_dropped = model->units[message->taker].sweep.kind >= SWEEP_DROP_EMPTY;

	/* A browse, or a claim that a forced drop overtook, may show what has only just gone. */
	if (message->changed > sighting->since && (!sighting->claimer || was_dropped))
		return;
	REQUIRE(!message->taker, "promise 3: m%u is back after u%u removed it", number,
	        message->taker);
	REQUIRE(!message->lost, "m%u is back after it was gone", number);
}

static bool has_claimed(const struct model *model, unsigned unit, unsigned number, uint32_t since)
{
	const struct unit *rival = &model->units[unit];

	if (model->messages[number].holder == unit)
		return true;
	return model_takes(model, unit, number) == SURELY &&
	       (rival->ended < since || (rival->sweep.kind == SWEEP_CLEAR &&
	                                 rival->sweep.until < since && rival->replaced != number));
}

/* The message is free, so whoever had claimed it has let go, and how tells their outcome. */
static void judge_rivals(struct model *model, const struct sighting *sighting, unsigned number,
                         const struct qd_stored *stored)
{
	struct message *message = &model->messages[number];

	for (unsigned unit = model->oldest_unit; unit <= model->unit_count; unit++) {
		enum stage stage = model->units[unit].stage;
		bool was_deferred =
			message->holder == unit && message->deferred && stored->mark == unit;

		if (stage == STAGE_CONCLUDED ||
		    !has_claimed(model, unit, number, sighting->since) ||
		    (!sighting->claimer && unit_may_be_prepared(&model->units[unit])))
			continue;
		REQUIRE(stage != STAGE_PREPARED && stage != STAGE_OPEN,
		        "promise 3: m%u was claimed while u%u held it", number, unit);
		decide_by(model, unit, was_deferred ? COMMITTED : ABORTED, number,
		          was_deferred ? "bears its mark" : "is free again");
		if (was_deferred && message->holder == unit)
			model_return_deferred(message);
		if (stage == STAGE_RESOLVING) {
			message->holder = 0;
			model_end(model, unit);
		}
	}
}

static void check_returns(struct model *model, unsigned number, const struct qd_stored *stored)
{
	struct message *message = &model->messages[number];
	unsigned least =
		message->least_backouts + (message->owes_backout && !model->shaken ? 1U : 0U);

	REQUIRE(stored->mark == message->mark, "promise 1: m%u has the mark %u, not %u", number,
	        stored->mark, message->mark);
	REQUIRE(stored->backouts >= least && stored->backouts <= message->most_backouts,
	        "promise 1: m%u counts %u backouts, not %u to %u", number, stored->backouts, least,
	        message->most_backouts);
	message->least_backouts = (uint16_t)stored->backouts;
	message->owes_backout = false;
}

static void claim(struct model *model, const struct sighting *sighting, struct message *message)
{
	message->holder = (uint16_t)sighting->claimer;
	message->deferred = false;
	message->orphaned = false;
	message->counts_death = sighting->selection->count_death;
	message->most_backouts = (uint16_t)(message->least_backouts + message->counts_death);
	if (!message->taker)
		message->changed = model_tick(model);
}

unsigned model_see(struct model *model, const struct sighting *sighting,
                   const struct qd_stored *stored)
{
	unsigned number = message_identify(model, sighting->queue, stored);
	struct message *message = &model->messages[number];

	if (!sighting->at_rest)
		TRACE("model: sees m%u at seq %" PRIu64, number, stored->seq);
	decide_by(model, message->putter, COMMITTED, number, "was seen");
	check_not_gone(model, sighting, number);
	REQUIRE(message->seq == 0 || message->seq == stored->seq,
	        "m%u has moved from seq %" PRIu64 " to %" PRIu64, number, message->seq,
	        stored->seq);
	message->seq = stored->seq;
	if ((sighting->claimer || sighting->at_rest) && !message->taker) {
		judge_rivals(model, sighting, number, stored);
		check_returns(model, number, stored);
	}
	if (sighting->claimer)
		claim(model, sighting, message);
	return number;
}

/* ---- A batch ---- */

void model_check_order(const struct model *model, unsigned first, unsigned second)
{
	const struct message *earlier = &model->messages[first];
	const struct message *later = &model->messages[second];
	bool in_order =
		earlier->putter == later->putter
			? first < second
			: model->units[earlier->putter].began < model->units[later->putter].ended;

	REQUIRE(in_order && earlier->seq < later->seq, "m%u came before m%u, against commit order",
	        first, second);
}

static bool is_selected(const struct model *model, const struct qd_selection *selection,
                        unsigned number)
{
	const struct message *message = &model->messages[number];
	struct qd_id id = message_id(model, number);

	for (enum qd_field field = 0; field < QD_KEY_FIELD_COUNT; field++)
		if (selection->keys[field].length > 0 &&
		    !qd_bytes_equal(selection->keys[field], key_bytes(field, message->keys[field])))
			return false;
	return (!qd_id_is_set(&selection->id) || qd_id_equal(&selection->id, &id)) &&
	       (!selection->filter || number % 2 == 0);
}

/* By the clock.  Setting it back revives nothing, and lengthens no delay. */
static enum certainty is_in_scope(const struct model *model, const struct sighting *sighting,
                                  const struct message *message)
{
	int64_t earliest_ms = model->clock_jumped > sighting->since ? 0 : sighting->since_wall_ms;
	int64_t expires_ms =
		message->envelope.expires_ms ? message->envelope.expires_ms : INT64_MAX;
	int64_t due_ms = message->envelope.not_before_ms;
	enum certainty expired = (expires_ms <= model->latest_wall_ms) + (expires_ms < earliest_ms);
	enum certainty due =
		(due_ms <= model->latest_wall_ms + model->set_back_ms) + (due_ms <= earliest_ms);

	if (sighting->selection->scope == QD_FETCH_EXPIRED)
		return expired;

	/* A message does not expire while it is claimed. */
	if (sighting->selection->scope == QD_FETCH_ALL)
		return expired && (message->holder || !sighting->at_rest) ? PERHAPS
		                                                          : SURELY - expired;

	/* A browse cannot tell whether a deferral took effect before it or after. */
	if (!sighting->claimer && (message->holder || message->changed > sighting->since))
		due = PERHAPS;
	return QD_MIN(SURELY - expired, due);
}

static unsigned rank_of(const struct sighting *sighting, const struct message *message)
{
	return sighting->selection->scope == QD_FETCH_READY ? message->envelope.priority : 0;
}

/* Whether a fetch that returned last must have come to message first. */
static bool comes_before(const struct model *model, const struct sighting *sighting,
                         const struct message *message, const struct message *last)
{
	if (sighting->selection->scope == QD_FETCH_EXPIRED)
		return false;
	if (rank_of(sighting, message) != rank_of(sighting, last))
		return rank_of(sighting, message) > rank_of(sighting, last);
	if (message->seq != 0)
		return message->seq < last->seq;
	if (message->putter == last->putter)
		return message < last;
	return model->units[message->putter].ended < model->units[last->putter].began;
}

static void check_none_passed_over(const struct model *model, const struct sighting *sighting,
                                   const bool *fetched, unsigned last)
{
	const struct activity *claiming = &model->queues[sighting->queue].claiming;

	if (claiming->running > 0 || claiming->last > sighting->since)
		return;
	for (unsigned number = 1; number <= model->message_count; number++) {
		const struct message *message = &model->messages[number];

		if (message->queue != sighting->queue || message->taker || message->holder ||
		    fetched[number] || model_holds(model, number, sighting->since) != SURELY)
			continue;

		/* Another connection may be taking it back just now, or a fault may have put that
		 * off. */
		if (message->orphaned && (!sighting->is_alone || model->shaken))
			continue;
		REQUIRE(is_in_scope(model, sighting, message) != SURELY ||
		                !is_selected(model, sighting->selection, number) ||
		                (last &&
		                 !comes_before(model, sighting, message, &model->messages[last])),
		        "promise 3: a fetch from %s passed over m%u", queue_names[sighting->queue],
		        number);
	}
}

void model_see_batch(struct model *model, const struct sighting *sighting,
                     const struct qd_stored *messages, size_t count)
{
	const struct qd_selection *selection = sighting->selection;
	bool fetched[MESSAGE_MAX + 1] = { false };
	unsigned last = 0;

	REQUIRE(count <= selection->max_count, "a fetch returned more than was asked for");
	for (size_t i = 0; i < count; i++) {
		unsigned number = model_see(model, sighting, &messages[i]);
		const struct message *message = &model->messages[number];
		unsigned last_rank =
			last ? rank_of(sighting, &model->messages[last]) : QD_PRIORITY_MAX;

		REQUIRE(!fetched[number], "promise 3: m%u is twice in one batch", number);
		REQUIRE(is_selected(model, selection, number), "m%u was not asked for", number);
		REQUIRE(is_in_scope(model, sighting, message), "m%u was served at the wrong time",
		        number);
		REQUIRE(rank_of(sighting, message) <= last_rank, "m%u came after a lower priority",
		        number);
		if (last && rank_of(sighting, message) == last_rank &&
		    selection->scope != QD_FETCH_EXPIRED)
			model_check_order(model, last, number);
		fetched[number] = true;
		last = number;
	}
	if (!selection->cursor)
		check_none_passed_over(model, sighting, fetched, last);
}

void model_see_depth(const struct model *model, unsigned queue, uint64_t depth, uint32_t since)
{
	uint64_t counts[SURELY + 1] = { 0 };

	for (unsigned number = 1; number <= model->message_count; number++)
		if (model->messages[number].queue == queue)
			counts[model_holds(model, number, since)]++;
	REQUIRE(depth >= counts[SURELY] && depth <= counts[SURELY] + counts[PERHAPS],
	        "%s has depth %" PRIu64 ", not %" PRIu64 " to %" PRIu64, queue_names[queue], depth,
	        counts[SURELY], counts[SURELY] + counts[PERHAPS]);
}

/* ---- Prepared units ---- */

unsigned model_see_prepared(struct model *model, const struct qd_prepared *prepared, uint32_t since)
{
	unsigned number =
		prepared->note.length == sizeof(uint32_t) ? qd_get_le32(prepared->note.data) : 0;
	struct unit *unit = &model->units[number <= model->unit_count ? number : 0];

	REQUIRE(unit != model->units, "promise 4: a prepared unit has a note that nobody wrote");
	REQUIRE(unit_may_be_prepared(unit) || (unit->was_prepared && unit->ended > since),
	        "promise 2: u%u is listed as prepared, but it has ended", number);
	REQUIRE(unit->was_prepared || unit->outcome == UNDECIDED,
	        "promise 2: u%u is prepared, but it has given up its claims", number);
	for (unsigned other = 1; other <= model->unit_count; other++)
		REQUIRE(!model->units[other].was_prepared || (model->units[other].prepared_id ==
		                                              prepared->id) == (other == number),
		        "u%u is prepared under the wrong id, or one that has been used before",
		        number);
	if (unit->stage == STAGE_PREPARING)
		unit->stage = STAGE_PREPARED;
	unit->was_prepared = true;
	unit->prepared_id = prepared->id;
	return number;
}

void model_reconcile_prepared(struct model *model, const bool listed[UNIT_MAX + 1])
{
	for (unsigned number = model->oldest_unit; number <= model->unit_count; number++) {
		const struct unit *unit = &model->units[number];

		if (!unit_may_be_prepared(unit))
			continue;
		if (listed[number]) {
			REQUIRE(unit->outcome != COMMITTED,
			        "promise 2: u%u was seen to commit, yet it is still prepared",
			        number);
			continue;
		}
		REQUIRE(unit->stage != STAGE_PREPARED, "promise 1: the prepared u%u is lost",
		        number);
		model_decide(model, number,
		             unit->was_prepared && unit->verdict ? COMMITTED : ABORTED,
		             "it is not listed as prepared");
		model_end(model, number);
	}
}

/* ---- What is missing ---- */

static bool is_in_doubt(const struct unit *unit)
{
	return unit->stage == STAGE_ENDED;
}

/* Draws one conclusion from a message's absence, if it can.  With guess, any explanation will do.
 */
static bool explain_absence(struct model *model, unsigned number, bool guess)
{
	const struct message *message = &model->messages[number];
	const struct unit *putter = &model->units[message->putter];
	unsigned suspect = 0;
	unsigned suspect_count = 0;

	if (message->taker || message->lost || message->optional || putter->outcome == ABORTED ||
	    unit_may_be_prepared(putter) || model->queues[message->queue].damaged ||
	    (model->may_recover && !message->envelope.persistent))
		return false;
	for (unsigned unit = model->oldest_unit; unit <= model->unit_count; unit++) {
		if (is_in_doubt(&model->units[unit]) && model_takes(model, unit, number)) {
			if (!suspect || model->units[unit].sweep.kind == SWEEP_NONE)
				suspect = unit;
			suspect_count++;
		}
	}
	if (suspect_count == 0) {
		REQUIRE(is_in_doubt(putter), "promise 1: m%u, which u%u put on %s, is lost", number,
		        message->putter, queue_names[message->queue]);
		decide_by(model, message->putter, ABORTED, number, "is missing");
		return true;
	}
	if (is_in_doubt(putter) || (suspect_count > 1 && !guess))
		return false;
	model->units[suspect].is_guessed = suspect_count > 1;
	decide_by(model, suspect, COMMITTED, number, "is gone");
	return true;
}

static bool explain_an_absence(struct model *model, const bool *present, bool guess)
{
	for (unsigned number = 1; number <= model->message_count; number++)
		if (!present[number] && explain_absence(model, number, guess))
			return true;
	return false;
}

static bool abort_a_unit_in_doubt(struct model *model)
{
	for (unsigned unit = model->oldest_unit; unit <= model->unit_count; unit++) {
		if (!is_in_doubt(&model->units[unit]))
			continue;

		/* A drop's only trace may be in puts that are still prepared. */
		for (unsigned number = 1; number <= model->message_count; number++)
			if (unit_may_be_prepared(&model->units[model->messages[number].putter]) &&
			    model_takes(model, unit, number))
				model->messages[number].optional = true;
		model->units[unit].is_guessed = true;
		model_decide(model, unit, ABORTED, "it left no trace");
		return true;
	}
	return false;
}

/* A unit in doubt did not commit if another has since consumed one of its messages. */
static void abort_the_overtaken(struct model *model)
{
	for (unsigned number = 1; number <= model->message_count; number++) {
		unsigned taker = model->messages[number].taker;

		if (!taker || model->units[taker].sweep.kind != SWEEP_NONE)
			continue;
		for (unsigned unit = model->oldest_unit; unit <= model->unit_count; unit++)
			if (is_in_doubt(&model->units[unit]) &&
			    model->units[unit].sweep.kind == SWEEP_NONE &&
			    model_takes(model, unit, number))
				decide_by(model, unit, ABORTED, number, "went to another");
	}
}

void model_reconcile(struct model *model, const bool present[MESSAGE_MAX + 1])
{
	abort_the_overtaken(model);
	while (explain_an_absence(model, present, false) ||
	       explain_an_absence(model, present, true) || abort_a_unit_in_doubt(model))
		continue;
	for (unsigned number = 1; number <= model->message_count; number++) {
		struct message *message = &model->messages[number];

		if (unit_may_be_prepared(&model->units[message->putter]))
			continue;
		REQUIRE(!present[number] || !message->taker,
		        "promise 2: u%u committed, yet m%u is still there", message->taker, number);
		message->optional = false;
		message->orphaned = false;
		message->lost |= !present[number];
	}
	model->shaken = false;
	model->may_recover = false;
}

/* ---- History ---- */

void model_see_replayed(struct model *model, struct replay *replay, const struct qd_stored *stored)
{
	unsigned number = message_identify(model, replay->queue, stored);
	struct message *message = &model->messages[number];
	const struct unit *putter = &model->units[message->putter];

	REQUIRE(putter->outcome == COMMITTED || putter->is_guessed,
	        "promise 2: m%u is replayed, but was never committed", number);
	REQUIRE(message->seq == 0 || message->seq == stored->seq, "m%u is replayed at another seq",
	        number);
	message->seq = stored->seq;
	if (replay->last)
		model_check_order(model, replay->last, number);
	replay->last = number;
	replay->seen[number] = true;
}

void model_check_replay_is_whole(const struct model *model, const struct replay *replay)
{
	uint32_t dropped = 0;

	for (unsigned number = 1; number <= model->unit_count; number++) {
		const struct unit *unit = &model->units[number];

		if (unit->sweep.kind >= SWEEP_DROP_EMPTY && unit->sweep.queue == replay->queue &&
		    (unit->outcome == COMMITTED || unit->is_guessed))
			dropped = QD_MAX(dropped, unit->ended);
	}
	for (unsigned number = 1; number <= model->message_count; number++) {
		const struct message *message = &model->messages[number];
		const struct unit *putter = &model->units[message->putter];

		if (message->queue != replay->queue || !message->envelope.persistent ||
		    putter->outcome != COMMITTED || putter->is_guessed ||
		    (dropped && putter->was_prepared))
			continue;
		REQUIRE(replay->seen[number] || putter->began < dropped,
		        "promise 1: m%u is missing from the history of %s", number,
		        queue_names[replay->queue]);
	}
}
