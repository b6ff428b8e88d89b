/*
 * state.c - keep incidents and silences in records.
 *
 * An incident's key is "KIND NAME QUEUE", and also names its lock.  KIND keeps a check that has
 * hooks apart from one that has none, which would otherwise use up its raises and clears.  The
 * value is the phase and the level (a byte each), two times (8 bytes each, little-endian) and the
 * text.  A silence is a record that expires.
 */
#include "alert/check.h"

#include <stdio.h>

#define TABLE "ALERTS"

struct key {
	char text[QD_ALERT_KEY_BYTES];
};

static struct key key_of(const struct qd_alert_options *options, const char *queue)
{
	const char *kind = "plain";
	struct key key;

	for (size_t i = 0; i < QD_ALERT_EVENT_COUNT; i++)
		if (options->hooks[i])
			kind = "hooks";
	(void)snprintf(key.text, sizeof(key.text), "alert-%s %s %s", kind, options->name, queue);
	return key;
}

static struct key incident_key(const struct qd_check *check)
{
	return key_of(check->options, check->finding->queue);
}

static struct key silence_key(const struct qd_check *check)
{
	struct key key;

	(void)snprintf(key.text, sizeof(key.text), "silence %s", check->finding->queue);
	return key;
}

static int read_record(const struct qd_check *check, const struct key *key,
                       struct qd_record *record, struct qd_error *error)
{
	record->key = qd_bytes_of(key->text);
	return qd_record_read(check->connection, TABLE, record, error);
}

/* Replaces whatever is there, and commits.  With no value it removes the record. */
static int write_record(const struct qd_check *check, const struct key *key,
                        const struct qd_bytes *value, int64_t expires_ms, struct qd_error *error)
{
	struct qd_record record;
	struct qd_error ignored;
	int rc = read_record(check, key, &record, error);

	if (rc != 0 || (!value && record.version == 0))
		return rc;
	record.value = value ? *value : (struct qd_bytes){ 0 };
	record.expires_ms = expires_ms;
	rc = (value ? qd_record_write : qd_record_remove)(check->connection, TABLE, &record, error);
	if (rc == 0)
		return qd_commit(check->connection, error);
	(void)qd_back_out(check->connection, 0, &ignored);
	return rc;
}

/* ---- Incidents ---- */

int qd_check_lock(const struct qd_check *check, struct qd_error *error)
{
	/* Long enough for another run to go through every hook. */
	int64_t wait_ms = QD_ALERT_EVENT_COUNT * check->options->hook_timeout_ms;
	struct key key = incident_key(check);
	int rc = qd_lock(check->connection, key.text, wait_ms, error);

	if (rc == QD_RC_OBJECT_IN_USE)
		qd_error_set(error, rc, "another run of this check is still busy with %s",
		             check->finding->queue);
	return rc;
}

void qd_check_unlock(const struct qd_check *check)
{
	struct key key = incident_key(check);

	qd_unlock(check->connection, key.text);
}

int qd_incident_load(const struct qd_check *check, struct qd_incident *incident,
                     struct qd_error *error)
{
	struct key key = incident_key(check);
	struct qd_scanner scanner;
	struct qd_record record;
	int rc = read_record(check, &key, &record, error);

	*incident = (struct qd_incident){ 0 };
	if (rc != 0 || record.version == 0)
		return rc;
	scanner = qd_scanner_of(record.value.data, record.value.length);
	incident->phase = qd_scan_byte(&scanner);
	incident->level = qd_scan_byte(&scanner);
	incident->since_ms = (int64_t)qd_scan_le64(&scanner);
	incident->notified_ms = (int64_t)qd_scan_le64(&scanner);
	if (scanner.failed || scanner.left >= sizeof(incident->text) ||
	    incident->phase > QD_PHASE_CLEARING || incident->level > QD_ALERT_CRITICAL)
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the record of an incident on %s cannot be understood",
		               check->finding->queue);
	memcpy(incident->text, scanner.at, scanner.left);
	return 0;
}

int qd_incident_save(const struct qd_check *check, const struct qd_incident *incident,
                     struct qd_error *error)
{
	struct key key = incident_key(check);
	struct qd_buffer encoded = { 0 };
	struct qd_bytes value;
	int rc;

	if (incident->phase == QD_PHASE_CALM)
		return write_record(check, &key, NULL, 0, error);
	qd_buffer_add_byte(&encoded, (uint8_t)incident->phase);
	qd_buffer_add_byte(&encoded, (uint8_t)incident->level);
	qd_buffer_add_le64(&encoded, (uint64_t)incident->since_ms);
	qd_buffer_add_le64(&encoded, (uint64_t)incident->notified_ms);
	qd_buffer_add_text(&encoded, incident->text);
	value = qd_buffer_bytes(&encoded);
	rc = encoded.failed ? qd_fail_memory(error) : write_record(check, &key, &value, 0, error);
	qd_buffer_free(&encoded);
	return rc;
}

struct listing {
	struct key prefix;
	struct qd_buffer *names;
};

static int list_one(void *context, const struct qd_record *record, struct qd_error *error)
{
	struct listing *listing = context;
	struct qd_scanner key = qd_scanner_of(record->key.data, record->key.length);
	struct qd_bytes prefix = qd_bytes_of(listing->prefix.text);

	if (qd_bytes_equal(qd_scan_bytes(&key, prefix.length), prefix)) {
		qd_buffer_add(listing->names, key.at, key.left);
		qd_buffer_add_byte(listing->names, '\0');
	}
	return listing->names->failed ? qd_fail_memory(error) : 0;
}

int qd_incident_list(const struct qd_check *check, struct qd_buffer *names, struct qd_error *error)
{
	struct listing listing = { key_of(check->options, ""), names };

	return qd_record_each(check->connection, TABLE, list_one, &listing, error);
}

/* ---- Silences ---- */

int qd_silence_load(const struct qd_check *check, struct qd_error *error)
{
	struct key key = silence_key(check);
	struct qd_record record;
	int rc = read_record(check, &key, &record, error);

	if (rc == 0 && record.version != 0 && record.expires_ms > qd_now_ms())
		check->finding->silenced_until_ms = record.expires_ms;
	return rc;
}

int qd_silence_save(const struct qd_check *check, struct qd_error *error)
{
	static const struct qd_bytes empty = { "", 0 };
	int64_t silence_ms = check->options->silence_ms;
	struct key key = silence_key(check);
	int rc;

	do
		rc = write_record(check, &key, silence_ms > 0 ? &empty : NULL,
		                  qd_now_ms() + silence_ms, error);
	while (rc == QD_RC_CONFLICT);
	return rc;
}
