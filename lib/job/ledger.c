/* ledger.c - all the SQL about runs, their steps and their data sets. */
#include "job/ledger.h"

#include "base/rows.h"
#include "format/timestamp.h"

#include <stdio.h>

#define IS_DEBT "kind IN ('append', 'delete')"

/* A number is never used twice, since it names the run's directory. */
static const char schema[] =
	"CREATE TABLE IF NOT EXISTS job_runs (run INTEGER PRIMARY KEY AUTOINCREMENT,"
	" job TEXT NOT NULL, run_id TEXT NOT NULL, state TEXT, code INTEGER, started TEXT,"
	" ended TEXT, user INTEGER, first_step INTEGER, digest INTEGER, directory TEXT, path TEXT,"
	" settings TEXT, sources BLOB, UNIQUE (run_id, job));"
	"CREATE INDEX IF NOT EXISTS job_runs_under_way ON job_runs (run) WHERE ended IS NULL;"
	"CREATE TABLE IF NOT EXISTS job_steps (run INTEGER, step INTEGER, name TEXT, state TEXT,"
	" has_undo INTEGER, code INTEGER, undo_code INTEGER, abend TEXT, attempts INTEGER,"
	" failures INTEGER, round INTEGER, started TEXT, ms INTEGER, detail TEXT,"
	" PRIMARY KEY (run, step)) WITHOUT ROWID;"
	"CREATE TABLE IF NOT EXISTS job_notes (run INTEGER, kind TEXT, path TEXT, step TEXT,"
	" value INTEGER, PRIMARY KEY (run, kind, path)) WITHOUT ROWID;"
	"CREATE UNIQUE INDEX IF NOT EXISTS job_notes_made ON job_notes (path) WHERE kind = 'made';"
	"CREATE INDEX IF NOT EXISTS job_notes_owed ON job_notes (path) WHERE " IS_DEBT;

#define RUN_COLUMNS "run, job, run_id, state, code, started, ended, user, first_step, digest"
#define STEP_COLUMNS                                                                                \
	"step, name, state, has_undo, code, undo_code, abend, attempts, failures, round, started, " \
	"ms, detail"
#define CHOSEN_DEBTS                                                                               \
	"job_notes INDEXED BY job_notes_owed WHERE " IS_DEBT " AND (run = ? OR path = ?)"

static const char *const run_states[] = {
	[QD_RUN_RUNNING] = "RUNNING",
	[QD_RUN_COMPENSATING] = "COMPENSATING",
	[QD_RUN_FAILED] = "FAILED",
	[QD_RUN_COMPLETED] = "COMPLETED",
	[QD_RUN_ENDED] = "ENDED",
	[QD_RUN_ABENDED] = "ABENDED",
	[QD_RUN_COMPENSATED] = "COMPENSATED",
	NULL,
};

static const char *const step_states[] = {
	[QD_STEP_WAITING] = "WAITING",
	[QD_STEP_RUNNING] = "RUNNING",
	[QD_STEP_SUCCEEDED] = "SUCCEEDED",
	[QD_STEP_FAILED] = "FAILED",
	[QD_STEP_ABENDED] = "ABENDED",
	[QD_STEP_JCL_ERROR] = "JCL-ERROR",
	[QD_STEP_SKIPPED] = "SKIPPED",
	[QD_STEP_UNDOING] = "UNDOING",
	[QD_STEP_UNDONE] = "UNDONE",
	[QD_STEP_UNDO_FAILED] = "UNDO-FAILED",
	NULL,
};

static const char *const note_kinds[] = {
	[QD_NOTE_GENERATION] = "generation",
	[QD_NOTE_MADE] = "made",
	[QD_NOTE_APPEND] = "append",
	[QD_NOTE_DELETE] = "delete",
	NULL,
};

const char *qd_run_state_name(enum qd_run_state state)
{
	return run_states[state];
}

const char *qd_step_state_name(enum qd_step_state state)
{
	return step_states[state];
}

/* ---- Statements ---- */

static struct qd_cell contents(int type, const struct qd_buffer *buffer)
{
	return (struct qd_cell){ type, .bytes = qd_buffer_bytes(buffer) };
}

static struct qd_cell moment(int64_t time_ms, char room[QD_TIMESTAMP_TEXT_BYTES])
{
	return qd_cell_text(time_ms != 0 ? qd_timestamp_format(time_ms, room) : NULL);
}

/* A row, read from left to right. */
struct row {
	sqlite3_stmt *statement;
	int column;
	bool is_strange; /* it holds what this version did not write */
};

typedef void row_reader(struct row *row, void *context);

