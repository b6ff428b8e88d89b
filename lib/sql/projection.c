/*
 * projection.c - apply a queue's history to a database, in order and with nothing left out.
 *
 * P1  The position commits in the transaction that has the events before it.
 * P2  Only the selection and the sieve pass over an event: a gap in the history, or an event that
 *     is refused, ends the run.
 * P3  As of a time means up to the first event that was committed after it, so that a clock which
 *     was set back leaves no hole.
 */
#include "sql/projection.h"

#include "base/clock.h"
#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define NOTE_BYTES 512
#define REVIEW_MS 500
#define POSITION "seq, applied, time_ms"

/* The columns of what is read here. */
enum {
	SEQ,
	APPLIED,
	TIME_MS,
	POSITION_COLUMNS,
	ID = POSITION_COLUMNS,
	QUEUE_ID,
	ALL_COLUMNS,
};

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS qdeck_projections (id INTEGER PRIMARY KEY AUTOINCREMENT,"
	" name TEXT NOT NULL UNIQUE, queue TEXT, queue_id INTEGER, shape TEXT,"
	" seq INTEGER DEFAULT 0, applied INTEGER DEFAULT 0, time_ms INTEGER DEFAULT 0);"
	"CREATE TABLE IF NOT EXISTS qdeck_snapshots (projection INTEGER, seq INTEGER,"
	" applied INTEGER, time_ms INTEGER, PRIMARY KEY (projection, seq))";

static struct qd_sql begin(const struct qd_projection *projection, struct qd_error *error)
{
	return (struct qd_sql){ projection->script->database, error,
		                qd_database_begin(projection->database, error) };
}

static struct qd_projection_position position_of(const int64_t row[POSITION_COLUMNS])
{
	return (struct qd_projection_position){ row[SEQ], row[APPLIED], row[TIME_MS] };
}

/* ---- Starting ---- */

static int take_lock(const struct qd_projection *projection, struct qd_error *error)
{
	const char *path = qd_sqlite.sqlite3_db_filename(projection->script->database, "main");
	struct qd_buffer name = { 0 };
	const char *text;
	int rc;

	qd_buffer_printf(&name, "projection/%s %s", path, projection->name);
	text = qd_buffer_text(&name);
	rc = name.failed ? qd_fail_memory(error) : qd_lock(projection->connection, text, 0, error);
	qd_buffer_free(&name);
	if (rc == QD_RC_OBJECT_IN_USE)
		qd_error_set(error, rc, "another run is building the projection %s",
		             projection->name);
	return rc;
}

static void warn_of_history(const struct qd_projection *projection)
{
	const char *queue = qd_queue_name(projection->queue);
	char text[NOTE_BYTES];
	struct qd_error ignored;
	struct qd_object object;
	const char *keyword = "HISTORY";
	const char *wanted = "FOREVER";

	if (qd_object_read(projection->connection, QD_OBJECT_QLOCAL, queue, 0, &object, &ignored) !=
	    0)
		return;
	if (strcmp(qd_object_value(&object, keyword), wanted) == 0) {
		keyword = "HISTSIZE";
		wanted = "NOLIMIT";
	}
	if (strcmp(qd_object_value(&object, keyword), wanted) != 0) {
		(void)snprintf(
			text, sizeof(text),
			"%s has %s(%s), so events that %s needs may be dropped; %s(%s) keeps them",
			queue, keyword, qd_object_value(&object, keyword), projection->name,
			keyword, wanted);
		projection->note(text);
	}
	qd_object_free(&object);
}

static void drop_snapshots(struct qd_projection *projection, struct qd_sql *sql)
{
	qd_model_drop_snapshots(&projection->model, sql);
	qd_sql_do(sql, "DELETE FROM qdeck_snapshots WHERE projection = %lld", projection->model.id);
}

/* *queue_id is that of the queue that it was built from, or 0. */
static void enrol(struct qd_projection *projection, struct qd_sql *sql, int64_t *queue_id)
{
	int64_t row[ALL_COLUMNS] = { 0 };

	qd_sql_do(sql,
	          "%s; INSERT INTO qdeck_projections (name) SELECT %Q"
	          " WHERE %Q NOT IN (SELECT name FROM qdeck_projections)",
	          schema, projection->name, projection->name);
	(void)qd_sql_numbers(sql, row, ALL_COLUMNS,
	                     "SELECT " POSITION
	                     ", id, queue_id FROM qdeck_projections WHERE name = %Q",
	                     projection->name);
	projection->committed = position_of(row);
	*queue_id = row[QUEUE_ID];
	projection->sieve = (struct qd_sieve){ projection->rules, projection->script,
		                               projection->name, .note = projection->note };
	qd_sieve_open(&projection->sieve, sql, row[ID], projection->rebuilds || row[SEQ] == 0);
	qd_model_open(&projection->model, sql, row[ID], projection->script);
	if (projection->snapshot_every > 0)
		qd_model_check_copyable(&projection->model, sql);
	if (projection->rebuilds ||
	    qd_sql_numbers(sql, NULL, 0,
	                   "SELECT 1 FROM qdeck_projections WHERE id = %lld AND shape <> %Q",
	                   projection->model.id, qd_buffer_text(&projection->model.shape)))
		drop_snapshots(projection, sql);
}

/* Where it is, unless that is too far or a snapshot is nearer. */
static struct qd_projection_position choose_start(const struct qd_projection *projection,
                                                  struct qd_sql *sql)
{
	int64_t nearest[POSITION_COLUMNS] = { 0 };

	if (projection->rebuilds)
		return position_of(nearest);
	if (projection->as_of_ms == 0)
		return projection->committed;
	(void)qd_sql_numbers(sql, nearest, POSITION_COLUMNS,
	                     "SELECT " POSITION " FROM qdeck_snapshots WHERE projection = %lld"
	                     " AND time_ms <= %lld ORDER BY seq DESC",
	                     projection->model.id, (long long)projection->as_of_ms);
	if (projection->committed.time_ms <= projection->as_of_ms &&
	    projection->committed.seq >= nearest[SEQ])
		return projection->committed;
	return position_of(nearest);
}

/* P2 */
static int start_replay(struct qd_projection *projection, int64_t queue_id, struct qd_error *error)
{
	struct qd_replay *replay = &projection->replay;
	const char *queue = qd_queue_name(projection->queue);
	struct qd_queue_status status;
	int rc = qd_inquire(projection->queue, &status, error);

	replay->window.from_seq = (uint64_t)projection->start.seq + 1;
	replay->allows_partial = true; /* for the error below, which says more */
	if (rc == 0)
		rc = qd_replay_start(replay, projection->queue, projection->follows, error);
	if (rc != 0)
		return rc;
	if (!projection->rebuilds && queue_id != 0 &&
	    (replay->extent.queue_id != (uint64_t)queue_id ||
	     status.enqueued < (uint64_t)projection->committed.seq))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s was built from other events than %s has had; give --rebuild",
		               projection->name, queue);
	if (replay->extent.is_partial)
		return qd_fail(error, QD_RC_HISTORY_GONE,
		               "%s needs the events from seq %" PRIu64
		               ", but HISTORY has kept those of %s only from seq %" PRIu64,
		               projection->name, replay->window.from_seq, queue,
		               replay->extent.whole_from_seq);
	return 0;
}

