/*
 * display.h - DISPLAY: choose rows by name and by condition, and show the values asked for.
 *
 * Objects are displayed from the table of attributes.  Anything else is a view: some columns, and a
 * function that offers each row.  Generic names, WHERE, the layout and JSON come with that.
 */
#ifndef QD_MQSC_DISPLAY_H
#define QD_MQSC_DISPLAY_H

#include "mqsc/call.h"

#define QD_MQSC_CONDITIONS_MAX 8
#define QD_MQSC_COLUMNS_MAX 32

enum qd_mqsc_operator {
	QD_MQSC_LT,
	QD_MQSC_GT,
	QD_MQSC_LE,
	QD_MQSC_GE,
	QD_MQSC_EQ,
	QD_MQSC_NE,
	QD_MQSC_LK,
	QD_MQSC_NL,
	QD_MQSC_CT,
	QD_MQSC_EX,
	QD_MQSC_CTG,
	QD_MQSC_EXG,
};

/* From WHERE, or from a keyword with a value, such as TYPE(QLOCAL). */
struct qd_mqsc_condition {
	const char *keyword;
	enum qd_mqsc_operator test;
	struct qd_bytes value;
};

struct qd_mqsc_display {
	struct qd_mqsc_call *call;
	const char *name; /* as given; it may end in a * */
	bool generic;
	bool all;
	bool needs_status;
	const char *wanted[QD_MQSC_ITEMS_MAX];
	size_t wanted_count;
	struct qd_mqsc_condition conditions[QD_MQSC_CONDITIONS_MAX];
	size_t condition_count;
	struct qd_attribute lead[2]; /* an object's name, and its type if the family has several */
	size_t lead_count;
	size_t shown_count;
	struct qd_error trouble; /* the last object that could not be read */
};

/* The columns of a view, from string literals. */
#define QD_MQSC_TEXT(name)                                                                         \
	{                                                                                          \
		.keyword = "" name, .kind = QD_KIND_TEXT, .max = QD_VALUE_MAX                      \
	}
#define QD_MQSC_NUMBER(name)                                                                       \
	{                                                                                          \
		.keyword = "" name, .kind = QD_KIND_NUMBER, .max = INT64_MAX                       \
	}
#define QD_MQSC_WORD(name, choices)                                                                \
	{                                                                                          \
		.keyword = "" name, .kind = QD_KIND_WORD, .words = "" choices                      \
	}

struct qd_mqsc_view {
	const struct qd_attribute *columns;
	size_t column_count;
	size_t lead_count; /* the first so many are always shown */

	/* Calls qd_mqsc_offer for each row whose name qd_mqsc_selects. */
	int (*list)(struct qd_mqsc_display *display, struct qd_error *error);

	/* Takes keywords of its own, and may set display->name; may be NULL. */
	int (*take_options)(struct qd_mqsc_display *display, struct qd_error *error);
};

extern const struct qd_mqsc_view qd_mqsc_queue_status_view;
extern const struct qd_mqsc_view qd_mqsc_qmgr_status_view;
extern const struct qd_mqsc_view qd_mqsc_subscription_status_view;
extern const struct qd_mqsc_view qd_mqsc_topic_status_view;
extern const struct qd_mqsc_view qd_mqsc_authrec_view;
extern const struct qd_mqsc_view qd_mqsc_conn_view;
extern const struct qd_mqsc_view qd_mqsc_channel_status_view;
extern const struct qd_mqsc_view qd_mqsc_cluster_queue_view;
extern const struct qd_mqsc_view qd_mqsc_cluster_topic_view;
extern const struct qd_mqsc_view qd_mqsc_cluster_member_view;

/* ---- display.c ---- */

/* Whether the command's name, generic or not, stands for this one. */
bool qd_mqsc_selects(const struct qd_mqsc_display *display, const char *name);

/* Shows a row of the view, if it meets the conditions.  A column that it lacks is NULL. */
void qd_mqsc_offer(struct qd_mqsc_display *display, const char *const *texts);

/* Lets the display go on past a row that cannot be read, and fail at its end. */
void qd_mqsc_pass_over(struct qd_mqsc_display *display, const struct qd_error *error);

/* ---- where.c ---- */

/* A generic value ends in a *, which stands for any rest. */
bool qd_mqsc_is_like(struct qd_bytes text, struct qd_bytes generic);

/* test is an operator as typed, or NULL for KEYWORD(value).  The texts must outlive the display. */
int qd_mqsc_add_condition(struct qd_mqsc_display *display, const struct qd_attribute *attribute,
                          const char *keyword, const char *test, const char *value,
                          struct qd_error *error);
bool qd_mqsc_holds(const struct qd_mqsc_condition *condition, const struct qd_value *value);

/* ---- layout.c ---- */

struct qd_mqsc_layout {
	struct qd_mqsc_session *session;
	size_t column_used; /* of the left column; 0 at the start of a line */
	bool any_value;
};

/* One object, in runmqsc's two columns or as a line of JSON. */
struct qd_mqsc_layout qd_mqsc_begin_row(struct qd_mqsc_session *session,
                                        const struct qd_mqsc_subject *subject);
void qd_mqsc_lay_out(struct qd_mqsc_layout *layout, const struct qd_value *value);
void qd_mqsc_end_row(struct qd_mqsc_layout *layout);

#endif
