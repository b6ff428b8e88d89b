/* recover.h - join the shared state if it can be trusted, and else make it anew. */
#ifndef QD_STORE_RECOVER_H
#define QD_STORE_RECOVER_H

#include "store/private.h"

/* Leaves store->state NULL if run/ cannot be trusted. */
int qd_state_join(struct qd_store *store, struct qd_error *error);

/* Only while no other connection exists.  It leaves the store joined. */
int qd_state_recover(struct qd_store *store, struct qd_error *error);

void qd_state_leave(struct qd_store *store);

/* Opens run/ as store->run, and first makes it if need be.  Negative, with errno, on failure. */
int qd_state_open_directory(struct qd_store *store);

#endif
