/*
 * json_outline.c - the fields of a JSON Schema.
 *
 * A field is described by all the nodes that apply to it, so it makes no difference whether a
 * version says something in place, through $ref or in an allOf.  What applies only sometimes, as an
 * alternative does, is a part with a mark for a name: "payer(oneOf 1).iban".  If several of the
 * nodes have that keyword, the later ones are numbered: "payer(oneOf#2 1).iban".
 */
#include "schema/json_schema.h"

#include "base/hash.h"
#include "schema/outline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define MARK_BYTES 256
#define KEYWORD_BYTES sizeof("oneOf#4294967295")
#define OTHER_ITEMS "[]"
#define CONDITIONS_MAX 8 /* one inside another */

/* A field that is being described, and those around it. */
struct frame {
	struct qd_outline *outline;
	struct qd_outline_field *field;
	const struct frame *outer;
	int conditions;         /* how many of them it is in */
	struct qd_buffer nodes; /* of pointers */

	/* How many checks of each kind have been described, and the node that is in hand. */
	unsigned counts[QD_CHECK_BY_SIBLING + 1];
	const struct qd_node *node;
};

static void describe(struct frame *frame);

static void gather(struct frame *frame, const struct qd_node *node)
{
	struct qd_buffer *nodes = &frame->nodes;

	if (!qd_outline_afford(frame->outline, 1 + QD_ITEM_COUNT(nodes, void *)))
		return;
	QD_EACH (const struct qd_node *const, known, nodes)
		if (*known == node)
			return;
	qd_buffer_add(nodes, (const void *)&node, sizeof(void *));
	QD_EACH (const struct qd_check, check, &node->checks)
		if (check->kind == QD_CHECK_ALL)
			QD_EACH (const struct qd_choice, choice, &check->choices)
				gather(frame, choice->node);
}

static struct frame inside(const struct frame *outer, const char *separator, const char *step)
{
	return (struct frame){ outer->outline,
		               qd_outline_add(outer->outline, outer->field, separator, step), outer,
		               .conditions = outer->conditions };
}

/* ---- Parts ---- */

static const char *other_members_mark(const struct frame *frame)
{
	return frame->field->parent ? ".*" : "*";
}

/* One that says nothing is left out, unless it exempts something from a catch-all. */
static void add_part(const struct frame *outer, const struct qd_node *node, const char *mark,
                     const char *catch_all)
{
	struct frame frame;

	if (node->checks.length == 0 && !node->is_false && !catch_all)
		return;
	frame = inside(outer, NULL, mark);
	if (frame.field)
		frame.field->catch_all = catch_all;
	gather(&frame, node);
	describe(&frame);
}

static void add_parts(const struct frame *frame, const struct qd_check *check, const char *before,
                      const char *after, const char *catch_all)
{
	char mark[MARK_BYTES];

	QD_EACH (const struct qd_choice, choice, &check->choices) {
		(void)snprintf(mark, sizeof(mark), "%s%s%s", before, choice->name, after);
		add_part(frame, choice->node, mark, catch_all);
	}
}

/* A keyword, with the number that the latest check of this kind has among the field's. */
static const char *numbered(const struct frame *frame, const char *keyword, enum qd_check_kind kind,
                            char text[KEYWORD_BYTES])
{
	if (frame->counts[kind] <= 1)
		return keyword;
	(void)snprintf(text, KEYWORD_BYTES, "%.5s#%u", keyword, frame->counts[kind]);
	return text;
}

