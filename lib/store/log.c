/*
 * log.c - a log's header, and reading and writing the file.
 *
 * L1  A log gets its name only when it is whole and synced.
 * L2  The header's first block never changes.  The proof and the seal have checksums of their own.
 * Left to others: frames (frame.c), and what they mean (messages.c, operation.c).
 */
#include "store/log.h"

#include "store/archive.h"
#include "store/checksum.h"
#include "store/files.h"

#include <fcntl.h>
#include <stdio.h>

#define MAGIC "QDECKLOG"

enum header_offset {
	HEADER_VERSION = 8,
	HEADER_COMPATIBLE = 12,
	HEADER_INCOMPATIBLE = 16,
	HEADER_CHECKSUM_KIND = 20,
	HEADER_ID = 24,
	HEADER_GENERATION = 32,
	HEADER_FIRST_SEQ = 40,
	HEADER_CREATED = 48,
	HEADER_LAST_PUT = 56,
	HEADER_LAST_GET = 64,
	HEADER_QUEUE = 72,
	HEADER_PROOF = 256,
	HEADER_SEAL = 320,
};

enum seal_offset {
	SEAL_LAST_COMMIT = 0,
	SEAL_NEXT_SEQ = 8,
	SEAL_LOW_TIME = 16,
	SEAL_HIGH_TIME = 24,
	SEAL_REGRESS = 32,
};

/* Each block of the header ends with its checksum. */
#define IDENTITY_BYTES 256
#define PROOF_BYTES 12
#define SEAL_BYTES 44

static void close_block(uint8_t *block, size_t length)
{
	length -= sizeof(uint32_t);
	qd_put_le32(block + length, qd_checksum(0, block, length));
}

static bool block_is_sound(const uint8_t *block, size_t length)
{
	length -= sizeof(uint32_t);
	return qd_get_le32(block + length) == qd_checksum(0, block, length);
}

int qd_log_read(const struct qd_log *log, void *data, size_t length, uint64_t offset,
                struct qd_error *error)
{
	ssize_t count;

	if (log->archive)
		return qd_archive_read(log->archive, data, length, offset, error);
	count = qd_os_read(log->file, data, length, offset);
	if (count < 0)
		return qd_fail_system(error, "cannot read %s at offset %" PRIu64 " of its log",
		                      log->queue, offset);
	memset((uint8_t *)data + count, 0, length - (size_t)count);
	return 0;
}

int qd_log_write(struct qd_store *store, const struct qd_log *log, struct qd_bytes bytes,
                 uint64_t offset, bool may_spend, struct qd_error *error)
{
	if (qd_write_file(store, log->file, bytes, offset, may_spend) < 0)
		return qd_fail_system(error, "cannot write the log of %s", log->queue);
	return 0;
}

uint64_t qd_log_parse_proof(const uint8_t bytes[QD_LOG_HEADER_BYTES])
{
	const uint8_t *proof = bytes + HEADER_PROOF;

	return block_is_sound(proof, PROOF_BYTES) ? qd_get_le64(proof) : 0;
}

int qd_log_parse_header(const uint8_t bytes[QD_LOG_HEADER_BYTES], struct qd_log *log,
                        struct qd_log_header *header, struct qd_error *error)
{
	const uint8_t *seal = bytes + HEADER_SEAL;

