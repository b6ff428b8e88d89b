/*
 * copybook_decode.c - walk a record, and write what it holds as JSON, XML or CSV.
 *
 * D1  An item lies at its offset plus the walk's shift, which grows with each entry of a table and
 *     shrinks by the entries that were not stored.  No byte is read before its place is checked.
 * D2  Of the views that REDEFINES gives of some bytes, one must make sense.  What does not in the
 *     others is null.  A table in a view always has room for its maximum.
 * D3  JSON and CSV get a comma after every value, and whatever closes a list takes the last back.
 */
#include "format/copybook_value.h"

#include "format/csv.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "format/xml.h"

#define SHOWN_BYTES_MAX 24
#define PUNCTUATION_BYTES 8 /* the most around a key and a value */

static const char cut_short[] = "lies past the end";

struct fault {
	const struct qd_item *item;
	const struct qd_item *table; /* if the item is its counter */
	size_t position;
	const char *why;
	uint32_t subscripts[QD_COPYBOOK_TABLES_MAX];
};

struct walk {
	struct qd_codec *codec;
	const uint8_t *record;
	size_t length;
	bool slides;  /* tables are stored at their actual size */
	size_t shift; /* wraps around when it is negative */
	uint32_t subscripts[QD_COPYBOOK_TABLES_MAX];
	size_t tables;

	struct qd_buffer *out; /* NULL: only find the way */
	enum qd_style style;

	size_t faults;      /* that no other view has excused */
	struct fault fault; /* the first of them */
};

/* Returns whether the walk may go on.  D2 */
static bool note_fault(struct walk *walk, const struct qd_item *item, size_t position,
                       const char *why)
{
	if (walk->faults++ == 0 || !item->is_overlaid) {
		walk->fault = (struct fault){ .item = item, .position = position, .why = why };
		memcpy(walk->fault.subscripts, walk->subscripts, sizeof(walk->subscripts));
	}
	return item->is_overlaid;
}

/* ---- Punctuation ---- */

static void add_tag(struct qd_buffer *out, const char *start, const struct qd_item *item)
{
	qd_buffer_add_text(out, start);
	qd_buffer_add_text(out, item->tag);
	qd_buffer_add_byte(out, '>');
}

static void add_key(struct qd_buffer *out, const struct qd_item *item)
{
	uint8_t *to = qd_buffer_extend(out, item->key_length + strlen("\"\":"));

	if (!to)
		return;
	*to++ = '"';
	to = mempcpy(to, item->key, item->key_length);
	*to++ = '"';
	*to = ':';
}

static void take_back_comma(struct qd_buffer *out)
{
	out->length -= !out->failed && out->data[out->length - 1] == ',';
}

/* D3 */
static void close_list(struct qd_buffer *out, const char *closer)
{
	take_back_comma(out);
	qd_buffer_add_text(out, closer);
}

/* Empty cells for one entry. */
static void add_empty_cells(struct qd_buffer *out, const struct qd_item *item)
{
	if (!item->child)
		qd_buffer_add_byte(out, ',');
	for (const struct qd_item *member = item->first_member; member;
	     member = member->next_member)
		for (uint32_t entry = 0; entry < QD_MAX(member->occurs_max, 1); entry++)
			add_empty_cells(out, member);
}

/* ---- Values ---- */

/* The usual case: ASCII that needs no escapes.  Otherwise it adds nothing. */
static bool add_plain_text(const struct walk *walk, struct qd_bytes text)
{
	const char *to_plain = walk->codec->to_plain;
	const uint8_t *from = text.data;
	size_t quote = walk->style == QD_STYLE_JSON;
	char *to = (char *)qd_buffer_reserve(walk->out, text.length + PUNCTUATION_BYTES);

	if (!to)
		return true;
	*to = '"';
	to += quote;
	for (size_t i = 0; i < text.length; i++) {
		to[i] = to_plain[from[i]];
		if (to[i] == '\0')
			return false;
	}
	to[text.length] = '"';
	walk->out->length += text.length + 2 * quote;
	return true;
}

