/*
 * trigger.c - decide when a queue is due a trigger message.
 *
 * A queue is due while TRIGGER is on, enough messages are ready and, unless it is EVERY, nobody
 * reads it.  The invariant: a queue that is due has a trigger on its initiation queue, or somebody
 * is bound to look at it again.  Everyone who can make it due changes first and looks afterwards,
 * so of two that race, the later to look sees what both have done:
 *
 * T1  A putter adds the trigger to its own commit.  If it saw no need to, it looks again after it.
 * T2  A reader looks once it has closed the queue and its unit of work has ended.
 * T3  Whoever alters the attributes looks after the change.
 * T4  A monitor looks after it has removed a trigger.
 * T5  The dead do not look, and nobody acts when a delay ends or a prepared unit is settled.  A
 *     monitor makes up for all of these by looking when it starts, and then now and again.
 *
 * T6  A trigger that cannot be made never fails the work that called for it: T5 makes up for it.
 * T7  An initiation queue that nobody reads holds one trigger for a queue, so it cannot fill a
 * disk.
 */
#include "qmgr/trigger.h"

#include "base/name.h"
#include "base/os.h"
#include "qmgr/catalog_private.h"
#include "qmgr/queue.h"
#include "qmgr/trigger_source.h"

#include <strings.h>

#define WITHDRAW_BATCH_COUNT 1024
#define PASSING_LOCK_WAIT_MS 2000 /* a stopped holder must not hold up puts for long (T6) */
#define REMINDERS "REMINDERS"     /* a table: under a queue's name, when it is due */

/* ---- Reminders ---- */

int qd_trigger_remind(struct qd_queue *queue, int64_t delay_ms, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(qd_queue_name(queue)) };
	uint8_t due[sizeof(uint64_t)];
	int rc;

	if (!(queue->flags & QD_OPEN_ANY_INPUT) || !queue->definition.transmits)
		return qd_fail(error, QD_RC_USAGE,
		               "%s is not a transmission queue that is open for input",
		               qd_queue_name(queue));
	rc = qd_record_read(queue->connection, REMINDERS, &record, error);
	if (rc != 0 || (delay_ms < 0 && record.version == 0))
		return rc;
	qd_put_le64(due, delay_ms > 0 ? (uint64_t)qd_now_ms() + (uint64_t)delay_ms : 0);
	record.value = (struct qd_bytes){ due, sizeof(due) };
	return (delay_ms < 0 ? qd_record_remove : qd_record_write)(queue->connection, REMINDERS,
	                                                           &record, error);
}

/* Only a monitor heeds a reminder (T5). */
static int look_as_monitor(struct qd_trigger_source *source, struct qd_error *error)
{
	struct qd_trigger_status *status = &source->status;
	struct qd_record record = { .key = qd_bytes_of(status->trigger.queue) };
	int rc = qd_source_look(source, error);

	if (rc != 0 || !status->transmits || status->input_handles > 0)
		return rc;
	rc = qd_record_read(source->connection, REMINDERS, &record, error);
	if (record.value.length == sizeof(uint64_t) &&
	    qd_get_le64(record.value.data) <= (uint64_t)qd_now_ms())
		status->waiting = QD_MAX(status->waiting, status->enough);
	return rc;
}

/* ---- Looking ---- */

/* What a look is to make sure of. */
struct demand {
	size_t most;     /* triggers for an EVERY queue */
	bool by_monitor; /* it keeps T4, so a trigger that is got and not yet committed will do */
};

static const struct demand one_waiting = { .most = 1 };

static bool is_due(const struct qd_trigger_status *status, uint64_t arriving)
{
	return status->is_on && status->type != QD_TRIGGER_NONE &&
	       status->waiting + arriving >= status->enough &&
	       (status->type == QD_TRIGGER_EVERY || status->input_handles == 0);
}

static int count_missing(struct qd_trigger_source *source, const struct demand *demand,
                         uint64_t arriving, uint64_t *missing, struct qd_error *error)
{
	const struct qd_trigger_status *status = &source->status;
	bool is_every = status->type == QD_TRIGGER_EVERY;
	size_t wanted = 1;
	size_t present;
	int rc = 0;

	*missing = 0;
	if (status->is_on)
		rc = (demand->by_monitor ? look_as_monitor : qd_source_look)(source, error);
	if (rc != 0 || !is_due(status, arriving))
		return rc;
	if (is_every)
		wanted = (size_t)QD_MIN(demand->most, status->waiting + status->taken + arriving);
	rc = qd_source_fetch(source, NULL,
	                     is_every || demand->by_monitor ? QD_FETCH_ALL : QD_FETCH_READY, wanted,
	                     &present, error);
	if (rc == 0)
		*missing = QD_MIN(wanted - present, status->waiting + arriving);
	return rc;
}

