/*
 * watch.c - raise performance events: depth high, low and full, and the service interval.
 *
 * W1  An event commits with the turning of its switches, and with the puts or gets that cause it.
 *     Only if their unit may not change a definition does it follow in one of its own.
 * W2  The queue's definition is locked from the decision to that commit, so of several who cross a
 *     limit at once only one tells of it, and no unit fails for a conflict.
 * W3  Uncommitted work counts towards the depth, so of those who cross it the last sees it crossed.
 * W4  An event that cannot be raised turns no switch, so the next put or get tries again.
 */
#include "qmgr/watch.h"

#include "base/name.h"
#include "base/os.h"
#include "format/pcf.h"
#include "format/pcf_names.h"
#include "qmgr/catalog_private.h"
#include "qmgr/event.h"
#include "qmgr/queue.h"
#include "qmgr/trigger_source.h"

#define PERCENT 100

/* Short, since a unit may hold the locks of other queues meanwhile.  W4 makes up for it. */
#define LOCK_WAIT_MS 2000

/* Stored in a queue's definition: how things stood at its last event. */
#define KEPT_TIME "event_time"
#define KEPT_DEPTH "event_depth"
#define KEPT_PUTS "event_puts"
#define KEPT_GETS "event_gets"

/* What one unit has done to one queue. */
struct note {
	char queue[QD_NAME_MAX + 1];
	struct qd_watch_rules rules;
	uint64_t generation; /* of the rules */
	uint64_t puts;
	uint64_t gets;
	bool found_full;
	int64_t got_ms;         /* when the first get was */
	int64_t got_waiting_ms; /* since when the oldest message of that get had been ready */
	bool is_timed;
	int64_t timer_ms; /* the service timer, as the first look found it; negative: stopped */

	bool is_locked;    /* W2 */
	bool is_settled;   /* the commit holds whatever is due */
	bool is_committed; /* the queue's counts include the puts and gets */
};

struct notes {
	struct qd_unit_watcher watcher;
	struct qd_connection *connection;
	struct qd_buffer list; /* of struct note */
};

/* What each event does to the queue's attributes. */
static const struct turn {
	int reason;
	char keyword[sizeof("QDPMAXEV")];
	char value[sizeof("DISABLED")];
} turns[] = {
	{ QD_RC_Q_DEPTH_HIGH, "QDPHIEV", "DISABLED" },
	{ QD_RC_Q_DEPTH_HIGH, "QDPLOEV", "ENABLED" },
	{ QD_RC_Q_DEPTH_HIGH, "QDPMAXEV", "ENABLED" },
	{ QD_RC_Q_DEPTH_LOW, "QDPLOEV", "DISABLED" },
	{ QD_RC_Q_DEPTH_LOW, "QDPHIEV", "ENABLED" },
	{ QD_RC_Q_DEPTH_LOW, "QDPMAXEV", "ENABLED" },
	{ QD_RC_Q_FULL, "QDPMAXEV", "DISABLED" },
	{ QD_RC_Q_FULL, "QDPLOEV", "ENABLED" },
	{ QD_RC_Q_SERVICE_INTERVAL_HIGH, "QSVCIEV", "OK" },
	{ QD_RC_Q_SERVICE_INTERVAL_OK, "QSVCIEV", "HIGH" },
};

/* ---- What is due ---- */

struct qd_watch_rules qd_watch_rules_of(const struct qd_entry *queue)
{
	if (qd_name_matches("SYSTEM.ADMIN.*.EVENT", queue->name))
		return (struct qd_watch_rules){ 0 };
	return (struct qd_watch_rules){
		.high = qd_entry_is(queue, "QDPHIEV", "ENABLED"),
		.low = qd_entry_is(queue, "QDPLOEV", "ENABLED"),
		.full = qd_entry_is(queue, "QDPMAXEV", "ENABLED"),
		.slow = qd_entry_is(queue, "QSVCIEV", "HIGH"),
		.prompt = qd_entry_is(queue, "QSVCIEV", "OK"),
		.max_depth = (uint32_t)qd_entry_number(queue, "MAXDEPTH"),
		.high_percent = (uint32_t)qd_entry_number(queue, "QDEPTHHI"),
		.low_percent = (uint32_t)qd_entry_number(queue, "QDEPTHLO"),
		.interval_ms = (uint32_t)qd_entry_number(queue, "QSVCINT"),
	};
}

