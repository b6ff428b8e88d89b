/*
 * source.c - recognise an input by its first bytes, and keep a window on it.
 *
 * S1  Plain bytes are read straight into the window, and only an unfinished record is ever moved.
 * S2  Recognition waits for more input only while what has come could still grow into a signature.
 */
#include "format/source.h"

#include "format/gunzip.h"

#define READ_BYTES (256 * QD_KIB) /* small enough to stay in the processor's cache */
#define SIGNATURE(text)                                                                            \
	{                                                                                          \
		text, sizeof(text) - 1                                                             \
	}
#define GZIP_ID_BYTES 2

static const struct qd_bytes gzip_signature = SIGNATURE("\x1f\x8b\x08");

/* UTF-32's little-endian mark starts with UTF-16's, so it comes first. */
static const struct {
	struct qd_bytes mark;
	int32_t ccsid;
} byte_orders[] = {
	{ SIGNATURE("\xef\xbb\xbf"), QD_CCSID_UTF8 },
	{ SIGNATURE("\xff\xfe\0\0"), QD_CCSID_UTF32_LE },
	{ SIGNATURE("\0\0\xfe\xff"), QD_CCSID_UTF32_BE },
	{ SIGNATURE("\xff\xfe"), QD_CCSID_UTF16_LE },
	{ SIGNATURE("\xfe\xff"), QD_CCSID_UTF16_BE },
};

/* Adds decompressed bytes to a buffer. */
static int read_into(struct qd_source *source, struct qd_buffer *buffer, struct qd_error *error)
{
	uint8_t *room = qd_buffer_reserve(buffer, READ_BYTES);
	size_t length = 0;
	int rc;

	if (!room)
		return qd_fail_memory(error);
	if (source->gunzip)
		rc = qd_gunzip_read(source->gunzip, room, READ_BYTES, &length, error);
	else
		rc = source->read(source->context, room, READ_BYTES, &length, error);
	if (rc != 0)
		return rc;
	buffer->length += length;
	source->has_ended = length == 0;
	return 0;
}

/* Moves every whole character from the wide buffer to the window. */
static int narrow(struct qd_source *source, struct qd_error *error)
{
	struct qd_bytes rest = qd_buffer_bytes(&source->wide);
	char name[QD_CCSID_NAME_BYTES];
	int rc = qd_convert_part(&source->converter, source->wide_ccsid, QD_CCSID_UTF8, &rest,
	                         &source->window, error);

	if (rc == QD_RC_NOT_CONVERTED || (rc == 0 && source->has_ended && rest.length > 0))
		return qd_fail(error, QD_RC_BAD_DATA, "the text is not valid %s",
		               qd_ccsid_name(source->wide_ccsid, name));
	if (rc == 0)
		qd_buffer_remove(&source->wide, 0, source->wide.length - rest.length);
	return rc;
}

int qd_source_fill(struct qd_source *source, struct qd_error *error)
{
	size_t held;
	int rc = 0;

	qd_buffer_remove(&source->window, 0, source->used);
	source->used = 0;
	if (source->wide_ccsid == 0)
		return read_into(source, &source->window, error);
	held = source->window.length;
	while (rc == 0 && source->window.length == held && !source->has_ended) {
		rc = read_into(source, &source->wide, error);
		if (rc == 0)
			rc = narrow(source, error);
	}
	return rc;
}

/* How many bytes of the signature the input starts with; 0 if it starts otherwise.  S2 */
static int match(struct qd_source *source, struct qd_bytes signature, size_t *length,
                 struct qd_error *error)
{
	for (;;) {
		int rc;

		*length = QD_MIN(source->window.length, signature.length);
		if (*length > 0 && memcmp(source->window.data, signature.data, *length) != 0) {
			*length = 0;
			return 0;
		}
		if (*length == signature.length || source->has_ended)
			return 0;
		rc = qd_source_fill(source, error);
		if (rc != 0)
			return rc;
	}
}

static int recognise_gzip(struct qd_source *source, struct qd_error *error)
{
	size_t matched;
	int rc = match(source, gzip_signature, &matched, error);

	if (rc != 0 || matched < GZIP_ID_BYTES)
		return rc;
	rc = qd_gunzip_open(qd_buffer_bytes(&source->window), source->read, source->context,
	                    &source->gunzip, error);
	qd_buffer_clear(&source->window);
	return rc != 0 ? rc : qd_source_fill(source, error);
}

static int recognise_text(struct qd_source *source, struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(byte_orders); i++) {
		size_t matched;
		int rc = match(source, byte_orders[i].mark, &matched, error);

		if (rc != 0)
			return rc;
		if (matched == byte_orders[i].mark.length) {
			source->used = matched;
			source->ccsid = byte_orders[i].ccsid;
			break;
		}
	}
	if (qd_ccsid_family(source->ccsid) != QD_CCSID_WIDE)
		return 0;
	source->wide_ccsid = source->ccsid;
	source->ccsid = QD_CCSID_UTF8;
	qd_buffer_add(&source->wide, qd_source_unused(source).data,
	              qd_source_unused(source).length);
	source->used = source->window.length;
	return source->wide.failed ? qd_fail_memory(error) : narrow(source, error);
}

int qd_source_open(struct qd_source *source, struct qd_error *error)
{
	int rc = qd_source_fill(source, error);

	if (rc == 0 && source->may_be_gzip)
		rc = recognise_gzip(source, error);
	if (rc == 0 && source->is_text)
		rc = recognise_text(source, error);
	return rc;
}

void qd_source_close(struct qd_source *source)
{
	qd_gunzip_close(source->gunzip);
	source->gunzip = NULL;
	qd_converter_close(&source->converter);
	qd_buffer_free(&source->wide);
	qd_buffer_free(&source->window);
}
