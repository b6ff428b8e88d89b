/*
 * event.c - find the values of filters and data items, compare them, and format them.
 *
 * E1  What cannot be read is a failure.  It is never filtered away, guessed at or cut short.
 */
#include "capture/event.h"

#include "format/base64.h"
#include "format/escape.h"
#include "format/json_writer.h"
#include "format/timestamp.h"
#include "format/xml.h"
#include "schema/decimal.h"

#include <inttypes.h>

#define DELETE_CHARACTER 0x7f
#define NUMBER_TEXT_BYTES 128

struct making {
	struct qd_event *event;
	const struct qd_occurrence *occurrence;
	enum qd_event_format format;
	struct qd_json_writer json;
	struct qd_error *error;
};

/* ---- Values; each lasts until the next is found ---- */

static struct qd_datum text_datum(struct qd_bytes text)
{
	return (struct qd_datum){ qd_utf8_is_valid(text) ? QD_DATUM_TEXT : QD_DATUM_BYTES, text };
}

static struct qd_datum number_datum(struct qd_buffer *scratch, int64_t number, bool exists)
{
	if (exists)
		qd_buffer_printf(scratch, "%" PRId64, number);
	return (struct qd_datum){ exists ? QD_DATUM_NUMBER : QD_DATUM_NULL,
		                  qd_buffer_bytes(scratch) };
}

static struct qd_datum fact_datum(const struct making *making, enum qd_data_source source)
{
	const struct qd_occurrence *occurrence = making->occurrence;
	struct qd_buffer *scratch = &making->event->scratch;
	char time[QD_TIMESTAMP_TEXT_BYTES];

	switch (source) {
	case QD_SOURCE_POINT:
		return text_datum(qd_bytes_of(qd_point_names[occurrence->point]));
	case QD_SOURCE_COMPONENT:
		return text_datum(qd_bytes_of(occurrence->component));
	case QD_SOURCE_CONTEXT:
		return text_datum(qd_bytes_of(occurrence->context));
	case QD_SOURCE_TIME:
		qd_buffer_add_text(scratch, qd_timestamp_format(occurrence->time_ms, time));
		return text_datum(qd_buffer_bytes(scratch));
	case QD_SOURCE_KEY:
		return number_datum(scratch, occurrence->key, occurrence->key != 0);
	case QD_SOURCE_STATUS:
		return number_datum(scratch, occurrence->status,
		                    occurrence->point != QD_POINT_TASK_START);
	default:
		return number_datum(scratch, occurrence->signal, occurrence->signal != 0);
	}
}

static const struct qd_row *row_of(const struct qd_occurrence *occurrence,
                                   enum qd_data_source source)
{
	bool is_new = source == QD_SOURCE_ROW ? occurrence->new_row.values != NULL
	                                      : source == QD_SOURCE_NEW;

	return is_new ? &occurrence->new_row : &occurrence->old_row;
}

/* A column that was added after the change is null. */
static struct qd_datum column_datum(const struct qd_row *row, const char *column)
{
	for (size_t i = 0; row->values && i < row->count; i++)
		if (strcasecmp(row->names[i], column) == 0)
			return row->values[i];
	return (struct qd_datum){ 0 };
}

/* Whether all is text that one entry of the item has beyond that length of a record. */
static bool is_text_beyond(const struct qd_item *item, size_t length)
{
	if (!item->child)
		return item->type == QD_ITEM_TEXT || item->is_filler;
	for (const struct qd_item *member = item->child; member; member = member->next) {
		if (member->offset + qd_item_span(member) <= length)
			continue;
		if (member->counter || !is_text_beyond(member, member->occurs_max > 0 ? 0 : length))
			return false;
	}
	return true;
}

/* How far the field's last entry lies behind the first entry of all of its tables. */
static size_t shift_of(const struct qd_copybook_field *field)
{
	size_t tables = 0;
	size_t shift = 0;

	for (const struct qd_item *item = field->item; item; item = item->parent)
		tables += item->occurs_max > 0;
	for (const struct qd_item *item = field->item; item; item = item->parent) {
		bool is_whole = item == field->item && field->is_whole_table;

		if (item->occurs_max == 0)
			continue;
		tables--;
		shift += item->length *
		         (is_whole ? item->occurs_max - 1 : field->subscripts[tables]);
	}
	return shift;
}

