/* descriptor.c - descriptors and properties have the bytes that qdeck-descriptor(5) gives. */
#include "check.h"

#include "format/descriptor.h"

#define BYTES(literal) ((struct qd_bytes){ literal, sizeof(literal) - 1 })

TEST(the_examples_in_the_manual_are_what_is_stored)
{
	const struct qd_property property = { "n", QD_TYPE_INT32, .integer = -3 };
	struct qd_descriptor descriptor;
	struct qd_buffer out = { 0 };

	qd_descriptor_init(&descriptor);
	descriptor.ccsid = 1208;
	descriptor.priority = 4;
	descriptor.persistence = QD_PERSISTENT;
	descriptor.properties = &property;
	descriptor.property_count = 1;
	qd_descriptor_encode(&descriptor, &out);
	CHECK(qd_bytes_equal(qd_buffer_bytes(&out), BYTES("\x08\xf0\x12\x0c\x08\x0e\x02")));
	qd_buffer_clear(&out);
	CHECK_OK(qd_properties_encode(&descriptor, &out, &error));
	CHECK(qd_bytes_equal(qd_buffer_bytes(&out), BYTES("\x01\x02n\0\x40\x01\x05")));
	qd_buffer_free(&out);
}

TEST(an_unknown_tag_is_skipped_and_a_cut_field_is_refused)
{
	struct qd_descriptor descriptor;

	CHECK(qd_descriptor_decode(BYTES("\x7f\x02xy\x0c\x08"), &descriptor));
	CHECK_INT(descriptor.priority, 4);
	CHECK(!qd_descriptor_decode(BYTES("\x0b\x05MQ"), &descriptor));
	CHECK(!qd_descriptor_decode(BYTES("\x08\xf0"), &descriptor));
}
