/*
 * retained.c - keep a topic's last publication for those who subscribe later.
 *
 * They are messages on one internal queue, each with its topic as its name.
 *
 * R1  A topic's retained publication is the newest of that name.  Replacing it is no precondition,
 *     so publishers on one topic never conflict, and a unit may retain any number of times.
 * R2  A publisher takes away the older ones that it can.  Any that stay are passed over.
 */
#include "qmgr/retained.h"

#include "format/rfh2.h"
#include "format/topic.h"
#include "qmgr/authority.h"
#include "qmgr/fanout.h"
#include "qmgr/queue.h"
#include "qmgr/subscription.h"
#include "qmgr/topic_object.h"
#include "qmgr/upkeep.h"

#define FETCH_COUNT 1024

/* ---- Reading ---- */

struct search {
	struct qd_queue *queue; /* NULL if nothing has ever been retained */
	struct qd_store_batch *batch;
	struct qd_store_batch *probe;
	struct qd_unpacker unpacker;
};

static int start_search(struct search *search, struct qd_connection *connection,
                        struct qd_error *error)
{
	int rc;

	*search = (struct search){ 0 };
	rc = qd_queue_open_internal(connection, QD_RETAINED_QUEUE, false, &search->queue, error);
	if (rc != 0)
		return rc == QD_RC_UNKNOWN_OBJECT_NAME ? 0 : rc;
	rc = qd_store_batch_new(&search->batch, error);
	return rc != 0 ? rc : qd_store_batch_new(&search->probe, error);
}

static void end_search(struct search *search)
{
	if (search->batch)
		qd_store_batch_free(search->batch);
	if (search->probe)
		qd_store_batch_free(search->probe);
	qd_unpacker_free(&search->unpacker);
	qd_queue_retire(search->queue);
}

static int accept_newer(void *seq, const struct qd_stored *message, bool *accept,
                        struct qd_error *error)
{
	(void)error;
	*accept = message->seq > *(const uint64_t *)seq;
	return 0;
}

/* R1 */
static int is_superseded(struct search *search, const struct qd_message *message, bool *superseded,
                         struct qd_error *error)
{
	uint64_t seq = message->seq;
	const struct qd_selection selection = {
		.scope = QD_FETCH_ALL,
		.max_count = 1,
		.keys[QD_FIELD_NAME] = qd_bytes_of(message->descriptor->topic),
		.filter = accept_newer,
		.filter_context = &seq,
	};
	size_t count;
	int rc = qd_store_fetch(search->queue->log, NULL, &selection, search->probe, error);

	(void)qd_store_batch_messages(search->probe, &count);
	*superseded = count > 0;
	return rc;
}

static int fetch_next(struct search *search, const struct qd_selection *selection,
                      struct qd_batch *batch, struct qd_error *error)
{
	const struct qd_stored *stored;
	size_t count;
	int rc = qd_store_fetch(search->queue->log, NULL, selection, search->batch, error);

	if (rc != 0)
		return rc;
	stored = qd_store_batch_messages(search->batch, &count);
	return qd_unpack(&search->unpacker, QD_RETAINED_QUEUE, stored, count, batch, error);
}

/* With superseded_too it visits what R2 passes over as well. */
static int walk(struct search *search, const char *pattern, bool superseded_too,
                qd_retained_visitor *visit, void *context, struct qd_error *error)
{
	struct qd_cursor cursor = { 0 };
	struct qd_selection selection = { .scope = QD_FETCH_ALL,
		                          .max_count = FETCH_COUNT,
		                          .cursor = &cursor };
	struct qd_batch batch = { .count = search->queue ? 1 : 0 };
	int rc = 0;

	if (!qd_topic_has_wildcard(pattern))
		selection.keys[QD_FIELD_NAME] = qd_bytes_of(pattern);
	while (rc == 0 && batch.count > 0) {
		rc = fetch_next(search, &selection, &batch, error);
		for (size_t i = 0; rc == 0 && i < batch.count; i++) {
			struct qd_message *message = &batch.messages[i];
			const char *topic = message->descriptor->topic;
			bool skip = !topic || !qd_topic_matches(pattern, topic);

			if (!skip && !superseded_too)
				rc = is_superseded(search, message, &skip, error);
			if (rc == 0 && !skip)
				rc = visit(context, message, error);
		}
	}
	return rc;
}

