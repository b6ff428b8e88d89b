/*
 * two_phase.c - commit a unit of work and a database's transaction as one.
 *
 * Insert a token in the transaction, prepare the unit under it, commit the one, then the other.
 *
 * T1  The database's commit is the decision: the unit takes effect exactly if its token is there.
 * T2  The write lock is held from before the unit is prepared, so whoever holds it later knows
 *     that a token which is absent will never come.
 * T3  A token is deleted only once its unit is no longer prepared.
 */
#include "qmgr/database.h"

#include "base/os.h"
#include "qmgr/report.h"
#include "qmgr/shared.h"
#include "qmgr/unit.h"

#include <inttypes.h>

#define NOTE_VERSION 1

static void encode_note(const struct qd_database_note *note, struct qd_buffer *out)
{
	qd_buffer_add_byte(out, NOTE_VERSION);
	qd_buffer_add_le64(out, (uint64_t)note->identity);
	qd_buffer_add_le64(out, (uint64_t)note->token);
	qd_buffer_add_sized(out, qd_bytes_of(note->path));
}

bool qd_database_note_decode(struct qd_bytes bytes, struct qd_database_note *note)
{
	struct qd_scanner scanner = qd_scanner_of(bytes.data, bytes.length);
	uint8_t version = qd_scan_byte(&scanner);
	struct qd_bytes path;

	note->identity = (int64_t)qd_scan_le64(&scanner);
	note->token = (int64_t)qd_scan_le64(&scanner);
	path = qd_scan_sized(&scanner);
	if (scanner.failed || version != NOTE_VERSION || path.length >= sizeof(note->path))
		return false;
	memcpy(note->path, path.data, path.length);
	note->path[path.length] = '\0';
	return true;
}

static bool is_in_transaction(const struct qd_database *database)
{
	return !qd_sqlite.sqlite3_get_autocommit(database->handle);
}

int qd_database_begin(struct qd_database *database, struct qd_error *error)
{
	return is_in_transaction(database)
	               ? 0
	               : qd_sqlite_run(database->handle, "BEGIN IMMEDIATE", error);
}

void qd_database_roll_back(struct qd_database *database)
{
	struct qd_error ignored;

	if (is_in_transaction(database))
		(void)qd_sqlite_run(database->handle, "ROLLBACK", &ignored);
}

/* With a write-ahead log SQLite would go on writing to a file that nobody can open again. */
static int check_in_place(const struct qd_database *database, struct qd_error *error)
{
	int has_moved = 0;

	(void)qd_sqlite.sqlite3_file_control(database->handle, "main", SQLITE_FCNTL_HAS_MOVED,
	                                     &has_moved);
	if (!has_moved)
		return 0;
	return qd_fail(error, QD_RC_IO, "%.300s has been moved, replaced or deleted while in use",
	               qd_sqlite.sqlite3_db_filename(database->handle, "main"));
}

/* ---- The first phase ---- */

static int list_token(void *context, const struct qd_prepared *prepared, struct qd_error *error)
{
	struct qd_database_note note;

	if (!qd_database_note_decode(prepared->note, &note))
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "prepared unit %" PRIu64 " does not name its database",
		               prepared->id);
	qd_buffer_printf(context, ", %" PRId64, note.token);
	return 0;
}

/* T3 */
static int forget_settled(struct qd_database *database, int64_t own_token, struct qd_error *error)
{
	struct qd_buffer sql = { 0 };
	int rc;

	qd_buffer_add_text(&sql, "DELETE FROM qdeck_units WHERE qmgr = ?2 AND token NOT IN (?1");
	rc = qd_store_each_prepared(database->connection->store, list_token, &sql, error);
	qd_buffer_add_text(&sql, ")");
	if (rc == 0)
		rc = sql.failed ? qd_fail_memory(error)
		                : qd_database_query(database, qd_buffer_text(&sql), own_token, NULL,
		                                    error);
	qd_buffer_free(&sql);
	return rc;
}

