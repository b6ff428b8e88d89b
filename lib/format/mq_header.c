/*
 * mq_header.c - MQ's structures, to bytes and back.
 *
 * H1  One function lists a structure's fields, and serves both directions.
 * H2  Each header says what follows it: its format, byte order and code page.
 */
#include "format/mq_header.h"

#include "base/ascii.h"
#include "base/os.h"
#include "format/ccsid.h"
#include "format/constants.h"
#include "format/timestamp.h"

#include <stdio.h>

#define MQDLH_BYTES 172
#define MQXQH_BYTES 428
#define MQMDE_BYTES 72
#define MQRFH2_BYTES 36

#define CCSID_EBCDIC 500
#define EXPIRY_UNLIMITED (-1)
#define MOMENT_BYTES 16 /* YYYYMMDD and HHMMSShh */

#define FORMAT_DEAD_LETTER "MQDEAD"
#define FORMAT_TRANSMISSION "MQXMIT"
#define FORMAT_EXTENSION "MQHMDE"
#define FORMAT_RFH2 "MQHRF2"

/* ---- Fields (H1) ---- */

struct codec {
	uint8_t *to; /* NULL when reading */
	const uint8_t *from;
	int64_t now_ms;
	bool is_big_endian;
	int32_t ebcdic_ccsid; /* 0: it is not EBCDIC */
	const char *fault;    /* the first thing that was wrong */
};

static void bytes(struct codec *codec, void *value, size_t length)
{
	if (codec->to) {
		memcpy(codec->to, value, length);
		codec->to += length;
	} else if (codec->from) {
		memcpy(value, codec->from, length);
		codec->from += length;
	}
}

static void number(struct codec *codec, int32_t *value)
{
	uint32_t word = htole32((uint32_t)*value);

	bytes(codec, &word, sizeof(word));
	*value = (int32_t)(codec->is_big_endian ? be32toh(word) : le32toh(word));
}

static void convert_from_ebcdic(struct codec *codec, char *value, size_t width)
{
	struct qd_converter converter = { 0 };
	struct qd_buffer converted = { 0 };
	struct qd_error ignored;

	if (qd_convert(&converter, codec->ebcdic_ccsid, QD_CCSID_UTF8,
	               (struct qd_bytes){ value, width }, &converted, &ignored) != 0)
		codec->fault = "its text cannot be converted";
	(void)snprintf(value, width + 1, "%s", qd_buffer_text(&converted));
	qd_converter_close(&converter);
	qd_buffer_free(&converted);
}

/* size counts the NUL, which the field has no room for.  Values are too short to repay a call. */
static void text(struct codec *codec, char *value, size_t size)
{
	size_t width = size - 1;
	size_t length;

	if (codec->to) {
		memset(codec->to, ' ', width);
		for (size_t i = 0; i < width && value[i] != '\0'; i++)
			codec->to[i] = (uint8_t)value[i];
		codec->to += width;
		return;
	}
	if (codec->from[0] == '\0') { /* as most of a put's fields are */
		memset(value, 0, size);
		codec->from += width;
		return;
	}
	bytes(codec, value, width);
	if (codec->ebcdic_ccsid != 0)
		convert_from_ebcdic(codec, value, width);
	for (length = strnlen(value, width); length > 0 && value[length - 1] == ' ';)
		length--;
	memset(value + length, 0, size - length);
}

#define TEXT(codec, array) text(codec, array, sizeof(array))

/* Hundreds of messages in a row have one time, and the calendar costs more than all the rest. */
static const char *digits_of(int64_t time_ms)
{
	static _Thread_local char digits[MOMENT_BYTES];
	static _Thread_local int64_t last_ms;
	char stamp[QD_TIMESTAMP_TEXT_BYTES];

	if (time_ms == last_ms)
		return digits;
	last_ms = time_ms;
	qd_timestamp_format(time_ms, stamp);
	for (size_t i = 0, length = 0; length < MOMENT_BYTES; i++)
		if (qd_is_digit(stamp[i]))
			digits[length++] = stamp[i];
	return digits;
}

