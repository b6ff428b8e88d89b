/* stamp.c - give each message of a batch its own descriptor, with an event's properties. */
#include "schema/stamp.h"

#include "base/os.h"
#include "format/ccsid.h"

#define STAMP_COUNT 5
#define UUID_BYTES 16
#define RANDOM_BYTES_MAX 256 /* a signal may cut a longer request short */
#define UUID_SHAPE "xxxxxxxx-xxxx-4xxx-yxxx-xxxxxxxxxxxx" /* RFC 9562's random kind */

struct event {
	struct qd_descriptor descriptor;
	char id[sizeof(UUID_SHAPE)];
};

static void format_uuid(const uint8_t random[UUID_BYTES], char text[sizeof(UUID_SHAPE)])
{
	static const char digits[] = "0123456789abcdef";
	size_t used = 0;

	memcpy(text, UUID_SHAPE, sizeof(UUID_SHAPE));
	for (char *at = text; *at != '\0'; at++) {
		if (*at != 'x' && *at != 'y')
			continue;
		unsigned nibble = (unsigned)random[used / 2] >> (used % 2 * 4) & 0xf;

		*at = digits[*at == 'x' ? nibble : 0x8 | (nibble & 0x3)];
		used++;
	}
}

static struct qd_property text_property(const char *name, const char *text)
{
	return (struct qd_property){ name, QD_TYPE_STRING, .bytes = qd_bytes_of(text) };
}

/* Returns how many of the properties it has used. */
static size_t stamp_event(const struct qd_stamper *stamper, struct event *event,
                          struct qd_property *properties)
{
	struct qd_descriptor *descriptor = &event->descriptor;
	const struct qd_property unless_given[] = {
		text_property(QD_EVENT_ID_PROPERTY, event->id),
		text_property(QD_EVENT_TIME_PROPERTY, stamper->time),
		text_property(QD_EVENT_SOURCE_PROPERTY, stamper->source),
	};
	size_t count = 0;

	properties[count++] = text_property(QD_EVENT_TYPE_PROPERTY, stamper->name->type);
	properties[count++] = text_property(QD_EVENT_VERSION_PROPERTY, stamper->version);
	for (size_t i = 0; i < QD_COUNT_OF(unless_given); i++)
		if (!qd_property_find(descriptor, unless_given[i].name))
			properties[count++] = unless_given[i];
	for (size_t i = 0; i < descriptor->property_count; i++)
		if (strcmp(descriptor->properties[i].name, QD_EVENT_TYPE_PROPERTY) != 0 &&
		    strcmp(descriptor->properties[i].name, QD_EVENT_VERSION_PROPERTY) != 0)
			properties[count++] = descriptor->properties[i];
	descriptor->properties = properties;
	descriptor->property_count = count;
	return count;
}

static void *room_for(struct qd_buffer *buffer, size_t count, size_t item_bytes)
{
	qd_buffer_clear(buffer);
	return qd_buffer_extend(buffer, count * item_bytes);
}

int qd_stamp(struct qd_stamper *stamper, struct qd_message *messages, size_t count,
             struct qd_error *error)
{
	struct event *events = room_for(&stamper->events, count, sizeof(*events));
	uint8_t *random = room_for(&stamper->random, count, UUID_BYTES);
	struct qd_property *properties;
	size_t property_count = count * STAMP_COUNT;

	for (size_t i = 0; i < count; i++)
		property_count +=
			messages[i].descriptor ? messages[i].descriptor->property_count : 0;
	properties = room_for(&stamper->properties, property_count, sizeof(*properties));
	if (!events || !random || !properties)
		return qd_fail_memory(error);
	for (size_t done = 0; done < count * UUID_BYTES; done += RANDOM_BYTES_MAX)
		if (qd_os_random(random + done,
		                 QD_MIN(count * UUID_BYTES - done, RANDOM_BYTES_MAX)) < 0)
			return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM,
			                     "cannot make an event's id");
	qd_version_format(stamper->name->version, stamper->version);
	qd_timestamp_format(qd_now_ms(), stamper->time);
	for (size_t i = 0; i < count; i++) {
		if (messages[i].descriptor)
			events[i].descriptor = *messages[i].descriptor;
		else
			qd_descriptor_init(&events[i].descriptor);
		if (events[i].descriptor.ccsid == 0)
			events[i].descriptor.ccsid = QD_CCSID_UTF8;
		format_uuid(random + i * UUID_BYTES, events[i].id);
		properties += stamp_event(stamper, &events[i], properties);
		messages[i].descriptor = &events[i].descriptor;
	}
	return 0;
}

void qd_stamper_free(struct qd_stamper *stamper)
{
	qd_buffer_free(&stamper->random);
	qd_buffer_free(&stamper->events);
	qd_buffer_free(&stamper->properties);
}
