/* subscribe.c - MQSUB and MQSUBRQ, and the close of a subscription. */
#include "mqi/object.h"

#include "base/os.h"
#include "format/id.h"
#include "format/number.h"
#include "format/selector.h"
#include "format/topic.h"

#include <stdio.h>

#define USING_EXISTING (MQSO_RESUME | MQSO_ALTER)
#define WILDCARDS (MQSO_WILDCARD_CHAR | MQSO_WILDCARD_TOPIC)
#define USERS (MQSO_FIXED_USERID | MQSO_ANY_USERID)
#define READ_AHEAD (MQSO_READ_AHEAD | MQSO_NO_READ_AHEAD)
#define SUBSCRIBE_OPTIONS                                                                          \
	(MQSO_CREATE | USING_EXISTING | WILDCARDS | USERS | READ_AHEAD | MQSO_DURABLE |            \
	 MQSO_MANAGED | MQSO_NEW_PUBLICATIONS_ONLY | MQSO_PUBLICATIONS_ON_REQUEST |                \
	 MQSO_SET_CORREL_ID | MQSO_FAIL_IF_QUIESCING | MQSO_NO_MULTICAST | MQSO_SCOPE_QMGR)

#define SETTINGS_MAX 9
#define NUMBER_BYTES sizeof("-2147483648")

enum string {
	PATTERN,
	NAME,
	USER_DATA,
	SELECTOR,
	STRING_COUNT,
};

/* One call. */
struct subscribing {
	struct mqi_call *call;
	void *given;
	MQSD sd;
	struct mqi_object *destination; /* NULL if the program has given none */
	struct mqi_object *object;

	char topic_object[QD_NAME_MAX + 1];
	struct qd_buffer strings[STRING_COUNT];
	struct qd_setting settings[SETTINGS_MAX];
	size_t setting_count;
	char correl_id[2 * sizeof(MQBYTE24) + 1];
	char priority[NUMBER_BYTES];
	char expiry[NUMBER_BYTES];
};

/* NULL if it is empty. */
static const char *string_of(struct subscribing *subscribing, enum string string)
{
	struct qd_buffer *text = &subscribing->strings[string];

	return text->length > 0 ? qd_buffer_text(text) : NULL;
}

/* ---- Arguments ---- */

static int read_strings(struct subscribing *subscribing)
{
	MQSD *sd = &subscribing->sd;
	void *base = subscribing->given;
	const struct mqi_string strings[STRING_COUNT] = {
		[PATTERN] = { &sd->ObjectString, base, MQRC_OBJECT_STRING_ERROR },
		[NAME] = { &sd->SubName, base, MQRC_SUB_NAME_ERROR },
		[USER_DATA] = { &sd->SubUserData, base, MQRC_SUB_USER_DATA_ERROR },
		[SELECTOR] = { &sd->SelectionString, base, MQRC_SELECTION_STRING_ERROR },
	};
	int rc = 0;

	MQI_UNPAD(subscribing->topic_object, sd->ObjectName);
	for (enum string string = 0; rc == 0 && string < STRING_COUNT; string++)
		rc = mqi_string_read(strings[string], QD_TOPIC_MAX, &subscribing->strings[string],
		                     subscribing->call->error);
	return rc;
}

static int check_descriptor(const MQSD *sd, struct qd_error *error)
{
	static const MQLONG choices[] = { WILDCARDS, USERS, READ_AHEAD, 0 };

	if (!(sd->Options & (MQSO_CREATE | USING_EXISTING)))
		return qd_fail(error, MQRC_OPTIONS_ERROR,
		               "MQSUB needs MQSO_CREATE, MQSO_RESUME or MQSO_ALTER");
	if (sd->SubExpiry < MQEI_UNLIMITED || sd->SubExpiry == 0)
		return qd_fail(error, MQRC_EXPIRY_ERROR, "a SubExpiry cannot be %d", sd->SubExpiry);
	if (sd->PubPriority > QD_PRIORITY_MAX || (sd->PubPriority < MQPRI_PRIORITY_AS_Q_DEF &&
	                                          sd->PubPriority != MQPRI_PRIORITY_AS_PUBLISHED))
		return qd_fail(error, MQRC_PRIORITY_ERROR, "a PubPriority cannot be %d",
		               sd->PubPriority);
	if (sd->SubLevel != 1)
		return qd_fail(error, MQRC_SD_ERROR,
		               "publications cannot be intercepted, so SubLevel must be 1");
	return mqi_check_options(sd->Options, SUBSCRIBE_OPTIONS, choices, error);
}

