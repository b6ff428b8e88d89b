/* topic_status.c - what is known of a topic, worked out on demand: publishing keeps no counters. */
#include "base/name.h"
#include "format/topic.h"
#include "qmgr/retained.h"
#include "qmgr/subscription.h"
#include "qmgr/temporary.h"
#include "qmgr/topic_object.h"
#include "qmgr/topic_tree.h"

/* Free the policy even after a failure. */
static int find_subscribers(struct qd_catalog *catalog, const char *topic, struct qd_entry *policy,
                            struct qd_names *names, struct qd_error *error)
{
	struct qd_listing listing = { .pattern = "*" };
	struct qd_buffer found = { 0 };
	int rc = qd_topic_check(topic ? topic : "", error);

	*policy = (struct qd_entry){ 0 };
	if (rc == 0)
		rc = qd_topic_inherit(catalog, topic, false, policy, error);
	if (rc == 0)
		rc = qd_tree_match(catalog, topic, &found, error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&found, struct qd_entry); i++) {
		const struct qd_entry *entry = &QD_ITEMS(&found, struct qd_entry)[i];

		if (qd_subscription_matches(entry, topic, policy) && !qd_has_lapsed(catalog, entry))
			qd_listing_offer(&listing, entry->name);
	}
	qd_entries_free(&found);
	return qd_listing_end(&listing, rc, names, error);
}

int qd_topic_subscribers(struct qd_connection *connection, const char *topic,
                         struct qd_names *names, struct qd_error *error)
{
	struct qd_entry policy;
	int rc = find_subscribers(qd_connection_catalog(connection), topic, &policy, names, error);

	qd_entry_free(&policy);
	return rc;
}

struct inquiry {
	const char *topic;
	struct qd_topic_status *status;
};

static int note_retained(void *context, struct qd_message *message, struct qd_error *error)
{
	const struct inquiry *inquiry = context;

	(void)error;
	inquiry->status->retained |= strcmp(message->descriptor->topic, inquiry->topic) == 0;
	return 0;
}

int qd_topic_inquire(struct qd_connection *connection, const char *topic,
                     struct qd_topic_status *status, struct qd_error *error)
{
	struct inquiry inquiry = { topic, status };
	struct qd_names names;
	struct qd_entry policy;
	int rc = find_subscribers(qd_connection_catalog(connection), topic, &policy, &names, error);

	*status = (struct qd_topic_status){ .subscriptions = names.count };
	qd_names_free(&names);
	if (rc == 0) {
		qd_name_copy(status->object, qd_entry_text(&policy, QD_TOPIC_ADMIN));
		rc = qd_retained_each(connection, topic, note_retained, &inquiry, error);
	}
	if (rc == 0 && !qd_entry_export(&policy, 0, &status->attributes))
		rc = qd_fail_memory(error);
	if (rc != 0)
		qd_object_free(&status->attributes);
	qd_entry_free(&policy);
	return rc;
}

/* ---- Listing topics ---- */

struct filter {
	const char *pattern;
	struct qd_listing listing;
};

/* Offers each topic on the way down to this one, as far as its first wildcard. */
static void offer_path(struct filter *filter, const char *path)
{
	char topic[QD_TOPIC_MAX + 1];
	struct qd_levels levels;

	qd_levels_split(path, &levels);
	for (size_t depth = qd_levels_stem(&levels); depth > 0; depth--) {
		size_t length = QD_MIN(qd_levels_prefix(&levels, depth).length, QD_TOPIC_MAX);

		memcpy(topic, path, length);
		topic[length] = '\0';
		if (length > 0 && qd_topic_matches(filter->pattern, topic))
			qd_listing_offer(&filter->listing, topic);
	}
}

static int offer_retained(void *filter, struct qd_message *message, struct qd_error *error)
{
	(void)error;
	offer_path(filter, message->descriptor->topic);
	return 0;
}

static int offer_objects(struct qd_catalog *catalog, enum qd_object_type type,
                         struct filter *filter, struct qd_error *error)
{
	struct qd_names names = { 0 };
	int rc = qd_object_names(catalog->connection, type, NULL, &names, error);

	for (size_t i = 0; rc == 0 && i < names.count; i++) {
		struct qd_entry entry;

		rc = qd_entry_init(&entry, type, names.names[i], error);
		if (rc == 0)
			rc = qd_catalog_lookup(catalog, &entry, error);
		if (rc == 0)
			offer_path(filter, qd_entry_text(&entry, QD_ENTRY_FILED));
		qd_entry_free(&entry);
	}
	qd_names_free(&names);
	return rc;
}

int qd_topic_names(struct qd_connection *connection, const char *pattern, struct qd_names *names,
                   struct qd_error *error)
{
	struct qd_catalog *catalog = qd_connection_catalog(connection);
	struct filter filter = { pattern ? pattern : "#", { .pattern = "*" } };
	int rc = qd_topic_check(filter.pattern, error);

	if (rc == 0)
		rc = offer_objects(catalog, QD_OBJECT_TOPIC, &filter, error);
	if (rc == 0)
		rc = offer_objects(catalog, QD_OBJECT_SUB, &filter, error);
	if (rc == 0)
		rc = qd_retained_each(connection, "#", offer_retained, &filter, error);
	return qd_listing_end(&filter.listing, rc, names, error);
}
