/* property.c - name the types of properties, and read their values. */
#include "format/property.h"

#include "base/bytes.h"
#include "format/id.h"
#include "format/number.h"

#include <math.h>
#include <strings.h>

static const struct type {
	char name[8];
	enum qd_property_type type;
	int64_t highest; /* of an integer */
} types[] = {
	{ "string", QD_TYPE_STRING, 0 },       { "boolean", QD_TYPE_BOOLEAN, 0 },
	{ "int8", QD_TYPE_INT8, INT8_MAX },    { "int16", QD_TYPE_INT16, INT16_MAX },
	{ "int32", QD_TYPE_INT32, INT32_MAX }, { "int64", QD_TYPE_INT64, INT64_MAX },
	{ "float32", QD_TYPE_FLOAT32, 0 },     { "float64", QD_TYPE_FLOAT64, 0 },
	{ "bytes", QD_TYPE_BYTES, 0 },         { "null", QD_TYPE_NULL, 0 },
};

static const struct type *find(enum qd_property_type type)
{
	const struct type *row = types;

	while (row->type != type && row->type != QD_TYPE_NULL)
		row++;
	return row;
}

const char *qd_property_type_name(enum qd_property_type type)
{
	return find(type)->name;
}

int qd_property_type_parse(const char *name, enum qd_property_type *type, struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(types); i++) {
		if (strcasecmp(name, types[i].name) == 0) {
			*type = types[i].type;
			return 0;
		}
	}
	qd_error_set(error, QD_RC_BAD_DATA, "there is no type '%.64s'; there are", name);
	for (size_t i = 0; i < QD_COUNT_OF(types); i++)
		qd_error_append(error, "%s %s", i > 0 ? "," : "", types[i].name);
	return QD_RC_BAD_DATA;
}

static bool parse_value(const char *text, struct qd_property *property)
{
	int64_t highest = find(property->type)->highest;

	switch (property->type) {
	case QD_TYPE_STRING:
		property->bytes = qd_bytes_of(text);
		return true;
	case QD_TYPE_NULL:
		return text[0] == '\0';
	case QD_TYPE_BOOLEAN:
		property->integer = strcasecmp(text, "true") == 0;
		return property->integer || strcasecmp(text, "false") == 0;
	case QD_TYPE_FLOAT32:
		/* What rounds to the largest float may be a little above it. */
		if (!qd_real_parse(text, &property->real) ||
		    (isfinite(property->real) && !isfinite((float)property->real)))
			return false;
		property->real = (float)property->real;
		return true;
	case QD_TYPE_FLOAT64:
		return qd_real_parse(text, &property->real);
	default:
		return qd_integer_parse(text, &property->integer) && property->integer <= highest &&
		       property->integer >= -highest - 1;
	}
}

int qd_property_value_parse(char *text, struct qd_property *property, struct qd_error *error)
{
	if (property->type == QD_TYPE_BYTES) {
		size_t digits = strlen(text) - QD_MIN(strlen(text), strlen("0x"));

		property->bytes = (struct qd_bytes){ text, digits / 2 };
		if (qd_hex_parse(qd_bytes_of(text), (uint8_t *)text, digits / 2, error) != 0)
			return qd_fail(error, QD_RC_BAD_DATA,
			               "'%.64s' is not 0x and pairs of hex digits", text);
		return 0;
	}
	if (parse_value(text, property))
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA, "'%.64s' is not a value of the type %s", text,
	               qd_property_type_name(property->type));
}
