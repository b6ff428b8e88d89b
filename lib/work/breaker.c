/*
 * breaker.c - keep a queue's circuit breaker between runs.
 *
 * The record's key is the queue's name, and its value the three numbers as varints.  A circuit
 * that is closed and has no failures has no record, so a healthy run writes nothing.
 */
#include "work/breaker.h"

#include "base/buffer.h"

#include <stdio.h>

#define TABLE "BREAKERS"
#define LOCK_PREFIX "breaker/"
#define LOCK_NAME_BYTES (sizeof(LOCK_PREFIX) + QD_NAME_MAX)

static int read_record(struct qd_connection *connection, const char *queue,
                       struct qd_record *record, struct qd_breaker *breaker, struct qd_error *error)
{
	struct qd_scanner scanner;
	int rc;

	*breaker = (struct qd_breaker){ 0 };
	*record = (struct qd_record){ .key = qd_bytes_of(queue) };
	rc = qd_record_read(connection, TABLE, record, error);
	if (rc != 0 || record->version == 0)
		return rc;
	scanner = qd_scanner_of(record->value.data, record->value.length);
	breaker->failures = qd_scan_varint(&scanner);
	breaker->failed_trials = qd_scan_varint(&scanner);
	breaker->opened_ms = (int64_t)qd_scan_varint(&scanner);
	if (scanner.failed || breaker->opened_ms < 0)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the circuit breaker of %s is malformed", queue);
	return 0;
}

int qd_breaker_read(struct qd_connection *connection, const char *queue, struct qd_breaker *breaker,
                    struct qd_error *error)
{
	struct qd_record record;

	return read_record(connection, queue, &record, breaker, error);
}

int64_t qd_breaker_cooling_ms(const struct qd_breaker *breaker, int64_t cooldown_ms)
{
	int64_t open_for_ms = qd_now_ms() - breaker->opened_ms;

	/* A clock that was set back must not keep the circuit open. */
	return open_for_ms < 0 ? 0 : QD_MAX(cooldown_ms - open_for_ms, 0);
}

static void apply(struct qd_breaker *breaker, enum qd_breaker_event event, uint32_t threshold)
{
	if (event == QD_BREAKER_SUCCESS) {
		*breaker = (struct qd_breaker){ 0 };
		return;
	}
	breaker->failures++;
	if (event == QD_BREAKER_FAILED_TRIAL)
		breaker->failed_trials++;
	if (breaker->failures >= threshold || breaker->opened_ms != 0)
		breaker->opened_ms = qd_now_ms();
}

static int write_record(struct qd_connection *connection, struct qd_record record,
                        const struct qd_breaker *breaker, struct qd_error *error)
{
	uint8_t value[3 * QD_VARINT_MAX];
	size_t length = 0;

	if (breaker->failures == 0)
		return qd_record_remove(connection, TABLE, &record, error);
	length += qd_put_varint(value + length, breaker->failures);
	length += qd_put_varint(value + length, breaker->failed_trials);
	length += qd_put_varint(value + length, (uint64_t)breaker->opened_ms);
	record.value = (struct qd_bytes){ value, length };
	return qd_record_write(connection, TABLE, &record, error);
}

int qd_breaker_record(struct qd_connection *connection, const char *queue,
                      enum qd_breaker_event event, uint32_t threshold, struct qd_breaker *breaker,
                      struct qd_error *error)
{
	struct qd_record record;
	int rc;

	do {
		rc = read_record(connection, queue, &record, breaker, error);
		if (rc != 0 || (event == QD_BREAKER_SUCCESS && record.version == 0))
			return rc;
		apply(breaker, event, threshold);
		rc = write_record(connection, record, breaker, error);
		if (rc == 0)
			rc = qd_commit(connection, error);
	} while (rc == QD_RC_CONFLICT);
	return rc;
}

static const char *lock_name(const char *queue, char name[LOCK_NAME_BYTES])
{
	(void)snprintf(name, LOCK_NAME_BYTES, LOCK_PREFIX "%s", queue);
	return name;
}

int qd_breaker_begin_trial(struct qd_connection *connection, const char *queue,
                           struct qd_error *error)
{
	char name[LOCK_NAME_BYTES];

	return qd_lock(connection, lock_name(queue, name), 0, error);
}

void qd_breaker_end_trial(struct qd_connection *connection, const char *queue)
{
	char name[LOCK_NAME_BYTES];

	qd_unlock(connection, lock_name(queue, name));
}
