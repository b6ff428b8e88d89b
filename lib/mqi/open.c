/* open.c - MQOPEN and MQCLOSE. */
#include "mqi/object.h"

#include "base/name.h"
#include "format/selector.h"
#include "format/topic.h"

#define READING (MQI_ANY_INPUT | MQOO_BROWSE)
#define ATTRIBUTES (MQOO_INQUIRE | MQOO_SET)
#define GIVING_CONTEXT                                                                             \
	(MQOO_PASS_IDENTITY_CONTEXT | MQOO_PASS_ALL_CONTEXT | MQOO_SET_IDENTITY_CONTEXT |          \
	 MQOO_SET_ALL_CONTEXT)
#define BINDING (MQOO_BIND_ON_OPEN | MQOO_BIND_ON_GROUP | MQOO_BIND_NOT_FIXED)
#define READ_AHEAD (MQOO_READ_AHEAD | MQOO_NO_READ_AHEAD)
#define OPEN_OPTIONS                                                                               \
	(READING | MQOO_OUTPUT | ATTRIBUTES | GIVING_CONTEXT | BINDING | READ_AHEAD |              \
	 MQOO_SAVE_ALL_CONTEXT | MQOO_FAIL_IF_QUIESCING | MQOO_NO_MULTICAST |                      \
	 MQOO_RESOLVE_LOCAL_Q | MQOO_RESOLVE_NAMES)

#define DELETING (MQCO_DELETE | MQCO_DELETE_PURGE)
#define ENDINGS (DELETING | MQCO_KEEP_SUB | MQCO_REMOVE_SUB)

/* One call. */
struct opening {
	struct mqi_call *call;
	MQOD *descriptor;
	void *given;
	bool may_create;
	struct mqi_object *object;
};

/* ---- Options ---- */

static int check_open_options(MQLONG options, struct qd_error *error)
{
	static const MQLONG choices[] = { MQI_ANY_INPUT, BINDING, READ_AHEAD, 0 };

	if (!(options & (READING | MQOO_OUTPUT | ATTRIBUTES)))
		return qd_fail(error, MQRC_OPTIONS_ERROR,
		               "an open is for input, browsing, output, inquiring or setting");
	if (((options & GIVING_CONTEXT) && !(options & MQOO_OUTPUT)) ||
	    ((options & MQOO_SAVE_ALL_CONTEXT) && !(options & MQI_ANY_INPUT)))
		return qd_fail(error, MQRC_OPTIONS_ERROR,
		               "context is saved on input, and passed or set on output");
	return mqi_check_options(options, OPEN_OPTIONS, choices, error);
}

static MQLONG with_implied_options(MQLONG options)
{
	if (options & MQOO_SET_ALL_CONTEXT)
		options |= GIVING_CONTEXT;
	if (options & GIVING_CONTEXT)
		options |= MQOO_PASS_IDENTITY_CONTEXT;
	return options;
}

static int refuse_for_type(const struct opening *opening, MQLONG refused, const char *type)
{
	if (!(opening->object->options & refused))
		return 0;
	return qd_fail(opening->call->error, MQRC_OPTION_NOT_VALID_FOR_TYPE,
	               "the options %#x are not for a %s",
	               (unsigned)(opening->object->options & refused), type);
}

/* ---- Queues ---- */

static unsigned flags_for(MQLONG options)
{
	return (options & MQOO_OUTPUT ? QD_OPEN_OUTPUT : 0U) |
	       (options & MQOO_INPUT_AS_Q_DEF ? QD_OPEN_INPUT : 0U) |
	       (options & MQOO_INPUT_SHARED ? QD_OPEN_INPUT_SHARED : 0U) |
	       (options & MQOO_INPUT_EXCLUSIVE ? QD_OPEN_INPUT_EXCLUSIVE : 0U) |
	       (options & MQOO_BROWSE ? QD_OPEN_BROWSE : 0U) | QD_OPEN_CHECKS_BACKOUTS;
}

