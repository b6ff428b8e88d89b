/* json_compiler.h - what json_compile.c needs of json_operands.c. */
#ifndef QD_SCHEMA_JSON_COMPILER_H
#define QD_SCHEMA_JSON_COMPILER_H

#include "schema/json_schema.h"

struct qd_json_compiler {
	struct qd_schema *schema;
	struct qd_json_schema *json;
	void *by_source;     /* a tree of the nodes */
	bool is_before_2019; /* the siblings of $ref do not count */
	bool has_reference;
	bool has_inner_id;

	/* The keyword in hand. */
	struct qd_node *node;
	struct qd_buffer place;
	struct qd_error *error;
};

/* Finds a schema's node, or lists a new one to be compiled later.  step may be NULL. */
int qd_json_subschema(struct qd_json_compiler *compiler, struct json_object *source,
                      const char *step, struct qd_node **node);

/* Fills in a check that has only its keyword and its kind. */
int qd_json_read_operand(struct qd_json_compiler *compiler, struct qd_check *check,
                         struct json_object *operand);

/* The member or the item that one step of a JSON pointer leads to, or NULL. */
struct json_object *qd_json_part(struct json_object *whole, const char *step);

#endif
