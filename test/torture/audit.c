/* audit.c - read everything in a store at rest, and require that it is what the model says. */
#include "world.h"

#include "base/bytes.h"
#include "store/files.h"
#include "trace.h"

#define BATCH_COUNT 500

#define MUST(audit, call)                                                                          \
	REQUIRE((call) == 0, "promise 6: in an audit, %s failed: %s", #call, (audit)->error.text)

struct audit {
	struct world *world;
	struct model *model;
	struct qd_store *store;
	struct qd_store_batch *batch;
	struct qd_error error;
	uint32_t since;
	bool listed[UNIT_MAX + 1];
	bool present[MESSAGE_MAX + 1];
	struct qd_store_queue *queues[QUEUE_COUNT];
	struct qd_store_status statuses[QUEUE_COUNT];
};

/* Only the queue whose log was damaged on purpose may say so, and it must name itself. */
static bool is_sound(struct audit *audit, unsigned queue, int reason)
{
	if (reason == 0)
		return true;
	REQUIRE(reason == QD_RC_OBJECT_DAMAGED && audit->world->damaged_queue == queue_names[queue],
	        "promise 4: in an audit, %s failed with %d: %s", queue_names[queue], reason,
	        audit->error.text);
	REQUIRE(strstr(audit->error.text, queue_names[queue]),
	        "promise 4: a report of damage does not name the queue: %s", audit->error.text);
	TRACE("audit: %s", audit->error.text);
	audit->model->queues[queue].damaged = true;
	return false;
}

static int note_prepared(void *context, const struct qd_prepared *prepared, struct qd_error *error)
{
	struct audit *audit = context;
	unsigned unit = model_see_prepared(audit->model, prepared, audit->since);

	(void)error;
	TRACE("audit: u%u is prepared", unit);
	REQUIRE(prepared->in_doubt, "promise 6: u%u is left to a connection that is gone", unit);
	audit->listed[unit] = true;
	return 0;
}

static bool browse(struct audit *audit, unsigned queue, enum qd_fetch_scope scope, bool *found)
{
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = { scope, BATCH_COUNT, .cursor = &cursor };
	struct sighting sighting = { queue, &selection, .at_rest = true, .since = audit->since,
		                     .since_wall_ms = machine_wall_ms(machine) };

	for (;;) {
		int reason = qd_store_fetch(audit->queues[queue], NULL, &selection, audit->batch,
		                            &audit->error);
		const struct qd_stored *messages;
		size_t count;

		if (!is_sound(audit, queue, reason))
			return false;
		messages = qd_store_batch_messages(audit->batch, &count);
		if (count == 0)
			return true;
		world_heed(audit->world);
		model_see_batch(audit->model, &sighting, messages, count);
		for (size_t i = 0; i < count; i++)
			found[message_number(&messages[i])] = true;
	}
}

/* No fetch shows an expired message that a prepared unit holds; the depth must account for it. */
static void assume_hidden(struct audit *audit, unsigned queue, bool persistent)
{
	const struct model *model = audit->model;
	uint64_t shown = 0;

	for (unsigned number = 1; number <= model->message_count; number++)
		shown += model->messages[number].queue == queue && audit->present[number];
	for (unsigned number = 1;
	     number <= model->message_count && shown < audit->statuses[queue].depth; number++) {
		const struct message *message = &model->messages[number];

		if (message->queue == queue && !audit->present[number] &&
		    audit->listed[message->holder] && message->envelope.expires_ms != 0 &&
		    message->envelope.persistent == persistent &&
		    model_holds(model, number, NEVER)) {
			audit->present[number] = true;
			shown++;
		}
	}
}

static void read_queue(struct audit *audit, unsigned queue)
{
	struct qd_store_queue **handle = &audit->queues[queue];
	int reason =
		qd_store_queue_open(audit->store, queue_names[queue], false, handle, &audit->error);

	if (reason == QD_RC_UNKNOWN_OBJECT_NAME || !is_sound(audit, queue, reason)) {
		*handle = NULL;
		return;
	}
	if (is_sound(audit, queue,
	             qd_store_status(*handle, &audit->statuses[queue], &audit->error)) &&
	    browse(audit, queue, QD_FETCH_ALL, audit->present) &&
	    browse(audit, queue, QD_FETCH_EXPIRED, audit->present)) {
		assume_hidden(audit, queue, true);
		assume_hidden(audit, queue, false);
	}
}

static void check_existence(const struct audit *audit, unsigned queue)
{
	struct model *model = audit->model;
	const struct queue_model *known = &model->queues[queue];
	unsigned suspect = 0;
	unsigned suspect_count = 0;

	for (unsigned number = 1; known->may_be_dropped && number <= model->unit_count; number++) {
		const struct unit *unit = &model->units[number];

		if (unit->sweep.kind < SWEEP_DROP_EMPTY || unit->sweep.queue != queue)
			continue;
		if (audit->queues[queue] && unit->began > known->creating.last)
			model_decide(model, number, ABORTED, "the queue that it drops is there");
		/* Of two drops that may each have done it, an earlier audit could name neither. */
		if ((unit->outcome != ABORTED || unit->is_guessed) &&
		    unit->ended > known->last_found) {
			suspect = number;
			suspect_count++;
		}
	}
	if (audit->queues[queue] || known->last_found == 0)
		return;
	REQUIRE(suspect_count > 0, "promise 1: %s is lost", queue_names[queue]);
	if (suspect_count == 1 && !model->units[suspect].is_guessed)
		model_decide(model, suspect, COMMITTED, "the queue that it drops is gone");
}

static bool has_history(unsigned queue)
{
	const struct inode *all = disk_walk(machine->disk->root, STORE_PATH "/history");
	const struct inode *own =
		all ? disk_find(all, qd_file_name_of(queue_names[queue], "").text) : NULL;

	return own && own->cached.length > 0;
}

/* Replays all that the queue has had, from its kept logs and its live one. */
static void check_history(struct audit *audit, unsigned queue)
{
	const struct qd_history_policy *policy = &audit->world->plan.history;
	struct replay replay = { .queue = queue };
	struct qd_history_extent extent;
	const struct qd_stored *messages;
	struct qd_past *past;
	size_t count;

	REQUIRE(audit->queues[queue] || !has_history(queue),
	        "promise 2: %s was dropped, but not its history", queue_names[queue]);
	if (!audit->queues[queue] || !one_in(&audit->world->random, has_history(queue) ? 2 : 8))
		return;
	MUST(audit, qd_past_open(audit->queues[queue], &(struct qd_history_window){ 0 }, &past,
	                         &extent, &audit->error));
	do {
		MUST(audit, qd_past_read(past, 0, &messages, &count, &audit->error));
		for (size_t i = 0; i < count; i++)
			model_see_replayed(audit->model, &replay, &messages[i]);
	} while (count > 0);
	qd_past_close(past);
	REQUIRE(!extent.is_partial || policy->kind != QD_HISTORY_FOREVER || policy->max_bytes != 0,
	        "promise 1: a log is missing from the history of %s", queue_names[queue]);
	if (!extent.is_partial)
		model_check_replay_is_whole(audit->model, &replay);
}

/* Promise 6: the dead have left no claim, no reserved room and no role behind. */
static void check_status(const struct audit *audit, unsigned queue)
{
	const struct model *model = audit->model;
	const struct qd_store_status *status = &audit->statuses[queue];
	unsigned names[KEY_COUNT + 1] = { 0 };
	uint64_t depth = 0;
	uint64_t claims = 0;
	uint64_t puts = 0;

	for (unsigned number = 1; number <= model->message_count; number++) {
		const struct message *message = &model->messages[number];
		unsigned name = message->keys[QD_FIELD_NAME];

		if (message->queue != queue)
			continue;
		puts += audit->listed[message->putter];
		if (!audit->present[number])
			continue;
		depth++;
		claims += model_holds(model, number, NEVER) != SURELY || message->holder;
		REQUIRE(name == 0 || names[name] == 0, "m%u and m%u have one name", names[name],
		        number);
		names[name] = number;
	}
	REQUIRE(status->depth == depth, "%s claims a depth of %" PRIu64 ", but shows %" PRIu64,
	        queue_names[queue], status->depth, depth);
	REQUIRE(queue != LIMITED_QUEUE || depth <= LIMITED_DEPTH,
	        "a queue is past its maximum depth");
	REQUIRE(status->claimed == claims,
	        "promise 3: %s has %" PRIu64 " messages claimed, not %" PRIu64, queue_names[queue],
	        status->claimed, claims);
	REQUIRE(status->uncommitted_puts <= puts, "promise 6: %s keeps room for the dead",
	        queue_names[queue]);
	for (enum qd_role role = 0; role < QD_ROLE_COUNT; role++)
		REQUIRE(status->roles[role] == 0, "promise 6: %s has dead users",
		        queue_names[queue]);
}

/* The index must serve the right message first, and must equal one that is built afresh. */
static void check_index(struct audit *audit, unsigned queue)
{
	struct qd_selection selection = { QD_FETCH_READY, .max_count = BATCH_COUNT };
	struct sighting sighting = { queue, &selection, .since = model_tick(audit->model),
		                     .since_wall_ms = machine_wall_ms(machine) };
	struct qd_store_findings findings;
	const struct qd_stored *messages;
	size_t count;
	int reason =
		qd_store_fetch(audit->queues[queue], NULL, &selection, audit->batch, &audit->error);

	if (!is_sound(audit, queue, reason))
		return;
	messages = qd_store_batch_messages(audit->batch, &count);
	world_heed(audit->world);
	model_see_batch(audit->model, &sighting, messages, count);

	/* It needs room for a second index. */
	reason = qd_store_check(audit->queues[queue], &findings, &audit->error);
	if (reason == QD_RC_STORAGE_MEDIUM_FULL && audit->world->plan.spare_disk_bytes > 0)
		return;
	if (is_sound(audit, queue, reason))
		REQUIRE(findings.messages == audit->statuses[queue].depth,
		        "a check of %s finds %" PRIu64 " messages", queue_names[queue],
		        findings.messages);
}

static void read_store(struct audit *audit)
{
	struct model *model = audit->model;

	audit->since = model_tick(model);
	memset(audit->listed, 0, sizeof(audit->listed));
	memset(audit->present, 0, sizeof(audit->present));
	MUST(audit, qd_store_each_prepared(audit->store, note_prepared, audit, &audit->error));
	model_reconcile_prepared(model, audit->listed);
	for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
		read_queue(audit, queue);
		if (!model->queues[queue].damaged)
			check_existence(audit, queue);
	}
	model_reconcile(model, audit->present);
	for (unsigned queue = 0; queue < QUEUE_COUNT; queue++) {
		if (audit->world->damaged_queue != queue_names[queue])
			check_history(audit, queue);
		if (audit->queues[queue] && !model->queues[queue].damaged) {
			check_status(audit, queue);
			check_index(audit, queue);
		}
		if (audit->queues[queue])
			qd_store_queue_close(audit->queues[queue]);
	}
}

