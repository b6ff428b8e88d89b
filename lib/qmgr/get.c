/*
 * get.c - the one path by which messages are got and browsed.
 *
 * G1  A call that fails leaves no new claim in any unit.
 * G2  Nothing else uses the queue between the fetch that found nothing and the sleep, for the store
 *     wakes a sleeper by what has changed since its last fetch.
 * G3  A browse changes nothing, so its only chore is to settle what is in doubt.
 */
#include "qmgr/get.h"

#include "base/clock.h"
#include "qmgr/event.h"
#include "qmgr/in_doubt.h"
#include "qmgr/queue.h"
#include "qmgr/quiesce.h"
#include "qmgr/report.h"
#include "qmgr/shared.h"
#include "qmgr/unit.h"
#include "qmgr/upkeep.h"
#include "qmgr/watch.h"

#define SHARED_FLAGS                                                                               \
	(QD_GROUP_FLAGS | QD_GET_FROM_START | QD_GET_FOLLOW_GROUP | QD_GET_UNDER_CURSOR)
#define GET_FLAGS                                                                                  \
	(SHARED_FLAGS | QD_GET_AUTOCOMMIT | QD_GET_AUTOCOMMIT_UNLESS_PERSISTENT |                  \
	 QD_GET_COUNT_DEATH)
#define BROWSE_FLAGS (SHARED_FLAGS | QD_GET_HELD_TOO | QD_GET_LOCK)
#define SINGLE_FLAGS                                                                               \
	((unsigned)(QD_GET_FOLLOW_GROUP | QD_GET_UNDER_CURSOR | QD_GET_LOCK |                      \
	            QD_GET_AUTOCOMMIT_UNLESS_PERSISTENT))

#define GOOD_BATCH_COUNT 4096
#define BATCH_COUNT_MAX 16384

static const struct qd_get_options default_options;

/* One call. */
struct reading {
	struct qd_queue *queue;
	const struct qd_get_options *options;
	size_t max_count;
	struct qd_unit *unit; /* NULL for a browse */
	bool skips_stuck;     /* messages that are past BOTHRESH and could not be moved */
};

void qd_reader_free(struct qd_reader *reader)
{
	if (reader->fetched)
		qd_store_batch_free(reader->fetched);
	qd_store_batch_free(reader->groups.scratch);
	qd_unpacker_free(&reader->delivered);
	qd_unpacker_free(&reader->filtered);
}

/* ---- Selecting ---- */

/* Asking for one message by name is the way to take one that is stuck. */
static bool names_one_message(const struct qd_get_options *options)
{
	return options->seq != 0 || qd_id_is_set(&options->msg_id) ||
	       (options->flags & QD_GET_UNDER_CURSOR);
}

static int apply_filters(void *context, const struct qd_stored *stored, bool *accept,
                         struct qd_error *error)
{
	const struct reading *reading = context;
	const struct qd_get_options *options = reading->options;
	struct qd_queue *queue = reading->queue;
	struct qd_batch one;
	int rc;

	*accept = !(reading->skips_stuck && qd_poison_is_stuck(queue, stored));
	if (!*accept || !options->filter)
		return 0;
	rc = qd_unpack(&queue->reader.filtered, qd_queue_name(queue), stored, 1, &one, error);
	return rc != 0 ? rc : options->filter(options->filter_context, one.messages, accept, error);
}

static bool is_same_selection(const struct qd_get_options *a, const struct qd_get_options *b)
{
	return a->filter == b->filter && a->filter_context == b->filter_context &&
	       a->seq == b->seq && a->before_seq == b->before_seq &&
	       qd_id_equal(&a->msg_id, &b->msg_id) && qd_id_equal(&a->correl_id, &b->correl_id) &&
	       qd_id_equal(&a->group_id, &b->group_id);
}

static void forget_refusals(struct qd_reader *reader)
{
	reader->refused = (struct qd_cursor){ 0 };
}

/* A cursor also passes what the ids leave out, so it serves only the selection that made it. */
static struct qd_cursor *refusals_under(struct qd_reader *reader,
                                        const struct qd_get_options *options)
{
	if (!is_same_selection(&reader->refused_under, options)) {
		forget_refusals(reader);
		reader->refused_under = *options;
	}
	return &reader->refused;
}

