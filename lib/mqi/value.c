/* value.c - a property's value: from a program's memory and back, and from one type to another. */
#include "mqi/message.h"

#include "format/escape.h"
#include "format/property.h"

#include <inttypes.h>
#include <limits.h>

/* Of a type that has one width; else 0. */
static size_t width_of(MQLONG type)
{
	switch (type) {
	case MQTYPE_INT8:
		return sizeof(MQINT8);
	case MQTYPE_INT16:
		return sizeof(MQINT16);
	case MQTYPE_BOOLEAN:
	case MQTYPE_INT32:
	case MQTYPE_FLOAT32:
		return sizeof(MQINT32);
	case MQTYPE_INT64:
	case MQTYPE_FLOAT64:
		return sizeof(MQINT64);
	default:
		return 0;
	}
}

static bool is_integer(MQLONG type)
{
	return type == MQTYPE_INT8 || type == MQTYPE_INT16 || type == MQTYPE_INT32 ||
	       type == MQTYPE_INT64;
}

static bool is_float(MQLONG type)
{
	return type == MQTYPE_FLOAT32 || type == MQTYPE_FLOAT64;
}

static int check_type(MQLONG type, struct qd_error *error)
{
	if (width_of(type) > 0 || type == MQTYPE_STRING || type == MQTYPE_BYTE_STRING ||
	    type == MQTYPE_NULL)
		return 0;
	return qd_fail(error, MQRC_PROPERTY_TYPE_ERROR, "there is no type of property %d", type);
}

/* Which of a number's bytes, from the lowest, is at that index. */
static size_t shift_at(struct mqi_value form, size_t index)
{
	bool is_big_endian = is_float(form.type)
	                             ? (form.encoding & MQENC_FLOAT_MASK) == MQENC_FLOAT_IEEE_NORMAL
	                             : (form.encoding & MQENC_INTEGER_MASK) == MQENC_INTEGER_NORMAL;

	return CHAR_BIT * (is_big_endian ? width_of(form.type) - 1 - index : index);
}

/* ---- Reading ---- */

static void read_number(struct mqi_value form, const uint8_t *data, struct qd_property *property)
{
	size_t width = width_of(form.type);
	uint64_t sign = (uint64_t)1 << (CHAR_BIT * width - 1);
	uint64_t bits = 0;
	uint32_t low;
	float single;

	for (size_t i = 0; i < width; i++)
		bits |= (uint64_t)data[i] << shift_at(form, i);
	low = (uint32_t)bits;
	memcpy(&single, &low, sizeof(single));
	if (form.type == MQTYPE_FLOAT64)
		memcpy(&property->real, &bits, sizeof(bits));
	else if (form.type == MQTYPE_FLOAT32)
		property->real = single;
	else
		property->integer =
			form.type == MQTYPE_BOOLEAN ? bits != 0 : (int64_t)((bits ^ sign) - sign);
}

static int read_text(MQLONG ccsid, struct qd_buffer *scratch, struct qd_property *property,
                     struct qd_error *error)
{
	struct qd_converter converter = { 0 };
	int rc = qd_convert(&converter, ccsid, QD_CCSID_UTF8, property->bytes, scratch, error);

	qd_converter_close(&converter);
	property->bytes = qd_buffer_bytes(scratch);
	return rc;
}

int mqi_value_read(struct mqi_value form, MQLONG length, const void *data,
                   struct qd_buffer *scratch, struct qd_property *property, struct qd_error *error)
{
	size_t width = width_of(form.type);
	int rc = check_type(form.type, error);

	if (rc == 0 && form.type == MQTYPE_STRING && length == MQVL_NULL_TERMINATED)
		length = data ? (MQLONG)strnlen(data, QD_PROPERTIES_MAX + 1) : 1;
	if (rc == 0)
		rc = mqi_check_buffer(length, data, error);
	if (rc != 0)
		return rc;
	if ((width > 0 || form.type == MQTYPE_NULL) && (size_t)length != width)
		return qd_fail(error, MQRC_BUFFER_LENGTH_ERROR,
		               "a value of that type has %zu bytes, not %d", width, length);
	if (length > QD_PROPERTIES_MAX)
		return qd_fail(error, MQRC_PROPERTIES_TOO_BIG, "a value has at most %d bytes",
		               QD_PROPERTIES_MAX);
	property->type = (enum qd_property_type)form.type;
	if (width > 0)
		read_number(form, data, property);
	else
		property->bytes = (struct qd_bytes){ data, (size_t)length };
	if (form.type != MQTYPE_STRING || mqi_is_own_ccsid(form.ccsid))
		return 0;
	return read_text(form.ccsid, scratch, property, error);
}

