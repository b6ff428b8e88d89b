/*
 * task.c - the collector: drain the ring into units of work while the program runs.
 *
 * The program pays only for copying a record.  All else happens here, in another process, which has
 * two connections: one commits asynchronous events as they come, and the other holds the
 * synchronous ones until it is known how the program ended.
 */
#include "capture/task.h"

#include "base/clock.h"
#include "base/os.h"
#include "capture/emitter.h"
#include "capture/launch.h"
#include "capture/registry.h"
#include "qdeck-operations.h"

#include <sys/wait.h>

#define ROUND_OCCURRENCES 16384 /* between commits, and looks at the program */
#define GATHER_MS 10            /* after a commit, so that a trickle of events shares its syncs */
#define SIGNAL_STATUS_BASE 128

struct lane {
	struct qd_emitter emitter;
	bool has_lost; /* an event has gone nowhere */
};

struct collector {
	struct qd_task *task;
	struct qd_bindings bindings;
	int64_t next_check;
	bool is_stale; /* the bindings could not be read again */
	struct lane prompt;
	struct lane held;

	struct qd_ring *ring;
	struct qd_ring_parcel *parcel;
	struct qd_process process;
};

/* ---- Bindings ---- */

static void add_watch(struct qd_watches *watches, const struct qd_capture *capture)
{
	static const struct qd_watch everything = { QD_COBOL_POINTS, QD_CONTAINER_MAX, "*", "*" };
	struct qd_watch *watch;

	if (watches->count == QD_RING_WATCHES_MAX) {
		watches->each[0] = everything;
		return;
	}
	watch = &watches->each[watches->count++];
	watch->points = capture->points;
	watch->argument_bytes = capture->extent;
	memcpy(watch->component, capture->component, strlen(capture->component) + 1);
	memcpy(watch->context, capture->context, strlen(capture->context) + 1);
}

static void publish_watches(const struct collector *collector)
{
	bool next = !collector->ring->current;
	struct qd_watches *watches = &collector->ring->watches[next];

	watches->count = 0;
	for (size_t i = 0; i < qd_bindings_count(&collector->bindings); i++) {
		const struct qd_binding *binding = qd_bindings_at(&collector->bindings, i);
		const struct qd_capture *captures = QD_ITEMS(&binding->captures, struct qd_capture);

		for (size_t j = 0; j < QD_ITEM_COUNT(&binding->captures, *captures); j++)
			if (binding->is_enabled && (captures[j].points & QD_COBOL_POINTS))
				add_watch(watches, &captures[j]);
	}
	collector->ring->current = next;
}

static int read_bindings(struct collector *collector, struct qd_error *error)
{
	bool have_changed;
	int rc = qd_bindings_read(collector->prompt.emitter.connection, &collector->bindings,
	                          &have_changed, error);

	if (have_changed)
		publish_watches(collector);
	collector->next_check = qd_deadline_after(QD_BINDINGS_CHECK_MS);
	return rc;
}

static void follow_bindings(struct collector *collector)
{
	struct qd_error error;

	if (qd_deadline_left_ms(collector->next_check) != 0 ||
	    read_bindings(collector, &error) == 0 || collector->is_stale)
		return;
	collector->is_stale = true;
	qd_error_append(&error, "; the bindings stay as they were");
	collector->task->note(error.text);
}

static void note_if_deaf(const struct collector *collector)
{
	unsigned points = 0;

	for (size_t i = 0; i < qd_bindings_count(&collector->bindings); i++)
		if (qd_bindings_at(&collector->bindings, i)->is_enabled)
			points |= qd_bindings_at(&collector->bindings, i)->points;
	if (!(points & ~QD_TABLE_POINTS))
		collector->task->note("warning: no binding for programs is installed and enabled");
#ifndef QD_HAVE_LIBCOB
	if (points & QD_COBOL_POINTS)
		collector->task->note("warning: this build captures nothing inside COBOL programs; "
		                      "install GnuCOBOL's headers and build again");
#endif
}

/* ---- Events ---- */

static void note_loss(const struct collector *collector, struct lane *lane, struct qd_error *error)
{
	qd_error_prefix(error, "events are lost: ");
	if (!lane->has_lost)
		collector->task->note(error->text);
	lane->has_lost = true;
}

static void emit(struct collector *collector, const struct qd_occurrence *occurrence)
{
	for (size_t i = 0; i < qd_bindings_count(&collector->bindings); i++) {
		struct qd_binding *binding = qd_bindings_at(&collector->bindings, i);
		struct lane *lane = binding->is_synchronous ? &collector->held : &collector->prompt;
		struct qd_error error;

		if (binding->is_enabled &&
		    qd_emit(&lane->emitter, binding, occurrence, &error) != 0)
			note_loss(collector, lane, &error);
	}
}

static void commit(const struct collector *collector, struct lane *lane)
{
	struct qd_error error;

	if (lane->emitter.pending == 0 || qd_emitter_commit(&lane->emitter, NULL, &error) == 0)
		return;
	qd_emitter_back_out(&lane->emitter, QD_EVENTS_FAIL);
	note_loss(collector, lane, &error);
}

static void note_missing(const struct collector *collector, const char *text)
{
	if (!collector->task->has_missed)
		collector->task->note(text);
	collector->task->has_missed = true;
}