/* Text that a record of varying length stops short of is blank, as it is when COBOL reads it. */
static struct qd_bytes record_for(const struct making *making, const struct qd_data_item *item)
{
	const struct qd_occurrence *occurrence = making->occurrence;
	const struct qd_item *field = item->field.item ? item->field.item : item->whole;
	struct qd_buffer *padded = &making->event->padded;
	size_t length = occurrence->container.length;
	size_t shift;
	size_t end;

	if (!field || length >= occurrence->room)
		return occurrence->container;
	shift = shift_of(&item->field);
	end = field->offset + shift + field->length;
	if (end <= length || end > occurrence->room ||
	    !is_text_beyond(field, shift > 0 ? 0 : length))
		return occurrence->container;
	qd_buffer_clear(padded);
	qd_buffer_add(padded, occurrence->container.data, occurrence->container.length);
	qd_codec_pad(item->codec, padded, 0, end);
	return qd_buffer_bytes(padded);
}

static int locate(const struct making *making, const struct qd_data_item *item,
                  struct qd_bytes *stored)
{
	*stored = making->occurrence->container;
	if (!item->field.item)
		return 0;
	return qd_codec_locate(item->codec, record_for(making, item), &item->field, stored,
	                       making->error);
}

static bool is_printable(struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	for (size_t i = 0; i < text.length; i++)
		if (bytes[i] < ' ' || bytes[i] == DELETE_CHARACTER)
			return false;
	return qd_utf8_is_valid(text);
}

static int read_field(const struct making *making, const struct qd_data_item *item)
{
	struct qd_buffer *scratch = &making->event->scratch;
	struct qd_bytes whole = making->occurrence->container;

	if (item->field.item)
		return qd_codec_decode_field(item->codec, record_for(making, item), &item->field,
		                             QD_STYLE_TEXT, scratch, making->error);
	while (whole.length > 0 && ((const char *)whole.data)[whole.length - 1] == ' ')
		whole.length--;
	qd_buffer_add(scratch, whole.data, whole.length);
	return 0;
}

static int container_datum(const struct making *making, const struct qd_data_item *item,
                           struct qd_datum *datum)
{
	struct qd_buffer *scratch = &making->event->scratch;
	int rc = item->showing == QD_SHOW_HEX ? 0 : read_field(making, item);
	struct qd_bytes stored;

	*datum = (struct qd_datum){ QD_DATUM_TEXT, qd_buffer_bytes(scratch) };
	if (item->showing == QD_SHOW_BY_TYPE) {
		if (item->field.item->type >= QD_ITEM_ZONED)
			datum->kind = scratch->length > 0 ? QD_DATUM_NUMBER : QD_DATUM_NULL;
		return rc;
	}
	if (item->showing == QD_SHOW_TEXT_OR_HEX && rc == 0 && is_printable(datum->bytes))
		return 0;
	rc = locate(making, item, &stored);
	if (rc != 0)
		return rc;
	qd_buffer_clear(scratch);
	qd_buffer_add_text(scratch, "0x");
	qd_hex_encode(scratch, stored);
	datum->bytes = qd_buffer_bytes(scratch);
	return 0;
}

static int find_datum(const struct making *making, const struct qd_data_item *item,
                      struct qd_datum *datum)
{
	struct qd_event *event = making->event;
	int rc = 0;

	qd_buffer_clear(&event->scratch);
	if (item->source == QD_SOURCE_CONTAINER)
		rc = container_datum(making, item, datum);
	else if (qd_source_is_row(item->source))
		*datum = column_datum(row_of(making->occurrence, item->source), item->column);
	else
		*datum = fact_datum(making, item->source);
	return event->scratch.failed || event->padded.failed ? qd_fail_memory(making->error) : rc;
}

/* ---- Filters ---- */

/* By their digits if both are numbers, so that money never passes through a double. */
static int compare(struct qd_datum datum, const char *operand)
{
	size_t length = strlen(operand);
	size_t shared = QD_MIN(datum.bytes.length, length);
	int order = shared > 0 ? memcmp(datum.bytes.data, operand, shared) : 0;
	char digits[NUMBER_TEXT_BYTES] = "";
	struct qd_decimal numbers[2];

	if (datum.kind == QD_DATUM_NUMBER && datum.bytes.length < sizeof(digits))
		memcpy(digits, datum.bytes.data, datum.bytes.length);
	if (qd_decimal_parse(digits, &numbers[0]) && qd_decimal_parse(operand, &numbers[1]))
		return qd_decimal_compare(&numbers[0], &numbers[1]);
	return order != 0 ? order : (datum.bytes.length > length) - (datum.bytes.length < length);
}

