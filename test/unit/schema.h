/* schema.h - schemas from text, in which ' stands for " so that C needs no backslashes. */
#ifndef QD_TEST_SCHEMA_H
#define QD_TEST_SCHEMA_H

#include "check.h"

#include "schema/registry.h"

static inline struct qd_bytes with_quotes(const char *text, struct qd_buffer *out)
{
	qd_buffer_clear(out);
	for (; *text != '\0'; text++)
		qd_buffer_add_byte(out, *text == '\'' ? '"' : (uint8_t)*text);
	return qd_buffer_bytes(out);
}

/* The schema is zeroed, or was made here before. */
static inline int compile(struct qd_schema *schema, enum qd_schema_kind kind, const char *text)
{
	qd_schema_free(schema);
	CHECK_OK(qd_schema_name_parse("t@1.0.0", &schema->name, &error));
	schema->kind = kind;
	with_quotes(text, &schema->text);
	return qd_schema_compile(schema, qd_registry_import, NULL, &error);
}

#endif
