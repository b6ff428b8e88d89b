/*
 * mq_convert.c - convert a message's data to another code page and byte order, as MQGET does.
 *
 * V1  Data is a chain of parts, each described by the one before and the first by the descriptor.
 * V2  A part is converted whole or not at all, and only then is its description changed.
 * V3  A structure keeps its length, so its text must fit its fields in the new code page too.
 */
#include "format/mq_convert.h"

#include "format/descriptor.h"
#include "format/pcf.h"
#include "format/trigger.h"

#define WORD_BYTES sizeof(uint32_t)
#define ID_AND_VERSION_BYTES (2 * WORD_BYTES)
#define FORMAT_BYTES 8
#define PCF_CCSID_OFFSET (3 * WORD_BYTES)
#define NO_HEADER SIZE_MAX

/* What follows a structure's id and version. */
struct stretch {
	enum {
		END,
		WORDS,
		TEXT,
		OCTETS,
		CONTENT, /* the encoding, code page and format of the next part */
		FOLDERS, /* of an MQRFH2, which keep a code page of their own */
	} kind;
	uint16_t bytes;
};

/* clang-format off */
static const struct layout {
	char format[FORMAT_BYTES + 1];
	struct stretch stretches[20];
} layouts[] = {
	{ "MQDEAD", { { WORDS, 4 }, { TEXT, 48 }, { TEXT, 48 }, { CONTENT, 0 }, { WORDS, 4 },
	              { TEXT, 28 }, { TEXT, 16 } } },
	{ "MQXMIT", { { TEXT, 48 }, { TEXT, 48 }, { TEXT, 4 }, { WORDS, 20 }, { CONTENT, 0 },
	              { WORDS, 8 }, { OCTETS, 48 }, { WORDS, 4 }, { TEXT, 48 }, { TEXT, 48 },
	              { TEXT, 12 }, { OCTETS, 32 }, { TEXT, 32 }, { WORDS, 4 }, { TEXT, 28 },
	              { TEXT, 16 }, { TEXT, 4 } } },
	{ "MQHMDE", { { WORDS, 4 }, { CONTENT, 0 }, { WORDS, 4 }, { OCTETS, 24 }, { WORDS, 16 } } },
	{ "MQHRF2", { { WORDS, 4 }, { CONTENT, 0 }, { WORDS, 8 }, { FOLDERS, 0 } } },
	{ QD_TRIGGER_FORMAT, { { TEXT, 48 }, { TEXT, 48 }, { TEXT, 64 }, { WORDS, 4 },
	                       { TEXT, 256 }, { TEXT, 128 }, { TEXT, 128 } } },
};
/* clang-format on */

/* V1 */
struct description {
	char format[FORMAT_BYTES + 1];
	struct qd_representation is;
	size_t offset; /* of its encoding in the output, or NO_HEADER */
};

struct conversion {
	struct qd_converter *converter;
	struct qd_representation target;
	struct qd_scanner in;
	struct qd_buffer *out;
	struct description part;
	struct description next;
	bool has_next;
	bool only_reorders;
	bool is_big_endian; /* the part */
};

/* ---- Fields ---- */

static bool writes_big_endian(const struct conversion *conversion)
{
	return (conversion->target.encoding & QD_ENCODING_INTEGER_MASK) == QD_ENCODING_BIG_ENDIAN;
}

static uint32_t reversed_if(bool reverses, uint32_t word)
{
	return reverses ? __builtin_bswap32(word) : word;
}

static uint32_t copy_word(struct conversion *conversion)
{
	uint32_t word = reversed_if(conversion->is_big_endian, qd_scan_le32(&conversion->in));

	qd_buffer_add_le32(conversion->out, reversed_if(writes_big_endian(conversion), word));
	return word;
}

static void copy_words(struct conversion *conversion, size_t bytes)
{
	for (size_t i = 0; i < bytes / WORD_BYTES; i++)
		(void)copy_word(conversion);
}

static void copy_octets(struct conversion *conversion, size_t bytes)
{
	struct qd_bytes octets = qd_scan_bytes(&conversion->in, bytes);

	qd_buffer_add(conversion->out, octets.data, octets.length);
}

