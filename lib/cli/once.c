/*
 * once.c - make a load safe to repeat.
 *
 * O1  The load's record commits with its messages, so it counts exactly those that were put.
 * O2  Only the holder of the load's lock reads or writes the record.
 * O3  The checksum is over records, not over a file, so compression and line ends do not count.
 *
 * The record's value is a state byte, then the count (8 bytes), the sum of the lengths (8) and the
 * CRC-32 (4) of each record's length (4) and bytes; all little-endian.
 */
#include "cli/once.h"

#include "base/zlib.h"

#include <inttypes.h>

#define TABLE "LOADS"

enum state {
	STATE_STARTED = 1,
	STATE_FINISHED = 2,
};

static int read_record(const struct qd_once *once, struct qd_record *record, struct qd_error *error)
{
	record->key = qd_buffer_bytes(&once->key);
	return qd_record_read(once->destination->connection, TABLE, record, error);
}

static int recall(struct qd_once *once, struct qd_error *error)
{
	struct qd_scanner scanner;
	struct qd_record record;
	int rc = read_record(once, &record, error);
	uint8_t state;

	if (rc != 0 || record.version == 0)
		return rc;
	scanner = qd_scanner_of(record.value.data, record.value.length);
	state = qd_scan_byte(&scanner);
	once->earlier.count = qd_scan_le64(&scanner);
	once->earlier.bytes = qd_scan_le64(&scanner);
	once->earlier.checksum = qd_scan_le32(&scanner);
	once->was_finished = state == STATE_FINISHED;
	if (scanner.failed || (state != STATE_STARTED && state != STATE_FINISHED))
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the record of the load '%.100s' cannot be understood", once->name);
	return 0;
}

int qd_once_open(struct qd_once *once, const struct qd_destination *destination, const char *name,
                 struct qd_error *error)
{
	int rc = qd_zlib_load("--once", error);
	const char *lock;

	*once = (struct qd_once){ .destination = destination, .name = name };
	/* The length keeps the two names apart, whatever characters they hold. */
	qd_buffer_printf(&once->key, "load %s %zu %s %s", destination->kind,
	                 strlen(destination->name), destination->name, name);
	lock = qd_buffer_text(&once->key);
	if (rc == 0 && once->key.failed)
		rc = qd_fail_memory(error);
	if (rc == 0)
		rc = qd_lock(destination->connection, lock, QD_WAIT_FOREVER, error);
	return rc != 0 ? rc : recall(once, error);
}

void qd_once_close(struct qd_once *once)
{
	if (once->key.length > 0)
		qd_unlock(once->destination->connection, qd_buffer_text(&once->key));
	qd_buffer_free(&once->key);
}

void qd_once_see(struct qd_once *once, const struct qd_bytes *records, size_t count)
{
	uLong checksum = once->seen.checksum;

	for (size_t i = 0; i < count; i++) {
		uint8_t length[sizeof(uint32_t)];

		qd_put_le32(length, (uint32_t)records[i].length);
		checksum = qd_zlib.crc32(checksum, length, sizeof(length));
		if (records[i].length > 0)
			checksum =
				qd_zlib.crc32(checksum, records[i].data, (uInt)records[i].length);
		once->seen.bytes += records[i].length;
	}
	once->seen.count += count;
	once->seen.checksum = (uint32_t)checksum;
}

static int refuse(const struct qd_once *once, struct qd_error *error)
{
	return qd_fail(error, QD_RC_BAD_DATA,
	               "the load '%.100s' was %s with other content (%" PRIu64 " message%s); %s",
	               once->name, once->was_finished ? "finished" : "begun", once->earlier.count,
	               qd_plural(once->earlier.count),
	               once->was_finished ? "give this one another name"
	                                  : "resume it with the same input, or use another name");
}

int qd_once_skip(struct qd_once *once, const struct qd_bytes *records, size_t count,
                 size_t *skipped, struct qd_error *error)
{
	const struct qd_load_summary *earlier = &once->earlier;
	const struct qd_load_summary *seen = &once->seen;

	*skipped = (size_t)QD_MIN(count, earlier->count - QD_MIN(seen->count, earlier->count));
	qd_once_see(once, records, *skipped);
	if (seen->count == earlier->count &&
	    (seen->bytes != earlier->bytes || seen->checksum != earlier->checksum))
		return refuse(once, error);
	return once->was_finished && *skipped < count ? refuse(once, error) : 0;
}

int qd_once_check_end(const struct qd_once *once, struct qd_error *error)
{
	return once->seen.count < once->earlier.count ? refuse(once, error) : 0;
}

int qd_once_save(struct qd_once *once, bool is_finished, struct qd_error *error)
{
	struct qd_buffer value = { 0 };
	struct qd_record record;
	int rc;

	if (once->was_finished)
		return 0;
	qd_buffer_add_byte(&value, is_finished ? STATE_FINISHED : STATE_STARTED);
	qd_buffer_add_le64(&value, once->seen.count);
	qd_buffer_add_le64(&value, once->seen.bytes);
	qd_buffer_add_le32(&value, once->seen.checksum);
	/* Each commit gives the record a new version, which the next must name. */
	rc = value.failed ? qd_fail_memory(error) : read_record(once, &record, error);
	record.value = qd_buffer_bytes(&value);
	if (rc == 0)
		rc = qd_record_write(once->destination->connection, TABLE, &record, error);
	qd_buffer_free(&value);
	return rc;
}
