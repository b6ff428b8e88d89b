/*
 * authority.c - decide which right each call needs, and refuse those who lack it.
 *
 * A1  The store's owner and root are never checked, and nobody else changes a record.
 * A2  An object that no record covers is open to use.
 * A3  What would get round the records needs a right that is granted in so many words, once there
 *     is any record or the caller is a guest: changing objects, and reading the queues in which the
 *     queue manager keeps others' messages.
 * A4  What the library puts by itself (copies, dead letters, reports, events) is not checked.
 * Left to others: what the records grant (authrec.c).
 */
#include "qmgr/authority.h"

#include "base/name.h"
#include "format/topic.h"
#include "qmgr/authrec.h"
#include "qmgr/event.h"
#include "qmgr/queue.h"
#include "qmgr/subscription.h"

#include "qdeck-operations.h"

#include <unistd.h>

#define CONTEXT_RIGHTS "PASSALL,SETALL"
#define DISPLAY_RIGHTS "DSP,INQ"

struct question {
	const char *type; /* an OBJTYPE */
	const char *name; /* of the object; or a topic string, if is_topic_string */
	const char *rights;
	bool is_topic_string;
	bool has_wildcards;
	bool must_be_granted; /* A3 */
	const char *user;     /* NULL: the caller */
};

/* ---- Topic strings ---- */

/* Whether the pattern can match the object's topic, or one below it. */
static bool reaches(const struct qd_levels *pattern, const char *topic)
{
	struct qd_levels levels;

	qd_levels_split(topic, &levels);
	for (size_t i = 0; i < levels.count; i++) {
		if (i == pattern->count)
			return false;
		if (qd_level_kind_of(pattern->at[i]) == QD_LEVEL_MANY)
			return true;
		if (qd_level_kind_of(pattern->at[i]) == QD_LEVEL_LITERAL &&
		    !qd_bytes_equal(pattern->at[i], levels.at[i]))
			return false;
	}
	return true;
}

/* A right on a TOPIC object holds for all below it. */
static int judge_topic(struct qd_catalog *catalog, const struct qd_account *account,
                       const struct question *question, struct qd_verdict *verdict,
                       struct qd_error *error)
{
	struct qd_levels levels;
	size_t count;
	int rc = qd_authrec_judge(catalog, account, "TOPIC", QD_BASE_TOPIC, question->rights,
	                          verdict, error);

	qd_levels_split(question->name, &levels);
	count = question->has_wildcards ? qd_levels_stem(&levels) : levels.count;
	for (size_t depth = 1; rc == 0 && !verdict->is_granted && depth <= count; depth++) {
		struct qd_buffer found = { 0 };

		rc = qd_catalog_filed(catalog, QD_OBJECT_TOPIC, qd_levels_prefix(&levels, depth),
		                      &found, error);
		if (found.length > 0)
			rc = qd_authrec_judge(catalog, account, "TOPIC",
			                      QD_ITEMS(&found, struct qd_entry)->name,
			                      question->rights, verdict, error);
		qd_entries_free(&found);
	}
	return rc;
}

/* A wildcard that starts in the open must not reach into a topic that is closed to the user. */
static int judge_reach(struct qd_catalog *catalog, const struct qd_account *account,
                       const struct question *question, struct qd_verdict *verdict,
                       struct qd_error *error)
{
	struct qd_levels pattern;
	struct qd_names names;
	int rc = qd_object_names(catalog->connection, QD_OBJECT_TOPIC, NULL, &names, error);

	qd_levels_split(question->name, &pattern);
	for (size_t i = 0; rc == 0 && !verdict->is_covered && i < names.count; i++) {
		struct question below = { .rights = question->rights };
		struct qd_verdict there = { 0 };
		struct qd_entry object;

		rc = qd_entry_init(&object, QD_OBJECT_TOPIC, names.names[i], error);
		if (rc == 0)
			rc = qd_catalog_lookup(catalog, &object, error);
		below.name = rc == 0 ? qd_entry_text(&object, "TOPICSTR") : "";
		if (below.name[0] != '\0' && reaches(&pattern, below.name))
			rc = judge_topic(catalog, account, &below, &there, error);
		verdict->is_covered = there.is_covered && !there.is_granted;
		qd_entry_free(&object);
	}
	qd_names_free(&names);
	return rc;
}

/* ---- Asking ---- */

static bool administers(const struct qd_connection *connection, uid_t user)
{
	return user == 0 || (user != QD_NO_USER && user == connection->owner);
}

static int judge(struct qd_catalog *catalog, const struct qd_account *account,
                 const struct question *question, struct qd_verdict *verdict,
                 struct qd_error *error)
{
	int rc;

