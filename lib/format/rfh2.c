/*
 * rfh2.c - write and read the folders of an MQRFH2.
 *
 * A folder looks like XML but is a flat list, <usr><name dt="i4">17</name></usr>.  The reader takes
 * only that much, and its caller leaves any other header in the body, so nothing is lost.
 */
#include "format/rfh2.h"

#include "format/descriptor.h"
#include "format/escape.h"
#include "format/property.h"

#define FOLDER_ALIGNMENT 4
#define FOLDERS_MAX (8 * QD_PROPERTIES_MAX) /* with every byte escaped */
#define TOPIC_ELEMENT "Top"
#define RETAINED_ELEMENT "Ret"

/* In the order in which they are written. */
enum folder {
	MCD,
	JMS,
	MQEXT,
	MQPS,
	USR,
	FOLDER_COUNT,
};

static const char folder_names[FOLDER_COUNT][8] = { "mcd", "jms", "mqext", "mqps", "usr" };

static const struct {
	enum qd_property_type type;
	char name[8];
} types[] = {
	{ QD_TYPE_BOOLEAN, "boolean" }, { QD_TYPE_BYTES, "bin.hex" }, { QD_TYPE_INT8, "i1" },
	{ QD_TYPE_INT16, "i2" },        { QD_TYPE_INT32, "i4" },      { QD_TYPE_INT64, "i8" },
	{ QD_TYPE_INT64, "int" },       { QD_TYPE_FLOAT32, "r4" },    { QD_TYPE_FLOAT64, "r8" },
	{ QD_TYPE_STRING, "string" },
};

static const struct {
	char character;
	char entity[7];
} entities[] = {
	{ '<', "&lt;" }, { '>', "&gt;" }, { '&', "&amp;" }, { '"', "&quot;" }, { '\'', "&apos;" },
};

static size_t name_length(const char *text)
{
	size_t length = 0;

	while ((uint8_t)text[length] > ' ' && !strchr("<>&/\"'=", text[length]))
		length++;
	return length;
}

static enum folder folder_of(const char *name)
{
	for (enum folder folder = 0; folder < MQPS; folder++) {
		size_t length = strlen(folder_names[folder]);

		if (strncmp(name, folder_names[folder], length) == 0 && name[length] == '.' &&
		    name[length + 1] != '\0')
			return folder;
	}
	return strcmp(name, QD_RETAINED_PROPERTY) == 0 ? MQPS : USR;
}

bool qd_property_is_of_jms(const char *name)
{
	return folder_of(name) < MQPS;
}

/* ---- Writing ---- */

static void add_escaped(struct qd_bytes text, struct qd_buffer *out)
{
	for (size_t i = 0; i < text.length; i++) {
		char character = ((const char *)text.data)[i];
		size_t row = 0;

		while (row < QD_COUNT_OF(entities) && entities[row].character != character)
			row++;
		if (row < QD_COUNT_OF(entities))
			qd_buffer_add_text(out, entities[row].entity);
		else
			qd_buffer_add_byte(out, (uint8_t)character);
	}
}

static void add_property(const struct qd_property *property, struct qd_buffer *out)
{
	enum qd_property_type type = property->type;
	size_t row = 0;

	while (row < QD_COUNT_OF(types) && types[row].type != type)
		row++;
	qd_buffer_printf(out, "<%s", property->name);
	if (row == QD_COUNT_OF(types))
		qd_buffer_add_text(out, " xsi:nil=\"true\"");
	else if (type != QD_TYPE_STRING)
		qd_buffer_printf(out, " dt=\"%s\"", types[row].name);
	qd_buffer_add_byte(out, '>');
	if (type == QD_TYPE_STRING)
		add_escaped(property->bytes, out);
	else if (type == QD_TYPE_FLOAT32 || type == QD_TYPE_FLOAT64)
		qd_buffer_printf(out, "%.17g", property->real);
	else if (type != QD_TYPE_BYTES && type != QD_TYPE_NULL)
		qd_buffer_printf(out, "%lld", (long long)property->integer);
	else if (type == QD_TYPE_BYTES)
		qd_hex_encode_upper(out, property->bytes);
	qd_buffer_printf(out, "</%s>", property->name);
}

static int add_element(const char *name, struct qd_property property, struct qd_buffer *out,
                       struct qd_error *error)
{
	if (name_length(name) != strlen(name) ||
	    (property.type == QD_TYPE_STRING && property.bytes.length > 0 &&
	     memchr(property.bytes.data, '\0', property.bytes.length)))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "an MQRFH2 cannot hold its property '%.64s'; use -f jsonl",
		               property.name);
	property.name = name;
	add_property(&property, out);
	return 0;
}