/* ---- Changing the type ---- */

static void spell(struct qd_property *property, struct qd_buffer *text)
{
	if (property->type == QD_TYPE_BOOLEAN)
		qd_buffer_add_text(text, property->integer ? "TRUE" : "FALSE");
	else if (property->type == QD_TYPE_FLOAT32)
		qd_buffer_printf(text, "%.9g", property->real);
	else if (property->type == QD_TYPE_FLOAT64)
		qd_buffer_printf(text, "%.17g", property->real);
	else if (property->type != QD_TYPE_BYTES)
		qd_buffer_printf(text, "%" PRId64, property->integer);
	qd_hex_encode_upper(text, property->bytes);
	property->bytes = qd_buffer_bytes(text);
}

static int parse(struct qd_property *property, MQLONG type, struct qd_buffer *text,
                 struct qd_error *error)
{
	struct qd_bytes given = property->bytes;

	if (type == MQTYPE_BYTE_STRING)
		qd_buffer_add_text(text, "0x");
	if (type == MQTYPE_BOOLEAN && qd_bytes_equal(given, qd_bytes_of("1")))
		given = qd_bytes_of("true");
	else if (type == MQTYPE_BOOLEAN && qd_bytes_equal(given, qd_bytes_of("0")))
		given = qd_bytes_of("false");
	qd_buffer_add(text, given.data, given.length);
	(void)qd_buffer_text(text);
	if (text->failed)
		return qd_fail_memory(error);
	*property =
		(struct qd_property){ .name = property->name, .type = (enum qd_property_type)type };
	if (qd_property_value_parse((char *)text->data, property, error) == 0)
		return 0;
	return MQRC_PROP_NUMBER_FORMAT_ERROR;
}

static bool widens(MQLONG from, MQLONG to)
{
	if (from == MQTYPE_BOOLEAN)
		return is_integer(to);
	return width_of(from) <= width_of(to) &&
	       ((is_integer(from) && is_integer(to)) || (is_float(from) && is_float(to)));
}

int mqi_value_retype(struct qd_property *property, MQLONG type, struct qd_buffer *scratch,
                     struct qd_error *error)
{
	MQLONG from = (MQLONG)property->type;

	if (type == MQTYPE_AS_SET || type == from)
		return 0;
	if (check_type(type, error) != 0)
		return MQRC_PROPERTY_TYPE_ERROR;
	if (from == MQTYPE_STRING && type != MQTYPE_NULL)
		return parse(property, type, scratch, error);
	if (type == MQTYPE_STRING && from != MQTYPE_NULL)
		spell(property, scratch);
	else if (!widens(from, type))
		return qd_fail(error, MQRC_PROP_CONV_NOT_SUPPORTED,
		               "a property of type %d cannot be given as one of type %d", from,
		               type);
	property->type = (enum qd_property_type)type;
	return scratch->failed ? qd_fail_memory(error) : 0;
}

/* ---- Writing ---- */

static void write_number(const struct qd_property *property, struct mqi_value form,
                         struct qd_buffer *out)
{
	uint64_t bits = (uint64_t)property->integer;

	if (form.type == MQTYPE_FLOAT64) {
		memcpy(&bits, &property->real, sizeof(bits));
	} else if (form.type == MQTYPE_FLOAT32) {
		float single = (float)property->real;
		uint32_t low;

		memcpy(&low, &single, sizeof(low));
		bits = low;
	}
	for (size_t i = 0; i < width_of(form.type); i++)
		qd_buffer_add_byte(out, (uint8_t)(bits >> shift_at(form, i)));
}

int mqi_value_write(const struct qd_property *property, struct mqi_value *form,
                    struct qd_buffer *out, struct qd_error *error)
{
	struct qd_converter converter = { 0 };
	bool converts = property->type == QD_TYPE_STRING && !mqi_is_own_ccsid(form->ccsid);
	int rc = 0;

	form->type = (MQLONG)property->type;
	if (converts)
		rc = qd_convert(&converter, QD_CCSID_UTF8, form->ccsid, property->bytes, out,
		                error);
	qd_converter_close(&converter);
	if (!converts || rc != 0) {
		form->ccsid = QD_CCSID_UTF8;
		qd_buffer_add(out, property->bytes.data, property->bytes.length);
	}
	write_number(property, *form, out);
	if (out->failed)
		return qd_fail_memory(error);
	return rc != 0 ? MQRC_PROP_VALUE_NOT_CONVERTED : 0;
}
