/*
 * copybook_parser.c - read data description entries, and nest them by their levels.
 *
 * A word that is not understood is an error, since passing over it could move every later field.
 * Left to others: what a picture means (copybook_picture.c), and where items lie
 * (copybook_layout.c).
 */
#include "format/copybook_source.h"

#include "base/ascii.h"
#include "base/spelling.h"
#include "format/escape.h"
#include "format/number.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define LEVEL_DEEPEST 49
#define LEVEL_RENAMES 66
#define LEVEL_CONSTANT 78
#define LEVEL_CONDITION 88

struct parser {
	struct qd_copybook *copybook;
	const struct qd_cobol_word *word; /* the next */
	struct qd_cobol_entry records;    /* stands for the group of all of them */
	struct qd_cobol_entry *entry;     /* the latest */
	struct qd_buffer conditions;      /* of the latest */
	struct qd_error *error;
};

#define MACHINE (QD_USAGE_NATIVE | QD_USAGE_FULL)

/* COMPUTATIONAL is looked up as COMP. */
static const struct qd_cobol_usage usages[] = {
	{ "DISPLAY", QD_ITEM_TEXT, 0, 0 },
	{ "NATIONAL", QD_ITEM_NATIONAL, 0, 0 },
	{ "BINARY", QD_ITEM_BINARY, 0, 0 },
	{ "COMP", QD_ITEM_BINARY, 0, 0 },
	{ "COMP-0", QD_ITEM_BINARY, 0, 0 },
	{ "COMP-1", QD_ITEM_FLOAT, 4, QD_USAGE_NATIVE },
	{ "COMP-2", QD_ITEM_FLOAT, 8, QD_USAGE_NATIVE },
	{ "COMP-3", QD_ITEM_PACKED, 0, 0 },
	{ "COMP-4", QD_ITEM_BINARY, 0, 0 },
	{ "COMP-5", QD_ITEM_BINARY, 0, MACHINE },
	{ "COMP-6", QD_ITEM_PACKED, 0, QD_USAGE_NO_SIGN },
	{ "COMP-X", QD_ITEM_BINARY, 0, QD_USAGE_FULL | QD_USAGE_TIGHT },
	{ "PACKED-DECIMAL", QD_ITEM_PACKED, 0, 0 },
	{ "FLOAT-SHORT", QD_ITEM_FLOAT, 4, QD_USAGE_NATIVE },
	{ "FLOAT-LONG", QD_ITEM_FLOAT, 8, QD_USAGE_NATIVE },
	{ "BINARY-CHAR", QD_ITEM_BINARY, 1, MACHINE },
	{ "BINARY-SHORT", QD_ITEM_BINARY, 2, MACHINE },
	{ "BINARY-LONG", QD_ITEM_BINARY, 4, MACHINE },
	{ "BINARY-DOUBLE", QD_ITEM_BINARY, 8, MACHINE },
	{ "INDEX", QD_ITEM_BINARY, 4, MACHINE },
	{ "POINTER", QD_ITEM_BINARY, 4, MACHINE | QD_USAGE_NO_SIGN | QD_USAGE_POINTER },
};

/* ---- Words ---- */

bool qd_cobol_word_is(const struct qd_cobol_word *word, const char *keyword)
{
	return word->kind == QD_COBOL_WORD && strcasecmp(word->text, keyword) == 0;
}

static bool accept(struct parser *parser, const char *keyword)
{
	bool is_there = qd_cobol_word_is(parser->word, keyword);

	parser->word += is_there;
	return is_there;
}

static bool accept_either(struct parser *parser, const char *one, const char *other)
{
	return accept(parser, one) || accept(parser, other);
}

static int expected(const struct parser *parser, const char *wanted)
{
	if (parser->word->kind == QD_COBOL_END)
		return qd_fail(parser->error, QD_RC_BAD_DATA, "the text ends where %s should be",
		               wanted);
	return qd_fail(parser->error, QD_RC_BAD_DATA, "'%.64s' stands where %s should be",
	               parser->word->text, wanted);
}