int qd_retained_each(struct qd_connection *connection, const char *pattern,
                     qd_retained_visitor *visit, void *context, struct qd_error *error)
{
	struct search search;
	int rc = start_search(&search, connection, error);

	if (rc == 0)
		rc = walk(&search, pattern, false, visit, context, error);
	end_search(&search);
	return rc;
}

/* ---- Sending ---- */

struct recipient {
	const struct qd_entry *subscription;
	bool is_new;
	struct qd_unit *unit;
	struct qd_fanout fanout;
};

static int send_one(void *context, struct qd_message *message, struct qd_error *error)
{
	struct recipient *recipient = context;
	struct qd_fanout *fanout = &recipient->fanout;
	const char *topic = message->descriptor->topic;
	const struct qd_put_request request = {
		.unit = recipient->unit,
		.messages = message,
		.count = 1,
		.options.flags = QD_PUT_KEEP_CONTEXT,
	};
	struct qd_entry policy;
	int rc = qd_topic_inherit(fanout->connection->catalog, topic, false, &policy, error);

	fanout->policy = &policy;
	if (rc == 0 && fanout->routes.length == 0)
		rc = qd_fanout_add(fanout, recipient->subscription, recipient->is_new, error);
	if (rc == 0 && qd_subscription_matches(recipient->subscription, topic, &policy)) {
		rc = qd_fanout_plan(fanout, &request, error);
		if (rc == 0)
			rc = qd_fanout_send(fanout, &request, error);
	}
	fanout->policy = NULL;
	qd_entry_free(&policy);
	return rc;
}

static int send_all(struct recipient *recipient, struct qd_error *error)
{
	int rc = qd_retained_each(recipient->fanout.connection,
	                          qd_entry_text(recipient->subscription, QD_ENTRY_FILED), send_one,
	                          recipient, error);

	qd_fanout_free(&recipient->fanout);
	if (rc != QD_RC_PUBLICATION_FAILURE)
		return rc;
	qd_error_prefix(error, "a retained publication matches, but ");
	error->reason = QD_RC_RETAINED_NOT_DELIVERED;
	return QD_RC_RETAINED_NOT_DELIVERED;
}

int qd_retained_send(struct qd_change *change, struct qd_error *error)
{
	struct recipient recipient = { .subscription = &change->entry,
		                       .is_new = true,
		                       .unit = change->unit,
		                       .fanout.connection = change->catalog->connection };

	return send_all(&recipient, error);
}

int qd_retained_resend(struct qd_connection *connection, const struct qd_entry *subscription,
                       size_t *count, struct qd_error *error)
{
	struct recipient recipient = { subscription, .fanout.connection = connection };
	int rc = qd_unit_new(connection->store, &recipient.unit, error);

	if (rc == 0)
		rc = send_all(&recipient, error);
	if (rc == 0 && qd_unit_is_empty(recipient.unit))
		rc = qd_fail(error, QD_RC_NO_RETAINED_MSG, "no publication is retained on %.200s",
		             qd_entry_text(subscription, QD_SUB_PATTERN));
	if (rc == 0)
		rc = qd_unit_commit(recipient.unit, error);
	*count = rc == 0 ? (size_t)recipient.fanout.totals.copies : 0;
	qd_unit_free(recipient.unit);
	return rc;
}

/* ---- Removing ---- */

/* Claims what is ready of the selection, and adds to *claimed. */
static int claim(struct qd_queue *queue, struct qd_unit *unit, struct qd_selection selection,
                 size_t *claimed, struct qd_error *error)
{
	struct qd_store_batch *scratch;
	size_t count = 1;
	int rc = qd_connection_scratch(queue->connection, QD_SCRATCH_RETAINED, &scratch, error);

	selection.max_count = FETCH_COUNT;
	while (rc == 0 && count > 0) {
		rc = qd_store_fetch(queue->log, unit, &selection, scratch, error);
		(void)qd_store_batch_messages(scratch, &count);
		*claimed += rc == 0 ? count : 0;
	}
	return rc;
}

struct removal {
	struct search search;
	struct qd_unit *unit;
	size_t count;
};

static int remove_one(void *context, struct qd_message *message, struct qd_error *error)
{
	struct removal *removal = context;
	size_t before = removal->count;
	int rc = claim(removal->search.queue, removal->unit,
	               (struct qd_selection){ .seq = message->seq }, &removal->count, error);

	if (rc == 0 && removal->count == before)
		return qd_fail(error, QD_RC_OBJECT_IN_USE,
		               "the retained publication on %.200s is being replaced; try again",
		               message->descriptor->topic);
	return rc;
}

