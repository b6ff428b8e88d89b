/* zlib.h - zlib, loaded on first use.  Once qd_zlib_load has succeeded, call qd_zlib.inflate(...).
 */
#ifndef QD_BASE_ZLIB_H
#define QD_BASE_ZLIB_H

#include "base/library.h"

#define ZLIB_CONST
#include <zlib.h>

/* clang-format off */
#define QD_ZLIB_FUNCTIONS(X) \
	X(crc32) \
	X(deflate) \
	X(deflateEnd) \
	X(deflateInit2_) \
	X(deflateReset) \
	X(inflate) \
	X(inflateEnd) \
	X(inflateInit2_) \
	X(inflateReset)
/* clang-format on */

extern struct qd_zlib {
	QD_ZLIB_FUNCTIONS(QD_LIBRARY_POINTER)
} qd_zlib;

/* purpose is what an error names if the library is missing. */
int qd_zlib_load(const char *purpose, struct qd_error *error);

#endif