int qd_projection_start(struct qd_projection *projection, struct qd_error *error)
{
	int64_t queue_id = 0;
	struct qd_sql sql;
	int rc = take_lock(projection, error);

	if (rc != 0)
		return rc;
	warn_of_history(projection);
	sql = begin(projection, error);
	enrol(projection, &sql, &queue_id);
	projection->start = choose_start(projection, &sql);
	projection->position = projection->start;
	if (sql.rc == 0)
		sql.rc = start_replay(projection, queue_id, error);
	if (projection->rebuilds || projection->start.seq != projection->committed.seq)
		qd_model_restore(&projection->model, &sql, projection->start.seq);
	qd_sql_do(&sql,
	          "UPDATE qdeck_projections SET queue = %Q, queue_id = %lld, shape = %Q"
	          " WHERE id = %lld",
	          qd_queue_name(projection->queue), (long long)projection->replay.extent.queue_id,
	          qd_buffer_text(&projection->model.shape), projection->model.id);
	return sql.rc != 0 ? sql.rc : qd_projection_commit(projection, error);
}

/* ---- Reading ---- */

int qd_projection_next(struct qd_projection *projection, const struct qd_get_options *options,
                       struct qd_batch *batch, struct qd_error *error)
{
	struct qd_sql sql = { projection->script->database, error, 0 };
	int64_t deadline = qd_deadline_after(options->wait_ms);
	struct qd_get_options slice = *options;
	int rc;

