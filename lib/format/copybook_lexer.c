/*
 * copybook_lexer.c - cut COBOL source, in fixed or free form, into words.
 *
 * The first step keeps only the program text of each line, and joins continued lines.  It keeps the
 * number of line ends, so that the second step, which finds the words, knows where they were.
 */
#include "format/copybook_source.h"

#include "base/ascii.h"
#include "format/escape.h"
#include "format/text.h"

#include <ctype.h>

#define INDICATOR_COLUMN 6 /* from 0 */
#define MARGIN_COLUMN 72
#define TAB_COLUMNS 8
#define NO_BREAK_SPACE "\xc2\xa0"

struct joiner {
	enum qd_source_form form;
	struct qd_buffer line; /* the one in hand, with blanks for its tabs */
	struct qd_buffer text;
	size_t owed_line_ends; /* held back in case the next line is a continuation */
	char open_quote;       /* of a literal that the last line did not close */
};

static bool is_quote(char byte)
{
	return byte == '"' || byte == '\'';
}

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " ");
}

/* ---- Lines ---- */

/* Takes the next line off the source, which may end its lines with LF, CRLF or CR. */
static bool take_line(struct qd_scanner *source, struct qd_buffer *line)
{
	size_t column = 0;

	qd_buffer_clear(line);
	if (source->left == 0)
		return false;
	while (source->left > 0 && *source->at != '\n' && *source->at != '\r') {
		size_t length = qd_utf8_character_length(source->at, source->left);
		struct qd_bytes character = qd_scan_bytes(source, QD_MAX(length, 1));
		uint8_t first = *(const uint8_t *)character.data;
		size_t width = first == '\t' ? TAB_COLUMNS - column % TAB_COLUMNS : 1;

		if (qd_bytes_start_with(character, QD_UTF8_MARK))
			continue;
		if (isspace(first) || first == QD_END_OF_FILE_MARK ||
		    qd_bytes_start_with(character, NO_BREAK_SPACE))
			qd_buffer_add(line, "        ", width);
		else if (first == '\0')
			qd_buffer_add_byte(line, '?');
		else
			qd_buffer_add(line, character.data, character.length);
		column += width;
	}
	if (qd_scan_byte(source) == '\r' && source->left > 0 && *source->at == '\n')
		qd_scan_byte(source);
	return true;
}

/* Where a column starts, in bytes.  A line that is too short gets blanks up to there. */
static size_t find_column(struct qd_buffer *line, size_t column)
{
	size_t at = 0;

	for (; column > 0 && !line->failed; column--) {
		if (at == line->length)
			qd_buffer_add_byte(line, ' ');
		if (!line->failed)
			at += QD_MAX(qd_utf8_character_length(line->data + at, line->length - at),
			             1);
	}
	return at;
}

static bool is_directive(const char *text)
{
	return strncmp(text, ">>", 2) == 0 || strncasecmp(text, "$SET", strlen("$SET")) == 0;
}

bool qd_source_is_plainly_free(struct qd_bytes source)
{
	struct qd_scanner scanner = qd_scanner_of(source.data, source.length);
	struct qd_buffer line = { 0 };
	bool is_free = false;

	while (!is_free && take_line(&scanner, &line)) {
		const char *start = qd_buffer_text(&line);
		const char *level = skip_blanks(start);
		size_t digits = qd_leading_digits(level);

		if (is_directive(skip_blanks(level + digits)))
			break;
		is_free = level - start < INDICATOR_COLUMN && digits >= 1 && digits <= 2 &&
		          level[digits] == ' ' &&
		          isalpha((unsigned char)*skip_blanks(level + digits));
	}
	qd_buffer_free(&line);
	return is_free;
}

/* Adds program text up to any comment. */
static void add_text(struct joiner *joiner, const char *text)
{
	const char *end = text;

	for (; *end != '\0' && (joiner->open_quote || strncmp(end, "*>", 2) != 0); end++) {
		if (*end == joiner->open_quote)
			joiner->open_quote = '\0';
		else if (!joiner->open_quote && is_quote(*end))
			joiner->open_quote = *end;
	}
	while (!joiner->open_quote && end > text && end[-1] == ' ')
		end--;
	qd_buffer_add(&joiner->text, text, (size_t)(end - text));
}

static void add_line(struct joiner *joiner, const char *text)
{
	text = skip_blanks(text);
	if (is_directive(text)) {
		if (strcasestr(text, "SOURCE"))
			joiner->form = strcasestr(text, "FIXED") ? QD_SOURCE_FIXED : QD_SOURCE_FREE;
		return;
	}
	/* Source that has been through a web page has its comments in any column. */
	if (*text == '\0' || *text == '*' || *text == '/')
		return;
	for (; joiner->owed_line_ends > 0; joiner->owed_line_ends--)
		qd_buffer_add_byte(&joiner->text, '\n');
	joiner->open_quote = '\0';
	add_text(joiner, text);
}

