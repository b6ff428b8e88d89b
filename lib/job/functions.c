/* functions.c - read the functions in CSQUTIL's SYSIN, which are written as MQSC commands are. */
#include "job/functions.h"

#include "base/name.h"
#include "format/number.h"
#include "job/jcl.h"

static const struct {
	const char *name;
	const char *dd;
	const char *keywords;
} verbs[] = {
	[QD_FUNCTION_COMMAND] = { "COMMAND", "CSQUCMD",
	                          "DDNAME DD FAILURE MAKEDEF MAKEREP MAKEALT MAKEDEL TGTQMGR RESPTIME" },
	[QD_FUNCTION_COPY] = { "COPY", "CSQUOUT", "QUEUE Q DDNAME DD" },
	[QD_FUNCTION_LOAD] = { "LOAD", "CSQUINP",
	                       "QUEUE Q FROMQUEUE FROMQ DDNAME DD SKIPMSGS MSGCOUNT" },
	[QD_FUNCTION_EMPTY] = { "EMPTY", NULL, "QUEUE Q" },
};

static const char *const failures[] = { "IGNORE", "CONTINUE", "STOP" };
static const char *const makings[] = {
	[QD_MQSC_MAKE_DEFINE] = "MAKEDEF",
	[QD_MQSC_MAKE_REPLACE] = "MAKEREP",
	[QD_MQSC_MAKE_ALTER] = "MAKEALT",
	[QD_MQSC_MAKE_DELETE] = "MAKEDEL",
};

const char *qd_function_name(enum qd_function_verb verb)
{
	return verbs[verb].name;
}

static void feed_all(struct qd_mqsc_lexer *lexer, struct qd_bytes text)
{
	qd_mqsc_feed(lexer, text);
	qd_mqsc_feed_end(lexer);
}

void qd_functions_run_mqsc(struct qd_mqsc_session *session, struct qd_bytes text, bool stops)
{
	struct qd_mqsc_lexer lexer = { 0 };
	struct qd_mqsc_command command;

	feed_all(&lexer, text);
	while (!(stops && qd_mqsc_status(session) != QD_MQSC_ALL_WELL) &&
	       qd_mqsc_next(&lexer, &command) && qd_mqsc_run(session, &command))
		continue;
	qd_mqsc_flush(session);
	qd_mqsc_lexer_free(&lexer);
}

/* ---- One function ---- */

static int read_dd(const struct qd_job_step *step, const char *name, enum qd_dd_use use,
                   const struct qd_dd **dd, struct qd_error *error)
{
	*dd = qd_job_find_dd(step, name);
	if (!*dd)
		return qd_fail(error, QD_RC_BAD_DATA, "the step has no DD %.64s", name);
	if ((*dd)->use != use && (*dd)->use != QD_DD_UNKNOWN_USE)
		return qd_fail(error, QD_RC_BAD_DATA, "DD %s cannot be %s", (*dd)->name,
		               use == QD_DD_INPUT ? "read" : "written");
	return 0;
}

static int read_name(const char *value, char name[QD_NAME_MAX + 1], struct qd_error *error)
{
	if (!qd_name_is_valid(value))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "'%.64s' is not a name: "
		               "%s",
		               value, QD_NAME_RULE);
	qd_name_copy(name, value);
	return 0;
}

static int read_count(const char *value, uint64_t *count, struct qd_error *error)
{
	int64_t number;

	if (!qd_integer_parse(value, &number) || number < 0)
		return qd_fail(error, QD_RC_BAD_DATA, "'%.64s' is not a count", value);
	*count = (uint64_t)number;
	return 0;
}

static int read_failure(const char *value, struct qd_function *function, struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(failures); i++) {
		function->failure = (enum qd_function_failure)i;
		if (qd_jcl_is(value, failures[i]))
			return 0;
	}
	return qd_fail(error, QD_RC_BAD_DATA, "FAILURE is IGNORE, CONTINUE or STOP");
}

static int read_operand(const struct qd_job_step *step, const char *keyword, const char *value,
                        struct qd_function *function, struct qd_error *error)
{
	uint64_t unused;

