/* pcf.c - any bytes are refused as an event, or become one line of output. */
#include "fuzz.h"

#include "format/event_json.h"

#define WORD(low) low "\0\0\0"
#define CHANGE(control, count)                                                                     \
	WORD("\7")                                                                                 \
	WORD("\44")                                                                                \
	WORD("\2") WORD("\53") WORD("\1") WORD(control) WORD("\0") "\100\11\0\0" WORD(count)
#define OBJECT_TYPE WORD("\3") WORD("\20") "\370\3\0\0" WORD("\1")
#define NAME WORD("\4") WORD("\30") "\340\7\0\0" WORD("\45") WORD("\3") "\306\305\100\0"
#define OTHERS WORD("\6") WORD("\40") "\240\17\0\0" WORD("\0") WORD("\2") WORD("\4") "A(\")B() "
#define GROUP WORD("\24") WORD("\20") "\101\37\0\0" WORD("\2")
#define NUMBERS WORD("\5") WORD("\30") "\133\4\0\0" WORD("\2") WORD("\11") WORD("\143")
#define BYTES WORD("\11") WORD("\24") "\131\33\0\0" WORD("\2") "\377\1\0\0"

FUZZ(SEED(CHANGE("\0", "\3") OBJECT_TYPE NAME OTHERS CHANGE("\1", "\2") NAME GROUP NUMBERS BYTES),
     SEED(CHANGE("\1", "\3") OTHERS GROUP GROUP NAME BYTES NUMBERS OBJECT_TYPE))
{
	struct qd_event_writer writer = { .qmgr = "BANK", .queue = "EVENTS", .diffs = true };
	const struct qd_descriptor descriptor = { .ccsid = QD_CCSID_UTF8 };
	const struct qd_message message = { .body = input.bytes, .descriptor = &descriptor };
	struct qd_buffer out = { 0 };

	if (ACCEPTS(qd_event_write(&writer, &message, &out, &error))) {
		REQUIRE(memchr(out.data, '\n', out.length) == out.data + out.length - 1);
		writer.indents = true;
		REQUIRE(ACCEPTS(qd_event_write(&writer, &message, &out, &error)));
	} else {
		REQUIRE(out.length == 0 && qd_event_half_of(&message) == QD_EVENT_WHOLE);
	}
	qd_buffer_free(&out);
	qd_event_writer_free(&writer);
}
