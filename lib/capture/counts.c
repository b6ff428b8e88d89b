/* counts.c - a record's key is the binding's name, and its value the three counts as varints. */
#include "capture/counts.h"

#define COUNTS_TABLE "CAPTURE.COUNTS"
#define COUNTS_LOCK "qcapture counts"

static int read_record(struct qd_connection *connection, struct qd_record *record,
                       struct qd_counts *counts, struct qd_error *error)
{
	int rc = qd_record_read(connection, COUNTS_TABLE, record, error);
	struct qd_scanner scanner =
		qd_scanner_of(record->value.data, rc == 0 ? record->value.length : 0);

	counts->emitted = qd_scan_varint(&scanner);
	counts->failed = qd_scan_varint(&scanner);
	counts->backed_out = qd_scan_varint(&scanner);
	return rc;
}

int qd_counts_read(struct qd_connection *connection, const char *binding, struct qd_counts *counts,
                   struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(binding) };

	return read_record(connection, &record, counts, error);
}

int qd_counts_lock(struct qd_connection *connection, int64_t wait_ms, struct qd_error *error)
{
	return qd_lock(connection, COUNTS_LOCK, wait_ms, error);
}

void qd_counts_unlock(struct qd_connection *connection)
{
	qd_unlock(connection, COUNTS_LOCK);
}

int qd_counts_raise(struct qd_connection *connection, const char *binding,
                    const struct qd_counts *more, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(binding) };
	uint8_t value[3 * QD_VARINT_MAX];
	struct qd_counts counts;
	size_t length;
	/* This finds out about a unit in doubt, which has outlived its lock. */
	int rc = qd_record_lock(connection, COUNTS_TABLE, record.key, error);

	if (rc == 0)
		rc = read_record(connection, &record, &counts, error);
	if (rc != 0)
		return rc;
	qd_counts_add(&counts, more);
	length = qd_put_varint(value, counts.emitted);
	length += qd_put_varint(value + length, counts.failed);
	length += qd_put_varint(value + length, counts.backed_out);
	record.value = (struct qd_bytes){ value, length };
	return qd_record_write(connection, COUNTS_TABLE, &record, error);
}

int qd_counts_remove(struct qd_connection *connection, const char *binding, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(binding) };
	int rc = qd_record_read(connection, COUNTS_TABLE, &record, error);

	if (rc != 0 || record.version == 0)
		return rc;
	return qd_record_remove(connection, COUNTS_TABLE, &record, error);
}
