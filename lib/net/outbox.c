/*
 * outbox.c - keep a sender's batches in records until they are confirmed.
 *
 * A batch is a head of five numbers and then its messages, as they go on the wire.  That can be
 * more than a record holds, so it is cut into pieces, under the keys "NAME NUMBER PIECE".
 */
#include "net/outbox.h"

#include <inttypes.h>
#include <stdio.h>

#define TABLE "UNCONFIRMED"
#define HEAD_BYTES (5 * sizeof(uint64_t))
#define PIECE_BYTES (4 * QD_MIB)

struct piece {
	char key[QD_NAME_MAX + 48];
	struct qd_record record;
};

static void name_piece(struct qd_site site, uint64_t number, size_t index, struct piece *piece)
{
	(void)snprintf(piece->key, sizeof(piece->key), "%s %" PRIu64 " %zu", site.channel->name,
	               number, index);
	piece->record = (struct qd_record){ .key = qd_bytes_of(piece->key) };
}

void qd_outbox_begin(struct qd_buffer *value)
{
	(void)qd_buffer_extend(value, HEAD_BYTES);
}

int qd_outbox_add(struct qd_site site, const struct qd_kept_batch *batch, struct qd_buffer *value,
                  struct qd_error *error)
{
	size_t length = value->length;
	int rc = 0;

	if (value->failed)
		return qd_fail_memory(error);
	value->length = 0;
	qd_buffer_add_le64(value, batch->id);
	qd_buffer_add_le64(value, batch->previous_id);
	qd_buffer_add_le64(value, batch->count);
	qd_buffer_add_le64(value, (uint64_t)batch->taken_ms);
	qd_buffer_add_le64(value, length - HEAD_BYTES);
	for (size_t at = 0; rc == 0 && at < length; at += PIECE_BYTES) {
		struct piece piece;

		name_piece(site, batch->number, at / PIECE_BYTES, &piece);
		piece.record.value =
			(struct qd_bytes){ value->data + at, QD_MIN(length - at, PIECE_BYTES) };
		rc = qd_record_write(site.connection, TABLE, &piece.record, error);
	}
	return rc;
}

static void scan_head(struct qd_scanner *scanner, struct qd_kept_batch *batch)
{
	batch->id = qd_scan_le64(scanner);
	batch->previous_id = qd_scan_le64(scanner);
	batch->count = qd_scan_le64(scanner);
	batch->taken_ms = (int64_t)qd_scan_le64(scanner);
	batch->bytes = qd_scan_le64(scanner);
}

/* Reads the batch's pieces in turn, for as long as there is something to do with them. */
static int visit(struct qd_site site, struct qd_kept_batch *batch, struct qd_buffer *encoded,
                 bool removes, struct qd_error *error)
{
	uint64_t seen = 0;
	size_t index = 0;
	int rc;

	do {
		struct qd_scanner value;
		struct piece piece;

		name_piece(site, batch->number, index, &piece);
		rc = qd_record_read(site.connection, TABLE, &piece.record, error);
		if (rc != 0)
			return rc;
		value = qd_scanner_of(piece.record.value.data, piece.record.value.length);
		if (index++ == 0)
			scan_head(&value, batch);
		if (value.left == 0)
			return qd_fail(error, QD_RC_OBJECT_DAMAGED,
			               "channel %s has lost its unconfirmed batch %" PRIu64,
			               site.channel->name, batch->number);
		seen += value.left;
		if (encoded)
			qd_buffer_add(encoded, value.at, value.left);
		if (removes)
			rc = qd_record_remove(site.connection, TABLE, &piece.record, error);
	} while (rc == 0 && (encoded || removes) && seen < batch->bytes);
	return rc == 0 && encoded && encoded->failed ? qd_fail_memory(error) : rc;
}

int qd_outbox_read(struct qd_site site, struct qd_kept_batch *batch, struct qd_buffer *encoded,
                   struct qd_error *error)
{
	if (encoded)
		qd_buffer_clear(encoded);
	return visit(site, batch, encoded, false, error);
}

int qd_outbox_shift(struct qd_site site, struct qd_channel_state *state, struct qd_error *error)
{
	struct qd_kept_batch batch = { .number = state->confirmed + 1 };
	int rc = visit(site, &batch, NULL, true, error);

	if (rc != 0)
		return rc;
	state->confirmed = batch.number;
	state->confirmed_id = batch.id;
	state->sent = QD_MAX(state->sent, state->confirmed);
	state->status.unconfirmed -= batch.count;
	return 0;
}
