/* work.c - random units of work: a few steps, then a commit, a back-out, a prepare or a death. */
#include "client.h"

#include "base/bytes.h"

#define STEPS_MAX 3
#define PUTS_MAX 120 /* in one step, to one queue */
#define DELAY_MAX_MS 200

static struct unit *unit_of(const struct client *client)
{
	return &client->model->units[client->unit_number];
}

static int64_t choose_time_ms(struct client *client)
{
	return machine_wall_ms(machine) + random_below(client->random, DELAY_MAX_MS);
}

/* ---- Puts ---- */

static struct message choose_message(struct client *client, unsigned longest_body)
{
	const struct plan *plan = &client->world->plan;
	struct random *random = client->random;
	struct message message = {
		.envelope.persistent = !one_in(random, plan->odds_of_volatile),
		.envelope.priority =
			(uint8_t)(QD_PRIORITY_MAX - random_below(random, plan->priorities)),
		.body_length = random_below(random, longest_body + 1),
		.id_style = (uint8_t)random_between(random, ID_NONE, ID_SCATTERED),
	};

	if (message.body_length < sizeof(uint32_t))
		message.id_style = ID_COUNTED;
	if (one_in(random, plan->odds_of_timed))
		message.envelope.not_before_ms = choose_time_ms(client);
	if (one_in(random, plan->odds_of_timed))
		message.envelope.expires_ms = choose_time_ms(client);
	for (enum qd_field field = 0; field < QD_FIELD_NAME; field++)
		if (one_in(random, 3))
			message.keys[field] = (uint8_t)random_between(random, 1, KEY_COUNT);
	return message;
}

static void add_message(struct client *client, const struct message *message,
                        struct message_bytes *bytes)
{
	unsigned number = model_put(client->model, client->unit_number, message);

	SAY("puts m%u on %s: %u bytes, priority %u%s%s%s", number, queue_names[message->queue],
	    message->body_length, message->envelope.priority,
	    message->envelope.persistent ? "" : ", not persistent",
	    message->envelope.not_before_ms ? ", delayed" : "",
	    message->envelope.expires_ms ? ", expiring" : "");
	message_build(client->model, number, bytes);
}

static bool put_on(struct client *client, unsigned queue, unsigned count, unsigned longest_body)
{
	uint64_t max_depth = queue == LIMITED_QUEUE ? LIMITED_DEPTH : MESSAGE_MAX * 2;
	struct message message = choose_message(client, longest_body);
	bool varies = one_in(client->random, 2);
	struct message_bytes bytes;
	int reason;

	if (!client_open_queue(client, queue))
		return false;
	reason = qd_unit_reserve(client->unit, client->queues[queue],
	                         count + one_in(client->random, 8), max_depth, &client->error);
	if (!client_accepts(client, reason, queue == LIMITED_QUEUE ? QD_RC_Q_FULL : 0))
		return reason == QD_RC_Q_FULL;
	for (unsigned i = 0; i < count && reason == 0; i++) {
		if (varies)
			message = choose_message(client, longest_body);
		message.queue = (uint8_t)queue;
		add_message(client, &message, &bytes);
		reason = qd_unit_put(client->unit, client->queues[queue], &bytes.stored,
		                     &client->error);
	}
	return client_accepts(client, reason, 0);
}

/* To one queue, or fanned out to all; a few messages, or enough to spill. */
static bool put(struct client *client)
{
	const struct plan *plan = &client->world->plan;
	struct random *random = client->random;
	unsigned count = random_between(random, 1, 3);
	unsigned longest_body = one_in(random, 4) ? 1500 : 100;

	if (one_in(random, plan->odds_of_large)) {
		bool is_long = one_in(random, 2);

		count = is_long ? random_between(random, 10, PUTS_MAX) : count;
		longest_body = is_long ? 600 : BODY_MAX;
	}
	client->may_need_space = true;
	if (!one_in(random, 4))
		return put_on(client, random_below(random, plan->queues), count, longest_body);
	for (unsigned queue = 0; queue < plan->queues; queue++)
		if (!put_on(client, queue, count, longest_body))
			return false;
	return true;
}

/* ---- Gets ---- */

static bool defer(struct client *client, unsigned number)
{
	struct message *message = &client->model->messages[number];
	struct qd_fate fate = {
		.returns = true,
		.count_backout = one_in(client->random, 2),
		.not_before_ms = one_in(client->random, 2) ? choose_time_ms(client) : 0,
		.mark = client->unit_number,
	};

	SAY("defers m%u", number);
	message->deferred = true;
	message->deferral_counts = fate.count_backout;
	message->deferred_to_ms = fate.not_before_ms;
	client->may_need_space = true;
	return client_accepts(client,
	                      qd_unit_settle(client->unit, client->queues[message->queue],
	                                     message->seq, &fate, &client->error),
	                      0);
}

