/* descriptors.c - a stored descriptor, or stored properties, encode again to what they decode to.
 */
#include "fuzz.h"

#include "format/descriptor.h"

static void try_properties(struct qd_bytes bytes)
{
	size_t room = qd_properties_room(bytes);
	struct qd_property *properties = calloc(QD_MAX(room, 1), sizeof(*properties));
	struct qd_descriptor descriptor = { .properties = properties };
	struct qd_buffer again = { 0 };

	REQUIRE(properties && room <= bytes.length);
	if (qd_properties_decode(bytes, properties, &descriptor.property_count) &&
	    ACCEPTS(qd_properties_encode(&descriptor, &again, &error)))
		REQUIRE(qd_properties_room(qd_buffer_bytes(&again)) >= descriptor.property_count);
	qd_buffer_free(&again);
	free(properties);
}

FUZZ(SEED("\13\5MQSTR\14\10\21\7REPLIES\27\40\1\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\36\200\340\231\215\314n\53\6fruit\0\54\212\40"),
     SEED("\3\7region\0\200\10\5north\2n\0\100\1\42\2r\0\200\4\10\0\0\0\0\0\0\370\77"))
{
	struct qd_descriptor descriptor;
	struct qd_buffer first = { 0 };
	struct qd_buffer second = { 0 };

	try_properties(input.bytes);
	if (!qd_descriptor_decode(input.bytes, &descriptor))
		return;
	qd_descriptor_encode(&descriptor, &first);
	REQUIRE(qd_descriptor_decode(qd_buffer_bytes(&first), &descriptor));
	qd_descriptor_encode(&descriptor, &second);
	REQUIRE(qd_bytes_equal(qd_buffer_bytes(&first), qd_buffer_bytes(&second)));
	qd_buffer_free(&first);
	qd_buffer_free(&second);
}
