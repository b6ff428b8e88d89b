/*
 * fanout.c - give each subscription its copies of a batch of publications, or dead-letter them.
 *
 * F1  Room is taken for every copy before the first is put, so a refusal leaves no subscriber with
 *     what the others lack.
 * F2  A copy that its queue refuses goes to the dead-letter queue, with the reason.  If it cannot,
 *     PMSGDLV or NPMSGDLV says whether the publication fails or that copy is dropped.
 * F3  Only a fault of the destination does that.  One of the publisher, such as a lack of memory or
 *     of file descriptors, fails the publication.
 */
#include "qmgr/fanout.h"

#include "base/name.h"
#include "format/group.h"
#include "format/selector.h"
#include "qdeck-cluster.h"
#include "qmgr/queue.h"
#include "qmgr/report.h"
#include "qmgr/subscription.h"
#include "qmgr/temporary.h"

#define AS_PUBLISHED (QD_PRIORITY_AS_QUEUE - 1)

enum fate {
	UNWANTED,
	DELIVERED,
	REFUSED, /* for the route's reason */
	TOO_LONG,
};

struct route {
	const struct qd_entry *subscription;
	struct qd_selector *selector;
	struct qd_queue *queue; /* NULL if it cannot be opened, and then refusal stays as it is */
	struct qd_id correl_id;
	int32_t priority;
	unsigned shunned_by; /* the scopes of puts that it gets nothing of */
	bool temporary;
	bool overflowing; /* a wait for room has run out, so the next batches do not wait */

	/* Of the planned batch. */
	int refusal;
	size_t wanted;
	size_t delivered;
	bool dead_letters; /* there is room for those that are not delivered */
};

/* F3 */
static bool is_refusal(int reason)
{
	return reason == QD_RC_Q_FULL || reason == QD_RC_PUT_INHIBITED ||
	       qd_is_unresolved(reason) || reason == QD_RC_OBJECT_DAMAGED ||
	       reason == QD_RC_MSG_TOO_BIG_FOR_Q;
}

static const char *destination_qmgr(const struct qd_fanout *fanout, const struct route *route)
{
	const char *name = qd_entry_text(route->subscription, "DESTQMGR");

	return name[0] != '\0' ? name : qd_qmgr_name(fanout->connection);
}

/* ---- Routes ---- */

static int open_destination(struct qd_fanout *fanout, struct route *route, bool is_new,
                            struct qd_error *error)
{
	struct qd_connection *connection = fanout->connection;
	const char *name = qd_entry_text(route->subscription, "DEST");

	if (is_new && qd_entry_is(route->subscription, "DESTCLAS", "MANAGED"))
		route->refusal =
			qd_queue_open_internal(connection, name, false, &route->queue, error);
	else
		route->refusal = qd_queue_open_addressed(
			connection, name, qd_entry_text(route->subscription, "DESTQMGR"),
			&route->queue, error);
	return is_refusal(route->refusal) ? 0 : route->refusal;
}

static int32_t priority_of_copies(const struct qd_entry *subscription)
{
	if (qd_entry_is(subscription, "PUBPRTY", "ASPUB"))
		return AS_PUBLISHED;
	if (qd_entry_is(subscription, "PUBPRTY", "ASQDEF"))
		return QD_PRIORITY_AS_QUEUE;
	return (int32_t)qd_entry_number(subscription, "PUBPRTY");
}

static unsigned scopes_shunning(const struct qd_fanout *fanout, const struct qd_entry *subscription)
{
	if (qd_entry_is(subscription, "DEST", QD_CLUSTER_PUBLICATIONS))
		return QD_PUT_NOT_TO_CLUSTER | QD_PUT_FROM_CLUSTER;
	if (qd_entry_is(subscription, "SUBSCOPE", "QMGR") ||
	    (fanout->policy && qd_entry_is(fanout->policy, "SUBSCOPE", "QMGR")))
		return QD_PUT_FROM_CLUSTER;
	return 0;
}

int qd_fanout_add(struct qd_fanout *fanout, const struct qd_entry *subscription, bool is_new,
                  struct qd_error *error)
{
	const char *selector = qd_entry_text(subscription, "SELECTOR");
	struct route *route = qd_buffer_extend(&fanout->routes, sizeof(*route));
	int rc;

