/* inlet.h - put what a receiver has received where it is going, or on the dead-letter queue. */
#ifndef QD_NET_INLET_H
#define QD_NET_INLET_H

#include "net/agent.h"

/* All zeros but for the agent is ready for use. */
struct qd_inlet {
	struct qd_agent *agent;
	struct qd_buffer targets;
	struct qd_queue *dead_letters;
};

struct qd_inlet_outcome {
	size_t count;    /* of messages dealt with, even after a failure */
	int64_t wait_ms; /* if not 0, commit and wait so long before offering the rest again */
};

/*
 * Adds messages that share a descriptor to the unit of work.  A failure for which
 * qd_reason_is_refusal holds leaves the unit fit to commit.
 */
int qd_inlet_put(struct qd_inlet *inlet, struct qd_batch run, struct qd_inlet_outcome *outcome,
                 struct qd_error *error);

/* Closes the queues, so that the next put sees the definitions and authorities as they are then. */
void qd_inlet_close_queues(struct qd_inlet *inlet);

void qd_inlet_free(struct qd_inlet *inlet);

#endif