static void moment(struct codec *codec, int64_t *time_ms)
{
	char stamp[QD_TIMESTAMP_TEXT_BYTES];
	char digits[MOMENT_BYTES + 1] = "";
	struct qd_error ignored;

	if (codec->to && *time_ms != 0)
		memcpy(digits, digits_of(*time_ms), MOMENT_BYTES);
	TEXT(codec, digits);
	if (codec->to || digits[0] == '\0' || digits[0] == ' ')
		return;
	for (size_t i = strlen(digits); i < MOMENT_BYTES; i++)
		digits[i] = '0';
	(void)snprintf(stamp, sizeof(stamp), "%.4s-%.2s-%.2sT%.2s:%.2s:%.2s.%.2sZ", digits,
	               digits + 4, digits + 6, digits + 8, digits + 10, digits + 12, digits + 14);
	if (qd_timestamp_parse_rfc3339(stamp, time_ms, &ignored) != 0)
		codec->fault = "its put date and time are not YYYYMMDD and HHMMSShh";
}

static void expiry(struct codec *codec, int64_t *expires_ms)
{
	int64_t left = (*expires_ms - codec->now_ms + QD_MS_PER_TENTH - 1) / QD_MS_PER_TENTH;
	int32_t tenths =
		*expires_ms == 0 ? EXPIRY_UNLIMITED : (int32_t)QD_MIN(QD_MAX(left, 1), INT32_MAX);

	number(codec, &tenths);
	if (tenths < 1 && tenths != EXPIRY_UNLIMITED)
		codec->fault = "its expiry is neither -1 nor above 0";
	*expires_ms = tenths < 1 ? 0 : codec->now_ms + (int64_t)tenths * QD_MS_PER_TENTH;
}

/* Reading passes over them: start_reading has seen them. */
static void id_and_version(struct codec *codec, const char *id, int32_t version)
{
	char name[4];

	memcpy(name, id, sizeof(name));
	bytes(codec, name, sizeof(name));
	number(codec, &version);
}

/* H2.  A code page of 0 or below is inherited. */
static void content(struct codec *codec, struct qd_descriptor *descriptor)
{
	int32_t ccsid = descriptor->ccsid;

	number(codec, &descriptor->encoding);
	number(codec, &ccsid);
	TEXT(codec, descriptor->format);
	if (ccsid > 0)
		descriptor->ccsid = ccsid;
}

/* ---- Structures ---- */

static void mqmd_version_1(struct codec *codec, struct qd_message *message,
                           struct qd_descriptor *descriptor)
{
	int32_t backouts = (int32_t)QD_MIN(message->backout_count, INT32_MAX);

	number(codec, &descriptor->report);
	number(codec, &descriptor->msg_type);
	expiry(codec, &message->expires_ms);
	number(codec, &descriptor->feedback);
	content(codec, descriptor);
	number(codec, &descriptor->priority);
	number(codec, &descriptor->persistence);
	bytes(codec, message->msg_id.bytes, QD_ID_BYTES);
	bytes(codec, message->correl_id.bytes, QD_ID_BYTES);
	number(codec, &backouts);
	message->backout_count = (uint32_t)QD_MAX(backouts, 0);
	TEXT(codec, descriptor->reply_to);
	TEXT(codec, descriptor->reply_to_qmgr);
	TEXT(codec, descriptor->user);
	bytes(codec, descriptor->accounting_token, sizeof(descriptor->accounting_token));
	TEXT(codec, descriptor->appl_identity);
	number(codec, &descriptor->put_appl_type);
	TEXT(codec, descriptor->put_appl_name);
	moment(codec, &descriptor->put_time_ms);
	TEXT(codec, descriptor->appl_origin);
}

static void grouping(struct codec *codec, struct qd_message *message,
                     struct qd_descriptor *descriptor)
{
	bytes(codec, message->group_id.bytes, QD_ID_BYTES);
	number(codec, &descriptor->msg_seq_number);
	number(codec, &descriptor->offset);
	number(codec, &descriptor->msg_flags);
	number(codec, &descriptor->original_length);
}

static void mqmd(struct codec *codec, struct qd_message *message, struct qd_descriptor *descriptor)
{
	id_and_version(codec, "MD  ", 2);
	mqmd_version_1(codec, message, descriptor);
	grouping(codec, message, descriptor);
}