static bool holds(const struct qd_data_item *filter, struct qd_datum datum)
{
	struct qd_bytes operand = qd_bytes_of(filter->operand);
	int order;

	if (datum.kind == QD_DATUM_NULL)
		return filter->comparison == QD_COMPARE_NE;
	if (filter->comparison == QD_COMPARE_STARTS_WITH) {
		datum.bytes.length = QD_MIN(datum.bytes.length, operand.length);
		return qd_bytes_equal(datum.bytes, operand);
	}
	order = compare(datum, filter->operand);
	switch (filter->comparison) {
	case QD_COMPARE_EQ:
		return order == 0;
	case QD_COMPARE_NE:
		return order != 0;
	case QD_COMPARE_LT:
		return order < 0;
	case QD_COMPARE_LE:
		return order <= 0;
	case QD_COMPARE_GT:
		return order > 0;
	default:
		return order >= 0;
	}
}

/* In order, so that one on the kind of record spares the next a field that it lacks. */
static int apply_filters(const struct making *making, const struct qd_capture *capture,
                         bool *passes)
{
	const struct qd_data_item *filters = QD_ITEMS(&capture->filters, struct qd_data_item);

	*passes = true;
	for (size_t i = 0; *passes && i < QD_ITEM_COUNT(&capture->filters, *filters); i++) {
		struct qd_datum datum;
		int rc = find_datum(making, &filters[i], &datum);

		if (rc != 0) { /* E1 */
			qd_error_prefix(making->error, "filter %zu: ", i + 1);
			return rc;
		}
		*passes = holds(&filters[i], datum);
	}
	return 0;
}

/* ---- Formatting ---- */

static void open_member(struct making *making, const char *name)
{
	if (making->format == QD_EVENT_JSON)
		qd_json_add_key(&making->json, qd_bytes_of(name));
	else if (making->format == QD_EVENT_XML)
		qd_buffer_printf(making->json.out, "<%s>", name);
}

static void close_member(struct making *making, const char *name)
{
	making->json.needs_comma = true;
	if (making->format == QD_EVENT_XML)
		qd_buffer_printf(making->json.out, "</%s>", name);
}

static void add_datum(struct making *making, struct qd_datum datum)
{
	struct qd_json_writer *json = &making->json;

	if (making->format == QD_EVENT_XML && datum.kind == QD_DATUM_BYTES)
		qd_base64_encode(json->out, datum.bytes);
	else if (making->format == QD_EVENT_XML)
		qd_xml_add_text(json->out, datum.bytes, datum.bytes);
	else if (datum.kind == QD_DATUM_NULL)
		qd_json_add_null(json, NULL);
	else if (datum.kind == QD_DATUM_NUMBER)
		qd_json_add_raw(json, NULL, datum.bytes);
	else if (datum.kind == QD_DATUM_TEXT)
		qd_json_add_string(json, NULL, datum.bytes);
	else
		qd_json_add_base64(json, NULL, datum.bytes);
}

/* A column's name may be no name in XML, so there it is text. */
static void add_column(struct making *making, const char *name, struct qd_datum value)
{
	if (making->format == QD_EVENT_JSON) {
		open_member(making, name);
		add_datum(making, value);
		return;
	}
	qd_buffer_add_text(making->json.out, "<column><name>");
	add_datum(making, text_datum(qd_bytes_of(name)));
	qd_buffer_add_text(making->json.out, "</name>");
	if (value.kind != QD_DATUM_NULL) {
		open_member(making, "value");
		add_datum(making, value);
		close_member(making, "value");
	}
	qd_buffer_add_text(making->json.out, "</column>");
}

static void add_row(struct making *making, const struct qd_row *row)
{
	if (!row->values) {
		add_datum(making, (struct qd_datum){ 0 });
		return;
	}
	if (making->format == QD_EVENT_JSON)
		qd_json_begin_object(&making->json, NULL);
	for (size_t i = 0; i < row->count; i++)
		add_column(making, row->names[i], row->values[i]);
	if (making->format == QD_EVENT_JSON)
		qd_json_end_object(&making->json);
}

