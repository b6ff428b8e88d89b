/* connect.c - MQCONN, MQCONNX and MQDISC, and the two verbs for callbacks, which are refused. */
#include "mqi/call.h"

#include "base/os.h"
#include "mqi/message.h"
#include "mqi/object.h"
#include "qdeck-database.h"
#include "qdeck-operations.h"

#include <stdlib.h>

#define SHARING (MQCNO_HANDLE_SHARE_NONE | MQCNO_HANDLE_SHARE_BLOCK | MQCNO_HANDLE_SHARE_NO_BLOCK)
#define BINDING (MQCNO_FASTPATH_BINDING | MQCNO_SHARED_BINDING | MQCNO_ISOLATED_BINDING)
#define PLACE (MQCNO_LOCAL_BINDING | MQCNO_CLIENT_BINDING)
#define RECONNECTION (MQCNO_RECONNECT | MQCNO_RECONNECT_DISABLED | MQCNO_RECONNECT_Q_MGR)

/* About a channel, or about what a queue manager is free not to record. */
#define MOOT                                                                                       \
	(MQCNO_NO_CONV_SHARING | MQCNO_ALL_CONVS_SHARE | MQCNO_CD_FOR_OUTPUT_ONLY |                \
	 MQCNO_USE_CD_SELECTION | MQCNO_ACCOUNTING_MQI_ENABLED | MQCNO_ACCOUNTING_MQI_DISABLED |   \
	 MQCNO_ACCOUNTING_Q_ENABLED | MQCNO_ACCOUNTING_Q_DISABLED | MQCNO_ACTIVITY_TRACE_ENABLED | \
	 MQCNO_ACTIVITY_TRACE_DISABLED)

/* ---- Connecting ---- */

/* A program knows the default one by its name, even if $QDECK_QMGR gives it as a directory. */
static int find_qmgr(const char *name, struct qd_connection **connection, struct qd_error *error)
{
	const char *given = getenv("QDECK_QMGR");

	if (name[0] != '\0' && given && strchr(given, '/') &&
	    qd_connect(NULL, 0, connection, error) == 0) {
		if (strcmp(qd_qmgr_name(*connection), name) == 0)
			return 0;
		qd_disconnect(*connection);
	}
	return qd_connect(name, 0, connection, error);
}

int mqi_connect(struct mqi_call *call, const char *name, MQLONG sharing)
{
	struct mqi_connection *connection = qd_os_allocate(sizeof(*connection));
	int rc;

	if (!connection)
		return qd_fail_memory(call->error);
	if (BYTE_ORDER == LITTLE_ENDIAN)
		rc = find_qmgr(name, &connection->connection, call->error);
	else
		rc = qd_fail(call->error, MQRC_ENVIRONMENT_ERROR,
		             "the MQI is offered on little-endian machines only");
	if (rc == 0)
		rc = qd_check_running(connection->connection, call->error);
	if (rc == 0)
		rc = mqi_register(call, connection, sharing);
	if (rc != 0) {
		qd_disconnect(connection->connection);
		qd_os_free(connection);
	}
	return rc;
}

static bool is_connected_to(struct mqi_call *call, const char *name)
{
	const struct qd_connection *present = call->connection->connection;
	struct qd_connection *named = NULL;
	bool is_same = strcmp(name, qd_qmgr_name(present)) == 0 ||
	               (find_qmgr(name, &named, call->error) == 0 &&
	                strcmp(qd_qmgr_directory(named), qd_qmgr_directory(present)) == 0);

	qd_disconnect(named);
	return is_same;
}

static int connect_again(struct mqi_call *call, const char *name)
{
	int rc = mqi_occupy(call, mqi_thread_handle());

	if (rc != 0)
		return rc;
	if (!is_connected_to(call, name))
		return qd_fail(call->error, MQRC_ANOTHER_Q_MGR_CONNECTED,
		               "this thread is connected to %s",
		               qd_qmgr_name(call->connection->connection));
	mqi_warn(call, MQRC_ALREADY_CONNECTED, "this thread is connected already");
	return 0;
}

static int connect_by_name(struct mqi_call *call, const MQCHAR *field, MQLONG sharing,
                           PMQHCONN handle)
{
	char text[MQ_Q_MGR_NAME_LENGTH + 1];
	const char *name = text;
	int rc;

	if (!handle)
		return qd_fail(call->error, MQRC_HCONN_ERROR, "Hconn is a null pointer");
	if (!field)
		return qd_fail(call->error, MQRC_Q_MGR_NAME_ERROR, "QMgrName is a null pointer");
	mqi_unpad(text, field, MQ_Q_MGR_NAME_LENGTH);
	name += name[0] == '*'; /* a client's group of queue managers, which here has one member */
	if (sharing == MQCNO_HANDLE_SHARE_NONE && mqi_thread_handle() != MQHC_DEF_HCONN)
		rc = connect_again(call, name);
	else
		rc = mqi_connect(call, name, sharing);
	*handle = rc == 0 ? call->connection->handle : MQHC_UNUSABLE_HCONN;
	return rc;
}