static enum qd_bind_mode binding_for(MQLONG options)
{
	if (options & MQOO_BIND_ON_OPEN)
		return QD_BIND_ON_OPEN;
	if (options & MQOO_BIND_ON_GROUP)
		return QD_BIND_ON_GROUP;
	return options & MQOO_BIND_NOT_FIXED ? QD_BIND_NOT_FIXED : QD_BIND_AS_QUEUE;
}

static int compile_selector(const struct opening *opening)
{
	const struct mqi_string string = { &opening->descriptor->SelectionString, opening->given,
		                           MQRC_SELECTION_STRING_ERROR };
	struct qd_error *error = opening->call->error;
	struct qd_buffer text = { 0 };
	int rc = mqi_string_read(string, QD_SELECTOR_MAX, &text, error);

	if (rc == 0 && text.length > 0)
		rc = qd_selector_compile(qd_buffer_text(&text), &opening->object->selector, error);
	qd_buffer_free(&text);
	return rc;
}

static int find_definition(const struct opening *opening, enum qd_object_type type,
                           struct qd_error *error)
{
	struct qd_object definition;
	int rc = qd_object_read(opening->call->connection->connection, type, opening->object->name,
	                        0, &definition, error);

	qd_object_free(&definition);
	opening->object->type = type;
	return rc;
}

/* Its attributes are its own, wherever an alias or a remote definition fails to lead. */
static bool is_dead_end(const struct opening *opening, const char *qmgr)
{
	struct qd_error ignored;

	return !(opening->object->options & (READING | MQOO_OUTPUT)) && qmgr[0] == '\0' &&
	       (find_definition(opening, QD_OBJECT_QALIAS, &ignored) == 0 ||
	        find_definition(opening, QD_OBJECT_QREMOTE, &ignored) == 0);
}

static int take_resolution(const struct opening *opening, const char *qmgr)
{
	struct qd_connection *connection = opening->call->connection->connection;
	struct mqi_object *object = opening->object;
	const struct qd_resolution *resolution = qd_queue_resolution(object->queue);

	object->type = resolution->type;
	qd_name_copy(object->name, resolution->object);
	if (resolution->is_created) {
		MQI_PAD(opening->descriptor->ObjectName, object->name);
		MQI_PAD(opening->descriptor->ObjectQMgrName, qd_qmgr_name(connection));
	}
	if (qmgr[0] == '\0' || strcmp(qmgr, qd_qmgr_name(connection)) == 0)
		return 0;
	return refuse_for_type(opening, ATTRIBUTES, "queue of another queue manager");
}

static int open_queue(const struct opening *opening)
{
	struct mqi_object *object = opening->object;
	char dynamic_name[QD_NAME_MAX + 1];
	char qmgr[QD_NAME_MAX + 1];
	const struct qd_open_options options = {
		.flags = flags_for(object->options),
		.name = object->name,
		.qmgr = qmgr,
		.dynamic_name = opening->may_create ? dynamic_name : NULL,
		.binding = binding_for(object->options),
	};
	int rc = object->options & READING ? compile_selector(opening) : 0;

	if (rc != 0)
		return rc;
	MQI_UNPAD(qmgr, opening->descriptor->ObjectQMgrName);
	MQI_UNPAD(dynamic_name, opening->descriptor->DynamicQName);
	rc = qd_open_with(opening->call->connection->connection, &options, &object->queue,
	                  opening->call->error);
	if (rc != 0)
		return is_dead_end(opening, qmgr) ? 0 : rc;
	mqi_renew_triggers(object);
	return take_resolution(opening, qmgr);
}

/* ---- Other objects ---- */

static int open_topic(const struct opening *opening)
{
	const struct mqi_string string = { &opening->descriptor->ObjectString, opening->given,
		                           MQRC_OBJECT_STRING_ERROR };
	struct mqi_object *object = opening->object;
	struct qd_error *error = opening->call->error;
	struct qd_buffer topic = { 0 };
	int rc = refuse_for_type(opening, READING | ATTRIBUTES, "topic");

	object->type = QD_OBJECT_TOPIC;
	if (rc == 0)
		rc = mqi_string_read(string, QD_TOPIC_MAX, &topic, error);
	if (rc == 0 && topic.length == 0 && object->name[0] == '\0')
		rc = qd_fail(
			error, MQRC_UNKNOWN_OBJECT_NAME,
			"a topic needs an ObjectName, or an ObjectString in an MQOD of version 4");
	if (rc == 0)
		rc = qd_open_topic(opening->call->connection->connection,
		                   object->name[0] != '\0' ? object->name : NULL,
		                   topic.length > 0 ? qd_buffer_text(&topic) : NULL, &object->queue,
		                   error);
	qd_buffer_free(&topic);
	return rc;
}

