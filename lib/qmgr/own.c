/*
 * own.c - tell the queues on which a message is as good as an order to the queue manager's tools.
 *
 * A trigger names a command to run, and a dead letter names a queue to put to.  It goes by the
 * definitions alone, so asking opens nothing and raises no event.
 */
#include "qdeck-operations.h"

#include "base/name.h"
#include "qmgr/catalog_private.h"
#include "qmgr/resolve.h"

#define OWN_NAMES "SYSTEM.*"
#define SAMPLE_QUEUE "SYSTEM.DEFAULT.LOCAL.QUEUE" /* MQ's habitual target for a first test */

/* Empty if the name leads away, or to a topic.  One that leads nowhere yet stands for itself. */
static int find_end(struct qd_connection *connection, const char *queue, const char *qmgr,
                    char end[QD_NAME_MAX + 1], struct qd_error *error)
{
	struct qd_queue_definition definition;
	struct qd_path path = { 0 };
	const struct qd_resolution *found = &path.resolution;
	int rc;

	qd_name_copy(path.resolution.object, queue);
	qd_name_copy(path.resolution.object_qmgr, qmgr ? qmgr : "");
	rc = qd_path_follow(connection, &path, &definition, error);
	if (rc == 0)
		qd_name_copy(end, found->is_remote || found->is_topic ? "" : found->queue);
	else
		qd_name_copy(end, qd_is_local_qmgr(connection, qmgr) ? queue : "");
	return qd_is_unresolved(rc) ? 0 : rc;
}

static int fail_own(const char *name, const char *kind, struct qd_error *error)
{
	return qd_fail(error, QD_RC_NOT_AUTHORIZED, "%s is %s, and takes nothing from outside",
	               name, kind);
}

static int check_not_initiation(struct qd_connection *connection, const char *name,
                                struct qd_error *error)
{
	struct qd_buffer served = { 0 };
	int rc = qd_catalog_filed(connection->catalog, QD_OBJECT_QLOCAL, qd_bytes_of(name), &served,
	                          error);

	if (rc == 0 && served.length > 0)
		rc = fail_own(name, "an initiation queue", error);
	qd_entries_free(&served);
	return rc;
}

static int check_not_dead_letters(struct qd_connection *connection, const char *name,
                                  struct qd_error *error)
{
	struct qd_qmgr_definition qmgr;
	char end[QD_NAME_MAX + 1] = "";
	int rc = qd_catalog_qmgr(connection->catalog, &qmgr, error);

	if (rc == 0 && qmgr.dead_letter_queue[0] != '\0')
		rc = find_end(connection, qmgr.dead_letter_queue, NULL, end, error);
	if (rc == 0 && strcmp(name, end) == 0)
		return fail_own(name, "the dead-letter queue", error);
	return rc;
}

int qd_check_not_own(struct qd_connection *connection, const char *queue, const char *qmgr,
                     struct qd_error *error)
{
	char end[QD_NAME_MAX + 1];
	int rc = find_end(connection, queue, qmgr, end, error);

	if (rc != 0 || end[0] == '\0')
		return rc;
	if (qd_name_matches(OWN_NAMES, end) && strcmp(end, SAMPLE_QUEUE) != 0)
		return fail_own(end, "the queue manager's own", error);
	rc = check_not_initiation(connection, end, error);
	return rc != 0 ? rc : check_not_dead_letters(connection, end, error);
}