static int add_elements(enum folder folder, const struct qd_descriptor *descriptor,
                        struct qd_buffer *out, struct qd_error *error)
{
	struct qd_property topic = { .name = TOPIC_ELEMENT, .type = QD_TYPE_STRING };
	int rc = 0;

	if (folder == MQPS && descriptor->topic) {
		topic.bytes = qd_bytes_of(descriptor->topic);
		add_property(&topic, out);
	}
	for (size_t i = 0; rc == 0 && i < descriptor->property_count; i++) {
		const char *name = descriptor->properties[i].name;

		if (folder_of(name) != folder)
			continue;
		if (folder == MQPS)
			name = RETAINED_ELEMENT;
		else if (folder != USR)
			name += strlen(folder_names[folder]) + 1;
		rc = add_element(name, descriptor->properties[i], out, error);
	}
	return rc;
}

/* One that would be empty is left out. */
static int add_folder(enum folder folder, const struct qd_descriptor *descriptor,
                      struct qd_buffer *out, struct qd_error *error)
{
	size_t start = out->length;
	size_t elements_start;
	int rc;

	qd_buffer_add_le32(out, 0);
	qd_buffer_printf(out, "<%s>", folder_names[folder]);
	elements_start = out->length;
	rc = add_elements(folder, descriptor, out, error);
	if (rc != 0 || out->length == elements_start) {
		out->length = start;
		return rc;
	}
	qd_buffer_printf(out, "</%s>", folder_names[folder]);
	while (!out->failed && (out->length - start) % FOLDER_ALIGNMENT != 0)
		qd_buffer_add_byte(out, ' ');
	if (!out->failed)
		qd_put_le32(out->data + start, (uint32_t)(out->length - start - sizeof(uint32_t)));
	return 0;
}

int qd_rfh2_write(const struct qd_descriptor *descriptor, struct qd_buffer *out,
                  struct qd_error *error)
{
	int rc = 0;

	for (enum folder folder = 0; rc == 0 && folder < FOLDER_COUNT; folder++)
		rc = add_folder(folder, descriptor, out, error);
	return rc == 0 && out->failed ? qd_fail_memory(error) : rc;
}

/* ---- Reading, over a copy of the text ---- */

static bool skip(char **at, const char *text)
{
	size_t length = strlen(text);

	if (strncmp(*at, text, length) != 0)
		return false;
	*at += length;
	return true;
}

static bool skip_attribute(char **at, const char *name, const char *value)
{
	char *next = *at;
	const char *quote;

	if (!skip(&next, " ") || !skip(&next, name) || !skip(&next, "="))
		return false;
	quote = *next == '"' ? "\"" : "'";
	if (!skip(&next, quote) || !skip(&next, value) || !skip(&next, quote))
		return false;
	*at = next;
	return true;
}

static bool unescape(char *text)
{
	char *to = text;

	while (*text != '\0') {
		size_t row = 0;

		if (*text != '&') {
			*to++ = *text++;
			continue;
		}
		while (row < QD_COUNT_OF(entities) && !skip(&text, entities[row].entity))
			row++;
		if (row == QD_COUNT_OF(entities))
			return false;
		*to++ = entities[row].character;
	}
	*to = '\0';
	return true;
}

/* The two bytes before the value are the end of its tag, and are free to be written on. */
static bool read_value(char *value, struct qd_property *property)
{
	struct qd_error ignored;

	if (property->type == QD_TYPE_NULL)
		return value[0] == '\0';
	if (property->type == QD_TYPE_BOOLEAN && strlen(value) == 1 && strchr("01", value[0])) {
		property->integer = value[0] == '1';
		return true;
	}
	if (property->type == QD_TYPE_BYTES) {
		*--value = 'x';
		*--value = '0';
	}
	if (property->type != QD_TYPE_STRING)
		return qd_property_value_parse(value, property, &ignored) == 0;
	if (!unescape(value))
		return false;
	property->bytes = qd_bytes_of(value);
	return true;
}

static bool read_element(char **at, struct qd_property *property)
{
	char *name = *at + 1;
	char *name_end;
	char *value;
	char *end;

	if (**at != '<')
		return false;
	name_end = name + name_length(name);
	value = name_end;
	*property = (struct qd_property){ .name = name, .type = QD_TYPE_STRING };
	for (size_t i = 0; i < QD_COUNT_OF(types); i++)
		if (skip_attribute(&value, "dt", types[i].name))
			property->type = types[i].type;
	if (skip_attribute(&value, "xsi:nil", "true"))
		property->type = QD_TYPE_NULL;
	value += strspn(value, " ");
	if (!skip(&value, ">"))
		return false;
	*name_end = '\0';
	end = value + strcspn(value, "<");
	*at = end;
	if (!skip(at, "</") || !skip(at, name) || !skip(at, ">"))
		return false;
	*end = '\0';
	return read_value(value, property);
}

