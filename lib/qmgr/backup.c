/*
 * backup.c - write a snapshot of the store and of the ledger as one gzipped stream.
 *
 * B1  The ledger's write lock is held while the snapshot is taken and a reading of the ledger is
 *     begun.  So a unit is in both or in neither, or is prepared and the ledger's copy decides it.
 * B2  No lock that a committer needs is held while anything is copied.
 */
#include "qmgr/backup.h"

#include "base/name.h"
#include "base/os.h"
#include "format/gzip.h"
#include "qmgr/authority.h"
#include "qmgr/database.h"
#include "store/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define LEDGER_COPY_FILE ".ledger.copy"
#define LEDGER_COPY_LOCK QD_INTERNAL_PREFIX "LEDGER.COPY"

/* ---- The snapshot ---- */

/* SQLite needs a name to write to.  What a death leaves under it, the next backup removes. */
static int add_ledger(struct qd_database *ledger, int directory, struct qd_snapshot *snapshot,
                      struct qd_error *error)
{
	struct qd_store *store = ledger->connection->store;
	struct qd_buffer path = { 0 };
	int rc = qd_store_lock(store, LEDGER_COPY_LOCK, QD_WAIT_FOREVER, error);
	int file;

	if (rc != 0)
		return rc;
	qd_buffer_printf(&path, "%s/" LEDGER_COPY_FILE, qd_qmgr_directory(ledger->connection));
	(void)qd_os_unlink(directory, LEDGER_COPY_FILE);
	file = qd_os_create(directory, LEDGER_COPY_FILE);
	if (file < 0)
		rc = qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot copy the ledger");
	else
		rc = path.failed ? qd_fail_memory(error)
		                 : qd_sqlite_copy(ledger->handle, qd_buffer_text(&path), error);
	if (rc == 0)
		rc = qd_snapshot_add(snapshot, QD_LEDGER_FILE, file, error);
	else
		qd_os_close(file);
	(void)qd_os_unlink(directory, LEDGER_COPY_FILE);
	qd_store_unlock(store, LEDGER_COPY_LOCK);
	qd_buffer_free(&path);
	return rc;
}

/* B1 */
static int take_with_ledger(struct qd_connection *connection, int directory,
                            struct qd_snapshot *snapshot, struct qd_error *error)
{
	struct qd_database *reader = NULL;
	struct qd_database *holder = NULL;
	int rc = qd_database_open(connection, NULL, &reader, error);

	if (rc == 0)
		rc = qd_database_open(connection, NULL, &holder, error);
	if (rc == 0)
		rc = qd_database_begin(holder, error);
	if (rc == 0)
		rc = qd_sqlite_run(reader->handle, "BEGIN; SELECT 1 FROM qdeck_identity", error);
	if (rc == 0)
		rc = qd_snapshot_take(connection->store, snapshot, error);
	qd_database_close(holder); /* B2 */
	if (rc == 0)
		rc = add_ledger(reader, directory, snapshot, error);
	qd_database_close(reader);
	return rc;
}

static bool lacks_ledger(int directory)
{
	return faccessat(directory, QD_LEDGER_FILE, F_OK, 0) < 0 && errno == ENOENT;
}

static int take_snapshot(struct qd_connection *connection, struct qd_snapshot *snapshot,
                         struct qd_error *error)
{
	const char *path = qd_qmgr_directory(connection);
	int directory = qd_os_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
	int rc = 0;

	if (directory < 0)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot open %s", path);

	bool needs_ledger = !lacks_ledger(directory);

	if (!needs_ledger) {
		rc = qd_snapshot_take(connection->store, snapshot, error);
		needs_ledger = !lacks_ledger(directory); /* it may have been made meanwhile */
	}
	if (rc == 0 && needs_ledger) {
		qd_snapshot_free(snapshot);
		rc = take_with_ledger(connection, directory, snapshot, error);
	}
	qd_os_close(directory);
	return rc;
}

/* ---- The stream ---- */

struct stream {
	struct qd_gzip *gzip;
	uint32_t checksum;
	uint8_t *chunk;
};

static int emit(struct stream *stream, const void *data, size_t length, struct qd_error *error)
{
	stream->checksum = qd_checksum(stream->checksum, data, length);
	return qd_gzip_write(stream->gzip, (struct qd_bytes){ data, length }, error);
}

static int emit_checksum(struct stream *stream, struct qd_error *error)
{
	uint8_t bytes[sizeof(stream->checksum)];

	qd_put_le32(bytes, stream->checksum);
	return qd_gzip_write(stream->gzip, (struct qd_bytes){ bytes, sizeof(bytes) }, error);
}

