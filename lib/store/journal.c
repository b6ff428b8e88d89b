/*
 * journal.c - the format of the journal: two anchors, and a ring of records.
 *
 * J1  A record bears its position, the epoch and its predecessor's checksum, so an old one never
 *     lines up again.
 * J2  A record bears the position that was durable when it was written, which tells damage from a
 *     torn end.
 * Left to others: appending (append.c), syncing (sync.c), emptying (checkpoint.c).
 */
#include "store/journal.h"

#include "store/checksum.h"
#include "store/files.h"

#define ANCHOR_SPACING (4 * QD_KIB)

enum anchor_offset {
	ANCHOR_NUMBER = 0,
	ANCHOR_POSITION = 8,
	ANCHOR_PREVIOUS = 16,
	ANCHOR_EPOCH = 20,
	ANCHOR_CHECKSUM = 24,
	ANCHOR_BYTES = 28,
};

enum record_offset {
	RECORD_POSITION = 0,
	RECORD_DURABLE = 8,
	RECORD_EPOCH = 16,
	RECORD_PREVIOUS = 20,
	RECORD_LENGTH = 24,
	RECORD_FLAGS = 28,
	RECORD_BODY_CHECKSUM = 32,
	RECORD_CHECKSUM = 36,
};

/* Salted, so that another store's journal never passes, not even as the body of a message. */
static uint32_t salted_checksum(const struct qd_store *store, const uint8_t *bytes, size_t length)
{
	uint8_t salt[sizeof(uint64_t)];

	qd_put_le64(salt, store->id);
	return qd_checksum(qd_checksum(0, salt, sizeof(salt)), bytes, length);
}

int qd_anchor_read(struct qd_store *store, struct qd_anchor *anchor, struct qd_error *error)
{
	*anchor = (struct qd_anchor){ 0 };
	for (uint64_t place = 0; place < 2; place++) {
		uint8_t bytes[ANCHOR_BYTES] = { 0 };

		if (qd_os_read(store->journal, bytes, sizeof(bytes), place * ANCHOR_SPACING) < 0)
			return qd_fail_system(error, "cannot read the journal of %s", store->name);
		if (qd_get_le32(bytes + ANCHOR_CHECKSUM) !=
		            salted_checksum(store, bytes, ANCHOR_CHECKSUM) ||
		    qd_get_le64(bytes + ANCHOR_NUMBER) <= anchor->number)
			continue;
		anchor->number = qd_get_le64(bytes + ANCHOR_NUMBER);
		anchor->start.position = qd_get_le64(bytes + ANCHOR_POSITION);
		anchor->start.checksum = qd_get_le32(bytes + ANCHOR_PREVIOUS);
		anchor->epoch = qd_get_le32(bytes + ANCHOR_EPOCH);
	}
	if (anchor->number == 0)
		return qd_journal_damaged_at(store, 0, error);
	return 0;
}

int qd_anchor_write(struct qd_store *store, const struct qd_anchor *anchor, uint64_t place,
                    struct qd_error *error)
{
	uint8_t bytes[ANCHOR_BYTES];

	qd_put_le64(bytes + ANCHOR_NUMBER, anchor->number);
	qd_put_le64(bytes + ANCHOR_POSITION, anchor->start.position);
	qd_put_le32(bytes + ANCHOR_PREVIOUS, anchor->start.checksum);
	qd_put_le32(bytes + ANCHOR_EPOCH, anchor->epoch);
	qd_put_le32(bytes + ANCHOR_CHECKSUM, salted_checksum(store, bytes, ANCHOR_CHECKSUM));
	if (qd_write_file(store, store->journal, (struct qd_bytes){ bytes, sizeof(bytes) },
	                  place % 2 * ANCHOR_SPACING, true) < 0)
		return qd_fail_system(error, "cannot write the journal of %s", store->name);
	return 0;
}

void qd_record_start(struct qd_buffer *record)
{
	qd_buffer_clear(record);
	(void)qd_buffer_extend(record, QD_RECORD_HEADER_BYTES);
}

