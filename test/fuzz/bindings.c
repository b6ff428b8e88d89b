/* bindings.c - event bindings, and the events that they make of whatever follows a NUL. */
#define REPLAY_STRIDE 3
#include "fuzz.h"

#include "capture/event.h"
#include "format/json.h"
#include "format/xml.h"

#define BINDING(capture, format)                                                                   \
	"<?xml version='1.0'?><event-binding name='B'><capture-specification>" capture             \
	"</capture-specification><event-emission><adapter-name>DispatchAdapter</adapter-name>"     \
	"<adapter-properties><property name='format' value='" format "'/></adapter-properties>"    \
	"</event-emission></event-binding>"

#define OF_FILE                                                                                    \
	"<event-capture capture-point='FILE_WRITE' current-context='F*'>"                          \
	"<filter field='N' operator='GT' value='1e0'/><capture-data copybook='c' ccsid='819'>"     \
	"<data-item name='T'/><data-item name='p' offset='1' length='2' type='packed' scale='1'/>" \
	"<data-item name='all' field='*'/><data-item name='u' offset='0' length='9'/>"             \
	"</capture-data></event-capture>"

#define OF_TABLE                                                                                   \
	"<event-capture capture-point='TABLE_UPDATE' current-context='*'>"                         \
	"<filter source='OLD' column='a' operator='NE' value='7'/></event-capture>"

#define COPYBOOK "01 R. 05 N PIC 9. 05 T PIC X(2) OCCURS 1 TO 3 DEPENDING ON N."

static void check_body(const struct qd_binding *binding, struct qd_bytes body)
{
	struct qd_json_parser parser = { 0 };

	if (binding->format == QD_EVENT_JSON)
		REQUIRE(ACCEPTS(qd_json_parse(&parser, body, &error)));
	qd_json_parser_free(&parser);
#ifdef QD_HAVE_LIBXML2
	xmlDoc *document;

	if (binding->format == QD_EVENT_XML) {
		REQUIRE(ACCEPTS(qd_xml_parse(body, &document, &error)));
		qd_xml.xmlFreeDoc(document);
	}
#endif
}

static void make_events(const struct qd_binding *binding, struct qd_bytes record)
{
	const char *const names[] = { "a", "<\"b" };
	const struct qd_datum values[] = { { QD_DATUM_NUMBER, { "12.5", 4 } },
		                           { QD_DATUM_BYTES, record } };
	const struct qd_row row = { names, values, QD_COUNT_OF(values) };
	struct qd_occurrence occurrence = {
		.component = "P",
		.context = "F",
		.path = "",
		.container = record,
		.room = 64,
		.old_row = row,
		.new_row = row,
	};
	struct qd_event event = { 0 };

	for (occurrence.point = 0; occurrence.point < QD_POINT_COUNT; occurrence.point++)
		if (ACCEPTS(qd_event_make(&event, binding, &occurrence, &error)) && event.capture)
			check_body(binding, qd_buffer_bytes(&event.body));
	qd_event_free(&event);
}

FUZZ(SEED(BINDING(OF_FILE, "JSON") "\0002\x12<a&"), SEED(BINDING(OF_FILE, "XML") "\0002\x12<a&"),
     SEED(BINDING(OF_TABLE, "XML") "\0\xff"),
     SEED("\n" BINDING("<event-capture capture-point='TASK_END,TASK_START'/>", "JSON")),
     SEED(BINDING("<event-capture capture-point='PROGRAM_EXIT'/>", "BINARY") "\0abc"))
{
	size_t length = strlen(input.text);
	size_t start = QD_MIN(length + 1, input.bytes.length);
	struct qd_binding_source source = { 0 };
	struct qd_binding binding;

	qd_buffer_add(&source.xml, input.text, length);
	qd_buffer_add_sized(&source.copybooks, qd_bytes_of("c"));
	qd_buffer_add_sized(&source.copybooks, qd_bytes_of(COPYBOOK));
	if (ACCEPTS(qd_binding_parse(&source, &binding, &error)))
		make_events(&binding, (struct qd_bytes){ (const char *)input.bytes.data + start,
		                                         input.bytes.length - start });
	qd_binding_free(&binding);
	qd_binding_source_free(&source);
}
