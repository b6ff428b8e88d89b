/*
 * relay.c - move changes from a database's outbox to their targets.
 *
 * Y1  A change enters the outbox in the application's transaction, and leaves it in the two-phase
 *     commit that puts its event.  So there is one event if that transaction commits, else none.
 * Y2  The write lock is the application's too: it is taken only when there is work, and for one
 *     batch at a time.
 * Y3  A change whose binding is not installed for this database stays.  It may be another queue
 *     manager's, or the file may have been renamed.
 * Y4  A batch starts only once the one before it is settled, whoever moved that, so no event can
 *     overtake another.
 */
#include "capture/relay.h"

#include "base/clock.h"
#include "base/os.h"
#include "base/pacer.h"
#include "capture/emitter.h"
#include "capture/outbox.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "schema/texts.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define USUAL_BATCH 4096
#define POLL_MS 50
#define BLOCKED_POLL_MS 250
#define WORK_PER_REST 4
#define NUMBER_TEXT_BYTES 40

struct relaying {
	struct qd_relay *relay;
	struct qd_outbox outbox;
	struct qd_bindings bindings;
	struct qd_emitter emitter;
	int64_t schema_version; /* when the triggers were last seen to */
	size_t trigger_count;
	struct qd_buffer known; /* the bindings' names, as a list in SQL */
	struct qd_buffer answer;

	/* Of the change in hand. */
	struct qd_buffer names;
	struct qd_buffer values;
	struct qd_buffer numbers;
};

static sqlite3 *handle_of(const struct relaying *relaying)
{
	return qd_database_handle(relaying->outbox.database);
}

/* ---- One change ---- */

static const char *text_of(sqlite3_stmt *change, int column)
{
	const char *text = (const char *)qd_sqlite.sqlite3_column_text(change, column);

	return text ? text : "";
}

/* numbers has room enough already, so it does not move. */
static struct qd_datum datum_of(sqlite3_stmt *change, int column, struct qd_buffer *numbers)
{
	struct qd_json_writer json = { .out = numbers };
	struct qd_datum datum = { QD_DATUM_NUMBER, { numbers->data + numbers->length, 0 } };
	size_t start = numbers->length;
	double real;

	switch (qd_sqlite.sqlite3_column_type(change, column)) {
	case SQLITE_NULL:
		return (struct qd_datum){ 0 };
	case SQLITE_BLOB:
		return (struct qd_datum){ QD_DATUM_BYTES, qd_sqlite_column_bytes(change, column) };
	case SQLITE_INTEGER:
		qd_json_add_integer(&json, NULL, qd_sqlite.sqlite3_column_int64(change, column));
		break;
	case SQLITE_FLOAT:
		real = qd_sqlite.sqlite3_column_double(change, column);
		if (isinf(real))
			return (struct qd_datum){
				QD_DATUM_TEXT, qd_bytes_of(real < 0 ? "-Infinity" : "Infinity")
			};
		qd_json_add_real(&json, NULL, real);
		break;
	default:
		/* A database may keep its text in UTF-16, which only this call converts. */
		datum.bytes.data = text_of(change, column);
		datum.bytes.length = (size_t)qd_sqlite.sqlite3_column_bytes(change, column);
		datum.kind = qd_utf8_is_valid(datum.bytes) ? QD_DATUM_TEXT : QD_DATUM_BYTES;
		return datum;
	}
	datum.bytes.length = numbers->length - start;
	return datum;
}

static int read_rows(struct relaying *relaying, sqlite3_stmt *change,
                     struct qd_occurrence *occurrence, struct qd_error *error)
{
	struct qd_bytes names = qd_sqlite_column_bytes(change, QD_OUTBOX_NAMES);
	size_t row_count = occurrence->point == QD_POINT_TABLE_UPDATE ? 2 : 1;
	const char *name = names.data;
	const char *end = name + names.length;
	struct qd_datum *values;
	struct qd_row row;

