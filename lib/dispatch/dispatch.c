/*
 * dispatch.c - keep a service going for each dispatch queue.
 *
 * A1  Each service has a thread and connections of its own, so no destination can hold up another.
 * A2  What stops one queue stops no other.  It is reported once, and a run that follows tries that
 *     queue again every second.
 * A3  A run ends when all of its queues are dry together: a service that has ended is started again
 *     if events have come since.
 */
#include "dispatch/service.h"

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "base/thread.h"
#include "qdeck-operations.h"

#define RETRY_MS 1000

struct post {
	struct post *next;
	struct run *run;
	char queue[QD_NAME_MAX + 1];

	pthread_t thread;
	bool is_active; /* its thread has been started and not joined */
	atomic_bool has_finished;
	int rc;
	struct qd_error error;
	struct qd_service_result result;

	bool has_served;
	bool is_unserved;       /* it was found with events and no destination */
	int reported;           /* the reason last reported */
	int64_t retry_deadline; /* RETRY_MS after its last start or end */
};

struct run {
	struct qd_dispatcher dispatcher;
	struct qd_connection *connection;
	struct post *posts;
	size_t active;
	struct qd_error ending;    /* what a service met that ends the whole run */
	_Atomic uint32_t finishes; /* raised by each thread as it ends */
};

static bool follows(const struct run *run)
{
	return run->dispatcher.options->work.wait_ms == QD_WAIT_FOREVER;
}

/* ---- One queue ---- */

static void *run_service(void *context)
{
	struct post *post = context;
	struct run *run = post->run;

	post->rc = qd_dispatch_serve(&run->dispatcher, post->queue, &post->result, &post->error);
	post->has_finished = true;
	run->finishes++;
	qd_os_wake(&run->finishes, 1);
	return NULL;
}

/* A2 */
static void record_outcome(struct post *post)
{
	if (post->rc == QD_RC_INTERRUPTED || post->rc == QD_RC_Q_MGR_QUIESCING) {
		post->run->ending = post->error;
	} else if (post->rc != 0 && post->rc != post->reported) {
		if (!strstr(post->error.text, post->queue))
			qd_error_prefix(&post->error, "%s: ", post->queue);
		post->run->dispatcher.options->report(&post->error);
	}
	post->reported = post->rc;
	post->retry_deadline = qd_deadline_after(RETRY_MS);
}

static void join_finished(struct run *run)
{
	for (struct post *post = run->posts; post; post = post->next) {
		if (!post->is_active || !post->has_finished)
			continue;
		pthread_join(post->thread, NULL);
		post->is_active = false;
		run->active--;
		/* After a spell of work the same trouble is news again. */
		if (qd_deadline_left_ms(post->retry_deadline) == 0)
			post->reported = 0;
		record_outcome(post);
	}
}

static int start_service(struct post *post)
{
	int rc;

	post->has_finished = false;
	post->retry_deadline = qd_deadline_after(RETRY_MS);
	rc = qd_thread_start(&post->thread, run_service, post, &post->error);
	post->is_active = rc == 0;
	post->has_served = true;
	post->run->active += post->is_active;
	return rc;
}

static int inquire(const struct post *post, struct qd_queue_status *status, struct qd_error *error)
{
	struct qd_queue *queue = NULL;
	int rc = qd_open(post->run->connection, post->queue, 0, &queue, error);

	if (rc == 0)
		rc = qd_inquire(queue, status, error);
	qd_close(queue);
	return rc;
}

static void note_unserved(struct post *post, uint64_t depth)
{
	if (depth > 0 && !post->is_unserved)
		qd_work_note(&post->run->dispatcher.options->work,
		             "%s has events but no destination; qdispatch set gives it one",
		             post->queue);
	post->is_unserved = depth > 0;
}

/* A3 */
static int start_if_needed(struct post *post)
{
	struct qd_destination destination = { 0 };
	struct qd_queue_status status;
	int rc =
		qd_destination_read(post->run->connection, post->queue, &destination, &post->error);
	bool has_destination = destination.kind != QD_DESTINATION_NONE;

	qd_destination_free(&destination);
	if (rc == 0)
		rc = inquire(post, &status, &post->error);
	if (rc != 0)
		return rc;
	note_unserved(post, has_destination ? 0 : status.depth);
	if (has_destination && (!post->has_served || follows(post->run) ||
	                        (status.ready > 0 && status.enqueued != post->result.enqueued)))
		return start_service(post);
	return 0;
}

