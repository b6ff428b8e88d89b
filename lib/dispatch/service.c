/*
 * service.c - govern the worker engine for one dispatch queue.
 *
 * V1  The queue's lock and its first worker share a connection, so whoever next gets the lock finds
 *     that worker's events back in their places.
 * V2  The destination is read again after each take, so no event that was put after a change goes
 *     by the old one.  What an older one answers says nothing of the new.
 * V3  Each worker has a courier, which this thread touches only while the worker is idle.
 * V4  A status that cannot be written stops nothing.
 */
#include "dispatch/service.h"

#include "base/clock.h"
#include "base/os.h"
#include "dispatch/courier.h"
#include "dispatch/status.h"
#include "dispatch/throttle.h"
#include "format/duration.h"

#include <inttypes.h>
#include <stdio.h>

struct service {
	struct qd_dispatcher *dispatcher;
	const char *queue;
	bool is_ordered;
	struct qd_work_options work;
	struct qd_connection *control; /* for records, since any worker may be busy */
	struct qd_queue *gauge;        /* its handle, to inquire */
	struct qd_service_result *result;

	struct qd_destination destination;
	int64_t look_deadline; /* for the next look at it and at the resources */
	bool is_changed;       /* since the engine last asked */

	struct qd_throttle throttle;
	struct qd_error shortage; /* its reason is 0 if there is none */
	int64_t shortage_ms;      /* since when */
	bool is_held;             /* by either, when the engine last asked */

	struct qd_dispatch_status status;
	bool is_status_stale;

	struct qd_courier couriers[QD_WORKERS_MAX];
	uint64_t rounds[QD_WORKERS_MAX]; /* in which each one's attempt started */
};

static int64_t clock_ms(void)
{
	return qd_os_monotonic_ns() / QD_NS_PER_MS;
}

/* ---- The status ---- */

static void record_trouble(struct service *service, const char *cause)
{
	struct qd_dispatch_status *status = &service->status;

	status->error_ms = qd_now_ms();
	(void)snprintf(status->cause, sizeof(status->cause), "%.*s", (int)sizeof(status->cause) - 1,
	               cause);
	status->retry_after_ms = QD_MAX(service->throttle.asked_until_ms - clock_ms(), 0);
	status->destination_version = service->destination.version;
	service->is_status_stale = true;
}

static void publish_status(struct service *service)
{
	struct qd_error ignored; /* V4 */

	if (service->is_status_stale && service->destination.version != 0)
		service->is_status_stale =
			qd_dispatch_status_write(service->control, service->queue, &service->status,
		                                 &ignored) != 0;
}

static void update_state(struct service *service)
{
	enum qd_dispatch_state old = service->status.state;
	enum qd_dispatch_state state = service->shortage.reason != 0    ? QD_DISPATCH_SUSPENDED
	                               : service->throttle.failures > 0 ? QD_DISPATCH_THROTTLED
	                                                                : QD_DISPATCH_RUNNING;

	if (state == old)
		return;
	if (state == QD_DISPATCH_SUSPENDED)
		qd_work_note(&service->work, "suspended: %s", service->shortage.text);
	else if (state == QD_DISPATCH_THROTTLED)
		qd_work_note(&service->work, "throttled until the destination recovers");
	else
		qd_work_note(&service->work, "running again");
	service->status.state = state;
	service->is_status_stale = true;
	publish_status(service);
}

/* A Retry-After outlives the run that got it.  A clock that was set back ends it. */
static int resume_status(struct service *service, struct qd_error *error)
{
	struct qd_dispatch_status *status = &service->status;
	int rc = qd_dispatch_status_read(service->control, service->queue, status, error);
	int64_t since_ms = qd_now_ms() - status->error_ms;

	service->is_status_stale = status->state != QD_DISPATCH_RUNNING;
	status->state = QD_DISPATCH_RUNNING;
	if (status->destination_version == service->destination.version && since_ms >= 0 &&
	    since_ms < status->retry_after_ms)
		qd_throttle_fail(&service->throttle, 0, status->retry_after_ms - since_ms,
		                 clock_ms());
	return rc;
}