/* To make a condition stricter can let more through, so it may not change at all. */
static void promise_condition(const struct frame *outer, const struct qd_check *check,
                              const char *keyword)
{
	struct qd_outline condition = { .whole = "",
		                        .spent = outer->outline->spent,
		                        .work = outer->outline->work };
	struct frame frame = { &condition, qd_outline_add(&condition, NULL, NULL, ""),
		               .conditions = outer->conditions + 1 };
	struct qd_buffer listing = { 0 };
	char name[MARK_BYTES];

	gather(&frame, check->node);
	if (frame.conditions > CONDITIONS_MAX)
		qd_error_set(&condition.failure, QD_RC_BAD_DATA,
		             "it is too intricate to compare: 'if' and 'not' are over %d deep",
		             CONDITIONS_MAX);
	describe(&frame);
	outer->outline->spent = condition.spent;
	outer->outline->work = condition.work;
	if (condition.failure.reason != 0)
		outer->outline->failure = condition.failure;
	else
		qd_outline_list(&condition, &listing);
	(void)snprintf(name, sizeof(name), "condition '%s'", keyword);
	qd_outline_promise_count(outer->field, QD_PROMISE_UNCHANGED, name,
	                         qd_wide_hash(qd_buffer_bytes(&listing)));
	outer->field->promises.failed |= listing.failed;
	qd_buffer_free(&listing);
	qd_outline_free(&condition);
}

/* ---- Members ---- */

static bool requires(const struct frame *frame, const char *name)
{
	QD_EACH (const struct qd_node *const, node, &frame->nodes) {
		const struct qd_check *required = qd_check_of_kind(*node, QD_CHECK_REQUIRED);

		if (qd_choice_find(required, name))
			return true;
	}
	return false;
}

/* The node that an object's node has for a member, leaving patterns aside; or NULL. */
static const struct qd_node *node_for(const struct qd_node *object, const char *name)
{
	const struct qd_choice *property =
		qd_choice_find(qd_check_of_kind(object, QD_CHECK_PROPERTIES), name);
	const struct qd_check *others = qd_check_of_kind(object, QD_CHECK_OTHER_PROPERTIES);

	if (property)
		return property->node;
	if (!others || others->node->is_false ||
	    qd_check_of_kind(object, QD_CHECK_MATCHING_PROPERTIES))
		return NULL;
	return others->node;
}

static void add_member(const struct frame *outer, const char *name)
{
	struct frame frame = inside(outer, ".", name);

	if (!frame.field ||
	    !qd_outline_afford(outer->outline, QD_ITEM_COUNT(&outer->nodes, void *)))
		return;
	QD_EACH (const struct qd_node *const, object, &outer->nodes) {
		const struct qd_node *node = node_for(*object, name);

		if (node)
			gather(&frame, node);
	}
	frame.field->catch_all = other_members_mark(outer);
	if (requires(outer, name))
		qd_outline_promise(frame.field, QD_PROMISE_TRAIT, QD_REQUIRED, NULL);
	describe(&frame);
}

static void add_members(const struct frame *frame)
{
	struct qd_buffer names = { 0 };
	const char *previous = NULL;

	QD_EACH (const struct qd_node *const, node, &frame->nodes)
		QD_EACH (const struct qd_check, check, &(*node)->checks)
			if (check->kind == QD_CHECK_PROPERTIES || check->kind == QD_CHECK_REQUIRED)
				QD_EACH (const struct qd_choice, choice, &check->choices)
					qd_buffer_add(&names, (const void *)&choice->name,
					              sizeof(char *));
	if (names.length > 0)
		qsort(names.data, QD_ITEM_COUNT(&names, char *), sizeof(char *), qd_compare_texts);
	QD_EACH (const char *const, name, &names) {
		if (!previous || strcmp(previous, *name) != 0)
			add_member(frame, *name);
		previous = *name;
	}
	frame->field->promises.failed |= names.failed;
	qd_buffer_free(&names);
}

/* ---- One field ---- */

static void promise_values(struct qd_outline_field *field, const struct qd_check *check)
{
	struct qd_promise *promise = qd_outline_promise(field, QD_PROMISE_ONE_OF, "enum", NULL);

	QD_EACH (const struct qd_choice, choice, &check->choices)
		if (promise)
			QD_TEXTS_ADD(&promise->values, "%s", choice->name);
}

