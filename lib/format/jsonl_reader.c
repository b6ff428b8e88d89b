/*
 * jsonl_reader.c - fill in a message from one line of JSON, by the table of fields.
 *
 * J1  Nothing is dropped or cut to fit: an unknown key or a value out of range is an error.
 * J2  Bodies and strings point into the parsed object; what is encoded is decoded over itself.
 */
#include "format/jsonl_reader.h"

#include "base/clock.h"
#include "base/spelling.h"
#include "format/base64.h"
#include "format/descriptor.h"
#include "format/fields.h"
#include "format/id.h"
#include "format/number.h"
#include "format/property.h"
#include "format/text.h"
#include "format/timestamp.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#define BASE64_SUFFIX "_base64"
#define LOWEST_INTEGER "-9223372036854775808"

/* A member of an object, with any _base64 taken off its name. */
struct member {
	const char *key; /* as written */
	size_t name_length;
	bool is_base64;
	struct json_object *value;
};

static struct member member_of(const char *key, struct json_object *value)
{
	size_t length = strlen(key);
	size_t name_length = length - QD_MIN(length, strlen(BASE64_SUFFIX));
	bool is_base64 = strcasecmp(key + name_length, BASE64_SUFFIX) == 0;

	return (struct member){ key, is_base64 ? name_length : length, is_base64, value };
}

static bool is_named(const struct member *member, const char *name)
{
	return strncasecmp(member->key, name, member->name_length) == 0 &&
	       name[member->name_length] == '\0';
}

static int refuse_type(const char *wanted, struct qd_error *error)
{
	return qd_fail(error, QD_RC_BAD_DATA, "it must be %s", wanted);
}

/* ---- Values ---- */

/* A NUL follows the bytes.  J2 */
static int read_bytes(struct qd_jsonl_reader *reader, struct json_object *value, bool is_base64,
                      struct qd_bytes *bytes, struct qd_error *error)
{
	struct qd_buffer *decoded = &reader->decoded;

	if (!qd_json_is(value, json_type_string))
		return refuse_type("a string", error);
	bytes->data = qd_json_c.json_object_get_string(value);
	bytes->length = (size_t)qd_json_c.json_object_get_string_len(value);
	if (!is_base64)
		return 0;
	qd_buffer_clear(decoded);
	if (!qd_base64_decode(decoded, *bytes) && !decoded->failed)
		return refuse_type("base64", error);
	if (!qd_json_c.json_object_set_string_len(value, qd_buffer_text(decoded),
	                                          (int)decoded->length) ||
	    decoded->failed)
		return qd_fail_memory(error);
	*bytes = (struct qd_bytes){ qd_json_c.json_object_get_string(value), decoded->length };
	return 0;
}

static int read_text(struct qd_jsonl_reader *reader, struct json_object *value, bool is_base64,
                     const char **text, struct qd_error *error)
{
	struct qd_bytes bytes;
	int rc = read_bytes(reader, value, is_base64, &bytes, error);

	if (rc != 0)
		return rc;
	*text = bytes.data;
	return strlen(*text) == bytes.length ? 0 : refuse_type("text without a NUL", error);
}

/* json-c holds a number past 64 bits at the nearest limit, and says nothing.  J1 */
static bool is_exact(const struct qd_jsonl_reader *reader, struct json_object *value,
                     int64_t number)
{
	if (number == INT64_MAX)
		return qd_integer_parse(qd_json_c.json_object_get_string(value), &number);
	return number != INT64_MIN || memmem(reader->line.data, reader->line.length, LOWEST_INTEGER,
	                                     strlen(LOWEST_INTEGER));
}

/* Tables turn a column of whole numbers into 3.0 and the like as soon as one cell is empty. */
static bool read_whole_real(struct json_object *value, int64_t *number)
{
	const char *text = qd_json_c.json_object_get_string(value);
	char *end;

	if (!text)
		return false;
	errno = 0;
	*number = strtoll(text, &end, 10);
	return errno == 0 && *end == '.' && end[1 + strspn(end + 1, "0")] == '\0';
}

