/* cluster.c - SUSPEND and RESUME QMGR, RESET CLUSTER, and the views of a cluster's directory. */
#include "mqsc/display.h"

#include "base/name.h"
#include "format/advert.h"
#include "net/cluster.h"

#include <stdio.h>

/* ---- Commands ---- */

static int suspend_in_all(struct qd_connection *connection, const char *namelist, bool suspends,
                          struct qd_error *error)
{
	struct qd_object object;
	struct qd_bytes name;
	int rc = qd_object_read(connection, QD_OBJECT_NAMELIST, namelist, 0, &object, error);
	const char *names = rc == 0 ? qd_object_value(&object, "NAMES") : "";

	if (rc == 0 && names[0] == '\0')
		rc = qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "the namelist %s is empty",
		             namelist);
	while (rc == 0 && qd_mqsc_next_in_list(&names, ',', &name)) {
		char cluster[QD_NAME_MAX + 1];

		(void)snprintf(cluster, sizeof(cluster), "%.*s", (int)name.length,
		               (const char *)name.data);
		rc = qd_cluster_suspend(connection, cluster, suspends, error);
	}
	qd_object_free(&object);
	return rc;
}

/* Either mode lets in what is already on its way.  With no cluster it is one of z/OS's forms. */
int qd_mqsc_suspend(struct qd_mqsc_call *call, struct qd_error *error)
{
	static const char *const modes[] = { "QUIESCE", "FORCE", NULL };
	bool suspends = strcmp(call->form->verb, "SUSPEND") == 0;
	const char *cluster = NULL;
	const char *namelist = NULL;
	size_t mode;
	int rc = qd_mqsc_take_text(call, "CLUSTER", &cluster, error);

	if (rc == 0)
		rc = qd_mqsc_take_text(call, "CLUSNL", &namelist, error);
	if (rc == 0 && (qd_mqsc_take(call, "LOG") || qd_mqsc_take(call, "FACILITY")))
		return qd_mqsc_ignore(call, error);
	if (rc == 0 && suspends)
		rc = qd_mqsc_take_choice(call, "MODE", modes, &mode, error);
	qd_mqsc_take_scope(call);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc == 0 && !cluster == !namelist)
		return qd_fail(error, QD_RC_BAD_DATA, "give one of CLUSTER(name) and CLUSNL(name)");
	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	rc = cluster ? qd_cluster_suspend(call->connection, cluster, suspends, error)
	             : suspend_in_all(call->connection, namelist, suspends, error);
	if (rc == 0)
		qd_mqsc_say(call->session, call->form->message, "%s QUEUE MANAGER accepted.",
		            call->form->verb);
	return rc;
}

/* A member's queues always go with it, whatever QUEUES says. */
int qd_mqsc_reset_cluster(struct qd_mqsc_call *call, struct qd_error *error)
{
	static const char *const actions[] = { "FORCEREMOVE", NULL };
	size_t action = QD_COUNT_OF(actions);
	const char *qmgr = "";
	bool takes_queues = true;
	int rc = qd_mqsc_take_choice(call, "ACTION", actions, &action, error);

	if (rc == 0)
		rc = qd_mqsc_take_text(call, "QMNAME", &qmgr, error);
	if (rc == 0)
		rc = qd_mqsc_take_yes_or_no(call, "QUEUES", &takes_queues, error);
	qd_mqsc_take_scope(call);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc == 0 && (!call->name || !qd_name_is_valid(qmgr) || action != 0))
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"the command is RESET CLUSTER(name) QMNAME(name) ACTION(FORCEREMOVE)");
	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	rc = qd_cluster_remove(call->connection, call->name, qmgr, error);
	if (rc == 0)
		qd_mqsc_say(call->session, call->form->message, "RESET CLUSTER accepted.");
	return rc;
}

/* ---- Views.  A column has the notice's attribute of its name, unless it is given. ---- */

