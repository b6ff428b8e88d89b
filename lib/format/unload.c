/*
 * unload.c - read and write the entries of an unload file.
 *
 * U1  An A line is one field of an MQMD, so both directions go by way of that structure's bytes.
 * U2  What is written is the plain hex form, which loses nothing and which every version loads.
 */
#include "format/unload.h"

#include "base/ascii.h"
#include "base/os.h"
#include "format/escape.h"
#include "format/number.h"
#include "format/text.h"

#include <strings.h>
#include <time.h>

#define CODE_BYTES 3
#define LINE_BYTES 25 /* of data in an X line */
#define NUMBER_TEXT_BYTES 24
#define VERSION_OFFSET 4

enum type {
	NUMBER,
	TEXT,
	HEX
};

enum flag {
	CONTEXT = 1 << 0,
	ONLY_READ = 1 << 1,
};

/* U1.  In the order that they are written. */
static const struct field {
	char code[CODE_BYTES + 1];
	enum type type;
	uint16_t offset;
	uint16_t size;
	unsigned flags;
} fields[] = {
	{ "VER", NUMBER, VERSION_OFFSET, 4, 0 },
	{ "RPT", NUMBER, 8, 4, 0 },
	{ "MST", NUMBER, 12, 4, 0 },
	{ "EXP", NUMBER, 16, 4, 0 },
	{ "FDB", NUMBER, 20, 4, 0 },
	{ "ENC", NUMBER, 24, 4, 0 },
	{ "CCS", NUMBER, 28, 4, 0 },
	{ "FMT", TEXT, 32, 8, 0 },
	{ "PRI", NUMBER, 40, 4, 0 },
	{ "PER", NUMBER, 44, 4, 0 },
	{ "MSI", HEX, 48, 24, 0 },
	{ "COI", HEX, 72, 24, 0 },
	{ "BOC", NUMBER, 96, 4, 0 },
	{ "RTQ", TEXT, 100, 48, 0 },
	{ "RTM", TEXT, 148, 48, 0 },
	{ "USR", TEXT, 196, 12, CONTEXT },
	{ "ACC", HEX, 208, 32, CONTEXT },
	{ "AIX", HEX, 240, 32, CONTEXT },
	{ "AID", TEXT, 240, 32, CONTEXT | ONLY_READ },
	{ "PAT", NUMBER, 272, 4, CONTEXT },
	{ "PAN", TEXT, 276, 28, CONTEXT },
	{ "PTD", TEXT, 304, 8, CONTEXT },
	{ "PTT", TEXT, 312, 8, CONTEXT },
	{ "AOX", HEX, 320, 4, CONTEXT },
	{ "AOD", TEXT, 320, 4, CONTEXT | ONLY_READ },
	{ "GRP", HEX, 324, 24, 0 },
	{ "MSQ", NUMBER, 348, 4, 0 },
	{ "OFF", NUMBER, 352, 4, 0 },
	{ "MSF", NUMBER, 356, 4, 0 },
	{ "ORL", NUMBER, 360, 4, 0 },
};

/* ---- Lines ---- */

static uint8_t upper(uint8_t byte)
{
	return byte >= 'a' && byte <= 'z' ? (uint8_t)(byte - 'a' + 'A') : byte;
}

static bool is_space(uint8_t byte)
{
	return byte == ' ' || byte == '\t';
}

enum qd_unload_line qd_unload_line_kind(uint8_t first)
{
	first = upper(first);
	if (first == 'A' || first == 'N')
		return QD_UNLOAD_DESCRIPTOR;
	return first == 'X' || first == 'S' || first == 'T' ? QD_UNLOAD_DATA : QD_UNLOAD_OTHER;
}

/* Without its LF or CRLF. */
static struct qd_scanner next_line(struct qd_scanner *entry)
{
	const uint8_t *end = memchr(entry->at, '\n', entry->left);
	struct qd_scanner line =
		qd_scanner_of(entry->at, end ? (size_t)(end - entry->at) : entry->left);

