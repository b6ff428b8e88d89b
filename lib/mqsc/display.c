/*
 * display.c - read a DISPLAY command, and show the objects or the rows of a view that it asks for.
 *
 * Left to others: conditions (where.c), the look of a row (layout.c).
 */
#include "mqsc/display.h"

#include "base/spelling.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#define WHERE_WORDS 3

/* One object that the name stands for. */
struct match {
	const struct qd_object_class *class;
	char *name;
};

/* ---- Reading the command ---- */

static void describe_lead(struct qd_mqsc_display *display)
{
	const struct qd_mqsc_subject *subject = display->call->subject;
	struct qd_attribute *name = &display->lead[0];
	struct qd_attribute *type = &display->lead[1];
	size_t index = 0;
	const struct qd_object_class *class = qd_mqsc_next_class(subject, &index);

	*name = (struct qd_attribute)QD_MQSC_TEXT("QMNAME");
	if (class->type != QD_OBJECT_QMGR)
		(void)snprintf(name->keyword, sizeof(name->keyword), "%s", class->family);
	display->lead_count = subject->selector ? 2 : 1;
	if (!subject->selector)
		return;
	type->kind = QD_KIND_WORD;
	(void)snprintf(type->keyword, sizeof(type->keyword), "%s", subject->selector);
	for (; class; class = qd_mqsc_next_class(subject, &index)) {
		size_t used = strlen(type->words);

		(void)snprintf(type->words + used, sizeof(type->words) - used, "%s%s",
		               used > 0 ? " " : "", class->keyword);
	}
}

/* As an attribute of any of the subject's types.  A row of a table is better than none. */
static const struct qd_attribute *find_attribute(const struct qd_mqsc_subject *subject,
                                                 const char *keyword, struct qd_spelling *spelling)
{
	const struct qd_attribute *found = NULL;
	const struct qd_object_class *class;
	struct qd_error unused;

	for (size_t index = 0; (class = qd_mqsc_next_class(subject, &index));) {
		const struct qd_attribute *row;

		if (qd_attribute_find(class->type, keyword, &row, &unused) == 0 &&
		    (!found || (found->traits & QD_TRAIT_UNLISTED)))
			found = row;
		for (row = NULL; !found && (row = qd_attribute_after(class, row));)
			qd_spelling_offer(spelling, row->keyword);
	}
	return found;
}

/* *keyword becomes the one that rows have, if it was a synonym. */
static int find_column(struct qd_mqsc_display *display, const char **keyword,
                       const struct qd_attribute **column, struct qd_error *error)
{
	const struct qd_mqsc_subject *subject = display->call->subject;
	const struct qd_attribute *own = subject->view ? subject->view->columns : display->lead;
	size_t own_count = subject->view ? subject->view->column_count : display->lead_count;
	struct qd_spelling spelling = qd_spelling_of(*keyword);

	for (size_t i = 0; i < own_count; i++) {
		*column = &own[i];
		if (strcmp(own[i].keyword, *keyword) == 0)
			return 0;
		qd_spelling_offer(&spelling, own[i].keyword);
	}
	*column = subject->view ? NULL : find_attribute(subject, *keyword, &spelling);
	if (!*column) {
		qd_error_set(error, QD_RC_BAD_DATA, "DISPLAY %s has no attribute %.64s",
		             subject->keyword, *keyword);
		qd_spelling_offer(&spelling, "WHERE");
		qd_spelling_suggest(&spelling, error);
		return QD_RC_BAD_DATA;
	}
	if (!((*column)->traits & QD_TRAIT_UNLISTED))
		*keyword = (*column)->keyword;
	if ((*column)->traits & QD_TRAIT_STATUS)
		display->needs_status = true;
	return 0;
}

static int read_item(struct qd_mqsc_display *display, const struct qd_mqsc_item *item,
                     struct qd_error *error)
{
	bool is_where = strcmp(item->keyword, "WHERE") == 0;
	const struct qd_attribute *column;

	if (is_where && item->word_count != WHERE_WORDS)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "WHERE takes an attribute, an operator and a value, "
		               "as in WHERE(CURDEPTH GT 0)");

	const char *keyword = is_where ? item->words[0].text : item->keyword;
	int rc = find_column(display, &keyword, &column, error);

	if (rc != 0)
		return rc;
	if (is_where)
		return qd_mqsc_add_condition(display, column, keyword, item->words[1].text,
		                             item->words[2].text, error);
	if (!item->words) {
		display->wanted[display->wanted_count++] = keyword;
		return 0;
	}
	rc = qd_mqsc_check_single(item, error);
	if (rc != 0)
		return rc;
	return qd_mqsc_add_condition(display, column, keyword, NULL, item->words[0].text, error);
}

