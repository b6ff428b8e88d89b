/*
 * copybook_encode.c - make a record from a JSON object.
 *
 * E1  Nothing is dropped, cut or rounded: an unknown key or a value that does not fit is an error.
 * E2  Every value that is given can be read back from the record.  Where views that REDEFINES gives
 *     of the same bytes make that impossible, it is an error; no view silently wins.
 * The shift is that of copybook_decode.c.
 */
#include "format/copybook_value.h"

#include "base/spelling.h"
#include "format/jsonl_reader.h"

#include <stdio.h>
#include <strings.h>

/* The padding of one text may cover the zeros of a number, which are then written again. */
#define SETTLING_PASSES_MAX 4

/* A value in a view.  Its bytes are in the codec's scratch buffer. */
struct assignment {
	const struct qd_item *item;
	size_t position;
	size_t kept_at;
	uint32_t subscripts[QD_COPYBOOK_TABLES_MAX];
};

struct filling {
	struct qd_codec *codec;
	uint8_t *record;
	bool slides;
	size_t shift;
	uint32_t subscripts[QD_COPYBOOK_TABLES_MAX];
	size_t tables;
	size_t members;       /* of the JSON, that have found their items */
	bool is_covered;      /* a view or a group's VALUE has filled what is not given */
	bool has_other_views; /* so a binary number may be nonsense, and beyond its picture */
	struct qd_error *error;
};

/* Starts the error with the item's path. */
static int blame(const struct filling *filling, const struct qd_item *item, bool is_whole_table)
{
	struct qd_buffer path = { 0 };

	qd_item_path(item, filling->subscripts, &path);
	if (is_whole_table && !path.failed)
		path.length = (size_t)((uint8_t *)memrchr(path.data, '(', path.length) - path.data);
	if (item->parent)
		qd_error_prefix(filling->error, "%.250s: ", qd_buffer_text(&path));
	qd_buffer_free(&path);
	return filling->error->reason;
}

#define refuse(filling, item, is_whole_table, ...)                                                 \
	(qd_error_set((filling)->error, QD_RC_BAD_DATA, __VA_ARGS__),                              \
	 blame(filling, item, is_whole_table), (int)QD_RC_BAD_DATA)

/* ---- Values ---- */

static int write_number(const struct filling *filling, const struct qd_item *item, const char *text,
                        uint8_t *at)
{
	const char *why = qd_number_write(filling->codec, item, text, filling->has_other_views, at);
	struct qd_buffer type = { 0 };
	int rc;

	if (!why)
		return 0;
	rc = refuse(filling, item, false, "'%.64s' %s (the field is %s)", text, why,
	            qd_item_describe(item, &type));
	qd_buffer_free(&type);
	return rc;
}

static int write_bytes(const struct filling *filling, const struct qd_item *item,
                       struct qd_bytes bytes, uint8_t *at)
{
	if (bytes.length > item->length)
		return refuse(filling, item, false,
		              "the text takes %zu bytes, and the field has %zu", bytes.length,
		              item->length);
	qd_text_place(filling->codec, item, bytes, at);
	return 0;
}

static int convert_text(const struct filling *filling, const struct qd_item *item,
                        struct qd_bytes *text)
{
	const char *why = qd_text_convert(filling->codec, item, text);

	return why ? refuse(filling, item, false, "the text %s", why) : 0;
}

static int write_literal(const struct filling *filling, const struct qd_item *item, uint8_t *at)
{
	const struct qd_literal *literal = &item->value;
	struct qd_bytes bytes = literal->bytes;
	int rc = 0;

	if (item->type >= QD_ITEM_ZONED && literal->kind >= QD_LITERAL_NUMBER)
		return write_number(filling, item, bytes.data, at);
	if (literal->kind != QD_LITERAL_BYTES)
		rc = convert_text(filling, item, &bytes);
	if (rc != 0 || !literal->repeats || bytes.length == 0)
		return rc != 0 ? rc : write_bytes(filling, item, bytes, at);
	for (size_t i = 0; i < item->length; i++)
		at[i] = ((const uint8_t *)bytes.data)[i % bytes.length];
	return 0;
}

/* For what the JSON does not give: the item's VALUE, or else zero or blanks. */
static int write_default(const struct filling *filling, const struct qd_item *item, uint8_t *at)
{
	int rc;

	if (item->value.kind == QD_LITERAL_NONE)
		return item->type >= QD_ITEM_ZONED
		               ? write_number(filling, item, "0", at)
		               : write_bytes(filling, item, qd_bytes_of(""), at);
	rc = write_literal(filling, item, at);
	if (rc != 0)
		qd_error_append(filling->error, "; that is its VALUE on line %u of the copybook",
		                item->line);
	return rc;
}

