/*
 * state.c - keep channels' states, orders and positions in records.
 *
 * A key is "KIND ROLE NAME", and for a position its source too.  A value is a count, that many
 * numbers of eight bytes, and then any texts, so a later version can add numbers.
 */
#include "net/state.h"

#include "base/os.h"

#include <inttypes.h>
#include <stdio.h>

#define TABLE "CHANNELS"
#define GATE_WAIT_MS (60 * QD_MS_PER_SECOND)

struct key {
	char text[QD_NAME_MAX + 64];
};

/* Where a struct has the numbers that are stored.  A list grows only at its end. */
struct layout {
	const size_t *offsets;
	size_t count;
};

#define IN_STATE(member) offsetof(struct qd_channel_state, member)
static const size_t state_offsets[] = {
	IN_STATE(resets),
	IN_STATE(identity),
	IN_STATE(first),
	IN_STATE(confirmed),
	IN_STATE(confirmed_id),
	IN_STATE(sent),
	IN_STATE(last),
	IN_STATE(last_id),
	IN_STATE(round),
	IN_STATE(status.started_ms),
	IN_STATE(status.last_message_ms),
	IN_STATE(status.messages),
	IN_STATE(status.bytes),
	IN_STATE(status.batches),
	IN_STATE(status.sequence),
	IN_STATE(status.failing_since_ms),
	IN_STATE(status.unconfirmed),
	IN_STATE(status.oldest_ms),
	IN_STATE(status.last_confirmed_ms),
	IN_STATE(status.server_version),
};

#define IN_ORDERS(member) offsetof(struct qd_channel_orders, member)
static const size_t orders_offsets[] = {
	IN_ORDERS(is_stopped), IN_ORDERS(starts),   IN_ORDERS(stops),
	IN_ORDERS(resets),     IN_ORDERS(sequence),
};

#define IN_POSITION(member) offsetof(struct qd_position, member)
static const size_t position_offsets[] = {
	IN_POSITION(number),
	IN_POSITION(id),
	IN_POSITION(begun_id),
	IN_POSITION(begun_count),
};

#define LAYOUT(offsets) ((struct layout){ offsets, QD_COUNT_OF(offsets) })

static struct key key_of(struct qd_site site, const char *kind)
{
	struct key key;

	(void)snprintf(key.text, sizeof(key.text), "%s %s %s", kind,
	               site.channel->role == QD_CHANNEL_SENDER ? "sender" : "receiver",
	               site.channel->name);
	return key;
}

static struct key position_key(struct qd_site site, uint64_t source)
{
	struct key key = key_of(site, "position");
	size_t used = strlen(key.text);

	(void)snprintf(key.text + used, sizeof(key.text) - used, " %016" PRIx64, source);
	return key;
}

/* ---- Records of numbers ---- */

/* What a record holds after its numbers, and its version. */
struct remainder {
	struct qd_scanner bytes;
	uint64_t version;
};

static int fail_damaged(struct qd_site site, struct qd_error *error)
{
	return qd_fail(error, QD_RC_OBJECT_DAMAGED, "a record of channel %s cannot be understood",
	               site.channel->name);
}

static int read_numbers(struct qd_site site, const struct key *key, struct layout layout,
                        void *numbers, struct remainder *rest, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(key->text) };
	int rc = qd_record_read(site.connection, TABLE, &record, error);
	size_t count;

	rest->bytes = qd_scanner_of(record.value.data, record.value.length);
	rest->version = record.version;
	if (rc != 0 || record.version == 0)
		return rc;
	count = qd_scan_byte(&rest->bytes);
	for (size_t i = 0; i < count; i++) {
		uint64_t number = qd_scan_le64(&rest->bytes);

		if (i < layout.count)
			memcpy((uint8_t *)numbers + layout.offsets[i], &number, sizeof(number));
	}
	return rest->bytes.failed ? fail_damaged(site, error) : 0;
}

static void add_numbers(struct qd_buffer *value, struct layout layout, const void *numbers)
{
	qd_buffer_add_byte(value, (uint8_t)layout.count);
	for (size_t i = 0; i < layout.count; i++) {
		uint64_t number;

		memcpy(&number, (const uint8_t *)numbers + layout.offsets[i], sizeof(number));
		qd_buffer_add_le64(value, number);
	}
}

/* Frees the value.  With no version it replaces whatever is there. */
static int write_value(struct qd_site site, const struct key *key, const uint64_t *version,
                       struct qd_buffer *value, struct qd_error *error)
{
	struct qd_record record = { .key = qd_bytes_of(key->text) };
	int rc = value->failed ? qd_fail_memory(error) : 0;

	if (version)
		record.version = *version;
	else if (rc == 0)
		rc = qd_record_read(site.connection, TABLE, &record, error);
	record.value = qd_buffer_bytes(value);
	if (rc == 0)
		rc = qd_record_write(site.connection, TABLE, &record, error);
	qd_buffer_free(value);
	return rc;
}

/* ---- States ---- */

static void scan_text(struct qd_scanner *scanner, char *text, size_t size)
{
	struct qd_bytes bytes = qd_scan_sized(scanner);

	(void)snprintf(text, size, "%.*s", (int)bytes.length, (const char *)bytes.data);
}

