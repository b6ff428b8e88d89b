/*
 * copy.c - turn replayed messages into new ones.
 *
 * All the room is taken first, since messages point at descriptors and descriptors at properties.
 */
#include "replay/copy.h"

#include "base/os.h"
#include "format/constants.h"
#include "format/id.h"

struct parts {
	struct qd_descriptor descriptor;
	char original_id[QD_ID_TEXT_BYTES];
};

static void *make_room(struct qd_buffer *buffer, size_t bytes)
{
	qd_buffer_clear(buffer);
	return qd_buffer_extend(buffer, bytes);
}

/* A copy of a copy names the message that it was made from. */
static void name_original(const struct qd_message *original, struct parts *parts,
                          struct qd_property *properties)
{
	const struct qd_descriptor *descriptor = original->descriptor;
	size_t count = 0;

	for (size_t i = 0; i < descriptor->property_count; i++)
		if (strcmp(descriptor->properties[i].name, QD_REPLAY_ORIGINAL_PROPERTY) != 0)
			properties[count++] = descriptor->properties[i];
	properties[count++] = (struct qd_property){
		.name = QD_REPLAY_ORIGINAL_PROPERTY,
		.type = QD_TYPE_STRING,
		.bytes = qd_bytes_of(qd_id_format(&original->msg_id, parts->original_id)),
	};
	parts->descriptor.properties = properties;
	parts->descriptor.property_count = count;
}

static void clear_reply_to(struct qd_descriptor *descriptor)
{
	descriptor->reply_to[0] = '\0';
	descriptor->reply_to_qmgr[0] = '\0';
	descriptor->report = 0;
	if (descriptor->msg_type == QD_MSG_TYPE_REQUEST)
		descriptor->msg_type = MQMT_DATAGRAM;
}

static int64_t renew_expiry(const struct qd_message *original, int64_t now_ms)
{
	int64_t put_ms = original->commit_time_ns / QD_NS_PER_MS;

	if (original->expires_ms == 0 || put_ms == 0)
		return original->expires_ms;
	return now_ms + QD_MAX(original->expires_ms - put_ms, 1);
}

int qd_copy_batch(struct qd_copier *copier, const struct qd_batch *originals,
                  struct qd_batch *copies, struct qd_error *error)
{
	size_t count = originals->count;
	struct qd_message *messages = make_room(&copier->messages, count * sizeof(*messages));
	struct parts *parts = make_room(&copier->parts, count * sizeof(*parts));
	size_t property_count = count;
	struct qd_property *properties;
	int64_t now_ms = qd_now_ms();

	for (size_t i = 0; i < count; i++)
		property_count += originals->messages[i].descriptor->property_count;
	properties = make_room(&copier->properties, property_count * sizeof(*properties));
	if (!messages || !parts || !properties)
		return qd_fail_memory(error);

	for (size_t i = 0; i < count; i++) {
		const struct qd_message *original = &originals->messages[i];

		parts[i].descriptor = *original->descriptor;
		name_original(original, &parts[i], properties);
		properties += parts[i].descriptor.property_count;
		if (copier->clears_reply_to)
			clear_reply_to(&parts[i].descriptor);
		messages[i] = *original;
		messages[i].descriptor = &parts[i].descriptor;
		messages[i].msg_id = (struct qd_id){ 0 };
		messages[i].expires_ms = renew_expiry(original, now_ms);
	}
	*copies = (struct qd_batch){ messages, count };
	return 0;
}

void qd_copier_free(struct qd_copier *copier)
{
	qd_buffer_free(&copier->messages);
	qd_buffer_free(&copier->parts);
	qd_buffer_free(&copier->properties);
}
