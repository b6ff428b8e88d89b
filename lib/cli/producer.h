/*
 * producer.h - what every tool that sends messages shares: its options, its input, its units of
 * work.  The tool supplies only the destination.
 *
 *	qd_producer_init(&producer);
 *	qd_cli_parse(...), with the groups below;
 *	qd_producer_prepare(&producer, &arguments, &error);
 *	qd_cli_connect(...), and open the destination;
 *	qd_produce(&producer, &destination, &error);
 *	qd_producer_free(&producer);
 */
#ifndef QD_CLI_PRODUCER_H
#define QD_CLI_PRODUCER_H

#include "base/buffer.h"
#include "cli/copybook_options.h"
#include "cli/events.h"

#define QD_ANY_COUNT UINT64_MAX

/* What the command line asks for.  A tool may adjust it before qd_produce. */
struct qd_producer {
	/* The input: texts, or else a command, or else files, or else standard input. */
	struct qd_buffer texts; /* of struct qd_bytes */
	char **command;
	char **files;
	size_t file_count;
	struct qd_framing framing;
	bool exact;

	/* With a copybook, input that is framed as records is checked, and any other is JSON. */
	struct qd_copybook_file copybook_file;
	struct qd_copybook *copybook;
	struct qd_codec *codec; /* NULL without one */
	bool encodes;

	struct qd_event_request events; /* see qd_event_options */

	/* What each message starts from. */
	struct qd_descriptor descriptor;
	struct qd_buffer properties; /* of struct qd_property; the descriptor's */
	struct qd_id msg_id;
	struct qd_id correl_id;
	struct qd_id group_id; /* if set, the input is one group */
	int64_t delay_ms;
	int64_t expiry_ms; /* 0: none */

	/* The units of work. */
	uint64_t commit_every; /* 0: no limit */
	bool stream;
	const char *once;
	uint64_t expected_count; /* or QD_ANY_COUNT */
	int64_t wait_ms;
	bool print_ids;
	bool verbose;
};

struct qd_destination {
	struct qd_connection *connection;
	const char *kind; /* "queue" or "topic"; with name, the scope of --once */
	const char *name;
	const char *done; /* for totals and errors: "put" or "published" */

	/* Behaves as qd_put_batch does. */
	int (*put)(void *context, struct qd_message *messages, size_t count,
	           const struct qd_put_options *options, struct qd_error *error);
	void *context;
};

void qd_producer_init(struct qd_producer *producer);
void qd_producer_free(struct qd_producer *producer);

/* -d, -f, --exact and --ccsid. */
struct qd_option_group qd_producer_input_options(struct qd_producer *producer);

/* --copybook, --record and --dialect. */
struct qd_option_group qd_producer_record_options(struct qd_producer *producer);

/* The descriptor and the properties. */
struct qd_option_group qd_producer_message_options(struct qd_producer *producer);

/* --commit-every, --stream, --once, --expect-count, -w and --print-ids. */
struct qd_option_group qd_producer_unit_options(struct qd_producer *producer);

/*
 * Takes the command, and the operands after the first as files; the caller has seen that there is a
 * first.  Options that contradict each other are a mistake on the command line.  It fails if a file
 * cannot be read, so call it before anything is created.
 */
int qd_producer_prepare(struct qd_producer *producer, const struct qd_arguments *arguments,
                        struct qd_error *error);

/* Sends and commits the whole input.  An error says how much of it was committed. */
int qd_produce(const struct qd_producer *producer, const struct qd_destination *destination,
               struct qd_error *error);

#endif
