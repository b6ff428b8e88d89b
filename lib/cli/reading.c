/* reading.c - the options that every reader shares. */
#include "cli/reading.h"

#include "base/bytes.h"
#include "base/pacer.h"
#include "format/number.h"
#include "format/selector.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RUN_LOCK_PREFIX "single-run:"
#define RUN_NAME_MAX 255

enum {
	KEY_MSG_ID = QD_OPTION_LONG_ONLY,
	KEY_CORREL_ID,
	KEY_GROUP_ID,
	KEY_WHERE,
	KEY_IGNORE_GROUPS,
	KEY_FOLLOW,
	KEY_MAX_TIME,
	KEY_SINGLE_RUN,
	KEY_RATE,
	KEY_EXCLUSIVE,
	KEY_COMMIT_EVERY,
};

/* ---- Selecting ---- */

const struct qd_option qd_cli_selection_options[] = {
	{ 'n', "limit", "COUNT", "at most COUNT messages; exit 1 if there is none" },
	{ KEY_MSG_ID, "msg-id", "ID", "only messages with this message id" },
	{ KEY_CORREL_ID, "correl-id", "ID", "only messages with this correlation id" },
	{ KEY_GROUP_ID, "group-id", "ID", "only messages with this group id" },
	{ KEY_WHERE, "where", "EXPR", "only messages that match, as in \"priority > 4\"" },
	{ 0 },
};

static void compile_where(struct qd_cli_selection *selection, const char *text)
{
	struct qd_error error;

	/* Letting the last one win, or a blank one pass, would take more than was meant. */
	if (selection->where)
		qd_cli_usage("give it once, and join the conditions with AND");
	if (text[strspn(text, " \t\r\n")] == '\0')
		qd_cli_usage("the expression is empty");
	selection->where = text;
	if (qd_selector_compile(text, &selection->selector, &error) != 0) {
		qd_error_prefix(&error, "--where: ");
		exit(qd_cli_report(&error));
	}
}

void qd_cli_handle_selection(void *context, int key, const char *value)
{
	struct qd_cli_selection *selection = context;

	switch (key) {
	case 'n':
		selection->limit = qd_cli_count(value, 1, INT64_MAX);
		break;
	case KEY_MSG_ID:
		selection->msg_id = qd_cli_id(value);
		break;
	case KEY_CORREL_ID:
		selection->correl_id = qd_cli_id(value);
		break;
	case KEY_GROUP_ID:
		selection->group_id = qd_cli_id(value);
		break;
	case KEY_IGNORE_GROUPS:
		selection->ignores_groups = true;
		break;
	default:
		compile_where(selection, value);
	}
}

void qd_cli_selection_apply(const struct qd_cli_selection *selection,
                            struct qd_get_options *options)
{
	options->msg_id = selection->msg_id;
	options->correl_id = selection->correl_id;
	options->group_id = selection->group_id;
	if (selection->selector) {
		options->filter = qd_selector_match;
		options->filter_context = selection->selector;
	}
}

void qd_cli_selection_free(struct qd_cli_selection *selection)
{
	qd_selector_free(selection->selector);
	qd_buffer_free(&selection->rules.accepted);
	qd_selector_free(selection->rules.id);
	qd_selector_free(selection->rules.number);
	qd_selector_free(selection->rules.key);
}

/* ---- Groups ---- */

const struct qd_option qd_cli_grouping_options[] = {
	{ KEY_IGNORE_GROUPS, "ignore-groups", NULL, "take the members of groups one by one" },
	{ 0 },
};

unsigned qd_cli_group_flags(const struct qd_cli_selection *selection)
{
	if (selection->ignores_groups || selection->selector || qd_id_is_set(&selection->msg_id) ||
	    qd_id_is_set(&selection->correl_id) || qd_gate_has_rules(&selection->rules))
		return 0;
	return QD_GET_LOGICAL_ORDER | QD_GET_WHOLE_GROUPS;
}

