/*
 * ring.c - both ends of the ring.  It is part of the preloaded library too.
 *
 * R1  An entry counts once `written` has passed it, so a writer that dies leaves none by halves.
 * R2  The collector never takes the writers' lock, so a stopped program cannot hold it up.
 * R3  The collector checks all that it reads: the memory is within reach of any stray pointer.
 */
#include "capture/ring.h"

#include "base/os.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <sys/stat.h>

#define TEXT_COUNT 3
#define LIFE_CHECK_NS (100 * QD_NS_PER_MS)

/* The texts and the container follow it. */
struct entry {
	int64_t time_ms;
	int64_t key;
	uint64_t room;
	uint32_t container_length;
	uint8_t text_lengths[TEXT_COUNT];
	uint8_t point;
	uint8_t is_cut;
};

static size_t length_of(const struct entry *entry)
{
	size_t length = sizeof(*entry) + entry->container_length;

	for (size_t i = 0; i < TEXT_COUNT; i++)
		length += entry->text_lengths[i];
	return length;
}

static struct qd_ring *map(int id)
{
	void *memory = shmat(id, NULL, 0);

	return (intptr_t)memory == -1 ? NULL : memory;
}

void qd_ring_bell(struct qd_ring *ring)
{
	ring->bell++;
	qd_os_wake(&ring->bell, 1);
}

/* ---- Writing ---- */

struct qd_ring *qd_ring_attach(const char *address)
{
	char *rest;
	int id = (int)strtol(address, &rest, 10);
	uint64_t token = strtoull(rest, NULL, 16);
	struct shmid_ds segment;
	struct qd_ring *ring;

	if (shmctl(id, IPC_STAT, &segment) != 0 || segment.shm_segsz != sizeof(*ring))
		return NULL;
	ring = map(id);
	if (!ring || ring->token == token)
		return ring;
	shmdt(ring);
	return NULL;
}

static void check_collector(struct qd_ring *ring)
{
	int answer = pthread_mutex_trylock(&ring->collecting);

	if (answer != EBUSY)
		ring->is_closed = true;
	if (answer == 0 || answer == EOWNERDEAD)
		pthread_mutex_unlock(&ring->collecting);
}

static bool wait_for_room(struct qd_ring *ring, size_t length)
{
	while (!ring->is_closed) {
		uint32_t taken = ring->taken;

		if (ring->written - taken + length <= QD_RING_BYTES)
			return true;
		ring->writer_sleeps = true;
		qd_ring_bell(ring);
		(void)qd_os_wait(&ring->taken, taken, LIFE_CHECK_NS);
		check_collector(ring);
	}
	return false;
}

static void copy_in(struct qd_ring *ring, uint32_t *position, const void *data, size_t length)
{
	size_t at = *position % QD_RING_BYTES;
	size_t first = QD_MIN(length, QD_RING_BYTES - at);

	if (length == 0)
		return;
	memcpy(ring->bytes + at, data, first);
	memcpy(ring->bytes, (const uint8_t *)data + first, length - first);
	*position += (uint32_t)length;
}

void qd_ring_write(struct qd_ring *ring, const struct qd_occurrence *occurrence)
{
	const char *texts[] = { occurrence->component, occurrence->context, occurrence->path };
	struct entry entry = {
		.time_ms = occurrence->time_ms,
		.key = occurrence->key,
		.room = occurrence->room,
		.container_length =
			(uint32_t)QD_MIN(occurrence->container.length, QD_CONTAINER_MAX),
		.point = (uint8_t)occurrence->point,
		.is_cut = occurrence->container.length > QD_CONTAINER_MAX,
	};
	int answer = pthread_mutex_lock(&ring->writing);

	if (answer == EOWNERDEAD) /* R1 */
		answer = pthread_mutex_consistent(&ring->writing);
	if (answer != 0)
		return;
	for (size_t i = 0; i < TEXT_COUNT; i++)
		entry.text_lengths[i] = (uint8_t)strnlen(texts[i], QD_CAPTURE_TEXT_MAX);
	if (wait_for_room(ring, length_of(&entry))) {
		uint32_t position = ring->written;

		copy_in(ring, &position, &entry, sizeof(entry));
		for (size_t i = 0; i < TEXT_COUNT; i++)
			copy_in(ring, &position, texts[i], entry.text_lengths[i]);
		copy_in(ring, &position, occurrence->container.data, entry.container_length);
		ring->written = position;
	}
	pthread_mutex_unlock(&ring->writing);
	if (ring->collector_sleeps && atomic_exchange(&ring->collector_sleeps, false))
		qd_ring_bell(ring);
}

