/* files.h - the names of a queue's files, and the reserve that lets a full disk be drained. */
#ifndef QD_STORE_FILES_H
#define QD_STORE_FILES_H

#include "store/private.h"

#define QD_LOG_SUFFIX ".qlog"
#define QD_INDEX_SUFFIX ".index"
#define QD_NEXT_SUFFIX ".next"     /* a log or an index that is still being written */
#define QD_ORPHAN_SUFFIX ".orphan" /* frames whose log was missing or unrecognisable */

struct qd_file_name {
	char text[3 * QD_NAME_MAX + 16];
};

/* Escapes, as %XX, all but letters, digits, underscores and any dot that does not come first. */
struct qd_file_name qd_file_name_of(const char *queue, const char *suffix);

/* The reverse.  False if that is not the name of a queue's file with this suffix. */
bool qd_queue_name_of(const char *file, const char *suffix, char queue[QD_NAME_MAX + 1]);

int qd_find_file(int directory, const char *name, bool *exists, struct qd_error *error);

/* Removes a file that may not be there. */
int qd_remove_file(int directory, const char *name);

/*
 * Call it after a failed system call.  If the disk is full and may_spend is set, it gives up a
 * piece of the reserve and returns true: try again.  errno is kept.
 */
bool qd_make_room(struct qd_store *store, bool may_spend);

#define QD_BULK_GET_COUNT 100

enum qd_reserve_part {
	QD_RESERVE_FOR_GETS,      /* all of it */
	QD_RESERVE_FOR_BULK_GETS, /* half: for rotations, and gets of that many or of all there are
	                           */
};

/* A commit calls this first, under the lock, so that it never lives off what is kept for others. */
int qd_restore_reserve(struct qd_store *store, enum qd_reserve_part part, struct qd_error *error);

/* As qd_os_write and qd_os_create, with qd_make_room.  The second replaces any such file. */
int qd_write_file(struct qd_store *store, int file, struct qd_bytes bytes, uint64_t offset,
                  bool may_spend);
int qd_create_file(struct qd_store *store, int directory, const char *name, bool may_spend);

#endif
