/* destination.h - what makes a queue a dispatch queue: the record of where its events go. */
#ifndef QD_DISPATCH_DESTINATION_H
#define QD_DISPATCH_DESTINATION_H

#include "base/buffer.h"

#define QD_DISPATCH_UNORDERED_PREFIX "IBEV.UNORDERED."
#define QD_DISPATCH_DEFAULT_QUEUE QD_DISPATCH_UNORDERED_PREFIX "DISPATCH.QUEUE"

#define QD_DESTINATION_TABLE "DISPATCH"
#define QD_DISPATCH_DEFAULT_WORKERS 8
#define QD_DISPATCH_DEFAULT_TIMEOUT_MS 30000
#define QD_DISPATCH_TEXT_MAX 16384 /* bytes in a URL, in a command, and in all headers */

/* The values are stored. */
enum qd_destination_kind {
	QD_DESTINATION_NONE,
	QD_DESTINATION_URL,
	QD_DESTINATION_COMMAND,
	QD_DESTINATION_FILE,
};

/* So is the order of these. */
enum qd_destination_text {
	QD_DESTINATION_TARGET, /* the URL, the command or the path */
	QD_DESTINATION_SHOWN,  /* the same without its secrets; only this may be displayed */
	QD_DESTINATION_FORMAT,
	QD_DESTINATION_CA_FILE,
	QD_DESTINATION_HEADERS, /* each ends with an LF */
	QD_DESTINATION_HEADER_FILE,
	QD_DESTINATION_TEXT_COUNT,
};

/* Start from all zeros. */
struct qd_destination {
	enum qd_destination_kind kind;
	const char *texts[QD_DESTINATION_TEXT_COUNT]; /* "" where there is none */
	size_t max_workers;
	int64_t timeout_ms;

	uint64_t version;         /* 0: the queue is not a dispatch queue */
	struct qd_buffer encoded; /* holds the texts */
};

/* ---- Changing (set.c) ---- */

/*
 * Makes sure that the queue is defined and is a dispatch queue.  A new one has no destination, so
 * its events wait.  It is durable when it returns, and no part of the connection's unit of work.
 */
int qd_dispatch_ensure(struct qd_connection *connection, const char *queue, struct qd_error *error);

/*
 * Checks and stores a change, in which 0 and NULL leave a setting as it is and "" clears it.  A
 * change of kind clears all texts first.  The unit of work must be empty.
 */
int qd_dispatch_set(struct qd_connection *connection, const char *queue, bool creates,
                    const struct qd_destination *change, struct qd_error *error);

/* Makes it an ordinary queue again.  The unit of work must be empty. */
int qd_dispatch_unset(struct qd_connection *connection, const char *queue, struct qd_error *error);

/* ---- Reading (destination.c) ---- */

bool qd_dispatch_is_unordered(const char *queue);

/* That of the option which sets it. */
const char *qd_destination_kind_name(enum qd_destination_kind kind);

/* Brings the destination up to date. */
int qd_destination_read(struct qd_connection *connection, const char *queue,
                        struct qd_destination *destination, struct qd_error *error);

void qd_destination_encode(const struct qd_destination *destination, struct qd_buffer *out);

/* Copies the bytes.  After a failure the destination is none. */
int qd_destination_decode(struct qd_bytes bytes, uint64_t version,
                          struct qd_destination *destination, struct qd_error *error);

void qd_destination_free(struct qd_destination *destination);

/* The dispatch queues that match any of some names or patterns; with none, all. */
struct qd_dispatch_choice {
	char *const *patterns;
	size_t count;
};

struct qd_dispatch_name {
	char text[QD_NAME_MAX + 1];
};

/* Fills names with a sorted array of struct qd_dispatch_name. */
int qd_dispatch_list(struct qd_connection *connection, const struct qd_dispatch_choice *choice,
                     struct qd_buffer *names, struct qd_error *error);

/* Fails with QD_RC_UNKNOWN_OBJECT_NAME unless each name or pattern has a dispatch queue. */
int qd_dispatch_check_choice(struct qd_connection *connection,
                             const struct qd_dispatch_choice *choice, struct qd_error *error);

#endif
