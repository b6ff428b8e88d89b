/*
 * monitor.c - start a program for each trigger, and see that no message is left without one.
 *
 * The invariant: a queue that is due (qmgr/trigger.c) has a trigger, is backed off, or is about to
 * be looked at.  So a run that finds no trigger, with no program running, leaves nothing due but
 * what it has reported.
 *
 * M1  A trigger stays uncommitted while its program runs, so the monitor's death brings it back.
 * M2  Whoever removes a trigger, used or not, looks at its queue afterwards.
 * M3  All queues are looked at before the first trigger is taken, and then every SWEEP_MS.
 * M4  A trigger only names a queue.  What runs comes from the definitions, never from a message.
 * M5  One program at a time serves a FIRST or DEPTH queue, however many monitors there are.
 * M6  A DEPTH queue stays NOTRIGGER only after a program has dealt with it.
 */
#include "trigger/monitor.h"

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "format/constants.h"
#include "format/duration.h"
#include "format/trigger.h"
#include "trigger/program.h"

#include <pthread.h>
#include <stdio.h>

#define SWEEP_MS 250
#define SWEEP_SHARE 20 /* sweeps of many queues take no more than this part of the time */
#define RUN_LOCK_PREFIX "trigger "

/* A queue that is backed off, or cannot be triggered. */
struct trouble {
	struct qd_trigger trigger; /* that made no progress */
	uint64_t dequeued;         /* at the time */
	uint32_t stalls;
	int64_t deadline; /* of the back-off */
	bool was_killed;
	bool is_dead_lettered;
	int obstacle; /* the reason last noted */
};

struct monitor {
	const struct qd_monitor_options *options;
	_Atomic uint64_t started;
	atomic_bool is_crowded; /* a trigger found no room, so the next sweep cannot wait */

	/* The engine's own thread has these to itself. */
	struct qd_triggered_queues queues;
	int64_t sweep_deadline;

	pthread_mutex_t mutex;
	struct qd_buffer troubles; /* of struct trouble */
};

/* One trigger in the hands of a worker. */
struct start {
	struct monitor *monitor;
	struct qd_attempt *attempt;
	char queue[QD_NAME_MAX + 1];
	struct qd_trigger_status status;
	bool has_disarmed; /* it set its queue to NOTRIGGER */
	bool is_dealt_with;
};

/* ---- Troubles; the caller holds the mutex ---- */

static struct trouble *find_trouble(struct monitor *monitor, const char *queue)
{
	struct trouble *troubles = QD_ITEMS(&monitor->troubles, struct trouble);

	for (size_t i = 0; i < QD_ITEM_COUNT(&monitor->troubles, struct trouble); i++)
		if (strcmp(troubles[i].trigger.queue, queue) == 0)
			return &troubles[i];
	return NULL;
}

/* NULL for a lack of memory, which the next sweep reports. */
static struct trouble *trouble_of(struct monitor *monitor, const char *queue)
{
	struct trouble *trouble = find_trouble(monitor, queue);

	if (trouble)
		return trouble;
	trouble = qd_buffer_extend(&monitor->troubles, sizeof(*trouble));
	if (trouble) {
		*trouble = (struct trouble){ .deadline = qd_deadline_after(0) };
		qd_name_copy(trouble->trigger.queue, queue);
	}
	return trouble;
}

static void end_trouble(struct monitor *monitor, struct trouble *trouble)
{
	monitor->troubles.length -= sizeof(*trouble);
	memmove(trouble, monitor->troubles.data + monitor->troubles.length, sizeof(*trouble));
}

/* ---- Backing off ---- */

static bool is_same_command(const struct qd_trigger *a, const struct qd_trigger *b)
{
	return strcmp(a->appl_id, b->appl_id) == 0 && strcmp(a->env_data, b->env_data) == 0 &&
	       strcmp(a->user_data, b->user_data) == 0 && strcmp(a->data, b->data) == 0;
}

/* A back-off is forgotten once the queue has moved, or its program has been redefined. */
static bool is_backed_off(struct monitor *monitor, const struct qd_trigger_status *status)
{
	struct trouble *trouble;
	bool is_held = false;

	pthread_mutex_lock(&monitor->mutex);
	trouble = find_trouble(monitor, status->trigger.queue);
	if (trouble && (trouble->stalls > 0 || trouble->was_killed)) {
		if (status->dequeued > trouble->dequeued ||
		    !is_same_command(&status->trigger, &trouble->trigger))
			end_trouble(monitor, trouble);
		else
			is_held = qd_deadline_left_ms(trouble->deadline) != 0;
	}
	pthread_mutex_unlock(&monitor->mutex);
	return is_held;
}