static const char *add_text(const struct walk *walk, const struct qd_item *item, const uint8_t *at)
{
	struct qd_bytes text = qd_text_trim(walk->codec, item, at);
	struct qd_json_writer json = { .out = walk->out };
	const char *why;

	if (item->type == QD_ITEM_TEXT && add_plain_text(walk, text))
		return NULL;
	why = qd_text_read(walk->codec, item, &text);
	if (why)
		return why;
	if (walk->style == QD_STYLE_JSON)
		qd_json_add_string(&json, NULL, text);
	else if (walk->style == QD_STYLE_XML)
		qd_xml_add_text(walk->out, text, (struct qd_bytes){ at, item->length });
	else if (walk->style == QD_STYLE_CSV)
		qd_csv_add_cell(walk->out, text);
	else
		qd_buffer_add(walk->out, text.data, text.length);
	return NULL;
}

static const char *add_number(const struct walk *walk, const struct qd_item *item,
                              const uint8_t *at)
{
	char *text = (char *)qd_buffer_reserve(walk->out, QD_NUMBER_TEXT_BYTES + PUNCTUATION_BYTES);
	size_t length = 0;
	const char *why = text ? qd_number_read(walk->codec, item, at, text, &length) : NULL;

	/* JSON has no numbers for NaN and Infinity. */
	if (length > 0 && text[length - 1] > '9' && walk->style == QD_STYLE_JSON) {
		memmove(text + 1, text, length);
		text[0] = text[length + 1] = '"';
		length += 2;
	}
	walk->out->length += length;
	return why;
}

/* D1 */
static bool visit_value(struct walk *walk, const struct qd_item *item)
{
	size_t position = item->offset + walk->shift;
	const char *why = position + item->length > walk->length ? cut_short : NULL;

	if (item->is_counter)
		walk->codec->states[item->index].position = position;
	if (!walk->out)
		return true;
	if (item->key) {
		size_t before = walk->out->length;

		if (!why && item->type >= QD_ITEM_ZONED)
			why = add_number(walk, item, walk->record + position);
		else if (!why)
			why = add_text(walk, item, walk->record + position);
		if (walk->out->length == before && walk->style == QD_STYLE_JSON)
			qd_buffer_add_text(walk->out, "null");
	}
	return !why || note_fault(walk, item, position, why);
}

/* ---- Groups and tables ---- */

static bool visit_item(struct walk *walk, const struct qd_item *item);

/* Visits *item and all that redefine it, and leaves *item at the last of them.  D2 */
static bool visit_views(struct walk *walk, const struct qd_item **item)
{
	size_t faults_before = walk->faults;
	bool has_sound_view = false;

	for (;; *item = (*item)->next) {
		size_t faults = walk->faults;

		if (!visit_item(walk, *item))
			return false;
		has_sound_view |= walk->faults == faults;
		if (!(*item)->next || !(*item)->next->redefines)
			break;
	}
	if (has_sound_view || !walk->out)
		walk->faults = faults_before;
	return walk->faults == faults_before || (*item)->parent->is_overlaid;
}

static bool visit_members(struct walk *walk, const struct qd_item *group)
{
	for (const struct qd_item *item = group->child; item; item = item->next) {
		bool is_redefined = item->next && item->next->redefines;

		if (!(is_redefined ? visit_views(walk, &item) : visit_item(walk, item)))
			return false;
	}
	return true;
}

/* An item that is not a table, or one entry of one, without its key or its tags. */
static bool visit_content(struct walk *walk, const struct qd_item *item)
{
	bool is_object = walk->out && item->tag && walk->style == QD_STYLE_JSON;

	if (!item->child)
		return visit_value(walk, item);
	if (is_object)
		qd_buffer_add_byte(walk->out, '{');
	if (!visit_members(walk, item))
		return false;
	if (is_object)
		close_list(walk->out, "}");
	return true;
}