static bool resolve_all(struct audit *audit)
{
	struct model *model = audit->model;
	bool any = false;

	for (unsigned number = 1; number <= model->unit_count; number++) {
		const struct unit *unit = &model->units[number];

		if (!audit->listed[number])
			continue;
		TRACE("audit: resolves u%u", number);
		model_begin_resolve(model, number);
		MUST(audit, qd_store_resolve(audit->store, unit->prepared_id, unit->verdict,
		                             &audit->error));
		model_decide(model, number, unit->verdict ? COMMITTED : ABORTED, "it was resolved");
		model_end(model, number);
		any = true;
	}
	return any;
}

static void audit_main(void *context)
{
	struct audit *audit = context;
	struct world *world = audit->world;

	if (!audit->model->store_exists) {
		int reason = qd_store_create(STORE_PATH, &small_layout, &audit->error);

		REQUIRE(reason == 0 || reason == QD_RC_OBJECT_ALREADY_EXISTS,
		        "promise 6: a creation that was cut short cannot be done again: %s",
		        audit->error.text);
		if (reason == 0)
			model_store_created(audit->model);
	}
	MUST(audit, qd_store_open(STORE_PATH, &audit->store, &audit->error));
	MUST(audit, qd_store_batch_new(&audit->batch, &audit->error));
	read_store(audit);
	if (!world->damaged_queue && one_in(&world->random, 2) && resolve_all(audit))
		read_store(audit);
	qd_store_batch_free(audit->batch);
	qd_store_close(audit->store);
}

void world_audit(struct world *world)
{
	struct audit audit = { .world = world, .model = world->model };

	TRACE("audit");
	world_heed(world);
	world->machine->fault = (struct fault){ 0 };
	world->machine->odds = (struct odds){ 0 };
	machine_spawn(world->machine, audit_main, NULL, &audit);
	machine_run(world->machine);
	world->audited = world->heeded;
}
