/* consumer.c - what only a caller of the consumer loop can see. */
#include "check.h"

#include "cli/consumer.h"

#define REFUSED_COUNT 1000
#define WANTED_COUNT 20

static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_cli_consumer consumer = { .selection = &selection, .stopping = &stopping };
static struct qd_queue *output;
static size_t questions;

static void put(const char *body)
{
	struct qd_message message = { .body = qd_bytes_of(body) };

	CHECK_OK(qd_put(output, &message, NULL, &error));
}

static int accept_wanted(void *context, const struct qd_message *message, bool *accept,
                         struct qd_error *failure)
{
	(void)context;
	(void)failure;
	questions++;
	*accept = qd_bytes_equal(message->body, qd_bytes_of("wanted"));
	return 0;
}

/* The next message appears only when this unit commits, so the loop finds the queue dry first. */
static int put_the_next(void *context, struct qd_batch *batch, struct qd_error *failure)
{
	(void)context;
	(void)failure;
	CHECK_INT(batch->count, 1);
	put("wanted");
	return 0;
}

TEST(waiting_does_not_look_again_at_what_was_refused)
{
	static const struct qd_cli_handlers handlers = { .handle = put_the_next };
	struct qd_connection *connection;

	CHECK_OK(qd_connect(NULL, QD_CONNECT_CREATE, &connection, &error));
	CHECK_OK(qd_open(connection, "ORDERS", QD_OPEN_CREATE | QD_OPEN_OUTPUT, &output, &error));
	for (int i = 0; i < REFUSED_COUNT; i++)
		put("refused");
	put("wanted");
	CHECK_OK(qd_commit(connection, &error));

	CHECK_OK(qd_open(connection, "ORDERS", QD_OPEN_INPUT, &consumer.queue, &error));
	consumer.connection = connection;
	consumer.handlers = &handlers;
	consumer.options.filter = accept_wanted;
	selection.limit = WANTED_COUNT;
	stopping.wait_ms = QD_WAIT_FOREVER;
	CHECK_OK(qd_cli_consume(&consumer, &error));
	CHECK_INT(consumer.count, WANTED_COUNT);
	CHECK_INT(questions, REFUSED_COUNT + WANTED_COUNT);
	qd_disconnect(connection);
}
