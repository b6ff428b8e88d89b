/* qsub.c - subscribe to topics, and take the publications as qget takes messages. */
#include "base/clock.h"
#include "cli/accepting.h"
#include "cli/delivery.h"
#include "format/selector.h"
#include "qdeck-operations.h"

enum {
	DURABLE = QD_OPTION_LONG_ONLY,
	DESTINATION,
	DELETE,
	NEW_ONLY,
	TOPIC_OBJECT
};

static const struct qd_option subscription_options[] = {
	{ DURABLE, "durable", "NAME", "create or resume a subscription that outlives the process" },
	{ DESTINATION, "dest", "QUEUE", "send the publications to QUEUE, and read nothing" },
	{ DELETE, "delete", NULL, "delete the durable subscription, with what it holds" },
	{ NEW_ONLY, "new-only", NULL, "leave out the retained publications" },
	{ TOPIC_OBJECT, "topic-object", "NAME", "put this TOPIC's string before the pattern" },
	{ 0 },
};

static struct qd_subscribe_options request;
static bool deletes;
static bool wait_is_given;
static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_renderer renderer;

static void handle_subscription(void *context, int key, const char *value)
{
	(void)context;
	if (value && value[0] == '\0')
		qd_cli_usage("the name is empty");
	if (key == DURABLE)
		request.name = value;
	else if (key == DESTINATION)
		request.destination = value;
	else if (key == DELETE)
		deletes = true;
	else if (key == NEW_ONLY)
		request.flags |= QD_SUBSCRIBE_NEW_ONLY;
	else
		request.topic_object = value;
}

static void handle_stopping(void *context, int key, const char *value)
{
	wait_is_given |= key == 'w';
	qd_cli_handle_stopping(context, key, value);
}

static const struct qd_option_group groups[] = {
	{ "Subscribing", subscription_options, handle_subscription, NULL },
	QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_OUTPUT_GROUP(&renderer),
	QD_CLI_RECORDS_GROUP(&renderer),
	{ "Waiting and stopping", qd_cli_stopping_options, handle_stopping, &stopping },
	QD_CLI_TAKING_GROUP(&stopping),
	QD_CLI_GROUPING_GROUP(&selection),
	QD_CLI_ACCEPTING_GROUP(&selection),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qsub",
	.synopsis = "PATTERN [-- COMMAND...]\n--durable NAME [PATTERN] [-- COMMAND...]\n"
		    "--durable NAME --delete",
	.summary = "Print the publications on the topics that match PATTERN.",
	.groups = groups,
	.takes_command = true,
};

/* An attribute is one line.  Outside a string, a line break means no more than a blank. */
static const char *on_one_line(const char *expression)
{
	static char line[QD_SELECTOR_MAX + 1];
	bool in_string = false;

	for (size_t i = 0; expression[i] != '\0' && i < QD_SELECTOR_MAX; i++) {
		line[i] = expression[i];
		in_string ^= line[i] == '\'';
		if (!in_string && (line[i] == '\n' || line[i] == '\r'))
			line[i] = ' ';
	}
	return line;
}

/* --where belongs to the subscription, so what it refuses never reaches the queue. */
static void complete_request(const struct qd_arguments *arguments)
{
	bool reads = !deletes && !request.destination;

	if (arguments->operand_count > 1)
		qd_cli_usage("name one pattern, and quote it if it has a blank or a *");
	if (arguments->operand_count == 1)
		request.pattern = arguments->operands[0];
	if (deletes && !request.name)
		qd_cli_usage("--delete needs --durable NAME");
	if (!request.pattern && !request.topic_object && !request.name)
		qd_cli_usage("name a pattern, or a subscription with --durable");
	if (!reads && (arguments->command || selection.limit != 0 || wait_is_given))
		qd_cli_usage("%s reads nothing, so it takes no -n, -w or command",
		             deletes ? "--delete" : "--dest");
	if (!reads && qd_gate_has_rules(&selection.rules))
		qd_cli_usage("--accept is for whatever reads the publications");
	if (request.pattern || request.topic_object)
		request.flags |= QD_SUBSCRIBE_CREATE;
	if (request.name)
		request.flags |= QD_SUBSCRIBE_DURABLE | QD_SUBSCRIBE_RESUME;
	else if (!wait_is_given)
		stopping.wait_ms = QD_WAIT_FOREVER;
	request.selector = selection.where ? on_one_line(selection.where) : NULL;
	qd_selector_free(selection.selector);
	selection.selector = NULL;
}