static int remove_older(void *context, struct qd_message *message, struct qd_error *error)
{
	struct removal *removal = context;
	const struct qd_selection older = {
		.keys[QD_FIELD_NAME] = qd_bytes_of(message->descriptor->topic),
		.before_seq = message->seq,
	};

	return claim(removal->search.queue, removal->unit, older, &removal->count, error);
}

/* In a unit of its own.  With all unset, it spares each topic's newest. */
static int remove_matching(struct qd_connection *connection, const char *pattern, bool all,
                           struct qd_error *error)
{
	struct removal removal = { 0 };
	int rc = start_search(&removal.search, connection, error);

	if (rc == 0)
		rc = qd_unit_new(connection->store, &removal.unit, error);
	if (rc == 0)
		rc = walk(&removal.search, pattern, all, all ? remove_one : remove_older, &removal,
		          error);
	if (rc == 0 && removal.count == 0)
		rc = qd_fail(error, QD_RC_NO_RETAINED_MSG, "no publication is retained on %.200s",
		             pattern);
	if (rc == 0)
		rc = qd_unit_commit(removal.unit, error);
	if (rc == 0)
		removal.search.queue->changed = true;
	qd_unit_free(removal.unit);
	end_search(&removal.search);
	return rc;
}

int qd_clear_retained(struct qd_connection *connection, const char *pattern, struct qd_error *error)
{
	int rc = qd_topic_check(pattern ? pattern : "", error);

	if (rc == 0)
		rc = qd_authorize_clear_topic(connection, pattern, error);
	return rc != 0 ? rc : remove_matching(connection, pattern, true, error);
}

/* ---- Retaining ---- */

static int mark_as_retained(struct qd_retainer *retainer, struct qd_descriptor *descriptor,
                            struct qd_error *error)
{
	const struct qd_property mark = { QD_RETAINED_PROPERTY, QD_TYPE_BOOLEAN, .integer = true };
	struct qd_buffer *properties = &retainer->properties;

	if (qd_property_find(descriptor, mark.name))
		return 0;
	qd_buffer_clear(properties);
	qd_buffer_add(properties, descriptor->properties,
	              descriptor->property_count * sizeof(mark));
	qd_buffer_add(properties, &mark, sizeof(mark));
	descriptor->properties = QD_ITEMS(properties, struct qd_property);
	descriptor->property_count++;
	return properties->failed ? qd_fail_memory(error) : 0;
}

int qd_retain(struct qd_retainer *retainer, const struct qd_put_request *request,
              struct qd_error *error)
{
	struct qd_message last = request->messages[request->count - 1];
	struct qd_descriptor descriptor = *last.descriptor;
	struct qd_put_request keep = *request;
	struct qd_selection older = { .keys[QD_FIELD_NAME] = qd_bytes_of(retainer->topic) };
	struct qd_error ignored;
	size_t claimed = 0;
	int rc = 0;

	for (size_t i = 0; i < request->count; i++)
		if (request->messages[i].not_before_ms > 0)
			return qd_fail(error, QD_RC_OPTIONS_ERROR,
			               "a delayed publication cannot be retained");
	last.descriptor = &descriptor;
	keep.messages = &last;
	keep.count = 1;
	keep.name = older.keys[QD_FIELD_NAME];
	if (!retainer->queue)
		rc = qd_queue_open_internal(retainer->connection, QD_RETAINED_QUEUE, true,
		                            &retainer->queue, error);
	if (rc == 0)
		rc = mark_as_retained(retainer, &descriptor, error);
	if (rc != 0)
		return rc;
	qd_upkeep_after_use(retainer->queue);
	rc = qd_put_into(retainer->queue, &keep, error);
	if (rc != 0)
		return rc;
	retainer->count++;
	retainer->queue->changed = true;
	(void)claim(retainer->queue, request->unit, older, &claimed, &ignored); /* R2 */
	return 0;
}

void qd_retainer_free(struct qd_retainer *retainer)
{
	struct qd_error ignored;

	/* A unit cannot take away what it has itself put. */
	if (retainer->count > 1)
		(void)remove_matching(retainer->connection, retainer->topic, false, &ignored);
	qd_queue_retire(retainer->queue);
	qd_buffer_free(&retainer->properties);
}
