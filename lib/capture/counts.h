/* counts.h - how many events each binding has had, kept in records that commit with the events. */
#ifndef QD_CAPTURE_COUNTS_H
#define QD_CAPTURE_COUNTS_H

#include "capture/binding.h"

#define QD_COUNTS_PATIENCE_MS 10000 /* for the lock, when there is nothing else to do */

/* Each event that was captured is one of these. */
struct qd_counts {
	uint64_t emitted;
	uint64_t failed;
	uint64_t backed_out;
};

static inline uint64_t qd_counts_captured(const struct qd_counts *counts)
{
	return counts->emitted + counts->failed + counts->backed_out;
}

static inline void qd_counts_add(struct qd_counts *sum, const struct qd_counts *more)
{
	sum->emitted += more->emitted;
	sum->failed += more->failed;
	sum->backed_out += more->backed_out;
}

int qd_counts_read(struct qd_connection *connection, const char *binding, struct qd_counts *counts,
                   struct qd_error *error);

/* To change counts, lock them, commit, and unlock: then no commit of events fails for their sake.
 */
int qd_counts_lock(struct qd_connection *connection, int64_t wait_ms, struct qd_error *error);
void qd_counts_unlock(struct qd_connection *connection);

/* These two are part of the unit of work. */
int qd_counts_raise(struct qd_connection *connection, const char *binding,
                    const struct qd_counts *more, struct qd_error *error);
int qd_counts_remove(struct qd_connection *connection, const char *binding, struct qd_error *error);

#endif
