/* cursor.h - the message under a handle's browse cursor, and the lock on it. */
#ifndef QD_QMGR_CURSOR_H
#define QD_QMGR_CURSOR_H

#include "store/store.h"

/* All zeros is ready for use. */
struct qd_under_cursor {
	uint64_t seq; /* of the message that was browsed last; 0: none */
	bool is_locked;
	struct qd_unit *lock; /* has the claim on it, and never commits */
};

/* Fetches it into the handle's batch, and passes the claim to the unit if there is one. */
int qd_cursor_fetch_locked(struct qd_queue *queue, struct qd_unit *unit, bool count_death,
                           struct qd_error *error);

/* After a get has failed: the locked message, if the unit has taken it, is locked again. */
void qd_cursor_take_back(struct qd_queue *queue, struct qd_unit *unit);

/* Leaves is_locked unset if somebody has taken the message since it was browsed. */
int qd_cursor_lock(struct qd_queue *queue, uint64_t seq, struct qd_error *error);

#endif
