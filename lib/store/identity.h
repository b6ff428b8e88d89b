/* identity.h - the file that makes a directory a store. */
#ifndef QD_STORE_IDENTITY_H
#define QD_STORE_IDENTITY_H

#include "store/private.h"

#define QD_IDENTITY_BYTES 256

/* Gives the store its name, a new id, and the limits that follow from the layout. */
int qd_identity_invent(struct qd_store *store, const struct qd_store_layout *layout,
                       struct qd_error *error);

/* Both through store->identity.  Reading sets the same three things. */
int qd_identity_write(const struct qd_store *store, struct qd_error *error);
int qd_identity_read(struct qd_store *store, const char *path, struct qd_error *error);

/* The same for the copy in the journal, which only a repair reads.  Writing it does not sync. */
int qd_identity_write_spare(const struct qd_store *store, struct qd_error *error);
int qd_identity_read_spare(struct qd_store *store, const char *path, struct qd_error *error);

int qd_refuse_network(int directory, const char *path, struct qd_error *error);

/* How long to wait for what is only ever held briefly. */
int64_t qd_patience_ms(void);

#endif
