/*
 * json_validate.c - whether a body passes a compiled JSON Schema, and if not, where it first fails.
 *
 * V1  A number is judged by its digits, and never passes through a double.
 * V2  The work is bounded by the body's length, whatever the schema.
 * V3  A body that could not be judged never passes, not even under "not".
 */
#include "schema/json_schema.h"

#include "format/json_writer.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define STEPS_AT_LEAST 1000000
#define STEPS_PER_BYTE 1000
#define SHOWN_BYTES_MAX 60
#define SHOWN_VALUES_MAX 8

struct run {
	struct qd_json_schema *schema;
	uint64_t steps_left;
	int quiet;      /* above 0 while a failure is only an answer, and needs no words */
	bool has_ended; /* V3 */
	struct qd_error *error;
};

/* A value, and the way to it. */
struct subject {
	struct json_object *value;
	const struct subject *parent;
	const char *key; /* NULL in an array */
	size_t index;

	unsigned type;
	struct qd_json_number number;
	struct qd_bytes string;
};

static bool passes(struct run *run, const struct qd_node *node, const struct subject *subject);

/* ---- Failures ---- */

static void add_path(const struct subject *subject, struct qd_error *error)
{
	if (!subject->parent)
		return;
	add_path(subject->parent, error);
	if (subject->key)
		qd_error_append(error, "%s%.*s", subject->parent->parent ? "." : "",
		                SHOWN_BYTES_MAX, subject->key);
	else
		qd_error_append(error, "[%zu]", subject->index);
}

static bool is_heard(const struct run *run)
{
	return run->quiet == 0 && !run->has_ended;
}

/* Says "PATH " and the rest.  Returns false. */
static bool QD_PRINTF(3, 4)
	fail(struct run *run, const struct subject *subject, const char *format, ...)
{
	char words[sizeof(run->error->text)];
	va_list arguments;

	if (!is_heard(run))
		return false;
	va_start(arguments, format);
	(void)vsnprintf(words, sizeof(words), format, arguments);
	va_end(arguments);
	qd_error_set(run->error, QD_RC_BAD_DATA, "%s", subject->parent ? "" : "the body");
	add_path(subject, run->error);
	qd_error_append(run->error, " %s", words);
	return false;
}

static bool run_out_of_memory(struct run *run)
{
	(void)qd_fail_memory(run->error);
	run->has_ended = true;
	return false;
}

static void spell(const struct subject *subject, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };

	qd_buffer_clear(out);
	if (subject->type == QD_JSON_STRING) /* which may be a key, and have no value */
		qd_json_add_string(&json, NULL, subject->string);
	else
		qd_json_spell(subject->value, out);
}

/* The start of the value, for an error.  It lasts until the scratch is next used. */
static const char *shown(struct run *run, const struct subject *subject)
{
	struct qd_buffer *text = &run->schema->scratch;

	if (!is_heard(run))
		return "";
	spell(subject, text);
	if (text->length > SHOWN_BYTES_MAX) {
		for (text->length = SHOWN_BYTES_MAX; (text->data[text->length] & 0xc0) == 0x80;)
			text->length--;
		qd_buffer_add_text(text, "...");
	}
	return qd_buffer_text(text);
}

/* ---- Parts of a value ---- */

static bool part_passes(struct run *run, const struct qd_node *node, struct subject *part)
{
	part->type = qd_json_type_of(part->value, &part->number);
	if (part->type == QD_JSON_STRING)
		part->string = qd_json_string(part->value);
	return passes(run, node, part);
}

static bool member_passes(struct run *run, const struct qd_node *node, const struct subject *object,
                          const struct lh_entry *member)
{
	struct subject part = { lh_entry_v(member), object, .key = lh_entry_k(member) };

	return part_passes(run, node, &part);
}

static bool item_passes(struct run *run, const struct qd_node *node, const struct subject *array,
                        size_t index)
{
	struct subject part = { qd_json_c.json_object_array_get_idx(array->value, index), array,
		                .index = index };

	return part_passes(run, node, &part);
}

static bool would_pass(struct run *run, const struct qd_node *node, const struct subject *subject)
{
	bool would;

	run->quiet++;
	would = passes(run, node, subject);
	run->quiet--;
	return would;
}

static size_t item_count(const struct subject *array)
{
	return qd_json_c.json_object_array_length(array->value);
}

static bool has_member(const struct subject *object, const char *key)
{
	return qd_json_c.json_object_object_get_ex(object->value, key, NULL);
}

