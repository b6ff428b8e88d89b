/*
 * call.h - one command on its way through a handler, and the tables that choose the handler.
 *
 * To add a type of object: give it attributes and a type in lib/qmgr, and a subject in language.c.
 * To add a status display: write a view (display.h), and give it a subject.
 * To add any other command: write a handler, and give it a form.
 * Then test/unit/mqsc_manual.c prints the lines that qdeck-mqsc(5) lacks.
 *
 * A handler first takes and checks every keyword, and then asks qd_mqsc_proceed.  A failure before
 * that is a syntax error, and one after it a command that could not be processed.
 */
#ifndef QD_MQSC_CALL_H
#define QD_MQSC_CALL_H

#include "mqsc/mqsc.h"

#define QD_MQSC_OPTIONS_MAX 16 /* keywords that one handler asks for by name */

struct qd_mqsc_call;
struct qd_mqsc_view;

typedef int qd_mqsc_handler(struct qd_mqsc_call *call, struct qd_error *error);

/* Adds the whole command that makes the object. */
typedef void qd_mqsc_dumper(struct qd_buffer *out, const struct qd_object_class *class,
                            const char *name, const struct qd_object *object);

/* What a command is about.  It stands for the types that have its keyword as theirs or family. */
struct qd_mqsc_subject {
	const char *keyword;
	const char *synonym; /* may be NULL */
	const char *noun;    /* "queue", for "queue created" */
	const char *title;   /* "Queue", for "Display Queue details" */

	/* IBM's message numbers; 0: none. */
	int created;
	int changed;
	int deleted;
	int shown;

	const char *selector;            /* names one type of the family, as CHLTYPE does */
	bool nameless;                   /* it takes no (name) */
	const struct qd_mqsc_view *view; /* what DISPLAY shows, if not the objects themselves */
	qd_mqsc_dumper *dump;            /* if its objects are made by SET, not by DEFINE */

	/* Warns of what is doubtful in a DEFINE or an ALTER that has succeeded; may be NULL. */
	void (*caution)(struct qd_mqsc_call *call, const struct qd_object_change *change);
};

struct qd_mqsc_form {
	const char *verb;
	const char *subject;
	qd_mqsc_handler *run;
	int message; /* IBM's number, for a handler that serves several forms */
};

struct qd_mqsc_call {
	struct qd_mqsc_session *session;
	struct qd_connection *connection;
	const struct qd_mqsc_form *form;
	const struct qd_mqsc_subject *subject;
	const char *name; /* what is in parentheses after the subject, or NULL */
	size_t line;      /* of the keyword in hand, for an error */
	bool checked;

	const struct qd_mqsc_item *items;
	size_t item_count;
	bool taken[QD_MQSC_ITEMS_MAX];
	const char *options[QD_MQSC_OPTIONS_MAX];
	size_t option_count;
};

/* ---- The language (language.c) ---- */

/* Finds the command's subject and form, and runs the handler. */
int qd_mqsc_dispatch(struct qd_mqsc_call *call, struct qd_error *error);

/* Even a type that takes any keyword refuses the words that commands are made of. */
int qd_mqsc_check_unlisted(const struct qd_mqsc_call *call, const char *keyword,
                           struct qd_error *error);

/* The subject under which objects of the type are defined. */
const struct qd_mqsc_subject *qd_mqsc_subject_of(const struct qd_object_class *class);

/* The types that a subject stands for, from *index 0; NULL after the last. */
const struct qd_object_class *qd_mqsc_next_class(const struct qd_mqsc_subject *subject,
                                                 size_t *index);

/* Every subject in turn, from index 0, and the form of a verb on one; NULL if there is none. */
const struct qd_mqsc_subject *qd_mqsc_subject_at(size_t index);
const char *qd_mqsc_verb_at(size_t index);
const struct qd_mqsc_form *qd_mqsc_form_of(const char *verb, const struct qd_mqsc_subject *subject);

/* ---- Taking keywords (call.c) ---- */

/* The item of that keyword, or the first that is left if it is NULL; NULL if there is none. */
const struct qd_mqsc_item *qd_mqsc_take(struct qd_mqsc_call *call, const char *keyword);

/* These leave the result alone if the keyword is not given. */
int qd_mqsc_take_text(struct qd_mqsc_call *call, const char *keyword, const char **text,
                      struct qd_error *error);
int qd_mqsc_take_flag(struct qd_mqsc_call *call, const char *keyword, const char *negation,
                      bool *flag, struct qd_error *error);
int qd_mqsc_take_yes_or_no(struct qd_mqsc_call *call, const char *keyword, bool *yes,
                           struct qd_error *error);

