/* unload.h - the files of dmpmqmsg and qload, as qdeck-formats(5) describes them. */
#ifndef QD_FORMAT_UNLOAD_H
#define QD_FORMAT_UNLOAD_H

#include "format/mq_header.h"

/* What a line is, by its first byte. */
enum qd_unload_line {
	QD_UNLOAD_OTHER, /* a comment, a blank line, or a mistake */
	QD_UNLOAD_DESCRIPTOR,
	QD_UNLOAD_DATA,
};

enum qd_unload_line qd_unload_line_kind(uint8_t first);

/* Whether it has only comments and blank lines, and so stands for no message. */
bool qd_unload_is_blank(struct qd_bytes entry);

/* All zeros is ready for use. */
struct qd_unload_reader {
	bool has_context; /* the last entry gave a field of the context, which a put should keep */
	uint64_t line;    /* of that entry, from 0: the one at fault, or else its first */

	struct qd_descriptor descriptor;
	struct qd_buffer data;
	struct qd_rfh2_reader folders;
};

/*
 * Changes *message, which has a descriptor, in all that the lines of one message give.  The result
 * is valid until the reader's next call.
 */
int qd_unload_read(struct qd_unload_reader *reader, struct qd_bytes entry,
                   struct qd_message *message, struct qd_error *error);

void qd_unload_reader_free(struct qd_unload_reader *reader);

/* The line by which dmpmqmsg knows the file. */
void qd_unload_heading(struct qd_buffer *out);

/* After QD_RC_BAD_DATA out is as it was. */
int qd_unload_write(const struct qd_message *message, struct qd_buffer *scratch,
                    struct qd_buffer *out, struct qd_error *error);

#endif
