/* ccsid.h - IBM's numbers for character sets, and conversion between them through iconv(3). */
#ifndef QD_FORMAT_CCSID_H
#define QD_FORMAT_CCSID_H

#include "base/buffer.h"

#include <iconv.h>

#define QD_CCSID_UTF16_BE 1200
#define QD_CCSID_UTF16_LE 1202
#define QD_CCSID_UTF8 1208
#define QD_CCSID_UTF32_BE 1232
#define QD_CCSID_UTF32_LE 1234
#define QD_CCSID_MAX 65535
#define QD_CCSID_NAME_BYTES 24

#define QD_EBCDIC_NEW_LINE 0x15
#define QD_EBCDIC_LINE_FEED 0x25

/* The name under which iconv knows it, if it does.  Returns name. */
char *qd_ccsid_name(int32_t ccsid, char name[QD_CCSID_NAME_BYTES]);

/* Fails with QD_RC_TARGET_CCSID_ERROR unless this system can convert to it. */
int qd_ccsid_check(int32_t ccsid, struct qd_error *error);

enum qd_ccsid_family {
	QD_CCSID_ASCII, /* and 0, and any that this system does not know */
	QD_CCSID_EBCDIC,
	QD_CCSID_WIDE, /* UTF-16 and UTF-32 */
};

/* Told by how it writes a line feed. */
enum qd_ccsid_family qd_ccsid_family(int32_t ccsid);

/* Keeps the last conversion open for the next.  All zeros is ready for use. */
struct qd_converter {
	iconv_t handle;
	bool is_open;
	int32_t from;
	int32_t to;
};

/*
 * Adds the converted text to out.  Nothing is ever substituted: bytes that are not text in from,
 * or a character that to lacks, fail with QD_RC_NOT_CONVERTED and leave out as it was.
 */
int qd_convert(struct qd_converter *converter, int32_t from, int32_t to, struct qd_bytes text,
               struct qd_buffer *out, struct qd_error *error);

/* The same for a piece of a stream: a character that is cut short at the end stays in *text. */
int qd_convert_part(struct qd_converter *converter, int32_t from, int32_t to, struct qd_bytes *text,
                    struct qd_buffer *out, struct qd_error *error);

void qd_converter_close(struct qd_converter *converter);

#endif
