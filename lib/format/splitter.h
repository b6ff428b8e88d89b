/* splitter.h - cut a stream of bytes into the records of a framing, without copying them. */
#ifndef QD_FORMAT_SPLITTER_H
#define QD_FORMAT_SPLITTER_H

#include "format/framing.h"
#include "format/source.h"

/* Room for the longest body with every byte escaped, and for its properties. */
#define QD_JSON_LINE_MAX (640 * QD_MIB)

/* The caller fills in the first two members and the source's read, context and ccsid. */
struct qd_splitter {
	struct qd_framing framing; /* jsonl is cut as lines are */
	bool exact;                /* a line keeps every byte but its LF */
	struct qd_source source;

	uint64_t count;  /* of records yielded */
	bool is_refused; /* the failure is that of the record after those, not of the stream */
	bool is_ebcdic;
	size_t searched; /* unused bytes that are known to hold no end of a record */
};

/* Close it even after a failure. */
int qd_splitter_open(struct qd_splitter *splitter, struct qd_error *error);
void qd_splitter_close(struct qd_splitter *splitter);

/*
 * Yields up to capacity records, valid until the next call; none at the end.  It reads only when it
 * has no whole record in hand, and fails only once it has yielded all that lie before the fault.
 */
int qd_splitter_next(struct qd_splitter *splitter, struct qd_bytes *records, size_t capacity,
                     size_t *count, struct qd_error *error);

#endif
