/*
 * report.c - tell a message's sender of its arrival, delivery, expiry or failure.
 *
 * R1  A report is in the unit of work of its cause.
 * R2  A report that its reply-to queue refuses is dead-lettered, or failing that dropped: a sender
 *     that has gone away must not stop the queue.
 * R3  A report asks for no report, and no chore runs while one is put, so this never recurses.
 * R4  A dead letter, or a message in transit, has neither arrived nor been delivered.
 */
#include "qmgr/report.h"

#include "base/name.h"
#include "base/os.h"
#include "format/constants.h"
#include "format/descriptor.h"
#include "qdeck-operations.h"
#include "qmgr/queue.h"

#define SOME_DATA_BYTES 100

/* A report of delivery that waits for the commit, since its message may yet be given back. */
struct waiting {
	const struct qd_store_queue *log; /* NULL once it is cancelled */
	uint64_t seq;
	struct qd_id msg_id;
	struct qd_id correl_id;
	struct qd_id group_id;
	int64_t expires_ms;
	size_t descriptor_bytes;
	size_t body_bytes;
};

struct qd_reports {
	bool is_busy;
	struct qd_queue *target; /* the last reply-to queue */
	char target_name[QD_NAME_MAX + 1];
	char target_qmgr[QD_NAME_MAX + 1];
	struct qd_queue *dead_letters;

	struct qd_buffer waiting;       /* struct waiting */
	struct qd_buffer waiting_bytes; /* their descriptors and bodies */
	size_t next_cancelled;          /* messages tend to be given back in order */
	struct qd_unpacker unpacker;
};

/* Until it is sent, its descriptor's reply-to address is where it is going. */
struct report {
	struct qd_message message;
	struct qd_descriptor descriptor;
};

static int start(struct qd_connection *connection, struct qd_error *error)
{
	if (!connection->reports)
		connection->reports = qd_os_allocate(sizeof(*connection->reports));
	return connection->reports ? 0 : qd_fail_memory(error);
}

void qd_reports_free(struct qd_connection *connection)
{
	struct qd_reports *reports = connection->reports;

	if (!reports)
		return;
	reports->is_busy = true;
	qd_queue_retire(reports->target);
	qd_queue_retire(reports->dead_letters);
	qd_buffer_free(&reports->waiting);
	qd_buffer_free(&reports->waiting_bytes);
	qd_unpacker_free(&reports->unpacker);
	qd_os_free(reports);
	connection->reports = NULL;
}

bool qd_is_reporting(const struct qd_connection *connection)
{
	return connection->reports && connection->reports->is_busy;
}

/* ---- Composing ---- */

static bool asks_for(const struct qd_message *message, int32_t kind)
{
	const struct qd_descriptor *descriptor = message->descriptor;

	if (!descriptor || !(descriptor->report & kind))
		return false;
	return (kind != QD_REPORT_COA && kind != QD_REPORT_COD) || /* R4 */
	       (descriptor->dead_letter.reason == 0 && descriptor->remote_queue[0] == '\0');
}

static size_t data_bytes(const struct qd_message *original, int32_t kind)
{
	int32_t asked = original->descriptor->report & QD_REPORT_WITH_FULL_DATA(kind);

	if (asked == QD_REPORT_WITH_FULL_DATA(kind))
		return original->body.length;
	return asked == QD_REPORT_WITH_DATA(kind) ? QD_MIN(original->body.length, SOME_DATA_BYTES)
	                                          : 0;
}

static void compose(const struct qd_message *original, int32_t kind, int32_t feedback,
                    struct report *report)
{
	int32_t options = original->descriptor->report;
	struct qd_descriptor *descriptor = &report->descriptor;

	*descriptor = *original->descriptor;
	descriptor->report = 0; /* R3 */
	descriptor->msg_type = QD_MSG_TYPE_REPORT;
	descriptor->feedback = feedback;
	descriptor->msg_flags = 0; /* the reports on a group need not make a whole one */
	descriptor->original_length = (int32_t)original->body.length;
	descriptor->remote_queue[0] = '\0';
	descriptor->remote_qmgr[0] = '\0';
	descriptor->topic = NULL;
	descriptor->dead_letter = (struct qd_dead_letter){ 0 };
	descriptor->redrives = 0;
	descriptor->property_count = 0;
	report->message = (struct qd_message){
		.body = { original->body.data, data_bytes(original, kind) },
		.correl_id =
			options & QD_REPORT_PASS_CORREL_ID ? original->correl_id : original->msg_id,
		.group_id = original->group_id,
	};
	if (options & QD_REPORT_PASS_MSG_ID)
		report->message.msg_id = original->msg_id;
	if (!(options & QD_REPORT_PASS_DISCARD_AND_EXPIRY))
		return;
	descriptor->report = options & QD_REPORT_DISCARD;
	if (kind != QD_REPORT_EXPIRATION)
		report->message.expires_ms = original->expires_ms;
}

/* ---- Sending ---- */

static void forget(struct qd_queue **handle)
{
	qd_queue_retire(*handle);
	*handle = NULL;
}

