/* unit.h - end units of work. */
#ifndef QD_QMGR_UNIT_H
#define QD_QMGR_UNIT_H

#include "qdeck.h"

/* Lets go of the handles that had work in the user's unit, once the store has ended it. */
void qd_end_work(struct qd_connection *connection, bool committed);

/* Commits the work of a call that commits by itself, or backs it out if its outcome was not 0. */
int qd_end_autocommit(struct qd_queue *queue, int outcome, struct qd_error *error);

#endif
