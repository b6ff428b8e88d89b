/* put.c - MQPUT and MQPUT1, and MQSTAT, which reports on them. */
#include "mqi/object.h"

#include "format/mq_header.h"
#include "mqi/message.h"

#define SYNCPOINTS (MQPMO_SYNCPOINT | MQPMO_NO_SYNCPOINT)
#define PASSING (MQPMO_PASS_IDENTITY_CONTEXT | MQPMO_PASS_ALL_CONTEXT)
#define SETTING (MQPMO_SET_IDENTITY_CONTEXT | MQPMO_SET_ALL_CONTEXT)
#define CONTEXTS (PASSING | SETTING | MQPMO_DEFAULT_CONTEXT | MQPMO_NO_CONTEXT)
#define RESPONSES (MQPMO_SYNC_RESPONSE | MQPMO_ASYNC_RESPONSE)
#define PUBLISHING                                                                                 \
	(MQPMO_RETAIN | MQPMO_SUPPRESS_REPLYTO | MQPMO_WARN_IF_NO_SUBS_MATCHED | MQPMO_SCOPE_QMGR)
#define PUT_OPTIONS                                                                                \
	(SYNCPOINTS | CONTEXTS | RESPONSES | PUBLISHING | MQPMO_NEW_MSG_ID | MQPMO_NEW_CORREL_ID | \
	 MQPMO_FAIL_IF_QUIESCING | MQPMO_RESOLVE_LOCAL_Q)

#define MSG_FLAGS                                                                                  \
	(MQMF_SEGMENTATION_ALLOWED | MQMF_SEGMENT | MQMF_LAST_SEGMENT | MQMF_MSG_IN_GROUP |        \
	 MQMF_LAST_MSG_IN_GROUP)

/* In an MQMD the identity context is followed by the origin's. */
#define CONTEXT_START offsetof(MQMD, UserIdentifier)
#define ORIGIN_START offsetof(MQMD, PutApplType)
#define CONTEXT_END offsetof(MQMD, GroupId)

/* The open option that each way of giving context needs. */
static const struct {
	MQLONG put_option;
	MQLONG open_option;
	int reason;
} context_needs[] = {
	{ MQPMO_PASS_IDENTITY_CONTEXT, MQOO_PASS_IDENTITY_CONTEXT, MQRC_NOT_OPEN_FOR_PASS_IDENT },
	{ MQPMO_PASS_ALL_CONTEXT, MQOO_PASS_ALL_CONTEXT, MQRC_NOT_OPEN_FOR_PASS_ALL },
	{ MQPMO_SET_IDENTITY_CONTEXT, MQOO_SET_IDENTITY_CONTEXT, MQRC_NOT_OPEN_FOR_SET_IDENT },
	{ MQPMO_SET_ALL_CONTEXT, MQOO_SET_ALL_CONTEXT, MQRC_NOT_OPEN_FOR_SET_ALL },
};

/* One call. */
struct put {
	struct mqi_call *call;
	struct mqi_object *object;
	MQMD md;
	MQPMO pmo;
	unsigned flags;
	struct qd_message message;
	struct qd_descriptor descriptor;
};

/* ---- Checking ---- */

static int check_descriptor(const MQMD *md, struct qd_error *error)
{
	if (md->Expiry < 1 && md->Expiry != MQEI_UNLIMITED)
		return qd_fail(error, MQRC_EXPIRY_ERROR,
		               "an Expiry of %d is neither -1 nor above 0", md->Expiry);
	if (md->Report & MQRO_REJECT_UNSUP_MASK)
		return qd_fail(error, MQRC_REPORT_OPTIONS_ERROR,
		               "the report options %#x are unknown",
		               (unsigned)(md->Report & MQRO_REJECT_UNSUP_MASK));
	if (md->MsgFlags & MQMF_REJECT_UNSUP_MASK & ~MSG_FLAGS)
		return qd_fail(error, MQRC_MSG_FLAGS_ERROR, "the message flags %#x are unknown",
		               (unsigned)(md->MsgFlags & ~MSG_FLAGS));
	return 0;
}

static int read_arguments(struct put *put, const void *md, const void *pmo, MQLONG known,
                          MQLONG length, const void *buffer)
{
	static const MQLONG choices[] = { SYNCPOINTS, CONTEXTS, RESPONSES, 0 };
	struct qd_error *error = put->call->error;
	int rc = mqi_read(MQI_MD, md, &put->md, error);

	if (rc == 0)
		rc = mqi_read(MQI_PMO, pmo, &put->pmo, error);
	if (rc == 0)
		rc = mqi_check_options(put->pmo.Options, known, choices, error);
	if (rc == 0)
		rc = mqi_check_buffer(length, buffer, error);
	if (rc != 0)
		return rc;
	if (put->pmo.RecsPresent != 0)
		return qd_fail(error, MQRC_RECS_PRESENT_ERROR, "there are no distribution lists");
	if ((put->pmo.Options & MQPMO_LOGICAL_ORDER) && put->md.Version < MQMD_VERSION_2)
		return qd_fail(error, MQRC_WRONG_MD_VERSION, "groups need version 2 of the MQMD");
	put->message.body = (struct qd_bytes){ buffer, (size_t)length };
	return check_descriptor(&put->md, error);
}

