/*
 * json_schema.h - a compiled JSON Schema: nodes that hold checks, which lead to other nodes.
 *
 * json_keywords.c  which keywords there are, and what each takes
 * json_compile.c   text to nodes
 * json_operands.c  what follows each keyword
 * json_value.c     what the others need to know of a value
 * json_validate.c  whether a body passes
 * json_outline.c   its fields, for comparing versions
 */
#ifndef QD_SCHEMA_JSON_SCHEMA_H
#define QD_SCHEMA_JSON_SCHEMA_H

#include "base/each.h"
#include "format/json.h"
#include "schema/decimal.h"
#include "schema/kind.h"
#include "schema/pattern.h"

enum {
	QD_JSON_NULL = 1 << 0,
	QD_JSON_BOOLEAN = 1 << 1,
	QD_JSON_INTEGER = 1 << 2,
	QD_JSON_FRACTION = 1 << 3, /* any other number */
	QD_JSON_STRING = 1 << 4,
	QD_JSON_ARRAY = 1 << 5,
	QD_JSON_OBJECT = 1 << 6,
	QD_JSON_NUMBER = QD_JSON_INTEGER | QD_JSON_FRACTION,
	QD_JSON_ANY = (1 << 7) - 1,
};

enum qd_check_kind {
	QD_CHECK_NOTHING,
	QD_CHECK_TYPE,
	QD_CHECK_VALUES,
	QD_CHECK_BOUND,
	QD_CHECK_MULTIPLE,
	QD_CHECK_SIZE,
	QD_CHECK_PATTERN,
	QD_CHECK_UNIQUE,
	QD_CHECK_FIRST_ITEMS,
	QD_CHECK_OTHER_ITEMS,
	QD_CHECK_CONTAINS,
	QD_CHECK_REQUIRED,
	QD_CHECK_PROPERTIES,
	QD_CHECK_MATCHING_PROPERTIES,
	QD_CHECK_OTHER_PROPERTIES,
	QD_CHECK_NAMES,
	QD_CHECK_DEPENDENTS,
	QD_CHECK_ALL,
	QD_CHECK_ANY,
	QD_CHECK_ONE,
	QD_CHECK_NOT,
	QD_CHECK_IF,
	QD_CHECK_BY_SIBLING, /* then, else, minContains and maxContains */
};

enum qd_operand {
	QD_OPERAND_IGNORED,
	QD_OPERAND_ID,
	QD_OPERAND_TYPES,
	QD_OPERAND_VALUE,
	QD_OPERAND_VALUES,
	QD_OPERAND_NUMBER,
	QD_OPERAND_COUNT,
	QD_OPERAND_FLAG,
	QD_OPERAND_PATTERN,
	QD_OPERAND_FORMAT,
	QD_OPERAND_NAMES,
	QD_OPERAND_REFERENCE,
	QD_OPERAND_SCHEMA,
	QD_OPERAND_SCHEMA_LIST,
	QD_OPERAND_SCHEMA_MAP,
};

struct qd_keyword {
	char name[sizeof("additionalProperties")];
	enum qd_operand operand;
	enum qd_check_kind kind;
	unsigned types; /* values of other types pass */
	int side;       /* of a bound or a size: -1 for the least, 1 for the greatest */
};

/* NULL, with an error that says what to do, for one that is not supported. */
const struct qd_keyword *qd_keyword_find(const char *name, struct qd_error *error);

/* One of the things that a keyword lists.  Values, properties and names are sorted by name. */
struct qd_choice {
	char *name; /* first, for searches; a value is spelled by qd_json_spell */
	struct qd_node *node;
	struct qd_pattern *pattern;
};

struct qd_check {
	const struct qd_keyword *keyword;
	enum qd_check_kind
		kind;     /* the keyword's, unless its siblings or its operand say otherwise */
	const char *text; /* of a number, a pattern or a format */
	struct qd_decimal number;
	bool is_exclusive;
	uint64_t count;
	unsigned types;
	struct qd_pattern *pattern;
	struct qd_node *node;
	struct qd_buffer choices;
};

struct qd_node {
	struct json_object *source;
	struct qd_buffer place; /* as a JSON pointer */
	bool is_false;
	struct qd_buffer checks;
	int height; /* how many nodes deep it applies others to the same value; 0: not yet known */
};

/* A node's check of this kind or for this keyword, or NULL. */
struct qd_check *qd_check_of_kind(const struct qd_node *node, enum qd_check_kind kind);
struct qd_check *qd_check_named(const struct qd_node *node, const char *keyword);

const struct qd_choice *qd_choice_find(const struct qd_check *check, const char *name);

struct qd_json_schema {
	struct qd_json_parser source;
	struct qd_buffer nodes; /* of pointers; the first is the root */
	struct qd_json_parser body;
	struct qd_buffer scratch;
};

static inline struct qd_node *qd_node_at(const struct qd_json_schema *schema, size_t index)
{
	return QD_ITEMS(&schema->nodes, struct qd_node *)[index];
}

int qd_json_validate(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
                     struct qd_error *error);

/* ---- json_value.c ---- */

#define QD_INTEGER_TEXT_BYTES sizeof("-9223372036854775808")

struct qd_json_number {
	const char *text;
	struct qd_decimal value;
	char room[QD_INTEGER_TEXT_BYTES];
};

/* One of the seven types.  number is filled in if it is one. */
unsigned qd_json_type_of(struct json_object *value, struct qd_json_number *number);

/* The types that a name stands for, or 0; and the reverse, as "string or null". */
unsigned qd_json_types_named(const char *name);
const char *qd_json_types_format(unsigned types, struct qd_buffer *out);

struct qd_bytes qd_json_string(struct json_object *value);

/* Adds JSON in the one spelling that all equal values share. */
void qd_json_spell(struct json_object *value, struct qd_buffer *out);

/* Parses, and refuses an object that has one key twice, since readers differ on which counts. */
int qd_json_parse_plain(struct qd_json_parser *parser, struct qd_bytes text,
                        struct qd_error *error);

#endif
