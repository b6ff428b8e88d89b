/* aside.c - add to a dead letter the account of why it was set aside. */
#include "gate/aside.h"

#include "format/escape.h"

#include <stdio.h>

static void add_text_property(struct qd_buffer *properties, const char *name, struct qd_bytes text)
{
	const struct qd_property property = { .name = name, .type = QD_TYPE_STRING, .bytes = text };

	if (text.length > 0)
		qd_buffer_add(properties, &property, sizeof(property));
}

void qd_properties_without_account(const struct qd_descriptor *descriptor,
                                   struct qd_buffer *properties)
{
	qd_buffer_clear(properties);
	for (size_t i = 0; i < descriptor->property_count; i++) {
		const struct qd_property *property = &descriptor->properties[i];

		if (strcmp(property->name, QD_CAUSE_PROPERTY) != 0 &&
		    strcmp(property->name, QD_DETAIL_PROPERTY) != 0)
			qd_buffer_add(properties, property, sizeof(*property));
	}
}

int qd_set_aside_with_account(struct qd_queue *queue, const struct qd_message *message,
                              const struct qd_account *account, struct qd_error *error)
{
	struct qd_message letter = *message;
	struct qd_descriptor descriptor = *letter.descriptor;
	struct qd_buffer properties = { 0 };
	struct qd_buffer cause = { 0 };
	struct qd_buffer detail = { 0 };
	int rc;

	qd_escape(&cause, qd_bytes_of(account->cause));
	qd_escape_lines(&detail, account->detail);
	qd_properties_without_account(&descriptor, &properties);
	add_text_property(&properties, QD_CAUSE_PROPERTY, qd_buffer_bytes(&cause));
	add_text_property(&properties, QD_DETAIL_PROPERTY, qd_buffer_bytes(&detail));
	descriptor.properties = QD_ITEMS(&properties, struct qd_property);
	descriptor.property_count = QD_ITEM_COUNT(&properties, struct qd_property);
	if (!properties.failed)
		letter.descriptor = &descriptor;
	rc = qd_set_aside(queue, &letter, account->reason, error);
	if (rc == QD_RC_PROPERTIES_TOO_BIG)
		rc = qd_set_aside(queue, message, account->reason, error);
	qd_buffer_free(&properties);
	qd_buffer_free(&cause);
	qd_buffer_free(&detail);
	return rc;
}

char *qd_aside_format(const struct qd_queue *queue, char text[QD_ASIDE_TEXT_BYTES])
{
	const char *destination = qd_set_aside_destination(queue);

	if (destination)
		(void)snprintf(text, QD_ASIDE_TEXT_BYTES, "set aside on %s", destination);
	else
		(void)snprintf(text, QD_ASIDE_TEXT_BYTES, "discarded, as its report options ask");
	return text;
}