static bool matches(struct run *run, struct qd_pattern *pattern, struct qd_bytes text)
{
	bool found = false;

	if (!run->has_ended && qd_pattern_match(pattern, text, &found, run->error) != 0)
		run->has_ended = true;
	return found;
}

/* ---- Any value ---- */

static bool check_type(struct run *run, const struct qd_check *check, const struct subject *subject)
{
	if (check->types & subject->type)
		return true;
	if (is_heard(run)) {
		fail(run, subject, "is %s, but must be of the type ", shown(run, subject));
		qd_buffer_clear(&run->schema->scratch);
		qd_error_append(run->error, "%s",
		                qd_json_types_format(check->types, &run->schema->scratch));
	}
	return false;
}

static bool check_values(struct run *run, const struct qd_check *check,
                         const struct subject *subject)
{
	const struct qd_choice *values = QD_ITEMS(&check->choices, struct qd_choice);
	size_t count = QD_ITEM_COUNT(&check->choices, struct qd_choice);
	struct qd_buffer *spelling = &run->schema->scratch;

	spell(subject, spelling);
	if (qd_choice_find(check, qd_buffer_text(spelling)))
		return true;
	if (spelling->failed)
		return run_out_of_memory(run);
	fail(run, subject, "is %s, but must be %s", shown(run, subject),
	     count > 1 ? "one of " : "");
	for (size_t i = 0; is_heard(run) && i < QD_MIN(count, SHOWN_VALUES_MAX + 1); i++)
		qd_error_append(run->error, "%s%.*s", i > 0 ? ", " : "", SHOWN_BYTES_MAX,
		                i < SHOWN_VALUES_MAX ? values[i].name : "...");
	return false;
}

/* V1 */
static bool check_bound(struct run *run, const struct qd_check *check,
                        const struct subject *subject)
{
	static const char *const words[2][2] = { { "at least", "above" }, { "at most", "below" } };
	int side = check->keyword->side;
	int excess = qd_decimal_compare(&subject->number.value, &check->number) * side;

	return excess < 0 || (excess == 0 && !check->is_exclusive) ||
	       fail(run, subject, "is %s, but must be %s %.*s", shown(run, subject),
	            words[side > 0][check->is_exclusive], SHOWN_BYTES_MAX, check->text);
}

static bool check_count(struct run *run, const struct qd_check *check,
                        const struct subject *subject, uint64_t count, const char *noun)
{
	return (check->keyword->side < 0 ? count >= check->count : count <= check->count) ||
	       fail(run, subject, "has %" PRIu64 " %s%s, but %s is %" PRIu64, count, noun,
	            qd_plural(count), check->keyword->name, check->count);
}

static bool check_size(struct run *run, const struct qd_check *check, const struct subject *subject)
{
	const uint8_t *bytes = subject->string.data;
	uint64_t characters = 0;

	if (subject->type == QD_JSON_ARRAY)
		return check_count(run, check, subject, item_count(subject), "item");
	if (subject->type == QD_JSON_OBJECT)
		return check_count(
			run, check, subject,
			(uint64_t)qd_json_c.json_object_get_object(subject->value)->count,
			"member");
	for (size_t i = 0; i < subject->string.length; i++)
		characters += (bytes[i] & 0xc0) != 0x80;
	return check_count(run, check, subject, characters, "character");
}

/* ---- Arrays ---- */

static bool check_unique(struct run *run, const struct subject *array)
{
	struct qd_buffer *spellings = &run->schema->scratch;
	size_t count = item_count(array);
	struct qd_buffer order = { 0 };
	const char **sorted;
	bool is_unique = true;

	qd_buffer_clear(spellings);
	for (size_t i = 0; i < count; i++) {
		qd_json_spell(qd_json_c.json_object_array_get_idx(array->value, i), spellings);
		qd_buffer_add_byte(spellings, '\0');
	}
	QD_EACH_TEXT (spelling, spellings)
		qd_buffer_add(&order, (const void *)&spelling, sizeof(spelling));
	sorted = QD_ITEMS(&order, const char *);
	if (spellings->failed || order.failed)
		is_unique = run_out_of_memory(run);
	else if (sorted)
		qsort((void *)sorted, count, sizeof(*sorted), qd_compare_texts);
	for (size_t i = 1; is_unique && sorted && i < count; i++)
		if (strcmp(sorted[i - 1], sorted[i]) == 0)
			is_unique = fail(run, array, "has %.*s twice, but its items must be unique",
			                 SHOWN_BYTES_MAX, sorted[i]);
	qd_buffer_free(&order);
	return is_unique;
}

