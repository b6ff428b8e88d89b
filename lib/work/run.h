/* run.h - the state of one call of qd_work, for the files of lib/work alone. */
#ifndef QD_WORK_RUN_H
#define QD_WORK_RUN_H

#include "base/pacer.h"
#include "work/breaker.h"
#include "work/returns.h"

#include <pthread.h>

struct qd_worker {
	struct qd_run *run;
	struct qd_queue *queue;
	struct qd_lane lane;
	struct qd_attempt attempt;
	bool is_busy;          /* its thread has been started and not joined */
	bool is_trial;         /* its attempt tests an open circuit */
	bool must_look_back;   /* its handle has passed over messages whose rest has ended */
	int64_t idle_deadline; /* at which a governed run lets it go */

	/* If the attempt is at a group, of which its batch is the latest part. */
	uint64_t group_seq; /* of the first member; 0: it is not */
	uint64_t followers; /* members that came in later parts */
	uint64_t group_count;

	pthread_t thread;
	atomic_bool has_finished;
	int rc; /* of the handler, or of the commit */
	struct qd_error error;
};

struct qd_run {
	const struct qd_work_options *options;
	struct qd_work_totals *totals;
	const char *queue_name;
	char opened_name[QD_NAME_MAX + 1]; /* which may be an alias of it */

	struct qd_worker *workers;
	struct qd_work_limits limits; /* as the governor last set them */
	size_t ceiling;               /* of workers; lowered if no more can be had */
	size_t connected;
	size_t busy;
	_Atomic uint32_t finishes; /* raised by each thread as it ends */
	atomic_bool is_cancelled;

	uint64_t handed_over; /* towards the limit */
	uint64_t suspects;    /* messages of failed batches that have yet to go alone */
	struct qd_gate gate;
	struct qd_returns returns;
	struct qd_pacer pacer;
	struct qd_breaker breaker; /* as last read */

	int64_t end_deadline;  /* of max_time_ms */
	int64_t wait_deadline; /* of wait_ms */
	bool has_failed_trial; /* the last attempt to end was one */
	bool has_progressed;   /* a message has been done since the last rest ended */
	bool is_stopping;      /* check_stop has failed */
	bool is_over;          /* nothing more is to be taken */
};

/* ---- crew.c ---- */

/* Asks the governor, if there is one, for the limits, and lets spare workers go. */
int qd_run_govern(struct qd_run *run, struct qd_error *error);

/* Lets every worker see again what has been resting. */
void qd_run_end_rest(struct qd_run *run);

/* Some worker must be idle.  *found is NULL if it turns out that no more can be had. */
int qd_run_find_idle_worker(struct qd_run *run, struct qd_worker **found, struct qd_error *error);

/* Empties the worker's batch if the governor does not want it handed over. */
int qd_run_admit(struct qd_worker *worker, struct qd_error *error);

/* Tells the governor of the worker's attempt. */
void qd_run_observe(struct qd_worker *worker);

/* Frees what an idle worker holds, but never the caller's connection. */
void qd_run_dismiss(struct qd_worker *worker);

/* ---- take.c ---- */

/*
 * Gets the worker's next batch, of at most max_count messages.  The batch is empty if none came
 * within wait_ms; *is_dry then tells whether that was because the queue had none.
 */
int qd_run_take(struct qd_worker *worker, size_t max_count, int64_t wait_ms, bool *is_dry,
                struct qd_error *error);

/*
 * Backs out, and gets the worker's one message, or the first of its group, afresh.
 *  Fails with QD_RC_NO_MSG_AVAILABLE if
 * another consumer was quicker.
 */
int qd_run_take_again(struct qd_worker *worker, struct qd_error *error);

/* Replaces the batch with the next members of its group, which must be under way. */
int qd_run_take_members(struct qd_worker *worker, size_t max_count, struct qd_error *error);

/* ---- settle.c ---- */

/* The backout count at which a message is set aside. */
int qd_run_threshold(const struct qd_worker *worker, uint32_t *threshold, struct qd_error *error);

/* Ends the unit of an attempt that has finished, and tells the breaker. */
int qd_run_settle(struct qd_worker *worker, struct qd_error *error);

/* Sets aside the worker's one message, whose count reached the threshold before this run. */
int qd_run_retire(struct qd_worker *worker, struct qd_error *error);

#endif
