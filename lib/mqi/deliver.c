/*
 * deliver.c - show a message as MQGET does: with its headers, converted, and cut to the buffer.
 *
 * This runs before the get is final, so a failure leaves the message on its queue.
 */
#include "mqi/get.h"

#include "format/group.h"
#include "format/mq_convert.h"
#include "format/mq_header.h"
#include "mqi/message.h"

_Thread_local bool mqi_caller_is_big_endian;

/* A message on its way to the program. */
struct delivery {
	struct mqi_get *get;
	struct qd_presentation presentation;
	struct qd_message message;
	struct qd_descriptor descriptor; /* says what the body starts with */
	int64_t now_ms;
};

void mqi_token_of(const struct qd_message *message, MQBYTE16 token)
{
	qd_put_le64(token, message->seq);
	qd_put_le64(token + sizeof(uint64_t), (uint64_t)message->commit_time_ns);
}

/* ---- Properties ---- */

/* One that a program written before message handles would have found in an MQRFH2. */
static bool has_old_style_property(const struct qd_descriptor *descriptor)
{
	for (size_t i = 0; i < descriptor->property_count; i++) {
		const char *name = descriptor->properties[i].name;

		if (strchr(name, '.') ? qd_property_is_of_jms(name) || mqi_plain_name(name) != name
		                      : strcmp(name, QD_RETAINED_PROPERTY) != 0)
			return true;
	}
	return false;
}

/* The MQGMO_ option that says where they go. */
static MQLONG place_of_properties(const struct delivery *delivery)
{
	const struct mqi_get *get = delivery->get;
	enum qd_property_control control = delivery->presentation.properties;
	MQLONG asked = get->gmo.Options;

	if (asked &
	    (MQGMO_PROPERTIES_FORCE_MQRFH2 | MQGMO_NO_PROPERTIES | MQGMO_PROPERTIES_IN_HANDLE))
		return asked;
	if (asked & MQGMO_PROPERTIES_COMPATIBILITY)
		control = QD_PROPERTIES_COMPATIBLE;
	else if (get->properties && control != QD_PROPERTIES_FORCED)
		return MQGMO_PROPERTIES_IN_HANDLE;
	if (control == QD_PROPERTIES_NONE ||
	    (control == QD_PROPERTIES_COMPATIBLE && !has_old_style_property(&delivery->descriptor)))
		return MQGMO_NO_PROPERTIES;
	return MQGMO_PROPERTIES_FORCE_MQRFH2;
}

static void drop_properties(struct qd_descriptor *descriptor)
{
	descriptor->property_count = 0;
	descriptor->topic = NULL;
}

static int place_properties(struct delivery *delivery, struct qd_error *error)
{
	struct mqi_message *handle = delivery->get->properties;
	MQLONG place = place_of_properties(delivery);
	int rc = 0;

	if (handle)
		mqi_message_clear(handle);
	if (place & MQGMO_PROPERTIES_IN_HANDLE)
		rc = mqi_message_add_all(handle, &delivery->descriptor, error);
	if (!(place & MQGMO_PROPERTIES_FORCE_MQRFH2))
		drop_properties(&delivery->descriptor);
	return rc;
}

/* ---- Headers ---- */

/* In MQ it is programs that fill a backout queue, and they add no MQDLH. */
static void hide_backout_letter(struct delivery *delivery)
{
	struct qd_dead_letter *letter = &delivery->descriptor.dead_letter;

	if (letter->reason == MQRC_BACKOUT_THRESHOLD_REACHED &&
	    letter->put_appl_type == MQAT_QMGR && !delivery->presentation.is_dead_letter_queue)
		letter->reason = 0;
}

/* What an MQMD of version 1 has no room for.  A transmission queue's header has it already. */
static bool needs_extension(const struct delivery *delivery)
{
	return delivery->get->md.Version == MQMD_VERSION_1 &&
	       qd_message_is_grouped(&delivery->message) &&
	       delivery->descriptor.remote_queue[0] == '\0';
}

