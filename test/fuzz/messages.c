/* messages.c - the body of a messages frame yields only bytes that lie within it. */
#include "store/messages.h"

#include "fuzz.h"
#include "store_seeds.h"

static bool lies_within(struct qd_bytes part, struct qd_bytes whole)
{
	uintptr_t start = (uintptr_t)part.data - (uintptr_t)whole.data;

	return part.length == 0 || (start <= whole.length && part.length <= whole.length - start);
}

FUZZ(SEED(TWO_MESSAGES), SEED("\xf9"
                              "twenty-four bytes of id."
                              "\1c\1g\1n\1d\1p\0\2\1x"))
{
	struct qd_decoder decoder;
	const struct qd_stored *message;

	qd_decoder_start(&decoder, input.bytes);
	for (uint32_t place = 0; (message = qd_decoder_read(&decoder, place)); place++) {
		REQUIRE(place < input.bytes.length && lies_within(message->body, input.bytes));
		REQUIRE(message->envelope.priority <= QD_PRIORITY_MAX);
		for (size_t i = 0; i < QD_FIELD_COUNT; i++)
			REQUIRE(lies_within(message->fields[i], input.bytes));
	}
}