static int write_null(const struct filling *filling, const struct qd_item *item, uint8_t *at)
{
	bool can_be_blank = item->type < QD_ITEM_BINARY && !item->has_no_sign_place;

	if (!can_be_blank && !filling->has_other_views)
		return refuse(filling, item, false, "a field of this type cannot be null");
	return write_bytes(filling, item, qd_bytes_of(""), at);
}

static int write_json(const struct filling *filling, const struct qd_item *item,
                      struct json_object *value, uint8_t *at)
{
	bool is_string = qd_json_is(value, json_type_string);
	bool is_number = qd_json_is(value, json_type_int) || qd_json_is(value, json_type_double);
	struct qd_bytes text = { 0 };
	int rc;

	if (item->type >= QD_ITEM_ZONED ? !is_number && !is_string : !is_string)
		return refuse(filling, item, false, "it must be a %s",
		              item->type >= QD_ITEM_ZONED ? "number" : "string");
	text.data = qd_json_c.json_object_get_string(value);
	if (!text.data)
		return qd_fail_memory(filling->error);
	if (is_string)
		text.length = (size_t)qd_json_c.json_object_get_string_len(value);
	if (item->type >= QD_ITEM_ZONED && is_string && strlen(text.data) != text.length)
		return refuse(filling, item, false, "it must be a number");
	if (item->type >= QD_ITEM_ZONED)
		return write_number(filling, item, text.data, at);
	rc = convert_text(filling, item, &text);
	return rc != 0 ? rc : write_bytes(filling, item, text, at);
}

/* ---- Values in views (E2) ---- */

static bool reads_alike(const struct qd_codec *codec, const struct qd_item *item,
                        const uint8_t *one, const uint8_t *other)
{
	char texts[2][QD_NUMBER_TEXT_BYTES];
	size_t lengths[2];

	if (item->type < QD_ITEM_ZONED)
		return qd_bytes_equal(qd_text_trim(codec, item, one),
		                      qd_text_trim(codec, item, other));
	return !qd_number_read(codec, item, one, texts[0], &lengths[0]) &&
	       !qd_number_read(codec, item, other, texts[1], &lengths[1]) &&
	       lengths[0] == lengths[1] && memcmp(texts[0], texts[1], lengths[0]) == 0;
}

/* Returns whether the record had to change. */
static bool apply(const struct filling *filling, const struct assignment *assignment)
{
	const uint8_t *wanted = filling->codec->scratch.data + assignment->kept_at;
	uint8_t *at = filling->record + assignment->position;
	const struct qd_item *item = assignment->item;
	struct qd_bytes value = { wanted, item->length };

	if (filling->is_covered && reads_alike(filling->codec, item, at, wanted))
		return false;
	/* Where text wants padding, a NUL that another view needs will do. */
	if (filling->is_covered && item->type == QD_ITEM_TEXT)
		value = qd_text_trim(filling->codec, item, wanted);
	for (size_t i = 0; i < item->length; i++)
		if (at[i] != 0 || (size_t)(wanted + i - (const uint8_t *)value.data) < value.length)
			at[i] = wanted[i];
	return true;
}

/* Takes a value, or if that is NULL a number as text. */
static int assign(const struct filling *filling, const struct qd_item *item, size_t position,
                  struct json_object *value, const char *number)
{
	struct qd_codec *codec = filling->codec;
	struct assignment assignment = { item, position, codec->scratch.length, { 0 } };
	uint8_t *at = item->is_overlaid ? qd_buffer_extend(&codec->scratch, item->length)
	                                : filling->record + position;
	int rc;

	if (!at)
		return qd_fail_memory(filling->error);
	rc = value ? write_json(filling, item, value, at) : write_number(filling, item, number, at);
	if (rc != 0 || !item->is_overlaid)
		return rc;
	memcpy(assignment.subscripts, filling->subscripts, sizeof(assignment.subscripts));
	qd_buffer_add(&codec->assignments, &assignment, sizeof(assignment));
	apply(filling, &assignment);
	return codec->assignments.failed ? qd_fail_memory(filling->error) : 0;
}

static int settle_views(struct filling *filling)
{
	const struct qd_buffer *list = &filling->codec->assignments;
	const struct assignment *changed = NULL;

	filling->is_covered = true;
	for (int pass = 0; pass < SETTLING_PASSES_MAX; pass++) {
		changed = NULL;
		for (size_t i = 0; i < QD_ITEM_COUNT(list, struct assignment); i++)
			if (apply(filling, &QD_ITEMS(list, struct assignment)[i]))
				changed = &QD_ITEMS(list, struct assignment)[i];
		if (!changed)
			return 0;
	}
	memcpy(filling->subscripts, changed->subscripts, sizeof(filling->subscripts));
	return refuse(
		filling, changed->item, false,
		"it disagrees with another view of the same bytes (REDEFINES); give only one");
}

/* ---- Objects ---- */