struct reading {
	row_reader *read;
	void *context;
};

static int read_row(void *context, sqlite3_stmt *statement, struct qd_error *error)
{
	const struct reading *reading = context;
	struct row row = { .statement = statement };

	reading->read(&row, reading->context);
	if (row.is_strange)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "ledger.db has a run in a state that this version does not know");
	return 0;
}

static int ask(struct qd_job_ledger *ledger, const char *sql, const struct qd_cell *values,
               row_reader *read, void *context, struct qd_error *error)
{
	int rc = qd_sqlite_each_row(qd_database_handle(ledger->database), sql, values,
	                            read ? read_row : NULL, &(struct reading){ read, context },
	                            error);

	ledger->has_failed |= rc != 0;
	return rc;
}

static int ask_for_all(struct qd_job_ledger *ledger, const char *sql, const struct qd_cell *values,
                       row_reader *read, struct qd_buffer *rows, struct qd_error *error)
{
	int rc = ask(ledger, sql, values, read, rows, error);

	return rc == 0 && rows->failed ? qd_fail_memory(error) : rc;
}

static int tell(struct qd_job_ledger *ledger, const char *sql, const struct qd_cell *values,
                struct qd_error *error)
{
	return ask(ledger, sql, values, NULL, NULL, error);
}

static int64_t take_number(struct row *row)
{
	return qd_sqlite.sqlite3_column_int64(row->statement, row->column++);
}

static void take_text(struct row *row, char *out, size_t capacity)
{
	struct qd_bytes bytes = qd_sqlite_column_bytes(row->statement, row->column++);

	(void)snprintf(out, capacity, "%.*s", (int)bytes.length, (const char *)bytes.data);
}

static void take_contents(struct row *row, struct qd_buffer *out)
{
	struct qd_bytes bytes = qd_sqlite_column_bytes(row->statement, row->column++);

	qd_buffer_clear(out);
	qd_buffer_add(out, bytes.data, bytes.length);
}

static int64_t take_moment(struct row *row)
{
	char written[QD_TIMESTAMP_TEXT_BYTES];
	struct qd_error ignored;
	int64_t time_ms;

	take_text(row, written, sizeof(written));
	return qd_timestamp_parse_rfc3339(written, &time_ms, &ignored) == 0 ? time_ms : 0;
}

static unsigned take_word(struct row *row, const char *const *words)
{
	struct qd_bytes word = qd_sqlite_column_bytes(row->statement, row->column++);

	for (unsigned i = 0; words[i]; i++)
		if (qd_bytes_equal(word, qd_bytes_of(words[i])))
			return i;
	row->is_strange = true;
	return 0;
}

static void read_number(struct row *row, void *result)
{
	*(struct qd_cell *)result = qd_cell_number(take_number(row));
}

/* ---- The ledger ---- */

int qd_job_ledger_open(struct qd_connection *connection, struct qd_job_ledger *ledger,
                       struct qd_error *error)
{
	int rc = qd_database_open(connection, NULL, &ledger->database, error);

	return rc != 0 ? rc : qd_sqlite_run(qd_database_handle(ledger->database), schema, error);
}

int qd_job_ledger_begin(struct qd_job_ledger *ledger, struct qd_error *error)
{
	int rc = qd_database_begin(ledger->database, error);

	ledger->has_failed |= rc != 0;
	return rc;
}

int qd_job_ledger_end(struct qd_job_ledger *ledger, int rc, struct qd_error *error)
{
	if (rc != 0) {
		qd_database_roll_back(ledger->database);
		return rc;
	}
	rc = qd_database_commit(ledger->database, error);
	ledger->has_failed |= rc != 0 && rc != QD_RC_Q_FULL && rc != QD_RC_Q_DELETED &&
	                      rc != QD_RC_PUT_INHIBITED && rc != QD_RC_PUBLICATION_FAILURE;
	return rc;
}

/* ---- Runs ---- */

static void read_run(struct row *row, void *context)
{
	struct qd_run_row *run = context;

	run->number = take_number(row);
	take_text(row, run->job, sizeof(run->job));
	take_text(row, run->id, sizeof(run->id));
	run->state = take_word(row, run_states);
	run->code = (int)take_number(row);
	run->started_ms = take_moment(row);
	run->ended_ms = take_moment(row);
	run->user = take_number(row);
	run->first_step = (size_t)take_number(row);
	run->digest = (uint64_t)take_number(row);
}

static void add_run(struct row *row, void *rows)
{
	struct qd_run_row run;

	read_run(row, &run);
	qd_buffer_add(rows, &run, sizeof(run));
}

