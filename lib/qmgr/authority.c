/*
 * authority.c - decide which right each call needs, and tell of those who lack it.
 *
 * A1  Only the store's owner and root change a record.
 * A2  What would get round the records needs a right that is granted in so many words: changing an
 *     object, reading the queues in which others' messages are kept, and putting where a message
 *     is taken for an order.
 * A3  What the library puts by itself is not checked then, but when a caller chooses where it goes.
 * Left to others: whether a user has a right (question.c).
 */
#include "qmgr/authority.h"

#include "base/name.h"
#include "qmgr/event.h"
#include "qmgr/question.h"
#include "qmgr/queue.h"
#include "qmgr/subscription.h"
#include "qmgr/topic_object.h"

#include "qdeck-operations.h"

#include <unistd.h>

#define CONTEXT_RIGHTS "PASSALL,SETALL"
#define IDENTITY_RIGHTS "PASSID,SETID"
#define DISPLAY_RIGHTS "DSP,INQ"

static int tell(struct qd_connection *connection, int rc, struct qd_denial denial)
{
	if (rc == QD_RC_NOT_AUTHORIZED)
		qd_event_not_authorized(connection, &denial);
	return rc;
}

static int tell_of_command(struct qd_connection *connection, int rc)
{
	return tell(connection, rc, (struct qd_denial){ .what = QD_DENIED_COMMAND });
}

static struct qd_question about_qmgr(const char *rights, bool must_be_granted)
{
	return (struct qd_question){ "QMGR", QD_QMGR_PROFILE, rights,
		                     .must_be_granted = must_be_granted };
}

/* ---- Connecting, opening and subscribing ---- */

int qd_authorize_connect(struct qd_connection *connection, struct qd_error *error)
{
	const struct qd_question question = about_qmgr("CONNECT", false);

	connection->owner = qd_store_owner(connection->store);
	connection->administers = qd_administers(connection, getuid());
	return tell(connection, qd_ask(connection, &question, error),
	            (struct qd_denial){ .what = QD_DENIED_CONNECT });
}

/* The put that needs it is refused, not the open, since few do. */
static int note_context_rights(struct qd_queue *queue, struct qd_question question,
                               struct qd_error *error)
{
	int rc;

	question.rights = CONTEXT_RIGHTS;
	rc = qd_ask(queue->connection, &question, error);
	queue->refuses_context |= rc != 0;
	question.rights = IDENTITY_RIGHTS;
	if (rc == QD_RC_NOT_AUTHORIZED)
		rc = qd_ask(queue->connection, &question, error);
	queue->refuses_identity |= rc != 0;
	return rc == QD_RC_NOT_AUTHORIZED ? 0 : rc;
}

/* A2.  A dead letter or an event is as good as an order, to whatever handles it. */
static bool is_kept_from(const struct qd_connection *connection, const char *name)
{
	return qd_name_matches(QD_INTERNAL_PREFIX "*", name) ||
	       qd_name_matches(QD_MANAGED_PREFIX "*", name) ||
	       (qd_name_matches("SYSTEM.*", name) && !qd_name_matches("*.MODEL.QUEUE", name) &&
	        qd_store_is_guest(connection->store));
}

/* A2: a trigger names a command to run. */
static int may_put(struct qd_connection *connection, const char *name, const char *user,
                   struct qd_error *error)
{
	struct qd_question question = { "QUEUE", name, "PUT", .user = user };
	struct qd_buffer served = { 0 };
	int rc = qd_catalog_filed(connection->catalog, QD_OBJECT_QLOCAL, qd_bytes_of(name), &served,
	                          error);

	question.must_be_granted = served.length > 0 || is_kept_from(connection, name);
	qd_entries_free(&served);
	return rc != 0 ? rc : qd_ask(connection, &question, error);
}

static int may_define(struct qd_connection *connection, const char *type, const char *name,
                      struct qd_error *error)
{
	struct qd_question question = { type, QD_CLASS_PROFILE, "CRT", .must_be_granted = true };
	int rc = qd_ask(connection, &question, error);

	question.name = name;
	return rc == QD_RC_NOT_AUTHORIZED ? qd_ask(connection, &question, error) : rc;
}

/* Free the entry even after a failure.  An object of another type counts as being there. */
static int look_up(struct qd_connection *connection, enum qd_object_type type, const char *name,
                   struct qd_entry *entry, struct qd_error *error)
{
	int rc = qd_entry_init(entry, type, name, error);

