/*
 * object_table.c - every type of object, and the objects that a queue manager starts with.
 *
 * A type says KEPT until something uses such objects, and then ACTS, as an attribute does.
 * The order of the types is the order of a dump.
 */
#include "qmgr/attribute.h"

#include "base/error.h"
#include "format/topic.h"

#define ACTS 0
#define KEPT QD_CLASS_NO_EFFECT
#define CHANNEL_NAME_MAX 20

/* Each makes a row, whose keyword is its type's name. */
#define QUEUE(type, traits, noun, default_object)                                                  \
	{                                                                                          \
		QD_OBJECT_##type, traits, #type, "QUEUE", noun, default_object, QD_NAME_MAX,       \
			&qd_queue_attributes, QD_MEMBER_##type                                     \
	}
#define CHANNEL(type, traits, default_object)                                                      \
	{                                                                                          \
		QD_OBJECT_##type, (traits) | QD_CLASS_TOKEN_NAME, #type, "CHANNEL",                \
			#type " channel", default_object, CHANNEL_NAME_MAX,                        \
			&qd_channel_attributes, QD_MEMBER_##type                                   \
	}
#define CLIENT_CHANNEL(type, traits, default_object)                                               \
	{                                                                                          \
		QD_OBJECT_##type, (traits) | QD_CLASS_TOKEN_NAME | QD_CLASS_ANY_KEYWORD, #type,    \
			"CHANNEL", #type " channel", default_object, CHANNEL_NAME_MAX,             \
			&qd_common_attributes, 0                                                   \
	}
#define OBJECT(type, traits, noun, default_object, name_max, table)                                \
	{                                                                                          \
		QD_OBJECT_##type, traits, #type, #type, noun, default_object, name_max, &(table),  \
			0                                                                          \
	}
#define FOREIGN(type, noun, default_object)                                                        \
	OBJECT(type, KEPT | QD_CLASS_ANY_KEYWORD, noun, default_object, QD_NAME_MAX,               \
	       qd_common_attributes)

static const struct qd_object_class classes[] = {
	OBJECT(QMGR, ACTS, "queue manager", NULL, 0, qd_qmgr_attributes),
	QUEUE(QLOCAL, ACTS | QD_CLASS_HOLDS_MESSAGES, "queue", "SYSTEM.DEFAULT.LOCAL.QUEUE"),
	QUEUE(QALIAS, ACTS, "queue alias", "SYSTEM.DEFAULT.ALIAS.QUEUE"),
	QUEUE(QMODEL, ACTS, "model queue", "SYSTEM.DEFAULT.MODEL.QUEUE"),
	QUEUE(QREMOTE, ACTS, "remote queue", "SYSTEM.DEFAULT.REMOTE.QUEUE"),
	OBJECT(NAMELIST, ACTS, "namelist", "SYSTEM.DEFAULT.NAMELIST", QD_NAME_MAX,
	       qd_namelist_attributes),
	OBJECT(PROCESS, ACTS, "process", "SYSTEM.DEFAULT.PROCESS", QD_NAME_MAX,
	       qd_process_attributes),
	OBJECT(TOPIC, ACTS, "topic", "SYSTEM.DEFAULT.TOPIC", QD_NAME_MAX, qd_topic_attributes),
	OBJECT(SUB, ACTS | QD_CLASS_ANY_NAME, "subscription", "SYSTEM.DEFAULT.SUB", QD_TOPIC_MAX,
	       qd_subscription_attributes),
	CHANNEL(SDR, ACTS, "SYSTEM.DEF.SENDER"),
	CHANNEL(SVR, KEPT, "SYSTEM.DEF.SERVER"),
	CHANNEL(RCVR, ACTS, "SYSTEM.DEF.RECEIVER"),
	CHANNEL(RQSTR, KEPT, "SYSTEM.DEF.REQUESTER"),
	CHANNEL(CLUSSDR, KEPT, "SYSTEM.DEF.CLUSSDR"),
	CHANNEL(CLUSRCVR, ACTS, "SYSTEM.DEF.CLUSRCVR"),
	CLIENT_CHANNEL(SVRCONN, KEPT, "SYSTEM.DEF.SVRCONN"),
	CLIENT_CHANNEL(CLNTCONN, KEPT | QD_CLASS_OWN_NAMES, "SYSTEM.DEF.CLNTCONN"),
	CLIENT_CHANNEL(AMQP, KEPT, "SYSTEM.DEF.AMQP"),
	FOREIGN(AUTHINFO, "set of authentication details", NULL),
	FOREIGN(LISTENER, "listener", "SYSTEM.DEFAULT.LISTENER.TCP"),
	FOREIGN(SERVICE, "service", "SYSTEM.DEFAULT.SERVICE"),
	FOREIGN(COMMINFO, "set of multicast details", "SYSTEM.DEFAULT.COMMINFO.MULTICAST"),
	FOREIGN(STGCLASS, "storage class", NULL),
	FOREIGN(CFSTRUCT, "coupling facility structure", NULL),
	FOREIGN(BUFFPOOL, "buffer pool", NULL),
	FOREIGN(PSID, "page set", NULL),
	FOREIGN(POLICY, "security policy", NULL),
	OBJECT(CHLAUTH, KEPT | QD_CLASS_ANY_KEYWORD | QD_CLASS_ANY_NAME, "channel rule", NULL,
	       QD_VALUE_MAX, qd_common_attributes),
	OBJECT(AUTHREC, ACTS | QD_CLASS_ANY_NAME, "record of authority", NULL, QD_VALUE_MAX,
	       qd_authrec_attributes),
};

