/*
 * inlet.c - put what a receiver has received where it is going, or on the dead-letter queue.
 *
 * I1  A message goes only where the channel's user may put, and never to a queue of the queue
 *     manager's own, by whatever name.  The same holds for where its reports would go, and neither
 *     a reply nor the retry of a dead letter can lead to an own queue.
 * I2  A queue that is full or inhibited gets the channel's retries once, and not once a message.
 */
#include "net/inlet.h"

#include "base/clock.h"
#include "base/name.h"
#include "format/constants.h"
#include "format/topic.h"
#include "qdeck-cluster.h"
#include "qdeck-operations.h"

#include <stdio.h>

#define TARGETS_MAX 64
#define ROOM_LOOK_MS 20

#define REPORT_REQUESTS                                                                            \
	(QD_REPORT_WITH_FULL_DATA(QD_REPORT_COA) | QD_REPORT_WITH_FULL_DATA(QD_REPORT_COD) |       \
	 QD_REPORT_WITH_FULL_DATA(QD_REPORT_EXPIRATION) |                                          \
	 QD_REPORT_WITH_FULL_DATA(QD_REPORT_EXCEPTION) | MQRO_PAN | MQRO_NAN)

/* A queue, for the messages of one user if the channel tells users apart. */
struct address {
	char queue[QD_NAME_MAX + 1];
	char qmgr[QD_NAME_MAX + 1];
	char user[sizeof(((struct qd_descriptor *)NULL)->user)];
};

struct target {
	struct address address;
	struct qd_queue *queue;  /* NULL: it is not open */
	struct qd_error failure; /* why it cannot be, if that has a reason */
	bool is_vetted;
	bool is_own;
	bool is_refusing;
	int64_t patience_deadline; /* I2 */
};

/* One message, or several, on the way in. */
struct arrival {
	struct qd_descriptor descriptor;
	struct address address;
	unsigned put_flags;
	struct qd_error refusal; /* of them all, if it has a reason */
	struct target *target;
};

static struct qd_connection *connection_of(const struct qd_inlet *inlet)
{
	return inlet->agent->site.connection;
}

/* ---- Targets ---- */

/* I1.  It comes before the open, since a name that leads nowhere today may do so tomorrow. */
static void vet_target(struct qd_inlet *inlet, struct target *target)
{
	const struct qd_channel *channel = inlet->agent->site.channel;
	const struct address *address = &target->address;
	struct qd_connection *connection = connection_of(inlet);
	struct qd_error *error = &target->failure;
	int rc = qd_check_not_own(connection, address->queue, address->qmgr, error);

	target->is_vetted = true;
	target->is_own = rc == QD_RC_NOT_AUTHORIZED;
	if (rc == 0 && channel->user[0] != '\0')
		rc = qd_check_user_may_put(connection, channel->user, address->queue, address->qmgr,
		                           error);
	if (rc == 0 && channel->checks_message_user)
		rc = qd_check_user_may_put(connection, address->user, address->queue, address->qmgr,
		                           error);
	error->reason = rc;
}

static void open_target(struct qd_inlet *inlet, struct target *target)
{
	const struct address *address = &target->address;
	const struct qd_open_options options = { QD_OPEN_OUTPUT, address->queue,
		                                 .qmgr = address->qmgr };

	if (!target->queue && target->failure.reason == 0)
		target->failure.reason = qd_open_with(connection_of(inlet), &options,
		                                      &target->queue, &target->failure);
}

/* I1.  The one target for publications is opened again for each new topic. */
static void open_topic(struct qd_inlet *inlet, struct target *target, const char *topic)
{
	const struct qd_channel *channel = inlet->agent->site.channel;
	struct qd_connection *connection = connection_of(inlet);
	struct qd_error *error = &target->failure;
	int rc;

	if (target->queue && strcmp(qd_queue_name(target->queue), topic) == 0)
		return;
	qd_close(target->queue);
	target->queue = NULL;
	rc = qd_topic_check(topic, error);
	if (rc == 0 && channel->user[0] != '\0')
		rc = qd_check_user_may_publish(connection, channel->user, topic, error);
	if (rc == 0 && channel->checks_message_user)
		rc = qd_check_user_may_publish(connection, target->address.user, topic, error);
	error->reason =
		rc != 0 ? rc : qd_open_topic(connection, NULL, topic, &target->queue, error);
}

/* I1.  No name has a !, so this one can still be read, and nothing can be put to it. */
static void bar(char name[QD_NAME_MAX + 1])
{
	memmove(name + 1, name, QD_NAME_MAX - 1);
	name[0] = '!';
	name[QD_NAME_MAX] = '\0';
}

static struct address address_of(const struct qd_inlet *inlet, const char *queue, const char *qmgr,
                                 const char *user)
{
	struct address address = { 0 };

	qd_name_copy(address.queue, queue);
	qd_name_copy(address.qmgr, qmgr);
	if (inlet->agent->site.channel->checks_message_user)
		(void)snprintf(address.user, sizeof(address.user), "%s", user);
	return address;
}

