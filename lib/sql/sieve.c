/*
 * sieve.c - drop a history's duplicates, and hold its early events, in a projection's database.
 *
 * V1  What is applied depends on the history alone, never on when or in how many runs it is read.
 * V2  Nothing but a duplicate is dropped.  What a consumer would set aside is refused.
 */
#include "sql/sieve.h"

#include "base/os.h"
#include "format/descriptor.h"

#include <inttypes.h>
#include <stdio.h>

#define NOTE_BYTES 512

enum statement {
	IS_SEEN,
	SEE,
	FORGET,
	READ_TURN,
	WRITE_TURN,
	HOLD,
	TAKE_HELD,
	FIND_GAPS,
	MARK_GAP,
};

/* A # stands for the projection's id.  ?1 is an id or a key, ?2 and ?3 numbers, and ?4 an event. */
static const char *const texts[QD_SIEVE_STATEMENT_COUNT] = {
	[IS_SEEN] = "SELECT 1 FROM qdeck_seen_# WHERE id = ?1 AND until_ms > ?2",
	[SEE] = "REPLACE INTO qdeck_seen_# VALUES (?1, ?2)",
	[FORGET] = "DELETE FROM qdeck_seen_# WHERE until_ms <= ?2",
	[READ_TURN] = "SELECT next FROM qdeck_turns_# WHERE key = ?1",
	[WRITE_TURN] = "REPLACE INTO qdeck_turns_# VALUES (?1, ?2)",
	[HOLD] = "INSERT INTO qdeck_held_# VALUES (?1, ?2, ?3, ?4)",
	[TAKE_HELD] = "DELETE FROM qdeck_held_# WHERE rowid = (SELECT rowid FROM qdeck_held_#"
		      " WHERE key = ?1 AND number <= ?2 ORDER BY number, rowid) RETURNING event",
	[FIND_GAPS] = "SELECT key, number, time_ms, coalesce(next, ?3) AS missing FROM"
		      " (SELECT key, min(number) AS number, time_ms FROM qdeck_held_# GROUP BY key)"
		      " LEFT JOIN qdeck_turns_# USING (key) WHERE time_ms <= ?2"
		      " AND (key, missing) NOT IN temp.qdeck_gaps",
	[MARK_GAP] = "INSERT INTO temp.qdeck_gaps VALUES (?1, ?2)",
};

static const char seen_schema[] =
	"CREATE TABLE qdeck_seen_# (id PRIMARY KEY, until_ms) WITHOUT ROWID;"
	"CREATE INDEX qdeck_seen_#_by_time ON qdeck_seen_# (until_ms)";

static const char order_schema[] =
	"CREATE TABLE qdeck_turns_# (key PRIMARY KEY, next) WITHOUT ROWID;"
	"CREATE TABLE qdeck_held_# (key, number, time_ms, event);"
	"CREATE INDEX qdeck_held_#_in_order ON qdeck_held_# (key, number)";

/* ---- Statements ---- */

static const char *expand(const struct qd_sieve *sieve, struct qd_sql *sql, const char *text,
                          struct qd_buffer *out)
{
	return qd_sql_text(sql, out, "SELECT replace(%Q, '#', %lld)", text, sieve->id);
}

static void run_text(const struct qd_sieve *sieve, struct qd_sql *sql, const char *text)
{
	struct qd_buffer expanded = { 0 };

	qd_sql_do(sql, "%s", expand(sieve, sql, text, &expanded));
	qd_buffer_free(&expanded);
}

/* The statement with its parameters, for the caller to step and reset; NULL after a failure. */
static sqlite3_stmt *prepare(struct qd_sieve *sieve, struct qd_sql *sql, enum statement which,
                             struct qd_bytes name, int64_t number)
{
	sqlite3_stmt **statement = &sieve->statements[which];
	struct qd_buffer expanded = { 0 };
	const char *text = *statement ? "" : expand(sieve, sql, texts[which], &expanded);

	if (sql->rc == 0 && !*statement)
		sql->rc = qd_sqlite_prepare(sql->database, text, statement, sql->error);
	qd_buffer_free(&expanded);
	if (sql->rc != 0)
		return NULL;
	/* These fail only for a parameter that the statement does not have. */
	(void)qd_sqlite.sqlite3_bind_blob(*statement, 1, name.data, (int)name.length,
	                                  SQLITE_STATIC);
	(void)qd_sqlite.sqlite3_bind_int64(*statement, 2, number);
	return *statement;
}

static bool has_row(struct qd_sql *sql, sqlite3_stmt *statement)
{
	int code = sql->rc == 0 ? qd_sqlite.sqlite3_step(statement) : SQLITE_DONE;

	if (code != SQLITE_ROW && code != SQLITE_DONE)
		sql->rc = qd_sqlite_fail(sql->database, sql->error);
	return code == SQLITE_ROW;
}

