/*
 * splitter.c - find where records end.
 *
 * Each cut_ function looks at the source's unused bytes.  If they start with a whole record it sets
 * cut->consumed; if they cannot, it fails; otherwise more must be read.
 */
#include "format/splitter.h"

#include "format/text.h"
#include "format/unload.h"

struct cut {
	struct qd_bytes record;
	size_t consumed; /* with its prefix or its end */
};

static bool is_lines(const struct qd_splitter *splitter)
{
	return splitter->framing.kind == QD_FRAMING_LINES ||
	       qd_framing_has_descriptors(splitter->framing.kind);
}

int qd_splitter_open(struct qd_splitter *splitter, struct qd_error *error)
{
	struct qd_source *source = &splitter->source;
	int rc;

	source->may_be_gzip = splitter->framing.kind != QD_FRAMING_RAW && !splitter->is_never_gzip;
	source->is_text = is_lines(splitter) && !splitter->exact;
	rc = qd_source_open(source, error);
	splitter->is_ebcdic = source->is_text && qd_ccsid_family(source->ccsid) == QD_CCSID_EBCDIC;
	return rc;
}

void qd_splitter_close(struct qd_splitter *splitter)
{
	qd_source_close(&splitter->source);
}

static const uint8_t *find_end(const struct qd_splitter *splitter, const uint8_t *at, size_t length)
{
	if (!splitter->is_ebcdic)
		return memchr(at, is_lines(splitter) ? '\n' : '\0', length);
	for (; length > 0; at++, length--)
		if (*at == QD_EBCDIC_NEW_LINE || *at == QD_EBCDIC_LINE_FEED || *at == '\n')
			return at;
	return NULL;
}

static int refuse_past(size_t limit, size_t length, struct qd_error *error)
{
	if (length <= limit)
		return 0;
	return qd_fail(error, QD_RC_MSG_TOO_BIG_FOR_Q_MGR, "it is longer than the limit of %zu MiB",
	               limit / QD_MIB);
}

/* A whole input with no LF would otherwise be one message, or in an unload file one comment. */
static int check_sole_line(const struct qd_splitter *splitter, struct qd_bytes line,
                           struct qd_error *error)
{
	const char *foreign_end = qd_text_foreign_end(line);
	bool is_plain = splitter->framing.kind == QD_FRAMING_LINES;

	if (foreign_end)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "lines must end with LF or CRLF, not %s; %s%s", foreign_end,
		               strcmp(foreign_end, "CR") == 0
		                       ? "convert them with tr '\\r' '\\n'"
		                       : "give the EBCDIC file and its --ccsid",
		               is_plain ? ", or give -f raw for one message" : "");
	return is_plain ? 0 : qd_text_check_unbroken(line, error);
}

/* Refuses text that would be misread.  It looks at the first record alone. */
static int check_first(const struct qd_splitter *splitter, struct qd_bytes unused,
                       struct qd_error *error)
{
	int32_t wide_ccsid = qd_text_unmarked_utf16(unused);

	if (wide_ccsid != 0)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it is UTF-16 with no byte order mark; give --ccsid %d", wide_ccsid);
	if (!splitter->source.has_ended || memchr(unused.data, '\n', unused.length))
		return 0;
	return check_sole_line(splitter, unused, error);
}

static bool is_ascii_text(const struct qd_splitter *splitter)
{
	return splitter->source.is_text && !splitter->is_ebcdic;
}

static void drop_end_of_file_marks(struct qd_splitter *splitter)
{
	struct qd_source *source = &splitter->source;
	struct qd_buffer *window = &source->window;

	while (window->length > source->used &&
	       window->data[window->length - 1] == QD_END_OF_FILE_MARK)
		window->length--;
	splitter->searched = QD_MIN(splitter->searched, window->length - source->used);
}

static int cut_delimited(struct qd_splitter *splitter, struct qd_bytes unused, struct cut *cut,
                         struct qd_error *error)
{
	const uint8_t *start = unused.data;
	const uint8_t *end =
		find_end(splitter, start + splitter->searched, unused.length - splitter->searched);
	bool is_json = splitter->framing.kind == QD_FRAMING_JSONL;
	size_t length = end ? (size_t)(end - start) : unused.length;

	if (end || splitter->source.has_ended)
		cut->consumed = end ? length + 1 : length;
	splitter->searched = cut->consumed > 0 ? 0 : length;
	if (splitter->source.is_text && length > 0 && start[length - 1] == '\r')
		length--;
	cut->record = (struct qd_bytes){ start, length };
	return refuse_past(is_json ? QD_JSON_LINE_MAX : (size_t)QD_BODY_MAX, length, error);
}

/* An entry of an unload file lasts until a line of descriptor follows one of data. */
static int cut_entry(struct qd_splitter *splitter, struct qd_bytes unused, struct cut *cut,
                     struct qd_error *error)
{
	const uint8_t *start = unused.data;
	size_t length = splitter->searched;

	while (length < unused.length) {
		bool starts_line = length == 0 || start[length - 1] == '\n';
		enum qd_unload_line kind =
			starts_line ? qd_unload_line_kind(start[length]) : QD_UNLOAD_OTHER;
		const uint8_t *end;

		if (kind == QD_UNLOAD_DESCRIPTOR && splitter->has_data)
			break;
		splitter->has_data |= kind == QD_UNLOAD_DATA;
		end = memchr(start + length, '\n', unused.length - length);
		length = end ? (size_t)(end - start) + 1 : unused.length;
	}
	splitter->searched = length;
	if (length <= QD_JSON_LINE_MAX && (length < unused.length || splitter->source.has_ended)) {
		*cut = (struct cut){ { start, length }, length };
		splitter->searched = 0;
		splitter->has_data = false;
	}
	return refuse_past(QD_JSON_LINE_MAX, length, error);
}

