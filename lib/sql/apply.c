/*
 * apply.c - apply messages to a database, so that each has all of its effect or none.
 *
 * A savepoint for each message costs more than a simple INSERT, so there is none until a message
 * has failed.  A failure that no savepoint covers has the unit repeated, as far as that message,
 * which is then set aside untried.  The same serves a group, and SQL that ends the transaction.
 *
 * A1  A message is set aside only for its own fault, and leaves nothing in the database.
 * A2  A repeated unit ends with the item that failed, so every unit makes headway.
 */
#include "sql/apply.h"

#include "format/group.h"

static const char step_texts[][24] = {
	[QD_SAVEPOINT_MAKE] = "SAVEPOINT message",
	[QD_SAVEPOINT_UNDO] = "ROLLBACK TO message",
	[QD_SAVEPOINT_RELEASE] = "RELEASE message",
};

static int take_step(struct qd_applier *applier, enum qd_savepoint_step step,
                     struct qd_error *error)
{
	sqlite3 *database = applier->script->database;
	sqlite3_stmt **statement = &applier->steps[step];
	int rc = *statement ? 0 : qd_sqlite_prepare(database, step_texts[step], statement, error);

	if (rc == 0 && qd_sqlite.sqlite3_step(*statement) != SQLITE_DONE)
		rc = qd_sqlite_fail(database, error);
	qd_sqlite.sqlite3_reset(*statement);
	return rc;
}

static int set_aside(struct qd_applier *applier, struct qd_batch *batch, size_t place,
                     const struct qd_error *verdict, struct qd_error *error)
{
	const struct qd_account account = { .reason = verdict->reason, .cause = verdict->text };

	applier->refused++;
	return qd_gate_set_aside(applier->lane, batch, place, &account, error);
}

/* A2 */
static int condemn(struct qd_applier *applier, const struct qd_error *verdict)
{
	applier->verdict = *verdict;
	applier->condemned_seq = applier->item_seq;
	applier->retry_size = applier->item_place;
	applier->is_careful = true;
	return verdict->reason;
}

/* A1 */
static int apply(struct qd_applier *applier, struct qd_batch *batch, size_t place, bool is_alone,
                 struct qd_error *error)
{
	struct qd_script *script = applier->script;
	bool has_savepoint = applier->is_careful && is_alone;
	struct qd_error verdict;
	int rc = has_savepoint ? take_step(applier, QD_SAVEPOINT_MAKE, error) : 0;

	if (rc != 0)
		return rc;
	rc = qd_script_run(script, &batch->messages[place], NULL, NULL, error);
	if (rc == 0 && !applier->is_inside_item)
		rc = qd_script_check_deferred(script, error);
	if (rc == 0)
		return has_savepoint ? take_step(applier, QD_SAVEPOINT_RELEASE, error) : 0;
	if (!script->is_at_fault)
		return rc;
	if (!has_savepoint || qd_sqlite.sqlite3_get_autocommit(script->database))
		return condemn(applier, error);
	verdict = *error;
	rc = take_step(applier, QD_SAVEPOINT_UNDO, error);
	if (rc == 0)
		rc = take_step(applier, QD_SAVEPOINT_RELEASE, error);
	return rc != 0 ? rc : set_aside(applier, batch, place, &verdict, error);
}

int qd_applier_take(struct qd_applier *applier, struct qd_batch *batch, struct qd_error *error)
{
	int rc = qd_database_begin(applier->database, error);

	applier->retry_size = 0;
	for (size_t place = 0; rc == 0 && place < batch->count; place++) {
		const struct qd_message *message = &batch->messages[place];
		bool is_grouped = applier->keeps_groups && qd_message_is_grouped(message);

		applier->met++;
		if (!applier->is_inside_item) {
			applier->item_seq = message->seq;
			applier->item_place = applier->met;
		}
		applier->is_inside_item =
			is_grouped &&
			(place + 1 < batch->count || qd_group_is_under_way(applier->lane->queue));
		if (applier->item_seq == applier->condemned_seq)
			rc = set_aside(applier, batch, place, &applier->verdict, error);
		else
			rc = apply(applier, batch, place, !is_grouped, error);
	}
	return rc;
}

static void end_unit(struct qd_applier *applier)
{
	applier->met = 0;
	applier->refused = 0;
	applier->is_inside_item = false;
}

int qd_applier_commit(struct qd_applier *applier, struct qd_error *error)
{
	/* A unit of nothing but duplicates has no business with the database. */
	int rc = applier->met > 0 ? qd_database_commit(applier->database, error)
	                          : qd_commit(applier->lane->connection, error);

	if (rc == 0) {
		applier->applied += applier->met - applier->refused;
		applier->is_careful = applier->refused > 0;
		applier->condemned_seq = 0;
	}
	end_unit(applier);
	return rc;
}

void qd_applier_roll_back(struct qd_applier *applier)
{
	qd_database_roll_back(applier->database);
	end_unit(applier);
}

void qd_applier_free(struct qd_applier *applier)
{
	for (size_t i = 0; i < QD_COUNT_OF(applier->steps); i++)
		if (applier->steps[i])
			qd_sqlite.sqlite3_finalize(applier->steps[i]);
}