static void build_selection(struct reading *reading, struct qd_selection *selection)
{
	const struct qd_get_options *options = reading->options;
	struct qd_queue *queue = reading->queue;

	*selection = (struct qd_selection){
		.scope = options->flags & QD_GET_HELD_TOO ? QD_FETCH_ALL : QD_FETCH_READY,
		.max_count = reading->max_count,
		.id = options->msg_id,
		.keys[QD_FIELD_CORREL_ID] = qd_id_key(&options->correl_id),
		.keys[QD_FIELD_GROUP_ID] = qd_id_key(&options->group_id),
		.seq = options->seq,
		.before_seq = options->before_seq,
		.filter_context = reading,
		.count_death = options->flags & QD_GET_COUNT_DEATH,
	};
	reading->skips_stuck = reading->unit && queue->poison.stuck && !names_one_message(options);
	if (options->filter || reading->skips_stuck)
		selection->filter = apply_filters;
	if (!reading->unit) {
		selection->cursor = &queue->reader.browsed;
	} else if (selection->filter) {
		selection->cursor = refusals_under(&queue->reader, options);
		selection->revisit = true;
	}
}

/* ---- Fetching ---- */

/* G1 */
static void release_all(const struct reading *reading, const struct qd_stored *stored, size_t count)
{
	struct qd_error ignored;

	qd_cursor_take_back(reading->queue, reading->unit);
	for (size_t i = 0; i < count; i++)
		(void)qd_claim_release(reading->queue, reading->unit, stored[i].seq, &ignored);
}

static int fetch_stored(struct reading *reading, const struct qd_stored **stored, size_t *count,
                        struct qd_error *error)
{
	struct qd_queue *queue = reading->queue;
	struct qd_reader *reader = &queue->reader;
	struct qd_selection selection;
	unsigned flags = reading->options->flags;
	size_t usable = SIZE_MAX;
	int rc;

	if (flags & QD_GET_UNDER_CURSOR)
		selection = (struct qd_selection){ .max_count = 1,
			                           .seq = reader->under_cursor.seq,
			                           .count_death = flags & QD_GET_COUNT_DEATH };
	else
		build_selection(reading, &selection);
	if (queue->definition.shared && (flags & QD_GET_LOCK))
		return qd_fail(error, QD_RC_FUNCTION_NOT_SUPPORTED,
		               "%s is a shared queue, on which a browse cannot lock a message",
		               qd_queue_name(queue));
	if (queue->definition.shared) /* which takes no groups */
		return qd_shared_fetch(queue, reading->unit, &selection, stored, count, error);
	if (reader->under_cursor.is_locked)
		rc = qd_cursor_fetch_locked(queue, reading->unit, selection.count_death, error);
	else if ((flags & QD_GROUP_FLAGS) && !(flags & QD_GET_UNDER_CURSOR))
		rc = qd_group_fetch(queue, reading->unit, flags, &selection, &usable, error);
	else
		rc = qd_store_fetch(queue->log, reading->unit, &selection, reader->fetched, error);
	if (rc != 0)
		return rc;
	*stored = qd_store_batch_messages(reader->fetched, count);
	*count = QD_MIN(*count, usable);
	return 0;
}

static int hand_to_receiver(const struct reading *reading, const struct qd_batch *batch,
                            struct qd_error *error)
{
	const struct qd_get_options *options = reading->options;
	struct qd_groups *groups = &reading->queue->reader.groups;
	int rc = 0;

	if (batch->count == 0)
		return 0;
	if (options->receive)
		rc = options->receive(options->receive_context, batch->messages, error);
	if (rc == 0 && (options->flags & QD_GET_FOLLOW_GROUP))
		qd_group_follow(reading->unit ? &groups->got : &groups->browsed, batch->messages);
	return rc;
}