static int read_name(struct qd_mqsc_display *display, struct qd_error *error)
{
	const struct qd_mqsc_call *call = display->call;
	size_t index = 0;
	const struct qd_object_class *class = qd_mqsc_next_class(call->subject, &index);

	if (!call->name && !call->subject->nameless)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s needs a name in parentheses, or (*) for all",
		               call->subject->keyword);
	display->name = call->name ? call->name : "*";

	size_t length = strlen(display->name);

	display->generic = length > 0 && display->name[length - 1] == '*';
	if (class && !(class->traits & QD_CLASS_ANY_NAME) &&
	    strcspn(display->name, "*?") + display->generic < length)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "a generic name has one *, at its end, and no other wildcard");
	return 0;
}

static int read_command(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_mqsc_call *call = display->call;
	const struct qd_mqsc_view *view = call->subject->view;
	const struct qd_mqsc_item *item;
	int rc = read_name(display, error);

	if (!view)
		describe_lead(display);
	qd_mqsc_take_scope(call);
	if (rc == 0)
		rc = qd_mqsc_take_flag(call, "ALL", NULL, &display->all, error);
	if (rc == 0 && view && view->take_options)
		rc = view->take_options(display, error);
	while (rc == 0 && (item = qd_mqsc_take(call, NULL)))
		rc = read_item(display, item, error);
	if (display->wanted_count == 0 && (view || !display->generic || call->subject->nameless))
		display->all = true;
	return rc;
}

/* ---- Showing rows ---- */

bool qd_mqsc_selects(const struct qd_mqsc_display *display, const char *name)
{
	return qd_mqsc_is_like(qd_bytes_of(name), qd_bytes_of(display->name));
}

static bool is_wanted(const struct qd_mqsc_display *display, const char *keyword)
{
	for (size_t i = 0; i < display->wanted_count; i++)
		if (strcmp(display->wanted[i], keyword) == 0)
			return true;
	for (size_t i = 0; i < display->condition_count; i++)
		if (strcmp(display->conditions[i].keyword, keyword) == 0)
			return true;
	return display->all;
}

static const struct qd_value *find_value(const struct qd_object *values, const char *keyword)
{
	for (size_t i = 0; i < values->count; i++)
		if (strcmp(values->values[i].attribute->keyword, keyword) == 0)
			return &values->values[i];
	return NULL;
}

static void show(struct qd_mqsc_display *display, const struct qd_object *lead,
                 const struct qd_object *rest)
{
	for (size_t i = 0; i < display->condition_count; i++) {
		const struct qd_mqsc_condition *condition = &display->conditions[i];
		const struct qd_value *value = find_value(lead, condition->keyword);

		if (!value)
			value = find_value(rest, condition->keyword);
		if (!value || !qd_mqsc_holds(condition, value))
			return;
	}

	struct qd_mqsc_layout layout =
		qd_mqsc_begin_row(display->call->session, display->call->subject);

	for (size_t i = 0; i < lead->count; i++)
		qd_mqsc_lay_out(&layout, &lead->values[i]);
	for (size_t i = 0; i < rest->count; i++) {
		const char *keyword = rest->values[i].attribute->keyword;

		if (is_wanted(display, keyword) && !find_value(lead, keyword))
			qd_mqsc_lay_out(&layout, &rest->values[i]);
	}
	qd_mqsc_end_row(&layout);
	display->shown_count++;
}

void qd_mqsc_offer(struct qd_mqsc_display *display, const char *const *texts)
{
	const struct qd_mqsc_view *view = display->call->subject->view;
	struct qd_value values[QD_MQSC_COLUMNS_MAX] = { 0 };
	size_t count = 0;

	assert(view->lead_count <= view->column_count && view->column_count <= QD_MQSC_COLUMNS_MAX);
	for (size_t i = 0; i < view->column_count; i++)
		if (texts[i] || i < view->lead_count)
			values[count++] = (struct qd_value){ &view->columns[i], (char *)texts[i] };
	show(display, &(struct qd_object){ values, .count = view->lead_count },
	     &(struct qd_object){ values + view->lead_count, .count = count - view->lead_count });
}

void qd_mqsc_pass_over(struct qd_mqsc_display *display, const struct qd_error *error)
{
	if (display->trouble.reason != 0)
		qd_mqsc_complain(display->call->session, display->call->line, &display->trouble);
	display->trouble = *error;
}

/* ---- Finding objects ---- */

/* A rule's name goes on, after a blank, with what tells it from the others of its profile. */
static size_t shown_length(const struct qd_mqsc_display *display, const char *name)
{
	return display->call->subject->dump ? strcspn(name, " ") : strlen(name);
}

