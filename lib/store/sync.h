/* sync.h - group commit: one sync of the journal serves all who wait for it. */
#ifndef QD_STORE_SYNC_H
#define QD_STORE_SYNC_H

#include "store/journal.h"

/* Returns once the journal is durable up to position, syncing it if nobody else is. */
int qd_sync_await(struct qd_store *store, uint64_t position, struct qd_error *error);

/* Does again a sync that failed or whose process died, to learn whether the store is broken. */
void qd_sync_mend(struct qd_store *store);

/* Says that a record which is going to be awaited has been appended. */
void qd_sync_announce(struct qd_store *store);

/* Makes a new anchor durable.  Needs the checkpoint lock. */
int qd_sync_anchor(struct qd_store *store, const struct qd_anchor *anchor, struct qd_error *error);

/* Fails if the store can only go on after a recovery. */
int qd_check_unbroken(const struct qd_store *store, struct qd_error *error);

#endif