/* ---- Context ---- */

static void copy_part(MQMD *to, const MQMD *from, size_t start, size_t end)
{
	memcpy((char *)to + start, (const char *)from + start, end - start);
}

static int pass_context(struct put *put)
{
	struct qd_error *error = put->call->error;
	struct mqi_object *source;

	if (mqi_object_find_open(put->call, put->pmo.Context, MQOO_SAVE_ALL_CONTEXT,
	                         MQRC_CONTEXT_HANDLE_ERROR, &source) != 0)
		return qd_fail(
			error, MQRC_CONTEXT_HANDLE_ERROR,
			"Context is not a handle that was opened with MQOO_SAVE_ALL_CONTEXT");
	if (!source->has_context)
		return qd_fail(error, MQRC_CONTEXT_NOT_AVAILABLE,
		               "the last call on %s was not a get that took a message",
		               source->name);
	copy_part(&put->md, &source->context, CONTEXT_START, CONTEXT_END);
	return 0;
}

/* Leaves in the MQMD only the context that the library is to keep. */
static int choose_context(struct put *put)
{
	static const MQMD none;
	MQLONG options = put->pmo.Options;
	int rc = 0;

	for (size_t i = 0; i < QD_COUNT_OF(context_needs); i++)
		if ((options & context_needs[i].put_option) &&
		    !(put->object->options & context_needs[i].open_option))
			return qd_fail(put->call->error, context_needs[i].reason,
			               "the handle was not opened to give a message that context");
	if (options & PASSING)
		rc = pass_context(put);
	if (!(options & (PASSING | SETTING)))
		copy_part(&put->md, &none, CONTEXT_START, ORIGIN_START);
	if (!(options & (MQPMO_PASS_ALL_CONTEXT | MQPMO_SET_ALL_CONTEXT)))
		copy_part(&put->md, &none, ORIGIN_START, CONTEXT_END);
	if (options & (MQPMO_PASS_ALL_CONTEXT | MQPMO_SET_ALL_CONTEXT | MQPMO_NO_CONTEXT))
		put->flags |= QD_PUT_KEEP_CONTEXT;
	else if (options & (PASSING | SETTING))
		put->flags |= QD_PUT_KEEP_IDENTITY;
	return rc;
}

/* ---- The message ---- */

static int choose_flags(struct put *put)
{
	MQLONG options = put->pmo.Options;
	bool is_topic = mqi_is_topic(put->object);

	if (!is_topic && (options & (MQPMO_RETAIN | MQPMO_SUPPRESS_REPLYTO)))
		return qd_fail(put->call->error, MQRC_OPTIONS_ERROR,
		               "such options are for a topic, and %s is a queue",
		               put->object->name);
	put->flags = (options & MQPMO_SYNCPOINT ? 0U : QD_PUT_AUTOCOMMIT) |
	             (options & MQPMO_RETAIN ? QD_PUT_RETAIN : 0U) |
	             (is_topic && (options & MQPMO_SCOPE_QMGR) ? QD_PUT_NOT_TO_CLUSTER : 0U) |
	             (options & MQPMO_LOGICAL_ORDER ? QD_PUT_LOGICAL_ORDER : 0U) |
	             (is_topic || (options & MQPMO_NEW_MSG_ID) ? QD_PUT_NEW_MSG_ID : 0U);
	return 0;
}

/* A publication's copies each have an id of their own, and none has the publisher's. */
static int make_ids(struct put *put)
{
	struct qd_queue *queue = put->object->queue;
	int rc = 0;

	if (put->pmo.Options & MQPMO_NEW_CORREL_ID)
		rc = qd_new_id(queue, &put->message.correl_id, put->call->error);
	if (rc == 0 && (put->pmo.Options & MQPMO_NEW_MSG_ID) && mqi_is_topic(put->object))
		rc = qd_new_id(queue, &put->message.msg_id, put->call->error);
	return rc;
}

