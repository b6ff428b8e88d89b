/* outline.c - build an outline, find its fields, and list them. */
#include "schema/outline.h"

#include "base/os.h"
#include "format/escape.h"
#include "format/table.h"
#include "schema/kind.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#define PATH_BYTES_MAX 4096
#define WORK_MAX 50000000
#define SEARCH_WORK 20 /* of looking a path up */

const struct qd_outline_field *qd_outline_find(const struct qd_outline *outline, const char *path)
{
	struct qd_outline_field **found =
		tfind((const void *)&path, &outline->by_path, qd_compare_texts);

	return found ? *found : NULL;
}

const char *qd_outline_label(const struct qd_outline *outline, const struct qd_outline_field *field)
{
	return field->parent ? field->path : outline->whole;
}

bool qd_outline_afford(struct qd_outline *outline, size_t work)
{
	outline->work += work;
	if (outline->work > WORK_MAX && outline->failure.reason == 0)
		qd_error_set(&outline->failure, QD_RC_BAD_DATA,
		             "it is too intricate to compare: it has too many rules once its "
		             "references have been followed");
	return outline->failure.reason == 0;
}

/* A second field of one name gets a number after it. */
static char *make_path(struct qd_outline *outline, const char *start, const char *separator,
                       const char *step)
{
	struct qd_buffer path = { 0 };
	size_t length;
	char *made;

	qd_buffer_printf(&path, "%s%s%s", start, separator, step);
	length = path.length;
	for (int number = 2; !path.failed && qd_outline_find(outline, qd_buffer_text(&path));
	     number++) {
		outline->work += SEARCH_WORK + length;
		path.length = length;
		qd_buffer_printf(&path, "#%d", number);
	}
	made = path.failed ? NULL : strdup(qd_buffer_text(&path));
	qd_buffer_free(&path);
	return made;
}

static bool has_room(struct qd_outline *outline, const struct qd_outline_field *parent)
{
	if (!qd_outline_afford(outline, 1))
		return false;
	if (outline->spent++ < QD_OUTLINE_FIELDS_MAX &&
	    (!parent ||
	     (parent->depth < QD_OUTLINE_DEPTH_MAX && strlen(parent->path) <= PATH_BYTES_MAX)))
		return true;
	qd_error_set(&outline->failure, QD_RC_BAD_DATA,
	             "it is too large to compare: the limits are %d fields, %d deep, with paths of "
	             "%d bytes",
	             QD_OUTLINE_FIELDS_MAX, QD_OUTLINE_DEPTH_MAX, PATH_BYTES_MAX);
	return false;
}

struct qd_outline_field *qd_outline_add(struct qd_outline *outline, struct qd_outline_field *parent,
                                        const char *separator, const char *step)
{
	const char *start = parent ? parent->path : "";
	const char *between = separator && start[0] != '\0' ? separator : "";
	struct qd_outline_field *field;

	if (!has_room(outline, parent))
		return NULL;
	field = qd_buffer_reserve(&outline->fields, sizeof(void *)) ? qd_os_allocate(sizeof(*field))
	                                                            : NULL;
	if (field) {
		qd_buffer_add(&outline->fields, (const void *)&field, sizeof(void *));
		field->path = make_path(outline, start, between, step);
	}
	if (!field || !field->path || !tsearch(field, &outline->by_path, qd_compare_texts)) {
		(void)qd_fail_memory(&outline->failure);
		return NULL;
	}
	field->name = separator ? field->path + strlen(start) + strlen(between) : NULL;
	field->parent = parent;
	field->index = QD_ITEM_COUNT(&outline->fields, void *) - 1;
	field->depth = parent ? parent->depth + 1 : 0;
	field->offset = -1;
	return field;
}

