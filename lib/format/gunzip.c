/*
 * gunzip.c - decompress a gzip stream.
 *
 * G1  The end is reported only after a member's checksum has been verified, with nothing behind it
 *     but the zeros that pad a tape block.
 * G2  Input is read only when zlib has nothing more to give, so a pause holds nothing back.
 */
#include "format/gunzip.h"

#include "base/os.h"
#include "base/zlib.h"

#include <limits.h>

#define INPUT_BYTES (128 * QD_KIB)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
#define GZIP_FIRST_BYTE 0x1f

struct qd_gunzip {
	qd_source_reader *read;
	void *context;
	z_stream stream;
	bool is_between_members;
	size_t capacity;
	uint8_t input[];
};

int qd_gunzip_open(struct qd_bytes start, qd_source_reader *read, void *context,
                   struct qd_gunzip **gunzip, struct qd_error *error)
{
	size_t capacity = QD_MAX(start.length, INPUT_BYTES);
	int rc = qd_zlib_load("gzipped input", error);
	struct qd_gunzip *fresh;

	if (rc != 0)
		return rc;
	fresh = qd_os_allocate(sizeof(*fresh) + capacity);
	if (!fresh || qd_zlib.inflateInit2_(&fresh->stream, GZIP_WINDOW_BITS, ZLIB_VERSION,
	                                    (int)sizeof(fresh->stream)) != Z_OK) {
		qd_os_free(fresh);
		return qd_fail_memory(error);
	}
	fresh->read = read;
	fresh->context = context;
	fresh->capacity = capacity;
	fresh->stream.next_in = memcpy(fresh->input, start.data, start.length);
	fresh->stream.avail_in = (uInt)start.length;
	*gunzip = fresh;
	return 0;
}

void qd_gunzip_close(struct qd_gunzip *gunzip)
{
	if (gunzip)
		qd_zlib.inflateEnd(&gunzip->stream);
	qd_os_free(gunzip);
}

/* Makes what progress it can with the input in hand. */
static int advance(struct qd_gunzip *gunzip, struct qd_error *error)
{
	z_stream *stream = &gunzip->stream;
	int result;

	if (gunzip->is_between_members) {
		for (; stream->avail_in > 0 && *stream->next_in == 0; stream->avail_in--)
			stream->next_in++;
		if (stream->avail_in == 0)
			return 0;
		if (*stream->next_in != GZIP_FIRST_BYTE)
			return qd_fail(error, QD_RC_BAD_DATA, "other data follows the gzip data");
		qd_zlib.inflateReset(stream);
	}
	result = qd_zlib.inflate(stream, Z_NO_FLUSH);
	gunzip->is_between_members = result == Z_STREAM_END;
	if (result == Z_OK || result == Z_STREAM_END || result == Z_BUF_ERROR)
		return 0;
	if (result == Z_MEM_ERROR)
		return qd_fail_memory(error);
	return qd_fail(error, QD_RC_BAD_DATA, "the gzip data is corrupt (%s)",
	               stream->msg ? stream->msg : "no cause given");
}

int qd_gunzip_read(void *context, void *data, size_t capacity, size_t *length,
                   struct qd_error *error)
{
	struct qd_gunzip *gunzip = context;
	z_stream *stream = &gunzip->stream;

	stream->next_out = data;
	stream->avail_out = (uInt)QD_MIN(capacity, (size_t)UINT_MAX);
	for (;;) {
		int rc = advance(gunzip, error);
		size_t got = 0;

		*length = (size_t)(stream->next_out - (uint8_t *)data);
		if (rc != 0 || *length > 0)
			return rc;
		if (stream->avail_in > 0)
			continue;
		rc = gunzip->read(gunzip->context, gunzip->input, gunzip->capacity, &got, error);
		if (rc != 0 || (got == 0 && gunzip->is_between_members))
			return rc;
		if (got == 0)
			return qd_fail(error, QD_RC_BAD_DATA, "the gzip data is truncated");
		stream->next_in = gunzip->input;
		stream->avail_in = (uInt)got;
	}
}
