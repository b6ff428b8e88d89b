/*
 * subscribe.c - create or resume a subscription, and hold it for a subscriber.
 *
 * The hold is taken before the definition, so a non-durable subscription never exists unheld, and
 * two who create one name cannot both think that they made it.
 */
#include "base/os.h"
#include "qmgr/authority.h"
#include "qmgr/queue.h"
#include "qmgr/quiesce.h"
#include "qmgr/retained.h"
#include "qmgr/subscription.h"
#include "qmgr/temporary.h"
#include "qmgr/topic_object.h"

#define CREATE_OR_RESUME ((unsigned)(QD_SUBSCRIBE_CREATE | QD_SUBSCRIBE_RESUME))
#define SUBSCRIBE_FLAGS (CREATE_OR_RESUME | QD_SUBSCRIBE_DURABLE | QD_SUBSCRIBE_NEW_ONLY)

struct qd_subscription {
	struct qd_connection *connection;
	struct qd_subscription *next;
	struct qd_hold *hold;
	struct qd_entry entry;
	char name[];
};

static bool is_given(const char *text)
{
	return text && text[0] != '\0';
}

static void add_setting(struct qd_buffer *settings, const char *keyword, const char *value)
{
	const struct qd_setting setting = { keyword, value ? value : "" };

	qd_buffer_add(settings, &setting, sizeof(setting));
}

static int create(struct qd_subscription *subscription, const struct qd_subscribe_options *options,
                  struct qd_error *error)
{
	struct qd_catalog *catalog = subscription->connection->catalog;
	struct qd_object_change request = { .type = QD_OBJECT_SUB,
		                            .name = subscription->name,
		                            .flags = QD_CHANGE_BY_SUBSCRIBER };
	struct qd_buffer settings = { 0 };
	int rc;

	if (!(options->flags & QD_SUBSCRIBE_DURABLE))
		request.flags |= QD_CHANGE_WHILE_HELD;
	if (options->flags & QD_SUBSCRIBE_NEW_ONLY)
		request.flags |= QD_CHANGE_NO_RETAINED;
	add_setting(&settings, "TOPICOBJ", options->topic_object);
	add_setting(&settings, "TOPICSTR", options->pattern);
	add_setting(&settings, "SELECTOR", options->selector);
	add_setting(&settings, "DEST", options->destination);
	add_setting(&settings, "DESTCLAS", is_given(options->destination) ? "PROVIDED" : "MANAGED");
	qd_buffer_add(&settings, options->settings,
	              options->setting_count * sizeof(struct qd_setting));
	request.settings = QD_ITEMS(&settings, struct qd_setting);
	request.setting_count = QD_ITEM_COUNT(&settings, struct qd_setting);
	rc = settings.failed ? qd_fail_memory(error)
	                     : qd_catalog_change(catalog, QD_CATALOG_DEFINE, &request, error);
	qd_buffer_free(&settings);
	return rc != 0 ? rc : qd_catalog_require(catalog, &subscription->entry, error);
}

/* A subscriber that asks for something else must not quietly get what was asked for before. */
static int check_unchanged(const struct qd_entry *entry, const char *keyword, const char *asked,
                           int reason, const char *remedy, struct qd_error *error)
{
	if (!is_given(asked) || qd_entry_is(entry, keyword, asked))
		return 0;
	return qd_fail(error, reason,
	               "the subscription %.100s has the %s '%.120s', not '%.120s'; %s", entry->name,
	               strcmp(keyword, QD_SUB_PATTERN) == 0 ? "pattern" : keyword,
	               qd_entry_text(entry, keyword), asked, remedy);
}

static int resume(const struct qd_entry *entry, const struct qd_subscribe_options *options,
                  const char *pattern, struct qd_error *error)
{
	int rc;

	if (!(options->flags & QD_SUBSCRIBE_RESUME) || !qd_entry_is(entry, "DURABLE", "YES") ||
	    qd_entry_is(entry, QD_ENTRY_FILED, ""))
		return qd_fail(error, QD_RC_SUB_ALREADY_EXISTS,
		               "the subscription %.200s already exists", entry->name);
	rc = check_unchanged(entry, QD_SUB_PATTERN, pattern, QD_RC_TOPIC_NOT_ALTERABLE,
	                     "delete it, or choose another name", error);
	if (rc == 0)
		rc = check_unchanged(entry, "SELECTOR", options->selector,
		                     QD_RC_SELECTOR_NOT_ALTERABLE, "ALTER SUB changes it", error);
	if (rc == 0)
		rc = check_unchanged(entry, "DEST", options->destination, QD_RC_ALTER_SUB_ERROR,
		                     "alter or delete it first", error);
	return rc;
}

static int create_or_resume(struct qd_subscription *subscription,
                            const struct qd_subscribe_options *options, const char *pattern,
                            struct qd_error *error)
{
	struct qd_catalog *catalog = subscription->connection->catalog;
	struct qd_entry *entry = &subscription->entry;
	int rc = qd_hold_take(catalog, entry, &subscription->hold, error);