static int open_target(struct qd_connection *connection, const struct qd_dead_letter *address,
                       struct qd_error *error)
{
	struct qd_reports *reports = connection->reports;

	if (reports->target && qd_queue_is_current(reports->target) &&
	    strcmp(reports->target_name, address->dest) == 0 &&
	    strcmp(reports->target_qmgr, address->dest_qmgr) == 0)
		return 0;
	forget(&reports->target);
	qd_name_copy(reports->target_name, address->dest);
	qd_name_copy(reports->target_qmgr, address->dest_qmgr);
	return qd_queue_open_addressed(connection, address->dest, address->dest_qmgr,
	                               &reports->target, error);
}

static int put_dead_letter(struct qd_connection *connection, const struct qd_put_request *request,
                           struct qd_error *error)
{
	struct qd_queue **queue = &connection->reports->dead_letters;
	int rc;

	if (*queue && !qd_queue_is_current(*queue))
		forget(queue);
	rc = *queue ? 0 : qd_queue_open_dead_letters(connection, queue, error);
	return rc != 0 ? rc : qd_put_into(*queue, request, error);
}

/* Takes the address out of the descriptor, and makes the queue manager its sender. */
static void sign(const struct qd_connection *connection, struct qd_descriptor *descriptor,
                 struct qd_dead_letter *address)
{
	qd_dead_letter_stamp(connection, 0, address);
	qd_name_copy(address->dest, descriptor->reply_to);
	qd_name_copy(address->dest_qmgr, descriptor->reply_to_qmgr);
	descriptor->reply_to[0] = '\0';
	qd_name_copy(descriptor->reply_to_qmgr, qd_qmgr_name(connection));
	descriptor->put_appl_type = QD_APPL_TYPE_QMGR;
	memcpy(descriptor->put_appl_name, address->put_appl_name,
	       sizeof(descriptor->put_appl_name));
	descriptor->put_time_ms = address->time_ms;
	descriptor->appl_origin[0] = '\0';
}

/* R1 and R2 */
static int send(struct qd_connection *connection, struct qd_unit *unit, struct report *report,
                struct qd_error *error)
{
	const struct qd_put_request request = {
		.unit = unit,
		.messages = &report->message,
		.count = 1,
		.options.flags = QD_PUT_KEEP_CONTEXT,
	};
	struct qd_descriptor *descriptor = &report->descriptor;
	struct qd_dead_letter letter = { 0 };
	int rc = start(connection, error);

	if (rc != 0)
		return rc;
	connection->reports->is_busy = true; /* R3 */
	report->message.descriptor = descriptor;
	sign(connection, descriptor, &letter);
	rc = open_target(connection, &letter, error);
	if (rc == 0)
		rc = qd_put_into(connection->reports->target, &request, error);
	if (rc != 0 && qd_reason_is_refusal(rc) && !qd_report_asks_discard(descriptor)) {
		letter.reason = rc;
		descriptor->dead_letter = letter;
		rc = put_dead_letter(connection, &request, error);
	}
	connection->reports->is_busy = false;
	return qd_reason_is_refusal(rc) ? 0 : rc;
}

static int report_on(struct qd_connection *connection, struct qd_unit *unit,
                     const struct qd_message *original, int32_t kind, int32_t feedback,
                     struct qd_error *error)
{
	struct report report;
	int rc;

	if (!asks_for(original, kind))
		return 0;
	compose(original, kind, feedback, &report);
	rc = send(connection, unit, &report, error);
	/* The cause is in the unit, so give that a precondition which can never hold. */
	if (rc != 0)
		qd_unit_expect_generation(unit, UINT64_MAX);
	return rc;
}

/* ---- Arrival, expiry and failure ---- */

int qd_report_arrivals(struct qd_queue *queue, const struct qd_put_request *request,
                       struct qd_error *error)
{
	int64_t now_ms = qd_now_ms();
	int rc = 0;

	for (size_t i = 0; rc == 0 && queue->defined && i < request->count; i++) {
		struct qd_message stored = request->messages[i];
		struct qd_descriptor descriptor;

		if (!stored.descriptor)
			continue;
		descriptor = *stored.descriptor;
		qd_put_resolve(queue, request->options.flags, now_ms, &descriptor);
		stored.descriptor = &descriptor;
		stored.expires_ms = qd_put_capped_expiry(queue, now_ms, stored.expires_ms);
		rc = report_on(queue->connection, request->unit, &stored, QD_REPORT_COA,
		               QD_FEEDBACK_COA, error);
	}
	return rc;
}

int qd_report_expiries(struct qd_queue *queue, struct qd_unit *unit, const struct qd_stored *stored,
                       size_t count, struct qd_error *error)
{
	struct qd_connection *connection = queue->connection;
	struct qd_batch batch = { 0 };
	int rc;

	if (count == 0 || !queue->defined)
		return 0;
	rc = start(connection, error);
	if (rc == 0)
		rc = qd_unpack(&connection->reports->unpacker, qd_queue_name(queue), stored, count,
		               &batch, error);
	for (size_t i = 0; rc == 0 && i < batch.count; i++)
		rc = report_on(connection, unit, &batch.messages[i], QD_REPORT_EXPIRATION,
		               QD_FEEDBACK_EXPIRATION, error);
	return rc;
}