static bool visit_entry(struct walk *walk, const struct qd_item *item)
{
	bool is_shown = walk->out && item->tag;

	if (is_shown && walk->style == QD_STYLE_XML)
		add_tag(walk->out, "<", item);
	if (!visit_content(walk, item))
		return false;
	if (is_shown && walk->style == QD_STYLE_XML)
		add_tag(walk->out, "</", item);
	else if (is_shown && (walk->style == QD_STYLE_JSON || !item->child))
		qd_buffer_add_byte(walk->out, ',');
	return true;
}

/* After a fault the count is 0. */
static bool count_entries(struct walk *walk, const struct qd_item *table, uint32_t *count)
{
	const struct qd_item *counter = table->counter;
	size_t position = counter ? walk->codec->states[counter->index].position : 0;
	const char *why = cut_short;

	*count = table->occurs_max;
	if (!counter)
		return true;
	if (position + counter->length <= walk->length)
		why = qd_count_read(walk->codec, table, walk->record + position, count);
	if (!why)
		return true;
	*count = 0;
	note_fault(walk, table, position, why);
	if (walk->fault.item == table) {
		walk->fault.item = counter;
		walk->fault.table = table;
	}
	return table->is_overlaid;
}

/* Leaves the shift at the entry after them. */
static bool visit_entries(struct walk *walk, const struct qd_item *table, uint32_t count)
{
	uint32_t *subscript = &walk->subscripts[walk->tables++];

	for (*subscript = 0; *subscript < count; ++*subscript) {
		if ((walk->out || table->steers) && !visit_entry(walk, table))
			return false;
		walk->shift += table->length;
	}
	return true;
}

static bool visit_table(struct walk *walk, const struct qd_item *table)
{
	bool is_shown = walk->out && table->key;
	size_t faults = walk->faults;
	uint32_t count;
	bool is_counted;

	if (!count_entries(walk, table, &count))
		return false;
	is_counted = walk->faults == faults;
	if (is_shown && walk->style == QD_STYLE_JSON)
		qd_buffer_add_text(walk->out, is_counted ? "[" : "null,");
	if (!visit_entries(walk, table, count))
		return false;
	walk->tables--;
	walk->shift -=
		table->length * (walk->slides && !table->is_overlaid ? table->occurs_max : count);
	if (is_shown && walk->style == QD_STYLE_JSON && is_counted)
		close_list(walk->out, "],");
	for (; is_shown && walk->style == QD_STYLE_CSV && count < table->occurs_max; count++)
		add_empty_cells(walk->out, table);
	return true;
}

static bool visit_item(struct walk *walk, const struct qd_item *item)
{
	if (!walk->out && !item->steers)
		return true;
	if (walk->out && item->key && walk->style == QD_STYLE_JSON)
		add_key(walk->out, item);
	return item->occurs_max > 0 ? visit_table(walk, item) : visit_entry(walk, item);
}

/* ---- Errors ---- */

static void show_bytes(const struct walk *walk, struct qd_bytes field, struct qd_buffer *out)
{
	struct qd_bytes shown = { field.data, QD_MIN(field.length, SHOWN_BYTES_MAX) };
	char text[SHOWN_BYTES_MAX + 1] = "";

	for (size_t i = 0; i < shown.length; i++)
		text[i] = walk->codec->to_ascii[((const uint8_t *)shown.data)[i]];
	if (strlen(text) == shown.length && walk->fault.item->type < QD_ITEM_PACKED) {
		qd_buffer_printf(out, "'%s'", text);
	} else {
		qd_buffer_add_text(out, "0x");
		qd_hex_encode(out, shown);
	}
	qd_buffer_add_text(out, shown.length < field.length ? "..." : "");
}

/* EBCDIC read as ASCII is the likeliest cause of all, and shows in its digits. */
static bool looks_like_ebcdic(const struct walk *walk)
{
	const struct fault *fault = &walk->fault;

	return !walk->codec->is_ebcdic && fault->item->type == QD_ITEM_ZONED &&
	       walk->record[fault->position] >= 0xf0 && walk->record[fault->position] <= 0xf9;
}

