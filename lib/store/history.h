/*
 * history.h - the rotated logs that a queue keeps, as history/QUEUE/GENERATION-TIME.qlog[.gz].
 *
 * The time is that of the log's last commit, in milliseconds, so pruning opens no log.
 * A file of the live generation or later is left over from a rotation that was cut short.
 */
#ifndef QD_STORE_HISTORY_H
#define QD_STORE_HISTORY_H

#include "store/log.h"

struct qd_history_file {
	uint64_t generation;
	int64_t time_ms;
	char name[64];
};

#define QD_GZIP_SUFFIX ".gz"
#define QD_HISTORY_PATH_BYTES 256

/*
 * Writes, for errors, the path within the store of a generation's plain log with a suffix after it.
 * Returns the path's last part, which is the file's name.
 */
const char *qd_history_path(const char *queue, const struct qd_history_file *file,
                            const char *suffix, char path[QD_HISTORY_PATH_BYTES]);

/* Opens the queue's directory; *directory is -1 if it has none. */
int qd_history_open(struct qd_store *store, const char *queue, int *directory,
                    struct qd_error *error);

/* Adds a struct qd_history_file for each log in it, oldest first. */
int qd_history_list(int directory, const char *queue, struct qd_buffer *files,
                    struct qd_error *error);

/* ---- For the queue's keeper ---- */

/* Seals the live log and links it into the history durably, if the policy would keep it. */
int qd_history_offer(struct qd_store *store, const struct qd_log *log, uint64_t log_bytes,
                     const struct qd_seal *seal, const struct qd_history_policy *policy,
                     struct qd_error *error);

int qd_history_prune(struct qd_store *store, const struct qd_log *live,
                     const struct qd_history_policy *policy, struct qd_error *error);

/* Removes all of it, durably. */
int qd_history_remove(struct qd_store *store, const char *queue, struct qd_error *error);

#endif
