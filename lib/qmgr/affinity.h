/* affinity.h - remember which member each unfinished group of a cluster queue has gone to. */
#ifndef QD_QMGR_AFFINITY_H
#define QD_QMGR_AFFINITY_H

#include "qmgr/put.h"

/* Set the first two; the rest starts as zeros. */
struct qd_affinities {
	struct qd_connection *connection;
	char queue[QD_NAME_MAX + 1];

	struct qd_queue *table;
	struct qd_store_batch *batch;
};

/* Where a group goes. */
struct qd_affinity {
	struct qd_id group;
	char qmgr[QD_NAME_MAX + 1]; /* empty: the group is not known */
	bool awaits_first;          /* only later messages of it have been put */
};

/* Fills in the rest, given the group. */
int qd_affinity_find(struct qd_affinities *affinities, struct qd_affinity *affinity,
                     struct qd_error *error);

/* For messages that have been put in the unit.  is_news: qd_affinity_find would not say so. */
int qd_affinity_keep(struct qd_affinities *affinities, struct qd_unit *unit,
                     const struct qd_affinity *affinity, bool is_news, struct qd_error *error);

void qd_affinities_free(struct qd_affinities *affinities);

#endif