static bool release(struct client *client, unsigned number)
{
	struct message *message = &client->model->messages[number];
	int reason;

	SAY("releases m%u", number);
	client_begin_activity(client, &client->model->queues[message->queue].claiming);
	message->holder = 0;
	reason = qd_unit_release(client->unit, client->queues[message->queue], message->seq,
	                         &client->error);
	client_end_activity(client);
	return client_accepts(client, reason, 0);
}

static bool get(struct client *client)
{
	unsigned queue = client_choose_queue(client);
	struct qd_selection selection = client_choose_selection(client, queue);
	unsigned odds_of_return = one_in(client->random, 3) ? 3 : 0;
	const struct qd_stored *messages;
	size_t count;

	selection.count_death = one_in(client->random, 2);
	if (!client_open_queue(client, queue) || !client_fetch(client, queue, &selection, true))
		return false;
	messages = qd_store_batch_messages(client->batch, &count);
	for (size_t i = 0; i < count; i++) {
		unsigned number = message_number(&messages[i]);

		if (client->model->messages[number].holder != client->unit_number)
			return false;
		if (one_in(client->random, odds_of_return) &&
		    !(one_in(client->random, 3) ? release : defer)(client, number))
			return false;
	}
	return true;
}

/* ---- Names ---- */

static bool look_up(struct client *client, unsigned name, unsigned *number)
{
	struct qd_selection selection = { .scope = QD_FETCH_ALL, .max_count = 1 };
	struct sighting sighting = { KEYED_QUEUE, &selection, .since = model_tick(client->model) };
	const struct qd_stored *found;
	int reason;

	SAY("looks up name %u", name);
	selection.keys[QD_FIELD_NAME] = key_bytes(QD_FIELD_NAME, name);
	reason = qd_store_lookup(client->queues[KEYED_QUEUE], selection.keys[QD_FIELD_NAME],
	                         client->batch, &found, &client->error);
	if (!client_accepts(client, reason, 0))
		return false;
	model_see_batch(client->model, &sighting, found, found ? 1 : 0);
	*number = found ? message_number(found) : 0;
	return true;
}

/* Reads a name, then expects, removes or replaces what it found. */
static bool use_name(struct client *client)
{
	unsigned name = random_between(client->random, 1, KEY_COUNT);
	struct qd_bytes key = key_bytes(QD_FIELD_NAME, name);
	struct message message = choose_message(client, 200);
	bool puts = !one_in(client->random, 4);
	struct message_bytes bytes;
	uint64_t version;
	unsigned found;
	int reason;

	if (unit_of(client)->expected_name)
		return true;
	if (!client_open_queue(client, KEYED_QUEUE) || !look_up(client, name, &found))
		return false;
	if (found && client->model->messages[found].holder == client->unit_number)
		return true;
	version = found ? client->model->messages[found].seq : 0;
	unit_of(client)->expected_name = (uint8_t)name;
	unit_of(client)->expected = (uint16_t)found;
	client->may_need_space = true;
	if (one_in(client->random, 5)) {
		SAY("expects m%u", found);
		reason = qd_unit_expect(client->unit, client->queues[KEYED_QUEUE], key, version,
		                        &client->error);
		return client_accepts(client, reason, QD_RC_CONFLICT);
	}
	SAY("replaces m%u", found);
	unit_of(client)->replaced = (uint16_t)found;
	message.queue = KEYED_QUEUE;
	message.keys[QD_FIELD_NAME] = (uint8_t)name;
	message.envelope.not_before_ms = 0;
	message.envelope.expires_ms = 0;
	if (puts)
		add_message(client, &message, &bytes);
	reason = qd_unit_replace(client->unit, client->queues[KEYED_QUEUE], key, version,
	                         puts ? &bytes.stored : NULL, &client->error);
	return client_accepts(client, reason, QD_RC_CONFLICT);
}

/* ---- Clear and drop ---- */

static bool clear(struct client *client, unsigned queue)
{
	struct sweep *sweep = &unit_of(client)->sweep;
	int reason;

	SAY("clears %s", queue_names[queue]);
	*sweep = (struct sweep){ SWEEP_CLEAR, (uint8_t)queue, model_tick(client->model), NEVER };
	client_begin_activity(client, &client->model->queues[queue].claiming);
	reason = qd_unit_clear(client->unit, client->queues[queue], &client->error);
	client_end_activity(client);
	if (reason == 0)
		sweep->until = model_tick(client->model);
	return client_accepts(client, reason, QD_RC_OBJECT_IN_USE);
}

