/*
 * descriptor.c - a message's descriptor and its properties, to bytes and back.
 *
 * D1  A tag keeps its meaning and its default for good.  A new field takes the next tag.
 * D2  A decoder skips the tags and property types that it does not know.
 */
#include "format/descriptor.h"

#include "format/constants.h"
#include "format/escape.h"

#include <float.h>
#include <math.h>

#define KEY_SIZED 1u /* in a key: a length and bytes follow, not a number */
#define PROPERTY_MIN_BYTES 5

static const struct qd_descriptor defaults = {
	.msg_type = MQMT_DATAGRAM,
	.encoding = MQENC_NATIVE,
	.priority = QD_PRIORITY_AS_QUEUE,
	.persistence = QD_PERSISTENCE_AS_QUEUE,
	.msg_seq_number = 1,
	.original_length = -1,
};

void qd_descriptor_init(struct qd_descriptor *descriptor)
{
	*descriptor = defaults;
}

const struct qd_property *qd_property_find(const struct qd_descriptor *descriptor, const char *name)
{
	for (size_t i = 0; descriptor && i < descriptor->property_count; i++)
		if (strcmp(descriptor->properties[i].name, name) == 0)
			return &descriptor->properties[i];
	return NULL;
}

/* ---- Numbers and strings ---- */