int qd_report_exception(struct qd_connection *connection, struct qd_unit *unit,
                        const struct qd_message *message, int reason, struct qd_error *error)
{
	return report_on(connection, unit, message, QD_REPORT_EXCEPTION, reason, error);
}

int qd_report_failure(struct qd_connection *connection, const struct qd_message *message,
                      int reason, struct qd_error *error)
{
	struct qd_unit *unit;
	int rc;

	if (!asks_for(message, QD_REPORT_EXCEPTION))
		return 0;
	rc = qd_check_user_may_put(connection, NULL, message->descriptor->reply_to,
	                           message->descriptor->reply_to_qmgr, error);
	if (rc == 0)
		rc = qd_connection_unit(connection, QD_WORK_USER, &unit, error);
	return rc != 0 ? rc : qd_report_exception(connection, unit, message, reason, error);
}

/* ---- Delivery ---- */

static int keep_waiting(struct qd_queue *queue, const struct qd_message *original,
                        struct qd_error *error)
{
	struct qd_reports *reports = queue->connection->reports;
	struct qd_buffer *bytes = &reports->waiting_bytes;
	size_t old_length = bytes->length;
	struct waiting waiting;
	struct report report;

	compose(original, QD_REPORT_COD, QD_FEEDBACK_COD, &report);
	qd_descriptor_encode(&report.descriptor, bytes);
	waiting = (struct waiting){
		.log = queue->log,
		.seq = original->seq,
		.msg_id = report.message.msg_id,
		.correl_id = report.message.correl_id,
		.group_id = report.message.group_id,
		.expires_ms = report.message.expires_ms,
		.descriptor_bytes = bytes->length - old_length,
		.body_bytes = report.message.body.length,
	};
	qd_buffer_add(bytes, report.message.body.data, waiting.body_bytes);
	qd_buffer_add(&reports->waiting, &waiting, sizeof(waiting));
	return bytes->failed || reports->waiting.failed ? qd_fail_memory(error) : 0;
}

int qd_report_deliveries(struct qd_queue *queue, struct qd_unit *unit, const struct qd_batch *batch,
                         struct qd_error *error)
{
	struct qd_connection *connection = queue->connection;
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < batch->count; i++) {
		const struct qd_message *message = &batch->messages[i];

		if (!asks_for(message, QD_REPORT_COD))
			continue;
		if (unit != connection->units[QD_WORK_USER]) {
			rc = report_on(connection, unit, message, QD_REPORT_COD, QD_FEEDBACK_COD,
			               error);
			continue;
		}
		rc = start(connection, error);
		if (rc == 0)
			rc = keep_waiting(queue, message, error);
	}
	return rc;
}

void qd_report_cancel_delivery(const struct qd_queue *queue, uint64_t seq)
{
	struct qd_reports *reports = queue->connection->reports;
	size_t count = reports ? QD_ITEM_COUNT(&reports->waiting, struct waiting) : 0;

	for (size_t i = 0; i < count; i++) {
		size_t index = (reports->next_cancelled + i) % count;
		struct waiting *waiting = &QD_ITEMS(&reports->waiting, struct waiting)[index];

		if (waiting->log == queue->log && waiting->seq == seq) {
			waiting->log = NULL;
			reports->next_cancelled = index + 1;
			return;
		}
	}
}

int qd_reports_put_waiting(struct qd_connection *connection, struct qd_error *error)
{
	struct qd_reports *reports = connection->reports;
	struct qd_scanner bytes;
	int rc = 0;

	if (!reports)
		return 0;
	if (reports->waiting.failed || reports->waiting_bytes.failed)
		return qd_fail_memory(error);
	bytes = qd_scanner_of(reports->waiting_bytes.data, reports->waiting_bytes.length);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&reports->waiting, struct waiting); i++) {
		const struct waiting *waiting = &QD_ITEMS(&reports->waiting, struct waiting)[i];
		struct qd_bytes descriptor = qd_scan_bytes(&bytes, waiting->descriptor_bytes);
		struct report report = { .message = {
						 .body = qd_scan_bytes(&bytes, waiting->body_bytes),
						 .msg_id = waiting->msg_id,
						 .correl_id = waiting->correl_id,
						 .group_id = waiting->group_id,
						 .expires_ms = waiting->expires_ms,
					 } };

		if (waiting->log && qd_descriptor_decode(descriptor, &report.descriptor))
			rc = send(connection, connection->units[QD_WORK_USER], &report, error);
	}
	return rc;
}

void qd_reports_end_work(struct qd_connection *connection)
{
	if (!connection->reports)
		return;
	qd_buffer_clear(&connection->reports->waiting);
	qd_buffer_clear(&connection->reports->waiting_bytes);
}