	if (rc == 0)
		rc = qd_catalog_lookup(connection->catalog, entry, error);
	return rc == QD_RC_OBJECT_TYPE_ERROR && entry->version != 0 ? 0 : rc;
}

static int may_create_if_missing(struct qd_connection *connection, const char *name,
                                 struct qd_error *error)
{
	struct qd_entry entry;
	int rc = look_up(connection, QD_OBJECT_QLOCAL, name, &entry, error);

	if (rc == 0 && entry.version == 0)
		rc = may_define(connection, "QUEUE", name, error);
	qd_entry_free(&entry);
	return rc;
}

static int may_open(struct qd_queue *queue, const char *name, struct qd_error *error)
{
	struct qd_connection *connection = queue->connection;
	struct qd_question question = { "QUEUE", name, .rights = DISPLAY_RIGHTS };
	int rc = 0;

	if (!(queue->flags & (QD_OPEN_OUTPUT | QD_OPEN_ANY_INPUT | QD_OPEN_BROWSE)))
		return qd_ask(connection, &question, error);
	if (queue->flags & QD_OPEN_OUTPUT) {
		rc = may_put(connection, name, NULL, error);
		if (rc == 0)
			rc = note_context_rights(queue, question, error);
	}
	question.must_be_granted = is_kept_from(connection, name);
	question.rights = "GET";
	if (rc == 0 && (queue->flags & QD_OPEN_ANY_INPUT))
		rc = qd_ask(connection, &question, error);
	question.rights = "BROWSE";
	if (rc == 0 && (queue->flags & QD_OPEN_BROWSE))
		rc = qd_ask(connection, &question, error);
	return rc;
}

static int tell_of_open(const struct qd_queue *queue, const char *name, int rc)
{
	return tell(queue->connection, rc,
	            (struct qd_denial){ QD_DENIED_OPEN, name, .open_flags = queue->flags });
}

int qd_authorize_open(struct qd_queue *queue, const struct qd_open_options *options,
                      struct qd_error *error)
{
	struct qd_connection *connection = queue->connection;
	const struct qd_question about_route = { "RQMNAME", options->qmgr, .rights = "PUT" };
	const char *name = options->name;
	int rc;

	/* What is no name is refused as such by the open. */
	if (connection->administers || !qd_name_is_valid(name))
		return 0;
	if (!qd_is_local_qmgr(connection, options->qmgr))
		return tell_of_open(queue, name, qd_ask(connection, &about_route, error));
	if (!(queue->flags & QD_OPEN_OUTPUT) && qd_subscribes_through(connection, name))
		return 0;
	rc = may_open(queue, name, error);
	if (rc == 0 && (queue->flags & QD_OPEN_CREATE))
		rc = may_create_if_missing(connection, name, error);
	return tell_of_open(queue, name, rc);
}

/* A name that has no records of its own must not open a way round those of its local queue. */
static int goes_by_target(struct qd_connection *connection, const struct qd_path *path,
                          bool *by_target, struct qd_error *error)
{
	const struct qd_account nobody = { .user = QD_NO_USER };
	struct qd_verdict verdict = { 0 };
	int rc;

	*by_target = !qd_is_local_qmgr(connection, path->resolution.object_qmgr);
	if (*by_target || !path->has_defaults)
		return 0;
	rc = qd_authrec_judge(connection->catalog, &nobody, "QUEUE", path->resolution.object, "",
	                      &verdict, error);
	*by_target = !verdict.is_covered;
	return rc;
}

/* A cluster queue goes by its name, whichever instance has the turn. */
static const char *target_of(const struct qd_path *path, const char *local_queue)
{
	return path->is_clustered ? path->resolution.queue : local_queue;
}

int qd_authorize_path(struct qd_queue *queue, struct qd_error *error)
{
	bool by_target = false;
	int rc;

	/* A topic's handle has been checked as such. */
	if (queue->connection->administers || queue->publisher)
		return 0;
	rc = goes_by_target(queue->connection, &queue->path, &by_target, error);
	if (rc == 0 && by_target)
		rc = may_open(queue, target_of(&queue->path, qd_queue_name(queue)), error);
	return tell_of_open(queue, queue->path.resolution.object, rc);
}

int qd_check_user_may_publish(struct qd_connection *connection, const char *user, const char *topic,
                              struct qd_error *error)
{
	const struct qd_question question = { "TOPIC", topic, "PUB", true, .user = user };

	return qd_ask(connection, &question, error);
}

