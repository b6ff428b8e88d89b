/*
 * cursor.c - keep a replay's place between runs.
 *
 * The record's key, which is also the name of its lock, is "cursor/SCOPE NAME".  Its value is the
 * two numbers of the place, little-endian.
 */
#include "replay/cursor.h"

#define TABLE "CURSORS"

int qd_replay_cursor_open(struct qd_replay_cursor *cursor, struct qd_connection *connection,
                          const char *scope, const char *name, struct qd_error *error)
{
	struct qd_record record;
	struct qd_scanner scanner;
	const char *key;
	int rc;

	*cursor = (struct qd_replay_cursor){ .connection = connection };
	qd_buffer_printf(&cursor->key, "cursor/%s %s", scope, name);
	key = qd_buffer_text(&cursor->key);
	if (cursor->key.failed)
		return qd_fail_memory(error);
	rc = qd_lock(connection, key, 0, error);
	if (rc == QD_RC_OBJECT_IN_USE)
		qd_error_set(error, rc, "another replay is using the cursor %s", name);
	record = (struct qd_record){ .key = qd_buffer_bytes(&cursor->key) };
	if (rc == 0)
		rc = qd_record_read(connection, TABLE, &record, error);
	if (rc != 0 || record.version == 0)
		return rc;
	scanner = qd_scanner_of(record.value.data, record.value.length);
	cursor->place.passed = qd_scan_le64(&scanner);
	cursor->place.source = qd_scan_le64(&scanner);
	if (scanner.failed)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED, "the cursor %s is malformed", name);
	return 0;
}

static int write_place(struct qd_replay_cursor *cursor, struct qd_replay_place place,
                       struct qd_error *error)
{
	struct qd_record record = { .key = qd_buffer_bytes(&cursor->key) };
	uint8_t value[2 * sizeof(uint64_t)];
	int rc = qd_record_read(cursor->connection, TABLE, &record, error);

	qd_put_le64(value, place.passed);
	qd_put_le64(value + sizeof(uint64_t), place.source);
	record.value = (struct qd_bytes){ value, sizeof(value) };
	return rc != 0 ? rc : qd_record_write(cursor->connection, TABLE, &record, error);
}

int qd_replay_cursor_commit(struct qd_replay_cursor *cursor, struct qd_replay_place place,
                            struct qd_error *error)
{
	int rc = place.passed == cursor->place.passed ? 0 : write_place(cursor, place, error);

	if (rc == 0)
		rc = qd_commit(cursor->connection, error);
	if (rc == 0)
		cursor->place = place;
	return rc;
}

void qd_replay_cursor_close(struct qd_replay_cursor *cursor)
{
	qd_buffer_free(&cursor->key);
}