	if (!question->is_topic_string)
		return qd_authrec_judge(catalog, account, question->type, question->name,
		                        question->rights, verdict, error);
	rc = judge_topic(catalog, account, question, verdict, error);
	if (rc == 0 && !verdict->is_covered && question->has_wildcards &&
	    qd_topic_has_wildcard(question->name))
		rc = judge_reach(catalog, account, question, verdict, error);
	return rc;
}

static int refuse(struct qd_connection *connection, const struct question *question,
                  struct qd_error *error)
{
	size_t first = strcspn(question->rights, ",");
	const char *second = question->rights + first + (question->rights[first] == ',');
	bool is_qmgr = strcmp(question->type, "QMGR") == 0;

	return qd_fail(error, QD_RC_NOT_AUTHORIZED,
	               "user '%.64s' lacks %.*s%s%s authority on %s %.200s",
	               question->user ? question->user : qd_connection_identity(connection)->user,
	               (int)first, question->rights, second[0] != '\0' ? " or " : "", second,
	               question->type, is_qmgr ? qd_qmgr_name(connection) : question->name);
}

static int ask(struct qd_connection *connection, const struct question *question,
               struct qd_error *error)
{
	struct qd_verdict verdict = { 0 };
	struct qd_account account = { 0 };
	bool has_records = false;
	int rc;

	if (connection->administers && !question->user)
		return 0; /* A1 */
	rc = qd_catalog_has_authrecs(connection->catalog, &has_records, error);
	if (rc == 0 && has_records) {
		rc = question->user ? qd_account_named(question->user, &account, error)
		                    : qd_account_of_caller(&account, error);
		verdict.is_granted = administers(connection, account.user);
	}
	if (rc == 0 && has_records && !verdict.is_granted)
		rc = judge(connection->catalog, &account, question, &verdict, error);
	qd_buffer_free(&account.groups);
	if (rc != 0 || verdict.is_granted)
		return rc;
	if (verdict.is_covered ||
	    (question->must_be_granted && (has_records || qd_store_is_guest(connection->store))))
		return refuse(connection, question, error);
	return 0; /* A2 */
}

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

static struct question about_qmgr(const char *rights, bool must_be_granted)
{
	return (struct question){ "QMGR", QD_QMGR_PROFILE, rights,
		                  .must_be_granted = must_be_granted };
}

/* ---- Connecting, opening and subscribing ---- */

int qd_authorize_connect(struct qd_connection *connection, struct qd_error *error)
{
	const struct question question = about_qmgr("CONNECT", false);

	connection->owner = qd_store_owner(connection->store);
	connection->administers = administers(connection, getuid());
	return tell(connection, ask(connection, &question, error),
	            (struct qd_denial){ .what = QD_DENIED_CONNECT });
}

/* The put that needs it is refused, not the open, since few do. */
static int note_context_rights(struct qd_queue *queue, struct question question,
                               struct qd_error *error)
{
	int rc;

	question.rights = CONTEXT_RIGHTS;
	rc = ask(queue->connection, &question, error);
	queue->refuses_context |= rc != 0;
	return rc == QD_RC_NOT_AUTHORIZED ? 0 : rc;
}

static bool starts_with(const char *name, const char *prefix)
{
	return strncmp(name, prefix, strlen(prefix)) == 0;
}

static struct question about_queue(const char *name, const char *rights)
{
	return (struct question){ "QUEUE", name, rights,
		                  .must_be_granted = starts_with(name, QD_INTERNAL_PREFIX) ||
		                                     starts_with(name, QD_MANAGED_PREFIX) };
}

static int may_use(struct qd_connection *connection, const char *name, unsigned flags,
                   struct qd_error *error)
{
	static const struct {
		unsigned flags;
		char right[8];
	} needs[] = {
		{ QD_OPEN_OUTPUT, "PUT" },
		{ QD_OPEN_ANY_INPUT, "GET" },
		{ QD_OPEN_BROWSE, "BROWSE" },
	};
	struct question question = { "QUEUE", name, .rights = DISPLAY_RIGHTS };
	bool only_inquires = true;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < QD_COUNT_OF(needs); i++) {
		if (!(flags & needs[i].flags))
			continue;
		only_inquires = false;
		question = about_queue(name, needs[i].right);
		rc = ask(connection, &question, error);
	}
	return only_inquires ? ask(connection, &question, error) : rc;
}

static int may_define(struct qd_connection *connection, const char *type, const char *name,
                      struct qd_error *error)
{
	struct question question = { type, QD_CLASS_PROFILE, "CRT", .must_be_granted = true };
	int rc = ask(connection, &question, error);

	question.name = name;
	return rc == QD_RC_NOT_AUTHORIZED ? ask(connection, &question, error) : rc;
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
	int rc = may_use(queue->connection, name, queue->flags, error);

