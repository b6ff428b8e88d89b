/*
 * event.c - put event messages, and tell of refusals with them.
 *
 * E1  An event never makes its cause fail: one that is refused leaves the unit as it was.
 * E2  Putting an event raises no other, wherever the event queue leads.
 * E3  A full disk is drained without events, since a unit that puts may not use the reserve.
 */
#include "qmgr/event.h"

#include "base/name.h"
#include "format/ccsid.h"
#include "format/constants.h"
#include "format/pcf.h"
#include "format/pcf_names.h"
#include "qmgr/attribute.h"
#include "qmgr/queue.h"

#define FORMAT_EVENT "MQEVENT"

/* ---- Any event ---- */

struct qd_buffer *qd_event_add_part(struct qd_event_batch *event, int reason, int32_t sequence,
                                    bool is_last)
{
	bool is_config = event->command == QD_PCF_CONFIG_EVENT;
	const struct qd_pcf_header header = {
		.type = QD_PCF_EVENT,
		.version = is_config ? 2 : 1,
		.command = event->command,
		.sequence = sequence,
		.is_last = is_last,
		.completion = is_config ? 0 : MQCC_WARNING,
		.reason = reason,
	};
	struct qd_buffer *part = &event->parts[event->count++];

	qd_pcf_start(part, &header);
	return part;
}

static const char *queue_of(const struct qd_event_batch *event)
{
	if (event->command == QD_PCF_CONFIG_EVENT)
		return QD_CONFIG_EVENT_QUEUE;
	return event->command == QD_PCF_QMGR_EVENT ? QD_QMGR_EVENT_QUEUE
	                                           : QD_PERFORMANCE_EVENT_QUEUE;
}

static int put_parts(const struct qd_event_batch *event, struct qd_unit *unit,
                     const struct qd_descriptor *descriptor, struct qd_error *error)
{
	struct qd_message messages[QD_EVENT_PARTS_MAX];
	const struct qd_put_request request = {
		.unit = unit,
		.messages = messages,
		.count = event->count,
		.options.flags = QD_PUT_KEEP_CONTEXT,
	};
	struct qd_queue *queue = NULL;
	int rc;

	for (size_t i = 0; i < event->count; i++) {
		if (event->parts[i].failed)
			return qd_fail_memory(error);
		messages[i] = (struct qd_message){ .body = qd_buffer_bytes(&event->parts[i]),
			                           .descriptor = descriptor,
			                           .correl_id = event->correl_id };
	}
	rc = descriptor->dead_letter.reason != 0
	             ? qd_queue_open_dead_letters(event->connection, &queue, error)
	             : qd_queue_open_quietly(event->connection, queue_of(event), &queue, error);
	if (rc == 0 && event->doomed && queue->log == event->doomed)
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "the queue is being deleted");
	if (rc == 0)
		rc = qd_put_into(queue, &request, error);
	qd_queue_retire(queue);
	return rc;
}

/* Nothing else records a change, so its event is worth a dead letter. */
static int put_or_set_aside(const struct qd_event_batch *event, struct qd_unit *unit,
                            struct qd_error *error)
{
	struct qd_descriptor descriptor;
	int rc;

	qd_connection_describe(event->connection, FORMAT_EVENT, &descriptor);
	descriptor.ccsid = QD_CCSID_UTF8;
	rc = put_parts(event, unit, &descriptor, error);
	if (rc == 0 || rc == QD_RC_UNKNOWN_OBJECT_NAME || event->command != QD_PCF_CONFIG_EVENT)
		return rc;
	qd_name_copy(descriptor.dead_letter.dest, queue_of(event));
	qd_name_copy(descriptor.dead_letter.dest_qmgr, qd_qmgr_name(event->connection));
	qd_dead_letter_stamp(event->connection, rc, &descriptor.dead_letter);
	return put_parts(event, unit, &descriptor, error);
}

static int put_alone(const struct qd_event_batch *event, struct qd_error *error)
{
	struct qd_unit *unit;
	int rc = qd_unit_new(event->connection->store, &unit, error);

	if (rc == 0)
		rc = put_or_set_aside(event, unit, error);
	if (rc == 0)
		rc = qd_unit_commit(unit, error);
	qd_unit_free(unit);
	return rc;
}

