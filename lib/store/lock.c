/*
 * lock.c - who is alive, and how connections keep out of each other's way.
 *
 * K1  A connection is alive exactly while it holds the kernel's lock on its slot's byte.
 * K2  A mutex names its holder, so it costs no system call and is never left stale.
 * K3  Every wait for a mutex is bounded, and its failure names the holder.
 * K4  A child of fork(2) has none of its parent's locks, and so may not act in its name.
 */
#include "store/lock.h"

#include "base/clock.h"
#include "base/fork.h"
#include "store/checksum.h"

#include <limits.h>
#include <unistd.h>

/* Bytes of the identity file.  Names are hashed into the two high ranges. */
#define FIRST_SLOT_BYTE 1
#define NAME_HASH_BITS 60
#define KEEPER_BYTES ((uint64_t)1 << NAME_HASH_BITS)
#define NAMED_BYTES ((uint64_t)2 << NAME_HASH_BITS)

/* A mutex's word: sleepers, held, the low bits of the holder's generation, and its slot. */
#define MUTEX_SLEEPERS (1U << 31)
#define MUTEX_HELD (1U << 30)
#define MUTEX_GENERATION_MASK ((MUTEX_HELD - 1) >> QD_SLOT_BITS)

/* An event's word counts in twos; the low bit says that somebody sleeps on it. */
#define EVENT_SLEEPERS 1U
#define EVENT_STEP 2U

/* A death wakes nobody, so a waiter looks for one this often. */
#define DEATH_CHECK_MS 10

/* If a look takes longer the waiter was stopped itself, and most likely with the holder. */
#define LOOK_MAX_NS (250 * QD_NS_PER_MS)

static bool is_inherited(const struct qd_store *store)
{
	return store->fork_depth != qd_fork_depth();
}

static bool try_slot(struct qd_store *store, uint32_t number)
{
	struct qd_slot *slot = &store->state->slots[number];

	if (qd_os_lock(store->identity, FIRST_SLOT_BYTE + number, QD_OS_EXCLUSIVE) < 0)
		return false;
	store->slot = number;
	do
		store->slot_generation = atomic_fetch_add(&slot->generation, 1) + 1;
	while (store->slot_generation == 0);
	atomic_store(&slot->process, (uint32_t)getpid());
	return true;
}

int qd_slot_take(struct qd_store *store, struct qd_error *error)
{
	/* First those that were given up, and then those whose holders may have died. */
	for (uint32_t turn = 0; turn < 2 * QD_SLOT_COUNT; turn++) {
		uint32_t number = turn % QD_SLOT_COUNT;

		if (turn < QD_SLOT_COUNT && atomic_load(&store->state->slots[number].process) != 0)
			continue;
		if (try_slot(store, number))
			return 0;
		if (errno != EAGAIN)
			return qd_fail_system(error, "cannot lock %s", store->name);
	}
	return qd_fail(error, QD_RC_MAX_CONNS_LIMIT_REACHED, "%s already has %u connections",
	               store->name, QD_SLOT_COUNT);
}

void qd_slot_give_up(struct qd_store *store)
{
	if (store->slot_generation == 0 || is_inherited(store))
		return;
	atomic_store(&store->state->slots[store->slot].process, 0);
	(void)qd_os_lock(store->identity, FIRST_SLOT_BYTE + store->slot, QD_OS_UNLOCKED);
	store->slot_generation = 0;
}

static bool is_alive(const struct qd_store *store, uint32_t slot, uint32_t generation,
                     uint32_t generation_mask)
{
	if ((atomic_load(&store->state->slots[slot].generation) & generation_mask) != generation)
		return false;
	return slot == store->slot || qd_os_is_locked(store->identity, FIRST_SLOT_BYTE + slot);
}

uint64_t qd_owner_of(const struct qd_store *store, uint32_t unit)
{
	uint64_t connection = (uint64_t)store->slot_generation << QD_SLOT_BITS | store->slot;

	return connection << QD_UNIT_BITS | unit;
}