static bool drop(struct client *client, unsigned queue)
{
	unsigned flags = (one_in(client->random, 3) ? 0 : QD_DROP_PURGE) |
	                 (one_in(client->random, 2) ? 0 : QD_DROP_FORCE);

	SAY("drops %s with flags %u", queue_names[queue], flags);
	unit_of(client)->sweep =
		(struct sweep){ flags & QD_DROP_PURGE ? SWEEP_DROP : SWEEP_DROP_EMPTY,
		                (uint8_t)queue, NEVER, NEVER };
	return client_accepts(
		client, qd_unit_drop(client->unit, client->queues[queue], flags, &client->error),
		0);
}

/* As the queue manager does, it may change a record in the same unit. */
static bool sweep(struct client *client)
{
	unsigned queue = client_choose_queue(client);

	if (!client_open_queue(client, queue) ||
	    !(one_in(client->random, 2) ? clear : drop)(client, queue))
		return false;
	return queue == KEYED_QUEUE || one_in(client->random, 2) || use_name(client);
}

/* ---- Endings ---- */

static int excuse_for(const struct unit *unit, int reason)
{
	bool drops = unit->sweep.kind >= SWEEP_DROP_EMPTY;

	if (reason == QD_RC_CONFLICT)
		return unit->expected_name ? reason : 0;
	return drops && (reason == QD_RC_Q_NOT_EMPTY || reason == QD_RC_OBJECT_IN_USE) ? reason : 0;
}

static void commit(struct client *client)
{
	unsigned number = client->unit_number;
	int reason;

	SAY("commits u%u", number);
	model_begin_commit(client->model, number);
	reason = qd_unit_commit(client->unit, &client->error);
	if (client_accepts(client, reason, excuse_for(unit_of(client), reason))) {
		model_decide(client->model, number, COMMITTED, "its commit succeeded");
		unit_of(client)->acknowledged_ns = machine->monotonic_ns;
		client->world->totals->commits++;
	} else if (reason != QD_RC_CONNECTION_BROKEN) {
		model_decide(client->model, number, ABORTED, "its commit failed");
	}
	model_end(client->model, number);
}

static void back_out(struct client *client, bool counts)
{
	int reason;

	SAY("backs out u%u%s", client->unit_number, counts ? ", counting" : "");
	client->may_need_space |= counts;
	model_begin_back_out(client->model, client->unit_number, counts);
	reason = qd_unit_back_out(client->unit, counts, &client->error);
	model_backed_out(client->model, client->unit_number,
	                 client_accepts(client, reason, 0) && counts);
}

static void prepare(struct client *client)
{
	unsigned number = client->unit_number;
	struct unit *unit = unit_of(client);
	uint8_t note[sizeof(uint32_t)];
	struct qd_prepared prepared = { .note = { note, sizeof(note) } };
	uint32_t since = model_tick(client->model);
	int reason;

	SAY("prepares u%u", number);
	qd_put_le32(note, number);
	unit->stage = STAGE_PREPARING;
	unit->verdict = !one_in(client->random, 3);
	client->may_need_space = true;
	reason = qd_unit_prepare(client->unit, prepared.note, &prepared.id, &client->error);
	if (client_accepts(client, reason, excuse_for(unit, reason))) {
		model_see_prepared(client->model, &prepared, since);
		client->may_need_space = false;
		if (one_in(client->random, 3))
			client->must_reconnect = true;
		else
			client_resolve(client, number);
	} else if (reason != QD_RC_CONNECTION_BROKEN) {
		REQUIRE(!unit->was_prepared, "promise 2: u%u was listed, yet its prepare failed",
		        number);
		model_decide(client->model, number, ABORTED, "its prepare failed");
		model_end(client->model, number);
	}
}

static bool take_steps(struct client *client)
{
	static bool (*const steps[])(struct client *) = { put, put, put, get, get, get, use_name };
	struct random *random = client->random;

	if (one_in(random, client->world->plan.odds_of_sweep))
		return sweep(client);
	for (unsigned count = random_between(random, 1, STEPS_MAX); count > 0; count--) {
		bool has_room = client->model->message_count <
		                MESSAGE_MAX - client->world->plan.clients * PUTS_MAX * QUEUE_COUNT;

		if (!(has_room ? RANDOM_PICK(random, steps) : get)(client))
			return false;
		if (one_in(random, 4))
			qd_os_sleep(random_below(random, 2000) * QD_NS_PER_US);
	}
	return true;
}

void client_work(struct client *client)
{
	const struct plan *plan = &client->world->plan;
	struct random *random = client->random;

	client->unit_number = model_new_unit(client->model);
	SAY("starts u%u", client->unit_number);
	if (!take_steps(client))
		back_out(client, false);
	else if (plan->odds.of_kill && one_in(random, 20))
		process_die();
	else if (one_in(random, 8))
		back_out(client, unit_of(client)->sweep.kind == SWEEP_NONE && one_in(random, 2));
	else if (unit_of(client)->sweep.kind == SWEEP_NONE && one_in(random, plan->odds_of_prepare))
		prepare(client);
	else
		commit(client);
	client->unit_number = 0;
}