static int report_fault(const struct walk *walk, struct qd_error *error)
{
	const struct fault *fault = &walk->fault;
	struct qd_buffer text = { 0 };

	qd_item_path(fault->item, fault->subscripts, &text);
	qd_buffer_printf(&text, " at offset %zu: ", fault->position);
	if (fault->why == cut_short) {
		qd_buffer_printf(&text, "the record ends too soon, after %zu bytes", walk->length);
	} else {
		show_bytes(walk,
		           (struct qd_bytes){ walk->record + fault->position, fault->item->length },
		           &text);
		qd_buffer_printf(&text, " %s", fault->why);
		if (fault->table)
			qd_buffer_printf(&text, " (%s occurs %u to %u times)", fault->table->name,
			                 fault->table->occurs_min, fault->table->occurs_max);
		if (looks_like_ebcdic(walk))
			qd_buffer_add_text(&text, "; for EBCDIC give --ccsid, such as 37");
	}
	qd_error_set(error, QD_RC_BAD_DATA, "%s", qd_buffer_text(&text));
	qd_buffer_free(&text);
	return QD_RC_BAD_DATA;
}

/* ---- Whole records ---- */

static int start_walk(struct qd_codec *codec, struct qd_bytes record, struct walk *walk,
                      struct qd_error *error)
{
	size_t greatest = codec->copybook->root->length;
	bool is_short = record.length < greatest;

	if (is_short && (codec->flags & QD_CODEC_LINES)) {
		qd_buffer_clear(&codec->padded);
		qd_buffer_add(&codec->padded, record.data, record.length);
		qd_codec_pad(codec, &codec->padded, 0, greatest);
		if (codec->padded.failed)
			return qd_fail_memory(error);
		record = qd_buffer_bytes(&codec->padded);
	}
	walk->codec = codec;
	walk->record = record.data;
	walk->length = record.length;
	walk->slides = (codec->dialect & QD_DIALECT_ACTUAL_SIZE) ||
	               (is_short && !(codec->dialect & QD_DIALECT_MAXIMUM_SIZE));
	walk->shift = 0;
	walk->tables = 0;
	walk->faults = 0;
	walk->out = NULL;
	return 0;
}

/* A record of the greatest length may have room to spare.  Any other has nothing unread. */
static int check_end(const struct walk *walk, size_t length, struct qd_error *error)
{
	const struct qd_codec *codec = walk->codec;
	size_t greatest = codec->copybook->root->length;
	size_t end = greatest + walk->shift;
	size_t at = end;

	if (length == greatest)
		return 0;
	while (codec->flags != 0 && at < length &&
	       (walk->record[at] == codec->from_ascii[' '] || walk->record[at] == 0))
		at++;
	if (at >= length)
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA, "it has %zu bytes, but its fields end after %zu",
	               length, end);
}

static int finish(struct qd_buffer *out, size_t start, int rc, struct qd_error *error)
{
	if (rc == 0 && out->failed)
		rc = qd_fail_memory(error);
	if (rc != 0)
		out->length = start;
	return rc;
}

int qd_codec_decode(struct qd_codec *codec, struct qd_bytes record, enum qd_style style,
                    struct qd_buffer *out, struct qd_error *error)
{
	size_t start = out->length;
	struct walk walk;
	int rc = start_walk(codec, record, &walk, error);

	if (rc != 0)
		return rc;
	walk.out = out;
	walk.style = style == QD_STYLE_TEXT ? QD_STYLE_JSON : style;
	rc = visit_entry(&walk, codec->copybook->root) ? check_end(&walk, record.length, error)
	                                               : report_fault(&walk, error);
	if (rc != 0)
		qd_codec_advise(codec, error);
	if (out->length > start)
		take_back_comma(out);
	return finish(out, start, rc, error);
}

