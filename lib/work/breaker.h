/* breaker.h - a queue's circuit breaker, which all runs share through a record. */
#ifndef QD_WORK_BREAKER_H
#define QD_WORK_BREAKER_H

#include "base/error.h"

/* All zeros is a closed circuit with no failures. */
struct qd_breaker {
	uint64_t failures;      /* in a row */
	uint64_t failed_trials; /* since it opened */
	int64_t opened_ms;      /* at the last failure that left it open; 0: it is closed */
};

enum qd_breaker_event {
	QD_BREAKER_SUCCESS,
	QD_BREAKER_FAILURE,
	QD_BREAKER_FAILED_TRIAL,
};

int qd_breaker_read(struct qd_connection *connection, const char *queue, struct qd_breaker *breaker,
                    struct qd_error *error);

/* Until a trial is due; 0 if one is. */
int64_t qd_breaker_cooling_ms(const struct qd_breaker *breaker, int64_t cooldown_ms);

/* Commits what the event changes, so the unit of work must be empty.  Yields the new state. */
int qd_breaker_record(struct qd_connection *connection, const char *queue,
                      enum qd_breaker_event event, uint32_t threshold, struct qd_breaker *breaker,
                      struct qd_error *error);

/* One connection at a time may make a trial.  QD_RC_OBJECT_IN_USE if another is. */
int qd_breaker_begin_trial(struct qd_connection *connection, const char *queue,
                           struct qd_error *error);
void qd_breaker_end_trial(struct qd_connection *connection, const char *queue);

#endif