/* Returns its first value, or otherwise if it has no row. */
static int64_t ask(struct qd_sql *sql, sqlite3_stmt *statement, int64_t otherwise)
{
	int64_t value =
		has_row(sql, statement) ? qd_sqlite.sqlite3_column_int64(statement, 0) : otherwise;

	qd_sqlite.sqlite3_reset(statement);
	return value;
}

static void tell(struct qd_sql *sql, sqlite3_stmt *statement)
{
	(void)ask(sql, statement, 0);
}

/* ---- Opening ---- */

/* V1 */
static void check_rule(const struct qd_sieve *sieve, struct qd_sql *sql, const char *kind,
                       const char *option, bool is_given)
{
	bool was_given = qd_sql_numbers(sql, NULL, 0,
	                                "SELECT 1 FROM sqlite_master WHERE name = 'qdeck_%s_%lld'",
	                                kind, sieve->id);

	if (sql->rc == 0 && was_given != is_given)
		sql->rc = qd_fail(sql->error, QD_RC_BAD_DATA,
		                  "%s was built %s %s; go on like that, or give --rebuild",
		                  sieve->name, was_given ? "with" : "without", option);
}

static void add_to_model(const struct qd_sieve *sieve, const char *kind)
{
	qd_buffer_printf(&sieve->script->tables, "qdeck_%s_%lld%c", kind, sieve->id, '\0');
}

void qd_sieve_open(struct qd_sieve *sieve, struct qd_sql *sql, long long id, bool starts_afresh)
{
	const struct qd_gate_rules *rules = sieve->rules;

	sieve->id = id;
	sieve->renderer.framing.kind = QD_FRAMING_JSONL;
	sieve->reader.reads_all = true;
	if (starts_afresh) {
		run_text(sieve, sql,
		         "DROP TABLE IF EXISTS qdeck_seen_#; DROP TABLE IF EXISTS qdeck_turns_#;"
		         "DROP TABLE IF EXISTS qdeck_held_#");
		run_text(sieve, sql, rules->id ? seen_schema : "");
		run_text(sieve, sql, rules->number ? order_schema : "");
	}
	check_rule(sieve, sql, "seen", "--dedupe", rules->id);
	check_rule(sieve, sql, "turns", "--in-order", rules->number);
	if (rules->id)
		add_to_model(sieve, "seen");
	if (rules->number) {
		add_to_model(sieve, "turns");
		add_to_model(sieve, "held");
		qd_sql_do(sql,
		          "CREATE TEMP TABLE qdeck_gaps (key, number, PRIMARY KEY (key, number))");
	}
	if (sql->rc == 0 && sieve->script->tables.failed)
		sql->rc = qd_fail_memory(sql->error);
}

void qd_sieve_free(struct qd_sieve *sieve)
{
	for (size_t i = 0; i < QD_COUNT_OF(sieve->statements); i++)
		if (sieve->statements[i])
			qd_sqlite.sqlite3_finalize(sieve->statements[i]);
	qd_buffer_free(&sieve->key);
	qd_buffer_free(&sieve->line);
	qd_renderer_free(&sieve->renderer);
	qd_jsonl_reader_free(&sieve->reader);
}

/* ---- Early events ---- */

static void hold(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                 int64_t number)
{
	sqlite3_stmt *statement = prepare(sieve, sql, HOLD, qd_buffer_bytes(&sieve->key), number);

	qd_buffer_clear(&sieve->line);
	if (sql->rc == 0)
		sql->rc = qd_render(&sieve->renderer, event, &sieve->line, sql->error);
	if (sql->rc != 0)
		return;
	(void)qd_sqlite.sqlite3_bind_int64(statement, 3, event->commit_time_ns / QD_NS_PER_MS);
	(void)qd_sqlite_bind_text(statement, 4, qd_buffer_bytes(&sieve->line));
	tell(sql, statement);
}

/* Fills in an event that has a descriptor, if one of the latest key has waited for next. */
static bool take_held(struct qd_sieve *sieve, struct qd_sql *sql, int64_t next,
                      struct qd_message *event)
{
	sqlite3_stmt *statement =
		prepare(sieve, sql, TAKE_HELD, qd_buffer_bytes(&sieve->key), next);
	bool is_found = has_row(sql, statement);

	if (is_found) {
		const unsigned char *line = qd_sqlite.sqlite3_column_text(statement, 0);

		qd_buffer_clear(&sieve->line);
		if (line)
			qd_buffer_add_text(&sieve->line, (const char *)line);
		sql->rc = line && !sieve->line.failed
		                  ? qd_jsonl_read(&sieve->reader, qd_buffer_bytes(&sieve->line),
		                                  event, sql->error)
		                  : qd_fail_memory(sql->error);
	}
	qd_sqlite.sqlite3_reset(statement);
	return is_found && sql->rc == 0;
}

/* ---- Judging ---- */

/* V2.  For the outcome of a look at the event. */
static void blame(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                  int rc)
{
	sql->rc = rc;
	if (rc == QD_RC_BAD_DATA)
		sieve->refused_seq = event->seq;
}

