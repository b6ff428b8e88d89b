/* compress.h - gzip the logs in a queue's history. */
#ifndef QD_STORE_COMPRESS_H
#define QD_STORE_COMPRESS_H

#include "store/log.h"

/*
 * For the queue's keeper.  Compresses each plain log before generation end.  A log
 * that cannot be compressed, for want of room or of zlib, stays as it is and is no failure.
 */
int qd_history_compress(struct qd_store *store, const struct qd_log *live, uint64_t end,
                        struct qd_error *error);

#endif
