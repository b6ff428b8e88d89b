/* selector.c - apply a translated selector to messages, in an empty SQLite database of its own. */
#include "format/selector.h"

#include "base/os.h"
#include "base/sqlite.h"
#include "format/ccsid.h"
#include "format/id.h"
#include "format/selector_private.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define OPERAND_COUNT 3 /* of compare and of within */

struct qd_selector {
	struct qd_selector_program program;
	sqlite3 *database;
	sqlite3_stmt *statement;
	struct qd_converter converter;
	struct qd_buffer converted_body;
};

/* ---- Comparing as MQ does ---- */

#define OUTCOME_OF(a, b)                                                                           \
	((a) < (b) ? QD_OUTCOME_LESS : (a) > (b) ? QD_OUTCOME_GREATER : QD_OUTCOME_EQUAL)

static bool is_null(sqlite3_value *value)
{
	return qd_sqlite.sqlite3_value_type(value) == SQLITE_NULL;
}

static unsigned compare_bytes(sqlite3_value *a, sqlite3_value *b)
{
	const void *a_data = qd_sqlite.sqlite3_value_blob(a);
	const void *b_data = qd_sqlite.sqlite3_value_blob(b);
	size_t a_length = (size_t)qd_sqlite.sqlite3_value_bytes(a);
	size_t b_length = (size_t)qd_sqlite.sqlite3_value_bytes(b);
	int order = a_data && b_data ? memcmp(a_data, b_data, QD_MIN(a_length, b_length)) : 0;

	return order != 0 ? OUTCOME_OF(order, 0) : OUTCOME_OF(a_length, b_length);
}

static unsigned compare_values(sqlite3_value *a, sqlite3_value *b)
{
	int a_type = qd_sqlite.sqlite3_value_type(a);
	int b_type = qd_sqlite.sqlite3_value_type(b);

	if (a_type == SQLITE_INTEGER && b_type == SQLITE_INTEGER)
		return OUTCOME_OF(qd_sqlite.sqlite3_value_int64(a),
		                  qd_sqlite.sqlite3_value_int64(b));
	if (a_type <= SQLITE_FLOAT && b_type <= SQLITE_FLOAT)
		return OUTCOME_OF(qd_sqlite.sqlite3_value_double(a),
		                  qd_sqlite.sqlite3_value_double(b));
	return a_type == b_type ? compare_bytes(a, b) : QD_OUTCOME_UNLIKE;
}

/* A function that sets no result yields NULL. */
static void compare(sqlite3_context *context, int count, sqlite3_value **values)
{
	int64_t wanted = qd_sqlite.sqlite3_value_int64(values[count - 1]);

	if (!is_null(values[0]) && !is_null(values[1]))
		qd_sqlite.sqlite3_result_int(context,
		                             (compare_values(values[0], values[1]) & wanted) != 0);
}

static void within(sqlite3_context *context, int count, sqlite3_value **values)
{
	bool is_known = true;

	if (is_null(values[0]))
		return;
	for (int bound = 1; bound < count; bound++) {
		unsigned inside =
			QD_OUTCOME_EQUAL | (bound == 1 ? QD_OUTCOME_GREATER : QD_OUTCOME_LESS);

		if (is_null(values[bound])) {
			is_known = false;
		} else if (!(compare_values(values[0], values[bound]) & inside)) {
			qd_sqlite.sqlite3_result_int(context, false);
			return;
		}
	}
	if (is_known)
		qd_sqlite.sqlite3_result_int(context, true);
}

/* ---- Compiling ---- */

static bool define_function(sqlite3 *database, const char *name,
                            void (*function)(sqlite3_context *, int, sqlite3_value **))
{
	return qd_sqlite.sqlite3_create_function(database, name, OPERAND_COUNT, SQLITE_UTF8, NULL,
	                                         function, NULL, NULL) == SQLITE_OK;
}

static int prepare(struct qd_selector *selector, struct qd_error *error)
{
	int rc = qd_sqlite_open(":memory:", SQLITE_OPEN_READWRITE, "a selector",
	                        &selector->database, error);

	if (rc == 0)
		rc = qd_sqlite_run(selector->database, "PRAGMA case_sensitive_like = ON", error);
	if (rc != 0)
		return rc;
	if (!define_function(selector->database, "compare", compare) ||
	    !define_function(selector->database, "within", within))
		return qd_fail_memory(error);
	rc = qd_sqlite_prepare(selector->database, qd_buffer_text(&selector->program.sql),
	                       &selector->statement, error);
	if (rc != QD_RC_BAD_DATA)
		return rc;
	return qd_fail(error, QD_RC_SELECTOR_SYNTAX_ERROR, "SQLite refuses the selector: %s",
	               qd_sqlite.sqlite3_errmsg(selector->database));
}