static int move_to_autocommit(struct reading *reading, uint64_t seq, struct qd_error *error)
{
	struct qd_queue *queue = reading->queue;
	struct qd_unit *heir;
	int rc = qd_connection_unit(queue->connection, QD_WORK_AUTOCOMMIT, &heir, error);

	if (rc == 0 && heir != reading->unit)
		rc = qd_claim_hand_over(queue, reading->unit, seq, heir, error);
	if (rc == 0)
		reading->unit = heir;
	return rc;
}

static int keep_claimed(struct reading *reading, const struct qd_stored *stored,
                        struct qd_batch *batch, struct qd_error *error)
{
	const struct qd_get_options *options = reading->options;
	struct qd_queue *queue = reading->queue;
	int rc = 0;

	if (queue->definition.backout_threshold > 0)
		rc = qd_poison_screen(queue, reading->unit, stored, batch,
		                      names_one_message(options), error);
	if (rc == 0)
		rc = hand_to_receiver(reading, batch, error);
	if (rc == 0 && batch->count > 0 && (options->flags & QD_GET_AUTOCOMMIT_UNLESS_PERSISTENT) &&
	    batch->messages->descriptor->persistence != QD_PERSISTENT)
		rc = move_to_autocommit(reading, stored->seq, error);
	if (rc == 0)
		rc = qd_report_deliveries(queue, reading->unit, batch, error);
	if (rc == 0)
		(void)qd_unlock_message(queue);
	return rc;
}

/* Empties the batch if its message was to be locked, and another has been quicker. */
static int keep_browsed(const struct reading *reading, struct qd_batch *batch,
                        struct qd_error *error)
{
	struct qd_under_cursor *under = &reading->queue->reader.under_cursor;
	uint64_t seq = batch->messages[batch->count - 1].seq;
	bool was_locked = under->is_locked;
	int rc = 0;

	if (reading->options->flags & QD_GET_LOCK) {
		rc = qd_cursor_lock(reading->queue, seq, error);
		batch->count = under->is_locked;
	}
	if (rc == 0)
		rc = hand_to_receiver(reading, batch, error);
	if (rc == 0 && batch->count > 0)
		under->seq = seq;
	if (rc != 0 && !was_locked)
		(void)qd_unlock_message(reading->queue);
	return rc;
}

/* Sets *found if the store had anything, though all of it may have gone to a backout queue. */
static int fetch(struct reading *reading, struct qd_batch *batch, bool *found,
                 struct qd_error *error)
{
	struct qd_queue *queue = reading->queue;
	struct qd_reader *reader = &queue->reader;
	const struct qd_stored *stored;
	size_t count;
	int rc = fetch_stored(reading, &stored, &count, error);

	if (rc != 0)
		return rc;
	*found = count > 0;
	rc = qd_unpack(&reader->delivered, qd_queue_name(queue), stored, count, batch, error);
	if (rc == 0 && count > 0)
		rc = reading->unit ? keep_claimed(reading, stored, batch, error)
		                   : keep_browsed(reading, batch, error);
	if (rc != 0 && reading->unit)
		release_all(reading, stored, count);
	return rc;
}

/* Leaves the batch empty if nothing is ready. */
static int read_now(struct reading *reading, struct qd_batch *batch, struct qd_error *error)
{
	struct qd_queue *queue = reading->queue;
	bool was_stuck = queue->poison.stuck;
	bool found = true;
	int rc = qd_queue_refresh(queue, error);

	if (rc == 0 && reading->unit)
		rc = qd_check_may_work(queue->connection, error);
	if (rc != 0)
		return rc;
	if (!queue->definition.get_enabled)
		return qd_fail(error, QD_RC_GET_INHIBITED,
		               "gets from %s are inhibited (GET DISABLED)",
		               qd_get_inhibitor(queue));
	if (was_stuck && qd_poison_retry_in_ms(&queue->poison) == 0) {
		qd_poison_start_afresh(&queue->poison);
		forget_refusals(&queue->reader);
	}
	if ((reading->options->flags & QD_GET_UNDER_CURSOR) && queue->reader.under_cursor.seq == 0)
		return 0;
	while (rc == 0 && found && batch->count == 0)
		rc = fetch(reading, batch, &found, error);
	return rc;
}

/* ---- Waiting ---- */