/* Valid until the next call.  NULL if memory has run out. */
static struct target *find_target(struct qd_inlet *inlet, const struct address *address)
{
	struct target *target = NULL;
	size_t count = QD_ITEM_COUNT(&inlet->targets, struct target);

	for (size_t i = 0; !target && i < count; i++)
		if (memcmp(&QD_ITEMS(&inlet->targets, struct target)[i].address, address,
		           sizeof(*address)) == 0)
			target = &QD_ITEMS(&inlet->targets, struct target)[i];
	if (!target && count >= TARGETS_MAX)
		qd_inlet_close_queues(inlet);
	if (!target && (target = qd_buffer_extend(&inlet->targets, sizeof(*target))))
		*target = (struct target){ .address = *address };
	if (target && !target->is_vetted)
		vet_target(inlet, target);
	return target;
}

/* Those that are refusing are remembered (I2), as long as they are few. */
void qd_inlet_close_queues(struct qd_inlet *inlet)
{
	struct target *targets = QD_ITEMS(&inlet->targets, struct target);
	size_t kept = 0;

	for (size_t i = 0; i < QD_ITEM_COUNT(&inlet->targets, struct target); i++) {
		qd_close(targets[i].queue);
		targets[i].queue = NULL;
		targets[i].is_vetted = false;
		if (targets[i].is_refusing && kept < TARGETS_MAX / 2)
			targets[kept++] = targets[i];
	}
	inlet->targets.length = kept * sizeof(*targets);
	qd_close(inlet->dead_letters);
	inlet->dead_letters = NULL;
}

void qd_inlet_free(struct qd_inlet *inlet)
{
	qd_inlet_close_queues(inlet);
	qd_buffer_free(&inlet->targets);
}

/* ---- What cannot be delivered ---- */

static int put_dead_letter(struct qd_inlet *inlet, const struct arrival *arrival,
                           const struct qd_message *message, int reason, struct qd_error *error)
{
	const struct qd_put_options options = { .flags = QD_PUT_KEEP_CONTEXT };
	struct qd_dead_letter letter = { .reason = reason, .put_appl_type = QD_APPL_TYPE_QMGR };

	qd_name_copy(letter.dest, arrival->address.queue);
	if (arrival->target->is_own)
		bar(letter.dest);
	qd_name_copy(letter.dest_qmgr, arrival->address.qmgr);
	(void)snprintf(letter.put_appl_name, sizeof(letter.put_appl_name), "%.28s",
	               inlet->agent->site.channel->name);
	return qd_put_dead_letter(connection_of(inlet), &inlet->dead_letters, message, &letter,
	                          &options, error);
}

static int set_aside(struct qd_inlet *inlet, const struct arrival *arrival,
                     struct qd_message message, const struct qd_error *why, struct qd_error *error)
{
	bool is_discarded = arrival->descriptor.report & QD_REPORT_DISCARD;

	message.descriptor = &arrival->descriptor;
	if (!is_discarded && !inlet->agent->site.channel->uses_dead_letter_queue)
		return qd_fail(error, why->reason, "%s; with USEDLQ(NO) the message waits",
		               why->text);
	if (!is_discarded && put_dead_letter(inlet, arrival, &message, why->reason, error) != 0) {
		qd_error_prefix(
			error,
			"%.250s; the message waits, for it cannot be dead-lettered: ", why->text);
		return error->reason;
	}
	qd_agent_count_undelivered(inlet->agent, why);
	return qd_report_failure(connection_of(inlet), &message, why->reason, error);
}

/* I2.  How long to wait before the next try; 0 if there is to be none. */
static int64_t retry_ms(const struct qd_inlet *inlet, struct target *target, int reason)
{
	const struct qd_channel_retries *retries = &inlet->agent->site.channel->put_retries;

	if (reason != QD_RC_Q_FULL && reason != QD_RC_PUT_INHIBITED)
		return 0;
	if (!target->is_refusing)
		target->patience_deadline =
			qd_deadline_after(retries->count * retries->interval_ms);
	target->is_refusing = true;
	if (qd_deadline_left_ms(target->patience_deadline) == 0)
		return 0;
	return reason == QD_RC_Q_FULL ? QD_MIN(retries->interval_ms, ROOM_LOOK_MS)
	                              : retries->interval_ms;
}

/* ---- Putting ---- */