bool qd_owner_is_ours(const struct qd_store *store, uint64_t owner)
{
	return owner >> QD_UNIT_BITS == qd_owner_of(store, 0) >> QD_UNIT_BITS;
}

bool qd_owner_is_alive(const struct qd_store *store, uint64_t owner)
{
	uint64_t connection = owner >> QD_UNIT_BITS;

	return (owner & QD_OWNER_PREPARED) ||
	       is_alive(store, (uint32_t)(connection % QD_SLOT_COUNT),
	                (uint32_t)(connection >> QD_SLOT_BITS), UINT32_MAX);
}

static uint32_t our_word(const struct qd_store *store)
{
	return MUTEX_HELD | (store->slot_generation & MUTEX_GENERATION_MASK) << QD_SLOT_BITS |
	       store->slot;
}

static bool take_if_free(struct qd_store *store, struct qd_mutex *mutex)
{
	uint32_t unheld = 0;

	return atomic_compare_exchange_strong(&mutex->word, &unheld, our_word(store));
}

static bool take_if_dead(struct qd_store *store, struct qd_mutex *mutex, uint32_t word)
{
	if (is_alive(store, word % QD_SLOT_COUNT, word >> QD_SLOT_BITS & MUTEX_GENERATION_MASK,
	             MUTEX_GENERATION_MASK))
		return false;
	if (!atomic_compare_exchange_strong(&mutex->word, &word, our_word(store) | MUTEX_SLEEPERS))
		return false;
	atomic_store(&mutex->dirty, true);
	return true;
}

bool qd_mutex_try(struct qd_store *store, struct qd_mutex *mutex)
{
	uint32_t word = atomic_load(&mutex->word);

	if (is_inherited(store))
		return false;
	return word == 0 ? take_if_free(store, mutex) : take_if_dead(store, mutex, word);
}

int qd_mutex_contend(struct qd_store *store, struct qd_mutex *mutex, int64_t *waited_ns,
                     bool *taken, struct qd_error *error)
{
	uint32_t word = atomic_load(&mutex->word);
	int64_t began_ns;
	int64_t took_ns;

	*taken = word == 0 && take_if_free(store, mutex);
	if (word == 0 ||
	    !atomic_compare_exchange_strong(&mutex->word, &word, word | MUTEX_SLEEPERS))
		return 0;
	word |= MUTEX_SLEEPERS;
	began_ns = qd_os_monotonic_ns();
	if (qd_os_wait(&mutex->word, word, DEATH_CHECK_MS * QD_NS_PER_MS) == 0)
		return 0;
	*taken = take_if_dead(store, mutex, word);
	took_ns = qd_os_monotonic_ns() - began_ns;
	*waited_ns += QD_MIN(took_ns, LOOK_MAX_NS);
	if (*taken || *waited_ns < store->patience_ms * QD_NS_PER_MS)
		return 0;
	return qd_fail(error, QD_RC_Q_MGR_NOT_AVAILABLE,
	               "process %" PRIu32 " has held a lock on %s for %" PRId64
	               " s; if it is stopped, continue it or kill it",
	               atomic_load(&store->state->slots[word % QD_SLOT_COUNT].process), store->name,
	               store->patience_ms / QD_MS_PER_SECOND);
}

int qd_mutex_lock(struct qd_store *store, struct qd_mutex *mutex, struct qd_error *error)
{
	int64_t waited_ns = 0;
	bool taken = false;
	int reason = 0;

	if (is_inherited(store))
		return qd_fail(error, QD_RC_HCONN_ERROR,
		               "this connection to %s is the parent process's; connect again",
		               store->name);
	while (reason == 0 && !taken)
		reason = qd_mutex_contend(store, mutex, &waited_ns, &taken, error);
	return reason;
}

void qd_mutex_unlock(struct qd_mutex *mutex)
{
	/* All are woken: one alone might be stopped, or have no more need of the mutex. */
	if (atomic_exchange(&mutex->word, 0) & MUTEX_SLEEPERS)
		qd_os_wake(&mutex->word, INT_MAX);
}

