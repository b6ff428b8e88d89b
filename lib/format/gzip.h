/* gzip.h - compress a stream, through zlib. */
#ifndef QD_FORMAT_GZIP_H
#define QD_FORMAT_GZIP_H

#include "base/bytes.h"
#include "base/error.h"

struct qd_gzip;

/* Takes all of the bytes. */
typedef int qd_gzip_writer(void *context, const void *data, size_t length, struct qd_error *error);

int qd_gzip_open(qd_gzip_writer *write, void *context, struct qd_gzip **gzip,
                 struct qd_error *error);

/* At most a gigabyte at a time. */
int qd_gzip_write(struct qd_gzip *gzip, struct qd_bytes bytes, struct qd_error *error);

/* Writes what is left, and the checksum. */
int qd_gzip_finish(struct qd_gzip *gzip, struct qd_error *error);
void qd_gzip_close(struct qd_gzip *gzip); /* NULL is allowed */

#endif