static int find_destination(struct subscribing *subscribing, MQHOBJ handle)
{
	struct mqi_object *object;
	int rc;

	if ((subscribing->sd.Options & MQSO_MANAGED) || handle == MQHO_NONE)
		return 0;
	rc = mqi_object_find(subscribing->call, handle, &object);
	if (rc != 0)
		return rc;
	if (!object->queue || mqi_is_topic(object))
		return qd_fail(subscribing->call->error, MQRC_HOBJ_ERROR, "Hobj is not a queue's");
	if ((subscribing->sd.Options & MQSO_DURABLE) &&
	    qd_queue_resolution(object->queue)->is_temporary)
		return qd_fail(subscribing->call->error, MQRC_INVALID_DESTINATION,
		               "a durable subscription would outlast the temporary queue %s",
		               object->name);
	subscribing->destination = object;
	return 0;
}

/* ---- Attributes ---- */

static void add_setting(struct subscribing *subscribing, const char *keyword, const char *value)
{
	subscribing->settings[subscribing->setting_count++] = (struct qd_setting){ keyword, value };
}

static void add_correl_id(struct subscribing *subscribing)
{
	const MQBYTE *id = subscribing->sd.SubCorrelId;

	for (size_t i = 0; i < sizeof(MQBYTE24); i++)
		(void)snprintf(subscribing->correl_id + 2 * i, sizeof("00"), "%02X", id[i]);
	add_setting(subscribing, "DESTCORL", subscribing->correl_id);
}

/* Those that MQSO_ALTER can change. */
static void add_alterable_settings(struct subscribing *subscribing)
{
	const MQSD *sd = &subscribing->sd;
	const char *user_data = string_of(subscribing, USER_DATA);
	const char *inherited = sd->PubPriority == MQPRI_PRIORITY_AS_Q_DEF ? "ASQDEF" : "ASPUB";

	(void)snprintf(subscribing->priority, NUMBER_BYTES, "%d", sd->PubPriority);
	(void)snprintf(subscribing->expiry, NUMBER_BYTES, "%d", sd->SubExpiry);
	add_setting(subscribing, "PUBPRTY",
	            sd->PubPriority < 0 ? inherited : subscribing->priority);
	add_setting(subscribing, "EXPIRY", sd->SubExpiry < 0 ? "UNLIMITED" : subscribing->expiry);
	add_setting(subscribing, "USERDATA", user_data ? user_data : "");
	add_setting(subscribing, "REQONLY",
	            sd->Options & MQSO_PUBLICATIONS_ON_REQUEST ? "YES" : "NO");
	add_setting(subscribing, "SUBSCOPE", sd->Options & MQSO_SCOPE_QMGR ? "QMGR" : "ALL");
	if (subscribing->destination)
		add_setting(subscribing, "DESTQMGR",
		            qd_queue_resolution(subscribing->destination->queue)->object_qmgr);
}

static MQLONG number_or(const char *text, MQLONG otherwise)
{
	int64_t number;

	return qd_integer_parse(text, &number) ? (MQLONG)number : otherwise;
}

static void read_correl_id(struct subscribing *subscribing)
{
	char text[QD_ID_TEXT_BYTES];
	struct qd_id id = { 0 };
	struct qd_error ignored;

	(void)snprintf(text, sizeof(text), "0x%s",
	               qd_subscription_value(subscribing->object->subscription, "DESTCORL"));
	(void)qd_id_parse(qd_bytes_of(text), &id, &ignored);
	memcpy(subscribing->sd.SubCorrelId, id.bytes, sizeof(id.bytes));
}

static bool has_value(const struct mqi_object *object, const char *keyword, const char *value)
{
	return strcmp(qd_subscription_value(object->subscription, keyword), value) == 0;
}

/* A program that resumes is told what it has. */
static void describe_resumed(struct subscribing *subscribing)
{
	const struct qd_subscription *subscription = subscribing->object->subscription;
	MQSD *sd = &subscribing->sd;
	const struct mqi_string user_data = { &sd->SubUserData, subscribing->given, 0 };

	read_correl_id(subscribing);
	sd->SubExpiry = number_or(qd_subscription_value(subscription, "EXPIRY"), MQEI_UNLIMITED);
	sd->PubPriority = number_or(qd_subscription_value(subscription, "PUBPRTY"),
	                            has_value(subscribing->object, "PUBPRTY", "ASQDEF")
	                                    ? MQPRI_PRIORITY_AS_Q_DEF
	                                    : MQPRI_PRIORITY_AS_PUBLISHED);
	if (sd->SubUserData.VSBufSize > 0)
		(void)mqi_string_write(user_data, qd_subscription_value(subscription, "USERDATA"));
}

/* ---- Subscribing ---- */

static struct qd_subscribe_options options_of(struct subscribing *subscribing, unsigned flags)
{
	return (struct qd_subscribe_options){
		.flags = flags,
		.name = string_of(subscribing, NAME),
		.topic_object =
			subscribing->topic_object[0] != '\0' ? subscribing->topic_object : NULL,
		.pattern = string_of(subscribing, PATTERN),
		.selector = string_of(subscribing, SELECTOR),
		.destination = subscribing->destination ? subscribing->destination->name : NULL,
	};
}