	qd_buffer_clear(&relaying->names);
	qd_buffer_clear(&relaying->values);
	qd_buffer_clear(&relaying->numbers);
	for (; name < end && end[-1] == '\0'; name += strlen(name) + 1)
		qd_buffer_add(&relaying->names, (const void *)&name, sizeof(name));
	row.names = QD_ITEMS(&relaying->names, const char *);
	row.count = QD_ITEM_COUNT(&relaying->names, const char *);
	values = qd_buffer_extend(&relaying->values, row_count * row.count * sizeof(*values));
	if (!values || relaying->names.failed ||
	    !qd_buffer_reserve(&relaying->numbers, (row_count * row.count + 1) * NUMBER_TEXT_BYTES))
		return qd_fail_memory(error);
	for (size_t i = 0; i < row_count * row.count; i++)
		values[i] = datum_of(change, QD_OUTBOX_FIRST_VALUE + (int)i, &relaying->numbers);
	row.values = values;
	if (occurrence->point != QD_POINT_TABLE_INSERT)
		occurrence->old_row = row;
	row.values += (row_count - 1) * row.count;
	if (occurrence->point != QD_POINT_TABLE_DELETE)
		occurrence->new_row = row;
	return 0;
}

static int emit_change(struct relaying *relaying, sqlite3_stmt *change, struct qd_error *error)
{
	int64_t point = qd_sqlite.sqlite3_column_int64(change, QD_OUTBOX_POINT);
	struct qd_binding *binding =
		qd_bindings_find(&relaying->bindings, text_of(change, QD_OUTBOX_BINDING));
	struct qd_occurrence occurrence = {
		.point = (enum qd_point)point,
		.time_ms = qd_sqlite.sqlite3_column_int64(change, QD_OUTBOX_TIME),
		.component = relaying->outbox.name,
		.context = text_of(change, QD_OUTBOX_TABLE),
		.path = "",
	};
	int rc;

	if (!binding || point < QD_POINT_TABLE_INSERT || point > QD_POINT_TABLE_DELETE)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "row %s of " QD_OUTBOX " is no change; delete it",
		               text_of(change, QD_OUTBOX_ID));
	rc = read_rows(relaying, change, &occurrence, error);
	return rc != 0 ? rc : qd_emit(&relaying->emitter, binding, &occurrence, error);
}

/* ---- A batch ---- */

/* Prepares the start and the end of a statement, with a test of the binding between them (Y3). */
static int prepare_for_known(struct relaying *relaying, const char *start, const char *end,
                             sqlite3_stmt **statement, struct qd_error *error)
{
	struct qd_buffer sql = { 0 };
	int rc;

	*statement = NULL;
	qd_buffer_printf(&sql, "%s IN (%s) %s", start, qd_buffer_text(&relaying->known), end);
	rc = sql.failed ? qd_fail_memory(error)
	                : qd_sqlite_prepare(handle_of(relaying), qd_buffer_text(&sql), statement,
	                                    error);
	qd_buffer_free(&sql);
	return rc;
}

/* Runs such a statement for its first row, if any, and adds the text of that. */
static int run_for_known(struct relaying *relaying, const char *start, const char *end,
                         int64_t parameter, struct qd_buffer *answer, struct qd_error *error)
{
	sqlite3_stmt *statement;
	int rc = prepare_for_known(relaying, start, end, &statement, error);
	int code;

	if (rc != 0)
		return rc;
	(void)qd_sqlite.sqlite3_bind_int64(statement, 1, parameter);
	code = qd_sqlite.sqlite3_step(statement);
	if (code == SQLITE_ROW)
		qd_buffer_add_text(answer, text_of(statement, 0));
	else if (code != SQLITE_DONE)
		rc = qd_sqlite_fail(handle_of(relaying), error);
	qd_sqlite.sqlite3_finalize(statement);
	return rc;
}

/* Those before one that fails are good, and *last_id is the last of them. */
static int emit_changes(struct relaying *relaying, uint64_t limit, uint64_t *count,
                        int64_t *last_id, struct qd_error *error)
{
	sqlite3_stmt *change;
	int rc = prepare_for_known(relaying, "SELECT * FROM " QD_OUTBOX " WHERE binding",
	                           "ORDER BY id", &change, error);
	int code = SQLITE_DONE;

	while (rc == 0 && *count < limit && (code = qd_sqlite.sqlite3_step(change)) == SQLITE_ROW) {
		rc = emit_change(relaying, change, error);
		if (rc == 0) {
			*last_id = qd_sqlite.sqlite3_column_int64(change, QD_OUTBOX_ID);
			++*count;
		}
	}
	if (rc == 0 && code != SQLITE_ROW && code != SQLITE_DONE)
		rc = qd_sqlite_fail(handle_of(relaying), error);
	qd_sqlite.sqlite3_finalize(change);
	return rc;
}

/* Y1 */
static int move_batch(struct relaying *relaying, uint64_t limit, uint64_t *count,
                      struct qd_error *error)
{
	struct qd_database *database = relaying->outbox.database;
	struct qd_error obstacle = { 0 };
	int64_t last_id = 0;
	int rc = qd_database_take_turn(database, error); /* Y4 */

