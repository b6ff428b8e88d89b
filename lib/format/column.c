/* column.c - find a message's value by its name, and spell it. */
#include "format/column.h"

#include "base/spelling.h"
#include "format/escape.h"
#include "format/id.h"
#include "format/json_writer.h"
#include "format/timestamp.h"

#include <math.h>

#define PROPERTY_PREFIX "properties."

static const char other_names[][QD_FIELD_NAME_BYTES] = {
	[QD_COLUMN_BODY] = "body",
	[QD_COLUMN_LENGTH] = "length",
	[QD_COLUMN_REASON_NAME] = "reason_name",
};

static int refuse_name(const char *name, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(name);

	for (size_t i = 0; i < qd_field_count; i++)
		qd_spelling_offer(&spelling, qd_fields[i].name);
	for (size_t i = QD_COLUMN_BODY; i < QD_COUNT_OF(other_names); i++)
		qd_spelling_offer(&spelling, other_names[i]);
	qd_error_set(error, QD_RC_USAGE, "a message has no field '%.64s'", name);
	if (!qd_spelling_suggest(&spelling, error))
		qd_error_append(error, "; a property is written " PROPERTY_PREFIX "NAME");
	return QD_RC_USAGE;
}

int qd_column_parse(const char *name, struct qd_column *column, struct qd_error *error)
{
	const size_t prefix_length = strlen(PROPERTY_PREFIX);

	*column = (struct qd_column){ .name = name, .field = qd_field_find(name) };
	if (column->field)
		return 0;
	if (strncmp(name, PROPERTY_PREFIX, prefix_length) == 0 && name[prefix_length] != '\0') {
		column->kind = QD_COLUMN_PROPERTY;
		column->property = name + prefix_length;
		return 0;
	}
	for (size_t i = QD_COLUMN_BODY; i < QD_COUNT_OF(other_names); i++) {
		if (strcmp(name, other_names[i]) == 0) {
			column->kind = (enum qd_column_kind)i;
			return 0;
		}
	}
	return refuse_name(name, error);
}

static bool is_all_zeros(struct qd_bytes bytes)
{
	const uint8_t *at = bytes.data;

	return at[0] == 0 && memcmp(at, at + 1, bytes.length - 1) == 0;
}

bool qd_field_is_set(const struct qd_field *field, const struct qd_message *message)
{
	if ((field->flags & QD_FIELD_DEAD_LETTER) && message->descriptor->dead_letter.reason == 0)
		return false;
	switch (field->type) {
	case QD_FIELD_TIME_MS:
	case QD_FIELD_TIME_NS:
		return qd_field_number(field, message) != 0;
	case QD_FIELD_ID:
	case QD_FIELD_HEX:
		return !is_all_zeros(qd_field_bytes(field, message));
	case QD_FIELD_TEXT:
	case QD_FIELD_TEXT_POINTER:
		return qd_field_bytes(field, message).length > 0;
	default:
		return true;
	}
}

static void add_integer(struct qd_buffer *out, int64_t value)
{
	qd_json_add_integer(&(struct qd_json_writer){ .out = out }, NULL, value);
}

static void add_boolean(struct qd_buffer *out, bool value)
{
	qd_buffer_add_text(out, value ? "true" : "false");
}

static void add_hex(struct qd_buffer *out, struct qd_bytes bytes)
{
	qd_buffer_add_text(out, "0x");
	qd_hex_encode(out, bytes);
}

void qd_field_add(const struct qd_field *field, const struct qd_message *message,
                  struct qd_buffer *out)
{
	char time[QD_TIMESTAMP_TEXT_BYTES];
	char id[QD_ID_TEXT_BYTES];
	struct qd_bytes text;

	if (!qd_field_is_set(field, message))
		return;
	switch (field->type) {
	case QD_FIELD_PERSISTENCE:
		add_boolean(out, qd_field_number(field, message) != QD_NOT_PERSISTENT);
		break;
	case QD_FIELD_TIME_MS:
	case QD_FIELD_TIME_NS:
		qd_buffer_add_text(out, qd_timestamp_format(qd_field_number(field, message), time));
		break;
	case QD_FIELD_ID:
		qd_buffer_add_text(out, qd_id_format(qd_field_place(field, message), id));
		break;
	case QD_FIELD_HEX:
		add_hex(out, qd_field_bytes(field, message));
		break;
	case QD_FIELD_TEXT:
	case QD_FIELD_TEXT_POINTER:
		text = qd_field_bytes(field, message);
		qd_buffer_add(out, text.data, text.length);
		break;
	default:
		add_integer(out, qd_field_number(field, message));
	}
}

void qd_property_add(const struct qd_property *property, struct qd_buffer *out)
{
	switch (property->type) {
	case QD_TYPE_NULL:
		break;
	case QD_TYPE_BOOLEAN:
		add_boolean(out, property->integer != 0);
		break;
	case QD_TYPE_BYTES:
		add_hex(out, property->bytes);
		break;
	case QD_TYPE_STRING:
		qd_buffer_add(out, property->bytes.data, property->bytes.length);
		break;
	case QD_TYPE_FLOAT32:
	case QD_TYPE_FLOAT64:
		if (isfinite(property->real))
			qd_json_add_real(&(struct qd_json_writer){ .out = out }, NULL,
			                 property->real);
		else
			qd_buffer_printf(out, "%f", property->real);
		break;
	default:
		add_integer(out, property->integer);
	}
}

static void add_reason_name(struct qd_buffer *out, int reason)
{
	const char *name = qd_reason_name(reason);

	if (reason == 0)
		return;
	if (name)
		qd_buffer_add_text(out, name);
	else
		add_integer(out, reason);
}

void qd_column_add(const struct qd_column *column, const struct qd_message *message,
                   struct qd_buffer *out)
{
	const struct qd_property *property;

	switch (column->kind) {
	case QD_COLUMN_FIELD:
		qd_field_add(column->field, message, out);
		break;
	case QD_COLUMN_BODY:
		qd_buffer_add(out, message->body.data, message->body.length);
		break;
	case QD_COLUMN_LENGTH:
		add_integer(out, (int64_t)message->body.length);
		break;
	case QD_COLUMN_REASON_NAME:
		add_reason_name(out, message->descriptor->dead_letter.reason);
		break;
	case QD_COLUMN_PROPERTY:
		property = qd_property_find(message->descriptor, column->property);
		if (property)
			qd_property_add(property, out);
		break;
	}
}
