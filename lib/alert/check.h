/* check.h - the steps of checking one queue, for the files of lib/alert alone. */
#ifndef QD_ALERT_CHECK_H
#define QD_ALERT_CHECK_H

#include "alert/alert.h"

struct qd_check {
	struct qd_connection *connection;
	const struct qd_alert_options *options;
	struct qd_finding *finding;
};

/* ---- measure.c ---- */

#define QD_ALERT_UNLIMITED_DEPTH 999999999 /* the default MAXDEPTH */

/* Fills in the finding from the queue as it is now. */
void qd_check_measure(const struct qd_check *check);

/* Makes the finding UNKNOWN for this cause. */
void qd_finding_fail(struct qd_finding *finding, const struct qd_error *error);

void qd_finding_append(struct qd_finding *finding, const char *format, ...) QD_PRINTF(2, 3);

/* The lowest depth that reaches the limit; 0 if that is not given. */
uint64_t qd_depth_limit_count(struct qd_depth_limit limit, uint64_t max_depth);

/* Holds the finding's depth, and the ages that follow from these times, against the limits. */
void qd_finding_judge_backlog(struct qd_finding *finding, const struct qd_alert_options *options,
                              int64_t oldest_ms, int64_t last_taken_ms);

/* ---- channel.c ---- */

/* Adds the name that a finding would have, with a NUL, of each channel. */
int qd_alert_list_channels(struct qd_connection *connection, struct qd_buffer *names,
                           struct qd_error *error);

int qd_check_channel(const struct qd_check *check, const char *name, struct qd_error *error);

/* ---- hook.c ---- */

struct qd_notice {
	enum qd_alert_event event;
	const char *incident;
	int64_t since_ms;
	enum qd_alert_level level;
	const char *text;
};

/* Succeeds if the event has no hook, or if that exits 0 in time. */
int qd_check_notify(const struct qd_check *check, const struct qd_notice *notice,
                    struct qd_error *error);

/* ---- incident.c ---- */

/* Moves the queue's incident on by the measured finding, and amends that.  Needs the lock. */
int qd_check_follow_incident(const struct qd_check *check, struct qd_error *error);

/* ---- state.c ---- */

/* Records hold these. */
enum qd_phase {
	QD_PHASE_CALM,
	QD_PHASE_PENDING,  /* past a limit, but not for long enough, or in a silence */
	QD_PHASE_RAISING,  /* the raise is owed */
	QD_PHASE_OPEN,     /* the raise has been delivered */
	QD_PHASE_CLEARING, /* the clear is owed */
};

struct qd_incident {
	enum qd_phase phase;
	enum qd_alert_level level; /* the gravest that the hooks have been, or are being, told */
	int64_t since_ms;          /* when a limit was first seen to be reached */
	int64_t notified_ms;
	char text[QD_ALERT_TEXT_BYTES]; /* for the hook that is owed */
};

/* Keeps other runs of the check away from the queue's incident. */
int qd_check_lock(const struct qd_check *check, struct qd_error *error);
void qd_check_unlock(const struct qd_check *check);

int qd_incident_load(const struct qd_check *check, struct qd_incident *incident,
                     struct qd_error *error);

/* Durable when it returns.  A calm one has no record. */
int qd_incident_save(const struct qd_check *check, const struct qd_incident *incident,
                     struct qd_error *error);

/* Adds the name, with a NUL, of each queue for which this check has a record. */
int qd_incident_list(const struct qd_check *check, struct qd_buffer *names, struct qd_error *error);

/* A silence belongs to the queue, and so holds for every check of it. */
int qd_silence_load(const struct qd_check *check, struct qd_error *error);
int qd_silence_save(const struct qd_check *check, struct qd_error *error);

#endif