/* While anybody has messages in hand, what is left may be the rest of that consumer's group. */
void qd_cli_note_incomplete_groups(struct qd_queue *queue)
{
	uint64_t count = qd_group_passed_over(queue);
	struct qd_queue_status status;
	struct qd_error ignored;

	if (count > 0 && qd_inquire(queue, &status, &ignored) == 0 && status.ready >= count &&
	    status.uncommitted_gets == 0)
		qd_cli_note("%s keeps %" PRIu64 " message%s of incomplete groups; "
		            "--ignore-groups takes them",
		            qd_queue_name(queue), count, qd_plural(count));
}

/* ---- Stopping ---- */

const struct qd_option qd_cli_stopping_options[] = {
	{ 'w', "wait", "TIME", "wait up to TIME for each next message" },
	{ KEY_FOLLOW, "follow", NULL, "wait for messages until a signal comes" },
	{ KEY_MAX_TIME, "max-time", "TIME", "start on no more messages after TIME" },
	{ KEY_SINGLE_RUN, "single-run", "NAME", "exit 0 if another run of this name is alive" },
	{ KEY_RATE, "rate", "COUNT", "at most COUNT messages a second" },
	{ 0 },
};

const struct qd_option qd_cli_taking_options[] = {
	{ KEY_EXCLUSIVE, "exclusive", NULL, "be the queue's only consumer" },
	{ KEY_COMMIT_EVERY, "commit-every", "COUNT", "commit after every COUNT messages" },
	{ 0 },
};

static void set_wait(struct qd_cli_stopping *stopping, int64_t wait_ms)
{
	bool was_following = stopping->wait_ms == QD_WAIT_FOREVER;

	if (stopping->wait_ms != 0 && was_following != (wait_ms == QD_WAIT_FOREVER))
		qd_cli_usage("give either -w or --follow; --max-time bounds both");
	stopping->wait_ms = wait_ms;
}

static double parse_rate(const char *text)
{
	double rate;

	if (qd_real_parse(text, &rate) && rate >= QD_RATE_MIN && rate <= QD_RATE_MAX)
		return rate;
	qd_cli_usage("'%s' is not a number of messages a second from %.6f to %.0f", text,
	             QD_RATE_MIN, QD_RATE_MAX);
}

void qd_cli_handle_stopping(void *context, int key, const char *value)
{
	struct qd_cli_stopping *stopping = context;

	switch (key) {
	case 'w':
		set_wait(stopping, qd_cli_duration_ms(value));
		break;
	case KEY_FOLLOW:
		set_wait(stopping, QD_WAIT_FOREVER);
		break;
	case KEY_MAX_TIME:
		stopping->max_time_ms = qd_cli_period_ms(value);
		break;
	case KEY_SINGLE_RUN:
		if (value[0] == '\0' || strlen(value) > RUN_NAME_MAX)
			qd_cli_usage("the name must have 1 to %d bytes", RUN_NAME_MAX);
		stopping->single_run = value;
		break;
	case KEY_RATE:
		stopping->rate = parse_rate(value);
		break;
	case KEY_EXCLUSIVE:
		stopping->exclusive = true;
		break;
	default:
		stopping->commit_every = qd_cli_count(value, 1, INT64_MAX);
	}
}

int qd_cli_single_run(const struct qd_cli_stopping *stopping, struct qd_connection *connection,
                      struct qd_error *error)
{
	char name[sizeof(RUN_LOCK_PREFIX) + RUN_NAME_MAX];
	int rc;

	if (!stopping->single_run)
		return 0;
	(void)snprintf(name, sizeof(name), RUN_LOCK_PREFIX "%s", stopping->single_run);
	rc = qd_lock(connection, name, 0, error);
	if (rc == QD_RC_OBJECT_IN_USE)
		exit(qd_cli_finish(QD_EXIT_OK));
	return rc;
}

unsigned qd_cli_input_flag(const struct qd_cli_stopping *stopping)
{
	return stopping->exclusive ? QD_OPEN_INPUT_EXCLUSIVE : QD_OPEN_INPUT;
}