/* ---- Looking around ---- */

static int refresh_destination(struct service *service, struct qd_error *error)
{
	uint64_t version = service->destination.version;
	int rc =
		qd_destination_read(service->control, service->queue, &service->destination, error);

	if (service->destination.version != version) {
		service->is_changed = true;
		qd_throttle_pardon(&service->throttle);
	}
	return rc;
}

static void measure_resources(struct service *service)
{
	const struct qd_dispatcher *dispatcher = service->dispatcher;
	const struct qd_resource_floors *floors = &dispatcher->options->floors;
	struct qd_error *shortage = &service->shortage;
	bool was_short = shortage->reason != 0;
	int rc = qd_check_memory(dispatcher->spare_memory_bytes, floors->memory_mib, shortage);

	if (rc == 0)
		rc = qd_check_disk(dispatcher->qmgr, floors->disk_mib, shortage);
	if (rc == 0 && service->destination.kind == QD_DESTINATION_FILE)
		rc = qd_check_disk(service->destination.texts[QD_DESTINATION_TARGET],
		                   floors->disk_mib, shortage);
	shortage->reason = rc;
	if (rc != 0 && !was_short) {
		service->shortage_ms = clock_ms();
		service->throttle.workers = QD_THROTTLED_WORKERS;
		record_trouble(service, shortage->text);
	}
}

static int look_around(struct service *service, struct qd_error *error)
{
	struct qd_queue_status queue;
	int rc = refresh_destination(service, error);

	if (rc == 0)
		rc = qd_inquire(service->gauge, &queue, error);
	if (rc != 0)
		return rc;
	service->result->enqueued = queue.enqueued;
	measure_resources(service);
	update_state(service);
	publish_status(service);
	service->look_deadline = qd_deadline_after(QD_DISPATCH_LOOK_MS);
	return 0;
}

/* ---- The governor ---- */

/* Whether the run would have to wait for longer than -w, or else than one retry delay. */
static bool outlasts_patience(const struct service *service, int64_t due_ms, int64_t now_ms)
{
	const struct qd_work_options *work = &service->work;

	if (work->wait_ms == QD_WAIT_FOREVER)
		return false;
	if (service->shortage.reason != 0)
		return now_ms - service->shortage_ms >= work->wait_ms;
	return (service->throttle.failures > 0 || due_ms > now_ms) &&
	       due_ms - service->throttle.outage_ms > QD_MAX(work->wait_ms, work->retry_delay_ms);
}

static size_t allow_workers(const struct service *service)
{
	size_t workers = service->destination.max_workers;

	if (service->shortage.reason != 0)
		return QD_MIN(workers, QD_THROTTLED_WORKERS);
	return service->throttle.workers > 0 ? QD_MIN(workers, service->throttle.workers) : workers;
}

static int limit(void *context, size_t busy, struct qd_work_limits *limits, struct qd_error *error)
{
	struct service *service = context;
	int rc = qd_deadline_left_ms(service->look_deadline) == 0 ? look_around(service, error) : 0;
	int64_t due_ms = qd_throttle_due_ms(&service->throttle, &service->work);
	int64_t now_ms = clock_ms();
	size_t workers = allow_workers(service);
	bool is_file = service->destination.kind == QD_DESTINATION_FILE;

	limits->workers = QD_MIN(limits->workers, workers);
	if (!is_file)
		limits->batch = 1;
	/* A file that fails one event would fail any other. */
	limits->keeps_order = service->is_ordered || is_file;
	limits->is_failing = service->throttle.failures > 0;
	limits->look_ms = qd_deadline_left_ms(service->look_deadline);
	limits->hold_ms =
		service->shortage.reason != 0 ? QD_WAIT_FOREVER : QD_MAX(due_ms - now_ms, 0);
	limits->ends_rest = service->is_changed;
	limits->ends_run = service->dispatcher->is_ending ||
	                   service->destination.kind == QD_DESTINATION_NONE ||
	                   (busy == 0 && outlasts_patience(service, due_ms, now_ms));
	service->is_changed = false;
	service->is_held = limits->hold_ms != 0;
	return rc;
}