static void offer(struct qd_mqsc_display *display, const struct qd_notice *notice,
                  const char *texts[QD_MQSC_COLUMNS_MAX])
{
	const struct qd_mqsc_view *view = display->call->subject->view;

	texts[0] = notice->name;
	for (size_t i = 0; i < view->column_count; i++)
		if (!texts[i])
			texts[i] = qd_notice_text(notice, view->columns[i].keyword);
	qd_mqsc_offer(display, texts);
}

enum {
	CLUSTER = 1,
	CLUSQMGR,
	TYPE,
	OWN_TYPE
};

static const struct qd_attribute queue_columns[] = {
	QD_MQSC_TEXT("QUEUE"),
	[CLUSTER] = QD_MQSC_TEXT("CLUSTER"),
	[CLUSQMGR] = QD_MQSC_TEXT("CLUSQMGR"),
	[TYPE] = QD_MQSC_WORD("TYPE", "QCLUSTER"),
	[OWN_TYPE] = QD_MQSC_WORD("CLUSQT", "QLOCAL QALIAS QREMOTE QMGR"),
	QD_MQSC_NUMBER("CLWLPRTY"),
	QD_MQSC_NUMBER("CLWLRANK"),
	QD_MQSC_WORD("DEFBIND", "OPEN NOTFIXED GROUP"),
	QD_MQSC_NUMBER("DEFPRTY"),
	QD_MQSC_WORD("DEFPSIST", "YES NO"),
	QD_MQSC_TEXT("DESCR"),
	QD_MQSC_WORD("PUT", "ENABLED DISABLED"),
};

static const struct qd_attribute topic_columns[] = {
	QD_MQSC_TEXT("TOPIC"),
	[CLUSTER] = QD_MQSC_TEXT("CLUSTER"),
	[CLUSQMGR] = QD_MQSC_TEXT("CLUSQMGR"),
	[TYPE] = QD_MQSC_WORD("TYPE", "CLUSTER"),
	QD_MQSC_TEXT("TOPICSTR"),
	QD_MQSC_TEXT("DESCR"),
	QD_MQSC_WORD("PUB", "ASPARENT ENABLED DISABLED"),
	QD_MQSC_WORD("PUBSCOPE", "ASPARENT ALL QMGR"),
	QD_MQSC_WORD("SUB", "ASPARENT ENABLED DISABLED"),
	QD_MQSC_WORD("SUBSCOPE", "ASPARENT ALL QMGR"),
};

static void offer_objects(struct qd_mqsc_display *display, const struct qd_member *member)
{
	bool wants_topics = display->call->subject->view->columns == topic_columns;
	struct qd_bytes rest = member->advert;
	struct qd_notice notice;

	while (qd_advert_next(&rest, &notice)) {
		const char *texts[QD_MQSC_COLUMNS_MAX] = {
			[CLUSTER] = member->cluster,
			[CLUSQMGR] = member->qmgr,
			[TYPE] = wants_topics ? "CLUSTER" : "QCLUSTER",
			[OWN_TYPE] = wants_topics ? NULL : notice.type,
		};
		bool is_queue = qd_notice_is_queue(&notice) ||
		                strcmp(notice.type, QD_NOTICE_QMGR_ALIAS) == 0;

		if ((wants_topics ? strcmp(notice.type, QD_NOTICE_TOPIC) == 0 : is_queue) &&
		    qd_mqsc_selects(display, notice.name))
			offer(display, &notice, texts);
	}
}

/* Whoever may display the queue manager may see its directory. */
static int read_members(struct qd_mqsc_display *display, unsigned flags, struct qd_members *members,
                        struct qd_error *error)
{
	struct qd_connection *connection = display->call->connection;
	struct qd_object qmgr;
	int rc = qd_object_read(connection, QD_OBJECT_QMGR, NULL, 0, &qmgr, error);

	*members = (struct qd_members){ 0 };
	qd_object_free(&qmgr);
	if (rc == 0)
		rc = qd_cluster_members(connection, flags | QD_MEMBERS_SELF | QD_MEMBERS_OTHERS,
		                        members, error);
	if (rc == 0 && members->count == 0)
		return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME,
		               "%s is in no cluster; a CLUSRCVR channel with a CLUSTER joins one",
		               qd_qmgr_name(connection));
	return rc;
}

