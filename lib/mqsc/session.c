/* session.c - echo, run and count commands, and report on them as runmqsc does. */
#include "mqsc/call.h"

#include "format/escape.h"
#include "nats/servers.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define SUGGESTION "did you mean "
#define LOWER_CASE "abcdefghijklmnopqrstuvwxyz"
#define SYNTAX_ERROR 8405
#define OTHER_ERROR 8101
#define HELD_REPORT_BYTES QD_MIB
#define WARNING_LIST_BYTES 400

static const struct {
	int reason;
	const char *line;
} failures[] = {
	{ QD_RC_UNKNOWN_OBJECT_NAME, "AMQ8147E: qdeck object not found." },
	{ QD_RC_OBJECT_ALREADY_EXISTS, "AMQ8150E: qdeck object already exists." },
	{ QD_RC_OBJECT_TYPE_ERROR, "AMQ8151E: qdeck object has a different type." },
	{ QD_RC_OBJECT_IN_USE, "AMQ8148E: qdeck object in use." },
	{ QD_RC_OBJECT_DAMAGED, "AMQ8149S: qdeck object damaged." },
	{ QD_RC_Q_NOT_EMPTY, "AMQ8143E: qdeck queue not empty." },
	{ QD_RC_NOT_AUTHORIZED, "AMQ8135E: Not authorized." },
	{ QD_RC_BAD_DATA, "AMQ8425E: Attribute value error." },
	{ QD_RC_UNAVAILABLE, "AMQ8420I: Status not found." },
};

/* Nothing may be reported as done before it is durable. */
static void commit_deferred(struct qd_mqsc_session *session)
{
	struct qd_error error;

	if (qd_object_flush(session->connection, &error) != 0) {
		qd_buffer_clear(&session->out);
		qd_error_append(&error, "; %" PRIu64 " command%s, from this line on, may be lost",
		                session->deferred_count, qd_plural(session->deferred_count));
		session->complain(session->context, session->deferred_line, &error);
		session->failed_count += session->deferred_count;
	}
	session->deferred_count = 0;
}

void qd_mqsc_flush(struct qd_mqsc_session *session)
{
	struct qd_error error;

	if (session->deferred_count > 0)
		commit_deferred(session);
	if (session->out.failed) {
		(void)qd_fail_memory(&error);
		session->complain(session->context, 0, &error);
		session->failed_count++;
	} else if (session->out.length > 0) {
		session->write(session->context, qd_buffer_bytes(&session->out));
	}
	qd_buffer_clear(&session->out);
}

void qd_mqsc_say(struct qd_mqsc_session *session, int message, const char *format, ...)
{
	struct qd_error line;
	va_list arguments;

	if (session->json)
		return;
	va_start(arguments, format);
	(void)vsnprintf(line.text, sizeof(line.text), format, arguments);
	va_end(arguments);
	if (message != 0)
		qd_buffer_printf(&session->out, "AMQ%dI: ", message);
	qd_escape(&session->out, qd_bytes_of(line.text));
	qd_buffer_add_byte(&session->out, '\n');
}

void qd_mqsc_complain(struct qd_mqsc_session *session, size_t line, const struct qd_error *error)
{
	size_t i = 0;

	qd_mqsc_flush(session);
	while (i < QD_COUNT_OF(failures) && failures[i].reason != error->reason)
		i++;
	if (i < QD_COUNT_OF(failures))
		qd_mqsc_say(session, 0, "%s", failures[i].line);
	else
		qd_mqsc_say(session, 0, "AMQ%dS: qdeck error (%d) has occurred.", OTHER_ERROR,
		            error->reason);
	qd_mqsc_flush(session);
	session->complain(session->context, line, error);
}

static void reject(struct qd_mqsc_session *session, size_t line, struct qd_error *error)
{
	session->malformed_count++;
	qd_mqsc_flush(session);
	qd_mqsc_say(session, SYNTAX_ERROR, "Syntax error detected in line %zu.", line);
	qd_mqsc_flush(session);
	error->reason = QD_RC_BAD_DATA;
	session->complain(session->context, line, error);
}

static void echo(struct qd_mqsc_session *session, struct qd_bytes source, bool numbered)
{
	struct qd_scanner rest = qd_scanner_of(source.data, source.length);
	size_t start = session->out.length;

	while (session->echo && !session->json && rest.left > 0) {
		const uint8_t *end = memchr(rest.at, '\n', rest.left);

		if (numbered)
			qd_buffer_printf(&session->out, "%6" PRIu64 " : ", session->read_count);
		else
			qd_buffer_add_text(&session->out, "       : ");
		qd_escape_lines(&session->out, qd_scan_bytes(&rest, (size_t)(end - rest.at) + 1));
		numbered = false;
	}
	if (session->out.length > start)
		qd_nats_hide_secrets(session->out.data + start, session->out.length - start);
}

