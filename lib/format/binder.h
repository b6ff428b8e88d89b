/*
 * binder.h - give the parameters of an SQL statement their values from a message.
 *
 * All zeros is a binder with no parameters.
 */
#ifndef QD_FORMAT_BINDER_H
#define QD_FORMAT_BINDER_H

#include "base/sqlite.h"
#include "format/ccsid.h"
#include "format/fields.h"

/* A property's name is kept with this in front, for MQ counts "usr.size" and "size" as one. */
#define QD_USER_FOLDER "usr."

/* Where in a message a parameter's value comes from. */
enum qd_binding_source {
	QD_SOURCE_FIELD,
	QD_SOURCE_PROPERTY,
	QD_SOURCE_BODY, /* as text */
	QD_SOURCE_BODY_BLOB,
	QD_SOURCE_BODY_LENGTH,
	QD_SOURCE_DELIVERY_MODE,
	QD_SOURCE_DELIVERY_COUNT,
	QD_SOURCE_REDELIVERED,
};

struct qd_binding {
	enum qd_binding_source source;
	const struct qd_field *field;
	size_t name_offset; /* of a property's name, in the binder's names */
};

struct qd_binder {
	struct qd_buffer bindings; /* a struct qd_binding for each parameter, from ?1 */
	struct qd_buffer names;    /* each ends with a NUL */

	struct qd_converter converter;
	struct qd_buffer converted_body;
	bool is_unconverted; /* the latest body is not text in its code page, and went as it was */
};

/* Adds the next parameter.  field and property count only for the sources of those names. */
void qd_binder_add(struct qd_binder *binder, enum qd_binding_source source,
                   const struct qd_field *field, struct qd_bytes property);

static inline bool qd_binder_has_failed(const struct qd_binder *binder)
{
	return binder->bindings.failed || binder->names.failed;
}

/* Returns SQLite's code.  The message has a descriptor, and lasts while the statement runs. */
int qd_binder_bind(struct qd_binder *binder, sqlite3_stmt *statement,
                   const struct qd_message *message);

void qd_binder_free(struct qd_binder *binder);

#endif
