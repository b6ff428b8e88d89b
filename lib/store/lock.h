/* lock.h - who is alive, and how connections keep out of each other's way. */
#ifndef QD_STORE_LOCK_H
#define QD_STORE_LOCK_H

#include "store/private.h"

/* Every connection shares the lock on this byte of the identity file; recovery has it alone. */
#define QD_CONNECTED_BYTE 0

/* Of those who find that recovery is needed, only the holder of this one goes on trying. */
#define QD_RECOVERER_BYTE (QD_SLOT_COUNT + 1)

/* ---- Owners: who holds a claim.  0 is nobody. ---- */

#define QD_OWNER_BITS 56
#define QD_UNIT_BITS 10
#define QD_OWNER_PREPARED ((uint64_t)1 << (QD_OWNER_BITS - 1)) /* with the unit's id */

int qd_slot_take(struct qd_store *store, struct qd_error *error);
void qd_slot_give_up(struct qd_store *store);

/* Unit 0 stands for the connection itself. */
uint64_t qd_owner_of(const struct qd_store *store, uint32_t unit);
bool qd_owner_is_ours(const struct qd_store *store, uint64_t owner);
bool qd_owner_is_alive(const struct qd_store *store, uint64_t owner);

/* ---- Mutexes in the shared state.  Taking one from the dead marks it dirty. ---- */

int qd_mutex_lock(struct qd_store *store, struct qd_mutex *mutex, struct qd_error *error);
bool qd_mutex_try(struct qd_store *store, struct qd_mutex *mutex);
void qd_mutex_unlock(struct qd_mutex *mutex);

/* One round of qd_mutex_lock, which ends at any unlock.  Start *waited_ns at 0. */
int qd_mutex_contend(struct qd_store *store, struct qd_mutex *mutex, int64_t *waited_ns,
                     bool *taken, struct qd_error *error);

/* ---- The keeper of a queue may create, replace and remove its files. ---- */

/* QD_RC_OBJECT_IN_USE after wait_ms.  Take it before any mutex. */
int qd_keeper_lock(struct qd_store *store, const char *queue, int64_t wait_ms,
                   struct qd_error *error);
void qd_keeper_unlock(struct qd_store *store, const char *queue);

/* ---- Events ---- */

/* Under the commit lock, and before the change that it announces, so that death cannot lose it. */
void qd_event_signal(_Atomic uint32_t *event);

/* Sleeps unless the event has been signalled since it had the value seen. */
int qd_event_wait(struct qd_store *store, _Atomic uint32_t *event, uint32_t seen, int64_t wait_ms,
                  struct qd_error *error);

#endif
