/*
 * put.c - the one path by which a message reaches a queue.
 *
 * P1  Every refusal comes before the first message enters the unit: admit checks and encodes the
 *     whole batch and takes room for it, and only then does store_all run.
 * P2  What the queue decides (priority, persistence, code page) is fixed at the put.
 */
#include "qmgr/put.h"

#include "base/clock.h"
#include "base/name.h"
#include "base/os.h"
#include "format/constants.h"
#include "format/descriptor.h"
#include "format/timestamp.h"
#include "qmgr/authority.h"
#include "qmgr/balancer.h"
#include "qmgr/event.h"
#include "qmgr/message.h"
#include "qmgr/publish.h"
#include "qmgr/queue.h"
#include "qmgr/quiesce.h"
#include "qmgr/report.h"
#include "qmgr/shared.h"
#include "qmgr/stream.h"
#include "qmgr/trigger.h"
#include "qmgr/unit.h"
#include "qmgr/upkeep.h"
#include "qmgr/watch.h"

#include <inttypes.h>

#define PUT_FLAGS                                                                                  \
	((unsigned)(QD_PUT_AUTOCOMMIT | QD_PUT_NEW_MSG_ID | QD_PUT_KEEP_CONTEXT |                  \
	            QD_PUT_KEEP_IDENTITY))
#define TOPIC_FLAGS                                                                                \
	((unsigned)(QD_PUT_RETAIN | QD_PUT_SHARE_MSG_ID | QD_PUT_NOT_TO_CLUSTER |                  \
	            QD_PUT_FROM_CLUSTER))

/* Neighbours in a batch that point at one descriptor. */
struct run {
	size_t end; /* the index after its last message */
	size_t descriptor_bytes;
	size_t properties_bytes;
	uint8_t priority;
	bool persistent;
};

/* One attempt at a request. */
struct attempt {
	struct qd_queue *queue;
	const struct qd_put_request *request;
	struct qd_unit *unit;
	struct qd_writer *writer;
	int64_t now_ms;
	bool only_reserves;   /* it has a count, and no messages yet */
	bool reports_arrival; /* some message asks for that */
	bool is_reserved;     /* the lengths have been checked, and there is room */
};

static struct attempt attempt_at(struct qd_queue *queue, const struct qd_put_request *request)
{
	return (struct attempt){
		.queue = queue,
		.request = request,
		.unit = request->unit,
		.writer = request->writer ? request->writer : &queue->writer,
	};
}

void qd_writer_free(struct qd_writer *writer)
{
	qd_buffer_free(&writer->runs);
	qd_buffer_free(&writer->encoded);
	qd_buffer_free(&writer->memo.bytes);
}

/* ---- Checking and encoding ---- */

static int check_descriptor(const struct qd_descriptor *descriptor, struct qd_error *error)
{
	if (descriptor->priority < QD_PRIORITY_AS_QUEUE)
		return qd_fail(error, QD_RC_PRIORITY_ERROR, "priority %d is not from 0 to %d",
		               descriptor->priority, QD_PRIORITY_MAX);
	if (descriptor->persistence < 0 || descriptor->persistence > QD_PERSISTENCE_AS_QUEUE)
		return qd_fail(error, QD_RC_PERSISTENCE_ERROR, "persistence %d is not 0, 1 or 2",
		               descriptor->persistence);
	if (descriptor->msg_type < 1 || descriptor->msg_type > MQMT_APPL_LAST)
		return qd_fail(error, QD_RC_MSG_TYPE_ERROR, "message type %d is not from 1 to %d",
		               descriptor->msg_type, MQMT_APPL_LAST);
	if (descriptor->feedback < 0 || descriptor->feedback > MQFB_APPL_LAST)
		return qd_fail(error, QD_RC_FEEDBACK_ERROR, "feedback %d is not from 0 to %d",
		               descriptor->feedback, MQFB_APPL_LAST);
	if (descriptor->msg_seq_number < 1)
		return qd_fail(error, QD_RC_MSG_SEQ_NUMBER_ERROR,
		               "message sequence number %d is below 1", descriptor->msg_seq_number);
	if (descriptor->offset < 0)
		return qd_fail(error, QD_RC_OFFSET_ERROR, "segment offset %d is negative",
		               descriptor->offset);
	if (descriptor->reply_to[0] == '\0' && (descriptor->msg_type == QD_MSG_TYPE_REQUEST ||
	                                        (descriptor->report & QD_REPORT_REQUESTS)))
		return qd_fail(
			error, QD_RC_MISSING_REPLY_TO_Q,
			"a message that asks for a reply or a report needs a reply-to queue");
	if (descriptor->topic && strlen(descriptor->topic) > QD_TOPIC_MAX)
		return qd_fail(error, QD_RC_TOPIC_STRING_ERROR, "a topic is longer than %d bytes",
		               QD_TOPIC_MAX);
	return 0;
}

