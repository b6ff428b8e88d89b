/* command.c - ACTION(EXEC): hand a dead letter to a shell command. */
#include "dlq/handler.h"

#include "base/process.h"
#include "format/duration.h"
#include "format/variables.h"
#include "work/exchange.h"

static void judge(const struct qd_exchange *exchange, struct qd_error *failure)
{
	char status[QD_PROCESS_STATUS_TEXT_BYTES];
	char timeout[QD_DURATION_TEXT_BYTES];

	if (exchange->end == QD_EXCHANGE_TIMED_OUT)
		qd_error_set(failure, QD_RC_UNAVAILABLE, "the command ran for longer than %s",
		             qd_duration_format(exchange->timeout_ms, timeout));
	else if (exchange->status != 0)
		qd_error_set(failure, QD_RC_UNAVAILABLE, "the command %s",
		             qd_process_describe(exchange->status, status));
}

int qd_dlq_run_command(struct qd_dlq *dlq, const struct qd_rule *rule,
                       const struct qd_message *message, struct qd_error *failure,
                       struct qd_error *error)
{
	char *const command[] = { "/bin/sh", "-c", (char *)rule->command.data, NULL };
	struct qd_variables variables = { 0 };
	struct qd_buffer tail = { 0 };
	struct qd_exchange exchange = {
		.command = command,
		.input = message->body,
		.timeout_ms = dlq->options->timeout_ms,
		.is_cancelled = dlq->options->is_cancelled,
		.tail = &tail,
		.relay_errors = dlq->options->relay_errors,
	};
	int rc;

	qd_variables_add(&variables, "QDECK_QMGR", qd_qmgr_directory(dlq->connection));
	qd_variables_add(&variables, "QDECK_QUEUE", qd_queue_name(dlq->queue));
	qd_variables_add_fields(&variables, message);
	exchange.environment = qd_variables_list(&variables);
	rc = exchange.environment ? qd_exchange_run(&exchange, error) : qd_fail_memory(error);
	if (rc == 0)
		judge(&exchange, failure);
	qd_buffer_free(&tail);
	qd_variables_free(&variables);
	return rc;
}
