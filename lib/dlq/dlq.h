/*
 * dlq.h - the dead-letter handler: apply a rules table to a queue, and audit what is done.
 *
 * The caller's loop fetches a batch, has it handled, and now and then commits.
 */
#ifndef QD_DLQ_DLQ_H
#define QD_DLQ_DLQ_H

#include "dlq/rules.h"

#include <stdatomic.h>

struct qd_dlq_options {
	const struct qd_rules *rules;
	int64_t wait_ms;     /* 0: one pass over what is there at the start */
	int64_t max_time_ms; /* of the run, which also ends a pause; 0: no limit */
	int64_t timeout_ms;  /* of a command; 0: no limit */

	uint64_t pause_above; /* no put takes its queue deeper than this; 0: no limit */
	uint64_t breaker;     /* so many that come back within cooldown_ms end the run; 0: never */
	int64_t cooldown_ms;

	const atomic_bool *is_cancelled;
	void (*note)(const char *text);
	void (*relay_errors)(struct qd_bytes bytes); /* what a command writes to standard error */
};

/* What became of a message.  Below these come the actions, which stand for their success. */
enum qd_dlq_outcome {
	QD_DLQ_POSTPONED = QD_ACTION_COUNT, /* an attempt failed, and another will be due */
	QD_DLQ_FAILED,                      /* it has used up all its rules */
	QD_DLQ_UNMATCHED,
	QD_DLQ_NO_HEADER,
	QD_DLQ_OUTCOME_COUNT,
};

/* Each message that is seen has exactly one outcome. */
struct qd_dlq_totals {
	uint64_t outcomes[QD_DLQ_OUTCOME_COUNT];
	uint64_t not_due;             /* at the start of a single pass, which does not see them */
	struct qd_error last_failure; /* of a message with QD_DLQ_FAILED */
};

struct qd_dlq;

/* The queue is open for input on connection.  The options and the rules must outlive the handler.
 */
int qd_dlq_open(struct qd_connection *connection, struct qd_queue *queue,
                const struct qd_dlq_options *options, struct qd_dlq **dlq, struct qd_error *error);
void qd_dlq_close(struct qd_dlq *dlq); /* NULL is allowed */

/* As qd_get_batch, once any pause is over.  QD_RC_CIRCUIT_OPEN if the breaker has tripped. */
int qd_dlq_fetch(struct qd_dlq *dlq, const struct qd_get_options *options, struct qd_batch *batch,
                 struct qd_error *error);

/*
 * May give back the end of the batch, and then lowers its count.  If it sets *must_commit, commit
 * before the next fetch.  After a failure, abandon the unit of work and back it out.
 */
int qd_dlq_handle(struct qd_dlq *dlq, struct qd_batch *batch, bool *must_commit,
                  struct qd_error *error);

int qd_dlq_commit(struct qd_dlq *dlq, struct qd_error *error);
void qd_dlq_abandon(struct qd_dlq *dlq);

/* Of the units that were committed. */
const struct qd_dlq_totals *qd_dlq_totals(const struct qd_dlq *dlq);

/* ---- A dry run (forecast.c) ---- */

/* All zeros but for the rules is the start. */
struct qd_dlq_forecast {
	const struct qd_rules *rules;
	uint64_t by_rule[QD_RULES_MAX];
	uint64_t not_due;
	uint64_t unmatched;
	uint64_t no_header;
};

/* Counts each message under the rule that a run would try first. */
int qd_dlq_forecast_add(struct qd_dlq_forecast *forecast, const struct qd_batch *batch,
                        struct qd_error *error);

/* As a table for people. */
void qd_dlq_forecast_format(const struct qd_dlq_forecast *forecast, struct qd_buffer *out);

#endif