static int read_integer(const struct qd_jsonl_reader *reader, struct json_object *value,
                        int64_t lowest, int64_t highest, int64_t *number, struct qd_error *error)
{
	bool is_whole;

	*number = qd_json_c.json_object_get_int64(value);
	if (qd_json_is(value, json_type_double))
		is_whole = read_whole_real(value, number);
	else
		is_whole = qd_json_is(value, json_type_int) && is_exact(reader, value, *number);
	if (is_whole && *number >= lowest && *number <= highest)
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA,
	               "it must be a whole number from %" PRId64 " to %" PRId64, lowest, highest);
}

/* ---- Fields ---- */

static int read_number_field(const struct qd_jsonl_reader *reader, const struct qd_field *field,
                             struct json_object *value, void *place, struct qd_error *error)
{
	bool is_signed = field->type != QD_FIELD_UINT32;
	int64_t number;
	int rc = read_integer(reader, value, is_signed ? INT32_MIN : 0,
	                      is_signed ? INT32_MAX : UINT32_MAX, &number, error);

	*(uint32_t *)place = (uint32_t)number;
	return rc;
}

static int read_text_field(const struct qd_field *field, const char *text, void *place,
                           struct qd_error *error)
{
	size_t most = field->type == QD_FIELD_TEXT ? field->size - 1 : QD_TOPIC_MAX;
	size_t length = strlen(text);
	int rc;

	switch (field->type) {
	case QD_FIELD_TIME_MS:
		return qd_timestamp_parse_rfc3339(text, place, error);
	case QD_FIELD_TIME_NS:
		rc = qd_timestamp_parse_rfc3339(text, place, error);
		*(int64_t *)place = qd_timestamp_to_ns(*(int64_t *)place);
		return rc;
	case QD_FIELD_ID:
		return qd_id_parse(qd_bytes_of(text), place, error);
	case QD_FIELD_HEX:
		return qd_hex_parse(qd_bytes_of(length > 0 ? text : "0x"), place, field->size,
		                    error);
	default:
		break;
	}
	if (length > most)
		return qd_fail(error, QD_RC_BAD_DATA, "it has %zu bytes, and the most is %zu",
		               length, most);
	if (field->type == QD_FIELD_TEXT)
		memcpy(place, text, length + 1);
	else
		*(const char **)place = length > 0 ? text : NULL;
	return 0;
}

static int read_seq(const struct qd_jsonl_reader *reader, struct json_object *value, uint64_t *seq,
                    struct qd_error *error)
{
	int64_t number;
	int rc = read_integer(reader, value, 0, INT64_MAX, &number, error);

	*seq = (uint64_t)number;
	return rc;
}

static int read_field(struct qd_jsonl_reader *reader, const struct qd_field *field,
                      const struct member *member, struct qd_error *error)
{
	void *place = (void *)qd_field_place(field, reader->message);
	const char *text;
	int rc;

	if (((field->flags & QD_FIELD_READ_ONLY) && !reader->reads_all) || !member->value)
		return 0;
	if (field->flags & QD_FIELD_CONTEXT)
		reader->has_context = true;
	switch (field->type) {
	case QD_FIELD_INT32:
	case QD_FIELD_UINT32:
	case QD_FIELD_REASON:
		return read_number_field(reader, field, member->value, place, error);
	case QD_FIELD_UINT64:
		return read_seq(reader, member->value, place, error);
	case QD_FIELD_PERSISTENCE:
		*(int32_t *)place = qd_json_c.json_object_get_boolean(member->value);
		return qd_json_is(member->value, json_type_boolean)
		               ? 0
		               : refuse_type("true or false", error);
	default:
		rc = read_text(reader, member->value, member->is_base64, &text, error);
		return rc != 0 ? rc : read_text_field(field, text, place, error);
	}
}

static int refuse_key(const struct member *member, unsigned holder, struct qd_error *error)
{
	static const char others[][QD_FIELD_NAME_BYTES] = { "body", "body_base64", "properties",
		                                            "dead_letter" };
	struct qd_spelling spelling = qd_spelling_of(member->key);

	for (size_t i = 0; holder == 0 && i < QD_COUNT_OF(others); i++)
		qd_spelling_offer(&spelling, others[i]);
	for (size_t i = 0; i < qd_field_count; i++)
		if ((qd_fields[i].flags & QD_FIELD_DEAD_LETTER) == holder)
			qd_spelling_offer(&spelling, qd_fields[i].name);
	qd_error_set(error, QD_RC_BAD_DATA, "there is no such field");
	if (!qd_spelling_suggest(&spelling, error) && holder == 0)
		qd_error_append(error, "; to put each line as it stands, leave out -f jsonl");
	return QD_RC_BAD_DATA;
}

