/*
 * audit.c - write the audit trail, at the speed of a redrive.
 *
 * A1  Rows wait in memory, so the ledger is locked only for the commit, never while a command runs.
 * A2  Neighbours mostly differ only in their ids.  What they share is kept and bound once, and one
 *     statement inserts many of them.  The table has no index, so every insert is an append.
 */
#include "dlq/audit.h"

#include "base/name.h"
#include "base/os.h"
#include "base/sqlite.h"
#include "format/id.h"
#include "format/timestamp.h"
#include "qdeck-database.h"

#define ROWS_PER_INSERT 64

static const char schema[] =
	"CREATE TABLE IF NOT EXISTS dlq_audit ("
	"time TEXT, queue TEXT, seq INTEGER, msg_id TEXT, correl_id TEXT, "
	"reason INTEGER, dest TEXT, redrives INTEGER, rule INTEGER, action TEXT, "
	"target TEXT, attempt INTEGER, outcome TEXT, failure TEXT)";

enum parameter {
	PARAMETER_TIME = 1,
	PARAMETER_QUEUE,
	PARAMETER_REASON,
	PARAMETER_DEST,
	PARAMETER_REDRIVES,
	PARAMETER_RULE,
	PARAMETER_ACTION,
	PARAMETER_TARGET,
	PARAMETER_ATTEMPT,
	PARAMETER_OUTCOME,
	PARAMETER_FAILURE,
	PARAMETER_FIRST_OWN, /* from here on, each row has OWN_PARAMETERS */
};
#define OWN_PARAMETERS 3

/* What neighbouring rows share. */
struct group {
	size_t row_count;
	int64_t time_ms;
	struct qd_standing standing;
	int32_t reason;
	uint32_t redrives;
	char dest[QD_NAME_MAX + 1];
	char target[QD_NAME_MAX + 1];
	size_t failure_offset; /* in failures, where success is the empty text */
};

struct row {
	uint64_t seq;
	struct qd_id msg_id;
	struct qd_id correl_id;
};

/* A statement, and the texts that are bound to it. */
struct inserter {
	sqlite3_stmt *statement;
	size_t row_count;
	char time[QD_TIMESTAMP_TEXT_BYTES];
	char ids[ROWS_PER_INSERT][2][QD_ID_TEXT_BYTES];
};

struct qd_audit {
	struct qd_connection *connection;
	struct qd_database *ledger;
	char queue[QD_NAME_MAX + 1];
	struct inserter many;
	struct inserter one;

	struct qd_buffer groups;
	struct qd_buffer rows;
	struct qd_buffer failures;
};

static int prepare(struct qd_audit *audit, struct inserter *inserter, size_t row_count,
                   struct qd_error *error)
{
	struct qd_buffer sql = { 0 };
	int rc;

	/* A failure rolls back the whole transaction, which spares SQLite a statement journal. */
	qd_buffer_add_text(&sql, "INSERT OR ROLLBACK INTO dlq_audit (time, queue, reason, dest, "
	                         "redrives, rule, action, target, attempt, outcome, failure, "
	                         "seq, msg_id, correl_id) VALUES ");
	for (size_t i = 0; i < row_count; i++)
		qd_buffer_printf(&sql, "%s(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?, ?, ?)",
		                 i > 0 ? ", " : "");
	inserter->row_count = row_count;
	rc = sql.failed ? qd_fail_memory(error)
	                : qd_sqlite_prepare(qd_database_handle(audit->ledger), qd_buffer_text(&sql),
	                                    &inserter->statement, error);
	qd_buffer_free(&sql);
	return rc;
}

int qd_audit_open(struct qd_connection *connection, const char *queue, struct qd_audit **audit,
                  struct qd_error *error)
{
	struct qd_audit *opened = qd_os_allocate(sizeof(*opened));
	int rc;

	*audit = NULL;
	if (!opened)
		return qd_fail_memory(error);
	opened->connection = connection;
	qd_name_copy(opened->queue, queue);
	rc = qd_database_open(connection, NULL, &opened->ledger, error);
	if (rc == 0)
		rc = qd_sqlite_run(qd_database_handle(opened->ledger), schema, error);
	if (rc == 0)
		rc = prepare(opened, &opened->many, ROWS_PER_INSERT, error);
	if (rc == 0)
		rc = prepare(opened, &opened->one, 1, error);
	if (rc == 0)
		*audit = opened;
	else
		qd_audit_close(opened);
	return rc;
}

void qd_audit_close(struct qd_audit *audit)
{
	if (!audit)
		return;
	if (audit->ledger) {
		qd_sqlite.sqlite3_finalize(audit->many.statement);
		qd_sqlite.sqlite3_finalize(audit->one.statement);
	}
	qd_database_close(audit->ledger);
	qd_buffer_free(&audit->groups);
	qd_buffer_free(&audit->rows);
	qd_buffer_free(&audit->failures);
	qd_os_free(audit);
}

/* ---- Noting ---- */

static const char *failure_of(const struct qd_audit *audit, const struct group *group)
{
	return (const char *)audit->failures.data + group->failure_offset;
}

static bool has_failed(const struct qd_audit *audit)
{
	return audit->groups.failed || audit->rows.failed || audit->failures.failed;
}

void qd_audit_add(struct qd_audit *audit, const struct qd_message *message,
                  struct qd_standing standing, int64_t time_ms, const char *failure)
{
	const struct qd_descriptor *descriptor = message->descriptor;
	const struct row row = { message->seq, message->msg_id, message->correl_id };
	const char *target = qd_rule_name_for(&standing.rule->queue, message);
	size_t count = QD_ITEM_COUNT(&audit->groups, struct group);
	struct group *last = count > 0 ? QD_ITEMS(&audit->groups, struct group) + count - 1 : NULL;
	struct group group;

