/* identity.c - the file that makes a directory a store, and the limits that follow from it. */
#include "store/identity.h"

#include "store/checksum.h"
#include "store/journal.h"

#include <stdio.h>
#include <stdlib.h>

#define MAGIC "QDECKMGR"

#define JOURNAL_BYTES_DEFAULT (8 * QD_MIB)
#define JOURNAL_BYTES_MIN (64 * QD_KIB)
#define JOURNAL_BYTES_MAX (1024 * QD_MIB)
#define RESERVE_BYTES_DEFAULT (4 * QD_MIB)
#define FRAME_BYTES_MAX (64 * QD_KIB)

#define PATIENCE_SECONDS_DEFAULT 60
#define PATIENCE_SECONDS_MAX 1000000

enum identity_offset {
	IDENTITY_VERSION = 8,
	IDENTITY_COMPATIBLE = 12,
	IDENTITY_INCOMPATIBLE = 16,
	IDENTITY_CHECKSUM_KIND = 20,
	IDENTITY_ID = 24,
	IDENTITY_JOURNAL_BYTES = 32,
	IDENTITY_RESERVE_BYTES = 40,
	IDENTITY_NAME = 48,
	IDENTITY_CHECKSUM = 252,
};

static bool set_limits(struct qd_limits *limits, uint64_t journal_bytes, uint64_t reserve_bytes)
{
	size_t bytes = (size_t)journal_bytes;

	*limits = (struct qd_limits){
		.ring_bytes = journal_bytes - QD_JOURNAL_RING_OFFSET,
		.reserve_bytes = reserve_bytes,
		.record_bytes = (bytes - QD_JOURNAL_RING_OFFSET) / 4,
		.frame_bytes = QD_MIN(bytes / 16, FRAME_BYTES_MAX),
		.inline_bytes = bytes / 64,
		.spill_bytes = bytes / 8,
		.turn_runs = bytes / 2048,
		.rotate_bytes = journal_bytes * 2,
	};
	return journal_bytes >= JOURNAL_BYTES_MIN && journal_bytes <= JOURNAL_BYTES_MAX &&
	       journal_bytes % (4 * QD_KIB) == 0 && reserve_bytes > 0;
}

int qd_identity_invent(struct qd_store *store, const struct qd_store_layout *layout,
                       struct qd_error *error)
{
	snprintf(store->name, sizeof(store->name), "%s", layout->name);
	if (!set_limits(&store->limits,
	                layout->journal_bytes != 0 ? layout->journal_bytes : JOURNAL_BYTES_DEFAULT,
	                layout->reserve_bytes != 0 ? layout->reserve_bytes : RESERVE_BYTES_DEFAULT))
		return qd_fail(error, QD_RC_USAGE,
		               "a journal is a multiple of 4 KiB, from 64 KiB to 1 GiB");
	if (qd_os_random(&store->id, sizeof(store->id)) < 0)
		return qd_fail_system(error, "cannot choose an id for %s", store->name);
	return 0;
}

static int write_at(const struct qd_store *store, int file, uint64_t offset)
{
	uint8_t bytes[QD_IDENTITY_BYTES] = MAGIC;

	qd_put_le32(bytes + IDENTITY_VERSION, QD_FORMAT_VERSION);
	qd_put_le32(bytes + IDENTITY_CHECKSUM_KIND, QD_CHECKSUM_CRC32C);
	qd_put_le64(bytes + IDENTITY_ID, store->id);
	qd_put_le64(bytes + IDENTITY_JOURNAL_BYTES,
	            QD_JOURNAL_RING_OFFSET + store->limits.ring_bytes);
	qd_put_le64(bytes + IDENTITY_RESERVE_BYTES, store->limits.reserve_bytes);
	memcpy(bytes + IDENTITY_NAME, store->name, strlen(store->name) + 1);
	qd_put_le32(bytes + IDENTITY_CHECKSUM, qd_checksum(0, bytes, IDENTITY_CHECKSUM));
	return qd_os_write(file, bytes, sizeof(bytes), offset);
}

int qd_identity_write_spare(const struct qd_store *store, struct qd_error *error)
{
	if (write_at(store, store->journal, QD_JOURNAL_IDENTITY_OFFSET) < 0)
		return qd_fail_system(error, "cannot write the journal of %s", store->name);
	return 0;
}

int qd_identity_write(const struct qd_store *store, struct qd_error *error)
{
	if (write_at(store, store->identity, 0) < 0 || qd_os_sync(store->identity) < 0)
		return qd_fail_system(error, "cannot write the identity of %s", store->name);
	return 0;
}

static int read_at(struct qd_store *store, int file, uint64_t offset, const char *path,
                   struct qd_error *error)
{
	uint8_t bytes[QD_IDENTITY_BYTES] = { 0 };
	bool is_sound;

	if (qd_os_read(file, bytes, sizeof(bytes), offset) < 0)
		return qd_fail_system(error, "cannot read %s/%s", path, QD_IDENTITY_FILE);
	is_sound =
		memcmp(bytes, MAGIC, strlen(MAGIC)) == 0 &&
		qd_get_le32(bytes + IDENTITY_CHECKSUM) == qd_checksum(0, bytes, IDENTITY_CHECKSUM);
	if (is_sound && (qd_get_le32(bytes + IDENTITY_VERSION) != QD_FORMAT_VERSION ||
	                 qd_get_le32(bytes + IDENTITY_INCOMPATIBLE) != 0 ||
	                 qd_get_le32(bytes + IDENTITY_CHECKSUM_KIND) != QD_CHECKSUM_CRC32C))
		return qd_fail(error, QD_RC_RESOURCE_PROBLEM,
		               "%s was written by a newer qdeck; upgrade this one", path);
	if (!is_sound || !set_limits(&store->limits, qd_get_le64(bytes + IDENTITY_JOURNAL_BYTES),
	                             qd_get_le64(bytes + IDENTITY_RESERVE_BYTES)))
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "%s/%s is damaged at offset 0; run qctl repair", path,
		               QD_IDENTITY_FILE);
	store->id = qd_get_le64(bytes + IDENTITY_ID);
	memcpy(store->name, bytes + IDENTITY_NAME, QD_NAME_MAX);
	return 0;
}

int qd_identity_read(struct qd_store *store, const char *path, struct qd_error *error)
{
	return read_at(store, store->identity, 0, path, error);
}

int qd_identity_read_spare(struct qd_store *store, const char *path, struct qd_error *error)
{
	return read_at(store, store->journal, QD_JOURNAL_IDENTITY_OFFSET, path, error);
}

int qd_refuse_network(int directory, const char *path, struct qd_error *error)
{
	const char *kind = qd_os_network_file_system(directory);

	if (!kind)
		return 0;
	return qd_fail(error, QD_RC_Q_MGR_NOT_AVAILABLE,
	               "%s is on %s, where hosts share neither memory nor locks; use a local disk",
	               path, kind);
}

int64_t qd_patience_ms(void)
{
	const char *text = getenv("QDECK_LOCK_WAIT");
	char *rest = NULL;
	long seconds = text ? strtol(text, &rest, 10) : 0;

	if (seconds <= 0 || seconds > PATIENCE_SECONDS_MAX ||
	    (*rest != '\0' && strcmp(rest, "s") != 0))
		seconds = PATIENCE_SECONDS_DEFAULT;
	return seconds * QD_MS_PER_SECOND;
}
