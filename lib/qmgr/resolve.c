/*
 * resolve.c - follow a name through aliases and remote definitions to a local queue or a topic.
 *
 * N1  A local queue that is named directly costs one lookup.
 * N2  A handle stays with the local queue or the topic that it opened.  It follows every other
 *     change to the definitions on its path.
 * N3  A path has at most HOPS_MAX steps, so definitions that name each other are an error.
 */
#include "qmgr/resolve.h"

#include "base/name.h"
#include "qmgr/catalog_private.h"
#include "qmgr/queue.h"

#define HOPS_MAX 8

/* The state of one resolution.  The path's queue and qmgr are what is to be followed next. */
struct walk {
	struct qd_catalog *catalog;
	const char *local_qmgr;
	struct qd_path path;
	struct qd_queue_definition definition;
	bool has_ended;

	/* Of the last definition that was passed; the names are empty before the first. */
	enum qd_object_type via_type;
	char via[QD_NAME_MAX + 1];
	char cluster[QD_NAME_MAX + 1];
	char transmission_queue[QD_NAME_MAX + 1];
	bool passed_qmgr_alias;
};

/* The types of queue share their names, so one lookup finds any.  With none the version is 0. */
static int find_queue(struct qd_catalog *catalog, const char *name, struct qd_entry *entry,
                      struct qd_error *error)
{
	const struct qd_object_class *class;
	int rc = qd_entry_init(entry, QD_OBJECT_QLOCAL, name, error);

	if (rc == 0)
		rc = qd_catalog_lookup(catalog, entry, error);
	for (size_t i = 0; rc == QD_RC_OBJECT_TYPE_ERROR && (class = qd_class_at(i)); i++) {
		if (qd_entry_is(entry, QD_ENTRY_TYPE, class->keyword)) {
			entry->class = class;
			rc = 0;
		}
	}
	return rc;
}

static bool is_a(const struct qd_entry *entry, enum qd_object_type type)
{
	return entry->version != 0 && entry->class->type == type;
}

static void note_inhibitor(char inhibitor[QD_NAME_MAX + 1], const struct qd_entry *entry,
                           const char *keyword)
{
	if (inhibitor[0] == '\0' && qd_entry_is(entry, keyword, "DISABLED"))
		qd_name_copy(inhibitor, entry->name);
}

static uint32_t lower_cap(uint32_t a, uint32_t b)
{
	return a == 0 || b == 0 ? a + b : QD_MIN(a, b);
}

/* Takes in an alias or a remote definition. */
static void pass(struct walk *walk, const struct qd_entry *entry)
{
	struct qd_path *path = &walk->path;

	if (!path->has_defaults) {
		path->resolution.type = entry->class->type;
		path->has_defaults = true;
		path->default_persistent = qd_entry_is(entry, "DEFPSIST", "YES");
		path->default_priority = (uint32_t)qd_entry_number(entry, "DEFPRTY");
		path->property_control = qd_property_control_of(entry);
	}
	note_inhibitor(path->put_inhibitor, entry, "PUT");
	note_inhibitor(path->get_inhibitor, entry, "GET");
	path->expiry_cap_tenths =
		lower_cap(path->expiry_cap_tenths, (uint32_t)qd_entry_number(entry, "CAPEXPRY"));
	walk->via_type = entry->class->type;
	qd_name_copy(walk->via, entry->name);
	qd_name_copy(
		walk->cluster,
		qd_entry_text(entry, qd_entry_is(entry, "CLUSTER", "") ? "CLUSNL" : "CLUSTER"));
	qd_name_copy(walk->transmission_queue, qd_entry_text(entry, "XMITQ"));
}

static int end_at(struct walk *walk, const char *name, struct qd_error *error)
{
	int rc = qd_catalog_queue(walk->catalog, name, &walk->definition, error);

	walk->has_ended = rc == 0;
	return rc;
}

/* ---- Queues of other queue managers ---- */

/* The three ways in which a transmission queue can be unfit. */
struct transmission_reasons {
	int unknown;
	int type;
	int usage;
};