struct qd_promise *qd_outline_promise(struct qd_outline_field *field, enum qd_promise_kind kind,
                                      const char *name, const char *value)
{
	struct qd_promise *promise = qd_buffer_extend(&field->promises, sizeof(*promise));

	if (!promise)
		return NULL;
	*promise = (struct qd_promise){ .kind = kind };
	(void)snprintf(promise->name, sizeof(promise->name), "%s", name);
	if (value)
		QD_TEXTS_ADD(&promise->values, "%s", value);
	return promise;
}

void qd_outline_promise_count(struct qd_outline_field *field, enum qd_promise_kind kind,
                              const char *name, uint64_t count)
{
	char digits[sizeof("18446744073709551615")];

	(void)snprintf(digits, sizeof(digits), "%" PRIu64, count);
	qd_outline_promise(field, kind, name, digits);
}

/* Afterwards a type can be read as a text, without a change to it. */
static bool finish_field(struct qd_outline_field *field)
{
	bool is_whole = !field->promises.failed;

	if (field->type.length == 0)
		qd_buffer_add_text(&field->type, QD_ANY_TYPE);
	qd_buffer_text(&field->type);
	QD_EACH (const struct qd_promise, promise, &field->promises)
		is_whole &= !promise->values.failed;
	return is_whole && !field->type.failed;
}

int qd_outline_make(const struct qd_schema *schema, struct qd_outline *outline,
                    struct qd_error *error)
{
	if (schema->kind == QD_SCHEMA_COPYBOOK)
		qd_record_outline(schema, outline);
	else if (schema->kind == QD_SCHEMA_JSON)
		qd_json_outline(schema, outline);
	else
		qd_xsd_outline(schema, outline);
	QD_EACH (struct qd_outline_field *, field, &outline->fields)
		if (!finish_field(*field))
			(void)qd_fail_memory(&outline->failure);
	if (outline->failure.reason != 0)
		*error = outline->failure;
	return outline->failure.reason;
}

static void add_row(const struct qd_outline *outline, struct qd_outline_field *field,
                    struct qd_buffer *cells, struct qd_buffer *words)
{
	qd_escape(cells, qd_bytes_of(qd_outline_label(outline, field)));
	qd_buffer_add_byte(cells, '\t');
	qd_buffer_clear(words);
	qd_buffer_add_text(words, qd_buffer_text(&field->type));
	if (field->offset >= 0)
		qd_buffer_printf(words, ", at %" PRId64, field->offset);
	QD_EACH (const struct qd_promise, promise, &field->promises) {
		qd_buffer_printf(words, "; %s%s%s", promise->is_exclusive ? "exclusive " : "",
		                 promise->name, promise->values.length > 0 ? " " : "");
		qd_texts_join(&promise->values, words);
	}
	qd_escape(cells, qd_buffer_bytes(words));
	qd_buffer_add_text(cells, "\t\n");
	cells->failed |= words->failed;
}

void qd_outline_list(const struct qd_outline *outline, struct qd_buffer *out)
{
	struct qd_buffer cells = { 0 };
	struct qd_buffer words = { 0 };

	qd_buffer_add_text(&cells, "FIELD\tTYPE AND RULES\t\n");
	QD_EACH (struct qd_outline_field *const, field, &outline->fields)
		add_row(outline, *field, &cells, &words);
	if (!cells.failed)
		qd_table_align(qd_buffer_bytes(&cells), 0, out);
	out->failed |= cells.failed;
	qd_buffer_free(&cells);
	qd_buffer_free(&words);
}

void qd_outline_free(struct qd_outline *outline)
{
	tdestroy(outline->by_path, qd_leave_alone);
	QD_EACH (struct qd_outline_field *, field, &outline->fields) {
		QD_EACH (struct qd_promise, promise, &(*field)->promises)
			qd_buffer_free(&promise->values);
		qd_buffer_free(&(*field)->promises);
		qd_buffer_free(&(*field)->type);
		free((*field)->path);
		qd_os_free(*field);
	}
	qd_buffer_free(&outline->fields);
	qd_buffer_free(&outline->warnings);
	*outline = (struct qd_outline){ 0 };
}
