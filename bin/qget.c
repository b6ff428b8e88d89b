/* qget.c - take messages from a queue, and remove them once they have arrived. */
#include "cli/accepting.h"
#include "cli/delivery.h"
#include "cli/gating.h"

static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_renderer renderer;

static const struct qd_option_group groups[] = {
	QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_OUTPUT_GROUP(&renderer),
	QD_CLI_RECORDS_GROUP(&renderer),
	QD_CLI_STOPPING_GROUP(&stopping),
	QD_CLI_TAKING_GROUP(&stopping),
	QD_CLI_GROUPING_GROUP(&selection),
	QD_CLI_GATING_GROUP(&selection),
	QD_CLI_ACCEPTING_GROUP(&selection),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qget",
	.synopsis = "QUEUE\nQUEUE -- COMMAND...",
	.summary = "Take the messages on QUEUE, and remove them once they have arrived.",
	.groups = groups,
	.takes_command = true,
};

int main(int argc, char *argv[])
{
	struct qd_cli_consumer consumer = { .selection = &selection, .stopping = &stopping };
	struct qd_arguments arguments;
	struct qd_error error;

	qd_cli_parse(&tool, argc, argv, &arguments);
	if (arguments.operand_count != 1)
		qd_cli_usage("name exactly one queue");
	qd_cli_gating_check(&selection);
	qd_cli_prepare_records(&renderer);
	consumer.options.flags = qd_cli_group_flags(&selection);
	if (qd_cli_consumer_open(&consumer, arguments.qmgr, arguments.operands[0], &error) != 0)
		return qd_cli_finish(qd_cli_report(&error));
	return qd_cli_finish(qd_cli_deliver(&consumer, &renderer, &arguments));
}
