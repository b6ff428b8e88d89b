/* keywords.c - the keywords of a rules table: a row for each, and what its value means. */
#include "dlq/keywords.h"

#include "base/name.h"
#include "base/spelling.h"
#include "format/constants.h"
#include "format/duration.h"
#include "format/number.h"
#include "format/selector.h"

#include <strings.h>

#define ATTEMPTS_MAX 999999999
#define BACKOFF_MAX 1000

static const char action_names[QD_ACTION_COUNT][8] = {
	[QD_ACTION_RETRY] = "RETRY", [QD_ACTION_FWD] = "FWD",       [QD_ACTION_DISCARD] = "DISCARD",
	[QD_ACTION_EXEC] = "EXEC",   [QD_ACTION_IGNORE] = "IGNORE",
};

const char *qd_action_name(enum qd_action action)
{
	return action_names[action];
}

bool qd_action_find(const char *name, enum qd_action *action)
{
	for (*action = 0; *action < QD_ACTION_COUNT; (*action)++)
		if (strcasecmp(action_names[*action], name) == 0)
			return true;
	return false;
}

/* ---- Values ---- */

static int read_name(struct qd_rules_reader *reader, const char *value, char name[QD_NAME_MAX + 1])
{
	if (value[0] != '\0' && !qd_name_is_valid(value))
		return qd_rules_refuse(reader, "'%.64s' is not a name; %s", value, QD_NAME_RULE);
	qd_name_copy(name, value);
	return 0;
}

static int read_choice(struct qd_rules_reader *reader, const char *value, const char *yes,
                       const char *no, bool *choice)
{
	*choice = strcasecmp(value, yes) == 0;
	return *choice || strcasecmp(value, no) == 0
	               ? 0
	               : qd_rules_refuse(reader, "it must be %s or %s", yes, no);
}

/* ---- The control entry ---- */

static int read_inputq(struct qd_rules_reader *reader, const char *value)
{
	return read_name(reader, value, reader->rules->input_queue);
}

static int read_inputqm(struct qd_rules_reader *reader, const char *value)
{
	return read_name(reader, value, reader->rules->input_qmgr);
}

static int read_retryint(struct qd_rules_reader *reader, const char *value)
{
	return qd_duration_parse(value, &reader->rules->retry_interval_ms, reader->error);
}

static int read_wait(struct qd_rules_reader *reader, const char *value)
{
	if (strcasecmp(value, "YES") == 0)
		reader->rules->wait_ms = QD_WAIT_FOREVER;
	else if (strcasecmp(value, "NO") != 0 &&
	         qd_duration_parse(value, &reader->rules->wait_ms, reader->error) != 0)
		return qd_rules_refuse(reader, "it must be YES, NO or a number of seconds");
	return 0;
}

/* ---- Patterns ---- */

static int add_pattern(struct qd_rules_reader *reader, struct qd_pattern *pattern)
{
	pattern->field = qd_field_find(reader->keyword->field);
	qd_buffer_add(&reader->rule->patterns, pattern, sizeof(*pattern));
	return reader->rule->patterns.failed ? qd_fail_memory(reader->error) : 0;
}

static int read_text(struct qd_rules_reader *reader, const char *value)
{
	struct qd_pattern pattern = { .kind = QD_PATTERN_TEXT };

	if (strlen(value) > QD_PATTERN_MAX)
		return qd_rules_refuse(reader, "a pattern has at most %d characters",
		                       QD_PATTERN_MAX);
	memcpy(pattern.text, value, strlen(value));
	return strcmp(value, "*") == 0 ? 0 : add_pattern(reader, &pattern);
}

static int read_code(struct qd_rules_reader *reader, const char *value)
{
	struct qd_pattern pattern = { .kind = QD_PATTERN_NUMBER };
	const char *prefix = reader->keyword->constants;
	bool may_be_feedback = strcmp(prefix, "MQRC_") == 0; /* the two share their numbers */
	bool may_be_reason = strcmp(prefix, "MQFB_") == 0;
	int32_t constant;

	if (strcmp(value, "*") == 0)
		return 0;
	if (strncasecmp(value, prefix, strlen(prefix)) == 0 ||
	    (may_be_feedback && strncasecmp(value, "MQFB_", strlen("MQFB_")) == 0) ||
	    (may_be_reason && strncasecmp(value, "MQRC_", strlen("MQRC_")) == 0)) {
		if (qd_constant_parse(value, &constant, reader->error) != 0)
			return QD_RC_BAD_DATA;
		pattern.lowest = constant;
	} else if (!qd_integer_parse(value, &pattern.lowest)) {
		return qd_rules_refuse(
			reader, "'%.64s' is not a number, a name that starts with %s, or a lone *",
			value, prefix);
	}
	pattern.highest = pattern.lowest;
	return add_pattern(reader, &pattern);
}

