/*
 * dynamic.c - queues that an open makes from a model, and their ends.
 *
 * Y1  A temporary queue is held from before it is defined, so it never exists without an owner.
 * Y2  Once its owner has gone it can be neither opened nor used.  The last handle to leave deletes
 *     it, or else the next sweep; deleting it under a writer would fail that writer's commit.
 * Y3  Nobody can have looked for a generated name before it was made, and a handle on a queue that
 *     is dropped learns so from its log.  So neither change makes others read definitions again.
 */
#include "qmgr/dynamic.h"

#include "base/name.h"
#include "qmgr/authority.h"
#include "qmgr/queue.h"
#include "qmgr/subscription.h"
#include "qmgr/temporary.h"

#define GENERATED_DIGITS 16
#define PREFIX_MAX (QD_NAME_MAX - GENERATED_DIGITS)

/* ---- Creating ---- */

static int name_from(const char *pattern, char name[QD_NAME_MAX + 1], struct qd_error *error)
{
	size_t length = strcspn(pattern, "*");
	bool is_prefix = strcmp(pattern + length, "*") == 0;
	char prefix[QD_NAME_MAX + 1];

	qd_name_copy(prefix, pattern);
	qd_name_copy(name, pattern);
	if (is_prefix && length <= PREFIX_MAX) {
		prefix[length] = '\0';
		if (length == 0 || qd_name_is_valid(prefix))
			return qd_unique_name(prefix, name, error);
	}
	if (qd_name_is_valid(pattern))
		return 0;
	return qd_fail(error, QD_RC_DYNAMIC_Q_NAME_ERROR,
	               "'%.64s' is neither a name, nor up to %d characters of one and a *", pattern,
	               PREFIX_MAX);
}

bool qd_is_generated_name(const char *name)
{
	size_t length = strlen(name);

	return length >= GENERATED_DIGITS &&
	       strspn(name + length - GENERATED_DIGITS, "0123456789ABCDEF") == GENERATED_DIGITS;
}

void qd_dynamic_inherit(struct qd_entry *entry, const struct qd_entry *model)
{
	for (const struct qd_attribute *row = NULL; (row = qd_attribute_after(model->class, row));)
		qd_entry_copy(entry, row->keyword, model, row->keyword);
	if (!qd_entry_is(entry, "DEFTYPE", "TEMPDYN"))
		return;
	qd_entry_set_number(entry, QD_ENTRY_WHILE_HELD, 1);
	qd_entry_set(entry, "DEFPSIST", "NO");
	qd_entry_set(entry, "NPMCLASS", "NORMAL");
	qd_entry_set(entry, "HISTORY", "NONE");
}

static int hold(struct qd_queue *queue, const char *name, struct qd_error *error)
{
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, QD_OBJECT_QLOCAL, name, error);

	if (rc == 0)
		rc = qd_hold_take(queue->connection->catalog, &entry, &queue->hold, error);
	qd_entry_free(&entry);
	return rc;
}

static int define(struct qd_queue *queue, const struct qd_entry *model, const char *name,
                  bool is_generated, struct qd_error *error)
{
	struct qd_catalog *catalog = queue->connection->catalog;
	struct qd_object_change request = {
		.type = QD_OBJECT_QLOCAL,
		.name = name,
		.flags = QD_CHANGE_FROM_MODEL,
		.like = model->name,
	};
	int rc = 0;

	/* A trigger monitor watches the definitions for queues that it should serve. */
	if (is_generated && !qd_entry_is(model, "TRIGGER", "YES"))
		request.flags |= QD_CHANGE_UNANNOUNCED; /* Y3 */
	/* The queues of the dead go now.  One with this name would look alive once it is held. */
	qd_sweep(catalog);
	if (qd_entry_is(model, "DEFTYPE", "TEMPDYN"))
		rc = hold(queue, name, error); /* Y1 */
	if (rc == 0)
		rc = qd_catalog_change(catalog, QD_CATALOG_DEFINE, &request, error);
	if (rc == QD_RC_OBJECT_IN_USE || rc == QD_RC_OBJECT_ALREADY_EXISTS ||
	    rc == QD_RC_OBJECT_TYPE_ERROR)
		return qd_fail(error, QD_RC_OBJECT_ALREADY_EXISTS, "there is already a queue %s",
		               name);
	return rc;
}