	(void)qd_scan_bytes(entry, line.left + (end != NULL));
	if (line.left > 0 && line.at[line.left - 1] == '\r')
		line.left--;
	return line;
}

static struct qd_scanner without_end_spaces(struct qd_scanner line)
{
	while (line.left > 0 && is_space(line.at[line.left - 1]))
		line.left--;
	return line;
}

static void skip_spaces(struct qd_scanner *line)
{
	while (line->left > 0 && is_space(*line->at))
		(void)qd_scan_byte(line);
}

/* A file whose lines end with CR alone must not pass for one long comment. */
static bool says_nothing(struct qd_scanner line)
{
	skip_spaces(&line);
	return line.left == 0 || (line.left == 1 && *line.at == QD_END_OF_FILE_MARK) ||
	       (*line.at == '*' && !memchr(line.at, '\r', line.left));
}

bool qd_unload_is_blank(struct qd_bytes entry)
{
	struct qd_scanner lines = qd_scanner_of(entry.data, entry.length);

	while (lines.left > 0)
		if (!says_nothing(next_line(&lines)))
			return false;
	return true;
}

/* ---- Reading data ---- */

/* What follows the digits is for people.  A letter right against them is damage, though. */
static int read_hex(struct qd_scanner line, struct qd_buffer *out, struct qd_error *error)
{
	skip_spaces(&line);
	while (line.left > 0 && qd_hex_value(*line.at) >= 0) {
		int high = qd_hex_value(qd_scan_byte(&line));
		int low = qd_hex_value(qd_scan_byte(&line));

		if (low < 0)
			return qd_fail(error, QD_RC_BAD_DATA, "it has an odd number of hex digits");
		qd_buffer_add_byte(out, (uint8_t)(high * 16 + low));
	}
	if (line.left > 0 && upper(*line.at) >= 'G' && upper(*line.at) <= 'Z')
		return qd_fail(error, QD_RC_BAD_DATA, "'%c' is not a hex digit", *line.at);
	return 0;
}

static int read_string(struct qd_scanner line, struct qd_buffer *out, struct qd_error *error)
{
	if (line.left == 0 || *line.at != '"') {
		qd_buffer_add(out, line.at, line.left);
		return 0;
	}
	for ((void)qd_scan_byte(&line); line.left > 0;) {
		uint8_t byte = qd_scan_byte(&line);

		if (byte == '"' && without_end_spaces(line).left > 0)
			return qd_fail(error, QD_RC_BAD_DATA,
			               "text follows the end quote; a quote inside is written ~\"");
		if (byte == '"')
			return 0;
		if (byte == '~') {
			byte = qd_scan_byte(&line);
			if (byte != '"' && byte != '~')
				return qd_fail(error, QD_RC_BAD_DATA,
				               "a ~ is followed by neither a quote nor a ~");
		}
		qd_buffer_add_byte(out, byte);
	}
	return qd_fail(error, QD_RC_BAD_DATA, "the string has no end quote");
}

static int read_data(uint8_t kind, struct qd_scanner line, struct qd_buffer *out,
                     struct qd_error *error)
{
	if (kind == 'X')
		return read_hex(line, out, error);
	if (kind == 'S')
		return read_string(line, out, error);
	qd_buffer_add(out, line.at, line.left);
	qd_buffer_add_byte(out, '\n');
	return 0;
}

/* ---- Reading fields ---- */

static int read_number(const struct field *field, struct qd_scanner value, uint8_t *place,
                       struct qd_error *error)
{
	char text[NUMBER_TEXT_BYTES] = "";
	int64_t number;

	skip_spaces(&value);
	memcpy(text, value.at, QD_MIN(value.left, sizeof(text) - 1));
	if (strlen(text) != value.left || !qd_integer_parse(text, &number) || number < INT32_MIN ||
	    number > INT32_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "%s is not a 32-bit whole number",
		               field->code);
	qd_put_le32(place, (uint32_t)number);
	return 0;
}

