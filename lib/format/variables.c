/* variables.c - the QDECK_* variables through which a command learns about a message. */
#include "format/variables.h"

#include "format/column.h"

#include <ctype.h>

void qd_variables_add(struct qd_variables *variables, const char *name, const char *value)
{
	qd_buffer_printf(&variables->text, "%s=%s", name, value);
	qd_buffer_add_byte(&variables->text, '\0');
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
