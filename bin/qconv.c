/* qconv.c - convert COBOL records to JSON, CSV or XML, and JSON to records. */
#include "cli/copybook_options.h"
#include "cli/input.h"
#include "cli/outlet.h"
#include "format/escape.h"
#include "format/jsonl_reader.h"
#include "format/render.h"

#include <inttypes.h>
#include <strings.h>
#include <unistd.h>

#define BATCH_MAX ((size_t)1024)
#define WRITE_BYTES (256 * QD_KIB) /* stays in the processor's cache */
#define NAMED_MAX 20

enum {
	KEY_AS = QD_OPTION_LONG_ONLY,
	KEY_LAYOUT,
	KEY_CCSID,
	KEY_SKIP_BAD,
};

static struct {
	struct qd_copybook_file file;
	enum qd_style style;
	bool makes_records;
	bool lists_layout;
	bool skips_bad;
	int32_t ccsid;
	struct qd_framing framing; /* of the records; a length of 0 is left to the copybook */
} request = { .framing.kind = QD_FRAMING_FIXED };

struct conversion {
	struct qd_copybook *copybook;
	struct qd_codec *codec;
	bool measures; /* records follow one another, each as long as its tables make it */
	bool is_ebcdic;
	bool for_terminal;
	struct qd_renderer renderer; /* frames the records that are made */
	struct qd_buffer record;
	struct qd_buffer pending;
	uint64_t converted;
	uint64_t skipped;
};

static const struct qd_option options[] = {
	QD_CLI_COPYBOOK_OPTIONS("the COBOL copybook that describes the records"),
	{ KEY_AS, "as", "FORM", "what to write: json (default), csv, xml, or from JSON record" },
	{ KEY_LAYOUT, "layout", NULL, "print each item's offset, length and type, and stop" },
	{ 'f', "format", "FORMAT",
	  "of records: fixed (default), fixed:N, rdw, varseq, lines or raw" },
	{ KEY_CCSID, "ccsid", "CCSID", "the code page of the records, such as 37 for EBCDIC" },
	{ KEY_SKIP_BAD, "skip-bad", NULL, "name and leave out what cannot be converted; exit 1" },
	{ 0 },
};

static struct qd_framing parse_framing(const char *text)
{
	struct qd_framing framing = { .kind = QD_FRAMING_FIXED };

	if (strcasecmp(text, "fixed") != 0)
		framing = qd_cli_framing(text);
	if (framing.kind == QD_FRAMING_NUL || framing.kind > QD_FRAMING_RAW)
		qd_cli_usage(
			"records are fixed, fixed:N, rdw, varseq, lines or raw; --as chooses the other side");
	return framing;
}

static void handle_option(void *context, int key, const char *value)
{
	(void)context;
	switch (key) {
	case KEY_AS:
		request.makes_records = strcasecmp(value, "record") == 0;
		if (!request.makes_records && !qd_cli_style(value, &request.style))
			qd_cli_usage("'%s' is not json, csv, xml or record", value);
		break;
	case KEY_LAYOUT:
		request.lists_layout = true;
		break;
	case 'f':
		request.framing = parse_framing(value);
		break;
	case KEY_CCSID:
		request.ccsid = qd_cli_ccsid(value);
		break;
	case KEY_SKIP_BAD:
		request.skips_bad = true;
		break;
	default:
		qd_cli_handle_copybook(&request.file, key, value);
	}
}

static const struct qd_option_group groups[] = {
	{ "Converting", options, handle_option, NULL },
	{ 0 },
};

static const struct qd_tool tool = {
	.name = "qconv",
	.synopsis = "--copybook FILE [FILE...]\n--copybook FILE --as record [FILE...]\n"
		    "--copybook FILE --layout",
	.summary =
		"Turn COBOL records into lines of JSON, CSV or XML, or lines of JSON into records.",
	.groups = groups,
};

/* ---- Output ---- */

static int flush(struct conversion *conversion, struct qd_error *error)
{
	struct qd_buffer *pending = &conversion->pending;
	struct qd_buffer escaped = { 0 };
	int rc;

	if (pending->length == 0 && !pending->failed)
		return 0;
	if (conversion->for_terminal && !pending->failed) {
		qd_cli_progress_clear();
		qd_escape_lines(&escaped, qd_buffer_bytes(pending));
		pending = &escaped;
	}
	rc = qd_cli_print(pending, error);
	qd_buffer_free(&escaped);
	qd_buffer_clear(&conversion->pending);
	return rc;
}

