/*
 * delivery.c - write what a consumer reads to standard output, or feed it to a command.
 *
 * D1  A unit is settled only when its bytes have arrived, and its command has exited 0.
 * D2  A message that the format cannot carry goes back at once.  From then on a filter refuses
 *     such messages, so they are neither held nor met again.
 */
#include "cli/delivery.h"

#include "base/process.h"
#include "cli/copybook_options.h"
#include "cli/gating.h"
#include "cli/outlet.h"
#include "format/id.h"
#include "format/template.h"
#include "format/variables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define WRITE_BYTES (256 * QD_KIB) /* stays in the processor's cache */
#define NAMED_MAX 20

struct delivery {
	struct qd_cli_consumer *consumer;
	struct qd_renderer *renderer;
	struct qd_outlet outlet;
	struct qd_buffer pending;
	bool has_heading;

	char **command; /* or NULL */
	struct qd_process process;

	/* D2 */
	qd_filter *tools_filter;
	void *tools_filter_context;
	struct qd_buffer trial;
	uint64_t kept;
	uint64_t newest_kept[QD_PRIORITY_MAX + 1];
};

/* ---- Options ---- */

enum {
	KEY_PRINTF = QD_OPTION_LONG_ONLY,
	KEY_TO_CCSID,
	KEY_AS,
	KEY_CCSID,
};

const struct qd_option qd_cli_output_options[] = {
	{ 'f', "format", "FORMAT",
	  "lines (default), nul, fixed:N, rdw, varseq, raw, jsonl, unload or dump" },
	{ KEY_PRINTF, "printf", "TEMPLATE", "write fields, as in '{msg_id}\\t{body}\\n'" },
	{ KEY_TO_CCSID, "to-ccsid", "CCSID", "convert each body to this code page" },
	{ 0 },
};

void qd_cli_handle_output(void *context, int key, const char *value)
{
	struct qd_renderer *renderer = context;
	struct qd_error error;
	int rc = 0;

	if (key == 'f') {
		renderer->framing = qd_cli_framing(value);
		renderer->has_framing = true;
	} else if (key == KEY_PRINTF) {
		qd_template_free(renderer->template);
		renderer->template = NULL;
		rc = qd_template_compile(value, &renderer->template, &error);
	} else {
		renderer->to_ccsid = qd_cli_ccsid(value);
		rc = qd_ccsid_check(renderer->to_ccsid, &error);
	}
	if (rc != 0)
		qd_cli_usage("%s", error.text);
	if (renderer->has_framing && renderer->template)
		qd_cli_usage("give either -f or --printf");
}

const struct qd_option qd_cli_record_options[] = {
	QD_CLI_COPYBOOK_OPTIONS("bodies are records with this layout; write them as JSON"),
	{ KEY_AS, "as", "FORM", "json (default), csv or xml" },
	{ KEY_CCSID, "ccsid", "CCSID", "their code page, if not that which each message states" },
	{ 0 },
};

void qd_cli_handle_records(void *context, int key, const char *value)
{
	struct qd_record_view *view = &((struct qd_renderer *)context)->records;
	struct qd_error error;

	if (key == KEY_AS) {
		view->has_style = true;
		if (!qd_cli_style(value, &view->style))
			qd_cli_usage("'%s' is not json, csv or xml", value);
	} else if (key == KEY_CCSID) {
		view->ccsid = qd_cli_ccsid(value);
		if (qd_ccsid_check(view->ccsid, &error) != 0)
			qd_cli_usage("%s", error.text);
	} else {
		qd_cli_handle_copybook(&view->file, key, value);
	}
}

void qd_cli_prepare_records(struct qd_renderer *renderer)
{
	struct qd_record_view *view = &renderer->records;
	struct qd_error error;

	if (!view->file.path && view->ccsid != 0)
		qd_cli_usage("--ccsid goes only with --copybook; --to-ccsid converts text");
	if (!view->file.path && view->has_style)
		qd_cli_usage("--as goes only with --copybook; -f chooses a format for any message");
	if (view->style == QD_STYLE_CSV &&
	    (renderer->framing.kind != QD_FRAMING_LINES || renderer->template ||
	     renderer->is_table || renderer->to_ccsid != 0))
		qd_cli_usage("--as csv writes a heading and lines of UTF-8, and no other format");
	if (qd_cli_load_copybook(&view->file, &view->copybook, &error) != 0)
		exit(qd_cli_report(&error));
}

/* ---- Messages that the format cannot carry (D2) ---- */

static const char *fate_of_kept(const struct delivery *delivery)
{
	return delivery->consumer->browses ? "left out" : "kept on the queue";
}