static bool is_duplicate(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                         int64_t clock_ms, struct qd_bytes *id)
{
	blame(sieve, sql, event, qd_gate_find_id(sieve->rules, event, id, sql->error));
	if (!ask(sql, prepare(sieve, sql, IS_SEEN, *id, clock_ms), false))
		return false;
	sieve->totals.duplicates++;
	return true;
}

static bool has_turn(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                     int64_t *number)
{
	int64_t next;

	blame(sieve, sql, event,
	      qd_gate_find_turn(sieve->rules, event, number, &sieve->key, sql->error));
	next = ask(sql, prepare(sieve, sql, READ_TURN, qd_buffer_bytes(&sieve->key), 0),
	           sieve->rules->first_number);
	if (sql->rc == 0 && *number > next)
		hold(sieve, sql, event, *number);
	if (sql->rc == 0 && *number < next)
		blame(sieve, sql, event,
		      qd_fail(sql->error, QD_RC_BAD_DATA,
		              "number %" PRId64 " comes too late, for the next is %" PRId64,
		              *number, next));
	return sql->rc == 0 && *number == next;
}

/* Says whether it was applied.  If so and there is an order, *next is its key's next number. */
static bool judge(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                  int64_t clock_ms, int64_t *next)
{
	const struct qd_gate_rules *rules = sieve->rules;
	struct qd_bytes id = { 0 };
	int64_t number = 0;

	if ((rules->id && is_duplicate(sieve, sql, event, clock_ms, &id)) || sql->rc != 0)
		return false;
	if (rules->number && !has_turn(sieve, sql, event, &number))
		return false;
	sql->rc = qd_script_run(sieve->script, event, NULL, NULL, sql->error);
	if (sql->rc == 0)
		sql->rc = qd_script_check_deferred(sieve->script, sql->error);
	if (sql->rc != 0 && sieve->script->is_at_fault)
		sieve->refused_seq = event->seq;
	*next = number + 1;
	if (rules->id)
		tell(sql, prepare(sieve, sql, SEE, id, clock_ms + rules->memory_ms));
	if (rules->number)
		tell(sql, prepare(sieve, sql, WRITE_TURN, qd_buffer_bytes(&sieve->key), *next));
	return sql->rc == 0;
}

int64_t qd_sieve_apply(struct qd_sieve *sieve, struct qd_sql *sql, const struct qd_message *event,
                       int64_t clock_ms)
{
	struct qd_descriptor descriptor;
	int64_t count = 1;
	int64_t next;

	sieve->refused_seq = 0;
	if (!judge(sieve, sql, event, clock_ms, &next))
		return 0;
	while (sieve->rules->number) {
		struct qd_message held = { .descriptor = &descriptor };

		qd_descriptor_init(&descriptor);
		if (!take_held(sieve, sql, next, &held))
			break;
		count += judge(sieve, sql, &held, clock_ms, &next);
	}
	return count;
}

void qd_sieve_forget(struct qd_sieve *sieve, struct qd_sql *sql, int64_t clock_ms)
{
	if (sieve->rules->id)
		tell(sql, prepare(sieve, sql, FORGET, qd_bytes_of(""), clock_ms));
}

/* ---- Gaps ---- */

static void report_gap(struct qd_sieve *sieve, struct qd_sql *sql, sqlite3_stmt *row)
{
	struct qd_gap gap = { .key = qd_sqlite_column_bytes(row, 0),
		              .number = qd_sqlite.sqlite3_column_int64(row, 1),
		              .waited_ms = qd_now_ms() - qd_sqlite.sqlite3_column_int64(row, 2),
		              .missing = qd_sqlite.sqlite3_column_int64(row, 3) };

	qd_gap_report(&gap, sieve->name, "put that", sieve->note);
	sieve->totals.gaps++;
	tell(sql, prepare(sieve, sql, MARK_GAP, gap.key, gap.missing));
}

void qd_sieve_report_gaps(struct qd_sieve *sieve, struct qd_sql *sql)
{
	int64_t gap_ms = sieve->rules->gap_ms;
	sqlite3_stmt *gaps = prepare(sieve, sql, FIND_GAPS, qd_bytes_of(""),
	                             gap_ms > 0 ? qd_now_ms() - gap_ms : INT64_MAX);

	if (gaps)
		(void)qd_sqlite.sqlite3_bind_int64(gaps, 3, sieve->rules->first_number);
	while (has_row(sql, gaps))
		report_gap(sieve, sql, gaps);
	qd_sqlite.sqlite3_reset(gaps);
}

void qd_sieve_note_held(const struct qd_sieve *sieve, struct qd_sql *sql)
{
	char text[NOTE_BYTES];
	int64_t count = 0;

	(void)qd_sql_numbers(sql, &count, 1, "SELECT count(*) FROM qdeck_held_%lld", sieve->id);
	(void)snprintf(text, sizeof(text),
	               "%s holds %" PRId64 " early event%s; --gap-timeout 0 names what is missing",
	               sieve->name, count, qd_plural((uint64_t)count));
	if (count > 0)
		sieve->note(text);
}