static int admit(void *context, const struct qd_attempt *attempt, bool *is_admitted,
                 struct qd_error *error)
{
	struct service *service = context;
	struct qd_courier *courier = &service->couriers[attempt->worker];
	int rc = refresh_destination(service, error); /* V2 */

	if (rc != 0 || service->is_changed)
		return rc;
	service->rounds[attempt->worker] = service->throttle.round;
	courier->relay_errors = service->dispatcher->options->relay_errors;
	rc = qd_courier_aim(courier, &service->destination, error);
	*is_admitted = rc == 0;
	return rc;
}

static int handle(void *context, struct qd_attempt *attempt, struct qd_error *error)
{
	struct service *service = context;

	return qd_courier_carry(&service->couriers[attempt->worker], attempt, error);
}

static void count_attempt(struct service *service, const struct qd_attempt *attempt)
{
	if (attempt->verdict == QD_VERDICT_DONE) {
		service->dispatcher->delivered += attempt->batch.count;
	} else if (attempt->verdict == QD_VERDICT_LATER) {
		service->dispatcher->errors++;
		service->status.errors++;
		record_trouble(service, attempt->cause);
	} else if (attempt->batch.count == 1) { /* a larger batch is tried again singly */
		service->status.refusals++;
		record_trouble(service, attempt->cause);
	}
}

/* To refuse an event a destination must be working. */
static void observe(void *context, const struct qd_attempt *attempt)
{
	struct service *service = context;
	const struct qd_courier *courier = &service->couriers[attempt->worker];
	uint64_t round = service->rounds[attempt->worker];
	bool is_current = courier->destination.version == service->destination.version; /* V2 */

	if (is_current && attempt->verdict == QD_VERDICT_LATER)
		qd_throttle_fail(&service->throttle, round, courier->retry_after_ms, clock_ms());
	else if (is_current)
		qd_throttle_succeed(&service->throttle, round);
	count_attempt(service, attempt);
	update_state(service);
}

static void dismiss(void *context, size_t worker)
{
	struct service *service = context;

	qd_courier_free(&service->couriers[worker]);
}

static const struct qd_work_governor governor = { limit, admit, observe, dismiss };

/* ---- The service ---- */

static bool must_stop(const struct qd_dispatcher *dispatcher)
{
	return dispatcher->is_ending || qd_deadline_left_ms(dispatcher->end_deadline) == 0;
}

/* Even a run that does not wait must outlast a display's look at the lock. */
static int await_lock(const struct service *service, struct qd_connection *connection,
                      struct qd_error *error)
{
	int64_t deadline = qd_deadline_after(service->work.wait_ms);
	int rc;

	do
		rc = qd_dispatch_lock(connection, service->queue, QD_DISPATCH_LOOK_MS, error);
	while (rc == QD_RC_OBJECT_IN_USE && qd_deadline_left_ms(deadline) != 0 &&
	       !must_stop(service->dispatcher));
	return rc;
}