static bool may_be_due(const struct note *note)
{
	const struct qd_watch_rules *rules = &note->rules;

	return (note->found_full && rules->full) ||
	       (note->puts > 0 && (rules->high || rules->slow)) ||
	       (note->gets > 0 && (rules->low || rules->slow || rules->prompt));
}

/* W3 */
static uint64_t depth_of(const struct qd_store_status *status)
{
	return status->ready + status->delayed + status->uncommitted_puts;
}

/* The reason of the event that is due, or 0. */
static int depth_event(const struct note *note, const struct qd_store_status *status)
{
	const struct qd_watch_rules *rules = &note->rules;
	uint64_t hundredfold = depth_of(status) * PERCENT;

	if (note->found_full && rules->full)
		return QD_RC_Q_FULL;
	if (note->puts > 0 && rules->high &&
	    hundredfold >= (uint64_t)rules->max_depth * rules->high_percent)
		return QD_RC_Q_DEPTH_HIGH;
	if (note->gets > 0 && rules->low &&
	    hundredfold <= (uint64_t)rules->max_depth * rules->low_percent)
		return QD_RC_Q_DEPTH_LOW;
	return 0;
}

/* Likewise. */
static int service_event(const struct note *note)
{
	if (note->timer_ms < 0)
		return 0;
	if (note->timer_ms > note->rules.interval_ms)
		return note->rules.slow ? QD_RC_Q_SERVICE_INTERVAL_HIGH : 0;
	return note->rules.prompt && note->gets > 0 ? QD_RC_Q_SERVICE_INTERVAL_OK : 0;
}

/* It has run since the last get, or if that emptied the queue, since the put after it. */
static int64_t read_timer_ms(const struct note *note, const struct qd_store_status *status)
{
	int64_t waiting_ms = status->oldest_ready_ms;
	int64_t until_ms = note->gets > 0 ? note->got_ms : qd_now_ms();

	if (note->gets > 0 && (waiting_ms == 0 || note->got_waiting_ms < waiting_ms))
		waiting_ms = note->got_waiting_ms;
	if (waiting_ms == 0 || note->found_full)
		return -1;
	return QD_MAX(until_ms - QD_MAX(waiting_ms, status->last_get_ms), 0);
}

static bool is_due(struct qd_store *store, struct note *note, struct qd_store_status *status)
{
	struct qd_store_queue *log;
	struct qd_error ignored;
	int rc;

	if (!may_be_due(note) ||
	    qd_store_queue_open(store, note->queue, false, &log, &ignored) != 0)
		return false;
	rc = qd_store_status(log, status, &ignored);
	qd_store_queue_close(log);
	if (rc != 0)
		return false;
	if (!note->is_timed)
		note->timer_ms = read_timer_ms(note, status);
	note->is_timed = true;
	return depth_event(note, status) != 0 || service_event(note) != 0;
}

/* ---- Raising ---- */

void qd_watch_reset(struct qd_entry *queue)
{
	qd_entry_set(queue, KEPT_TIME, "");
	qd_entry_set(queue, KEPT_DEPTH, "");
	qd_entry_set(queue, KEPT_PUTS, "");
	qd_entry_set(queue, KEPT_GETS, "");
}

static int32_t clamp(int64_t count)
{
	return (int32_t)QD_MIN(QD_MAX(count, 0), INT32_MAX);
}

/* The growth of a count since the definition last kept it, as it now does again. */
static int32_t growth(struct qd_entry *entry, const char *keyword, uint64_t count)
{
	int64_t before = qd_entry_number(entry, keyword);

	qd_entry_set_number(entry, keyword, (int64_t)count);
	return clamp((int64_t)count - before);
}

