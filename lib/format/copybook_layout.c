/*
 * copybook_layout.c - give each item of a record its place, its counter and its key.
 *
 * Y1  Offsets are those of a record whose tables are all full.
 * Y2  A counter comes before its table, and lies in no table that is not around that one too.  So
 *     whoever walks a record has just passed the value that counts.
 * Y3  No two keys of one object are the same, even when case is ignored.
 */
#include "format/copybook_source.h"

#include <ctype.h>
#include <search.h>
#include <stdio.h>
#include <strings.h>

#define KEY_BYTES (QD_COPYBOOK_NAME_MAX + sizeof("_4294967295"))

struct layout {
	struct qd_copybook *copybook;
	const struct qd_item *root;
	const struct qd_item *item; /* the one in hand, to name in an error */
	size_t recent_boundary;     /* the widest since any group last began */
	struct qd_error *error;
};

/* What an item asks of the group around it. */
struct extent {
	size_t boundary;
	size_t values;
};

static struct qd_item *changeable(const struct qd_item *item)
{
	return &qd_cobol_entry_of(item)->item;
}

static size_t round_up(size_t number, size_t boundary)
{
	return (number + boundary - 1) / boundary * boundary;
}

static int refuse(struct layout *layout, const struct qd_item *item, const char *why)
{
	layout->item = item;
	return qd_fail(layout->error, QD_RC_BAD_DATA, "%s %s", item->name, why);
}

/* ---- Types ---- */

static int find_redefined(struct layout *layout, struct qd_item *item,
                          const struct qd_item *previous)
{
	const char *name = qd_cobol_entry_of(item)->redefined_name;
	const struct qd_item *first =
		previous && previous->redefines ? previous->redefines : previous;

	for (const struct qd_item *view = first; view && view != item; view = view->next) {
		if (strcasecmp(view->name, name) == 0) {
			item->redefines = first;
			item->is_overlaid = changeable(first)->is_overlaid = true;
			return 0;
		}
	}
	layout->item = item;
	return qd_fail(layout->error, QD_RC_BAD_DATA,
	               "%s redefines %s, which is not the item before it at its level", item->name,
	               name);
}

static int find_all_redefined(struct layout *layout, const struct qd_item *group)
{
	const struct qd_item *previous = NULL;

	for (const struct qd_item *item = group->child; item; previous = item, item = item->next) {
		int rc = qd_cobol_entry_of(item)->redefined_name
		                 ? find_redefined(layout, changeable(item), previous)
		                 : 0;

		if (rc != 0)
			return rc;
	}
	return 0;
}

static int give_type(struct layout *layout, struct qd_cobol_entry *entry)
{
	struct qd_item *item = &entry->item;

	layout->item = item;
	if (item->parent) {
		if (!entry->usage)
			entry->usage = qd_cobol_entry_of(item->parent)->usage;
		item->is_synchronized |= item->parent->is_synchronized;
		item->is_overlaid |= item->parent->is_overlaid;
	}
	if (entry->counter_name && item->occurs_max == 0)
		return refuse(layout, item, "has DEPENDING ON, but no OCCURS");
	if (!entry->counter_name)
		item->occurs_min = item->occurs_max;
	if (item->child && item->picture)
		return refuse(layout, item, "has a picture, and so cannot have members");
	return item->child ? find_all_redefined(layout, item)
	                   : qd_copybook_size(layout->copybook, entry, layout->error);
}

/* ---- Places (Y1) ---- */

static bool is_gnucobol(const struct layout *layout)
{
	return layout->copybook->dialect & QD_DIALECT_GNUCOBOL;
}

static size_t boundary_of(const struct layout *layout, const struct qd_item *item)
{
	bool is_machine_word = item->length == 2 || item->length == 4 || item->length == 8;

	if (!item->is_synchronized || !is_machine_word ||
	    (item->type != QD_ITEM_BINARY && item->type != QD_ITEM_FLOAT))
		return 1;
	if (item->type == QD_ITEM_BINARY && !is_gnucobol(layout))
		return QD_MIN(item->length, sizeof(int32_t));
	return item->length;
}

/* IBM's compilers put the slack before a group that starts with an aligned item. */
static size_t first_boundary(const struct layout *layout, const struct qd_item *item)
{
	while (item->child && !is_gnucobol(layout))
		item = item->child;
	return boundary_of(layout, item);
}

/*
 * Lengthens an entry so that the next is aligned too.  cobc forgets the items before an inner
 * group, and puts the slack before the entry's last field, not after it.
 */
