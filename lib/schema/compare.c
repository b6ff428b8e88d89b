/*
 * compare.c - the rules of compatibility: whoever reads the old version can read the new one.
 *
 * R1  Every field stays, under its name, in its place, with its type.
 * R2  Every promise is kept, or made stricter.
 * R3  Fields may be added, since readers are to pass over what they do not know.  But where
 *     the old version had a rule for all that it did not list, a new field keeps that rule.
 * R4  What cannot be shown to be as strict counts as a break.
 */
#include "schema/outline.h"

#include "schema/decimal.h"
#include "schema/kind.h"

#include <inttypes.h>
#include <search.h>

#define BREAKS_BYTES_MAX QD_MIB /* beyond this, no more are sought among the new fields */

struct comparison {
	const struct qd_outline *old;
	const struct qd_outline *new;
	struct qd_buffer *breaks;
	struct qd_buffer *warnings;
	void *new_names;       /* a tree of the fields that only the new version has */
	struct qd_buffer path; /* in the new version, of the field in hand */

	/* By depth, the ranks that the latest of the present siblings has in each. */
	size_t old_ranks[QD_OUTLINE_DEPTH_MAX + 2];
	size_t new_ranks[QD_OUTLINE_DEPTH_MAX + 2];
};

static const char *type_of(const struct qd_outline_field *field)
{
	return (const char *)field->type.data;
}

/* ---- Promises; R2 ---- */

static const char *value_of(const struct qd_promise *promise)
{
	return promise->values.length > 0 ? (const char *)promise->values.data : "";
}

/* The first value of the new promise that the old one lacks, or NULL. */
static const char *first_gain(const struct qd_promise *old, const struct qd_promise *new)
{
	const char *match = NULL;

	/* Lists mostly keep their order, so a search starts after the last match. */
	QD_EACH_TEXT (value, &new->values) {
		do
			match = qd_texts_next(&old->values, match);
		while (match && strcmp(match, value) != 0);
		if (!match && !qd_texts_have(&old->values, value))
			return value;
	}
	return NULL;
}

static bool is_as_strict(const struct qd_promise *old, const struct qd_promise *new)
{
	bool is_bound = old->kind == QD_PROMISE_LEAST || old->kind == QD_PROMISE_MOST;
	struct qd_decimal before;
	struct qd_decimal after;
	int rise = 0;

	if (is_bound && qd_decimal_parse(value_of(old), &before) &&
	    qd_decimal_parse(value_of(new), &after))
		rise = qd_decimal_compare(&after, &before);
	else if (first_gain(old, new)) /* R4 */
		return false;
	if (rise == 0)
		return new->is_exclusive || !old->is_exclusive;
	return (rise > 0) == (old->kind == QD_PROMISE_LEAST);
}

static const char *exclusion(const struct qd_promise *promise)
{
	return promise->is_exclusive ? " (exclusive)" : "";
}

static bool is_required(const struct qd_outline_field *field)
{
	QD_EACH (const struct qd_promise, promise, &field->promises)
		if (strcmp(promise->name, QD_REQUIRED) == 0)
			return true;
	return false;
}

static void compare_promise(const struct comparison *comparison, const struct qd_promise *old,
                            const struct qd_outline_field *field)
{
	const char *label = qd_outline_label(comparison->new, field);
	struct qd_buffer *breaks = comparison->breaks;
	const struct qd_promise *weaker = NULL;

	if (strcmp(old->name, QD_REQUIRED_IN_GROUP) == 0 && is_required(field))
		return;
	QD_EACH (const struct qd_promise, new, &field->promises) {
		if (strcmp(new->name, old->name) != 0)
			continue;
		if (is_as_strict(old, new))
			return;
		if (!weaker || qd_texts_have(&new->values, value_of(old)))
			weaker = new;
	}
	if (old->kind == QD_PROMISE_TRAIT)
		QD_TEXTS_ADD(breaks, "%s is no longer %s", label, old->name);
	else if (!weaker)
		QD_TEXTS_ADD(breaks, "%s loses its %s", label, old->name);
	else if (old->kind == QD_PROMISE_UNCHANGED)
		QD_TEXTS_ADD(breaks, "%s changes its %s", label, old->name);
	else if (old->kind == QD_PROMISE_ONE_OF)
		QD_TEXTS_ADD(breaks, "%s gains %.60s in its %s", label, first_gain(old, weaker),
		             old->name);
	else
		QD_TEXTS_ADD(breaks, "%s changes its %s from %.60s%s to %.60s%s", label, old->name,
		             value_of(old), exclusion(old), value_of(weaker), exclusion(weaker));
}

/* ---- Additions; R3 ---- */

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct qd_outline_field *)a)->name,
	              ((const struct qd_outline_field *)b)->name);
}

