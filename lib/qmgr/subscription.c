/*
 * subscription.c - SUB objects: the rules of their definitions, and what they match.
 *
 * S1  A subscription, its place in the tree, its managed queue and its copies of the retained
 *     publications all arrive in one commit.
 * S2  Its pattern, its durability and its kind of destination stay as they were defined.
 * S3  Deleting it only lets its managed queue lapse.  A publisher may have uncommitted copies
 *     there, and dropping the queue would fail that publisher's commit.
 */
#include "qmgr/subscription.h"

#include "base/ascii.h"
#include "base/os.h"
#include "format/id.h"
#include "format/selector.h"
#include "format/timestamp.h"
#include "format/topic.h"
#include "qmgr/authority.h"
#include "qmgr/retained.h"
#include "qmgr/temporary.h"
#include "qmgr/topic_object.h"
#include "qmgr/topic_tree.h"

#include <inttypes.h>
#include <stdio.h>

#define LONG_AGO_MS 1

int qd_unique_name(const char *prefix, char name[QD_NAME_MAX + 1], struct qd_error *error)
{
	uint64_t number;

	if (qd_os_random(&number, sizeof(number)) != 0)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot make a name");
	(void)snprintf(name, QD_NAME_MAX + 1, "%s%016" PRIX64, prefix, number);
	return 0;
}

int qd_fail_subscription_in_use(const char *name, struct qd_error *error)
{
	return qd_fail(error, QD_RC_SUBSCRIPTION_IN_USE,
	               "the subscription %.200s is in use; stop its subscriber first", name);
}

static bool is_managed(const struct qd_entry *entry)
{
	return qd_entry_is(entry, "DESTCLAS", "MANAGED");
}

/* ---- Patterns ---- */

bool qd_subscription_matches(const struct qd_entry *subscription, const char *topic,
                             const struct qd_entry *policy)
{
	const char *pattern = qd_entry_text(subscription, QD_SUB_PATTERN);
	struct qd_levels filed;

	qd_levels_split(qd_entry_text(subscription, QD_ENTRY_FILED), &filed);
	if ((int64_t)qd_levels_stem(&filed) < qd_entry_number(policy, QD_TOPIC_BLOCKED))
		return false;
	if (qd_entry_is(subscription, "WSCHEMA", "CHAR"))
		return qd_topic_matches_characters(pattern, topic);
	return qd_topic_matches(pattern, topic);
}

/* The tree knows only + and #, so it has a pattern of characters as its plain levels and a #. */
static void file_under_pattern(struct qd_entry *entry, struct qd_buffer *pattern)
{
	const char *text = qd_buffer_text(pattern);
	size_t plain = strcspn(text, "*?%");

	qd_entry_set(entry, QD_SUB_PATTERN, text);
	if (qd_entry_is(entry, "WSCHEMA", "CHAR") && text[plain] != '\0') {
		while (plain > 0 && text[plain - 1] != '/')
			plain--;
		pattern->length = plain;
		qd_buffer_add_byte(pattern, '#');
	}
	qd_entry_set(entry, QD_ENTRY_FILED, qd_buffer_text(pattern));
}

static int resolve_pattern(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	struct qd_buffer pattern = { 0 };
	int rc;

	if (qd_entry_is(entry, "TOPICOBJ", "") && qd_entry_is(entry, "TOPICSTR", ""))
		return qd_fail(error, QD_RC_TOPIC_STRING_ERROR,
		               "a subscription needs a TOPICSTR or a TOPICOBJ");
	rc = qd_topic_join(change->catalog, qd_entry_text(entry, "TOPICOBJ"),
	                   qd_entry_text(entry, "TOPICSTR"), &pattern, error);
	if (rc == 0)
		file_under_pattern(entry, &pattern);
	if (rc == 0 && (pattern.failed || entry->body.failed))
		rc = qd_fail_memory(error);
	qd_buffer_free(&pattern);
	return rc;
}

/* ---- Checks ---- */

