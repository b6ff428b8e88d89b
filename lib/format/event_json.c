/*
 * event_json.c - show an event message in the JSON of MQ's sample program amqsevt.
 *
 * A message is first decoded whole into keys and JSON values, so nothing is written of a bad one,
 * and two can be compared whatever the order of their parameters.
 */
#include "format/event_json.h"

#include "base/os.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "format/pcf.h"
#include "format/pcf_names.h"
#include "format/timestamp.h"

#include <ctype.h>
#include <stdio.h>

#define KEY_BYTES 48
#define INDENT_WIDTH 2

/* A member of eventData. */
struct field {
	int32_t id;
	char key[KEY_BYTES];
	size_t start; /* of its value, in the event's values */
	size_t length;
};

struct event {
	struct qd_converter *converter;
	int32_t ccsid;
	struct qd_pcf_reader reader;
	struct qd_pcf_header header;
	int32_t name_id; /* of the parameter that names the object, or 0 */
	struct qd_buffer fields;
	struct qd_buffer values;
	struct qd_buffer scratch;
};

static void free_event(struct event *event)
{
	qd_buffer_free(&event->fields);
	qd_buffer_free(&event->values);
	qd_buffer_free(&event->scratch);
}

/* ---- Values ---- */

static void spell_key(int32_t id, char key[KEY_BYTES])
{
	const struct qd_pcf_name *name = qd_pcf_name_of_id(id);

	if (name)
		(void)snprintf(key, KEY_BYTES, "%s", name->key);
	else
		(void)snprintf(key, KEY_BYTES, "parameter%d", id);
}

/* In UTF-8 if it can be converted, and without its padding.  It lasts until the next. */
static struct qd_bytes text_at(struct event *event, const struct qd_pcf_parameter *parameter,
                               size_t index)
{
	int32_t ccsid = parameter->ccsid > 0 ? parameter->ccsid : event->ccsid;
	struct qd_bytes text = qd_pcf_bytes_at(parameter, index);
	struct qd_error ignored;
	const char *end;

	qd_buffer_clear(&event->scratch);
	if (ccsid > 0 && ccsid != QD_CCSID_UTF8 && text.length > 0 &&
	    qd_convert(event->converter, ccsid, QD_CCSID_UTF8, text, &event->scratch, &ignored) ==
	            0)
		text = qd_buffer_bytes(&event->scratch);
	end = text.length > 0 ? memchr(text.data, '\0', text.length) : NULL;
	if (end)
		text.length = (size_t)(end - (const char *)text.data);
	while (text.length > 0 && ((const char *)text.data)[text.length - 1] == ' ')
		text.length--;
	return text;
}

static void add_hex(struct qd_json_writer *json, const char *key, struct qd_bytes bytes)
{
	qd_json_add_raw(json, key, qd_bytes_of("\""));
	qd_hex_encode_upper(json->out, bytes);
	qd_buffer_add_byte(json->out, '"');
}

static void add_number(struct qd_json_writer *json, int32_t id, int64_t number)
{
	const struct qd_pcf_name *name = qd_pcf_name_of_id(id);
	const struct qd_pcf_value *value = name ? qd_pcf_value_of_number(name->set, number) : NULL;

	if (value)
		qd_json_add_text(json, NULL, value->label);
	else
		qd_json_add_integer(json, NULL, number);
}

static void add_values(struct event *event, struct qd_json_writer *json,
                       const struct qd_pcf_parameter *parameter)
{
	int32_t type = parameter->type;
	bool is_text = type == QD_PCF_STRING || type == QD_PCF_STRING_LIST;
	bool is_list = type == QD_PCF_STRING_LIST || type == QD_PCF_INTEGER_LIST ||
	               type == QD_PCF_INTEGER64_LIST;

	if (is_list)
		qd_json_begin_array(json, NULL);
	for (size_t i = 0; i < parameter->count; i++) {
		if (is_text)
			qd_json_add_string(json, NULL, text_at(event, parameter, i));
		else if (is_list || type == QD_PCF_INTEGER || type == QD_PCF_INTEGER64)
			add_number(json, parameter->id, qd_pcf_integer_at(parameter, i));
		else
			add_hex(json, NULL, qd_pcf_bytes_at(parameter, i));
	}
	if (is_list)
		qd_json_end_array(json);
}

/* A group is an object of the parameters that follow it. */
static int add_parameter(struct event *event, struct qd_pcf_parameter *parameter,
                         struct qd_error *error)
{
	struct qd_json_writer json = { .out = &event->values };
	uint32_t left[QD_EVENT_GROUP_DEPTH_MAX];
	size_t depth = 0;