	if (rc != 0)
		return rc;
	rc = qd_database_begin(database, error);
	if (rc == 0)
		obstacle.reason = emit_changes(relaying, limit, count, &last_id, &obstacle);
	if (rc == 0 && *count > 0 && qd_reason_is_refusal(obstacle.reason)) {
		rc = run_for_known(relaying, "DELETE FROM " QD_OUTBOX " WHERE binding",
		                   "AND id <= ?1", last_id, &relaying->answer, error);
		if (rc == 0)
			rc = qd_emitter_commit(&relaying->emitter, database, error);
	}
	qd_database_roll_back(database);
	qd_emitter_back_out(&relaying->emitter, QD_EVENTS_COME_AGAIN);
	qd_database_end_turn(database);
	if (rc != 0 || obstacle.reason == 0)
		return rc;
	*error = obstacle;
	qd_error_append(error, "; the other changes wait in %s", relaying->outbox.name);
	return obstacle.reason;
}

/* The binding of the first change that is, or is not, for one that is installed; or nothing. */
static int peek(struct relaying *relaying, bool is_known, struct qd_buffer *binding,
                struct qd_error *error)
{
	int64_t exists;
	int rc = qd_outbox_ask(&relaying->outbox,
	                       "SELECT 1 FROM sqlite_master WHERE name = '" QD_OUTBOX "'", &exists,
	                       error);

	qd_buffer_clear(binding);
	if (rc != 0 || !exists)
		return rc;
	return run_for_known(relaying,
	                     is_known ? "SELECT binding FROM " QD_OUTBOX " WHERE binding"
	                              : "SELECT binding FROM " QD_OUTBOX " WHERE binding NOT",
	                     "LIMIT 1", 0, binding, error);
}

/* ---- The run ---- */

static int follow_definitions(struct relaying *relaying, struct qd_error *error)
{
	const struct qd_bindings *bindings = &relaying->bindings;
	int64_t version = 0;
	bool have_changed;
	int rc = qd_bindings_read(relaying->relay->connection, &relaying->bindings, &have_changed,
	                          error);

	if (have_changed) /* which must not be forgotten if the database is locked just now */
		relaying->schema_version = -1;
	if (rc == 0)
		rc = qd_outbox_ask(&relaying->outbox, "PRAGMA schema_version", &version, error);
	if (rc != 0 || version == relaying->schema_version)
		return rc;
	qd_buffer_clear(&relaying->known);
	for (size_t i = 0; i < qd_bindings_count(bindings); i++)
		if (qd_outbox_serves(&relaying->outbox, qd_bindings_at(bindings, i)))
			qd_buffer_printf(&relaying->known, "%s'%s'",
			                 relaying->known.length > 0 ? "," : "",
			                 qd_bindings_at(bindings, i)->name);
	if (relaying->known.failed)
		return qd_fail_memory(error);
	rc = relaying->relay->detaches ? qd_outbox_detach(&relaying->outbox, error)
	                               : qd_outbox_attach(&relaying->outbox, bindings,
	                                                  &relaying->trigger_count, error);
	relaying->schema_version = rc == 0 ? version : -1;
	return rc;
}

/* *is_idle says that there was nothing to move. */
static int take_turn(struct relaying *relaying, struct qd_pacer *pacer, bool *is_idle,
                     struct qd_error *error)
{
	uint64_t batch = relaying->relay->batch > 0 ? relaying->relay->batch : USUAL_BATCH;
	int64_t start_ns = qd_os_monotonic_ns();
	uint64_t allowance = qd_pacer_allowance(pacer, start_ns);
	uint64_t count = 0;
	int rc = follow_definitions(relaying, error);

	if (rc == 0)
		rc = peek(relaying, true, &relaying->answer, error);
	*is_idle = rc == 0 && relaying->answer.length == 0;
	if (rc != 0 || *is_idle)
		return rc;
	if (allowance == 0)
		qd_os_sleep(QD_MIN(qd_pacer_delay_ns(pacer, qd_os_monotonic_ns()),
		                   POLL_MS * QD_NS_PER_MS));
	else
		rc = move_batch(relaying, QD_MIN(batch, allowance), &count, error);
	qd_pacer_spend(pacer, count);
	/* Y2.  SQLite's waiters only poll, so they would starve behind a long backlog. */
	if (count == batch)
		qd_os_sleep((qd_os_monotonic_ns() - start_ns) / WORK_PER_REST);
	return rc;
}