uint8_t *qd_record_add(struct qd_buffer *record, const struct qd_journal_entry *entry)
{
	qd_buffer_add_sized(record, qd_bytes_of(entry->queue));
	qd_buffer_add_le64(record, entry->log_id);
	qd_buffer_add_le64(record, entry->generation);
	qd_buffer_add_le64(record, entry->offset);
	qd_buffer_add_le32(record, (uint32_t)entry->frames.length);
	return qd_buffer_extend(record, entry->frames.length);
}

void qd_record_finish(const struct qd_store *store, struct qd_buffer *record,
                      struct qd_journal_record *header)
{
	uint8_t *bytes;

	while (!record->failed && record->length % QD_RECORD_ALIGNMENT != 0)
		qd_buffer_add_byte(record, 0);
	if (record->failed)
		return;
	bytes = record->data;
	header->length = (uint32_t)record->length;
	qd_put_le64(bytes + RECORD_POSITION, header->position);
	qd_put_le64(bytes + RECORD_DURABLE, header->durable);
	qd_put_le32(bytes + RECORD_EPOCH, header->epoch);
	qd_put_le32(bytes + RECORD_PREVIOUS, header->previous);
	qd_put_le32(bytes + RECORD_LENGTH, header->length);
	qd_put_le32(bytes + RECORD_FLAGS, header->flags);
	qd_put_le32(bytes + RECORD_BODY_CHECKSUM,
	            qd_checksum(0, bytes + QD_RECORD_HEADER_BYTES,
	                        record->length - QD_RECORD_HEADER_BYTES));
	header->checksum = salted_checksum(store, bytes, RECORD_CHECKSUM);
	qd_put_le32(bytes + RECORD_CHECKSUM, header->checksum);
}

bool qd_record_header_parse(const struct qd_store *store, const uint8_t *bytes,
                            struct qd_journal_record *record)
{
	*record = (struct qd_journal_record){
		.position = qd_get_le64(bytes + RECORD_POSITION),
		.durable = qd_get_le64(bytes + RECORD_DURABLE),
		.epoch = qd_get_le32(bytes + RECORD_EPOCH),
		.previous = qd_get_le32(bytes + RECORD_PREVIOUS),
		.length = qd_get_le32(bytes + RECORD_LENGTH),
		.flags = qd_get_le32(bytes + RECORD_FLAGS),
		.checksum = qd_get_le32(bytes + RECORD_CHECKSUM),
	};
	return record->length >= QD_RECORD_HEADER_BYTES &&
	       record->length <= store->limits.record_bytes &&
	       record->checksum == salted_checksum(store, bytes, RECORD_CHECKSUM);
}

bool qd_record_header_is_sound(const struct qd_store *store, const uint8_t *bytes,
                               uint64_t position, struct qd_journal_record *record)
{
	return qd_get_le64(bytes + RECORD_POSITION) == position &&
	       qd_record_header_parse(store, bytes, record) && record->epoch == store->state->epoch;
}

bool qd_record_next(const struct qd_store *store, struct qd_scanner *ring,
                    struct qd_journal_point *point, struct qd_scanner *entries)
{
	struct qd_journal_record record;

	if (ring->left < QD_RECORD_HEADER_BYTES ||
	    !qd_record_header_is_sound(store, ring->at, point->position, &record) ||
	    record.previous != point->checksum || (record.flags & QD_RECORD_WITNESS) ||
	    record.length > ring->left)
		return false;
	*entries = qd_scanner_of(ring->at + QD_RECORD_HEADER_BYTES,
	                         record.length - QD_RECORD_HEADER_BYTES);
	if (qd_get_le32(ring->at + RECORD_BODY_CHECKSUM) !=
	    qd_checksum(0, entries->at, entries->left))
		return false;
	(void)qd_scan_bytes(ring, record.length);
	*point = (struct qd_journal_point){ record.position + record.length, record.checksum };
	return true;
}

