/* watch.h - raise performance events: depth high, low and full, and the service interval. */
#ifndef QD_QMGR_WATCH_H
#define QD_QMGR_WATCH_H

#include "qmgr/connection.h"

struct qd_entry;

struct qd_watch_rules qd_watch_rules_of(const struct qd_entry *queue);

/* Drops the statistics that a definition has kept since its last event. */
void qd_watch_reset(struct qd_entry *queue);

/* The unit will commit with the events that these cause.  Without PERFMEV they do nothing. */
void qd_watch_puts(struct qd_queue *queue, struct qd_unit *unit, size_t count);
void qd_watch_gets(struct qd_queue *queue, struct qd_unit *unit, const struct qd_batch *batch);

/* A put has found no room.  Its event is committed at once. */
void qd_watch_full(struct qd_queue *queue);

#endif