static bool may_pass(int reason)
{
	return reason == QD_RC_Q_FULL || reason == QD_RC_PUT_INHIBITED ||
	       reason == QD_RC_OBJECT_IN_USE || reason == QD_RC_OUTCOME_PENDING;
}

static int keep_relaying(struct relaying *relaying, struct qd_error *error)
{
	const struct qd_relay *relay = relaying->relay;
	int64_t end = qd_deadline_after(relay->max_time_ms > 0 ? relay->max_time_ms : -1);
	int64_t patience = qd_deadline_after(relay->wait_ms);
	struct qd_pacer pacer = { .rate = relay->rate };
	bool is_blocked = false;
	int rc;

	do {
		bool is_idle;

		rc = take_turn(relaying, &pacer, &is_idle, error);
		if (rc == 0 && !is_idle) {
			patience = qd_deadline_after(relay->wait_ms);
		} else if ((rc != 0 && !may_pass(rc)) || qd_deadline_left_ms(patience) == 0) {
			return rc;
		} else {
			if (rc != 0 && !is_blocked)
				relay->note(error->text);
			qd_os_sleep((rc != 0 ? BLOCKED_POLL_MS : POLL_MS) * QD_NS_PER_MS);
		}
		is_blocked = rc != 0;
		if (relay->check_stop(error) != 0)
			return error->reason;
	} while (qd_deadline_left_ms(end) != 0);
	return rc;
}

static int bind_tables(const struct relaying *relaying, struct qd_error *error)
{
	const struct qd_relay *relay = relaying->relay;
	const struct qd_installing installing = { relay->creates, true, relay->note };
	struct qd_buffer tables = { 0 };
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < relay->table_count; i++)
		rc = qd_outbox_find_table(&relaying->outbox, relay->tables[i], &tables, error);
	for (const char *table = NULL; rc == 0 && (table = qd_texts_next(&tables, table));) {
		struct qd_binding_source source = { 0 };

		qd_binding_write_for_table(relaying->outbox.name, table, &relay->target,
		                           &source.xml);
		rc = qd_binding_install(relay->connection, &source, &installing, error);
		if (rc == 0)
			rc = qd_commit(relay->connection, error);
		qd_binding_source_free(&source);
	}
	qd_buffer_free(&tables);
	return rc;
}

static int review(struct relaying *relaying, struct qd_error *error)
{
	struct qd_relay *relay = relaying->relay;
	struct qd_buffer *stray = &relaying->answer;
	int rc = peek(relaying, false, stray, error);
	struct qd_error warning;

	relay->has_strays = stray->length > 0;
	if (relay->has_strays)
		qd_error_set(
			&warning, 0,
			"warning: changes wait in %s for the binding %.128s, which is not installed for it; install that, or use --detach and drop the table " QD_OUTBOX,
			relaying->outbox.name, qd_buffer_text(stray));
	else
		qd_error_set(&warning, 0, "warning: no enabled binding is about a table of %s",
		             relaying->outbox.name);
	if (rc == 0 && (relay->has_strays || (relaying->trigger_count == 0 && !relay->detaches)))
		relay->note(warning.text);
	return rc == 0 && relay->detaches ? qd_outbox_remove(&relaying->outbox, error) : rc;
}

int qd_relay_run(struct qd_relay *relay, struct qd_error *error)
{
	struct relaying relaying = {
		.relay = relay,
		.outbox = { .name = qd_capture_base_name(relay->path), .note = relay->note },
		.emitter = { relay->connection, relay->note, .can_wait = true },
		.schema_version = -1,
	};
	int rc;

	/* Opening would create it. */
	if (access(relay->path, F_OK) != 0)
		return qd_fail_errno(error, QD_RC_NO_SUCH_FILE, "cannot open %.200s", relay->path);
	rc = qd_database_open(relay->connection, relay->path, &relaying.outbox.database, error);
	if (rc == 0)
		rc = bind_tables(&relaying, error);
	if (rc == 0)
		rc = keep_relaying(&relaying, error);
	if (rc == 0)
		rc = review(&relaying, error);
	qd_emitter_finish(&relaying.emitter);
	relay->totals = relaying.emitter.totals;
	qd_database_close(relaying.outbox.database);
	qd_bindings_free(&relaying.bindings);
	qd_buffer_free(&relaying.known);
	qd_buffer_free(&relaying.answer);
	qd_buffer_free(&relaying.names);
	qd_buffer_free(&relaying.values);
	qd_buffer_free(&relaying.numbers);
	return rc;
}
