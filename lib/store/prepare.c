/*
 * prepare.c - two-phase commit: make a unit durable now, and decide it later.
 *
 * Preparing writes each queue's operations with a hold on them, and puts a message that lists the
 * unit on QD_PREPARED_QUEUE, all in one record.  That message's seq is the unit's id.  Deciding is
 * an ordinary unit that consumes the message, so it happens exactly once.
 */
#include "store/lock.h"
#include "store/owners.h"
#include "store/unit.h"

/* The body of a listing, after which come the names of the queues. */
struct listing {
	uint64_t state_id;
	uint64_t owner;
	struct qd_bytes note;
	struct qd_scanner queues;
};

static int add_listing(struct qd_unit *unit, struct qd_store_queue *list, struct qd_bytes note,
                       struct qd_error *error)
{
	struct qd_stored message = { .envelope.persistent = true };
	struct qd_buffer body = { 0 };
	int reason = 0;

	qd_buffer_add_le64(&body, unit->store->state->id);
	qd_buffer_add_le64(&body, qd_owner_of(unit->store, 0));
	qd_buffer_add_sized(&body, note);
	for (const struct qd_part *part = unit->parts; part; part = part->next) {
		const char *name = part->queue->log.queue;

		qd_buffer_add_sized(&body, (struct qd_bytes){ name, strlen(name) + 1 });
		if (part->drops || part->queue == list || unit->raises_generation)
			reason = qd_fail(error, QD_RC_USAGE,
			                 "such a unit of work cannot be prepared");
	}
	message.body = qd_buffer_bytes(&body);
	unit->listing = qd_part_of(unit, list);
	if (reason == 0 && (body.failed || !unit->listing))
		reason = qd_fail_memory(error);
	if (reason == 0)
		reason = qd_part_put(unit->listing, &message, error);
	qd_buffer_free(&body);
	return reason;
}

/* The handle stays open with the store, since units are mostly prepared one after another. */
static int open_list(struct qd_store *store, bool create, struct qd_error *error)
{
	if (store->prepared)
		return 0;
	return qd_store_queue_open(store, QD_PREPARED_QUEUE, create, &store->prepared, error);
}

int qd_unit_prepare(struct qd_unit *unit, struct qd_bytes note, uint64_t *id,
                    struct qd_error *error)
{
	int reason = open_list(unit->store, true, error);

	/* The listing must name the queues that watchers add, too. */
	if (reason == 0)
		qd_watchers_complete(unit, false);
	if (reason == 0)
		reason = add_listing(unit, unit->store->prepared, note, error);
	if (reason == 0)
		reason = qd_unit_write(unit, error);
	*id = unit->prepared_id;
	qd_unit_finish(unit, reason == 0);
	return reason;
}

static int read_listing(const struct qd_stored *message, struct listing *listing,
                        struct qd_error *error)
{
	struct qd_scanner in = qd_scanner_of(message->body.data, message->body.length);

	listing->state_id = qd_scan_le64(&in);
	listing->owner = qd_scan_le64(&in) & ~QD_OWNER_PREPARED;
	listing->note = qd_scan_sized(&in);
	listing->queues = in;
	while (in.left > 0) {
		struct qd_bytes name = qd_scan_sized(&in);

		in.failed |= name.length == 0 || ((const char *)name.data)[name.length - 1] != '\0';
	}
	if (in.failed)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "message %" PRIu64 " of %s is damaged",
		               message->seq, QD_PREPARED_QUEUE);
	return 0;
}

static bool has_living_preparer(const struct qd_store *store, const struct listing *listing)
{
	return listing->state_id == store->state->id && qd_owner_is_alive(store, listing->owner);
}

/* The offset stays good, since a queue with prepared work is not rotated. */
static int decide_on(struct qd_part *part, uint64_t id, bool commit, struct qd_error *error)
{
	struct qd_operation include = { .kind = QD_OPERATION_INCLUDE };
	struct qd_operation release = { .kind = QD_OPERATION_RELEASE, .id = id };
	struct qd_index *index = &part->queue->index;
	int reason = qd_queue_enter(part->queue, error);

	if (reason != 0)
		return reason;
	include.offset = qd_holding_get(index, QD_OWNER_PREPARED | id, QD_HOLDING_WORK);
	if (commit)
		part->put_count = qd_holding_get(index, QD_OWNER_PREPARED | id, QD_HOLDING_ROOM);
	part->returns_messages = true;
	if (include.offset != 0 && commit)
		qd_encoder_add_operation(&part->encoder, &include);
	if (include.offset != 0)
		qd_encoder_add_operation(&part->encoder, &release);
	return qd_queue_leave(part->queue, error);
}

static int decide(struct qd_unit *unit, const struct qd_stored *message, bool commit,
                  struct qd_error *error)
{
	struct qd_store *store = unit->store;
	struct listing listing;
	int reason = read_listing(message, &listing, error);

