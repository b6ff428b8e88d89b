/*
 * schema.h - what the bodies of one version of an event's type must be like; see qschema(1).
 *
 * To send events:
 *
 *	qd_schema_find(connection, "payment.made@2", &schema, error);      registry.h
 *	qd_schema_validate(schema, body, ccsid, error);                    for each body
 *	qd_stamp(&stamper, messages, count, error);                        stamp.h
 *
 * A schema needs neither its connection nor the catalog once it is made.  It serves one thread at a
 * time.
 */
#ifndef QD_SCHEMA_SCHEMA_H
#define QD_SCHEMA_SCHEMA_H

#include "format/ccsid.h"
#include "schema/name.h"
#include "schema/texts.h"

#define QD_SCHEMA_BYTES_MAX (16 * QD_MIB)

enum qd_schema_kind {
	QD_SCHEMA_COPYBOOK,
	QD_SCHEMA_JSON,
	QD_SCHEMA_XSD,
	QD_SCHEMA_KIND_COUNT,
};

/* "copybook", "json" or "xsd". */
const char *qd_schema_kind_name(enum qd_schema_kind kind);

/* Adds the text of the XSD that another one imports or includes by this schemaLocation. */
typedef int qd_schema_importer(void *context, const char *location, struct qd_buffer *text,
                               struct qd_error *error);

/* Fill in the first members of a zeroed schema, and compile it. */
struct qd_schema {
	struct qd_schema_name name;
	enum qd_schema_kind kind;
	struct qd_buffer text;
	struct qd_buffer record; /* of a copybook: which level 01; may be empty */
	unsigned dialect;        /* of a copybook */

	struct qd_buffer warnings; /* see texts.h */
	void *compiled;
	struct qd_converter converter;
	struct qd_buffer converted;
};

/* Sets the text from a file, and the kind by how that starts or by its name's ending. */
int qd_schema_read_file(struct qd_schema *schema, const char *path, struct qd_error *error);

/* Fails with QD_RC_BAD_DATA if the text is no schema, or needs what cannot be checked here. */
int qd_schema_compile(struct qd_schema *schema, qd_schema_importer *import, void *context,
                      struct qd_error *error);

/* Fails with QD_RC_BAD_DATA, naming the schema and the first field at fault.  A ccsid of 0 is
 * UTF-8. */
int qd_schema_validate(struct qd_schema *schema, struct qd_bytes body, int32_t ccsid,
                       struct qd_error *error);

/* Leaves it zeroed. */
void qd_schema_free(struct qd_schema *schema);

#endif