static int fail_no_message(const struct reading *reading, struct qd_error *error)
{
	const struct qd_queue *queue = reading->queue;

	qd_error_set(error, QD_RC_NO_MSG_AVAILABLE, "no message is available on %s",
	             qd_queue_name(queue));
	if (reading->unit && qd_group_is_under_way(queue))
		qd_error_append(error, " to go on with the group that has been begun");
	if (reading->skips_stuck)
		qd_error_append(error, "; what is past BOTHRESH stays there, because %s",
		                queue->poison.obstacle.text);
	return QD_RC_NO_MSG_AVAILABLE;
}

static int sleep_for(const struct reading *reading, int64_t wait_ms, struct qd_error *error)
{
	/* Nothing wakes this queue when its backout queue has room again. */
	if (reading->skips_stuck) {
		int64_t retry_ms = qd_poison_retry_in_ms(&reading->queue->poison);

		wait_ms = wait_ms == QD_WAIT_FOREVER ? retry_ms : QD_MIN(wait_ms, retry_ms);
	}
	wait_ms = qd_groups_sleep_ms(&reading->queue->reader.groups, wait_ms);
	return qd_queue_wait(reading->queue, QD_AWAIT_MESSAGE, wait_ms, error);
}

static int read_or_wait(struct reading *reading, struct qd_batch *batch, struct qd_error *error)
{
	int64_t wait_ms = qd_groups_wait_ms(&reading->queue->reader.groups, reading->options);
	int64_t deadline = qd_deadline_after(wait_ms);
	bool tidied = false;

	for (;;) {
		int rc = read_now(reading, batch, error);

		if (rc != 0 || batch->count > 0)
			return rc;
		if (qd_in_doubt_settle(reading->queue))
			continue;
		if (reading->options->flags & QD_GET_UNDER_CURSOR)
			return qd_fail(error, QD_RC_NO_MSG_UNDER_CURSOR,
			               "nothing has been browsed on %s, or it has been taken since",
			               qd_queue_name(reading->queue));
		wait_ms = qd_deadline_left_ms(deadline);
		if (wait_ms == 0)
			return fail_no_message(reading, error);
		/* G2 and G3 */
		tidied = !tidied && reading->unit &&
		         qd_upkeep_before_sleep(reading->queue->connection);
		rc = tidied ? 0 : sleep_for(reading, wait_ms, error);
		if (rc != 0)
			return rc;
	}
}

/* ---- The public calls ---- */

static int start_reading(struct reading *reading, unsigned allowed_flags, struct qd_error *error)
{
	const struct qd_get_options *options = reading->options;
	struct qd_reader *reader = &reading->queue->reader;
	bool keeps_lock = (options->flags & QD_GET_UNDER_CURSOR) &&
	                  (allowed_flags == GET_FLAGS || (options->flags & QD_GET_LOCK));
	int rc = qd_check_call(options->flags & ~allowed_flags, options->wait_ms, error);

	if (rc == 0 && reading->max_count > 1 &&
	    (options->receive || (options->flags & SINGLE_FLAGS)))
		return qd_fail(error, QD_RC_OPTIONS_ERROR,
		               "such options are for one message at a time");
	if (rc == 0 && !keeps_lock)
		(void)qd_unlock_message(reading->queue);
	if (options->flags & QD_GET_FROM_START)
		qd_groups_start_afresh(&reader->groups, allowed_flags == BROWSE_FLAGS);
	if (rc == 0 && !reader->fetched)
		rc = qd_store_batch_new(&reader->fetched, error);
	return rc;
}