bool qd_record_next_entry(struct qd_scanner *entries, struct qd_journal_entry *entry)
{
	struct qd_bytes name = qd_scan_sized(entries);

	/* The padding reads as an empty name. */
	if (name.length == 0 || name.length > QD_NAME_MAX)
		return false;
	memcpy(entry->queue, name.data, name.length);
	entry->queue[name.length] = '\0';
	entry->log_id = qd_scan_le64(entries);
	entry->generation = qd_scan_le64(entries);
	entry->offset = qd_scan_le64(entries);
	entry->frames = qd_scan_bytes(entries, qd_scan_le32(entries));
	return !entries->failed;
}

static uint64_t offset_of(const struct qd_store *store, uint64_t position)
{
	return QD_JOURNAL_RING_OFFSET + position % store->limits.ring_bytes;
}

/* How much of length comes before the ring wraps. */
static size_t before_wrap(const struct qd_store *store, uint64_t position, uint64_t length)
{
	uint64_t ring_bytes = store->limits.ring_bytes;

	return (size_t)QD_MIN(length, ring_bytes - position % ring_bytes);
}

int qd_journal_read(struct qd_store *store, uint64_t position, uint64_t length,
                    struct qd_buffer *bytes, struct qd_error *error)
{
	qd_buffer_clear(bytes);
	if (length > store->limits.ring_bytes)
		return qd_journal_damaged(store, position, error);
	if (!qd_buffer_reserve(bytes, (size_t)length))
		return qd_fail_memory(error);
	while (bytes->length < length) {
		uint64_t at = position + bytes->length;
		size_t part = before_wrap(store, at, length - bytes->length);
		ssize_t count = qd_os_read(store->journal, bytes->data + bytes->length, part,
		                           offset_of(store, at));

		if (count < 0)
			return qd_fail_system(error, "cannot read the journal of %s", store->name);
		if ((size_t)count < part)
			return qd_journal_damaged(store, at + (uint64_t)count, error);
		bytes->length += part;
	}
	return 0;
}

int qd_journal_write(struct qd_store *store, uint64_t position, struct qd_bytes bytes,
                     struct qd_error *error)
{
	struct qd_scanner rest = qd_scanner_of(bytes.data, bytes.length);

	while (rest.left > 0) {
		struct qd_bytes part =
			qd_scan_bytes(&rest, before_wrap(store, position, rest.left));

		if (qd_os_write(store->journal, part.data, part.length,
		                offset_of(store, position)) < 0)
			return qd_fail_system(error, "cannot write the journal of %s", store->name);
		position += part.length;
	}
	return 0;
}

struct qd_journal_point qd_journal_first_point(const struct qd_buffer *bytes)
{
	if (bytes->length < QD_RECORD_HEADER_BYTES)
		return (struct qd_journal_point){ 0 };
	return (struct qd_journal_point){ qd_get_le64(bytes->data + RECORD_POSITION),
		                          qd_get_le32(bytes->data + RECORD_PREVIOUS) };
}

int qd_journal_read_records(struct qd_store *store, uint64_t from, uint64_t to,
                            struct qd_buffer *bytes, struct qd_error *error)
{
	int reason = qd_journal_read(store, from, to - from, bytes, error);
	struct qd_scanner ring = qd_scanner_of(bytes->data, bytes->length);
	struct qd_journal_point point = { from, qd_journal_first_point(bytes).checksum };
	struct qd_scanner entries;

	while (reason == 0 && ring.left > 0)
		if (!qd_record_next(store, &ring, &point, &entries))
			reason = qd_journal_damaged(store, point.position, error);
	return reason;
}

int qd_journal_damaged(const struct qd_store *store, uint64_t position, struct qd_error *error)
{
	return qd_journal_damaged_at(store, offset_of(store, position), error);
}

int qd_journal_damaged_at(const struct qd_store *store, uint64_t offset, struct qd_error *error)
{
	return qd_fail(error, QD_RC_OBJECT_DAMAGED,
	               "the journal of %s is damaged at offset %" PRIu64 "; run qctl repair",
	               store->name, offset);
}