static void name_kept(struct delivery *delivery, const struct qd_message *message, const char *why)
{
	int32_t priority = QD_MIN(QD_MAX(message->descriptor->priority, 0), QD_PRIORITY_MAX);
	uint64_t *newest = &delivery->newest_kept[priority];
	char id[QD_ID_TEXT_BYTES];

	/* A filter may be shown one message twice. */
	if (!delivery->consumer->browses && message->seq <= *newest)
		return;
	*newest = message->seq;
	if (++delivery->kept <= NAMED_MAX)
		qd_cli_note("message %" PRIu64 " (id %s) is %s: %s", message->seq,
		            qd_id_format(&message->msg_id, id), fate_of_kept(delivery), why);
}

static int accept_what_fits(void *context, const struct qd_message *message, bool *accept,
                            struct qd_error *error)
{
	struct delivery *delivery = context;
	int rc = 0;

	*accept = true;
	if (delivery->tools_filter)
		rc = delivery->tools_filter(delivery->tools_filter_context, message, accept, error);
	if (rc != 0 || !*accept)
		return rc;
	qd_buffer_clear(&delivery->trial);
	rc = qd_render(delivery->renderer, message, &delivery->trial, error);
	if (rc != QD_RC_BAD_DATA)
		return rc;
	name_kept(delivery, message, error->text);
	*accept = false;
	return 0;
}

/* On entry the error says why. */
static int keep(struct delivery *delivery, const struct qd_message *message, struct qd_error *error)
{
	struct qd_cli_consumer *consumer = delivery->consumer;

	name_kept(delivery, message, error->text);
	if (consumer->browses)
		return 0;
	consumer->options.filter = accept_what_fits;
	consumer->options.filter_context = delivery;
	return qd_release(consumer->queue, message, error);
}

/* ---- The command ---- */

static int start_command(struct delivery *delivery, const struct qd_message *first,
                         struct qd_error *error)
{
	const struct qd_cli_consumer *consumer = delivery->consumer;
	struct qd_variables variables = { 0 };
	char *const *environment;
	int rc;

	if (consumer->queue)
		qd_variables_add(&variables, "QDECK_QUEUE", qd_queue_name(consumer->queue));
	if (consumer->connection)
		qd_variables_add(&variables, "QDECK_QMGR", qd_qmgr_directory(consumer->connection));
	qd_variables_add_fields(&variables, qd_cli_consumer_is_single(consumer) ? first : NULL);
	environment = qd_variables_list(&variables);
	rc = environment ? qd_process_start(&delivery->process, delivery->command, environment,
	                                    QD_PROCESS_PIPE_INPUT | QD_PROCESS_DIES_WITH_US, error)
	                 : qd_fail_memory(error);
	qd_variables_free(&variables);
	if (rc != 0)
		return rc;
	return qd_outlet_open(&delivery->outlet, delivery->process.input, delivery->command[0],
	                      error);
}

/* Waits for the command, which has read all of its input or else closed it. */
static int finish_command(struct delivery *delivery, struct qd_error *error)
{
	char text[QD_PROCESS_STATUS_TEXT_BYTES];
	const char *name = delivery->command[0];
	int status;
	int rc = qd_cli_check_signal(error);

	if (rc == 0)
		rc = qd_process_wait(&delivery->process, &status, error);
	if (rc != 0 || (status == 0 && !delivery->outlet.is_broken))
		return rc;
	/* A signal from the terminal reaches the command too, through no fault of a message. */
	rc = qd_cli_check_signal(error);
	if (rc != 0)
		return rc;
	if (status == 0)
		return qd_fail(error, QD_RC_UNAVAILABLE, "%s did not read all of its input", name);
	qd_process_describe(status, text);
	if (WIFEXITED(status) && WEXITSTATUS(status) == QD_EXIT_TRY_LATER)
		return qd_fail(error, QD_RC_BACKED_OUT, "%s %s", name, text);
	delivery->consumer->blame = true;
	return qd_fail(error, QD_RC_UNAVAILABLE, "%s %s", name, text);
}

/* ---- The consumer's handlers ---- */

static bool needs_arrival(const struct delivery *delivery)
{
	return !delivery->consumer->browses || delivery->consumer->commit || delivery->command;
}

