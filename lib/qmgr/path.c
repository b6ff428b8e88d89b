/* path.c - use the path that resolve.c has found: address messages, and say what it allows. */
#include "qmgr/resolve.h"

#include "base/name.h"
#include "qmgr/balancer.h"
#include "qmgr/queue.h"

const struct qd_resolution *qd_queue_resolution(const struct qd_queue *queue)
{
	return &queue->path.resolution;
}

static const char *local_queue_of(const struct qd_queue *queue)
{
	if (queue->balancer)
		return qd_balancer_local_queue(queue);
	return queue->log ? queue->definition.name : NULL;
}

bool qd_is_same_queue(const struct qd_queue *one, const struct qd_queue *other)
{
	const char *name = local_queue_of(one);
	const char *other_name = local_queue_of(other);

	if (one->log && other->log)
		return one->log == other->log;
	return name && other_name && strcmp(name, other_name) == 0;
}

const char *qd_put_inhibitor(const struct qd_queue *queue)
{
	return queue->path.put_inhibitor[0] ? queue->path.put_inhibitor : qd_queue_name(queue);
}

const char *qd_get_inhibitor(const struct qd_queue *queue)
{
	return queue->path.get_inhibitor[0] ? queue->path.get_inhibitor : qd_queue_name(queue);
}

/* A reply-to name that is a remote definition stands for its RNAME and RQMNAME. */
static void find_reply_alias(struct qd_connection *connection, const char *name,
                             struct qd_reply_alias *alias)
{
	struct qd_error ignored;
	struct qd_entry entry;

	alias->generation = qd_store_generation(connection->store);
	qd_name_copy(alias->name, name);
	qd_name_copy(alias->queue, name);
	qd_name_copy(alias->qmgr, qd_qmgr_name(connection));
	if (qd_find_queue(connection->catalog, name, &entry, &ignored) == 0 &&
	    entry.class->type == QD_OBJECT_QREMOTE && !qd_entry_is(&entry, "RNAME", "")) {
		qd_name_copy(alias->queue, qd_entry_text(&entry, "RNAME"));
		if (!qd_entry_is(&entry, "RQMNAME", ""))
			qd_name_copy(alias->qmgr, qd_entry_text(&entry, "RQMNAME"));
	}
	qd_entry_free(&entry);
}

void qd_path_address(struct qd_queue *queue, struct qd_descriptor *descriptor)
{
	const struct qd_resolution *resolution = &queue->path.resolution;
	struct qd_reply_alias *alias = &queue->reply_alias;

	if (resolution->is_remote) {
		qd_name_copy(descriptor->remote_queue, resolution->queue);
		qd_name_copy(descriptor->remote_qmgr, resolution->qmgr);
	}
	if (descriptor->reply_to[0] == '\0' || descriptor->reply_to_qmgr[0] != '\0')
		return;
	if (strcmp(alias->name, descriptor->reply_to) != 0 ||
	    alias->generation != qd_store_generation(queue->connection->store))
		find_reply_alias(queue->connection, descriptor->reply_to, alias);
	qd_name_copy(descriptor->reply_to, alias->queue);
	qd_name_copy(descriptor->reply_to_qmgr, alias->qmgr);
}

int qd_path_check_use(const struct qd_queue *queue, struct qd_error *error)
{
	const struct qd_resolution *resolution = &queue->path.resolution;
	bool reads = queue->flags & (QD_OPEN_ANY_INPUT | QD_OPEN_BROWSE);

	if (reads && resolution->is_topic)
		return qd_fail(error, QD_RC_OPTION_NOT_VALID_FOR_TYPE,
		               "%s is an alias of the topic %s; subscribe to read it",
		               resolution->object, resolution->queue);
	if (reads && resolution->is_remote)
		return qd_fail(
			error, QD_RC_OPTION_NOT_VALID_FOR_TYPE,
			"%s is a queue of %s, and can be read only there; its messages wait on %s",
			resolution->object, resolution->qmgr, queue->definition.name);
	if (resolution->is_topic && queue->is_quiet)
		return qd_fail(error, QD_RC_ALIAS_BASE_Q_TYPE_ERROR,
		               "%s is an alias of a topic, where a queue is needed",
		               resolution->object);
	return 0;
}

bool qd_is_unresolved(int reason)
{
	static const int reasons[] = {
		QD_RC_UNKNOWN_OBJECT_NAME,   QD_RC_Q_DELETED,
		QD_RC_OBJECT_NAME_ERROR,     QD_RC_OBJECT_Q_MGR_NAME_ERROR,
		QD_RC_OBJECT_CHANGED,        QD_RC_Q_TYPE_ERROR,
		QD_RC_UNKNOWN_ALIAS_BASE_Q,  QD_RC_ALIAS_BASE_Q_TYPE_ERROR,
		QD_RC_REMOTE_Q_NAME_ERROR,   QD_RC_UNKNOWN_REMOTE_Q_MGR,
		QD_RC_UNKNOWN_XMIT_Q,        QD_RC_XMIT_Q_TYPE_ERROR,
		QD_RC_XMIT_Q_USAGE_ERROR,    QD_RC_UNKNOWN_DEF_XMIT_Q,
		QD_RC_DEF_XMIT_Q_TYPE_ERROR, QD_RC_DEF_XMIT_Q_USAGE_ERROR,
		QD_RC_UNAVAILABLE,           QD_RC_CLUSTER_RESOLUTION_ERROR,
	};

	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++)
		if (reasons[i] == reason)
			return true;
	return false;
}