	for (size_t i = 0; i < QD_COUNT_OF(makings); i++) {
		if (!qd_jcl_is(keyword, makings[i]))
			continue;
		if (function->made)
			return qd_fail(error, QD_RC_BAD_DATA,
			               "a COMMAND makes one kind of command");
		function->making = (enum qd_mqsc_making)i;
		return read_dd(step, value, QD_DD_OUTPUT, &function->made, error);
	}
	if (qd_jcl_is_among(keyword, "QUEUE Q"))
		return read_name(value, function->queue, error);
	if (qd_jcl_is_among(keyword, "FROMQUEUE FROMQ"))
		return read_name(value, function->from_queue, error);
	if (qd_jcl_is(keyword, "TGTQMGR"))
		return read_name(value, function->qmgr, error);
	if (qd_jcl_is(keyword, "FAILURE"))
		return read_failure(value, function, error);
	if (qd_jcl_is(keyword, "SKIPMSGS"))
		return read_count(value, &function->skip_count, error);
	/* RESPTIME is how long to wait for replies, and none has to be waited for. */
	return read_count(value, qd_jcl_is(keyword, "MSGCOUNT") ? &function->count : &unused,
	                  error);
}

static int check_item(const struct qd_mqsc_item *item, enum qd_function_verb verb,
                      struct qd_error *error)
{
	if (qd_jcl_is(item->keyword, "PSID"))
		return qd_fail(error, QD_RC_BAD_DATA, "there are no page sets here; name a QUEUE");
	if (!qd_jcl_is_among(item->keyword, verbs[verb].keywords))
		return qd_fail(error, QD_RC_BAD_DATA, "%s has no operand %.64s; it has %s",
		               verbs[verb].name, item->keyword, verbs[verb].keywords);
	if (item->word_count != 1)
		return qd_fail(error, QD_RC_BAD_DATA, "%s takes one value, in parentheses",
		               item->keyword);
	return 0;
}

static int read_verb(const struct qd_mqsc_item *item, struct qd_function *function,
                     struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(verbs); i++) {
		function->verb = (enum qd_function_verb)i;
		if (qd_jcl_is(item->keyword, verbs[i].name) && !item->words)
			return 0;
	}
	return qd_fail(
		error, QD_RC_BAD_DATA,
		"%.64s is not COMMAND, COPY, LOAD or EMPTY; MQSC goes in the DD that COMMAND names",
		item->keyword);
}

static int read_function(const struct qd_job_step *step, const struct qd_mqsc_command *command,
                         struct qd_function *function, struct qd_error *error)
{
	int rc = read_verb(command->items, function, error);
	const char *dd = verbs[function->verb].dd;

	for (size_t i = 1; i < command->item_count && rc == 0; i++) {
		const struct qd_mqsc_item *item = &command->items[i];

		rc = check_item(item, function->verb, error);
		if (rc == 0 && qd_jcl_is_among(item->keyword, "DDNAME DD"))
			dd = item->words[0].text;
		else if (rc == 0)
			rc = read_operand(step, item->keyword, item->words[0].text, function,
			                  error);
	}
	if (rc == 0 && function->queue[0] == '\0' &&
	    (function->verb == QD_FUNCTION_COPY || function->verb == QD_FUNCTION_EMPTY))
		rc = qd_fail(error, QD_RC_BAD_DATA, "%s needs QUEUE(name)",
		             verbs[function->verb].name);
	if (rc != 0 || !dd)
		return rc;
	return read_dd(step, dd, function->verb == QD_FUNCTION_COPY ? QD_DD_OUTPUT : QD_DD_INPUT,
	               &function->dd, error);
}

size_t qd_functions_read(const struct qd_job_step *step, struct qd_bytes text,
                         struct qd_buffer *functions, qd_function_complainer *complain,
                         void *context)
{
	struct qd_mqsc_lexer lexer = { .keeps_case = true };
	struct qd_mqsc_command command;
	size_t fault_count = 0;

	feed_all(&lexer, text);
	while (qd_mqsc_next(&lexer, &command)) {
		struct qd_function function = { .line = command.line, .count = UINT64_MAX };
		struct qd_error error = command.fault;

		if (command.item_count > 0 && read_function(step, &command, &function, &error) == 0)
			qd_buffer_add(functions, &function, sizeof(function));
		if (error.reason != 0) {
			complain(context, command.line, &error);
			fault_count++;
		}
	}
	qd_mqsc_lexer_free(&lexer);
	return fault_count;
}