static void note_leftovers(struct service *service, const struct qd_work_totals *totals)
{
	int64_t asked_ms = service->throttle.asked_until_ms - clock_ms();
	char asked[QD_DURATION_TEXT_BYTES];
	struct qd_queue_status queue;
	struct qd_error ignored;

	if ((totals->postponed + totals->stuck == 0 && !service->is_held) ||
	    service->destination.kind == QD_DESTINATION_NONE ||
	    qd_inquire(service->gauge, &queue, &ignored) != 0 || queue.ready == 0)
		return;
	service->result->has_leftovers = true;
	asked_ms = (asked_ms + QD_MS_PER_SECOND - 1) / QD_MS_PER_SECOND * QD_MS_PER_SECOND;
	qd_work_note(&service->work, "%" PRIu64 " event%s left for a later run%s%s", queue.ready,
	             queue.ready == 1 ? " is" : "s are",
	             asked_ms > 0 ? "; the server wants none for " : "",
	             asked_ms > 0 ? qd_duration_format(asked_ms, asked) : "");
}

static int run_engine(struct service *service, struct qd_connection *connection,
                      struct qd_error *error)
{
	struct qd_dispatcher *dispatcher = service->dispatcher;
	bool is_exclusive = dispatcher->options->is_exclusive;
	int64_t left_ms = qd_deadline_left_ms(dispatcher->end_deadline);
	struct qd_work_options *work = &service->work;
	struct qd_work_totals totals;
	struct qd_queue *queue;
	int rc = qd_open(connection, service->queue,
	                 is_exclusive ? QD_OPEN_INPUT_EXCLUSIVE : QD_OPEN_INPUT_SHARED, &queue,
	                 error);

	if (rc != 0 || left_ms == 0)
		return rc;
	work->handler = handle;
	work->governor = &governor;
	work->handler_context = service;
	work->workers = service->is_ordered || is_exclusive ? 1 : QD_WORKERS_MAX;
	work->forgives_death = true;
	work->max_time_ms = QD_MAX(left_ms, 0);
	work->progress = NULL;
	rc = qd_work(connection, queue, work, &totals, error);
	dispatcher->set_aside += totals.set_aside + totals.gate.set_aside;
	if (rc == 0)
		note_leftovers(service, &totals);
	return rc;
}

static int serve_locked(struct service *service, struct qd_connection *connection,
                        struct qd_error *error)
{
	int rc = qd_connect(service->dispatcher->qmgr, 0, &service->control, error);

	if (rc == 0)
		rc = qd_open(service->control, service->queue, 0, &service->gauge, error);
	if (rc == 0)
		rc = qd_destination_read(service->control, service->queue, &service->destination,
		                         error);
	if (rc == 0)
		rc = resume_status(service, error);
	if (rc != 0)
		return rc;
	rc = run_engine(service, connection, error);
	if (rc != 0 && rc != QD_RC_INTERRUPTED && strcmp(error->text, service->status.cause) != 0)
		record_trouble(service, error->text);
	publish_status(service);
	return rc;
}

int qd_dispatch_serve(struct qd_dispatcher *dispatcher, const char *queue,
                      struct qd_service_result *result, struct qd_error *error)
{
	struct service *service = qd_os_allocate(sizeof(*service));
	struct qd_connection *connection = NULL;
	int rc;

	*result = (struct qd_service_result){ 0 };
	if (!service)
		return qd_fail_memory(error);
	service->dispatcher = dispatcher;
	service->queue = queue;
	service->is_ordered = !qd_dispatch_is_unordered(queue);
	service->result = result;
	service->work = dispatcher->options->work;
	service->work.note_subject = queue;
	/* A drain would copy its backlog again and again, but a run that follows may never pause.
	 */
	rc = qd_connect(dispatcher->qmgr,
	                service->work.wait_ms == QD_WAIT_FOREVER ? 0 : QD_CONNECT_DEFER_TIDY,
	                &connection, error);
	if (rc == 0)
		rc = await_lock(service, connection, error); /* V1 */
	if (rc == 0)
		rc = serve_locked(service, connection, error);
	else if (rc == QD_RC_OBJECT_IN_USE && must_stop(dispatcher))
		rc = 0;
	qd_disconnect(service->control);
	qd_disconnect(connection);
	qd_destination_free(&service->destination);
	qd_os_free(service);
	return rc;
}
