/* items.c - read a capture's copybook, data items and filters. */
#include "capture/reader.h"

#ifdef QD_HAVE_LIBXML2

#include "format/ccsid.h"
#include "format/text.h"
#include "schema/decimal.h"

#define PLACE_ATTRIBUTES "source container-name offset length type scale field column"
#define SIZE_DIALECTS (QD_DIALECT_IBM | QD_DIALECT_GNUCOBOL)
#define ENDING_POINTS QD_POINTS(QD_POINT_TASK_END, QD_POINT_TASK_ABEND)

static const char *const source_names[] = {
	"CONTAINER", "ROW", "OLD",    "NEW",    "POINT",    "COMPONENT", "CONTEXT",
	"TIME",      "KEY", "STATUS", "SIGNAL", "COMMAREA", NULL,
};

static const unsigned points_with_source[] = {
	[QD_SOURCE_CONTAINER] = QD_COBOL_POINTS, [QD_SOURCE_ROW] = QD_TABLE_POINTS,
	[QD_SOURCE_OLD] = QD_TABLE_POINTS,       [QD_SOURCE_NEW] = QD_TABLE_POINTS,
	[QD_SOURCE_POINT] = QD_ALL_POINTS,       [QD_SOURCE_COMPONENT] = QD_ALL_POINTS,
	[QD_SOURCE_CONTEXT] = ~QD_TASK_POINTS,   [QD_SOURCE_TIME] = QD_ALL_POINTS,
	[QD_SOURCE_KEY] = QD_FILE_POINTS,        [QD_SOURCE_STATUS] = ENDING_POINTS,
	[QD_SOURCE_SIGNAL] = ENDING_POINTS,
};

static const char *const comparison_names[] = {
	"EQ", "NE", "LT", "LE", "GT", "GE", "STARTS_WITH", NULL,
};

/* What an event holds if its capture names nothing. */
static const struct {
	const char *name;
	enum qd_data_source source;
	unsigned points;
} usual_items[] = {
	{ "point", QD_SOURCE_POINT, QD_ALL_POINTS },
	{ "time", QD_SOURCE_TIME, QD_ALL_POINTS },
	{ "program", QD_SOURCE_COMPONENT, ~QD_TABLE_POINTS },
	{ "file", QD_SOURCE_CONTEXT, QD_FILE_POINTS },
	{ "key", QD_SOURCE_KEY, QD_FILE_POINTS },
	{ "record", QD_SOURCE_CONTAINER, QD_FILE_POINTS },
	{ "caller", QD_SOURCE_CONTEXT, QD_PROGRAM_POINTS },
	{ "status", QD_SOURCE_STATUS, QD_TASK_POINTS },
	{ "signal", QD_SOURCE_SIGNAL, QD_TASK_POINTS },
	{ "table", QD_SOURCE_CONTEXT, QD_TABLE_POINTS },
	{ "old", QD_SOURCE_OLD, QD_TABLE_POINTS },
	{ "new", QD_SOURCE_NEW, QD_TABLE_POINTS },
};

struct reading {
	struct qd_binding_reader *reader;
	struct qd_capture *capture;
	unsigned dialect;
};

/* ---- The copybook ---- */

static bool find_kept(const struct qd_binding_source *source, const char *name,
                      struct qd_bytes *text)
{
	struct qd_scanner scanner = qd_scanner_of(source->copybooks.data, source->copybooks.length);

	while (scanner.left > 0) {
		bool is_it = qd_bytes_equal(qd_scan_sized(&scanner), qd_bytes_of(name));

		*text = qd_scan_sized(&scanner);
		if (is_it && !scanner.failed)
			return true;
	}
	return false;
}

