/*
 * json_operands.c - read what follows a keyword into its check, and list the schemas that it holds.
 *
 * O1  Nothing is fetched: a reference leads to a place in the same text.
 */
#include "schema/json_compiler.h"

#include "base/ascii.h"
#include "base/os.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

#define NODES_MAX 200000
#define COUNT_DIGITS_MAX 18

static int refuse(const struct qd_json_compiler *compiler, const char *wanted)
{
	return qd_fail(compiler->error, QD_RC_BAD_DATA, "it must be %s", wanted);
}

/* ---- Nodes ---- */

static int compare_sources(const void *a, const void *b)
{
	uintptr_t first = (uintptr_t)((const struct qd_node *)a)->source;
	uintptr_t second = (uintptr_t)((const struct qd_node *)b)->source;

	return (first > second) - (first < second);
}

/* Finds the node, or lists a new one to be compiled later.  step may be NULL. */
static int node_of(struct qd_json_compiler *compiler, struct json_object *source, const char *place,
                   const char *step, struct qd_node **node)
{
	const struct qd_node key = { .source = source };
	struct qd_node **found = tfind(&key, &compiler->by_source, compare_sources);
	struct qd_buffer *nodes = &compiler->json->nodes;

	if (found) {
		*node = *found;
		return 0;
	}
	if (QD_ITEM_COUNT(nodes, struct qd_node *) == NODES_MAX)
		return qd_fail(compiler->error, QD_RC_BAD_DATA, "there are over %d schemas in all",
		               NODES_MAX);
	*node = qd_buffer_reserve(nodes, sizeof(void *)) ? qd_os_allocate(sizeof(**node)) : NULL;
	if (!*node)
		return qd_fail_memory(compiler->error);
	qd_buffer_add(nodes, (const void *)node, sizeof(void *));
	(*node)->source = source;
	qd_buffer_printf(&(*node)->place, "%.300s%s%.100s", place, step ? "/" : "",
	                 step ? step : "");
	if (!tsearch(*node, &compiler->by_source, compare_sources))
		return qd_fail_memory(compiler->error);
	return 0;
}

int qd_json_subschema(struct qd_json_compiler *compiler, struct json_object *source,
                      const char *step, struct qd_node **node)
{
	if (qd_json_is(source, json_type_object) || qd_json_is(source, json_type_boolean))
		return node_of(compiler, source, qd_buffer_text(&compiler->place), step, node);
	if (step)
		qd_buffer_printf(&compiler->place, "/%s", step);
	return refuse(compiler, "a schema: an object, true or false");
}

/* The choice stays where it is until the next is added. */
static int add_choice(struct qd_json_compiler *compiler, struct qd_check *check, const char *name,
                      struct qd_choice **choice)
{
	*choice = qd_buffer_extend(&check->choices, sizeof(**choice));
	if (*choice)
		**choice = (struct qd_choice){ .name = strdup(name) };
	return *choice && (*choice)->name ? 0 : qd_fail_memory(compiler->error);
}

/* ---- Operands ---- */

typedef int operand_reader(struct qd_json_compiler *compiler, struct qd_check *check,
                           struct json_object *operand);

static int read_each(struct qd_json_compiler *compiler, struct qd_check *check,
                     struct json_object *list, operand_reader *read)
{
	int rc = qd_json_is(list, json_type_array) ? 0 : refuse(compiler, "an array");

	for (size_t i = 0; rc == 0 && i < qd_json_c.json_object_array_length(list); i++)
		rc = read(compiler, check, qd_json_c.json_object_array_get_idx(list, i));
	return rc;
}

static int read_text(struct qd_json_compiler *compiler, struct qd_check *check,
                     struct json_object *operand)
{
	if (!qd_json_is(operand, json_type_string))
		return refuse(compiler, "a string");
	check->text = qd_json_string(operand).data;
	if (strlen(check->text) != qd_json_string(operand).length)
		return refuse(compiler, "free of \\u0000");
	return 0;
}

static int read_id(struct qd_json_compiler *compiler, struct qd_check *check,
                   struct json_object *operand)
{
	int rc = read_text(compiler, check, operand);

	if (rc == 0 && compiler->node != qd_node_at(compiler->json, 0) && check->text[0] != '#')
		compiler->has_inner_id = true;
	return rc;
}

static int read_type(struct qd_json_compiler *compiler, struct qd_check *check,
                     struct json_object *operand)
{
	unsigned types = qd_json_is(operand, json_type_string)
	                         ? qd_json_types_named(qd_json_string(operand).data)
	                         : 0;

	check->types |= types;
	return types != 0 ? 0
	                  : refuse(compiler, "object, array, string, number, integer, boolean or "
	                                     "null, or an array of those");
}

static int read_value(struct qd_json_compiler *compiler, struct qd_check *check,
                      struct json_object *operand)
{
	struct qd_buffer *spelling = &compiler->json->scratch;
	struct qd_choice *choice;
	int rc;

