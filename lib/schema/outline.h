/*
 * outline.h - a schema of any kind as a tree of fields, each with what it promises its readers.
 *
 * Versions are compared by their outlines, so the rules of compatibility are written once.
 *
 * After a failure additions are ignored, so a caller builds freely and checks once.
 */
#ifndef QD_SCHEMA_OUTLINE_H
#define QD_SCHEMA_OUTLINE_H

#include "base/each.h"
#include "schema/schema.h"

#define QD_OUTLINE_FIELDS_MAX 200000
#define QD_OUTLINE_DEPTH_MAX 200

#define QD_ANY_TYPE "any"
#define QD_REQUIRED "required"
#define QD_REQUIRED_IN_GROUP "required in its group" /* which is itself optional */

enum qd_promise_kind {
	QD_PROMISE_TRAIT,     /* it is what the name says */
	QD_PROMISE_EXACT,     /* the value may not change */
	QD_PROMISE_UNCHANGED, /* the same, but it is a digest, and not for showing */
	QD_PROMISE_LEAST,     /* the value may rise */
	QD_PROMISE_MOST,      /* the value may fall */
	QD_PROMISE_ONE_OF,    /* values may be dropped */
};

struct qd_promise {
	enum qd_promise_kind kind;
	char name[32];
	bool is_exclusive;       /* of a bound */
	struct qd_buffer values; /* see texts.h */
};

struct qd_outline_field {
	char *path;       /* first, for the tree; unique, and empty for the root */
	const char *name; /* the end of the path; NULL for what has no name, such as items */
	struct qd_outline_field *parent;
	size_t index; /* in the outline's fields */
	int depth;
	struct qd_buffer type;
	int64_t offset; /* in a record, or -1 */
	size_t rank;    /* among its siblings, from 1; 0 if their order is free */
	bool is_closed; /* a reader that validates would refuse a new member */
	struct qd_buffer promises;

	/* The mark of the sibling that would describe it if it were not listed; or NULL. */
	const char *catch_all;
};

/* All zeros is empty. */
struct qd_outline {
	const char *whole;       /* what to call the root: "the record" */
	struct qd_buffer fields; /* of pointers; each is followed by all that lie inside it */
	size_t spent;            /* of QD_OUTLINE_FIELDS_MAX, with the outlines made on the way */
	uint64_t work;           /* likewise, of what qd_outline_afford allows */
	void *by_path;
	struct qd_buffer warnings;
	struct qd_error failure; /* its reason is 0 while all is well */
};

/* Free it even after a failure. */
int qd_outline_make(const struct qd_schema *schema, struct qd_outline *outline,
                    struct qd_error *error);
void qd_outline_free(struct qd_outline *outline);

const struct qd_outline_field *qd_outline_find(const struct qd_outline *outline, const char *path);

/* Its path, or what the root is called. */
const char *qd_outline_label(const struct qd_outline *outline,
                             const struct qd_outline_field *field);

/* Adds a table of the fields. */
void qd_outline_list(const struct qd_outline *outline, struct qd_buffer *out);

/* ---- For the kinds ---- */

/*
 * Adds a member, or with no parent the root.  With no separator, step is not a name but a mark such
 * as "[]".  Returns NULL after a failure.
 */
struct qd_outline_field *qd_outline_add(struct qd_outline *outline, struct qd_outline_field *parent,
                                        const char *separator, const char *step);

/*
 * Counts steps taken or bytes kept, which references can multiply without adding a field.  Returns
 * false once there have been too many, and after any other failure.
 */
bool qd_outline_afford(struct qd_outline *outline, size_t work);

/* value may be NULL.  Returns the promise, until the field's next one, or NULL. */
struct qd_promise *qd_outline_promise(struct qd_outline_field *field, enum qd_promise_kind kind,
                                      const char *name, const char *value);
void qd_outline_promise_count(struct qd_outline_field *field, enum qd_promise_kind kind,
                              const char *name, uint64_t count);

/* ---- compare.c ---- */

/* Adds, as in texts.h, what would break a reader of old, and what might only surprise one. */
void qd_outline_compare(const struct qd_outline *old, const struct qd_outline *new,
                        struct qd_buffer *breaks, struct qd_buffer *warnings);

#endif