static int keep_copybook(struct qd_binding_source *source, const char *name, struct qd_error *error)
{
	size_t folder = (size_t)(qd_capture_base_name(source->path) - source->path);
	struct qd_buffer path = { 0 };
	struct qd_buffer text = { 0 };
	int rc;

	qd_buffer_add(&path, source->path, name[0] == '/' ? 0 : folder);
	qd_buffer_add_text(&path, name);
	rc = qd_text_load(qd_buffer_text(&path), QD_COPYBOOK_BYTES_MAX, &text, error);
	qd_buffer_add_sized(&source->copybooks, qd_bytes_of(name));
	qd_buffer_add_sized(&source->copybooks, qd_buffer_bytes(&text));
	qd_buffer_free(&path);
	qd_buffer_free(&text);
	return rc == 0 && source->copybooks.failed ? qd_fail_memory(error) : rc;
}

static int open_copybook(const struct reading *reading, const char *name, const char *record,
                         struct qd_error *error)
{
	const struct qd_copybook_options options = { record, reading->dialect };
	struct qd_binding_source *source = reading->reader->source;
	struct qd_capture *capture = reading->capture;
	struct qd_bytes text;
	int rc = 0;

	if (source->path && !find_kept(source, name, &text))
		rc = keep_copybook(source, name, error);
	if (rc != 0)
		return rc;
	if (!find_kept(source, name, &text))
		return qd_fail(error, QD_RC_NO_SUCH_FILE, "there is no copybook %.200s", name);
	rc = qd_copybook_parse(name, text, &options, &capture->copybook, error);
	return rc != 0 ? rc
	               : qd_codec_open(capture->copybook, reading->capture->ccsid, QD_CODEC_FIXED,
	                               &capture->codec, error);
}

static void read_storage(struct reading *reading, const xmlNode *data)
{
	struct qd_binding_reader *reader = reading->reader;
	const char *copybook = qd_element_attribute(data, "copybook");
	const char *record = qd_element_attribute(data, "record");
	const char *dialect = qd_element_attribute(data, "dialect");
	struct qd_error cause;

	qd_element_check(
		reader, data,
		reading->capture->points & QD_COBOL_POINTS ? "copybook record dialect ccsid" : "",
		"data-item");
	reading->capture->ccsid = (int32_t)qd_element_number(reader, data, "ccsid", QD_CCSID_MAX);
	if (dialect)
		qd_element_blame(reader, data, qd_dialect_parse(dialect, &reading->dialect, &cause),
		                 &cause);
	if (!(reading->dialect & SIZE_DIALECTS))
		reading->dialect |= QD_DIALECT_GNUCOBOL;
	if (record && !copybook)
		qd_element_refuse(reader, data, "record names a level 01, so it needs a copybook");
	if (copybook && reader->rc == 0)
		qd_element_blame(reader, data, open_copybook(reading, copybook, record, &cause),
		                 &cause);
}

/* ---- Where a value is ---- */

static void refuse_attributes(const struct reading *reading, const xmlNode *element,
                              const char *const names[], const char *other)
{
	for (; *names; names++)
		if (qd_element_attribute(element, *names))
			qd_element_refuse(reading->reader, element, "%s does not go with %s",
			                  *names, other);
}

static void take_whole(const struct reading *reading, struct qd_data_item *item)
{
	struct qd_capture *capture = reading->capture;

	item->codec = capture->codec;
	item->showing = capture->codec ? QD_SHOW_BY_TYPE : QD_SHOW_TEXT_OR_HEX;
	item->whole = capture->copybook ? qd_copybook_root(capture->copybook) : NULL;
	capture->extent =
		QD_MAX(capture->extent, item->whole ? item->whole->length : QD_CONTAINER_MAX);
}

static void take_field(const struct reading *reading, const xmlNode *element, const char *path,
                       struct qd_data_item *item)
{
	static const char *const others[] = { "offset", "length", "type", "scale", NULL };
	const struct qd_copybook *copybook = reading->capture->copybook;
	struct qd_error cause;

	refuse_attributes(reading, element, others, "field");
	if (path && strcmp(path, QD_WHOLE) == 0) {
		take_whole(reading, item);
	} else if (path && copybook) {
		take_whole(reading, item);
		qd_element_blame(reading->reader, element,
		                 qd_copybook_find(copybook, path, &item->field, &cause), &cause);
	} else {
		qd_element_refuse(reading->reader, element,
		                  "give an offset and a length, or a field and a copybook in "
		                  "<capture-data>");
	}
}

