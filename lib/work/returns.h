/*
 * returns.h - the messages that a run has sent back to the queue and not dealt with since.
 *
 * One that no retry delay hides would be offered again at once.  Where that would be futile it
 * rests: the run passes over it for a while.  All zeros is an empty list.
 */
#ifndef QD_WORK_RETURNS_H
#define QD_WORK_RETURNS_H

#include "work/work.h"

enum qd_return_kind {
	QD_RETURN_FAILED,
	QD_RETURN_POSTPONED,
	QD_RETURN_STUCK,
};

struct qd_returns {
	struct qd_buffer entries; /* in the order of their seqs */
	size_t resting;
	int64_t first_rest_ms;   /* 0: a second */
	int64_t longest_rest_ms; /* 0: a minute */
	int64_t rest_ms;         /* the length of the latest rest */
	int64_t rest_deadline;
};

int qd_returns_add(struct qd_returns *returns, uint64_t seq, enum qd_return_kind kind, bool rests,
                   struct qd_error *error);
void qd_returns_remove(struct qd_returns *returns, uint64_t seq);
bool qd_returns_is_resting(const struct qd_returns *returns, uint64_t seq);

/* Until the rest ends; QD_WAIT_FOREVER if nothing rests. */
int64_t qd_returns_rest_left_ms(const struct qd_returns *returns);
void qd_returns_restart_rest(struct qd_returns *returns);
void qd_returns_end_rest(struct qd_returns *returns);

/* Adds what is left to the totals, and frees the list. */
void qd_returns_close(struct qd_returns *returns, struct qd_work_totals *totals);

#endif
