/*
 * jsonl_writer.c - write a message as a JSON object.
 *
 * J1  Nothing is lost: text that is not UTF-8 goes in base64, and a property keeps its type.
 */
#include "format/jsonl_writer.h"

#include "format/escape.h"
#include "format/id.h"
#include "format/property.h"

#include <math.h>
#include <stdio.h>

#define BASE64_SUFFIX "_base64"
#define KEY_BYTES 64

/* J1 */
static void add_text_or_base64(struct qd_json_writer *json, const char *key, struct qd_bytes text)
{
	char other_key[KEY_BYTES];

	if (qd_utf8_is_valid(text)) {
		qd_json_add_string(json, key, text);
		return;
	}
	(void)snprintf(other_key, sizeof(other_key), "%s" BASE64_SUFFIX, key);
	qd_json_add_base64(json, other_key, text);
}

/* Begins a string that the caller fills with text that needs no escapes. */
static void begin_string(struct qd_json_writer *json, const char *key)
{
	qd_json_add_raw(json, key, qd_bytes_of("\""));
}

static void end_string(struct qd_json_writer *json)
{
	qd_buffer_add_byte(json->out, '"');
}

static void add_field(struct qd_json_writer *json, const char *key, const struct qd_field *field,
                      const struct qd_message *message)
{
	char id[QD_ID_TEXT_BYTES];

	switch (field->type) {
	case QD_FIELD_PERSISTENCE:
		qd_json_add_boolean(json, key,
		                    qd_field_number(field, message) != QD_NOT_PERSISTENT);
		break;
	case QD_FIELD_TIME_MS:
	case QD_FIELD_TIME_NS:
	case QD_FIELD_HEX:
		begin_string(json, key);
		qd_field_add(field, message, json->out);
		end_string(json);
		break;
	case QD_FIELD_ID:
		qd_json_add_text(json, key, qd_id_format(qd_field_place(field, message), id));
		break;
	case QD_FIELD_TEXT:
	case QD_FIELD_TEXT_POINTER:
		add_text_or_base64(json, key, qd_field_bytes(field, message));
		break;
	default:
		qd_json_add_integer(json, key, qd_field_number(field, message));
	}
}

/* A load gives a message that has no format that of text, so an empty one must be written. */
static bool is_written(const struct qd_field *field, const struct qd_message *message)
{
	return qd_field_is_set(field, message) ||
	       qd_field_place(field, message) == message->descriptor->format;
}

static void add_fields(struct qd_json_writer *json, const struct qd_message *message,
                       unsigned dead_letter_flag)
{
	for (const struct qd_field *field = qd_fields; field < qd_fields + qd_field_count; field++)
		if ((field->flags & QD_FIELD_DEAD_LETTER) == dead_letter_flag &&
		    is_written(field, message))
			add_field(json, field->name, field, message);
}

/* NULL if the plain JSON value reads back as the same type. */
static const char *type_label(const struct qd_property *property)
{
	switch (property->type) {
	case QD_TYPE_INT8:
	case QD_TYPE_INT16:
	case QD_TYPE_INT32:
	case QD_TYPE_FLOAT32:
	case QD_TYPE_BYTES:
		return qd_property_type_name(property->type);
	case QD_TYPE_FLOAT64:
		return isfinite(property->real) ? NULL : qd_property_type_name(property->type);
	case QD_TYPE_STRING:
		return qd_utf8_is_valid(property->bytes) ? NULL : "string" BASE64_SUFFIX;
	default:
		return NULL;
	}
}

static void add_value(struct qd_json_writer *json, const char *key,
                      const struct qd_property *property, bool is_labelled)
{
	switch (property->type) {
	case QD_TYPE_NULL:
		qd_json_add_null(json, key);
		break;
	case QD_TYPE_BOOLEAN:
		qd_json_add_boolean(json, key, property->integer != 0);
		break;
	case QD_TYPE_FLOAT32:
	case QD_TYPE_FLOAT64:
		qd_json_add_real(json, key, property->real);
		break;
	case QD_TYPE_BYTES:
		begin_string(json, key);
		qd_property_add(property, json->out);
		end_string(json);
		break;
	case QD_TYPE_STRING:
		if (is_labelled)
			qd_json_add_base64(json, key, property->bytes);
		else
			qd_json_add_string(json, key, property->bytes);
		break;
	default:
		qd_json_add_integer(json, key, property->integer);
	}
}

/* Adds a property's value: plain if that reads back as the same type, else with its type. */
static void add_property(struct qd_json_writer *json, const char *key,
                         const struct qd_property *property)
{
	const char *label = type_label(property);

	if (!label) {
		add_value(json, key, property, false);
		return;
	}
	qd_json_begin_object(json, key);
	qd_json_add_text(json, "type", label);
	add_value(json, "value", property, true);
	qd_json_end_object(json);
}

void qd_json_add_message(struct qd_json_writer *json, const struct qd_message *message)
{
	const struct qd_descriptor *descriptor = message->descriptor;

	add_fields(json, message, 0);
	if (descriptor->dead_letter.reason != 0) {
		qd_json_begin_object(json, "dead_letter");
		add_fields(json, message, QD_FIELD_DEAD_LETTER);
		qd_json_end_object(json);
	}
	qd_json_begin_object(json, "properties");
	for (size_t i = 0; i < descriptor->property_count; i++)
		add_property(json, descriptor->properties[i].name, &descriptor->properties[i]);
	qd_json_end_object(json);
	add_text_or_base64(json, "body", message->body);
}

void qd_json_add_column(struct qd_json_writer *json, const struct qd_column *column,
                        const struct qd_message *message)
{
	const struct qd_property *property = NULL;

	if (column->kind == QD_COLUMN_PROPERTY)
		property = qd_property_find(message->descriptor, column->property);
	if (property) {
		add_property(json, column->name, property);
	} else if (column->kind == QD_COLUMN_FIELD && qd_field_is_set(column->field, message)) {
		add_field(json, column->name, column->field, message);
	} else if (column->kind == QD_COLUMN_BODY) {
		add_text_or_base64(json, column->name, message->body);
	} else if (column->kind == QD_COLUMN_LENGTH) {
		qd_json_add_unsigned(json, column->name, message->body.length);
	} else if (column->kind == QD_COLUMN_REASON_NAME &&
	           message->descriptor->dead_letter.reason != 0) {
		begin_string(json, column->name);
		qd_column_add(column, message, json->out);
		end_string(json);
	} else {
		qd_json_add_null(json, column->name);
	}
}
