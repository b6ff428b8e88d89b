/* event_json.h - show an event message in the JSON of MQ's sample program amqsevt. */
#ifndef QD_FORMAT_EVENT_JSON_H
#define QD_FORMAT_EVENT_JSON_H

#include "format/ccsid.h"

#define QD_EVENT_GROUP_DEPTH_MAX 16
#define QD_EVENT_FIELDS_MAX 10000 /* members of eventData */

/* All zeros, with the two names set, writes one object a line. */
struct qd_event_writer {
	const char *qmgr; /* where the messages were found */
	const char *queue;
	bool indents;
	bool diffs; /* a body that is a change's two messages end to end is shown as what differs */

	struct qd_converter converter;
};

enum qd_event_half {
	QD_EVENT_WHOLE, /* or no event at all */
	QD_EVENT_BEFORE,
	QD_EVENT_AFTER,
};

/* Which message of a configuration change it is, if it is well formed and has nothing after it. */
enum qd_event_half qd_event_half_of(const struct qd_message *message);

/* If it is no event, fails with QD_RC_BAD_DATA, says why, and leaves out as it was. */
int qd_event_write(struct qd_event_writer *writer, const struct qd_message *message,
                   struct qd_buffer *out, struct qd_error *error);

void qd_event_writer_free(struct qd_event_writer *writer);

#endif
