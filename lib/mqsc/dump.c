/*
 * dump.c - write every definition as the MQSC that makes it.
 *
 * D1  A type's default object comes first and whole, so the others need say only how they differ
 *     from it, whatever the defaults are where the dump is loaded.
 * D2  A dump holds no dates or depths, so equal definitions give equal dumps.
 * D3  It leaves out what the queue manager makes for itself: managed queues, and subscriptions
 *     that last only as long as a process.
 */
#include "mqsc/call.h"

#define CONTINUATION " +\n   "
#define PLAIN_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* IBM refuses quotes round a number or a word, and any unlisted keyword might take one. */
static bool needs_quotes(const struct qd_attribute *attribute, struct qd_bytes item)
{
	if (attribute->traits & QD_TRAIT_UNLISTED)
		return item.length == 0 || strspn(item.data, PLAIN_CHARACTERS) < item.length;
	return attribute->kind == QD_KIND_TEXT || attribute->kind == QD_KIND_NAME ||
	       attribute->kind == QD_KIND_NAMES || attribute->kind == QD_KIND_LIST;
}

/* Adds a continuation, and the keyword with its value as it reads back. */
static void dump_value(struct qd_buffer *out, const struct qd_value *value)
{
	const struct qd_attribute *attribute = value->attribute;
	const char *list = value->text;
	struct qd_bytes item;

	if (attribute->kind == QD_KIND_FLAG && *list != '\0') {
		qd_buffer_printf(out, CONTINUATION "%s%s", strcmp(list, "YES") == 0 ? "" : "NO",
		                 attribute->keyword);
		return;
	}
	qd_buffer_printf(out, CONTINUATION "%s(%s", attribute->keyword, *list == '\0' ? "' '" : "");
	while (qd_mqsc_next_in_list(&list, qd_mqsc_separator(attribute), &item)) {
		if (needs_quotes(attribute, item))
			qd_mqsc_quote(out, item);
		else
			qd_buffer_add(out, item.data, item.length);
		qd_buffer_add_text(out, *list != '\0' ? "," : "");
	}
	qd_buffer_add_byte(out, ')');
}

static void add_differences(struct qd_buffer *out, const struct qd_object *object,
                            const struct qd_object *model)
{
	for (size_t i = 0; i < object->count; i++) {
		const struct qd_value *value = &object->values[i];
		const char *inherited = qd_object_value(model, value->attribute->keyword);

		if (!(value->attribute->traits & QD_TRAIT_READ_ONLY) &&
		    (!inherited || strcmp(inherited, value->text) != 0))
			dump_value(out, value);
	}
	/* A blank value takes away an unlisted keyword that the object would inherit. */
	for (size_t i = 0; i < model->count; i++)
		if (!qd_object_value(object, model->values[i].attribute->keyword))
			dump_value(out, &(struct qd_value){ model->values[i].attribute, "" });
}

static void add_head(struct qd_buffer *out, const char *verb, const struct qd_object_class *class,
                     struct qd_bytes name)
{
	const struct qd_mqsc_subject *subject = qd_mqsc_subject_of(class);

	qd_buffer_printf(out, "%s %s", verb, subject->keyword);
	if (subject->nameless)
		return;
	qd_buffer_add_byte(out, '(');
	qd_mqsc_quote(out, name);
	qd_buffer_add_byte(out, ')');
	if (strcmp(subject->keyword, class->keyword) != 0)
		qd_buffer_printf(out, CONTINUATION "%s(%s)", subject->selector, class->keyword);
}

void qd_mqsc_dump_rule(struct qd_buffer *out, const struct qd_object_class *class, const char *name,
                       const struct qd_object *object)
{
	add_head(out, "SET", class, (struct qd_bytes){ name, strcspn(name, " ") });
	add_differences(out, object, &(struct qd_object){ 0 });
	qd_buffer_add_text(out, CONTINUATION "ACTION(REPLACE)\n");
}

static void dump_object(struct qd_mqsc_session *session, const struct qd_object_class *class,
                        const char *name, const struct qd_object *object,
                        const struct qd_object *model)
{
	const struct qd_mqsc_subject *subject = qd_mqsc_subject_of(class);
	struct qd_buffer *out = &session->out;

	if (subject->dump) {
		subject->dump(out, class, name, object);
	} else {
		add_head(out, subject->nameless ? "ALTER" : "DEFINE", class, qd_bytes_of(name));
		add_differences(out, object, model);
		qd_buffer_printf(out, CONTINUATION "%s\n", subject->nameless ? "FORCE" : "REPLACE");
	}
	qd_mqsc_flush(session);
}