static void show_object(struct qd_mqsc_display *display, const struct qd_object_class *class,
                        const char *name)
{
	unsigned flags =
		QD_READ_OPTIONAL | (display->all || display->needs_status ? QD_READ_STATUS : 0);
	const struct qd_mqsc_subject *subject = display->call->subject;
	char shown[QD_VALUE_MAX + 1];
	struct qd_value lead[] = { { &display->lead[0], shown },
		                   { &display->lead[1], (char *)class->keyword } };
	size_t shown_before = display->shown_count;
	struct qd_object object;
	struct qd_error error;

	(void)snprintf(shown, sizeof(shown), "%.*s", (int)shown_length(display, name), name);
	if (qd_object_read(display->call->connection, class->type, name, flags, &object, &error) !=
	    0)
		qd_mqsc_pass_over(display, &error);
	else if (object.count > 0)
		show(display, &(struct qd_object){ lead, .count = subject->selector ? 2 : 1 },
		     &object);
	if (display->call->session->made && display->shown_count > shown_before)
		qd_mqsc_make_command(display->call->session, class, name, &object);
	qd_object_free(&object);
}

static int compare_matches(const void *a, const void *b)
{
	const struct match *left = a;
	const struct match *right = b;
	int order = strcmp(left->name, right->name);

	return order != 0 ? order : (int)left->class->type - (int)right->class->type;
}

/* lists keeps the names that the matches point at. */
static int find_matches(struct qd_mqsc_display *display, struct qd_buffer *lists,
                        struct qd_buffer *matches, struct qd_error *error)
{
	const struct qd_mqsc_call *call = display->call;
	struct match match;

	for (size_t index = 0; (match.class = qd_mqsc_next_class(call->subject, &index));) {
		struct qd_names *names = qd_buffer_extend(lists, sizeof(*names));

		if (!names)
			return qd_fail_memory(error);

		int rc = qd_object_names(call->connection, match.class->type, NULL, names, error);

		if (rc != 0)
			return rc;
		for (size_t i = 0; i < names->count; i++) {
			match.name = names->names[i];
			if (qd_mqsc_is_like((struct qd_bytes){ match.name,
			                                       shown_length(display, match.name) },
			                    qd_bytes_of(display->name)))
				qd_buffer_add(matches, &match, sizeof(match));
		}
	}
	return matches->failed ? qd_fail_memory(error) : 0;
}

static int list_matches(struct qd_mqsc_display *display, struct qd_error *error)
{
	struct qd_buffer lists = { 0 };
	struct qd_buffer found = { 0 };
	int rc = find_matches(display, &lists, &found, error);
	struct match *matches = QD_ITEMS(&found, struct match);
	size_t count = rc == 0 ? QD_ITEM_COUNT(&found, struct match) : 0;

	if (count > 1)
		qsort(matches, count, sizeof(*matches), compare_matches);
	for (size_t i = 0; i < count; i++)
		show_object(display, matches[i].class, matches[i].name);
	for (size_t i = 0; i < QD_ITEM_COUNT(&lists, struct qd_names); i++)
		qd_names_free(&QD_ITEMS(&lists, struct qd_names)[i]);
	qd_buffer_free(&lists);
	qd_buffer_free(&found);
	return rc;
}

static int list_objects(struct qd_mqsc_display *display, struct qd_error *error)
{
	const struct qd_mqsc_call *call = display->call;
	size_t index = 0;
	const struct qd_object_class *first = qd_mqsc_next_class(call->subject, &index);
	const struct qd_object_class *class = first;
	struct qd_object object;

	if (display->generic || call->subject->dump)
		return list_matches(display, error);

	int rc = qd_object_check_name(first->type, display->name, error);

	for (; rc == 0 && class; class = qd_mqsc_next_class(call->subject, &index))
		show_object(display, class, display->name);
	if (rc != 0 || display->shown_count > 0 || display->trouble.reason != 0 ||
	    display->condition_count > 0 || strcmp(first->keyword, call->subject->keyword) != 0)
		return rc;
	/* Asked outright, the catalog names the nearest spelling, or the type that has the name. */
	rc = qd_object_read(call->connection, first->type, display->name, 0, &object, error);
	qd_object_free(&object);
	return rc;
}

int qd_mqsc_display(struct qd_mqsc_call *call, struct qd_error *error)
{
	struct qd_mqsc_display display = { .call = call };
	const struct qd_mqsc_view *view = call->subject->view;
	int rc = read_command(&display, error);

	if (rc != 0 || !qd_mqsc_proceed(call))
		return rc;
	rc = view ? view->list(&display, error) : list_objects(&display, error);
	if (rc != 0)
		qd_mqsc_pass_over(&display, error);
	if (display.trouble.reason != 0) {
		*error = display.trouble;
		return error->reason;
	}
	if (display.shown_count > 0)
		return 0;
	return qd_fail(error, QD_RC_UNKNOWN_OBJECT_NAME, "no %s matches %.256s%s",
	               call->subject->noun, display.name,
	               display.condition_count > 0 ? " and the conditions" : "");
}