static void pad_entry(const struct layout *layout, struct qd_item *table, size_t boundary)
{
	const struct qd_item *last = table;
	size_t length =
		round_up(table->length, is_gnucobol(layout) ? layout->recent_boundary : boundary);

	while (last->child)
		for (last = last->child; last->next;)
			last = last->next;
	if (is_gnucobol(layout))
		changeable(last)->offset += length - table->length;
	table->length = length;
}

static int place(struct layout *layout, struct qd_item *item, int tables, struct extent *around);

static int place_members(struct layout *layout, struct qd_item *group, int tables,
                         struct extent *extent)
{
	size_t end = group->offset;

	layout->recent_boundary = 1;
	for (const struct qd_item *item = group->child; item; item = item->next) {
		int rc;

		changeable(item)->offset = item->redefines
		                                   ? item->redefines->offset
		                                   : round_up(end, first_boundary(layout, item));
		rc = place(layout, changeable(item), tables, extent);
		if (rc != 0)
			return rc;
		end = QD_MAX(end, item->offset + qd_item_span(item));
	}
	group->length = end - group->offset;
	if (group->occurs_max > 1)
		pad_entry(layout, group, extent->boundary);
	return 0;
}

static int place(struct layout *layout, struct qd_item *item, int tables, struct extent *around)
{
	struct extent extent = { boundary_of(layout, item), item->child ? 0 : 1 };
	uint64_t entries = QD_MAX(item->occurs_max, 1);
	int rc;

	layout->recent_boundary = QD_MAX(layout->recent_boundary, extent.boundary);
	tables += item->occurs_max > 0;
	if (tables > QD_COPYBOOK_TABLES_MAX)
		return refuse(layout, item, "nests tables more than 12 deep");
	rc = item->child ? place_members(layout, item, tables, &extent) : 0;
	if (rc != 0)
		return rc;
	if (item->offset + entries * item->length > (uint64_t)QD_BODY_MAX)
		return refuse(layout, item, "makes the record longer than the limit of 100 MiB");
	if (around->values + entries * extent.values > QD_COPYBOOK_VALUES_MAX)
		return refuse(layout, item, "gives the record more than 10,000,000 values");
	around->boundary = QD_MAX(around->boundary, extent.boundary);
	around->values += (size_t)entries * extent.values;
	return 0;
}

/* ---- Counters (Y2) ---- */

/* name is followed by any qualifiers, as in "COUNT OF HEADER". */
static bool answers_to(const struct qd_item *item, const struct qd_cobol_word *name)
{
	if (strcasecmp(item->name, name->text) != 0)
		return false;
	for (; qd_cobol_word_is(name + 1, "OF") || qd_cobol_word_is(name + 1, "IN"); name += 2) {
		do
			item = item->parent;
		while (item && strcasecmp(item->name, name[2].text) != 0);
		if (!item)
			return false;
	}
	return true;
}

static bool is_inside(const struct qd_item *item, const struct qd_item *group)
{
	while (item && item != group)
		item = item->parent;
	return item;
}

static const char *fault_of_counter(const struct qd_item *counter, const struct qd_item *table)
{
	if (!counter)
		return "is not an earlier field of this record";
	if (counter->type < QD_ITEM_ZONED || counter->type == QD_ITEM_FLOAT || counter->scale != 0)
		return "is not a whole number";
	for (const struct qd_item *item = counter; item; item = item->parent)
		if (item->occurs_max > 0 && !is_inside(table, item))
			return "is in another table";
	return NULL;
}

static int find_counter(struct layout *layout, struct qd_item *table)
{
	const struct qd_cobol_word *name = qd_cobol_entry_of(table)->counter_name;
	const char *fault;

	if (++layout->copybook->counted_tables > QD_COPYBOOK_COUNTED_MAX)
		return refuse(layout, table, "is past the limit of 1,000 tables with DEPENDING ON");
	for (const struct qd_item *item = layout->root; item != table;
	     item = qd_item_following(item))
		if (!item->is_filler && answers_to(item, name))
			table->counter = item;
	fault = fault_of_counter(table->counter, table);
	layout->item = table;
	if (fault)
		return qd_fail(layout->error, QD_RC_BAD_DATA, "%s depends on %s, which %s",
		               table->name, name->text, fault);
	changeable(table->counter)->is_counter = true;
	for (const struct qd_item *item = table; item; item = item->parent)
		changeable(item)->steers = true;
	for (const struct qd_item *item = table->counter; item; item = item->parent)
		changeable(item)->steers = true;
	return 0;
}

/* ---- Keys (Y3) ---- */

struct object {
	void *keys; /* a tree of struct key */
	const struct qd_item **end_of_members;
};

struct key {
	const char *text;
	unsigned uses;
};