void qd_put_context(struct qd_queue *queue, unsigned flags, struct qd_descriptor *descriptor)
{
	const struct qd_identity *identity;

	if (flags & QD_PUT_KEEP_CONTEXT)
		return;
	identity = qd_connection_identity(queue->connection);
	if (!(flags & QD_PUT_KEEP_IDENTITY)) {
		memcpy(descriptor->user, identity->user, sizeof(descriptor->user));
		memset(descriptor->accounting_token, 0, sizeof(descriptor->accounting_token));
		descriptor->appl_identity[0] = '\0';
	}
	descriptor->put_appl_type = QD_APPL_TYPE_UNIX;
	memcpy(descriptor->put_appl_name, identity->program, sizeof(descriptor->put_appl_name));
	descriptor->put_time_ms = queue->writer.context_time_ms;
	descriptor->appl_origin[0] = '\0';
}

/* P2 */
void qd_put_resolve(struct qd_queue *queue, unsigned flags, int64_t now_ms,
                    struct qd_descriptor *descriptor)
{
	if (!(flags & QD_PUT_KEEP_CONTEXT))
		queue->writer.context_time_ms = now_ms;
	qd_put_context(queue, flags, descriptor);
	if (descriptor->priority == QD_PRIORITY_AS_QUEUE)
		descriptor->priority = (int32_t)queue->definition.default_priority;
	if (descriptor->persistence == QD_PERSISTENCE_AS_QUEUE)
		descriptor->persistence = queue->definition.default_persistent;
	if (descriptor->ccsid == 0)
		descriptor->ccsid = (int32_t)queue->qmgr.ccsid;
	qd_path_address(queue, descriptor);
}

static int check_shared_run(const struct attempt *attempt, const struct qd_descriptor *descriptor,
                            size_t end, struct qd_error *error)
{
	const struct qd_buffer *runs = &attempt->writer->runs;
	size_t count = QD_ITEM_COUNT(runs, struct run);
	size_t start = count > 0 ? QD_ITEMS(runs, struct run)[count - 1].end : 0;

	return qd_shared_check_put(attempt->queue, descriptor, attempt->request->messages + start,
	                           end - start, error);
}

static bool is_answer(const struct qd_descriptor *descriptor)
{
	return descriptor->msg_type == QD_MSG_TYPE_REPLY ||
	       descriptor->msg_type == QD_MSG_TYPE_REPORT;
}

static int encode_run(struct attempt *attempt, const struct qd_descriptor *given, size_t end,
                      struct qd_error *error)
{
	const struct qd_queue_definition *definition = &attempt->queue->definition;
	struct qd_writer *writer = attempt->writer;
	size_t start = writer->encoded.length;
	struct qd_descriptor descriptor;
	struct run run = { .end = end };
	int rc;

	if (given)
		descriptor = *given;
	else
		qd_descriptor_init(&descriptor);
	rc = check_descriptor(&descriptor, error);
	if (rc != 0)
		return rc;
	qd_put_resolve(attempt->queue, attempt->request->options.flags, attempt->now_ms,
	               &descriptor);
	if (definition->temporary && descriptor.persistence == QD_PERSISTENT) {
		/* A subscriber's or a requester's choice of queue must not fail the sender. */
		if (!attempt->is_reserved && !is_answer(&descriptor))
			return qd_fail(error, QD_RC_PERSISTENT_NOT_ALLOWED,
			               "%s is a temporary queue, which takes no persistent message",
			               definition->name);
		descriptor.persistence = QD_NOT_PERSISTENT;
	}
	if (definition->shared && !attempt->is_reserved) {
		rc = check_shared_run(attempt, &descriptor, end, error);
		if (rc != 0)
			return rc;
	}

	attempt->reports_arrival |= (descriptor.report & QD_REPORT_COA) != 0;
	qd_descriptor_encode_with(&writer->memo, &descriptor, &writer->encoded);
	run.descriptor_bytes = writer->encoded.length - start;
	rc = qd_properties_encode(&descriptor, &writer->encoded, error);
	run.properties_bytes = writer->encoded.length - start - run.descriptor_bytes;
	run.priority = definition->fifo ? (uint8_t)definition->default_priority
	                                : (uint8_t)QD_MIN(descriptor.priority, QD_PRIORITY_MAX);
	run.persistent = descriptor.persistence == QD_PERSISTENT || definition->keep_non_persistent;
	qd_buffer_add(&writer->runs, &run, sizeof(run));
	return rc;
}

