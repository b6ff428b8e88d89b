/* events.h - --schema and --source: a producer's bodies are validated, and its messages stamped. */
#ifndef QD_CLI_EVENTS_H
#define QD_CLI_EVENTS_H

#include "cli/cli.h"
#include "schema/registry.h"
#include "schema/stamp.h"

/* All zeros asks for nothing. */
struct qd_event_request {
	struct qd_schema_name name;
	const char *source;
};

struct qd_option_group qd_event_options(struct qd_event_request *request);

/* A mistake on the command line unless it is TYPE[@VERSION]. */
struct qd_schema_name qd_cli_schema_name(const char *text);

/* The same for the name of a producer or a consumer.  Returns text. */
const char *qd_cli_party_name(const char *text);

/* All zeros lets every message through as it is. */
struct qd_event_sender {
	bool is_on;
	struct qd_schema schema;
	struct qd_stamper stamper;
	struct qd_registry registry; /* open until the sending has been noted */
	struct qd_sending sending;
};

/* Close it even after a failure.  destination has a queue or a topic. */
int qd_event_sender_open(struct qd_event_sender *sender, const struct qd_event_request *request,
                         struct qd_connection *connection, struct qd_sending destination,
                         struct qd_error *error);

/* Validates and stamps them all, or fails as the first that is not valid does. */
int qd_event_sender_apply(struct qd_event_sender *sender, enum qd_framing_kind framing,
                          struct qd_message *messages, size_t count, struct qd_error *error);

/* Once events have been committed: tells the catalog where they went.  A failure is only noted. */
void qd_event_sender_note(struct qd_event_sender *sender);

void qd_event_sender_close(struct qd_event_sender *sender);

/* Whether a line is too blank to be meant as a body of this schema. */
bool qd_event_line_is_blank(const struct qd_schema *schema, struct qd_bytes line);

/* As qd_schema_validate, with advice for a document that was cut into lines. */
int qd_event_check(struct qd_schema *schema, enum qd_framing_kind framing, struct qd_bytes body,
                   int32_t ccsid, struct qd_error *error);

#endif
