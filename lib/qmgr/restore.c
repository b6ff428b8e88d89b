/*
 * restore.c - read a backup, and make a queue manager of it.
 *
 * R1  No name or length is acted on before its checksum has been checked.
 * R2  The store is installed only after the last byte of the input has been read and found good.
 */
#include "base/name.h"
#include "base/os.h"
#include "format/gunzip.h"
#include "qmgr/backup.h"
#include "qmgr/database.h"
#include "store/checksum.h"

#include <errno.h>

#define GZIP_MAGIC "\x1f\x8b"

struct intake {
	struct qd_gunzip *gunzip;
	uint32_t checksum;
	uint64_t file_count;
	struct qd_backup_summary *summary;
	uint8_t chunk[QD_BACKUP_CHUNK_BYTES];
};

/* Reads until the bytes are full or the input ends.  *length says how far it came. */
static int read_fully(qd_backup_reader *read, void *context, uint8_t *bytes, size_t capacity,
                      size_t *length, struct qd_error *error)
{
	size_t count = 1;
	int rc = 0;

	for (*length = 0; rc == 0 && count > 0 && *length < capacity; *length += count)
		rc = read(context, bytes + *length, capacity - *length, &count, error);
	return rc;
}

static int take_unsummed(struct intake *intake, uint8_t *bytes, size_t length,
                         struct qd_error *error)
{
	size_t count;
	int rc = read_fully(qd_gunzip_read, intake->gunzip, bytes, length, &count, error);

	return rc == 0 && count < length ? qd_fail(error, QD_RC_BAD_DATA, "it ends too soon") : rc;
}

static int take(struct intake *intake, uint8_t *bytes, size_t length, struct qd_error *error)
{
	int rc = take_unsummed(intake, bytes, length, error);

	if (rc == 0)
		intake->checksum = qd_checksum(intake->checksum, bytes, length);
	return rc;
}

static int verify(struct intake *intake, const char *what, struct qd_error *error)
{
	uint8_t bytes[sizeof(intake->checksum)];
	int rc = take_unsummed(intake, bytes, sizeof(bytes), error);

	if (rc == 0 && qd_get_le32(bytes) != intake->checksum)
		return qd_fail(error, QD_RC_BAD_DATA, "the checksum of %s is wrong", what);
	return rc;
}

static int call_damaged(int rc, struct qd_error *error)
{
	if (rc == QD_RC_BAD_DATA)
		qd_error_prefix(error, "the backup is damaged: ");
	return rc;
}

static int fail_no_backup(struct qd_error *error)
{
	return qd_fail(error, QD_RC_BAD_DATA, "that is not a backup made by qctl backup");
}

static int take_header(struct intake *intake, struct qd_origin *origin, struct qd_error *error)
{
	const size_t magic_bytes = strlen(QD_BACKUP_MAGIC);
	uint8_t header[QD_BACKUP_HEADER_BYTES] = { 0 };
	size_t count;
	int rc = read_fully(qd_gunzip_read, intake->gunzip, header, sizeof(header), &count, error);

	if (rc == 0 && memcmp(header, QD_BACKUP_MAGIC, magic_bytes) != 0)
		return fail_no_backup(error);
	intake->checksum = qd_checksum(0, header, count);
	if (rc == 0)
		rc = verify(intake, "its header", error);
	if (rc != 0)
		return call_damaged(rc, error);
	if (qd_get_le32(header + QD_BACKUP_HEADER_VERSION) != QD_BACKUP_VERSION)
		return qd_fail(error, QD_RC_BAD_DATA, "the backup was made by a newer qdeck");
	*origin = (struct qd_origin){
		.epoch = qd_get_le32(header + QD_BACKUP_HEADER_EPOCH),
		.id = qd_get_le64(header + QD_BACKUP_HEADER_ID),
		.journal_bytes = qd_get_le64(header + QD_BACKUP_HEADER_JOURNAL_BYTES),
		.reserve_bytes = qd_get_le64(header + QD_BACKUP_HEADER_RESERVE_BYTES),
	};
	memcpy(origin->name, header + QD_BACKUP_HEADER_NAME, QD_NAME_MAX);
	intake->file_count = qd_get_le64(header + QD_BACKUP_HEADER_FILES);
	intake->summary->time_ms = (int64_t)qd_get_le64(header + QD_BACKUP_HEADER_TIME);
	qd_name_copy(intake->summary->qmgr, origin->name);
	return qd_name_is_valid(origin->name) ? 0 : fail_no_backup(error);
}