/* I1.  A message whose reply-to queue is forbidden is refused, and reports nothing. */
static int check_reply_to(struct qd_inlet *inlet, struct arrival *arrival, struct qd_error *error)
{
	struct qd_descriptor *descriptor = &arrival->descriptor;
	struct qd_error *refusal = &arrival->refusal;
	bool asks_for_reports = descriptor->report & REPORT_REQUESTS;
	struct address address;
	struct target *target;

	if (descriptor->reply_to[0] == '\0')
		return 0;
	address = address_of(inlet, descriptor->reply_to, descriptor->reply_to_qmgr,
	                     descriptor->user);
	target = find_target(inlet, &address);
	if (!target)
		return qd_fail_memory(error);
	if (target->is_own || (asks_for_reports && target->failure.reason == QD_RC_NOT_AUTHORIZED))
		*refusal = target->failure;
	else if (asks_for_reports)
		refusal->reason = qd_check_user_may_put(connection_of(inlet), NULL, address.queue,
		                                        address.qmgr, refusal);
	if (refusal->reason == 0)
		return 0;
	qd_error_append(refusal, "; it is the message's reply-to queue");
	descriptor->report &= ~REPORT_REQUESTS;
	if (target->is_own)
		bar(descriptor->reply_to);
	return 0;
}

/* Whether another member has passed it on, to be published here. */
static bool is_publication(const struct qd_inlet *inlet, const struct qd_descriptor *given)
{
	return inlet->agent->site.channel->is_clustered &&
	       strcmp(given->remote_queue, QD_CLUSTER_PUBLICATIONS) == 0;
}

static int prepare(struct qd_inlet *inlet, const struct qd_descriptor *given,
                   struct arrival *arrival, struct qd_error *error)
{
	struct qd_descriptor *descriptor = &arrival->descriptor;
	struct target *target;
	int rc;

	*descriptor = *given;
	descriptor->remote_queue[0] = '\0';
	descriptor->remote_qmgr[0] = '\0';
	arrival->address = address_of(inlet, given->remote_queue, given->remote_qmgr, given->user);
	arrival->put_flags = is_publication(inlet, given) ? QD_PUT_FROM_CLUSTER : 0;
	arrival->refusal.reason = 0;
	rc = check_reply_to(inlet, arrival, error);
	if (rc != 0)
		return rc;
	target = arrival->target = find_target(inlet, &arrival->address);
	if (!target)
		return qd_fail_memory(error);
	if (is_publication(inlet, given))
		open_topic(inlet, target, given->topic ? given->topic : "");
	else
		open_target(inlet, target);
	if (!target->queue)
		arrival->refusal = target->failure;
	/* The sender cannot know that a reply queue is temporary. */
	else if (qd_queue_resolution(target->queue)->is_temporary)
		descriptor->persistence = QD_NOT_PERSISTENT;
	return 0;
}

static int try_putting(struct qd_inlet *inlet, const struct arrival *arrival, struct qd_batch run,
                       struct qd_error *error)
{
	const struct qd_put_options options = { .flags = QD_PUT_KEEP_CONTEXT | arrival->put_flags };
	int rc = arrival->refusal.reason;

	if (rc != 0)
		*error = arrival->refusal;
	for (size_t i = 0; rc == 0 && i < run.count; i++) {
		run.messages[i].descriptor = &arrival->descriptor;
		rc = qd_channel_check_length(inlet->agent->site.channel, &run.messages[i], error);
	}
	if (rc == 0)
		rc = qd_put_batch(arrival->target->queue, run.messages, run.count, &options, error);
	if (rc == 0)
		arrival->target->is_refusing = false;
	return rc;
}

static int put_singly(struct qd_inlet *inlet, const struct arrival *arrival, struct qd_batch run,
                      struct qd_inlet_outcome *outcome, struct qd_error *error)
{
	for (; outcome->count < run.count; outcome->count++) {
		struct qd_message *message = &run.messages[outcome->count];
		int rc = try_putting(inlet, arrival, (struct qd_batch){ message, 1 }, error);

		if (rc != 0 && qd_reason_is_refusal(rc)) {
			struct qd_error why = *error;

			outcome->wait_ms = retry_ms(inlet, arrival->target, rc);
			if (outcome->wait_ms > 0)
				return 0;
			rc = set_aside(inlet, arrival, *message, &why, error);
		}
		if (rc != 0)
			return rc;
	}
	return 0;
}

int qd_inlet_put(struct qd_inlet *inlet, struct qd_batch run, struct qd_inlet_outcome *outcome,
                 struct qd_error *error)
{
	const struct qd_descriptor *given = run.messages->descriptor;
	struct arrival arrival;
	int rc = prepare(inlet, given, &arrival, error);

	*outcome = (struct qd_inlet_outcome){ 0 };
	if (rc != 0)
		return rc;
	rc = try_putting(inlet, &arrival, run, error);
	if (rc == 0)
		outcome->count = run.count;
	else if (qd_reason_is_refusal(rc))
		rc = put_singly(inlet, &arrival, run, outcome, error);
	for (size_t i = 0; i < run.count; i++)
		run.messages[i].descriptor = given;
	return rc;
}