/* Other brokers have other wildcards, and such a pattern would match nothing without a word. */
static void note_foreign_wildcard(const char *pattern)
{
	for (const char *level = pattern; *level != '\0'; level += *level == '/') {
		size_t length = strcspn(level, "/");

		if (length > 0 && strchr(length > 1 ? "*>#" : "*>", level[length - 1])) {
			qd_cli_note(
				"warning: '%.*s' matches only itself; the wildcards are + and #, "
				"each a whole level between slashes",
				(int)length, level);
			return;
		}
		level += length;
	}
}

/* A pattern that is given must be the subscription's, so resume it first. */
static int delete_subscription(struct qd_connection *connection, struct qd_error *error)
{
	const struct qd_object_change change = { .type = QD_OBJECT_SUB, .name = request.name };
	struct qd_subscription *subscription;
	int rc;

	request.flags &= ~(unsigned)QD_SUBSCRIBE_CREATE;
	rc = qd_subscribe(connection, &request, &subscription, error);
	qd_subscription_close(subscription);
	return rc != 0 ? rc : qd_object_delete(connection, &change, error);
}

/* It waits on no queue, so it has to look for a quiesce itself. */
static int stay_subscribed(struct qd_connection *connection, struct qd_error *error)
{
	const int64_t look_ms = 500;
	int64_t deadline = qd_deadline_after(stopping.max_time_ms != 0 ? stopping.max_time_ms
	                                                               : QD_WAIT_FOREVER);
	int64_t left_ms;
	short unused;
	int rc = 0;

	while (rc == 0 && (left_ms = qd_deadline_left_ms(deadline)) != 0) {
		rc = qd_check_running(connection, error);
		if (rc == 0)
			rc = qd_cli_wait(-1, 0, left_ms < 0 ? look_ms : QD_MIN(left_ms, look_ms),
			                 &unused, error);
	}
	return rc;
}

static int route_to_queue(struct qd_connection *connection, struct qd_error *error)
{
	struct qd_queue *queue;
	int rc = qd_open(connection, request.destination, QD_OPEN_OUTPUT, &queue, error);

	qd_close(queue);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		qd_cli_note("copies are dead-lettered for as long as %s", error->text);
	else if (rc != 0)
		return rc;
	rc = request.name ? 0 : stay_subscribed(connection, error);
	return rc == QD_RC_INTERRUPTED ? 0 : rc;
}

/* Opens the consumer's queue if there is anything to read. */
static int subscribe(struct qd_cli_consumer *consumer, const struct qd_arguments *arguments,
                     struct qd_error *error)
{
	struct qd_subscription *subscription;
	int rc = qd_cli_connect(arguments->qmgr, QD_CONNECT_DEFER_TIDY, &consumer->connection,
	                        error);

	if (rc == 0)
		rc = qd_cli_single_run(&stopping, consumer->connection, error);
	if (rc != 0 || deletes)
		return rc != 0 ? rc : delete_subscription(consumer->connection, error);
	rc = qd_cli_declare_accepted(&selection, consumer->connection, request.name, error);
	if (rc == 0)
		rc = qd_subscribe(consumer->connection, &request, &subscription, error);
	if (rc == QD_RC_NO_SUBSCRIPTION && !strstr(error->text, "did you mean"))
		qd_error_append(error, "; give a pattern to create it");
	if (rc != 0)
		return rc;
	if (request.pattern)
		note_foreign_wildcard(request.pattern);
	if (arguments->verbose)
		qd_cli_note("subscribed as %s, with the queue %s",
		            qd_subscription_name(subscription),
		            qd_subscription_queue(subscription));
	if (request.destination)
		return route_to_queue(consumer->connection, error);
	return qd_open(consumer->connection, qd_subscription_queue(subscription),
	               qd_cli_input_flag(&stopping), &consumer->queue, error);
}

int main(int argc, char *argv[])
{
	struct qd_cli_consumer consumer = { .selection = &selection, .stopping = &stopping };
	struct qd_arguments arguments;
	struct qd_error error;

	qd_cli_parse(&tool, argc, argv, &arguments);
	qd_cli_prepare_records(&renderer);
	complete_request(&arguments);
	if (subscribe(&consumer, &arguments, &error) != 0)
		return qd_cli_finish(qd_cli_report(&error));
	if (!consumer.queue)
		return qd_cli_finish(QD_EXIT_OK);
	consumer.options.flags = qd_cli_group_flags(&selection);
	return qd_cli_finish(qd_cli_deliver(&consumer, &renderer, &arguments));
}
