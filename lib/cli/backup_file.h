/* backup_file.h - write a backup to a file or to standard output, and restore from one. */
#ifndef QD_CLI_BACKUP_FILE_H
#define QD_CLI_BACKUP_FILE_H

#include "qdeck-operations.h"

/* In both, a path of "-" is the standard stream.  A file that exists is never replaced. */
int qd_cli_backup(struct qd_connection *connection, const char *path,
                  struct qd_backup_summary *summary, struct qd_error *error);
int qd_cli_restore(const char *qmgr, const char *path, struct qd_backup_summary *summary,
                   struct qd_error *error);

#endif
