/* append.h - the commit lock, and the one way in which frames reach the journal and the logs. */
#ifndef QD_STORE_APPEND_H
#define QD_STORE_APPEND_H

#include "store/journal.h"

/* Taking it finishes or takes back whatever its last holder died in. */
int qd_commit_lock(struct qd_store *store, struct qd_error *error);
void qd_commit_unlock(struct qd_store *store);

/* ---- Under the lock, with every queue caught up: start, add, finish, write. ---- */

void qd_append_start(struct qd_store *store);
void qd_append_add(struct qd_store *store, struct qd_store_queue *queue, uint64_t offset,
                   struct qd_bytes frames);

/* Changes nothing.  It may return QD_JOURNAL_FULL. */
int qd_append_finish(struct qd_store *store, bool is_awaited, struct qd_error *error);

/*
 * The commit point.  After a failure nothing has happened, unless it is QD_RC_CONNECTION_BROKEN.
 * After a success the indexes have caught up, or will when they are next used.
 */
int qd_append_write(struct qd_store *store, bool may_spend, struct qd_error *error);

/* Whether a whole record lies just past the journal's end. */
int qd_append_is_unfinished(struct qd_store *store, bool *is_unfinished, struct qd_error *error);

/* ---- Outside the lock ---- */

/* Notes past the journal's end what is durable, so that damage to the last record shows as such. */
void qd_append_witness(struct qd_store *store);

#endif