static void take_offset(const struct reading *reading, const xmlNode *element,
                        struct qd_data_item *item)
{
	struct qd_binding_reader *reader = reading->reader;
	struct qd_field_description description = {
		.offset = qd_element_number(reader, element, "offset", QD_CONTAINER_MAX - 1),
		.length = qd_element_number(reader, element, "length", QD_CONTAINER_MAX),
		.type = qd_element_attribute(element, "type"),
		.scale = (int)qd_element_number(reader, element, "scale", QD_COPYBOOK_DIGITS_MAX),
		.dialect = reading->dialect,
	};
	struct qd_error cause;
	int rc;

	(void)qd_element_needed(reader, element, "offset");
	if (!description.type || strcasecmp(description.type, "hex") == 0) {
		item->showing = description.type ? QD_SHOW_HEX : QD_SHOW_TEXT_OR_HEX;
		description.type = NULL;
		if (description.length == 0)
			qd_element_refuse(reader, element, "it needs a length above 0");
	}
	if (reader->rc != 0)
		return;
	rc = qd_copybook_describe(&description, &item->layout, &item->field, &cause);
	if (rc == 0)
		rc = qd_codec_open(item->layout, reading->capture->ccsid, 0, &item->codec, &cause);
	if (rc == 0)
		reading->capture->extent =
			QD_MAX(reading->capture->extent, qd_copybook_root(item->layout)->length);
	qd_element_blame(reader, element, rc, &cause);
}

static enum qd_data_source read_source(const struct reading *reading, const xmlNode *element)
{
	const char *word = qd_element_attribute(element, "source");
	unsigned points = reading->capture->points;
	unsigned source = points & QD_TABLE_POINTS ? QD_SOURCE_ROW : QD_SOURCE_CONTAINER;

	if (word)
		source = qd_element_choose(reading->reader, element, "a source", qd_bytes_of(word),
		                           source_names);
	if (source >= QD_COUNT_OF(points_with_source))
		source = QD_SOURCE_CONTAINER;
	if (!(points & points_with_source[source]))
		qd_element_refuse(reading->reader, element, "%s has no %s; name another source",
		                  qd_point_names[__builtin_ctz(points)], source_names[source]);
	return source;
}

static void read_place(const struct reading *reading, const xmlNode *element,
                       struct qd_data_item *item)
{
	static const char *const of_container[] = { "container-name", "offset", "length", "type",
		                                    "scale",          "field",  NULL };
	static const char *const of_row[] = { "column", NULL };
	const char *field = qd_element_attribute(element, "field");
	const char *column = qd_element_attribute(element, "column");
	bool is_row;

	item->source = read_source(reading, element);
	is_row = qd_source_is_row(item->source);
	if (item->source != QD_SOURCE_CONTAINER)
		refuse_attributes(reading, element, of_container, source_names[item->source]);
	if (!is_row)
		refuse_attributes(reading, element, of_row, source_names[item->source]);
	if (is_row) {
		if (!column)
			column = item->name ? item->name
			                    : qd_element_needed(reading->reader, element, "column");
		item->column = strcmp(column, QD_WHOLE) == 0 ? NULL : column;
	} else if (item->source == QD_SOURCE_CONTAINER) {
		if (!field && (qd_element_attribute(element, "offset") ||
		               qd_element_attribute(element, "length")))
			take_offset(reading, element, item);
		else
			take_field(reading, element, field ? field : item->name, item);
	}
}

/* ---- Filters and data items ---- */

static bool is_one_value(const struct qd_data_item *item)
{
	const struct qd_item *field = item->field.item;

	if (item->source == QD_SOURCE_CONTAINER)
		return field ? !field->child && !item->field.is_whole_table : !item->codec;
	return item->column || !qd_source_is_row(item->source);
}

