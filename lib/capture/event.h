/* event.h - decide whether an occurrence is one of a binding's events, and write that event. */
#ifndef QD_CAPTURE_EVENT_H
#define QD_CAPTURE_EVENT_H

#include "capture/binding.h"

/* All zeros is ready for use. */
struct qd_event {
	const struct qd_capture *capture; /* NULL: the occurrence is no event of the binding's */
	struct qd_buffer body;
	struct qd_buffer scratch;
	struct qd_buffer padded;
};

/*
 * The first capture that applies makes the event.  If a filter or a data item cannot be read, it
 * fails with QD_RC_BAD_DATA, and the body is the container as it came.
 */
int qd_event_make(struct qd_event *event, const struct qd_binding *binding,
                  const struct qd_occurrence *occurrence, struct qd_error *error);

void qd_event_free(struct qd_event *event);

/* Whether a capture is of that place, whatever its points and filters. */
bool qd_capture_covers(const struct qd_capture *capture, const struct qd_occurrence *occurrence);

#endif