/* choices ends with NULL. */
int qd_mqsc_take_choice(struct qd_mqsc_call *call, const char *keyword, const char *const *choices,
                        size_t *index, struct qd_error *error);

/* Takes what only z/OS needs: CMDSCOPE and QSGDISP. */
void qd_mqsc_take_scope(struct qd_mqsc_call *call);

/* Fails unless the item has exactly one word. */
int qd_mqsc_check_single(const struct qd_mqsc_item *item, struct qd_error *error);

/* Fails unless the command has a name that suits the type. */
int qd_mqsc_check_name(const struct qd_mqsc_call *call, enum qd_object_type type,
                       struct qd_error *error);

/* Fails if any keyword has not been taken. */
int qd_mqsc_check_all_taken(struct qd_mqsc_call *call, struct qd_error *error);

/* Ends the checks, and says whether the command is to be carried out. */
bool qd_mqsc_proceed(struct qd_mqsc_call *call);

/* The same, for a handler that uses QD_CHANGE_DEFER: its report waits until that is durable. */
bool qd_mqsc_proceed_deferred(struct qd_mqsc_call *call);

/* Names the type in the warning, if its objects have no effect. */
void qd_mqsc_note_class(const struct qd_mqsc_call *call, const struct qd_object_class *class);

/* All zeros is empty. */
struct qd_mqsc_settings {
	struct qd_setting list[QD_MQSC_ITEMS_MAX];
	size_t count;
	struct qd_buffer texts; /* the caller frees it */
};

/* Takes every keyword that is left as an attribute of the type, and checks its value. */
int qd_mqsc_take_settings(struct qd_mqsc_call *call, const struct qd_object_class *class,
                          struct qd_mqsc_settings *settings, struct qd_error *error);

/* ---- Reporting (session.c) ---- */

/* One line of the report, under IBM's number for it unless that is 0. */
void qd_mqsc_say(struct qd_mqsc_session *session, int message, const char *format, ...)
	QD_PRINTF(3, 4);

/* Reports a failure that does not end the command, such as one damaged queue among many. */
void qd_mqsc_complain(struct qd_mqsc_session *session, size_t line, const struct qd_error *error);

/* Names something, once, in the warning about what has no effect. */
void qd_mqsc_note_idle(struct qd_mqsc_session *session, const char *name);

/* ---- Handlers ---- */

qd_mqsc_handler qd_mqsc_define, qd_mqsc_alter, qd_mqsc_delete, qd_mqsc_clear; /* change.c */
qd_mqsc_handler qd_mqsc_display;                                              /* display.c */
qd_mqsc_handler qd_mqsc_set_authrec, qd_mqsc_delete_authrec;                  /* authrec.c */
qd_mqsc_handler qd_mqsc_resolve_conn;                                         /* conn.c */
qd_mqsc_handler qd_mqsc_set_rule;                                             /* rule.c */
qd_mqsc_handler qd_mqsc_clear_topic;                                          /* topic.c */
qd_mqsc_handler qd_mqsc_ping, qd_mqsc_ignore, qd_mqsc_start_nothing,
	qd_mqsc_find_nothing; /* control.c */
qd_mqsc_handler qd_mqsc_start_channel, qd_mqsc_stop_channel, qd_mqsc_reset_channel,
	qd_mqsc_resolve_channel, qd_mqsc_ping_channel;  /* channel.c */
qd_mqsc_handler qd_mqsc_suspend, qd_mqsc_reset_cluster; /* cluster.c */

/* Refuses to delete a sender that holds messages. */
int qd_mqsc_check_channel_may_go(struct qd_mqsc_call *call, struct qd_error *error);

qd_mqsc_dumper qd_mqsc_dump_authrec, qd_mqsc_dump_rule;

void qd_mqsc_caution_subscription(struct qd_mqsc_call *call, const struct qd_object_change *change);

/* The one type of the call's subject that has an object of the call's name (change.c). */
int qd_mqsc_locate(struct qd_mqsc_call *call, const struct qd_object_class **class,
                   struct qd_error *error);

/* Reports a deletion that ended with rc, and returns what the command ends with. */
int qd_mqsc_say_deleted(const struct qd_mqsc_call *call, int rc, bool may_be_missing);

/* Adds the command that the session's making asks for; it may change the object. */
void qd_mqsc_make_command(struct qd_mqsc_session *session, const struct qd_object_class *class,
                          const char *name, struct qd_object *object);

/* Steps past the next item of a list, which may be empty; false at the end. */
bool qd_mqsc_next_in_list(const char **list, char separator, struct qd_bytes *item);

/* What stands between the items of the attribute's value; 0 if it is no list. */
char qd_mqsc_separator(const struct qd_attribute *attribute);

#endif