static void replace_word(const struct conversion *conversion, size_t offset, int32_t word)
{
	if (!conversion->out->failed)
		qd_put_le32(conversion->out->data + offset,
		            reversed_if(writes_big_endian(conversion), (uint32_t)word));
}

/* V3.  A blank is converted after the text, to learn what to trim or pad with. */
static int copy_text(struct conversion *conversion, int32_t ccsid, size_t width,
                     struct qd_error *error)
{
	struct qd_bytes text = qd_scan_bytes(&conversion->in, width);
	int32_t target = conversion->target.ccsid;
	struct qd_buffer *out = conversion->out;
	struct qd_converter blanks = { 0 };
	size_t end = out->length + text.length;
	size_t text_end;
	uint8_t blank;
	int rc;

	if (ccsid == target) {
		qd_buffer_add(out, text.data, text.length);
		return 0;
	}
	rc = qd_convert(conversion->converter, ccsid, target, text, out, error);
	text_end = out->length;
	if (rc != 0 || text_end == end)
		return rc;
	rc = qd_convert(&blanks, QD_CCSID_UTF8, target, qd_bytes_of(" "), out, error);
	qd_converter_close(&blanks);
	if (rc != 0)
		return rc;
	if (out->length != text_end + 1)
		return qd_fail(error, QD_RC_TARGET_CCSID_ERROR,
		               "MQ's structures cannot be written in CCSID %d", target);
	blank = out->data[text_end];
	while (out->length > end &&
	       (out->data[out->length - 1] == blank || out->data[out->length - 1] == '\0'))
		out->length--;
	while (!out->failed && out->length < end)
		qd_buffer_add_byte(out, blank);
	if (out->length > end)
		return qd_fail(error, QD_RC_CONVERTED_STRING_TOO_BIG,
		               "in CCSID %d a text is too long for its field of %zu bytes", target,
		               width);
	return 0;
}

/* ---- Structures ---- */

static int read_format(struct conversion *conversion, struct qd_error *error)
{
	struct qd_scanner ahead = conversion->in;
	struct qd_bytes field = qd_scan_bytes(&ahead, FORMAT_BYTES);
	struct qd_buffer *out = conversion->out;
	size_t start = out->length;
	int rc = qd_convert(conversion->converter, conversion->part.is.ccsid, QD_CCSID_UTF8, field,
	                    out, error);
	size_t length = QD_MIN(out->length - start, FORMAT_BYTES);

	while (length > 0 && out->data[start + length - 1] == ' ')
		length--;
	if (length > 0)
		memcpy(conversion->next.format, out->data + start, length);
	out->length = start;
	return rc;
}

/* A code page of 0 or below is inherited, which stops being true once this part is converted. */
static int copy_content(struct conversion *conversion, struct qd_error *error)
{
	struct description *next = &conversion->next;
	int rc;

	*next = (struct description){ .offset = conversion->out->length };
	next->is.encoding = (int32_t)copy_word(conversion);
	next->is.ccsid = (int32_t)copy_word(conversion);
	if (next->is.ccsid <= 0)
		next->is.ccsid = conversion->part.is.ccsid;
	replace_word(conversion, next->offset + WORD_BYTES, next->is.ccsid);
	conversion->has_next = true;
	rc = read_format(conversion, error);
	return rc != 0 ? rc : copy_text(conversion, conversion->part.is.ccsid, FORMAT_BYTES, error);
}

static void copy_folders(struct conversion *conversion, const uint8_t *header)
{
	struct qd_scanner *in = &conversion->in;
	size_t length;

	if (in->failed)
		return;
	length = reversed_if(conversion->is_big_endian, qd_get_le32(header + ID_AND_VERSION_BYTES));
	while (!in->failed && (size_t)(in->at - header) < length)
		copy_octets(conversion, copy_word(conversion));
	in->failed |= (size_t)(in->at - header) != length;
}

static int copy_structure(struct conversion *conversion, const struct layout *layout,
                          struct qd_error *error)
{
	const uint8_t *start = conversion->in.at;
	int32_t ccsid = conversion->part.is.ccsid;
	int rc = copy_text(conversion, ccsid, WORD_BYTES, error);

