/* checkpoint.h - move what the journal holds into the logs.  Redo is the same routine. */
#ifndef QD_STORE_CHECKPOINT_H
#define QD_STORE_CHECKPOINT_H

#include "store/private.h"

/* Needs the checkpoint lock. */
int qd_checkpoint_locked(struct qd_store *store, struct qd_error *error);

/* Checkpoints if the ring is half full and nobody else is at it.  A failure can wait. */
void qd_checkpoint_if_due(struct qd_store *store);

/* Checkpoints up to the journal's end, which is at end, and begins the next epoch there. */
int qd_checkpoint_recovered(struct qd_store *store, struct qd_journal_point end,
                            struct qd_error *error);

/* Sorts a list of struct qd_journal_entry, and makes each durable in its log. */
int qd_checkpoint_redo(struct qd_store *store, struct qd_buffer *list, struct qd_error *error);

/*
 * The journal may still have what a failed write-back took from a log.  If reason is damage, this
 * checkpoints, only once for each *has_redone, and says whether to try again.
 */
bool qd_checkpoint_may_heal(struct qd_store *store, int reason, bool *has_redone);

#endif