	if (!route)
		return qd_fail_memory(error);
	*route = (struct route){
		.subscription = subscription,
		.priority = priority_of_copies(subscription),
		.shunned_by = scopes_shunning(fanout, subscription),
		.temporary = !is_new && qd_is_temporary(subscription),
	};
	rc = qd_subscription_correl_id(subscription, &route->correl_id, error);
	if (rc == 0 && selector[0] != '\0')
		rc = qd_selector_compile(selector, &route->selector, error);
	if (rc == 0)
		rc = open_destination(fanout, route, is_new, error);
	if (rc != 0)
		qd_error_prefix(error, "the subscription %.100s: ", subscription->name);
	return rc;
}

void qd_fanout_clear(struct qd_fanout *fanout)
{
	struct route *routes = QD_ITEMS(&fanout->routes, struct route);

	/* The working list has the last first, so this order finds each at its head. */
	for (size_t i = QD_ITEM_COUNT(&fanout->routes, struct route); i > 0; i--) {
		qd_selector_free(routes[i - 1].selector);
		qd_queue_retire(routes[i - 1].queue);
	}
	qd_buffer_clear(&fanout->routes);
	qd_queue_retire(fanout->dead_letter_queue);
	fanout->dead_letter_queue = NULL;
}

void qd_fanout_free(struct qd_fanout *fanout)
{
	qd_fanout_clear(fanout);
	qd_buffer_free(&fanout->routes);
	qd_buffer_free(&fanout->fates);
	qd_copies_free(&fanout->copies);
	qd_writer_free(&fanout->writer);
}

/* ---- Planning ---- */

/* One route's share of a request. */
struct share {
	struct qd_fanout *fanout;
	const struct qd_put_request *request;
	struct route *route;
	uint8_t *fates;
};

static struct share share_of(struct qd_fanout *fanout, const struct qd_put_request *request,
                             size_t index)
{
	return (struct share){ fanout, request, &QD_ITEMS(&fanout->routes, struct route)[index],
		               fanout->fates.data + index * request->count };
}

static bool is_undelivered(uint8_t fate)
{
	return fate == REFUSED || fate == TOO_LONG;
}

/* Leaves in route->delivered how many the queue would take if it had room. */
static int choose(const struct share *share, struct qd_error *error)
{
	struct route *route = share->route;

	for (size_t i = 0; i < share->request->count; i++) {
		const struct qd_message *message = &share->request->messages[i];
		bool wanted = true;
		int rc = route->selector
		                 ? qd_selector_match(route->selector, message, &wanted, error)
		                 : 0;

		if (rc != 0)
			return rc;
		if (!wanted)
			continue;
		route->wanted++;
		if (!route->queue)
			share->fates[i] = REFUSED;
		else if (message->body.length > route->queue->definition.max_body_bytes)
			share->fates[i] = TOO_LONG;
		else
			share->fates[i] = DELIVERED;
		route->delivered += share->fates[i] == DELIVERED;
	}
	return 0;
}

/* The first copies get what room there is, and the rest are refused. */
static int take_room(const struct share *share, struct qd_error *error)
{
	struct route *route = share->route;
	struct qd_put_request request = *share->request;
	size_t room = 0;
	int rc;

	request.count = route->delivered;
	if (route->overflowing)
		request.options.wait_ms = 0;
	rc = qd_put_reserve(route->queue, &request, error);
	route->overflowing = rc == QD_RC_Q_FULL;
	if (!is_refusal(rc))
		return rc;
	route->refusal = rc;
	if (rc == QD_RC_Q_FULL)
		room = qd_put_reserve_most(route->queue, &request);
	for (size_t i = share->request->count; route->delivered > room; i--) {
		if (share->fates[i - 1] == DELIVERED) {
			share->fates[i - 1] = REFUSED;
			route->delivered--;
		}
	}
	return 0;
}

/* A copy that asks to be discarded is not owed a dead letter. */
static bool needs_dead_letter(const struct share *share, size_t index)
{
	return is_undelivered(share->fates[index]) &&
	       !qd_report_asks_discard(share->request->messages[index].descriptor);
}

