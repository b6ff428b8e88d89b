/* language.c - MQSC's verbs and subjects as tables, and the handler that each pair leads to. */
#include "mqsc/display.h"

#include "base/spelling.h"

static const struct {
	const char *keyword;
	const char *synonym;
} verbs[] = {
	{ "DEFINE", "DEF" }, { "ALTER", "ALT" },   { "DELETE", "DEL" }, { "DISPLAY", "DIS" },
	{ "CLEAR", NULL },   { "SET", NULL },      { "START", "STA" },  { "STOP", NULL },
	{ "PING", NULL },    { "REFRESH", "REF" }, { "RESET", NULL },   { "RESOLVE", NULL },
	{ "SUSPEND", NULL }, { "RESUME", NULL },
};

/* Each gives the noun, the title, and the numbers for created, changed, deleted and shown. */
#define QUEUES "queue", "Queue", 8006, 8008, 8007, 8409, .selector = "TYPE"
#define UNNUMBERED(noun) noun, noun, .created = 0
#define STATUS(title, number, shows) title, title, .shown = (number), .view = &(shows)
#define NO_OBJECTS(noun) noun, .title = (noun)

static const struct qd_mqsc_subject subjects[] = {
	{ "QMGR", NULL, "queue manager", "Queue Manager", 0, 8005, 0, 8408, .nameless = true },
	{ "QUEUE", "Q", QUEUES },
	{ "QLOCAL", "QL", QUEUES },
	{ "QALIAS", "QA", QUEUES },
	{ "QMODEL", "QM", QUEUES },
	{ "QREMOTE", "QR", QUEUES },
	{ "NAMELIST", "NL", "namelist", "namelist", 8552, 8551, 8553, .shown = 8550 },
	{ "PROCESS", "PRO", "process", "Process", 8010, 8012, 8011, .shown = 8407 },
	{ "TOPIC", NULL, "topic", "topic", 8690, 8691, 8692, .shown = 8633 },
	{ "SUB", NULL, "subscription", "subscription", 8094, 8095, 8097, 8096,
	  .caution = qd_mqsc_caution_subscription },
	{ "CHANNEL", "CHL", "channel", "Channel", 8014, 8016, 8015, 8414, .selector = "CHLTYPE" },
	{ "AUTHREC", NULL, "authority record", "authority record", 8862, 8862, 8863, 8864,
	  .nameless = true, .view = &qd_mqsc_authrec_view, .dump = qd_mqsc_dump_authrec },
	{ "AUTHINFO", NULL, "authentication information", "authentication information", 8563, 8567,
	  8564, .shown = 8566 },
	{ "LISTENER", "LSTR", "listener", "listener information", 8626, 8623, 8628, .shown = 8630 },
	{ "SERVICE", NULL, "service", "service information", 8625, 8624, 8622, .shown = 8629 },
	{ "COMMINFO", NULL, UNNUMBERED("communication information") },
	{ "STGCLASS", "STC", UNNUMBERED("storage class") },
	{ "CFSTRUCT", NULL, UNNUMBERED("coupling facility structure") },
	{ "BUFFPOOL", "BP", UNNUMBERED("buffer pool") },
	{ "PSID", NULL, UNNUMBERED("page set") },
	{ "POLICY", NULL, UNNUMBERED("security policy"), .dump = qd_mqsc_dump_rule },
	{ "CHLAUTH", NULL, "channel authentication record", "channel authentication record", 8877,
	  8877, 8877, 8878, .dump = qd_mqsc_dump_rule },

	{ "CONN", NULL, "prepared unit of work", "Connection", .shown = 8276,
	  .view = &qd_mqsc_conn_view },
	{ "QSTATUS", "QS", STATUS("queue status", 8450, qd_mqsc_queue_status_view) },
	{ "CHSTATUS", "CHS", "channel", "Channel Status", .shown = 8417,
	  .view = &qd_mqsc_channel_status_view },
	{ "SBSTATUS", NULL, STATUS("subscription status", 8099, qd_mqsc_subscription_status_view) },
	{ "TPSTATUS", NULL, STATUS("topic status", 8754, qd_mqsc_topic_status_view) },
	{ "QMSTATUS", NULL, STATUS("Queue Manager Status", 8705, qd_mqsc_qmgr_status_view),
	  .nameless = true },
	{ "QCLUSTER", "QC", "cluster queue", "Queue", .shown = 8409,
	  .view = &qd_mqsc_cluster_queue_view },
	{ "TCLUSTER", NULL, "cluster topic", "topic", .shown = 8633,
	  .view = &qd_mqsc_cluster_topic_view },
	{ "CLUSQMGR", NULL, "cluster queue manager", "Cluster Queue Manager", .shown = 8441,
	  .view = &qd_mqsc_cluster_member_view },

	{ "TOPICSTR", NULL, NO_OBJECTS("topic string") },
	{ "LSSTATUS", NULL, NO_OBJECTS("listener") },
	{ "SVSTATUS", NULL, NO_OBJECTS("service") },
	{ "CLUSTER", NULL, NO_OBJECTS("cluster") },
	{ "CHINIT", NULL, NO_OBJECTS("channel initiator") },
	{ "SECURITY", "SEC", NO_OBJECTS("security cache") },
};

