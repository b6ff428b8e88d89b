/* column.h - one value of a message, chosen by name, as text. */
#ifndef QD_FORMAT_COLUMN_H
#define QD_FORMAT_COLUMN_H

#include "base/buffer.h"
#include "format/fields.h"

enum qd_column_kind {
	QD_COLUMN_FIELD,
	QD_COLUMN_BODY,
	QD_COLUMN_LENGTH,
	QD_COLUMN_REASON_NAME,
	QD_COLUMN_PROPERTY,
};

struct qd_column {
	const char *name; /* as it was given */
	enum qd_column_kind kind;
	const struct qd_field *field; /* of QD_COLUMN_FIELD */
	const char *property;         /* of QD_COLUMN_PROPERTY */
};

/* A field's name, body, length, reason_name or properties.NAME.  name must outlive the column. */
int qd_column_parse(const char *name, struct qd_column *column, struct qd_error *error);

/* These add the value as it is, with nothing escaped, and nothing at all if there is none. */
void qd_column_add(const struct qd_column *column, const struct qd_message *message,
                   struct qd_buffer *out);
void qd_field_add(const struct qd_field *field, const struct qd_message *message,
                  struct qd_buffer *out);
void qd_property_add(const struct qd_property *property, struct qd_buffer *out);

/* False for empty text, for zeros in an id or a time, and for a dead letter's field elsewhere. */
bool qd_field_is_set(const struct qd_field *field, const struct qd_message *message);

#endif