static void consider_addition(struct comparison *comparison, const struct qd_outline_field *field)
{
	const struct qd_outline_field *before = qd_outline_find(comparison->old, field->path);
	const struct qd_outline_field *around =
		qd_outline_find(comparison->old, field->parent->path);

	if (!before && !tsearch(field, &comparison->new_names, compare_names))
		comparison->breaks->failed = true;
	if (around && is_required(field) && !(before && is_required(before)))
		QD_TEXTS_ADD(comparison->warnings,
		             "%s is now required, but older events may lack it", field->path);
	if (!before && around && around->is_closed)
		QD_TEXTS_ADD(
			comparison->warnings,
			"%s is new, so a consumer that validates by an older version refuses it",
			field->path);
}

/* ---- Fields; R1 ---- */

static void report_absence(const struct comparison *comparison, const struct qd_outline_field *old,
                           const char *path)
{
	struct qd_outline_field **elsewhere =
		old->name ? tfind(old, &comparison->new_names, compare_names) : NULL;

	if (elsewhere)
		QD_TEXTS_ADD(comparison->breaks, "%s is moved to %s", path, (*elsewhere)->path);
	else
		QD_TEXTS_ADD(comparison->breaks, "%s is removed", path);
}

static void compare_places(struct comparison *comparison, const struct qd_outline_field *old,
                           const struct qd_outline_field *new)
{
	size_t *old_rank = &comparison->old_ranks[old->depth];
	size_t *new_rank = &comparison->new_ranks[old->depth];

	if (old->offset != new->offset)
		QD_TEXTS_ADD(comparison->breaks, "%s is moved from offset %" PRId64 " to %" PRId64,
		             old->path, old->offset, new->offset);
	if (*old_rank > 0 && old->rank > *old_rank && new->rank <= *new_rank)
		QD_TEXTS_ADD(comparison->breaks, "%s is moved out of its order", old->path);
	if (old->rank > 0) {
		*old_rank = old->rank;
		*new_rank = new->rank;
	}
	old_rank[1] = 0;
}

/* Returns whether its members are worth comparing. */
static bool compare_field(struct comparison *comparison, const struct qd_outline_field *old,
                          const char *path)
{
	const struct qd_outline_field *new = qd_outline_find(comparison->new, path);

	if (!new) {
		report_absence(comparison, old, path);
		return false;
	}
	compare_places(comparison, old, new);
	if (strcmp(type_of(old), QD_ANY_TYPE) != 0 && strcmp(type_of(old), type_of(new)) != 0) {
		QD_TEXTS_ADD(comparison->breaks, "%s is retyped from %s to %s",
		             qd_outline_label(comparison->new, new), type_of(old), type_of(new));
		return false;
	}
	QD_EACH (const struct qd_promise, promise, &old->promises)
		compare_promise(comparison, promise, new);
	return true;
}

/* Compares an old field, and all that lie inside it, with those at a path of the new version. */
static void compare_tree(struct comparison *comparison, const struct qd_outline_field *top,
                         const char *path)
{
	struct qd_outline_field *const *fields =
		QD_ITEMS(&comparison->old->fields, struct qd_outline_field *);
	size_t count = QD_ITEM_COUNT(&comparison->old->fields, void *);
	int deepest = top->depth + compare_field(comparison, top, path);

	for (size_t i = top->index + 1; i < count && fields[i]->depth > top->depth; i++) {
		if (fields[i]->depth > deepest)
			continue;
		qd_buffer_clear(&comparison->path);
		qd_buffer_printf(&comparison->path, "%s%s", path,
		                 fields[i]->path + strlen(top->path));
		deepest = fields[i]->depth +
		          compare_field(comparison, fields[i], qd_buffer_text(&comparison->path));
	}
}

/* R3 */
static void compare_with_catch_all(struct comparison *comparison,
                                   const struct qd_outline_field *new)
{
	const struct qd_outline_field *old;

	if (!new->catch_all || qd_outline_find(comparison->old, new->path))
		return;
	qd_buffer_clear(&comparison->path);
	qd_buffer_printf(&comparison->path, "%s%s", new->parent->path, new->catch_all);
	old = qd_outline_find(comparison->old, qd_buffer_text(&comparison->path));
	if (old && !old->name)
		compare_tree(comparison, old, new->path);
}

void qd_outline_compare(const struct qd_outline *old, const struct qd_outline *new,
                        struct qd_buffer *breaks, struct qd_buffer *warnings)
{
	struct comparison comparison = { old, new, breaks, warnings, .new_names = NULL };

	QD_EACH (struct qd_outline_field *const, field, &new->fields)
		if ((*field)->name)
			consider_addition(&comparison, *field);
	compare_tree(&comparison, qd_outline_find(old, ""), "");
	QD_EACH (struct qd_outline_field *const, field, &new->fields)
		if (breaks->length < BREAKS_BYTES_MAX)
			compare_with_catch_all(&comparison, *field);
	breaks->failed |= comparison.path.failed;
	qd_buffer_free(&comparison.path);
	tdestroy(comparison.new_names, qd_leave_alone);
}