	for (;;) {
		char key[KEY_BYTES];

		if (parameter->type != QD_PCF_GROUP) {
			add_values(event, &json, parameter);
		} else if (depth < QD_COUNT_OF(left)) {
			qd_json_begin_object(&json, NULL);
			left[depth++] = parameter->count;
		} else {
			return qd_fail(error, QD_RC_BAD_DATA,
			               "its groups are nested more than %d deep",
			               QD_EVENT_GROUP_DEPTH_MAX);
		}
		for (; depth > 0 && left[depth - 1] == 0; depth--)
			qd_json_end_object(&json);
		if (depth == 0)
			return 0;
		left[depth - 1]--;
		if (qd_pcf_read(&event->reader, parameter, error) != 0)
			return QD_RC_BAD_DATA;
		spell_key(parameter->id, key);
		qd_json_add_key(&json, qd_bytes_of(key));
	}
}

/* ---- Decoding ---- */

static void end_field(struct event *event, struct field *field)
{
	field->length = event->values.length - field->start;
	qd_buffer_add(&event->fields, field, sizeof(*field));
}

static bool has_too_many(const struct event *event)
{
	return QD_ITEM_COUNT(&event->fields, struct field) > QD_EVENT_FIELDS_MAX;
}

/* Each KEYWORD(value) becomes a field, whose key is the keyword in lower case. */
static void add_listed_fields(struct event *event, const struct qd_pcf_parameter *list)
{
	for (size_t i = 0; i < list->count && !has_too_many(event); i++) {
		struct field field = { .id = list->id, .start = event->values.length };
		struct qd_json_writer json = { .out = &event->values };
		struct qd_bytes item = text_at(event, list, i);
		const char *text = item.data;
		size_t length = 0;

		for (; length < QD_MIN(item.length, KEY_BYTES - 1) && text[length] != '('; length++)
			field.key[length] = (char)tolower((unsigned char)text[length]);
		if (length + 1 < item.length && text[length] == '(' && text[item.length - 1] == ')')
			item = (struct qd_bytes){ text + length + 1, item.length - length - 2 };
		qd_json_add_string(&json, NULL, item);
		end_field(event, &field);
	}
}

static void note_object_type(struct event *event, int64_t type)
{
	const struct qd_pcf_value *family = qd_pcf_value_of_number("object", type);
	const struct qd_pcf_name *name =
		family ? qd_pcf_name_of_keyword(family->word, family->word) : NULL;

	event->name_id = name ? name->id : 0;
}

static int read_field(struct event *event, struct qd_error *error)
{
	struct field field = { .start = event->values.length };
	struct qd_pcf_parameter parameter;
	int rc = qd_pcf_read(&event->reader, &parameter, error);

	if (rc != 0)
		return rc;
	if (parameter.id == QD_PCF_USER_LIST && parameter.type == QD_PCF_STRING_LIST) {
		add_listed_fields(event, &parameter);
		return 0;
	}
	if (parameter.id == QD_PCF_OBJECT_TYPE && parameter.type == QD_PCF_INTEGER)
		note_object_type(event, qd_pcf_integer_at(&parameter, 0));
	field.id = parameter.id;
	spell_key(field.id, field.key);
	rc = add_parameter(event, &parameter, error);
	end_field(event, &field);
	return rc;
}

/* What follows the event stays in its reader. */
static int decode(struct event *event, struct qd_bytes body, struct qd_error *error)
{
	int rc = qd_pcf_read_header(&event->reader, body, &event->header, error);

	if (rc == 0 && event->header.type != QD_PCF_EVENT)
		return qd_fail(error, QD_RC_BAD_DATA, "it is PCF of type %d, and no event",
		               event->header.type);
	for (uint32_t i = 0; rc == 0 && i < event->header.parameter_count; i++) {
		rc = read_field(event, error);
		if (rc == 0 && has_too_many(event))
			rc = qd_fail(error, QD_RC_BAD_DATA, "it has more than %d parameters",
			             QD_EVENT_FIELDS_MAX);
	}
	return rc == 0 && (event->fields.failed || event->values.failed) ? qd_fail_memory(error)
	                                                                 : rc;
}

static enum qd_event_half half_of(const struct qd_pcf_header *header)
{
	if (header->command != QD_PCF_CONFIG_EVENT || header->reason != QD_RC_CONFIG_CHANGE_OBJECT)
		return QD_EVENT_WHOLE;
	return header->is_last ? QD_EVENT_AFTER : QD_EVENT_BEFORE;
}

