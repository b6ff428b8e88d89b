/*
 * publish.c - handles on topics: a put through one is a put for each subscription that matches.
 *
 * The subscriptions are those that exist at the put, not at the commit.  The handle keeps them,
 * with their queues open, until any definition changes.
 */
#include "qmgr/publish.h"

#include "base/os.h"
#include "qmgr/authority.h"
#include "qmgr/cluster.h"
#include "qmgr/fanout.h"
#include "qmgr/queue.h"
#include "qmgr/retained.h"
#include "qmgr/subscription.h"
#include "qmgr/temporary.h"
#include "qmgr/topic_object.h"
#include "qmgr/topic_tree.h"

struct qd_publisher {
	struct qd_buffer topic; /* with a NUL */
	bool is_loaded;
	struct qd_entry policy;
	struct qd_buffer subscriptions; /* of struct qd_entry */
	struct qd_fanout fanout;
	struct qd_copies prepared;
	struct qd_retainer retainer;
};

const char *qd_publisher_topic(const struct qd_publisher *publisher)
{
	return (const char *)publisher->topic.data;
}

/* ---- Subscriptions ---- */

static void unload(struct qd_publisher *publisher)
{
	publisher->is_loaded = false;
	qd_fanout_clear(&publisher->fanout);
	qd_entries_free(&publisher->subscriptions);
	qd_entry_free(&publisher->policy);
}

static int load_routes(struct qd_publisher *publisher, struct qd_catalog *catalog,
                       struct qd_error *error)
{
	const char *topic = qd_publisher_topic(publisher);
	struct qd_buffer *found = &publisher->subscriptions;
	int rc = qd_tree_match(catalog, topic, found, error);
	size_t own_count = QD_ITEM_COUNT(found, struct qd_entry);

	if (rc == 0)
		rc = qd_cluster_subscribers(catalog->connection, topic, &publisher->policy, found,
		                            error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(found, struct qd_entry); i++) {
		const struct qd_entry *subscription = &QD_ITEMS(found, struct qd_entry)[i];

		if (i >= own_count ||
		    (!qd_entry_is(subscription, "REQONLY", "YES") &&
		     qd_subscription_matches(subscription, topic, &publisher->policy)))
			rc = qd_fanout_add(&publisher->fanout, subscription, false, error);
	}
	return rc;
}

int qd_publisher_refresh(struct qd_queue *handle, struct qd_error *error)
{
	struct qd_publisher *publisher = handle->publisher;
	struct qd_catalog *catalog = handle->connection->catalog;
	const struct qd_entry *policy = &publisher->policy;
	int rc;

	if (publisher->is_loaded && qd_queue_is_current(handle))
		return 0;
	unload(publisher);
	handle->generation = qd_store_generation(handle->connection->store);
	publisher->fanout.generation = handle->generation;
	rc = handle->path.resolution.is_topic ? qd_path_follow_again(handle, error) : 0;
	if (rc == 0)
		rc = qd_catalog_qmgr(catalog, &handle->qmgr, error);
	if (rc == 0)
		rc = qd_topic_inherit(catalog, qd_publisher_topic(publisher), false,
		                      &publisher->policy, error);
	if (rc != 0)
		return rc;
	handle->definition = (struct qd_queue_definition){
		.put_enabled = qd_entry_is(policy, "PUB", "ENABLED"),
		.default_persistent = qd_entry_is(policy, "DEFPSIST", "YES"),
		.default_priority = (uint32_t)qd_entry_number(policy, "DEFPRTY"),
		.max_depth = UINT32_MAX,
		.max_body_bytes = UINT32_MAX, /* each destination has its own say */
	};
	qd_path_apply(&handle->path, &handle->definition);
	rc = load_routes(publisher, catalog, error);
	publisher->is_loaded = rc == 0;
	return rc;
}

/* ---- Publishing ---- */

/* Fixes what all the copies have in common, so that selectors see it, and checks it once. */
static int prepare(struct qd_queue *handle, const struct qd_put_request *request,
                   struct qd_put_request *prepared, struct qd_error *error)
{
	struct qd_publisher *publisher = handle->publisher;
	struct qd_copies *copies = &publisher->prepared;
	unsigned flags = request->options.flags;
	int64_t now_ms = qd_now_ms();
	int rc = qd_copies_start(copies, request->messages, request->count, error);