	/* A version is small, so it shows the byte order more surely than a description does. */
	conversion->is_big_endian = conversion->in.left > 0 && conversion->in.at[0] == 0;
	(void)copy_word(conversion);
	for (const struct stretch *stretch = layout->stretches; rc == 0 && stretch->kind != END;
	     stretch++) {
		if (stretch->kind == WORDS)
			copy_words(conversion, stretch->bytes);
		else if (stretch->kind == OCTETS)
			copy_octets(conversion, stretch->bytes);
		else if (stretch->kind == TEXT)
			rc = copy_text(conversion, ccsid, stretch->bytes, error);
		else if (stretch->kind == CONTENT)
			rc = copy_content(conversion, error);
		else
			copy_folders(conversion, start);
	}
	return rc;
}

/* ---- PCF ---- */

static void copy_long_word(struct conversion *conversion)
{
	uint64_t word = qd_scan_le64(&conversion->in);
	bool reverses = conversion->is_big_endian != writes_big_endian(conversion);

	qd_buffer_add_le64(conversion->out, reverses ? __builtin_bswap64(word) : word);
}

static int copy_values(struct conversion *conversion, const struct qd_pcf_parameter *parameter,
                       size_t start, struct qd_error *error)
{
	int32_t ccsid = parameter->ccsid > 0 ? parameter->ccsid : conversion->part.is.ccsid;
	int rc = 0;

	switch (parameter->type) {
	case QD_PCF_INTEGER:
	case QD_PCF_INTEGER_LIST:
		copy_words(conversion, parameter->count * parameter->width);
		return 0;
	case QD_PCF_INTEGER64:
	case QD_PCF_INTEGER64_LIST:
		for (uint32_t i = 0; i < parameter->count; i++)
			copy_long_word(conversion);
		return 0;
	case QD_PCF_STRING:
	case QD_PCF_STRING_LIST:
		if (parameter->ccsid > 0)
			replace_word(conversion, start + PCF_CCSID_OFFSET,
			             conversion->target.ccsid);
		for (uint32_t i = 0; rc == 0 && i < parameter->count; i++)
			rc = copy_text(conversion, ccsid, parameter->width, error);
		return rc;
	case QD_PCF_BYTES:
	case QD_PCF_GROUP:
		return 0;
	default:
		return qd_fail(error, QD_RC_NOT_CONVERTED,
		               "a PCF parameter of type %d cannot be converted", parameter->type);
	}
}

static int copy_pcf(struct conversion *conversion, struct qd_error *error)
{
	struct qd_scanner *in = &conversion->in;
	struct qd_pcf_reader reader;
	struct qd_pcf_header header;
	int rc = qd_pcf_read_header(&reader, (struct qd_bytes){ in->at, in->left }, &header, error);

	if (rc != 0)
		return rc;
	conversion->is_big_endian = reader.is_big_endian;
	copy_words(conversion, QD_PCF_HEADER_BYTES);
	for (uint64_t left = header.parameter_count; rc == 0 && left > 0; left--) {
		size_t start = conversion->out->length;
		struct qd_pcf_parameter parameter;

		rc = qd_pcf_read(&reader, &parameter, error);
		if (rc != 0)
			break;
		left += parameter.type == QD_PCF_GROUP ? parameter.count : 0;
		copy_words(conversion, (size_t)(parameter.values - in->at));
		rc = copy_values(conversion, &parameter, start, error);
		copy_octets(conversion, in->left - reader.input.left);
	}
	return rc;
}

/* ---- The chain ---- */

static bool is_pcf(const char *format)
{
	return strcmp(format, "MQEVENT") == 0 || strcmp(format, "MQADMIN") == 0 ||
	       strcmp(format, "MQPCF") == 0;
}

static const struct layout *layout_of(const char *format)
{
	for (size_t i = 0; i < QD_COUNT_OF(layouts); i++)
		if (strcmp(layouts[i].format, format) == 0)
			return &layouts[i];
	return NULL;
}

bool qd_mq_is_structured(const char *format)
{
	return layout_of(format) || is_pcf(format);
}

static int copy_structured(struct conversion *conversion, const struct layout *layout,
                           struct qd_error *error)
{
	int32_t order = conversion->target.encoding & QD_ENCODING_INTEGER_MASK;
	int rc;