static int emit_header(struct stream *stream, const struct qd_snapshot *snapshot, uint64_t files,
                       struct qd_error *error)
{
	const struct qd_origin *origin = &snapshot->origin;
	uint8_t header[QD_BACKUP_HEADER_BYTES] = QD_BACKUP_MAGIC;
	int rc;

	qd_put_le32(header + QD_BACKUP_HEADER_VERSION, QD_BACKUP_VERSION);
	qd_put_le32(header + QD_BACKUP_HEADER_EPOCH, origin->epoch);
	qd_put_le64(header + QD_BACKUP_HEADER_ID, origin->id);
	qd_put_le64(header + QD_BACKUP_HEADER_JOURNAL_BYTES, origin->journal_bytes);
	qd_put_le64(header + QD_BACKUP_HEADER_RESERVE_BYTES, origin->reserve_bytes);
	qd_put_le64(header + QD_BACKUP_HEADER_TIME, (uint64_t)snapshot->time_ms);
	qd_put_le64(header + QD_BACKUP_HEADER_FILES, files);
	memcpy(header + QD_BACKUP_HEADER_NAME, origin->name, strlen(origin->name));
	rc = emit(stream, header, sizeof(header), error);
	return rc != 0 ? rc : emit_checksum(stream, error);
}

static int emit_file(struct stream *stream, const struct qd_snapshot_file *file,
                     struct qd_error *error)
{
	uint8_t label[QD_BACKUP_LABEL_BYTES];
	int rc;

	qd_put_le64(label + QD_BACKUP_LABEL_LENGTH, file->length);
	memcpy(label + QD_BACKUP_LABEL_PATH, file->path, sizeof(file->path));
	rc = emit(stream, label, sizeof(label), error);
	if (rc == 0)
		rc = emit_checksum(stream, error);
	if (rc == 0)
		rc = emit(stream, file->head, file->head_bytes, error);
	for (uint64_t at = file->head_bytes; rc == 0 && at < file->length;) {
		size_t length = (size_t)QD_MIN(file->length - at, QD_BACKUP_CHUNK_BYTES);
		ssize_t count = qd_os_read(file->file, stream->chunk, length, at);

		if (count < 0)
			return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot read %s",
			                     file->path);
		if ((size_t)count < length)
			return qd_fail(error, QD_RC_OBJECT_DAMAGED, "%s has been cut short",
			               file->path);
		rc = emit(stream, stream->chunk, length, error);
		at += length;
	}
	return rc != 0 ? rc : emit_checksum(stream, error);
}

static int emit_all(struct stream *stream, const struct qd_snapshot *snapshot,
                    struct qd_backup_summary *summary, struct qd_error *error)
{
	struct qd_snapshot_file *files = QD_ITEMS(&snapshot->files, struct qd_snapshot_file);
	size_t count = QD_ITEM_COUNT(&snapshot->files, struct qd_snapshot_file);
	int rc = emit_header(stream, snapshot, count, error);

	qd_name_copy(summary->qmgr, snapshot->origin.name);
	summary->time_ms = snapshot->time_ms;
	for (size_t i = 0; rc == 0 && i < count; i++) {
		rc = emit_file(stream, &files[i], error);
		summary->files++;
		summary->bytes += files[i].length;
		/* If it has been rotated meanwhile, its space comes back now. */
		qd_os_close(files[i].file);
		files[i].file = -1;
	}
	return rc != 0 ? rc : qd_gzip_finish(stream->gzip, error);
}

int qd_backup(struct qd_connection *connection, qd_backup_writer *write, void *context,
              struct qd_backup_summary *summary, struct qd_error *error)
{
	struct stream stream = { .chunk = qd_os_allocate(QD_BACKUP_CHUNK_BYTES) };
	struct qd_snapshot snapshot = { 0 };
	int rc = stream.chunk ? qd_authorize_control(connection, "SYSTEM", error)
	                      : qd_fail_memory(error);

	*summary = (struct qd_backup_summary){ 0 };
	if (rc == 0)
		rc = qd_gzip_open(write, context, &stream.gzip, error);
	if (rc == 0)
		rc = take_snapshot(connection, &snapshot, error);
	if (rc == 0)
		rc = emit_all(&stream, &snapshot, summary, error);
	qd_snapshot_free(&snapshot);
	qd_gzip_close(stream.gzip);
	qd_os_free(stream.chunk);
	return rc;
}
