/*
 * topic_object.c - TOPIC objects, and what a topic inherits from those at and above it.
 *
 * O1  An object is filed under its topic string, which it shares with no other and keeps for life.
 * O2  The base topic always exists, and leaves nothing to a parent.
 * O3  Another member's cluster topic counts as one here, but yields to one with the same string.
 */
#include "qmgr/topic_object.h"

#include "base/ascii.h"
#include "format/topic.h"
#include "qmgr/cluster.h"

#define AS_PARENT "ASPARENT"
#define SYSTEM_PREFIX "SYSTEM."

static bool is_inherited(const struct qd_attribute *row)
{
	return strcmp(row->initial, AS_PARENT) == 0 && !(row->traits & QD_TRAIT_NO_EFFECT);
}

/* ---- Inheritance ---- */

static void override(struct qd_entry *policy, const struct qd_entry *object, size_t levels)
{
	for (const struct qd_attribute *row = NULL; (row = qd_attribute_after(object->class, row));)
		if (is_inherited(row) && !qd_entry_is(object, row->keyword, AS_PARENT))
			qd_entry_set(policy, row->keyword, qd_entry_text(object, row->keyword));
	if (qd_entry_is(object, "WILDCARD", "BLOCK"))
		qd_entry_set_number(policy, QD_TOPIC_BLOCKED, (int64_t)levels);
	if (!qd_entry_is(object, "CLUSTER", ""))
		qd_entry_copy(policy, "CLUSTER", object, "CLUSTER");
	qd_entry_set(policy, QD_TOPIC_ADMIN, object->name);
}

int qd_topic_inherit(struct qd_catalog *catalog, const char *topic, bool is_pattern,
                     struct qd_entry *policy, struct qd_error *error)
{
	struct qd_members others = { 0 };
	struct qd_levels levels;
	size_t count;
	int rc = qd_catalog_read(catalog, QD_OBJECT_TOPIC, QD_BASE_TOPIC, policy, error); /* O2 */

	if (rc == 0)
		rc = qd_cluster_members(catalog->connection, QD_MEMBERS_OTHERS, &others, error);
	qd_cluster_topic_inherit(&others, qd_bytes_of(""), policy);
	qd_levels_split(topic, &levels);
	count = is_pattern ? qd_levels_stem(&levels) : levels.count;
	for (size_t depth = 1; rc == 0 && depth <= count; depth++) {
		struct qd_buffer found = { 0 };

		rc = qd_catalog_filed(catalog, QD_OBJECT_TOPIC, qd_levels_prefix(&levels, depth),
		                      &found, error);
		qd_entry_set(policy, QD_TOPIC_ADMIN, "");
		qd_cluster_topic_inherit(&others, qd_levels_prefix(&levels, depth),
		                         policy); /* O3 */
		if (found.length > 0)
			override(policy, QD_ITEMS(&found, struct qd_entry), depth);
		qd_entries_free(&found);
	}
	qd_members_free(&others);
	return rc == 0 && policy->body.failed ? qd_fail_memory(error) : rc;
}

int qd_topic_join(struct qd_catalog *catalog, const char *object, const char *string,
                  struct qd_buffer *topic, struct qd_error *error)
{
	const char *joined;

	if (object && object[0] != '\0') {
		struct qd_entry entry;
		int rc = qd_catalog_read(catalog, QD_OBJECT_TOPIC, object, &entry, error);

		if (rc == 0)
			qd_buffer_add_text(topic, qd_entry_text(&entry, "TOPICSTR"));
		qd_entry_free(&entry);
		if (rc == QD_RC_UNKNOWN_OBJECT_NAME &&
		    qd_cluster_topic_string(catalog->connection, object, topic))
			rc = 0;
		if (rc != 0)
			return rc;
	}
	if (string && string[0] != '\0')
		qd_buffer_printf(topic, "%s%s", topic->length > 0 ? "/" : "", string);
	joined = qd_buffer_text(topic);
	return topic->failed ? qd_fail_memory(error) : qd_topic_check(joined, error);
}

/* ---- Changes ---- */

/* O2 */
static int check_base(const struct qd_entry *entry, struct qd_error *error)
{
	for (const struct qd_attribute *row = NULL; (row = qd_attribute_after(entry->class, row));)
		if (is_inherited(row) && qd_entry_is(entry, row->keyword, AS_PARENT))
			return qd_fail(error, QD_RC_BAD_DATA,
			               "%s has no parent, so its %s cannot be " AS_PARENT,
			               entry->name, row->keyword);
	return 0;
}

/* O1 */
static int check_new_string(struct qd_change *change, const char *topic, struct qd_error *error)
{
	struct qd_buffer found = { 0 };
	int rc = qd_topic_check(topic, error);

	if (rc == 0 && qd_topic_has_wildcard(topic))
		return qd_fail(error, QD_RC_ADMIN_TOPIC_STRING_ERROR,
		               "a topic's TOPICSTR cannot have + or # as a level; "
		               "its attributes reach the topics below it anyway");
	if (rc == 0)
		rc = qd_catalog_filed(change->catalog, QD_OBJECT_TOPIC, qd_bytes_of(topic), &found,
		                      error);
	if (found.length > 0)
		rc = qd_fail(error, QD_RC_ADMIN_TOPIC_STRING_ERROR,
		             "the topic %s already has the TOPICSTR '%.200s'",
		             QD_ITEMS(&found, struct qd_entry)->name, topic);
	qd_entries_free(&found);
	return rc;
}

static int check_string(struct qd_change *change, const char *topic, struct qd_error *error)
{
	const struct qd_entry *entry = &change->entry;

	if (entry->version != 0 && !qd_entry_is(&change->before, "TOPICSTR", topic))
		return qd_fail(error, QD_RC_TOPIC_NOT_ALTERABLE,
		               "the TOPICSTR of %s cannot change; delete it and define it again",
		               entry->name);
	if (entry->version != 0)
		return 0;
	if (topic[0] != '\0')
		return check_new_string(change, topic, error);

	/* IBM's own objects have none, and its dumps define them. */
	if (!qd_starts_with(entry->name, SYSTEM_PREFIX))
		return qd_fail(error, QD_RC_TOPIC_STRING_ERROR, "the topic %s needs a TOPICSTR",
		               entry->name);
	return 0;
}

int qd_topic_stage(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	int rc = check_string(change, qd_entry_text(entry, "TOPICSTR"), error);

	if (rc == 0 && strcmp(entry->name, QD_BASE_TOPIC) == 0)
		rc = check_base(entry, error);
	if (rc == 0)
		qd_entry_copy(entry, QD_ENTRY_FILED, entry, "TOPICSTR");
	return rc;
}

int qd_topic_stage_removal(struct qd_change *change, struct qd_error *error)
{
	if (strcmp(change->entry.name, QD_BASE_TOPIC) == 0)
		return qd_fail(error, QD_RC_OBJECT_IN_USE, /* O2 */
		               "every topic inherits from %s, so it cannot be deleted",
		               QD_BASE_TOPIC);
	return 0;
}