static void promise_number(struct qd_outline_field *field, const struct qd_check *check)
{
	int side = check->keyword->side;
	struct qd_buffer number = { 0 };
	struct qd_promise *promise;

	qd_decimal_format(&check->number, &number);
	if (side == 0)
		promise = qd_outline_promise(field, QD_PROMISE_EXACT, check->keyword->name,
		                             qd_buffer_text(&number));
	else if (check->kind == QD_CHECK_BOUND)
		promise = qd_outline_promise(field, side < 0 ? QD_PROMISE_LEAST : QD_PROMISE_MOST,
		                             side < 0 ? "minimum" : "maximum",
		                             qd_buffer_text(&number));
	else
		promise = qd_outline_promise(field, side < 0 ? QD_PROMISE_LEAST : QD_PROMISE_MOST,
		                             check->keyword->name, qd_buffer_text(&number));
	if (promise)
		promise->is_exclusive = check->is_exclusive;
	field->promises.failed |= number.failed;
	qd_buffer_free(&number);
}

static void add_alternatives(const struct frame *frame, const struct qd_check *check)
{
	char room[KEYWORD_BYTES];
	const char *keyword = numbered(frame, check->keyword->name, check->kind, room);
	char text[MARK_BYTES];

	(void)snprintf(text, sizeof(text), "%s's length", keyword);
	qd_outline_promise_count(frame->field, QD_PROMISE_MOST, text,
	                         QD_ITEM_COUNT(&check->choices, struct qd_choice));
	(void)snprintf(text, sizeof(text), "(%s ", keyword);
	add_parts(frame, check, text, ")", NULL);
}

/* The branches bear the number of their condition, so that they cannot change hands unseen. */
static void add_condition(const struct frame *frame, const struct qd_check *check)
{
	static const char *const branches[] = { "then", "else" };
	char room[KEYWORD_BYTES];
	char mark[MARK_BYTES];

	promise_condition(frame, check, numbered(frame, "if", QD_CHECK_IF, room));
	for (size_t i = 0; i < QD_COUNT_OF(branches); i++) {
		const struct qd_check *branch = qd_check_named(frame->node, branches[i]);

		(void)snprintf(mark, sizeof(mark), "(%s)",
		               numbered(frame, branches[i], QD_CHECK_IF, room));
		if (branch)
			add_part(frame, branch->node, mark, NULL);
	}
}

/* Under a maximum, a stricter schema counts fewer items, and so lets more arrays through. */
static void add_contains(const struct frame *frame, const struct qd_check *check)
{
	if (!qd_check_named(frame->node, "minContains"))
		qd_outline_promise_count(frame->field, QD_PROMISE_LEAST, "minContains", 1);
	if (qd_check_named(frame->node, "maxContains"))
		promise_condition(frame, check, "contains");
	add_part(frame, check->node, "(contains)", NULL);
}

/* In a condition, to refuse other members is a rule like any other. */
static void add_other_members(const struct frame *frame, const struct qd_check *check)
{
	frame->field->is_closed |= check->node->is_false;
	if (!check->node->is_false || frame->conditions > 0)
		add_part(frame, check->node, other_members_mark(frame), NULL);
}

/* About how many bytes it takes to describe, leaving its parts aside. */
static size_t weight_of(const struct qd_check *check)
{
	size_t weight = 1 + (check->text ? strlen(check->text) : 0);

	QD_EACH (const struct qd_choice, choice, &check->choices)
		weight += 1 + strlen(choice->name);
	return weight;
}

