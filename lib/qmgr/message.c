/*
 * message.c - turn fetched messages into those of the public interface.
 *
 * A run of messages that share a descriptor has it decoded once.  All the room is taken before the
 * first is decoded, since messages point at descriptors and descriptors at properties.
 */
#include "qmgr/message.h"

#include "format/descriptor.h"

#include <inttypes.h>

/* The store gives neighbours that share a field the same pointer. */
static bool starts_run(const struct qd_stored *stored, size_t index, enum qd_field field)
{
	const struct qd_bytes *bytes = &stored[index].fields[field];
	const struct qd_bytes *before;

	if (index == 0)
		return true;
	before = &stored[index - 1].fields[field];
	return bytes->length != before->length ||
	       (bytes->length > 0 && bytes->data != before->data);
}

static bool starts_descriptor(const struct qd_stored *stored, size_t index)
{
	return starts_run(stored, index, QD_FIELD_DESCRIPTOR) ||
	       starts_run(stored, index, QD_FIELD_PROPERTIES);
}

static bool make_room(struct qd_buffer *buffer, size_t bytes)
{
	qd_buffer_clear(buffer);
	return bytes == 0 || qd_buffer_extend(buffer, bytes);
}

static bool make_all_room(struct qd_unpacker *unpacker, const struct qd_stored *stored,
                          size_t count)
{
	size_t descriptors = 0;
	size_t properties = 0;

	for (size_t i = 0; i < count; i++) {
		if (!starts_descriptor(stored, i))
			continue;
		descriptors++;
		if (starts_run(stored, i, QD_FIELD_PROPERTIES))
			properties += qd_properties_room(stored[i].fields[QD_FIELD_PROPERTIES]);
	}
	return make_room(&unpacker->messages, count * sizeof(struct qd_message)) &&
	       make_room(&unpacker->descriptors, descriptors * sizeof(struct qd_descriptor)) &&
	       make_room(&unpacker->properties, properties * sizeof(struct qd_property));
}

/* How far the unpacker's room has been filled. */
struct progress {
	size_t descriptors;
	size_t properties;
};

/* Yields NULL if the bytes are malformed. */
static const struct qd_descriptor *unpack_descriptor(struct qd_unpacker *unpacker,
                                                     struct progress *progress,
                                                     const struct qd_stored *stored, size_t index)
{
	const struct qd_stored *message = &stored[index];
	struct qd_bytes encoded = message->fields[QD_FIELD_PROPERTIES];
	struct qd_descriptor *descriptor =
		QD_ITEMS(&unpacker->descriptors, struct qd_descriptor) + progress->descriptors++;
	struct qd_property *properties = QD_ITEMS(&unpacker->properties, struct qd_property);

	if (!qd_descriptor_decode_with(&unpacker->memo, message->fields[QD_FIELD_DESCRIPTOR],
	                               descriptor))
		return NULL;
	/* The messages of internal queues have no descriptor. */
	if (message->fields[QD_FIELD_DESCRIPTOR].length == 0) {
		descriptor->priority = message->envelope.priority;
		descriptor->persistence = message->envelope.persistent;
	}
	if (encoded.length == 0)
		return descriptor;
	if (!starts_run(stored, index, QD_FIELD_PROPERTIES)) {
		descriptor->properties = descriptor[-1].properties;
		descriptor->property_count = descriptor[-1].property_count;
		return descriptor;
	}
	if (progress->properties > 0)
		properties += progress->properties;
	if (!qd_properties_decode(encoded, properties, &descriptor->property_count))
		return NULL;
	descriptor->properties = properties;
	progress->properties += descriptor->property_count;
	return descriptor;
}

static void unpack_id(struct qd_bytes key, struct qd_id *id)
{
	*id = (struct qd_id){ 0 };
	if (key.length > 0)
		memcpy(id->bytes, key.data, QD_MIN(key.length, QD_ID_BYTES));
}

static void unpack_message(const struct qd_stored *stored, const struct qd_descriptor *descriptor,
                           struct qd_message *message)
{
	message->body = stored->body;
	message->descriptor = descriptor;
	message->msg_id = stored->id;
	unpack_id(stored->fields[QD_FIELD_CORREL_ID], &message->correl_id);
	unpack_id(stored->fields[QD_FIELD_GROUP_ID], &message->group_id);
	message->not_before_ms = stored->envelope.not_before_ms;
	message->expires_ms = stored->envelope.expires_ms;
	message->seq = stored->seq;
	message->commit_time_ns = stored->time_ns;
	message->backout_count = stored->backouts;
	message->mark = stored->mark;
}

int qd_unpack(struct qd_unpacker *unpacker, const char *queue_name, const struct qd_stored *stored,
              size_t count, struct qd_batch *batch, struct qd_error *error)
{
	const struct qd_descriptor *descriptor = NULL;
	struct progress progress = { 0 };

	*batch = (struct qd_batch){ 0 };
	if (!make_all_room(unpacker, stored, count))
		return qd_fail_memory(error);
	batch->messages = QD_ITEMS(&unpacker->messages, struct qd_message);
	for (size_t i = 0; i < count; i++) {
		if (starts_descriptor(stored, i))
			descriptor = unpack_descriptor(unpacker, &progress, stored, i);
		if (!descriptor)
			return qd_fail(error, QD_RC_OBJECT_DAMAGED,
			               "%s is damaged: the descriptor of message %" PRIu64
			               " is malformed",
			               queue_name, stored[i].seq);
		unpack_message(&stored[i], descriptor, &batch->messages[i]);
	}
	batch->count = count;
	return 0;
}

void qd_unpacker_free(struct qd_unpacker *unpacker)
{
	qd_buffer_free(&unpacker->messages);
	qd_buffer_free(&unpacker->descriptors);
	qd_buffer_free(&unpacker->properties);
	qd_buffer_free(&unpacker->memo.bytes);
}