/* With no name, it is the type's default object. */
static const struct qd_initial_object initial_objects[] = {
	{ .type = QD_OBJECT_QLOCAL },
	/* It has to take whatever any other queue has taken. */
	{ QD_OBJECT_QLOCAL, QD_DEAD_LETTER_QUEUE, { { "MAXMSGL", "104857600" } } },
	{ .type = QD_OBJECT_QALIAS },
	{ .type = QD_OBJECT_QMODEL },
	{ .type = QD_OBJECT_QREMOTE },
	{ .type = QD_OBJECT_NAMELIST },
	{ .type = QD_OBJECT_PROCESS },
	{ .type = QD_OBJECT_SDR },
	{ .type = QD_OBJECT_SVR },
	{ .type = QD_OBJECT_RCVR },
	{ .type = QD_OBJECT_RQSTR },
	{ .type = QD_OBJECT_CLUSSDR },
	{ .type = QD_OBJECT_CLUSRCVR },
	{ .type = QD_OBJECT_SVRCONN },
	{ .type = QD_OBJECT_CLNTCONN },
	{ .type = QD_OBJECT_AMQP },
	{ .type = QD_OBJECT_SERVICE },
	{ .type = QD_OBJECT_COMMINFO },
	{ QD_OBJECT_LISTENER, NULL, { { "TRPTYPE", "TCP" } } },
	{ QD_OBJECT_AUTHINFO, "SYSTEM.DEFAULT.AUTHINFO.IDPWOS", { { "AUTHTYPE", "IDPWOS" } } },
	{ .type = QD_OBJECT_SUB },
	{ .type = QD_OBJECT_TOPIC },
	{ QD_OBJECT_TOPIC,
	  QD_BASE_TOPIC,
	  { { "DEFPRTY", "0" },
	    { "DEFPSIST", "YES" },
	    { "DURSUB", "YES" },
	    { "NPMSGDLV", "ALLAVAIL" },
	    { "PMSGDLV", "ALLDUR" },
	    { "PUB", "ENABLED" },
	    { "PUBSCOPE", "ALL" },
	    { "SUB", "ENABLED" },
	    { "SUBSCOPE", "ALL" },
	    { "USEDLQ", "YES" } } },
	{ .type = QD_OBJECT_QLOCAL, .name = QD_DEFAULT_INITQ },
	{ .type = QD_OBJECT_QLOCAL, .name = "SYSTEM.CICS.INITIATION.QUEUE" },
	{ .type = QD_OBJECT_QLOCAL, .name = "SYSTEM.CHANNEL.INITQ" },
	{ .type = QD_OBJECT_QLOCAL, .name = QD_CONFIG_EVENT_QUEUE },
	{ .type = QD_OBJECT_QLOCAL, .name = QD_PERFORMANCE_EVENT_QUEUE },
	{ .type = QD_OBJECT_QLOCAL, .name = QD_QMGR_EVENT_QUEUE },
};

const struct qd_object_class *qd_class_at(size_t index)
{
	return index < QD_COUNT_OF(classes) ? &classes[index] : NULL;
}

int qd_class_find(enum qd_object_type type, const struct qd_object_class **class,
                  struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(classes); i++) {
		if (classes[i].type == type) {
			*class = &classes[i];
			return 0;
		}
	}
	return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR, "%d is not a type of object", (int)type);
}

const struct qd_initial_object *qd_initial_objects(size_t *count)
{
	*count = QD_COUNT_OF(initial_objects);
	return initial_objects;
}
