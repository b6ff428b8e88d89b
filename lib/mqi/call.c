/*
 * call.c - find a call's connection, keep other threads out of it, and report the outcome.
 *
 * C1  A handle is a number, never a pointer, and slots are never freed.  So any handle can be
 *     looked up at any moment, with no lock on the table.
 * C2  Only a connection that threads share has its mutex taken.  Any other has one owner.
 * C3  A child of fork(2) has none of its parent's connections, and leaves their memory alone.
 */
#include "mqi/call.h"

#include "base/fork.h"
#include "mqi/message.h"
#include "mqi/qdeck-mqi.h"
#include "qdeck-operations.h"

#include <pthread.h>
#include <stdatomic.h>

#define SLOT_COUNT 4096
#define USES_MAX (MQI_HANDLE_MAX / SLOT_COUNT - 1)

/* In the place of a slot's handle. */
#define VACANT 0
#define BEING_FILLED (-1)

struct mqi_slot {
	_Atomic MQHCONN handle;
	_Atomic MQLONG sharing;
	_Atomic uint32_t fork_depth;
	pthread_mutex_t mutex;
	MQLONG uses;
	struct mqi_connection *connection;
};

static struct mqi_slot slots[SLOT_COUNT];

static _Thread_local struct {
	MQHCONN handle;
	struct mqi_slot *occupied; /* by a call that a signal handler may have interrupted */
	struct qd_error error;
} thread;

static pthread_key_t thread_end_key;

/* ---- Slots ---- */

static bool holds(const struct mqi_slot *slot, MQHCONN handle)
{
	return handle > 0 && slot->handle == handle && slot->fork_depth == qd_fork_depth(); /* C3 */
}

static struct mqi_slot *slot_of(MQHCONN handle)
{
	return &slots[(unsigned)handle % SLOT_COUNT]; /* C1 */
}

MQHCONN mqi_thread_handle(void)
{
	return holds(slot_of(thread.handle), thread.handle) ? thread.handle : MQHC_DEF_HCONN;
}

static int fail_handle(struct mqi_call *call, MQHCONN handle)
{
	return qd_fail(call->error, MQRC_HCONN_ERROR,
	               "%d is not the handle of a connection that this thread may use", handle);
}

/* C2 */
static int lock(struct mqi_call *call, struct mqi_slot *slot, MQHCONN handle)
{
	MQLONG sharing = slot->sharing;

	if (!holds(slot, handle) || sharing == MQCNO_HANDLE_SHARE_NONE)
		return fail_handle(call, handle);
	if (sharing == MQCNO_HANDLE_SHARE_BLOCK)
		pthread_mutex_lock(&slot->mutex);
	else if (pthread_mutex_trylock(&slot->mutex) != 0)
		return qd_fail(call->error, MQRC_CALL_IN_PROGRESS,
		               "another thread is using the connection");
	if (holds(slot, handle))
		return 0;
	pthread_mutex_unlock(&slot->mutex);
	return fail_handle(call, handle);
}

static void occupy(struct mqi_call *call, struct mqi_slot *slot)
{
	thread.occupied = slot;
	call->slot = slot;
	call->connection = slot->connection;
}

int mqi_occupy(struct mqi_call *call, MQHCONN handle)
{
	struct mqi_slot *slot = slot_of(handle);
	int rc = handle == thread.handle && holds(slot, handle) ? 0 : lock(call, slot, handle);

	if (rc == 0)
		occupy(call, slot);
	return rc;
}

static void vacate(struct mqi_call *call, bool for_good)
{
	struct mqi_slot *slot = call->slot;
	bool is_shared = slot->sharing != MQCNO_HANDLE_SHARE_NONE;

	if (for_good)
		slot->handle = VACANT;
	if (is_shared)
		pthread_mutex_unlock(&slot->mutex);
	thread.occupied = NULL;
	call->slot = NULL;
	call->connection = NULL;
}

/* A thread that ends without MQDISC backs out, as a process does. */
static void end_thread(void *unused)
{
	struct mqi_call call = { .error = &thread.error };

	(void)unused;
	if (!thread.occupied && mqi_occupy(&call, mqi_thread_handle()) == 0)
		mqi_disconnect(&call);
}