static bool check_items(struct run *run, const struct qd_node *node, const struct qd_check *check,
                        const struct subject *array)
{
	const struct qd_check *first = qd_check_of_kind(node, QD_CHECK_FIRST_ITEMS);
	size_t listed = QD_ITEM_COUNT(&check->choices, struct qd_choice);
	size_t start = check->node && first ? QD_ITEM_COUNT(&first->choices, struct qd_choice) : 0;
	size_t end = check->node ? item_count(array) : QD_MIN(item_count(array), listed);

	for (size_t i = start; i < end; i++)
		if (!item_passes(run,
		                 check->node ? check->node
		                             : QD_ITEMS(&check->choices, struct qd_choice)[i].node,
		                 array, i))
			return false;
	return true;
}

static bool check_contains(struct run *run, const struct qd_node *node,
                           const struct qd_check *check, const struct subject *array)
{
	const struct qd_check *least = qd_check_named(node, "minContains");
	const struct qd_check *most = qd_check_named(node, "maxContains");
	uint64_t count = 0;

	run->quiet++;
	for (size_t i = 0; i < item_count(array); i++)
		count += item_passes(run, check->node, array, i);
	run->quiet--;
	if (!least && count == 0)
		return fail(run, array, "has no item of the kind that contains asks for");
	return (!least || check_count(run, least, array, count, "fitting item")) &&
	       (!most || check_count(run, most, array, count, "fitting item"));
}

/* ---- Objects ---- */

static bool check_required(struct run *run, const struct qd_check *check,
                           const struct subject *object)
{
	QD_EACH (const struct qd_choice, name, &check->choices)
		if (!has_member(object, name->name))
			return fail(run, &(struct subject){ .parent = object, .key = name->name },
			            "is missing");
	return true;
}

static bool is_described(struct run *run, const struct qd_node *node, const char *key)
{
	const struct qd_check *matching;

	if (qd_choice_find(qd_check_of_kind(node, QD_CHECK_PROPERTIES), key))
		return true;
	matching = qd_check_of_kind(node, QD_CHECK_MATCHING_PROPERTIES);
	if (matching)
		QD_EACH (const struct qd_choice, choice, &matching->choices)
			if (matches(run, choice->pattern, qd_bytes_of(key)))
				return true;
	return false;
}

static bool check_member(struct run *run, const struct qd_node *node, const struct qd_check *check,
                         const struct subject *object, const struct lh_entry *member)
{
	const char *key = lh_entry_k(member);

	if (check->kind == QD_CHECK_PROPERTIES) {
		const struct qd_choice *property = qd_choice_find(check, key);

		return !property || member_passes(run, property->node, object, member);
	}
	if (check->kind == QD_CHECK_OTHER_PROPERTIES)
		return is_described(run, node, key) ||
		       member_passes(run, check->node, object, member);
	if (check->kind == QD_CHECK_NAMES)
		return passes(run, check->node,
		              &(struct subject){ .parent = object,
		                                 .key = "(a name)",
		                                 .type = QD_JSON_STRING,
		                                 .string = qd_bytes_of(key) });
	QD_EACH (const struct qd_choice, choice, &check->choices)
		if (matches(run, choice->pattern, qd_bytes_of(key)) &&
		    !member_passes(run, choice->node, object, member))
			return false;
	return true;
}

static bool check_members(struct run *run, const struct qd_node *node, const struct qd_check *check,
                          const struct subject *object)
{
	QD_JSON_EACH_MEMBER (member, object->value)
		if (!check_member(run, node, check, object, member))
			return false;
	return true;
}

static bool check_dependents(struct run *run, const struct qd_check *check,
                             const struct subject *object)
{
	QD_EACH (const struct qd_choice, choice, &check->choices) {
		if (!has_member(object, choice->name) || passes(run, choice->node, object))
			continue;
		if (is_heard(run))
			qd_error_append(run->error, " (since %.*s is there)", SHOWN_BYTES_MAX,
			                choice->name);
		return false;
	}
	return true;
}

/* ---- Schemas in combination ---- */

static bool check_all(struct run *run, const struct qd_check *check, const struct subject *subject)
{
	QD_EACH (const struct qd_choice, choice, &check->choices)
		if (!passes(run, choice->node, subject))
			return false;
	return true;
}

