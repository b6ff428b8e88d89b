/* get.c - MQGET: from its options to the library's, and the wait. */
#include "mqi/get.h"

#include "base/clock.h"
#include "format/selector.h"
#include "mqi/message.h"

#define IN_UNIT (MQGMO_SYNCPOINT | MQGMO_SYNCPOINT_IF_PERSISTENT)
#define UNDER_CURSOR (MQGMO_BROWSE_MSG_UNDER_CURSOR | MQGMO_MSG_UNDER_CURSOR)
#define CURSOR_OPTIONS (MQI_BROWSING | MQGMO_MSG_UNDER_CURSOR)
#define PROPERTIES                                                                                 \
	(MQGMO_PROPERTIES_FORCE_MQRFH2 | MQGMO_NO_PROPERTIES | MQGMO_PROPERTIES_IN_HANDLE |        \
	 MQGMO_PROPERTIES_COMPATIBILITY)
#define WHOLE_MESSAGES (MQGMO_COMPLETE_MSG | MQGMO_ALL_SEGMENTS_AVAILABLE)
#define GET_OPTIONS                                                                                \
	(IN_UNIT | MQGMO_NO_SYNCPOINT | CURSOR_OPTIONS | PROPERTIES | WHOLE_MESSAGES |             \
	 MQGMO_WAIT | MQGMO_FAIL_IF_QUIESCING | MQGMO_LOCK | MQGMO_ACCEPT_TRUNCATED_MSG |          \
	 MQGMO_CONVERT | MQGMO_LOGICAL_ORDER | MQGMO_ALL_MSGS_AVAILABLE)
#define UNLOCK_OPTIONS (MQGMO_UNLOCK | MQGMO_NO_SYNCPOINT | MQGMO_FAIL_IF_QUIESCING)

/* The store has an index for the first three. */
#define INDEXED_MATCHES (MQMO_MATCH_MSG_ID | MQMO_MATCH_CORREL_ID | MQMO_MATCH_GROUP_ID)
#define OTHER_MATCHES (MQMO_MATCH_MSG_SEQ_NUMBER | MQMO_MATCH_OFFSET | MQMO_MATCH_MSG_TOKEN)

/* How long an initiation queue is left idle before the queues that it serves are looked at. */
#define RENEWAL_MS 5000

/* ---- Checking ---- */

static int check_use(const struct mqi_get *get, struct qd_error *error)
{
	MQLONG options = get->gmo.Options;
	MQLONG opened = get->object->options;

	if ((options & (CURSOR_OPTIONS | MQGMO_UNLOCK)) && !(opened & MQOO_BROWSE))
		return qd_fail(error, MQRC_NOT_OPEN_FOR_BROWSE,
		               "the handle is not open for browsing");
	if (!(options & (MQI_BROWSING | MQGMO_UNLOCK)) && !(opened & MQI_ANY_INPUT))
		return qd_fail(error, MQRC_NOT_OPEN_FOR_INPUT, "the handle is not open for input");
	return 0;
}

static int check_options(const MQGMO *gmo, struct qd_error *error)
{
	static const MQLONG choices[] = { IN_UNIT | MQGMO_NO_SYNCPOINT, IN_UNIT | MQI_BROWSING,
		                          CURSOR_OPTIONS, PROPERTIES, 0 };
	MQLONG options = gmo->Options;

	if ((options & MQGMO_LOCK) && !(options & MQI_BROWSING))
		return qd_fail(error, MQRC_OPTIONS_ERROR, "MQGMO_LOCK is for a browse");
	if ((options & MQGMO_WAIT) && gmo->WaitInterval < MQWI_UNLIMITED)
		return qd_fail(error, MQRC_WAIT_INTERVAL_ERROR,
		               "a WaitInterval of %d is negative, but not MQWI_UNLIMITED",
		               gmo->WaitInterval);
	if (gmo->MatchOptions & ~(INDEXED_MATCHES | OTHER_MATCHES))
		return qd_fail(error, MQRC_MATCH_OPTIONS_ERROR, "the match options %#x are unknown",
		               (unsigned)gmo->MatchOptions);
	if ((gmo->MatchOptions & MQMO_MATCH_MSG_TOKEN) && gmo->Version < MQGMO_VERSION_3)
		return qd_fail(error, MQRC_WRONG_GMO_VERSION,
		               "a token needs version 3 of the MQGMO");
	return mqi_check_options(options, options & MQGMO_UNLOCK ? UNLOCK_OPTIONS : GET_OPTIONS,
	                         choices, error);
}