static bool is_name(const struct qd_cobol_word *word)
{
	const char *text = word->text;

	for (const char *at = text; *at != '\0'; at++)
		if (isascii(*at) && !isalnum(*at) && !strchr("-_:#@$", *at))
			return false;
	return word->kind == QD_COBOL_WORD && !qd_is_all_digits(text) && *text != '-' &&
	       qd_utf8_is_valid(qd_bytes_of(text));
}

static int take_name(struct parser *parser, const char **name)
{
	if (!is_name(parser->word))
		return expected(parser, "a name");
	if (strlen(parser->word->text) > QD_COPYBOOK_NAME_MAX)
		return qd_fail(parser->error, QD_RC_BAD_DATA, "a name has at most %d bytes",
		               QD_COPYBOOK_NAME_MAX);
	*name = parser->word++->text;
	return 0;
}

static int take_count(struct parser *parser, uint32_t *count)
{
	int64_t number;

	if (!qd_is_all_digits(parser->word->text))
		return expected(parser, "a number of entries");
	if (!qd_integer_parse(parser->word->text, &number) || number > QD_COPYBOOK_VALUES_MAX)
		return qd_fail(parser->error, QD_RC_BAD_DATA, "a table has at most %d entries",
		               QD_COPYBOOK_VALUES_MAX);
	*count = (uint32_t)number;
	parser->word++;
	return 0;
}

static const struct qd_cobol_usage *find_usage(const struct qd_cobol_word *word)
{
	static const char in_full[] = "COMPUTATIONAL";
	bool is_in_full = strncasecmp(word->text, in_full, strlen(in_full)) == 0;

	for (size_t i = 0; i < QD_COUNT_OF(usages); i++) {
		const char *name = usages[i].name;

		if (qd_cobol_word_is(word, name) ||
		    (is_in_full && strncmp(name, in_full, strlen("COMP")) == 0 &&
		     strcasecmp(name + strlen("COMP"), word->text + strlen(in_full)) == 0))
			return &usages[i];
	}
	return NULL;
}

/* ---- Clauses; each starts after its first word ---- */

static int refuse_second(const struct parser *parser, const char *clause)
{
	return qd_fail(parser->error, QD_RC_BAD_DATA,
	               "%s has a second %s clause; is a period missing?", parser->entry->item.name,
	               clause);
}

static int read_picture(struct parser *parser, struct qd_cobol_entry *entry)
{
	accept(parser, "IS");
	if (entry->item.picture)
		return refuse_second(parser, "PICTURE");
	if (parser->word->kind != QD_COBOL_WORD)
		return expected(parser, "a picture");
	entry->item.picture = parser->word++->text;
	return 0;
}

static int read_usage(struct parser *parser, struct qd_cobol_entry *entry)
{
	accept(parser, "IS");
	if (entry->usage)
		return refuse_second(parser, "USAGE");
	entry->usage = find_usage(parser->word);
	if (!entry->usage)
		return expected(parser, "a usage that qdeck-copybook(5) lists");
	parser->word++;
	entry->is_unsigned = !accept(parser, "SIGNED") && accept(parser, "UNSIGNED");
	return 0;
}

static int read_sign(struct parser *parser, struct qd_cobol_entry *entry)
{
	accept(parser, "IS");
	entry->has_sign_clause = true;
	entry->item.sign_leads = accept(parser, "LEADING");
	if (!entry->item.sign_leads && !accept(parser, "TRAILING"))
		return expected(parser, "LEADING or TRAILING");
	entry->item.sign_is_separate = accept(parser, "SEPARATE");
	accept(parser, "CHARACTER");
	return 0;
}

static int read_sign_place(struct parser *parser, struct qd_cobol_entry *entry)
{
	parser->word--;
	return read_sign(parser, entry);
}