	qd_buffer_clear(spelling);
	qd_json_spell(operand, spelling);
	rc = add_choice(compiler, check, qd_buffer_text(spelling), &choice);
	return spelling->failed ? qd_fail_memory(compiler->error) : rc;
}

static int read_name(struct qd_json_compiler *compiler, struct qd_check *check,
                     struct json_object *operand)
{
	struct qd_choice *choice;

	if (read_text(compiler, check, operand) != 0)
		return refuse(compiler, "an array of names");
	return add_choice(compiler, check, check->text, &choice);
}

static int read_flag(struct qd_json_compiler *compiler, struct qd_check *check,
                     struct json_object *operand)
{
	if (!qd_json_is(operand, json_type_boolean))
		return refuse(compiler, "true or false");
	if (!qd_json_c.json_object_get_boolean(operand))
		check->kind = QD_CHECK_NOTHING;
	return 0;
}

static int read_number(struct qd_json_compiler *compiler, struct qd_check *check,
                       struct json_object *operand)
{
	check->is_exclusive = qd_starts_with(check->keyword->name, "exclusive");
	if (check->is_exclusive && qd_json_is(operand, json_type_boolean)) { /* draft 4 */
		check->kind = QD_CHECK_NOTHING;
		check->is_exclusive = qd_json_c.json_object_get_boolean(operand);
		return 0;
	}
	if (!qd_json_is(operand, json_type_int) && !qd_json_is(operand, json_type_double))
		return refuse(compiler, "a number");
	check->text = qd_json_c.json_object_get_string(operand);
	if (!check->text || !qd_decimal_parse(check->text, &check->number))
		return qd_fail_memory(compiler->error);
	if (check->kind == QD_CHECK_MULTIPLE &&
	    (check->number.is_negative || check->number.count == 0 ||
	     check->number.count > QD_DIVISOR_DIGITS_MAX))
		return qd_fail(compiler->error, QD_RC_BAD_DATA,
		               "it must be above 0, with at most %d significant digits",
		               QD_DIVISOR_DIGITS_MAX);
	return 0;
}

static int read_count(struct qd_json_compiler *compiler, struct qd_check *check,
                      struct json_object *operand)
{
	struct qd_buffer *digits = &compiler->json->scratch;
	const struct qd_decimal *number = &check->number;

	if (read_number(compiler, check, operand) != 0 || number->is_negative ||
	    !qd_decimal_is_whole(number) || number->exponent > COUNT_DIGITS_MAX)
		return refuse(compiler, "a count: a whole number from 0, of up to 18 digits");
	qd_buffer_clear(digits);
	qd_decimal_format(number, digits);
	check->count = strtoull(qd_buffer_text(digits), NULL, 10);
	return digits->failed ? qd_fail_memory(compiler->error) : 0;
}

static int read_pattern(struct qd_json_compiler *compiler, struct qd_check *check,
                        struct json_object *operand)
{
	if (!qd_json_is(operand, json_type_string))
		return refuse(compiler, "a string");
	check->text = qd_json_string(operand).data;
	return qd_pattern_compile(qd_json_string(operand), &check->pattern, compiler->error);
}

static int read_format(struct qd_json_compiler *compiler, struct qd_check *check,
                       struct json_object *operand)
{
	int rc = read_text(compiler, check, operand);

	if (rc == 0)
		rc = qd_pattern_of_format(check->text, &check->pattern, compiler->error);
	if (rc == 0 && !check->pattern) {
		check->kind = QD_CHECK_NOTHING;
		QD_TEXTS_ADD(&compiler->schema->warnings,
		             "%s: the format '%.64s' is not known, and has no effect",
		             qd_buffer_text(&compiler->place), check->text);
	}
	return rc;
}

/* Takes the next step of a JSON pointer that is part of a URI, and returns where that ends. */
static const char *take_step(const char *at, struct qd_buffer *step)
{
	qd_buffer_clear(step);
	for (at++; *at != '\0' && *at != '/'; at++) {
		if (at[0] == '%' && isxdigit((unsigned char)at[1]) &&
		    isxdigit((unsigned char)at[2])) {
			qd_buffer_add_byte(step,
			                   (uint8_t)strtoul((char[]){ at[1], at[2], 0 }, NULL, 16));
			at += 2;
		} else if (at[0] == '~' && (at[1] == '0' || at[1] == '1')) {
			qd_buffer_add_byte(step, *++at == '0' ? '~' : '/');
		} else {
			qd_buffer_add_byte(step, (uint8_t)*at);
		}
	}
	return at;
}

struct json_object *qd_json_part(struct json_object *whole, const char *step)
{
	struct json_object *part = NULL;

	if (qd_json_is(whole, json_type_object))
		qd_json_c.json_object_object_get_ex(whole, step, &part);
	else if (qd_json_is(whole, json_type_array) && step[0] != '\0' &&
	         step[qd_leading_digits(step)] == '\0')
		part = qd_json_c.json_object_array_get_idx(whole, strtoull(step, NULL, 10));
	return part;
}