static int write_pending(struct delivery *delivery, struct qd_error *error)
{
	struct qd_bytes bytes = qd_buffer_bytes(&delivery->pending);
	int rc;

	if (delivery->outlet.kind == QD_OUTLET_TERMINAL)
		qd_cli_progress_clear();
	rc = qd_outlet_write(&delivery->outlet, bytes, error);
	qd_buffer_clear(&delivery->pending);
	if (delivery->outlet.is_broken && !needs_arrival(delivery))
		qd_cli_die_of_broken_pipe();
	if (delivery->outlet.is_broken && delivery->command)
		return finish_command(delivery, error);
	return rc;
}

static int deliver_one(struct delivery *delivery, const struct qd_message *message, bool *is_kept,
                       struct qd_error *error)
{
	int rc;

	if (!delivery->has_heading)
		qd_render_heading(delivery->renderer, &delivery->pending);
	delivery->has_heading = true;
	rc = qd_render(delivery->renderer, message, &delivery->pending, error);
	*is_kept = rc == QD_RC_BAD_DATA;
	if (*is_kept)
		return keep(delivery, message, error);
	if (rc == 0 && delivery->command && delivery->process.id == 0)
		rc = start_command(delivery, message, error);
	if (rc == 0 && delivery->pending.length >= WRITE_BYTES)
		rc = write_pending(delivery, error);
	return rc;
}

static int deliver_batch(void *context, struct qd_batch *batch, struct qd_error *error)
{
	struct delivery *delivery = context;
	size_t count = 0;

	for (size_t i = 0; i < batch->count; i++) {
		bool is_kept;
		int rc = deliver_one(delivery, &batch->messages[i], &is_kept, error);

		if (rc == 0 && is_kept)
			rc = qd_gate_withdraw(&delivery->consumer->lane, batch, i, error);
		if (rc != 0)
			return rc;
		if (!is_kept && count++ != i)
			batch->messages[count - 1] = batch->messages[i];
	}
	batch->count = count;
	return count > 0 ? write_pending(delivery, error) : 0;
}

/* D1 */
static int settle(void *context, struct qd_error *error)
{
	struct delivery *delivery = context;
	int rc;

	if (!needs_arrival(delivery) || (delivery->command && delivery->process.id == 0))
		return 0;
	if (delivery->command) /* the next unit has a new one */
		delivery->has_heading = false;
	rc = qd_outlet_await(&delivery->outlet, error);
	if (delivery->command && (rc == 0 || delivery->outlet.is_broken))
		return finish_command(delivery, error);
	return rc;
}

static void abandon(void *context)
{
	struct delivery *delivery = context;

	qd_buffer_clear(&delivery->pending);
	qd_process_stop(&delivery->process);
	delivery->has_heading = false;
}

static const struct qd_cli_handlers handlers = { deliver_batch, settle, abandon };

/* ---- The run ---- */

static int report(const struct delivery *delivery, int rc, const struct qd_error *error)
{
	if (delivery->kept > NAMED_MAX)
		qd_cli_note("%" PRIu64 " messages in all are %s", delivery->kept,
		            fate_of_kept(delivery));
	if (delivery->kept > 0 && (rc == 0 || rc == QD_RC_NO_MSG_AVAILABLE))
		return QD_EXIT_BAD_DATA;
	return rc == 0 ? QD_EXIT_OK : qd_cli_report(error);
}

int qd_cli_deliver(struct qd_cli_consumer *consumer, struct qd_renderer *renderer,
                   const struct qd_arguments *arguments)
{
	struct delivery delivery = {
		.consumer = consumer,
		.renderer = renderer,
		.command = arguments->command,
		.tools_filter = consumer->options.filter,
		.tools_filter_context = consumer->options.filter_context,
	};
	struct qd_error error;
	int rc = 0;

	if (delivery.command)
		consumer->span = QD_SPAN_WHOLE_RUN;
	else
		rc = qd_outlet_open(&delivery.outlet, STDOUT_FILENO, "standard output", &error);
	renderer->for_terminal = delivery.outlet.kind == QD_OUTLET_TERMINAL;
	renderer->is_alone = consumer->selection->limit == 1;
	consumer->handlers = &handlers;
	consumer->context = &delivery;
	if (!consumer->done)
		consumer->done = consumer->browses ? "shown" : "taken";
	if (rc == 0)
		rc = qd_cli_consume(consumer, &error);
	if (arguments->verbose)
		qd_cli_consumer_note_totals(consumer);
	consumer->context = NULL;
	consumer->options.filter = delivery.tools_filter;
	consumer->options.filter_context = delivery.tools_filter_context;
	qd_buffer_free(&delivery.pending);
	qd_buffer_free(&delivery.trial);
	return qd_cli_gating_report(&consumer->gate.totals, consumer->queue, arguments->verbose,
	                            report(&delivery, rc, &error));
}
