/* event.h - tell of a refusal with a message on SYSTEM.ADMIN.QMGR.EVENT. */
#ifndef QD_QMGR_EVENT_H
#define QD_QMGR_EVENT_H

#include "qdeck.h"

/* What was refused.  The values are MQ's MQRQ_ constants. */
enum qd_denied {
	QD_DENIED_CONNECT = 1,
	QD_DENIED_OPEN = 2, /* of a queue, or of a topic to publish on */
	QD_DENIED_COMMAND = 4,
	QD_DENIED_SUBSCRIBE = 17,
};

struct qd_denial {
	enum qd_denied what;
	const char *queue;   /* may be NULL */
	const char *topic;   /* a topic string; may be NULL */
	unsigned open_flags; /* those of qd_open, for QD_DENIED_OPEN */
};

/*
 * If AUTHOREV is enabled, commits an event about the connection's user at once, apart from any unit
 * of work and with no check of authority.  An event that cannot be put is dropped.
 */
void qd_event_not_authorized(struct qd_connection *connection, const struct qd_denial *denial);

#endif
