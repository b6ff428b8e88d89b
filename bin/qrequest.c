/* qrequest.c - send requests, and print the reply to each. */
#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "cli/delivery.h"
#include "cli/producer.h"
#include "format/duration.h"
#include "work/reply.h"

#define DEFAULT_TIMEOUT_MS (30 * QD_MS_PER_SECOND)
#define DEFAULT_MODEL "SYSTEM.DEFAULT.MODEL.QUEUE"
#define REPLY_QUEUE_PATTERN "QREQUEST.*"

enum {
	KEY_TIMEOUT = QD_OPTION_LONG_ONLY,
};

struct exchange {
	struct qd_producer producer;
	struct qd_renderer renderer;
	int64_t timeout_ms;

	const char *name; /* of the queue of requests */
	struct qd_connection *connection;
	struct qd_queue *requests;
	struct qd_queue *replies;
	struct qd_buffer awaited; /* of struct qd_id: the replies' correlation ids, in order */
	size_t answered;          /* or given up on */
};

static const struct qd_option waiting_options[] = {
	{ 'w', "wait", "TIME", "wait up to TIME for the replies (30s); the requests expire then" },
	{ KEY_TIMEOUT, "timeout", "TIME", "the same as --wait" },
	{ 0 },
};

static void handle_waiting(void *context, int key, const char *value)
{
	struct exchange *exchange = context;

	(void)key;
	exchange->timeout_ms = qd_cli_period_ms(value);
}

/* ---- Requests ---- */

/* --reply-to names a queue, or a model to make one from. */
static int open_replies(struct exchange *exchange, struct qd_error *error)
{
	struct qd_descriptor *descriptor = &exchange->producer.descriptor;
	const struct qd_open_options options = {
		.flags = QD_OPEN_INPUT_SHARED,
		.name = descriptor->reply_to[0] != '\0' ? descriptor->reply_to : DEFAULT_MODEL,
		.dynamic_name = REPLY_QUEUE_PATTERN,
	};
	const struct qd_resolution *resolution;
	int rc = qd_open_with(exchange->connection, &options, &exchange->replies, error);

	if (rc != 0)
		return rc;
	resolution = qd_queue_resolution(exchange->replies);
	qd_name_copy(descriptor->reply_to, resolution->object);
	/* A server gives its reply the persistence of the request, and such a queue takes no other.
	 */
	if (resolution->is_temporary && descriptor->persistence == QD_PERSISTENCE_AS_QUEUE)
		descriptor->persistence = QD_NOT_PERSISTENT;
	return 0;
}

static int put_requests(void *context, struct qd_message *messages, size_t count,
                        const struct qd_put_options *options, struct qd_error *error)
{
	struct exchange *exchange = context;
	struct qd_put_options sharing = *options;
	int rc;

	/* Every subscriber's reply must bear the id that is written back. */
	if (qd_queue_resolution(exchange->requests)->is_topic)
		sharing.flags |= QD_PUT_SHARE_MSG_ID;
	rc = qd_put_batch(exchange->requests, messages, count, &sharing, error);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		struct qd_id id = qd_reply_correl_id(&messages[i]);

		if (!qd_id_is_set(&id))
			return qd_fail(
				error, QD_RC_USAGE,
				"a request that asks to have its correlation id back needs one");
		qd_buffer_add(&exchange->awaited, &id, sizeof(id));
	}
	return rc == 0 && exchange->awaited.failed ? qd_fail_memory(error) : rc;
}

static int send_requests(struct exchange *exchange, const struct qd_arguments *arguments,
                         struct qd_error *error)
{
	struct qd_producer *producer = &exchange->producer;
	struct qd_destination destination = {
		.kind = "queue",
		.name = exchange->name,
		.done = "put",
		.put = put_requests,
		.context = exchange,
	};
	int rc;

	producer->descriptor.msg_type = QD_MSG_TYPE_REQUEST;
	rc = qd_producer_prepare(producer, arguments, error);
	if (producer->expiry_ms == 0)
		producer->expiry_ms = producer->delay_ms + exchange->timeout_ms;
	if (rc == 0)
		rc = qd_cli_connect(arguments->qmgr, 0, &exchange->connection, error);
	if (rc == 0)
		rc = qd_open(exchange->connection, exchange->name, QD_OPEN_OUTPUT,
		             &exchange->requests, error);
	if (rc == 0)
		rc = open_replies(exchange, error);
	if (rc == 0 && qd_is_same_queue(exchange->replies, exchange->requests))
		rc = qd_fail(error, QD_RC_USAGE, "--reply-to names the queue of the requests");
	destination.connection = exchange->connection;
	return rc != 0 ? rc : qd_produce(producer, &destination, error);
}

