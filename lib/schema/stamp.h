/* stamp.h - the properties that say what an event is, and where and when it was made. */
#ifndef QD_SCHEMA_STAMP_H
#define QD_SCHEMA_STAMP_H

#include "base/buffer.h"
#include "format/timestamp.h"
#include "schema/name.h"

#define QD_EVENT_TYPE_PROPERTY "event_type"
#define QD_EVENT_VERSION_PROPERTY "event_version"
#define QD_EVENT_ID_PROPERTY "event_id"
#define QD_EVENT_TIME_PROPERTY "event_time"
#define QD_EVENT_SOURCE_PROPERTY "event_source"

/* Fill in the first two members of a zeroed stamper. */
struct qd_stamper {
	const struct qd_schema_name *name;
	const char *source;

	char version[QD_VERSION_TEXT_BYTES];
	char time[QD_TIMESTAMP_TEXT_BYTES];
	struct qd_buffer random;
	struct qd_buffer events;
	struct qd_buffer properties;
};

/*
 * Points each message at a copy of its descriptor that has the five properties, and lasts until the
 * next call.  An id, a time or a source that a message has already is kept.  A ccsid of 0
 * becomes UTF-8, as which the body was validated.
 */
int qd_stamp(struct qd_stamper *stamper, struct qd_message *messages, size_t count,
             struct qd_error *error);

void qd_stamper_free(struct qd_stamper *stamper);

#endif