static void add_continuation(struct joiner *joiner, const char *text)
{
	text = skip_blanks(text);
	if (joiner->open_quote && *text == joiner->open_quote)
		text++;
	add_text(joiner, text);
}

static int add_fixed_line(struct joiner *joiner, struct qd_error *error)
{
	struct qd_buffer *line = &joiner->line;
	const char *text;

	line->length = find_column(line, MARGIN_COLUMN);
	text = qd_buffer_text(line);
	if (line->failed)
		return qd_fail_memory(error);
	text += find_column(line, INDICATOR_COLUMN);
	if (*text == '-')
		add_continuation(joiner, text + 1);
	else if (strchr(" */$>", *text) || isdigit((unsigned char)*text))
		add_line(joiner, text);
	else if (toupper((unsigned char)*text) != 'D')
		return qd_fail(error, QD_RC_BAD_DATA,
		               "column 7 of fixed form must be a blank, *, /, - or D");
	return 0;
}

static int join_lines(struct joiner *joiner, struct qd_bytes source, unsigned *line,
                      struct qd_error *error)
{
	struct qd_scanner scanner = qd_scanner_of(source.data, source.length);

	for (*line = 1; take_line(&scanner, &joiner->line); ++*line) {
		int rc = 0;

		if (joiner->form == QD_SOURCE_FIXED)
			rc = add_fixed_line(joiner, error);
		else
			add_line(joiner, qd_buffer_text(&joiner->line));
		if (rc != 0)
			return rc;
		if (joiner->line.failed || joiner->text.failed)
			return qd_fail_memory(error);
		joiner->owed_line_ends++;
	}
	return 0;
}

/* ---- Words ---- */

/* The length of the word at text, with any punctuation after it; 0 if a literal is left open. */
static size_t measure_word(const char *text, bool *is_literal)
{
	char open_quote = '\0';
	size_t length = 0;

	*is_literal = false;
	for (; text[length] != '\0' && text[length] != '\n'; length++) {
		char byte = text[length];

		if (byte == open_quote) {
			open_quote = '\0';
		} else if (!open_quote && is_quote(byte)) {
			open_quote = byte;
			*is_literal = true;
		} else if (!open_quote && (byte == ' ' || (*is_literal && byte == ','))) {
			return length + (byte == ',');
		}
	}
	return open_quote ? 0 : length;
}

/* texts has room for every word, and a NUL after each. */
static int cut_words(const char *text, char *texts, struct qd_buffer *words, unsigned *line,
                     struct qd_error *error)
{
	for (*line = 1; *text != '\0';) {
		bool is_literal;
		size_t length;
		size_t kept;

		if (*text == ' ' || *text == '\n') {
			*line += *text++ == '\n';
			continue;
		}
		length = measure_word(text, &is_literal);
		if (length == 0)
			return qd_fail(error, QD_RC_BAD_DATA, "a literal lacks its closing quote");
		kept = strchr(".,;", text[length - 1]) ? length - 1 : length;
		if (kept > 0) {
			struct qd_cobol_word word = { is_literal ? QD_COBOL_LITERAL : QD_COBOL_WORD,
				                      *line, memcpy(texts, text, kept) };

			qd_buffer_add(words, &word, sizeof(word));
			texts += kept + 1;
		}
		if (text[length - 1] == '.')
			qd_buffer_add(words, &(struct qd_cobol_word){ QD_COBOL_PERIOD, *line, "." },
			              sizeof(struct qd_cobol_word));
		text += length;
	}
	qd_buffer_add(words, &(struct qd_cobol_word){ QD_COBOL_END, *line, "" },
	              sizeof(struct qd_cobol_word));
	return words->failed ? qd_fail_memory(error) : 0;
}

int qd_copybook_scan(struct qd_copybook *copybook, struct qd_bytes source, enum qd_source_form form,
                     struct qd_buffer *words, unsigned *line, struct qd_error *error)
{
	struct joiner joiner = { .form = form };
	int rc = join_lines(&joiner, source, line, error);

	if (rc == 0) {
		const char *text = qd_buffer_text(&joiner.text);
		char *texts = qd_copybook_allocate(copybook, 2 * joiner.text.length + 1);

		rc = texts && !joiner.text.failed ? cut_words(text, texts, words, line, error)
		                                  : qd_fail_memory(error);
	}
	qd_buffer_free(&joiner.line);
	qd_buffer_free(&joiner.text);
	return rc;
}
