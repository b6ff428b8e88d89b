/*
 * program.c - build a process's command line as runmqtrm does, run it, and tell how it ended.
 *
 * The shell reads only APPLICID and ENVRDATA.  The MQTMC2 reaches it as a parameter.
 */
#include "trigger/program.h"

#include "base/process.h"
#include "format/duration.h"
#include "format/trigger.h"
#include "format/variables.h"
#include "work/exchange.h"

#include <sys/wait.h>

/* How a shell tells what became of a command. */
#define SHELL_CANNOT_EXECUTE 126
#define SHELL_NOT_FOUND 127
#define SHELL_SIGNAL_BASE 128

/* A final & asks runmqtrm not to wait.  Here it would only hide the program from the limit. */
static void build_script(const struct qd_trigger *trigger, struct qd_buffer *script)
{
	size_t length = strlen(trigger->env_data);

	while (length > 0 && strchr("& ", trigger->env_data[length - 1]))
		length--;
	qd_buffer_printf(script, "%s \"$1\" %.*s", trigger->appl_id, (int)length,
	                 trigger->env_data);
}

static char *const *describe(const struct qd_trigger *trigger, const struct qd_attempt *attempt,
                             struct qd_variables *variables)
{
	qd_variables_add(variables, "QDECK_QMGR", qd_qmgr_directory(attempt->connection));
	qd_variables_add(variables, "QDECK_QUEUE", trigger->queue);
	qd_variables_add(variables, "QDECK_INITQ", attempt->queue);
	qd_variables_add(variables, "QDECK_PROCESS", trigger->process);
	qd_variables_add(variables, "QDECK_TRIGDATA", trigger->data);
	qd_variables_add(variables, "QDECK_APPLICID", trigger->appl_id);
	qd_variables_add(variables, "QDECK_ENVRDATA", trigger->env_data);
	qd_variables_add(variables, "QDECK_USERDATA", trigger->user_data);
	return qd_variables_list(variables);
}

static enum qd_program_end end_of(int status)
{
	if (!WIFEXITED(status) || WEXITSTATUS(status) > SHELL_SIGNAL_BASE)
		return QD_PROGRAM_KILLED;
	if (WEXITSTATUS(status) == SHELL_CANNOT_EXECUTE || WEXITSTATUS(status) == SHELL_NOT_FOUND)
		return QD_PROGRAM_NOT_STARTED;
	return status == 0 ? QD_PROGRAM_SUCCEEDED : QD_PROGRAM_FAILED;
}

static enum qd_program_end judge(const struct qd_exchange *exchange, const char *process,
                                 struct qd_attempt *attempt)
{
	char status[QD_PROCESS_STATUS_TEXT_BYTES];
	char timeout[QD_DURATION_TEXT_BYTES];

	if (exchange->end == QD_EXCHANGE_TIMED_OUT) {
		qd_attempt_judge(attempt, QD_VERDICT_DONE, "process %s timed out after %s", process,
		                 qd_duration_format(exchange->timeout_ms, timeout));
		return QD_PROGRAM_FAILED;
	}
	qd_attempt_judge(attempt, QD_VERDICT_DONE, "process %s %s", process,
	                 end_of(exchange->status) == QD_PROGRAM_NOT_STARTED
	                         ? "could not start"
	                         : qd_process_describe(exchange->status, status));
	return end_of(exchange->status);
}

static int run_script(const struct qd_monitor_options *options, const struct qd_trigger *trigger,
                      char *script, struct qd_attempt *attempt, enum qd_program_end *end,
                      struct qd_error *error)
{
	char parameter[QD_MQTMC2_BYTES + 1];
	char *const command[] = { "/bin/sh", "-c", script, "sh", parameter, NULL };
	struct qd_variables variables = { 0 };
	struct qd_exchange exchange = {
		.command = command,
		.environment = describe(trigger, attempt, &variables),
		.timeout_ms = options->timeout_ms,
		.is_cancelled = attempt->is_cancelled,
		.tail = &attempt->detail,
		.relay_errors = options->relay_errors,
	};
	int rc;

	qd_mqtmc2_encode(trigger, qd_qmgr_name(attempt->connection), parameter);
	rc = exchange.environment ? qd_exchange_run(&exchange, error) : qd_fail_memory(error);
	if (rc == 0)
		*end = judge(&exchange, trigger->process, attempt);
	qd_variables_free(&variables);
	if (rc != QD_RC_UNAVAILABLE)
		return rc;
	qd_attempt_judge(attempt, QD_VERDICT_DONE, "process %s could not start: %.150s",
	                 trigger->process, error->text);
	return 0;
}

int qd_program_run(const struct qd_monitor_options *options, const struct qd_trigger *trigger,
                   struct qd_attempt *attempt, enum qd_program_end *end, struct qd_error *error)
{
	struct qd_buffer script = { 0 };
	int rc;

	*end = QD_PROGRAM_NOT_STARTED;
	if (trigger->appl_id[0] == '\0') {
		qd_attempt_judge(attempt, QD_VERDICT_DONE, "there is no APPLICID to start");
		return 0;
	}
	build_script(trigger, &script);
	(void)qd_buffer_text(&script);
	rc = script.failed ? qd_fail_memory(error)
	                   : run_script(options, trigger, (char *)script.data, attempt, end, error);
	qd_buffer_free(&script);
	return rc;
}
