/* connection.c - create a queue manager, connect to one, and hold its named locks. */
#include "qmgr/connection.h"

#include "base/name.h"
#include "base/os.h"
#include "format/constants.h"
#include "qmgr/authority.h"
#include "qmgr/queue.h"
#include "qmgr/report.h"
#include "qmgr/shared.h"
#include "qmgr/trigger.h"

#include <stdio.h>

#define CONNECT_FLAGS ((unsigned)(QD_CONNECT_CREATE | QD_CONNECT_DEFER_TIDY))

static int create_store(const struct qd_location *location, struct qd_error *error)
{
	const char *const queues[] = { QD_CATALOG_QUEUE, NULL };
	const struct qd_store_layout layout = { .name = location->name, .queues = queues };
	int rc = qd_store_create(location->directory, &layout, error);

	if (rc == QD_RC_NOT_AUTHORIZED && location->home_length > 0)
		qd_error_append(error, "; set QDECK_HOME to a directory that you can write");
	return rc;
}

static int open_store(struct qd_connection *connection, bool create, struct qd_error *error)
{
	const struct qd_location *location = &connection->location;
	int rc = qd_store_open(location->directory, &connection->store, error);

	if (rc != QD_RC_Q_MGR_NAME_ERROR)
		return rc;
	if (!create)
		return qd_fail_no_qmgr(location, error);
	rc = create_store(location, error);
	if (rc != 0 && rc != QD_RC_OBJECT_ALREADY_EXISTS)
		return rc;
	return qd_store_open(location->directory, &connection->store, error);
}

int qd_create(const char *qmgr, struct qd_error *error)
{
	struct qd_connection *connection = NULL;
	struct qd_location location;
	int rc = qd_locate(qmgr, &location, error);

	if (rc == 0)
		rc = create_store(&location, error);
	/* The first connection gives it the default objects. */
	if (rc == 0)
		rc = qd_connect(location.directory, 0, &connection, error);
	qd_disconnect(connection);
	return rc;
}

int qd_connect(const char *qmgr, unsigned flags, struct qd_connection **connection,
               struct qd_error *error)
{
	struct qd_connection *fresh;
	int rc;

	*connection = NULL;
	if (flags & ~CONNECT_FLAGS)
		return qd_fail(error, QD_RC_OPTIONS_ERROR, "unknown connect flags %#x",
		               flags & ~CONNECT_FLAGS);
	fresh = qd_os_allocate(sizeof(*fresh));
	if (!fresh)
		return qd_fail_memory(error);
	fresh->defer_tidy = flags & QD_CONNECT_DEFER_TIDY;
	rc = qd_locate(qmgr, &fresh->location, error);
	if (rc == 0)
		rc = open_store(fresh, flags & QD_CONNECT_CREATE, error);
	if (rc == 0)
		rc = qd_catalog_open(fresh, fresh->store, &fresh->catalog, error);
	if (rc == 0)
		rc = qd_authorize_connect(fresh, error);
	if (rc == 0)
		*connection = fresh;
	else
		qd_disconnect(fresh);
	return rc;
}

void qd_disconnect(struct qd_connection *connection)
{
	struct qd_error ignored;

	if (!connection)
		return;
	(void)qd_back_out(connection, 0, &ignored);
	while (connection->queues)
		qd_close(connection->queues);
	while (connection->subscriptions)
		qd_subscription_close(connection->subscriptions);
	while (connection->tables)
		qd_close(connection->tables);
	qd_reports_free(connection);
	qd_trigger_forget(connection);
	for (size_t i = 0; i < QD_WORK_COUNT; i++)
		qd_unit_free(connection->units[i]);
	for (size_t i = 0; i < QD_SCRATCH_COUNT; i++)
		if (connection->scratch[i])
			qd_store_batch_free(connection->scratch[i]);
	qd_shared_disconnect(connection);
	if (connection->catalog)
		qd_catalog_close(connection->catalog);
	qd_store_close(connection->store);
	qd_os_free(connection);
}

const char *qd_qmgr_name(const struct qd_connection *connection)
{
	return qd_store_name(connection->store);
}

const char *qd_qmgr_directory(const struct qd_connection *connection)
{
	return connection->location.directory;
}

void qd_name_program(struct qd_connection *connection, const char *name)
{
	struct qd_identity *identity = &connection->identity;

	qd_identity_find(identity);
	(void)snprintf(identity->program, sizeof(identity->program), "%s", name);
}

void qd_interrupt(struct qd_connection *connection)
{
	qd_store_interrupt(connection->store);
}

void qd_on_warning(struct qd_connection *connection, void (*warn)(const char *text))
{
	connection->warn = warn;
}

int qd_lock(struct qd_connection *connection, const char *name, int64_t wait_ms,
            struct qd_error *error)
{
	if (!name || name[0] == '\0')
		return qd_fail(error, QD_RC_USAGE, "a lock needs a name");
	return qd_store_lock(connection->store, name, wait_ms, error);
}

void qd_unlock(struct qd_connection *connection, const char *name)
{
	if (name)
		qd_store_unlock(connection->store, name);
}

struct qd_catalog *qd_connection_catalog(struct qd_connection *connection)
{
	return connection->catalog;
}

int qd_connection_unit(struct qd_connection *connection, enum qd_work work, struct qd_unit **unit,
                       struct qd_error *error)
{
	struct qd_unit **kept = &connection->units[work];
	int rc = *kept ? 0 : qd_unit_new(connection->store, kept, error);

	*unit = *kept;
	return rc;
}

int qd_connection_scratch(struct qd_connection *connection, enum qd_scratch scratch,
                          struct qd_store_batch **batch, struct qd_error *error)
{
	struct qd_store_batch **kept = &connection->scratch[scratch];
	int rc = *kept ? 0 : qd_store_batch_new(kept, error);

	*batch = *kept;
	return rc;
}

const struct qd_identity *qd_connection_identity(struct qd_connection *connection)
{
	if (connection->identity.user[0] == '\0')
		qd_identity_find(&connection->identity);
	return &connection->identity;
}

void qd_connection_describe(const struct qd_connection *connection, const char *format,
                            struct qd_descriptor *descriptor)
{
	const char *name = qd_qmgr_name(connection);

	qd_descriptor_init(descriptor);
	(void)snprintf(descriptor->format, sizeof(descriptor->format), "%s", format);
	qd_name_copy(descriptor->reply_to_qmgr, name);
	descriptor->put_appl_type = QD_APPL_TYPE_QMGR;
	(void)snprintf(descriptor->put_appl_name, sizeof(descriptor->put_appl_name), "%s", name);
	descriptor->put_time_ms = qd_now_ms();
}