static bool is_number(const struct qd_data_item *item)
{
	return item->source >= QD_SOURCE_KEY ||
	       (item->field.item && item->field.item->type >= QD_ITEM_ZONED);
}

static void read_filter(const struct reading *reading, const xmlNode *element)
{
	struct qd_binding_reader *reader = reading->reader;
	const char *comparison = qd_element_attribute(element, "operator");
	struct qd_data_item *filter =
		qd_element_add(reader, element, &reading->capture->filters, sizeof(*filter));
	struct qd_decimal number;

	if (!filter)
		return;
	qd_element_check(reader, element, PLACE_ATTRIBUTES " operator value", "");
	read_place(reading, element, filter);
	filter->operand = qd_element_needed(reader, element, "value");
	if (comparison)
		filter->comparison = qd_element_choose(reader, element, "an operator",
		                                       qd_bytes_of(comparison), comparison_names);
	if (reader->rc != 0)
		return;
	if (!is_one_value(filter))
		qd_element_refuse(reader, element,
		                  "a filter compares one value, not a group or a row");
	if (is_number(filter) && filter->comparison != QD_COMPARE_STARTS_WITH &&
	    !qd_decimal_parse(filter->operand, &number))
		qd_element_refuse(reader, element, "'%.64s' is not a number, as this field is",
		                  filter->operand);
}

static void read_item(const struct reading *reading, const xmlNode *element)
{
	struct qd_binding_reader *reader = reading->reader;
	struct qd_buffer *list = &reading->capture->items;
	struct qd_data_item *item = qd_element_add(reader, element, list, sizeof(*item));

	if (!item)
		return;
	qd_element_check(reader, element, "name " PLACE_ATTRIBUTES, "");
	item->name = qd_element_name(reader, element);
	for (const struct qd_data_item *other = QD_ITEMS(list, struct qd_data_item); other < item;
	     other++)
		if (strcmp(other->name, item->name) == 0)
			qd_element_refuse(reader, element, "two data items are called %s",
			                  item->name);
	read_place(reading, element, item);
	if (reader->binding->format == QD_EVENT_BINARY && item->source != QD_SOURCE_CONTAINER)
		qd_element_refuse(reader, element,
		                  "a BINARY event holds only parts of the container");
}

static void add_usual_item(const struct reading *reading, const xmlNode *element, const char *name,
                           enum qd_data_source source)
{
	struct qd_data_item *item =
		qd_element_add(reading->reader, element, &reading->capture->items, sizeof(*item));

	if (!item)
		return;
	item->name = name;
	item->source = source;
	if (source == QD_SOURCE_CONTAINER)
		take_whole(reading, item);
}

static void add_usual_items(const struct reading *reading, const xmlNode *element)
{
	struct qd_capture *capture = reading->capture;

	capture->is_bare = capture->copybook || reading->reader->binding->format == QD_EVENT_BINARY;
	if (capture->is_bare && !(capture->points & QD_COBOL_POINTS))
		qd_element_refuse(reading->reader, element,
		                  "only files and programs have a container to emit as BINARY");
	if (capture->is_bare)
		add_usual_item(reading, element, "record", QD_SOURCE_CONTAINER);
	for (size_t i = 0; !capture->is_bare && i < QD_COUNT_OF(usual_items); i++)
		if (usual_items[i].points & capture->points)
			add_usual_item(reading, element, usual_items[i].name,
			               usual_items[i].source);
}

void qd_capture_read_items(struct qd_binding_reader *reader, const xmlNode *element,
                           struct qd_capture *capture)
{
	const xmlNode *data = qd_element_only(reader, element, "capture-data", false);
	struct reading reading = { reader, capture, data ? 0 : QD_DIALECT_GNUCOBOL };

	if (data)
		read_storage(&reading, data);
	for (const xmlNode *each = NULL; (each = qd_element_next(element, "filter", each));)
		read_filter(&reading, each);
	for (const xmlNode *each = NULL; (each = qd_element_next(data, "data-item", each));)
		read_item(&reading, each);
	if (capture->items.length == 0)
		add_usual_items(&reading, element);
}

#endif