static int may_publish_at(struct qd_connection *connection, const char *object, const char *user,
                          struct qd_error *error)
{
	struct qd_buffer topic = { 0 };
	int rc = qd_topic_join(connection->catalog, object, NULL, &topic, error);

	if (rc == 0)
		rc = qd_check_user_may_publish(connection, user, qd_buffer_text(&topic), error);
	qd_buffer_free(&topic);
	return rc;
}

/* What an open for output would ask.  A name that leads nowhere yet goes by its own records. */
int qd_check_user_may_put(struct qd_connection *connection, const char *user, const char *queue,
                          const char *qmgr, struct qd_error *error)
{
	const struct qd_question about_route = { "RQMNAME", qmgr, "PUT", .user = user };
	struct qd_queue_definition target;
	struct qd_path path = { .may_use_cluster = true };
	bool by_target = false;
	int rc;

	if (connection->administers && !user)
		return 0;
	rc = qd_is_local_qmgr(connection, qmgr) ? may_put(connection, queue, user, error)
	                                        : qd_ask(connection, &about_route, error);
	if (rc != 0)
		return rc;
	qd_name_copy(path.resolution.object, queue);
	qd_name_copy(path.resolution.object_qmgr, qmgr ? qmgr : "");
	rc = qd_path_follow(connection, &path, &target, error);
	if (rc != 0)
		return qd_is_unresolved(rc) ? 0 : rc;
	if (path.resolution.is_topic)
		return may_publish_at(connection, path.resolution.queue, user, error);
	rc = goes_by_target(connection, &path, &by_target, error);
	return rc == 0 && by_target
	               ? may_put(connection, target_of(&path, target.name), user, error)
	               : rc;
}

static bool has_made(const struct qd_connection *connection, const char *name)
{
	for (const struct qd_queue *queue = connection->queues; queue; queue = queue->next)
		if (queue->path.resolution.is_created && strcmp(qd_queue_name(queue), name) == 0)
			return true;
	return false;
}

/* A3: a report can carry the whole message to its reply-to queue. */
static int may_ask_for_reports(struct qd_connection *connection,
                               const struct qd_descriptor *descriptor, struct qd_error *error)
{
	int rc;

	if (!descriptor || !(descriptor->report & QD_REPORT_REQUESTS) ||
	    (qd_is_local_qmgr(connection, descriptor->reply_to_qmgr) &&
	     has_made(connection, descriptor->reply_to)))
		return 0;
	rc = qd_check_user_may_put(connection, NULL, descriptor->reply_to,
	                           descriptor->reply_to_qmgr, error);
	if (rc == QD_RC_NOT_AUTHORIZED)
		qd_error_append(error, ", where the message's reports would go");
	return rc;
}

int qd_authorize_put(struct qd_queue *queue, const struct qd_put_request *request,
                     struct qd_error *error)
{
	const struct qd_message *messages = request->messages;
	int rc = 0;

	if (queue->connection->administers)
		return 0;
	if (queue->refuses_context && (request->options.flags & QD_PUT_KEEP_CONTEXT))
		rc = qd_fail(
			error, QD_RC_NOT_AUTHORIZED,
			"keeping a message's context takes PASSALL or SETALL authority on %.200s",
			qd_queue_name(queue));
	else if (queue->refuses_identity && (request->options.flags & QD_PUT_KEEP_IDENTITY))
		rc = qd_fail(
			error, QD_RC_NOT_AUTHORIZED,
			"keeping a message's identity takes PASSID or SETID authority on %.200s",
			qd_queue_name(queue));
	for (size_t i = 0; rc == 0 && i < request->count; i++)
		if (i == 0 || messages[i].descriptor != messages[i - 1].descriptor)
			rc = may_ask_for_reports(queue->connection, messages[i].descriptor, error);
	return tell_of_open(queue, queue->path.resolution.object, rc);
}

int qd_authorize_publish(struct qd_queue *handle, const char *topic, struct qd_error *error)
{
	const struct qd_question question = { "TOPIC", topic, "PUB", .is_topic_string = true };
	int rc = qd_ask(handle->connection, &question, error);

	if (rc == 0)
		rc = note_context_rights(handle, question, error);
	return tell(handle->connection, rc,
	            (struct qd_denial){ QD_DENIED_OPEN, NULL, topic, QD_OPEN_OUTPUT });
}

static bool is_callers_own(const struct qd_entry *subscription)
{
	return qd_entry_number(subscription, QD_SUB_CREATOR) == getuid();
}

