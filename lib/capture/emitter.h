/* emitter.h - put events, and their bindings' counts, in a connection's units of work. */
#ifndef QD_CAPTURE_EMITTER_H
#define QD_CAPTURE_EMITTER_H

#include "capture/counts.h"
#include "capture/event.h"
#include "qdeck-database.h"
#include "schema/stamp.h"

/* Fill in the first members of a zeroed emitter. */
struct qd_emitter {
	struct qd_connection *connection;
	void (*note)(const char *text); /* is told of each binding's first failure */
	bool can_wait; /* the occurrences keep, so a target's refusal fails the call instead */

	uint64_t pending;          /* events in the unit of work */
	struct qd_counts totals;   /* of the units that have ended */
	struct qd_buffer accounts; /* a binding's target and counts each */
	struct qd_queue *dead_letters;
	struct qd_event event;
	struct qd_stamper stamper;
};

/*
 * Puts the event that the binding makes of the occurrence, if any.  One that cannot be made or that
 * its target refuses goes to the dead-letter queue.  A failure says that it has gone nowhere.
 */
int qd_emit(struct qd_emitter *emitter, struct qd_binding *binding,
            const struct qd_occurrence *occurrence, struct qd_error *error);

/* Commits, with the database's transaction unless that is NULL.  After a failure, back out. */
int qd_emitter_commit(struct qd_emitter *emitter, struct qd_database *database,
                      struct qd_error *error);

enum qd_event_fate {
	QD_EVENTS_FAIL,
	QD_EVENTS_ARE_BACKED_OUT,
	QD_EVENTS_COME_AGAIN,
};

void qd_emitter_back_out(struct qd_emitter *emitter, enum qd_event_fate fate);

/* Stores what counts are still owed, and frees the emitter but for its totals.  Commit first. */
void qd_emitter_finish(struct qd_emitter *emitter);

/* Opens it for output; flags may have QD_OPEN_CREATE. */
int qd_target_open(struct qd_connection *connection, const struct qd_target *target, unsigned flags,
                   struct qd_queue **queue, struct qd_error *error);

#endif