int qd_job_ledger_find_runs(struct qd_job_ledger *ledger, struct qd_run_choice choice,
                            struct qd_buffer *rows, struct qd_error *error)
{
	char sql[QD_KIB];

	(void)snprintf(sql, sizeof(sql),
	               "SELECT " RUN_COLUMNS " FROM job_runs WHERE (?1 IS NULL OR job = upper(?1))"
	               " AND %s %s ORDER BY run",
	               choice.id ? "run_id = ?2" : "?2 IS NULL",
	               choice.is_under_way ? "AND ended IS NULL" : "");
	return ask_for_all(ledger, sql, QD_CELLS(qd_cell_text(choice.job), qd_cell_text(choice.id)),
	                   add_run, rows, error);
}

int qd_job_ledger_read_run(struct qd_job_ledger *ledger, struct qd_run_row *row,
                           struct qd_error *error)
{
	const struct qd_run_row wanted = *row;

	row->number = 0;
	return ask(ledger, "SELECT " RUN_COLUMNS " FROM job_runs WHERE run_id = ? AND job = ?",
	           QD_CELLS(qd_cell_text(wanted.id), qd_cell_text(wanted.job)), read_run, row,
	           error);
}

static void read_origin(struct row *row, void *context)
{
	struct qd_run_origin *origin = context;

	take_contents(row, &origin->directory);
	take_contents(row, &origin->search_path);
	take_contents(row, &origin->settings);
	take_contents(row, &origin->sources);
}

int qd_job_ledger_read_origin(struct qd_job_ledger *ledger, int64_t run,
                              struct qd_run_origin *origin, struct qd_error *error)
{
	return ask(ledger, "SELECT directory, path, settings, sources FROM job_runs WHERE run = ?",
	           QD_CELLS(qd_cell_number(run)), read_origin, origin, error);
}

static int add_new_run(struct qd_job_ledger *ledger, struct qd_run_row *row, struct qd_error *error)
{
	char started[QD_TIMESTAMP_TEXT_BYTES];
	struct qd_cell added = { 0 };
	int rc = tell(ledger, "INSERT INTO job_runs (job, run_id, started) VALUES (?, ?, ?)",
	              QD_CELLS(qd_cell_text(row->job), qd_cell_text(row->id),
	                       moment(row->started_ms, started)),
	              error);

	if (rc == 0)
		rc = ask(ledger, "SELECT last_insert_rowid()", &(struct qd_cell){ 0 }, read_number,
		         &added, error);
	row->number = added.number;
	return rc;
}

int qd_job_ledger_save_run(struct qd_job_ledger *ledger, struct qd_run_row *row,
                           const struct qd_run_origin *origin, struct qd_error *error)
{
	char ended[QD_TIMESTAMP_TEXT_BYTES];
	int rc = row->number == 0 ? add_new_run(ledger, row, error) : 0;

	if (rc == 0 && origin)
		rc = tell(ledger,
		          "UPDATE job_runs SET directory = ?, path = ?, settings = ?, sources = ?"
		          " WHERE run = ?",
		          QD_CELLS(contents(SQLITE_TEXT, &origin->directory),
		                   contents(SQLITE_TEXT, &origin->search_path),
		                   contents(SQLITE_TEXT, &origin->settings),
		                   contents(SQLITE_BLOB, &origin->sources),
		                   qd_cell_number(row->number)),
		          error);
	if (rc != 0)
		return rc;
	return tell(ledger,
	            "UPDATE job_runs SET ended = ?1, state = ?, code = ?, user = ?, first_step = ?,"
	            " digest = ?, sources = CASE WHEN ?1 IS NULL THEN sources END WHERE run = ?",
	            QD_CELLS(moment(row->ended_ms, ended), qd_cell_text(run_states[row->state]),
	                     qd_cell_number(row->code), qd_cell_number(row->user),
	                     qd_cell_number((int64_t)row->first_step),
	                     qd_cell_number((int64_t)row->digest), qd_cell_number(row->number)),
	            error);
}

int qd_job_ledger_forget_run(struct qd_job_ledger *ledger, int64_t run, struct qd_error *error)
{
	int rc = qd_job_ledger_forget_steps(ledger, run, error);

	if (rc == 0)
		rc = tell(ledger, "DELETE FROM job_notes WHERE run = ?",
		          QD_CELLS(qd_cell_number(run)), error);
	if (rc == 0)
		rc = tell(ledger, "DELETE FROM job_runs WHERE run = ?",
		          QD_CELLS(qd_cell_number(run)), error);
	return rc;
}

/* ---- Steps ---- */