int qd_put_check_length(const struct qd_queue *queue, const struct qd_message *message,
                        struct qd_error *error)
{
	size_t length = message->body.length;

	if (length > queue->definition.max_body_bytes)
		return qd_fail(error, QD_RC_MSG_TOO_BIG_FOR_Q,
		               "a message of %zu bytes is too long for %s (MAXMSGL %" PRIu32 ")",
		               length, qd_queue_name(queue), queue->definition.max_body_bytes);
	return 0;
}

static int check_message(const struct qd_queue *queue, const struct qd_message *message,
                         struct qd_error *error)
{
	size_t length = message->body.length;
	int rc = qd_put_check_length(queue, message, error);

	if (rc != 0)
		return rc;
	if (length > queue->qmgr.max_body_bytes)
		return qd_fail(error, QD_RC_MSG_TOO_BIG_FOR_Q_MGR,
		               "a message of %zu bytes is too long for queue manager %s "
		               "(MAXMSGL %" PRIu32 ")",
		               length, qd_qmgr_name(queue->connection), queue->qmgr.max_body_bytes);
	if (length > 0 && !message->body.data)
		return qd_fail(error, QD_RC_BUFFER_ERROR, "a message has a length but no body");
	if (message->expires_ms < 0)
		return qd_fail(error, QD_RC_EXPIRY_ERROR, "a message's expiry time is negative");
	return 0;
}

static int seed_ids(struct qd_writer *writer, struct qd_error *error)
{
	if (writer->is_seeded)
		return 0;
	if (qd_os_random(writer->id_prefix, sizeof(writer->id_prefix)) != 0)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot make message ids");
	writer->is_seeded = true;
	return 0;
}

static int encode_all(struct attempt *attempt, struct qd_error *error)
{
	const struct qd_message *messages = attempt->request->messages;
	struct qd_writer *writer = attempt->writer;
	size_t count = attempt->request->count;

	attempt->now_ms = qd_now_ms();
	qd_buffer_clear(&writer->runs);
	qd_buffer_clear(&writer->encoded);
	for (size_t i = 0; i < count; i++) {
		int rc = attempt->is_reserved ? 0
		                              : check_message(attempt->queue, &messages[i], error);

		if (rc == 0 &&
		    (i + 1 == count || messages[i + 1].descriptor != messages[i].descriptor))
			rc = encode_run(attempt, messages[i].descriptor, i + 1, error);
		if (rc != 0)
			return rc;
	}
	return writer->runs.failed || writer->encoded.failed ? qd_fail_memory(error)
	                                                     : seed_ids(writer, error);
}

/* ---- Admitting ---- */

static int reserve(const struct attempt *attempt, struct qd_error *error)
{
	struct qd_queue *queue = attempt->queue;
	uint32_t max_depth = queue->definition.max_depth;
	size_t count = attempt->request->count;
	uint64_t limit = max_depth;
	int rc =
		queue->definition.shared ? qd_shared_admit(queue, attempt->unit, &limit, error) : 0;

	if (rc == 0)
		rc = qd_unit_reserve(attempt->unit, queue->log, count, limit, error);
	if (rc == QD_RC_Q_FULL && qd_upkeep_make_room(queue))
		rc = qd_unit_reserve(attempt->unit, queue->log, count, limit, error);
	if (rc != QD_RC_Q_FULL)
		return rc;
	qd_watch_full(queue);
	return qd_fail(error, QD_RC_Q_FULL, "%s is full (MAXDEPTH %" PRIu32 ")",
	               qd_queue_name(queue), max_depth);
}

/* P1 */
static int admit(struct attempt *attempt, struct qd_error *error)
{
	struct qd_queue *queue = attempt->queue;
	int rc = qd_queue_refresh(queue, error);

	if (rc != 0)
		return rc;
	if (!queue->definition.put_enabled)
		return qd_fail(error, QD_RC_PUT_INHIBITED,
		               "puts to %s are inhibited (PUT DISABLED)", qd_put_inhibitor(queue));
	if (attempt->request->count == 0)
		return 0;
	if (!attempt->only_reserves)
		rc = encode_all(attempt, error);
	return rc != 0 ? rc : reserve(attempt, error);
}

/* Room that this handle's own uncommitted puts take up never comes back while it waits. */
static bool could_ever_fit(const struct attempt *attempt)
{
	const struct qd_queue *queue = attempt->queue;

	return queue->work.puts + attempt->request->count <= queue->definition.max_depth;
}

