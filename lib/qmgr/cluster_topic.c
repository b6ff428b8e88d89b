/*
 * cluster_topic.c - the other members' topics, and which members want a publication.
 *
 * A member gets one copy however many of its subscriptions match.  It publishes that among its own
 * subscribers, with their selectors, and sends it no further.
 */
#include "qmgr/cluster.h"

#include "format/topic.h"

/* What this version would not accept in a definition is left to the parent. */
static void take_attributes(const struct qd_notice *notice, struct qd_entry *policy)
{
	for (const struct qd_attribute *row = NULL;
	     (row = qd_attribute_after(policy->class, row));) {
		const char *given = qd_notice_text(notice, row->keyword);
		char value[QD_VALUE_MAX + 1];
		struct qd_error ignored;

		if (strcmp(row->initial, "ASPARENT") == 0 && given[0] != '\0' &&
		    qd_attribute_parse(row, given, value, &ignored) == 0 &&
		    strcmp(value, row->initial) != 0)
			qd_entry_set(policy, row->keyword, value);
	}
}

void qd_cluster_topic_inherit(const struct qd_members *others, struct qd_bytes topic,
                              struct qd_entry *policy)
{
	struct qd_notices topics = { .members = others };

	while (qd_notices_next(&topics, QD_NOTICE_TOPIC)) {
		if (!qd_bytes_equal(qd_bytes_of(qd_notice_text(&topics.notice, "TOPICSTR")), topic))
			continue;
		qd_entry_set(policy, "CLUSTER", topics.member->cluster);
		if (topic.length > 0) /* each member has a base topic of its own */
			take_attributes(&topics.notice, policy);
		return;
	}
}

bool qd_cluster_topic_string(struct qd_connection *connection, const char *object,
                             struct qd_buffer *topic)
{
	struct qd_members others;
	struct qd_notices topics = { .members = &others };
	struct qd_error ignored;
	bool is_found = false;

	(void)qd_cluster_members(connection, QD_MEMBERS_OTHERS, &others, &ignored);
	while (!is_found && qd_notices_next(&topics, QD_NOTICE_TOPIC))
		is_found = strcmp(topics.notice.name, object) == 0;
	if (is_found)
		qd_buffer_add_text(topic, qd_notice_text(&topics.notice, "TOPICSTR"));
	qd_members_free(&others);
	return is_found;
}

static int add_subscriber(const char *qmgr, struct qd_buffer *subscriptions, struct qd_error *error)
{
	struct qd_entry *entry = qd_buffer_extend(subscriptions, sizeof(*entry));
	int rc;

	if (!entry)
		return qd_fail_memory(error);
	rc = qd_entry_init(entry, QD_OBJECT_SUB, "of another member", error);
	if (rc != 0)
		return rc;
	qd_entry_set(entry, "DEST", QD_CLUSTER_PUBLICATIONS);
	qd_entry_set(entry, "DESTQMGR", qmgr);
	return entry->body.failed ? qd_fail_memory(error) : 0;
}

int qd_cluster_subscribers(struct qd_connection *connection, const char *topic,
                           const struct qd_entry *policy, struct qd_buffer *subscriptions,
                           struct qd_error *error)
{
	const char *last = "";
	struct qd_members others;
	struct qd_notices patterns = { .members = &others };
	int rc;

	if (qd_entry_is(policy, "CLUSTER", "") || qd_entry_is(policy, "PUBSCOPE", "QMGR"))
		return 0;
	rc = qd_cluster_members(connection, QD_MEMBERS_OTHERS, &others, error);
	while (rc == 0 && qd_notices_next(&patterns, QD_NOTICE_PATTERN)) {
		const struct qd_member *member = patterns.member;

		if (strcmp(member->qmgr, last) == 0 ||
		    !qd_entry_is(policy, "CLUSTER", member->cluster) ||
		    !qd_topic_matches(patterns.notice.name, topic))
			continue;
		last = member->qmgr;
		rc = add_subscriber(member->qmgr, subscriptions, error);
	}
	qd_members_free(&others);
	return rc;
}