/* These go with every subject that has objects, or a view. */
static const struct qd_mqsc_form define_form = { "DEFINE", NULL, qd_mqsc_define, 0 };
static const struct qd_mqsc_form alter_form = { "ALTER", NULL, qd_mqsc_alter, 0 };
static const struct qd_mqsc_form delete_form = { "DELETE", NULL, qd_mqsc_delete, 0 };
static const struct qd_mqsc_form display_form = { "DISPLAY", NULL, qd_mqsc_display, 0 };

static const struct qd_mqsc_form forms[] = {
	{ "CLEAR", "QLOCAL", qd_mqsc_clear, 8022 },
	{ "CLEAR", "TOPICSTR", qd_mqsc_clear_topic, 0 },
	{ "SET", "AUTHREC", qd_mqsc_set_authrec, 0 },
	{ "DELETE", "AUTHREC", qd_mqsc_delete_authrec, 0 },
	{ "SET", "CHLAUTH", qd_mqsc_set_rule, 0 },
	{ "SET", "POLICY", qd_mqsc_set_rule, 0 },
	{ "DELETE", "POLICY", qd_mqsc_delete, 0 },
	{ "RESOLVE", "CONN", qd_mqsc_resolve_conn, 0 },
	{ "PING", "QMGR", qd_mqsc_ping, 8415 },
	{ "START", "CHANNEL", qd_mqsc_start_channel, 8018 },
	{ "STOP", "CHANNEL", qd_mqsc_stop_channel, 8019 },
	{ "RESET", "CHANNEL", qd_mqsc_reset_channel, 8023 },
	{ "RESOLVE", "CHANNEL", qd_mqsc_resolve_channel, 0 },
	{ "PING", "CHANNEL", qd_mqsc_ping_channel, 8020 },
	{ "SUSPEND", "QMGR", qd_mqsc_suspend, 8557 },
	{ "RESUME", "QMGR", qd_mqsc_suspend, 8556 },
	{ "RESET", "CLUSTER", qd_mqsc_reset_cluster, 8559 },

	{ "START", "LISTENER", qd_mqsc_start_nothing, 8021 },
	{ "START", "SERVICE", qd_mqsc_start_nothing, 8733 },
	{ "START", "CHINIT", qd_mqsc_ignore, 0 },
	{ "STOP", "LISTENER", qd_mqsc_ignore, 8706 },
	{ "STOP", "SERVICE", qd_mqsc_ignore, 8732 },
	{ "STOP", "CHINIT", qd_mqsc_ignore, 0 },
	{ "RESET", "QMGR", qd_mqsc_ignore, 0 },
	{ "REFRESH", "SECURITY", qd_mqsc_ignore, 8560 },
	{ "REFRESH", "CLUSTER", qd_mqsc_ignore, 0 },
	{ "REFRESH", "QMGR", qd_mqsc_ignore, 0 },

	{ "DISPLAY", "LSSTATUS", qd_mqsc_find_nothing, 0 },
	{ "DISPLAY", "SVSTATUS", qd_mqsc_find_nothing, 0 },
};

static bool is(const char *word, const char *other)
{
	return other && strcmp(word, other) == 0;
}

const char *qd_mqsc_verb_at(size_t index)
{
	return index < QD_COUNT_OF(verbs) ? verbs[index].keyword : NULL;
}

const struct qd_mqsc_subject *qd_mqsc_subject_at(size_t index)
{
	return index < QD_COUNT_OF(subjects) ? &subjects[index] : NULL;
}

static const struct qd_mqsc_subject *find_subject(const char *word)
{
	for (size_t i = 0; i < QD_COUNT_OF(subjects); i++)
		if (is(word, subjects[i].keyword) || is(word, subjects[i].synonym))
			return &subjects[i];
	return NULL;
}

const struct qd_mqsc_subject *qd_mqsc_subject_of(const struct qd_object_class *class)
{
	const struct qd_mqsc_subject *subject = find_subject(class->keyword);

	return subject ? subject : find_subject(class->family);
}

const struct qd_object_class *qd_mqsc_next_class(const struct qd_mqsc_subject *subject,
                                                 size_t *index)
{
	const struct qd_object_class *class;

	while ((class = qd_class_at((*index)++)))
		if (is(subject->keyword, class->keyword) || is(subject->keyword, class->family))
			return class;
	return NULL;
}