static void write_extension(const struct qd_message *message, struct qd_descriptor *descriptor,
                            uint8_t *out)
{
	MQMDE extension = { MQMDE_DEFAULT };

	extension.Encoding = descriptor->encoding;
	extension.CodedCharSetId = descriptor->ccsid;
	MQI_PAD(extension.Format, descriptor->format);
	memcpy(extension.GroupId, message->group_id.bytes, sizeof(extension.GroupId));
	extension.MsgSeqNumber = descriptor->msg_seq_number;
	extension.Offset = descriptor->offset;
	extension.MsgFlags = descriptor->msg_flags;
	extension.OriginalLength = descriptor->original_length;
	memcpy(out, &extension, sizeof(extension));
	mqi_unpad(descriptor->format, MQFMT_MD_EXTENSION, sizeof(extension.Format));
	descriptor->encoding = MQENC_NATIVE;
	descriptor->ccsid = QD_CCSID_UTF8;
}

static int add_headers(struct delivery *delivery, bool extends, struct qd_error *error)
{
	struct qd_buffer *data = &delivery->get->call->connection->data;
	struct qd_message *message = &delivery->message;
	struct qd_descriptor outer;
	int rc;

	qd_buffer_clear(data);
	(void)qd_buffer_extend(data, extends ? sizeof(MQMDE) : 0);
	rc = qd_mq_headers_add(message, delivery->now_ms, &outer, data, error);
	qd_buffer_add(data, message->body.data, message->body.length);
	if (rc != 0 || data->failed)
		return rc != 0 ? rc : qd_fail_memory(error);
	if (extends)
		write_extension(message, &outer, data->data);
	delivery->descriptor = outer;
	message->body = qd_buffer_bytes(data);
	return 0;
}

/* A property that no MQRFH2 can hold must not keep its message on the queue for ever. */
static int add_any_headers(struct delivery *delivery, struct qd_error *error)
{
	const struct qd_descriptor *descriptor = &delivery->descriptor;
	bool extends = needs_extension(delivery);
	int rc;

	hide_backout_letter(delivery);
	if (!extends && descriptor->dead_letter.reason == 0 &&
	    descriptor->remote_queue[0] == '\0' && descriptor->property_count == 0 &&
	    !descriptor->topic)
		return 0;
	rc = add_headers(delivery, extends, error);
	if (rc != QD_RC_BAD_DATA)
		return rc;
	mqi_warn(delivery->get->call, MQRC_RFH_FORMAT_ERROR,
	         "an MQRFH2 cannot hold the properties, which were left out; use a message handle");
	drop_properties(&delivery->descriptor);
	return add_headers(delivery, extends, error);
}

/* ---- Conversion ---- */

static struct qd_representation wanted(const struct delivery *delivery)
{
	const MQMD *md = &delivery->get->md;
	struct qd_representation target = { md->Encoding, md->CodedCharSetId };

	if (target.ccsid == MQCCSI_Q_MGR)
		target.ccsid = delivery->presentation.ccsid;
	else if (target.ccsid == MQCCSI_APPL)
		target.ccsid = QD_CCSID_UTF8;
	return target;
}

static int convert(struct delivery *delivery, struct qd_error *error)
{
	struct mqi_get *get = delivery->get;
	struct mqi_connection *connection = get->call->connection;
	struct qd_representation target = wanted(delivery);
	struct qd_bytes *body = &delivery->message.body;
	struct qd_descriptor descriptor;
	int rc;

	if (target.ccsid == delivery->descriptor.ccsid &&
	    strcmp(delivery->descriptor.format, QD_TEXT_FORMAT) == 0) {
		delivery->descriptor.encoding = target.encoding;
		return 0;
	}
	descriptor = delivery->descriptor;
	qd_buffer_clear(&connection->converted);
	rc = qd_mq_convert(&connection->converter, &descriptor, target, *body,
	                   &connection->converted, error);
	if (rc == MQRC_STORAGE_NOT_AVAILABLE)
		return rc;
	if (connection->converted.length > get->buffer_length &&
	    body->length <= get->buffer_length &&
	    !(get->gmo.Options & MQGMO_ACCEPT_TRUNCATED_MSG)) {
		mqi_warn(get->call, MQRC_CONVERTED_MSG_TOO_BIG,
		         "converted, the message would take %zu bytes",
		         connection->converted.length);
		return 0;
	}
	if (rc != 0)
		get->call->warning = rc;
	delivery->descriptor = descriptor;
	*body = qd_buffer_bytes(&connection->converted);
	return 0;
}