/* Whoever reads the output need not wait for input that has yet to be written. */
static int flush_on_pause(void *conversion, bool will_wait, struct qd_error *error)
{
	return will_wait ? flush(conversion, error) : 0;
}

static void add_heading(struct conversion *conversion)
{
	if (request.style == QD_STYLE_XML) {
		qd_buffer_add_text(&conversion->pending,
		                   "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<records>\n");
	} else if (request.style == QD_STYLE_CSV) {
		qd_copybook_csv_heading(conversion->copybook, &conversion->pending);
		qd_buffer_add_byte(&conversion->pending, '\n');
	}
}

/* ---- One record ---- */

static bool is_one_line(const struct conversion *conversion)
{
	const struct qd_buffer *record = &conversion->record;

	for (size_t i = 0; i < record->length; i++) {
		uint8_t byte = record->data[i];

		if (byte == '\n' || (byte == '\r' && i + 1 == record->length) ||
		    (conversion->is_ebcdic &&
		     (byte == QD_EBCDIC_NEW_LINE || byte == QD_EBCDIC_LINE_FEED)))
			return false;
	}
	return true;
}

static int make_record(struct conversion *conversion, struct qd_bytes line, struct qd_error *error)
{
	const struct qd_framing *framing = &conversion->renderer.framing;
	const struct qd_descriptor descriptor = { .ccsid = request.ccsid };
	struct qd_message message = { .descriptor = &descriptor };
	int rc;

	qd_buffer_clear(&conversion->record);
	rc = qd_codec_encode(conversion->codec, line, &conversion->record, error);
	if (rc == QD_RC_BAD_DATA && !memchr(line.data, '}', line.length))
		qd_error_append(error, "; each line must be a whole object, as jq -c writes them");
	if (rc != 0)
		return rc;
	if (framing->kind == QD_FRAMING_LINES && !is_one_line(conversion))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "a byte of the record would end a line; use -f rdw or -f fixed");
	qd_codec_pad(conversion->codec, &conversion->record, 0, framing->record_bytes);
	if (conversion->record.failed)
		return qd_fail_memory(error);
	message.body = qd_buffer_bytes(&conversion->record);
	return qd_render(&conversion->renderer, &message, &conversion->pending, error);
}

static int make_line(struct conversion *conversion, struct qd_bytes record, struct qd_error *error)
{
	int rc = qd_codec_decode(conversion->codec, record, request.style, &conversion->pending,
	                         error);

	if (rc == 0)
		qd_buffer_add_byte(&conversion->pending, '\n');
	return rc;
}

static int convert_one(struct conversion *conversion, const struct qd_input *input, uint64_t number,
                       struct qd_bytes record, struct qd_error *error)
{
	int rc;

	if (request.makes_records && qd_jsonl_is_blank(record))
		return 0;
	rc = request.makes_records ? make_record(conversion, record, error)
	                           : make_line(conversion, record, error);
	if (rc == 0) {
		conversion->converted++;
		return conversion->pending.length >= WRITE_BYTES ? flush(conversion, error) : 0;
	}
	if (rc == QD_RC_BAD_DATA)
		qd_input_locate(input, number, error);
	if (rc != QD_RC_BAD_DATA || !request.skips_bad)
		return rc;
	if (++conversion->skipped <= NAMED_MAX)
		qd_cli_note("%s", error->text);
	return 0;
}

/* ---- Files ---- */

static int measure(void *codec, struct qd_bytes bytes, size_t *length, struct qd_error *error)
{
	return qd_codec_measure(codec, bytes, length, error);
}

static void advise_on_length(const struct conversion *conversion, struct qd_error *error)
{
	qd_codec_advise(conversion->codec, error);
	qd_error_append(error, "; if the records are not of fixed length, give -f lines%s",
	                qd_copybook_varies(conversion->copybook)
	                        ? ", -f rdw or --dialect actual-size"
	                        : " or -f rdw");
}

