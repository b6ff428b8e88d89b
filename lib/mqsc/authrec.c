/*
 * authrec.c - SET, DELETE and DISPLAY AUTHREC.
 *
 * A1  One record holds the rights of one user or group over one profile of one type.
 * A2  A record lists single rights, so that AUTHRMV(PUT) can take one out of ALL.
 */
#include "mqsc/display.h"

#include "base/name.h"

#include <stdio.h>
#include <strings.h>

#define QMGR_PROFILE "self"
#define CLASS_PROFILE "@class"
#define RIGHTS_BYTES 256
#define CONTEXT_RIGHTS "PASSALL,PASSID,SETALL,SETID,"
#define ADMIN_RIGHTS "CHG,DLT,DSP,"

/* What ALLMQI and ALLADM stand for; the last row is for every other type. */
static const struct {
	const char *type;
	const char *of_programs;
	const char *of_administrators;
} groups[] = {
	{ "QUEUE", CONTEXT_RIGHTS "BROWSE,GET,INQ,PUT,SET,", ADMIN_RIGHTS "CLR," },
	{ "TOPIC", CONTEXT_RIGHTS "PUB,RESUME,SUB,", ADMIN_RIGHTS "CLR,CTRL," },
	{ "QMGR", "ALTUSR,CONNECT,INQ,SET,SETALL,SETID,", ADMIN_RIGHTS "CTRL," },
	{ "RQMNAME", CONTEXT_RIGHTS "PUT,", "" },
	{ "PROCESS", "INQ,SET,", ADMIN_RIGHTS },
	{ "NAMELIST", "INQ,", ADMIN_RIGHTS },
	{ "AUTHINFO", "INQ,", ADMIN_RIGHTS },
	{ "CHANNEL", "", ADMIN_RIGHTS "CTRL,CTRLX," },
	{ NULL, "", ADMIN_RIGHTS "CTRL," },
};

enum {
	PROFILE,
	ENTITY,
	ENTTYPE,
	OBJTYPE,
	AUTHLIST,
	FIELD_COUNT
};

struct record {
	struct qd_setting fields[FIELD_COUNT];
	char type[QD_VALUE_MAX + 1];
	char name[QD_VALUE_MAX + 1];
	uint32_t added; /* a bit for each word of AUTHLIST's row */
	uint32_t removed;
};

static const struct qd_attribute *row_of(const char *keyword)
{
	const struct qd_attribute *row = NULL;
	struct qd_error unused;

	(void)qd_attribute_find(QD_OBJECT_AUTHREC, keyword, &row, &unused);
	return row;
}

/* The bits of a list of single rights; 0 for a word that is none. */
static uint32_t bits_of(const char *list)
{
	uint32_t bits = 0;

	for (struct qd_bytes item; qd_mqsc_next_in_list(&list, ',', &item);) {
		const char *words = row_of("AUTHLIST")->words;
		struct qd_bytes word;

		for (uint32_t bit = 1; qd_mqsc_next_in_list(&words, ' ', &word); bit <<= 1)
			if (word.length == item.length &&
			    strncasecmp(word.data, item.data, word.length) == 0)
				bits |= bit;
	}
	return bits;
}

static void spell_rights(uint32_t bits, char text[RIGHTS_BYTES])
{
	const char *words = row_of("AUTHLIST")->words;
	struct qd_bytes word;
	size_t used = 0;

	bits &= ~bits_of("NONE");
	(void)snprintf(text, RIGHTS_BYTES, "NONE");
	for (uint32_t bit = 1; qd_mqsc_next_in_list(&words, ' ', &word); bit <<= 1)
		if (bits & bit)
			used += (size_t)snprintf(text + used, RIGHTS_BYTES - used, "%s%.*s",
			                         used > 0 ? "," : "", (int)word.length,
			                         (const char *)word.data);
}

/* A2 */
static int take_rights(struct qd_mqsc_call *call, const char *keyword, const char *type,
                       uint32_t *bits, struct qd_error *error)
{
	const struct qd_mqsc_item *item = qd_mqsc_take(call, keyword);
	size_t group = 0;

	while (groups[group].type && strcmp(groups[group].type, type) != 0)
		group++;
	if (item && !item->words)
		return qd_mqsc_check_single(item, error);
	for (size_t i = 0; item && i < item->word_count; i++) {
		const char *word = item->words[i].text;
		bool all = strcasecmp(word, "ALL") == 0;
		bool of_programs = all || strcasecmp(word, "ALLMQI") == 0;
		bool of_administrators = all || strcasecmp(word, "ALLADM") == 0;

		if (!of_programs && !of_administrators && (strchr(word, ',') || bits_of(word) == 0))
			return qd_fail(error, QD_RC_BAD_DATA,
			               "%s cannot have '%.80s'; give any of ALL ALLADM ALLMQI %s",
			               keyword, word, row_of("AUTHLIST")->words);
		*bits |= bits_of(word);
		*bits |= of_programs ? bits_of(groups[group].of_programs) : 0;
		*bits |= of_administrators ? bits_of(groups[group].of_administrators) : 0;
		*bits |= all && strcmp(type, "QMGR") == 0 ? bits_of("SYSTEM") : 0;
	}
	return 0;
}

