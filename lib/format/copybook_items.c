/* copybook_items.c - name, describe, list and find the items of a layout. */
#include "format/copybook_codec.h"

#include "base/spelling.h"
#include "format/copybook_source.h"
#include "format/escape.h"
#include "format/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define STEPS_MAX 50 /* a path has at most one for each level */

const struct qd_item *qd_item_following(const struct qd_item *item)
{
	if (item->child)
		return item->child;
	while (item && !item->next)
		item = item->parent;
	return item ? item->next : NULL;
}

/* ---- Names ---- */

/* Returns how many tables it has passed. */
static size_t add_path(const struct qd_item *item, bool is_last, const uint32_t *subscripts,
                       size_t start, struct qd_buffer *out)
{
	size_t tables = item->parent ? add_path(item->parent, false, subscripts, start, out) : 0;

	if (item->key || is_last || item->occurs_max > 0)
		qd_buffer_printf(out, "%s%s", out->length > start ? "." : "",
		                 item->key ? item->key : item->name);
	if (item->occurs_max > 0 && subscripts)
		qd_buffer_printf(out, "(%u)", subscripts[tables] + 1);
	return tables + (item->occurs_max > 0);
}

const char *qd_item_path(const struct qd_item *item, const uint32_t *subscripts,
                         struct qd_buffer *out)
{
	add_path(item, true, subscripts, out->length, out);
	return qd_buffer_text(out);
}

static void add_symbols(struct qd_buffer *out, const char *symbol, int count)
{
	if (count > 0)
		qd_buffer_printf(out, "%s(%d)", symbol, count);
}

static void add_plain_picture(const struct qd_item *item, struct qd_buffer *out)
{
	qd_buffer_add_text(out, item->is_signed ? " S" : " ");
	add_symbols(out, "9", item->digits - QD_MAX(item->scale, 0));
	add_symbols(out, "P", -item->scale);
	if (item->scale > 0)
		qd_buffer_add_byte(out, 'V');
	add_symbols(out, "P", item->scale - item->digits);
	add_symbols(out, "9", QD_MIN(item->scale, item->digits));
}

const char *qd_item_describe(const struct qd_item *item, struct qd_buffer *out)
{
	static const char names[][sizeof("national")] = {
		[QD_ITEM_GROUP] = "group",       [QD_ITEM_TEXT] = "text",
		[QD_ITEM_NATIONAL] = "national", [QD_ITEM_ZONED] = "zoned",
		[QD_ITEM_EDITED] = "edited",     [QD_ITEM_PACKED] = "packed",
		[QD_ITEM_BINARY] = "binary",     [QD_ITEM_FLOAT] = "float",
	};
	bool is_native = item->type == QD_ITEM_BINARY && item->is_native;

	qd_buffer_add_text(out, is_native ? "native" : names[item->type]);
	if (item->digits > 0)
		add_plain_picture(item, out);
	if (item->type == QD_ITEM_EDITED) {
		qd_buffer_add_text(out, " as ");
		for (const char *at = item->picture; *at != '\0'; at++)
			qd_buffer_add_byte(out, (uint8_t)toupper((unsigned char)*at));
	}
	if (item->type == QD_ITEM_ZONED && (item->sign_leads || item->sign_is_separate))
		qd_buffer_printf(out, " sign %s%s", item->sign_leads ? "leading" : "trailing",
		                 item->sign_is_separate ? " separate" : "");
	if (item->has_no_sign_place)
		qd_buffer_add_text(out, " without sign");
	if (item->is_justified)
		qd_buffer_add_text(out, " justified");
	return qd_buffer_text(out);
}

/* ---- Listings ---- */

static void add_conditions(const char *line, int indent, struct qd_buffer *cells)
{
	for (; line && *line != '\0'; line = strchr(line, '\n') + 1) {
		int name_length = (int)strcspn(line, "\t");
		const char *values = line + name_length + 1;

		qd_buffer_printf(cells, "%*s88 %.*s\t\t\tvalue ", indent, "", name_length, line);
		qd_escape(cells, (struct qd_bytes){ values, strcspn(values, "\n") });
		qd_buffer_add_text(cells, "\t\n");
	}
}

static void add_rows(const struct qd_item *item, int indent, struct qd_buffer *cells)
{
	qd_buffer_printf(cells, "%*s%02d ", indent, "", QD_MAX(item->level, QD_LEVEL_RECORD));
	qd_escape(cells, qd_bytes_of(item->key ? item->key : item->name));
	qd_buffer_printf(cells, "\t%zu\t%zu\t", item->offset, item->length);
	qd_item_describe(item, cells);
	if (item->counter)
		qd_buffer_printf(cells, ", occurs %u to %u depending on %s", item->occurs_min,
		                 item->occurs_max, item->counter->name);
	else if (item->occurs_max > 0)
		qd_buffer_printf(cells, ", occurs %u", item->occurs_max);
	if (item->redefines)
		qd_buffer_printf(cells, ", redefines %s", item->redefines->name);
	qd_buffer_add_text(cells, "\t\n");
	add_conditions(item->conditions, indent + 2, cells);
	for (const struct qd_item *member = item->child; member; member = member->next)
		add_rows(member, indent + 2, cells);
}

