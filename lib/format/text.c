/*
 * text.c - turn a saved file into lines that end with LF.
 *
 * T1  CR alone and NEL end lines only where they outnumber LF.  Elsewhere they are data: the byte
 *     that is NEL in Latin-1 is an ellipsis on Windows.
 * T2  A text that would pass for one long comment is refused, never taken to be empty.
 */
#include "format/text.h"

#include "base/os.h"
#include "format/escape.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define NEL 0x85
#define UTF8_NEL "\xc2\x85"
#define EBCDIC_BLANK 0x40
#define SEQUENCE_BYTES (QD_CARD_COLUMNS - QD_CARD_TEXT_COLUMNS)
#define SAMPLE_BYTES ((size_t)256)
#define UTF16_SAMPLE_BYTES 8

static size_t character_length(const uint8_t *at, size_t left)
{
	return *at < 0x80 ? 1 : QD_MAX(qd_utf8_character_length(at, left), 1);
}

/* ---- Recognising ---- */

static bool looks_like_ebcdic(struct qd_bytes text)
{
	struct qd_bytes start = { text.data, QD_MIN(text.length, SAMPLE_BYTES) };

	return start.length > 0 && memchr(start.data, EBCDIC_BLANK, start.length) &&
	       !memchr(start.data, ' ', start.length) && !memchr(start.data, '\n', start.length) &&
	       !qd_utf8_is_valid(text);
}

/* Each card ends with its padding or its sequence number. */
static bool looks_like_cards(struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	if (text.length <= QD_CARD_COLUMNS || text.length % QD_CARD_COLUMNS != 0)
		return false;
	for (size_t last = QD_CARD_COLUMNS - 1; last < text.length; last += QD_CARD_COLUMNS)
		if (bytes[last] != ' ' && !isdigit(bytes[last]))
			return false;
	return true;
}

int32_t qd_text_unmarked_utf16(struct qd_bytes start)
{
	const uint8_t *bytes = start.data;
	size_t low; /* which byte of each pair has the character */

	if (start.length < UTF16_SAMPLE_BYTES)
		return 0;
	low = bytes[0] == '\0';
	for (size_t i = 0; i < UTF16_SAMPLE_BYTES; i += 2)
		if (bytes[i + 1 - low] != '\0' || bytes[i + low] < ' ' || bytes[i + low] > '~')
			return 0;
	return low == 0 ? QD_CCSID_UTF16_LE : QD_CCSID_UTF16_BE;
}

/* Whether a whole character is NEL, or a CR that no LF follows. */
static bool is_foreign_end(const uint8_t *at, size_t length, const uint8_t *end)
{
	if (*at == '\r')
		return at + 1 == end || at[1] != '\n';
	return *at == NEL || (length == strlen(UTF8_NEL) && memcmp(at, UTF8_NEL, length) == 0);
}

const char *qd_text_foreign_end(struct qd_bytes line)
{
	const uint8_t *at = line.data;
	const uint8_t *end = at + line.length;

	if (looks_like_ebcdic(line))
		return NULL;
	for (size_t length; at < end; at += length) {
		length = character_length(at, (size_t)(end - at));
		if (at + length < end && is_foreign_end(at, length, end))
			return *at == '\r' ? "CR" : "NEL";
	}
	return NULL;
}

/* T2 */
int qd_text_check_unbroken(struct qd_bytes whole, struct qd_error *error)
{
	if (looks_like_ebcdic(whole))
		return qd_fail(error, QD_RC_BAD_DATA,
		               "it is in EBCDIC; convert it, as with: iconv -f IBM1047 -t UTF-8");
	if (looks_like_cards(whole) && !qd_text_foreign_end(whole))
		return qd_fail(
			error, QD_RC_BAD_DATA,
			"it is 80-column cards with no line ends; add them with: fold -bw 80");
	return 0;
}