	if (rc == 0 && (queue->flags & QD_OPEN_OUTPUT))
		rc = note_context_rights(queue, about_queue(name, NULL), error);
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
	const struct question about_route = { "RQMNAME", options->qmgr, .rights = "PUT" };
	const char *name = options->name;
	int rc;

	/* What is no name is refused as such by the open. */
	if (connection->administers || !qd_name_is_valid(name))
		return 0;
	if (!qd_is_local_qmgr(connection, options->qmgr))
		return tell_of_open(queue, name, ask(connection, &about_route, error));
	if (!(queue->flags & QD_OPEN_OUTPUT) && qd_subscribes_through(connection, name))
		return 0;
	rc = may_open(queue, name, error);
	if (rc == 0 && (queue->flags & QD_OPEN_CREATE))
		rc = may_create_if_missing(connection, name, error);
	return tell_of_open(queue, name, rc);
}

/* A name that has no records of its own must not open a way round those of its target. */
int qd_authorize_path(struct qd_queue *queue, struct qd_error *error)
{
	const struct qd_resolution *resolution = &queue->path.resolution;
	struct qd_connection *connection = queue->connection;
	bool is_local = qd_is_local_qmgr(connection, resolution->object_qmgr);
	const struct qd_account nobody = { .user = QD_NO_USER };
	struct qd_verdict verdict = { 0 };
	int rc = 0;

	if (connection->administers || resolution->is_topic ||
	    (is_local && !queue->path.has_defaults))
		return 0;
	if (is_local)
		rc = qd_authrec_judge(connection->catalog, &nobody, "QUEUE", resolution->object, "",
		                      &verdict, error);
	if (rc == 0 && !verdict.is_covered)
		rc = may_open(queue, qd_queue_name(queue), error);
	return tell_of_open(queue, resolution->object, rc);
}

int qd_authorize_publish(struct qd_queue *handle, const char *topic, struct qd_error *error)
{
	const struct question question = { "TOPIC", topic, "PUB", .is_topic_string = true };
	int rc = ask(handle->connection, &question, error);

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
	struct question question = { "TOPIC", NULL, "SUB", true, .has_wildcards = true };
	int rc;

	if (subscription->version == 0)
		qd_entry_set_number(subscription, QD_SUB_CREATOR, getuid());
	if (subscription->body.failed)
		return qd_fail_memory(error);
	question.name = qd_entry_text(subscription, QD_ENTRY_FILED);
	rc = ask(connection, &question, error);
	if (rc == 0 && !is_callers_own(subscription)) {
		question.rights = "RESUME";
		question.must_be_granted = true;
		rc = ask(connection, &question, error);
	}
	if (rc == 0 && subscription->version == 0 &&
	    !qd_entry_is(subscription, "DESTCLAS", "MANAGED"))
		rc = may_use(connection, qd_entry_text(subscription, "DEST"), QD_OPEN_OUTPUT,
		             error);
	return tell(connection, rc,
	            (struct qd_denial){ QD_DENIED_SUBSCRIBE, .topic = question.name });
}

int qd_check_user_may_put(struct qd_connection *connection, const char *user, const char *queue,
                          struct qd_error *error)
{
	struct question question = about_queue(queue, "PUT");

	question.user = user;
	return ask(connection, &question, error);
}

/* ---- Commands ---- */

int qd_authorize_clear_topic(struct qd_connection *connection, const char *pattern,
                             struct qd_error *error)
{
	const struct question question = {
		"TOPIC", pattern, "CLR", true, .has_wildcards = true, .must_be_granted = true
	};

	return tell_of_command(connection, ask(connection, &question, error));
}

int qd_authorize_control(struct qd_connection *connection, const char *right,
                         struct qd_error *error)
{
	const struct question question = about_qmgr(right, true);

	return tell_of_command(connection, ask(connection, &question, error));
}

int qd_authorize_display(struct qd_connection *connection, const struct qd_entry *entry,
                         struct qd_error *error)
{
	const char *type = qd_authrec_type(entry->class);
	const struct question question =
		type ? (struct question){ type, entry->name, .rights = DISPLAY_RIGHTS }
		     : about_qmgr(DISPLAY_RIGHTS, false);

	return tell_of_command(connection, ask(connection, &question, error));
}

static int may_change(struct qd_connection *connection, enum qd_catalog_action action,
                      const struct qd_entry *entry, struct qd_error *error)
{
	const char *type = qd_authrec_type(entry->class);
	struct question question = about_qmgr("CHG", true);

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
	return ask(connection, &question, error);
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
		rc = may_change(connection, action, &entry, error);
	qd_entry_free(&entry);
	return tell_of_command(connection, rc);
}