	if (memcmp(bytes, MAGIC, strlen(MAGIC)) != 0 || !block_is_sound(bytes, IDENTITY_BYTES) ||
	    memcmp(bytes + HEADER_QUEUE, log->queue, strlen(log->queue) + 1) != 0)
		return qd_log_damaged(log, 0, error);
	if (qd_get_le32(bytes + HEADER_VERSION) != QD_FORMAT_VERSION ||
	    qd_get_le32(bytes + HEADER_INCOMPATIBLE) != 0 ||
	    qd_get_le32(bytes + HEADER_CHECKSUM_KIND) != QD_CHECKSUM_CRC32C)
		return qd_fail(error, QD_RC_RESOURCE_PROBLEM,
		               "the log of %s was written by a newer qdeck; upgrade this one",
		               log->queue);
	log->id = qd_get_le64(bytes + HEADER_ID);
	log->generation = qd_get_le64(bytes + HEADER_GENERATION);
	*header = (struct qd_log_header){
		.first_seq = qd_get_le64(bytes + HEADER_FIRST_SEQ),
		.created_ns = (int64_t)qd_get_le64(bytes + HEADER_CREATED),
		.last_put_ms = (int64_t)qd_get_le64(bytes + HEADER_LAST_PUT),
		.last_get_ms = (int64_t)qd_get_le64(bytes + HEADER_LAST_GET),
		.is_sealed = block_is_sound(seal, SEAL_BYTES),
		.seal.last_commit = qd_get_le64(seal + SEAL_LAST_COMMIT),
		.seal.next_seq = qd_get_le64(seal + SEAL_NEXT_SEQ),
		.seal.low_time_ns = (int64_t)qd_get_le64(seal + SEAL_LOW_TIME),
		.seal.high_time_ns = (int64_t)qd_get_le64(seal + SEAL_HIGH_TIME),
		.seal.regress_ns = (int64_t)qd_get_le64(seal + SEAL_REGRESS),
	};
	header->proven = qd_log_parse_proof(bytes);
	return 0;
}

int qd_log_open(struct qd_store *store, const char *queue, struct qd_log *log,
                struct qd_log_header *header, struct qd_error *error)
{
	uint8_t bytes[QD_LOG_HEADER_BYTES];
	int reason;

	*log = (struct qd_log){ 0 };
	snprintf(log->queue, sizeof(log->queue), "%s", queue);
	log->file = qd_os_open(store->queues, qd_file_name_of(queue, QD_LOG_SUFFIX).text, O_RDWR);
	if (log->file < 0 && errno == ENOENT)
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "%s has no log", queue);
	if (log->file < 0)
		return qd_fail_system(error, "cannot open the log of %s", queue);
	reason = qd_log_read(log, bytes, sizeof(bytes), 0, error);
	if (reason == 0)
		reason = qd_log_parse_header(bytes, log, header, error);
	if (reason != 0) {
		qd_os_close(log->file);
		log->file = -1;
	}
	return reason;
}

static int sync_log(const struct qd_log *log, struct qd_error *error)
{
	if (qd_os_sync(log->file) < 0)
		return qd_fail_system(error, "cannot sync the log of %s", log->queue);
	return 0;
}

static int write_durably(struct qd_store *store, const struct qd_log *log, struct qd_bytes bytes,
                         uint64_t offset, bool may_spend, struct qd_error *error)
{
	int reason = qd_log_write(store, log, bytes, offset, may_spend, error);

	return reason != 0 ? reason : sync_log(log, error);
}

static int write_header(struct qd_store *store, const struct qd_log *log,
                        const struct qd_log_header *header, bool may_spend, struct qd_error *error)
{
	uint8_t bytes[QD_LOG_HEADER_BYTES] = MAGIC;

	qd_put_le32(bytes + HEADER_VERSION, QD_FORMAT_VERSION);
	qd_put_le32(bytes + HEADER_CHECKSUM_KIND, QD_CHECKSUM_CRC32C);
	qd_put_le64(bytes + HEADER_ID, log->id);
	qd_put_le64(bytes + HEADER_GENERATION, log->generation);
	qd_put_le64(bytes + HEADER_FIRST_SEQ, header->first_seq);
	qd_put_le64(bytes + HEADER_CREATED, (uint64_t)header->created_ns);
	qd_put_le64(bytes + HEADER_LAST_PUT, (uint64_t)header->last_put_ms);
	qd_put_le64(bytes + HEADER_LAST_GET, (uint64_t)header->last_get_ms);
	memcpy(bytes + HEADER_QUEUE, log->queue, strlen(log->queue) + 1);
	close_block(bytes, IDENTITY_BYTES);
	qd_put_le64(bytes + HEADER_PROOF, header->proven);
	close_block(bytes + HEADER_PROOF, PROOF_BYTES);
	return qd_log_write(store, log, (struct qd_bytes){ bytes, sizeof(bytes) }, 0, may_spend,
	                    error);
}