static int read_occurs(struct parser *parser, struct qd_cobol_entry *entry)
{
	struct qd_item *item = &entry->item;
	bool has_range;
	int rc = item->occurs_max > 0 ? refuse_second(parser, "OCCURS")
	                              : take_count(parser, &item->occurs_min);

	item->occurs_max = item->occurs_min;
	has_range = rc == 0 && accept(parser, "TO");
	if (has_range)
		rc = take_count(parser, &item->occurs_max);
	else
		item->occurs_min = 0;
	if (rc == 0 && item->occurs_max < QD_MAX(item->occurs_min, 1))
		rc = qd_fail(parser->error, QD_RC_BAD_DATA, "%s has room for too few entries",
		             item->name);
	if (rc == 0)
		accept(parser, "TIMES");
	return rc;
}

static int read_depending(struct parser *parser, struct qd_cobol_entry *entry)
{
	const char *name;
	int rc;

	accept(parser, "ON");
	entry->counter_name = parser->word;
	do
		rc = take_name(parser, &name);
	while (rc == 0 && accept_either(parser, "OF", "IN"));
	return rc;
}

static bool starts_clause(const struct qd_cobol_word *word);

/* Keys and indexes take no room. */
static int skip_names(struct parser *parser, struct qd_cobol_entry *entry)
{
	(void)entry;
	while (is_name(parser->word) && !starts_clause(parser->word))
		parser->word++;
	return 0;
}

static int read_redefines(struct parser *parser, struct qd_cobol_entry *entry)
{
	return take_name(parser, &entry->redefined_name);
}

static int read_value(struct parser *parser, struct qd_cobol_entry *entry)
{
	struct qd_literal *value = &entry->item.value;
	int rc;

	accept_either(parser, "IS", "ARE");
	value->repeats = accept(parser, "ALL");
	rc = qd_cobol_read_literal(parser->copybook, parser->word, value, parser->error);
	if (rc == 0 && value->kind == QD_LITERAL_NONE)
		rc = expected(parser, "a literal");
	parser->word += rc == 0;
	return rc;
}

static int read_synchronized(struct parser *parser, struct qd_cobol_entry *entry)
{
	entry->item.is_synchronized = true;
	accept_either(parser, "LEFT", "RIGHT");
	return 0;
}

static int read_justified(struct parser *parser, struct qd_cobol_entry *entry)
{
	entry->item.is_justified = true;
	accept(parser, "RIGHT");
	return 0;
}

static int read_blank(struct parser *parser, struct qd_cobol_entry *entry)
{
	entry->item.is_blank_when_zero = true;
	accept(parser, "WHEN");
	return accept(parser, "ZERO") || accept_either(parser, "ZEROS", "ZEROES")
	               ? 0
	               : expected(parser, "ZERO");
}

static const struct clause {
	char word[16];
	int (*read)(struct parser *parser,
	            struct qd_cobol_entry *entry); /* NULL: it says nothing */
} clauses[] = {
	{ "PIC", read_picture },
	{ "PICTURE", read_picture },
	{ "USAGE", read_usage },
	{ "SIGN", read_sign },
	{ "LEADING", read_sign_place },
	{ "TRAILING", read_sign_place },
	{ "OCCURS", read_occurs },
	{ "DEPENDING", read_depending },
	{ "ASCENDING", skip_names },
	{ "DESCENDING", skip_names },
	{ "INDEXED", skip_names },
	{ "REDEFINES", read_redefines },
	{ "VALUE", read_value },
	{ "VALUES", read_value },
	{ "SYNC", read_synchronized },
	{ "SYNCHRONIZED", read_synchronized },
	{ "SYNCHRONISED", read_synchronized },
	{ "JUST", read_justified },
	{ "JUSTIFIED", read_justified },
	{ "BLANK", read_blank },
	{ "EXTERNAL", NULL },
	{ "GLOBAL", NULL },
	{ "BASED", NULL },
	{ "VOLATILE", NULL },
};

static const struct clause *find_clause(const struct qd_cobol_word *word)
{
	for (size_t i = 0; i < QD_COUNT_OF(clauses); i++)
		if (qd_cobol_word_is(word, clauses[i].word))
			return &clauses[i];
	return NULL;
}

static bool starts_clause(const struct qd_cobol_word *word)
{
	return find_clause(word) || find_usage(word);
}