/* O1 */
static int read_reference(struct qd_json_compiler *compiler, struct qd_check *check,
                          struct json_object *operand)
{
	struct json_object *target = compiler->json->source.value;
	struct qd_buffer *step = &compiler->json->scratch;
	struct qd_choice *choice;
	int rc = read_text(compiler, check, operand);

	if (rc != 0)
		return rc;
	if (check->text[0] != '#' || (check->text[1] != '\0' && check->text[1] != '/'))
		return qd_fail(
			compiler->error, QD_RC_BAD_DATA,
			"'%.100s' is not supported; copy that schema into $defs, and refer to "
			"it as #/$defs/NAME",
			check->text);
	for (const char *at = check->text + 1; *at != '\0';) {
		at = take_step(at, step);
		target = qd_json_part(target, qd_buffer_text(step));
	}
	if (!qd_json_is(target, json_type_object) && !qd_json_is(target, json_type_boolean))
		return qd_fail(compiler->error, QD_RC_BAD_DATA, "there is no schema at %.100s",
		               check->text);
	compiler->has_reference = true;
	rc = add_choice(compiler, check, "", &choice);
	return rc != 0 ? rc : node_of(compiler, target, check->text, NULL, &choice->node);
}

static int read_listed_schema(struct qd_json_compiler *compiler, struct qd_check *check,
                              struct json_object *operand)
{
	struct qd_buffer *index = &compiler->json->scratch;
	struct qd_choice *choice;
	int rc;

	qd_buffer_clear(index);
	qd_buffer_printf(index, "%zu", QD_ITEM_COUNT(&check->choices, struct qd_choice));
	rc = add_choice(compiler, check, qd_buffer_text(index), &choice);
	return rc != 0 ? rc : qd_json_subschema(compiler, operand, choice->name, &choice->node);
}

static int read_schema(struct qd_json_compiler *compiler, struct qd_check *check,
                       struct json_object *operand)
{
	if (strcmp(check->keyword->name, "items") != 0 || !qd_json_is(operand, json_type_array))
		return qd_json_subschema(compiler, operand, NULL, &check->node);
	check->kind = QD_CHECK_FIRST_ITEMS; /* as prefixItems was spelled before 2020 */
	return read_each(compiler, check, operand, read_listed_schema);
}

static int read_schema_map(struct qd_json_compiler *compiler, struct qd_check *check,
                           struct json_object *operand)
{
	if (!qd_json_is(operand, json_type_object))
		return refuse(compiler, "an object");
	QD_JSON_EACH_MEMBER (member, operand) {
		struct json_object *value = lh_entry_v(member);
		struct qd_choice *choice;
		int rc = add_choice(compiler, check, lh_entry_k(member), &choice);

		if (rc == 0 && check->kind == QD_CHECK_MATCHING_PROPERTIES)
			rc = qd_pattern_compile(qd_bytes_of(choice->name), &choice->pattern,
			                        compiler->error);
		if (rc == 0 && check->kind == QD_CHECK_DEPENDENTS &&
		    qd_json_is(value, json_type_array))
			rc = node_of(compiler, value, qd_buffer_text(&compiler->place),
			             choice->name, &choice->node);
		else if (rc == 0)
			rc = qd_json_subschema(compiler, value, choice->name, &choice->node);
		if (rc != 0)
			return rc;
	}
	return 0;
}

int qd_json_read_operand(struct qd_json_compiler *compiler, struct qd_check *check,
                         struct json_object *operand)
{
	static operand_reader *const readers[] = {
		[QD_OPERAND_ID] = read_id,
		[QD_OPERAND_TYPES] = read_type,
		[QD_OPERAND_VALUE] = read_value,
		[QD_OPERAND_VALUES] = read_value,
		[QD_OPERAND_NUMBER] = read_number,
		[QD_OPERAND_COUNT] = read_count,
		[QD_OPERAND_FLAG] = read_flag,
		[QD_OPERAND_PATTERN] = read_pattern,
		[QD_OPERAND_FORMAT] = read_format,
		[QD_OPERAND_NAMES] = read_name,
		[QD_OPERAND_REFERENCE] = read_reference,
		[QD_OPERAND_SCHEMA] = read_schema,
		[QD_OPERAND_SCHEMA_LIST] = read_listed_schema,
		[QD_OPERAND_SCHEMA_MAP] = read_schema_map,
	};
	enum qd_operand kind = check->keyword->operand;
	bool is_array = qd_json_is(operand, json_type_array);

	if (kind == QD_OPERAND_NAMES)
		return read_each(compiler, check, operand, read_name);
	if (kind != QD_OPERAND_VALUES && kind != QD_OPERAND_SCHEMA_LIST &&
	    !(kind == QD_OPERAND_TYPES && is_array))
		return readers[kind](compiler, check, operand);
	if (is_array && qd_json_c.json_object_array_length(operand) == 0)
		return refuse(compiler, "an array that is not empty");
	return read_each(compiler, check, operand, readers[kind]);
}
