/* variables.c - the QDECK_* variables through which a command learns about a message. */
#include "format/variables.h"

#include "base/ascii.h"
#include "format/column.h"

#include <ctype.h>
#include <unistd.h>

#define PROPERTY_PREFIX "QDECK_PROPERTY_"
#define PROPERTIES_BYTES_MAX (64 * QD_KIB) /* well under what execve(2) allows */

void qd_variables_add(struct qd_variables *variables, const char *name, const char *value)
{
	qd_buffer_printf(&variables->text, "%s=%s", name, value);
	qd_buffer_add_byte(&variables->text, '\0');
}

static void remove_inherited_properties(struct qd_buffer *text)
{
	for (char **setting = environ; *setting; setting++) {
		if (!qd_starts_with(*setting, PROPERTY_PREFIX))
			continue;
		qd_buffer_add(text, *setting, strcspn(*setting, "="));
		qd_buffer_add_byte(text, '\0');
	}
}

/* A value that the environment cannot hold is left out, or no command could start. */
static void add_properties(struct qd_buffer *text, const struct qd_descriptor *descriptor)
{
	size_t limit = text->length + PROPERTIES_BYTES_MAX;

	for (size_t i = 0; i < descriptor->property_count; i++) {
		size_t start = text->length;

		qd_buffer_add_text(text, PROPERTY_PREFIX);
		for (const char *at = descriptor->properties[i].name; *at != '\0'; at++)
			qd_buffer_add_byte(text, isalnum((unsigned char)*at) ? (uint8_t)*at : '_');
		qd_buffer_add_byte(text, '=');
		qd_property_add(&descriptor->properties[i], text);
		if (text->failed || text->length > limit ||
		    memchr(text->data + start, '\0', text->length - start))
			text->length = start;
		else
			qd_buffer_add_byte(text, '\0');
	}
}

void qd_variables_add_fields(struct qd_variables *variables, const struct qd_message *message)
{
	struct qd_buffer *text = &variables->text;

	for (const struct qd_field *field = qd_fields; field < qd_fields + qd_field_count;
	     field++) {
		qd_buffer_add_text(text, field->flags & QD_FIELD_DEAD_LETTER ? "QDECK_DEAD_LETTER_"
		                                                             : "QDECK_");
		for (const char *letter = field->name; *letter != '\0'; letter++)
			qd_buffer_add_byte(text, (uint8_t)toupper((unsigned char)*letter));
		if (message) {
			qd_buffer_add_byte(text, '=');
			qd_field_add(field, message, text);
		}
		qd_buffer_add_byte(text, '\0');
	}
	remove_inherited_properties(text);
	if (message)
		add_properties(text, message->descriptor);
}

char *const *qd_variables_list(struct qd_variables *variables)
{
	char *setting = NULL;

	if (variables->text.failed)
		return NULL;
	qd_buffer_clear(&variables->list);
	for (size_t at = 0; at < variables->text.length; at += strlen(setting) + 1) {
		setting = (char *)variables->text.data + at;
		qd_buffer_add(&variables->list, (const void *)&setting, sizeof(setting));
	}
	setting = NULL;
	qd_buffer_add(&variables->list, (const void *)&setting, sizeof(setting));
	return variables->list.failed ? NULL : QD_ITEMS(&variables->list, char *);
}

void qd_variables_free(struct qd_variables *variables)
{
	qd_buffer_free(&variables->text);
	qd_buffer_free(&variables->list);
}
