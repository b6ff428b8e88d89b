/* model.c - follow units of work from their first put to their effects on the messages. */
#include "model.h"

#include "base/bytes.h"
#include "trace.h"

#include <stddef.h>

static const char *const outcome_words[] = { "undecided", "committed", "backed out" };

struct model *model_new(void)
{
	struct model *model = must_allocate(sizeof(*model));

	model->oldest_unit = 1;
	return model;
}

struct model *model_copy(const struct model *model)
{
	struct model *copy = must_resize(NULL, sizeof(*copy));

	memcpy(copy, model,
	       offsetof(struct model, units) + (model->unit_count + 1) * sizeof(struct unit));
	memcpy(copy->messages, model->messages,
	       (model->message_count + 1) * sizeof(struct message));
	return copy;
}

unsigned model_new_unit(struct model *model)
{
	REQUIRE(model->unit_count < UNIT_MAX, "the model has no room for another unit");
	model->units[++model->unit_count] = (struct unit){ .began = NEVER, .ended = NEVER };
	return model->unit_count;
}

unsigned model_put(struct model *model, unsigned unit, const struct message *message)
{
	unsigned number = ++model->message_count;

	REQUIRE(number <= MESSAGE_MAX, "the model has no room for another message");
	model->messages[number] = *message;
	model->messages[number].putter = (uint16_t)unit;
	return number;
}

/* ---- Questions ---- */

static bool consumes(const struct model *model, unsigned unit, unsigned number)
{
	const struct message *message = &model->messages[number];

	return (message->holder == unit && !message->deferred) ||
	       model->units[unit].replaced == number;
}

enum certainty model_takes(const struct model *model, unsigned unit, unsigned number)
{
	const struct message *message = &model->messages[number];
	const struct unit *putter = &model->units[message->putter];
	const struct sweep *sweep = &model->units[unit].sweep;
	int64_t expires_ms = message->envelope.expires_ms;

	if (consumes(model, unit, number))
		return SURELY;
	if (sweep->kind == SWEEP_NONE || sweep->queue != message->queue || sweep->from == NEVER)
		return SURELY_NOT;

	/* A forced drop takes the puts of a prepared unit with it. */
	if (sweep->kind != SWEEP_CLEAR && putter->ended > sweep->from &&
	    (putter->was_prepared || unit_may_be_prepared(putter)))
		return PERHAPS;
	if (sweep->kind == SWEEP_DROP_EMPTY &&
	    (expires_ms == 0 || expires_ms > model->latest_wall_ms))
		return SURELY_NOT;
	if (putter->ended < sweep->from)
		return SURELY;
	return putter->began < sweep->until ? PERHAPS : SURELY_NOT;
}

enum certainty model_holds(const struct model *model, unsigned number, uint32_t since)
{
	const struct message *message = &model->messages[number];
	const struct unit *putter = &model->units[message->putter];

	if (putter->outcome == ABORTED || putter->began == NEVER)
		return SURELY_NOT;
	if (message->taker || message->lost)
		return message->changed < since ? SURELY_NOT : PERHAPS;
	if (putter->stage != STAGE_CONCLUDED || message->changed >= since || message->optional ||
	    (model->may_recover && !message->envelope.persistent))
		return PERHAPS;
	for (unsigned unit = model->oldest_unit; unit <= model->unit_count; unit++)
		if (model->units[unit].stage != STAGE_CONCLUDED && model_takes(model, unit, number))
			return PERHAPS;
	return SURELY;
}

/* ---- Conclusions ---- */

void model_return_deferred(struct message *message)
{
	message->mark = message->holder;
	message->envelope.not_before_ms = message->deferred_to_ms;
	message->least_backouts = (uint16_t)(message->least_backouts + message->deferral_counts);
}

static void take(struct model *model, unsigned unit, unsigned number)
{
	struct message *message = &model->messages[number];
	bool was_consumed = message->taker && model->units[message->taker].sweep.kind == SWEEP_NONE;

	REQUIRE(!was_consumed || !consumes(model, unit, number),
	        "promise 3: m%u was consumed by u%u and again by u%u", number, message->taker,
	        unit);
	if (!message->taker)
		message->taker = (uint16_t)unit;
}

static void conclude_message(struct model *model, unsigned unit, unsigned number)
{
	struct message *message = &model->messages[number];
	enum certainty takes = model_takes(model, unit, number);
	bool was_gone = message->taker || message->lost;

	if (!takes && message->putter != unit && message->holder != unit)
		return;
	if (model->units[unit].outcome == COMMITTED) {
		if (takes == SURELY)
			take(model, unit, number);
		else if (takes == PERHAPS)
			message->optional = true;
		else if (message->holder == unit)
			model_return_deferred(message);
	}
	if (message->holder == unit)
		message->holder = 0;
	if (!was_gone)
		message->changed = model->tick;
}

/* A unit commits only if, at some moment during the commit, its precondition may have held. */
static void check_precondition(const struct model *model, unsigned number)
{
	const struct unit *unit = &model->units[number];

	if (unit->expected_name == 0 || unit->was_prepared)
		return;
	REQUIRE(!unit->expected || model_holds(model, unit->expected, unit->began),
	        "u%u committed although m%u, which it expected, was gone", number, unit->expected);
	for (unsigned other = 1; !unit->expected && other <= model->message_count; other++)
		REQUIRE(model->messages[other].keys[QD_FIELD_NAME] != unit->expected_name ||
		                model->messages[other].changed > unit->ended ||
		                model_holds(model, other, unit->began) != SURELY,
		        "u%u committed although m%u had the name that it expected to be free",
		        number, other);
}