static int read_value(struct qd_unload_reader *reader, const struct field *field,
                      struct qd_scanner value, uint8_t *place, struct qd_error *error)
{
	struct qd_bytes bytes = { value.at, value.left };

	if (field->type == NUMBER)
		return read_number(field, value, place, error);
	if (field->type == HEX) {
		/* The data comes after all fields, so its room is free. */
		if (read_hex(value, &reader->data, error) != 0)
			return error->reason;
		bytes = qd_buffer_bytes(&reader->data);
		reader->data.length = 0;
	}
	if (bytes.length > field->size)
		return qd_fail(error, QD_RC_BAD_DATA, "%s has %zu bytes, and holds at most %d",
		               field->code, bytes.length, field->size);
	memset(place, 0, field->size);
	if (bytes.data)
		memcpy(place, bytes.data, bytes.length);
	return 0;
}

static int read_field(struct qd_unload_reader *reader, struct qd_scanner line, uint8_t *mqmd,
                      struct qd_error *error)
{
	const char *code;
	size_t length = 0;

	skip_spaces(&line);
	code = (const char *)line.at;
	while (line.left > 0 && !is_space(qd_scan_byte(&line)))
		length++;
	line = without_end_spaces(line);
	for (const struct field *field = fields; field < fields + QD_COUNT_OF(fields); field++) {
		if (length != CODE_BYTES || strncasecmp(field->code, code, CODE_BYTES) != 0)
			continue;
		reader->has_context |= (field->flags & CONTEXT) != 0;
		return line.left == 0
		               ? 0
		               : read_value(reader, field, line, mqmd + field->offset, error);
	}
	return qd_fail(error, QD_RC_BAD_DATA, "there is no descriptor field '%.*s'",
	               (int)QD_MIN(length, NUMBER_TEXT_BYTES), code);
}

/* ---- Reading an entry ---- */

/* *seen is the kind of the last line that said something. */
static int read_line(struct qd_unload_reader *reader, struct qd_scanner line, uint8_t *mqmd,
                     enum qd_unload_line *seen, struct qd_error *error)
{
	uint8_t letter = upper(qd_scan_byte(&line));
	enum qd_unload_line kind = qd_unload_line_kind(letter);
	enum qd_unload_line before = *seen;

	*seen = kind;
	if (kind != QD_UNLOAD_DATA && memchr(line.at, '\r', line.left))
		return qd_fail(error, QD_RC_BAD_DATA, "lines must end with LF or CRLF, not CR");
	if (kind == QD_UNLOAD_OTHER || (line.left > 0 && !is_space(qd_scan_byte(&line))))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "a line of an unload file starts with *, or with A, N, X, S or T "
		               "and a blank");
	if (kind == QD_UNLOAD_DATA && before == QD_UNLOAD_OTHER)
		return qd_fail(error, QD_RC_BAD_DATA, "data comes before any A or N line");
	if (kind == QD_UNLOAD_DATA)
		return read_data(letter, line, &reader->data, error);
	if (before == QD_UNLOAD_DATA)
		return qd_fail(error, QD_RC_BAD_DATA, "a second message starts here");
	return letter == 'A' ? read_field(reader, line, mqmd, error) : 0;
}

int qd_unload_read(struct qd_unload_reader *reader, struct qd_bytes entry,
                   struct qd_message *message, struct qd_error *error)
{
	struct qd_scanner lines = qd_scanner_of(entry.data, entry.length);
	enum qd_unload_line seen = QD_UNLOAD_OTHER;
	int64_t now_ms = qd_now_ms();
	uint8_t mqmd[QD_MQMD_BYTES];
	uint64_t first_line = 0;