	if (reason == 0 && has_living_preparer(store, &listing) &&
	    !qd_owner_is_ours(store, listing.owner))
		return qd_fail(error, QD_RC_OBJECT_IN_USE,
		               "unit of work %" PRIu64 " belongs to a live connection",
		               message->seq);
	while (reason == 0 && listing.queues.left > 0) {
		struct qd_store_queue *queue = NULL;
		struct qd_part *part;

		reason = qd_store_queue_open(store, qd_scan_sized(&listing.queues).data, false,
		                             &queue, error);
		/* A queue that was dropped by force has taken its share of the work with it. */
		if (reason == QD_RC_UNKNOWN_OBJECT_NAME) {
			reason = 0;
		} else if (reason == 0) {
			part = qd_part_of(unit, queue);
			reason = part ? decide_on(part, message->seq, commit, error)
			              : qd_fail_memory(error);
		}
		qd_store_queue_close(queue);
	}
	return reason != 0 ? reason : qd_unit_commit(unit, error);
}

static int resolve(struct qd_unit *unit, struct qd_store_batch *batch, uint64_t id, bool commit,
                   struct qd_error *error)
{
	struct qd_selection selection = { .max_count = 1, .seq = id };
	struct qd_store_queue *list = unit->store->prepared;
	const struct qd_stored *message = NULL;
	size_t count = 0;
	int reason = 0;

	if (list && id != 0) {
		reason = qd_store_fetch(list, unit, &selection, batch, error);
		message = qd_store_batch_messages(batch, &count);
		if (reason == 0 && count > 0)
			return decide(unit, message, commit, error);
		selection.scope = QD_FETCH_ALL;
		if (reason == 0)
			reason = qd_store_fetch(list, NULL, &selection, batch, error);
		(void)qd_store_batch_messages(batch, &count);
	}
	if (reason != 0)
		return reason;
	if (count > 0)
		return qd_fail(error, QD_RC_OBJECT_IN_USE,
		               "unit of work %" PRIu64 " is being decided", id);
	return qd_fail(error, QD_RC_UOW_NOT_AVAILABLE, "no unit of work %" PRIu64 " is prepared",
	               id);
}

int qd_store_resolve(struct qd_store *store, uint64_t id, bool commit, struct qd_error *error)
{
	static const struct qd_history_policy no_history = { .kind = QD_HISTORY_NONE };
	struct qd_store_batch *batch = NULL;
	struct qd_unit *unit = NULL;
	int reason = open_list(store, false, error);
	struct qd_error ignored;

	if (reason == 0 || reason == QD_RC_UNKNOWN_OBJECT_NAME)
		reason = qd_unit_new(store, &unit, error);
	if (reason == 0)
		reason = qd_store_batch_new(&batch, error);
	if (reason == 0)
		reason = resolve(unit, batch, id, commit, error);
	qd_store_batch_free(batch);
	qd_unit_free(unit);
	if (reason == 0 && (qd_store_chores(store->prepared) & QD_CHORE_ROTATE))
		(void)qd_store_rotate(store->prepared, &no_history, false, &ignored);
	return reason;
}

static int show(struct qd_store *store, const struct qd_stored *message, qd_prepared_visitor *visit,
                void *context, struct qd_error *error)
{
	struct qd_buffer names = { 0 };
	struct listing listing;
	int reason = read_listing(message, &listing, error);

	while (reason == 0 && listing.queues.left > 0) {
		const char *name = qd_scan_sized(&listing.queues).data;

		qd_buffer_add(&names, &name, sizeof(name));
	}
	if (reason == 0 && names.failed)
		reason = qd_fail_memory(error);
	if (reason == 0) {
		struct qd_prepared prepared = {
			.id = message->seq,
			.time_ns = message->time_ns,
			.in_doubt = !has_living_preparer(store, &listing),
			.note = listing.note,
			.queues = QD_ITEMS(&names, const char *),
			.queue_count = QD_ITEM_COUNT(&names, const char *),
		};

		reason = visit(context, &prepared, error);
	}
	qd_buffer_free(&names);
	return reason;
}

int qd_store_each_prepared(struct qd_store *store, qd_prepared_visitor *visit, void *context,
                           struct qd_error *error)
{
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = { .scope = QD_FETCH_ALL,
		                          .max_count = 1,
		                          .cursor = &cursor };
	struct qd_store_batch *batch = NULL;
	int reason = open_list(store, false, error);
	size_t count = 1;

	if (reason == QD_RC_UNKNOWN_OBJECT_NAME)
		return 0;
	if (reason == 0)
		reason = qd_store_batch_new(&batch, error);
	while (reason == 0 && count > 0) {
		const struct qd_stored *message;

		reason = qd_store_fetch(store->prepared, NULL, &selection, batch, error);
		message = qd_store_batch_messages(batch, &count);
		if (reason == 0 && count > 0)
			reason = show(store, message, visit, context, error);
	}
	qd_store_batch_free(batch);
	return reason;
}
