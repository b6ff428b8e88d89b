/* gzip.c - compress a stream, as fast as zlib can: higher levels gain little for much work. */
#include "format/gzip.h"

#include "base/os.h"
#include "base/zlib.h"

#define OUTPUT_BYTES (256 * QD_KIB)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)

struct qd_gzip {
	qd_gzip_writer *write;
	void *context;
	z_stream stream;
	uint8_t output[OUTPUT_BYTES];
};

int qd_gzip_open(qd_gzip_writer *write, void *context, struct qd_gzip **gzip,
                 struct qd_error *error)
{
	int rc = qd_zlib_load("gzipped output", error);

	*gzip = rc == 0 ? qd_os_allocate(sizeof(**gzip)) : NULL;
	if (!*gzip)
		return rc != 0 ? rc : qd_fail_memory(error);
	(*gzip)->write = write;
	(*gzip)->context = context;
	if (qd_zlib.deflateInit2_(&(*gzip)->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS,
	                          MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY, ZLIB_VERSION,
	                          (int)sizeof(z_stream)) == Z_OK)
		return 0;
	qd_os_free(*gzip);
	*gzip = NULL;
	return qd_fail_memory(error);
}

static int pump(struct qd_gzip *gzip, int flush, struct qd_error *error)
{
	z_stream *stream = &gzip->stream;
	int rc = 0;

	do {
		stream->next_out = gzip->output;
		stream->avail_out = OUTPUT_BYTES;
		/* It fails only on a stream that is misused. */
		(void)qd_zlib.deflate(stream, flush);
		if (stream->avail_out < OUTPUT_BYTES)
			rc = gzip->write(gzip->context, gzip->output,
			                 OUTPUT_BYTES - stream->avail_out, error);
	} while (rc == 0 && stream->avail_out == 0);
	return rc;
}

int qd_gzip_write(struct qd_gzip *gzip, struct qd_bytes bytes, struct qd_error *error)
{
	gzip->stream.next_in = bytes.data;
	gzip->stream.avail_in = (uInt)bytes.length;
	return pump(gzip, Z_NO_FLUSH, error);
}

int qd_gzip_finish(struct qd_gzip *gzip, struct qd_error *error)
{
	return pump(gzip, Z_FINISH, error);
}

void qd_gzip_close(struct qd_gzip *gzip)
{
	if (gzip)
		qd_zlib.deflateEnd(&gzip->stream);
	qd_os_free(gzip);
}