static int fail_to_write(const char *path, struct qd_error *error)
{
	int reason = errno == ENOSPC || errno == EDQUOT || errno == EFBIG
	                     ? QD_RC_STORAGE_MEDIUM_FULL
	                     : QD_RC_RESOURCE_PROBLEM;

	return qd_fail_errno(error, reason, "cannot write %s", path);
}

static int take_contents(struct intake *intake, int file, const char *path, uint64_t length,
                         struct qd_error *error)
{
	int rc = 0;

	for (uint64_t at = 0; rc == 0 && at < length; at += sizeof(intake->chunk)) {
		size_t count = (size_t)QD_MIN(length - at, sizeof(intake->chunk));

		rc = take(intake, intake->chunk, count, error);
		if (rc == 0 && qd_os_write(file, intake->chunk, count, at) < 0)
			rc = fail_to_write(path, error);
		qd_os_start_sync(file, at, count);
	}
	if (rc == 0)
		rc = verify(intake, path, error);
	return rc == 0 && qd_os_sync(file) < 0 ? fail_to_write(path, error) : rc;
}

static int take_file(struct intake *intake, struct qd_restoration *restoration,
                     struct qd_error *error)
{
	uint8_t label[QD_BACKUP_LABEL_BYTES];
	const char *path = (const char *)label + QD_BACKUP_LABEL_PATH;
	uint64_t length;
	int file;
	int rc = take(intake, label, sizeof(label), error);

	if (rc == 0)
		rc = verify(intake, "a file's label", error); /* R1 */
	if (rc != 0)
		return rc;
	label[sizeof(label) - 1] = '\0';
	length = qd_get_le64(label + QD_BACKUP_LABEL_LENGTH);
	rc = qd_restoration_create(restoration, path, &file, error);
	if (rc == 0)
		rc = take_contents(intake, file, path, length, error);
	qd_os_close(file);
	intake->summary->files++;
	intake->summary->bytes += length;
	return rc;
}

static int take_files(void *context, struct qd_restoration *restoration, struct qd_error *error)
{
	struct intake *intake = context;
	size_t surplus = 0;
	int rc = 0;

	for (uint64_t i = 0; rc == 0 && i < intake->file_count; i++)
		rc = take_file(intake, restoration, error);
	if (rc == 0) /* R2 */
		rc = qd_gunzip_read(intake->gunzip, intake->chunk, 1, &surplus, error);
	if (rc == 0 && surplus > 0)
		rc = qd_fail(error, QD_RC_BAD_DATA, "other data follows its last file");
	return call_damaged(rc, error);
}

static int open_gzip(struct intake *intake, qd_backup_reader *read, void *context,
                     struct qd_error *error)
{
	struct qd_bytes start = { .data = intake->chunk };
	int rc = read_fully(read, context, intake->chunk, strlen(GZIP_MAGIC), &start.length, error);

	if (rc == 0 && !qd_bytes_equal(start, qd_bytes_of(GZIP_MAGIC)))
		return fail_no_backup(error);
	return rc != 0 ? rc : qd_gunzip_open(start, read, context, &intake->gunzip, error);
}

int qd_restore(const char *qmgr, qd_backup_reader *read, void *context,
               struct qd_backup_summary *summary, struct qd_error *error)
{
	struct intake *intake = qd_os_allocate(sizeof(*intake));
	struct qd_location location;
	struct qd_origin origin;
	int rc;

	*summary = (struct qd_backup_summary){ 0 };
	if (!intake)
		return qd_fail_memory(error);
	intake->summary = summary;
	rc = qd_locate(qmgr, &location, error);
	if (rc == 0)
		rc = open_gzip(intake, read, context, error);
	if (rc == 0)
		rc = take_header(intake, &origin, error);
	if (rc == 0)
		rc = qd_store_restore(location.directory, &origin, QD_LEDGER_FILE, take_files,
		                      intake, error);
	qd_gunzip_close(intake->gunzip);
	qd_os_free(intake);
	return rc;
}
