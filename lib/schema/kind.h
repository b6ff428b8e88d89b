/* kind.h - what each kind of schema supplies, for lib/schema alone. */
#ifndef QD_SCHEMA_KIND_H
#define QD_SCHEMA_KIND_H

#include "schema/schema.h"

struct qd_outline;

struct qd_kind {
	const char *name;

	/* Sets schema->compiled, which is freed even after a failure. */
	int (*compile)(struct qd_schema *schema, qd_schema_importer *import, void *context,
	               struct qd_error *error);
	int (*validate)(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
	                struct qd_error *error);
	void (*free)(void *compiled);
};

extern const struct qd_kind qd_record_kind;
extern const struct qd_kind qd_json_kind;
extern const struct qd_kind qd_xsd_kind;

/* Each adds the fields of a compiled schema.  They are apart so that a producer links none. */
void qd_record_outline(const struct qd_schema *schema, struct qd_outline *outline);
void qd_json_outline(const struct qd_schema *schema, struct qd_outline *outline);
void qd_xsd_outline(const struct qd_schema *schema, struct qd_outline *outline);

static inline bool qd_ccsid_is_utf8(int32_t ccsid)
{
	return ccsid == 0 || ccsid == QD_CCSID_UTF8;
}

/* For qsort, bsearch and tsearch, of items that start with a pointer to their text. */
static inline int qd_compare_texts(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* For tdestroy, of a tree that does not own its items. */
static inline void qd_leave_alone(void *item)
{
	(void)item;
}

/* Points *text at the same in UTF-8, which lasts until the next call. */
int qd_schema_to_utf8(struct qd_schema *schema, int32_t ccsid, struct qd_bytes *text,
                      struct qd_error *error);

#endif
