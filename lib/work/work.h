/*
 * work.h - the worker engine: take messages, hand them to a handler, and act on its verdict.
 *
 * The engine decides what is taken and when, and what a failure costs: retries, backout counts,
 * the move to the backout queue, and the circuit breaker.  A handler only does the work.
 * A governor, if there is one, says from moment to moment how much of it there may be.
 */
#ifndef QD_WORK_WORK_H
#define QD_WORK_WORK_H

#include "gate/gate.h"

#include <pthread.h>
#include <stdatomic.h>

#define QD_WORKERS_MAX 250
#define QD_WORK_BATCH_MAX 65536
#define QD_WORK_DEFAULT_THRESHOLD 3 /* on a queue without BOTHRESH */
#define QD_WORK_CAUSE_BYTES 256

/* How long anything that waits goes without looking for a reason to stop. */
#define QD_WORK_SLICE_MS 50

enum qd_verdict {
	QD_VERDICT_DONE,     /* commit */
	QD_VERDICT_REJECTED, /* the message is bad, and no retry will help */
	QD_VERDICT_LATER,    /* no message is to blame */
	QD_VERDICT_FAILED,   /* it may be the message, so count a backout */
};

/* One unit of work in the hands of a handler. */
struct qd_attempt {
	size_t worker;                    /* from 0; no two attempts have the same one at once */
	struct qd_connection *connection; /* the worker's; what is put through it commits too */
	struct qd_queue *source;          /* its handle on the queue */
	const char *queue;
	struct qd_batch batch;
	const atomic_bool *is_cancelled; /* then give up soon, with QD_RC_INTERRUPTED */

	/* Set by the handler, which finds the verdict as done. */
	enum qd_verdict verdict;
	char cause[QD_WORK_CAUSE_BYTES]; /* unless it is done: "post exited with status 3" */
	struct qd_buffer detail;         /* any bytes that tell more */
	int reason;                      /* for the dead letter of a rejection; 0: bad data */
	bool has_put;                    /* it failed after a put, which must be dropped */
};

/* Sets the verdict and its cause. */
void qd_attempt_judge(struct qd_attempt *attempt, enum qd_verdict verdict, const char *format, ...)
	QD_PRINTF(3, 4);

/*
 * Runs in a thread of its own, with signals blocked.  A reason code ends the run and blames no
 * message.
 */
typedef int qd_work_handler(void *context, struct qd_attempt *attempt, struct qd_error *error);

/* The engine starts from what the options allow, and a governor lowers that. */
struct qd_work_limits {
	size_t workers; /* at least 1; any above it leave as their attempts end */
	size_t batch;
	int64_t hold_ms;  /* nothing is to be taken for so long */
	int64_t look_ms;  /* it wants to be asked again so soon */
	bool keeps_order; /* nothing passes a message that is put off */
	bool is_failing;  /* try all others before one that has been put off */
	bool ends_rest;   /* what has been put off is worth trying now */
	bool ends_run;    /* once the attempts under way have ended */
};

/*
 * All of these are required, and are given the handler's context.  They run in the thread that
 * called qd_work, and never while the handler runs for the worker that they are told of.
 */
struct qd_work_governor {
	/* Before each look at the queue.  busy is the number of attempts under way. */
	int (*limit)(void *context, size_t busy, struct qd_work_limits *limits,
	             struct qd_error *error);

	/* Before the handler.  Messages that are not admitted go back as if never taken. */
	int (*admit)(void *context, const struct qd_attempt *attempt, bool *is_admitted,
	             struct qd_error *error);

	/* After the verdict has been acted on. */
	void (*observe)(void *context, const struct qd_attempt *attempt);

	/* The worker has left, being above the limit or long idle, or because the run is over. */
	void (*dismiss)(void *context, size_t worker);
};

struct qd_breaker_options {
	uint32_t failures; /* so many in a row open the circuit; 0: there is no breaker */
	int64_t cooldown_ms;
};

struct qd_work_options {
	qd_work_handler *handler;
	void *handler_context;
	size_t workers;                          /* at most so many attempts at once; at least 1 */
	size_t batch;                            /* at most so many messages in one; at least 1 */
	const struct qd_work_governor *governor; /* may be NULL */

	/*
	 * If set, may put messages on the queue before each look at it.  It is given the handler's
	 * context and an idle worker's handle, and says how soon it wants to be called again.
	 */
	int (*supply)(void *context, struct qd_queue *queue, int64_t *next_ms,
	              struct qd_error *error);
	bool forgives_death; /* ours counts no backout */

	struct qd_get_options selection; /* its ids, its filter, and its flags for groups */
	struct qd_gate_rules rules;      /* with any, there can be no flags for groups */
	uint64_t limit;                  /* of messages handed over; 0: none */
	int64_t wait_ms;                 /* for each next message */
	int64_t max_time_ms;             /* 0: no limit */
	double rate;                     /* messages a second; 0: no limit */

	/* The queue hides a message for its delay; but under a governor only this run does. */
	int64_t retry_delay_ms; /* before the first retry, and doubled for each further one */
	int64_t max_retry_delay_ms;
	struct qd_breaker_options breaker;

	/* Once this fails nothing more is taken, and after grace_ms the attempts are cancelled. */
	int (*check_stop)(struct qd_error *error);
	int64_t grace_ms;

	/* Told of each failure and of each change in the circuit, and after each unit of work. */
	void (*note)(const char *text);
	void (*progress)(uint64_t done);
	const char *note_subject; /* starts each note, if it is set */
};

/* The delay that follows so many earlier retries. */
int64_t qd_work_retry_delay_ms(const struct qd_work_options *options, uint64_t retries);

void qd_work_note(const struct qd_work_options *options, const char *format, ...) QD_PRINTF(2, 3);

/* Counts of messages. */
struct qd_work_totals {
	uint64_t done;
	uint64_t set_aside;
	uint64_t failed;    /* went back with a backout counted, and were not dealt with later */
	uint64_t postponed; /* likewise, with none counted */
	uint64_t stuck;     /* should have been set aside, but no queue would take them */
	struct qd_gate_totals gate; /* of those that were not handed over */
};

/*
 * Serves a queue that is open for input on connection, until the options say to stop.  Further
 * workers connect as the backlog needs them.  Fails with QD_RC_CIRCUIT_OPEN if the breaker ended
 * the run, and with the reason of check_stop if that did.  The totals hold in every case.
 */
int qd_work(struct qd_connection *connection, struct qd_queue *queue,
            const struct qd_work_options *options, struct qd_work_totals *totals,
            struct qd_error *error);

#endif