static int compose(struct put *put)
{
	struct qd_descriptor *descriptor = &put->descriptor;
	struct mqi_call *call = put->call;
	bool may_have_header = memcmp(put->md.Format, MQFMT_STRING, sizeof(put->md.Format)) != 0;
	int64_t now_ms = may_have_header || put->md.Expiry != MQEI_UNLIMITED ? qd_now_ms() : 0;
	int rc;

	qd_descriptor_init(descriptor);
	if (qd_mqmd_decode((const uint8_t *)&put->md, now_ms, &put->message, descriptor,
	                   call->error) != 0) {
		qd_error_prefix(call->error, "the MQMD is wrong: ");
		return MQRC_MD_ERROR;
	}
	if (put->pmo.Options & MQPMO_SUPPRESS_REPLYTO) {
		descriptor->reply_to[0] = '\0';
		descriptor->reply_to_qmgr[0] = '\0';
	}
	rc = mqi_messages_give(call, &put->pmo, mqi_is_topic(put->object), descriptor);
	if (rc == 0 && may_have_header)
		rc = qd_mq_headers_take(&put->message, descriptor, now_ms,
		                        &call->connection->folders, call->error);
	return rc != 0 ? rc : make_ids(put);
}

/* ---- Putting ---- */

static uint64_t count_copies(const struct qd_queue *queue)
{
	struct qd_topic_totals totals;

	qd_topic_totals(queue, &totals);
	return totals.copies + totals.dead_letters + totals.dropped;
}

static int store(struct put *put)
{
	const struct qd_put_options options = { .flags = put->flags };
	struct qd_queue *queue = put->object->queue;
	struct mqi_call *call = put->call;
	bool needs_subscriber =
		(put->pmo.Options & MQPMO_WARN_IF_NO_SUBS_MATCHED) && mqi_is_topic(put->object);
	uint64_t copies = needs_subscriber ? count_copies(queue) : 0;
	bool breaks_off = !(put->flags & QD_PUT_LOGICAL_ORDER) && qd_group_is_being_put(queue);
	int rc = qd_put_numbered(queue, &put->message, &put->descriptor, &options, call->error);

	if (rc != 0)
		return rc;
	call->connection->is_in_unit |= !(put->flags & QD_PUT_AUTOCOMMIT);
	if (breaks_off)
		mqi_warn(call, MQRC_INCOMPLETE_GROUP, "the group that was being put is unfinished");
	else if (needs_subscriber && count_copies(queue) == copies)
		mqi_warn(call, MQRC_NO_SUBS_MATCHED, "no subscription matches the publication");
	else if (put->md.Priority > QD_PRIORITY_MAX)
		mqi_warn(call, MQRC_PRIORITY_EXCEEDS_MAXIMUM, "priority %d is queued as %d",
		         put->md.Priority, QD_PRIORITY_MAX);
	return 0;
}

/* What the queue decided stays out of the caller's MQMD, so that it can be used again. */
static void describe_outcome(struct put *put)
{
	const struct mqi_object *object = put->object;
	MQPMO *pmo = &put->pmo;
	MQMD *md = &put->md;
	MQMD stored;

	qd_put_context(object->queue, put->flags, &put->descriptor);
	qd_mqmd_encode(&put->message, 0, (uint8_t *)&stored);
	copy_part(md, &stored, offsetof(MQMD, MsgId), offsetof(MQMD, BackoutCount));
	copy_part(md, &stored, CONTEXT_START, offsetof(MQMD, MsgFlags));
	mqi_resolve_names(put->call, object, pmo->Options & MQPMO_RESOLVE_LOCAL_Q,
	                  pmo->ResolvedQName, pmo->ResolvedQMgrName);
	pmo->UnknownDestCount = qd_queue_resolution(object->queue)->is_remote;
	pmo->KnownDestCount = !pmo->UnknownDestCount && !mqi_is_topic(object);
	pmo->InvalidDestCount = 0;
}

/* A put that need not wait for its answer has it at once all the same. */
static void note_for_status(const struct put *put, int rc)
{
	MQSTS *status = &put->call->connection->asynchronous_puts;
	MQLONG outcome = rc != 0 ? MQCC_FAILED : put->call->warning != 0;

	status->PutSuccessCount += outcome == MQCC_OK && status->PutSuccessCount < INT32_MAX;
	status->PutWarningCount += outcome == MQCC_WARNING && status->PutWarningCount < INT32_MAX;
	status->PutFailureCount += outcome == MQCC_FAILED && status->PutFailureCount < INT32_MAX;
	if (outcome <= status->CompCode)
		return;
	status->CompCode = outcome;
	status->Reason = rc != 0 ? rc : put->call->warning;
	status->ObjectType = put->object->type == QD_OBJECT_TOPIC ? MQOT_TOPIC : MQOT_Q;
	status->OpenOptions = put->object->options;
	MQI_PAD(status->ObjectName, put->object->name);
	MQI_PAD(status->ObjectQMgrName, qd_queue_resolution(put->object->queue)->object_qmgr);
	mqi_resolve_names(put->call, put->object, false, status->ResolvedObjectName,
	                  status->ResolvedQMgrName);
}