static int find_missing(struct qd_connection *connection, const char *queue,
                        const struct demand *demand, struct qd_trigger_source **source,
                        uint64_t *missing, struct qd_error *error)
{
	int rc = qd_source_find(connection, queue, source, error);

	*missing = 0;
	return rc != 0 ? rc : count_missing(*source, demand, 0, missing, error);
}

static int commit_triggers(struct qd_trigger_source *source, uint64_t count, struct qd_error *error)
{
	struct qd_connection *connection = source->connection;
	bool changes_definition = source->status.type == QD_TRIGGER_DEPTH;
	struct qd_unit *unit = NULL;
	int rc = qd_unit_new(connection->store, &unit, error);

	if (rc == 0)
		rc = qd_source_stage(source, unit, count, error);
	if (rc == 0)
		rc = qd_unit_commit(unit, error);
	qd_unit_free(unit);
	if (rc == 0 && changes_definition)
		qd_catalog_tidy(connection->catalog);
	return rc;
}

/* Most looks find nothing missing, and so need no lock. */
static int renew(struct qd_connection *connection, const char *queue, const struct demand *demand,
                 struct qd_error *error)
{
	struct qd_trigger_source *source;
	uint64_t missing;
	int rc = find_missing(connection, queue, demand, &source, &missing, error);

	if (rc != 0 || missing == 0)
		return rc;
	rc = qd_source_lock(connection, queue,
	                    demand->by_monitor ? qd_store_patience_ms(connection->store)
	                                       : PASSING_LOCK_WAIT_MS,
	                    error);
	if (rc != 0)
		return rc;
	rc = find_missing(connection, queue, demand, &source, &missing, error);
	if (rc == 0 && missing > 0)
		rc = commit_triggers(source, missing, error);
	qd_source_unlock(connection, queue);
	return rc;
}

/* ---- Puts (T1) ---- */

/* A unit's puts to one queue. */
struct arrival {
	char queue[QD_NAME_MAX + 1];
	uint64_t counts[QD_PRIORITY_COUNT];
	bool is_locked;
	bool is_settled; /* the commit holds all the triggers that it calls for */

	/* Older messages were waiting, for which a program may be starting just now. */
	bool joins_backlog;
	uint64_t dequeued;
};

struct arrivals {
	struct qd_unit_watcher watcher;
	struct qd_connection *connection;
	struct qd_buffer list; /* of struct arrival */
};

static uint64_t count_qualifying(const struct arrival *arrival,
                                 const struct qd_trigger_source *source)
{
	uint64_t count = 0;

	for (unsigned priority = source->lowest_priority; priority < QD_PRIORITY_COUNT; priority++)
		count += arrival->counts[priority];
	return count;
}

static bool has_monitor(struct qd_trigger_source *source)
{
	struct qd_store_status status;
	struct qd_error ignored;

	return source->initq && qd_store_status(source->initq->log, &status, &ignored) == 0 &&
	       status.roles[QD_ROLE_INPUT] + status.roles[QD_ROLE_EXCLUSIVE_INPUT] > 0;
}

static bool lacks_trigger(struct qd_trigger_source *source, struct arrival *arrival, uint64_t count)
{
	const struct qd_trigger_status *status = &source->status;
	struct qd_error ignored;
	uint64_t missing;

	if (count_missing(source, &one_waiting, count, &missing, &ignored) != 0)
		return false;
	arrival->joins_backlog = status->type == QD_TRIGGER_FIRST && status->waiting > 0;
	arrival->dequeued = status->dequeued;
	return missing > 0 && !arrival->joins_backlog;
}

/* It waits for no lock, since it may hold those of other queues. */
static void stage_arrival(struct qd_connection *connection, struct arrival *arrival,
                          struct qd_unit *unit, bool may_redefine)
{
	struct qd_trigger_source *source;
	struct qd_error ignored; /* T6 */
	uint64_t count;

	if (qd_source_find(connection, arrival->queue, &source, &ignored) != 0)
		return;
	count = count_qualifying(arrival, source);
	arrival->is_settled = count == 0 || source->obstacle.reason != 0;
	if (arrival->is_settled || !source->status.is_on ||
	    (source->status.type == QD_TRIGGER_DEPTH && !may_redefine))
		return;
	if (source->status.type != QD_TRIGGER_EVERY || !has_monitor(source)) { /* T7 */
		if (!lacks_trigger(source, arrival, count))
			return;
		arrival->is_locked = qd_source_lock(connection, arrival->queue, 0, &ignored) == 0;
		if (!arrival->is_locked ||
		    qd_source_find(connection, arrival->queue, &source, &ignored) != 0 ||
		    !lacks_trigger(source, arrival, count))
			return;
		count = 1;
	}
	arrival->is_settled = qd_source_stage(source, unit, count, &ignored) == 0;
}