void MQCONN(PMQCHAR QMgrName, PMQHCONN Hconn, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_start(&call, CompCode, Reason);

	if (rc == 0)
		rc = connect_by_name(&call, QMgrName, MQCNO_HANDLE_SHARE_NONE, Hconn);
	mqi_leave(&call, rc);
}

static int read_options(const MQCNO *given, MQCNO *options, struct qd_error *error)
{
	static const MQLONG choices[] = { SHARING, BINDING, PLACE, RECONNECTION, 0 };
	const void *security;
	MQCSP credentials;
	int rc = mqi_read(MQI_CNO, given, options, error);

	if (rc != 0)
		return rc;
	security = options->SecurityParmsPtr;
	if (!security && options->SecurityParmsOffset != 0)
		security = (const char *)given + options->SecurityParmsOffset;
	rc = mqi_check_options(options->Options, SHARING | BINDING | PLACE | RECONNECTION | MOOT,
	                       choices, error);
	return rc != 0 || !security ? rc : mqi_read(MQI_CSP, security, &credentials, error);
}

static int connect_with_options(struct mqi_call *call, const MQCHAR *name, MQCNO *given,
                                PMQHCONN handle)
{
	char program[MQ_APPL_NAME_LENGTH + 1];
	MQCNO options = { MQCNO_DEFAULT };
	int rc = read_options(given, &options, call->error);
	MQLONG sharing = options.Options & SHARING;

	if (rc == 0)
		rc = connect_by_name(call, name, sharing ? sharing : MQCNO_HANDLE_SHARE_NONE,
		                     handle);
	if (rc != 0 || call->warning != 0)
		return rc;
	MQI_UNPAD(program, options.ApplName);
	if (program[0] != '\0')
		qd_name_program(call->connection->connection, program);
	if (options.Version >= MQCNO_VERSION_5 &&
	    qd_os_random(options.ConnectionId, sizeof(options.ConnectionId)) == 0)
		mqi_write(MQI_CNO, &options, given);
	return 0;
}

void MQCONNX(PMQCHAR QMgrName, PMQCNO ConnectOpts, PMQHCONN Hconn, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_start(&call, CompCode, Reason);

	if (rc == 0 && Hconn)
		*Hconn = MQHC_UNUSABLE_HCONN;
	mqi_leave(&call, rc != 0 ? rc : connect_with_options(&call, QMgrName, ConnectOpts, Hconn));
}

/* ---- Disconnecting ---- */

void mqi_disconnect(struct mqi_call *call)
{
	struct mqi_connection *connection = call->connection;
	struct qd_error ignored;

	(void)qd_back_out(connection->connection, QD_BACK_OUT_COUNT, &ignored);
	mqi_objects_free(connection);
	mqi_messages_free(connection);
	qd_database_close(connection->database);
	qd_disconnect(connection->connection);
	qd_buffer_free(&connection->data);
	qd_buffer_free(&connection->converted);
	qd_buffer_free(&connection->properties);
	qd_converter_close(&connection->converter);
	qd_rfh2_reader_free(&connection->folders);
	qd_os_free(connection);
	mqi_unregister(call);
}

static int commit_and_disconnect(struct mqi_call *call, PMQHCONN handle)
{
	MQHCONN found = *handle == MQHC_DEF_HCONN ? mqi_thread_handle() : *handle;
	int rc = found == MQHC_DEF_HCONN ? 0 : mqi_occupy(call, found);

	if (rc != 0)
		return rc;
	*handle = MQHC_UNUSABLE_HCONN;
	if (!call->connection)
		return 0;
	rc = mqi_commit(call);
	mqi_withdraw_database(call->connection);
	mqi_disconnect(call);
	if (rc != MQRC_BACKED_OUT)
		return rc;
	call->warning = rc;
	return 0;
}

void MQDISC(PMQHCONN Hconn, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_start(&call, CompCode, Reason);

	if (rc == 0)
		rc = Hconn ? commit_and_disconnect(&call, Hconn)
		           : qd_fail(call.error, MQRC_HCONN_ERROR, "Hconn is a null pointer");
	mqi_leave(&call, rc);
}

/* ---- Callbacks ---- */

static void refuse_callbacks(MQHCONN handle, PMQLONG comp_code, PMQLONG reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, handle, comp_code, reason);

	if (rc == 0)
		rc = qd_fail(call.error, MQRC_FUNCTION_NOT_SUPPORTED,
		             "there are no callbacks; use MQGET with MQGMO_WAIT");
	mqi_leave(&call, rc);
}

void MQCB(MQHCONN Hconn, MQLONG Operation, PMQVOID CallbackDesc, MQHOBJ Hobj, PMQVOID MsgDesc,
          PMQVOID GetMsgOpts, PMQLONG CompCode, PMQLONG Reason)
{
	(void)Operation;
	(void)CallbackDesc;
	(void)Hobj;
	(void)MsgDesc;
	(void)GetMsgOpts;
	refuse_callbacks(Hconn, CompCode, Reason);
}

void MQCTL(MQHCONN Hconn, MQLONG Operation, PMQVOID ControlOpts, PMQLONG CompCode, PMQLONG Reason)
{
	(void)Operation;
	(void)ControlOpts;
	refuse_callbacks(Hconn, CompCode, Reason);
}
