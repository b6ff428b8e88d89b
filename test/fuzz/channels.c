/* channels.c - what a channel reads from the servers: a batch encodes again to the same messages.
 */
#include "fuzz.h"

#include "net/wire.h"

static void try_batch(struct qd_bytes bytes)
{
	struct qd_batch_reader reader = { 0 };
	struct qd_batch_reader second = { 0 };
	struct qd_buffer again = { 0 };
	struct qd_batch run;
	struct qd_batch copy;
	uint64_t count = 0;

	if (!ACCEPTS(qd_batch_start(&reader, bytes, &error))) {
		qd_batch_reader_free(&reader);
		return;
	}
	while (qd_batch_next(&reader, &run)) {
		const struct qd_batch_label label = { .count = run.count };

		count += run.count;
		qd_buffer_clear(&again);
		if (!ACCEPTS(qd_batch_encode(&label, run.messages, &again, &error)))
			continue;
		REQUIRE(qd_batch_start(&second, qd_buffer_bytes(&again), &error) == 0);
		REQUIRE(qd_batch_next(&second, &copy) && copy.count == run.count);
		REQUIRE(second.descriptor.property_count == reader.descriptor.property_count);
		for (size_t i = 0; i < run.count; i++) {
			REQUIRE(qd_bytes_equal(copy.messages[i].body, run.messages[i].body));
			REQUIRE(qd_id_equal(&copy.messages[i].group_id, &run.messages[i].group_id));
			REQUIRE(copy.messages[i].expires_ms == run.messages[i].expires_ms);
		}
	}
	REQUIRE(count == reader.label.count);
	qd_batch_reader_free(&reader);
	qd_batch_reader_free(&second);
	qd_buffer_free(&again);
}

/* No input has the right checksum by chance, so it gives the fields of a part that is made here. */
static void try_part(struct qd_bytes bytes)
{
	struct qd_scanner fields = qd_scanner_of(bytes.data, bytes.length);
	struct qd_part part = { .source = 1, .round = 1, .id = 1 };
	struct qd_buffer encoded = { 0 };
	struct qd_part found;

	(void)qd_part_decode(bytes, &found);
	part.number = qd_scan_byte(&fields);
	part.batch_bytes = qd_scan_le32(&fields);
	part.offset = qd_scan_le32(&fields);
	part.bytes = qd_scan_bytes(&fields, fields.left);
	qd_part_encode(&part, &encoded);
	if (qd_part_decode(qd_buffer_bytes(&encoded), &found)) {
		REQUIRE((uint64_t)found.offset + found.bytes.length <= found.batch_bytes);
		REQUIRE(found.batch_bytes <= QD_WIRE_BATCH_MAX);
		REQUIRE(found.number == part.number && qd_bytes_equal(found.bytes, part.bytes));
		encoded.data[part.offset % encoded.length] ^= 1;
		REQUIRE(!qd_part_decode(qd_buffer_bytes(&encoded), &found));
	}
	qd_buffer_free(&encoded);
}

#define ID "an id of twenty-four by."

FUZZ(SEED("\4SHOP\1\3"
          "\4\0\0\0\73\2IN\21\0\0\0\1\7region\0\200\10\5north\2"
          "\0" ID "\3one\7" ID ID ID "\1\0\0\0\0\0\0\0\0"
          "\0\0\0\0\0\0\0\0\1\0" ID "\3two"),
     SEED("\1\11\0\0\0\4\0\0\0tail."), SEED("QDR\1number..id......round..."),
     SEED("QDC\1id......\4BANK"))
{
	struct qd_receipt receipt;
	struct qd_claim claim;

	REQUIRE(qd_wire_load(&error) == 0);
	try_batch(input.bytes);
	try_part(input.bytes);
	(void)qd_receipt_decode(input.bytes, &receipt);
	if (qd_claim_decode(input.bytes, &claim))
		REQUIRE(strlen(claim.qmgr) <= QD_NAME_MAX);
}