int qd_selector_compile(const char *text, struct qd_selector **selector, struct qd_error *error)
{
	struct qd_selector *made;
	int rc;

	*selector = NULL;
	if (strnlen(text, QD_SELECTOR_MAX + 1) > QD_SELECTOR_MAX)
		return qd_fail(error, QD_RC_SELECTOR_SYNTAX_ERROR,
		               "the selector is longer than %d bytes", QD_SELECTOR_MAX);
	made = qd_os_allocate(sizeof(*made));
	if (!made)
		return qd_fail_memory(error);
	if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	rc = qd_selector_translate(text, &made->program, error);
	if (rc == 0)
		rc = prepare(made, error);
	if (rc == 0)
		*selector = made;
	else
		qd_selector_free(made);
	return rc;
}

void qd_selector_free(struct qd_selector *selector)
{
	if (!selector)
		return;
	if (selector->database) {
		qd_sqlite.sqlite3_finalize(selector->statement);
		qd_sqlite.sqlite3_close_v2(selector->database);
	}
	qd_converter_close(&selector->converter);
	qd_buffer_free(&selector->converted_body);
	qd_buffer_free(&selector->program.sql);
	qd_buffer_free(&selector->program.inputs);
	qd_buffer_free(&selector->program.names);
	qd_os_free(selector);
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
static int bind_body(struct qd_selector *selector, int parameter, const struct qd_message *message)
{
	struct qd_scanner body = qd_scanner_of(message->body.data, message->body.length);
	struct qd_buffer *converted = &selector->converted_body;
	int32_t ccsid = message->descriptor->ccsid;
	struct qd_error ignored;

	qd_buffer_clear(converted);
	if (ccsid > 0 && ccsid != QD_CCSID_UTF8 &&
	    qd_convert(&selector->converter, ccsid, QD_CCSID_UTF8, message->body, converted,
	               &ignored) == 0)
		body = qd_scanner_of(converted->data, converted->length);
	if (converted->failed)
		return SQLITE_NOMEM;
	if (body.left >= strlen(BYTE_ORDER_MARK) &&
	    memcmp(body.at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		(void)qd_scan_bytes(&body, strlen(BYTE_ORDER_MARK));
	return qd_sqlite_bind_text(selector->statement, parameter, qd_scan_bytes(&body, body.left));
}

static int bind_input(struct qd_selector *selector, int parameter,
                      const struct qd_selector_input *input, const struct qd_message *message)
{
	const struct qd_descriptor *descriptor = message->descriptor;
	sqlite3_stmt *statement = selector->statement;
	int64_t backouts = message->backout_count;

	switch (input->source) {
	case QD_SOURCE_FIELD:
		return bind_field(statement, parameter, input->field, message);
	case QD_SOURCE_PROPERTY:
		return bind_property(statement, parameter,
		                     (const char *)selector->program.names.data +
		                             input->name_offset,
		                     descriptor);
	case QD_SOURCE_BODY:
		return bind_body(selector, parameter, message);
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

int qd_selector_match(void *selector, const struct qd_message *message, bool *accept,
                      struct qd_error *error)
{
	struct qd_selector *compiled = selector;
	const struct qd_buffer *inputs = &compiled->program.inputs;
	struct qd_descriptor defaults;
	struct qd_message whole = *message;
	int code = SQLITE_OK;

	if (!whole.descriptor) {
		qd_descriptor_init(&defaults);
		whole.descriptor = &defaults;
	}
	for (size_t i = 0; code == SQLITE_OK && i < QD_ITEM_COUNT(inputs, struct qd_selector_input);
	     i++)
		code = bind_input(compiled, (int)i + 1,
		                  &QD_ITEMS(inputs, struct qd_selector_input)[i], &whole);
	if (code == SQLITE_OK)
		code = qd_sqlite.sqlite3_step(compiled->statement);
	qd_sqlite.sqlite3_reset(compiled->statement);
	*accept = code == SQLITE_ROW;
	return code == SQLITE_NOMEM ? qd_fail_memory(error) : 0;
}