static int refuse_key(const struct filling *filling, const struct qd_item *group, const char *key)
{
	struct qd_spelling spelling = qd_spelling_of(key);
	struct qd_copybook_field field;
	struct qd_buffer path = { 0 };
	struct qd_error ignored;

	qd_error_set(filling->error, QD_RC_BAD_DATA, "there is no field \"%.80s\"", key);
	for (const struct qd_item *item = group->first_member; item; item = item->next_member)
		qd_spelling_offer(&spelling, item->key);
	if (!group->parent && strcasecmp(key, group->name) == 0)
		qd_error_append(filling->error, "; the keys start below level 01");
	else if (qd_copybook_find(filling->codec->copybook, key, &field, &ignored) == 0)
		qd_error_append(filling->error, " here; keys nest as groups do, and this one is %s",
		                qd_item_path(field.item, NULL, &path));
	else
		qd_spelling_suggest(&spelling, filling->error);
	qd_buffer_free(&path);
	return blame(filling, group, false);
}

/* Keys tend to come in the copybook's order, so the search starts after the last one found. */
static const struct qd_item *find_member(const struct qd_item *group, const struct qd_item *last,
                                         const char *key)
{
	for (const struct qd_item *item = last ? last->next_member : NULL; item;
	     item = item->next_member)
		if (strcasecmp(item->key, key) == 0)
			return item;
	for (const struct qd_item *item = group->first_member; item; item = item->next_member)
		if (strcasecmp(item->key, key) == 0)
			return item;
	return NULL;
}

/* Tells each member of a group which member of the object is its own.  object may be NULL.  E1 */
static int bind_members(struct filling *filling, const struct qd_item *group,
                        struct json_object *object)
{
	struct qd_item_state *states = filling->codec->states;
	const struct qd_item *item;

	for (item = group->first_member; item; item = item->next_member)
		states[item->index].member = NULL;
	if (!object)
		return 0;
	if (!qd_json_is(object, json_type_object))
		return refuse(filling, group, false, "it must be a JSON object");
	QD_JSON_EACH_MEMBER (member, object) {
		item = find_member(group, item, lh_entry_k(member));
		if (!item)
			return refuse_key(filling, group, lh_entry_k(member));
		if (states[item->index].member)
			return refuse(filling, group, false, "%s is given twice", item->key);
		states[item->index].member = member;
		filling->members++;
	}
	return 0;
}

/* ---- Items ---- */

/* What the JSON has for an item.  A null is there, but has no value. */
struct given {
	bool is_there;
	struct json_object *value;
};

static struct given given_for(const struct filling *filling, const struct qd_item *item)
{
	const struct lh_entry *member =
		item->key ? filling->codec->states[item->index].member : NULL;

	return (struct given){ member != NULL, member ? lh_entry_v(member) : NULL };
}

static bool has_value(const struct filling *filling, const struct qd_item *item)
{
	for (const struct qd_item *member = item->child; member && !item->key;
	     member = member->next)
		if (has_value(filling, member))
			return true;
	return given_for(filling, item).value;
}

static int fill_value(const struct filling *filling, const struct qd_item *item, struct given given)
{
	struct qd_item_state *state = &filling->codec->states[item->index];
	size_t position = item->offset + filling->shift;

	state->position = position;
	state->is_settled = given.value;
	if (given.value)
		return assign(filling, item, position, given.value, NULL);
	if (filling->is_covered && (item->is_overlaid || !given.is_there))
		return 0;
	if (given.is_there)
		return write_null(filling, item, filling->record + position);
	if ((filling->codec->dialect & QD_DIALECT_REQUIRE_ALL) && item->key && !item->is_counter &&
	    item->value.kind == QD_LITERAL_NONE)
		return refuse(filling, item, false, "it is missing");
	return write_default(filling, item, filling->record + position);
}

static int fill_item(struct filling *filling, const struct qd_item *item);

/* The first view that is given fills the bytes, and the others must agree. */
static int fill_views(struct filling *filling, const struct qd_item **item)
{
	const struct filling before = *filling;
	const struct qd_item *first = *item;
	const struct qd_item *chosen = NULL;
	int rc;

	for (;; *item = (*item)->next) {
		if (has_value(filling, *item)) {
			filling->has_other_views |= chosen != NULL;
			chosen = chosen ? chosen : *item;
		}
		if (!(*item)->next || !(*item)->next->redefines)
			break;
	}
	chosen = chosen ? chosen : first;
	rc = fill_item(filling, chosen);
	filling->is_covered = true;
	for (const struct qd_item *view = first; rc == 0 && view != (*item)->next;
	     view = view->next)
		if (view != chosen)
			rc = fill_item(filling, view);
	filling->is_covered = before.is_covered;
	filling->has_other_views = before.has_other_views;
	return rc;
}