int qd_dynamic_create(struct qd_queue *queue, const char *pattern, struct qd_error *error)
{
	struct qd_resolution *resolution = &queue->path.resolution;
	char name[QD_NAME_MAX + 1];
	struct qd_entry model;
	int rc;

	if (!pattern)
		return qd_fail(
			error, QD_RC_Q_TYPE_ERROR,
			"%s is a model queue, which holds no messages; queues are made from it",
			resolution->object);
	rc = qd_catalog_read(queue->connection->catalog, QD_OBJECT_QMODEL, resolution->object,
	                     &model, error);
	if (rc == 0 && qd_entry_is(&model, "DEFTYPE", "SHAREDYN"))
		rc = qd_fail(error, QD_RC_UNAVAILABLE,
		             "%s would define a queue on every member, which qdeck cannot do; "
		             "ALTER it to DEFTYPE(PERMDYN) to use it on this queue manager alone",
		             model.name);
	if (rc == 0)
		rc = name_from(pattern, name, error);
	if (rc == 0)
		rc = define(queue, &model, name, strcmp(name, pattern) != 0, error);
	qd_entry_free(&model);
	if (rc != 0)
		return rc;
	qd_name_copy(resolution->object, name);
	resolution->is_created = true;
	return 0;
}

/* ---- Ending ---- */

/* Y3 */
bool qd_end_is_announced(const struct qd_entry *entry)
{
	return entry->class->type != QD_OBJECT_QLOCAL ||
	       !qd_entry_number(entry, QD_ENTRY_WHILE_HELD) || qd_entry_is(entry, "TRIGGER", "YES");
}

static bool has_owner(struct qd_queue *queue)
{
	struct qd_error ignored;
	struct qd_entry entry;
	bool is_held;

	if (queue->hold)
		return true;
	is_held = qd_entry_init(&entry, QD_OBJECT_QLOCAL, queue->definition.name, &ignored) != 0 ||
	          qd_is_held(queue->connection->catalog, &entry);
	qd_entry_free(&entry);
	return is_held;
}

/* Y2 */
int qd_dynamic_check_owner(struct qd_queue *queue, int reason, struct qd_error *error)
{
	if (has_owner(queue))
		return 0;
	return qd_fail(error, reason, "the temporary queue %s has gone with its owner",
	               queue->definition.name);
}

void qd_dynamic_disown(struct qd_queue *queue)
{
	qd_hold_release(queue->connection->catalog, queue->hold);
	queue->hold = NULL;
}

/* The library's own handles do not keep a queue, and may close in the midst of another change. */
void qd_dynamic_leave(struct qd_queue *queue)
{
	if (queue->definition.temporary && !queue->is_quiet && !has_owner(queue))
		qd_delete_lapsed(queue->connection->catalog, QD_OBJECT_QLOCAL,
		                 queue->definition.name);
}

static int check_deletable(struct qd_queue *queue, struct qd_error *error)
{
	const struct qd_resolution *resolution = &queue->path.resolution;
	bool is_direct = queue->defined && !queue->path.has_defaults && !resolution->is_remote;
	struct qd_entry entry = { 0 };
	int rc = is_direct ? qd_queue_refresh(queue, error) : 0;

	if (rc == 0 && is_direct)
		rc = qd_catalog_read(queue->connection->catalog, QD_OBJECT_QLOCAL,
		                     resolution->object, &entry, error);
	if (rc == 0 && !(is_direct && qd_entry_is(&entry, "DEFTYPE", "PERMDYN")))
		rc = qd_fail(error, QD_RC_OPTION_NOT_VALID_FOR_TYPE,
		             "%.200s is neither a permanent dynamic queue nor this handle's own",
		             qd_queue_name(queue));
	qd_entry_free(&entry);
	return rc;
}

static int delete_permanent(struct qd_queue *queue, unsigned flags, struct qd_error *error)
{
	const struct qd_object_change request = { .type = QD_OBJECT_QLOCAL,
		                                  .name = queue->definition.name,
		                                  .flags = flags };
	struct qd_error ignored;
	int rc = queue->path.resolution.is_created
	                 ? 0
	                 : qd_authorize_change(queue->connection, QD_CATALOG_DELETE, &request,
	                                       error);

	if (rc != 0)
		return rc;
	/* The handle's own use must not count, and it resumes if the queue stays. */
	for (enum qd_role role = 0; role < QD_ROLE_COUNT; role++)
		if (queue->attached[role])
			qd_store_detach(queue->log, role);
	rc = qd_catalog_change(queue->connection->catalog, QD_CATALOG_DELETE, &request, error);
	for (enum qd_role role = 0; role < QD_ROLE_COUNT; role++)
		queue->attached[role] = rc != 0 && queue->attached[role] &&
		                        qd_store_attach(queue->log, role, &ignored) == 0;
	return rc;
}

int qd_close_and_delete(struct qd_queue *queue, unsigned flags, struct qd_error *error)
{
	int rc = qd_check_call(flags & ~(unsigned)QD_CHANGE_PURGE, 0, error);

	if (rc == 0 && !queue->hold) {
		rc = check_deletable(queue, error);
		if (rc == 0)
			rc = delete_permanent(queue, flags, error);
	}
	if (rc == 0)
		qd_close(queue);
	return rc;
}