static size_t count_dead_letters(const struct share *share)
{
	size_t count = 0;

	for (size_t i = 0; i < share->request->count; i++)
		count += needs_dead_letter(share, i);
	return count;
}

static int take_dead_letter_room(const struct share *share, struct qd_error *error)
{
	struct qd_fanout *fanout = share->fanout;
	struct qd_put_request request = *share->request;
	int rc = 0;

	if (qd_entry_is(fanout->policy, "USEDLQ", "NO"))
		return qd_fail(error, QD_RC_PUT_INHIBITED, "the topic has USEDLQ(NO)");
	if (!fanout->dead_letter_queue)
		rc = qd_queue_open_dead_letters(fanout->connection, &fanout->dead_letter_queue,
		                                error);
	for (size_t i = 0; rc == 0 && i < request.count; i++)
		if (needs_dead_letter(share, i))
			rc = qd_put_check_length(fanout->dead_letter_queue, &request.messages[i],
			                         error);
	request.count = count_dead_letters(share);
	return rc != 0 ? rc : qd_put_reserve(fanout->dead_letter_queue, &request, error);
}

static int reason_for(const struct route *route, enum fate fate)
{
	return fate == TOO_LONG ? QD_RC_MSG_TOO_BIG_FOR_Q : route->refusal;
}

/* F2.  error says why there are no dead letters. */
static int check_may_drop(const struct share *share, struct qd_error *error)
{
	const struct qd_entry *subscription = share->route->subscription;
	bool durable = qd_entry_is(subscription, "DURABLE", "YES");

	for (size_t i = 0; i < share->request->count; i++) {
		bool persistent =
			share->request->messages[i].descriptor->persistence == QD_PERSISTENT;
		const char *rule;

		if (!needs_dead_letter(share, i))
			continue;
		rule = qd_entry_text(share->fanout->policy, persistent ? "PMSGDLV" : "NPMSGDLV");
		if (strcmp(rule, "ALL") != 0 && !(durable && strcmp(rule, "ALLDUR") == 0))
			continue;
		qd_error_prefix(error,
		                "the subscription %.100s cannot have its copy on %s (%s), and ",
		                subscription->name, qd_entry_text(subscription, "DEST"),
		                qd_reason_name(reason_for(share->route, share->fates[i])));
		error->reason = QD_RC_PUBLICATION_FAILURE;
		return QD_RC_PUBLICATION_FAILURE;
	}
	return 0;
}

/* A managed queue goes only after its subscription, which this publisher has yet to notice. */
static bool was_just_deleted(const struct qd_fanout *fanout, const struct route *route)
{
	return (route->refusal == QD_RC_Q_DELETED || route->refusal == QD_RC_UNKNOWN_OBJECT_NAME) &&
	       qd_entry_is(route->subscription, "DESTCLAS", "MANAGED") &&
	       fanout->generation != qd_store_generation(fanout->connection->store);
}

static int plan_share(const struct share *share, struct qd_error *error)
{
	struct qd_fanout *fanout = share->fanout;
	struct route *route = share->route;
	int rc;

	route->wanted = 0;
	route->delivered = 0;
	if (route->queue)
		route->refusal = 0;
	if (route->shunned_by & fanout->scope)
		return 0;
	if (route->temporary && qd_has_lapsed(fanout->connection->catalog, route->subscription)) {
		fanout->met_lapsed = true;
		return 0;
	}
	rc = choose(share, error);
	if (rc == 0 && route->delivered > 0)
		rc = take_room(share, error);
	if (rc == 0 && was_just_deleted(fanout, route))
		route->wanted = 0;
	if (rc != 0 || route->wanted == route->delivered)
		return rc;
	rc = take_dead_letter_room(share, error);
	route->dead_letters = rc == 0;
	return is_refusal(rc) ? check_may_drop(share, error) : rc;
}

/* F1 */
int qd_fanout_plan(struct qd_fanout *fanout, const struct qd_put_request *request,
                   struct qd_error *error)
{
	size_t count = QD_ITEM_COUNT(&fanout->routes, struct route);
	int rc = qd_copies_start(&fanout->copies, request->messages, request->count, error);

