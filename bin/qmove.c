/* qmove.c - move or copy messages from one queue to another, in one unit of work. */
#include "base/buffer.h"
#include "cli/accepting.h"
#include "cli/consumer.h"
#include "cli/gating.h"

enum {
	KEY_COPY = QD_OPTION_LONG_ONLY,
	KEY_CREATE,
	KEY_CLEAR_DEAD_LETTER,
};

struct move {
	bool creates;
	bool clears_dead_letter;
	struct qd_queue *target;
	struct qd_buffer descriptors; /* changed copies, for one batch */
};

static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct move move;
static struct qd_cli_consumer consumer = {
	.selection = &selection,
	.stopping = &stopping,
	.span = QD_SPAN_UNTIL_WAIT,
	.done = "moved",
	.context = &move,
};

static const struct qd_option options[] = {
	{ KEY_COPY, "copy", NULL, "leave the messages on FROM as well" },
	{ KEY_CREATE, "create", NULL, "create TO if there is no such queue" },
	{ KEY_CLEAR_DEAD_LETTER, "clear-dead-letter", NULL, "make dead letters plain messages" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	(void)context;
	(void)value;
	if (key == KEY_COPY) {
		consumer.browses = true;
		consumer.done = "copied";
	} else if (key == KEY_CREATE) {
		move.creates = true;
	} else {
		move.clears_dead_letter = true;
	}
}

static const struct qd_option_group groups[] = {
	{ "Moving", options, handle_option, NULL }, QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_STOPPING_GROUP(&stopping),           QD_CLI_TAKING_GROUP(&stopping),
	QD_CLI_ACCEPTING_GROUP(&selection),         { 0 },
};

static const struct qd_tool tool = {
	.name = "qmove",
	.synopsis = "FROM TO",
	.summary = "Move the messages on the queue FROM to the queue TO: all, or none.",
	.groups = groups,
};

/* Messages that shared a descriptor go on sharing one, so that it is stored once. */
static int clear_dead_letters(struct qd_batch *batch, struct qd_buffer *copies,
                              struct qd_error *error)
{
	const struct qd_descriptor *original = NULL;
	struct qd_descriptor *copy = NULL;

	qd_buffer_clear(copies);
	if (!qd_buffer_reserve(copies, batch->count * sizeof(*copy)))
		return qd_fail_memory(error);
	for (size_t i = 0; i < batch->count; i++) {
		if (batch->messages[i].descriptor != original) {
			original = batch->messages[i].descriptor;
			copy = copy ? copy + 1 : QD_ITEMS(copies, struct qd_descriptor);
			*copy = *original;
			copy->dead_letter = (struct qd_dead_letter){ 0 };
		}
		batch->messages[i].descriptor = copy;
	}
	return 0;
}

static int put_batch(void *context, struct qd_batch *batch, struct qd_error *error)
{
	static const struct qd_put_options as_they_are = { .flags = QD_PUT_KEEP_CONTEXT };
	struct move *state = context;
	int rc = state->clears_dead_letter ? clear_dead_letters(batch, &state->descriptors, error)
	                                   : 0;

	if (rc != 0)
		return rc;
	return qd_put_batch(state->target, batch->messages, batch->count, &as_they_are, error);
}

/* Without this, producers that keep up would keep the unit open for ever. */
static int stop_at_present_end(struct qd_error *error)
{
	struct qd_queue_status status;
	int rc = qd_inquire(consumer.queue, &status, error);

	if (rc == 0)
		consumer.options.before_seq = status.enqueued + 1;
	return rc;
}

static int move_all(const struct qd_arguments *arguments, struct qd_error *error)
{
	static const struct qd_cli_handlers handlers = { .handle = put_batch };
	int rc = qd_cli_consumer_open(&consumer, arguments->qmgr, arguments->operands[0], error);

	if (rc == 0)
		rc = qd_open(consumer.connection, arguments->operands[1],
		             QD_OPEN_OUTPUT | (move.creates ? QD_OPEN_CREATE : 0), &move.target,
		             error);
	if (rc == 0 && qd_is_same_queue(consumer.queue, move.target))
		rc = qd_fail(error, QD_RC_USAGE, "FROM and TO lead to the same queue");
	if (rc == 0 && stopping.wait_ms == 0)
		rc = stop_at_present_end(error);
	if (rc != 0)
		return rc;
	consumer.handlers = &handlers;
	rc = qd_cli_consume(&consumer, error);
	if (arguments->verbose)
		qd_cli_consumer_note_totals(&consumer);
	return rc;
}

int main(int argc, char *argv[])
{
	struct qd_arguments arguments;
	struct qd_error error;
	int status;

	qd_cli_parse(&tool, argc, argv, &arguments);
	if (arguments.operand_count != 2)
		qd_cli_usage("name two queues: FROM and TO");
	if (strcmp(arguments.operands[0], arguments.operands[1]) == 0)
		qd_cli_usage("FROM and TO are the same queue");
	/* One unit would arrive all at once, which is what a rate is meant to prevent. */
	if (stopping.rate > 0)
		consumer.span = QD_SPAN_BATCHES;
	if (consumer.browses && stopping.exclusive)
		qd_cli_usage("--copy takes nothing, so it cannot be --exclusive");
	if (consumer.browses && qd_gate_has_rules(&selection.rules))
		qd_cli_usage(
			"--copy takes nothing, so --accept can set nothing aside; use --where");
	status = move_all(&arguments, &error) == 0 ? QD_EXIT_OK : qd_cli_report(&error);
	return qd_cli_finish(qd_cli_gating_report(&consumer.gate.totals, consumer.queue,
	                                          arguments.verbose, status));
}
