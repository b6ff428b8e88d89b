/* gunzip.h - decompress a gzip stream of one or more members, through zlib. */
#ifndef QD_FORMAT_GUNZIP_H
#define QD_FORMAT_GUNZIP_H

#include "format/source.h"

struct qd_gunzip;

/* start is what has already been read of the stream, and is copied; read yields the rest. */
int qd_gunzip_open(struct qd_bytes start, qd_source_reader *read, void *context,
                   struct qd_gunzip **gunzip, struct qd_error *error);

/* A qd_source_reader whose context is the gunzip.  A truncated or corrupt stream is bad data. */
int qd_gunzip_read(void *context, void *data, size_t capacity, size_t *length,
                   struct qd_error *error);

/* NULL is allowed. */
void qd_gunzip_close(struct qd_gunzip *gunzip);

#endif
