/* qdeck-operations.h - back up, restore and quiesce a queue manager, and ask about authority. */
#ifndef QDECK_OPERATIONS_H
#define QDECK_OPERATIONS_H

#include "qdeck.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* ---- Backups ---- */

/* Takes all of the bytes, or returns a reason code. */
typedef int qd_backup_writer(void *context, const void *data, size_t length,
                             struct qd_error *error);

/* Waits for at least one byte, or sets *length to 0 at the end. */
typedef int qd_backup_reader(void *context, void *data, size_t capacity, size_t *length,
                             struct qd_error *error);

struct qd_backup_summary {
	char qmgr[QD_NAME_MAX + 1];
	int64_t time_ms; /* the moment that the backup shows */
	uint64_t files;
	uint64_t bytes; /* before compression */
};

/* Writes the queue manager as it was at one moment.  Others go on working, however slow write is.
 */
int qd_backup(struct qd_connection *connection, qd_backup_writer *write, void *context,
              struct qd_backup_summary *summary, struct qd_error *error);

/*
 * Makes a new queue manager, whole or not at all.  QD_RC_BAD_DATA if the backup is damaged;
 * QD_RC_OBJECT_ALREADY_EXISTS if there is a queue manager there.
 */
int qd_restore(const char *qmgr, qd_backup_reader *read, void *context,
               struct qd_backup_summary *summary, struct qd_error *error);

/* ---- Quiescing ---- */

/*
 * From the one until the other, every wait and every put or get that would start a unit of work
 * fails with QD_RC_Q_MGR_QUIESCING.  Both are durable, and may be repeated.
 */
int qd_quiesce(struct qd_connection *connection, struct qd_error *error);
int qd_resume(struct qd_connection *connection, struct qd_error *error);

/* Fails with QD_RC_Q_MGR_QUIESCING if the queue manager is quiesced. */
int qd_check_running(struct qd_connection *connection, struct qd_error *error);

/* While it does, the connection's calls go on as if the queue manager were not quiesced. */
void qd_ignore_quiesce(struct qd_connection *connection, bool ignores);

/* ---- Authority ---- */

/*
 * Fails with QD_RC_NOT_AUTHORIZED unless the user (a name, a number, or NULL for the caller) may
 * put to the queue.  qmgr is as for qd_open_with.
 */
int qd_check_user_may_put(struct qd_connection *connection, const char *user, const char *queue,
                          const char *qmgr, struct qd_error *error);

/* Likewise, whoever asks, if it leads to a SYSTEM, an initiation or the dead-letter queue. */
int qd_check_not_own(struct qd_connection *connection, const char *queue, const char *qmgr,
                     struct qd_error *error);

/* Likewise for publishing on a topic string. */
int qd_check_user_may_publish(struct qd_connection *connection, const char *user, const char *topic,
                              struct qd_error *error);

/* Likewise unless the caller has a right on a channel: CTRL to run it, or CTRLX to reset it. */
int qd_check_may_control(struct qd_connection *connection, const char *channel, const char *right,
                         struct qd_error *error);

/* Likewise unless the caller may alter a local queue. */
int qd_check_may_alter(struct qd_connection *connection, const char *queue, struct qd_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