static bool continues_logical_order(const struct mqi_get *get)
{
	return !(get->gmo.Options & MQI_BROWSING) &&
	       (get->object->last_get_options & MQGMO_LOGICAL_ORDER) &&
	       qd_group_is_under_way(get->object->queue);
}

static int check_order(const struct mqi_get *get, struct qd_error *error)
{
	const struct mqi_object *object = get->object;
	MQLONG options = get->gmo.Options;
	MQLONG order = options & MQGMO_LOGICAL_ORDER;

	if (order && get->gmo.Version < MQGMO_VERSION_2)
		return qd_fail(error, MQRC_WRONG_GMO_VERSION, "groups need version 2 of the MQGMO");
	if (order && get->md.Version < MQMD_VERSION_2)
		return qd_fail(error, MQRC_WRONG_MD_VERSION, "groups need version 2 of the MQMD");
	if ((options & MQGMO_BROWSE_NEXT) && object->has_browsed && order != object->browse_order)
		return qd_fail(error, MQRC_INCONSISTENT_BROWSE,
		               "a browse keeps the order with which it began");
	if (order && continues_logical_order(get) &&
	    !(options & IN_UNIT) != !(object->last_get_options & IN_UNIT))
		return qd_fail(error, MQRC_INCONSISTENT_UOW,
		               "all of a group is got in units of work, or none of it is");
	return 0;
}

static int take_message_handle(struct mqi_get *get)
{
	if (get->gmo.MsgHandle == MQHM_NONE && !(get->gmo.Options & MQGMO_PROPERTIES_IN_HANDLE))
		return 0;
	return mqi_message_find(get->call, get->gmo.MsgHandle, &get->properties);
}

/* ---- Matching ---- */

static struct qd_id id_to_match(const struct mqi_get *get, MQLONG option, const MQBYTE24 field)
{
	struct qd_id id = { 0 };

	if (get->gmo.MatchOptions & option)
		memcpy(id.bytes, field, sizeof(id.bytes));
	return id;
}

static bool differs(struct qd_id wanted, const struct qd_id *id)
{
	return qd_id_is_set(&wanted) && !qd_id_equal(&wanted, id);
}

static bool matches(const struct mqi_get *get, const struct qd_message *message)
{
	MQLONG options = get->gmo.MatchOptions;
	const MQMD *md = &get->md;
	MQBYTE16 token;

	mqi_token_of(message, token);
	if (differs(id_to_match(get, MQMO_MATCH_MSG_ID, md->MsgId), &message->msg_id) ||
	    differs(id_to_match(get, MQMO_MATCH_CORREL_ID, md->CorrelId), &message->correl_id) ||
	    differs(id_to_match(get, MQMO_MATCH_GROUP_ID, md->GroupId), &message->group_id))
		return false;
	if ((options & MQMO_MATCH_MSG_TOKEN) &&
	    memcmp(token, get->gmo.MsgToken, sizeof(token)) != 0)
		return false;
	if ((options & MQMO_MATCH_OFFSET) && md->Offset != message->descriptor->offset)
		return false;
	return !(options & MQMO_MATCH_MSG_SEQ_NUMBER) ||
	       md->MsgSeqNumber == message->descriptor->msg_seq_number;
}

static int filter(void *context, const struct qd_message *message, bool *accept,
                  struct qd_error *error)
{
	const struct mqi_get *get = context;

	*accept = matches(get, message);
	if (!*accept || !get->object->selector)
		return 0;
	return qd_selector_match(get->object->selector, message, accept, error);
}

