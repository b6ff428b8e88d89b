/*
 * ring.h - shared memory through which a task's processes hand occurrences to their collector.
 *
 * It gives them one order, costs a writer no system call and no file descriptor, and keeps what
 * was written however the writer dies.  The kernel frees it with its last user.
 */
#ifndef QD_CAPTURE_RING_H
#define QD_CAPTURE_RING_H

#include "capture/occurrence.h"

#include <pthread.h>
#include <stdatomic.h>

#define QD_RING_VARIABLE "QDECK_CAPTURE"
#define QD_RING_ADDRESS_BYTES 48
#define QD_RING_BYTES (4 * QD_CONTAINER_MAX)
#define QD_RING_WATCHES_MAX 256

/* What the collector wants to hear of.  It judges each occurrence again, so more does no harm. */
struct qd_watch {
	unsigned points;
	size_t argument_bytes; /* how much of a program's arguments */
	char component[QD_CAPTURE_TEXT_MAX + 1];
	char context[QD_CAPTURE_TEXT_MAX + 1];
};

struct qd_watches {
	size_t count;
	struct qd_watch each[QD_RING_WATCHES_MAX];
};

/* Facts that a process leaves without taking a lock, as a dying one must. */
struct qd_ring_notes {
	atomic_bool has_abended;
	atomic_int signal; /* that libcob caught and turned into an exit */
	atomic_bool has_foreign_libcob;
};

struct qd_ring {
	uint64_t token; /* also in the address, since the kernel reuses ids */
	pthread_mutex_t writing;
	pthread_mutex_t collecting; /* held for as long as the collector lives */
	atomic_bool is_closed;
	struct qd_ring_notes notes;

	/* These count bytes, and wrap. */
	_Atomic uint32_t written;
	_Atomic uint32_t taken;

	_Atomic uint32_t bell;
	atomic_bool collector_sleeps;
	atomic_bool writer_sleeps;

	atomic_bool current; /* which list of watches; the other is the collector's to change */
	struct qd_watches watches[2];
	uint8_t bytes[QD_RING_BYTES];
};

/* ---- For writers ---- */

/* NULL unless the address is that of a ring that this process may use. */
struct qd_ring *qd_ring_attach(const char *address);

static inline const struct qd_watches *qd_ring_watches(const struct qd_ring *ring)
{
	return &ring->watches[ring->current];
}

/* Waits while the ring is full, unless the collector has gone. */
void qd_ring_write(struct qd_ring *ring, const struct qd_occurrence *occurrence);

/* ---- For the collector ---- */

/* NULL, with errno set, on failure. */
struct qd_ring *qd_ring_create(char address[QD_RING_ADDRESS_BYTES]);
void qd_ring_destroy(struct qd_ring *ring); /* NULL is allowed */

/* What an occurrence that has been read points into. */
struct qd_ring_parcel {
	char texts[3][QD_CAPTURE_TEXT_MAX + 1];
	uint8_t container[QD_CONTAINER_MAX];
};

enum qd_ring_outcome {
	QD_RING_READ,
	QD_RING_EMPTY,
	QD_RING_SPOILT, /* a program has written over it; all that it held is dropped */
};

enum qd_ring_outcome qd_ring_read(struct qd_ring *ring, struct qd_ring_parcel *parcel,
                                  struct qd_occurrence *occurrence);

/*
 * Sleeps until the bell no longer has that value, or for wait_ms.  A full ring rings it, and so
 * does any write if is_eager.
 */
void qd_ring_wait(struct qd_ring *ring, uint32_t bell, bool is_eager, int64_t wait_ms);

/* Safe in a signal handler. */
void qd_ring_bell(struct qd_ring *ring);

#endif
