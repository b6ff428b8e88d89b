/*
 * cluster_advert.c - list what this queue manager has for one of its clusters.
 *
 * The same definitions always give the same bytes, so an advert is sent only when it has changed.
 * A subscription is told of only if it could match a topic of the cluster.
 */
#include "qmgr/cluster.h"

#include "base/os.h"
#include "format/topic.h"

#define QUEUE_KEYWORDS "CLWLPRTY CLWLRANK DEFBIND DEFPRTY DEFPSIST DESCR PUT"
#define TOPIC_KEYWORDS                                                                             \
	"DEFPRTY DEFPSIST DESCR DURSUB NPMSGDLV PMSGDLV PUB PUBSCOPE SUB SUBSCOPE TOPICSTR USEDLQ"

struct listing {
	struct qd_catalog *catalog;
	const char *cluster;
	struct qd_buffer advert;
	struct qd_buffer topics;   /* the strings of the cluster's, each ended by a NUL */
	struct qd_buffer patterns; /* likewise, those that have been told of */
};

typedef int lister(struct listing *listing, const struct qd_entry *entry, struct qd_error *error);

typedef bool text_test(const char *listed, const char *text);

static void add_text(struct qd_buffer *list, const char *text)
{
	qd_buffer_add(list, text, strlen(text) + 1);
}

static bool holds_for_any(const struct qd_buffer *list, text_test *test, const char *text)
{
	const char *texts = (const char *)list->data;

	for (size_t at = 0; at < list->length; at += strlen(texts + at) + 1)
		if (test(texts + at, text))
			return true;
	return false;
}

/* ---- Queues and topics ---- */

void qd_advertise_queue(struct qd_buffer *advert, const struct qd_entry *entry)
{
	bool is_qmgr = entry->class->type == QD_OBJECT_QREMOTE && qd_entry_is(entry, "RNAME", "");

	qd_notice_begin(advert, is_qmgr ? QD_NOTICE_QMGR_ALIAS : entry->class->keyword,
	                entry->name);
	qd_notice_copy(advert, entry, QUEUE_KEYWORDS);
	qd_notice_end(advert);
}

static int list_queue(struct listing *listing, const struct qd_entry *entry, struct qd_error *error)
{
	bool is_in;
	int rc = qd_entry_is_in(listing->catalog, entry, listing->cluster, &is_in, error);

	if (is_in)
		qd_advertise_queue(&listing->advert, entry);
	return rc;
}

/* Of the objects with no string, only the base topic stands for the whole tree. */
static int list_topic(struct listing *listing, const struct qd_entry *entry, struct qd_error *error)
{
	const char *topic = qd_entry_text(entry, "TOPICSTR");

	(void)error;
	if (!qd_entry_is(entry, "CLUSTER", listing->cluster) ||
	    (topic[0] == '\0' && strcmp(entry->name, QD_BASE_TOPIC) != 0))
		return 0;
	add_text(&listing->topics, topic);
	qd_notice_begin(&listing->advert, QD_NOTICE_TOPIC, entry->name);
	qd_notice_copy(&listing->advert, entry, TOPIC_KEYWORDS);
	qd_notice_end(&listing->advert);
	return 0;
}

/* ---- Subscriptions ---- */

/* Whether the pattern can match the topic, or one below it. */
static bool is_reached(const char *topic, const char *pattern)
{
	struct qd_reach reach = QD_REACH_START;
	struct qd_levels wanted;
	struct qd_levels levels;

	if (topic[0] == '\0')
		return true;
	qd_levels_split(topic, &levels);
	qd_levels_split(pattern, &wanted);
	for (size_t i = 0; i < wanted.count && !reach.levels[levels.count]; i++)
		if (!qd_reach_advance(&reach, &levels, wanted.at[i]))
			return false;
	return reach.levels[levels.count];
}

static bool is_same(const char *listed, const char *text)
{
	return strcmp(listed, text) == 0;
}

static int list_subscription(struct listing *listing, const struct qd_entry *entry,
                             struct qd_error *error)
{
	const char *pattern = qd_entry_text(entry, QD_ENTRY_FILED);

	(void)error;
	if (pattern[0] == '\0' || qd_entry_is(entry, "SUBSCOPE", "QMGR") ||
	    !holds_for_any(&listing->topics, is_reached, pattern) ||
	    holds_for_any(&listing->patterns, is_same, pattern))
		return 0;
	add_text(&listing->patterns, pattern);
	qd_notice_begin(&listing->advert, QD_NOTICE_PATTERN, pattern);
	qd_notice_end(&listing->advert);
	return 0;
}

/* ---- The whole ---- */

/* One that is deleted or replaced meanwhile is left out, until the next advert. */
static int list_one(struct listing *listing, const struct qd_object_class *class, const char *name,
                    lister *list, struct qd_error *error)
{
	struct qd_entry entry;
	int rc = qd_entry_init(&entry, class->type, name, error);

	if (rc == 0)
		rc = qd_catalog_lookup(listing->catalog, &entry, error);
	if (rc == 0 && entry.version != 0 && strcmp(name, class->default_object) != 0)
		rc = list(listing, &entry, error);
	qd_entry_free(&entry);
	return rc == QD_RC_OBJECT_TYPE_ERROR ? 0 : rc;
}

static int list_all(struct listing *listing, enum qd_object_type type, lister *list,
                    struct qd_error *error)
{
	const struct qd_object_class *class = NULL;
	struct qd_listing found = { .pattern = "*" };
	struct qd_names names = { 0 };
	int rc = qd_class_find(type, &class, error);

	if (rc != 0)
		return rc;
	rc = qd_catalog_each(listing->catalog, class, qd_listing_offer, &found, error);
	rc = qd_listing_end(&found, rc, &names, error);
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		rc = list_one(listing, class, names.names[i], list, error);
	qd_names_free(&names);
	return rc;
}

int qd_cluster_advertise(struct qd_connection *connection, const struct qd_members *all,
                         struct qd_member *self, struct qd_error *error)
{
	static const enum qd_object_type queues[] = { QD_OBJECT_QLOCAL, QD_OBJECT_QALIAS,
		                                      QD_OBJECT_QREMOTE };
	struct listing listing = { .catalog = connection->catalog, .cluster = self->cluster };
	struct qd_notices topics = { .members = all };
	int rc = 0;

	while (qd_notices_next(&topics, QD_NOTICE_TOPIC))
		if (strcmp(topics.member->cluster, self->cluster) == 0 &&
		    topics.member->presence != QD_PRESENCE_FORMER)
			add_text(&listing.topics, qd_notice_text(&topics.notice, "TOPICSTR"));
	qd_buffer_add(&listing.advert, self->advert.data, self->advert.length);
	for (size_t i = 0; rc == 0 && i < QD_COUNT_OF(queues); i++)
		rc = list_all(&listing, queues[i], list_queue, error);
	if (rc == 0)
		rc = list_all(&listing, QD_OBJECT_TOPIC, list_topic, error);
	if (rc == 0 && listing.topics.length > 0)
		rc = list_all(&listing, QD_OBJECT_SUB, list_subscription, error);
	if (rc == 0 && (listing.advert.failed || listing.topics.failed))
		rc = qd_fail_memory(error);
	qd_os_free((void *)self->advert.data);
	self->advert = qd_buffer_bytes(&listing.advert);
	qd_buffer_free(&listing.topics);
	qd_buffer_free(&listing.patterns);
	return rc;
}