static void visit(struct post *post)
{
	int rc;

	if (post->is_active || post->result.has_leftovers)
		return;
	if (post->reported != 0 &&
	    (!follows(post->run) || qd_deadline_left_ms(post->retry_deadline) != 0))
		return;
	rc = start_if_needed(post);
	if (rc != 0) {
		post->rc = rc;
		record_outcome(post);
	}
}

/* ---- All queues ---- */

/* NULL for a lack of memory. */
static struct post *post_of(struct run *run, const char *queue)
{
	struct post **link = &run->posts;

	while (*link && strcmp((*link)->queue, queue) != 0)
		link = &(*link)->next;
	if (*link)
		return *link;
	*link = qd_os_allocate(sizeof(**link));
	if (*link) {
		(*link)->run = run;
		qd_name_copy((*link)->queue, queue);
	}
	return *link;
}

static int visit_all(struct run *run, struct qd_error *error)
{
	struct qd_dispatcher *dispatcher = &run->dispatcher;
	const struct qd_dispatch_options *options = dispatcher->options;
	struct qd_buffer names = { 0 };
	int rc = qd_dispatch_list(run->connection, &options->choice, &names, error);

	if (options->floors.memory_mib > 0)
		dispatcher->spare_memory_bytes = qd_spare_memory_bytes("");
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&names, struct qd_dispatch_name); i++) {
		struct post *post = post_of(run, QD_ITEMS(&names, struct qd_dispatch_name)[i].text);

		if (post)
			visit(post);
		else
			rc = qd_fail_memory(error);
	}
	qd_buffer_free(&names);
	return rc;
}

static int check_may_go_on(struct run *run, struct qd_error *error)
{
	const struct qd_work_options *work = &run->dispatcher.options->work;
	int rc = work->check_stop ? work->check_stop(error) : 0;

	if (rc != 0 || run->ending.reason == 0)
		return rc != 0 ? rc : qd_check_running(run->connection, error);
	*error = run->ending;
	return error->reason;
}

static int supervise(struct run *run, struct qd_error *error)
{
	struct qd_dispatcher *dispatcher = &run->dispatcher;
	const struct qd_work_options *work = &dispatcher->options->work;
	int64_t wait_deadline = qd_deadline_after(work->wait_ms);
	int rc = 0;

	for (;;) {
		uint32_t finishes = run->finishes;

		join_finished(run);
		if (rc == 0)
			rc = check_may_go_on(run, error);
		if (rc != 0 || qd_deadline_left_ms(dispatcher->end_deadline) == 0)
			dispatcher->is_ending = true;
		else
			rc = visit_all(run, error);
		if (run->active > 0 && !follows(run))
			wait_deadline = qd_deadline_after(0); /* the services do the waiting */
		if (run->active == 0 &&
		    (dispatcher->is_ending || rc != 0 || qd_deadline_left_ms(wait_deadline) == 0))
			return rc;
		if (work->progress)
			work->progress(dispatcher->delivered);
		(void)qd_os_wait(&run->finishes, finishes, QD_DISPATCH_LOOK_MS * QD_NS_PER_MS);
	}
}

int qd_dispatch(struct qd_connection *connection, const struct qd_dispatch_options *options,
                struct qd_dispatch_totals *totals, struct qd_error *error)
{
	int64_t max_time_ms = options->work.max_time_ms;
	struct run run = {
		.dispatcher.options = options,
		.dispatcher.qmgr = qd_qmgr_directory(connection),
		.dispatcher.end_deadline =
			qd_deadline_after(max_time_ms > 0 ? max_time_ms : QD_WAIT_FOREVER),
		.connection = connection,
	};
	int rc = supervise(&run, error);

	if (rc == 0 && !run.posts && options->work.wait_ms == 0)
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
		             "%s has no dispatch queue; qdispatch set makes one",
		             qd_qmgr_name(connection));
	*totals = (struct qd_dispatch_totals){ .delivered = run.dispatcher.delivered,
		                               .set_aside = run.dispatcher.set_aside,
		                               .errors = run.dispatcher.errors };
	while (run.posts) {
		struct post *post = run.posts;

		totals->left_behind += post->result.has_leftovers;
		totals->unserved += post->is_unserved;
		run.posts = post->next;
		qd_os_free(post);
	}
	return rc;
}
