/*
 * json_compile.c - make nodes of a JSON Schema, and refuse what could not be checked.
 *
 * C1  Every keyword is checked, is only a note, or is refused; none is passed over.
 * C2  Nodes apply each other to one value only so deep, so no chain of references is endless.
 */
#include "schema/json_compiler.h"

#include "base/os.h"

#include <search.h>
#include <stdlib.h>

#define HEIGHT_MAX 32

struct qd_check *qd_check_of_kind(const struct qd_node *node, enum qd_check_kind kind)
{
	QD_EACH (struct qd_check, check, &node->checks)
		if (check->kind == kind)
			return check;
	return NULL;
}

struct qd_check *qd_check_named(const struct qd_node *node, const char *keyword)
{
	QD_EACH (struct qd_check, check, &node->checks)
		if (strcmp(check->keyword->name, keyword) == 0)
			return check;
	return NULL;
}

const struct qd_choice *qd_choice_find(const struct qd_check *check, const char *name)
{
	if (!check || check->choices.length == 0)
		return NULL;
	return bsearch((const void *)&name, check->choices.data,
	               QD_ITEM_COUNT(&check->choices, struct qd_choice), sizeof(struct qd_choice),
	               qd_compare_texts);
}

/* ---- Keywords ---- */

/* C1 */
static int compile_keyword(struct qd_json_compiler *compiler, const char *name,
                           struct json_object *operand)
{
	const struct qd_keyword *keyword = qd_keyword_find(name, compiler->error);
	struct qd_check *check;
	int rc;

	qd_buffer_clear(&compiler->place);
	qd_buffer_add_text(&compiler->place, qd_buffer_text(&compiler->node->place));
	if (!keyword || keyword->operand == QD_OPERAND_IGNORED)
		return keyword ? 0 : QD_RC_BAD_DATA;
	qd_buffer_printf(&compiler->place, "/%s", name);
	check = qd_buffer_extend(&compiler->node->checks, sizeof(*check));
	if (!check)
		return qd_fail_memory(compiler->error);
	*check = (struct qd_check){ .keyword = keyword, .kind = keyword->kind };
	rc = qd_json_read_operand(compiler, check, operand);
	if (rc == 0 && check->choices.length > 0 &&
	    (check->kind == QD_CHECK_VALUES || check->kind == QD_CHECK_PROPERTIES ||
	     check->kind == QD_CHECK_REQUIRED))
		qsort(check->choices.data, QD_ITEM_COUNT(&check->choices, struct qd_choice),
		      sizeof(struct qd_choice), qd_compare_texts);
	return rc;
}

static void apply_old_exclusion(const struct qd_node *node, const char *flag, const char *bound)
{
	const struct qd_check *exclusion = qd_check_named(node, flag);
	struct qd_check *check = qd_check_named(node, bound);

	if (check && exclusion && exclusion->kind == QD_CHECK_NOTHING)
		check->is_exclusive = exclusion->is_exclusive;
}

/* Why its siblings leave the check nothing to do, or NULL. */
static const char *why_idle(const struct qd_json_compiler *compiler, const struct qd_check *check)
{
	const struct qd_node *node = compiler->node;
	const struct qd_check *items = qd_check_named(node, "items");

	if (check->kind == QD_CHECK_NOTHING)
		return NULL;
	if (compiler->is_before_2019 && qd_check_named(node, "$ref") &&
	    check->keyword->operand != QD_OPERAND_REFERENCE)
		return "beside $ref, in the draft that $schema names";
	if (strcmp(check->keyword->name, "additionalItems") == 0 && (!items || items->node))
		return "unless items is an array";
	if (check->kind == QD_CHECK_BY_SIBLING && check->node && !qd_check_named(node, "if"))
		return "without if";
	if (check->kind == QD_CHECK_BY_SIBLING && !check->node && !qd_check_named(node, "contains"))
		return "without contains";
	return NULL;
}

static int compile_node(struct qd_json_compiler *compiler, struct qd_node *node)
{
	compiler->node = node;
	if (qd_json_is(node->source, json_type_array)) /* what a dependency requires */
		return compile_keyword(compiler, "required", node->source);
	if (qd_json_is(node->source, json_type_boolean)) {
		node->is_false = !qd_json_c.json_object_get_boolean(node->source);
		return 0;
	}
	QD_JSON_EACH_MEMBER (member, node->source) {
		int rc = compile_keyword(compiler, lh_entry_k(member), lh_entry_v(member));

		if (rc != 0)
			return rc;
	}
	apply_old_exclusion(node, "exclusiveMinimum", "minimum");
	apply_old_exclusion(node, "exclusiveMaximum", "maximum");
	QD_EACH (struct qd_check, check, &node->checks) {
		const char *why = why_idle(compiler, check);

		if (!why)
			continue;
		check->kind = QD_CHECK_NOTHING;
		QD_TEXTS_ADD(&compiler->schema->warnings, "%s: %s has no effect %s",
		             qd_buffer_text(&node->place), check->keyword->name, why);
	}
	return 0;
}

