/* event.h - put event messages, and tell of refusals with them. */
#ifndef QD_QMGR_EVENT_H
#define QD_QMGR_EVENT_H

#include "base/buffer.h"
#include "store/store.h"

/* ---- Refusals ---- */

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

/* Likewise under INHIBTEV, if that is why a put or a get through the handle failed. */
void qd_event_if_inhibited(struct qd_queue *queue, int reason);

/* ---- Any event ---- */

#define QD_EVENT_PARTS_MAX 2

/* Fill in the first two, and add parts.  All zeros is otherwise ready for use. */
struct qd_event_batch {
	struct qd_connection *connection;
	int32_t command; /* which decides the queue */
	struct qd_id correl_id;
	const struct qd_store_queue *doomed; /* a log that the unit drops, or NULL */
	struct qd_buffer parts[QD_EVENT_PARTS_MAX];
	size_t count;
};

/* Starts a message with its PCF header, and returns it for its parameters to be added. */
struct qd_buffer *qd_event_add_part(struct qd_event_batch *event, int reason, int32_t sequence,
                                    bool is_last);

/* Adds all of the parts to the unit, or none, and frees them.  With no unit it commits them. */
bool qd_event_put(struct qd_event_batch *event, struct qd_unit *unit);

#endif