static const struct transmission_reasons named_reasons = {
	QD_RC_UNKNOWN_XMIT_Q,
	QD_RC_XMIT_Q_TYPE_ERROR,
	QD_RC_XMIT_Q_USAGE_ERROR,
};

static const struct transmission_reasons default_reasons = {
	QD_RC_UNKNOWN_DEF_XMIT_Q,
	QD_RC_DEF_XMIT_Q_TYPE_ERROR,
	QD_RC_DEF_XMIT_Q_USAGE_ERROR,
};

static int transmit_on(struct walk *walk, const char *name,
                       const struct transmission_reasons *reasons, struct qd_error *error)
{
	const char *qmgr = walk->path.resolution.qmgr;
	int rc = end_at(walk, name, error);

	walk->path.resolution.is_remote = true;
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(
			error, reasons->unknown,
			"there is no transmission queue %s for %s; define it with USAGE(XMITQ)",
			name, qmgr);
	if (rc == QD_RC_OBJECT_TYPE_ERROR)
		return qd_fail(error, reasons->type,
		               "%s, the transmission queue for %s, is not a local queue", name,
		               qmgr);
	if (rc == 0 && !walk->definition.transmits)
		return qd_fail(error, reasons->usage,
		               "%s, the transmission queue for %s, needs USAGE(XMITQ)", name, qmgr);
	return rc;
}

static int transmit_by_default(struct walk *walk, struct qd_error *error)
{
	struct qd_entry qmgr;
	int rc = qd_catalog_read(walk->catalog, QD_OBJECT_QMGR, NULL, &qmgr, error);

	if (rc == 0 && qd_entry_is(&qmgr, "DEFXMITQ", ""))
		rc = qd_fail(
			error, QD_RC_UNKNOWN_REMOTE_Q_MGR,
			"there is no way to the queue manager %s; define a transmission queue of "
			"that name, or set DEFXMITQ",
			walk->path.resolution.qmgr);
	if (rc == 0)
		rc = transmit_on(walk, qd_entry_text(&qmgr, "DEFXMITQ"), &default_reasons, error);
	qd_entry_free(&qmgr);
	return rc;
}

static void pass_remote(struct walk *walk, const struct qd_entry *entry)
{
	const char *qmgr = qd_entry_text(entry, "RQMNAME");

	pass(walk, entry);
	qd_name_copy(walk->path.resolution.qmgr, qmgr[0] != '\0' ? qmgr : walk->local_qmgr);
}

/* A queue manager's name is that of an alias for it, or of its transmission queue. */
static int follow_qmgr(struct walk *walk, struct qd_error *error)
{
	const char *name = walk->path.resolution.qmgr;
	struct qd_entry entry;
	int rc = find_queue(walk->catalog, name, &entry, error);
	bool is_alias = is_a(&entry, QD_OBJECT_QREMOTE) && qd_entry_is(&entry, "RNAME", "");

	if (rc == 0 && is_alias && !walk->passed_qmgr_alias) {
		walk->passed_qmgr_alias = true;
		pass_remote(walk, &entry);
	} else if (rc == 0 && (is_alias || entry.version == 0)) {
		rc = transmit_by_default(walk, error);
	} else if (rc == 0) {
		rc = transmit_on(walk, name, &named_reasons, error);
	}
	qd_entry_free(&entry);
	return rc;
}

/* ---- Queues of this one ---- */

int qd_fail_no_target(const char *alias, struct qd_error *error)
{
	qd_error_prefix(error, "%s is an alias, and ", alias);
	error->reason = QD_RC_UNKNOWN_ALIAS_BASE_Q;
	return QD_RC_UNKNOWN_ALIAS_BASE_Q;
}

static int follow_alias(struct walk *walk, const struct qd_entry *entry, struct qd_error *error)
{
	struct qd_resolution *resolution = &walk->path.resolution;

	pass(walk, entry);
	qd_name_copy(resolution->queue, qd_entry_text(entry, "TARGET"));
	if (resolution->queue[0] == '\0')
		return qd_fail(error, QD_RC_UNKNOWN_ALIAS_BASE_Q, "the alias %s has no TARGET",
		               walk->via);
	resolution->is_topic = qd_entry_is(entry, "TARGTYPE", "TOPIC");
	walk->has_ended = resolution->is_topic;
	return 0;
}