static int put_message(struct put *put, void *md, void *pmo)
{
	int rc = mqi_heed_quiesce(put->call, put->pmo.Options & MQPMO_FAIL_IF_QUIESCING);

	if (rc == 0)
		rc = choose_flags(put);
	if (rc == 0)
		rc = choose_context(put);
	if (rc == 0)
		rc = compose(put);
	if (rc == 0)
		rc = store(put);
	if (put->pmo.Options & MQPMO_ASYNC_RESPONSE)
		note_for_status(put, rc);
	if (rc != 0)
		return rc;
	describe_outcome(put);
	mqi_write(MQI_MD, &put->md, md);
	mqi_write(MQI_PMO, &put->pmo, pmo);
	return 0;
}

void MQPUT(MQHCONN Hconn, MQHOBJ Hobj, PMQVOID MsgDesc, PMQVOID PutMsgOpts, MQLONG BufferLength,
           PMQVOID Buffer, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	struct put put = { .call = &call, .md = { MQMD_DEFAULT }, .pmo = { MQPMO_DEFAULT } };
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	if (rc == 0)
		rc = mqi_object_find_open(&call, Hobj, MQOO_OUTPUT, MQRC_NOT_OPEN_FOR_OUTPUT,
		                          &put.object);
	if (rc == 0)
		rc = read_arguments(&put, MsgDesc, PutMsgOpts, PUT_OPTIONS | MQPMO_LOGICAL_ORDER,
		                    BufferLength, Buffer);
	mqi_leave(&call, rc != 0 ? rc : put_message(&put, MsgDesc, PutMsgOpts));
}

static MQLONG open_options_for(MQLONG put_options)
{
	return MQOO_OUTPUT | MQOO_SET_ALL_CONTEXT |
	       (put_options & MQPMO_FAIL_IF_QUIESCING ? MQOO_FAIL_IF_QUIESCING : 0) |
	       (put_options & MQPMO_RESOLVE_LOCAL_Q ? MQOO_RESOLVE_LOCAL_Q : 0);
}

void MQPUT1(MQHCONN Hconn, PMQVOID ObjDesc, PMQVOID MsgDesc, PMQVOID PutMsgOpts,
            MQLONG BufferLength, PMQVOID Buffer, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	struct put put = { .call = &call, .md = { MQMD_DEFAULT }, .pmo = { MQPMO_DEFAULT } };
	MQOD od = { MQOD_DEFAULT };
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	if (rc == 0)
		rc = mqi_read(MQI_OD, ObjDesc, &od, call.error);
	if (rc == 0)
		rc = read_arguments(&put, MsgDesc, PutMsgOpts, PUT_OPTIONS, BufferLength, Buffer);
	if (rc == 0)
		rc = mqi_open(&call, &od, ObjDesc, open_options_for(put.pmo.Options), false,
		              &put.object);
	if (rc == 0) {
		rc = put_message(&put, MsgDesc, PutMsgOpts);
		mqi_write(MQI_OD, &od, ObjDesc);
		mqi_object_free(call.connection, put.object);
	}
	mqi_leave(&call, rc);
}

/* ---- MQSTAT ---- */

static int report_status(struct mqi_call *call, MQLONG type, void *given)
{
	const size_t start = offsetof(MQSTS, CompCode);
	const size_t names = offsetof(MQSTS, ObjectName);
	MQSTS *puts = &call->connection->asynchronous_puts;
	MQSTS status = { MQSTS_DEFAULT };
	MQSTS found = { 0 };
	int rc = mqi_read(MQI_STS, given, &status, call->error);

	if (rc != 0)
		return rc;
	if (type < MQSTAT_TYPE_ASYNC_ERROR || type > MQSTAT_TYPE_RECONNECTION_ERROR)
		return qd_fail(call->error, MQRC_STAT_TYPE_ERROR, "there is no status of type %d",
		               type);
	if (type == MQSTAT_TYPE_ASYNC_ERROR) {
		found = *puts;
		*puts = (MQSTS){ 0 };
	}
	if (found.CompCode == MQCC_OK) {
		found.ObjectType = MQOT_Q;
		memset((char *)&found + names, ' ', MQSTS_LENGTH_1 - names);
	}
	memcpy((char *)&status + start, (char *)&found + start, MQSTS_LENGTH_1 - start);
	status.OpenOptions = found.OpenOptions;
	mqi_write(MQI_STS, &status, given);
	return 0;
}

void MQSTAT(MQHCONN Hconn, MQLONG Type, PMQVOID Status, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : report_status(&call, Type, Status));
}