static int compare_keys(const void *one, const void *other)
{
	return strcasecmp(((const struct key *)one)->text, ((const struct key *)other)->text);
}

static void leave_key(void *key)
{
	(void)key; /* the copybook owns it */
}

static bool holds_a_name(const struct qd_item *item)
{
	for (const struct qd_item *member = item->child; member; member = member->next)
		if (holds_a_name(member))
			return true;
	return !item->is_filler;
}

/* XML has fewer characters for names than COBOL, and none may start with a digit. */
static bool give_tag(struct qd_copybook *copybook, struct qd_item *item, const char *key)
{
	char tag[KEY_BYTES + 1];

	(void)snprintf(tag, sizeof(tag), "%s%s", isdigit((unsigned char)*key) ? "_" : "", key);
	for (char *at = tag; (at = strpbrk(at, ":#@$"));)
		*at = '_';
	item->tag = qd_copybook_keep(copybook, qd_bytes_of(tag));
	return item->tag;
}

/* A name that the object has already gets a number: NAME, NAME_2, NAME_3. */
static bool give_key(struct qd_copybook *copybook, struct object *object, struct qd_item *item)
{
	struct key *key = qd_copybook_allocate(copybook, sizeof(*key));
	struct key **first;
	char text[KEY_BYTES];

	if (!key)
		return false;
	*key = (struct key){ item->name, 1 };
	first = tfind(key, &object->keys, compare_keys);
	while (first && tfind(key, &object->keys, compare_keys)) {
		(void)snprintf(text, sizeof(text), "%s_%u", item->name, ++(*first)->uses);
		key->text = text;
	}
	item->key = key->text = qd_copybook_keep(copybook, qd_bytes_of(key->text));
	if (!item->key || !tsearch(key, &object->keys, compare_keys))
		return false;
	item->key_length = strlen(item->key);
	*object->end_of_members = item;
	object->end_of_members = &item->next_member;
	return give_tag(copybook, item, item->key);
}

static bool name_object(struct qd_copybook *copybook, struct qd_item *group);

static bool name_members(struct qd_copybook *copybook, struct object *object,
                         const struct qd_item *group)
{
	bool is_sound = true;

	for (const struct qd_item *item = group->child; is_sound && item; item = item->next) {
		if (item->is_filler && item->occurs_max == 0)
			is_sound = name_members(copybook, object, item);
		else if (holds_a_name(item))
			is_sound = give_key(copybook, object, changeable(item)) &&
			           name_object(copybook, changeable(item));
	}
	return is_sound;
}

static bool name_object(struct qd_copybook *copybook, struct qd_item *group)
{
	struct object object = { .end_of_members = &group->first_member };
	bool is_sound = name_members(copybook, &object, group);

	tdestroy(object.keys, leave_key);
	return is_sound;
}

/* ---- The record ---- */

/* A record that is one field, or a table, gets a group around it. */
static struct qd_item *make_root(struct qd_copybook *copybook, struct qd_cobol_entry *record)
{
	struct qd_cobol_entry *root = record;

	record->item.next = NULL;
	record->redefined_name = NULL;
	if (!record->item.child || record->item.occurs_max > 0) {
		root = qd_copybook_allocate(copybook, sizeof(*root));
		if (!root)
			return NULL;
		root->item.line = record->item.line;
		root->item.index = copybook->item_count++;
		root->item.child = &record->item;
		record->item.parent = &root->item;
	}
	if (root->item.level == 0 || root->item.is_filler)
		root->item.name = "RECORD";
	return &root->item;
}

int qd_copybook_lay_out(struct qd_copybook *copybook, struct qd_cobol_entry *record, unsigned *line,
                        struct qd_error *error)
{
	struct qd_item *root = make_root(copybook, record);
	struct layout layout = { .copybook = copybook, .root = root, .item = root, .error = error };
	struct extent extent = { 0 };
	int rc = 0;

	if (!root)
		return qd_fail_memory(error);
	for (const struct qd_item *item = root; rc == 0 && item; item = qd_item_following(item))
		rc = give_type(&layout, qd_cobol_entry_of(item));
	if (rc == 0)
		rc = place(&layout, root, 0, &extent);
	for (const struct qd_item *item = root; rc == 0 && item; item = qd_item_following(item))
		if (qd_cobol_entry_of(item)->counter_name)
			rc = find_counter(&layout, changeable(item));
	if (rc == 0 && !(name_object(copybook, root) && give_tag(copybook, root, root->name)))
		rc = qd_fail_memory(error);
	copybook->root = root;
	*line = layout.item->line;
	return rc;
}