static int refuse_clause(const struct parser *parser)
{
	struct qd_spelling spelling = qd_spelling_of(parser->word->text);
	int rc = expected(parser, "a clause or a period");

	for (size_t i = 0; i < QD_COUNT_OF(clauses); i++)
		qd_spelling_offer(&spelling, clauses[i].word);
	for (size_t i = 0; i < QD_COUNT_OF(usages); i++)
		qd_spelling_offer(&spelling, usages[i].name);
	if (qd_is_all_digits(parser->word->text))
		qd_error_append(parser->error, "; does %s lack its period?",
		                parser->entry->item.name);
	else if (parser->word->kind == QD_COBOL_WORD)
		qd_spelling_suggest(&spelling, parser->error);
	return rc;
}

static int read_clauses(struct parser *parser, struct qd_cobol_entry *entry)
{
	int rc = 0;

	while (rc == 0 && parser->word->kind != QD_COBOL_PERIOD) {
		const struct clause *clause;

		accept(parser, "IS");
		clause = find_clause(parser->word);
		parser->word += clause != NULL;
		if (clause)
			rc = clause->read ? clause->read(parser, entry) : 0;
		else if (find_usage(parser->word))
			rc = read_usage(parser, entry);
		else
			rc = refuse_clause(parser);
	}
	return rc;
}

/* ---- Entries ---- */

/* Copybooks that no compiler has seen use such words as names: "05 VALUE PIC X". */
static bool is_item_name(const struct qd_cobol_word *word)
{
	const struct qd_cobol_usage *usage = find_usage(word);
	bool cannot_be_clause = usage ? usage->bytes > 0 && usage->type == QD_ITEM_BINARY
	                              : qd_cobol_word_is(word, "VALUE") ||
	                                        qd_cobol_word_is(word, "SIGN") ||
	                                        qd_cobol_word_is(word, "USAGE");

	if (!starts_clause(word))
		return word->kind != QD_COBOL_PERIOD;
	return cannot_be_clause &&
	       (qd_cobol_word_is(word + 1, "PIC") || qd_cobol_word_is(word + 1, "PICTURE"));
}

static int keep_conditions(struct parser *parser)
{
	struct qd_buffer *conditions = &parser->conditions;

	if (conditions->length == 0)
		return 0;
	parser->entry->item.conditions =
		qd_copybook_keep(parser->copybook, qd_buffer_bytes(conditions));
	conditions->length = 0;
	return parser->entry->item.conditions && !conditions->failed
	               ? 0
	               : qd_fail_memory(parser->error);
}

/* Adds a FILLER to the end of a group, and makes it the latest entry. */
static int add_entry(struct parser *parser, struct qd_cobol_entry *group, int level)
{
	struct qd_cobol_entry *entry = qd_copybook_allocate(parser->copybook, sizeof(*entry));
	int rc = entry ? keep_conditions(parser) : qd_fail_memory(parser->error);

	if (rc != 0)
		return rc;
	if (parser->copybook->item_count == QD_COPYBOOK_ITEMS_MAX)
		return qd_fail(parser->error, QD_RC_BAD_DATA, "a copybook has at most %d items",
		               QD_COPYBOOK_ITEMS_MAX);
	entry->item = (struct qd_item){
		.name = "FILLER",
		.level = level,
		.line = parser->word[-1].line,
		.parent = group == &parser->records ? NULL : &group->item,
		.index = parser->copybook->item_count++,
	};
	if (group->last_child)
		group->last_child->item.next = &entry->item;
	else
		group->item.child = &entry->item;
	group->last_child = entry;
	parser->entry = entry;
	return 0;
}