	reader->descriptor = *message->descriptor;
	reader->has_context = false;
	qd_buffer_clear(&reader->data);
	qd_mqmd_encode(message, now_ms, mqmd);
	for (reader->line = 0; lines.left > 0; reader->line++) {
		struct qd_scanner line = next_line(&lines);

		if (seen == QD_UNLOAD_OTHER)
			first_line = reader->line;
		if (!says_nothing(line) && read_line(reader, line, mqmd, &seen, error) != 0)
			return error->reason;
	}
	reader->line = first_line;
	if (reader->data.failed)
		return qd_fail_memory(error);
	if (seen != QD_UNLOAD_DATA)
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"the message has no X, S or T line; the file may have been cut short");
	message->descriptor = &reader->descriptor;
	message->body = qd_buffer_bytes(&reader->data);
	if (qd_mqmd_decode(mqmd, now_ms, message, &reader->descriptor, error) != 0)
		return error->reason;
	return qd_mq_headers_take(message, &reader->descriptor, now_ms, &reader->folders, error);
}

void qd_unload_reader_free(struct qd_unload_reader *reader)
{
	qd_buffer_free(&reader->data);
	qd_rfh2_reader_free(&reader->folders);
}

/* ---- Writing (U2) ---- */

void qd_unload_heading(struct qd_buffer *out)
{
	time_t now = (time_t)(qd_now_ms() / QD_MS_PER_SECOND);
	char created[sizeof("Sun Mar  9 14:30:00 2031\n")];

	qd_buffer_printf(out, "* DMPMQMSG Version:qdeck-%s Created:%s\n", QD_VERSION,
	                 ctime_r(&now, created) ? created : "\n");
}

/* A control byte in text could end the line, and start a field of its own. */
static void add_field(const struct field *field, const uint8_t *place, struct qd_buffer *out)
{
	qd_buffer_add_text(out, "A ");
	qd_buffer_add_text(out, field->code);
	qd_buffer_add_byte(out, ' ');
	if (field->type == NUMBER)
		qd_buffer_printf(out, "%d", (int32_t)qd_get_le32(place));
	else if (field->type == HEX)
		qd_hex_encode_upper(out, (struct qd_bytes){ place, field->size });
	for (size_t i = 0; field->type == TEXT && i < field->size; i++)
		qd_buffer_add_byte(out, place[i] < ' ' ? '.' : place[i]);
	qd_buffer_add_byte(out, '\n');
}

static void add_data(struct qd_bytes data, struct qd_buffer *out)
{
	struct qd_scanner rest = qd_scanner_of(data.data, data.length);

	do {
		struct qd_bytes line = qd_scan_bytes(&rest, QD_MIN(rest.left, LINE_BYTES));

		qd_buffer_add_text(out, "X ");
		qd_hex_encode_upper(out, line);
		qd_buffer_add_byte(out, '\n');
	} while (rest.left > 0);
}

int qd_unload_write(const struct qd_message *message, struct qd_buffer *scratch,
                    struct qd_buffer *out, struct qd_error *error)
{
	struct qd_message outer = *message;
	struct qd_descriptor descriptor;
	int64_t now_ms = qd_now_ms();
	uint8_t mqmd[QD_MQMD_BYTES];

	qd_buffer_clear(scratch);
	if (qd_mq_headers_add(message, now_ms, &descriptor, scratch, error) != 0)
		return error->reason;
	outer.descriptor = &descriptor;
	if (scratch->length > 0) {
		qd_buffer_add(scratch, message->body.data, message->body.length);
		outer.body = qd_buffer_bytes(scratch);
	}
	qd_mqmd_encode(&outer, now_ms, mqmd);
	for (const struct field *field = fields; field < fields + QD_COUNT_OF(fields); field++)
		if (!(field->flags & ONLY_READ))
			add_field(field, mqmd + field->offset, out);
	add_data(outer.body, out);
	qd_buffer_add_byte(out, '\n');
	return scratch->failed || out->failed ? qd_fail_memory(error) : 0;
}
