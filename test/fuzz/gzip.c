/* gzip.c - a gzip stream ends, or is refused as bad data. */
#include "sample.h"

#include "format/gunzip.h"

#define MEMBER "\x1f\x8b\x08\0\0\0\0\0\0\x03\x01\x02\0\xfd\xffo\n\x89\x8c\x69\x43\x02\0\0\0"

FUZZ(SEED(MEMBER), SEED(MEMBER MEMBER "\0\0"))
{
	struct stream stream = { qd_scanner_of(input.bytes.data, input.bytes.length), 7 };
	struct qd_bytes start = qd_scan_bytes(&stream.rest, QD_MIN(stream.rest.left, 2));
	struct qd_gunzip *gunzip = NULL;
	uint8_t out[QD_KIB];
	size_t length = 1;

	REQUIRE(ACCEPTS(qd_gunzip_open(start, read_stream, &stream, &gunzip, &error)));
	while (length > 0 && ACCEPTS(qd_gunzip_read(gunzip, out, sizeof(out), &length, &error)))
		REQUIRE(length <= sizeof(out));
	REQUIRE(error.reason == 0 || error.reason == QD_RC_BAD_DATA);
	qd_gunzip_close(gunzip);
}
