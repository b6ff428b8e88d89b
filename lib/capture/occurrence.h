/* occurrence.h - something that happened at a capture point, before any binding has judged it. */
#ifndef QD_CAPTURE_OCCURRENCE_H
#define QD_CAPTURE_OCCURRENCE_H

#include "base/bytes.h"

#include <fnmatch.h>
#include <strings.h>

#define QD_CAPTURE_TEXT_MAX 255 /* bytes in the name of a program or a file, or in a pattern */
#define QD_CONTAINER_MAX (4 * QD_MIB)

/* The values are stored in databases. */
enum qd_point {
	QD_POINT_FILE_WRITE,
	QD_POINT_FILE_REWRITE,
	QD_POINT_FILE_DELETE,
	QD_POINT_PROGRAM_ENTRY,
	QD_POINT_PROGRAM_EXIT,
	QD_POINT_TASK_START,
	QD_POINT_TASK_END,
	QD_POINT_TASK_ABEND,
	QD_POINT_TABLE_INSERT,
	QD_POINT_TABLE_UPDATE,
	QD_POINT_TABLE_DELETE,
	QD_POINT_COUNT
};

/* Sets of points. */
#define QD_POINT_BIT(point) (1U << (point))
#define QD_POINTS(first, last) (QD_POINT_BIT((last) + 1) - QD_POINT_BIT(first))
#define QD_FILE_POINTS QD_POINTS(QD_POINT_FILE_WRITE, QD_POINT_FILE_DELETE)
#define QD_PROGRAM_POINTS QD_POINTS(QD_POINT_PROGRAM_ENTRY, QD_POINT_PROGRAM_EXIT)
#define QD_TASK_POINTS QD_POINTS(QD_POINT_TASK_START, QD_POINT_TASK_ABEND)
#define QD_TABLE_POINTS QD_POINTS(QD_POINT_TABLE_INSERT, QD_POINT_TABLE_DELETE)
#define QD_COBOL_POINTS (QD_FILE_POINTS | QD_PROGRAM_POINTS)
#define QD_ALL_POINTS (QD_COBOL_POINTS | QD_TASK_POINTS | QD_TABLE_POINTS)

struct qd_datum {
	enum {
		QD_DATUM_NULL,
		QD_DATUM_NUMBER, /* as JSON writes it */
		QD_DATUM_TEXT,   /* UTF-8 */
		QD_DATUM_BYTES,
	} kind;
	struct qd_bytes bytes;
};

struct qd_row {
	const char *const *names;
	const struct qd_datum *values; /* NULL: there is no such row */
	size_t count;
};

/* No text is NULL. */
struct qd_occurrence {
	enum qd_point point;
	int64_t time_ms;
	const char *component; /* the PROGRAM-ID, the command or the database */
	const char *context;   /* the file's name in SELECT, the calling program or the table */
	const char *path;      /* what the file is assigned to */

	struct qd_bytes container; /* the record, or the arguments one after another */
	size_t room;               /* the length of the file's longest record */
	bool is_cut;               /* the container was longer than QD_CONTAINER_MAX */
	int64_t key;               /* a relative record's number, or 0 */

	int status;
	int signal;

	struct qd_row old_row;
	struct qd_row new_row;
};

/* A pattern is the shell's, in any case.  Most are plain names, for which fnmatch(3) is slow. */
static inline bool qd_capture_matches(const char *pattern, const char *name)
{
	if (!strpbrk(pattern, "*?[\\"))
		return strcasecmp(pattern, name) == 0;
	return strcmp(pattern, "*") == 0 || fnmatch(pattern, name, FNM_CASEFOLD) == 0;
}

static inline const char *qd_capture_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

/* A file goes by its name in SELECT, by its path, and by the last part of that. */
static inline bool qd_occurrence_is_in(const struct qd_occurrence *occurrence, const char *context)
{
	const char *path = occurrence->path;

	return qd_capture_matches(context, occurrence->context) ||
	       (path[0] != '\0' && (qd_capture_matches(context, path) ||
	                            qd_capture_matches(context, qd_capture_base_name(path))));
}

#endif