int qd_state_read(struct qd_site site, struct qd_channel_state *state, struct qd_error *error)
{
	struct qd_channel_status *status = &state->status;
	struct key key = key_of(site, "state");
	struct remainder rest;
	int rc;

	*state = (struct qd_channel_state){ 0 };
	rc = read_numbers(site, &key, LAYOUT(state_offsets), state, &rest, error);
	if (rc != 0 || rest.version == 0)
		return rc;
	scan_text(&rest.bytes, status->partner, sizeof(status->partner));
	status->failure.reason = (int)qd_scan_le32(&rest.bytes);
	scan_text(&rest.bytes, status->failure.text, sizeof(status->failure.text));
	return rest.bytes.failed ? fail_damaged(site, error) : 0;
}

int qd_state_write(struct qd_site site, const struct qd_channel_state *state,
                   struct qd_error *error)
{
	const struct qd_channel_status *status = &state->status;
	struct key key = key_of(site, "state");
	struct qd_buffer value = { 0 };

	add_numbers(&value, LAYOUT(state_offsets), state);
	qd_buffer_add_sized(&value, qd_bytes_of(status->partner));
	qd_buffer_add_le32(&value, (uint32_t)status->failure.reason);
	qd_buffer_add_sized(&value, qd_bytes_of(status->failure.text));
	return write_value(site, &key, NULL, &value, error);
}

int qd_fresh_id(uint64_t *id, struct qd_error *error)
{
	if (qd_os_random(id, sizeof(*id)) != 0)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot make a random number");
	*id |= 1;
	return 0;
}

int qd_state_start_afresh(struct qd_channel_state *state, struct qd_error *error)
{
	int rc = qd_fresh_id(&state->identity, error);

	state->first = state->confirmed + 1;
	state->sent = state->confirmed;
	return rc != 0 ? rc : qd_fresh_id(&state->round, error);
}

/* ---- Orders ---- */

static int read_orders(struct qd_site site, struct qd_channel_orders *orders,
                       struct remainder *rest, struct qd_error *error)
{
	struct key key = key_of(site, "orders");

	*orders = (struct qd_channel_orders){ 0 };
	return read_numbers(site, &key, LAYOUT(orders_offsets), orders, rest, error);
}

int qd_orders_read(struct qd_site site, struct qd_channel_orders *orders, struct qd_error *error)
{
	struct remainder rest;

	return read_orders(site, orders, &rest, error);
}

static int try_giving(struct qd_site site, const struct qd_channel_orders *change,
                      struct qd_error *error)
{
	struct key key = key_of(site, "orders");
	struct qd_channel_orders orders;
	struct qd_buffer value = { 0 };
	struct qd_error ignored;
	struct remainder rest;
	int rc = read_orders(site, &orders, &rest, error);

	if (rc != 0)
		return rc;
	if (change->starts > 0 || change->stops > 0)
		orders.is_stopped = change->is_stopped;
	if (change->resets > 0)
		orders.sequence = change->sequence;
	orders.starts += change->starts;
	orders.stops += change->stops;
	orders.resets += change->resets;
	add_numbers(&value, LAYOUT(orders_offsets), &orders);
	rc = write_value(site, &key, &rest.version, &value, error);
	if (rc == 0)
		return qd_commit(site.connection, error);
	(void)qd_back_out(site.connection, 0, &ignored);
	return rc;
}

int qd_orders_give(struct qd_site site, const struct qd_channel_orders *change,
                   struct qd_error *error)
{
	int rc;

	do
		rc = try_giving(site, change, error);
	while (rc == QD_RC_CONFLICT);
	return rc;
}

/* ---- Positions ---- */

int qd_position_read(struct qd_site site, uint64_t source, struct qd_position *position,
                     struct qd_error *error)
{
	struct key key = position_key(site, source);
	struct remainder rest;

	*position = (struct qd_position){ 0 };
	return read_numbers(site, &key, LAYOUT(position_offsets), position, &rest, error);
}

int qd_position_write(struct qd_site site, uint64_t source, const struct qd_position *position,
                      struct qd_error *error)
{
	struct key key = position_key(site, source);
	struct qd_buffer value = { 0 };

	add_numbers(&value, LAYOUT(position_offsets), position);
	return write_value(site, &key, NULL, &value, error);
}

/* ---- Holding ---- */

/* The only way to see a lock is to try it.  The gate keeps such a try from passing for a run. */
static int try_holding(struct qd_site site, bool keeps, struct qd_error *error)
{
	struct key gate = key_of(site, "gate of channel");
	struct key hold = key_of(site, "channel");
	int rc = qd_lock(site.connection, gate.text, GATE_WAIT_MS, error);

	if (rc != 0)
		return rc;
	rc = qd_lock(site.connection, hold.text, 0, error);
	if (rc == 0 && !keeps)
		qd_unlock(site.connection, hold.text);
	qd_unlock(site.connection, gate.text);
	return rc;
}

int qd_site_hold(struct qd_site site, struct qd_error *error)
{
	int rc = try_holding(site, true, error);

	if (rc == QD_RC_OBJECT_IN_USE)
		return qd_fail(error, rc, "channel %s is running", site.channel->name);
	return rc;
}

void qd_site_release(struct qd_site site)
{
	struct key hold = key_of(site, "channel");

	qd_unlock(site.connection, hold.text);
}

int qd_site_is_held(struct qd_site site, bool *is_held, struct qd_error *error)
{
	int rc = try_holding(site, false, error);

	*is_held = rc == QD_RC_OBJECT_IN_USE;
	return *is_held ? 0 : rc;
}
