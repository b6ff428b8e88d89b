/* group.h - what makes a message the member of a group. */
#ifndef QD_FORMAT_GROUP_H
#define QD_FORMAT_GROUP_H

#include "format/descriptor.h"

#define QD_MSG_GROUPING                                                                            \
	(QD_MSG_SEGMENT | QD_MSG_LAST_SEGMENT | QD_MSG_IN_GROUP | QD_MSG_LAST_IN_GROUP)

/* A dead letter stands alone, for the rest of its group may never follow it. */
static inline bool qd_descriptor_is_grouped(const struct qd_descriptor *descriptor)
{
	return (descriptor->msg_flags & QD_MSG_GROUPING) && descriptor->dead_letter.reason == 0;
}

static inline bool qd_message_is_grouped(const struct qd_message *message)
{
	return qd_descriptor_is_grouped(message->descriptor) && qd_id_is_set(&message->group_id);
}

#endif