enum qd_event_half qd_event_half_of(const struct qd_message *message)
{
	struct qd_converter converter = { 0 };
	struct event event = { .converter = &converter };
	struct qd_error ignored;
	bool is_sound =
		decode(&event, message->body, &ignored) == 0 && event.reader.input.left == 0;

	free_event(&event);
	qd_converter_close(&converter);
	return is_sound ? half_of(&event.header) : QD_EVENT_WHOLE;
}

/* ---- The envelope ---- */

/* MQRC_Q_FULL is Queue Full. */
static void spell_reason(int reason, struct qd_buffer *out)
{
	const char *name = qd_reason_name(reason);

	if (!name)
		name = "_UNKNOWN";
	for (const char *at = strchr(name, '_') + 1; *at != '\0'; at++) {
		if (at[-1] == '_' && at[0] == 'Q' && (at[1] == '_' || at[1] == '\0'))
			qd_buffer_add_text(out, "Queue");
		else if (at[0] == '_')
			qd_buffer_add_byte(out, ' ');
		else
			qd_buffer_add_byte(out, (uint8_t)(at[-1] == '_' ? *at : tolower(*at)));
	}
}

static void add_named(struct qd_json_writer *json, const char *key, const char *name, int32_t value)
{
	qd_json_begin_object(json, key);
	qd_json_add_text(json, "name", name);
	qd_json_add_integer(json, "value", value);
	qd_json_end_object(json);
}

static void add_envelope(struct qd_json_writer *json, const struct qd_event_writer *writer,
                         const struct qd_message *message, struct event *event)
{
	const struct qd_pcf_header *header = &event->header;
	const struct qd_pcf_value *type = qd_pcf_value_of_number("event", header->command);
	int64_t time_ms = message->descriptor->put_time_ms;
	char time[QD_TIMESTAMP_TEXT_BYTES];

	qd_json_begin_object(json, "eventSource");
	qd_json_add_text(json, "objectName", writer->queue);
	qd_json_add_text(json, "objectType", "Queue");
	qd_json_add_text(json, "queueMgr", writer->qmgr);
	qd_json_end_object(json);

	add_named(json, "eventType", type ? type->label : "Unknown", header->command);
	qd_buffer_clear(&event->scratch);
	spell_reason(header->reason, &event->scratch);
	add_named(json, "eventReason", qd_buffer_text(&event->scratch), header->reason);

	memcpy(strchr(qd_timestamp_format(time_ms, time), '.'), "Z", sizeof("Z"));
	qd_json_begin_object(json, "eventCreation");
	qd_json_add_text(json, "timeStamp", time);
	qd_json_add_integer(json, "epoch", time_ms / QD_MS_PER_SECOND);
	qd_json_end_object(json);

	if (qd_id_is_set(&message->correl_id))
		add_hex(json, "correlationID",
		        (struct qd_bytes){ &message->correl_id, QD_ID_BYTES });
}

/* ---- The data, and what differs in it ---- */

static size_t count_fields(const struct event *event)
{
	return QD_ITEM_COUNT(&event->fields, struct field);
}

static struct qd_bytes value_of(const struct event *event, const struct field *field)
{
	if (!field)
		return qd_bytes_of("null");
	return (struct qd_bytes){ event->values.data + field->start, field->length };
}

/* Two states of an object mostly have a field at the same place, so the search starts there. */
static const struct field *find_field(const struct event *event, const char *key, size_t place)
{
	size_t count = count_fields(event);

	for (size_t i = 0; i < count; i++) {
		const struct field *field =
			&QD_ITEMS(&event->fields, struct field)[(place + i) % count];

		if (strcmp(field->key, key) == 0)
			return field;
	}
	return NULL;
}

/* Whether it says who changed which object. */
static bool identifies(const struct event *event, const struct field *field)
{
	static const int32_t ids[] = {
		QD_PCF_EVENT_USER, QD_PCF_EVENT_ORIGIN, QD_PCF_EVENT_QMGR, QD_PCF_OBJECT_TYPE,
		QD_PCF_QUEUE_TYPE, QD_PCF_CHANNEL_TYPE, QD_PCF_PROFILE,    QD_PCF_AUTHREC_TYPE,
		QD_PCF_ENTITY,     QD_PCF_ENTITY_TYPE,
	};

	for (size_t i = 0; i < QD_COUNT_OF(ids); i++)
		if (field->id == ids[i])
			return true;
	return field->id == event->name_id;
}