/* Leaves both alone if neither PRINCIPAL nor GROUP is given. */
static int take_entity(struct qd_mqsc_call *call, const char **entity, const char **kind,
                       struct qd_error *error)
{
	const char *user = NULL;
	const char *group = NULL;
	int rc = qd_mqsc_take_text(call, "PRINCIPAL", &user, error);

	if (rc == 0)
		rc = qd_mqsc_take_text(call, "GROUP", &group, error);
	if (rc == 0 && user && group)
		return qd_fail(error, QD_RC_BAD_DATA, "give PRINCIPAL or GROUP, not both");
	if (user || group) {
		*entity = user ? user : group;
		*kind = user ? "PRINCIPAL" : "GROUP";
	}
	if (qd_mqsc_take(call, "SERVCOMP"))
		qd_mqsc_note_idle(call->session, "SERVCOMP");
	return rc;
}

/* Windows writes the two special profiles in upper case. */
static const char *plain_profile(const char *profile, const char *type)
{
	if (profile && strcasecmp(profile, CLASS_PROFILE) == 0)
		return CLASS_PROFILE;
	return strcmp(type, "QMGR") == 0 ? QMGR_PROFILE : profile;
}

/* A1 */
static int take_record(struct qd_mqsc_call *call, struct record *record, struct qd_error *error)
{
	const char *profile = NULL;
	const char *type = NULL;
	const char *entity = NULL;
	const char *kind = NULL;
	int rc = take_entity(call, &entity, &kind, error);

	if (rc == 0)
		rc = qd_mqsc_take_text(call, "PROFILE", &profile, error);
	if (rc == 0)
		rc = qd_mqsc_take_text(call, "OBJTYPE", &type, error);
	if (rc == 0 && type)
		rc = qd_attribute_parse(row_of("OBJTYPE"), type, record->type, error);
	if (rc != 0)
		return rc;
	profile = plain_profile(profile, record->type);
	if (!type || !profile || !entity || entity[strspn(entity, " ")] == '\0')
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s AUTHREC needs OBJTYPE, PROFILE, and PRINCIPAL or GROUP",
		               call->form->verb);
	if (profile[0] == '\0' || strchr(profile, ' '))
		return qd_fail(error, QD_RC_BAD_DATA, "a profile cannot be blank or have a blank");
	record->fields[PROFILE] = (struct qd_setting){ "PROFILE", profile };
	record->fields[ENTITY] = (struct qd_setting){ "ENTITY", entity };
	record->fields[ENTTYPE] = (struct qd_setting){ "ENTTYPE", kind };
	record->fields[OBJTYPE] = (struct qd_setting){ "OBJTYPE", record->type };

	char spelled[QD_VALUE_MAX + 1];

	rc = qd_attribute_parse(row_of("PROFILE"), profile, spelled, error);
	if (rc == 0)
		rc = qd_attribute_parse(row_of("ENTITY"), entity, spelled, error);
	(void)snprintf(record->name, sizeof(record->name), "%.256s %.16s %s %.1024s", profile,
	               record->type, kind, rc == 0 ? spelled : "");
	return rc;
}

static int store_rights(struct qd_mqsc_call *call, const struct record *record,
                        struct qd_error *error)
{
	struct qd_setting fields[FIELD_COUNT];
	const struct qd_object_change change = { QD_OBJECT_AUTHREC, record->name,
		                                 QD_CHANGE_REPLACE | QD_CHANGE_DEFER,
		                                 .settings = fields, .setting_count = FIELD_COUNT };
	char rights[RIGHTS_BYTES];
	struct qd_object old;
	int rc = qd_object_read(call->connection, change.type, change.name,
	                        QD_READ_OPTIONAL | QD_READ_TO_CHANGE, &old, error);
	uint32_t bits = old.count > 0 ? bits_of(qd_object_value(&old, "AUTHLIST")) : 0;

	qd_object_free(&old);
	spell_rights((bits & ~record->removed) | record->added, rights);
	memcpy(fields, record->fields, sizeof(fields));
	fields[AUTHLIST] = (struct qd_setting){ "AUTHLIST", rights };
	return rc != 0 ? rc : qd_object_define(call->connection, &change, error);
}

