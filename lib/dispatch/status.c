/*
 * status.c - keep the status of a dispatch queue in a record.
 *
 * The key is the queue's name.  The value is the numbers as varints, and then the cause, sized.  It
 * is written only when there is trouble or an end of it, so a healthy run writes nothing.
 */
#include "dispatch/status.h"

#include "base/buffer.h"

#include <stdio.h>

#define LOCK_PREFIX "dispatch/"
#define LOCK_NAME_BYTES (sizeof(LOCK_PREFIX) + QD_NAME_MAX)

static bool scan_status(struct qd_bytes value, struct qd_dispatch_status *status)
{
	struct qd_scanner scanner = qd_scanner_of(value.data, value.length);
	uint64_t state = qd_scan_varint(&scanner);
	struct qd_bytes cause;

	status->errors = qd_scan_varint(&scanner);
	status->refusals = qd_scan_varint(&scanner);
	status->error_ms = (int64_t)qd_scan_varint(&scanner);
	status->retry_after_ms = (int64_t)qd_scan_varint(&scanner);
	status->destination_version = qd_scan_varint(&scanner);
	cause = qd_scan_sized(&scanner);
	if (scanner.failed || state >= QD_DISPATCH_STATE_COUNT || status->error_ms < 0 ||
	    status->retry_after_ms < 0 || cause.length >= sizeof(status->cause))
		return false;
	status->state = (enum qd_dispatch_state)state;
	memcpy(status->cause, cause.data, cause.length);
	return true;
}

int qd_dispatch_status_read(struct qd_connection *connection, const char *queue,
                            struct qd_dispatch_status *status, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(queue) };
	int rc = qd_record_read(connection, QD_DISPATCH_STATUS_TABLE, &record, error);

	*status = (struct qd_dispatch_status){ 0 };
	if (rc == 0 && record.version != 0 && !scan_status(record.value, status))
		*status = (struct qd_dispatch_status){ 0 };
	return rc;
}

int qd_dispatch_status_write(struct qd_connection *connection, const char *queue,
                             const struct qd_dispatch_status *status, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(queue) };
	struct qd_buffer value = { 0 };
	struct qd_error ignored;
	int rc = qd_record_read(connection, QD_DISPATCH_STATUS_TABLE, &record, error);

	qd_buffer_add_varint(&value, status->state);
	qd_buffer_add_varint(&value, status->errors);
	qd_buffer_add_varint(&value, status->refusals);
	qd_buffer_add_varint(&value, (uint64_t)status->error_ms);
	qd_buffer_add_varint(&value, (uint64_t)status->retry_after_ms);
	qd_buffer_add_varint(&value, status->destination_version);
	qd_buffer_add_sized(&value, qd_bytes_of(status->cause));
	record.value = qd_buffer_bytes(&value);
	if (rc == 0 && value.failed)
		rc = qd_fail_memory(error);
	if (rc == 0)
		rc = qd_record_write(connection, QD_DISPATCH_STATUS_TABLE, &record, error);
	if (rc == 0)
		rc = qd_commit(connection, error);
	else
		(void)qd_back_out(connection, 0, &ignored);
	qd_buffer_free(&value);
	return rc;
}

static const char *name_lock(const char *queue, char name[LOCK_NAME_BYTES])
{
	(void)snprintf(name, LOCK_NAME_BYTES, LOCK_PREFIX "%s", queue);
	return name;
}

int qd_dispatch_lock(struct qd_connection *connection, const char *queue, int64_t wait_ms,
                     struct qd_error *error)
{
	char name[LOCK_NAME_BYTES];
	int rc = qd_lock(connection, name_lock(queue, name), wait_ms, error);

	if (rc == QD_RC_OBJECT_IN_USE)
		qd_error_set(error, rc, "another run of qdispatch serves %s", queue);
	return rc;
}

void qd_dispatch_unlock(struct qd_connection *connection, const char *queue)
{
	char name[LOCK_NAME_BYTES];

	qd_unlock(connection, name_lock(queue, name));
}