bool qd_event_put(struct qd_event_batch *event, struct qd_unit *unit)
{
	struct qd_connection *connection = event->connection;
	struct qd_error ignored; /* E1 */
	bool is_put = false;

	if (!connection->is_putting_event && !qd_store_is_full(connection->store)) { /* E2, E3 */
		connection->is_putting_event = true;
		is_put = (unit ? put_or_set_aside(event, unit, &ignored)
		               : put_alone(event, &ignored)) == 0;
		connection->is_putting_event = false;
	}
	while (event->count > 0)
		qd_buffer_free(&event->parts[--event->count]);
	return is_put;
}

/* ---- Refusals ---- */

static struct qd_buffer *start_refusal(struct qd_event_batch *event,
                                       struct qd_connection *connection, int reason)
{
	const struct qd_identity *identity = qd_connection_identity(connection);
	struct qd_buffer *body;

	*event = (struct qd_event_batch){ .connection = connection, .command = QD_PCF_QMGR_EVENT };
	body = qd_event_add_part(event, reason, 1, true);
	qd_pcf_add_string(body, QD_PCF_QMGR, qd_qmgr_name(connection), QD_NAME_MAX);
	qd_pcf_add_integer(body, QD_PCF_APPL_TYPE, QD_APPL_TYPE_UNIX);
	qd_pcf_add_string(body, QD_PCF_APPL_NAME, identity->program, sizeof(identity->program) - 1);
	return body;
}

/* As MQ's MQOO_ bits. */
static int32_t open_options_of(unsigned flags)
{
	static const struct {
		unsigned flag;
		int32_t option;
	} bits[] = {
		{ QD_OPEN_INPUT, 1 },  { QD_OPEN_INPUT_SHARED, 2 }, { QD_OPEN_INPUT_EXCLUSIVE, 4 },
		{ QD_OPEN_BROWSE, 8 }, { QD_OPEN_OUTPUT, 16 },
	};
	const int32_t inquire = 32;
	int32_t options = 0;

	for (size_t i = 0; i < QD_COUNT_OF(bits); i++)
		options |= flags & bits[i].flag ? bits[i].option : 0;
	return options != 0 ? options : inquire;
}

void qd_event_not_authorized(struct qd_connection *connection, const struct qd_denial *denial)
{
	const struct qd_identity *identity;
	struct qd_qmgr_definition qmgr;
	struct qd_event_batch event;
	struct qd_error ignored;
	struct qd_buffer *body;

	if (qd_catalog_qmgr(connection->catalog, &qmgr, &ignored) != 0 || !qmgr.authority_events)
		return;
	identity = qd_connection_identity(connection);
	body = start_refusal(&event, connection, QD_RC_NOT_AUTHORIZED);
	qd_pcf_add_integer(body, QD_PCF_REASON_QUALIFIER, (int32_t)denial->what);
	qd_pcf_add_string(body, QD_PCF_USER, identity->user, sizeof(identity->user) - 1);
	if (denial->what == QD_DENIED_OPEN)
		qd_pcf_add_integer(body, QD_PCF_OPEN_OPTIONS, open_options_of(denial->open_flags));
	if (denial->queue)
		qd_pcf_add_string(body, QD_PCF_QUEUE, denial->queue, QD_NAME_MAX);
	if (denial->topic)
		qd_pcf_add_string(body, QD_PCF_TOPIC_STRING, denial->topic, 0);
	(void)qd_event_put(&event, NULL);
}

void qd_event_if_inhibited(struct qd_queue *queue, int reason)
{
	const char *opened = queue->path.resolution.object;
	struct qd_qmgr_definition qmgr;
	struct qd_event_batch event;
	struct qd_error ignored;
	struct qd_buffer *body;

	if (reason != QD_RC_PUT_INHIBITED && reason != QD_RC_GET_INHIBITED)
		return;
	if (qd_catalog_qmgr(queue->connection->catalog, &qmgr, &ignored) != 0 ||
	    !qmgr.inhibit_events)
		return;
	body = start_refusal(&event, queue->connection, reason);
	if (opened[0] != '\0')
		qd_pcf_add_string(body, QD_PCF_QUEUE, opened, QD_NAME_MAX);
	if (queue->publisher)
		qd_pcf_add_string(body, QD_PCF_TOPIC_STRING, qd_queue_name(queue), 0);
	else if (strcmp(opened, queue->definition.name) != 0)
		qd_pcf_add_string(body, QD_PCF_BASE_OBJECT, queue->definition.name, QD_NAME_MAX);
	(void)qd_event_put(&event, NULL);
}