static int make_note(const struct qd_database *database, struct qd_database_note *note,
                     struct qd_error *error)
{
	const char *path = qd_sqlite.sqlite3_db_filename(database->handle, "main");

	*note = (struct qd_database_note){ .identity = database->identity };
	if (!database->is_ledger)
		memcpy(note->path, path, strnlen(path, sizeof(note->path) - 1));
	if (qd_os_random(&note->token, sizeof(note->token)) < 0)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot name the unit of work");
	return 0;
}

static int prepare(struct qd_database *database, struct qd_database_note *note, uint64_t *id,
                   struct qd_error *error)
{
	struct qd_unit *unit = database->connection->units[QD_WORK_USER];
	struct qd_buffer encoded = { 0 };
	int rc = make_note(database, note, error);

	if (rc == 0) /* T2, however the transaction was begun */
		rc = qd_database_query(database, "INSERT INTO qdeck_units VALUES (?1, ?2)",
		                       note->token, NULL, error);
	if (rc == 0)
		rc = forget_settled(database, note->token, error);
	if (rc == 0)
		rc = qd_reports_put_waiting(database->connection, error);
	encode_note(note, &encoded);
	if (rc == 0)
		rc = encoded.failed ? qd_fail_memory(error)
		                    : qd_unit_prepare(unit, qd_buffer_bytes(&encoded), id, error);
	qd_buffer_free(&encoded);
	return rc;
}

/* ---- The second phase ---- */

static int leave_unsettled(struct qd_error *error)
{
	qd_error_append(error, "; the unit of work will be settled as its database says");
	error->reason = QD_RC_CONNECTION_BROKEN;
	return error->reason;
}

/* After an I/O error the commit may have reached the disk all the same, so the database is asked.
 */
static int finish(struct qd_database *database, const struct qd_database_note *note, uint64_t id,
                  struct qd_error *error)
{
	struct qd_connection *connection = database->connection;
	int rc = qd_sqlite_run(database->handle, "COMMIT", error); /* T1 */
	bool was_refused = rc == QD_RC_OBJECT_IN_USE || rc == QD_RC_BAD_DATA;
	bool committed = rc == 0;
	struct qd_error later;

	qd_database_roll_back(database);
	if (rc != 0 && !was_refused &&
	    qd_database_decide(connection, note, qd_store_patience_ms(connection->store),
	                       &committed, &later) != 0)
		return leave_unsettled(error);
	if (qd_store_resolve(connection->store, id, committed, &later) == 0)
		return committed ? 0 : rc;
	*error = later;
	return leave_unsettled(error);
}

int qd_database_commit(struct qd_database *database, struct qd_error *error)
{
	struct qd_connection *connection = database->connection;
	const struct qd_unit *unit = connection->units[QD_WORK_USER];
	struct qd_database_note note;
	struct qd_error ignored;
	uint64_t id = 0;
	int rc;

	/* SQLite rolls a transaction back by itself after some failures. */
	if (!is_in_transaction(database)) {
		rc = qd_fail(error, QD_RC_BACKED_OUT, "the database has no transaction to commit");
	} else if (check_in_place(database, error) != 0 ||
	           qd_shared_check_two_phase(connection, error) != 0) {
		rc = error->reason;
	} else if (!unit || qd_unit_is_empty(unit)) {
		rc = qd_sqlite_run(database->handle, "COMMIT", error);
		if (rc == 0)
			rc = qd_commit(connection, error);
	} else {
		rc = prepare(database, &note, &id, error);
		if (rc == 0)
			rc = finish(database, &note, id, error);
		if (rc == 0)
			qd_shared_after_two_phase(connection);
	}
	if (rc == 0) {
		qd_end_work(connection, true);
	} else {
		qd_database_roll_back(database);
		(void)qd_back_out(connection, 0, &ignored);
	}
	return qd_shared_outcome(connection, rc, error);
}
