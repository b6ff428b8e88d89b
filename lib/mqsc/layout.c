/* layout.c - write the values of one displayed object, for people or as JSON. */
#include "mqsc/display.h"

#include "format/escape.h"
#include "format/json_writer.h"
#include "format/number.h"

#include <ctype.h>

#define INDENT "   "
#define COLUMN_WIDTH 40

struct qd_mqsc_layout qd_mqsc_begin_row(struct qd_mqsc_session *session,
                                        const struct qd_mqsc_subject *subject)
{
	qd_mqsc_say(session, subject->shown, "Display %s details.", subject->title);
	if (session->json)
		qd_buffer_add_byte(&session->out, '{');
	return (struct qd_mqsc_layout){ .session = session };
}

static void add_member(struct qd_json_writer *json, const struct qd_value *value)
{
	const struct qd_attribute *attribute = value->attribute;
	char separator = qd_mqsc_separator(attribute);
	char key[sizeof(attribute->keyword)];
	const char *list = value->text;
	struct qd_bytes item;
	int64_t number;

	for (size_t i = 0; i < sizeof(key); i++)
		key[i] = (char)tolower((unsigned char)attribute->keyword[i]);
	/* Nothing tells whether an unlisted keyword takes a list, but for having been given one. */
	if ((attribute->traits & QD_TRAIT_UNLISTED) && !strchr(list, '\n'))
		separator = '\0';
	if (attribute->kind == QD_KIND_FLAG) {
		qd_json_add_boolean(json, key, strcmp(value->text, "YES") == 0);
	} else if (attribute->kind == QD_KIND_NUMBER && qd_integer_parse(value->text, &number)) {
		qd_json_add_integer(json, key, number);
	} else if (separator == '\0') {
		qd_json_add_text(json, key, value->text);
	} else {
		qd_json_begin_array(json, key);
		while (qd_mqsc_next_in_list(&list, separator, &item))
			qd_json_add_string(json, NULL, item);
		qd_json_end_array(json);
	}
}

static void spell(struct qd_buffer *out, const struct qd_value *value)
{
	const char *list = value->text;
	struct qd_bytes item;

	if (value->attribute->kind == QD_KIND_FLAG) {
		qd_buffer_printf(out, "%s%s", strcmp(list, "YES") == 0 ? "" : "NO",
		                 value->attribute->keyword);
		return;
	}
	qd_buffer_printf(out, "%s(%s", value->attribute->keyword, *list == '\0' ? " " : "");
	while (qd_mqsc_next_in_list(&list, '\n', &item)) {
		qd_escape(out, item);
		qd_buffer_add_text(out, *list != '\0' ? "," : "");
	}
	qd_buffer_add_byte(out, ')');
}

static size_t width_of(const struct qd_buffer *text)
{
	size_t width = 0;

	for (size_t i = 0; i < text->length; i++)
		width += (text->data[i] & 0xc0) != 0x80;
	return width;
}

static void add_to_columns(struct qd_mqsc_layout *layout, const struct qd_value *value)
{
	struct qd_buffer *out = &layout->session->out;
	struct qd_buffer item = { 0 };

	spell(&item, value);

	size_t width = width_of(&item);
	bool goes_right = layout->column_used > 0 && width < COLUMN_WIDTH;

	if (goes_right)
		qd_buffer_printf(out, "%*s", (int)(COLUMN_WIDTH - layout->column_used), "");
	else
		qd_buffer_add_text(out, layout->column_used > 0 ? "\n" INDENT : INDENT);
	qd_buffer_add_text(out, qd_buffer_text(&item));
	layout->column_used = goes_right || width >= COLUMN_WIDTH ? 0 : width;
	if (layout->column_used == 0)
		qd_buffer_add_byte(out, '\n');
	out->failed |= item.failed;
	qd_buffer_free(&item);
}

void qd_mqsc_lay_out(struct qd_mqsc_layout *layout, const struct qd_value *value)
{
	struct qd_json_writer json = { &layout->session->out, .needs_comma = layout->any_value };

	if (layout->session->json)
		add_member(&json, value);
	else
		add_to_columns(layout, value);
	layout->any_value = true;
}

void qd_mqsc_end_row(struct qd_mqsc_layout *layout)
{
	if (layout->session->json)
		qd_buffer_add_text(&layout->session->out, "}\n");
	else if (layout->column_used > 0)
		qd_buffer_add_byte(&layout->session->out, '\n');
	qd_mqsc_flush(layout->session);
}