void qd_copybook_list(const struct qd_copybook *copybook, struct qd_buffer *out)
{
	struct qd_buffer cells = { 0 };

	qd_buffer_add_text(&cells, "ITEM\tOFFSET\tLENGTH\tTYPE\t\n");
	add_rows(copybook->root, 0, &cells);
	if (!cells.failed)
		qd_table_align(qd_buffer_bytes(&cells), QD_TABLE_RIGHT(1) | QD_TABLE_RIGHT(2), out);
	out->failed |= cells.failed;
	qd_buffer_free(&cells);
}

static void add_columns(const struct qd_item *group, uint32_t *subscripts, size_t tables,
                        struct qd_buffer *out)
{
	for (const struct qd_item *item = group->first_member; item; item = item->next_member) {
		for (uint32_t entry = 0; entry < QD_MAX(item->occurs_max, 1); entry++) {
			if (item->occurs_max > 0)
				subscripts[tables] = entry;
			add_columns(item, subscripts, tables + (item->occurs_max > 0), out);
			if (item->child)
				continue;
			qd_item_path(item, subscripts, out);
			qd_buffer_add_byte(out, ',');
		}
	}
}

void qd_copybook_csv_heading(const struct qd_copybook *copybook, struct qd_buffer *out)
{
	uint32_t subscripts[QD_COPYBOOK_TABLES_MAX] = { 0 };
	size_t start = out->length;

	add_columns(copybook->root, subscripts, 0, out);
	out->length -= out->length > start;
}

/* ---- Finding by path ---- */

struct step {
	char name[QD_SPELLING_MAX + 16];
	uint32_t subscript; /* from 1; 0 if there is none */
};

/* Returns the number of steps, or 0 if it is not a path. */
static size_t split_path(const char *path, struct step steps[STEPS_MAX])
{
	for (size_t count = 0; count < STEPS_MAX;) {
		struct step *step = &steps[count++];
		size_t length = strcspn(path, ".(");
		char *end;

		if (length == 0 || length >= sizeof(step->name))
			return 0;
		*step = (struct step){ 0 };
		memcpy(step->name, path, length);
		path += length;
		if (*path == '(') {
			step->subscript = (uint32_t)QD_MIN(strtoul(path + 1, &end, 10), UINT32_MAX);
			if (step->subscript == 0 || *end != ')')
				return 0;
			path = end + 1;
		}
		if (*path != '.')
			return *path == '\0' ? count : 0;
		path++;
	}
	return 0;
}

/* Matches steps from the last.  *is_whole says whether no group was left out. */
static bool fits(const struct qd_item *item, const struct step *steps, size_t count,
                 struct qd_copybook_field *field, bool *is_whole)
{
	size_t tables = 0;

	*field = (struct qd_copybook_field){ .item = item };
	*is_whole = true;
	for (const struct qd_item *outer = item; outer; outer = outer->parent)
		tables += outer->occurs_max > 0;
	for (; item; item = item->parent) {
		const char *key = item->parent ? item->key : item->name;
		const struct step *step = count > 0 ? &steps[count - 1] : NULL;

		if (!key || !step || strcasecmp(key, step->name) != 0) {
			if (item == field->item || item->occurs_max > 0)
				return false;
			*is_whole &= !item->key;
			continue;
		}
		if (step->subscript > item->occurs_max ||
		    (item->occurs_max > 0 && step->subscript == 0 && item != field->item))
			return false;
		if (item->occurs_max > 0)
			field->subscripts[--tables] = QD_MAX(step->subscript, 1) - 1;
		field->is_whole_table |= item->occurs_max > 0 && step->subscript == 0;
		count--;
	}
	return count == 0;
}

static int refuse_path(const struct qd_item *root, const char *path, const char *name,
                       struct qd_error *error)
{
	static const uint32_t first[QD_COPYBOOK_TABLES_MAX];
	struct qd_spelling spelling = qd_spelling_of(name);
	const struct qd_item *namesake = NULL;
	struct qd_buffer example = { 0 };

	qd_error_set(error, QD_RC_BAD_DATA, "%s has no field %.200s", root->name, path);
	for (const struct qd_item *item = root; item && !namesake; item = qd_item_following(item)) {
		if (item->key)
			qd_spelling_offer(&spelling, item->key);
		if (item->key && strcasecmp(item->key, name) == 0)
			namesake = item;
	}
	if (namesake)
		qd_error_append(error, "; it has %s", qd_item_path(namesake, first, &example));
	else
		qd_spelling_suggest(&spelling, error);
	qd_buffer_free(&example);
	return QD_RC_BAD_DATA;
}