/* A killed program is given one more start at once, since that is seldom its own fault. */
static void back_off(struct start *start, struct trouble *trouble, enum qd_program_end end)
{
	const struct qd_work_options *work = &start->monitor->options->work;
	const char *cause = start->attempt->cause;
	char delay[QD_DURATION_TEXT_BYTES];
	int64_t delay_ms;

	trouble->trigger = start->status.trigger;
	trouble->dequeued = start->status.dequeued;
	if (end == QD_PROGRAM_KILLED && !trouble->was_killed) {
		trouble->was_killed = true;
		qd_work_note(work, "%s: %s; starting it again", start->queue, cause);
		return;
	}
	delay_ms = qd_work_retry_delay_ms(work, trouble->stalls++);
	trouble->deadline = qd_deadline_after(work->wait_ms == 0 ? QD_WAIT_FOREVER : delay_ms);
	qd_work_note(work, "%s: %s%s; %s%s", start->queue, cause,
	             end == QD_PROGRAM_NOT_STARTED ? "" : " and took no message",
	             work->wait_ms == 0 ? "left for the next run" : "backing off for ",
	             work->wait_ms == 0 ? "" : qd_duration_format(delay_ms, delay));
}

/* Programs that stall together count once, and one dead letter speaks for a whole back-off. */
static void record_stall(struct start *start, enum qd_program_end end)
{
	struct monitor *monitor = start->monitor;
	struct trouble *trouble;

	pthread_mutex_lock(&monitor->mutex);
	trouble = trouble_of(monitor, start->queue);
	if (trouble && qd_deadline_left_ms(trouble->deadline) == 0)
		back_off(start, trouble, end);
	if (trouble && end == QD_PROGRAM_NOT_STARTED && !trouble->is_dead_lettered) {
		trouble->is_dead_lettered = true;
		start->attempt->verdict = QD_VERDICT_REJECTED;
		start->attempt->reason = MQFB_APPL_CANNOT_BE_STARTED;
	}
	pthread_mutex_unlock(&monitor->mutex);
}

/* ---- Looking at queues ---- */

/* Each obstacle is noted once, and stops no other queue.  error is NULL if there is none. */
static void record_obstacle(struct monitor *monitor, const char *queue,
                            const struct qd_error *error)
{
	struct trouble *trouble;

	pthread_mutex_lock(&monitor->mutex);
	trouble = (error ? trouble_of : find_trouble)(monitor, queue);
	if (trouble && error && trouble->obstacle != error->reason)
		qd_work_note(&monitor->options->work, "cannot trigger %s: %s", queue, error->text);
	if (trouble)
		trouble->obstacle = error ? error->reason : 0;
	pthread_mutex_unlock(&monitor->mutex);
}

static void look_at(struct monitor *monitor, struct qd_queue *initq, const char *queue)
{
	struct qd_trigger_status status;
	struct qd_error error;
	int rc = qd_trigger_inquire(initq, queue, &status, &error);

	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return;
	if (rc == 0 && !is_backed_off(monitor, &status) && status.waiting >= status.enough)
		rc = qd_trigger_renew(initq, queue, monitor->options->work.workers, &error);
	/* A full initiation queue is only a backlog, which this monitor is working off. */
	if (rc != QD_RC_INTERRUPTED)
		record_obstacle(monitor, queue, rc == 0 || rc == QD_RC_Q_FULL ? NULL : &error);
	if (rc == QD_RC_Q_FULL)
		monitor->is_crowded = true;
}

/* M3 */
static int sweep(void *context, struct qd_queue *initq, int64_t *next_ms, struct qd_error *error)
{
	struct monitor *monitor = context;
	int64_t began_ns = qd_os_monotonic_ns();
	int64_t took_ms;
	bool has_memory;
	int rc;

	*next_ms = qd_deadline_left_ms(monitor->sweep_deadline);
	if (!atomic_exchange(&monitor->is_crowded, false) && *next_ms > 0)
		return 0;
	rc = qd_trigger_queues(initq, &monitor->queues, error);
	for (size_t i = 0; rc == 0 && i < monitor->queues.names.count; i++)
		look_at(monitor, initq, monitor->queues.names.names[i]);
	took_ms = (qd_os_monotonic_ns() - began_ns) / QD_NS_PER_MS;
	*next_ms = QD_MAX(SWEEP_MS, took_ms * SWEEP_SHARE);
	monitor->sweep_deadline = qd_deadline_after(*next_ms);
	pthread_mutex_lock(&monitor->mutex);
	has_memory = !monitor->troubles.failed;
	pthread_mutex_unlock(&monitor->mutex);
	return rc != 0 || has_memory ? rc : qd_fail_memory(error);
}

/* ---- Handling a trigger ---- */

static bool is_wanted(const struct start *start)
{
	const struct qd_trigger_status *status = &start->status;

	return status->type != QD_TRIGGER_NONE && (status->is_on || start->has_disarmed) &&
	       status->waiting >= status->enough && !is_backed_off(start->monitor, status);
}

