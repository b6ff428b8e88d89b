/* qput.c - put messages on a queue. */
#include "base/name.h"
#include "cli/producer.h"

static const struct qd_option queue_options[] = {
	{ QD_OPTION_LONG_ONLY, "create", NULL, "create the queue and its manager if need be" },
	{ 0 },
};

static void handle_create(void *create, int key, const char *value)
{
	(void)key;
	(void)value;
	*(bool *)create = true;
}

static int put_on_queue(void *queue, struct qd_message *messages, size_t count,
                        const struct qd_put_options *options, struct qd_error *error)
{
	return qd_put_batch(queue, messages, count, options, error);
}

static int put_all(struct qd_producer *producer, const struct qd_arguments *arguments, bool create,
                   struct qd_error *error)
{
	struct qd_destination destination = {
		.kind = "queue",
		.name = arguments->operands[0],
		.done = "put",
		.put = put_on_queue,
	};
	struct qd_queue *queue = NULL;
	int rc = qd_producer_prepare(producer, arguments, error);

	if (rc == 0)
		rc = qd_cli_connect(arguments->qmgr, create ? QD_CONNECT_CREATE : 0,
		                    &destination.connection, error);
	if (rc == 0)
		rc = qd_open(destination.connection, destination.name,
		             QD_OPEN_OUTPUT | (create ? QD_OPEN_CREATE : 0), &queue, error);
	/* Where the error asks about a near name, that is the likelier remedy. */
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME && !create && !strchr(error->text, '?'))
		qd_error_append(error, "; --create would define it");
	destination.context = queue;
	return rc != 0 ? rc : qd_produce(producer, &destination, error);
}

int main(int argc, char *argv[])
{
	struct qd_producer producer;
	bool create = false;
	const struct qd_option_group groups[] = {
		{ "Queue", queue_options, handle_create, &create },
		qd_producer_input_options(&producer),
		qd_producer_record_options(&producer),
		qd_event_options(&producer.events),
		qd_producer_message_options(&producer),
		qd_producer_unit_options(&producer),
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qput",
		.synopsis = "QUEUE [FILE...]\nQUEUE -d TEXT\nQUEUE -- COMMAND...",
		.summary = "Put each line of the input on QUEUE as a message: all, or none.",
		.groups = groups,
		.takes_command = true,
	};
	struct qd_arguments arguments;
	struct qd_error error;
	int status = QD_EXIT_OK;

	qd_producer_init(&producer);
	qd_cli_parse(&tool, argc, argv, &arguments);
	if (arguments.operand_count == 0)
		qd_cli_usage("name a queue");
	if (!qd_name_is_valid(arguments.operands[0]))
		qd_cli_usage("'%s' is not a queue's name; %s", arguments.operands[0], QD_NAME_RULE);
	if (put_all(&producer, &arguments, create, &error) != 0)
		status = qd_cli_report(&error);
	qd_producer_free(&producer);
	return qd_cli_finish(status);
}