static void mqdlh(struct codec *codec, struct qd_message *message, struct qd_descriptor *descriptor)
{
	struct qd_dead_letter *letter = &descriptor->dead_letter;

	(void)message;
	number(codec, &letter->reason);
	TEXT(codec, letter->dest);
	TEXT(codec, letter->dest_qmgr);
	content(codec, descriptor);
	number(codec, &letter->put_appl_type);
	TEXT(codec, letter->put_appl_name);
	moment(codec, &letter->time_ms);
	if (letter->reason <= 0)
		codec->fault = "it has no reason";
}

static void mqxqh(struct codec *codec, struct qd_message *message, struct qd_descriptor *descriptor)
{
	TEXT(codec, descriptor->remote_queue);
	TEXT(codec, descriptor->remote_qmgr);
	id_and_version(codec, "MD  ", 1);
	mqmd_version_1(codec, message, descriptor);
	if (descriptor->remote_queue[0] == '\0')
		codec->fault = "it names no queue";
}

static void mqmde(struct codec *codec, struct qd_message *message, struct qd_descriptor *descriptor)
{
	int32_t length = MQMDE_BYTES;
	int32_t flags = 0;

	number(codec, &length);
	content(codec, descriptor);
	number(codec, &flags);
	grouping(codec, message, descriptor);
}

/* The fixed part.  *length counts the folders too. */
static void mqrfh2(struct codec *codec, int32_t *length, struct qd_descriptor *descriptor)
{
	int32_t folder_ccsid = QD_CCSID_UTF8;
	int32_t flags = 0;

	number(codec, length);
	content(codec, descriptor);
	number(codec, &flags);
	number(codec, &folder_ccsid);
	if (folder_ccsid != QD_CCSID_UTF8 || *length < MQRFH2_BYTES)
		codec->fault = "its folders cannot be read";
}

/* The headers, outermost first. */
enum kind {
	MQDLH,
	MQXQH,
	MQMDE,
	MQRFH2,
	KIND_COUNT
};

static const struct header {
	char format[8];
	char id[5];
	char ebcdic_id[5];
	int32_t version;
	size_t length;
} headers[KIND_COUNT] = {
	[MQDLH] = { FORMAT_DEAD_LETTER, "DLH ", "\xc4\xd3\xc8\x40", 1, MQDLH_BYTES },
	[MQXQH] = { FORMAT_TRANSMISSION, "XQH ", "\xe7\xd8\xc8\x40", 1, MQXQH_BYTES },
	[MQMDE] = { FORMAT_EXTENSION, "MDE ", "\xd4\xc4\xc5\x40", 2, MQMDE_BYTES },
	[MQRFH2] = { FORMAT_RFH2, "RFH ", "\xd9\xc6\xc8\x40", 2, MQRFH2_BYTES },
};

static void header_fields(struct codec *codec, enum kind kind, int32_t *length,
                          struct qd_message *message, struct qd_descriptor *descriptor)
{
	id_and_version(codec, headers[kind].id, headers[kind].version);
	if (kind == MQDLH)
		mqdlh(codec, message, descriptor);
	else if (kind == MQXQH)
		mqxqh(codec, message, descriptor);
	else if (kind == MQMDE)
		mqmde(codec, message, descriptor);
	else
		mqrfh2(codec, length, descriptor);
}

/* ---- The descriptor ---- */

/* Every MQPUT and MQGET comes here.  Inlined, each field has a known direction, place and width. */
#define FLATTENED __attribute__((flatten, nonnull))

FLATTENED void qd_mqmd_encode(const struct qd_message *message, int64_t now_ms,
                              uint8_t out[QD_MQMD_BYTES])
{
	struct qd_descriptor descriptor = *message->descriptor;
	struct codec codec = { .now_ms = now_ms };
	struct qd_message copy = *message;

	codec.to = out;
	mqmd(&codec, &copy, &descriptor);
}

FLATTENED int qd_mqmd_decode(const uint8_t in[QD_MQMD_BYTES], int64_t now_ms,
                             struct qd_message *message, struct qd_descriptor *descriptor,
                             struct qd_error *error)
{
	struct codec codec = { .from = in, .now_ms = now_ms };

	mqmd(&codec, message, descriptor);
	return codec.fault ? qd_fail(error, QD_RC_BAD_DATA, "%s", codec.fault) : 0;
}

