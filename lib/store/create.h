/* create.h - the steps of making a store that restoring one shares. */
#ifndef QD_STORE_CREATE_H
#define QD_STORE_CREATE_H

#include "store/private.h"

/* Makes the directory if need be, opens it and locks it.  Close it even after a failure. */
int qd_site_open(const char *path, int *directory, struct qd_error *error);

/* Fails as qd_store_create would, unless the directory is empty. */
int qd_site_check_vacant(int directory, const char *path, struct qd_error *error);

/* Makes the files of a store that has its name, id and limits, in its empty directory. */
int qd_site_fill(struct qd_store *store, const char *path, const struct qd_store_layout *layout,
                 uint32_t epoch, struct qd_error *error);

#endif