static bool skip_tag(char **at, const char *opening, enum folder folder)
{
	char *next = *at;

	if (!skip(&next, opening) || !skip(&next, folder_names[folder]) || !skip(&next, ">"))
		return false;
	*at = next;
	return true;
}

static bool keep_element(struct qd_rfh2_reader *reader, enum folder folder,
                         struct qd_property property, struct qd_descriptor *descriptor)
{
	const char *element = property.name;

	if (folder == MQPS && strcmp(element, TOPIC_ELEMENT) == 0) {
		descriptor->topic = property.bytes.data;
		return property.type == QD_TYPE_STRING;
	}
	if (folder == MQPS) {
		property.name = QD_RETAINED_PROPERTY;
	} else if (folder != USR) {
		property.name = (char *)reader->names.data + reader->names.length;
		qd_buffer_add_text(&reader->names, folder_names[folder]);
		qd_buffer_add_byte(&reader->names, '.');
		qd_buffer_add(&reader->names, element, strlen(element) + 1);
	}
	qd_buffer_add(&reader->properties, &property, sizeof(property));
	return folder == MQPS ? strcmp(element, RETAINED_ELEMENT) == 0 : element[0] != '\0';
}

static bool read_folder(struct qd_rfh2_reader *reader, char *at, struct qd_descriptor *descriptor)
{
	struct qd_property property;
	enum folder folder = 0;

	while (folder < FOLDER_COUNT && !skip_tag(&at, "<", folder))
		folder++;
	while (folder < FOLDER_COUNT && !skip_tag(&at, "</", folder))
		if (!read_element(&at, &property) ||
		    !keep_element(reader, folder, property, descriptor))
			return false;
	return at[strspn(at, " ")] == '\0';
}

static void point_at_properties(struct qd_rfh2_reader *reader, struct qd_descriptor *descriptor)
{
	descriptor->properties = QD_ITEMS(&reader->properties, struct qd_property);
	descriptor->property_count = QD_ITEM_COUNT(&reader->properties, struct qd_property);
}

int qd_rfh2_read(struct qd_rfh2_reader *reader, struct qd_bytes folders, bool is_big_endian,
                 struct qd_descriptor *descriptor, struct qd_error *error)
{
	struct qd_scanner scanner = qd_scanner_of(folders.data, folders.length);
	const struct qd_descriptor given = *descriptor;
	bool is_good = folders.length <= FOLDERS_MAX;

	qd_buffer_clear(&reader->text);
	qd_buffer_clear(&reader->names);
	qd_buffer_clear(&reader->properties);
	qd_buffer_clear(&reader->scratch);
	/* Neither moves: a folder's NUL is shorter than its length, and a name than two tags. */
	if (is_good && (!qd_buffer_reserve(&reader->text, folders.length + 1) ||
	                !qd_buffer_reserve(&reader->names, 2 * folders.length + 1)))
		return qd_fail_memory(error);
	while (is_good && scanner.left > 0) {
		uint32_t length = qd_scan_le32(&scanner);
		struct qd_bytes folder =
			qd_scan_bytes(&scanner, is_big_endian ? __builtin_bswap32(length) : length);
		char *text = qd_buffer_extend(&reader->text, folder.length + 1);

		if (!text)
			return qd_fail_memory(error);
		memcpy(text, folder.data, folder.length);
		text[folder.length] = '\0';
		is_good = !scanner.failed && read_folder(reader, text, descriptor);
	}
	if (!is_good)
		return qd_fail(error, QD_RC_BAD_DATA, "an MQRFH2 holds more than properties");
	for (size_t i = 0; i < given.property_count; i++) {
		point_at_properties(reader, descriptor);
		if (!qd_property_find(descriptor, given.properties[i].name))
			qd_buffer_add(&reader->properties, &given.properties[i],
			              sizeof(given.properties[i]));
	}
	if (reader->properties.failed)
		return qd_fail_memory(error);
	point_at_properties(reader, descriptor);
	return qd_properties_encode(descriptor, &reader->scratch, error); /* as a put would */
}

void qd_rfh2_reader_free(struct qd_rfh2_reader *reader)
{
	qd_buffer_free(&reader->text);
	qd_buffer_free(&reader->names);
	qd_buffer_free(&reader->properties);
	qd_buffer_free(&reader->scratch);
}
