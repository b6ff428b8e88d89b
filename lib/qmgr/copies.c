/* copies.c - copies of a batch's messages, with descriptors that can be changed. */
#include "qmgr/copies.h"

int qd_copies_start(struct qd_copies *copies, const struct qd_message *messages, size_t count,
                    struct qd_error *error)
{
	size_t runs = 1;

	for (size_t i = 1; i < count; i++)
		runs += messages[i].descriptor != messages[i - 1].descriptor;
	qd_buffer_clear(&copies->message_room);
	qd_buffer_clear(&copies->descriptor_room);
	copies->messages = qd_buffer_extend(&copies->message_room, count * sizeof(*messages));
	copies->descriptors =
		qd_buffer_extend(&copies->descriptor_room, runs * sizeof(*copies->descriptors));
	copies->count = 0;
	copies->descriptor_count = 0;
	return copies->messages && copies->descriptors ? 0 : qd_fail_memory(error);
}

struct qd_message *qd_copies_add(struct qd_copies *copies, const struct qd_message *message)
{
	struct qd_message *copy = &copies->messages[copies->count];

	if (copies->count++ == 0 || message->descriptor != copies->last_original) {
		struct qd_descriptor *descriptor = &copies->descriptors[copies->descriptor_count++];

		if (message->descriptor)
			*descriptor = *message->descriptor;
		else
			qd_descriptor_init(descriptor);
		copies->last_original = message->descriptor;
	}
	*copy = *message;
	copy->descriptor = &copies->descriptors[copies->descriptor_count - 1];
	return copy;
}

void qd_copies_free(struct qd_copies *copies)
{
	qd_buffer_free(&copies->message_room);
	qd_buffer_free(&copies->descriptor_room);
}
