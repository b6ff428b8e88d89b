/* zlib.c - zlib, loaded on first use. */
#include "base/zlib.h"

struct qd_zlib qd_zlib;
static struct qd_library library = QD_LIBRARY("libz.so.1", QD_ZLIB_FUNCTIONS, &qd_zlib);

int qd_zlib_load(const char *purpose, struct qd_error *error)
{
	return qd_library_load(&library, purpose, error);
}