/* Folds the sign into the lowest bit, so that a small negative number is a short varint. */
static uint64_t fold_sign(int64_t value)
{
	return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static int64_t unfold_sign(uint64_t value)
{
	return value & 1 ? ~(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* A string is stored with its NUL, so that a reader can point at it where it lies. */
static struct qd_bytes with_nul(const char *text)
{
	return (struct qd_bytes){ text, strlen(text) + 1 };
}

static bool is_string(struct qd_bytes bytes)
{
	return bytes.length > 0 && strnlen(bytes.data, bytes.length) == bytes.length - 1;
}

/* ---- The descriptor ---- */

enum field_kind {
	INT32,
	UINT32,
	INT64,
	TEXT,   /* an array that ends with a NUL */
	OCTETS, /* an array that is used whole */
	STRING, /* a pointer, which may be NULL */
};

struct field {
	enum field_kind kind;
	uint16_t offset;
	uint16_t size;
};

#define AT(member) offsetof(struct qd_descriptor, member), sizeof(defaults.member)

/* Indexed by tag (D1). */
static const struct field fields[] = {
	[0] = { INT32, AT(report) },
	[1] = { INT32, AT(msg_type) },
	[2] = { INT32, AT(feedback) },
	[3] = { INT32, AT(encoding) },
	[4] = { INT32, AT(ccsid) },
	[5] = { TEXT, AT(format) },
	[6] = { INT32, AT(priority) },
	[7] = { INT32, AT(persistence) },
	[8] = { TEXT, AT(reply_to) },
	[9] = { TEXT, AT(reply_to_qmgr) },
	[10] = { TEXT, AT(user) },
	[11] = { OCTETS, AT(accounting_token) },
	[12] = { TEXT, AT(appl_identity) },
	[13] = { INT32, AT(put_appl_type) },
	[14] = { TEXT, AT(put_appl_name) },
	[15] = { INT64, AT(put_time_ms) },
	[16] = { TEXT, AT(appl_origin) },
	[17] = { INT32, AT(msg_seq_number) },
	[18] = { INT32, AT(offset) },
	[19] = { INT32, AT(msg_flags) },
	[20] = { INT32, AT(original_length) },
	[21] = { STRING, AT(topic) },
	[22] = { INT32, AT(dead_letter.reason) },
	[23] = { TEXT, AT(dead_letter.dest) },
	[24] = { TEXT, AT(dead_letter.dest_qmgr) },
	[25] = { INT32, AT(dead_letter.put_appl_type) },
	[26] = { TEXT, AT(dead_letter.put_appl_name) },
	[27] = { INT64, AT(dead_letter.time_ms) },
	[28] = { UINT32, AT(redrives) },
	[29] = { TEXT, AT(remote_queue) },
	[30] = { TEXT, AT(remote_qmgr) },
};

static bool is_sized(const struct field *field)
{
	return field->kind >= TEXT;
}

static const void *field_in(const struct qd_descriptor *descriptor, const struct field *field)
{
	return (const uint8_t *)descriptor + field->offset;
}

static int64_t number_in(const struct qd_descriptor *descriptor, const struct field *field)
{
	const void *at = field_in(descriptor, field);

	if (field->kind == INT32)
		return *(const int32_t *)at;
	if (field->kind == UINT32)
		return *(const uint32_t *)at;
	return *(const int64_t *)at;
}

/* Empty if the field has its default. */
static struct qd_bytes bytes_in(const struct qd_descriptor *descriptor, const struct field *field)
{
	const void *at = field_in(descriptor, field);
	struct qd_bytes bytes = { at, 0 };

	if (field->kind == TEXT && *(const char *)at != '\0')
		bytes.length = strnlen(at, field->size - 1U);
	else if (field->kind == OCTETS && memcmp(at, field_in(&defaults, field), field->size) != 0)
		bytes.length = field->size;
	else if (field->kind == STRING && *(const char *const *)at)
		bytes = with_nul(*(const char *const *)at);
	return bytes;
}

void qd_descriptor_encode(const struct qd_descriptor *descriptor, struct qd_buffer *output)
{
	for (size_t tag = 0; tag < QD_COUNT_OF(fields); tag++) {
		const struct field *field = &fields[tag];

		if (is_sized(field)) {
			struct qd_bytes bytes = bytes_in(descriptor, field);

			if (bytes.length == 0)
				continue;
			qd_buffer_add_varint(output, tag << 1 | KEY_SIZED);
			qd_buffer_add_sized(output, bytes);
		} else if (number_in(descriptor, field) != number_in(&defaults, field)) {
			qd_buffer_add_varint(output, tag << 1);
			qd_buffer_add_varint(output, fold_sign(number_in(descriptor, field)));
		}
	}
}

static bool set_number(void *at, const struct field *field, int64_t value)
{
	if (field->kind == INT32 && value >= INT32_MIN && value <= INT32_MAX)
		*(int32_t *)at = (int32_t)value;
	else if (field->kind == UINT32 && value >= 0 && value <= UINT32_MAX)
		*(uint32_t *)at = (uint32_t)value;
	else if (field->kind == INT64)
		*(int64_t *)at = value;
	else
		return false;
	return true;
}

static bool set_bytes(void *at, const struct field *field, struct qd_bytes value)
{
	if (field->kind == TEXT && value.length < field->size) {
		memcpy(at, value.data, value.length);
		((char *)at)[value.length] = '\0';
	} else if (field->kind == OCTETS && value.length == field->size) {
		memcpy(at, value.data, value.length);
	} else if (field->kind == STRING && is_string(value)) {
		*(const char **)at = value.data;
	} else {
		return false;
	}
	return true;
}

static bool decode_field(struct qd_scanner *scanner, struct qd_descriptor *descriptor)
{
	uint64_t key = qd_scan_varint(scanner);
	uint64_t number = qd_scan_varint(scanner);
	struct qd_bytes bytes = qd_scan_bytes(scanner, key & KEY_SIZED ? number : 0);
	const struct field *field;
	void *at;

	if (scanner->failed)
		return false;
	if (key >> 1 >= QD_COUNT_OF(fields))
		return true; /* D2 */
	field = &fields[key >> 1];
	at = (uint8_t *)descriptor + field->offset;
	if (key & KEY_SIZED)
		return set_bytes(at, field, bytes);
	return set_number(at, field, unfold_sign(number));
}

bool qd_descriptor_decode(struct qd_bytes bytes, struct qd_descriptor *descriptor)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);

	*descriptor = defaults;
	while (scanner.left > 0)
		if (!decode_field(&scanner, descriptor))
			return false;
	return true;
}

/* A topic is only pointed at, so it may have changed or moved by the next call. */
static void remember(struct qd_descriptor_memo *memo, const struct qd_descriptor *descriptor,
                     struct qd_bytes bytes)
{
	qd_buffer_clear(&memo->bytes);
	if (descriptor->topic)
		return;
	memcpy(&memo->descriptor, descriptor, sizeof(*descriptor));
	qd_buffer_add(&memo->bytes, bytes.data, bytes.length);
}

void qd_descriptor_encode_with(struct qd_descriptor_memo *memo,
                               const struct qd_descriptor *descriptor, struct qd_buffer *output)
{
	const struct qd_bytes last = { &memo->descriptor, sizeof(*descriptor) };
	size_t start = output->length;

	if (memo->bytes.length > 0 &&
	    qd_bytes_equal(last, (struct qd_bytes){ descriptor, last.length })) {
		qd_buffer_add(output, memo->bytes.data, memo->bytes.length);
		return;
	}
	qd_descriptor_encode(descriptor, output);
	if (!output->failed && output->length > start)
		remember(memo, descriptor,
		         (struct qd_bytes){ output->data + start, output->length - start });
}

bool qd_descriptor_decode_with(struct qd_descriptor_memo *memo, struct qd_bytes bytes,
                               struct qd_descriptor *descriptor)
{
	if (bytes.length > 0 && qd_bytes_equal(qd_buffer_bytes(&memo->bytes), bytes)) {
		*descriptor = memo->descriptor;
		return true;
	}
	if (!qd_descriptor_decode(bytes, descriptor))
		return false;
	remember(memo, descriptor, bytes);
	return true;
}

/* ---- Properties ---- */

/* Where a property keeps a value of its type. */
enum value_kind {
	VALUE_UNKNOWN,
	VALUE_NONE,
	VALUE_INTEGER,
	VALUE_REAL,
	VALUE_BYTES,
};

static enum value_kind value_kind_of(uint64_t type)
{
	switch (type) {
	case QD_TYPE_NULL:
		return VALUE_NONE;
	case QD_TYPE_BOOLEAN:
	case QD_TYPE_INT8:
	case QD_TYPE_INT16:
	case QD_TYPE_INT32:
	case QD_TYPE_INT64:
		return VALUE_INTEGER;
	case QD_TYPE_FLOAT32:
	case QD_TYPE_FLOAT64:
		return VALUE_REAL;
	case QD_TYPE_BYTES:
	case QD_TYPE_STRING:
		return VALUE_BYTES;
	default:
		return VALUE_UNKNOWN;
	}
}

static bool fits_its_type(const struct qd_property *property)
{
	int64_t value = property->integer;

	switch (property->type) {
	case QD_TYPE_BOOLEAN:
		return value == 0 || value == 1;
	case QD_TYPE_INT8:
		return value >= INT8_MIN && value <= INT8_MAX;
	case QD_TYPE_INT16:
		return value >= INT16_MIN && value <= INT16_MAX;
	case QD_TYPE_INT32:
		return value >= INT32_MIN && value <= INT32_MAX;
	case QD_TYPE_FLOAT32:
		return !isfinite(property->real) || fabs(property->real) <= FLT_MAX;
	default:
		return true;
	}
}

static int check_property(const struct qd_property *property, struct qd_error *error)
{
	if (!property->name || property->name[0] == '\0')
		return qd_fail(error, QD_RC_PROPERTY_NAME_ERROR, "a property has no name");
	if (strlen(property->name) > QD_PROPERTY_NAME_MAX)
		return qd_fail(error, QD_RC_PROPERTY_NAME_LENGTH_ERR,
		               "a property's name is longer than %d bytes", QD_PROPERTY_NAME_MAX);
	/* JSON could not carry it. */
	if (!qd_utf8_is_valid(qd_bytes_of(property->name)))
		return qd_fail(error, QD_RC_PROPERTY_NAME_ERROR, "a property's name is not UTF-8");
	if (value_kind_of(property->type) == VALUE_UNKNOWN)
		return qd_fail(error, QD_RC_PROPERTY_TYPE_ERROR,
		               "a property has the unknown type %u", (unsigned)property->type);
	if (!fits_its_type(property))
		return qd_fail(error, QD_RC_PROP_NUMBER_FORMAT_ERROR,
		               "a property's value is out of range for its type");
	return 0;
}

/* A number is laid out in scratch. */
static struct qd_bytes value_of(const struct qd_property *property, uint8_t scratch[QD_VARINT_MAX])
{
	struct qd_bytes value = { scratch, 0 };
	uint64_t bits;

	switch (value_kind_of(property->type)) {
	case VALUE_INTEGER:
		value.length = qd_put_varint(scratch, fold_sign(property->integer));
		return value;
	case VALUE_REAL:
		memcpy(&bits, &property->real, sizeof(bits));
		qd_put_le64(scratch, bits);
		value.length = sizeof(bits);
		return value;
	case VALUE_BYTES:
		return property->bytes;
	default:
		return value;
	}
}

int qd_properties_encode(const struct qd_descriptor *descriptor, struct qd_buffer *output,
                         struct qd_error *error)
{
	size_t start = output->length;

	if (descriptor->property_count == 0)
		return 0;
	qd_buffer_add_varint(output, descriptor->property_count);
	for (size_t i = 0; i < descriptor->property_count; i++) {
		const struct qd_property *property = &descriptor->properties[i];
		uint8_t scratch[QD_VARINT_MAX];
		struct qd_bytes value;
		int rc = check_property(property, error);

		if (rc != 0)
			return rc;
		value = value_of(property, scratch);
		qd_buffer_add_sized(output, with_nul(property->name));
		qd_buffer_add_varint(output, property->type);
		if (value.length <= QD_PROPERTIES_MAX)
			qd_buffer_add_sized(output, value);
		if (value.length > QD_PROPERTIES_MAX || output->length - start > QD_PROPERTIES_MAX)
			return qd_fail(error, QD_RC_PROPERTIES_TOO_BIG,
			               "a message's properties take more than %d bytes",
			               QD_PROPERTIES_MAX);
	}
	return 0;
}

size_t qd_properties_room(struct qd_bytes bytes)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);
	uint64_t stated = qd_scan_varint(&scanner);

	return (size_t)QD_MIN(stated, bytes.length / PROPERTY_MIN_BYTES);
}

