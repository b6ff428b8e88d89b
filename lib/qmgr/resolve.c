/*
 * resolve.c - follow a name through aliases and remote definitions to a local queue or a topic.
 *
 * N1  A local queue that is named directly costs one lookup.
 * N2  A handle stays with the local queue or the topic that it opened.  It follows every other
 *     change to the definitions on its path.
 * N3  A path has at most HOPS_MAX steps, so definitions that name each other are an error.
 * N4  A cluster is asked only about a name that is not defined here or is in a cluster here too,
 *     and never about a queue whose queue manager has been named.
 */
#include "qmgr/resolve.h"

#include "base/name.h"
#include "qdeck-cluster.h"
#include "qmgr/catalog_private.h"
#include "qmgr/queue.h"
#include "qmgr/workload.h"

#define HOPS_MAX 8

/* The state of one resolution.  The path's queue and qmgr are what is to be followed next. */
struct walk {
	struct qd_connection *connection;
	struct qd_catalog *catalog;
	const char *local_qmgr;
	struct qd_path path;
	struct qd_queue_definition definition;
	bool has_ended;
	bool names_qmgr; /* N4 */
	struct qd_buffer *instances;

	/* Of the last definition that was passed; the names are empty before the first. */
	enum qd_object_type via_type;
	char via[QD_NAME_MAX + 1];
	char transmission_queue[QD_NAME_MAX + 1];
	bool passed_qmgr_alias;
};

int qd_find_queue(struct qd_catalog *catalog, const char *name, struct qd_entry *entry,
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
		path->binding = qd_binding_of(qd_entry_text(entry, "DEFBIND"));
	}
	note_inhibitor(path->put_inhibitor, entry, "PUT");
	note_inhibitor(path->get_inhibitor, entry, "GET");
	path->expiry_cap_tenths =
		lower_cap(path->expiry_cap_tenths, (uint32_t)qd_entry_number(entry, "CAPEXPRY"));
	walk->via_type = entry->class->type;
	qd_name_copy(walk->via, entry->name);
	walk->names_qmgr = !qd_entry_is(entry, "RQMNAME", "");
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

/* ---- Clusters ---- */

int qd_fail_no_instance(const char *queue, const char *member, struct qd_error *error)
{
	return qd_fail(error, QD_RC_CLUSTER_RESOLUTION_ERROR,
	               "the messages are bound for %s on %s, which is no longer in the cluster",
	               queue, member);
}

/* The instance's notice stands in for a remote definition.  A local one's walk has ended. */
static int pass_instance(struct walk *walk, const struct qd_instance *instance,
                         struct qd_error *error)
{
	struct qd_path *path = &walk->path;

	path->is_clustered = true;
	if (!path->has_defaults)
		path->binding = instance->binding;
	if (instance->transmission_queue[0] == '\0')
		return 0;
	if (!path->has_defaults) {
		path->resolution.type = QD_OBJECT_QREMOTE;
		path->has_defaults = true;
		path->default_persistent = instance->default_persistent;
		path->default_priority = instance->default_priority;
	}
	if (!instance->put_enabled && path->put_inhibitor[0] == '\0')
		qd_name_copy(path->put_inhibitor, path->resolution.queue);
	if (strcmp(path->resolution.qmgr, walk->local_qmgr) == 0)
		qd_name_copy(path->resolution.qmgr, instance->qmgr);
	return transmit_on(walk, instance->transmission_queue, &named_reasons, error);
}

/* If the name has no instance, the walk and the error are left as they are. */
static int follow_cluster(struct walk *walk, enum qd_sought sought, const char *name,
                          struct qd_error *error)
{
	const struct qd_instance *instance;
	int rc = qd_instances_find(walk->connection, sought, name, walk->instances, error);

	if (rc != 0 || walk->instances->length == 0)
		return rc;
	instance = QD_ITEMS(walk->instances, struct qd_instance);
	if (sought == QD_SEEK_MEMBER) {
		qd_buffer_clear(walk->instances);
		return transmit_on(walk, instance->transmission_queue, &named_reasons, error);
	}
	if (walk->path.member[0] != '\0')
		instance = qd_instance_on(walk->instances, walk->path.member);
	return instance ? pass_instance(walk, instance, error)
	                : qd_fail_no_instance(name, walk->path.member, error);
}

/* Says where a queue is, that was not found since it cannot be used from here in that way. */
static void point_at_cluster(struct walk *walk, const char *name, struct qd_error *error)
{
	struct qd_error ignored;

	if (qd_instances_find(walk->connection, QD_SEEK_QUEUE, name, walk->instances, &ignored) ==
	            0 &&
	    walk->instances->length > 0)
		qd_error_set(
			error, error->reason,
			"there is no queue %s here; %s has it in the cluster, which serves only for puts",
			name, QD_ITEMS(walk->instances, struct qd_instance)->qmgr);
	qd_buffer_clear(walk->instances);
}