static bool is_end(const struct qd_mqsc_command *command)
{
	if (command->item_count != 1 || command->items[0].words)
		return false;

	const char *verb = command->items[0].keyword;

	return strcmp(verb, "END") == 0 || strcmp(verb, "EXIT") == 0 || strcmp(verb, "QUIT") == 0;
}

/* Whoever typed the very name that is suggested needs to know why it was not found. */
static void advise_quotes(struct qd_error *error)
{
	const char *suggestion = strstr(error->text, SUGGESTION);

	if (suggestion && strpbrk(suggestion + strlen(SUGGESTION), LOWER_CASE))
		qd_error_append(error, " A name in lower case needs single quotes");
}

static void carry_out(struct qd_mqsc_session *session, const struct qd_mqsc_command *command)
{
	struct qd_mqsc_call call = { .session = session,
		                     .connection = session->connection,
		                     .line = command->line,
		                     .items = command->items,
		                     .item_count = command->item_count };
	struct qd_error error = command->fault;
	size_t idle_length = session->idle.length;

	if (error.reason == 0 && qd_mqsc_dispatch(&call, &error) == 0)
		return;
	/* What has failed has not been kept. */
	session->idle.length = idle_length;
	if (error.reason == QD_RC_UNKNOWN_OBJECT_NAME)
		advise_quotes(&error);
	if (call.checked) {
		session->failed_count++;
		qd_mqsc_complain(session, call.line, &error);
	} else {
		reject(session, call.line, &error);
	}
}

bool qd_mqsc_run(struct qd_mqsc_session *session, const struct qd_mqsc_command *command)
{
	bool counts = (command->item_count > 0 || command->fault.reason != 0) && !is_end(command);

	session->read_count += counts;
	echo(session, command->source, counts);
	if (counts)
		carry_out(session, command);
	if (session->deferred_count == 0 || session->out.length >= HELD_REPORT_BYTES)
		qd_mqsc_flush(session);
	return !is_end(command);
}

void qd_mqsc_write_heading(struct qd_mqsc_session *session)
{
	qd_mqsc_say(session, 0, "qdeck %s", QD_VERSION);
	if (session->connection)
		qd_mqsc_say(session, 0, "Starting MQSC for queue manager %s.",
		            qd_qmgr_name(session->connection));
	else
		qd_mqsc_say(session, 0, "Starting MQSC to verify commands; none will be run.");
	if (!session->json)
		qd_buffer_add_text(&session->out, "\n\n");
	qd_mqsc_flush(session);
}

static void say_count(struct qd_mqsc_session *session, uint64_t count, const char *none,
                      const char *one, const char *several)
{
	if (count > 1)
		qd_mqsc_say(session, 0, "%" PRIu64 " %s", count, several);
	else
		qd_mqsc_say(session, 0, "%s", count == 1 ? one : none);
}

void qd_mqsc_write_summary(struct qd_mqsc_session *session)
{
	qd_mqsc_flush(session);
	say_count(session, session->read_count, "No MQSC commands read.", "One MQSC command read.",
	          "MQSC commands read.");
	say_count(session, session->malformed_count, "No commands have a syntax error.",
	          "One command has a syntax error.", "commands have a syntax error.");
	if (session->connection)
		say_count(session, session->failed_count, "All valid MQSC commands were processed.",
		          "One valid MQSC command could not be processed.",
		          "valid MQSC commands could not be processed.");
	qd_mqsc_flush(session);
}

void qd_mqsc_note_idle(struct qd_mqsc_session *session, const char *name)
{
	struct qd_buffer *idle = &session->idle;

	for (size_t at = 0; at < idle->length; at += strlen((char *)idle->data + at) + 1)
		if (strcmp((char *)idle->data + at, name) == 0)
			return;
	qd_buffer_add(idle, name, strlen(name) + 1);
}

bool qd_mqsc_warning(const struct qd_mqsc_session *session, struct qd_error *warning)
{
	const char *names = (const char *)session->idle.data;
	size_t left_out = 0;

	qd_error_set(warning, QD_RC_NONE, "these are accepted but have no effect here:");
	for (size_t at = 0; at < session->idle.length; at += strlen(names + at) + 1) {
		if (strlen(warning->text) < WARNING_LIST_BYTES)
			qd_error_append(warning, "%s %s", at > 0 ? "," : "", names + at);
		else
			left_out++;
	}
	if (left_out > 0)
		qd_error_append(warning, " and %zu more", left_out);
	qd_error_append(warning, "; see qdeck-mqsc(5)");
	return session->idle.length > 0;
}

enum qd_mqsc_status qd_mqsc_status(const struct qd_mqsc_session *session)
{
	return session->malformed_count + session->failed_count > 0 ? QD_MQSC_SOME_FAILED
	                                                            : QD_MQSC_ALL_WELL;
}

void qd_mqsc_session_free(struct qd_mqsc_session *session)
{
	qd_buffer_free(&session->out);
	qd_buffer_free(&session->idle);
}