static int run_program(struct start *start, struct qd_error *error)
{
	struct monitor *monitor = start->monitor;
	struct qd_trigger_status *status = &start->status;
	const struct qd_trigger trigger = status->trigger;
	uint64_t dequeued = status->dequeued;
	bool is_channel = status->transmits && trigger.process[0] == '\0';
	enum qd_program_end end;
	struct qd_error gone;
	bool is_left;
	int rc;

	if (monitor->options->verbose)
		qd_work_note(&monitor->options->work, "%s: starting %s%s", start->queue,
		             is_channel ? "its channel" : "process ", trigger.process);
	monitor->started++;
	rc = (is_channel ? qd_program_run_channel : qd_program_run)(monitor->options, &trigger,
	                                                            start->attempt, &end, error);
	if (rc != 0)
		return rc;
	is_left = qd_trigger_inquire(start->attempt->source, start->queue, status, &gone) == 0 &&
	          status->waiting >= status->enough;
	status->trigger = trigger;
	start->is_dealt_with = end == QD_PROGRAM_SUCCEEDED && !is_left;
	if (is_left && status->dequeued == dequeued)
		record_stall(start, end);
	else if (end != QD_PROGRAM_SUCCEEDED)
		qd_work_note(&monitor->options->work, "%s: %s", start->queue,
		             start->attempt->cause);
	return 0;
}

/* M5 */
static int run_alone(struct start *start, struct qd_error *error)
{
	struct qd_connection *connection = start->attempt->connection;
	char lock[sizeof(RUN_LOCK_PREFIX) + QD_NAME_MAX];
	struct qd_trigger_status *status = &start->status;
	struct qd_error gone;
	int rc;

	(void)snprintf(lock, sizeof(lock), RUN_LOCK_PREFIX "%s", start->queue);
	rc = qd_lock(connection, lock, 0, error);
	if (rc != 0)
		return rc == QD_RC_OBJECT_IN_USE ? 0 : rc;
	/* The lock's last holder may have only just finished. */
	if (qd_trigger_inquire(start->attempt->source, start->queue, status, &gone) == 0 &&
	    status->input_handles == 0 && is_wanted(start))
		rc = run_program(start, error);
	qd_unlock(connection, lock);
	return rc;
}

/* What is of no use goes in bulk, or a burst on an EVERY queue would cost a worker each. */
static int use_trigger(struct start *start, struct qd_error *error)
{
	struct qd_queue *initq = start->attempt->source;
	bool is_every = start->status.type == QD_TRIGGER_EVERY;
	int rc = 0;

	if (is_wanted(start))
		rc = (is_every ? run_program : run_alone)(start, error);
	else if (is_every)
		rc = qd_trigger_withdraw(initq, start->queue, error);
	if (rc == 0 && start->has_disarmed &&
	    (!start->is_dealt_with || start->monitor->options->rearms))
		rc = qd_trigger_rearm(initq, start->queue, error); /* M6 */
	return rc == QD_RC_UNKNOWN_OBJECT_NAME ? 0 : rc;
}

static int refuse(struct qd_attempt *attempt, const struct qd_error *why)
{
	qd_attempt_judge(attempt, QD_VERDICT_REJECTED, "%.200s", why->text);
	attempt->reason = MQFB_TM_ERROR;
	return 0;
}

static int handle(void *context, struct qd_attempt *attempt, struct qd_error *error)
{
	const struct qd_message *message = attempt->batch.messages;
	bool is_genuine = message->descriptor->put_appl_type == QD_APPL_TYPE_QMGR;
	struct start start = { .monitor = context, .attempt = attempt };
	int rc = qd_mqtm_queue(message->body, start.queue, error); /* M4 */

	if (rc != 0)
		return refuse(attempt, error);
	rc = qd_trigger_inquire(attempt->source, start.queue, &start.status, error);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME && !is_genuine)
		return refuse(attempt, error);
	start.has_disarmed = is_genuine && message->descriptor->persistence == QD_PERSISTENT;
	/* A queue that cannot be read is reported by the look. */
	rc = rc == 0 ? use_trigger(&start, error) : 0;
	if (rc != 0 || attempt->verdict != QD_VERDICT_DONE)
		return rc;
	rc = qd_commit(attempt->connection, error); /* M1 */
	if (rc == 0)
		look_at(start.monitor, attempt->source, start.queue); /* M2 */
	return rc;
}

int qd_monitor(struct qd_connection *connection, struct qd_queue *initq,
               const struct qd_monitor_options *options, struct qd_monitor_totals *totals,
               struct qd_error *error)
{
	struct monitor monitor = { .options = options,
		                   .sweep_deadline = qd_deadline_after(0),
		                   .mutex = PTHREAD_MUTEX_INITIALIZER };
	struct qd_work_options work = options->work;
	const struct trouble *troubles;
	struct qd_work_totals triggers;
	int rc;

	work.handler = handle;
	work.supply = sweep;
	work.handler_context = &monitor;
	work.batch = 1;
	work.forgives_death = true;
	rc = qd_work(connection, initq, &work, &triggers, error);

	*totals = (struct qd_monitor_totals){ .started = monitor.started,
		                              .dead_letters = triggers.set_aside + triggers.stuck };
	troubles = QD_ITEMS(&monitor.troubles, struct trouble);
	for (size_t i = 0; i < QD_ITEM_COUNT(&monitor.troubles, struct trouble); i++)
		totals->left_waiting += troubles[i].stalls > 0 || troubles[i].obstacle != 0;
	qd_buffer_free(&monitor.troubles);
	qd_names_free(&monitor.queues.names);
	return rc;
}
