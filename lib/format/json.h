/* json.h - parse JSON through json-c, which is loaded on first use. */
#ifndef QD_FORMAT_JSON_H
#define QD_FORMAT_JSON_H

#include "base/buffer.h"
#include "base/library.h"

#include <json.h>

#define QD_JSON_DEPTH_MAX 64

#define QD_JSON_C_FUNCTIONS(X)                                                                     \
	X(json_tokener_new_ex)                                                                     \
	X(json_tokener_set_flags)                                                                  \
	X(json_tokener_reset)                                                                      \
	X(json_tokener_parse_ex)                                                                   \
	X(json_tokener_get_error)                                                                  \
	X(json_tokener_get_parse_end)                                                              \
	X(json_tokener_error_desc)                                                                 \
	X(json_tokener_free)                                                                       \
	X(json_object_put)                                                                         \
	X(json_object_get_type)                                                                    \
	X(json_object_get_object)                                                                  \
	X(json_object_object_get_ex)                                                               \
	X(json_object_array_length)                                                                \
	X(json_object_array_get_idx)                                                               \
	X(json_object_get_boolean)                                                                 \
	X(json_object_get_int64)                                                                   \
	X(json_object_get_string)                                                                  \
	X(json_object_get_string_len)                                                              \
	X(json_object_set_string_len)

/* Usable once qd_json_parse has succeeded. */
extern struct qd_json_c {
	QD_JSON_C_FUNCTIONS(QD_LIBRARY_POINTER)
} qd_json_c;

/* Walks an object's members in the order written; see lh_entry_k and lh_entry_v. */
#define QD_JSON_EACH_MEMBER(member, object)                                                        \
	for (struct lh_entry * (member) = qd_json_c.json_object_get_object(object)->head;          \
	     (member); (member) = (member)->next)

static inline bool qd_json_is(struct json_object *value, enum json_type type)
{
	return qd_json_c.json_object_get_type(value) == type;
}

/* All zeros is ready for use. */
struct qd_json_parser {
	/*
	 * json-c keeps the text of a number with a fraction, but cuts an integer to 64 bits.  This
	 * has long integers read as if .0 followed them, has members counted, and has what
	 * json-c allows beyond RFC 8259 refused, such as NaN.
	 */
	bool is_exact;
	size_t member_count; /* of all objects as written; of those with one key json-c keeps the
	                        last */

	size_t fault_line; /* after a failure; 0 if the fault is not in one place */

	struct qd_buffer rewritten;
	struct json_tokener *tokener;
	struct json_object *value; /* the last one parsed; NULL is JSON's null */
};

/* Parses one whole value of strict JSON in UTF-8, under 2 GiB, into parser->value. */
int qd_json_parse(struct qd_json_parser *parser, struct qd_bytes text, struct qd_error *error);
void qd_json_parser_free(struct qd_json_parser *parser);

#endif