static bool has_value(const struct qd_object *object, const char *keyword, const char *word)
{
	const char *value = qd_object_value(object, keyword);

	return value && strcmp(value, word) == 0;
}

/* D3.  False if that leaves nothing of the object. */
static bool keep_lasting_part(const struct qd_object_class *class, struct qd_object *object)
{
	if (class->type == QD_OBJECT_QLOCAL)
		return has_value(object, "DEFTYPE", "PREDEFINED");
	if (class->type != QD_OBJECT_SUB)
		return true;
	for (size_t i = 0; has_value(object, "DESTCLAS", "MANAGED") && i < object->count; i++)
		if (strcmp(object->values[i].attribute->keyword, "DEST") == 0)
			object->values[i].text[0] = '\0';
	return has_value(object, "DURABLE", "YES");
}

void qd_mqsc_make_command(struct qd_mqsc_session *session, const struct qd_object_class *class,
                          const char *name, struct qd_object *object)
{
	static const char *const verbs[] = { "DEFINE", "DEFINE", "ALTER", "DELETE" };
	static const char *const ends[] = { CONTINUATION "NOREPLACE", CONTINUATION "REPLACE", "",
		                            "" };
	const struct qd_mqsc_subject *subject = qd_mqsc_subject_of(class);
	enum qd_mqsc_making making = subject->nameless ? QD_MQSC_MAKE_ALTER : session->making;
	bool deletes = session->making == QD_MQSC_MAKE_DELETE;

	if (!keep_lasting_part(class, object) || (deletes && (subject->nameless || subject->dump)))
		return;
	if (subject->dump) {
		subject->dump(session->made, class, name, object);
		return;
	}
	add_head(session->made, verbs[making], class, qd_bytes_of(name));
	if (!deletes)
		add_differences(session->made, object, &(struct qd_object){ 0 });
	qd_buffer_printf(session->made, "%s\n", ends[making]);
}

static int dump_class(struct qd_mqsc_session *session, const struct qd_object_class *class,
                      struct qd_error *error)
{
	const char *model_name = class->default_object;
	struct qd_object model = { 0 };
	struct qd_names names;
	int rc = qd_object_names(session->connection, class->type, NULL, &names, error);

	if (rc == 0 && model_name)
		rc = qd_object_read(session->connection, class->type, model_name, QD_READ_OPTIONAL,
		                    &model, error);
	if (model.count > 0)
		dump_object(session, class, model_name, &model, &(struct qd_object){ 0 }); /* D1 */
	for (size_t i = 0; i < names.count && rc == 0; i++) {
		struct qd_object object;

		if (model_name && strcmp(names.names[i], model_name) == 0)
			continue;
		rc = qd_object_read(session->connection, class->type, names.names[i],
		                    QD_READ_OPTIONAL, &object, error);
		if (object.count > 0 && keep_lasting_part(class, &object))
			dump_object(session, class, names.names[i], &object, &model);
		qd_object_free(&object);
	}
	qd_object_free(&model);
	qd_names_free(&names);
	return rc;
}

/* As JSON a dump is DISPLAY subject(*) ALL, for each subject that has objects. */
static int display_class(struct qd_mqsc_session *session, const struct qd_object_class *class,
                         struct qd_error *error)
{
	const struct qd_mqsc_subject *subject = qd_mqsc_subject_of(class);
	const struct qd_mqsc_word any = { .text = "*" };
	const struct qd_mqsc_item items[] = {
		{ .keyword = "DISPLAY" },
		{ subject->keyword, .words = subject->nameless ? NULL : &any,
		  .word_count = !subject->nameless },
		{ .keyword = "ALL" },
	};
	struct qd_mqsc_call call = { session, session->connection, .items = items,
		                     .item_count = QD_COUNT_OF(items) };
	size_t index = 0;

	if (qd_mqsc_next_class(subject, &index) != class)
		return 0;

	int rc = qd_mqsc_dispatch(&call, error);

	return rc == QD_RC_UNKNOWN_OBJECT_NAME ? 0 : rc;
}

int qd_mqsc_dump(struct qd_mqsc_session *session, struct qd_error *error)
{
	const struct qd_object_class *class;
	int rc = 0;

	for (size_t i = 0; rc == 0 && (class = qd_class_at(i)); i++)
		rc = (session->json ? display_class : dump_class)(session, class, error);
	return rc;
}