/* ---- Replies ---- */

/* A report on a request has the same correlation id as its reply. */
static int pass_over_reports(void *context, const struct qd_message *message, bool *accept,
                             struct qd_error *error)
{
	(void)context;
	(void)error;
	*accept = message->descriptor->msg_type != QD_MSG_TYPE_REPORT;
	return 0;
}

static int get_reply(void *context, const struct qd_get_options *options, struct qd_batch *batch,
                     struct qd_error *error)
{
	struct exchange *exchange = context;
	char timeout[QD_DURATION_TEXT_BYTES];
	int rc = qd_get_batch(exchange->replies, options, batch, error);

	if (rc == QD_RC_NO_MSG_AVAILABLE)
		qd_error_set(error, rc, "no reply to request %zu on %s came within %s",
		             exchange->answered + 1, exchange->name,
		             qd_duration_format(exchange->timeout_ms, timeout));
	return rc;
}

/* One that does not come is reported, and the rest are still printed. */
static int print_replies(struct exchange *exchange)
{
	int64_t deadline = qd_deadline_after(exchange->producer.delay_ms + exchange->timeout_ms);
	const struct qd_arguments to_standard_output = { 0 };
	size_t count = QD_ITEM_COUNT(&exchange->awaited, struct qd_id);
	int status = QD_EXIT_OK;

	for (; exchange->answered < count && status <= QD_EXIT_WARNING; exchange->answered++) {
		const struct qd_cli_selection selection = {
			.limit = 1,
			.correl_id = QD_ITEMS(&exchange->awaited, struct qd_id)[exchange->answered],
		};
		const struct qd_cli_stopping stopping = { .wait_ms =
			                                          qd_deadline_left_ms(deadline) };
		struct qd_cli_consumer consumer = {
			.selection = &selection,
			.stopping = &stopping,
			.connection = exchange->connection,
			.queue = exchange->replies,
			.options.filter = pass_over_reports,
			.source = get_reply,
			.source_context = exchange,
		};
		int outcome = qd_cli_deliver(&consumer, &exchange->renderer, &to_standard_output);

		status = QD_MAX(status, outcome);
	}
	return status;
}

/* A queue that was made for this run goes with it, even if its model is of permanent ones. */
static void close_replies(struct exchange *exchange)
{
	struct qd_error error;

	if (exchange->replies && qd_queue_resolution(exchange->replies)->is_created &&
	    qd_close_and_delete(exchange->replies, QD_CHANGE_PURGE, &error) != 0)
		qd_cli_note("the queue of replies stays: %s", error.text);
}

int main(int argc, char *argv[])
{
	struct exchange exchange = { .timeout_ms = DEFAULT_TIMEOUT_MS };
	const struct qd_option_group groups[] = {
		{ "Waiting", waiting_options, handle_waiting, &exchange },
		qd_producer_input_options(&exchange.producer),
		qd_producer_message_options(&exchange.producer),
		QD_CLI_OUTPUT_GROUP(&exchange.renderer),
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qrequest",
		.synopsis = "QUEUE [FILE...]\nQUEUE -d TEXT\nQUEUE -- COMMAND...",
		.summary = "Put each line of the input on QUEUE as a request, and print its reply.",
		.groups = groups,
		.takes_command = true,
	};
	struct qd_arguments arguments;
	struct qd_error error;
	int status;

	qd_producer_init(&exchange.producer);
	qd_cli_parse(&tool, argc, argv, &arguments);
	if (arguments.operand_count == 0)
		qd_cli_usage("name a queue");
	exchange.name = arguments.operands[0];
	/* -f is the format of both. */
	exchange.renderer.framing = exchange.producer.framing;
	if (send_requests(&exchange, &arguments, &error) == 0)
		status = print_replies(&exchange);
	else
		status = qd_cli_report(&error);
	close_replies(&exchange);
	qd_renderer_free(&exchange.renderer);
	qd_buffer_free(&exchange.awaited);
	qd_producer_free(&exchange.producer);
	return qd_cli_finish(status);
}