static int follow_remote(struct walk *walk, const struct qd_entry *entry, struct qd_error *error)
{
	if (qd_entry_is(entry, "RNAME", ""))
		return qd_fail(error, QD_RC_REMOTE_Q_NAME_ERROR,
		               "%s has no RNAME, so it stands for a queue manager and not a queue",
		               entry->name);
	pass_remote(walk, entry);
	qd_name_copy(walk->path.resolution.queue, qd_entry_text(entry, "RNAME"));
	return 0;
}

static int follow_entry(struct walk *walk, const struct qd_entry *entry, struct qd_error *error)
{
	enum qd_object_type type = entry->class->type;

	/* It has changed since the lookup that took it for something else. */
	if (entry->version == 0 || type == QD_OBJECT_QLOCAL)
		return 0;
	if (type == QD_OBJECT_QREMOTE)
		return follow_remote(walk, entry, error);
	if (walk->via_type == QD_OBJECT_QALIAS ||
	    (type == QD_OBJECT_QMODEL && walk->via[0] != '\0'))
		return qd_fail(error, QD_RC_ALIAS_BASE_Q_TYPE_ERROR,
		               "%s leads to the %s %s; it needs a local or a remote queue",
		               walk->via, entry->class->noun, entry->name);
	if (type == QD_OBJECT_QALIAS)
		return follow_alias(walk, entry, error);
	walk->path.resolution.type = QD_OBJECT_QMODEL;
	walk->has_ended = true;
	return 0;
}

static int follow_queue(struct walk *walk, struct qd_error *error)
{
	const char *name = walk->path.resolution.queue;
	struct qd_entry entry;
	int rc = end_at(walk, name, error); /* N1 */

	if (rc == QD_RC_UNKNOWN_OBJECT_NAME && walk->via_type == QD_OBJECT_QALIAS)
		return qd_fail_no_target(walk->via, error);
	if (rc != QD_RC_OBJECT_TYPE_ERROR)
		return rc;
	rc = find_queue(walk->catalog, name, &entry, error);
	if (rc == 0)
		rc = follow_entry(walk, &entry, error);
	qd_entry_free(&entry);
	return rc;
}

/* ---- Resolving ---- */

static int step(struct walk *walk, struct qd_error *error)
{
	if (strcmp(walk->path.resolution.qmgr, walk->local_qmgr) == 0)
		return follow_queue(walk, error);
	if (walk->transmission_queue[0] != '\0')
		return transmit_on(walk, walk->transmission_queue, &named_reasons, error);
	return follow_qmgr(walk, error);
}

static int walk_to_end(struct walk *walk, struct qd_error *error)
{
	int rc = 0;

	for (int hops = 0; rc == 0 && !walk->has_ended; hops++) {
		if (hops == HOPS_MAX) /* N3 */
			return qd_fail(
				error, QD_RC_ALIAS_BASE_Q_TYPE_ERROR,
				"%s leads round in a circle, or through more than %d definitions",
				walk->path.resolution.object, HOPS_MAX);
		rc = step(walk, error);
	}
	if (walk->cluster[0] != '\0' &&
	    (rc == QD_RC_UNKNOWN_ALIAS_BASE_Q || rc == QD_RC_UNKNOWN_REMOTE_Q_MGR))
		qd_error_append(error,
		                "; to look in the cluster %s it would need a cluster's server",
		                walk->cluster);
	return rc;
}

bool qd_is_local_qmgr(const struct qd_connection *connection, const char *qmgr)
{
	return !qmgr || qmgr[0] == '\0' || strcmp(qmgr, qd_qmgr_name(connection)) == 0;
}

int qd_path_start(struct qd_queue *queue, const struct qd_open_options *options,
                  struct qd_error *error)
{
	const char *qmgr = options->qmgr ? options->qmgr : "";
	struct qd_path *path = &queue->path;