static int check_for_nul(struct qd_bytes piece, struct qd_error *error)
{
	if (piece.length == 0 || !memchr(piece.data, '\0', piece.length))
		return 0;
	return qd_fail(error, QD_RC_BAD_DATA, "%s; save it as UTF-8",
	               qd_text_unmarked_utf16(piece) != 0 ? "it is UTF-16 with no byte order mark"
	                                                  : "it has a NUL byte, so it is not text");
}

/* ---- Lines ---- */

struct qd_bytes qd_text_without_mark(struct qd_bytes line)
{
	size_t length = strlen(QD_UTF8_MARK);

	if (line.length < length || memcmp(line.data, QD_UTF8_MARK, length) != 0)
		return line;
	return (struct qd_bytes){ (const char *)line.data + length, line.length - length };
}

size_t qd_text_before_sequence(struct qd_bytes line)
{
	const uint8_t *bytes = line.data;
	size_t end = line.length;
	size_t at = 0;

	while (end > 0 && (bytes[end - 1] == ' ' || bytes[end - 1] == '\t'))
		end--;
	for (size_t column = 0; column < QD_CARD_TEXT_COLUMNS && at < end; column++)
		at += character_length(bytes + at, end - at);
	if (end - at != SEQUENCE_BYTES || !isdigit(bytes[end - 1]))
		return line.length;
	for (size_t i = at; i < end; i++)
		if (!isalnum(bytes[i]))
			return line.length;
	return at;
}

static struct qd_bytes take_line(struct qd_scanner *rest)
{
	const uint8_t *end = memchr(rest->at, '\n', rest->left);
	struct qd_bytes line = qd_scan_bytes(rest, end ? (size_t)(end - rest->at) : rest->left);

	(void)qd_scan_bytes(rest, end != NULL);
	return line;
}

void qd_text_blank_sequences(struct qd_buffer *lines)
{
	struct qd_scanner rest = qd_scanner_of(lines->data, lines->length);
	size_t count = 0;

	for (; rest.left > 0; count++) {
		struct qd_bytes line = take_line(&rest);

		if (qd_text_before_sequence(line) == line.length)
			return;
	}
	/* One line may well end with a number there. */
	for (rest = qd_scanner_of(lines->data, lines->length); count > 1 && rest.left > 0;) {
		uint8_t *start = lines->data + (lines->length - rest.left);

		memset(start + qd_text_before_sequence(take_line(&rest)), ' ', SEQUENCE_BYTES);
	}
}

/* ---- Tidying ---- */

/* T1 */
static bool has_foreign_ends(struct qd_bytes piece)
{
	const uint8_t *at = piece.data;
	const uint8_t *end = at + piece.length;
	size_t line_feeds = 0;
	size_t others = 0;

	for (size_t length; at < end; at += length) {
		length = character_length(at, (size_t)(end - at));
		line_feeds += *at == '\n';
		others += is_foreign_end(at, length, end);
	}
	return others > line_feeds;
}

/* A transfer in text mode gives a CRLF a second CR. */
static void add_line(struct qd_buffer *lines, const uint8_t *start, const uint8_t *end)
{
	struct qd_bytes line;

	while (start < end && *start == QD_END_OF_FILE_MARK)
		start++;
	while (end > start && (end[-1] == '\r' || end[-1] == QD_END_OF_FILE_MARK))
		end--;
	line = qd_text_without_mark((struct qd_bytes){ start, (size_t)(end - start) });
	qd_buffer_add(lines, line.data, line.length);
}

static void tidy(struct qd_bytes piece, struct qd_buffer *lines)
{
	bool is_foreign = has_foreign_ends(piece);
	const uint8_t *start = piece.data;
	const uint8_t *end = start + piece.length;
	size_t length;

	for (const uint8_t *at = start; at < end; at += length) {
		length = character_length(at, (size_t)(end - at));
		if (*at == '\n' || (is_foreign && is_foreign_end(at, length, end))) {
			add_line(lines, start, at);
			qd_buffer_add_byte(lines, '\n');
			start = at + length;
		}
	}
	add_line(lines, start, end);
}

