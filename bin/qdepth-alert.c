/* qdepth-alert.c - check queues against limits, as a Nagios plug-in or from cron. */
#include "alert/alert.h"
#include "base/name.h"
#include "base/os.h"
#include "cli/cli.h"

#include <stdio.h>

#define HOOK_TIMEOUT_MS (60 * QD_MS_PER_SECOND)
#define PERCENT_MAX 100
#define DEPTH_MAX 999999999
#define VALUE_BYTES 64

enum {
	KEY_OLDEST = QD_OPTION_LONG_ONLY,
	KEY_STALLED,
	KEY_JSON,
	KEY_ON_RAISE,
	KEY_ON_ESCALATE,
	KEY_ON_CLEAR,
	KEY_CLEAR_BELOW,
	KEY_FOR,
	KEY_REMIND,
	KEY_SILENCE,
	KEY_NAME,
	KEY_HOOK_TIMEOUT,
	KEY_WARN,
	KEY_CRIT,
};

static const struct qd_option limit_options[] = {
	{ KEY_WARN, "warn", "N|N%", "warn at this depth (default: 80% of MAXDEPTH)" },
	{ KEY_CRIT, "crit", "N|N%", "be critical at this depth (default: 100%)" },
	{ KEY_OLDEST, "oldest", "TIME[,TIME]", "warn, or be critical, if a message waits so long" },
	{ KEY_STALLED, "stalled", "TIME[,TIME]", "the same, if none is taken for so long" },
	{ KEY_JSON, "json", NULL, "report as one JSON object" },
	{ 0 },
};

static const struct qd_option incident_options[] = {
	{ KEY_ON_RAISE, "on-raise", "COMMAND", "run this once when an incident opens" },
	{ KEY_ON_ESCALATE, "on-escalate", "COMMAND", "run this once if it later turns critical" },
	{ KEY_ON_CLEAR, "on-clear", "COMMAND", "run this once when it is over" },
	{ KEY_FOR, "for", "TIME", "open it only after a limit has held for TIME" },
	{ KEY_CLEAR_BELOW, "clear-below", "N|N%", "keep it open until the depth is below this" },
	{ KEY_REMIND, "remind", "TIME", "repeat --on-raise every TIME while it is open" },
	{ KEY_SILENCE, "silence", "TIME", "raise nothing on these queues for TIME; 0 ends that" },
	{ KEY_NAME, "name", "NAME", "keep this check's incidents apart from another's" },
	{ KEY_HOOK_TIMEOUT, "hook-timeout", "TIME", "stop a command after TIME (default: 1m)" },
	{ 0 },
};

struct settings {
	struct qd_alert_options alert;
	bool json;
};

static void copy_front(char front[VALUE_BYTES], const char *text, size_t length)
{
	if (length >= VALUE_BYTES)
		qd_cli_usage("the value is too long");
	(void)snprintf(front, VALUE_BYTES, "%.*s", (int)length, text);
}

static struct qd_depth_limit depth_limit(const char *text)
{
	size_t length = strlen(text);
	bool is_percentage = length > 0 && text[length - 1] == '%';
	char number[VALUE_BYTES];

	copy_front(number, text, length - is_percentage);
	return (struct qd_depth_limit){
		qd_cli_count(number, 1, is_percentage ? PERCENT_MAX : DEPTH_MAX), is_percentage
	};
}

/* WARNING, WARNING,CRITICAL or ,CRITICAL */
static struct qd_age_limits age_limits(const char *text)
{
	size_t length = strcspn(text, ",");
	struct qd_age_limits limits = { 0 };
	char warning[VALUE_BYTES];

	copy_front(warning, text, length);
	if (text[0] != ',')
		limits.warning_ms = qd_cli_period_ms(warning);
	if (text[length] == ',')
		limits.critical_ms = qd_cli_period_ms(text + length + 1);
	if (limits.critical_ms > 0 && limits.warning_ms > limits.critical_ms)
		qd_cli_usage("the time for a warning comes first, and is the shorter");
	return limits;
}

static void handle_limit(void *context, int key, const char *value)
{
	struct settings *settings = context;

	if (key == KEY_WARN)
		settings->alert.warning = depth_limit(value);
	else if (key == KEY_CRIT)
		settings->alert.critical = depth_limit(value);
	else if (key == KEY_OLDEST)
		settings->alert.oldest = age_limits(value);
	else if (key == KEY_STALLED)
		settings->alert.stalled = age_limits(value);
	else
		settings->json = true;
}

/* An unset shell variable must not pass for a page that was sent. */
static const char *hook(const char *command)
{
	if (command[strspn(command, " \t\n")] == '\0')
		qd_cli_usage("the command is empty");
	return command;
}