	if (!qd_is_local_qmgr(queue->connection, qmgr) && !qd_name_is_valid(qmgr))
		return qd_fail(error, QD_RC_OBJECT_Q_MGR_NAME_ERROR,
		               "'%.64s' is not a queue manager's name; %s", qmgr, QD_NAME_RULE);
	qd_name_copy(path->resolution.object, options->name);
	qd_name_copy(path->resolution.object_qmgr, qmgr);
	return qd_object_check_name(QD_OBJECT_QLOCAL, options->name, error);
}

void qd_path_direct(struct qd_path *path, const char *name, const char *qmgr)
{
	*path = (struct qd_path){ .resolution.type = QD_OBJECT_QLOCAL };
	qd_name_copy(path->resolution.object, name);
	qd_name_copy(path->resolution.queue, name);
	qd_name_copy(path->resolution.qmgr, qmgr);
}

int qd_path_follow(struct qd_connection *connection, struct qd_path *path,
                   struct qd_queue_definition *definition, struct qd_error *error)
{
	const struct qd_resolution *asked = &path->resolution;
	struct walk walk = {
		.catalog = connection->catalog,
		.local_qmgr = qd_qmgr_name(connection),
		.path.resolution = { .type = QD_OBJECT_QLOCAL, .is_created = asked->is_created },
	};
	struct qd_resolution *found = &walk.path.resolution;
	int rc;

	qd_name_copy(found->object, asked->object);
	qd_name_copy(found->object_qmgr, asked->object_qmgr);
	qd_name_copy(found->queue, asked->object);
	qd_name_copy(found->qmgr, asked->object_qmgr[0] ? asked->object_qmgr : walk.local_qmgr);
	rc = walk_to_end(&walk, error);
	if (rc != 0)
		return rc;
	found->is_temporary = walk.definition.temporary;
	*path = walk.path;
	*definition = walk.definition;
	qd_path_apply(path, definition);
	return 0;
}

/* N2 */
int qd_path_follow_again(struct qd_queue *queue, struct qd_error *error)
{
	const struct qd_resolution *before = &queue->path.resolution;
	struct qd_queue_definition definition = { 0 };
	struct qd_path path = queue->path;
	int rc = qd_path_follow(queue->connection, &path, &definition, error);

	if (rc == QD_RC_UNKNOWN_OBJECT_NAME)
		return qd_fail(error, QD_RC_Q_DELETED, "%s has been deleted", before->object);
	if (rc != 0)
		return rc;
	if (strcmp(definition.name, queue->definition.name) != 0 ||
	    path.resolution.is_topic != before->is_topic ||
	    (before->is_topic && strcmp(path.resolution.queue, before->queue) != 0))
		return qd_fail(error, QD_RC_OBJECT_CHANGED,
		               "%s no longer leads to %.200s; open it again", before->object,
		               qd_queue_name(queue));
	if (definition.shared != queue->definition.shared)
		return qd_fail(error, QD_RC_OBJECT_CHANGED, "%s has another QSGDISP; open it again",
		               definition.name);
	queue->path = path;
	queue->definition = definition;
	return 0;
}

void qd_path_apply(const struct qd_path *path, struct qd_queue_definition *definition)
{
	definition->put_enabled &= path->put_inhibitor[0] == '\0';
	definition->get_enabled &= path->get_inhibitor[0] == '\0';
	definition->expiry_cap_tenths =
		lower_cap(definition->expiry_cap_tenths, path->expiry_cap_tenths);
	if (path->has_defaults) {
		definition->default_persistent = path->default_persistent;
		definition->default_priority = path->default_priority;
		definition->property_control = path->property_control;
	}
	definition->default_persistent &= !definition->temporary;
}

/* ---- Using a path ---- */

const struct qd_resolution *qd_queue_resolution(const struct qd_queue *queue)
{
	return &queue->path.resolution;
}

bool qd_is_same_queue(const struct qd_queue *one, const struct qd_queue *other)
{
	return one->log && one->log == other->log;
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
	if (find_queue(connection->catalog, name, &entry, &ignored) == 0 &&
	    is_a(&entry, QD_OBJECT_QREMOTE) && !qd_entry_is(&entry, "RNAME", "")) {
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
		QD_RC_UNAVAILABLE,
	};

	for (size_t i = 0; i < QD_COUNT_OF(reasons); i++)
		if (reasons[i] == reason)
			return true;
	return false;
}