/* If none fits, the one that got furthest is the likeliest to have been meant. */
static bool check_alternatives(struct run *run, const struct qd_check *check,
                               const struct subject *subject)
{
	const struct qd_node *nearest = NULL;
	uint64_t furthest = 0;
	size_t fitting = 0;

	QD_EACH (const struct qd_choice, choice, &check->choices) {
		uint64_t steps_before = run->steps_left;

		fitting += would_pass(run, choice->node, subject);
		if (fitting > 0 && check->kind == QD_CHECK_ANY)
			return true;
		if (steps_before - run->steps_left > furthest) {
			furthest = steps_before - run->steps_left;
			nearest = choice->node;
		}
	}
	if (fitting > 1)
		return fail(run, subject, "fits %zu of the schemas of oneOf, but must fit just one",
		            fitting);
	if (fitting == 0 && nearest && is_heard(run) && !passes(run, nearest, subject))
		qd_error_append(run->error, " (nor does another schema of %s fit)",
		                check->keyword->name);
	return fitting == 1;
}

static bool check_condition(struct run *run, const struct qd_node *node,
                            const struct qd_check *check, const struct subject *subject)
{
	const struct qd_check *branch =
		qd_check_named(node, would_pass(run, check->node, subject) ? "then" : "else");

	return !branch || passes(run, branch->node, subject);
}

/* ---- Nodes ---- */

static bool apply(struct run *run, const struct qd_node *node, const struct qd_check *check,
                  const struct subject *subject)
{
	switch (check->kind) {
	case QD_CHECK_TYPE:
		return check_type(run, check, subject);
	case QD_CHECK_VALUES:
		return check_values(run, check, subject);
	case QD_CHECK_BOUND:
		return check_bound(run, check, subject);
	case QD_CHECK_MULTIPLE:
		return qd_decimal_is_multiple(&subject->number.value, &check->number) ||
		       fail(run, subject, "is %s, but must be a multiple of %.*s",
		            shown(run, subject), SHOWN_BYTES_MAX, check->text);
	case QD_CHECK_SIZE:
		return check_size(run, check, subject);
	case QD_CHECK_PATTERN:
		return matches(run, check->pattern, subject->string) ||
		       fail(run, subject, "is %s, but must have the %s %s", shown(run, subject),
		            check->keyword->name, check->text);
	case QD_CHECK_UNIQUE:
		return check_unique(run, subject);
	case QD_CHECK_FIRST_ITEMS:
	case QD_CHECK_OTHER_ITEMS:
		return check_items(run, node, check, subject);
	case QD_CHECK_CONTAINS:
		return check_contains(run, node, check, subject);
	case QD_CHECK_REQUIRED:
		return check_required(run, check, subject);
	case QD_CHECK_PROPERTIES:
	case QD_CHECK_MATCHING_PROPERTIES:
	case QD_CHECK_OTHER_PROPERTIES:
	case QD_CHECK_NAMES:
		return check_members(run, node, check, subject);
	case QD_CHECK_DEPENDENTS:
		return check_dependents(run, check, subject);
	case QD_CHECK_ALL:
		return check_all(run, check, subject);
	case QD_CHECK_ANY:
	case QD_CHECK_ONE:
		return check_alternatives(run, check, subject);
	case QD_CHECK_NOT:
		return !would_pass(run, check->node, subject) ||
		       fail(run, subject, "is %s, which 'not' rules out", shown(run, subject));
	case QD_CHECK_IF:
		return check_condition(run, node, check, subject);
	default:
		return true;
	}
}

/* V2 */
static bool take_step(struct run *run)
{
	if (!run->has_ended && run->steps_left-- == 0) {
		qd_error_set(run->error, QD_RC_BAD_DATA,
		             "the schema's alternatives take too much work to try; simplify them");
		run->has_ended = true;
	}
	return !run->has_ended;
}

static bool passes(struct run *run, const struct qd_node *node, const struct subject *subject)
{
	if (!take_step(run))
		return false;
	if (node->is_false)
		return fail(run, subject, "is not allowed");
	QD_EACH (const struct qd_check, check, &node->checks)
		if ((check->keyword->types & subject->type) &&
		    (!take_step(run) || !apply(run, node, check, subject)))
			return false;
	return true;
}

int qd_json_validate(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
                     struct qd_error *error)
{
	struct qd_json_schema *json = schema->compiled;
	struct run run = { json, STEPS_AT_LEAST + STEPS_PER_BYTE * (uint64_t)body.length,
		           .error = error };
	struct subject whole = { 0 };
	int rc = qd_schema_to_utf8(schema, ccsid, &body, error);

	if (rc == 0)
		rc = qd_json_parse_plain(&json->body, body, error);
	if (rc != 0)
		return rc;
	whole.value = json->body.value;
	return part_passes(&run, qd_node_at(json, 0), &whole) && !run.has_ended ? 0 : error->reason;
}