int qd_codec_check(struct qd_codec *codec, struct qd_bytes record, struct qd_error *error)
{
	qd_buffer_clear(&codec->scratch);
	return qd_codec_decode(codec, record, QD_STYLE_CSV, &codec->scratch, error);
}

int qd_codec_measure(struct qd_codec *codec, struct qd_bytes bytes, size_t *length,
                     struct qd_error *error)
{
	const struct qd_item *root = codec->copybook->root;
	struct walk walk = { codec, bytes.data, bytes.length, .slides = true };

	if (visit_item(&walk, root))
		*length = root->length + walk.shift;
	else if (walk.fault.why == cut_short)
		*length = walk.fault.position + walk.fault.item->length;
	else
		return report_fault(&walk, error);
	return 0;
}

/* ---- One field ---- */

/* Sets the shift for an item on the way to the field, or else clears *is_there. */
static bool approach(struct walk *walk, const struct qd_item *item,
                     const struct qd_copybook_field *field, bool *is_there)
{
	const struct qd_item *group = item->parent;
	uint32_t count;

	if (!group)
		return true;
	if (!approach(walk, group, field, is_there))
		return false;
	if (!*is_there)
		return true;
	for (const struct qd_item *before = group->child; group->steers && before != item;
	     before = before->next)
		if (!visit_item(walk, before))
			return false;
	if (item->occurs_max == 0 || (item == field->item && field->is_whole_table))
		return true;
	if (!count_entries(walk, item, &count))
		return false;
	*is_there = field->subscripts[walk->tables] < count;
	return !*is_there || visit_entries(walk, item, field->subscripts[walk->tables]);
}

static int start_at_field(struct qd_codec *codec, struct qd_bytes record,
                          const struct qd_copybook_field *field, struct walk *walk, bool *is_there,
                          struct qd_error *error)
{
	int rc = start_walk(codec, record, walk, error);

	*is_there = true;
	if (rc == 0 && !approach(walk, field->item, field, is_there))
		rc = report_fault(walk, error);
	return rc;
}

static bool visit_field(struct walk *walk, const struct qd_copybook_field *field)
{
	return field->is_whole_table ? visit_table(walk, field->item)
	                             : visit_content(walk, field->item);
}

int qd_codec_decode_field(struct qd_codec *codec, struct qd_bytes record,
                          const struct qd_copybook_field *field, enum qd_style style,
                          struct qd_buffer *out, struct qd_error *error)
{
	bool is_list = field->item->child || field->is_whole_table;
	size_t start = out->length;
	struct walk walk;
	bool is_there;
	int rc = start_at_field(codec, record, field, &walk, &is_there, error);

	if (rc != 0)
		return rc;
	walk.out = out;
	walk.style = is_list && style == QD_STYLE_TEXT ? QD_STYLE_JSON : style;
	if (!is_there)
		qd_buffer_add_text(out, style == QD_STYLE_JSON ? "null" : "");
	else if (!visit_field(&walk, field))
		rc = report_fault(&walk, error);
	if (is_list && out->length > start)
		take_back_comma(out);
	return finish(out, start, rc, error);
}

int qd_codec_locate(struct qd_codec *codec, struct qd_bytes record,
                    const struct qd_copybook_field *field, struct qd_bytes *bytes,
                    struct qd_error *error)
{
	const struct qd_item *item = field->item;
	struct walk walk;
	bool is_there;
	size_t start;
	size_t end;
	int rc = start_at_field(codec, record, field, &walk, &is_there, error);

	*bytes = (struct qd_bytes){ 0 };
	if (rc != 0 || !is_there)
		return rc;
	start = item->offset + walk.shift;
	if (!visit_field(&walk, field))
		return report_fault(&walk, error);
	end = item->offset + (field->is_whole_table ? qd_item_span(item) : item->length) +
	      walk.shift;
	if (end > walk.length) {
		walk.faults = 0;
		note_fault(&walk, item, start, cut_short);
		return report_fault(&walk, error);
	}
	*bytes = (struct qd_bytes){ walk.record + start, end - start };
	return 0;
}
