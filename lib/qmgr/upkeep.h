/*
 * upkeep.h - the chores: discard what has expired, and give back disk space.
 *
 * None of these can fail.  A chore that goes wrong is left for whoever comes next, and qd_tidy
 * tells why.
 */
#ifndef QD_QMGR_UPKEEP_H
#define QD_QMGR_UPKEEP_H

#include "qdeck.h"

/* After a commit, or a get that found nothing.  QD_CONNECT_DEFER_TIDY puts off the rotation. */
void qd_upkeep_after_use(struct qd_queue *queue);

/* Does every chore that is due on a handle that has changed its queue.  Says whether any was. */
bool qd_upkeep_when_idle(struct qd_queue *queue);

/* The same for all of a connection's handles and record tables. */
bool qd_upkeep_before_sleep(struct qd_connection *connection);

/* Clears a full queue of what has expired or is in doubt, and says whether there was any. */
bool qd_upkeep_make_room(struct qd_queue *queue);

#endif