/* Returns how many occurrences there were. */
static size_t drain(struct collector *collector)
{
	enum qd_ring_outcome outcome = QD_RING_READ;
	struct qd_occurrence occurrence;
	size_t count = 0;

	while (count < ROUND_OCCURRENCES &&
	       (outcome = qd_ring_read(collector->ring, collector->parcel, &occurrence)) ==
	               QD_RING_READ) {
		emit(collector, &occurrence);
		count++;
	}
	if (outcome == QD_RING_SPOILT)
		note_missing(collector, "events are lost: the program has written over them");
	commit(collector, &collector->prompt);
	return count;
}

static struct qd_occurrence task_occurrence(const struct collector *collector, enum qd_point point)
{
	return (struct qd_occurrence){
		.point = point,
		.time_ms = qd_now_ms(),
		.component = qd_capture_base_name(collector->task->command[0]),
		.context = "",
		.path = "",
	};
}

/* ---- The life of the task ---- */

static void collect(struct collector *collector)
{
	for (;;) {
		uint32_t bell = collector->ring->bell;
		size_t count;

		qd_launch_relay_signals(&collector->process);
		if (qd_process_has_exited(&collector->process))
			break;
		count = drain(collector);
		follow_bindings(collector);
		if (count < ROUND_OCCURRENCES)
			qd_ring_wait(collector->ring, bell, count == 0,
			             count == 0 ? QD_BINDINGS_CHECK_MS : GATHER_MS);
	}
	/* What it has left running in the background is no longer part of the task. */
	collector->ring->is_closed = true;
	while (drain(collector) > 0)
		continue;
}

static void emit_end(struct collector *collector, int status)
{
	const struct qd_ring_notes *notes = &collector->ring->notes;
	struct qd_occurrence end = task_occurrence(collector, QD_POINT_TASK_END);

	if (WIFSIGNALED(status)) {
		end.point = QD_POINT_TASK_ABEND;
		end.signal = WTERMSIG(status);
		end.status = SIGNAL_STATUS_BASE + end.signal;
	} else {
		end.status = WEXITSTATUS(status);
		if (end.status != 0 && notes->has_abended) {
			end.point = QD_POINT_TASK_ABEND;
			end.signal = notes->signal;
		}
	}
	emit(collector, &end);
}

static void conclude(struct collector *collector)
{
	struct qd_task *task = collector->task;
	struct qd_error error;

	/* It has exited and is our child, so only a signal can come between. */
	while (qd_process_wait(&collector->process, &task->status, &error) == QD_RC_INTERRUPTED)
		continue;
	emit_end(collector, task->status);
	commit(collector, &collector->prompt);
	if (collector->ring->notes.has_foreign_libcob)
		note_missing(collector,
		             "the program's GnuCOBOL is not the version that qcapture was "
		             "built for, so nothing was captured inside it");
	if (task->status != 0)
		qd_emitter_back_out(&collector->held.emitter, QD_EVENTS_ARE_BACKED_OUT);
	else if (collector->held.has_lost || task->has_missed)
		qd_emitter_back_out(&collector->held.emitter, QD_EVENTS_FAIL);
	else
		commit(collector, &collector->held);
}

/* A quiesce keeps a program from starting.  It cannot stop one, whose events must then go on. */
static int open_lane(const struct qd_task *task, struct lane *lane, struct qd_error *error)
{
	int rc = qd_connect(task->qmgr, 0, &lane->emitter.connection, error);

	lane->emitter.note = task->note;
	if (rc == 0)
		rc = qd_check_running(lane->emitter.connection, error);
	if (rc == 0)
		qd_ignore_quiesce(lane->emitter.connection, true);
	return rc;
}

static void close_lane(struct qd_task *task, struct lane *lane)
{
	qd_emitter_finish(&lane->emitter);
	qd_counts_add(&task->totals, &lane->emitter.totals);
	qd_disconnect(lane->emitter.connection);
}

static int prepare(struct collector *collector, char address[QD_RING_ADDRESS_BYTES],
                   struct qd_error *error)
{
	int rc = open_lane(collector->task, &collector->prompt, error);

	if (rc == 0)
		rc = open_lane(collector->task, &collector->held, error);
	if (rc != 0)
		return rc;
	collector->ring = qd_ring_create(address);
	if (!collector->ring)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot make shared memory");
	collector->parcel = qd_os_allocate(sizeof(*collector->parcel));
	return collector->parcel ? read_bindings(collector, error) : qd_fail_memory(error);
}

int qd_task_run(struct qd_task *task, struct qd_error *error)
{
	struct collector collector = { .task = task };
	char address[QD_RING_ADDRESS_BYTES];
	int rc = prepare(&collector, address, error);
	const struct qd_occurrence start = task_occurrence(&collector, QD_POINT_TASK_START);

	if (rc == 0) {
		note_if_deaf(&collector);
		rc = qd_launch(&collector.process, task->command, collector.ring, address, error);
	}
	if (rc == 0) {
		emit(&collector, &start);
		collect(&collector);
		conclude(&collector);
	}
	close_lane(task, &collector.prompt);
	close_lane(task, &collector.held);
	qd_launch_forget_ring();
	qd_ring_destroy(collector.ring);
	qd_os_free(collector.parcel);
	qd_bindings_free(&collector.bindings);
	return rc;
}