static bool decode_value(struct qd_bytes value, struct qd_property *property)
{
	struct qd_scanner scanner = qd_scanner_of(value.data, value.length);
	uint64_t bits;

	switch (value_kind_of(property->type)) {
	case VALUE_INTEGER:
		property->integer = unfold_sign(qd_scan_varint(&scanner));
		break;
	case VALUE_REAL:
		bits = qd_scan_le64(&scanner);
		memcpy(&property->real, &bits, sizeof(bits));
		break;
	case VALUE_BYTES:
		property->bytes = qd_scan_bytes(&scanner, value.length);
		break;
	default:
		break;
	}
	return !scanner.failed && scanner.left == 0 && fits_its_type(property);
}

bool qd_properties_decode(struct qd_bytes bytes, struct qd_property *properties, size_t *count)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);
	uint64_t stated = bytes.length > 0 ? qd_scan_varint(&scanner) : 0;

	*count = 0;
	if (stated > qd_properties_room(bytes))
		return false;
	for (uint64_t i = 0; i < stated; i++) {
		struct qd_bytes name = qd_scan_sized(&scanner);
		uint64_t type = qd_scan_varint(&scanner);
		struct qd_bytes value = qd_scan_sized(&scanner);
		struct qd_property property = { .name = name.data };

		if (scanner.failed || !is_string(name))
			return false;
		if (value_kind_of(type) == VALUE_UNKNOWN)
			continue; /* D2 */
		property.type = (enum qd_property_type)type;
		if (!decode_value(value, &property))
			return false;
		properties[(*count)++] = property;
	}
	return !scanner.failed && scanner.left == 0;
}
