/* file.h - open, read, copy and sync the files of a job, with errors that name them. */
#ifndef QD_JOB_FILE_H
#define QD_JOB_FILE_H

#include "base/buffer.h"

#include <limits.h>

/* The name is for errors, and must outlive the file. */
struct qd_file {
	int descriptor;
	const char *name;
};

#define QD_NO_FILE ((struct qd_file){ -1, "" })

int qd_file_path(char path[PATH_MAX], struct qd_error *error, const char *format, ...)
	QD_PRINTF(3, 4);

/* The name itself if it is absolute. */
int qd_file_path_in(const char *directory, const char *name, char path[PATH_MAX],
                    struct qd_error *error);

/* Cuts an absolute path into its directory and, returned, its last part. */
const char *qd_file_parent(const char *path, char parent[PATH_MAX]);

/* Explains errno.  action is a verb, such as "create". */
int qd_file_fail(const char *action, const char *name, struct qd_error *error);

/* flags are those of open(2).  The descriptor is above 2, and closes on exec. */
int qd_file_open(const char *path, int flags, struct qd_file *file, struct qd_error *error);
void qd_file_close(struct qd_file *file); /* QD_NO_FILE is allowed */

/* A qd_source_reader, whose context is a struct qd_file. */
int qd_file_read(void *file, void *data, size_t capacity, size_t *length, struct qd_error *error);
int qd_file_write(struct qd_file file, struct qd_bytes bytes, struct qd_error *error);

/* From where each of the two is, to the end of the first. */
int qd_file_copy(struct qd_file from, struct qd_file to, struct qd_error *error);
int qd_file_copy_path(const char *from, struct qd_file to, struct qd_error *error);

/* Adds a whole text as format/text.h says.  A path of NULL is standard input. */
int qd_file_read_text(const char *path, const char *name, size_t limit, struct qd_buffer *text,
                      struct qd_error *error);

/* Makes a regular file durable, if there is one, and then its name or the lack of it. */
int qd_file_sync(const char *path, struct qd_error *error);

#endif
