/* affinity.h - remember which member each unfinished group of a cluster queue has gone to. */
#ifndef QD_QMGR_AFFINITY_H
#define QD_QMGR_AFFINITY_H

#include "qmgr/put.h"

/* Set the first two; the rest starts as zeros. */
struct qd_affinities {
	struct qd_connection *connection;
	char queue[QD_NAME_MAX + 1];

	struct qd_buffer recent; /* those that this handle has put to, committed or not */
	struct qd_queue *table;
	struct qd_store_batch *batch;
};

/* qmgr is left empty if the group is not known. */
int qd_affinity_find(struct qd_affinities *affinities, const struct qd_id *group,
                     char qmgr[QD_NAME_MAX + 1], struct qd_error *error);

/* For messages of the group that have been put in the unit.  is_new: qd_affinity_find did not say
 * so. */
int qd_affinity_keep(struct qd_affinities *affinities, struct qd_unit *unit,
                     const struct qd_id *group, const char *qmgr, bool is_new,
                     struct qd_error *error);

void qd_affinities_free(struct qd_affinities *affinities);

#endif