static void add_step(struct row *row, void *rows)
{
	struct qd_step_row step;

	step.index = (size_t)take_number(row) - 1;
	take_text(row, step.name, sizeof(step.name));
	step.state = take_word(row, step_states);
	step.has_undo = take_number(row) != 0;
	step.code = (int)take_number(row);
	step.undo_code = (int)take_number(row);
	take_text(row, step.abend, sizeof(step.abend));
	step.attempts = (int)take_number(row);
	step.failures = (int)take_number(row);
	step.round = (int)take_number(row);
	step.started_ms = take_moment(row);
	step.duration_ms = take_number(row);
	take_text(row, step.detail, sizeof(step.detail));
	qd_buffer_add(rows, &step, sizeof(step));
}

int qd_job_ledger_read_steps(struct qd_job_ledger *ledger, int64_t run, struct qd_buffer *rows,
                             struct qd_error *error)
{
	return ask_for_all(ledger,
	                   "SELECT " STEP_COLUMNS " FROM job_steps WHERE run = ? ORDER BY step",
	                   QD_CELLS(qd_cell_number(run)), add_step, rows, error);
}

int qd_job_ledger_save_step(struct qd_job_ledger *ledger, int64_t run,
                            const struct qd_step_row *row, struct qd_error *error)
{
	char started[QD_TIMESTAMP_TEXT_BYTES];

	return tell(ledger,
	            "INSERT OR REPLACE INTO job_steps (run, " STEP_COLUMNS ")"
	            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	            QD_CELLS(qd_cell_number(run), qd_cell_number((int64_t)row->index + 1),
	                     qd_cell_text(row->name), qd_cell_text(step_states[row->state]),
	                     qd_cell_number(row->has_undo), qd_cell_number(row->code),
	                     qd_cell_number(row->undo_code), qd_cell_text(row->abend),
	                     qd_cell_number(row->attempts), qd_cell_number(row->failures),
	                     qd_cell_number(row->round), moment(row->started_ms, started),
	                     qd_cell_number(row->duration_ms), qd_cell_text(row->detail)),
	            error);
}

int qd_job_ledger_forget_steps(struct qd_job_ledger *ledger, int64_t run, struct qd_error *error)
{
	return tell(ledger, "DELETE FROM job_steps WHERE run = ?", QD_CELLS(qd_cell_number(run)),
	            error);
}

/* ---- Notes ---- */

int qd_job_ledger_save_note(struct qd_job_ledger *ledger, int64_t run, struct qd_note note,
                            struct qd_error *error)
{
	return tell(ledger, "INSERT OR REPLACE INTO job_notes VALUES (?, ?, ?, ?, ?)",
	            QD_CELLS(qd_cell_number(run), qd_cell_text(note_kinds[note.kind]),
	                     qd_cell_text(note.path), qd_cell_text(note.step),
	                     qd_cell_number(note.value)),
	            error);
}

int qd_job_ledger_read_note(struct qd_job_ledger *ledger, int64_t run, struct qd_note *note,
                            bool *is_found, struct qd_error *error)
{
	struct qd_cell found = { 0 };
	int rc = ask(
		ledger,
		"SELECT value FROM job_notes WHERE run = ? AND kind = ? AND path = ? AND step = ?",
		QD_CELLS(qd_cell_number(run), qd_cell_text(note_kinds[note->kind]),
	                 qd_cell_text(note->path), qd_cell_text(note->step)),
		read_number, &found, error);

	*is_found = found.type != 0;
	note->value = found.number;
	return rc;
}

static void add_debt(struct row *row, void *debts)
{
	struct qd_debt debt;

	debt.run = take_number(row);
	debt.kind = take_word(row, note_kinds);
	debt.value = take_number(row);
	take_text(row, debt.path, sizeof(debt.path));
	qd_buffer_add(debts, &debt, sizeof(debt));
}

int qd_job_ledger_read_debts(struct qd_job_ledger *ledger, int64_t run, const char *path,
                             struct qd_buffer *debts, struct qd_error *error)
{
	return ask_for_all(
		ledger, "SELECT run, kind, value, path FROM " CHOSEN_DEBTS " ORDER BY kind",
		QD_CELLS(qd_cell_number(run), qd_cell_text(path)), add_debt, debts, error);
}

int qd_job_ledger_forget_debts(struct qd_job_ledger *ledger, int64_t run, const char *path,
                               struct qd_error *error)
{
	return tell(ledger, "DELETE FROM " CHOSEN_DEBTS,
	            QD_CELLS(qd_cell_number(run), qd_cell_text(path)), error);
}