static void choose_selection(struct mqi_get *get, struct qd_get_options *options)
{
	options->msg_id = id_to_match(get, MQMO_MATCH_MSG_ID, get->md.MsgId);
	options->correl_id = id_to_match(get, MQMO_MATCH_CORREL_ID, get->md.CorrelId);
	options->group_id = id_to_match(get, MQMO_MATCH_GROUP_ID, get->md.GroupId);
	if (get->gmo.MatchOptions & MQMO_MATCH_MSG_TOKEN)
		options->seq = qd_get_le64(get->gmo.MsgToken);
	if (get->gmo.MatchOptions & OTHER_MATCHES) {
		options->filter = filter;
		options->filter_context = get;
		/* What the last call refused may be what this one wants. */
		options->flags |= get->gmo.Options & MQI_BROWSING ? 0U : QD_GET_FROM_START;
	} else if (get->object->selector) {
		options->filter = qd_selector_match;
		options->filter_context = get->object->selector;
	}
}

/* ---- Getting ---- */

/* Within a group the library yields the next member, whatever was asked for. */
static int receive(void *context, const struct qd_message *message, struct qd_error *error)
{
	struct mqi_get *get = context;
	MQLONG options = get->gmo.Options;

	if ((options & MQGMO_LOGICAL_ORDER) && !(options & UNDER_CURSOR) && !matches(get, message))
		return qd_fail(
			error, MQRC_MATCH_OPTIONS_ERROR,
			"the next member of the group is not the message that was asked for");
	if ((options & WHOLE_MESSAGES) && (message->descriptor->msg_flags & MQMF_SEGMENT))
		return qd_fail(error, MQRC_FUNCTION_NOT_SUPPORTED,
		               "segments are not joined; get them with MQGMO_LOGICAL_ORDER alone");
	return mqi_deliver(get, message, error);
}

static unsigned flags_for(MQLONG options)
{
	unsigned order =
		(options & MQGMO_LOGICAL_ORDER ? QD_GET_LOGICAL_ORDER : QD_GET_FOLLOW_GROUP) |
		(options & MQGMO_ALL_MSGS_AVAILABLE ? QD_GET_WHOLE_GROUPS : 0U);
	unsigned flags = options & UNDER_CURSOR ? QD_GET_UNDER_CURSOR | QD_GET_FOLLOW_GROUP : order;

	if (options & MQI_BROWSING)
		return flags | (options & MQGMO_BROWSE_FIRST ? QD_GET_FROM_START : 0U) |
		       (options & MQGMO_LOCK ? QD_GET_LOCK : 0U);
	if (options & MQGMO_SYNCPOINT_IF_PERSISTENT)
		flags |= QD_GET_AUTOCOMMIT_UNLESS_PERSISTENT;
	return flags | (options & IN_UNIT ? QD_GET_COUNT_DEATH : QD_GET_AUTOCOMMIT);
}

/* A trigger that cannot be made now is tried again, and is no fault of the call. */
void mqi_renew_triggers(struct mqi_object *object)
{
	const struct qd_names *names = &object->triggered.names;
	struct qd_error ignored;

	if (!(object->options & MQI_ANY_INPUT) || qd_deadline_left_ms(object->renewal_deadline) > 0)
		return;
	object->renewal_deadline = qd_deadline_after(RENEWAL_MS);
	if (qd_trigger_queues(object->queue, &object->triggered, &ignored) != 0)
		return;
	for (size_t i = 0; i < names->count; i++)
		(void)qd_trigger_renew(object->queue, names->names[i], 1, &ignored);
}

static int read_or_wait(struct mqi_get *get, struct qd_get_options *options)
{
	struct mqi_object *object = get->object;
	int64_t left_ms = get->gmo.Options & MQGMO_WAIT ? get->gmo.WaitInterval : 0;
	struct qd_message message;
	int rc;

	do {
		options->wait_ms =
			left_ms == MQWI_UNLIMITED ? RENEWAL_MS : QD_MIN(left_ms, RENEWAL_MS);
		rc = (get->gmo.Options & MQI_BROWSING ? qd_browse : qd_get)(
			object->queue, options, &message, get->call->error);
		if (rc == MQRC_NO_MSG_AVAILABLE)
			mqi_renew_triggers(object);
		if (left_ms != MQWI_UNLIMITED)
			left_ms -= options->wait_ms;
	} while (rc == MQRC_NO_MSG_AVAILABLE && left_ms != 0);
	/* The program that this trigger starts needs time to open its queue. */
	if (rc == 0 && object->triggered.names.count > 0)
		object->renewal_deadline = qd_deadline_after(RENEWAL_MS);
	return rc;
}