	if (!projection->rules->number || projection->as_of_ms != 0)
		return qd_replay_next(&projection->replay, options, batch, error);
	do {
		slice.wait_ms = qd_shorter_wait_ms(qd_deadline_left_ms(deadline), REVIEW_MS);
		rc = qd_replay_next(&projection->replay, &slice, batch, error);
		projection->is_dry = rc == QD_RC_NO_MSG_AVAILABLE;
		if (projection->is_dry && qd_deadline_left_ms(projection->review_deadline) == 0) {
			qd_sieve_report_gaps(&projection->sieve, &sql);
			projection->review_deadline = qd_deadline_after(REVIEW_MS);
		}
	} while (projection->is_dry && sql.rc == 0 && qd_deadline_left_ms(deadline) != 0);
	return sql.rc != 0 ? sql.rc : rc;
}

/* ---- Applying ---- */

static void take_snapshot(const struct qd_projection *projection, struct qd_sql *sql)
{
	const struct qd_projection_position *position = &projection->position;

	/* One that is there from before it was taken back in time is as good. */
	if (qd_sql_numbers(sql, NULL, 0,
	                   "INSERT OR IGNORE INTO qdeck_snapshots VALUES (%lld, %lld, %lld, %lld)"
	                   " RETURNING 1",
	                   projection->model.id, (long long)position->seq,
	                   (long long)position->applied, (long long)position->time_ms))
		qd_model_save(&projection->model, sql, position->seq);
}

/* After a power cut its seq may go to another event, which the position would be past. */
static void warn_if_fleeting(struct qd_projection *projection, const struct qd_message *event)
{
	if (event->descriptor->persistence != QD_NOT_PERSISTENT || projection->has_met_fleeting)
		return;
	projection->has_met_fleeting = true;
	projection->note(
		"some events are not persistent; give --rebuild after a crash of the machine");
}

static int64_t time_ms_of(const struct qd_message *event)
{
	return event->commit_time_ns / QD_NS_PER_MS;
}

/* Returns how many it has dealt with. */
static size_t apply_events(struct qd_projection *projection, struct qd_sql *sql,
                           const struct qd_batch *batch)
{
	struct qd_projection_position *position = &projection->position;
	int64_t every = projection->snapshot_every;
	size_t count = 0;

	for (; sql->rc == 0 && count < batch->count; count++) {
		const struct qd_message *event = &batch->messages[count];
		int64_t time_ms = QD_MAX(position->time_ms, time_ms_of(event));
		int64_t applied;

		if (projection->as_of_ms != 0 && time_ms_of(event) > projection->as_of_ms) /* P3 */
			break;
		applied = qd_sieve_apply(&projection->sieve, sql, event, time_ms);
		if (sql->rc != 0)
			break;
		warn_if_fleeting(projection, event);
		position->seq = (int64_t)event->seq;
		position->time_ms = time_ms;
		position->applied += applied;
		if (every > 0 && position->applied % every < applied)
			take_snapshot(projection, sql);
	}
	return count;
}

int qd_projection_apply(struct qd_projection *projection, struct qd_batch *batch,
                        struct qd_error *error)
{
	const struct qd_projection_position before = projection->position;
	const struct qd_gate_totals totals = projection->sieve.totals;
	struct qd_sql sql = begin(projection, error);
	size_t count;

	qd_sql_do(&sql, "SAVEPOINT batch");
	count = apply_events(projection, &sql, batch);
	projection->has_ended = count < batch->count;
	batch->count = count;
	if (sql.rc != 0 && projection->sieve.refused_seq != 0) { /* P2 */
		uint64_t seq = projection->sieve.refused_seq;

		qd_error_prefix(error, "%s cannot apply event %" PRIu64 ": ", projection->name,
		                seq);
		qd_error_append(error, "; change --sql, or leave the event out with --where%s",
		                seq != batch->messages[count].seq ? " and --rebuild" : "");
		if (qd_sqlite.sqlite3_get_autocommit(sql.database))
			return sql.rc;
		projection->refusal = *error;
		projection->position = before;
		projection->sieve.totals = totals;
		sql.rc = 0;
		qd_sql_do(&sql, "ROLLBACK TO batch");
		(void)apply_events(projection, &sql, batch);
	}
	qd_sql_do(&sql, "RELEASE batch");
	return sql.rc;
}

