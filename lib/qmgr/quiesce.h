/* quiesce.h - refuse new work while the queue manager is quiesced. */
#ifndef QD_QMGR_QUIESCE_H
#define QD_QMGR_QUIESCE_H

#include "qdeck-operations.h"

/* As qd_check_running, but a unit of work that has begun may go on to its end. */
int qd_check_may_work(struct qd_connection *connection, struct qd_error *error);

#endif
