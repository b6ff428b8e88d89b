/* qevent.c - print event messages as JSON. */
#include "cli/delivery.h"
#include "cli/event_source.h"

#include <strings.h>

enum {
	KEY_DIFF = QD_OPTION_LONG_ONLY
};

static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_cli_consumer consumer = { .selection = &selection, .stopping = &stopping };
static struct qd_event_writer writer;

static const struct qd_option options[] = {
	{ 'b', "browse", NULL, "leave the events on their queues" },
	{ KEY_DIFF, "diff", NULL, "print a change once, as what differs between before and after" },
	{ 'o', "output", "STYLE", "json_compact, an event a line (default), or json, indented" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	(void)context;
	if (key == 'b')
		consumer.browses = true;
	else if (key == KEY_DIFF)
		writer.diffs = true;
	else if (strcasecmp(value, "json") == 0 || strcasecmp(value, "json_compact") == 0)
		writer.indents = strcasecmp(value, "json") == 0;
	else
		qd_cli_usage("'%s' is neither json nor json_compact", value);
}

static const struct qd_option_group groups[] = {
	{ "Events", options, handle_option, NULL },
	QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_STOPPING_GROUP(&stopping),
	QD_CLI_TAKING_GROUP(&stopping),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qevent",
	.synopsis = "[QUEUE...]\n[QUEUE...] -- COMMAND...",
	.summary =
		"Take the events on each QUEUE, or on SYSTEM.ADMIN.*.EVENT, and print them as JSON.",
	.groups = groups,
	.takes_command = true,
};

static int write_event(void *context, const struct qd_message *message, struct qd_buffer *out,
                       struct qd_error *error)
{
	return qd_event_write(context, message, out, error);
}

int main(int argc, char *argv[])
{
	struct qd_renderer renderer = { .custom = write_event, .custom_context = &writer };
	struct qd_event_source source = { .consumer = &consumer, .writer = &writer };
	struct qd_arguments arguments;
	struct qd_error error;
	int status;

	qd_cli_parse(&tool, argc, argv, &arguments);
	if (qd_event_source_open(&source, &arguments, &error) == 0)
		status = qd_cli_deliver(&consumer, &renderer, &arguments);
	else
		status = qd_cli_report(&error);
	qd_event_source_free(&source);
	qd_event_writer_free(&writer);
	return qd_cli_finish(status);
}