/* ---- Names of queue managers ---- */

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

static int follow_undefined_qmgr(struct walk *walk, struct qd_error *error)
{
	const char *name = walk->path.resolution.qmgr;
	int rc = follow_cluster(walk, QD_SEEK_MEMBER, name, error);

	if (rc == 0 && !walk->has_ended && walk->path.may_use_cluster && !walk->passed_qmgr_alias)
		rc = follow_cluster(walk, QD_SEEK_QMGR_ALIAS, name, error);
	return rc != 0 || walk->has_ended ? rc : transmit_by_default(walk, error);
}

/* A queue manager's name is that of an alias for it, or of its transmission queue, or a member's.
 */
static int follow_qmgr(struct walk *walk, struct qd_error *error)
{
	const char *name = walk->path.resolution.qmgr;
	struct qd_entry entry;
	bool is_alias;
	int rc;

	/* Only a CLUSRCVR takes these, whatever other way there is. */
	if (strcmp(walk->path.resolution.queue, QD_CLUSTER_PUBLICATIONS) == 0)
		return follow_undefined_qmgr(walk, error);
	rc = qd_find_queue(walk->catalog, name, &entry, error);
	is_alias = is_a(&entry, QD_OBJECT_QREMOTE) && qd_entry_is(&entry, "RNAME", "");
	if (rc == 0 && is_alias && !walk->passed_qmgr_alias) {
		walk->passed_qmgr_alias = true;
		pass_remote(walk, &entry);
	} else if (rc == 0 && (is_alias || entry.version == 0)) {
		rc = follow_undefined_qmgr(walk, error);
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

/* N4.  rc is the outcome of looking for a local queue. */
static int ask_cluster(struct walk *walk, int rc, struct qd_error *error)
{
	const char *name = walk->path.resolution.queue;
	bool is_target = walk->via_type == QD_OBJECT_QALIAS;
	int asked = 0;

	if (walk->names_qmgr)
		return rc;
	if (walk->path.may_use_cluster)
		asked = follow_cluster(walk, is_target ? QD_SEEK_ALIAS_TARGET : QD_SEEK_QUEUE, name,
		                       error);
	else if (rc != 0)
		point_at_cluster(walk, name, error);
	return asked != 0 || walk->has_ended ? asked : rc;
}

static int follow_queue(struct walk *walk, struct qd_error *error)
{
	const char *name = walk->path.resolution.queue;
	struct qd_entry entry;
	int rc = end_at(walk, name, error); /* N1 */

	if (rc == QD_RC_UNKNOWN_OBJECT_NAME || (rc == 0 && walk->definition.clustered))
		rc = ask_cluster(walk, rc, error);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME && walk->via_type == QD_OBJECT_QALIAS)
		return qd_fail_no_target(walk->via, error);
	if (rc != QD_RC_OBJECT_TYPE_ERROR)
		return rc;
	rc = qd_find_queue(walk->catalog, name, &entry, error);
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

static int follow(struct qd_connection *connection, struct qd_path *path,
                  struct qd_queue_definition *definition, struct qd_buffer *instances,
                  struct qd_error *error)
{
	const struct qd_resolution *asked = &path->resolution;
	struct walk walk = {
		.connection = connection,
		.catalog = connection->catalog,
		.local_qmgr = qd_qmgr_name(connection),
		.path.resolution = { .type = QD_OBJECT_QLOCAL, .is_created = asked->is_created },
		.path.may_use_cluster = path->may_use_cluster,
		.names_qmgr = asked->object_qmgr[0] != '\0',
		.instances = instances,
	};
	struct qd_resolution *found = &walk.path.resolution;
	int rc;

	qd_name_copy(walk.path.member, path->member);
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

int qd_path_follow(struct qd_connection *connection, struct qd_path *path,
                   struct qd_queue_definition *definition, struct qd_error *error)
{
	struct qd_buffer instances = { 0 };
	int rc = follow(connection, path, definition, &instances, error);

	qd_buffer_free(&instances);
	return rc;
}

int qd_path_survey(struct qd_connection *connection, const struct qd_path *path,
                   struct qd_buffer *instances, struct qd_error *error)
{
	struct qd_queue_definition definition;
	struct qd_path copy = *path;

	qd_buffer_clear(instances);
	return follow(connection, &copy, &definition, instances, error);
}

bool qd_path_is_for_cluster(const struct qd_queue *queue, const struct qd_open_options *options)
{
	struct qd_buffer instances = { 0 };
	struct qd_error ignored;
	bool is_there = queue->path.may_use_cluster &&
	                (!options->qmgr || options->qmgr[0] == '\0') &&
	                qd_instances_find(queue->connection, QD_SEEK_QUEUE, options->name,
	                                  &instances, &ignored) == 0 &&
	                instances.length > 0;

	qd_buffer_free(&instances);
	return is_there;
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