static void add_statistics(struct qd_buffer *body, struct qd_entry *entry, const struct note *note,
                           const struct qd_store_status *status)
{
	int64_t since_ms =
		QD_MAX(qd_entry_number(entry, QD_ENTRY_CREATED), qd_entry_number(entry, KEPT_TIME));
	uint64_t committed = status->next_seq - 1;
	uint64_t puts = note->is_committed ? 0 : note->puts;
	uint64_t taken = note->is_committed ? 0 : QD_MIN(note->gets, status->claimed);
	uint64_t gone = committed - (status->depth - status->expired);
	int64_t highest = QD_MAX((int64_t)(depth_of(status) + note->gets),
	                         qd_entry_number(entry, KEPT_DEPTH));
	int64_t now_ms = qd_now_ms();

	qd_pcf_add_integer(body, QD_PCF_TIME_SINCE_RESET,
	                   clamp((now_ms - since_ms) / QD_MS_PER_SECOND));
	qd_pcf_add_integer(body, QD_PCF_HIGH_DEPTH, clamp(highest));
	qd_pcf_add_integer(body, QD_PCF_ENQUEUED, growth(entry, KEPT_PUTS, committed + puts));
	qd_pcf_add_integer(body, QD_PCF_DEQUEUED, growth(entry, KEPT_GETS, gone + taken));
	qd_entry_set_number(entry, KEPT_TIME, now_ms);
	qd_entry_set_number(entry, KEPT_DEPTH, (int64_t)depth_of(status));
}

/* W1 and W4 */
static void stage_events(struct qd_change *change, const struct note *note,
                         const struct qd_store_status *status)
{
	const int reasons[] = { depth_event(note, status), service_event(note) };
	struct qd_event_batch event = { .connection = change->catalog->connection,
		                        .command = QD_PCF_PERFORMANCE_EVENT };
	struct qd_error ignored;

	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++) {
		struct qd_buffer *body;

		if (reasons[i] == 0)
			continue;
		body = qd_event_add_part(&event, reasons[i], 1, true);
		qd_pcf_add_string(body, QD_PCF_QMGR, qd_qmgr_name(event.connection), QD_NAME_MAX);
		qd_pcf_add_string(body, QD_PCF_BASE_OBJECT, note->queue, QD_NAME_MAX);
		add_statistics(body, &change->entry, note, status);
		for (const struct turn *turn = turns; turn < turns + QD_COUNT_OF(turns); turn++)
			if (turn->reason == reasons[i])
				qd_entry_set(&change->entry, turn->keyword, turn->value);
	}
	if (qd_event_put(&event, change->unit))
		(void)qd_change_stage(change, &change->entry, &ignored);
}

static bool read_rules(struct qd_change *change, struct note *note)
{
	struct qd_error ignored;

	if (qd_catalog_lookup(change->catalog, &change->entry, &ignored) != 0 ||
	    change->entry.version == 0)
		return false;
	note->rules = qd_watch_rules_of(&change->entry);
	return true;
}

/* With no unit it only looks.  The first look takes no lock, and mostly finds nothing due. */
static void consider(struct qd_connection *connection, struct note *note, struct qd_unit *unit)
{
	const struct qd_object_change request = { .flags = QD_CHANGE_UNSTAMPED };
	struct qd_change change = { .catalog = connection->catalog,
		                    .request = &request,
		                    .unit = unit };
	struct qd_store *store = connection->store;
	bool is_current = note->generation == qd_store_generation(store);
	struct qd_store_status status;
	struct qd_error ignored;

	note->is_settled = true;
	if (is_current && !may_be_due(note))
		return;
	if (qd_entry_init(&change.entry, QD_OBJECT_QLOCAL, note->queue, &ignored) == 0 &&
	    (is_current || read_rules(&change, note)) && is_due(store, note, &status)) {
		note->is_settled = unit != NULL;
		note->is_locked = /* W2 */
			unit &&
			qd_source_lock(connection, note->queue, LOCK_WAIT_MS, &ignored) == 0;
	}
	if (note->is_locked && read_rules(&change, note) && is_due(store, note, &status))
		stage_events(&change, note, &status);
	qd_entry_free(&change.entry);
}

static void unlock(struct qd_connection *connection, struct note *note)
{
	if (!note->is_locked)
		return;
	qd_source_unlock(connection, note->queue);
	note->is_locked = false;
	qd_catalog_tidy(connection->catalog);
}