static int open_to_inquire(const struct opening *opening, enum qd_object_type type,
                           const char *noun)
{
	int rc = refuse_for_type(opening, READING | MQOO_OUTPUT | MQOO_SET, noun);

	return rc != 0 ? rc : find_definition(opening, type, opening->call->error);
}

static int open_qmgr(const struct opening *opening)
{
	const char *own = qd_qmgr_name(opening->call->connection->connection);
	const char *name = opening->object->name;

	if (name[0] != '\0' && strcmp(name, own) != 0)
		return qd_fail(opening->call->error, MQRC_UNKNOWN_OBJECT_NAME,
		               "the connection is to %s, not to %s", own, name);
	qd_name_copy(opening->object->name, own);
	return open_to_inquire(opening, QD_OBJECT_QMGR, "queue manager");
}

static int open_by_type(const struct opening *opening)
{
	switch (opening->descriptor->ObjectType) {
	case MQOT_Q:
		return open_queue(opening);
	case MQOT_TOPIC:
		return open_topic(opening);
	case MQOT_Q_MGR:
		return open_qmgr(opening);
	case MQOT_PROCESS:
		return open_to_inquire(opening, QD_OBJECT_PROCESS, "process");
	case MQOT_NAMELIST:
		return open_to_inquire(opening, QD_OBJECT_NAMELIST, "namelist");
	default:
		return qd_fail(opening->call->error, MQRC_OBJECT_TYPE_ERROR,
		               "an object of type %d cannot be opened",
		               opening->descriptor->ObjectType);
	}
}

/* ---- Opening ---- */

bool mqi_is_topic(const struct mqi_object *object)
{
	return object->queue &&
	       (object->type == QD_OBJECT_TOPIC || qd_queue_resolution(object->queue)->is_topic);
}

void mqi_resolve_names(const struct mqi_call *call, const struct mqi_object *object, bool local,
                       MQCHAR48 queue, MQCHAR48 qmgr)
{
	const char *queue_name = "";
	const char *qmgr_name = "";

	if (object->queue && !mqi_is_topic(object)) {
		const struct qd_resolution *resolution = qd_queue_resolution(object->queue);

		queue_name = local ? qd_queue_name(object->queue) : resolution->queue;
		qmgr_name = local ? qd_qmgr_name(call->connection->connection) : resolution->qmgr;
	}
	mqi_pad(queue, queue_name, sizeof(MQCHAR48));
	mqi_pad(qmgr, qmgr_name, sizeof(MQCHAR48));
}

static void describe(const struct opening *opening)
{
	const struct mqi_object *object = opening->object;
	MQOD *descriptor = opening->descriptor;
	const struct mqi_string topic = { &descriptor->ResObjectString, opening->given, 0 };
	bool is_queue = object->queue && !mqi_is_topic(object);

	mqi_resolve_names(opening->call, object, object->options & MQOO_RESOLVE_LOCAL_Q,
	                  descriptor->ResolvedQName, descriptor->ResolvedQMgrName);
	descriptor->ResolvedType = mqi_is_topic(object) ? MQOT_TOPIC : descriptor->ObjectType;
	if (mqi_is_topic(object))
		(void)mqi_string_write(topic, qd_queue_name(object->queue));
	descriptor->UnknownDestCount = is_queue && qd_queue_resolution(object->queue)->is_remote;
	descriptor->KnownDestCount = is_queue && !descriptor->UnknownDestCount;
	descriptor->InvalidDestCount = 0;
}

