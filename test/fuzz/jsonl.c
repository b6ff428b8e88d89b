/* jsonl.c - a JSON line that is read can be written, and what is written can be read. */
#include "sample.h"

#include "format/jsonl_reader.h"
#include "format/render.h"

FUZZ(SEED("{\"body\":\"a\\u00e9\\n\",\"priority\":4,\"msg_id\":\"0x01\",\"persistent\":false}"),
     SEED("{\"body_base64\":\"AP8=\",\"put_time\":\"2031-03-09T14:30:00Z\",\"reply_to\":\"R\"}"),
     SEED("{\"body\":{\"total\":1.50},\"properties\":{\"a\":1,\"b\":null,\"c\":1.5,"
          "\"d\":{\"type\":\"int8\",\"value\":3}}}"),
     SEED("{\"body\":\"\",\"dead_letter\":{\"reason\":2053,\"dest\":\"Q\"},\"topic\":\"a/b\"}"))
{
	struct qd_renderer renderer = { .framing.kind = QD_FRAMING_JSONL, .has_framing = true };
	struct qd_jsonl_reader reader = { 0 };
	struct qd_message message = sample_message();
	struct qd_buffer line = { 0 };

	if (ACCEPTS(qd_jsonl_read(&reader, input.bytes, &message, &error))) {
		REQUIRE(ACCEPTS(qd_render(&renderer, &message, &line, &error)));
		message = sample_message();
		REQUIRE(ACCEPTS(qd_jsonl_read(&reader, qd_buffer_bytes(&line), &message, &error)));
	}
	qd_buffer_free(&line);
	qd_jsonl_reader_free(&reader);
	qd_renderer_free(&renderer);
}