static void before_commit(struct qd_unit_watcher *watcher, struct qd_unit *unit, bool may_redefine)
{
	struct arrivals *arrivals = (struct arrivals *)watcher;

	for (size_t i = 0; i < QD_ITEM_COUNT(&arrivals->list, struct arrival); i++)
		stage_arrival(arrivals->connection, &QD_ITEMS(&arrivals->list, struct arrival)[i],
		              unit, may_redefine);
}

/* While the backlog that it joined is untouched, whoever answers for that answers for it too. */
static void look_again(struct qd_connection *connection, const struct arrival *arrival)
{
	struct qd_trigger_source *source;
	struct qd_error ignored; /* T6 */

	if (arrival->joins_backlog &&
	    qd_source_find(connection, arrival->queue, &source, &ignored) == 0 &&
	    qd_source_look(source, &ignored) == 0 && source->status.dequeued == arrival->dequeued)
		return;
	(void)renew(connection, arrival->queue, &one_waiting, &ignored);
}

static void after_end(struct qd_unit_watcher *watcher, bool committed)
{
	struct arrivals *arrivals = (struct arrivals *)watcher;
	const struct arrival *list = QD_ITEMS(&arrivals->list, struct arrival);
	size_t count = QD_ITEM_COUNT(&arrivals->list, struct arrival);

	for (size_t i = 0; i < count; i++)
		if (list[i].is_locked)
			qd_source_unlock(arrivals->connection, list[i].queue);
	for (size_t i = 0; committed && i < count; i++)
		if (!list[i].is_settled)
			look_again(arrivals->connection, &list[i]);
	qd_buffer_free(&arrivals->list);
	qd_os_free(arrivals);
}

/* NULL for a lack of memory. */
static struct arrival *arrival_of(struct qd_queue *queue, struct qd_unit *unit)
{
	struct arrivals *arrivals = (struct arrivals *)qd_unit_watcher(unit, after_end);
	struct arrival *arrival;

	if (!arrivals) {
		arrivals = qd_os_allocate(sizeof(*arrivals));
		if (!arrivals)
			return NULL;
		arrivals->watcher =
			(struct qd_unit_watcher){ .complete = before_commit, .end = after_end };
		arrivals->connection = queue->connection;
		qd_unit_watch(unit, &arrivals->watcher);
	}
	arrival = QD_ITEMS(&arrivals->list, struct arrival);
	for (size_t i = 0; i < QD_ITEM_COUNT(&arrivals->list, struct arrival); i++)
		if (strcmp(arrival[i].queue, queue->definition.name) == 0)
			return &arrival[i];
	arrival = qd_buffer_extend(&arrivals->list, sizeof(*arrival));
	if (arrival) {
		*arrival = (struct arrival){ 0 };
		qd_name_copy(arrival->queue, queue->definition.name);
	}
	return arrival;
}

void qd_trigger_note_puts(struct qd_queue *queue, const struct qd_put_request *request,
                          size_t start, size_t end, uint8_t priority)
{
	/* What has a name is itself a trigger, and a ring of INITQs would never end. */
	struct arrival *arrival =
		request->name.length > 0 ? NULL : arrival_of(queue, request->unit);
	int64_t now_ms = qd_now_ms();

	for (size_t i = start; arrival && i < end; i++)
		arrival->counts[priority] += request->messages[i].not_before_ms <= now_ms;
}

/* ---- Closes and alterations ---- */

/* T2 */
void qd_trigger_after_close(struct qd_queue *queue)
{
	const struct qd_queue_definition *definition = &queue->definition;
	struct qd_error ignored;

	if (definition->triggers || (definition->has_initq && !qd_queue_is_current(queue)))
		(void)renew(queue->connection, definition->name, &one_waiting, &ignored);
}

static bool bears_on_triggering(const char *keyword)
{
	return strncasecmp(keyword, "TRIG", strlen("TRIG")) == 0 ||
	       strcasecmp(keyword, "INITQ") == 0 || strcasecmp(keyword, "PROCESS") == 0 ||
	       strcasecmp(keyword, "GET") == 0;
}

