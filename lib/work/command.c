/* command.c - give a command its messages, and read a verdict from how it ends. */
#include "work/command.h"

#include "base/process.h"
#include "format/duration.h"
#include "format/render.h"
#include "format/variables.h"
#include "work/exchange.h"
#include "work/results.h"

#include <stdio.h>
#include <sys/wait.h>
#include <sysexits.h>

#define COUNT_TEXT_BYTES 24

int qd_command_frame(const struct qd_framing *framing, const struct qd_batch *batch,
                     struct qd_buffer *input, struct qd_error *error)
{
	struct qd_renderer renderer = { .framing = *framing, .has_framing = true };
	int rc = 0;

	qd_render_heading(&renderer, input);
	for (size_t i = 0; rc == 0 && i < batch->count; i++)
		rc = qd_render(&renderer, &batch->messages[i], input, error);
	qd_renderer_free(&renderer);
	return rc;
}

static char *const *describe(const struct qd_attempt *attempt, struct qd_variables *variables)
{
	const struct qd_batch *batch = &attempt->batch;
	char count[COUNT_TEXT_BYTES];

	(void)snprintf(count, sizeof(count), "%zu", batch->count);
	qd_variables_add(variables, "QDECK_QMGR", qd_qmgr_directory(attempt->connection));
	qd_variables_add(variables, "QDECK_QUEUE", attempt->queue);
	qd_variables_add(variables, "QDECK_COUNT", count);
	qd_variables_add_fields(variables, batch->count == 1 ? batch->messages : NULL);
	return qd_variables_list(variables);
}

static enum qd_verdict verdict_of(int status)
{
	switch (WIFEXITED(status) ? WEXITSTATUS(status) : -1) {
	case EX_OK:
		return QD_VERDICT_DONE;
	case EX_DATAERR:
		return QD_VERDICT_REJECTED;
	case EX_TEMPFAIL:
		return QD_VERDICT_LATER;
	default:
		return QD_VERDICT_FAILED;
	}
}

static void judge(const char *name, const struct qd_exchange *exchange, struct qd_attempt *attempt)
{
	char status[QD_PROCESS_STATUS_TEXT_BYTES];
	char timeout[QD_DURATION_TEXT_BYTES];

	if (exchange->end == QD_EXCHANGE_TIMED_OUT)
		qd_attempt_judge(attempt, QD_VERDICT_FAILED, "%.100s timed out after %s", name,
		                 qd_duration_format(exchange->timeout_ms, timeout));
	else if (exchange->end == QD_EXCHANGE_OVERFLOWED)
		qd_attempt_judge(attempt, QD_VERDICT_FAILED, "%.100s wrote more than %zu bytes",
		                 name, exchange->max_output_bytes);
	else
		qd_attempt_judge(attempt, verdict_of(exchange->status), "%.100s %s", name,
		                 qd_process_describe(exchange->status, status));
}

static int run(const struct qd_command *command, struct qd_attempt *attempt, struct qd_bytes input,
               struct qd_buffer *output, struct qd_error *error)
{
	struct qd_variables variables = { 0 };
	struct qd_exchange exchange = {
		.command = command->arguments,
		.environment = describe(attempt, &variables),
		.input = input,
		.timeout_ms = command->timeout_ms,
		.is_cancelled = attempt->is_cancelled,
		.output = command->to || command->replies ? output : NULL,
		.max_output_bytes = command->framing ? QD_COMMAND_OUTPUT_MAX : QD_BODY_MAX + 1,
		.tail = &attempt->detail,
		.relay_errors = command->relay_errors,
	};
	int rc = exchange.environment ? qd_exchange_run(&exchange, error) : qd_fail_memory(error);

	if (rc == 0)
		judge(command->name ? command->name : command->arguments[0], &exchange, attempt);
	qd_variables_free(&variables);
	return rc;
}

static int put_output(struct qd_command *command, struct qd_attempt *attempt,
                      struct qd_bytes output, struct qd_error *error)
{
	struct qd_queue **target = &command->targets[attempt->worker];
	int rc = *target || command->replies
	                 ? 0
	                 : qd_open(attempt->connection, command->to, QD_OPEN_OUTPUT, target, error);
	const struct qd_results results = {
		.attempt = attempt,
		.output = output,
		.framing = command->framing,
		.target = *target,
		.wait_ms = command->wait_ms,
		.note = command->note,
	};

	return rc != 0 ? rc : qd_results_put(&results, error);
}

/* Before the command runs, so that no work is done whose answer has nowhere to go. */
static int check_requests(const struct qd_batch *batch, struct qd_error *error)
{
	for (size_t i = 0; i < batch->count; i++)
		if (batch->messages[i].descriptor->reply_to[0] == '\0')
			return qd_fail(error, QD_RC_BAD_DATA, "it has no reply-to queue");
	return 0;
}

int qd_command_handle(void *context, struct qd_attempt *attempt, struct qd_error *error)
{
	struct qd_command *command = context;
	struct qd_bytes input = attempt->batch.messages[0].body;
	struct qd_buffer framed = { 0 };
	struct qd_buffer output = { 0 };
	int rc = command->replies ? check_requests(&attempt->batch, error) : 0;

	if (rc == 0 && command->framing) {
		rc = qd_command_frame(command->framing, &attempt->batch, &framed, error);
		input = qd_buffer_bytes(&framed);
	}
	if (rc == QD_RC_BAD_DATA) {
		qd_attempt_judge(attempt, QD_VERDICT_REJECTED, "%s", error->text);
		rc = 0;
	} else if (rc == 0) {
		rc = run(command, attempt, input, &output, error);
	}
	if (rc == 0 && attempt->verdict == QD_VERDICT_DONE &&
	    (output.length > 0 || command->replies))
		rc = put_output(command, attempt, qd_buffer_bytes(&output), error);
	qd_buffer_free(&framed);
	qd_buffer_free(&output);
	return rc;
}
