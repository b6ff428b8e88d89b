/*
 * in_doubt.c - settle the prepared units that dead processes have left, and show those that stay.
 *
 * N1  A database that can be asked has the last word, even against an operator.
 * N2  A database that cannot be asked slows the users of a queue only now and then.
 */
#include "qmgr/in_doubt.h"

#include "base/clock.h"
#include "base/os.h"
#include "qmgr/authority.h"
#include "qmgr/database.h"
#include "qmgr/queue.h"

#include <inttypes.h>

#define DATABASE_WAIT_MS 1000
#define REST_MS 5000 /* N2 */

/* One walk over the prepared units. */
struct walk {
	struct qd_connection *connection;
	bool has_settled;
	bool has_failed;

	qd_undecided_visitor *visit; /* of what is left; may be NULL */
	void *context;
};

static int decide(struct qd_connection *connection, const struct qd_prepared *prepared,
                  bool *committed, struct qd_error *error)
{
	struct qd_database_note note;

	if (!qd_database_note_decode(prepared->note, &note))
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "the unit does not name its database");
	return qd_database_decide(connection, &note, DATABASE_WAIT_MS, committed, error);
}

static int settle(struct qd_connection *connection, const struct qd_prepared *prepared,
                  struct qd_error *error)
{
	bool committed;
	int rc = decide(connection, prepared, &committed, error);

	if (rc == 0)
		rc = qd_store_resolve(connection->store, prepared->id, committed, error);
	/* Somebody else has been quicker. */
	return rc == QD_RC_UOW_NOT_AVAILABLE ? 0 : rc;
}

static int show(const struct walk *walk, const struct qd_prepared *prepared, const char *obstacle,
                struct qd_error *error)
{
	struct qd_database_note note;
	char path[PATH_MAX] = "";
	const struct qd_undecided undecided = {
		.id = prepared->id,
		.time_ms = prepared->time_ns / QD_NS_PER_MS,
		.database = path,
		.obstacle = obstacle,
		.queues = prepared->queues,
		.queue_count = prepared->queue_count,
	};
	int rc = qd_database_note_decode(prepared->note, &note)
	                 ? qd_database_locate(walk->connection, &note, path, error)
	                 : 0;

	return rc != 0 ? rc : walk->visit(walk->context, &undecided, error);
}

static int settle_or_show(void *context, const struct qd_prepared *prepared, struct qd_error *error)
{
	struct walk *walk = context;
	struct qd_error obstacle;

	if (prepared->in_doubt && settle(walk->connection, prepared, &obstacle) == 0) {
		walk->has_settled = true;
		return 0;
	}
	walk->has_failed |= prepared->in_doubt;
	return walk->visit ? show(walk, prepared, prepared->in_doubt ? obstacle.text : NULL, error)
	                   : 0;
}

bool qd_in_doubt_settle(struct qd_queue *queue)
{
	struct qd_connection *connection = queue->connection;
	struct walk walk = { .connection = connection };
	struct qd_error ignored;

	if (!queue->log || !(qd_store_chores(queue->log) & QD_CHORE_PREPARED) ||
	    qd_deadline_left_ms(connection->settling_rest_deadline) > 0)
		return false;
	if (qd_store_each_prepared(connection->store, settle_or_show, &walk, &ignored) != 0 ||
	    walk.has_failed)
		connection->settling_rest_deadline = qd_deadline_after(REST_MS);
	return walk.has_settled;
}

int qd_undecided_each(struct qd_connection *connection, qd_undecided_visitor *visit, void *context,
                      struct qd_error *error)
{
	struct walk walk = { .connection = connection, .visit = visit, .context = context };

	return qd_store_each_prepared(connection->store, settle_or_show, &walk, error);
}

/* ---- By an operator's word ---- */

struct ruling {
	struct qd_connection *connection;
	uint64_t id;
	bool commit;
};

/* N1 */
static int consult_database(void *context, const struct qd_prepared *prepared,
                            struct qd_error *error)
{
	struct ruling *ruling = context;
	struct qd_error obstacle;
	bool committed;

	if (prepared->id != ruling->id || !prepared->in_doubt ||
	    decide(ruling->connection, prepared, &committed, &obstacle) != 0 ||
	    committed == ruling->commit)
		return 0;
	return qd_fail(error, QD_RC_OUTCOME_MIXED,
	               "unit of work %" PRIu64 " cannot be %s, since its database has %s",
	               ruling->id, committed ? "backed out" : "committed",
	               committed ? "committed" : "rolled back");
}

int qd_resolve(struct qd_connection *connection, uint64_t id, bool commit, struct qd_error *error)
{
	struct ruling ruling = { .connection = connection, .id = id, .commit = commit };
	int rc = qd_authorize_control(connection, "CTRL", error);

	if (rc == 0)
		rc = qd_store_each_prepared(connection->store, consult_database, &ruling, error);
	return rc != 0 ? rc : qd_store_resolve(connection->store, id, commit, error);
}