static int add_by_type(const struct making *making, const struct qd_data_item *item)
{
	enum qd_style style = making->format == QD_EVENT_JSON ? QD_STYLE_JSON : QD_STYLE_XML;
	struct qd_bytes record = record_for(making, item);

	if (!item->field.item)
		return qd_codec_decode(item->codec, record, style, making->json.out, making->error);
	return qd_codec_decode_field(item->codec, record, &item->field, style, making->json.out,
	                             making->error);
}

static int add_item(struct making *making, const struct qd_data_item *item)
{
	struct qd_datum datum = { 0 };
	int rc = 0;

	if (making->format == QD_EVENT_BINARY) {
		rc = locate(making, item, &datum.bytes);
		if (rc == 0 && datum.bytes.data)
			qd_buffer_add(making->json.out, datum.bytes.data, datum.bytes.length);
	} else if (item->source == QD_SOURCE_CONTAINER && item->showing == QD_SHOW_BY_TYPE) {
		rc = add_by_type(making, item);
	} else if (qd_source_is_row(item->source) && !item->column) {
		add_row(making, row_of(making->occurrence, item->source));
	} else {
		rc = find_datum(making, item, &datum);
		if (rc == 0)
			add_datum(making, datum);
	}
	return rc;
}

static int add_items(struct making *making, const char *name, const struct qd_capture *capture)
{
	const struct qd_data_item *items = QD_ITEMS(&capture->items, struct qd_data_item);

	if (capture->is_bare)
		return add_item(making, items);
	if (making->format == QD_EVENT_JSON)
		qd_json_begin_object(&making->json, NULL);
	else
		open_member(making, name);
	for (size_t i = 0; i < QD_ITEM_COUNT(&capture->items, *items); i++) {
		int rc;

		open_member(making, items[i].name);
		rc = add_item(making, &items[i]);
		if (rc != 0) {
			qd_error_prefix(making->error, "data item %s: ", items[i].name);
			return rc;
		}
		close_member(making, items[i].name);
	}
	if (making->format == QD_EVENT_JSON)
		qd_json_end_object(&making->json);
	close_member(making, name);
	return 0;
}

/* ---- Events ---- */

bool qd_capture_covers(const struct qd_capture *capture, const struct qd_occurrence *occurrence)
{
	return qd_capture_matches(capture->component, occurrence->component) &&
	       qd_occurrence_is_in(occurrence, capture->context);
}

int qd_event_make(struct qd_event *event, const struct qd_binding *binding,
                  const struct qd_occurrence *occurrence, struct qd_error *error)
{
	const struct qd_capture *captures = QD_ITEMS(&binding->captures, struct qd_capture);
	struct making making = {
		event, occurrence, binding->format, { &event->body, false }, error
	};
	int rc = 0;

	event->capture = NULL;
	qd_buffer_clear(&event->body);
	for (size_t i = 0; !event->capture && i < QD_ITEM_COUNT(&binding->captures, *captures);
	     i++) {
		bool applies = (captures[i].points & QD_POINT_BIT(occurrence->point)) &&
		               qd_capture_covers(&captures[i], occurrence);

		if (applies)
			rc = apply_filters(&making, &captures[i], &applies);
		if (applies)
			event->capture = &captures[i];
	}
	if (!event->capture)
		return 0;
	if (rc == 0 && occurrence->is_cut && event->capture->extent >= QD_CONTAINER_MAX) /* E1 */
		rc = qd_fail(error, QD_RC_BAD_DATA, "the record has more than %zu MiB",
		             QD_CONTAINER_MAX / QD_MIB);
	if (rc == 0)
		rc = add_items(&making, binding->name, event->capture);
	if (rc != 0) {
		qd_buffer_clear(&event->body);
		qd_buffer_add(&event->body, occurrence->container.data,
		              occurrence->container.length);
	}
	return event->body.failed ? qd_fail_memory(error) : rc;
}

void qd_event_free(struct qd_event *event)
{
	qd_buffer_free(&event->body);
	qd_buffer_free(&event->scratch);
	qd_buffer_free(&event->padded);
}