	if (rc == 0 && (flags & QD_PUT_SHARE_MSG_ID))
		rc = qd_put_identify(handle, request, error);
	if (rc != 0)
		return rc;
	for (size_t i = 0; i < request->count; i++) {
		struct qd_message *copy = qd_copies_add(copies, &request->messages[i]);

		copy->expires_ms = qd_put_capped_expiry(handle, now_ms, copy->expires_ms);
	}
	for (size_t i = 0; i < copies->descriptor_count; i++) {
		qd_put_resolve(handle, flags, now_ms, &copies->descriptors[i]);
		copies->descriptors[i].topic = qd_publisher_topic(publisher);
	}
	*prepared = *request;
	prepared->messages = copies->messages;
	prepared->options.flags = QD_PUT_KEEP_CONTEXT;
	if (!(flags & QD_PUT_SHARE_MSG_ID))
		prepared->options.flags |= flags & QD_PUT_NEW_MSG_ID;
	return qd_put_check(handle, prepared, error);
}

int qd_publish(struct qd_queue *handle, const struct qd_put_request *request,
               struct qd_error *error)
{
	struct qd_publisher *publisher = handle->publisher;
	struct qd_fanout *fanout = &publisher->fanout;
	struct qd_put_request prepared;
	int rc = qd_publisher_refresh(handle, error);

	if (rc == 0 && handle->path.put_inhibitor[0] != '\0')
		return qd_fail(error, QD_RC_PUT_INHIBITED,
		               "puts to %s are inhibited (PUT DISABLED)", qd_put_inhibitor(handle));
	if (rc == 0 && !handle->definition.put_enabled)
		return qd_fail(error, QD_RC_PUT_INHIBITED,
		               "publishing on %.200s is inhibited (PUB DISABLED)",
		               qd_publisher_topic(publisher));
	if (rc != 0 || request->count == 0)
		return rc;
	fanout->scope = request->options.flags & (QD_PUT_NOT_TO_CLUSTER | QD_PUT_FROM_CLUSTER);
	rc = prepare(handle, request, &prepared, error);
	if (rc == 0)
		rc = qd_fanout_plan(fanout, &prepared, error);
	if (rc == 0 && (request->options.flags & QD_PUT_RETAIN))
		rc = qd_retain(&publisher->retainer, &prepared, error);
	if (rc == 0)
		rc = qd_fanout_send(fanout, &prepared, error);
	if (fanout->met_lapsed)
		qd_sweep(handle->connection->catalog);
	fanout->met_lapsed = false;
	return rc;
}

/* ---- Handles ---- */

static int start_publisher(struct qd_queue *handle, const char *object, const char *topic,
                           struct qd_error *error)
{
	struct qd_connection *connection = handle->connection;
	struct qd_publisher *publisher = qd_os_allocate(sizeof(*publisher));
	int rc;

	if (!publisher)
		return qd_fail_memory(error);
	handle->publisher = publisher;
	publisher->fanout.connection = connection;
	publisher->fanout.policy = &publisher->policy;
	rc = qd_topic_join(connection->catalog, object, topic, &publisher->topic, error);
	if (rc == 0 && (handle->flags & QD_OPEN_OUTPUT))
		rc = qd_authorize_publish(handle, qd_publisher_topic(publisher), error);
	publisher->retainer.connection = connection;
	publisher->retainer.topic = qd_publisher_topic(publisher);
	return rc;
}

int qd_publisher_start_aliased(struct qd_queue *handle, struct qd_error *error)
{
	const struct qd_resolution *resolution = &handle->path.resolution;
	int rc = start_publisher(handle, resolution->queue, NULL, error);

	return rc == QD_RC_UNKNOWN_OBJECT_NAME ? qd_fail_no_target(resolution->object, error) : rc;
}

int qd_open_topic(struct qd_connection *connection, const char *object, const char *topic,
                  struct qd_queue **handle, struct qd_error *error)
{
	struct qd_queue *fresh = qd_os_allocate(sizeof(*fresh));
	int rc;

	*handle = NULL;
	if (!fresh)
		return qd_fail_memory(error);
	fresh->connection = connection;
	fresh->flags = QD_OPEN_OUTPUT;
	fresh->next = connection->queues;
	connection->queues = fresh;
	rc = start_publisher(fresh, object, topic, error);
	if (rc == 0)
		*handle = fresh;
	else
		qd_close(fresh);
	return rc;
}

void qd_topic_totals(const struct qd_queue *handle, struct qd_topic_totals *totals)
{
	*totals = handle->publisher ? handle->publisher->fanout.totals
	                            : (struct qd_topic_totals){ 0 };
}

void qd_publisher_free(struct qd_publisher *publisher)
{
	if (!publisher)
		return;
	unload(publisher);
	qd_retainer_free(&publisher->retainer);
	qd_fanout_free(&publisher->fanout);
	qd_copies_free(&publisher->prepared);
	qd_buffer_free(&publisher->topic);
	qd_os_free(publisher);
}