static void add_data(struct qd_json_writer *json, const struct event *event, bool only_identity)
{
	const struct field *fields = QD_ITEMS(&event->fields, struct field);

	qd_json_begin_object(json, "eventData");
	for (size_t i = 0; i < count_fields(event); i++)
		if (!only_identity || identifies(event, &fields[i]))
			qd_json_add_raw(json, fields[i].key, value_of(event, &fields[i]));
	qd_json_end_object(json);
}

static void add_change(struct qd_json_writer *json, const struct field *field,
                       struct qd_bytes before, struct qd_bytes after)
{
	/* A time without its date, or a date without its time, would mislead. */
	if (qd_bytes_equal(before, after) && field->id != QD_PCF_ALTERATION_DATE &&
	    field->id != QD_PCF_ALTERATION_TIME)
		return;
	qd_json_begin_object(json, field->key);
	qd_json_add_raw(json, "before", before);
	qd_json_add_raw(json, "after", after);
	qd_json_end_object(json);
}

static void add_changes(struct qd_json_writer *json, const struct event *before,
                        const struct event *after)
{
	const struct field *old = QD_ITEMS(&before->fields, struct field);
	const struct field *new = QD_ITEMS(&after->fields, struct field);

	qd_json_begin_object(json, "changes");
	for (size_t i = 0; i < count_fields(after); i++)
		add_change(json, &new[i], value_of(before, find_field(before, new[i].key, i)),
		           value_of(after, &new[i]));
	for (size_t i = 0; i < count_fields(before); i++)
		if (!find_field(after, old[i].key, i))
			add_change(json, &old[i], value_of(before, &old[i]), value_of(after, NULL));
	qd_json_end_object(json);
}

/* ---- Writing ---- */

static void break_line(struct qd_buffer *out, size_t depth)
{
	qd_buffer_printf(out, "\n%*s", (int)(depth * INDENT_WIDTH), "");
}

/* Lays out compact JSON with a member on each line. */
static void indent(struct qd_bytes compact, struct qd_buffer *out)
{
	const char *text = compact.data;
	bool in_string = false;
	size_t depth = 0;

	for (size_t i = 0; i < compact.length; i++) {
		char mark = in_string ? '\0' : text[i];

		if (mark == '}' || mark == ']')
			break_line(out, --depth);
		if (mark == ':')
			qd_buffer_add_text(out, " : ");
		else
			qd_buffer_add(out, &text[i], 1);
		if (text[i] == '\\')
			qd_buffer_add(out, &text[++i], 1);
		else if (text[i] == '"')
			in_string = !in_string;
		depth += mark == '{' || mark == '[';
		if (mark == '{' || mark == '[' || mark == ',')
			break_line(out, depth);
	}
}

/* second is NULL unless first is the state before it. */
static void add_event(const struct qd_event_writer *writer, const struct qd_message *message,
                      struct event *first, const struct event *second, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };
	enum qd_event_half half = half_of(&first->header);

	qd_json_begin_object(&json, NULL);
	add_envelope(&json, writer, message, first);
	if (!second && half != QD_EVENT_WHOLE)
		qd_json_add_text(&json, "objectState",
		                 half == QD_EVENT_BEFORE ? "Before Change" : "After Change");
	add_data(&json, second ? second : first, second != NULL);
	if (second)
		add_changes(&json, first, second);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
}

int qd_event_write(struct qd_event_writer *writer, const struct qd_message *message,
                   struct qd_buffer *out, struct qd_error *error)
{
	struct event first = { &writer->converter, .ccsid = message->descriptor->ccsid };
	struct event second = first;
	struct qd_buffer compact = { 0 };
	int rc = decode(&first, message->body, error);
	const struct qd_bytes rest = { first.reader.input.at, first.reader.input.left };
	bool is_pair =
		writer->diffs && rest.length > 0 && half_of(&first.header) == QD_EVENT_BEFORE;

	if (rc == 0 && is_pair)
		rc = decode(&second, rest, error);
	if (rc == 0 && (is_pair ? second.reader.input.left : rest.length) > 0)
		rc = qd_fail(error, QD_RC_BAD_DATA, "its body goes on after its last parameter");
	if (rc == 0)
		add_event(writer, message, &first, is_pair ? &second : NULL,
		          writer->indents ? &compact : out);
	if (!compact.failed)
		indent(qd_buffer_bytes(&compact), out);
	if (compact.failed || out->failed)
		rc = qd_fail_memory(error);
	qd_buffer_free(&compact);
	free_event(&first);
	free_event(&second);
	return rc;
}

void qd_event_writer_free(struct qd_event_writer *writer)
{
	qd_converter_close(&writer->converter);
}