	if (rc == QD_RC_OBJECT_IN_USE)
		return qd_fail_subscription_in_use(entry->name, error);
	if (rc != 0)
		return rc;
	if (options->flags & QD_SUBSCRIBE_CREATE)
		rc = qd_catalog_lookup(catalog, entry, error);
	else
		rc = qd_catalog_require(catalog, entry, error);
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME) {
		error->reason = QD_RC_NO_SUBSCRIPTION;
		return QD_RC_NO_SUBSCRIPTION;
	}
	if (rc != 0)
		return rc;
	if (entry->version == 0)
		return create(subscription, options, error);
	rc = resume(entry, options, pattern, error);
	return rc != 0 ? rc : qd_authorize_subscription(subscription->connection, entry, error);
}

static int start(struct qd_subscription *subscription, const struct qd_subscribe_options *options,
                 struct qd_error *error)
{
	struct qd_catalog *catalog = subscription->connection->catalog;
	struct qd_buffer pattern = { 0 };
	int rc = qd_entry_init(&subscription->entry, QD_OBJECT_SUB, subscription->name, error);

	if (rc == 0 && (options->topic_object || options->pattern))
		rc = qd_topic_join(catalog, options->topic_object, options->pattern, &pattern,
		                   error);
	if (rc == 0) {
		/* Once held again, a dead subscriber's namesake would look alive. */
		qd_sweep(catalog);
		rc = create_or_resume(subscription, options, qd_buffer_text(&pattern), error);
	}
	qd_buffer_free(&pattern);
	return rc;
}

static int check_options(const struct qd_subscribe_options *options, struct qd_error *error)
{
	bool needs_name = options->flags & (QD_SUBSCRIBE_DURABLE | QD_SUBSCRIBE_RESUME);

	if (!(options->flags & CREATE_OR_RESUME))
		return qd_fail(
			error, QD_RC_OPTIONS_ERROR,
			"subscribing needs QD_SUBSCRIBE_CREATE, QD_SUBSCRIBE_RESUME or both");
	if (needs_name && !is_given(options->name))
		return qd_fail(error, QD_RC_SUB_NAME_ERROR, "a durable subscription needs a name");
	return qd_check_call(options->flags & ~SUBSCRIBE_FLAGS, 0, error);
}

int qd_subscribe(struct qd_connection *connection, const struct qd_subscribe_options *options,
                 struct qd_subscription **subscription, struct qd_error *error)
{
	char made_up[QD_NAME_MAX + 1];
	const char *name = is_given(options->name) ? options->name : made_up;
	struct qd_subscription *fresh;
	int rc = check_options(options, error);

	*subscription = NULL;
	if (rc == 0)
		rc = qd_check_may_work(connection, error);
	if (rc == 0 && name == made_up)
		rc = qd_unique_name("SYSTEM.NDURABLE.", made_up, error);
	if (rc != 0)
		return rc;
	fresh = qd_os_allocate(sizeof(*fresh) + strlen(name) + 1);
	if (!fresh)
		return qd_fail_memory(error);
	memcpy(fresh->name, name, strlen(name) + 1);
	fresh->connection = connection;
	fresh->next = connection->subscriptions;
	connection->subscriptions = fresh;
	rc = start(fresh, options, error);
	if (rc == 0)
		*subscription = fresh;
	else
		qd_subscription_close(fresh);
	return rc;
}

const char *qd_subscription_name(const struct qd_subscription *subscription)
{
	return subscription->name;
}

const char *qd_subscription_queue(const struct qd_subscription *subscription)
{
	return qd_subscription_value(subscription, "DEST");
}

const char *qd_subscription_value(const struct qd_subscription *subscription, const char *keyword)
{
	return qd_entry_text(&subscription->entry, keyword);
}

int qd_subscription_request(struct qd_subscription *subscription, size_t *count,
                            struct qd_error *error)
{
	struct qd_connection *connection = subscription->connection;
	struct qd_entry entry;
	int rc = qd_catalog_read(connection->catalog, QD_OBJECT_SUB, subscription->name, &entry,
	                         error);

	*count = 0;
	if (rc == 0)
		rc = qd_check_may_work(connection, error);
	if (rc == 0)
		rc = qd_retained_resend(connection, &entry, count, error);
	qd_entry_free(&entry);
	return rc;
}

bool qd_subscribes_through(const struct qd_connection *connection, const char *queue)
{
	for (const struct qd_subscription *held = connection->subscriptions; held;
	     held = held->next)
		if (qd_entry_is(&held->entry, "DESTCLAS", "MANAGED") &&
		    qd_entry_is(&held->entry, "DEST", queue))
			return true;
	return false;
}

void qd_subscription_close(struct qd_subscription *subscription)
{
	struct qd_subscription **link;
	struct qd_catalog *catalog;

	if (!subscription)
		return;
	catalog = subscription->connection->catalog;
	link = &subscription->connection->subscriptions;
	while (*link != subscription)
		link = &(*link)->next;
	*link = subscription->next;
	qd_hold_release(catalog, subscription->hold);
	if (subscription->entry.version != 0 && qd_is_temporary(&subscription->entry))
		qd_sweep(catalog);
	qd_entry_free(&subscription->entry);
	qd_os_free(subscription);
}
