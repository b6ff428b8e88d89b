/* json_keywords.c - the keywords of JSON Schema that are understood, from draft 4 to 2020-12. */
#include "schema/json_schema.h"

#include "base/ascii.h"
#include "base/spelling.h"

#define KEYWORD(name, operand, kind, types, side)                                                  \
	{                                                                                          \
		name, QD_OPERAND_##operand, QD_CHECK_##kind, QD_JSON_##types, side                 \
	}
#define NOTE(name) KEYWORD(name, IGNORED, NOTHING, ANY, 0)

/* The first stands for every keyword that starts with x-. */
static const struct qd_keyword keywords[] = {
	NOTE("$comment"),
	NOTE("$schema"),
	NOTE("contentEncoding"),
	NOTE("contentMediaType"),
	NOTE("default"),
	NOTE("deprecated"),
	NOTE("description"),
	NOTE("example"),
	NOTE("examples"),
	NOTE("readOnly"),
	NOTE("title"),
	NOTE("writeOnly"),
	KEYWORD("$id", ID, NOTHING, ANY, 0),
	KEYWORD("id", ID, NOTHING, ANY, 0),
	KEYWORD("$defs", SCHEMA_MAP, NOTHING, ANY, 0),
	KEYWORD("definitions", SCHEMA_MAP, NOTHING, ANY, 0),
	KEYWORD("$ref", REFERENCE, ALL, ANY, 0),

	KEYWORD("type", TYPES, TYPE, ANY, 0),
	KEYWORD("const", VALUE, VALUES, ANY, 0),
	KEYWORD("enum", VALUES, VALUES, ANY, 0),

	KEYWORD("minimum", NUMBER, BOUND, NUMBER, -1),
	KEYWORD("maximum", NUMBER, BOUND, NUMBER, 1),
	KEYWORD("exclusiveMinimum", NUMBER, BOUND, NUMBER, -1),
	KEYWORD("exclusiveMaximum", NUMBER, BOUND, NUMBER, 1),
	KEYWORD("multipleOf", NUMBER, MULTIPLE, NUMBER, 0),

	KEYWORD("minLength", COUNT, SIZE, STRING, -1),
	KEYWORD("maxLength", COUNT, SIZE, STRING, 1),
	KEYWORD("pattern", PATTERN, PATTERN, STRING, 0),
	KEYWORD("format", FORMAT, PATTERN, STRING, 0),

	KEYWORD("minItems", COUNT, SIZE, ARRAY, -1),
	KEYWORD("maxItems", COUNT, SIZE, ARRAY, 1),
	KEYWORD("uniqueItems", FLAG, UNIQUE, ARRAY, 0),
	KEYWORD("prefixItems", SCHEMA_LIST, FIRST_ITEMS, ARRAY, 0),
	KEYWORD("items", SCHEMA, OTHER_ITEMS, ARRAY, 0),
	KEYWORD("additionalItems", SCHEMA, OTHER_ITEMS, ARRAY, 0),
	KEYWORD("contains", SCHEMA, CONTAINS, ARRAY, 0),
	KEYWORD("minContains", COUNT, BY_SIBLING, ARRAY, -1),
	KEYWORD("maxContains", COUNT, BY_SIBLING, ARRAY, 1),

	KEYWORD("minProperties", COUNT, SIZE, OBJECT, -1),
	KEYWORD("maxProperties", COUNT, SIZE, OBJECT, 1),
	KEYWORD("required", NAMES, REQUIRED, OBJECT, 0),
	KEYWORD("properties", SCHEMA_MAP, PROPERTIES, OBJECT, 0),
	KEYWORD("patternProperties", SCHEMA_MAP, MATCHING_PROPERTIES, OBJECT, 0),
	KEYWORD("additionalProperties", SCHEMA, OTHER_PROPERTIES, OBJECT, 0),
	KEYWORD("propertyNames", SCHEMA, NAMES, OBJECT, 0),
	KEYWORD("dependencies", SCHEMA_MAP, DEPENDENTS, OBJECT, 0),
	KEYWORD("dependentRequired", SCHEMA_MAP, DEPENDENTS, OBJECT, 0),
	KEYWORD("dependentSchemas", SCHEMA_MAP, DEPENDENTS, OBJECT, 0),

	KEYWORD("allOf", SCHEMA_LIST, ALL, ANY, 0),
	KEYWORD("anyOf", SCHEMA_LIST, ANY, ANY, 0),
	KEYWORD("oneOf", SCHEMA_LIST, ONE, ANY, 0),
	KEYWORD("not", SCHEMA, NOT, ANY, 0),
	KEYWORD("if", SCHEMA, IF, ANY, 0),
	KEYWORD("then", SCHEMA, BY_SIBLING, ANY, 0),
	KEYWORD("else", SCHEMA, BY_SIBLING, ANY, 0),
};

const struct qd_keyword *qd_keyword_find(const char *name, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(name);

	if (qd_starts_with(name, "x-"))
		return &keywords[0];
	for (size_t i = 0; i < QD_COUNT_OF(keywords); i++)
		if (strcmp(name, keywords[i].name) == 0)
			return &keywords[i];
	for (size_t i = 0; i < QD_COUNT_OF(keywords); i++)
		qd_spelling_offer(&spelling, keywords[i].name);
	qd_error_set(error, QD_RC_BAD_DATA, "the keyword '%.64s' is not supported", name);
	if (!qd_spelling_suggest(&spelling, error))
		qd_error_append(error, "; qschema(1) lists those that are, and a note may start "
		                       "with x-");
	return NULL;
}
