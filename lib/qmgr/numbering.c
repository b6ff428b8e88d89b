/*
 * numbering.c - give the messages that a handle puts their places in groups.
 *
 * Every put moves the handle's place, in logical order or not.  So a program that starts again
 * can number one member itself, and leave the rest to the handle.
 */
#include "qmgr/numbering.h"

#include "format/group.h"
#include "qmgr/queue.h"

static int check_continues(const struct qd_numbering *last, const struct qd_numbering *next,
                           int32_t flags, struct qd_error *error)
{
	if (last->place.offset > 0 && !(flags & QD_MSG_SEGMENT))
		return qd_fail(error, QD_RC_INCOMPLETE_MSG,
		               "the message that has been begun needs its last segment");
	if (last->grouping != next->grouping)
		return qd_fail(error,
		               last->grouping ? QD_RC_INCOMPLETE_GROUP : QD_RC_INCOMPLETE_MSG,
		               "the group that has been begun needs its last member");
	if (last->autocommits != next->autocommits)
		return qd_fail(error, QD_RC_INCONSISTENT_UOW,
		               "all of a group is put in units of work, or none of it is");
	if (last->persistence != next->persistence)
		return qd_fail(error, QD_RC_INCONSISTENT_PERSISTENCE,
		               "all of a group is persistent, or none of it is");
	return 0;
}

/* What the flags give no meaning to has its default. */
static int choose_place(struct qd_queue *queue, const struct qd_message *message,
                        const struct qd_descriptor *descriptor, struct qd_numbering *next,
                        struct qd_error *error)
{
	const struct qd_numbering *last = &queue->writer.numbering;
	struct qd_group_place *place = &next->place;
	int32_t flags = descriptor->msg_flags;

	if (next->in_logical_order && last->place.is_under_way) {
		*place = last->place;
		return check_continues(last, next, flags, error);
	}
	place->number = 1;
	if (!(flags & (QD_MSG_GROUPING | QD_MSG_SEGMENTATION_ALLOWED)))
		return 0;
	if (!next->in_logical_order) {
		place->id = message->group_id;
		place->number = flags & QD_MSG_IN_GROUP ? descriptor->msg_seq_number : 1;
		place->offset = flags & QD_MSG_SEGMENT ? descriptor->offset : 0;
	}
	return qd_id_is_set(&place->id) ? 0 : qd_new_id(queue, &place->id, error);
}

static int check_place(const struct qd_group_place *place, const struct qd_message *message,
                       int32_t flags, struct qd_error *error)
{
	if (place->number > QD_GROUP_NUMBER_MAX)
		return qd_fail(error, QD_RC_MSG_SEQ_NUMBER_ERROR, "a group has at most %d members",
		               QD_GROUP_NUMBER_MAX);
	if (place->offset > QD_GROUP_NUMBER_MAX)
		return qd_fail(error, QD_RC_OFFSET_ERROR, "a segment's offset is at most %d",
		               QD_GROUP_NUMBER_MAX);
	if ((flags & QD_MSG_SEGMENT) && !(flags & QD_MSG_LAST_SEGMENT) && message->body.length == 0)
		return qd_fail(error, QD_RC_SEGMENT_LENGTH_ZERO,
		               "only a message's last segment may be empty");
	return 0;
}

static int32_t with_implied_flags(int32_t flags)
{
	return flags | (flags & QD_MSG_LAST_IN_GROUP ? QD_MSG_IN_GROUP : 0) |
	       (flags & QD_MSG_LAST_SEGMENT ? QD_MSG_SEGMENT : 0);
}

int qd_put_numbered(struct qd_queue *queue, struct qd_message *message,
                    struct qd_descriptor *descriptor, const struct qd_put_options *options,
                    struct qd_error *error)
{
	int32_t flags = with_implied_flags(descriptor->msg_flags);
	struct qd_put_options plain = *options;
	struct qd_numbering next = {
		.grouping = flags & QD_MSG_IN_GROUP,
		.persistence = descriptor->persistence == QD_PERSISTENCE_AS_QUEUE
		                       ? queue->definition.default_persistent
		                       : descriptor->persistence,
		.autocommits = options->flags & QD_PUT_AUTOCOMMIT,
		.in_logical_order = options->flags & QD_PUT_LOGICAL_ORDER,
	};
	int rc;

	descriptor->msg_flags = flags;
	rc = choose_place(queue, message, descriptor, &next, error);
	if (rc == 0)
		rc = check_place(&next.place, message, flags, error);
	if (rc != 0)
		return rc;
	message->descriptor = descriptor;
	message->group_id = next.place.id;
	descriptor->msg_seq_number = (int32_t)next.place.number;
	descriptor->offset = (int32_t)next.place.offset;
	plain.flags &= ~(unsigned)QD_PUT_LOGICAL_ORDER;
	rc = qd_put(queue, message, &plain, error);
	if (rc != 0)
		return rc;
	qd_group_advance(&next.place, flags, message->body.length);
	queue->writer.numbering = next;
	if (next.autocommits)
		queue->writer.committed_numbering = next;
	else
		queue->connection->has_numbered = true;
	return 0;
}

bool qd_group_is_being_put(const struct qd_queue *queue)
{
	const struct qd_numbering *last = &queue->writer.numbering;

	return last->in_logical_order && last->place.is_under_way;
}

void qd_numbering_end_work(struct qd_connection *connection, bool committed)
{
	if (!connection->has_numbered)
		return;
	connection->has_numbered = false;
	for (struct qd_queue *queue = connection->queues; queue; queue = queue->next) {
		struct qd_writer *writer = &queue->writer;

		if (committed)
			writer->committed_numbering = writer->numbering;
		else
			writer->numbering = writer->committed_numbering;
	}
}