uint64_t qd_splitter_places(enum qd_framing_kind kind, const struct qd_bytes *records, size_t count)
{
	uint64_t lines = 0;

	if (kind != QD_FRAMING_UNLOAD)
		return count;
	for (const struct qd_bytes *record = records; record < records + count; record++)
		for (size_t i = 0; i < record->length; i++)
			lines += ((const char *)record->data)[i] == '\n';
	return lines;
}

static int cut_counted(const struct qd_splitter *splitter, struct qd_bytes unused, size_t prefix,
                       size_t total, struct cut *cut, struct qd_error *error)
{
	if (unused.length >= total)
		*cut = (struct cut){ { (const uint8_t *)unused.data + prefix, total - prefix },
			             total };
	else if (splitter->source.has_ended)
		return qd_fail(error, QD_RC_BAD_DATA, "the input ends after %zu of its %zu bytes",
		               unused.length, total);
	return 0;
}

static int cut_fixed(const struct qd_splitter *splitter, struct qd_bytes unused, struct cut *cut,
                     struct qd_error *error)
{
	size_t total = splitter->framing.record_bytes;
	int rc = splitter->measure
	                 ? splitter->measure(splitter->measure_context, unused, &total, error)
	                 : 0;

	return rc != 0 ? rc : cut_counted(splitter, unused, 0, total, cut, error);
}

static int cut_rdw(const struct qd_splitter *splitter, struct qd_bytes unused, struct cut *cut,
                   struct qd_error *error)
{
	size_t counted = qd_framing_counted_bytes(splitter->framing.kind);
	const uint8_t *word = unused.data;
	size_t total;

	if (unused.length < QD_RDW_BYTES && splitter->source.has_ended)
		return qd_fail(error, QD_RC_BAD_DATA, "the input ends within its RDW");
	if (unused.length < QD_RDW_BYTES)
		return 0;
	total = ((size_t)word[0] << 8 | word[1]) + QD_RDW_BYTES - counted;
	if (total < QD_RDW_BYTES || word[2] != 0 || word[3] != 0)
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"%02x %02x %02x %02x is not an RDW, which is a big-endian length that "
			"%s its own 4 bytes, then two zeros",
			word[0], word[1], word[2], word[3], counted > 0 ? "counts" : "leaves out");
	return cut_counted(splitter, unused, QD_RDW_BYTES, total, cut, error);
}

static int cut_record(struct qd_splitter *splitter, struct qd_bytes unused, struct cut *cut,
                      struct qd_error *error)
{
	switch (splitter->framing.kind) {
	case QD_FRAMING_FIXED:
		return cut_fixed(splitter, unused, cut, error);
	case QD_FRAMING_UNLOAD:
		return cut_entry(splitter, unused, cut, error);
	case QD_FRAMING_RDW:
	case QD_FRAMING_VARSEQ:
		return cut_rdw(splitter, unused, cut, error);
	default:
		return cut_delimited(splitter, unused, cut, error);
	}
}

/* Yields the whole records that are in hand. */
static int cut_all(struct qd_splitter *splitter, struct qd_bytes *records, size_t capacity,
                   size_t *count, struct qd_error *error)
{
	struct qd_source *source = &splitter->source;

	if (is_ascii_text(splitter) && source->has_ended)
		drop_end_of_file_marks(splitter);
	if (is_ascii_text(splitter) && splitter->count == 0 &&
	    source->used < source->window.length &&
	    check_first(splitter, qd_source_unused(source), error) != 0)
		return error->reason;
	while (*count < capacity && source->used < source->window.length) {
		struct cut cut = { 0 };
		int rc = cut_record(splitter, qd_source_unused(source), &cut, error);

		/* A fault stays where it is, and is found again by the next call. */
		if (rc != 0 || cut.consumed == 0)
			return *count > 0 ? 0 : rc;
		records[(*count)++] = cut.record;
		source->used += cut.consumed;
	}
	return 0;
}

/* The one record of raw, which may be empty. */
static int cut_whole(struct qd_splitter *splitter, struct qd_bytes *record, size_t *count,
                     struct qd_error *error)
{
	int rc = refuse_past((size_t)QD_BODY_MAX, splitter->source.window.length, error);

	*record = qd_source_unused(&splitter->source);
	*count = rc == 0 && splitter->source.has_ended && splitter->count == 0;
	return rc;
}

int qd_splitter_next(struct qd_splitter *splitter, struct qd_bytes *records, size_t capacity,
                     size_t *count, struct qd_error *error)
{
	*count = 0;
	for (;;) {
		int rc = splitter->framing.kind == QD_FRAMING_RAW
		                 ? cut_whole(splitter, records, count, error)
		                 : cut_all(splitter, records, capacity, count, error);

		splitter->count += qd_splitter_places(splitter->framing.kind, records, *count);
		splitter->is_refused = rc != 0;
		if (rc != 0 || *count > 0 || splitter->source.has_ended)
			return rc;
		rc = qd_source_fill(&splitter->source, error);
		if (rc != 0)
			return rc;
	}
}
