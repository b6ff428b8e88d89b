/*
 * quiesce.c - refuse new work while the queue manager is quiesced.
 *
 * The fact is a message in the catalog, so it is durable.  Changing it raises the generation, which
 * wakes every waiter and is all that a put or a get has to look at.
 */
#include "qmgr/quiesce.h"

#include "qmgr/authority.h"
#include "qmgr/connection.h"

#define KEY "quiesced" /* that of an object has a colon */

/* *version is 0 if it is running. */
static int look_up(struct qd_catalog *catalog, uint64_t *version, struct qd_error *error)
{
	const struct qd_stored *found = NULL;
	int rc = qd_store_lookup(catalog->queue, qd_bytes_of(KEY), catalog->batch, &found, error);

	*version = found ? found->seq : 0;
	return rc;
}

int qd_check_running(struct qd_connection *connection, struct qd_error *error)
{
	uint64_t generation = qd_store_generation(connection->store);
	uint64_t version;
	int rc;

	if (generation == connection->running_generation || connection->ignores_quiesce)
		return 0;
	rc = look_up(connection->catalog, &version, error);
	if (rc == 0 && version != 0)
		return qd_fail(error, QD_RC_Q_MGR_QUIESCING, "%s is quiesced until qctl resume",
		               qd_qmgr_name(connection));
	if (rc == 0)
		connection->running_generation = generation;
	return rc;
}

void qd_ignore_quiesce(struct qd_connection *connection, bool ignores)
{
	connection->ignores_quiesce = ignores;
}

int qd_check_may_work(struct qd_connection *connection, struct qd_error *error)
{
	return connection->working ? 0 : qd_check_running(connection, error);
}

static int try_to_set(struct qd_catalog *catalog, bool quiesced, struct qd_error *error)
{
	const struct qd_stored message = { .envelope.persistent = true,
		                           .fields[QD_FIELD_NAME] = qd_bytes_of(KEY) };
	struct qd_unit *unit = NULL;
	uint64_t version;
	int rc = look_up(catalog, &version, error);

	if (rc != 0 || (version != 0) == quiesced)
		return rc;
	rc = qd_unit_new(catalog->store, &unit, error);
	if (rc == 0) {
		qd_unit_raise_generation(unit);
		rc = qd_unit_replace(unit, catalog->queue, qd_bytes_of(KEY), version,
		                     quiesced ? &message : NULL, error);
	}
	if (rc == 0)
		rc = qd_unit_commit(unit, error);
	qd_unit_free(unit);
	return rc;
}

static int set_quiesced(struct qd_connection *connection, bool quiesced, struct qd_error *error)
{
	int rc = qd_authorize_control(connection, "CTRL", error);

	if (rc != 0)
		return rc;
	do
		rc = try_to_set(connection->catalog, quiesced, error);
	while (rc == QD_RC_CONFLICT);
	return rc;
}

int qd_quiesce(struct qd_connection *connection, struct qd_error *error)
{
	return set_quiesced(connection, true, error);
}

int qd_resume(struct qd_connection *connection, struct qd_error *error)
{
	return set_quiesced(connection, false, error);
}