static void describe_check(struct frame *frame, const struct qd_check *check)
{
	struct qd_outline_field *field = frame->field;

	if (check->kind == QD_CHECK_NOTHING || !qd_outline_afford(frame->outline, weight_of(check)))
		return;
	frame->counts[check->kind]++;
	switch (check->kind) {
	case QD_CHECK_TYPE:
	case QD_CHECK_REQUIRED:
	case QD_CHECK_PROPERTIES:
	case QD_CHECK_ALL:
		break;
	case QD_CHECK_VALUES:
		promise_values(field, check);
		break;
	case QD_CHECK_PATTERN:
		qd_outline_promise(field, QD_PROMISE_EXACT, check->keyword->name, check->text);
		break;
	case QD_CHECK_UNIQUE:
		qd_outline_promise(field, QD_PROMISE_TRAIT, "unique", NULL);
		break;
	case QD_CHECK_FIRST_ITEMS:
		add_parts(frame, check, "[", "]", OTHER_ITEMS);
		break;
	case QD_CHECK_OTHER_ITEMS:
		add_part(frame, check->node, OTHER_ITEMS, NULL);
		break;
	case QD_CHECK_CONTAINS:
		add_contains(frame, check);
		break;
	case QD_CHECK_NAMES:
		add_part(frame, check->node, "(propertyNames)", NULL);
		break;
	case QD_CHECK_MATCHING_PROPERTIES:
		add_parts(frame, check, field->parent ? "./" : "/", "/", other_members_mark(frame));
		break;
	case QD_CHECK_OTHER_PROPERTIES:
		add_other_members(frame, check);
		break;
	case QD_CHECK_DEPENDENTS:
		add_parts(frame, check, "(with ", ")", NULL);
		break;
	case QD_CHECK_ANY:
	case QD_CHECK_ONE:
		add_alternatives(frame, check);
		break;
	case QD_CHECK_NOT:
		promise_condition(frame, check, "not");
		break;
	case QD_CHECK_IF:
		add_condition(frame, check);
		break;
	default:
		if (!check->node) /* else it is a branch of a condition */
			promise_number(field, check);
	}
}

static void describe_type(const struct frame *frame)
{
	unsigned types = QD_JSON_ANY;

	QD_EACH (const struct qd_node *const, node, &frame->nodes) {
		const struct qd_check *check = qd_check_of_kind(*node, QD_CHECK_TYPE);

		if (check || (*node)->is_false)
			types &= check ? check->types : 0;
	}
	if (types == 0)
		qd_buffer_add_text(&frame->field->type, "nothing");
	else if (types != QD_JSON_ANY)
		qd_json_types_format(types, &frame->field->type);
}

/* The field around it that has the same nodes, in a schema that refers to itself; or NULL. */
static const struct frame *find_likeness(const struct frame *frame)
{
	const struct frame *outer = frame->nodes.data ? frame->outer : NULL;

	while (outer &&
	       !qd_bytes_equal(qd_buffer_bytes(&outer->nodes), qd_buffer_bytes(&frame->nodes)))
		outer = outer->outer;
	return outer;
}

/* Frees the frame's nodes. */
static void describe(struct frame *frame)
{
	const struct frame *likeness = find_likeness(frame);

	if (frame->nodes.failed)
		(void)qd_fail_memory(&frame->outline->failure);
	if (!frame->field || frame->outline->failure.reason != 0) {
		qd_buffer_free(&frame->nodes);
		return;
	}
	if (likeness) {
		qd_buffer_printf(&frame->field->type, "that of %s",
		                 qd_outline_label(frame->outline, likeness->field));
	} else {
		describe_type(frame);
		add_members(frame);
		QD_EACH (const struct qd_node *const, node, &frame->nodes) {
			frame->node = *node;
			QD_EACH (const struct qd_check, check, &(*node)->checks)
				describe_check(frame, check);
		}
	}
	qd_buffer_free(&frame->nodes);
}

void qd_json_outline(const struct qd_schema *schema, struct qd_outline *outline)
{
	struct frame frame = { outline, qd_outline_add(outline, NULL, NULL, ""), .outer = NULL };

	outline->whole = "the body";
	gather(&frame, qd_node_at(schema->compiled, 0));
	describe(&frame);
}