int qd_copybook_find(const struct qd_copybook *copybook, const char *path,
                     struct qd_copybook_field *field, struct qd_error *error)
{
	struct step steps[STEPS_MAX];
	size_t count = split_path(path, steps);
	size_t matches = 0;

	if (count == 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "'%.200s' is not a path, such as TOTAL or LINES(2).PRICE", path);
	for (const struct qd_item *item = copybook->root->child; item;
	     item = qd_item_following(item)) {
		struct qd_copybook_field candidate;
		bool is_whole;

		if (!fits(item, steps, count, &candidate, &is_whole))
			continue;
		*field = candidate;
		matches++;
		if (is_whole)
			return 0;
	}
	if (matches > 1)
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"%zu fields fit %.200s; put the name of its group and a dot before it",
			matches, path);
	return matches == 1 ? 0 : refuse_path(copybook->root, path, steps[count - 1].name, error);
}

/* ---- A field that has no copybook ---- */

static bool is_type(const struct qd_field_description *description, const char *word)
{
	return strcasecmp(description->type ? description->type : "text", word) == 0;
}

/* Adds the clauses, and returns the dialect in which they have the right length. */
static unsigned add_clauses(const struct qd_field_description *description, struct qd_buffer *out)
{
	static const int signed_digits[] = { 0, 2, 4, 6, 9, 11, 14, 16, 18 }; /* by bytes */
	int length = (int)QD_MIN(description->length, (size_t)QD_BODY_MAX + 1);
	struct qd_item number = { .scale = description->scale, .is_signed = true };
	const char *usage = is_type(description, "native") ? "COMP-5" : "COMP";

	if (is_type(description, "text")) {
		qd_buffer_printf(out, "PIC X(%d)", length);
		return 0;
	}
	if (is_type(description, "float")) {
		qd_buffer_add_text(out, length == sizeof(float) ? "COMP-1" : "COMP-2");
		return 0;
	}
	if (is_type(description, "zoned") || is_type(description, "packed")) {
		usage = is_type(description, "zoned") ? "DISPLAY" : "COMP-3";
		number.digits = is_type(description, "zoned") ? length : 2 * length - 1;
	} else if (is_type(description, "binary") || is_type(description, "native") ||
	           is_type(description, "unsigned")) {
		number.digits = signed_digits[QD_MIN((size_t)length, sizeof(int64_t))];
		number.is_signed = !is_type(description, "unsigned");
	} else {
		qd_buffer_printf(out, "PIC %s", description->type);
		return 0;
	}
	qd_buffer_add_text(out, "PIC");
	add_plain_picture(&number, out);
	qd_buffer_printf(out, " %s", usage);
	return QD_DIALECT_TIGHT_BINARY;
}

static int make_described(const struct qd_field_description *description,
                          struct qd_copybook **copybook, struct qd_error *error)
{
	struct qd_copybook_options options = { .dialect = description->dialect };
	struct qd_buffer source = { 0 };
	int rc;

	qd_buffer_add_text(&source, "01 RECORD. ");
	if (description->offset > 0)
		qd_buffer_printf(&source, "05 PIC X(%zu). ", description->offset);
	qd_buffer_add_text(&source, "05 FIELD ");
	options.dialect |= add_clauses(description, &source);
	qd_buffer_add_text(&source, " .");
	rc = source.failed
	             ? qd_fail_memory(error)
	             : qd_copybook_parse(NULL, qd_buffer_bytes(&source), &options, copybook, error);
	qd_buffer_free(&source);
	return rc;
}

int qd_copybook_describe(const struct qd_field_description *description,
                         struct qd_copybook **copybook, struct qd_copybook_field *field,
                         struct qd_error *error)
{
	const char *type = description->type ? description->type : "text";
	int rc;

	*copybook = NULL;
	if (description->scale < 0 || description->scale > QD_COPYBOOK_DIGITS_MAX)
		return qd_fail(error, QD_RC_BAD_DATA, "a number has 0 to %d decimal places",
		               QD_COPYBOOK_DIGITS_MAX);
	rc = make_described(description, copybook, error);
	if (rc == QD_RC_BAD_DATA)
		qd_error_prefix(error, "'%.64s' of %zu bytes is not a type: ", type,
		                description->length);
	if (rc == 0)
		rc = qd_copybook_find(*copybook, "FIELD", field, error);
	if (rc == 0 && description->length > 0 && qd_item_span(field->item) != description->length)
		rc = qd_fail(error, QD_RC_BAD_DATA, "the type '%.64s' takes %zu bytes, not %zu",
		             type, qd_item_span(field->item), description->length);
	if (rc != 0) {
		qd_copybook_free(*copybook);
		*copybook = NULL;
	}
	return rc;
}