static int check_topic_allows(struct qd_change *change, struct qd_error *error)
{
	const struct qd_entry *entry = &change->entry;
	const char *pattern = qd_entry_text(entry, QD_SUB_PATTERN);
	struct qd_entry policy;
	int rc = qd_topic_inherit(change->catalog, qd_entry_text(entry, QD_ENTRY_FILED), true,
	                          &policy, error);

	if (rc == 0 && qd_entry_is(&policy, "SUB", "DISABLED"))
		rc = qd_fail(error, QD_RC_SUB_INHIBITED,
		             "subscribing to %.200s is inhibited (SUB DISABLED)", pattern);
	if (rc == 0 && qd_entry_is(entry, "DURABLE", "YES") && qd_entry_is(&policy, "DURSUB", "NO"))
		rc = qd_fail(error, QD_RC_DURABILITY_NOT_ALLOWED,
		             "%.200s allows no durable subscriptions (DURSUB NO)", pattern);
	qd_entry_free(&policy);
	return rc;
}

static int check_selector(const struct qd_entry *entry, struct qd_error *error)
{
	struct qd_selector *selector = NULL;
	int rc = 0;

	if (!qd_entry_is(entry, "SELECTOR", ""))
		rc = qd_selector_compile(qd_entry_text(entry, "SELECTOR"), &selector, error);
	qd_selector_free(selector);
	return rc;
}

int qd_subscription_correl_id(const struct qd_entry *subscription, struct qd_id *id,
                              struct qd_error *error)
{
	char text[QD_ID_TEXT_BYTES];

	*id = (struct qd_id){ 0 };
	if (qd_entry_is(subscription, "DESTCORL", ""))
		return 0;
	(void)snprintf(text, sizeof(text), "0x%s", qd_entry_text(subscription, "DESTCORL"));
	if (qd_id_parse(qd_bytes_of(text), id, error) != 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "DESTCORL cannot be '%s'; give up to %d pairs of hexadecimal digits",
		               qd_entry_text(subscription, "DESTCORL"), QD_ID_BYTES);
	return 0;
}

static int check_destination(const struct qd_entry *entry, struct qd_error *error)
{
	const char *queue = qd_entry_text(entry, "DEST");

	if (is_managed(entry))
		return 0;
	if (queue[0] == '\0')
		return qd_fail(
			error, QD_RC_INVALID_DESTINATION,
			"a subscription needs a DEST, or DESTCLAS(MANAGED) for a queue of its own");
	if (qd_starts_with(queue, QD_INTERNAL_PREFIX))
		return qd_fail(error, QD_RC_INVALID_DESTINATION,
		               "%s is the queue manager's own, and cannot be a destination", queue);
	return 0;
}

/* ---- Managed queues ---- */

static int stage_managed_queue(struct qd_change *change, struct qd_error *error)
{
	bool durable = qd_entry_is(&change->entry, "DURABLE", "YES");
	char name[QD_NAME_MAX + 1];
	struct qd_entry queue;
	int rc = qd_unique_name(durable ? QD_MANAGED_PREFIX "DURABLE."
	                                : QD_MANAGED_PREFIX "NDURABLE.",
	                        name, error);

	if (rc != 0)
		return rc;
	qd_entry_set(&change->entry, "DEST", name);
	qd_entry_set(&change->entry, "DESTQMGR", "");
	rc = qd_entry_init(&queue, QD_OBJECT_QLOCAL, name, error);
	if (rc == 0) {
		qd_entry_set(&queue, "DEFTYPE", durable ? "PERMDYN" : "TEMPDYN");
		qd_entry_set(&queue, "HISTORY", durable ? "RECENT" : "NONE");
		qd_entry_set_number(&queue, "MAXMSGL", (int64_t)QD_BODY_MAX);
		rc = qd_change_stage(change, &queue, error);
	}
	qd_entry_free(&queue);
	return rc;
}

/* S3 */
static int stage_queue_lapse(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry queue;
	int rc = qd_entry_init(&queue, QD_OBJECT_QLOCAL, qd_entry_text(&change->entry, "DEST"),
	                       error);

	if (rc == 0)
		rc = qd_catalog_lookup(change->catalog, &queue, error);
	if (rc == 0 && queue.version != 0) {
		qd_entry_set_number(&queue, QD_ENTRY_UNTIL, LONG_AGO_MS);
		rc = qd_change_stage(change, &queue, error);
	}
	qd_entry_free(&queue);
	return rc;
}

/* ---- Changes ---- */

