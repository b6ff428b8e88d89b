/*
 * record_outline.c - the fields of a copybook, and how much of it is still FILLER.
 *
 * Spare bytes are no field, so a later version may use them.  Shops often name theirs, as in
 * PAY-FILLER, to be able to clear them; those count too.
 */
#include "schema/record.h"

#include "base/os.h"
#include "schema/outline.h"

#include <ctype.h>
#include <strings.h>

#define FILLER_PERCENT_LEAST 20
#define FILLER "FILLER"

/* The flags that change what a field's bytes mean, though not its picture or its place. */
static const struct {
	unsigned flag;
	char word[sizeof("little-endian")];
} encodings[] = {
	{ QD_DIALECT_IBM, "ibm" },
	{ QD_DIALECT_GNUCOBOL, "gnucobol" },
	{ QD_DIALECT_BIG_ENDIAN, "big-endian" },
	{ QD_DIALECT_LITTLE_ENDIAN, "little-endian" },
	{ QD_DIALECT_HEX_FLOAT, "hex-float" },
	{ QD_DIALECT_IEEE_FLOAT, "ieee-float" },
	{ QD_DIALECT_EBCDIC_SIGN, "ebcdic-sign" },
	{ QD_DIALECT_ACTUAL_SIZE, "actual-size" },
	{ QD_DIALECT_MAXIMUM_SIZE, "maximum-size" },
	{ QD_DIALECT_DECIMAL_COMMA, "decimal-comma" },
};

/* Whether the last word of its name is FILLER, with or without a number after it. */
static bool is_spare(const struct qd_item *item)
{
	const char *name = item->name;
	size_t end = strlen(name);
	size_t start;

	while (end > 0 && (isdigit((unsigned char)name[end - 1]) || strchr("-_", name[end - 1])))
		end--;
	if (item->child || end < strlen(FILLER))
		return false;
	start = end - strlen(FILLER);
	return strncasecmp(name + start, FILLER, strlen(FILLER)) == 0 &&
	       (start == 0 || strchr("-_", name[start - 1]));
}

/* Marks the bytes that fields take, in every entry of every table. */
static void mark_used(const struct qd_item *item, size_t shift, uint8_t *used)
{
	if (!item->child && !is_spare(item))
		memset(used + item->offset + shift, 1, qd_item_span(item));
	for (size_t entry = 0; item->child && entry < QD_MAX(item->occurs_max, 1); entry++)
		for (const struct qd_item *member = item->child; member; member = member->next)
			mark_used(member, shift + entry * item->length, used);
}

static void weigh_filler(const struct qd_item *root, struct qd_outline *outline)
{
	uint8_t *used = qd_os_allocate(root->length);
	size_t spare = 0;

	if (!used) {
		(void)qd_fail_memory(&outline->failure);
		return;
	}
	mark_used(root, 0, used);
	for (size_t i = 0; i < root->length; i++)
		spare += !used[i];
	qd_os_free(used);
	if (spare * 100 < root->length * FILLER_PERCENT_LEAST)
		QD_TEXTS_ADD(
			&outline->warnings,
			"only %zu of the record's %zu bytes (%zu%%) are FILLER; keep %d%% for the "
			"fields of later versions",
			spare, root->length, spare * 100 / root->length, FILLER_PERCENT_LEAST);
}

/* Whether a field of another item is laid over this item's bytes. */
static bool is_redefined(const struct qd_item *item)
{
	for (const struct qd_item *other = item->next; other && other->redefines;
	     other = other->next)
		if (other->redefines == item)
			return true;
	return item->redefines && !is_spare(item->redefines);
}

static void describe(const struct qd_item *item, struct qd_outline_field *field)
{
	qd_item_describe(item, &field->type);
	if (item->is_blank_when_zero)
		qd_buffer_add_text(&field->type, " blank when zero");
	if (!item->child || item->occurs_max > 0)
		qd_buffer_printf(&field->type, " of %zu byte%s", item->length,
		                 qd_plural(item->length));
	if (item->occurs_max > 0)
		qd_buffer_printf(&field->type, ", %u times", item->occurs_max);
	if (item->counter) {
		qd_buffer_printf(&field->type, " at most, by %s", item->counter->name);
		qd_outline_promise_count(field, QD_PROMISE_LEAST, "least count", item->occurs_min);
	}
	field->offset = (int64_t)item->offset;
	if (!is_redefined(item))
		qd_outline_promise(field, QD_PROMISE_TRAIT, "free of REDEFINES", NULL);
}

/* COBOL's names are the same in any case. */
static struct qd_outline_field *add_field(struct qd_outline *outline,
                                          struct qd_outline_field *parent, const char *key)
{
	char name[2 * QD_COPYBOOK_NAME_MAX] = "";

	for (size_t i = 0; key[i] != '\0' && i + 1 < sizeof(name); i++)
		name[i] = (char)toupper((unsigned char)key[i]);
	return qd_outline_add(outline, parent, ".", name);
}

static void add_members(struct qd_outline *outline, const struct qd_item *group,
                        struct qd_outline_field *parent)
{
	for (const struct qd_item *item = group->child; item; item = item->next) {
		struct qd_outline_field *field = parent;

		if (is_spare(item))
			continue;
		if (item->key)
			field = add_field(outline, parent, item->key);
		if (!field)
			return;
		if (item->key)
			describe(item, field);
		add_members(outline, item, field);
	}
}

void qd_record_outline(const struct qd_schema *schema, struct qd_outline *outline)
{
	const struct qd_record_schema *record = schema->compiled;
	const struct qd_item *root = qd_copybook_root(record->copybook);
	struct qd_outline_field *whole = qd_outline_add(outline, NULL, NULL, "");
	struct qd_buffer dialect = { 0 };
	uint64_t varying = 0;

	outline->whole = "the record";
	if (!whole)
		return;
	qd_buffer_add_text(&whole->type, "group");
	qd_outline_promise_count(whole, QD_PROMISE_EXACT, "length", root->length);
	for (size_t i = 0; i < QD_COUNT_OF(encodings); i++)
		if (schema->dialect & encodings[i].flag)
			qd_buffer_printf(&dialect, "%s%s", dialect.length > 0 ? "," : "",
			                 encodings[i].word);
	qd_outline_promise(whole, QD_PROMISE_EXACT, "dialect",
	                   dialect.length > 0 ? qd_buffer_text(&dialect) : "default");
	whole->promises.failed |= dialect.failed;
	qd_buffer_free(&dialect);
	for (const struct qd_item *item = root; item; item = qd_item_following(item))
		varying += item->counter != NULL;
	qd_outline_promise_count(whole, QD_PROMISE_EXACT, "count of varying tables", varying);
	add_members(outline, root, whole);
	weigh_filler(root, outline);
}
