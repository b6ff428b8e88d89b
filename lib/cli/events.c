/* events.c - the producer's part in the event catalog. */
#include "cli/events.h"

#include "format/escape.h"
#include "format/jsonl_reader.h"

#define PARTY_BYTES_MAX 256

enum {
	KEY_SCHEMA = QD_OPTION_LONG_ONLY,
	KEY_SOURCE,
};

static const struct qd_option options[] = {
	{ KEY_SCHEMA, "schema", "TYPE[@VERSION]",
	  "validate each body, and stamp it as that event" },
	{ KEY_SOURCE, "source", "NAME",
	  "who makes the events (default: the queue manager's name)" },
	{ 0 },
};

struct qd_schema_name qd_cli_schema_name(const char *text)
{
	struct qd_schema_name name;
	struct qd_error error;

	if (qd_schema_name_parse(text, &name, &error) != 0)
		qd_cli_usage("%s", error.text);
	return name;
}

const char *qd_cli_party_name(const char *text)
{
	if (text[0] == '\0' || strlen(text) > PARTY_BYTES_MAX ||
	    !qd_utf8_is_valid(qd_bytes_of(text)))
		qd_cli_usage("a name is 1 to %d bytes of UTF-8", PARTY_BYTES_MAX);
	return text;
}

static void handle_option(void *context, int key, const char *value)
{
	struct qd_event_request *request = context;

	if (key == KEY_SCHEMA)
		request->name = qd_cli_schema_name(value);
	else
		request->source = qd_cli_party_name(value);
}

struct qd_option_group qd_event_options(struct qd_event_request *request)
{
	return (struct qd_option_group){ "Events", options, handle_option, request };
}

bool qd_event_line_is_blank(const struct qd_schema *schema, struct qd_bytes line)
{
	return schema->kind == QD_SCHEMA_COPYBOOK ? line.length == 0 : qd_jsonl_is_blank(line);
}

/* Whether the line opens a document, and closes nothing. */
static bool is_only_a_start(const struct qd_schema *schema, struct qd_bytes line)
{
	const char *text = line.data;

	if (schema->kind == QD_SCHEMA_COPYBOOK || line.length == 0)
		return false;
	if (text[0] == '<')
		return !memmem(text, line.length, "</", 2) && !memmem(text, line.length, "/>", 2);
	return (text[0] == '{' || text[0] == '[') && !memchr(text, '}', line.length) &&
	       !memchr(text, ']', line.length);
}

int qd_event_check(struct qd_schema *schema, enum qd_framing_kind framing, struct qd_bytes body,
                   int32_t ccsid, struct qd_error *error)
{
	int rc = qd_schema_validate(schema, body, ccsid, error);

	if (rc == QD_RC_BAD_DATA && framing == QD_FRAMING_LINES && is_only_a_start(schema, body))
		qd_error_append(error, "; -f raw takes a whole file as one body");
	return rc;
}

int qd_event_sender_open(struct qd_event_sender *sender, const struct qd_event_request *request,
                         struct qd_connection *connection, struct qd_sending destination,
                         struct qd_error *error)
{
	int rc;

	sender->is_on = request->name.type[0] != '\0';
	if (!sender->is_on)
		return 0;
	sender->sending = destination;
	sender->sending.producer = request->source;
	sender->stamper.name = &sender->schema.name;
	sender->stamper.source = request->source ? request->source : qd_qmgr_name(connection);
	rc = qd_registry_open(connection, &sender->registry, error);
	if (rc == 0)
		rc = qd_registry_load(&sender->registry, &request->name, &sender->schema, error);
	return rc;
}

int qd_event_sender_apply(struct qd_event_sender *sender, enum qd_framing_kind framing,
                          struct qd_message *messages, size_t count, struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < count; i++)
		rc = qd_event_check(&sender->schema, framing, messages[i].body,
		                    messages[i].descriptor->ccsid, error);
	return rc != 0 ? rc : qd_stamp(&sender->stamper, messages, count, error);
}

void qd_event_sender_note(struct qd_event_sender *sender)
{
	struct qd_error error;

	if (sender->registry.ledger &&
	    qd_registry_note_sending(&sender->registry, &sender->schema.name, &sender->sending,
	                             &error) != 0)
		qd_cli_note("cannot tell the catalog where %s goes: %s", sender->schema.name.type,
		            error.text);
	qd_registry_close(&sender->registry);
}

void qd_event_sender_close(struct qd_event_sender *sender)
{
	qd_registry_close(&sender->registry);
	qd_stamper_free(&sender->stamper);
	qd_schema_free(&sender->schema);
}