static int list_objects(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_members members;
	int rc = read_members(display, QD_MEMBERS_OBJECTS, &members, error);

	for (size_t i = 0; rc == 0 && i < members.count; i++)
		offer_objects(display, &members.list[i]);
	qd_members_free(&members);
	return rc;
}

const struct qd_mqsc_view qd_mqsc_cluster_queue_view = {
	.columns = queue_columns,
	.column_count = QD_COUNT_OF(queue_columns),
	.lead_count = TYPE + 1,
	.list = list_objects,
};

const struct qd_mqsc_view qd_mqsc_cluster_topic_view = {
	.columns = topic_columns,
	.column_count = QD_COUNT_OF(topic_columns),
	.lead_count = TYPE + 1,
	.list = list_objects,
};

enum {
	CHANNEL = 2,
	AVAIL,
	DEFTYPE,
	QMTYPE,
	STATUS,
	XMITQ
};

static const struct qd_attribute member_columns[] = {
	QD_MQSC_TEXT("CLUSQMGR"),
	[CLUSTER] = QD_MQSC_TEXT("CLUSTER"),
	[CHANNEL] = QD_MQSC_TEXT("CHANNEL"),
	[AVAIL] = QD_MQSC_WORD("AVAIL", "UP DOWN"),
	[DEFTYPE] = QD_MQSC_WORD("DEFTYPE", "CLUSRCVR CLUSSDRA"),
	[QMTYPE] = QD_MQSC_WORD("QMTYPE", "REPOS"),
	[STATUS] = QD_MQSC_WORD("STATUS", "INACTIVE RUNNING RETRYING STOPPING STOPPED"),
	[XMITQ] = QD_MQSC_TEXT("XMITQ"),
	QD_MQSC_NUMBER("CLWLPRTY"),
	QD_MQSC_NUMBER("CLWLRANK"),
	QD_MQSC_NUMBER("CLWLWGHT"),
	QD_MQSC_TEXT("CONNAME"), /* always empty, but monitors ask for it */
	QD_MQSC_TEXT("DESCR"),
	QD_MQSC_NUMBER("HBINT"),
	QD_MQSC_TEXT("QMID"),
	QD_MQSC_WORD("SUSPEND", "YES NO"),
};

/* Every member has the whole directory, so each is what MQ calls a full repository. */
static void offer_member(struct qd_mqsc_display *display, const struct qd_member *member,
                         enum qd_channel_condition condition)
{
	struct qd_notice notice = qd_advert_member(member->advert);
	bool is_self = qd_member_is_self(member);
	bool is_up = is_self ? condition == QD_CHANNEL_RUNNING : member->presence == QD_PRESENCE_UP;
	const char *texts[QD_MQSC_COLUMNS_MAX] = {
		[AVAIL] = is_up ? "UP" : "DOWN",
		[DEFTYPE] = is_self ? "CLUSRCVR" : "CLUSSDRA",
		[QMTYPE] = "REPOS",
		[STATUS] = qd_channel_condition_name(condition),
		[XMITQ] = member->transmission_queue,
	};

	offer(display, &notice, texts);
}

static int list_members(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_connection *connection = display->call->connection;
	struct qd_members members;
	int rc = read_members(display, 0, &members, error);

	for (size_t i = 0; rc == 0 && i < members.count; i++) {
		struct qd_channel_status status;
		struct qd_channel channel;

		if (!qd_mqsc_selects(display, members.list[i].qmgr))
			continue;
		rc = qd_channel_of_member(connection, &members, &members.list[i], &channel, error);
		if (rc == 0)
			rc = qd_channel_inquire(connection, &channel, &status, error);
		if (rc == 0)
			offer_member(display, &members.list[i], status.condition);
	}
	qd_members_free(&members);
	return rc;
}

const struct qd_mqsc_view qd_mqsc_cluster_member_view = {
	.columns = member_columns,
	.column_count = QD_COUNT_OF(member_columns),
	.lead_count = AVAIL + 1,
	.list = list_members,
};