int qd_log_complete(struct qd_store *store, const struct qd_log *log,
                    const struct qd_log_header *header, bool may_spend, struct qd_error *error)
{
	int reason = write_header(store, log, header, may_spend, error);

	return reason != 0 ? reason : sync_log(log, error);
}

int qd_log_prove(struct qd_store *store, const struct qd_log *log, uint64_t length,
                 struct qd_error *error)
{
	uint8_t bytes[PROOF_BYTES];

	qd_put_le64(bytes, length);
	close_block(bytes, sizeof(bytes));
	return write_durably(store, log, (struct qd_bytes){ bytes, sizeof(bytes) }, HEADER_PROOF,
	                     true, error);
}

int qd_log_seal(struct qd_store *store, const struct qd_log *log, const struct qd_seal *seal,
                struct qd_error *error)
{
	uint8_t bytes[SEAL_BYTES];

	qd_put_le64(bytes + SEAL_LAST_COMMIT, seal->last_commit);
	qd_put_le64(bytes + SEAL_NEXT_SEQ, seal->next_seq);
	qd_put_le64(bytes + SEAL_LOW_TIME, (uint64_t)seal->low_time_ns);
	qd_put_le64(bytes + SEAL_HIGH_TIME, (uint64_t)seal->high_time_ns);
	qd_put_le64(bytes + SEAL_REGRESS, (uint64_t)seal->regress_ns);
	close_block(bytes, sizeof(bytes));
	return write_durably(store, log, (struct qd_bytes){ bytes, sizeof(bytes) }, HEADER_SEAL,
	                     true, error);
}

void qd_log_discard(struct qd_store *store, struct qd_log *log)
{
	qd_os_close(log->file);
	(void)qd_remove_file(store->queues, qd_file_name_of(log->queue, QD_NEXT_SUFFIX).text);
}

int qd_log_draft(struct qd_store *store, const char *queue, struct qd_log *log,
                 struct qd_error *error)
{
	struct qd_file_name next = qd_file_name_of(queue, QD_NEXT_SUFFIX);
	struct qd_log_header header = {
		.first_seq = 1,
		.created_ns = qd_os_wall_ns(),
		.proven = QD_LOG_HEADER_BYTES,
	};
	int reason;

	*log = (struct qd_log){ .generation = 1 };
	snprintf(log->queue, sizeof(log->queue), "%s", queue);
	log->file = qd_create_file(store, store->queues, next.text, false);
	if (log->file < 0 || qd_os_random(&log->id, sizeof(log->id)) < 0)
		reason = qd_fail_system(error, "cannot create a log for %s", queue);
	else
		reason = write_header(store, log, &header, false, error);
	if (reason != 0)
		qd_log_discard(store, log);
	return reason;
}

int qd_log_install(struct qd_store *store, struct qd_log *log, struct qd_error *error)
{
	int reason;

	if (qd_os_rename(store->queues, qd_file_name_of(log->queue, QD_NEXT_SUFFIX).text,
	                 qd_file_name_of(log->queue, QD_LOG_SUFFIX).text) == 0) {
		qd_os_close(log->file);
		return 0;
	}
	reason = qd_fail_system(error, "cannot install the log of %s", log->queue);
	qd_log_discard(store, log);
	return reason;
}

int qd_log_create(struct qd_store *store, const char *queue, struct qd_error *error)
{
	struct qd_log log;
	int reason = qd_log_draft(store, queue, &log, error);

	if (reason != 0)
		return reason;
	reason = sync_log(&log, error); /* L1 */
	if (reason == 0)
		return qd_log_install(store, &log, error);
	qd_log_discard(store, &log);
	return reason;
}