static int alter(struct subscribing *subscribing)
{
	struct qd_object_change change = { .type = QD_OBJECT_SUB,
		                           .name = string_of(subscribing, NAME),
		                           .settings = subscribing->settings };
	struct qd_error *error = subscribing->call->error;
	MQLONG options = subscribing->sd.Options;

	if (!(options & MQSO_DURABLE))
		return qd_fail(error, MQRC_DURABILITY_NOT_ALTERABLE, "the subscription is durable");
	if (!(options & MQSO_MANAGED) == has_value(subscribing->object, "DESTCLAS", "MANAGED"))
		return qd_fail(
			error, MQRC_DEST_CLASS_NOT_ALTERABLE,
			"a subscription stays managed, or stays with queues that it is given");
	add_alterable_settings(subscribing);
	if (subscribing->destination)
		add_setting(subscribing, "DEST", subscribing->destination->name);
	if (options & MQSO_SET_CORREL_ID)
		add_correl_id(subscribing);
	else
		read_correl_id(subscribing);
	change.setting_count = subscribing->setting_count;
	return qd_object_alter(subscribing->call->connection->connection, &change, error);
}

static int resume(struct subscribing *subscribing)
{
	struct qd_subscribe_options options = options_of(subscribing, QD_SUBSCRIBE_RESUME);
	bool alters = subscribing->sd.Options & MQSO_ALTER;
	int rc;

	if (alters)
		options.destination = NULL;
	rc = qd_subscribe(subscribing->call->connection->connection, &options,
	                  &subscribing->object->subscription, subscribing->call->error);
	if (rc == 0 && !alters)
		describe_resumed(subscribing);
	return rc == 0 && alters ? alter(subscribing) : rc;
}

static int create(struct subscribing *subscribing)
{
	MQSD *sd = &subscribing->sd;
	struct qd_error *error = subscribing->call->error;
	struct qd_subscribe_options options = options_of(
		subscribing,
		QD_SUBSCRIBE_CREATE | (sd->Options & MQSO_DURABLE ? QD_SUBSCRIBE_DURABLE : 0U) |
			(sd->Options & MQSO_NEW_PUBLICATIONS_ONLY ? QD_SUBSCRIBE_NEW_ONLY : 0U));

	if (!subscribing->destination && !(sd->Options & MQSO_MANAGED))
		return qd_fail(error, MQRC_HOBJ_ERROR,
		               "a subscription needs MQSO_MANAGED, or an open queue in Hobj");
	if (!(sd->Options & MQSO_SET_CORREL_ID) &&
	    qd_os_random(sd->SubCorrelId, sizeof(sd->SubCorrelId)) != 0)
		return qd_fail_errno(error, MQRC_RESOURCE_PROBLEM, "cannot make a correlation id");
	add_alterable_settings(subscribing);
	add_correl_id(subscribing);
	add_setting(subscribing, "WSCHEMA", sd->Options & MQSO_WILDCARD_CHAR ? "CHAR" : "TOPIC");
	options.settings = subscribing->settings;
	options.setting_count = subscribing->setting_count;
	return qd_subscribe(subscribing->call->connection->connection, &options,
	                    &subscribing->object->subscription, error);
}

static int resume_or_create(struct subscribing *subscribing)
{
	MQLONG options = subscribing->sd.Options;
	int rc = MQRC_NO_SUBSCRIPTION;

	if ((options & USING_EXISTING) &&
	    (string_of(subscribing, NAME) || !(options & MQSO_CREATE)))
		rc = resume(subscribing);
	return rc == MQRC_NO_SUBSCRIPTION && (options & MQSO_CREATE) ? create(subscribing) : rc;
}

static int open_destination(struct subscribing *subscribing)
{
	const struct qd_subscription *subscription = subscribing->object->subscription;
	MQOD od = { MQOD_DEFAULT };

	MQI_PAD(od.ObjectName, qd_subscription_queue(subscription));
	MQI_PAD(od.ObjectQMgrName, qd_subscription_value(subscription, "DESTQMGR"));
	return mqi_open(subscribing->call, &od, &od,
	                MQOO_INPUT_AS_Q_DEF | MQOO_BROWSE | MQOO_INQUIRE | MQOO_SAVE_ALL_CONTEXT,
	                false, &subscribing->destination);
}

