/*
 * consumer.h - the one loop that reads a queue under the selection and stopping options.
 *
 * It fetches batches, hands them to the tool, and groups them into units of work.  A unit ends
 * after --commit-every messages (by default some thousands, or a second), before a wait for
 * messages, and at the end.  Fill in a zeroed consumer, open it, and call qd_cli_consume.
 */
#ifndef QD_CLI_CONSUMER_H
#define QD_CLI_CONSUMER_H

#include "cli/reading.h"

/* Only handle is required.  Each is given the consumer's context. */
struct qd_cli_handlers {
	/*
	 * Deals with a batch, and takes out of it any that it gave back with qd_release.
	 * It tells qd_gate_withdraw of each that it does not process.
	 */
	int (*handle)(void *context, struct qd_batch *batch, struct qd_error *error);

	/* Makes what the unit did safe outside the queue manager.  The commit follows. */
	int (*settle)(void *context, struct qd_error *error);

	/* Drops what a failed unit did.  The back-out follows. */
	void (*abandon)(void *context);
};

/* How large a unit of work grows without --commit-every. */
enum qd_cli_span {
	QD_SPAN_BATCHES,    /* some thousands of messages, or a second */
	QD_SPAN_UNTIL_WAIT, /* all that is ready */
	QD_SPAN_WHOLE_RUN,  /* all, through any waits */
};

struct qd_cli_consumer {
	const struct qd_cli_selection *selection; /* may be NULL for a tool that only opens */
	const struct qd_cli_stopping *stopping;
	bool browses; /* takes nothing from the queue; a unit still commits what handle has put */

	/* Set by qd_cli_consumer_open, or by a tool that opens its own. */
	struct qd_connection *connection; /* NULL: there is nothing to commit */
	struct qd_queue *queue;           /* may be NULL if there is a source */

	/*
	 * The tool's own flags, max_count, before_seq and filter, which is asked after --where.
	 * They are read again for each fetch.
	 */
	struct qd_get_options options;
	enum qd_cli_span span;
	bool holds_lock;  /* an open unit keeps others waiting, so it ends before --rate pauses */
	const char *done; /* for progress: "moved" */

	const struct qd_cli_handlers *handlers;
	void *context;

	/*
	 * Stand in for qd_get_batch and for qd_commit, if set.  source must honour the ids, filter,
	 * max_count and wait_ms, and fail with QD_RC_NO_MSG_AVAILABLE when it has no more.  An
	 * empty batch from it says that it is pausing, which ends a unit of QD_SPAN_BATCHES.
	 */
	int (*source)(void *context, const struct qd_get_options *options, struct qd_batch *batch,
	              struct qd_error *error);
	int (*commit)(void *context, struct qd_error *error);
	void *source_context; /* for both */

	/* A handler may set these. */
	bool stop;           /* commit, and end the run as if the queue were dry */
	bool commit_now;     /* end the unit of work with this batch */
	bool blame;          /* with a failure: the messages are at fault (see qd_cli_consume) */
	uint64_t retry_size; /* with a failure: go on, with at most so many in the next unit */

	/* What gets go through, with the selection's rules.  qd_cli_consume sets them up. */
	struct qd_gate gate;
	struct qd_lane lane;

	/* Totals of the units that were committed. */
	uint64_t count;
	uint64_t bytes;
};

/* Connects, applies --single-run and --exclusive, opens the queue, and declares --accept. */
int qd_cli_consumer_open(struct qd_cli_consumer *consumer, const char *qmgr, const char *queue,
                         struct qd_error *error);

/* Whether -n 1 or --commit-every 1 makes each unit a single message. */
bool qd_cli_consumer_is_single(const struct qd_cli_consumer *consumer);

/*
 * Runs until the options say to stop, then tidies the queue.  With -n and no message it fails with
 * QD_RC_NO_MSG_AVAILABLE.  A signal fails it with QD_RC_INTERRUPTED, unless it ends a --follow
 * with nothing left in hand.
 *
 * When a handler fails the unit is backed out and the run ends.  With blame, a unit of one message
 * has its backout counted, and a larger one is retried singly unless it spans the whole run.
 */
int qd_cli_consume(struct qd_cli_consumer *consumer, struct qd_error *error);

/* Notes "3 messages (120 bytes) moved". */
void qd_cli_consumer_note_totals(const struct qd_cli_consumer *consumer);

#endif