/* P1.  A run on another queue manager does not see the lock, so the old position is checked. */
int qd_projection_commit(struct qd_projection *projection, struct qd_error *error)
{
	struct qd_projection_position *position = &projection->position;
	struct qd_sql sql = begin(projection, error);
	bool has_moved;

	if (!projection->has_ended)
		position->seq = QD_MAX(position->seq, (int64_t)projection->replay.place.passed);
	qd_sieve_forget(&projection->sieve, &sql, position->time_ms);
	has_moved =
		qd_sql_numbers(&sql, NULL, 0,
	                       "UPDATE qdeck_projections SET (" POSITION ") = (%lld, %lld, %lld)"
	                       " WHERE id = %lld AND seq = %lld RETURNING 1",
	                       (long long)position->seq, (long long)position->applied,
	                       (long long)position->time_ms, projection->model.id,
	                       (long long)projection->committed.seq);
	if (sql.rc == 0 && !has_moved)
		sql.rc =
			qd_fail(error, QD_RC_OBJECT_IN_USE,
		                "the position of %s was changed by someone else", projection->name);
	if (sql.rc == 0)
		sql.rc = qd_database_commit(projection->database, error);
	if (sql.rc == 0)
		projection->committed = *position;
	return sql.rc;
}

void qd_projection_roll_back(struct qd_projection *projection)
{
	qd_database_roll_back(projection->database);
	projection->position = projection->committed;
	projection->has_ended = true;
}

int qd_projection_finish(struct qd_projection *projection, struct qd_error *error)
{
	struct qd_sql sql = { projection->script->database, error, 0 };

	if (projection->refusal.reason != 0) {
		*error = projection->refusal;
		return error->reason;
	}
	if (projection->is_dry)
		qd_sieve_report_gaps(&projection->sieve, &sql);
	if (projection->is_dry && projection->sieve.totals.gaps == 0)
		qd_sieve_note_held(&projection->sieve, &sql);
	if (sql.rc != 0)
		return sql.rc;
	if (projection->has_ended ||
	    (int64_t)projection->replay.place.passed <= projection->committed.seq)
		return 0;
	return qd_projection_commit(projection, error);
}

void qd_projection_close(struct qd_projection *projection)
{
	qd_replay_close(&projection->replay);
	qd_sieve_free(&projection->sieve);
	qd_model_free(&projection->model);
}

/* ---- A copy to work in ---- */

static int create_like(const char *from, const char *to, struct qd_error *error)
{
	struct stat original;
	int file = -1;

	if (stat(from, &original) == 0)
		file = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		            original.st_mode & DEFFILEMODE);
	if (file < 0)
		return qd_fail_errno(error,
		                     errno == EEXIST ? QD_RC_OBJECT_ALREADY_EXISTS : QD_RC_IO,
		                     "cannot create %.300s", to);
	(void)close(file);
	return 0;
}

/* The copy must never be taken for the original, when a unit in doubt asks that for its outcome. */
static int disown(const char *path, struct qd_error *error)
{
	sqlite3 *copy;
	int rc = qd_sqlite_open(path, SQLITE_OPEN_READWRITE, "a database", &copy, error);

	if (rc != 0)
		return rc;
	rc = qd_sqlite_run(copy, "DROP TABLE qdeck_identity; DROP TABLE qdeck_units", error);
	qd_sqlite.sqlite3_close_v2(copy);
	return rc;
}

int qd_projection_copy_database(struct qd_database *from, const char *to, struct qd_error *error)
{
	sqlite3 *original = qd_database_handle(from);
	int rc = create_like(qd_sqlite.sqlite3_db_filename(original, "main"), to, error);

	if (rc != 0)
		return rc;
	rc = qd_sqlite_copy(original, to, error);
	if (rc == 0)
		rc = disown(to, error);
	if (rc != 0)
		(void)unlink(to);
	return rc;
}