int qd_mqsc_set_authrec(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct record record = { 0 };
	size_t index = 0;
	int rc = take_record(call, &record, error);

	if (rc == 0)
		rc = take_rights(call, "AUTHADD", record.type, &record.added, error);
	if (rc == 0)
		rc = take_rights(call, "AUTHRMV", record.type, &record.removed, error);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	qd_mqsc_note_class(call, qd_mqsc_next_class(call->subject, &index));
	if (rc != 0 || !qd_mqsc_proceed_deferred(call))
		return rc;
	rc = store_rights(call, &record, error);
	if (rc == 0)
		qd_mqsc_say(call->session, call->subject->created, "qdeck authority record set.");
	return rc;
}

int qd_mqsc_delete_authrec(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct record record = { 0 };
	const struct qd_object_change change = { QD_OBJECT_AUTHREC, .name = record.name };
	bool may_be_missing = false;
	int rc = take_record(call, &record, error);

	if (rc == 0)
		rc = qd_mqsc_take_yes_or_no(call, "IGNSTATE", &may_be_missing, error);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	return qd_mqsc_say_deleted(call, qd_object_delete(call->connection, &change, error),
	                           may_be_missing);
}

void qd_mqsc_dump_authrec(struct qd_buffer *out, const struct qd_object_class *class,
                          const char *name, const struct qd_object *object)
{
	(void)name;
	qd_buffer_printf(out, "SET %s PROFILE(", class->keyword);
	qd_mqsc_quote(out, qd_bytes_of(qd_object_value(object, "PROFILE")));
	qd_buffer_printf(out, ") OBJTYPE(%s) %s(", qd_object_value(object, "OBJTYPE"),
	                 qd_object_value(object, "ENTTYPE"));
	qd_mqsc_quote(out, qd_bytes_of(qd_object_value(object, "ENTITY")));
	qd_buffer_printf(out, ") +\n   AUTHADD(%s)\n", qd_object_value(object, "AUTHLIST"));
}

/* ---- DISPLAY AUTHREC ---- */

static const struct qd_attribute columns[] = {
	[PROFILE] = QD_MQSC_TEXT("PROFILE"),
	[ENTITY] = QD_MQSC_TEXT("ENTITY"),
	[ENTTYPE] = QD_MQSC_WORD("ENTTYPE", "PRINCIPAL GROUP"),
	[OBJTYPE] = QD_MQSC_TEXT("OBJTYPE"),
	[AUTHLIST] = { .keyword = "AUTHLIST", .kind = QD_KIND_NAMES },
};

static int take_filters(struct qd_mqsc_display *display, struct qd_error *error)
{
	const char *entity = NULL;
	const char *kind = NULL;
	const char *type = NULL;
	int rc = take_entity(display->call, &entity, &kind, error);

	display->name = "**";
	if (rc == 0)
		rc = qd_mqsc_take_text(display->call, "PROFILE", &display->name, error);
	if (rc == 0)
		rc = qd_mqsc_take_text(display->call, "OBJTYPE", &type, error);
	if (rc == 0 && type)
		rc = qd_mqsc_add_condition(display, row_of("OBJTYPE"), "OBJTYPE", NULL, type,
		                           error);
	if (rc == 0 && entity)
		rc = qd_mqsc_add_condition(display, &columns[ENTITY], "ENTITY", "EQ", entity,
		                           error);
	if (rc == 0 && entity)
		rc = qd_mqsc_add_condition(display, &columns[ENTTYPE], "ENTTYPE", "EQ", kind,
		                           error);
	return rc;
}

static int list_records(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_connection *connection = display->call->connection;
	struct qd_names names;
	int rc = qd_object_names(connection, QD_OBJECT_AUTHREC, NULL, &names, error);

	for (size_t i = 0; i < names.count && rc == 0; i++) {
		const char *texts[FIELD_COUNT];
		struct qd_object record;

		rc = qd_object_read(connection, QD_OBJECT_AUTHREC, names.names[i], QD_READ_OPTIONAL,
		                    &record, error);
		for (size_t field = 0; field < FIELD_COUNT; field++)
			texts[field] = qd_object_value(&record, columns[field].keyword);
		if (record.count > 0 && (qd_profile_covers(texts[PROFILE], display->name) ||
		                         qd_profile_covers(display->name, texts[PROFILE])))
			qd_mqsc_offer(display, texts);
		qd_object_free(&record);
	}
	qd_names_free(&names);
	return rc;
}

const struct qd_mqsc_view qd_mqsc_authrec_view = {
	.columns = columns,
	.column_count = FIELD_COUNT,
	.lead_count = AUTHLIST,
	.list = list_records,
	.take_options = take_filters,
};