/* ---- The whole ---- */

/* C2: whether it is low enough to be applied at this depth. */
static bool measure(struct qd_node *node, int depth)
{
	int highest = 0;

	if (node->height > 0 || depth >= HEIGHT_MAX)
		return depth + QD_MAX(node->height, 1) <= HEIGHT_MAX;
	QD_EACH (struct qd_check, check, &node->checks) {
		if (check->kind < QD_CHECK_DEPENDENTS)
			continue;
		if (check->node && !measure(check->node, depth + 1))
			return false;
		highest = QD_MAX(highest, check->node ? check->node->height : 0);
		QD_EACH (struct qd_choice, choice, &check->choices) {
			if (!measure(choice->node, depth + 1))
				return false;
			highest = QD_MAX(highest, choice->node->height);
		}
	}
	node->height = highest + 1;
	return true;
}

static int compile_all(struct qd_json_compiler *compiler)
{
	const struct qd_json_schema *json = compiler->json;
	struct json_object *draft = qd_json_part(json->source.value, "$schema");
	struct qd_node *node;
	int rc;

	compiler->is_before_2019 = qd_json_is(draft, json_type_string) &&
	                           strstr(qd_json_string(draft).data, "/draft-0");
	qd_buffer_add_text(&compiler->place, "#");
	rc = qd_json_subschema(compiler, json->source.value, NULL, &node);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&json->nodes, struct qd_node *); i++)
		rc = compile_node(compiler, qd_node_at(json, i));
	if (rc == QD_RC_BAD_DATA)
		qd_error_prefix(compiler->error, "%.200s: ", qd_buffer_text(&compiler->place));
	if (rc == 0 && compiler->has_reference && compiler->has_inner_id)
		return qd_fail(compiler->error, QD_RC_BAD_DATA,
		               "$ref is not supported where an inner schema has an $id of its own; "
		               "take that out");
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&json->nodes, struct qd_node *); i++)
		if (!measure(qd_node_at(json, i), 0))
			return qd_fail(
				compiler->error, QD_RC_BAD_DATA,
				"%.200s: it refers to itself, or applies schemas to one value "
				"more than %d deep",
				qd_buffer_text(&qd_node_at(json, i)->place), HEIGHT_MAX);
	return rc;
}

static int compile(struct qd_schema *schema, qd_schema_importer *import, void *context,
                   struct qd_error *error)
{
	struct qd_json_schema *json = qd_os_allocate(sizeof(*json));
	struct qd_json_compiler compiler = { .schema = schema, .json = json, .error = error };
	int rc;

	(void)import;
	(void)context;
	schema->compiled = json;
	if (!json)
		return qd_fail_memory(error);
	rc = qd_json_parse_plain(&json->source, qd_buffer_bytes(&schema->text), error);
	if (rc == 0)
		rc = compile_all(&compiler);
	else if (json->source.fault_line > 0)
		qd_error_prefix(error, "line %zu: ", json->source.fault_line);
	tdestroy(compiler.by_source, qd_leave_alone);
	qd_buffer_free(&compiler.place);
	return rc;
}

static void free_node(struct qd_node *node)
{
	QD_EACH (struct qd_check, check, &node->checks) {
		QD_EACH (struct qd_choice, choice, &check->choices) {
			free(choice->name);
			qd_pattern_free(choice->pattern);
		}
		qd_buffer_free(&check->choices);
		qd_pattern_free(check->pattern);
	}
	qd_buffer_free(&node->checks);
	qd_buffer_free(&node->place);
	qd_os_free(node);
}

static void free_compiled(void *compiled)
{
	struct qd_json_schema *json = compiled;

	QD_EACH (struct qd_node *, node, &json->nodes)
		free_node(*node);
	qd_buffer_free(&json->nodes);
	qd_buffer_free(&json->scratch);
	qd_json_parser_free(&json->source);
	qd_json_parser_free(&json->body);
	qd_os_free(json);
}

const struct qd_kind qd_json_kind = { "json", compile, qd_json_validate, free_compiled };
