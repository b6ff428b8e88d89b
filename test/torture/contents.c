/* contents.c - make a message's bytes from its number, and recognise them again. */
#include "model.h"

#include "base/bytes.h"
#include "trace.h"

#define NUMBER_BYTES sizeof(uint32_t)
#define NOISE_BYTES (BODY_MAX + MESSAGE_MAX)
#define LONG_KEY_BYTES 700
#define SCATTER 2654435761U

const char *const queue_names[] = { "ORDERS", "Audit/Trail", "LIMITED", "RECORDS", NULL };

static const uint8_t *noise(size_t offset)
{
	static uint8_t bytes[NOISE_BYTES];
	static struct random random;

	if (random.state == 0)
		random_fill(&random, bytes, sizeof(bytes));
	return bytes + offset;
}

struct qd_bytes key_bytes(enum qd_field field, unsigned key)
{
	size_t length = field == QD_FIELD_NAME && key == KEY_COUNT ? LONG_KEY_BYTES : QD_ID_BYTES;

	return (struct qd_bytes){ noise(key), key == 0 ? 0 : length };
}

/* Runs of messages share these, so that both ways of storing them are used. */
static struct qd_bytes field_bytes(const struct message *message, unsigned number,
                                   enum qd_field field)
{
	unsigned run = field == QD_FIELD_DESCRIPTOR ? number / 8 : number / 3;

	if (field < QD_KEY_FIELD_COUNT)
		return key_bytes(field, message->keys[field]);
	return (struct qd_bytes){ noise(run), run % 3 * 20 };
}

struct qd_id message_id(const struct model *model, unsigned number)
{
	struct qd_id id = { 0 };
	enum id_style style = model->messages[number].id_style;
	uint32_t counter = htobe32(number);

	if (style == ID_NONE)
		return id;
	qd_put_le32(id.bytes, style == ID_SCATTERED ? number * SCATTER : 1);
	memcpy(id.bytes + QD_ID_BYTES - sizeof(counter), &counter, sizeof(counter));
	return id;
}

/* A body starts with the number.  One that is too short for it goes with an id. */
void message_build(const struct model *model, unsigned number, struct message_bytes *bytes)
{
	const struct message *message = &model->messages[number];

	memcpy(bytes->body, noise(number), message->body_length);
	if (message->body_length >= NUMBER_BYTES)
		qd_put_le32(bytes->body, number);
	bytes->stored = (struct qd_stored){
		.envelope = message->envelope,
		.id = message_id(model, number),
		.body = { bytes->body, message->body_length },
	};
	for (enum qd_field field = 0; field < QD_FIELD_COUNT; field++)
		bytes->stored.fields[field] = field_bytes(message, number, field);
}

unsigned message_number(const struct qd_stored *stored)
{
	uint32_t counter;

	if (stored->body.length >= NUMBER_BYTES)
		return qd_get_le32(stored->body.data);
	memcpy(&counter, stored->id.bytes + QD_ID_BYTES - sizeof(counter), sizeof(counter));
	return be32toh(counter);
}

static bool is_intact(const struct model *model, unsigned number, const struct qd_stored *stored)
{
	const struct message *message = &model->messages[number];
	size_t skipped = message->body_length >= NUMBER_BYTES ? NUMBER_BYTES : 0;
	size_t rest = message->body_length - skipped;
	struct qd_id id = message_id(model, number);

	for (enum qd_field field = 0; field < QD_FIELD_COUNT; field++)
		if (!qd_bytes_equal(stored->fields[field], field_bytes(message, number, field)))
			return false;
	return stored->body.length == message->body_length && qd_id_equal(&stored->id, &id) &&
	       stored->envelope.priority == message->envelope.priority &&
	       stored->envelope.persistent == message->envelope.persistent &&
	       stored->envelope.expires_ms == message->envelope.expires_ms &&
	       (rest == 0 || memcmp((const char *)stored->body.data + skipped,
	                            noise(number + skipped), rest) == 0);
}

unsigned message_identify(const struct model *model, unsigned queue, const struct qd_stored *stored)
{
	unsigned number = message_number(stored);

	REQUIRE(number >= 1 && number <= model->message_count &&
	                model->messages[number].queue == queue,
	        "promise 4: %s served a message that was never put there", queue_names[queue]);
	REQUIRE(is_intact(model, number, stored), "promise 4: m%u was served altered", number);
	return number;
}

int accept_even_numbers(void *context, const struct qd_stored *message, bool *accept,
                        struct qd_error *error)
{
	(void)context;
	(void)error;
	*accept = message_number(message) % 2 == 0;
	return 0;
}
