/*
 * query.c - turn rows into messages.
 *
 * Q1  A row that JSON cannot carry exactly fails the whole query.
 * Q2  Rows arrive in the order of their transactions.
 */
#include "sql/query.h"

#include "format/descriptor.h"
#include "format/escape.h"
#include "format/json_writer.h"

#include <inttypes.h>

#define BATCH_BYTES (256 * QD_KIB)
#define STEPS_PER_CHECK 100000 /* of SQLite's machine */

struct putting {
	struct qd_query *query;
	struct qd_descriptor descriptor;
	const sqlite3_stmt *checked; /* the statement whose columns are known to be usable */
	struct qd_buffer bodies;
	struct qd_buffer messages; /* with the lengths of the bodies, which may still move */
};

static int put_pending(struct putting *putting, struct qd_error *error)
{
	struct qd_message *messages = QD_ITEMS(&putting->messages, struct qd_message);
	size_t count = QD_ITEM_COUNT(&putting->messages, struct qd_message);
	const uint8_t *body = putting->bodies.data;
	int rc;

	if (count == 0)
		return 0;
	for (size_t i = 0; i < count; i++) {
		messages[i].body.data = body;
		body += messages[i].body.length;
	}
	rc = qd_put_batch(putting->query->queue, messages, count, NULL, error);
	qd_buffer_clear(&putting->bodies);
	qd_buffer_clear(&putting->messages);
	return rc;
}

/* Q1 */
static int check_names(sqlite3_stmt *row, struct qd_error *error)
{
	for (int column = 0; column < qd_sqlite.sqlite3_column_count(row); column++) {
		const char *name = qd_sqlite.sqlite3_column_name(row, column);

		if (!name)
			return qd_fail_memory(error);
		for (int earlier = 0; earlier < column; earlier++)
			if (strcmp(name, qd_sqlite.sqlite3_column_name(row, earlier)) == 0)
				return qd_fail(error, QD_RC_BAD_DATA,
				               "two columns are called %.64s; rename one with AS",
				               name);
	}
	return 0;
}

static int add_column(struct qd_json_writer *json, sqlite3_stmt *row, int column,
                      struct qd_error *error)
{
	const char *name = qd_sqlite.sqlite3_column_name(row, column);
	struct qd_bytes text;

	switch (qd_sqlite.sqlite3_column_type(row, column)) {
	case SQLITE_INTEGER:
		qd_json_add_integer(json, name, qd_sqlite.sqlite3_column_int64(row, column));
		return 0;
	case SQLITE_FLOAT:
		qd_json_add_real(json, name, qd_sqlite.sqlite3_column_double(row, column));
		return 0;
	case SQLITE_BLOB:
		qd_json_add_base64(json, name, qd_sqlite_column_bytes(row, column));
		return 0;
	case SQLITE_NULL:
		qd_json_add_null(json, name);
		return 0;
	default:
		/* A database may keep its text in UTF-16, which only this call converts. */
		if (!qd_sqlite.sqlite3_column_text(row, column))
			return qd_fail_memory(error);
		text = qd_sqlite_column_bytes(row, column);
	}
	if (!qd_utf8_is_valid(text)) /* Q1 */
		return qd_fail(error, QD_RC_BAD_DATA, "%.64s is not UTF-8; CAST it AS BLOB", name);
	qd_json_add_string(json, name, text);
	return 0;
}

static int add_row(void *context, sqlite3_stmt *row, struct qd_error *error)
{
	struct putting *putting = context;
	struct qd_json_writer json = { .out = &putting->bodies };
	struct qd_message message = { .descriptor = &putting->descriptor };
	size_t start = putting->bodies.length;
	int rc = putting->checked == row ? 0 : check_names(row, error);

	putting->checked = row;
	putting->query->count++;
	qd_json_begin_object(&json, NULL);
	for (int column = 0; rc == 0 && column < qd_sqlite.sqlite3_column_count(row); column++)
		rc = add_column(&json, row, column, error);
	qd_json_end_object(&json);
	if (rc != 0) {
		qd_error_prefix(error, "row %" PRIu64 ": ", putting->query->count);
		return rc;
	}
	message.body.length = putting->bodies.length - start;
	qd_buffer_add(&putting->messages, &message, sizeof(message));
	if (putting->bodies.failed || putting->messages.failed)
		return qd_fail_memory(error);
	if (putting->bodies.length + putting->messages.length < BATCH_BYTES)
		return 0;
	return put_pending(putting, error);
}

static int must_stop(void *context)
{
	const struct qd_query *query = context;
	struct qd_error ignored;

	return query->check_stop(&ignored) != 0;
}

/* A query may work for long before it has a row. */
static int run(struct putting *putting, struct qd_error *error)
{
	struct qd_query *query = putting->query;
	sqlite3 *database = query->script->database;
	int rc;

	qd_sqlite.sqlite3_progress_handler(database, STEPS_PER_CHECK, must_stop, query);
	rc = qd_script_run(query->script, NULL, add_row, putting, error);
	qd_sqlite.sqlite3_progress_handler(database, 0, NULL, NULL);
	return query->check_stop(error) != 0 ? error->reason : rc;
}

static int put_and_commit(struct qd_query *query, struct qd_error *error)
{
	struct putting putting = { .query = query };
	int rc = qd_database_begin(query->database, error);

	qd_descriptor_init(&putting.descriptor);
	memcpy(putting.descriptor.format, QD_TEXT_FORMAT, sizeof(QD_TEXT_FORMAT));
	putting.descriptor.ccsid = QD_CCSID_UTF8;
	if (rc == 0)
		rc = run(&putting, error);
	if (rc == 0)
		rc = put_pending(&putting, error);
	if (rc == 0)
		rc = qd_database_commit(query->database, error);
	qd_database_roll_back(query->database);
	qd_buffer_free(&putting.bodies);
	qd_buffer_free(&putting.messages);
	return rc;
}

int qd_query_put_rows(struct qd_query *query, struct qd_error *error)
{
	int rc = qd_database_take_turn(query->database, error); /* Q2 */

	if (rc != 0)
		return rc;
	rc = put_and_commit(query, error);
	qd_database_end_turn(query->database);
	return rc;
}
