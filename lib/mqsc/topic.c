/* topic.c - what MQSC has for topics beside their objects: status, clearing, and cautions. */
#include "mqsc/display.h"

#include "format/timestamp.h"
#include "format/topic.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#define COUNT_BYTES sizeof("18446744073709551615")

static const char *spelled(uint64_t count, char text[COUNT_BYTES])
{
	(void)snprintf(text, COUNT_BYTES, "%" PRIu64, count);
	return text;
}

/* Fills the columns that are still empty from the object's attributes of the same keywords. */
static void offer_with(struct qd_mqsc_display *display, const char **texts,
                       const struct qd_object *object)
{
	const struct qd_mqsc_view *view = display->call->subject->view;

	for (size_t i = 0; i < view->column_count; i++)
		if (!texts[i])
			texts[i] = qd_object_value(object, view->columns[i].keyword);
	qd_mqsc_offer(display, texts);
}

/* Fails, with a sentence fit for a warning, if its copies cannot get there. */
static int inquire_destination(struct qd_connection *connection,
                               const struct qd_object *subscription, struct qd_queue_status *status,
                               struct qd_error *error)
{
	const struct qd_open_options options = { .name = qd_object_value(subscription, "DEST"),
		                                 .qmgr = qd_object_value(subscription,
		                                                         "DESTQMGR") };
	struct qd_queue *queue;
	int rc;

	*status = (struct qd_queue_status){ 0 };
	rc = qd_open_with(connection, &options, &queue, error);
	if (rc == 0)
		rc = qd_inquire(queue, status, error);
	qd_close(queue);
	return rc;
}

/* The default object has none. */
static bool has_pattern(const struct qd_object *subscription)
{
	return subscription->count > 0 && qd_object_value(subscription, "PATTERN")[0] != '\0';
}

/* ---- DEFINE SUB and ALTER SUB ---- */

void qd_mqsc_caution_subscription(struct qd_mqsc_call *call, const struct qd_object_change *change)
{
	struct qd_queue_status unused;
	struct qd_object object;
	struct qd_error warning;

	for (size_t i = 0; i < change->setting_count; i++)
		if (strcasecmp(change->settings[i].keyword, "DURABLE") == 0 &&
		    strcasecmp(change->settings[i].value, "NO") == 0)
			qd_mqsc_note_idle(call->session, "DURABLE(NO)");
	if (qd_object_read(call->connection, QD_OBJECT_SUB, change->name, 0, &object, &warning) !=
	    0)
		return;
	if (has_pattern(&object) &&
	    inquire_destination(call->connection, &object, &unused, &warning) != 0) {
		qd_error_prefix(&warning, "warning: copies for %.100s will be dead-lettered while ",
		                change->name);
		warning.reason = QD_RC_NONE;
		qd_mqsc_flush(call->session);
		call->session->complain(call->session->context, call->line, &warning);
	}
	qd_object_free(&object);
}

/* ---- CLEAR TOPICSTR ---- */

int qd_mqsc_clear_topic(struct qd_mqsc_call *call, struct qd_error *error)
{
	static const char *const types[] = { "RETAINED", NULL };
	static const char *const scopes[] = { "LOCAL", NULL };
	size_t unused;
	int rc = qd_topic_check(call->name ? call->name : "", error);

	qd_mqsc_take_scope(call);
	if (rc == 0)
		rc = qd_mqsc_take_choice(call, "CLTRTYPE", types, &unused, error);
	if (rc == 0)
		rc = qd_mqsc_take_choice(call, "SCOPE", scopes, &unused, error);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	rc = qd_clear_retained(call->connection, call->name, error);
	if (rc == 0)
		qd_mqsc_say(call->session, 0, "qdeck topic string cleared.");
	return rc;
}

/* ---- DISPLAY SBSTATUS ---- */

enum {
	NAME,
	ACTCONN,
	CURDEPTH,
	DEST,
	DURABLE,
	LMSGDATE,
	LMSGTIME,
	NUMMSGS,
	SUBTYPE,
	PATTERN
};

static const struct qd_attribute subscription_columns[] = {
	[NAME] = QD_MQSC_TEXT("SUB"),
	[ACTCONN] = QD_MQSC_WORD("ACTCONN", "YES NO"),
	[CURDEPTH] = QD_MQSC_NUMBER("CURDEPTH"),
	[DEST] = QD_MQSC_TEXT("DEST"),
	[DURABLE] = QD_MQSC_WORD("DURABLE", "YES NO"),
	[LMSGDATE] = QD_MQSC_TEXT("LMSGDATE"),
	[LMSGTIME] = QD_MQSC_TEXT("LMSGTIME"),
	[NUMMSGS] = QD_MQSC_NUMBER("NUMMSGS"),
	[SUBTYPE] = QD_MQSC_WORD("SUBTYPE", "ADMIN API"),
	[PATTERN] = QD_MQSC_TEXT("TOPICSTR"),
};

/* A destination that cannot be reached has no figures. */
static void offer_subscription(struct qd_mqsc_display *display, const char *name,
                               const struct qd_object *object)
{
	const char *texts[QD_MQSC_COLUMNS_MAX] = { [NAME] = name };
	char counts[2][COUNT_BYTES];
	char date[QD_STAMP_BYTES];
	char time[QD_STAMP_BYTES];
	struct qd_queue_status status;
	struct qd_error unreachable;

	texts[PATTERN] = qd_object_value(object, "PATTERN");
	if (inquire_destination(display->call->connection, object, &status, &unreachable) == 0) {
		qd_stamp_format(status.last_put_ms, date, time);
		texts[CURDEPTH] = spelled(status.depth, counts[0]);
		texts[NUMMSGS] = spelled(status.enqueued, counts[1]);
		texts[LMSGDATE] = date;
		texts[LMSGTIME] = time;
	}
	offer_with(display, texts, object);
}

