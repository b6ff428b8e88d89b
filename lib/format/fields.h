/*
 * fields.h - the named fields of a message, as one table.
 *
 * JSON lines in both directions, --printf and --count-by all walk it, so a new field is one row.
 * The body and the properties are not in it, since they have no fixed shape.
 */
#ifndef QD_FORMAT_FIELDS_H
#define QD_FORMAT_FIELDS_H

#include "base/bytes.h"
#include "base/error.h"

#define QD_FIELD_NAME_BYTES 20

enum qd_field_type {
	/* Read these with qd_field_number. */
	QD_FIELD_INT32,
	QD_FIELD_UINT32,
	QD_FIELD_UINT64,
	QD_FIELD_REASON,      /* an int32_t that may have a name */
	QD_FIELD_PERSISTENCE, /* an int32_t shown as a boolean */
	QD_FIELD_TIME_MS,     /* 0: none */
	QD_FIELD_TIME_NS,     /* the same, but kept in nanoseconds */

	/* Read these with qd_field_bytes. */
	QD_FIELD_ID,
	QD_FIELD_HEX,          /* an array of bytes */
	QD_FIELD_TEXT,         /* an array of characters with a NUL */
	QD_FIELD_TEXT_POINTER, /* a string kept elsewhere, or NULL */
};

enum qd_field_flag {
	QD_FIELD_IN_DESCRIPTOR = 1 << 0, /* offset is in qd_descriptor, not in qd_message */
	QD_FIELD_DEAD_LETTER = 1 << 1,   /* a member of "dead_letter" */
	QD_FIELD_CONTEXT = 1 << 2,       /* a put fills it in unless it keeps the context */
	QD_FIELD_READ_ONLY = 1 << 3,     /* set by a get and ignored by a put */
};

struct qd_field {
	char name[QD_FIELD_NAME_BYTES];
	enum qd_field_type type;
	unsigned flags;
	size_t offset;
	size_t size;
};

/* In the order of output; the dead letter's come last. */
extern const struct qd_field qd_fields[];
extern const size_t qd_field_count;

/*
 * The field of that name, or NULL.  A dead letter's is "dead_letter.time", or plain "time" where
 * the message has none of that name.
 */
const struct qd_field *qd_field_find(const char *name);

/* Where it is kept.  These three need a message that has a descriptor. */
static inline const void *qd_field_place(const struct qd_field *field,
                                         const struct qd_message *message)
{
	const void *holder = message;

	if (field->flags & QD_FIELD_IN_DESCRIPTOR)
		holder = message->descriptor;
	return (const char *)holder + field->offset;
}

/* Times of both kinds come in milliseconds. */
int64_t qd_field_number(const struct qd_field *field, const struct qd_message *message);

/* Text comes without its NUL; ids and arrays of bytes come whole. */
struct qd_bytes qd_field_bytes(const struct qd_field *field, const struct qd_message *message);

#endif
