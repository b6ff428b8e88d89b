/*
 * reply.c - answer a request, in the unit of work that took it.
 *
 * A1  Nothing that is wrong with a reply queue makes the work be done again, or holds up other
 *     requesters: a requester that has given up is an everyday event.
 * A2  A persistent reply is dropped only if its request asked for that.
 */
#include "work/reply.h"

#include "base/name.h"
#include "format/constants.h"
#include "work/results.h"

struct qd_id qd_reply_correl_id(const struct qd_message *request)
{
	return request->descriptor->report & QD_REPORT_PASS_CORREL_ID ? request->correl_id
	                                                              : request->msg_id;
}

void qd_reply_start(const struct qd_message *request, struct qd_message *reply,
                    struct qd_descriptor *descriptor)
{
	const struct qd_descriptor result = *descriptor;

	qd_descriptor_init(descriptor);
	descriptor->msg_type = QD_MSG_TYPE_REPLY;
	descriptor->priority = result.priority;
	descriptor->persistence = result.persistence;
	descriptor->encoding = result.encoding;
	descriptor->ccsid = result.ccsid;
	memcpy(descriptor->format, result.format, sizeof(descriptor->format));
	descriptor->properties = result.properties;
	descriptor->property_count = result.property_count;
	reply->group_id = (struct qd_id){ 0 };
	reply->correl_id = qd_reply_correl_id(request);
	if (request->descriptor->report & QD_REPORT_PASS_MSG_ID)
		reply->msg_id = request->msg_id;
}

/* The handle is closed at once, so that it never keeps a temporary queue from going. */
static int put_on(struct qd_connection *connection, const struct qd_open_options *address,
                  struct qd_message reply, struct qd_error *error)
{
	struct qd_queue *queue;
	int rc = qd_open_with(connection, address, &queue, error);

	if (rc != 0)
		return rc;
	rc = qd_put(queue, &reply, NULL, error);
	qd_close(queue);
	return rc;
}

static int dead_letter(struct qd_connection *connection, const struct qd_open_options *address,
                       const struct qd_message *reply, int reason, struct qd_error *error)
{
	struct qd_dead_letter letter = { .reason = reason,
		                         .put_appl_type = QD_APPL_TYPE_UNIX,
		                         .put_appl_name = "qwork" };
	struct qd_queue *dead_letters = NULL;
	int rc;

	qd_name_copy(letter.dest, address->name);
	qd_name_copy(letter.dest_qmgr, address->qmgr);
	rc = qd_put_dead_letter(connection, &dead_letters, reply, &letter, NULL, error);
	if (rc != 0)
		qd_error_prefix(error, "%s refused a reply (%d), and ", letter.dest, reason);
	qd_close(dead_letters);
	return rc;
}

int qd_reply_put(struct qd_connection *connection, const struct qd_message *request,
                 const struct qd_message *reply, void (*note)(const char *text),
                 struct qd_error *error)
{
	const struct qd_open_options address = { .flags = QD_OPEN_OUTPUT,
		                                 .name = request->descriptor->reply_to,
		                                 .qmgr = request->descriptor->reply_to_qmgr };
	bool may_drop = reply->descriptor->persistence == QD_NOT_PERSISTENT ||
	                (request->descriptor->report & QD_REPORT_DISCARD); /* A2 */
	struct qd_error refusal;
	int rc = put_on(connection, &address, *reply, error);

	if (rc == 0 || !qd_reason_is_refusal(rc) || qd_is_fault_of_output(rc))
		return rc;
	refusal = *error;
	rc = may_drop ? 0 : dead_letter(connection, &address, reply, rc, error); /* A1 */
	qd_error_prefix(&refusal, "a reply was %s: ", may_drop ? "dropped" : "dead-lettered");
	if (rc == 0)
		note(refusal.text);
	return rc;
}
