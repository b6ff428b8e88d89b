/*
 * archive.h - a gzip file that can be read from any offset.
 *
 * It is a series of members that each hold a MiB, and then empty members whose headers hold an
 * index.  zcat(1) passes over those.  qdeck-store(5) describes the bytes.
 */
#ifndef QD_STORE_ARCHIVE_H
#define QD_STORE_ARCHIVE_H

#include "store/private.h"

#define QD_ARCHIVE_MEMBER_BYTES QD_MIB

struct qd_archive;

/*
 * Compresses the first length bytes of one file into an empty one, which it does not sync.  The
 * notes are any bytes, which a reader gets without decompressing anything.  name is for errors.
 */
int qd_archive_write(int from, uint64_t length, struct qd_bytes notes, int to, const char *name,
                     struct qd_error *error);

/* The file stays the caller's. */
int qd_archive_open(int file, const char *name, struct qd_archive **archive,
                    struct qd_error *error);
void qd_archive_close(struct qd_archive *archive); /* NULL is allowed */

struct qd_bytes qd_archive_notes(const struct qd_archive *archive);

/* What lies past the end comes as zeros. */
int qd_archive_read(struct qd_archive *archive, void *data, size_t length, uint64_t offset,
                    struct qd_error *error);

#endif
