/*
 * call.h - connections, and what every verb does first and last.
 *
 *	struct mqi_call call;
 *	int rc = mqi_enter(&call, Hconn, CompCode, Reason);
 *
 *	mqi_leave(&call, rc != 0 ? rc : work(&call));
 *
 * The library's reason codes are MQ's, so most of them pass straight through.
 */
#ifndef QD_MQI_CALL_H
#define QD_MQI_CALL_H

#include "format/ccsid.h"
#include "format/rfh2.h"
#include "mqi/arguments.h"

/* Handles stay within COBOL's nine digits. */
#define MQI_HANDLE_MAX 999999999

struct mqi_connection {
	MQHCONN handle;
	struct qd_connection *connection;
	struct qd_database *database; /* the enlisted one, or NULL */
	struct qd_buffer objects;     /* struct mqi_object * */
	bool is_in_unit;
	MQSTS asynchronous_puts; /* since the last MQSTAT */

	/* Memory that one call after another uses. */
	struct qd_buffer data;
	struct qd_buffer converted;
	struct qd_buffer properties;
	struct qd_converter converter;
	struct qd_rfh2_reader folders;
};

struct mqi_call {
	struct mqi_connection *connection;
	struct qd_error *error; /* the thread's */
	int warning;
	PMQLONG comp_code;
	PMQLONG reason;
	struct mqi_slot *slot;
	struct mqi_message *messages[2]; /* the handles that it is using */
	int cancel_state;
};

/* For a verb that has no connection yet, or needs none. */
int mqi_start(struct mqi_call *call, PMQLONG comp_code, PMQLONG reason);

int mqi_enter(struct mqi_call *call, MQHCONN handle, PMQLONG comp_code, PMQLONG reason);

/* Tells the program of the failure, else of the warning. */
void mqi_leave(struct mqi_call *call, int rc);

/* The call succeeds, with this warning. */
#define mqi_warn(call, reason, ...) ((call)->warning = qd_fail((call)->error, reason, __VA_ARGS__))

/* Only a call that asks to fail does so when the queue manager is quiesced. */
int mqi_heed_quiesce(struct mqi_call *call, MQLONG fails_if_quiescing);

/* ---- For connect.c ---- */

/* The connection that this thread has to itself, or MQHC_DEF_HCONN. */
MQHCONN mqi_thread_handle(void);

/* Enters the connection that this thread has or that any may use; sharing is an MQCNO_ option. */
int mqi_occupy(struct mqi_call *call, MQHCONN handle);
int mqi_register(struct mqi_call *call, struct mqi_connection *connection, MQLONG sharing);

/* The call no longer has a connection, and its handle is stale. */
void mqi_unregister(struct mqi_call *call);

/* ---- connect.c ---- */

int mqi_connect(struct mqi_call *call, const char *name, MQLONG sharing);

/* Backs out whatever is left. */
void mqi_disconnect(struct mqi_call *call);

/* ---- unit.c ---- */

int mqi_commit(struct mqi_call *call);

/* Leaves the enlisted database in no transaction, and free to commit. */
void mqi_withdraw_database(struct mqi_connection *connection);

#endif
