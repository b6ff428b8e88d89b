/* handler.h - the state of a dead-letter handler, for the files of lib/dlq alone. */
#ifndef QD_DLQ_HANDLER_H
#define QD_DLQ_HANDLER_H

#include "dlq/audit.h"
#include "dlq/dlq.h"
#include "dlq/seq_set.h"

/* Counts the redriven messages that have come back. */
struct qd_dlq_breaker {
	struct qd_queue *watch; /* browses what has arrived since the start */
	uint64_t watched_seq;   /* the newest that it has seen */
	uint64_t counted_seq;   /* the newest from before the start that has been counted */
	uint64_t redriven;
	uint64_t returned;
	int64_t window_deadline;
};

struct qd_dlq {
	struct qd_connection *connection;
	struct qd_queue *queue;
	const struct qd_dlq_options *options;
	struct qd_audit *audit; /* opened for the first batch */
	uint64_t start_seq;     /* of the first message to arrive after the start */
	int64_t deadline;
	struct qd_dlq_breaker breaker;

	/* Fetching. */
	size_t batch_limit;
	struct qd_seq_set passed; /* those that stay, and that this pass is not to see again */
	int64_t next_pass_deadline;
	const struct qd_get_options *selection; /* the caller's, during a fetch */
	char paused_for[QD_NAME_MAX + 1];       /* the queue that has no room, or empty */
	bool has_noted_pause;

	/* The batch in hand. */
	int64_t now_ms;
	struct qd_buffer standings; /* struct qd_standing, for each message */
	bool has_run_command;

	/* Putting. */
	struct qd_buffer targets;
	struct qd_buffer copies;      /* struct qd_message */
	struct qd_buffer descriptors; /* struct qd_descriptor */

	struct qd_dlq_totals committed;
	struct qd_dlq_totals uncommitted;
};

/* ---- handle.c ---- */

/* The work of qd_dlq_handle, once the audit trail is open. */
int qd_dlq_handle_batch(struct qd_dlq *dlq, struct qd_batch *batch, bool *must_commit,
                        struct qd_error *error);

/* ---- put.c ---- */

/* How many messages like this one its rule may put before it has to pause. */
uint64_t qd_dlq_room(struct qd_dlq *dlq, const struct qd_rule *rule,
                     const struct qd_message *message);

/* Puts all or none of some messages that the rule sends to the same place. */
int qd_dlq_put(struct qd_dlq *dlq, const struct qd_rule *rule, const struct qd_message *messages,
               size_t count, struct qd_error *error);

/* Whether the rule gives a message another chance, and does not just keep it somewhere else. */
bool qd_dlq_redrives(const struct qd_dlq *dlq, const struct qd_rule *rule,
                     const struct qd_message *message);

/* Returns when paused_for has room.  QD_RC_NO_MSG_AVAILABLE if the run's time is up first. */
int qd_dlq_pause(struct qd_dlq *dlq, struct qd_error *error);

bool qd_dlq_has_many_targets(const struct qd_dlq *dlq);

/* At the end of a unit of work: forgets what it knew of depths and failures. */
void qd_dlq_reset_targets(struct qd_dlq *dlq, bool close_all);

/* ---- command.c ---- */

/* If the command ran and failed, *failure says how and the result is still 0. */
int qd_dlq_run_command(struct qd_dlq *dlq, const struct qd_rule *rule,
                       const struct qd_message *message, struct qd_error *failure,
                       struct qd_error *error);

/* ---- breaker.c; both fail with QD_RC_CIRCUIT_OPEN ---- */

/* Looks for this run's redrives among what has arrived. */
int qd_dlq_watch_arrivals(struct qd_dlq *dlq, struct qd_error *error);

/* Looks for an earlier run's among the batch in hand. */
int qd_dlq_watch_batch(struct qd_dlq *dlq, const struct qd_batch *batch, struct qd_error *error);

#endif