static int subscribe(struct subscribing *subscribing, PMQHOBJ queue, PMQHOBJ handle)
{
	struct mqi_call *call = subscribing->call;
	MQSD *sd = &subscribing->sd;
	int rc = find_destination(subscribing, *queue);

	if (rc == 0)
		rc = mqi_heed_quiesce(call, sd->Options & MQSO_FAIL_IF_QUIESCING);
	if (rc == 0)
		rc = mqi_object_new(call, &subscribing->object);
	if (rc == 0)
		rc = resume_or_create(subscribing);
	if (rc == 0 && !subscribing->destination)
		rc = open_destination(subscribing);
	if (rc != 0) {
		mqi_object_free(call->connection, subscribing->object);
		return rc;
	}
	subscribing->object->type = QD_OBJECT_SUB;
	(void)mqi_string_write((struct mqi_string){ &sd->ResObjectString, subscribing->given, 0 },
	                       qd_subscription_value(subscribing->object->subscription, "PATTERN"));
	mqi_write(MQI_SD, sd, subscribing->given);
	*queue = subscribing->destination->handle;
	*handle = subscribing->object->handle;
	return 0;
}

void MQSUB(MQHCONN Hconn, PMQVOID SubDesc, PMQHOBJ Hobj, PMQHOBJ Hsub, PMQLONG CompCode,
           PMQLONG Reason)
{
	struct mqi_call call;
	struct subscribing subscribing = { .call = &call, .given = SubDesc };
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	if (rc == 0 && (!Hobj || !Hsub))
		rc = qd_fail(call.error, MQRC_HOBJ_ERROR, "Hobj or Hsub is a null pointer");
	if (rc == 0) {
		*Hsub = MQHO_UNUSABLE_HOBJ;
		rc = mqi_read(MQI_SD, SubDesc, &subscribing.sd, call.error);
	}
	if (rc == 0)
		rc = check_descriptor(&subscribing.sd, call.error);
	if (rc == 0)
		rc = read_strings(&subscribing);
	if (rc == 0)
		rc = subscribe(&subscribing, Hobj, Hsub);
	for (enum string string = 0; string < STRING_COUNT; string++)
		qd_buffer_free(&subscribing.strings[string]);
	mqi_leave(&call, rc == QD_RC_BAD_DATA ? MQRC_SD_ERROR : rc);
}

/* ---- Using one ---- */

static int request_retained(struct mqi_call *call, MQHOBJ handle, MQLONG action, void *given)
{
	MQSRO options = { MQSRO_DEFAULT };
	struct mqi_object *object;
	size_t count = 0;
	int rc = mqi_object_find(call, handle, &object);

	if (rc != 0)
		return rc;
	if (!object->subscription)
		return qd_fail(call->error, MQRC_HOBJ_ERROR, "Hsub is not a subscription's handle");
	if (action != MQSR_ACTION_PUBLICATION)
		return qd_fail(call->error, MQRC_ACTION_ERROR, "there is no Action %d", action);
	rc = given ? mqi_read(MQI_SRO, given, &options, call->error) : 0;
	if (rc == 0)
		rc = mqi_check_options(options.Options, MQSRO_FAIL_IF_QUIESCING, NULL, call->error);
	if (rc == 0)
		rc = mqi_heed_quiesce(call, options.Options);
	if (rc != 0)
		return rc;
	rc = qd_subscription_request(object->subscription, &count, call->error);
	options.NumPubs = (MQLONG)count;
	if (given)
		mqi_write(MQI_SRO, &options, given);
	return rc;
}

void MQSUBRQ(MQHCONN Hconn, MQHOBJ Hsub, MQLONG Action, PMQVOID SubRqOpts, PMQLONG CompCode,
             PMQLONG Reason)
{
	struct mqi_call call;
	int rc = mqi_enter(&call, Hconn, CompCode, Reason);

	mqi_leave(&call, rc != 0 ? rc : request_retained(&call, Hsub, Action, SubRqOpts));
}

int mqi_close_subscription(struct mqi_call *call, struct mqi_object *object, MQLONG options,
                           PMQHOBJ handle)
{
	char name[QD_TOPIC_MAX + 1];
	const struct qd_object_change removal = { .type = QD_OBJECT_SUB, .name = name };
	bool is_durable = has_value(object, "DURABLE", "YES");

	if ((options & (MQCO_DELETE | MQCO_DELETE_PURGE)) ||
	    ((options & MQCO_KEEP_SUB) && !is_durable))
		return qd_fail(call->error, MQRC_OPTION_NOT_VALID_FOR_TYPE,
		               "the options %#x are not for closing this subscription",
		               (unsigned)options);
	(void)snprintf(name, sizeof(name), "%s", qd_subscription_name(object->subscription));
	mqi_object_free(call->connection, object);
	*handle = MQHO_UNUSABLE_HOBJ;
	if (!is_durable || !(options & MQCO_REMOVE_SUB))
		return 0;
	return qd_object_delete(call->connection->connection, &removal, call->error);
}
