/*
 * qdeck-triggers.h - the part of qdeck.h that serves a trigger monitor.
 *
 * A monitor gets MQTM messages from an initiation queue like any others.  Puts, closes and changes
 * of attributes make them.  Nothing runs when a reader dies or a delay ends, so a monitor also
 * calls qd_trigger_renew for each of its queues: when it starts, and then now and again.
 */
#ifndef QDECK_TRIGGERS_H
#define QDECK_TRIGGERS_H

#include "qdeck-objects.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

#define QD_DEFAULT_INITQ "SYSTEM.DEFAULT.INITIATION.QUEUE"

struct qd_queue;

/* What an MQTM holds.  Text ends with a NUL and has no padding. */
struct qd_trigger {
	char queue[QD_NAME_MAX + 1];
	char process[QD_NAME_MAX + 1];
	char data[64 + 1]; /* TRIGDATA */
	int32_t appl_type;
	char appl_id[256 + 1];
	char env_data[128 + 1];
	char user_data[128 + 1];
};

/* The values are MQ's MQTT_ constants. */
enum qd_trigger_type {
	QD_TRIGGER_NONE,
	QD_TRIGGER_FIRST,
	QD_TRIGGER_EVERY,
	QD_TRIGGER_DEPTH,
};

struct qd_trigger_status {
	struct qd_trigger trigger; /* as it would be made now */
	enum qd_trigger_type type; /* none while gets are inhibited */
	bool is_on;                /* TRIGGER */
	uint64_t enough;           /* TRIGDPTH, or 1 */
	uint64_t waiting;          /* ready messages of at least TRIGMPRI */
	uint64_t taken;            /* uncommitted gets */
	uint64_t dequeued;         /* ever */
	uint32_t input_handles;
	bool transmits; /* USAGE(XMITQ) */
};

/* Start from zeros, and end with qd_names_free. */
struct qd_triggered_queues {
	struct qd_names names;
	uint64_t version;
};

/*
 * For the reader of a transmission queue that has work left, though the queue may be empty: after
 * delay_ms a monitor finds enough messages waiting.  QD_WAIT_FOREVER takes that back.  It is part
 * of the unit of work, once.
 */
int qd_trigger_remind(struct qd_queue *queue, int64_t delay_ms, struct qd_error *error);

/* In all of these initq is open for input.  None is part of the connection's unit of work. */

/* Lists the queues that name it as their INITQ.  Costs nothing unless a definition has changed. */
int qd_trigger_queues(struct qd_queue *initq, struct qd_triggered_queues *queues,
                      struct qd_error *error);

/* The rest fail with QD_RC_UNKNOWN_OBJECT_NAME unless queue is one of those. */

int qd_trigger_inquire(struct qd_queue *initq, const char *queue, struct qd_trigger_status *status,
                       struct qd_error *error);

/*
 * Makes a trigger if the queue is due one and has none, waiting or got and not yet committed.  An
 * EVERY queue gets one for each message, until it has most.  If one is due and cannot be made, the
 * failure says why.
 */
int qd_trigger_renew(struct qd_queue *initq, const char *queue, size_t most,
                     struct qd_error *error);

/* Removes the queue's triggers that are waiting. */
int qd_trigger_withdraw(struct qd_queue *initq, const char *queue, struct qd_error *error);

/* Sets TRIGGER again on a DEPTH queue, and makes no trigger. */
int qd_trigger_rearm(struct qd_queue *initq, const char *queue, struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
