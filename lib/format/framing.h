/* framing.h - the ways in which a stream of bytes holds messages, and their names after -f. */
#ifndef QD_FORMAT_FRAMING_H
#define QD_FORMAT_FRAMING_H

#include "base/error.h"

/* A record descriptor word: a big-endian 16-bit length that counts the word too, then zeros. */
#define QD_RDW_BYTES 4

enum qd_framing_kind {
	QD_FRAMING_LINES,
	QD_FRAMING_NUL,
	QD_FRAMING_FIXED,
	QD_FRAMING_RDW,
	QD_FRAMING_VARSEQ, /* GnuCOBOL's: the same word, but its length leaves the word out */
	QD_FRAMING_RAW,
	QD_FRAMING_JSONL,
	QD_FRAMING_UNLOAD,
	QD_FRAMING_DUMP, /* for output only */
};

/* All zeros is the default, lines. */
struct qd_framing {
	enum qd_framing_kind kind;
	size_t record_bytes; /* the N of fixed:N */
};

/* Whether a record is a whole message, and not only a body. */
static inline bool qd_framing_has_descriptors(enum qd_framing_kind kind)
{
	return kind == QD_FRAMING_JSONL || kind == QD_FRAMING_UNLOAD;
}

static inline bool qd_framing_has_words(enum qd_framing_kind kind)
{
	return kind == QD_FRAMING_RDW || kind == QD_FRAMING_VARSEQ;
}

/* How many of a word's own bytes its length counts. */
static inline size_t qd_framing_counted_bytes(enum qd_framing_kind kind)
{
	return kind == QD_FRAMING_RDW ? QD_RDW_BYTES : 0;
}

int qd_framing_parse(const char *text, struct qd_framing *framing, struct qd_error *error);

#endif
