/* journal.h - the format of the journal: two anchors, and a ring of records. */
#ifndef QD_STORE_JOURNAL_H
#define QD_STORE_JOURNAL_H

#include "store/private.h"

#define QD_JOURNAL_RING_OFFSET (8 * QD_KIB)
#define QD_JOURNAL_IDENTITY_OFFSET (2 * QD_KIB) /* a spare copy of the identity file */
#define QD_RECORD_HEADER_BYTES 40
#define QD_RECORD_ALIGNMENT 8
#define QD_ENTRY_OVERHEAD_BYTES (29 + QD_NAME_MAX) /* at most */

/* Says where redo begins. */
struct qd_anchor {
	uint64_t number;
	uint32_t epoch;
	struct qd_journal_point start;
};

/* Makes an empty journal under that name (create.c), and leaves it open as store->journal. */
int qd_journal_create(struct qd_store *store, const char *name, uint32_t epoch,
                      struct qd_error *error);

/* Takes the newer of the two that are sound. */
int qd_anchor_read(struct qd_store *store, struct qd_anchor *anchor, struct qd_error *error);
int qd_anchor_write(struct qd_store *store, const struct qd_anchor *anchor, uint64_t place,
                    struct qd_error *error);

enum qd_record_flag {
	QD_RECORD_AWAITED = 1 << 0, /* nobody may see its work before it is durable */
	QD_RECORD_WITNESS = 1 << 1, /* a header past the end that only says what was durable */
};

struct qd_journal_record {
	uint64_t position;
	uint64_t durable;
	uint32_t epoch;
	uint32_t previous; /* the checksum of the record before it */
	uint32_t length;   /* with its header */
	uint32_t flags;
	uint32_t checksum;
};

/* Frames, and the place in a log that they belong in. */
struct qd_journal_entry {
	char queue[QD_NAME_MAX + 1];
	uint64_t log_id;
	uint64_t generation;
	uint64_t offset;
	struct qd_bytes frames;
};

/* Building a record: start it, add entries and fill in the frames of each, then finish it. */
void qd_record_start(struct qd_buffer *record);
uint8_t *qd_record_add(struct qd_buffer *record, const struct qd_journal_entry *entry);
void qd_record_finish(const struct qd_store *store, struct qd_buffer *record,
                      struct qd_journal_record *header);

/* Whether a sound header, of any position and epoch, lies at bytes. */
bool qd_record_header_parse(const struct qd_store *store, const uint8_t *bytes,
                            struct qd_journal_record *record);

/* Whether a sound header for that position, in the state's epoch, lies at bytes. */
bool qd_record_header_is_sound(const struct qd_store *store, const uint8_t *bytes,
                               uint64_t position, struct qd_journal_record *record);

/* Steps over the record at *point if it is whole and follows on, and gives its entries. */
bool qd_record_next(const struct qd_store *store, struct qd_scanner *ring,
                    struct qd_journal_point *point, struct qd_scanner *entries);
bool qd_record_next_entry(struct qd_scanner *entries, struct qd_journal_entry *entry);

/* Positions never wrap; these two map them onto the ring.  Reading replaces what bytes held. */
int qd_journal_read(struct qd_store *store, uint64_t position, uint64_t length,
                    struct qd_buffer *bytes, struct qd_error *error);
int qd_journal_write(struct qd_store *store, uint64_t position, struct qd_bytes bytes,
                     struct qd_error *error);

/* Reads the records between two positions.  QD_RC_OBJECT_DAMAGED unless all are sound. */
int qd_journal_read_records(struct qd_store *store, uint64_t from, uint64_t to,
                            struct qd_buffer *bytes, struct qd_error *error);

/* The point before the first of the records that were so read. */
struct qd_journal_point qd_journal_first_point(const struct qd_buffer *bytes);

int qd_journal_damaged(const struct qd_store *store, uint64_t position, struct qd_error *error);
int qd_journal_damaged_at(const struct qd_store *store, uint64_t offset, struct qd_error *error);

static inline struct qd_journal_end *qd_journal_end(const struct qd_store *store)
{
	return &store->state->ends[atomic_load(&store->state->appends) % 2];
}

static inline uint64_t qd_journal_tail(const struct qd_store *store)
{
	return atomic_load(&qd_journal_end(store)->position);
}

#endif
