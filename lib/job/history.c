/* history.c - list the runs in the ledger, and forget old ones. */
#include "job/runner.h"

#include "format/duration.h"
#include "format/json_writer.h"
#include "format/table.h"
#include "format/timestamp.h"

#define RUN_HEADING "JOB\tRUN\tSTATE\tCODE\tSTEP\tSTARTED\tTIME\t\n"
#define RUN_NUMBERS (QD_TABLE_RIGHT(3) | QD_TABLE_RIGHT(6))
#define STEP_HEADING "STEP\tSTATE\tCODE\tATTEMPTS\tTIME\tDETAIL\t\n"
#define STEP_NUMBERS (QD_TABLE_RIGHT(2) | QD_TABLE_RIGHT(3) | QD_TABLE_RIGHT(4))

struct entry {
	struct qd_run_row row;
	const char *state;
	struct qd_buffer steps;
};

static int find_runs(const struct qd_job_host *host, struct qd_job_ledger *ledger,
                     struct qd_run_choice choice, struct qd_buffer *rows, struct qd_error *error)
{
	int rc = qd_job_ledger_open(host->connection, ledger, error);

	if (rc == 0)
		rc = qd_job_ledger_find_runs(ledger, choice, rows, error);
	if (rc == 0 && choice.id && rows->length == 0)
		rc = qd_fail(error, QD_RC_NO_SUCH_FILE, "there is no run %s; --list shows all",
		             choice.id);
	return rc;
}

/* Under the lock the row is read again, or a run that has just ended would seem to have died. */
static int read_entry(const struct qd_job_host *host, struct qd_job_ledger *ledger,
                      struct entry *entry, struct qd_error *error)
{
	bool is_held = qd_run_is_under_way(entry->row.state) &&
	               qd_run_lock(host, &entry->row, 0, error) == 0;
	int rc = is_held ? qd_job_ledger_read_run(ledger, &entry->row, error) : 0;

	if (is_held)
		qd_run_unlock(host, &entry->row);
	entry->state = is_held && qd_run_is_under_way(entry->row.state)
	                       ? "INTERRUPTED"
	                       : qd_run_state_name(entry->row.state);
	qd_buffer_clear(&entry->steps);
	return rc != 0 ? rc
	               : qd_job_ledger_read_steps(ledger, entry->row.number, &entry->steps, error);
}

/* The step that the run is at, or else the first that went wrong. */
static const char *step_of_interest(const struct entry *entry)
{
	const char *name = NULL;

	QD_EACH (const struct qd_step_row, step, &entry->steps) {
		if (step->state == QD_STEP_RUNNING || step->state == QD_STEP_UNDOING ||
		    step->state == QD_STEP_UNDO_FAILED)
			return step->name;
		if (!name && qd_step_has_failed(step))
			name = step->name;
	}
	return name;
}

static bool has_outcome(const struct qd_step_row *step)
{
	return step->state != QD_STEP_WAITING && step->state != QD_STEP_RUNNING &&
	       step->state != QD_STEP_SKIPPED;
}

/* ---- As JSON ---- */

static void add_moment(struct qd_json_writer *json, const char *key, int64_t time_ms)
{
	char text[QD_TIMESTAMP_TEXT_BYTES];

	if (time_ms != 0)
		qd_json_add_text(json, key, qd_timestamp_format(time_ms, text));
}

static void add_step_object(struct qd_json_writer *json, const struct qd_step_row *step)
{
	qd_json_begin_object(json, NULL);
	qd_json_add_text(json, "name", step->name);
	qd_json_add_text(json, "state", qd_step_state_name(step->state));
	qd_json_add_integer(json, "attempts", step->attempts);
	add_moment(json, "started", step->started_ms);
	if (has_outcome(step)) {
		qd_json_add_integer(json, "code", step->code);
		qd_json_add_integer(json, "ms", step->duration_ms);
	}
	if (step->state == QD_STEP_UNDO_FAILED)
		qd_json_add_integer(json, "undo_code", step->undo_code);
	if (step->abend[0] != '\0')
		qd_json_add_text(json, "abend", step->abend);
	if (step->detail[0] != '\0')
		qd_json_add_text(json, "detail", step->detail);
	qd_json_end_object(json);
}

static void add_run_object(const struct entry *entry, struct qd_buffer *out)
{
	struct qd_json_writer json = { .out = out };

	qd_json_begin_object(&json, NULL);
	qd_json_add_text(&json, "job", entry->row.job);
	qd_json_add_text(&json, "run_id", entry->row.id);
	qd_json_add_text(&json, "state", entry->state);
	if (!qd_run_is_under_way(entry->row.state))
		qd_json_add_integer(&json, "code", entry->row.code);
	add_moment(&json, "started", entry->row.started_ms);
	add_moment(&json, "ended", entry->row.ended_ms);
	qd_json_begin_array(&json, "steps");
	QD_EACH (const struct qd_step_row, step, &entry->steps)
		add_step_object(&json, step);
	qd_json_end_array(&json);
	qd_json_end_object(&json);
	qd_json_end_line(&json);
}

/* ---- As tables ---- */

static void add_number(struct qd_buffer *cells, bool is_known, int number)
{
	if (is_known)
		qd_buffer_printf(cells, "%d\t", number);
	else
		qd_table_add_cell(cells, NULL);
}