const struct qd_mqsc_form *qd_mqsc_form_of(const char *verb, const struct qd_mqsc_subject *subject)
{
	size_t index = 0;
	const struct qd_object_class *class = qd_mqsc_next_class(subject, &index);

	for (size_t i = 0; i < QD_COUNT_OF(forms); i++)
		if (is(verb, forms[i].verb) && is(subject->keyword, forms[i].subject))
			return &forms[i];
	if (is(verb, display_form.verb) && (class || subject->view))
		return &display_form;
	if (!class || subject->dump || qd_mqsc_subject_of(class) != subject)
		return NULL;
	if (is(verb, alter_form.verb))
		return &alter_form;
	if (subject->nameless)
		return NULL;
	if (is(verb, define_form.verb))
		return &define_form;
	return is(verb, delete_form.verb) ? &delete_form : NULL;
}

int qd_mqsc_check_unlisted(const struct qd_mqsc_call *call, const char *keyword,
                           struct qd_error *error)
{
	for (size_t i = 0; i < QD_COUNT_OF(verbs); i++)
		if (is(keyword, verbs[i].keyword) || is(keyword, verbs[i].synonym))
			return qd_fail(
				error, QD_RC_BAD_DATA,
				"%s starts a command; does the line before it have a stray +?",
				keyword);
	if (is(keyword, "REPLACE") || is(keyword, "NOREPLACE") || is(keyword, "LIKE") ||
	    is(keyword, call->subject->keyword))
		return qd_fail(error, QD_RC_BAD_DATA, "%s %s cannot have %s", call->form->verb,
		               call->subject->keyword, keyword);
	return 0;
}

static int take_verb(struct qd_mqsc_call *call, const char **verb, struct qd_error *error)
{
	const struct qd_mqsc_item *item = qd_mqsc_take(call, NULL);
	struct qd_spelling spelling = qd_spelling_of(item->keyword);

	for (size_t i = 0; i < QD_COUNT_OF(verbs); i++) {
		*verb = verbs[i].keyword;
		if (!item->words &&
		    (is(item->keyword, *verb) || is(item->keyword, verbs[i].synonym)))
			return 0;
	}
	for (size_t i = 0; i < QD_COUNT_OF(verbs); i++)
		qd_spelling_offer(&spelling, verbs[i].keyword);
	qd_error_set(error, QD_RC_BAD_DATA, "%.64s%s is not a command", item->keyword,
	             item->words ? "(...)" : "");
	if (!item->words && qd_spelling_suggest(&spelling, error))
		return QD_RC_BAD_DATA;
	if (item->words || call->line > 1)
		qd_error_append(error, "; does the line before it need a + at its end?");
	else
		qd_error_append(error, "; most start with DEFINE, ALTER, DISPLAY or DELETE");
	return QD_RC_BAD_DATA;
}

/* z/OS writes DEFINE NOREPLACE QLOCAL(...). */
static const struct qd_mqsc_item *take_subject(struct qd_mqsc_call *call)
{
	size_t at = 1;

	if (at < call->item_count &&
	    (is(call->items[at].keyword, "REPLACE") || is(call->items[at].keyword, "NOREPLACE")))
		at++;
	if (at >= call->item_count)
		return NULL;
	call->taken[at] = true;
	call->line = call->items[at].line;
	return &call->items[at];
}

static int fail_subject(const char *verb, const struct qd_mqsc_item *item, struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(item ? item->keyword : "");
	const char *joint = "; it takes ";

	qd_error_set(error, QD_RC_BAD_DATA, "there is no command %s %.64s", verb,
	             item ? item->keyword : "alone");
	for (size_t i = 0; i < QD_COUNT_OF(subjects); i++)
		if (qd_mqsc_form_of(verb, &subjects[i]))
			qd_spelling_offer(&spelling, subjects[i].keyword);
	if (item && !find_subject(item->keyword) && qd_spelling_suggest(&spelling, error))
		return QD_RC_BAD_DATA;
	for (size_t i = 0; i < QD_COUNT_OF(subjects); i++) {
		if (qd_mqsc_form_of(verb, &subjects[i])) {
			qd_error_append(error, "%s%s", joint, subjects[i].keyword);
			joint = ", ";
		}
	}
	return QD_RC_BAD_DATA;
}

int qd_mqsc_dispatch(struct qd_mqsc_call *call, struct qd_error *error)
{
	const char *verb;
	int rc = take_verb(call, &verb, error);

	if (rc != 0)
		return rc;

	const struct qd_mqsc_item *item = take_subject(call);

	call->subject = item ? find_subject(item->keyword) : NULL;
	call->form = call->subject ? qd_mqsc_form_of(verb, call->subject) : NULL;
	if (!call->form)
		return fail_subject(verb, item, error);
	if (item->words && call->subject->nameless)
		return qd_fail(error, QD_RC_BAD_DATA, "%s takes no name", call->subject->keyword);
	if (item->words) {
		rc = qd_mqsc_check_single(item, error);
		call->name = item->words[0].text;
	}
	return rc != 0 ? rc : call->form->run(call, error);
}