	if (order != QD_ENCODING_BIG_ENDIAN && order != QD_ENCODING_LITTLE_ENDIAN)
		return qd_fail(error, QD_RC_TARGET_INTEGER_ENC_ERROR,
		               "the encoding %d names no order for integers",
		               conversion->target.encoding);
	rc = layout ? copy_structure(conversion, layout, error) : copy_pcf(conversion, error);
	if (rc == QD_RC_BAD_DATA || conversion->in.failed)
		return qd_fail(error, QD_RC_FORMAT_ERROR, "the data is not in the format %s",
		               conversion->part.format);
	return rc;
}

static int copy_part(struct conversion *conversion, struct qd_error *error)
{
	const struct description *part = &conversion->part;
	const struct layout *layout = layout_of(part->format);
	struct qd_scanner *in = &conversion->in;
	bool is_same_page = part->is.ccsid == conversion->target.ccsid;
	bool is_same = is_same_page && part->is.encoding == conversion->target.encoding;

	if (strcmp(part->format, QD_TEXT_FORMAT) == 0 && !is_same_page)
		return qd_convert(conversion->converter, part->is.ccsid, conversion->target.ccsid,
		                  qd_scan_bytes(in, in->left), conversion->out, error);
	if (strcmp(part->format, QD_TEXT_FORMAT) == 0 || (is_same && !layout))
		return 0;
	if (!layout && !is_pcf(part->format))
		return qd_fail(error, QD_RC_FORMAT_ERROR,
		               "data of the format '%s' cannot be converted", part->format);
	return copy_structured(conversion, layout, error);
}

/* V2 */
static int convert_part(struct conversion *conversion, struct qd_descriptor *descriptor,
                        struct qd_error *error)
{
	const struct qd_scanner start = conversion->in;
	size_t length = conversion->out->length;
	size_t offset = conversion->part.offset;
	int rc;

	conversion->has_next = false;
	rc = copy_part(conversion, error);
	if (rc != 0) {
		conversion->in = start;
		conversion->out->length = length;
	} else if (offset == NO_HEADER) {
		descriptor->encoding = conversion->target.encoding;
		descriptor->ccsid = conversion->target.ccsid;
	} else {
		replace_word(conversion, offset, conversion->target.encoding);
		replace_word(conversion, offset + WORD_BYTES, conversion->target.ccsid);
	}
	return rc;
}

static int convert_chain(struct conversion *conversion, struct qd_descriptor *descriptor,
                         struct qd_bytes data, struct qd_error *error)
{
	struct description *next = &conversion->next;
	int rc = 0;

	conversion->in = qd_scanner_of(data.data, data.length);
	conversion->has_next = true;
	*next = (struct description){ .is = { descriptor->encoding, descriptor->ccsid },
		                      .offset = NO_HEADER };
	memcpy(next->format, descriptor->format, FORMAT_BYTES);
	while (rc == 0 && conversion->has_next && conversion->in.left > 0) {
		if (conversion->only_reorders && !qd_mq_is_structured(next->format))
			break;
		if (conversion->only_reorders)
			conversion->target.ccsid = next->is.ccsid;
		conversion->part = *next;
		rc = convert_part(conversion, descriptor, error);
	}
	copy_octets(conversion, conversion->in.left);
	return conversion->out->failed ? qd_fail_memory(error) : rc;
}

int qd_mq_convert(struct qd_converter *converter, struct qd_descriptor *descriptor,
                  struct qd_representation target, struct qd_bytes data, struct qd_buffer *out,
                  struct qd_error *error)
{
	struct conversion conversion = { .converter = converter, .target = target, .out = out };

	return convert_chain(&conversion, descriptor, data, error);
}

int qd_mq_reorder(struct qd_converter *converter, struct qd_descriptor *descriptor,
                  int32_t encoding, struct qd_bytes data, struct qd_buffer *out,
                  struct qd_error *error)
{
	struct conversion conversion = {
		.converter = converter,
		.target.encoding = encoding,
		.out = out,
		.only_reorders = true,
	};

	return convert_chain(&conversion, descriptor, data, error);
}