/* ---- Collecting ---- */

static void make_lock(pthread_mutex_t *lock)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
	pthread_mutex_init(lock, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

struct qd_ring *qd_ring_create(char address[QD_RING_ADDRESS_BYTES])
{
	int id = shmget(IPC_PRIVATE, sizeof(struct qd_ring), S_IRUSR | S_IWUSR);
	struct qd_ring *ring;

	if (id < 0)
		return NULL;
	ring = map(id);
	/* Linux lets others attach a removed segment for as long as anybody has it. */
	shmctl(id, IPC_RMID, NULL);
	if (!ring)
		return NULL;
	ring->token = (uint64_t)qd_os_wall_ns();
	make_lock(&ring->writing);
	make_lock(&ring->collecting);
	pthread_mutex_lock(&ring->collecting);
	(void)snprintf(address, QD_RING_ADDRESS_BYTES, "%d %" PRIx64, id, ring->token);
	return ring;
}

void qd_ring_destroy(struct qd_ring *ring)
{
	if (!ring)
		return;
	ring->is_closed = true;
	pthread_mutex_unlock(&ring->collecting);
	shmdt(ring);
}

static void copy_out(const struct qd_ring *ring, uint32_t *position, void *data, size_t length)
{
	size_t at = *position % QD_RING_BYTES;
	size_t first = QD_MIN(length, QD_RING_BYTES - at);

	memcpy(data, ring->bytes + at, first);
	memcpy((uint8_t *)data + first, ring->bytes, length - first);
	*position += (uint32_t)length;
}

/* A writer that waits is woken when half is free, so that the two do not take turns by the entry.
 */
static void give_back(struct qd_ring *ring, uint32_t position, uint32_t written)
{
	ring->taken = position;
	if (written - position <= QD_RING_BYTES / 2 && ring->writer_sleeps &&
	    atomic_exchange(&ring->writer_sleeps, false))
		qd_os_wake(&ring->taken, 1);
}

enum qd_ring_outcome qd_ring_read(struct qd_ring *ring, struct qd_ring_parcel *parcel,
                                  struct qd_occurrence *occurrence)
{
	uint32_t written = ring->written;
	uint32_t position = ring->taken;
	uint32_t held = written - position;
	struct entry entry;

	if (held == 0)
		return QD_RING_EMPTY;
	copy_out(ring, &position, &entry, sizeof(entry));
	if (held > QD_RING_BYTES || entry.container_length > QD_CONTAINER_MAX ||
	    length_of(&entry) > held || entry.point > QD_POINT_PROGRAM_EXIT) { /* R3 */
		give_back(ring, written, written);
		return QD_RING_SPOILT;
	}
	for (size_t i = 0; i < TEXT_COUNT; i++) {
		copy_out(ring, &position, parcel->texts[i], entry.text_lengths[i]);
		parcel->texts[i][entry.text_lengths[i]] = '\0';
	}
	copy_out(ring, &position, parcel->container, entry.container_length);
	give_back(ring, position, written);
	*occurrence = (struct qd_occurrence){
		.point = entry.point,
		.time_ms = entry.time_ms,
		.component = parcel->texts[0],
		.context = parcel->texts[1],
		.path = parcel->texts[2],
		.container = { parcel->container, entry.container_length },
		.room = (size_t)QD_MIN(entry.room, QD_CONTAINER_MAX),
		.is_cut = entry.is_cut != 0,
		.key = entry.key,
	};
	return QD_RING_READ;
}

void qd_ring_wait(struct qd_ring *ring, uint32_t bell, bool is_eager, int64_t wait_ms)
{
	ring->collector_sleeps = is_eager;
	if (!is_eager || ring->written == ring->taken)
		(void)qd_os_wait(&ring->bell, bell, wait_ms * QD_NS_PER_MS);
	ring->collector_sleeps = false;
}
