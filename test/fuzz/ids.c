/* ids.c - ids and base64 come back the same through their text. */
#include "fuzz.h"

#include "format/base64.h"
#include "format/id.h"

static void try_base64(struct qd_bytes text)
{
	struct qd_buffer bytes = { 0 };
	struct qd_buffer again = { 0 };

	REQUIRE(qd_base64_decode(&bytes, text) || bytes.length == 0);
	qd_base64_encode(&again, text);
	qd_buffer_clear(&bytes);
	REQUIRE(qd_base64_decode(&bytes, qd_buffer_bytes(&again)));
	REQUIRE(qd_bytes_equal(qd_buffer_bytes(&bytes), text));
	qd_buffer_free(&bytes);
	qd_buffer_free(&again);
}

FUZZ(SEED("parcel-9"), SEED("0x00ff10"), SEED("0x30783030"), SEED("cGFy Y2Vs\nLQ=="))
{
	char text[QD_ID_TEXT_BYTES];
	struct qd_id first;
	struct qd_id second;

	try_base64(input.bytes);
	if (!ACCEPTS(qd_id_parse(input.bytes, &first, &error)))
		return;
	REQUIRE(ACCEPTS(qd_id_parse(qd_bytes_of(qd_id_format(&first, text)), &second, &error)));
	REQUIRE(qd_id_equal(&first, &second));
}