int qd_authorize_subscription(struct qd_connection *connection, struct qd_entry *subscription,
                              struct qd_error *error)
{
	struct qd_question question = { "TOPIC", NULL, "SUB", true, .has_wildcards = true };
	int rc;

	if (subscription->version == 0)
		qd_entry_set_number(subscription, QD_SUB_CREATOR, getuid());
	if (subscription->body.failed)
		return qd_fail_memory(error);
	question.name = qd_entry_text(subscription, QD_ENTRY_FILED);
	rc = qd_ask(connection, &question, error);
	if (rc == 0 && !is_callers_own(subscription)) {
		question.rights = "RESUME";
		question.must_be_granted = true;
		rc = qd_ask(connection, &question, error);
	}
	if (rc == 0 && subscription->version == 0 &&
	    !qd_entry_is(subscription, "DESTCLAS", "MANAGED"))
		rc = qd_check_user_may_put(connection, NULL,
		                           qd_entry_text(subscription, "DEST"), /* A3 */
		                           qd_entry_text(subscription, "DESTQMGR"), error);
	return tell(connection, rc,
	            (struct qd_denial){ QD_DENIED_SUBSCRIBE, .topic = question.name });
}

/* ---- Commands ---- */

int qd_authorize_clear_topic(struct qd_connection *connection, const char *pattern,
                             struct qd_error *error)
{
	const struct qd_question question = {
		"TOPIC", pattern, "CLR", true, .has_wildcards = true, .must_be_granted = true
	};

	return tell_of_command(connection, qd_ask(connection, &question, error));
}

int qd_authorize_control(struct qd_connection *connection, const char *right,
                         struct qd_error *error)
{
	const struct qd_question question = about_qmgr(right, true);

	return tell_of_command(connection, qd_ask(connection, &question, error));
}

int qd_check_may_control(struct qd_connection *connection, const char *channel, const char *right,
                         struct qd_error *error)
{
	const struct qd_question question = { "CHANNEL", channel, right, .must_be_granted = true };

	return tell_of_command(connection, qd_ask(connection, &question, error));
}

int qd_authorize_display(struct qd_connection *connection, const struct qd_entry *entry,
                         struct qd_error *error)
{
	const char *type = qd_authrec_type(entry->class);
	const struct qd_question question =
		type ? (struct qd_question){ type, entry->name, .rights = DISPLAY_RIGHTS }
		     : about_qmgr(DISPLAY_RIGHTS, false);

	return tell_of_command(connection, qd_ask(connection, &question, error));
}

static int may_change(struct qd_connection *connection, enum qd_catalog_action action,
                      unsigned flags, const struct qd_entry *entry, struct qd_error *error)
{
	const char *type = qd_authrec_type(entry->class);
	struct qd_question question = about_qmgr("CHG", true);

	if (entry->class->type == QD_OBJECT_AUTHREC) /* A1 */
		return qd_fail(error, QD_RC_NOT_AUTHORIZED,
		               "only root and the owner of %s can change records of authority",
		               qd_qmgr_directory(connection));
	if (entry->class->type == QD_OBJECT_SUB && action == QD_CATALOG_DELETE &&
	    is_callers_own(entry))
		return 0;
	if (type && action == QD_CATALOG_DEFINE && entry->version == 0)
		return may_define(connection, type, entry->name, error);
	if (type) {
		question.type = type;
		question.name = entry->name;
	}
	if (type && (action == QD_CATALOG_DELETE || action == QD_CATALOG_CLEAR))
		question.rights = action == QD_CATALOG_DELETE ? "DLT" : "CLR";
	if (type && action == QD_CATALOG_ALTER && (flags & QD_CHANGE_AS_SET))
		question.rights = "SET,CHG";
	return qd_ask(connection, &question, error);
}

int qd_authorize_change(struct qd_connection *connection, enum qd_catalog_action action,
                        const struct qd_object_change *change, struct qd_error *error)
{
	struct qd_entry entry;
	int rc;

	if (connection->administers)
		return 0;
	rc = look_up(connection, change->type, change->name, &entry, error);
	if (rc == 0)
		rc = may_change(connection, action, change->flags, &entry, error);
	qd_entry_free(&entry);
	return tell_of_command(connection, rc);
}

int qd_check_may_alter(struct qd_connection *connection, const char *queue, struct qd_error *error)
{
	const struct qd_object_change change = { .type = QD_OBJECT_QLOCAL, .name = queue };

	return qd_authorize_change(connection, QD_CATALOG_ALTER, &change, error);
}