/* T3 */
void qd_trigger_after_alter(struct qd_connection *connection, const struct qd_object_change *change)
{
	struct qd_error ignored;

	for (size_t i = 0; change->type == QD_OBJECT_QLOCAL && i < change->setting_count; i++) {
		if (!bears_on_triggering(change->settings[i].keyword))
			continue;
		qd_pending_commit(connection->catalog);
		(void)renew(connection, change->name, &one_waiting, &ignored);
		return;
	}
}

/* ---- A monitor's calls (T4 and T5) ---- */

static int check_monitor(const struct qd_queue *initq, struct qd_error *error)
{
	if (!(initq->flags & QD_OPEN_ANY_INPUT))
		return qd_fail(error, QD_RC_NOT_OPEN_FOR_INPUT, "%s is not open for input",
		               qd_queue_name(initq));
	return 0;
}

static int find_served(struct qd_queue *initq, const char *queue, struct qd_trigger_source **source,
                       struct qd_error *error)
{
	int rc = check_monitor(initq, error);

	if (rc == 0)
		rc = qd_object_check_name(QD_OBJECT_QLOCAL, queue, error);
	if (rc == 0)
		rc = qd_source_find(initq->connection, queue, source, error);
	if (rc == QD_RC_OBJECT_TYPE_ERROR ||
	    (rc == 0 && strcmp((*source)->initq_name, initq->definition.name) != 0))
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "%s is not the INITQ of %s",
		               qd_queue_name(initq), queue);
	return rc;
}

int qd_trigger_queues(struct qd_queue *initq, struct qd_triggered_queues *queues,
                      struct qd_error *error)
{
	uint64_t version = qd_store_generation(initq->connection->store) + 1;
	struct qd_listing listing = { .pattern = "*" };
	struct qd_buffer served = { 0 };
	int rc = check_monitor(initq, error);

	if (rc != 0 || queues->version == version)
		return rc;
	rc = qd_catalog_filed(initq->connection->catalog, QD_OBJECT_QLOCAL,
	                      qd_bytes_of(initq->definition.name), &served, error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&served, struct qd_entry); i++)
		qd_listing_offer(&listing, QD_ITEMS(&served, struct qd_entry)[i].name);
	qd_entries_free(&served);
	qd_names_free(&queues->names);
	rc = qd_listing_end(&listing, rc, &queues->names, error);
	queues->version = rc == 0 ? version : 0;
	return rc;
}

int qd_trigger_inquire(struct qd_queue *initq, const char *queue, struct qd_trigger_status *status,
                       struct qd_error *error)
{
	struct qd_trigger_source *source;
	int rc = find_served(initq, queue, &source, error);

	if (rc == 0)
		rc = look_as_monitor(source, error);
	if (rc == 0)
		*status = source->status;
	return rc;
}

int qd_trigger_renew(struct qd_queue *initq, const char *queue, size_t most, struct qd_error *error)
{
	const struct demand demand = { .most = QD_MAX(most, 1), .by_monitor = true };
	struct qd_trigger_source *source;
	int rc = find_served(initq, queue, &source, error);

	return rc != 0 ? rc : renew(initq->connection, queue, &demand, error);
}

int qd_trigger_withdraw(struct qd_queue *initq, const char *queue, struct qd_error *error)
{
	struct qd_trigger_source *source;
	struct qd_unit *unit = NULL;
	size_t count = 1;
	int rc = find_served(initq, queue, &source, error);

	if (rc == 0)
		rc = qd_unit_new(initq->connection->store, &unit, error);
	while (rc == 0 && count > 0) {
		rc = qd_source_fetch(source, unit, QD_FETCH_READY, WITHDRAW_BATCH_COUNT, &count,
		                     error);
		if (rc == 0)
			rc = qd_unit_commit(unit, error);
	}
	qd_unit_free(unit);
	return rc;
}

int qd_trigger_rearm(struct qd_queue *initq, const char *queue, struct qd_error *error)
{
	struct qd_connection *connection = initq->connection;
	struct qd_trigger_source *source;
	struct qd_unit *unit = NULL;
	int rc = find_served(initq, queue, &source, error);

	if (rc != 0 || source->status.is_on || !source->fires_once)
		return rc;
	rc = qd_source_lock(connection, queue, qd_store_patience_ms(connection->store), error);
	if (rc != 0)
		return rc;
	rc = qd_unit_new(connection->store, &unit, error);
	if (rc == 0)
		rc = qd_source_stage_control(source, unit, true, error);
	if (rc == 0)
		rc = qd_unit_commit(unit, error);
	qd_unit_free(unit);
	qd_source_unlock(connection, queue);
	qd_catalog_tidy(connection->catalog);
	return rc;
}