static int convert_file(struct conversion *conversion, const char *path, struct qd_error *error)
{
	struct qd_input input = {
		.splitter.framing.kind = QD_FRAMING_JSONL,
		.before_read = flush_on_pause,
		.context = conversion,
	};
	struct qd_bytes records[BATCH_MAX];
	uint64_t number = 0;
	int rc;

	if (!request.makes_records) {
		input.splitter.framing = request.framing;
		input.splitter.source.ccsid = request.ccsid;
		input.splitter.measure = conversion->measures ? measure : NULL;
		input.splitter.measure_context = conversion->codec;
	}
	rc = qd_input_open_file(&input, path, error);
	for (size_t count = 1; rc == 0 && count > 0;) {
		rc = qd_input_next(&input, records, BATCH_MAX, &count, error);
		for (size_t i = 0; rc == 0 && i < count; i++)
			rc = convert_one(conversion, &input, ++number, records[i], error);
		qd_cli_progress(conversion->converted, 0, "converted");
	}
	if (input.splitter.is_refused && input.splitter.framing.kind == QD_FRAMING_FIXED &&
	    !conversion->measures)
		advise_on_length(conversion, error);
	else if (rc == QD_RC_BAD_DATA && request.framing.kind == QD_FRAMING_RDW &&
	         !request.makes_records && conversion->converted == 0 && !conversion->is_ebcdic)
		qd_error_append(error, "; a file that GnuCOBOL wrote needs -f varseq");
	qd_input_close(&input);
	return rc;
}

static int prepare(struct conversion *conversion, struct qd_error *error)
{
	struct qd_framing *framing = &request.framing;
	bool is_fixed = framing->kind == QD_FRAMING_FIXED;
	unsigned flags = (is_fixed ? QD_CODEC_FIXED : 0) |
	                 (framing->kind == QD_FRAMING_LINES ? QD_CODEC_LINES : 0);

	if (is_fixed && framing->record_bytes == 0) {
		conversion->measures =
			qd_copybook_dialect(conversion->copybook) & QD_DIALECT_ACTUAL_SIZE;
		framing->record_bytes = qd_copybook_root(conversion->copybook)->length;
	}
	conversion->renderer.framing =
		conversion->measures ? (struct qd_framing){ .kind = QD_FRAMING_RAW } : *framing;
	conversion->renderer.to_ccsid = request.ccsid;
	conversion->is_ebcdic = qd_ccsid_family(request.ccsid) == QD_CCSID_EBCDIC;
	conversion->for_terminal = isatty(STDOUT_FILENO);
	if (request.makes_records)
		request.style = QD_STYLE_JSON;
	return qd_codec_open(conversion->copybook, request.ccsid, flags, &conversion->codec, error);
}

/* What was converted before a fault is still written, but an XML document is left unclosed. */
static int convert_all(struct conversion *conversion, const struct qd_arguments *arguments,
                       struct qd_error *error)
{
	struct qd_error later;
	int rc = prepare(conversion, error);

	for (size_t i = 0; rc == 0 && i < arguments->operand_count; i++)
		rc = qd_input_check_file(arguments->operands[i], error);
	if (rc != 0)
		return rc;
	add_heading(conversion);
	for (size_t i = 0; rc == 0 && i < QD_MAX(arguments->operand_count, 1); i++)
		rc = convert_file(conversion,
		                  arguments->operand_count > 0 ? arguments->operands[i] : "-",
		                  error);
	if (rc == 0 && request.style == QD_STYLE_XML)
		qd_buffer_add_text(&conversion->pending, "</records>\n");
	if (flush(conversion, &later) != 0) {
		*error = later;
		return error->reason;
	}
	if (conversion->skipped > 0 || arguments->verbose)
		qd_cli_note("%" PRIu64 " record%s converted, %" PRIu64 " left out",
		            conversion->converted, qd_plural(conversion->converted),
		            conversion->skipped);
	return rc;
}

int main(int argc, char *argv[])
{
	struct conversion conversion = { 0 };
	struct qd_arguments arguments;
	struct qd_error error;
	int rc;

	qd_cli_parse(&tool, argc, argv, &arguments);
	if (request.lists_layout && !request.file.path && arguments.operand_count == 1)
		request.file.path = arguments.operands[--arguments.operand_count];
	if (!request.file.path)
		qd_cli_usage("name the records' layout with --copybook");
	if (request.lists_layout && arguments.operand_count > 0)
		qd_cli_usage("--layout reads one copybook, and no records");
	rc = qd_cli_load_copybook(&request.file, &conversion.copybook, &error);
	if (rc == 0 && request.lists_layout) {
		qd_copybook_list(conversion.copybook, &conversion.pending);
		rc = flush(&conversion, &error);
	} else if (rc == 0) {
		rc = convert_all(&conversion, &arguments, &error);
	}
	qd_codec_close(conversion.codec);
	qd_copybook_free(conversion.copybook);
	qd_renderer_free(&conversion.renderer);
	qd_buffer_free(&conversion.record);
	qd_buffer_free(&conversion.pending);
	if (rc != 0)
		return qd_cli_finish(qd_cli_report(&error));
	return qd_cli_finish(conversion.skipped > 0 ? QD_EXIT_WARNING : QD_EXIT_OK);
}
