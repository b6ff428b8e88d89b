/* qbrowse.c - read or summarise the messages on a queue, and change nothing. */
#include "cli/delivery.h"
#include "cli/outlet.h"
#include "format/tally.h"

enum {
	KEY_COUNT_BY = QD_OPTION_LONG_ONLY
};

static struct qd_cli_selection selection;
static struct qd_cli_stopping stopping;
static struct qd_renderer renderer;
static struct qd_cli_consumer consumer = {
	.selection = &selection,
	.stopping = &stopping,
	.browses = true,
};
static const char *count_by;

static const struct qd_option options[] = {
	{ 'l', "long", NULL, "a table of descriptors" },
	{ KEY_COUNT_BY, "count-by", "FIELD,...", "a summary, such as by reason,dest" },
	{ 'a', "all", NULL, "delayed and taken messages too, in the order of their puts" },
	{ 0 },
};

static void handle_option(void *context, int key, const char *value)
{
	(void)context;
	if (key == 'l')
		renderer.is_table = true;
	else if (key == 'a')
		consumer.options.flags |= QD_GET_HELD_TOO;
	else if (count_by)
		qd_cli_usage("give it once, with commas between the fields");
	else
		count_by = value;
}

static const struct qd_option_group groups[] = {
	{ "Browsing", options, handle_option, NULL },
	QD_CLI_SELECTION_GROUP(&selection),
	QD_CLI_OUTPUT_GROUP(&renderer),
	QD_CLI_RECORDS_GROUP(&renderer),
	QD_CLI_STOPPING_GROUP(&stopping),
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qbrowse",
	.synopsis = "QUEUE",
	.summary = "Show the messages on QUEUE as qget would, and leave them there.",
	.groups = groups,
};

/* NULL without --count-by. */
static struct qd_tally *prepare_tally(void)
{
	bool as_json = renderer.framing.kind == QD_FRAMING_JSONL;
	struct qd_tally *tally = NULL;
	struct qd_error error;

	if (!count_by)
		return NULL;
	if (renderer.is_table || renderer.template || renderer.to_ccsid != 0 ||
	    renderer.records.copybook || (renderer.has_framing && !as_json))
		qd_cli_usage("--count-by writes a table, or with -f jsonl JSON, and nothing else");
	if (qd_tally_new(count_by, as_json, &tally, &error) != 0)
		qd_cli_usage("--count-by: %s", error.text);
	return tally;
}

static int count_batch(void *tally, struct qd_batch *batch, struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < batch->count; i++)
		rc = qd_tally_count(tally, &batch->messages[i], error);
	return rc;
}

static int summarise(struct qd_tally *tally, bool verbose)
{
	static const struct qd_cli_handlers handlers = { .handle = count_batch };
	struct qd_buffer summary = { 0 };
	struct qd_error error;
	int rc;

	consumer.handlers = &handlers;
	consumer.context = tally;
	consumer.done = "counted";
	rc = qd_cli_consume(&consumer, &error);
	if (rc == 0)
		rc = qd_tally_finish(tally, &summary, &error);
	if (rc == 0)
		rc = qd_cli_print(&summary, &error);
	if (verbose)
		qd_cli_consumer_note_totals(&consumer);
	qd_buffer_free(&summary);
	return rc == 0 ? QD_EXIT_OK : qd_cli_report(&error);
}

int main(int argc, char *argv[])
{
	struct qd_arguments arguments;
	struct qd_tally *tally;
	struct qd_error error;
	int status;

	qd_cli_parse(&tool, argc, argv, &arguments);
	qd_cli_prepare_records(&renderer);
	if (arguments.operand_count != 1)
		qd_cli_usage("name exactly one queue");
	if (renderer.is_table && (renderer.has_framing || renderer.template))
		qd_cli_usage("give only one of -l, -f and --printf");
	tally = prepare_tally();
	if (qd_cli_consumer_open(&consumer, arguments.qmgr, arguments.operands[0], &error) != 0)
		status = qd_cli_report(&error);
	else if (tally)
		status = summarise(tally, arguments.verbose);
	else
		status = qd_cli_deliver(&consumer, &renderer, &arguments);
	qd_tally_free(tally);
	return qd_cli_finish(status);
}