static void conclude_if_known(struct model *model, unsigned number)
{
	struct unit *unit = &model->units[number];

	if (unit->stage != STAGE_ENDED || unit->outcome == UNDECIDED)
		return;
	model_tick(model);
	if (unit->outcome == COMMITTED)
		check_precondition(model, number);
	for (unsigned message = 1; message <= model->message_count; message++)
		conclude_message(model, number, message);
	unit->stage = STAGE_CONCLUDED;
	while (model->oldest_unit <= model->unit_count &&
	       model->units[model->oldest_unit].stage == STAGE_CONCLUDED)
		model->oldest_unit++;
}

void model_decide(struct model *model, unsigned number, enum outcome outcome, const char *evidence)
{
	struct unit *unit = &model->units[number];

	if (unit->outcome == outcome)
		return;
	REQUIRE(unit->outcome == UNDECIDED, "promise 2: u%u was %s, yet %s", number,
	        outcome_words[unit->outcome], evidence);
	REQUIRE(outcome == ABORTED || unit->began != NEVER,
	        "promise 1: nobody has asked to commit u%u, yet %s", number, evidence);
	REQUIRE(outcome == COMMITTED || !(unit->was_prepared && unit->verdict),
	        "promise 2: u%u was prepared and is to commit, yet %s", number, evidence);
	TRACE("model: u%u is %s, since %s", number, outcome_words[outcome], evidence);
	unit->outcome = outcome;
	conclude_if_known(model, number);
}

/* ---- Events ---- */

static void allow_backout(struct model *model, unsigned unit, bool to_all)
{
	for (unsigned number = 1; number <= model->message_count; number++) {
		struct message *message = &model->messages[number];

		if (message->holder == unit &&
		    (to_all || (message->deferred && message->deferral_counts)))
			message->most_backouts = (uint16_t)(message->least_backouts + 1);
	}
}

void model_begin_commit(struct model *model, unsigned number)
{
	struct unit *unit = &model->units[number];

	unit->stage = STAGE_ENDING;
	unit->began = model_tick(model);
	if (unit->sweep.kind >= SWEEP_DROP_EMPTY) {
		unit->sweep.from = unit->began;
		model->queues[unit->sweep.queue].may_be_dropped = true;
	}
	allow_backout(model, number, false);
}

void model_begin_back_out(struct model *model, unsigned unit, bool counts)
{
	model->units[unit].stage = STAGE_ENDING;
	model_decide(model, unit, ABORTED, "it was asked to back out");
	if (counts)
		allow_backout(model, unit, true);
}

void model_backed_out(struct model *model, unsigned unit, bool counted)
{
	for (unsigned number = 1; counted && number <= model->message_count; number++)
		if (model->messages[number].holder == unit)
			model->messages[number].least_backouts++;
	model_end(model, unit);
}

void model_begin_resolve(struct model *model, unsigned number)
{
	struct unit *unit = &model->units[number];

	if (unit->stage != STAGE_PREPARED)
		return;
	unit->stage = STAGE_RESOLVING;
	if (unit->verdict)
		unit->began = model_tick(model);
	else
		model_decide(model, number, ABORTED, "that is the verdict");
	allow_backout(model, number, !unit->verdict);
}

void model_end(struct model *model, unsigned number)
{
	struct unit *unit = &model->units[number];

	if (unit->stage >= STAGE_ENDED)
		return;
	unit->stage = STAGE_ENDED;
	unit->ended = model_tick(model);
	unit->sweep.until = QD_MIN(unit->sweep.until, unit->ended);
	conclude_if_known(model, number);
}

void model_abandon(struct model *model, unsigned number, bool killed)
{
	struct unit *unit = &model->units[number];

	for (unsigned i = 1; killed && i <= model->message_count; i++) {
		struct message *message = &model->messages[i];

		message->orphaned |= message->holder == number || model_takes(model, number, i);
		if (message->holder == number && message->counts_death && unit->stage == STAGE_OPEN)
			message->owes_backout = true;
	}
	if (unit_may_be_prepared(unit))
		return;
	if (unit->stage == STAGE_OPEN)
		model_decide(model, number, ABORTED, "its connection is gone");
	model_end(model, number);
}

/* It is created with the first queue in it, which is older than any drop. */
void model_store_created(struct model *model)
{
	model->store_exists = true;
	model->queues[0].last_found = QD_MAX(model->queues[0].last_found, 1);
}

static void stop(struct model *model, struct activity *activity)
{
	if (activity->running > 0)
		*activity = (struct activity){ 0, model_tick(model) };
}

void model_power_cut(struct model *model)
{
	for (unsigned unit = model->oldest_unit; unit <= model->unit_count; unit++)
		model_abandon(model, unit, false);
	for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
		stop(model, &model->queues[queue].claiming);
		stop(model, &model->queues[queue].creating);
	}
	for (unsigned number = 1; number <= model->message_count; number++) {
		struct message *message = &model->messages[number];
		const struct unit *putter = &model->units[message->putter];

		message->owes_backout = false;
		message->orphaned = false;
		if (message->envelope.persistent || message->lost)
			continue;

		/* A prepared unit's puts only reach their queues when it commits. */
		if (unit_may_be_prepared(putter)) {
			message->optional |= putter->stage == STAGE_RESOLVING;
		} else {
			message->lost = true;
			message->changed = model->tick;
		}
	}
	model->shaken = false;
	model->may_recover = false;
}
