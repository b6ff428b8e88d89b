/* dispatch.c - a destination's record reads back the same, and no input spoils a request's headers.
 */
#include "fuzz.h"

#include "dispatch/destination.h"
#include "dispatch/headers.h"

static void try_as_record(struct qd_bytes bytes)
{
	struct qd_destination first = { 0 };
	struct qd_destination second = { 0 };
	struct qd_buffer encoded = { 0 };

	if (ACCEPTS(qd_destination_decode(bytes, 1, &first, &error))) {
		qd_destination_encode(&first, &encoded);
		REQUIRE(ACCEPTS(
			qd_destination_decode(qd_buffer_bytes(&encoded), 1, &second, &error)));
		REQUIRE(first.kind == second.kind && first.max_workers == second.max_workers &&
		        first.timeout_ms == second.timeout_ms);
		for (size_t i = 0; i < QD_DESTINATION_TEXT_COUNT; i++)
			REQUIRE(strcmp(first.texts[i], second.texts[i]) == 0);
	}
	qd_destination_free(&first);
	qd_destination_free(&second);
	qd_buffer_free(&encoded);
}

static void try_as_header(struct qd_bytes bytes)
{
	struct qd_buffer headers = { 0 };

	if (ACCEPTS(qd_headers_add(&headers, bytes, &error)))
		REQUIRE(strcspn(qd_buffer_text(&headers), "\r\n") == headers.length - 1);
	qd_buffer_free(&headers);
}

static void try_as_message(struct input input)
{
	const struct qd_property property = { input.text, QD_TYPE_STRING, .bytes = input.bytes };
	const struct qd_descriptor descriptor = { .topic = input.text,
		                                  .properties = &property,
		                                  .property_count = 1 };
	struct qd_message message = { .descriptor = &descriptor };
	struct qd_buffer headers = { 0 };
	char *rest;

	memcpy(message.msg_id.bytes, input.text, QD_MIN(input.bytes.length, QD_ID_BYTES));
	qd_headers_describe(&headers, "Q", &message, input.bytes);
	rest = strchr(qd_buffer_text(&headers), '\n') + 1;
	for (char *line = strsep(&rest, "\n"); rest; line = strsep(&rest, "\n")) {
		const char *value = strchr(line, ' ');

		REQUIRE(strncmp(line, "Idempotency-Key: ", strlen("Idempotency-Key: ")) == 0 ||
		        strncmp(line, "Qdeck-", strlen("Qdeck-")) == 0);
		REQUIRE(value && strlen(++value) <= QD_HEADER_VALUE_MAX);
		for (; *value != '\0'; value++)
			REQUIRE(*value > ' ' && *value <= '~');
	}
	qd_buffer_free(&headers);
}

FUZZ(SEED("\3\10\144\3/f\0\3/f\0\4nul\0\1\0\1\0\1\0"), SEED(" X-Key:\tvalue "), SEED("a\r\nB: c"),
     SEED("{\"a\":\"\xc3\xa9\"}"))
{
	try_as_record(input.bytes);
	try_as_header(input.bytes);
	try_as_message(input);
}
