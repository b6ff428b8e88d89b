/*
 * alert.h - check queues against limits, and run hooks when an incident opens and closes.
 *
 * qdepth-alert(1) describes the behaviour.
 */
#ifndef QD_ALERT_ALERT_H
#define QD_ALERT_ALERT_H

#include "base/buffer.h"

#include <stdatomic.h>

#define QD_ALERT_TEXT_BYTES 640
#define QD_ALERT_KEY_BYTES 320

/* Wherever a queue is named, this and a channel's name stand for that channel. */
#define QD_ALERT_CHANNEL_PREFIX "channel:"

/* What follows that prefix, or NULL if the name is a queue's. */
const char *qd_alert_channel_of(const char *name);

/* In rising order of gravity, which is not that of the exit statuses.  Records hold these. */
enum qd_alert_level {
	QD_ALERT_OK,
	QD_ALERT_WARNING,
	QD_ALERT_UNKNOWN,
	QD_ALERT_CRITICAL,
};

enum qd_alert_event {
	QD_ALERT_RAISE,
	QD_ALERT_REMIND,
	QD_ALERT_ESCALATE,
	QD_ALERT_CLEAR,
	QD_ALERT_EVENT_COUNT,
};

struct qd_depth_limit {
	uint64_t amount; /* 0: not given */
	bool is_percentage;
};

/* 0: none. */
struct qd_age_limits {
	int64_t warning_ms;
	int64_t critical_ms;
};

struct qd_alert_options {
	char *const *operands; /* names and patterns */
	size_t operand_count;
	struct qd_depth_limit warning;
	struct qd_depth_limit critical;
	struct qd_age_limits oldest;
	struct qd_age_limits stalled;

	/* Any of these but the name makes the check keep state. */
	const char *name;                        /* of the check; "" by default */
	const char *hooks[QD_ALERT_EVENT_COUNT]; /* for sh -c, or NULL */
	struct qd_depth_limit clear_below;
	int64_t for_ms;
	int64_t remind_ms;

	int64_t hook_timeout_ms;
	void (*relay)(struct qd_bytes output); /* gets all that a hook writes */
	void (*complain)(const struct qd_error *error);
	const atomic_bool *is_cancelled;

	bool sets_silence;
	int64_t silence_ms; /* 0 ends it */
};

/* What a run found out about one queue, or about an operand that stands for none. */
struct qd_finding {
	char queue[QD_NAME_MAX + 1];
	bool is_named; /* by an operand, not only matched */
	bool is_dead_letter_queue;

	enum qd_alert_level level;
	char text[QD_ALERT_TEXT_BYTES]; /* a sentence that names the queue */
	int reason;                     /* why it could not be measured, or 0 */
	bool has_limit;

	uint64_t depth;
	uint64_t max_depth;
	uint64_t warning_depth; /* 0: none */
	uint64_t critical_depth;
	int64_t oldest_ms; /* ages; 0 if nothing is ready */
	int64_t stalled_ms;

	char incident[QD_ALERT_KEY_BYTES]; /* its key, while one is open */
	int64_t silenced_until_ms;
};

/* Adds a struct qd_finding for each queue.  A queue's failure is its finding. */
int qd_alert_run(struct qd_connection *connection, const struct qd_alert_options *options,
                 struct qd_buffer *findings, struct qd_error *error);

/* ---- Reports (report.c) ---- */

struct qd_alert_report {
	const struct qd_alert_options *options;
	const struct qd_finding *findings;
	size_t count;
	const struct qd_error *failure; /* of the whole run, or NULL */
	bool is_verbose;
};

/* "WARNING" */
const char *qd_alert_level_name(enum qd_alert_level level);
int qd_alert_exit_status(enum qd_alert_level level);

enum qd_alert_level qd_alert_overall_level(const struct qd_alert_report *report);
void qd_alert_write_nagios(const struct qd_alert_report *report, struct qd_buffer *out);
void qd_alert_write_json(const struct qd_alert_report *report, struct qd_buffer *out);

#endif
