/* qpub.c - publish messages on a topic. */
#include "base/bytes.h"
#include "base/process.h"
#include "cli/producer.h"
#include "format/topic.h"

enum {
	RETAIN = QD_OPTION_LONG_ONLY,
	TOPIC_OBJECT,
	CREATE
};

static const struct qd_option topic_options[] = {
	{ RETAIN, "retain", NULL, "keep the last message for those who subscribe later" },
	{ TOPIC_OBJECT, "topic-object", "NAME", "put this TOPIC's string before the topic" },
	{ CREATE, "create", NULL, "create the queue manager if need be" },
	{ 0 },
};

struct publication {
	unsigned connect_flags;
	unsigned put_flags;
	const char *object;
	struct qd_queue *topic;
};

static void handle_topic_option(void *context, int key, const char *value)
{
	struct publication *publication = context;

	if (key == RETAIN)
		publication->put_flags |= QD_PUT_RETAIN;
	else if (key == TOPIC_OBJECT)
		publication->object = value;
	else
		publication->connect_flags |= QD_CONNECT_CREATE;
}

static int publish(void *context, struct qd_message *messages, size_t count,
                   const struct qd_put_options *options, struct qd_error *error)
{
	const struct publication *publication = context;
	struct qd_put_options with_flags = *options;

	with_flags.flags |= publication->put_flags;
	return qd_put_batch(publication->topic, messages, count, &with_flags, error);
}

static int publish_all(struct qd_producer *producer, const struct qd_arguments *arguments,
                       struct publication *publication, struct qd_error *error)
{
	struct qd_destination destination = {
		.kind = "topic",
		.done = "published",
		.put = publish,
		.context = publication,
	};
	const char *topic = arguments->operands[0];
	int rc = publication->object ? 0 : qd_topic_check(topic, error);

	if (rc == 0)
		rc = qd_producer_prepare(producer, arguments, error);
	if (rc == 0)
		rc = qd_cli_connect(arguments->qmgr, publication->connect_flags,
		                    &destination.connection, error);
	if (rc == 0)
		rc = qd_open_topic(destination.connection, publication->object, topic,
		                   &publication->topic, error);
	if (rc != 0)
		return rc;
	destination.name = qd_queue_name(publication->topic);
	return qd_produce(producer, &destination, error);
}

int main(int argc, char *argv[])
{
	struct qd_producer producer;
	struct publication publication = { 0 };
	const struct qd_option_group groups[] = {
		{ "Topic", topic_options, handle_topic_option, &publication },
		qd_producer_input_options(&producer),
		qd_producer_record_options(&producer),
		qd_event_options(&producer.events),
		qd_producer_message_options(&producer),
		qd_producer_unit_options(&producer),
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qpub",
		.synopsis = "TOPIC [FILE...]\nTOPIC -d TEXT\nTOPIC -- COMMAND...",
		.summary =
			"Give each line of the input to every subscriber to TOPIC, in one commit.",
		.groups = groups,
		.takes_command = true,
	};
	struct qd_arguments arguments;
	struct qd_error error;
	int status = QD_EXIT_OK;

	qd_producer_init(&producer);
	qd_cli_parse(&tool, argc, argv, &arguments);
	if (arguments.operand_count == 0)
		qd_cli_usage("name a topic");
	if ((publication.put_flags & QD_PUT_RETAIN) && qd_id_is_set(&producer.group_id))
		qd_cli_usage("--retain keeps one message, which is not a whole group");
	if (producer.print_ids)
		publication.put_flags |= QD_PUT_SHARE_MSG_ID;
	qd_process_raise_file_limit(); /* every subscriber's queue is open at once */
	if (publish_all(&producer, &arguments, &publication, &error) == 0)
		qd_cli_note_copies(publication.topic, arguments.verbose);
	else
		status = qd_cli_report(&error);
	qd_producer_free(&producer);
	return qd_cli_finish(status);
}