static int show_subscription(struct qd_mqsc_display *display, const char *name,
                             struct qd_error *error)
{
	unsigned flags = QD_READ_STATUS | (display->generic ? QD_READ_OPTIONAL : 0);
	struct qd_object object;
	int rc = qd_object_read(display->call->connection, QD_OBJECT_SUB, name, flags, &object,
	                        error);

	if (has_pattern(&object))
		offer_subscription(display, name, &object);
	qd_object_free(&object);
	return rc;
}

static int list_subscriptions(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_names names;
	int rc;

	if (!display->generic)
		return show_subscription(display, display->name, error);
	rc = qd_object_names(display->call->connection, QD_OBJECT_SUB, NULL, &names, error);
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (qd_mqsc_selects(display, names.names[i]))
			rc = show_subscription(display, names.names[i], error);
	qd_names_free(&names);
	return rc;
}

const struct qd_mqsc_view qd_mqsc_subscription_status_view = {
	.columns = subscription_columns,
	.column_count = QD_COUNT_OF(subscription_columns),
	.lead_count = 1,
	.list = list_subscriptions,
};

/* ---- DISPLAY TPSTATUS ---- */

enum {
	TOPICSTR,
	TYPE,
	ADMIN,
	RETAINED,
	SUBCOUNT,
	SUBNAME
};

static const struct qd_attribute topic_columns[] = {
	[TOPICSTR] = QD_MQSC_TEXT("TOPICSTR"),
	[TYPE] = QD_MQSC_WORD("TYPE", "TOPIC SUB"),
	[ADMIN] = QD_MQSC_TEXT("ADMIN"),
	[RETAINED] = QD_MQSC_WORD("RETAINED", "YES NO"),
	[SUBCOUNT] = QD_MQSC_NUMBER("SUBCOUNT"),
	[SUBNAME] = QD_MQSC_TEXT("SUBNAME"),
	QD_MQSC_NUMBER("DEFPRTY"),
	QD_MQSC_WORD("DEFPSIST", "YES NO"),
	QD_MQSC_WORD("DURSUB", "YES NO"),
	QD_MQSC_WORD("NPMSGDLV", "ALL ALLAVAIL ALLDUR"),
	QD_MQSC_WORD("PMSGDLV", "ALL ALLAVAIL ALLDUR"),
	QD_MQSC_WORD("PUB", "ENABLED DISABLED"),
	QD_MQSC_WORD("SUB", "ENABLED DISABLED"),
	QD_MQSC_WORD("USEDLQ", "YES NO"),
};

static int show_topic(struct qd_mqsc_display *display, const char *topic, struct qd_error *error)
{
	const char *texts[QD_MQSC_COLUMNS_MAX] = { [TOPICSTR] = topic, [TYPE] = "TOPIC" };
	struct qd_topic_status status;
	char count[COUNT_BYTES];
	int rc = qd_topic_inquire(display->call->connection, topic, &status, error);

	if (rc != 0)
		return rc;
	texts[ADMIN] = status.object;
	texts[RETAINED] = status.retained ? "YES" : "NO";
	texts[SUBCOUNT] = spelled(status.subscriptions, count);
	offer_with(display, texts, &status.attributes);
	qd_object_free(&status.attributes);
	return 0;
}

static int show_subscribers(struct qd_mqsc_display *display, const char *topic,
                            struct qd_error *error)
{
	const char *texts[QD_MQSC_COLUMNS_MAX] = { [TOPICSTR] = topic, [TYPE] = "SUB" };
	struct qd_names names;
	int rc = qd_topic_subscribers(display->call->connection, topic, &names, error);

	for (size_t i = 0; i < names.count; i++) {
		texts[SUBNAME] = names.names[i];
		qd_mqsc_offer(display, texts);
	}
	qd_names_free(&names);
	return rc;
}

static bool asks_for_subscribers(const struct qd_mqsc_display *display)
{
	const struct qd_value type = { &topic_columns[TYPE], "SUB" };

	for (size_t i = 0; i < display->condition_count; i++)
		if (strcmp(display->conditions[i].keyword, "TYPE") == 0)
			return qd_mqsc_holds(&display->conditions[i], &type);
	return false;
}

/* Any plain string is a topic.  A final * works as it does in the names of other objects. */
static int list_topics(struct qd_mqsc_display *display, struct qd_error *error)
{
	int (*show)(struct qd_mqsc_display *, const char *, struct qd_error *) =
		asks_for_subscribers(display) ? show_subscribers : show_topic;
	const char *pattern = display->generic ? NULL : display->name;
	struct qd_names names;
	int rc;

	if (pattern && !qd_topic_has_wildcard(pattern))
		return show(display, pattern, error);
	rc = qd_topic_names(display->call->connection, pattern, &names, error);
	for (size_t i = 0; rc == 0 && i < names.count; i++)
		if (pattern || qd_mqsc_selects(display, names.names[i]))
			rc = show(display, names.names[i], error);
	qd_names_free(&names);
	return rc;
}

const struct qd_mqsc_view qd_mqsc_topic_status_view = {
	.columns = topic_columns,
	.column_count = QD_COUNT_OF(topic_columns),
	.lead_count = 2,
	.list = list_topics,
};