/* ---- Reading ---- */

static int refuse_length(const struct qd_text *text, struct qd_error *error)
{
	bool is_large = text->most_bytes >= QD_MIB;

	return qd_fail(error, QD_RC_BAD_DATA,
	               "it is longer than the limit of %zu %s; is it the right file?",
	               text->most_bytes / (is_large ? QD_MIB : QD_KIB), is_large ? "MiB" : "KiB");
}

/* Sets *length to that of the whole lines in the window, or leaves it 0 if more must be read. */
static int find_lines(struct qd_text *text, size_t *length, struct qd_error *error)
{
	struct qd_bytes unused = qd_source_unused(&text->source);
	const uint8_t *start = unused.data;
	struct qd_bytes fresh = { start + text->searched, unused.length - text->searched };
	const uint8_t *end = memrchr(fresh.data, '\n', fresh.length);

	if (unused.length > text->most_bytes - text->total_bytes)
		return refuse_length(text, error);
	if (check_for_nul(fresh, error) != 0)
		return error->reason;
	text->has_ended = text->source.has_ended;
	if (end || text->has_ended)
		*length = text->has_ended ? unused.length : (size_t)(end - start) + 1;
	text->searched = unused.length - *length;
	if (!end && text->has_ended && text->total_bytes == 0)
		return qd_text_check_unbroken(unused, error);
	return 0;
}

int qd_text_next(struct qd_text *text, struct qd_buffer *lines, struct qd_error *error)
{
	struct qd_source *source = &text->source;
	size_t length = 0;

	while (length == 0 && !text->has_ended) {
		int rc;

		source->is_text = true;
		rc = text->is_open ? qd_source_fill(source, error) : qd_source_open(source, error);
		text->is_open = true;
		if (rc == 0)
			rc = find_lines(text, &length, error);
		if (rc == QD_RC_BAD_DATA)
			qd_error_prefix(error, "%.200s: ", text->name);
		if (rc != 0)
			return rc;
	}
	tidy((struct qd_bytes){ qd_source_unused(source).data, length }, lines);
	source->used += length;
	text->total_bytes += length;
	return lines->failed ? qd_fail_memory(error) : 0;
}

void qd_text_close(struct qd_text *text)
{
	qd_source_close(&text->source);
}

int qd_text_all(struct qd_text *text, struct qd_buffer *lines, struct qd_error *error)
{
	int rc = 0;

	while (rc == 0 && !text->has_ended)
		rc = qd_text_next(text, lines, error);
	qd_text_close(text);
	return rc;
}

struct named_file {
	int descriptor;
	const char *path;
};

static int read_file(void *context, void *data, size_t capacity, size_t *length,
                     struct qd_error *error)
{
	const struct named_file *file = context;
	ssize_t got = read(file->descriptor, data, capacity);

	*length = got > 0 ? (size_t)got : 0;
	if (got >= 0)
		return 0;
	return qd_fail_errno(error, errno == EISDIR ? QD_RC_NO_SUCH_FILE : QD_RC_IO,
	                     "cannot read %.200s", file->path);
}

int qd_text_load(const char *path, size_t most_bytes, struct qd_buffer *lines,
                 struct qd_error *error)
{
	struct named_file file = { qd_os_open(AT_FDCWD, path, O_RDONLY | O_NOCTTY), path };
	struct qd_text text = { .name = path,
		                .most_bytes = most_bytes,
		                .source = { .read = read_file, .context = &file } };
	int rc;

	if (file.descriptor < 0)
		return qd_fail_errno(error, QD_RC_NO_SUCH_FILE, "cannot read %.200s", path);
	rc = qd_text_all(&text, lines, error);
	qd_os_close(file.descriptor);
	return rc;
}