/* holder is QD_FIELD_DEAD_LETTER or 0. */
static int read_named_field(struct qd_jsonl_reader *reader, const struct member *member,
                            unsigned holder, struct qd_error *error)
{
	for (size_t tries = 0; tries < qd_field_count; tries++) {
		const struct qd_field *field = &qd_fields[reader->next_field];

		if (++reader->next_field == qd_field_count)
			reader->next_field = 0;
		if ((field->flags & QD_FIELD_DEAD_LETTER) == holder &&
		    is_named(member, field->name))
			return read_field(reader, field, member, error);
	}
	return refuse_key(member, holder, error);
}

/* ---- Properties ---- */

/* From the text of a string or of a number.  J2 */
static int read_as_written(struct json_object *value, struct qd_property *property,
                           struct qd_error *error)
{
	char *text = (char *)qd_json_c.json_object_get_string(value);

	return text ? qd_property_value_parse(text, property, error) : qd_fail_memory(error);
}

/* {"type": NAME, "value": VALUE} */
static int read_typed_value(struct qd_jsonl_reader *reader, struct json_object *object,
                            struct qd_property *property, struct qd_error *error)
{
	struct json_object *type = NULL;
	struct json_object *value = NULL;
	bool has_others = false;
	const char *name;
	int rc;

	QD_JSON_EACH_MEMBER (entry, object) {
		if (strcasecmp(lh_entry_k(entry), "type") == 0)
			type = lh_entry_v(entry);
		else if (strcasecmp(lh_entry_k(entry), "value") == 0)
			value = lh_entry_v(entry);
		else
			has_others = true;
	}
	if (has_others || !value || !qd_json_is(type, json_type_string))
		return refuse_type("a plain value, or an object with a type and a value", error);
	name = qd_json_c.json_object_get_string(type);
	property->type = QD_TYPE_STRING;
	if (strcasecmp(name, "string" BASE64_SUFFIX) == 0)
		return read_bytes(reader, value, true, &property->bytes, error);
	rc = qd_property_type_parse(name, &property->type, error);
	if (rc != 0)
		return rc;
	if (property->type == QD_TYPE_STRING)
		return read_bytes(reader, value, false, &property->bytes, error);
	if (property->type == QD_TYPE_INT64)
		return read_integer(reader, value, INT64_MIN, INT64_MAX, &property->integer, error);
	return read_as_written(value, property, error);
}

static int read_property_value(struct qd_jsonl_reader *reader, struct json_object *value,
                               struct qd_property *property, struct qd_error *error)
{
	switch (qd_json_c.json_object_get_type(value)) {
	case json_type_null:
		property->type = QD_TYPE_NULL;
		return 0;
	case json_type_boolean:
		property->type = QD_TYPE_BOOLEAN;
		property->integer = qd_json_c.json_object_get_boolean(value);
		return 0;
	case json_type_int:
		property->type = QD_TYPE_INT64;
		return read_integer(reader, value, INT64_MIN, INT64_MAX, &property->integer, error);
	case json_type_double:
		property->type = QD_TYPE_FLOAT64;
		return read_as_written(value, property, error);
	case json_type_string:
		property->type = QD_TYPE_STRING;
		return read_bytes(reader, value, false, &property->bytes, error);
	case json_type_object:
		return read_typed_value(reader, value, property, error);
	default:
		return refuse_type("a plain value, not an array", error);
	}
}

static int read_property(struct qd_jsonl_reader *reader, const struct member *member,
                         struct qd_error *error)
{
	struct qd_property property = { .name = member->key };
	int rc = read_property_value(reader, member->value, &property, error);

	qd_buffer_add(&reader->properties, &property, sizeof(property));
	return rc;
}

/* The line's own properties, then those of the message that it does not replace. */
static int merge_properties(struct qd_jsonl_reader *reader, struct qd_error *error)
{
	struct qd_descriptor *descriptor = &reader->descriptor;
	const struct qd_property *given = descriptor->properties;
	size_t given_count = descriptor->property_count;
	struct qd_buffer *merged = &reader->properties;

	if (!qd_buffer_reserve(merged, given_count * sizeof(*given)))
		return qd_fail_memory(error);
	descriptor->properties = QD_ITEMS(merged, struct qd_property);
	descriptor->property_count = QD_ITEM_COUNT(merged, struct qd_property);
	for (size_t i = 0; i < given_count; i++)
		if (!qd_property_find(descriptor, given[i].name))
			qd_buffer_add(merged, &given[i], sizeof(*given));
	descriptor->property_count = QD_ITEM_COUNT(merged, struct qd_property);
	return 0;
}

