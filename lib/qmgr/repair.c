/*
 * repair.c - repair a queue manager: its store, and then the match of definitions and logs.
 *
 * The store is repaired without the definitions.  Afterwards each defined queue is given a log, and
 * each log that has had messages a definition.  Any step can be cut short and repeated.
 */
#include "base/ascii.h"
#include "base/name.h"
#include "qmgr/catalog_private.h"
#include "qmgr/connection.h"

#include <stdlib.h>

struct mending {
	struct qd_location location;
	qd_repair_listener *listen;
	void *context;
	bool has_lost_definitions;
};

static void relay(void *context, enum qd_repair_kind kind, const char *line)
{
	struct mending *mending = context;

	if (kind == QD_REPAIR_LOSS && strstr(line, QD_CATALOG_QUEUE ":"))
		mending->has_lost_definitions = true;
	mending->listen(mending->context, kind, line);
}

static int repair_store(struct mending *mending, const char *const *queues, struct qd_error *error)
{
	const struct qd_store_layout layout = { .name = mending->location.name, .queues = queues };
	const struct qd_repair_request request = { mending->location.directory, &layout, relay,
		                                   mending };
	int rc = qd_store_repair(&request, error);

	return rc == QD_RC_Q_MGR_NAME_ERROR ? qd_fail_no_qmgr(&mending->location, error) : rc;
}

static int compare_names(const void *name, const void *listed)
{
	return strcmp(name, *(char *const *)listed);
}

static bool is_among(const char *name, const struct qd_names *names)
{
	return names->count > 0 &&
	       bsearch(name, names->names, names->count, sizeof(*names->names), compare_names);
}

static int define_queue(struct mending *mending, struct qd_connection *connection, const char *name,
                        struct qd_error *error)
{
	const struct qd_object_change request = { .type = QD_OBJECT_QLOCAL, .name = name };
	struct qd_store_status status = { 0 };
	struct qd_store_queue *log = NULL;
	struct qd_error line;
	int rc = qd_store_queue_open(connection->store, name, false, &log, error);

	if (rc == 0)
		rc = qd_store_status(log, &status, error);
	qd_store_queue_close(log);
	/* An empty log is what a crash leaves of a definition that never committed. */
	if (rc != 0 || (status.depth == 0 && !mending->has_lost_definitions))
		return rc;
	rc = qd_object_define(connection, &request, error);
	qd_error_set(&line, 0, "repaired: %s is now defined, with default attributes", name);
	if (rc == 0)
		mending->listen(mending->context, QD_REPAIR_DONE, line.text);
	return rc;
}

/* Every new queue is modelled on one of the initial objects. */
static int restore_initial_objects(struct mending *mending, struct qd_connection *connection,
                                   struct qd_error *error)
{
	const struct qd_object_change request = { .type = QD_OBJECT_QMGR,
		                                  .flags = QD_CHANGE_SUPPLY_AGAIN };
	const struct qd_object_class *class;
	struct qd_queue_definition model;
	int rc = qd_class_find(QD_OBJECT_QLOCAL, &class, error);

	if (rc == 0)
		rc = qd_catalog_queue(connection->catalog, class->default_object, &model, error);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME || (rc == 0 && mending->has_lost_definitions))
		rc = qd_catalog_change(connection->catalog, QD_CATALOG_SUPPLY, &request, error);
	return rc;
}

/* Leaves in *defined the queues that had a definition before, and says whether all have logs. */
static int define_logs(struct mending *mending, struct qd_names *defined, bool *lacks_logs,
                       struct qd_error *error)
{
	struct qd_connection *connection = NULL;
	struct qd_names logs = { 0 };
	int rc = qd_connect(mending->location.directory, 0, &connection, error);

	if (rc == 0)
		rc = restore_initial_objects(mending, connection, error);
	if (rc == 0)
		rc = qd_object_names(connection, QD_OBJECT_QLOCAL, "*", defined, error);
	if (rc == 0)
		rc = qd_log_names(connection, &logs, error);
	for (size_t i = 0; rc == 0 && i < logs.count; i++)
		if (qd_name_is_valid(logs.names[i]) && !is_among(logs.names[i], defined) &&
		    !qd_starts_with(logs.names[i], QD_INTERNAL_PREFIX))
			rc = define_queue(mending, connection, logs.names[i], error);
	for (size_t i = 0; rc == 0 && i < defined->count; i++)
		*lacks_logs |= !is_among(defined->names[i], &logs);
	qd_names_free(&logs);
	qd_disconnect(connection);
	return rc;
}

static int supply_logs(struct mending *mending, const struct qd_names *defined,
                       struct qd_error *error)
{
	struct qd_buffer list = { 0 };
	const char *end = NULL;
	int rc;

	qd_buffer_add(&list, defined->names, defined->count * sizeof(*defined->names));
	qd_buffer_add(&list, &end, sizeof(end));
	rc = list.failed ? qd_fail_memory(error)
	                 : repair_store(mending, QD_ITEMS(&list, const char *), error);
	qd_buffer_free(&list);
	return rc;
}

int qd_repair(const char *qmgr, qd_repair_listener *listen, void *context, struct qd_error *error)
{
	static const char *const catalog[] = { QD_CATALOG_QUEUE, NULL };
	struct mending mending = { .listen = listen, .context = context };
	struct qd_names defined = { 0 };
	bool lacks_logs = false;
	int rc = qd_locate(qmgr, &mending.location, error);

	if (rc == 0 && !listen)
		rc = qd_fail(error, QD_RC_USAGE, "a repair needs a listener, to say what was lost");
	if (rc == 0)
		rc = repair_store(&mending, catalog, error);
	if (rc == 0)
		rc = define_logs(&mending, &defined, &lacks_logs, error);
	if (rc == 0 && lacks_logs)
		rc = supply_logs(&mending, &defined, error);
	qd_names_free(&defined);
	return rc;
}
