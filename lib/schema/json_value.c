/* json_value.c - the type, the exact number and the one spelling of a JSON value. */
#include "schema/json_schema.h"

#include "format/json_writer.h"
#include "format/text.h"

#include <stdlib.h>

static const struct {
	char name[sizeof("boolean")];
	unsigned types;
} type_names[] = {
	{ "object", QD_JSON_OBJECT },   { "array", QD_JSON_ARRAY },
	{ "string", QD_JSON_STRING },   { "number", QD_JSON_NUMBER },
	{ "integer", QD_JSON_INTEGER }, { "boolean", QD_JSON_BOOLEAN },
	{ "null", QD_JSON_NULL },
};

unsigned qd_json_types_named(const char *name)
{
	for (size_t i = 0; i < QD_COUNT_OF(type_names); i++)
		if (strcmp(name, type_names[i].name) == 0)
			return type_names[i].types;
	return 0;
}

const char *qd_json_types_format(unsigned types, struct qd_buffer *out)
{
	for (size_t i = 0; i < QD_COUNT_OF(type_names); i++) {
		if ((types & type_names[i].types) != type_names[i].types)
			continue;
		types &= ~type_names[i].types;
		qd_buffer_printf(out, "%s%s", type_names[i].name, types != 0 ? " or " : "");
	}
	return qd_buffer_text(out);
}

/* The parser has left only short integers without their text. */
static const char *integer_text(int64_t integer, char room[QD_INTEGER_TEXT_BYTES])
{
	char *at = room + QD_INTEGER_TEXT_BYTES;
	int64_t rest = integer;

	*--at = '\0';
	do
		*--at = (char)('0' + llabs(rest % 10));
	while ((rest /= 10) != 0);
	if (integer < 0)
		*--at = '-';
	return at;
}

unsigned qd_json_type_of(struct json_object *value, struct qd_json_number *number)
{
	switch (qd_json_c.json_object_get_type(value)) {
	case json_type_null:
		return QD_JSON_NULL;
	case json_type_boolean:
		return QD_JSON_BOOLEAN;
	case json_type_string:
		return QD_JSON_STRING;
	case json_type_array:
		return QD_JSON_ARRAY;
	case json_type_object:
		return QD_JSON_OBJECT;
	case json_type_int:
		number->text = integer_text(qd_json_c.json_object_get_int64(value), number->room);
		break;
	default:
		number->text = qd_json_c.json_object_get_string(value);
	}
	/* qd_json_parse_plain has refused any number that cannot be read. */
	(void)qd_decimal_parse(number->text, &number->value);
	return qd_decimal_is_whole(&number->value) ? QD_JSON_INTEGER : QD_JSON_FRACTION;
}

struct qd_bytes qd_json_string(struct json_object *value)
{
	return (struct qd_bytes){ qd_json_c.json_object_get_string(value),
		                  (size_t)qd_json_c.json_object_get_string_len(value) };
}

static void spell_string(struct qd_bytes text, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };

	qd_json_add_string(&json, NULL, text);
}

static void spell_object(struct json_object *object, struct qd_buffer *out)
{
	struct member {
		const char *key;
		struct json_object *value;
	};
	struct qd_buffer members = { 0 };

	QD_JSON_EACH_MEMBER (each, object)
		qd_buffer_add(&members, &(struct member){ lh_entry_k(each), lh_entry_v(each) },
		              sizeof(struct member));
	if (members.length > 0)
		qsort(members.data, QD_ITEM_COUNT(&members, struct member), sizeof(struct member),
		      qd_compare_texts);
	qd_buffer_add_byte(out, '{');
	QD_EACH (struct member, member, &members) {
		if (member != QD_ITEMS(&members, struct member))
			qd_buffer_add_byte(out, ',');
		spell_string(qd_bytes_of(member->key), out);
		qd_buffer_add_byte(out, ':');
		qd_json_spell(member->value, out);
	}
	qd_buffer_add_byte(out, '}');
	out->failed |= members.failed;
	qd_buffer_free(&members);
}

static void spell_array(struct json_object *array, struct qd_buffer *out)
{
	qd_buffer_add_byte(out, '[');
	for (size_t i = 0; i < qd_json_c.json_object_array_length(array); i++) {
		if (i > 0)
			qd_buffer_add_byte(out, ',');
		qd_json_spell(qd_json_c.json_object_array_get_idx(array, i), out);
	}
	qd_buffer_add_byte(out, ']');
}

void qd_json_spell(struct json_object *value, struct qd_buffer *out)
{
	struct qd_json_number number = { 0 };
	unsigned type = qd_json_type_of(value, &number);

	if (type == QD_JSON_OBJECT)
		spell_object(value, out);
	else if (type == QD_JSON_ARRAY)
		spell_array(value, out);
	else if (type == QD_JSON_STRING)
		spell_string(qd_json_string(value), out);
	else if (type == QD_JSON_BOOLEAN)
		qd_buffer_add_text(out,
		                   qd_json_c.json_object_get_boolean(value) ? "true" : "false");
	else if (type == QD_JSON_NULL)
		qd_buffer_add_text(out, "null");
	else
		qd_decimal_format(&number.value, out);
}

/* Counts the members of all objects.  False if a number is beyond what can be compared. */
static bool survey(struct json_object *value, size_t *members)
{
	enum json_type type = qd_json_c.json_object_get_type(value);
	struct qd_decimal number;
	bool is_sound = true;

	if (type == json_type_double)
		return qd_decimal_parse(qd_json_c.json_object_get_string(value), &number);
	if (type == json_type_array)
		for (size_t i = qd_json_c.json_object_array_length(value); i-- > 0;)
			is_sound &= survey(qd_json_c.json_object_array_get_idx(value, i), members);
	if (type != json_type_object)
		return is_sound;
	QD_JSON_EACH_MEMBER (member, value) {
		++*members;
		is_sound &= survey(lh_entry_v(member), members);
	}
	return is_sound;
}

int qd_json_parse_plain(struct qd_json_parser *parser, struct qd_bytes text, struct qd_error *error)
{
	size_t members = 0;
	int rc;

	parser->is_exact = true;
	if (text.length >= strlen(QD_UTF8_MARK) &&
	    memcmp(text.data, QD_UTF8_MARK, strlen(QD_UTF8_MARK)) == 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it starts with a byte order mark, which JSON may not");
	rc = qd_json_parse(parser, text, error);
	if (rc != 0)
		return rc;
	if (!survey(parser->value, &members))
		return qd_fail(error, QD_RC_BAD_DATA, "a number has an exponent beyond %d",
		               QD_EXPONENT_MAX);
	if (members != parser->member_count)
		return qd_fail(error, QD_RC_BAD_DATA, "an object has the same key twice");
	return 0;
}