/* ---- Adding headers ---- */

static bool needs(const struct qd_message *message, enum kind kind)
{
	const struct qd_descriptor *descriptor = message->descriptor;
	bool is_remote = descriptor->remote_queue[0] != '\0';

	if (kind == MQDLH)
		return descriptor->dead_letter.reason != 0;
	if (kind == MQRFH2)
		return descriptor->property_count > 0 || descriptor->topic;
	return is_remote && (kind == MQXQH || qd_id_is_set(&message->group_id));
}

/* H2.  The descriptor as it must be to announce what comes from that kind of header on. */
static struct qd_descriptor announcing(const struct qd_message *message, enum kind kind)
{
	struct qd_descriptor descriptor = *message->descriptor;

	while (kind < KIND_COUNT && !needs(message, kind))
		kind++;
	if (kind < KIND_COUNT) {
		memcpy(descriptor.format, headers[kind].format, sizeof(headers[kind].format));
		descriptor.encoding = MQENC_REVERSED;
		descriptor.ccsid = QD_CCSID_UTF8;
	}
	return descriptor;
}

int qd_mq_headers_add(const struct qd_message *message, int64_t now_ms, struct qd_descriptor *outer,
                      struct qd_buffer *out, struct qd_error *error)
{
	*outer = announcing(message, MQDLH);
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		struct codec codec = { .now_ms = now_ms };
		struct qd_message copy = *message;
		size_t start = out->length;
		struct qd_descriptor next;
		int32_t length;

		if (!needs(message, kind))
			continue;
		(void)qd_buffer_extend(out, headers[kind].length);
		if (kind == MQRFH2 && qd_rfh2_write(message->descriptor, out, error) != 0)
			return error->reason;
		if (out->failed)
			return qd_fail_memory(error);
		next = announcing(message, kind + 1);
		length = (int32_t)(out->length - start);
		codec.to = out->data + start;
		header_fields(&codec, kind, &length, &copy, &next);
	}
	return 0;
}

/* ---- Taking headers ---- */

/* The id and the version show the code page and byte order more surely than a descriptor does. */
static bool start_reading(const struct header *header, struct qd_bytes body,
                          const struct qd_descriptor *descriptor, struct codec *codec)
{
	uint32_t version;

	if (strcmp(descriptor->format, header->format) != 0 || body.length < header->length)
		return false;
	codec->from = body.data;
	if (memcmp(codec->from, header->ebcdic_id, 4) == 0)
		codec->ebcdic_ccsid = qd_ccsid_family(descriptor->ccsid) == QD_CCSID_EBCDIC
		                              ? descriptor->ccsid
		                              : CCSID_EBCDIC;
	else if (memcmp(codec->from, header->id, 4) != 0)
		return false;
	memcpy(&version, codec->from + 4, sizeof(version));
	codec->is_big_endian = be32toh(version) == (uint32_t)header->version;
	return codec->is_big_endian || le32toh(version) == (uint32_t)header->version;
}

int qd_mq_headers_take(struct qd_message *message, struct qd_descriptor *descriptor, int64_t now_ms,
                       struct qd_rfh2_reader *folders, struct qd_error *error)
{
	for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
		struct qd_scanner body = qd_scanner_of(message->body.data, message->body.length);
		int32_t length = (int32_t)headers[kind].length;
		struct codec codec = { .now_ms = now_ms };
		struct qd_descriptor inner;
		struct qd_message copy;
		int rc = 0;

		if (!start_reading(&headers[kind], message->body, descriptor, &codec))
			continue;
		inner = *descriptor;
		copy = *message;
		header_fields(&codec, kind, &length, &copy, &inner);
		(void)qd_scan_bytes(&body, (uint32_t)length);
		if (codec.fault || body.failed)
			return 0;
		if (kind == MQRFH2)
			rc = qd_rfh2_read(
				folders,
				(struct qd_bytes){ codec.from, (size_t)length - MQRFH2_BYTES },
				codec.is_big_endian, &inner, error);
		if (rc != 0)
			return rc == QD_RC_STORAGE_NOT_AVAILABLE ? rc : 0;
		*descriptor = inner;
		*message = copy;
		message->body = (struct qd_bytes){ body.at, body.left };
	}
	return 0;
}
