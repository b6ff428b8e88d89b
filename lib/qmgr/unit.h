/* unit.h - end units of work. */
#ifndef QD_QMGR_UNIT_H
#define QD_QMGR_UNIT_H

#include "qdeck.h"

/* Commits the work of a call that commits by itself, or backs it out if its outcome was not 0. */
int qd_end_autocommit(struct qd_queue *queue, int outcome, struct qd_error *error);

#endif