/* ---- Objects ---- */

typedef int member_reader(struct qd_jsonl_reader *reader, const struct member *member,
                          struct qd_error *error);

static int read_object(struct qd_jsonl_reader *reader, struct json_object *object,
                       member_reader *read_member, struct qd_error *error)
{
	if (!qd_json_is(object, json_type_object))
		return refuse_type("a JSON object", error);
	QD_JSON_EACH_MEMBER (entry, object) {
		struct member member = member_of(lh_entry_k(entry), lh_entry_v(entry));
		int rc = read_member(reader, &member, error);

		if (rc != 0) {
			qd_error_prefix(error, "\"%.64s\": ", member.key);
			return rc;
		}
	}
	return 0;
}

static int read_dead_letter_member(struct qd_jsonl_reader *reader, const struct member *member,
                                   struct qd_error *error)
{
	return read_named_field(reader, member, QD_FIELD_DEAD_LETTER, error);
}

static int read_message_member(struct qd_jsonl_reader *reader, const struct member *member,
                               struct qd_error *error)
{
	struct qd_bytes *body = &reader->message->body;
	member_reader *read_inner = NULL;

	if (is_named(member, "body")) {
		if (!member->value)
			return 0;
		if (body->data)
			return qd_fail(error, QD_RC_BAD_DATA, "the line has a body already");
		return read_bytes(reader, member->value, member->is_base64, body, error);
	}
	if (is_named(member, "properties"))
		read_inner = read_property;
	else if (is_named(member, "dead_letter"))
		read_inner = read_dead_letter_member;
	else
		return read_named_field(reader, member, 0, error);
	return member->value ? read_object(reader, member->value, read_inner, error) : 0;
}

bool qd_jsonl_is_blank(struct qd_bytes line)
{
	const char *text;

	line = qd_text_without_mark(line);
	text = line.data;
	for (size_t i = 0; i < line.length; i++)
		if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r' &&
		    text[i] != QD_END_OF_FILE_MARK)
			return false;
	return true;
}

int qd_jsonl_parse(struct qd_json_parser *parser, struct qd_bytes line, struct qd_error *error)
{
	struct qd_bytes json = qd_text_without_mark(line);
	int rc = qd_json_parse(parser, json, error);
	const char *text = json.data;

	/* An export is often one array, or is indented. */
	if (rc == QD_RC_BAD_DATA && json.length == 1 && (text[0] == '[' || text[0] == '{'))
		qd_error_append(error,
		                "; each object must be on one line, as jq -c '%s' writes them",
		                text[0] == '[' ? ".[]" : ".");
	return rc;
}

int qd_jsonl_read(struct qd_jsonl_reader *reader, struct qd_bytes line, struct qd_message *message,
                  struct qd_error *error)
{
	int rc = qd_jsonl_parse(&reader->parser, line, error);

	if (rc != 0)
		return rc;
	reader->line = line;
	reader->message = message;
	reader->descriptor = *message->descriptor;
	reader->has_context = false;
	qd_buffer_clear(&reader->properties);
	message->descriptor = &reader->descriptor;
	message->body = (struct qd_bytes){ 0 };
	rc = read_object(reader, reader->parser.value, read_message_member, error);
	if (rc != 0)
		return rc;
	if (!message->body.data)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it has neither \"body\" nor \"body_base64\"");
	/* Without a reason it would not be a dead letter, and its fields would go unseen.  J1 */
	if (reader->descriptor.dead_letter.reason == 0 && reader->descriptor.dead_letter.dest[0])
		return qd_fail(error, QD_RC_BAD_DATA, "\"dead_letter\" needs a \"reason\"");
	return merge_properties(reader, error);
}

void qd_jsonl_reader_free(struct qd_jsonl_reader *reader)
{
	qd_json_parser_free(&reader->parser);
	qd_buffer_free(&reader->properties);
	qd_buffer_free(&reader->decoded);
}