static int fill_entry(struct filling *filling, const struct qd_item *group, struct given given)
{
	bool was_covered = filling->is_covered;
	int rc;

	if (!group->child)
		return fill_value(filling, group, given);
	rc = bind_members(filling, group, given.value);
	if (rc == 0 && group->value.kind != QD_LITERAL_NONE && !was_covered) {
		rc = write_default(filling, group,
		                   filling->record + (group->offset + filling->shift));
		filling->is_covered = true;
	}
	for (const struct qd_item *item = group->child; rc == 0 && item; item = item->next)
		rc = item->next && item->next->redefines ? fill_views(filling, &item)
		                                         : fill_item(filling, item);
	filling->is_covered = was_covered;
	return rc;
}

/*
 * Makes the counter and the number of entries agree.  Either may be left out, but if only the
 * counter is given, then the table must have no keys to give.
 */
static int settle_count(struct filling *filling, const struct qd_item *table, uint32_t *count)
{
	struct qd_item_state *state = &filling->codec->states[table->counter->index];
	char text[sizeof("4294967295")];
	uint32_t stated;

	if (state->is_settled) {
		bool is_sound = !qd_count_read(filling->codec, table,
		                               filling->record + state->position, &stated);

		if (is_sound && !table->key)
			*count = stated;
		if (!is_sound || stated != *count)
			return refuse(filling, table, true,
			              "it has %u entr%s, but %s says otherwise", *count,
			              *count == 1 ? "y" : "ies", table->counter->name);
		return 0;
	}
	if (!table->key)
		*count = table->occurs_min;
	if (*count < table->occurs_min)
		return refuse(filling, table, true, "it has %u entries, and needs at least %u",
		              *count, table->occurs_min);
	state->is_settled = true;
	(void)snprintf(text, sizeof(text), "%u", *count);
	return assign(filling, table->counter, state->position, NULL, text);
}

static int count_entries(struct filling *filling, const struct qd_item *table,
                         struct json_object *array, size_t *given, uint32_t *count)
{
	if (array && !qd_json_is(array, json_type_array))
		return refuse(filling, table, true, "it must be an array");
	*given = array ? qd_json_c.json_object_array_length(array) : 0;
	if (*given > table->occurs_max)
		return refuse(filling, table, true, "it has %zu entries, and room for %u", *given,
		              table->occurs_max);
	*count = table->counter ? (uint32_t)*given : table->occurs_max;
	if (!table->counter || (!array && table->is_overlaid))
		return 0;
	return settle_count(filling, table, count);
}

static int fill_table(struct filling *filling, const struct qd_item *table,
                      struct json_object *array)
{
	uint32_t *subscript = &filling->subscripts[filling->tables];
	uint32_t count = 0;
	size_t given = 0;
	int rc = count_entries(filling, table, array, &given, &count);

	filling->tables++;
	for (*subscript = 0; rc == 0 && *subscript < count; ++*subscript) {
		struct given entry = { *subscript < given, NULL };

		if (entry.is_there)
			entry.value = qd_json_c.json_object_array_get_idx(array, *subscript);
		rc = fill_entry(filling, table, entry);
		filling->shift += table->length;
	}
	filling->tables--;
	filling->shift -= table->length *
	                  (filling->slides && !table->is_overlaid ? table->occurs_max : count);
	return rc;
}

static int fill_item(struct filling *filling, const struct qd_item *item)
{
	struct given given = given_for(filling, item);

	return item->occurs_max > 0 ? fill_table(filling, item, given.value)
	                            : fill_entry(filling, item, given);
}

int qd_codec_encode(struct qd_codec *codec, struct qd_bytes json, struct qd_buffer *out,
                    struct qd_error *error)
{
	const struct qd_item *root = codec->copybook->root;
	struct filling filling = { .codec = codec, .error = error };
	size_t start = out->length;
	int rc = qd_jsonl_parse(&codec->json, json, error);

	if (rc != 0)
		return rc;
	if (!codec->json.value)
		return refuse(&filling, root, false, "it must be a JSON object");
	qd_codec_pad(codec, out, start, root->length);
	if (out->failed)
		return qd_fail_memory(error);
	filling.record = out->data + start;
	filling.slides =
		(codec->dialect & QD_DIALECT_ACTUAL_SIZE) ||
		!((codec->dialect & QD_DIALECT_MAXIMUM_SIZE) || (codec->flags & QD_CODEC_FIXED));
	qd_buffer_clear(&codec->scratch);
	qd_buffer_clear(&codec->assignments);
	rc = fill_entry(&filling, root, (struct given){ true, codec->json.value });
	if (rc == 0 && filling.members != codec->json.member_count)
		rc = refuse(&filling, root, false, "an object has the same key twice");
	if (rc == 0)
		rc = settle_views(&filling);
	out->length = rc == 0 ? start + root->length + filling.shift : start;
	return rc;
}