/* By the relation that text starts with; with none, only the number itself is in range. */
static void set_range(struct qd_pattern *pattern, const char *text, int64_t number)
{
	bool includes_number = text[0] != '\0' && text[1] == '=';

	pattern->lowest =
		text[0] == '<' ? INT64_MIN : number + (text[0] == '>' && !includes_number);
	pattern->highest =
		text[0] == '>' ? INT64_MAX : number - (text[0] == '<' && !includes_number);
}

static const char *after_relation(const char *text)
{
	text += *text == '<' || *text == '>';
	return text + (*text == '=');
}

static int read_age(struct qd_rules_reader *reader, const char *value)
{
	struct qd_pattern pattern = { .kind = QD_PATTERN_AGE };
	int64_t age_ms;

	if (strcmp(value, "*") == 0)
		return 0;
	if (value[0] != '<' && value[0] != '>')
		return qd_rules_refuse(reader,
		                       "say whether older or younger, as in AGE(>1h) or AGE(<10m)");
	if (qd_duration_parse(after_relation(value), &age_ms, reader->error) != 0)
		return QD_RC_BAD_DATA;
	set_range(&pattern, value, age_ms);
	reader->rules->tests_age = true;
	return add_pattern(reader, &pattern);
}

static int read_redrives(struct qd_rules_reader *reader, const char *value)
{
	struct qd_pattern pattern = { .kind = QD_PATTERN_NUMBER };
	int64_t count;

	if (strcmp(value, "*") == 0)
		return 0;
	if (!qd_integer_parse(after_relation(value), &count) || count < 0 || count > UINT32_MAX)
		return qd_rules_refuse(
			reader, "'%.64s' is not a count, or a count after < <= > or >=", value);
	set_range(&pattern, value, count);
	reader->rules->tests_redrives = true;
	return add_pattern(reader, &pattern);
}

static int read_where(struct qd_rules_reader *reader, const char *value)
{
	int rc = qd_selector_compile(value, &reader->rule->where, reader->error);

	/* Here it is a mistake in a file, not in a call. */
	if (rc == QD_RC_SELECTOR_SYNTAX_ERROR)
		rc = reader->error->reason = QD_RC_BAD_DATA;
	return rc;
}

/* ---- Actions ---- */

static int read_action(struct qd_rules_reader *reader, const char *value)
{
	struct qd_rule *rule = reader->rule;

	if (!qd_action_find(value, &rule->action))
		return qd_rules_refuse(reader, "'%.64s' is not RETRY, FWD, DISCARD, EXEC or IGNORE",
		                       value);
	return 0;
}

/* references are the two & names that may stand for it, and fields what they read. */
static int read_target(struct qd_rules_reader *reader, const char *value,
                       const char *const references[2], const char *const fields[2],
                       struct qd_rule_name *name)
{
	if (value[0] != '&')
		return read_name(reader, value, name->text);
	for (size_t i = 0; i < 2; i++)
		if (strcasecmp(value, references[i]) == 0)
			name->field = qd_field_find(fields[i]);
	return name->field ? 0
	                   : qd_rules_refuse(reader, "'%.64s' is not %s or %s", value,
	                                     references[0], references[1]);
}

static int read_fwdq(struct qd_rules_reader *reader, const char *value)
{
	static const char *const references[] = { "&DESTQ", "&REPLYQ" };
	static const char *const fields[] = { "dest", "reply_to" };

	if (value[0] == '\0')
		return qd_rules_refuse(reader, "it must not be blank");
	return read_target(reader, value, references, fields, &reader->rule->queue);
}

static int read_fwdqm(struct qd_rules_reader *reader, const char *value)
{
	static const char *const references[] = { "&DESTQM", "&REPLYQM" };
	static const char *const fields[] = { "dest_qmgr", "reply_to_qmgr" };

	return read_target(reader, value, references, fields, &reader->rule->qmgr);
}

static int read_header(struct qd_rules_reader *reader, const char *value)
{
	return read_choice(reader, value, "YES", "NO", &reader->rule->keeps_header);
}

static int read_putaut(struct qd_rules_reader *reader, const char *value)
{
	return read_choice(reader, value, "CTX", "DEF", &reader->rule->wants_user_authority);
}

static int read_command(struct qd_rules_reader *reader, const char *value)
{
	if (value[0] == '\0')
		return qd_rules_refuse(reader, "it must not be blank");
	qd_buffer_printf(&reader->rule->command, "%s%c", value, '\0');
	return reader->rule->command.failed ? qd_fail_memory(reader->error) : 0;
}

static int read_retry(struct qd_rules_reader *reader, const char *value)
{
	int64_t attempts;

	if (!qd_integer_parse(value, &attempts) || attempts < 1 || attempts > ATTEMPTS_MAX)
		return qd_rules_refuse(reader, "'%.64s' is not a number of attempts from 1 to %d",
		                       value, ATTEMPTS_MAX);
	reader->rule->attempts = (uint32_t)attempts;
	return 0;
}

