/*
 * pcf.c - write and read MQ's programmable command format.
 *
 * Every structure starts with its type and its length, which is a multiple of four.  A reader
 * steps by that length, and trusts no count that the length does not cover.
 */
#include "format/pcf.h"

#define WORD_BYTES sizeof(uint32_t)
#define COUNT_OFFSET (QD_PCF_HEADER_BYTES - WORD_BYTES)
#define LEAD_WORDS 3 /* the type, the length and the parameter's number */
#define CCSID_OF_MESSAGE 0

/* Empty strings take no room, so nothing else bounds how many a list may claim. */
#define EMPTY_STRINGS_MAX 256

/* ---- Writing ---- */

void qd_pcf_start(struct qd_buffer *out, const struct qd_pcf_header *header)
{
	const int32_t words[] = {
		header->type,       QD_PCF_HEADER_BYTES, header->version,
		header->command,    header->sequence,    header->is_last,
		header->completion, header->reason,      0,
	};

	for (size_t i = 0; i < QD_COUNT_OF(words); i++)
		qd_buffer_add_le32(out, (uint32_t)words[i]);
}

static size_t start_parameter(struct qd_buffer *out, enum qd_pcf_type type, int32_t id)
{
	size_t start = out->length;

	qd_buffer_add_le32(out, type);
	qd_buffer_add_le32(out, 0);
	qd_buffer_add_le32(out, (uint32_t)id);
	return start;
}

static void end_parameter(struct qd_buffer *out, size_t start)
{
	while (!out->failed && out->length % WORD_BYTES != 0)
		qd_buffer_add_byte(out, 0);
	if (out->failed)
		return;
	qd_put_le32(out->data + start + WORD_BYTES, (uint32_t)(out->length - start));
	qd_put_le32(out->data + COUNT_OFFSET, qd_get_le32(out->data + COUNT_OFFSET) + 1);
}

void qd_pcf_add_integer(struct qd_buffer *out, int32_t id, int32_t value)
{
	size_t start = start_parameter(out, QD_PCF_INTEGER, id);

	qd_buffer_add_le32(out, (uint32_t)value);
	end_parameter(out, start);
}

void qd_pcf_add_integers(struct qd_buffer *out, int32_t id, const int32_t *values, size_t count)
{
	size_t start = start_parameter(out, QD_PCF_INTEGER_LIST, id);

	qd_buffer_add_le32(out, (uint32_t)count);
	for (size_t i = 0; i < count; i++)
		qd_buffer_add_le32(out, (uint32_t)values[i]);
	end_parameter(out, start);
}

/* The width, and then each text in that many bytes. */
static void add_padded(struct qd_buffer *out, const struct qd_bytes *texts, size_t count,
                       size_t width)
{
	for (size_t i = 0; i < count; i++)
		width = QD_MAX(width, texts[i].length);
	qd_buffer_add_le32(out, (uint32_t)width);
	for (size_t i = 0; i < count; i++) {
		size_t missing = width - texts[i].length;
		void *blanks;

		qd_buffer_add(out, texts[i].data, texts[i].length);
		blanks = qd_buffer_extend(out, missing);
		if (blanks)
			memset(blanks, ' ', missing);
	}
}

void qd_pcf_add_string(struct qd_buffer *out, int32_t id, const char *text, size_t width)
{
	const struct qd_bytes bytes = qd_bytes_of(text);
	size_t start = start_parameter(out, QD_PCF_STRING, id);

	qd_buffer_add_le32(out, CCSID_OF_MESSAGE);
	add_padded(out, &bytes, 1, width);
	end_parameter(out, start);
}

void qd_pcf_add_strings(struct qd_buffer *out, int32_t id, const struct qd_bytes *texts,
                        size_t count, size_t width)
{
	size_t start = start_parameter(out, QD_PCF_STRING_LIST, id);

	qd_buffer_add_le32(out, CCSID_OF_MESSAGE);
	qd_buffer_add_le32(out, (uint32_t)count);
	add_padded(out, texts, count, width);
	end_parameter(out, start);
}

/* ---- Reading ---- */

static uint32_t scan_word(struct qd_pcf_reader *reader)
{
	uint32_t word = qd_scan_le32(&reader->input);

	return reader->is_big_endian ? __builtin_bswap32(word) : word;
}