static void raise_alone(struct qd_connection *connection, struct note *note)
{
	struct qd_error ignored;
	struct qd_unit *unit;

	if (qd_unit_new(connection->store, &unit, &ignored) != 0)
		return;
	consider(connection, note, unit);
	(void)qd_unit_commit(unit, &ignored);
	qd_unit_free(unit);
	unlock(connection, note);
}

/* ---- The end of a unit ---- */

static void before_commit(struct qd_unit_watcher *watcher, struct qd_unit *unit, bool may_redefine)
{
	struct notes *notes = (struct notes *)watcher;

	for (size_t i = 0; i < QD_ITEM_COUNT(&notes->list, struct note); i++)
		consider(notes->connection, &QD_ITEMS(&notes->list, struct note)[i],
		         may_redefine ? unit : NULL);
}

static void after_end(struct qd_unit_watcher *watcher, bool committed)
{
	struct notes *notes = (struct notes *)watcher;
	struct note *list = QD_ITEMS(&notes->list, struct note);
	size_t count = QD_ITEM_COUNT(&notes->list, struct note);

	for (size_t i = 0; i < count; i++)
		unlock(notes->connection, &list[i]);
	for (size_t i = 0; committed && i < count; i++) {
		list[i].is_committed = true;
		if (!list[i].is_settled)
			raise_alone(notes->connection, &list[i]);
	}
	qd_buffer_free(&notes->list);
	qd_os_free(notes);
}

/* ---- Puts and gets ---- */

static bool is_watched(const struct qd_queue *queue)
{
	return queue->qmgr.performance_events && !queue->connection->is_putting_event;
}

static struct note note_on(const struct qd_queue *queue)
{
	struct note note = { .rules = queue->definition.watch, .generation = queue->generation };

	qd_name_copy(note.queue, queue->definition.name);
	return note;
}

/* NULL for a lack of memory. */
static struct note *find_note(struct qd_queue *queue, struct qd_unit *unit)
{
	struct notes *notes = (struct notes *)qd_unit_watcher(unit, after_end);
	struct note *note;

	if (!notes) {
		notes = qd_os_allocate(sizeof(*notes));
		if (!notes)
			return NULL;
		*notes = (struct notes){ .watcher = { .complete = before_commit, .end = after_end },
			                 .connection = queue->connection };
		qd_unit_watch(unit, &notes->watcher);
	}
	note = QD_ITEMS(&notes->list, struct note);
	for (size_t i = 0; i < QD_ITEM_COUNT(&notes->list, struct note); i++)
		if (strcmp(note[i].queue, queue->definition.name) == 0)
			return &note[i];
	note = qd_buffer_extend(&notes->list, sizeof(*note));
	if (note)
		*note = note_on(queue);
	return note;
}

/* A switch that is off now may be on by the commit, if another's event turns it. */
void qd_watch_puts(struct qd_queue *queue, struct qd_unit *unit, size_t count)
{
	const struct qd_watch_rules *rules = &queue->definition.watch;
	struct note *note = NULL;

	if (is_watched(queue) && (rules->high || rules->low || rules->slow || rules->prompt))
		note = find_note(queue, unit);
	if (note)
		note->puts += count;
}

void qd_watch_gets(struct qd_queue *queue, struct qd_unit *unit, const struct qd_batch *batch)
{
	struct note *note = is_watched(queue) ? find_note(queue, unit) : NULL;

	if (!note)
		return;
	if (note->gets == 0) {
		note->got_ms = qd_now_ms();
		note->got_waiting_ms = note->got_ms;
		for (size_t i = 0; i < batch->count; i++) {
			const struct qd_message *message = &batch->messages[i];
			int64_t ready_ms = QD_MAX(message->commit_time_ns / QD_NS_PER_MS,
			                          message->not_before_ms);

			note->got_waiting_ms = QD_MIN(note->got_waiting_ms, ready_ms);
		}
	}
	note->gets += batch->count;
}

void qd_watch_full(struct qd_queue *queue)
{
	struct note note = note_on(queue);

	note.found_full = true;
	if (is_watched(queue) && note.rules.full)
		raise_alone(queue->connection, &note);
}