static void add_run_cells(const struct entry *entry, struct qd_buffer *cells)
{
	const struct qd_run_row *row = &entry->row;
	bool is_over = !qd_run_is_under_way(row->state);
	char started[QD_TIMESTAMP_TEXT_BYTES];
	char time[QD_DURATION_TEXT_BYTES];

	qd_table_add_cell(cells, row->job);
	qd_table_add_cell(cells, row->id);
	qd_table_add_cell(cells, entry->state);
	add_number(cells, is_over, row->code);
	qd_table_add_cell(cells, step_of_interest(entry));
	qd_table_add_cell(cells, qd_timestamp_format(row->started_ms, started));
	qd_table_add_cell(cells, is_over ? qd_duration_format(
						   QD_MAX(row->ended_ms - row->started_ms, 0), time)
	                                 : NULL);
	qd_buffer_add_byte(cells, '\n');
}

static void add_step_cells(const struct qd_step_row *step, struct qd_buffer *cells)
{
	char time[QD_DURATION_TEXT_BYTES];

	qd_table_add_cell(cells, step->name);
	qd_table_add_cell(cells, qd_step_state_name(step->state));
	if (step->abend[0] != '\0')
		qd_table_add_cell(cells, step->abend);
	else
		add_number(cells, has_outcome(step), QD_MAX(step->code, step->undo_code));
	add_number(cells, true, step->attempts);
	qd_table_add_cell(cells,
	                  has_outcome(step) ? qd_duration_format(step->duration_ms, time) : NULL);
	qd_table_add_cell(cells, step->detail);
	qd_buffer_add_byte(cells, '\n');
}

static void add_table(const char *heading, struct qd_buffer *cells, uint32_t numbers,
                      struct qd_buffer *out)
{
	struct qd_buffer whole = { 0 };

	qd_buffer_printf(&whole, "%s%s", heading, qd_buffer_text(cells));
	if (out->length > 0)
		qd_buffer_add_byte(out, '\n');
	qd_table_align(qd_buffer_bytes(&whole), numbers, out);
	out->failed |= whole.failed || cells->failed;
	qd_buffer_free(&whole);
	qd_buffer_clear(cells);
}

static void add_entry(const struct entry *entry, bool with_steps, struct qd_buffer *cells,
                      struct qd_buffer *out)
{
	add_run_cells(entry, cells);
	if (!with_steps)
		return;
	add_table(RUN_HEADING, cells, RUN_NUMBERS, out);
	QD_EACH (const struct qd_step_row, step, &entry->steps)
		add_step_cells(step, cells);
	add_table(STEP_HEADING, cells, STEP_NUMBERS, out);
}

int qd_job_list(const struct qd_job_host *host, struct qd_run_choice choice, bool as_json,
                struct qd_buffer *out, struct qd_error *error)
{
	struct qd_job_ledger ledger = { 0 };
	struct qd_buffer rows = { 0 };
	struct qd_buffer cells = { 0 };
	struct entry entry = { 0 };
	int rc = find_runs(host, &ledger, choice, &rows, error);

	for (size_t i = 0; i < QD_ITEM_COUNT(&rows, struct qd_run_row) && rc == 0; i++) {
		entry.row = QD_ITEMS(&rows, struct qd_run_row)[i];
		rc = read_entry(host, &ledger, &entry, error);
		if (as_json)
			add_run_object(&entry, out);
		else
			add_entry(&entry, choice.id != NULL, &cells, out);
	}
	if (cells.length > 0 || cells.failed)
		add_table(RUN_HEADING, &cells, RUN_NUMBERS, out);
	qd_buffer_free(&entry.steps);
	qd_buffer_free(&cells);
	qd_buffer_free(&rows);
	qd_database_close(ledger.database);
	return rc;
}

/* ---- Forgetting ---- */

static bool is_forgettable(const struct qd_run_row *row, struct qd_run_choice choice,
                           int64_t before_ms)
{
	bool is_owed = qd_run_is_under_way(row->state) || row->state == QD_RUN_FAILED;

	return row->number != 0 && (!is_owed || choice.id) &&
	       QD_MAX(row->started_ms, row->ended_ms) <= before_ms;
}

/* The files go first, since only the row leads to them. */
static int forget(struct qd_run *run, struct qd_error *error)
{
	int rc = qd_workspace_locate(run, error);

	if (rc != 0)
		return rc;
	qd_workspace_remove(run, false);
	rc = qd_job_ledger_begin(run->ledger, error);
	if (rc == 0)
		rc = qd_job_ledger_forget_run(run->ledger, run->row.number, error);
	return qd_job_ledger_end(run->ledger, rc, error);
}

int qd_job_forget(const struct qd_job_host *host, struct qd_run_choice choice, int64_t before_ms,
                  uint64_t *count, struct qd_error *error)
{
	struct qd_job_ledger ledger = { 0 };
	struct qd_buffer rows = { 0 };
	struct qd_run run = { .host = host, .ledger = &ledger };
	int rc = find_runs(host, &ledger, choice, &rows, error);

	*count = 0;
	for (size_t i = 0; i < QD_ITEM_COUNT(&rows, struct qd_run_row) && rc == 0; i++) {
		run.row = QD_ITEMS(&rows, struct qd_run_row)[i];
		if (!is_forgettable(&run.row, choice, before_ms))
			continue;
		rc = qd_run_lock(host, &run.row, 0, error);
		if (rc == 0)
			rc = qd_job_ledger_read_run(&ledger, &run.row, error);
		if (rc == 0 && is_forgettable(&run.row, choice, before_ms)) {
			rc = forget(&run, error);
			*count += rc == 0;
		}
		qd_run_unlock(host, &run.row);
		if (rc == 0 || (rc == QD_RC_OBJECT_IN_USE && !ledger.has_failed && !choice.id))
			rc = qd_run_pause(&run, 0, error);
	}
	qd_buffer_free(&rows);
	qd_database_close(ledger.database);
	return rc;
}
