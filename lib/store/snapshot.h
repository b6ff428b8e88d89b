/* snapshot.h - a store's files as they were at one moment, and a new store made from them. */
#ifndef QD_STORE_SNAPSHOT_H
#define QD_STORE_SNAPSHOT_H

#include "base/buffer.h"
#include "store/store.h"

#define QD_SNAPSHOT_PATH_BYTES 256
#define QD_SNAPSHOT_HEAD_BYTES 512

/* What makes a copy the same store. */
struct qd_origin {
	char name[QD_NAME_MAX + 1];
	uint64_t id;
	uint64_t journal_bytes;
	uint64_t reserve_bytes;
	uint32_t epoch;
};

/* Its bytes stay as they were, but for the first head_bytes, of which head has a copy. */
struct qd_snapshot_file {
	char path[QD_SNAPSHOT_PATH_BYTES]; /* within the store */
	int file;
	uint64_t length;
	size_t head_bytes;
	uint8_t head[QD_SNAPSHOT_HEAD_BYTES];
};

struct qd_snapshot {
	struct qd_origin origin;
	int64_t time_ms;
	struct qd_buffer files; /* of struct qd_snapshot_file */
};

/* Opens every log, live or kept.  Free it even after a failure. */
int qd_snapshot_take(struct qd_store *store, struct qd_snapshot *snapshot, struct qd_error *error);
void qd_snapshot_free(struct qd_snapshot *snapshot);

/* Adds an open file, whole.  From then on it is the snapshot's to close, even after a failure. */
int qd_snapshot_add(struct qd_snapshot *snapshot, const char *path, int file,
                    struct qd_error *error);

/* ---- Restoring ---- */

struct qd_restoration;

/* Calls qd_restoration_create for each file, and fills and syncs it. */
typedef int qd_restorer(void *context, struct qd_restoration *restoration, struct qd_error *error);

/*
 * As qd_store_create, with those files.  Besides logs there may be one file at the top of the
 * store, which is called extra.
 */
int qd_store_restore(const char *path, const struct qd_origin *origin, const char *extra,
                     qd_restorer *supply, void *context, struct qd_error *error);

/* QD_RC_BAD_DATA if a store has no such place for a file. */
int qd_restoration_create(struct qd_restoration *restoration, const char *path, int *file,
                          struct qd_error *error);

#endif