	qd_buffer_clear(&fanout->fates);
	if (rc != 0 || !qd_buffer_extend(&fanout->fates, count * request->count))
		return qd_fail_memory(error);
	memset(fanout->fates.data, UNWANTED, fanout->fates.length);
	for (size_t i = 0; rc == 0 && i < count; i++) {
		struct share share = share_of(fanout, request, i);

		rc = plan_share(&share, error);
	}
	return rc;
}

/* ---- Sending ---- */

static void address(const struct share *share, enum fate fate, struct qd_descriptor *descriptor)
{
	const struct route *route = share->route;

	if (route->priority >= 0 || (route->priority != AS_PUBLISHED && fate == DELIVERED))
		descriptor->priority = route->priority;
	if (route->selector) /* it may pass only part of a group */
		descriptor->msg_flags &= ~QD_MSG_GROUPING;
	if (fate == DELIVERED)
		return;
	qd_name_copy(descriptor->dead_letter.dest, qd_entry_text(route->subscription, "DEST"));
	qd_name_copy(descriptor->dead_letter.dest_qmgr, destination_qmgr(share->fanout, route));
	qd_dead_letter_stamp(share->fanout->connection, reason_for(route, fate),
	                     &descriptor->dead_letter);
}

static int send_those(const struct share *share, enum fate fate, struct qd_queue *queue,
                      struct qd_error *error)
{
	struct qd_copies *copies = &share->fanout->copies;
	struct qd_put_request request = *share->request;
	bool sets_correl_id = qd_id_is_set(&share->route->correl_id);
	int rc = qd_copies_start(copies, request.messages, request.count, error);

	if (rc != 0)
		return rc;
	for (size_t i = 0; i < request.count; i++) {
		struct qd_message *copy;

		if (share->fates[i] != fate || (fate != DELIVERED && !needs_dead_letter(share, i)))
			continue;
		copy = qd_copies_add(copies, &request.messages[i]);
		if (sets_correl_id)
			copy->correl_id = share->route->correl_id;
	}
	for (size_t i = 0; i < copies->descriptor_count; i++)
		address(share, fate, &copies->descriptors[i]);
	request.messages = copies->messages;
	request.count = copies->count;
	request.writer = &share->fanout->writer;
	return qd_put_reserved(queue, &request, error);
}

static int report_undelivered(const struct share *share, struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < share->request->count; i++)
		if (is_undelivered(share->fates[i]))
			rc = qd_report_exception(share->fanout->connection, share->request->unit,
			                         &share->request->messages[i],
			                         reason_for(share->route, share->fates[i]), error);
	return rc;
}

static int send_share(const struct share *share, struct qd_error *error)
{
	struct qd_fanout *fanout = share->fanout;
	const struct route *route = share->route;
	size_t undelivered = route->wanted - route->delivered;
	size_t letters;
	int rc = route->delivered > 0 ? send_those(share, DELIVERED, route->queue, error) : 0;

	fanout->totals.copies += route->delivered;
	if (rc != 0 || undelivered == 0)
		return rc;
	qd_name_copy(fanout->totals.refusing_queue, qd_entry_text(route->subscription, "DEST"));
	fanout->totals.refusal = route->refusal != 0 ? route->refusal : QD_RC_MSG_TOO_BIG_FOR_Q;
	letters = route->dead_letters ? count_dead_letters(share) : 0;
	fanout->totals.dropped += undelivered - letters;
	fanout->totals.dead_letters += letters;
	rc = report_undelivered(share, error);
	if (rc != 0 || letters == 0)
		return rc;
	rc = send_those(share, REFUSED, fanout->dead_letter_queue, error);
	return rc != 0 ? rc : send_those(share, TOO_LONG, fanout->dead_letter_queue, error);
}

int qd_fanout_send(struct qd_fanout *fanout, const struct qd_put_request *request,
                   struct qd_error *error)
{
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&fanout->routes, struct route); i++) {
		struct share share = share_of(fanout, request, i);

		rc = send_share(&share, error);
	}
	if (rc != 0)
		qd_unit_doom(request->unit); /* only some have their copies */
	return rc;
}