static void handle_incident(void *context, int key, const char *value)
{
	struct qd_alert_options *options = context;

	switch (key) {
	case KEY_ON_RAISE:
		options->hooks[QD_ALERT_RAISE] = options->hooks[QD_ALERT_REMIND] = hook(value);
		break;
	case KEY_ON_ESCALATE:
		options->hooks[QD_ALERT_ESCALATE] = hook(value);
		break;
	case KEY_ON_CLEAR:
		options->hooks[QD_ALERT_CLEAR] = hook(value);
		break;
	case KEY_FOR:
		options->for_ms = qd_cli_duration_ms(value);
		break;
	case KEY_CLEAR_BELOW:
		options->clear_below = depth_limit(value);
		break;
	case KEY_REMIND:
		options->remind_ms = qd_cli_period_ms(value);
		break;
	case KEY_SILENCE:
		options->sets_silence = true;
		options->silence_ms = qd_cli_duration_ms(value);
		break;
	case KEY_NAME:
		if (value[0] == '\0' || strlen(value) > QD_NAME_MAX || strchr(value, ' '))
			qd_cli_usage("a check's name is 1 to %d bytes with no blank", QD_NAME_MAX);
		options->name = value;
		break;
	default:
		options->hook_timeout_ms = qd_cli_period_ms(value);
	}
}

static bool is_above(struct qd_depth_limit limit, struct qd_depth_limit other)
{
	return other.amount > 0 && limit.is_percentage == other.is_percentage &&
	       limit.amount > other.amount;
}

static void refuse_mistakes(const struct qd_alert_options *options)
{
	for (size_t i = 0; i < options->operand_count; i++) {
		const char *operand = options->operands[i];
		bool is_loose = qd_name_is_pattern(operand) || qd_alert_channel_of(operand);

		if (!qd_name_is_valid(operand) && (!is_loose || strlen(operand) > QD_NAME_MAX))
			qd_cli_usage("'%s' is not a queue's name; %s", operand, QD_NAME_RULE);
	}
	if (is_above(options->warning, options->critical))
		qd_cli_usage("--warn is above --crit");
	if (is_above(options->clear_below, options->warning) ||
	    is_above(options->clear_below, options->critical))
		qd_cli_usage("--clear-below is above the depth that opens an incident");
	if (options->remind_ms > 0 && !options->hooks[QD_ALERT_RAISE])
		qd_cli_usage("--remind needs --on-raise");
	if (options->silence_ms > 0 && options->hooks[QD_ALERT_RAISE])
		qd_cli_usage("each run would renew the silence and never raise; "
		             "give --silence a run of its own");
}

static void complain(const struct qd_error *error)
{
	(void)qd_cli_report(error);
}

static enum qd_alert_level check(const struct settings *settings,
                                 const struct qd_arguments *arguments)
{
	struct qd_alert_report report = { &settings->alert, .is_verbose = arguments->verbose };
	struct qd_connection *connection;
	struct qd_buffer findings = { 0 };
	struct qd_buffer out = { 0 };
	enum qd_alert_level level;
	struct qd_error error;
	int rc = qd_cli_connect(arguments->qmgr, 0, &connection, &error);

	if (rc == 0)
		rc = qd_alert_run(connection, &settings->alert, &findings, &error);
	report.failure = rc != 0 ? &error : NULL;
	report.findings = QD_ITEMS(&findings, struct qd_finding);
	report.count = rc != 0 ? 0 : QD_ITEM_COUNT(&findings, struct qd_finding);
	(settings->json ? qd_alert_write_json : qd_alert_write_nagios)(&report, &out);
	(void)fputs(qd_buffer_text(&out), stdout);
	level = out.failed ? QD_ALERT_UNKNOWN : qd_alert_overall_level(&report);
	qd_buffer_free(&out);
	qd_buffer_free(&findings);
	return level;
}

int main(int argc, char *argv[])
{
	struct settings settings = {
		.alert.name = "",
		.alert.hook_timeout_ms = HOOK_TIMEOUT_MS,
		.alert.relay = qd_cli_relay_errors,
		.alert.complain = complain,
		.alert.is_cancelled = qd_cli_interruption(),
	};
	const struct qd_option_group groups[] = {
		{ "Limits", limit_options, handle_limit, &settings },
		{ "Incidents", incident_options, handle_incident, &settings.alert },
		{ 0 },
	};
	const struct qd_tool tool = {
		.name = "qdepth-alert",
		.synopsis = "[QUEUE|PATTERN...] [channel:NAME|channel:PATTERN...]",
		.summary =
			"Check queues and channels; exit 0 (OK), 1 (WARNING), 2 (CRITICAL) or 3 (UNKNOWN).",
		.groups = groups,
		.failure_status = qd_alert_exit_status(QD_ALERT_UNKNOWN),
	};
	struct qd_arguments arguments;

	qd_cli_parse(&tool, argc, argv, &arguments);
	settings.alert.operands = arguments.operands;
	settings.alert.operand_count = arguments.operand_count;
	refuse_mistakes(&settings.alert);
	return qd_cli_finish(qd_alert_exit_status(check(&settings, &arguments)));
}
