/* in_doubt.h - settle the prepared units that dead processes have left. */
#ifndef QD_QMGR_IN_DOUBT_H
#define QD_QMGR_IN_DOUBT_H

#include "qdeck.h"

/* Nothing announces a death, so whoever waits behind a prepared unit looks this often. */
#define QD_IN_DOUBT_LOOK_MS 500

/* A chore: it costs nothing unless a prepared unit has work here.  Says whether any was settled. */
bool qd_in_doubt_settle(struct qd_queue *queue);

#endif