void qd_event_signal(_Atomic uint32_t *event)
{
	if (atomic_fetch_add(event, EVENT_STEP) & EVENT_SLEEPERS) {
		qd_os_wake(event, INT_MAX);
		atomic_fetch_and(event, ~EVENT_SLEEPERS);
	}
}

static void sleep_on(_Atomic uint32_t *event, uint32_t seen, int64_t wait_ms)
{
	uint32_t awake = seen & ~EVENT_SLEEPERS;

	(void)atomic_compare_exchange_strong(event, &awake, seen | EVENT_SLEEPERS);
	(void)qd_os_wait(event, seen | EVENT_SLEEPERS, wait_ms * QD_NS_PER_MS);
}

int qd_event_wait(struct qd_store *store, _Atomic uint32_t *event, uint32_t seen, int64_t wait_ms,
                  struct qd_error *error)
{
	atomic_store(&store->sleeping_on, event);
	if (!atomic_load(&store->interrupted))
		sleep_on(event, seen, wait_ms);
	atomic_store(&store->sleeping_on, NULL);
	if (atomic_load(&store->interrupted))
		return qd_fail(error, QD_RC_INTERRUPTED, "interrupted");
	return 0;
}

int qd_store_pause(struct qd_store *store, int64_t wait_ms, struct qd_error *error)
{
	return qd_event_wait(store, &store->pause, atomic_load(&store->pause), wait_ms, error);
}

void qd_store_interrupt(struct qd_store *store)
{
	_Atomic uint32_t *event;
	int cause = errno;

	atomic_store(&store->interrupted, true);
	event = atomic_load(&store->sleeping_on);
	if (event) {
		atomic_fetch_add(event, EVENT_STEP);
		qd_os_wake(event, INT_MAX);
	}
	errno = cause;
}

static uint64_t byte_of(uint64_t range, const char *name)
{
	return range | qd_wide_hash(qd_bytes_of(name)) % KEEPER_BYTES;
}

/* The kernel cannot wait for a lock with a time limit, so this tries, and sleeps on an event. */
static int lock_name(struct qd_store *store, uint64_t range, const char *name, int64_t wait_ms,
                     struct qd_error *error)
{
	_Atomic uint32_t *unlocks = &store->state->unlocks;
	int64_t deadline = qd_deadline_after(wait_ms);
	int reason = 0;

	while (reason == 0) {
		uint32_t seen = atomic_load(unlocks);

		if (qd_os_lock(store->identity, byte_of(range, name), QD_OS_EXCLUSIVE) == 0)
			return 0;
		if (errno != EAGAIN)
			return qd_fail_system(error, "cannot lock %s", name);
		if (qd_deadline_left_ms(deadline) == 0)
			return qd_fail(error, QD_RC_OBJECT_IN_USE, "%s is in use", name);
		/* An interrupted connection still needs the keeper's lock, to back out. */
		if (range == KEEPER_BYTES)
			sleep_on(unlocks, seen, DEATH_CHECK_MS);
		else
			reason = qd_event_wait(store, unlocks, seen, DEATH_CHECK_MS, error);
	}
	return reason;
}

static void unlock_name(struct qd_store *store, uint64_t range, const char *name)
{
	(void)qd_os_lock(store->identity, byte_of(range, name), QD_OS_UNLOCKED);
	qd_event_signal(&store->state->unlocks);
}

int qd_keeper_lock(struct qd_store *store, const char *queue, int64_t wait_ms,
                   struct qd_error *error)
{
	return lock_name(store, KEEPER_BYTES, queue, wait_ms, error);
}

void qd_keeper_unlock(struct qd_store *store, const char *queue)
{
	unlock_name(store, KEEPER_BYTES, queue);
}

int qd_store_lock(struct qd_store *store, const char *name, int64_t wait_ms, struct qd_error *error)
{
	return lock_name(store, NAMED_BYTES, name, wait_ms, error);
}

void qd_store_unlock(struct qd_store *store, const char *name)
{
	unlock_name(store, NAMED_BYTES, name);
}
