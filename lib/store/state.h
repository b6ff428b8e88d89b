/*
 * state.h - run/state, which every connection maps.
 *
 * It is derived, and lives no longer than one boot, so it is in the machine's own byte order.
 * A process can die between any two stores to it.
 */
#ifndef QD_STORE_STATE_H
#define QD_STORE_STATE_H

#include "base/bytes.h"
#include "base/os.h"
#include "store/store.h"

/* Change the last digit with the layout of the state or of an index. */
#define QD_STATE_MAGIC 0x7164727530303034U

#define QD_SLOT_BITS 12
#define QD_SLOT_COUNT (1U << QD_SLOT_BITS)
#define QD_EVENT_BUCKETS 256
#define QD_TURN_BUCKETS 1024
#define QD_UNDO_BYTES (256 * QD_KIB)

struct qd_mutex {
	_Atomic uint32_t word;
	_Atomic uint32_t dirty; /* the last holder died or failed: repair before going on */
};

/* One for each connection, which is alive while it has the kernel's lock on the slot's byte. */
struct qd_slot {
	_Atomic uint32_t generation;
	_Atomic uint32_t process; /* only to name it in a message; 0 after an orderly close */
};

/* A place between two journal records. */
struct qd_journal_point {
	uint64_t position;
	uint32_t checksum; /* of the record before it */
};

struct qd_journal_end {
	_Atomic uint64_t position;
	uint64_t last_record; /* where the record before it starts */
	uint32_t checksum;
};

/* How to take back the step that is being made in one index. */
struct qd_undo {
	_Atomic uint32_t used;
	char queue[QD_NAME_MAX + 1];
	uint8_t bytes[QD_UNDO_BYTES];
};

struct qd_state {
	/* Set by recovery, the magic last. */
	_Atomic uint64_t magic;
	uint64_t id; /* an index that bears another is left over from before */
	uint64_t store_id;
	uint64_t journal_device;
	uint64_t journal_inode;
	char boot_id[QD_BOOT_ID_BYTES];
	uint32_t epoch;

	_Atomic uint32_t broken; /* what the journal should hold is lost; only recovery helps */
	_Atomic uint32_t short_of_space;
	_Atomic uint32_t unlocks; /* to sleep on while waiting for a named lock */

	/* Take these in this order. */
	struct qd_mutex checkpoint;
	struct qd_mutex commit;
	struct qd_mutex sync;

	/* Under the checkpoint lock. */
	_Atomic uint64_t start;
	uint64_t checkpoints;

	/* Under the commit lock.  The journal's end is ends[appends % 2]. */
	_Atomic uint64_t appends;
	struct qd_journal_end ends[2];
	_Atomic uint64_t generation;
	_Atomic uint32_t arrivals; /* records that somebody waits to see synced */

	/* Under the sync lock. */
	_Atomic uint64_t durable;
	_Atomic uint32_t awaited_arrivals;
	_Atomic uint32_t gathering;
	uint64_t doubted; /* a record that starts before this may have met a sync that failed */
	int64_t sync_ns;
	uint32_t synced_arrivals;

	_Atomic uint32_t events[QD_EVENT_BUCKETS][QD_AWAIT_COUNT];
	_Atomic uint64_t turns[QD_TURN_BUCKETS];
	struct qd_slot slots[QD_SLOT_COUNT];
	struct qd_undo undo; /* under the commit lock */
};

#endif
