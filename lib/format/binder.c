/* binder.c - the SQL value of each part of a message. */
#include "format/binder.h"

#include "format/id.h"
#include "format/text.h"

void qd_binder_add(struct qd_binder *binder, enum qd_binding_source source,
                   const struct qd_field *field, struct qd_bytes property)
{
	const struct qd_binding binding = { source, field, binder->names.length };

	qd_buffer_add(&binder->bindings, &binding, sizeof(binding));
	if (source != QD_SOURCE_PROPERTY)
		return;
	qd_buffer_add_text(&binder->names, QD_USER_FOLDER);
	qd_buffer_add(&binder->names, property.data, property.length);
	qd_buffer_add_byte(&binder->names, '\0');
}

void qd_binder_free(struct qd_binder *binder)
{
	qd_converter_close(&binder->converter);
	qd_buffer_free(&binder->converted_body);
	qd_buffer_free(&binder->bindings);
	qd_buffer_free(&binder->names);
}

/* ---- Binding a message; these return SQLite's codes ---- */

static int bind_blob(sqlite3_stmt *statement, int parameter, struct qd_bytes bytes)
{
	return qd_sqlite.sqlite3_bind_blob(statement, parameter, bytes.length > 0 ? bytes.data : "",
	                                   (int)bytes.length, SQLITE_STATIC);
}

static int bind_id(sqlite3_stmt *statement, int parameter, const struct qd_id *id)
{
	char text[QD_ID_TEXT_BYTES];

	if (!qd_id_is_set(id))
		return qd_sqlite.sqlite3_bind_null(statement, parameter);
	return qd_sqlite.sqlite3_bind_text(statement, parameter, qd_id_format(id, text), -1,
	                                   SQLITE_TRANSIENT);
}

/* What is blank, or is a time or a dead letter's and was never set, is NULL. */
static int bind_field(sqlite3_stmt *statement, int parameter, const struct qd_field *field,
                      const struct qd_message *message)
{
	bool is_time = field->type == QD_FIELD_TIME_MS || field->type == QD_FIELD_TIME_NS;
	struct qd_bytes text;
	int64_t number;

	if ((field->flags & QD_FIELD_DEAD_LETTER) && message->descriptor->dead_letter.reason == 0)
		return qd_sqlite.sqlite3_bind_null(statement, parameter);
	switch (field->type) {
	case QD_FIELD_ID:
		return bind_id(statement, parameter, qd_field_place(field, message));
	case QD_FIELD_HEX:
		return bind_blob(statement, parameter, qd_field_bytes(field, message));
	case QD_FIELD_TEXT:
	case QD_FIELD_TEXT_POINTER:
		text = qd_field_bytes(field, message);
		return text.length > 0 ? qd_sqlite_bind_text(statement, parameter, text)
		                       : qd_sqlite.sqlite3_bind_null(statement, parameter);
	default:
		number = qd_field_number(field, message);
		return is_time && number == 0
		               ? qd_sqlite.sqlite3_bind_null(statement, parameter)
		               : qd_sqlite.sqlite3_bind_int64(statement, parameter, number);
	}
}

static int bind_property(sqlite3_stmt *statement, int parameter, const char *name_in_folder,
                         const struct qd_descriptor *descriptor)
{
	const struct qd_property *property =
		qd_property_find(descriptor, name_in_folder + strlen(QD_USER_FOLDER));

	if (!property)
		property = qd_property_find(descriptor, name_in_folder);
	switch (property ? property->type : QD_TYPE_NULL) {
	case QD_TYPE_NULL:
		return qd_sqlite.sqlite3_bind_null(statement, parameter);
	case QD_TYPE_STRING:
		return qd_sqlite_bind_text(statement, parameter, property->bytes);
	case QD_TYPE_BYTES:
		return bind_blob(statement, parameter, property->bytes);
	case QD_TYPE_FLOAT32:
	case QD_TYPE_FLOAT64:
		return qd_sqlite.sqlite3_bind_double(statement, parameter, property->real);
	case QD_TYPE_BOOLEAN:
		return qd_sqlite.sqlite3_bind_int64(statement, parameter, property->integer != 0);
	default:
		return qd_sqlite.sqlite3_bind_int64(statement, parameter, property->integer);
	}
}

/* In UTF-8 if it can be converted, and otherwise as it is. */
static int bind_body(struct qd_binder *binder, sqlite3_stmt *statement, int parameter,
                     const struct qd_message *message)
{
	struct qd_bytes body = message->body;
	struct qd_buffer *converted = &binder->converted_body;
	int32_t ccsid = message->descriptor->ccsid;
	struct qd_error ignored;

	qd_buffer_clear(converted);
	if (ccsid > 0 && ccsid != QD_CCSID_UTF8) {
		binder->is_unconverted = qd_convert(&binder->converter, ccsid, QD_CCSID_UTF8,
		                                    message->body, converted, &ignored) != 0;
		if (!binder->is_unconverted)
			body = qd_buffer_bytes(converted);
	}
	if (converted->failed)
		return SQLITE_NOMEM;
	return qd_sqlite_bind_text(statement, parameter, qd_text_without_mark(body));
}

static int bind_one(struct qd_binder *binder, sqlite3_stmt *statement, int parameter,
                    const struct qd_message *message)
{
	const struct qd_descriptor *descriptor = message->descriptor;
	const struct qd_binding *binding =
		&QD_ITEMS(&binder->bindings, struct qd_binding)[parameter - 1];
	int64_t backouts = message->backout_count;

	switch (binding->source) {
	case QD_SOURCE_FIELD:
		return bind_field(statement, parameter, binding->field, message);
	case QD_SOURCE_PROPERTY:
		return bind_property(statement, parameter,
		                     (const char *)binder->names.data + binding->name_offset,
		                     descriptor);
	case QD_SOURCE_BODY:
		return bind_body(binder, statement, parameter, message);
	case QD_SOURCE_BODY_BLOB:
		return bind_blob(statement, parameter, message->body);
	case QD_SOURCE_BODY_LENGTH:
		return qd_sqlite.sqlite3_bind_int64(statement, parameter,
		                                    (int64_t)message->body.length);
	case QD_SOURCE_DELIVERY_MODE:
		return qd_sqlite_bind_text(statement, parameter,
		                           qd_bytes_of(descriptor->persistence == QD_NOT_PERSISTENT
		                                               ? "NON_PERSISTENT"
		                                               : "PERSISTENT"));
	case QD_SOURCE_DELIVERY_COUNT:
		return qd_sqlite.sqlite3_bind_int64(statement, parameter, backouts + 1);
	case QD_SOURCE_REDELIVERED:
		return qd_sqlite.sqlite3_bind_int64(statement, parameter, backouts > 0);
	}
	return SQLITE_MISUSE;
}

int qd_binder_bind(struct qd_binder *binder, sqlite3_stmt *statement,
                   const struct qd_message *message)
{
	int count = (int)QD_ITEM_COUNT(&binder->bindings, struct qd_binding);
	int code = SQLITE_OK;

	binder->is_unconverted = false;
	for (int parameter = 1; code == SQLITE_OK && parameter <= count; parameter++)
		code = bind_one(binder, statement, parameter, message);
	return code;
}
