/* sample.h - a message for what has been parsed to work on, and a stream to parse from. */
#ifndef QD_TEST_SAMPLE_H
#define QD_TEST_SAMPLE_H

#include "fuzz.h"

static inline struct qd_message sample_message(void)
{
	static const struct qd_property properties[] = {
		{ "region", QD_TYPE_STRING, .bytes = SEED("north") },
		{ "weight", QD_TYPE_INT32, .integer = 17 },
	};
	static struct qd_descriptor descriptor;

	qd_descriptor_init(&descriptor);
	descriptor.priority = 4;
	descriptor.properties = properties;
	descriptor.property_count = QD_COUNT_OF(properties);
	return (struct qd_message){ .body = SEED("{\"total\": 12.50, \"lines\": [1, \"\t\"]}"),
		                    .descriptor = &descriptor,
		                    .msg_id.bytes = "parcel-9" };
}

struct stream {
	struct qd_scanner rest;
	size_t step;
};

/* A qd_source_reader. */
static inline int read_stream(void *context, void *data, size_t capacity, size_t *length,
                              struct qd_error *failure)
{
	struct stream *stream = context;

	(void)failure;
	*length = QD_MIN(QD_MIN(stream->step, capacity), stream->rest.left);
	if (*length > 0)
		memcpy(data, qd_scan_bytes(&stream->rest, *length).data, *length);
	return 0;
}

#endif
