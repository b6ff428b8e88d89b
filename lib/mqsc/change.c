/* change.c - DEFINE, ALTER, DELETE and CLEAR, for every type of object. */
#include "mqsc/call.h"

#include <strings.h>

/* The type that the subject is, or that its selector names; NULL if that is left open. */
static int take_class(struct qd_mqsc_call *call, const struct qd_object_class **class,
                      struct qd_error *error)
{
	const struct qd_mqsc_subject *subject = call->subject;
	const char *wanted = NULL;
	const char *joint = "; give ";
	size_t index = 0;

	*class = qd_mqsc_next_class(subject, &index);

	int rc = qd_mqsc_check_name(call, (*class)->type, error);

	if (rc != 0 || strcmp((*class)->keyword, subject->keyword) == 0)
		return rc;
	rc = qd_mqsc_take_text(call, subject->selector, &wanted, error);
	for (index = 0; (*class = qd_mqsc_next_class(subject, &index));)
		if (wanted && strcasecmp(wanted, (*class)->keyword) == 0)
			return 0;
	if (!wanted)
		return rc;
	qd_error_set(error, QD_RC_BAD_DATA, "%s cannot be '%.80s'", subject->selector, wanted);
	for (index = 0; (*class = qd_mqsc_next_class(subject, &index)); joint = ", ")
		qd_error_append(error, "%s%s", joint, (*class)->keyword);
	return QD_RC_BAD_DATA;
}

typedef int change_function(struct qd_connection *, const struct qd_object_change *,
                            struct qd_error *);

static int change_settings(struct qd_mqsc_call *call, struct qd_object_change change,
                           change_function *apply, struct qd_error *error)
{
	const struct qd_object_class *class;
	struct qd_mqsc_settings settings = { 0 };
	int rc = take_class(call, &class, error);

	if (rc != 0)
		return rc;
	if (!class)
		return qd_fail(error, QD_RC_BAD_DATA, "%s %s needs %s", call->form->verb,
		               call->subject->keyword, call->subject->selector);
	rc = qd_mqsc_take_settings(call, class, &settings, error);
	change.type = class->type;
	change.name = call->name;
	change.settings = settings.list;
	change.setting_count = settings.count;
	change.flags |= QD_CHANGE_DEFER;
	if (rc == 0 && qd_mqsc_proceed_deferred(call))
		rc = apply(call->connection, &change, error);
	if (rc == 0 && call->connection && call->subject->caution)
		call->subject->caution(call, &change);
	qd_buffer_free(&settings.texts);
	return rc;
}

/* Passes rc on, and if the command was carried out says so. */
static int say_done(const struct qd_mqsc_call *call, int rc, int message, const char *done)
{
	if (rc == 0 && call->connection)
		qd_mqsc_say(call->session, message, "qdeck %s %s.", call->subject->noun, done);
	return rc;
}

int qd_mqsc_say_deleted(const struct qd_mqsc_call *call, int rc, bool may_be_missing)
{
	if (rc == QD_RC_UNKNOWN_OBJECT_NAME && may_be_missing)
		return say_done(call, 0, 0, "was not there to be deleted");
	return say_done(call, rc, call->subject->deleted, "deleted");
}

int qd_mqsc_define(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct qd_object_change change = { 0 };
	bool replace = false;
	int rc = qd_mqsc_take_flag(call, "REPLACE", "NOREPLACE", &replace, error);

	if (rc == 0)
		rc = qd_mqsc_take_text(call, "LIKE", &change.like, error);
	change.flags = replace ? QD_CHANGE_REPLACE : 0;
	if (rc == 0)
		rc = change_settings(call, change, qd_object_define, error);
	return say_done(call, rc, call->subject->created, "created");
}

/* Open handles always follow a change, so FORCE asks for what happens anyway. */
int qd_mqsc_alter(struct qd_mqsc_call *call, struct qd_error *error)
{
	bool force;
	int rc = qd_mqsc_take_flag(call, "FORCE", NULL, &force, error);

	if (rc == 0)
		rc = change_settings(call, (struct qd_object_change){ 0 }, qd_object_alter, error);
	return say_done(call, rc, call->subject->changed, "changed");
}

int qd_mqsc_locate(struct qd_mqsc_call *call, const struct qd_object_class **class,
                   struct qd_error *error)
{
	for (size_t index = 0; (*class = qd_mqsc_next_class(call->subject, &index));) {
		struct qd_object object;
		int rc = qd_object_read(call->connection, (*class)->type, call->name,
		                        QD_READ_OPTIONAL, &object, error);
		bool found = object.count > 0;

		qd_object_free(&object);
		if (rc != 0 || found)
			return rc;
	}
	return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "there is no %s %s", call->subject->noun,
	               call->name);
}

/* CHLTABLE is the older way to tell a client's channel from the server's of the same name. */
static int take_channel_table(struct qd_mqsc_call *call, const struct qd_object_class **class,
                              struct qd_error *error)
{
	static const char *const tables[] = { "QMGRTBL", "CLNTTBL", NULL };
	size_t is_client = 0;
	int rc = qd_mqsc_take_choice(call, "CHLTABLE", tables, &is_client, error);

	for (size_t index = 0; is_client && (*class = qd_mqsc_next_class(call->subject, &index));)
		if ((*class)->type == QD_OBJECT_CLNTCONN)
			break;
	return rc;
}

static int take_delete_options(struct qd_mqsc_call *call, const struct qd_object_class **class,
                               struct qd_object_change *change, bool *may_be_missing,
                               struct qd_error *error)
{
	bool with_authority = true;
	bool purge = false;
	int rc = take_class(call, class, error);

	if (rc == 0 && !*class)
		rc = take_channel_table(call, class, error);
	if (rc == 0 && *class && ((*class)->traits & QD_CLASS_HOLDS_MESSAGES))
		rc = qd_mqsc_take_flag(call, "PURGE", "NOPURGE", &purge, error);
	if (rc == 0)
		rc = qd_mqsc_take_yes_or_no(call, "IGNSTATE", may_be_missing, error);
	if (rc == 0)
		rc = qd_mqsc_take_yes_or_no(call, "AUTHREC", &with_authority, error);
	qd_mqsc_take_scope(call);
	change->flags =
		(purge ? QD_CHANGE_PURGE : 0) | (with_authority ? 0 : QD_CHANGE_KEEP_AUTHORITY);
	return rc != 0 ? rc : qd_mqsc_check_all_taken(call, error);
}

int qd_mqsc_delete(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct qd_object_change change = { .name = call->name };
	const struct qd_object_class *class;
	bool may_be_missing = false;
	int rc = take_delete_options(call, &class, &change, &may_be_missing, error);

	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	if (!class)
		rc = qd_mqsc_locate(call, &class, error);
	if (rc == 0 && class->type == QD_OBJECT_SDR)
		rc = qd_mqsc_check_channel_may_go(call, error);
	if (rc == 0) {
		change.type = class->type;
		rc = qd_object_delete(call->connection, &change, error);
	}
	return qd_mqsc_say_deleted(call, rc, may_be_missing);
}

int qd_mqsc_clear(struct qd_mqsc_call *call, struct qd_error *error)
{
	const struct qd_object_change change = { .type = QD_OBJECT_QLOCAL, .name = call->name };
	int rc = qd_mqsc_check_name(call, change.type, error);

	qd_mqsc_take_scope(call);
	if (rc == 0)
		rc = qd_mqsc_check_all_taken(call, error);
	if (rc == 0 && qd_mqsc_proceed(call))
		rc = qd_object_clear(call->connection, &change, error);
	return say_done(call, rc, call->form->message, "cleared");
}
