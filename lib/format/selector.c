/* selector.c - apply a translated selector to messages, in an empty SQLite database of its own. */
#include "format/selector.h"

#include "base/os.h"
#include "format/selector_private.h"
#include "format/text.h"

#define OPERAND_COUNT 3 /* of compare and of within */

struct qd_selector {
	struct qd_selector_program program;
	sqlite3 *database;
	sqlite3_stmt *statement;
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

static int compile(const char *text, bool is_value, struct qd_selector **selector,
                   struct qd_error *error)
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
	text = qd_text_without_mark(qd_bytes_of(text)).data;
	made->program.is_value = is_value;
	rc = qd_selector_translate(text, &made->program, error);
	if (rc == 0)
		rc = prepare(made, error);
	if (rc == 0)
		*selector = made;
	else
		qd_selector_free(made);
	return rc;
}

int qd_selector_compile(const char *text, struct qd_selector **selector, struct qd_error *error)
{
	return compile(text, false, selector, error);
}

int qd_selector_compile_value(const char *text, struct qd_selector **selector,
                              struct qd_error *error)
{
	return compile(text, true, selector, error);
}

void qd_selector_free(struct qd_selector *selector)
{
	if (!selector)
		return;
	if (selector->database) {
		qd_sqlite.sqlite3_finalize(selector->statement);
		qd_sqlite.sqlite3_close_v2(selector->database);
	}
	qd_buffer_free(&selector->program.sql);
	qd_binder_free(&selector->program.binder);
	qd_os_free(selector);
}

/* ---- Applying ---- */

/* Returns SQLite's code, and leaves the statement at its row. */
static int apply(struct qd_selector *selector, const struct qd_message *message)
{
	struct qd_descriptor defaults;
	struct qd_message whole = *message;
	int code;

	if (!whole.descriptor) {
		qd_descriptor_init(&defaults);
		whole.descriptor = &defaults;
	}
	qd_sqlite.sqlite3_reset(selector->statement);
	code = qd_binder_bind(&selector->program.binder, selector->statement, &whole);
	return code != SQLITE_OK ? code : qd_sqlite.sqlite3_step(selector->statement);
}

int qd_selector_match(void *selector, const struct qd_message *message, bool *accept,
                      struct qd_error *error)
{
	int code = apply(selector, message);

	*accept = code == SQLITE_ROW;
	return code == SQLITE_NOMEM ? qd_fail_memory(error) : 0;
}

int qd_selector_evaluate(struct qd_selector *selector, const struct qd_message *message,
                         struct qd_bytes *value, struct qd_error *error)
{
	int code = apply(selector, message);
	int type = code == SQLITE_ROW ? qd_sqlite.sqlite3_column_type(selector->statement, 0)
	                              : SQLITE_NULL;

	*value = (struct qd_bytes){ "", 0 };
	if (type != SQLITE_NULL && type != SQLITE_FLOAT) {
		*value = qd_sqlite_column_bytes(selector->statement, 0);
		code = qd_sqlite.sqlite3_errcode(selector->database);
	}
	return code == SQLITE_NOMEM ? qd_fail_memory(error) : 0;
}