static void note_success(const struct mqi_get *get)
{
	struct mqi_object *object = get->object;
	MQLONG options = get->gmo.Options;

	object->has_context =
		!(options & MQI_BROWSING) && (object->options & MQOO_SAVE_ALL_CONTEXT);
	if (object->has_context)
		object->context = get->md;
	if (options & (MQGMO_BROWSE_FIRST | MQGMO_BROWSE_NEXT)) {
		object->has_browsed = true;
		object->browse_order = options & MQGMO_LOGICAL_ORDER;
	}
	if (!(options & MQI_BROWSING))
		object->last_get_options = options;
	if ((options & MQGMO_SYNCPOINT) || ((options & IN_UNIT) && get->is_persistent))
		get->call->connection->is_in_unit = true;
}

static int get_message(struct mqi_get *get)
{
	struct qd_get_options options = {
		.flags = flags_for(get->gmo.Options),
		.receive = receive,
		.receive_context = get,
	};
	bool breaks_off = !(get->gmo.Options & MQGMO_LOGICAL_ORDER) && continues_logical_order(get);
	int rc;

	if (get->gmo.Options & MQGMO_BROWSE_FIRST)
		get->object->has_browsed = false;
	if (!(get->gmo.Options & UNDER_CURSOR))
		choose_selection(get, &options);
	rc = read_or_wait(get, &options);
	if (rc == MQRC_TRUNCATED_MSG_FAILED) {
		get->call->warning = rc;
		return 0;
	}
	if (rc == 0)
		note_success(get);
	if (rc == 0 && breaks_off && get->call->warning == 0)
		mqi_warn(get->call, MQRC_INCOMPLETE_GROUP,
		         "the group that was being got is unfinished");
	return rc;
}

static int unlock_message(struct mqi_get *get)
{
	if (!qd_unlock_message(get->object->queue))
		mqi_warn(get->call, MQRC_NO_MSG_LOCKED, "the handle has no message locked");
	return 0;
}

static int get_into(struct mqi_get *get, void *md, void *gmo, MQLONG length, PMQLONG data_length)
{
	struct qd_error *error = get->call->error;
	int rc = mqi_read(MQI_MD, md, &get->md, error);

	if (rc == 0)
		rc = mqi_check_buffer(length, get->buffer, error);
	if (rc == 0 && !data_length)
		rc = qd_fail(error, MQRC_DATA_LENGTH_ERROR, "DataLength is a null pointer");
	if (rc == 0)
		rc = check_order(get, error);
	if (rc == 0)
		rc = take_message_handle(get);
	get->buffer_length = (size_t)length;
	if (rc == 0)
		rc = get_message(get);
	if (rc != 0)
		return rc;
	mqi_write(MQI_MD, &get->md, md);
	mqi_write(MQI_GMO, &get->gmo, gmo);
	*data_length = (MQLONG)get->data_length;
	return 0;
}

void MQGET(MQHCONN Hconn, MQHOBJ Hobj, PMQVOID MsgDesc, PMQVOID GetMsgOpts, MQLONG BufferLength,
           PMQVOID Buffer, PMQLONG DataLength, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	struct mqi_get get = {
		.call = &call, .md = { MQMD_DEFAULT }, .gmo = { MQGMO_DEFAULT }, .buffer = Buffer
	};
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	if (rc == 0)
		rc = mqi_object_find(&call, Hobj, &get.object);
	if (rc == 0)
		rc = mqi_read(MQI_GMO, GetMsgOpts, &get.gmo, call.error);
	if (rc == 0)
		rc = check_options(&get.gmo, call.error);
	if (rc == 0)
		rc = check_use(&get, call.error);
	if (rc == 0)
		rc = mqi_heed_quiesce(&call, get.gmo.Options & MQGMO_FAIL_IF_QUIESCING);
	if (rc == 0)
		rc = get.gmo.Options & MQGMO_UNLOCK
		             ? unlock_message(&get)
		             : get_into(&get, MsgDesc, GetMsgOpts, BufferLength, DataLength);
	mqi_leave(&call, rc);
}
