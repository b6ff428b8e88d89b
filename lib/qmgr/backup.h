/* backup.h - the format of a backup, within its gzip; qdeck-store(5) describes the bytes. */
#ifndef QD_QMGR_BACKUP_H
#define QD_QMGR_BACKUP_H

#include "qdeck-operations.h"
#include "store/snapshot.h"

#define QD_BACKUP_MAGIC "QDECKBAK"
#define QD_BACKUP_VERSION 1
#define QD_BACKUP_CHUNK_BYTES (256 * QD_KIB)

/* The header, each file's label and each file are followed by a checksum of all before it. */
enum qd_backup_offset {
	QD_BACKUP_HEADER_VERSION = 8,
	QD_BACKUP_HEADER_EPOCH = 12,
	QD_BACKUP_HEADER_ID = 16,
	QD_BACKUP_HEADER_JOURNAL_BYTES = 24,
	QD_BACKUP_HEADER_RESERVE_BYTES = 32,
	QD_BACKUP_HEADER_TIME = 40,
	QD_BACKUP_HEADER_FILES = 48,
	QD_BACKUP_HEADER_NAME = 56,
	QD_BACKUP_HEADER_BYTES = QD_BACKUP_HEADER_NAME + QD_NAME_MAX,

	QD_BACKUP_LABEL_LENGTH = 0,
	QD_BACKUP_LABEL_PATH = 8,
	QD_BACKUP_LABEL_BYTES = QD_BACKUP_LABEL_PATH + QD_SNAPSHOT_PATH_BYTES,
};

#endif