static int get(struct reading *reading, struct qd_batch *batch, struct qd_error *error)
{
	struct qd_queue *queue = reading->queue;
	unsigned flags = reading->options->flags;
	enum qd_work work = flags & QD_GET_AUTOCOMMIT ? QD_WORK_AUTOCOMMIT : QD_WORK_USER;
	const struct qd_group_place place = queue->reader.groups.got;
	int rc;

	if (!(queue->flags & QD_OPEN_ANY_INPUT))
		return qd_fail(error, QD_RC_NOT_OPEN_FOR_INPUT, "%s is not open for input",
		               qd_queue_name(queue));
	rc = start_reading(reading, GET_FLAGS, error);
	if (rc == 0)
		rc = qd_connection_unit(queue->connection, work, &reading->unit, error);
	if (rc != 0)
		return rc;
	if (flags & QD_GET_FROM_START) {
		qd_poison_start_afresh(&queue->poison);
		forget_refusals(&queue->reader);
	}
	queue->changed = true;
	rc = read_or_wait(reading, batch, error);
	if (rc == 0)
		qd_watch_gets(queue, reading->unit, batch);
	else
		queue->reader.groups.got = place;
	if (rc == QD_RC_NO_MSG_AVAILABLE)
		qd_upkeep_after_use(queue);
	if (reading->unit != queue->connection->units[QD_WORK_USER]) {
		rc = qd_end_autocommit(queue, rc, error);
		if (batch->count > 0 && (flags & (QD_GET_LOGICAL_ORDER | QD_GET_FOLLOW_GROUP)))
			qd_groups_end_work(&queue->reader.groups, rc == 0);
		return rc;
	}
	if (rc == 0) {
		qd_queue_enlist(queue);
		queue->work.took = true;
	}
	return rc;
}

static int browse(struct reading *reading, struct qd_batch *batch, struct qd_error *error)
{
	struct qd_queue *queue = reading->queue;
	struct qd_reader *reader = &queue->reader;
	struct qd_group_place place;
	struct qd_cursor cursor;
	int rc;

	if (!(queue->flags & QD_OPEN_BROWSE))
		return qd_fail(error, QD_RC_NOT_OPEN_FOR_BROWSE, "%s is not open for browsing",
		               qd_queue_name(queue));
	rc = start_reading(reading, BROWSE_FLAGS, error);
	if (rc != 0)
		return rc;
	if (reading->options->flags & QD_GET_FROM_START) {
		reader->browsed = (struct qd_cursor){ 0 };
		reader->under_cursor.seq = 0;
	}
	place = reader->groups.browsed;
	cursor = reader->browsed;
	rc = read_or_wait(reading, batch, error);
	if (rc != 0 && reading->options->receive) {
		reader->groups.browsed = place;
		reader->browsed = cursor;
	}
	return rc;
}

typedef int read_function(struct reading *reading, struct qd_batch *batch, struct qd_error *error);

static int read_batch(read_function *read, struct qd_queue *queue,
                      const struct qd_get_options *options, struct qd_batch *batch,
                      struct qd_error *error)
{
	struct reading reading = { .queue = queue,
		                   .options = options ? options : &default_options };
	size_t wanted = reading.options->max_count;
	int rc;

	reading.max_count = wanted == 0 ? GOOD_BATCH_COUNT : QD_MIN(wanted, BATCH_COUNT_MAX);
	*batch = (struct qd_batch){ 0 };
	rc = read(&reading, batch, error);
	qd_event_if_inhibited(queue, rc);
	if (rc != 0)
		*batch = (struct qd_batch){ 0 };
	return rc;
}

static int read_one(read_function *read, struct qd_queue *queue,
                    const struct qd_get_options *options, struct qd_message *message,
                    struct qd_error *error)
{
	struct qd_get_options single = options ? *options : default_options;
	struct qd_batch batch;
	int rc;

	single.max_count = 1;
	rc = read_batch(read, queue, &single, &batch, error);
	if (rc == 0)
		*message = batch.messages[0];
	return rc;
}

int qd_get_batch(struct qd_queue *queue, const struct qd_get_options *options,
                 struct qd_batch *batch, struct qd_error *error)
{
	return read_batch(get, queue, options, batch, error);
}

int qd_get(struct qd_queue *queue, const struct qd_get_options *options, struct qd_message *message,
           struct qd_error *error)
{
	return read_one(get, queue, options, message, error);
}

int qd_browse_batch(struct qd_queue *queue, const struct qd_get_options *options,
                    struct qd_batch *batch, struct qd_error *error)
{
	return read_batch(browse, queue, options, batch, error);
}

int qd_browse(struct qd_queue *queue, const struct qd_get_options *options,
              struct qd_message *message, struct qd_error *error)
{
	return read_one(browse, queue, options, message, error);
}
