/* event_source.h - feed a consumer from several event queues, and join the halves of a change. */
#ifndef QD_CLI_EVENT_SOURCE_H
#define QD_CLI_EVENT_SOURCE_H

#include "cli/consumer.h"
#include "format/event_json.h"

/* Set the first two in a zeroed one.  Halves are joined if the writer diffs. */
struct qd_event_source {
	struct qd_cli_consumer *consumer;
	struct qd_event_writer *writer;

	struct qd_buffer inlets;
	size_t turn; /* the inlet to try first */

	/* The batch of one that stands for a change. */
	struct qd_message change;
	struct qd_descriptor descriptor;
	struct qd_buffer body;
};

/*
 * Connects the consumer, opens the queues that are the operands, and becomes its source.  With no
 * operand they are the local queues SYSTEM.ADMIN.*.EVENT.
 */
int qd_event_source_open(struct qd_event_source *source, const struct qd_arguments *arguments,
                         struct qd_error *error);

/* The queues close with the connection. */
void qd_event_source_free(struct qd_event_source *source);

#endif