static int admit_when_there_is_room(struct attempt *attempt, struct qd_error *error)
{
	int64_t wait_ms = attempt->request->options.wait_ms;
	int64_t deadline = qd_deadline_after(wait_ms);

	for (;;) {
		int rc = admit(attempt, error);

		if (rc == 0 && attempt->queue->definition.must_stream)
			return qd_stream_reserve(
				attempt->queue, attempt->request,
				attempt->only_reserves ? NULL : attempt->request->messages, error);
		if (rc != QD_RC_Q_FULL || wait_ms == 0)
			return rc;
		if (!could_ever_fit(attempt)) {
			qd_error_append(error, ", and one unit of work cannot hold more than that");
			return rc;
		}
		wait_ms = qd_deadline_left_ms(deadline);
		if (wait_ms == 0)
			return rc;
		rc = qd_queue_wait(attempt->queue, QD_AWAIT_ROOM, wait_ms, error);
		if (rc != 0)
			return rc;
	}
}

/* ---- Storing ---- */

static void generate_id(struct qd_writer *writer, struct qd_id *id)
{
	uint64_t count = htobe64(++writer->id_count);

	memcpy(id->bytes, writer->id_prefix, sizeof(writer->id_prefix));
	memcpy(id->bytes + sizeof(writer->id_prefix), &count, sizeof(count));
}

static void identify(const struct attempt *attempt, struct qd_id *id)
{
	if ((attempt->request->options.flags & QD_PUT_NEW_MSG_ID) || !qd_id_is_set(id))
		generate_id(attempt->writer, id);
}

int qd_new_id(struct qd_queue *queue, struct qd_id *id, struct qd_error *error)
{
	int rc = seed_ids(&queue->writer, error);

	if (rc == 0)
		generate_id(&queue->writer, id);
	return rc;
}

int64_t qd_put_capped_expiry(const struct qd_queue *queue, int64_t now_ms, int64_t expires_ms)
{
	int64_t cap_tenths = queue->definition.expiry_cap_tenths;
	int64_t latest_ms = now_ms + cap_tenths * QD_MS_PER_TENTH;

	return cap_tenths > 0 && (expires_ms == 0 || expires_ms > latest_ms) ? latest_ms
	                                                                     : expires_ms;
}

/* stored has what the run shares. */
static int store_run(const struct attempt *attempt, size_t start, size_t end,
                     struct qd_stored *stored, struct qd_error *error)
{
	struct qd_queue *queue = attempt->queue;
	int rc = 0;

	for (size_t i = start; rc == 0 && i < end; i++) {
		struct qd_message *message = &attempt->request->messages[i];

		identify(attempt, &message->msg_id);
		stored->id = message->msg_id;
		stored->fields[QD_FIELD_CORREL_ID] = qd_id_key(&message->correl_id);
		stored->fields[QD_FIELD_GROUP_ID] = qd_id_key(&message->group_id);
		stored->envelope.not_before_ms = QD_MAX(message->not_before_ms, 0);
		stored->envelope.expires_ms =
			qd_put_capped_expiry(queue, attempt->now_ms, message->expires_ms);
		stored->body = message->body;
		rc = qd_unit_put(attempt->unit, queue->log, stored, error);
	}
	if (rc == 0 && queue->definition.triggers)
		qd_trigger_note_puts(queue, attempt->request, start, end,
		                     stored->envelope.priority);
	return rc;
}

static int store_all(const struct attempt *attempt, struct qd_error *error)
{
	const struct qd_writer *writer = attempt->writer;
	const struct run *run = QD_ITEMS(&writer->runs, struct run);
	struct qd_scanner encoded = qd_scanner_of(writer->encoded.data, writer->encoded.length);
	struct qd_stored stored = { .fields[QD_FIELD_NAME] = attempt->request->name };
	int rc = 0;

	for (size_t start = 0; rc == 0 && start < attempt->request->count; start = run++->end) {
		stored.fields[QD_FIELD_DESCRIPTOR] = qd_scan_bytes(&encoded, run->descriptor_bytes);
		stored.fields[QD_FIELD_PROPERTIES] = qd_scan_bytes(&encoded, run->properties_bytes);
		stored.envelope.priority = run->priority;
		stored.envelope.persistent = run->persistent;
		rc = store_run(attempt, start, run->end, &stored, error);
	}
	if (rc == 0 && attempt->reports_arrival)
		rc = qd_report_arrivals(attempt->queue, attempt->request, error);
	if (rc == 0 && attempt->queue->definition.stream_queue[0] != '\0')
		rc = qd_stream_send(attempt->queue, attempt->request, attempt->now_ms, error);
	return rc;
}