int mqi_open(struct mqi_call *call, MQOD *descriptor, void *given, MQLONG options, bool may_create,
             struct mqi_object **object)
{
	struct opening opening = { call, descriptor, given, may_create, NULL };
	int rc = check_open_options(options, call->error);

	if (rc == 0 && descriptor->RecsPresent != 0)
		rc = qd_fail(call->error, MQRC_RECS_PRESENT_ERROR,
		             "there are no distribution lists; put to each queue, or publish");
	if (rc == 0)
		rc = mqi_heed_quiesce(call, options & MQOO_FAIL_IF_QUIESCING);
	if (rc == 0)
		rc = mqi_object_new(call, &opening.object);
	if (rc != 0)
		return rc;
	opening.object->options = with_implied_options(options);
	MQI_UNPAD(opening.object->name, descriptor->ObjectName);
	rc = open_by_type(&opening);
	if (rc != 0) {
		mqi_object_free(call->connection, opening.object);
		return rc;
	}
	describe(&opening);
	*object = opening.object;
	return 0;
}

static int open_object(struct mqi_call *call, void *given, MQLONG options, PMQHOBJ handle)
{
	MQOD descriptor = { MQOD_DEFAULT };
	struct mqi_object *object;
	int rc;

	if (!handle)
		return qd_fail(call->error, MQRC_HOBJ_ERROR, "Hobj is a null pointer");
	*handle = MQHO_UNUSABLE_HOBJ;
	rc = mqi_read(MQI_OD, given, &descriptor, call->error);
	if (rc == 0)
		rc = mqi_open(call, &descriptor, given, options, true, &object);
	if (rc != 0)
		return rc;
	mqi_write(MQI_OD, &descriptor, given);
	*handle = object->handle;
	return 0;
}

void MQOPEN(MQHCONN Hconn, PMQVOID ObjDesc, MQLONG Options, PMQHOBJ Hobj, PMQLONG CompCode,
            PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : open_object(&call, ObjDesc, Options, Hobj));
}

/* ---- Closing ---- */

static bool leaves_group_unfinished(const struct mqi_object *object)
{
	return object->queue && (qd_group_is_being_put(object->queue) ||
	                         ((object->last_get_options & MQGMO_LOGICAL_ORDER) &&
	                          qd_group_is_under_way(object->queue)));
}

static int delete_queue(struct mqi_object *object, MQLONG options, struct qd_error *error)
{
	int rc;

	if (!object->queue || !(options & DELETING))
		return qd_fail(error, MQRC_OPTION_NOT_VALID_FOR_TYPE,
		               "the options %#x are not for closing this object",
		               (unsigned)options);
	(void)qd_unlock_message(object->queue);
	rc = qd_close_and_delete(object->queue, options & MQCO_DELETE_PURGE ? QD_CHANGE_PURGE : 0,
	                         error);
	if (rc == 0)
		object->queue = NULL;
	return rc;
}

static int close_object(struct mqi_call *call, PMQHOBJ handle, MQLONG options)
{
	static const MQLONG choices[] = { ENDINGS, 0 };
	struct mqi_object *object = NULL;
	int rc = handle ? mqi_object_find(call, *handle, &object)
	                : qd_fail(call->error, MQRC_HOBJ_ERROR, "Hobj is a null pointer");

	if (rc == 0)
		rc = mqi_check_options(options, ENDINGS | MQCO_QUIESCE, choices, call->error);
	if (rc == 0)
		rc = mqi_heed_quiesce(call, false);
	if (rc == 0 && object->subscription)
		return mqi_close_subscription(call, object, options, handle);
	if (rc == 0 && (options & ENDINGS))
		rc = delete_queue(object, options, call->error);
	if (rc != 0)
		return rc;
	if (leaves_group_unfinished(object))
		mqi_warn(call, MQRC_INCOMPLETE_GROUP,
		         "the queue was closed in the midst of a group");
	mqi_object_free(call->connection, object);
	*handle = MQHO_UNUSABLE_HOBJ;
	return 0;
}

void MQCLOSE(MQHCONN Hconn, PMQHOBJ Hobj, MQLONG Options, PMQLONG CompCode, PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : close_object(&call, Hobj, Options));
}
