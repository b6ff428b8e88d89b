/*
 * source.h - a window on a stream of bytes, with gzip and byte order marks taken off.
 *
 * The caller fills in the first members, leaves the rest as zeros, and calls qd_source_open.
 */
#ifndef QD_FORMAT_SOURCE_H
#define QD_FORMAT_SOURCE_H

#include "format/ccsid.h"

/* Waits for at least one byte, or sets *length to 0 at the end. */
typedef int qd_source_reader(void *context, void *data, size_t capacity, size_t *length,
                             struct qd_error *error);

struct qd_source {
	qd_source_reader *read;
	void *context;
	bool may_be_gzip;
	bool is_text;  /* drop a byte order mark, and turn UTF-16 and UTF-32 into UTF-8 */
	int32_t ccsid; /* 0: unknown.  For text, qd_source_open makes it that of what is yielded. */

	bool has_ended; /* the window holds all that is left */
	struct qd_buffer window;
	size_t used; /* bytes at the front of the window */

	struct qd_gunzip *gunzip;
	int32_t wide_ccsid; /* what is being converted from, or 0 */
	struct qd_buffer wide;
	struct qd_converter converter;
};

/* Reads no further than it takes to recognise the input.  Close it even after a failure. */
int qd_source_open(struct qd_source *source, struct qd_error *error);
void qd_source_close(struct qd_source *source);

/* Adds at least one byte to the window, or sets has_ended.  The window may move. */
int qd_source_fill(struct qd_source *source, struct qd_error *error);

/* What has been read and not yet used. */
static inline struct qd_bytes qd_source_unused(const struct qd_source *source)
{
	return (struct qd_bytes){ source->window.data + source->used,
		                  source->window.length - source->used };
}

#endif