/* S1 */
static int stage_new(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	unsigned flags = change->request->flags;
	bool durable = !(flags & QD_CHANGE_WHILE_HELD);
	int rc;

	qd_entry_set(entry, "DURABLE", durable ? "YES" : "NO");
	qd_entry_set(entry, "SUBTYPE", flags & QD_CHANGE_BY_SUBSCRIBER ? "API" : "ADMIN");
	qd_entry_set(entry, QD_ENTRY_WHILE_HELD, durable ? "" : "1");
	rc = resolve_pattern(change, error);
	if (rc == 0)
		rc = qd_authorize_subscription(change->catalog->connection, entry, error);
	if (rc == 0)
		rc = check_topic_allows(change, error);
	if (rc == 0 && is_managed(entry))
		rc = stage_managed_queue(change, error);
	if (rc == 0)
		rc = qd_tree_stage(change, qd_entry_text(entry, QD_ENTRY_FILED), true, error);
	if (rc == 0 && !(flags & QD_CHANGE_NO_RETAINED) && !qd_entry_is(entry, "REQONLY", "YES"))
		rc = qd_retained_send(change, error);
	return rc;
}

/* S2 */
static int keep_what_is_fixed(struct qd_change *change, struct qd_error *error)
{
	static const char compared[][16] = { "TOPICSTR", "TOPICOBJ", "WSCHEMA", "DESTCLAS" };
	static const char carried[][16] = { "DURABLE",      "SUBTYPE",           QD_SUB_PATTERN,
		                            QD_ENTRY_FILED, QD_ENTRY_WHILE_HELD, QD_SUB_CREATOR };
	const struct qd_entry *before = &change->before;
	struct qd_entry *entry = &change->entry;

	for (size_t i = 0; i < QD_COUNT_OF(compared); i++)
		if (!qd_entry_is(entry, compared[i], qd_entry_text(before, compared[i])))
			return qd_fail(error, QD_RC_ALTER_SUB_ERROR,
			               "the %s of a subscription cannot change; "
			               "delete %.200s and define it again",
			               compared[i], entry->name);
	for (size_t i = 0; i < QD_COUNT_OF(carried); i++)
		qd_entry_copy(entry, carried[i], before, carried[i]);
	if (is_managed(entry)) {
		qd_entry_copy(entry, "DEST", before, "DEST");
		qd_entry_set(entry, "DESTQMGR", "");
	}
	return 0;
}

/* EXPIRY counts from the definition, however it is altered later. */
static void set_expiry(struct qd_entry *entry)
{
	int64_t start_ms = entry->version ? qd_entry_number(entry, QD_ENTRY_CREATED) : qd_now_ms();

	if (qd_entry_is(entry, "EXPIRY", "UNLIMITED"))
		qd_entry_set(entry, QD_ENTRY_UNTIL, "");
	else
		qd_entry_set_number(entry, QD_ENTRY_UNTIL,
		                    start_ms + qd_entry_number(entry, "EXPIRY") * QD_MS_PER_TENTH);
}

int qd_subscription_stage(struct qd_change *change, struct qd_error *error)
{
	struct qd_entry *entry = &change->entry;
	struct qd_id correl_id;
	int rc = check_selector(entry, error);

	if (rc == 0)
		rc = qd_subscription_correl_id(entry, &correl_id, error);
	if (rc != 0 || strcmp(entry->name, entry->class->default_object) == 0)
		return rc;
	if (entry->version != 0)
		rc = keep_what_is_fixed(change, error);
	if (rc == 0)
		rc = check_destination(entry, error);
	if (rc == 0 && entry->version == 0)
		rc = stage_new(change, error);
	set_expiry(entry);
	return rc;
}

int qd_subscription_stage_removal(struct qd_change *change, struct qd_error *error)
{
	const struct qd_entry *entry = &change->entry;
	int rc;

	if (!(change->request->flags & QD_CHANGE_IF_LAPSED) && qd_is_held(change->catalog, entry))
		return qd_fail_subscription_in_use(entry->name, error);
	rc = qd_tree_stage(change, qd_entry_text(entry, QD_ENTRY_FILED), false, error);
	return rc == 0 && is_managed(entry) ? stage_queue_lapse(change, error) : rc;
}