int qd_pcf_read_header(struct qd_pcf_reader *reader, struct qd_bytes message,
                       struct qd_pcf_header *header, struct qd_error *error)
{
	uint32_t length;

	if (message.length < QD_PCF_HEADER_BYTES)
		return qd_fail(error, QD_RC_BAD_DATA, "its body is too short for a PCF header");
	reader->input = qd_scanner_of(message.data, message.length);
	reader->is_big_endian = qd_get_le32(reader->input.at + WORD_BYTES) != QD_PCF_HEADER_BYTES;
	header->type = (int32_t)scan_word(reader);
	length = scan_word(reader);
	header->version = (int32_t)scan_word(reader);
	header->command = (int32_t)scan_word(reader);
	header->sequence = (int32_t)scan_word(reader);
	header->is_last = scan_word(reader) != 0;
	header->completion = (int32_t)scan_word(reader);
	header->reason = (int32_t)scan_word(reader);
	header->parameter_count = scan_word(reader);
	if (length != QD_PCF_HEADER_BYTES)
		return qd_fail(error, QD_RC_BAD_DATA, "its body does not start with a PCF header");
	return 0;
}

/* Reads the fields that lie between a parameter's number and its values. */
static void scan_shape(struct qd_pcf_reader *rest, struct qd_pcf_parameter *parameter)
{
	switch (parameter->type) {
	case QD_PCF_INTEGER:
		parameter->width = sizeof(int32_t);
		break;
	case QD_PCF_INTEGER_LIST:
		parameter->count = scan_word(rest);
		parameter->width = sizeof(int32_t);
		break;
	case QD_PCF_INTEGER64:
		(void)scan_word(rest); /* reserved */
		parameter->width = sizeof(int64_t);
		break;
	case QD_PCF_INTEGER64_LIST:
		parameter->count = scan_word(rest);
		parameter->width = sizeof(int64_t);
		break;
	case QD_PCF_STRING:
	case QD_PCF_STRING_LIST:
		parameter->ccsid = (int32_t)scan_word(rest);
		if (parameter->type == QD_PCF_STRING_LIST)
			parameter->count = scan_word(rest);
		parameter->width = scan_word(rest);
		rest->input.failed |= parameter->width == 0 && parameter->count > EMPTY_STRINGS_MAX;
		break;
	case QD_PCF_BYTES:
		parameter->width = scan_word(rest);
		break;
	case QD_PCF_GROUP:
		parameter->count = scan_word(rest);
		break;
	default:
		parameter->width = rest->input.left;
	}
}

int qd_pcf_read(struct qd_pcf_reader *reader, struct qd_pcf_parameter *parameter,
                struct qd_error *error)
{
	struct qd_pcf_reader rest = *reader;
	struct qd_bytes bytes;
	uint32_t length;

	*parameter = (struct qd_pcf_parameter){ .count = 1, .is_big_endian = rest.is_big_endian };
	parameter->type = (int32_t)scan_word(reader);
	length = scan_word(reader);
	parameter->id = (int32_t)scan_word(reader);
	if (reader->input.failed)
		return qd_fail(error, QD_RC_BAD_DATA, "its body ends before its last parameter");
	bytes = qd_scan_bytes(&reader->input, (uint64_t)length - LEAD_WORDS * WORD_BYTES);
	rest.input = qd_scanner_of(bytes.data, bytes.length);
	scan_shape(&rest, parameter);
	parameter->values =
		qd_scan_bytes(&rest.input, (uint64_t)parameter->count * parameter->width).data;
	if (reader->input.failed || rest.input.failed)
		return qd_fail(error, QD_RC_BAD_DATA, "its parameter %d has a wrong length",
		               parameter->id);
	return 0;
}

int64_t qd_pcf_integer_at(const struct qd_pcf_parameter *parameter, size_t index)
{
	const uint8_t *at = parameter->values + index * parameter->width;

	if (parameter->width == sizeof(int64_t))
		return (int64_t)(parameter->is_big_endian ? __builtin_bswap64(qd_get_le64(at))
		                                          : qd_get_le64(at));
	return (int32_t)(parameter->is_big_endian ? __builtin_bswap32(qd_get_le32(at))
	                                          : qd_get_le32(at));
}

struct qd_bytes qd_pcf_bytes_at(const struct qd_pcf_parameter *parameter, size_t index)
{
	return (struct qd_bytes){ parameter->values + index * parameter->width, parameter->width };
}