static void create_key(void)
{
	(void)pthread_key_create(&thread_end_key, end_thread);
}

int mqi_register(struct mqi_call *call, struct mqi_connection *connection, MQLONG sharing)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct mqi_slot *slot = slots;

	while (!atomic_compare_exchange_strong(&slot->handle, &(MQHCONN){ VACANT }, BEING_FILLED))
		if (++slot == slots + SLOT_COUNT)
			return qd_fail(call->error, MQRC_MAX_CONNS_LIMIT_REACHED,
			               "a process may have at most %d connections", SLOT_COUNT);
	slot->uses = slot->uses % USES_MAX + 1;
	slot->sharing = sharing;
	slot->fork_depth = qd_fork_depth();
	slot->connection = connection;
	connection->handle = slot->uses * SLOT_COUNT + (MQHCONN)(slot - slots);
	if (sharing == MQCNO_HANDLE_SHARE_NONE) {
		thread.handle = connection->handle;
		pthread_once(&once, create_key);
		(void)pthread_setspecific(thread_end_key, slot);
	} else {
		pthread_mutex_lock(&slot->mutex);
	}
	slot->handle = connection->handle;
	occupy(call, slot);
	return 0;
}

void mqi_unregister(struct mqi_call *call)
{
	if (thread.handle == call->slot->handle)
		thread.handle = MQHC_DEF_HCONN;
	vacate(call, true);
}

/* ---- Calls ---- */

int mqi_start(struct mqi_call *call, PMQLONG comp_code, PMQLONG reason)
{
	*call = (struct mqi_call){ .error = &thread.error };
	call->comp_code = comp_code;
	call->reason = reason;
	/* A thread that was cancelled in the library could keep one of the store's locks. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &call->cancel_state);
	if (!comp_code || !reason)
		return qd_fail(call->error, MQRC_UNEXPECTED_ERROR,
		               "CompCode or Reason is a null pointer");
	if (thread.occupied)
		return qd_fail(call->error, MQRC_CALL_IN_PROGRESS,
		               "a signal handler cannot make a call inside another");
	return 0;
}

int mqi_enter(struct mqi_call *call, MQHCONN handle, PMQLONG comp_code, PMQLONG reason)
{
	int rc = mqi_start(call, comp_code, reason);

	if (rc != 0)
		return rc;
	if (handle == MQHC_DEF_HCONN)
		handle = mqi_thread_handle();
	return handle == MQHC_DEF_HCONN ? mqi_connect(call, "", MQCNO_HANDLE_SHARE_NONE)
	                                : mqi_occupy(call, handle);
}

/* The nearest that MQ has to one of qdeck's own. */
static MQLONG mq_reason(int reason)
{
	switch (reason) {
	case QD_RC_UNAVAILABLE:
	case QD_RC_USAGE:
		return MQRC_ENVIRONMENT_ERROR;
	case QD_RC_IO:
	case QD_RC_NO_SUCH_FILE:
		return MQRC_RESOURCE_PROBLEM;
	default:
		return reason > 0 && reason < MQRC_ALIAS_BASE_Q_TYPE_ERROR ? MQRC_UNEXPECTED_ERROR
		                                                           : reason;
	}
}

void mqi_leave(struct mqi_call *call, int rc)
{
	mqi_messages_let_go(call);
	if (call->slot)
		vacate(call, false);
	if (rc == 0 && call->warning == 0)
		call->error->text[0] = '\0';
	if (call->comp_code)
		*call->comp_code = rc != 0 ? MQCC_FAILED : call->warning != 0;
	if (call->reason)
		*call->reason = mq_reason(rc != 0 ? rc : call->warning);
	pthread_setcancelstate(call->cancel_state, NULL);
}

int mqi_heed_quiesce(struct mqi_call *call, MQLONG fails_if_quiescing)
{
	struct qd_connection *connection = call->connection->connection;

	qd_ignore_quiesce(connection, !fails_if_quiescing);
	return qd_check_running(connection, call->error);
}

const char *qd_mqi_explanation(void)
{
	return thread.error.text;
}