static int read_item(struct parser *parser, int level)
{
	bool is_record = level == QD_LEVEL_RECORD || level == QD_LEVEL_ALONE;
	const struct qd_item *group = parser->entry && !is_record ? &parser->entry->item : NULL;
	int rc = 0;

	while (group && group->level >= level)
		group = group->parent;
	/* What starts below level 01 is meant to be copied into a record. */
	if (!group && !is_record) {
		rc = add_entry(parser, &parser->records, 0);
		group = rc == 0 ? &parser->entry->item : NULL;
	}
	if (rc == 0)
		rc = add_entry(parser, group ? qd_cobol_entry_of(group) : &parser->records, level);
	if (rc == 0 && is_item_name(parser->word))
		rc = take_name(parser, &parser->entry->item.name);
	if (rc != 0)
		return rc;
	parser->entry->item.is_filler = strcasecmp(parser->entry->item.name, "FILLER") == 0;
	return read_clauses(parser, parser->entry);
}

/* A number and a name at the start of a line, as against two values of an 88 level. */
static bool starts_entry(const struct qd_cobol_word *word)
{
	return word->line > word[-1].line && qd_is_all_digits(word->text) && is_name(word + 1) &&
	       !qd_cobol_word_is(word + 1, "THRU") && !qd_cobol_word_is(word + 1, "THROUGH");
}

/* For an entry that takes no room.  It must not swallow the next for want of a period. */
static int skip_entry(struct parser *parser, struct qd_buffer *kept)
{
	for (const char *blank = ""; parser->word->kind != QD_COBOL_PERIOD; blank = " ") {
		if (parser->word->kind == QD_COBOL_END || starts_entry(parser->word) ||
		    qd_cobol_word_is(parser->word, "PIC"))
			return expected(parser, "a period");
		if (kept)
			qd_buffer_printf(kept, "%s%s", blank, parser->word->text);
		parser->word++;
	}
	return 0;
}

static int read_condition(struct parser *parser)
{
	const char *name = NULL;
	int rc = parser->entry ? take_name(parser, &name)
	                       : qd_fail(parser->error, QD_RC_BAD_DATA,
	                                 "an 88 level must follow an item");

	if (rc == 0 && !accept_either(parser, "VALUE", "VALUES"))
		rc = expected(parser, "VALUE");
	if (rc != 0)
		return rc;
	accept_either(parser, "IS", "ARE");
	qd_buffer_printf(&parser->conditions, "%s\t", name);
	rc = skip_entry(parser, &parser->conditions);
	qd_buffer_add_byte(&parser->conditions, '\n');
	return rc;
}

static int read_entry(struct parser *parser)
{
	const char *text = parser->word->text;
	int level = qd_is_all_digits(text) && strlen(text) <= 2 ? (int)strtol(text, NULL, 10) : 0;
	const char *name;

	if (accept_either(parser, "EJECT", "SKIP1") || accept_either(parser, "SKIP2", "SKIP3"))
		return 0;
	if (accept_either(parser, "FD", "SD"))
		return skip_entry(parser, NULL);
	if (qd_cobol_word_is(parser->word, "COPY"))
		return qd_fail(parser->error, QD_RC_BAD_DATA,
		               "COPY is not followed; put the text that it names in its place");
	parser->word++;
	if ((level >= QD_LEVEL_RECORD && level <= LEVEL_DEEPEST) || level == QD_LEVEL_ALONE)
		return read_item(parser, level);
	if (level == LEVEL_CONDITION)
		return read_condition(parser);
	if (level == LEVEL_RENAMES || level == LEVEL_CONSTANT) {
		int rc = take_name(parser, &name);

		return rc != 0 ? rc : skip_entry(parser, NULL);
	}
	parser->word--;
	return expected(parser, "a level number");
}

int qd_copybook_read_entries(struct qd_copybook *copybook, const struct qd_cobol_word *words,
                             const struct qd_item **records, unsigned *line, struct qd_error *error)
{
	struct parser parser = { .copybook = copybook, .word = words, .error = error };
	int rc = 0;

	while (rc == 0 && parser.word->kind != QD_COBOL_END) {
		if (parser.word->kind == QD_COBOL_PERIOD)
			parser.word++;
		else
			rc = read_entry(&parser);
	}
	if (rc == 0)
		rc = parser.entry ? keep_conditions(&parser) : expected(&parser, "a level number");
	*records = parser.records.item.child;
	*line = parser.word->line;
	qd_buffer_free(&parser.conditions);
	return rc;
}