static void note_puts(struct qd_queue *queue, const struct qd_put_request *request)
{
	qd_watch_puts(queue, request->unit, request->count);
	if (request->unit != queue->connection->units[QD_WORK_USER])
		return;
	qd_queue_enlist(queue);
	queue->work.puts += request->count;
}

int qd_put_into(struct qd_queue *queue, const struct qd_put_request *request,
                struct qd_error *error)
{
	struct attempt attempt = attempt_at(queue, request);
	int rc;

	if (queue->publisher)
		return qd_publish(queue, request, error);
	if (queue->balancer)
		return qd_balance(queue, request, error);
	rc = admit_when_there_is_room(&attempt, error);
	if (rc == 0)
		rc = store_all(&attempt, error);
	if (rc == 0)
		note_puts(queue, request);
	return rc;
}

/* ---- The same steps one by one, for a put to several queues ---- */

int qd_put_identify(struct qd_queue *queue, const struct qd_put_request *request,
                    struct qd_error *error)
{
	struct attempt attempt = attempt_at(queue, request);
	int rc = seed_ids(attempt.writer, error);

	for (size_t i = 0; rc == 0 && i < request->count; i++)
		identify(&attempt, &request->messages[i].msg_id);
	return rc;
}

int qd_put_check(struct qd_queue *queue, const struct qd_put_request *request,
                 struct qd_error *error)
{
	struct attempt attempt = attempt_at(queue, request);

	return encode_all(&attempt, error);
}

int qd_put_reserve(struct qd_queue *queue, const struct qd_put_request *request,
                   struct qd_error *error)
{
	struct attempt attempt = attempt_at(queue, request);

	attempt.only_reserves = true;
	return admit_when_there_is_room(&attempt, error);
}

size_t qd_put_reserve_most(struct qd_queue *queue, const struct qd_put_request *request)
{
	uint64_t max_depth = queue->definition.max_depth;
	struct qd_error ignored;
	size_t room = 0;

	/* It may be the streaming queue that is full. */
	if (queue->definition.must_stream && !queue->takes_copies)
		return 0;
	if (queue->definition.shared &&
	    qd_shared_admit(queue, request->unit, &max_depth, &ignored) != 0)
		return 0;
	for (size_t step = request->count; step > 0; step = QD_MIN(step, request->count - room)) {
		if (qd_unit_reserve(request->unit, queue->log, step, max_depth, &ignored) == 0)
			room += step;
		else
			step /= 2;
	}
	return room;
}

int qd_put_reserved(struct qd_queue *queue, const struct qd_put_request *request,
                    struct qd_error *error)
{
	struct attempt attempt = attempt_at(queue, request);
	int rc;

	attempt.is_reserved = true;
	rc = encode_all(&attempt, error);
	if (rc == 0)
		rc = store_all(&attempt, error);
	if (rc == 0)
		note_puts(queue, request);
	return rc;
}

/* ---- The public calls ---- */

static int check_put(const struct qd_queue *queue, const struct qd_put_options *options,
                     struct qd_error *error)
{
	if (!(queue->flags & QD_OPEN_OUTPUT))
		return qd_fail(error, QD_RC_NOT_OPEN_FOR_OUTPUT, "%s is not open for output",
		               qd_queue_name(queue));
	if (qd_check_may_work(queue->connection, error) != 0)
		return error->reason;
	return qd_check_call(options->flags & ~(PUT_FLAGS | (queue->publisher ? TOPIC_FLAGS : 0)),
	                     options->wait_ms, error);
}

int qd_put_batch(struct qd_queue *queue, struct qd_message *messages, size_t count,
                 const struct qd_put_options *options, struct qd_error *error)
{
	struct qd_put_request request = { .messages = messages, .count = count };
	bool autocommit;
	int rc;

	if (options)
		request.options = *options;
	rc = check_put(queue, &request.options, error);
	if (rc == 0)
		rc = qd_authorize_put(queue, &request, error);
	autocommit = request.options.flags & QD_PUT_AUTOCOMMIT;
	if (rc == 0)
		rc = qd_connection_unit(queue->connection,
		                        autocommit ? QD_WORK_AUTOCOMMIT : QD_WORK_USER,
		                        &request.unit, error);
	if (rc != 0)
		return rc;
	rc = qd_put_into(queue, &request, error);
	qd_event_if_inhibited(queue, rc);
	return autocommit ? qd_end_autocommit(queue, rc, error) : rc;
}

int qd_put(struct qd_queue *queue, struct qd_message *message, const struct qd_put_options *options,
           struct qd_error *error)
{
	return qd_put_batch(queue, message, 1, options, error);
}
