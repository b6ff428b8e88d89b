/*
 * library.h - load a shared library on first use, so that only those who need it pay for it.
 *
 * List the functions once.  Their types come from the library's own header:
 *
 *	#define ZLIB_FUNCTIONS(X) X(inflate) X(inflateEnd)
 *	static struct { ZLIB_FUNCTIONS(QD_LIBRARY_POINTER) } zlib;
 *	static struct qd_library library = QD_LIBRARY("libz.so.1", ZLIB_FUNCTIONS, &zlib);
 *
 * Once qd_library_load(&library, ...) has succeeded, call zlib.inflate(...).
 */
#ifndef QD_BASE_LIBRARY_H
#define QD_BASE_LIBRARY_H

#include "base/error.h"

#include <stdatomic.h>

#define QD_LIBRARY_POINTER(function) __typeof__(function) *(function);
#define QD_LIBRARY_NAME(function) #function "\0"
#define QD_LIBRARY(file, FUNCTIONS, table)                                                         \
	{                                                                                          \
		file, FUNCTIONS(QD_LIBRARY_NAME), table, false                                     \
	}

struct qd_library {
	const char *file;
	const char *names; /* each ends with a NUL, and an empty one ends the list */
	void *table;       /* a pointer for each name */
	atomic_bool loaded;
};

/* Safe from any thread.  Fails with QD_RC_UNAVAILABLE, saying that purpose needs the library. */
int qd_library_load(struct qd_library *library, const char *purpose, struct qd_error *error);

#endif
