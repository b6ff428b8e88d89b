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
	bool is_never_gzip;

	/* For fixed records that tell their own lengths, as qd_codec_measure; or NULL. */
	int (*measure)(void *context, struct qd_bytes bytes, size_t *length,
	               struct qd_error *error);
	void *measure_context;

	uint64_t count;  /* of the places that the records yielded took */
	bool is_refused; /* the failure is that of the record after those, not of the stream */
	bool is_ebcdic;
	bool has_data;   /* the entry of an unload file that is being searched does */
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

/* An error names a place in the input: a record takes one, but in an unload file one a line. */
uint64_t qd_splitter_places(enum qd_framing_kind kind, const struct qd_bytes *records,
                            size_t count);

#endif
