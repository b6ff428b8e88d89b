/* hook.c - run the command for an event.  What it learns comes in variables, never in its text. */
#include "alert/check.h"

#include "base/process.h"
#include "format/duration.h"
#include "format/timestamp.h"
#include "format/variables.h"
#include "work/exchange.h"

#include <inttypes.h>
#include <stdio.h>

/* Standard output belongs to the monitoring system. */
#define LAUNCHER "exec /bin/sh -c \"$0\" >&2"

static const char event_names[QD_ALERT_EVENT_COUNT][12] = {
	[QD_ALERT_RAISE] = "raise",
	[QD_ALERT_REMIND] = "remind",
	[QD_ALERT_ESCALATE] = "escalate",
	[QD_ALERT_CLEAR] = "clear",
};

static void add_measure(struct qd_variables *variables, const char *name, uint64_t value,
                        const struct qd_finding *finding)
{
	char text[sizeof("18446744073709551615")] = "";

	if (finding->reason == 0)
		(void)snprintf(text, sizeof(text), "%" PRIu64, value);
	qd_variables_add(variables, name, text);
}

static void describe(const struct qd_check *check, const struct qd_notice *notice,
                     struct qd_variables *variables)
{
	const struct qd_finding *finding = check->finding;
	char since[QD_TIMESTAMP_TEXT_BYTES];

	qd_variables_add(variables, "QDECK_EVENT", event_names[notice->event]);
	qd_variables_add(variables, "QDECK_INCIDENT", notice->incident);
	qd_variables_add(variables, "QDECK_STATE", qd_alert_level_name(notice->level));
	qd_variables_add(variables, "QDECK_SUMMARY", notice->text);
	qd_variables_add(variables, "QDECK_SINCE", qd_timestamp_format(notice->since_ms, since));
	qd_variables_add(variables, "QDECK_QMGR", qd_qmgr_directory(check->connection));
	qd_variables_add(variables, "QDECK_QUEUE", finding->queue);
	add_measure(variables, "QDECK_DEPTH", finding->depth, finding);
	add_measure(variables, "QDECK_MAX_DEPTH", finding->max_depth, finding);
}

static int check_end(const struct qd_exchange *exchange, struct qd_error *error)
{
	char outcome[QD_PROCESS_STATUS_TEXT_BYTES];
	char limit[QD_DURATION_TEXT_BYTES];

	if (exchange->end == QD_EXCHANGE_TIMED_OUT)
		return qd_fail(error, QD_RC_UNAVAILABLE, "was stopped after %s",
		               qd_duration_format(exchange->timeout_ms, limit));
	if (exchange->status != 0)
		return qd_fail(error, QD_RC_UNAVAILABLE, "%s",
		               qd_process_describe(exchange->status, outcome));
	return 0;
}

int qd_check_notify(const struct qd_check *check, const struct qd_notice *notice,
                    struct qd_error *error)
{
	const struct qd_alert_options *options = check->options;
	char *const command[] = { "/bin/sh", "-c", LAUNCHER, (char *)options->hooks[notice->event],
		                  NULL };
	struct qd_variables variables = { 0 };
	struct qd_buffer tail = { 0 };
	struct qd_exchange exchange = {
		.command = command,
		.timeout_ms = options->hook_timeout_ms,
		.is_cancelled = options->is_cancelled,
		.tail = &tail,
		.relay_errors = options->relay,
	};
	int rc;

	if (!options->hooks[notice->event])
		return 0;
	describe(check, notice, &variables);
	exchange.environment = qd_variables_list(&variables);
	rc = exchange.environment ? qd_exchange_run(&exchange, error) : qd_fail_memory(error);
	if (rc == 0 && (rc = check_end(&exchange, error)) != 0) {
		qd_error_prefix(error, "the %s hook for %s ", event_names[notice->event],
		                check->finding->queue);
		qd_error_append(error, "; the next run will try it again");
	}
	qd_buffer_free(&tail);
	qd_variables_free(&variables);
	return rc;
}