/* Nobody asked for this, so a malformed structure stays as it is and earns no warning. */
static int reorder(struct delivery *delivery, struct qd_error *error)
{
	struct mqi_connection *connection = delivery->get->call->connection;
	struct qd_bytes *body = &delivery->message.body;
	struct qd_error unheard;

	if (!qd_mq_is_structured(delivery->descriptor.format))
		return 0;
	qd_buffer_clear(&connection->converted);
	if (qd_mq_reorder(&connection->converter, &delivery->descriptor, MQENC_NORMAL, *body,
	                  &connection->converted, &unheard) == MQRC_STORAGE_NOT_AVAILABLE)
		return qd_fail_memory(error);
	*body = qd_buffer_bytes(&connection->converted);
	return 0;
}

/* ---- The call's results ---- */

static MQCHAR status_of(MQLONG flags, MQLONG last, MQLONG member, MQCHAR member_status)
{
	if (flags & last)
		return MQGS_LAST_MSG_IN_GROUP;
	return flags & member ? member_status : MQGS_NOT_IN_GROUP;
}

static void describe(const struct delivery *delivery)
{
	struct mqi_get *get = delivery->get;
	MQLONG flags = delivery->descriptor.msg_flags;
	MQLONG version = get->md.Version;
	MQGMO *gmo = &get->gmo;

	qd_mqmd_encode(&delivery->message, delivery->now_ms, (uint8_t *)&get->md);
	get->md.Version = version;
	get->is_persistent = get->md.Persistence == MQPER_PERSISTENT;
	MQI_PAD(gmo->ResolvedQName, qd_queue_name(get->object->queue));
	gmo->GroupStatus =
		status_of(flags, MQMF_LAST_MSG_IN_GROUP, MQMF_MSG_IN_GROUP, MQGS_MSG_IN_GROUP);
	gmo->SegmentStatus = status_of(flags, MQMF_LAST_SEGMENT, MQMF_SEGMENT, MQSS_SEGMENT);
	gmo->Segmentation = flags & MQMF_SEGMENTATION_ALLOWED ? MQSEG_ALLOWED : MQSEG_INHIBITED;
	mqi_token_of(&delivery->message, gmo->MsgToken);
}

static int fill_buffer(struct mqi_get *get, struct qd_bytes data, struct qd_error *error)
{
	size_t length = QD_MIN(data.length, get->buffer_length);

	if (length > 0)
		memcpy(get->buffer, data.data, length);
	get->gmo.ReturnedLength = (MQLONG)length;
	get->data_length = data.length;
	if (length == data.length)
		return 0;
	if (!(get->gmo.Options & MQGMO_ACCEPT_TRUNCATED_MSG))
		return qd_fail(
			error, MQRC_TRUNCATED_MSG_FAILED,
			"the message has %zu bytes, and stays for a buffer that can hold them",
			data.length);
	mqi_warn(get->call, MQRC_TRUNCATED_MSG_ACCEPTED, "only %zu of the message's %zu bytes fit",
	         length, data.length);
	return 0;
}

int mqi_deliver(struct mqi_get *get, const struct qd_message *message, struct qd_error *error)
{
	struct delivery delivery = {
		.get = get,
		.presentation = qd_queue_presentation(get->object->queue),
		.message = *message,
		.descriptor = *message->descriptor,
		.now_ms = message->expires_ms != 0 ? qd_now_ms() : 0,
	};
	int rc;

	delivery.message.descriptor = &delivery.descriptor;
	rc = place_properties(&delivery, error);
	if (rc == 0)
		rc = add_any_headers(&delivery, error);
	if (rc == 0 && (get->gmo.Options & MQGMO_CONVERT) && get->buffer_length > 0)
		rc = convert(&delivery, error);
	else if (rc == 0 && mqi_caller_is_big_endian)
		rc = reorder(&delivery, error);
	if (rc != 0)
		return rc;
	describe(&delivery);
	return fill_buffer(get, delivery.message.body, error);
}