	qd_buffer_add(&audit->rows, &row, sizeof(row));
	if (has_failed(audit))
		return;
	if (last && last->time_ms == time_ms && last->standing.rule == standing.rule &&
	    last->standing.attempts == standing.attempts &&
	    last->reason == descriptor->dead_letter.reason &&
	    last->redrives == descriptor->redrives &&
	    strcmp(last->dest, descriptor->dead_letter.dest) == 0 &&
	    strcmp(last->target, target) == 0 &&
	    strcmp(failure_of(audit, last), failure ? failure : "") == 0) {
		last->row_count++;
		return;
	}
	group = (struct group){ .row_count = 1,
		                .time_ms = time_ms,
		                .standing = standing,
		                .reason = descriptor->dead_letter.reason,
		                .redrives = descriptor->redrives,
		                .failure_offset = audit->failures.length };
	qd_name_copy(group.dest, descriptor->dead_letter.dest);
	qd_name_copy(group.target, target);
	qd_buffer_add(&audit->groups, &group, sizeof(group));
	qd_buffer_add_text(&audit->failures, failure ? failure : "");
	qd_buffer_add_byte(&audit->failures, '\0');
}

void qd_audit_forget(struct qd_audit *audit)
{
	qd_buffer_clear(&audit->groups);
	qd_buffer_clear(&audit->rows);
	qd_buffer_clear(&audit->failures);
}

/* ---- Inserting; a bind that copies nothing cannot fail ---- */

static void bind_text(const struct inserter *inserter, int parameter, const char *text)
{
	if (text[0] == '\0')
		(void)qd_sqlite.sqlite3_bind_null(inserter->statement, parameter);
	else
		(void)qd_sqlite_bind_text(inserter->statement, parameter, qd_bytes_of(text));
}

static void bind_number(const struct inserter *inserter, int parameter, int64_t number)
{
	(void)qd_sqlite.sqlite3_bind_int64(inserter->statement, parameter, number);
}

static void bind_group(const struct qd_audit *audit, struct inserter *inserter,
                       const struct group *group)
{
	const char *failure = failure_of(audit, group);

	bind_text(inserter, PARAMETER_TIME, qd_timestamp_format(group->time_ms, inserter->time));
	bind_text(inserter, PARAMETER_QUEUE, audit->queue);
	bind_number(inserter, PARAMETER_REASON, group->reason);
	bind_text(inserter, PARAMETER_DEST, group->dest);
	bind_number(inserter, PARAMETER_REDRIVES, group->redrives);
	bind_number(inserter, PARAMETER_RULE, (int64_t)group->standing.rule->line);
	bind_text(inserter, PARAMETER_ACTION, qd_action_name(group->standing.rule->action));
	bind_text(inserter, PARAMETER_TARGET, group->target);
	bind_number(inserter, PARAMETER_ATTEMPT, group->standing.attempts);
	bind_text(inserter, PARAMETER_OUTCOME, failure[0] == '\0' ? "done" : "failed");
	bind_text(inserter, PARAMETER_FAILURE, failure);
}

static int insert(const struct qd_audit *audit, struct inserter *inserter, const struct row *rows,
                  struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; i < inserter->row_count; i++) {
		int first = PARAMETER_FIRST_OWN + (int)i * OWN_PARAMETERS;

		bind_number(inserter, first, (int64_t)rows[i].seq);
		bind_text(inserter, first + 1, qd_id_format(&rows[i].msg_id, inserter->ids[i][0]));
		bind_text(inserter, first + 2,
		          qd_id_format(&rows[i].correl_id, inserter->ids[i][1]));
	}
	if (qd_sqlite.sqlite3_step(inserter->statement) != SQLITE_DONE)
		rc = qd_sqlite_fail(qd_database_handle(audit->ledger), error);
	qd_sqlite.sqlite3_reset(inserter->statement);
	return rc;
}

/* A2 */
static int insert_group(struct qd_audit *audit, const struct group *group, const struct row *rows,
                        struct qd_error *error)
{
	const struct inserter *bound = NULL;
	int rc = 0;

	for (size_t done = 0; rc == 0 && done < group->row_count; done += bound->row_count) {
		struct inserter *inserter =
			group->row_count - done >= ROWS_PER_INSERT ? &audit->many : &audit->one;

		if (inserter != bound)
			bind_group(audit, inserter, group);
		bound = inserter;
		rc = insert(audit, inserter, rows + done, error);
	}
	return rc;
}

int qd_audit_commit(struct qd_audit *audit, struct qd_error *error)
{
	const struct group *groups = QD_ITEMS(&audit->groups, struct group);
	const struct row *rows = QD_ITEMS(&audit->rows, struct row);
	int rc;

	if (has_failed(audit))
		return qd_fail_memory(error);
	if (audit->rows.length == 0)
		return qd_commit(audit->connection, error);
	rc = qd_database_begin(audit->ledger, error); /* A1 */
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&audit->groups, struct group); i++) {
		rc = insert_group(audit, &groups[i], rows, error);
		rows += groups[i].row_count;
	}
	qd_audit_forget(audit);
	if (rc == 0)
		return qd_database_commit(audit->ledger, error);
	qd_database_roll_back(audit->ledger);
	return rc;
}