static int read_backoff(struct qd_rules_reader *reader, const char *value)
{
	double *factor = &reader->rule->backoff;

	if (qd_real_parse(value, factor) && *factor >= 1 && *factor <= BACKOFF_MAX)
		return 0;
	return qd_rules_refuse(reader, "'%.64s' is not a factor from 1 to %d", value, BACKOFF_MAX);
}

/* ---- The table ---- */

static const struct qd_rules_keyword keywords[] = {
	{ "INPUTQ", QD_PLACE_CONTROL, QD_FORM_WORD, read_inputq, NULL, NULL },
	{ "INPUTQM", QD_PLACE_CONTROL, QD_FORM_WORD, read_inputqm, NULL, NULL },
	{ "RETRYINT", QD_PLACE_CONTROL, QD_FORM_WORD, read_retryint, NULL, NULL },
	{ "WAIT", QD_PLACE_CONTROL, QD_FORM_WORD, read_wait, NULL, NULL },

	{ "APPLIDAT", QD_PLACE_RULE, QD_FORM_WORD, read_text, "appl_identity", NULL },
	{ "APPLNAME", QD_PLACE_RULE, QD_FORM_WORD, read_text, "put_appl_name", NULL },
	{ "DESTQ", QD_PLACE_RULE, QD_FORM_WORD, read_text, "dest", NULL },
	{ "DESTQM", QD_PLACE_RULE, QD_FORM_WORD, read_text, "dest_qmgr", NULL },
	{ "FORMAT", QD_PLACE_RULE, QD_FORM_WORD, read_text, "format", NULL },
	{ "REPLYQ", QD_PLACE_RULE, QD_FORM_WORD, read_text, "reply_to", NULL },
	{ "REPLYQM", QD_PLACE_RULE, QD_FORM_WORD, read_text, "reply_to_qmgr", NULL },
	{ "USERID", QD_PLACE_RULE, QD_FORM_WORD, read_text, "user", NULL },
	{ "APPLTYPE", QD_PLACE_RULE, QD_FORM_WORD, read_code, "put_appl_type", "MQAT_" },
	{ "FEEDBACK", QD_PLACE_RULE, QD_FORM_WORD, read_code, "feedback", "MQFB_" },
	{ "MSGTYPE", QD_PLACE_RULE, QD_FORM_WORD, read_code, "msg_type", "MQMT_" },
	{ "PERSIST", QD_PLACE_RULE, QD_FORM_WORD, read_code, "persistent", "MQPER_" },
	{ "REASON", QD_PLACE_RULE, QD_FORM_WORD, read_code, "reason", "MQRC_" },
	{ "AGE", QD_PLACE_RULE, QD_FORM_WORDS, read_age, "time", NULL },
	{ "REDRIVES", QD_PLACE_RULE, QD_FORM_WORDS, read_redrives, "redrives", NULL },
	{ "WHERE", QD_PLACE_RULE, QD_FORM_QUOTED, read_where, NULL, NULL },

	{ "ACTION", QD_PLACE_RULE, QD_FORM_WORD, read_action, NULL, NULL },
	{ "FWDQ", QD_PLACE_FWD, QD_FORM_WORD, read_fwdq, NULL, NULL },
	{ "FWDQM", QD_PLACE_FWD, QD_FORM_WORD, read_fwdqm, NULL, NULL },
	{ "HEADER", QD_PLACE_FWD, QD_FORM_WORD, read_header, NULL, NULL },
	{ "COMMAND", QD_PLACE_EXEC, QD_FORM_QUOTED, read_command, NULL, NULL },
	{ "PUTAUT", QD_PLACE_RULE, QD_FORM_WORD, read_putaut, NULL, NULL },
	{ "RETRY", QD_PLACE_RULE, QD_FORM_WORD, read_retry, NULL, NULL },
	{ "BACKOFF", QD_PLACE_RULE, QD_FORM_WORD, read_backoff, NULL, NULL },
};

const struct qd_rules_keyword *qd_rules_find_keyword(const char *name)
{
	for (size_t i = 0; i < QD_COUNT_OF(keywords); i++)
		if (strcmp(keywords[i].name, name) == 0)
			return &keywords[i];
	return NULL;
}

int qd_rules_fail_keyword(struct qd_rules_reader *reader, const char *name)
{
	struct qd_spelling spelling = qd_spelling_of(name);

	for (size_t i = 0; i < QD_COUNT_OF(keywords); i++)
		qd_spelling_offer(&spelling, keywords[i].name);
	qd_error_set(reader->error, QD_RC_BAD_DATA, "%.64s is not a keyword of a rules table",
	             name);
	if (strcmp(name, "RETRIES") == 0)
		qd_error_append(reader->error, "; did you mean RETRY?");
	else
		(void)qd_spelling_suggest(&spelling, reader->error);
	return QD_RC_BAD_DATA;
}
