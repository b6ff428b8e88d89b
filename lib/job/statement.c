/*
 * statement.c - cut a text into statements: continuations joined, comments dropped, data attached.
 *
 * A line may be a card, with a continuation mark in column 72 and a sequence number after it, or
 * may run on for as long as it likes.  Nothing says which, so:
 *
 * S1  Column 72 is a mark only on a line that ends there, or has only a sequence number after it,
 *     and only where the next line can be nothing but a continuation.
 * S2  A line that starts with an operation is never a continuation, except within apostrophes.
 */
#include "job/jcl.h"

#include "base/ascii.h"
#include "base/hash.h"
#include "base/spelling.h"
#include "format/escape.h"
#include "format/text.h"

#include <ctype.h>

#define TEXT_COLUMNS 71
#define MARK_COLUMN 72
#define SEQUENCE_BYTES 8
#define RESUME_COLUMN 16 /* of text in apostrophes */
#define PREFIX_BYTES 2   /* the slashes */
#define NO_BREAK_SPACE "\u00a0"
#define LEFT_QUOTE "\u2018"

static const char *const operations[] = {
	[QD_JCL_JOB] = "JOB",         [QD_JCL_EXEC] = "EXEC",     [QD_JCL_DD] = "DD",
	[QD_JCL_SET] = "SET",         [QD_JCL_PROC] = "PROC",     [QD_JCL_PEND] = "PEND",
	[QD_JCL_IF] = "IF",           [QD_JCL_ELSE] = "ELSE",     [QD_JCL_ENDIF] = "ENDIF",
	[QD_JCL_INCLUDE] = "INCLUDE", [QD_JCL_JCLLIB] = "JCLLIB", [QD_JCL_EXPORT] = "EXPORT",
};
static const char *const idle_operations[] = { "OUTPUT", "COMMAND", "NOTIFY", "SCHEDULE" };

/* A line, or what is left of one. */
struct line {
	const char *start;
	const char *at;
	const char *end;
};

struct reader {
	struct qd_job *job;
	const char *next;          /* the start of the next line */
	struct qd_job_place place; /* of the line that was last taken */
	struct qd_buffer field;
};

/* ---- Lines and columns ---- */

/* Text pasted from a page has no-break spaces. */
static size_t blank_at(const struct line *line)
{
	size_t wide = strlen(NO_BREAK_SPACE);

	if (line->at < line->end && strchr(QD_JCL_BLANKS, *line->at))
		return 1;
	return (size_t)(line->end - line->at) >= wide && memcmp(line->at, NO_BREAK_SPACE, wide) == 0
	               ? wide
	               : 0;
}

static void skip_blanks(struct line *line)
{
	for (size_t length; (length = blank_at(line)) > 0;)
		line->at += length;
}

static struct qd_bytes take_word(struct line *line)
{
	const char *start = line->at;

	while (line->at < line->end && *line->at != '(' && blank_at(line) == 0)
		line->at++;
	return (struct qd_bytes){ start, (size_t)(line->at - start) };
}

static bool word_is(struct qd_bytes word, const char *keyword)
{
	return word.length == strlen(keyword) && strncasecmp(word.data, keyword, word.length) == 0;
}

/* Where the line's first so many columns end; NULL if it has fewer. */
static const char *after_columns(const struct line *line, size_t count)
{
	const char *at = line->start;

	for (; count > 0 && at < line->end; count--) {
		size_t length =
			qd_utf8_character_length((const uint8_t *)at, (size_t)(line->end - at));

		at += QD_MAX(length, 1);
	}
	return count == 0 ? at : NULL;
}

static void trim(struct line *line)
{
	while (line->end > line->at && strchr(QD_JCL_BLANKS, line->end[-1]))
		line->end--;
}

static bool has_sequence(const struct line *line)
{
	struct qd_bytes card = { line->start, (size_t)(line->end - line->start) };

	return qd_text_before_sequence(card) < card.length;
}

/* What is in column 72 of a card, or NULL.  S1 */
static const char *find_mark(const struct line *line)
{
	bool is_card = after_columns(line, MARK_COLUMN) == line->end || has_sequence(line);

	return is_card ? after_columns(line, TEXT_COLUMNS) : NULL;
}

/* The line that starts there, less its trailing blanks and a sequence number with no mark. */
static struct line line_at(const char *start)
{
	struct line line = { start, start, start + strcspn(start, "\n") };

	trim(&line);
	if (has_sequence(&line) && line.end[-SEQUENCE_BYTES - 1] == ' ') {
		line.end -= SEQUENCE_BYTES;
		trim(&line);
	}
	return line;
}

static const char *line_after(const char *start)
{
	start += strcspn(start, "\n");
	return *start == '\n' ? start + 1 : start;
}

static struct line take_line(struct reader *reader)
{
	struct line line = line_at(reader->next);

	reader->next = line_after(reader->next);
	reader->place.line++;
	return line;
}

static bool is_blank(struct line line)
{
	skip_blanks(&line);
	return line.at == line.end;
}

static bool is_comment(const char *start)
{
	return qd_starts_with(start, "//*") || is_blank(line_at(start));
}

/* ---- Continuations ---- */

static enum qd_jcl_operation operation_of(struct qd_bytes word)
{
	for (size_t i = 0; i < QD_COUNT_OF(operations); i++)
		if (word_is(word, operations[i]))
			return (enum qd_jcl_operation)i;
	for (size_t i = 0; i < QD_COUNT_OF(idle_operations); i++)
		if (word_is(word, idle_operations[i]))
			return QD_JCL_IDLE;
	return QD_JCL_UNKNOWN;
}

/* Whether the next line that is no comment goes on with this statement.  S2 */
static bool is_continued(const struct reader *reader, bool is_quoted)
{
	const char *start = reader->next;
	struct line line;

	while (*start != '\0' && is_comment(start))
		start = line_after(start);
	if (!qd_starts_with(start, "//"))
		return false;
	line = line_at(start);
	line.at += PREFIX_BYTES;
	if (blank_at(&line) == 0)
		return false;
	skip_blanks(&line);
	return line.at < line.end &&
	       (is_quoted || operation_of(take_word(&line)) == QD_JCL_UNKNOWN);
}

static struct line take_continuation(struct reader *reader, bool is_quoted)
{
	const char *resume;
	struct line line;

	while (is_comment(reader->next))
		(void)take_line(reader);
	line = take_line(reader);
	line.at += PREFIX_BYTES;
	skip_blanks(&line);
	resume = after_columns(&line, RESUME_COLUMN - 1);
	if (is_quoted && resume && resume < line.at)
		line.at = resume;
	return line;
}

/* The line is at its comment, if it has one. */
static void skip_comment(struct reader *reader, struct line line)
{
	const char *mark;

	while ((mark = find_mark(&line)) && mark >= line.at && is_continued(reader, false))
		line = take_continuation(reader, false);
}

/* ---- Operands ---- */

static const char *end_of_field(struct line line, bool *is_quoted)
{
	for (; line.at < line.end && (*is_quoted || blank_at(&line) == 0); line.at++)
		*is_quoted ^= *line.at == '\'';
	return line.at;
}

/* Text in apostrophes runs to column 71, whether or not its last blanks were saved. */
static void add_quoted_part(struct reader *reader, struct line line)
{
	const char *mark = find_mark(&line);
	size_t columns = TEXT_COLUMNS;

	if (mark && mark >= line.at) {
		if (!has_sequence(&line) && !isupper((unsigned char)*mark) && !strchr("*+-", *mark))
			qd_jcl_warn(reader->job, reader->place,
			            "column 72 marks the continuation, and is no part of the text");
		line.end = mark;
	}
	qd_buffer_add(&reader->field, line.at, (size_t)(line.end - line.at));
	for (; !after_columns(&line, columns); columns--)
		qd_buffer_add_byte(&reader->field, ' ');
}

static void warn_of_operand_in_comment(struct reader *reader, struct line line)
{
	size_t length;

	skip_blanks(&line);
	line.at += line.at < line.end && *line.at == ',';
	length = strspn(line.at, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
	if (length > 0 && length <= QD_JOB_NAME_MAX && line.at[length] == '=')
		qd_jcl_warn(reader->job, reader->place,
		            "%.*s= follows a blank, so it is a comment; join operands with commas",
		            (int)length, line.at);
}

/* Else the value would quietly end at its first blank. */
static void refuse_typographic_quote(struct reader *reader, struct line line)
{
	for (bool is_quoted = false; line.at < line.end; line.at++) {
		is_quoted ^= *line.at == '\'';
		if (!is_quoted && strchr("=(,", *line.at) &&
		    qd_starts_with(line.at + 1, LEFT_QUOTE))
			qd_jcl_error(reader->job, reader->place,
			             "a value starts with a typographic quote; write ' for it");
	}
}

/* Takes one line's part of the operands, and says whether they go on. */
static bool take_part(struct reader *reader, struct line *line, bool *is_quoted)
{
	bool was_quoted = *is_quoted;
	const char *end = end_of_field(*line, is_quoted);
	const char *mark = find_mark(line);

	if (!was_quoted)
		refuse_typographic_quote(reader, (struct line){ line->start, line->at, end });
	if (*is_quoted) {
		add_quoted_part(reader, *line);
		return true;
	}
	if (end == line->end && mark && mark > line->at && mark[-1] == ',' &&
	    is_continued(reader, false))
		end = mark;
	qd_buffer_add(&reader->field, line->at, (size_t)(end - line->at));
	if (end == line->at)
		return false;
	line->at = end;
	warn_of_operand_in_comment(reader, *line);
	return end[-1] == ',';
}

static void read_operands(struct reader *reader, struct line line)
{
	size_t counted_line = reader->place.line;
	bool is_quoted = false;

	while (take_part(reader, &line, &is_quoted) && reader->field.length <= QD_JCL_FIELD_MAX) {
		if (!is_continued(reader, is_quoted)) {
			qd_jcl_error(reader->job, reader->place, "%s, but no continuation follows",
			             is_quoted ? "an apostrophe is left open"
			                       : "the operands end with a comma");
			if (is_quoted)
				qd_buffer_add_byte(&reader->field, '\'');
			return;
		}
		line = take_continuation(reader, is_quoted);
		for (; !is_quoted && counted_line < reader->place.line; counted_line++)
			qd_buffer_add_byte(&reader->field, '\n');
	}
	skip_comment(reader, line);
}

/* Takes one line's part of an IF's expression, and says whether THEN has ended it. */
static bool take_expression_part(struct reader *reader, struct line *line)
{
	const char *mark = find_mark(line);
	char before = ' ';

	for (; line->at < line->end && reader->field.length <= QD_JCL_FIELD_MAX; line->at++) {
		struct line ahead = { .at = line->at,
			              line->at + QD_MIN(line->end - line->at, QD_JOB_NAME_MAX) };
		size_t blank = blank_at(line);

		if ((before == ' ' || before == ')') && word_is(take_word(&ahead), "THEN")) {
			line->at = ahead.at;
			return true;
		}
		if (line->at == mark && before == ' ' && strchr("Xx*+", *mark))
			break;
		before = blank > 0 ? ' ' : *line->at;
		qd_buffer_add_byte(&reader->field, (uint8_t)before);
		line->at += blank > 1;
	}
	qd_buffer_add_byte(&reader->field, ' ');
	return false;
}

static void read_expression(struct reader *reader, struct line line)
{
	while (!take_expression_part(reader, &line) && reader->field.length <= QD_JCL_FIELD_MAX) {
		if (!is_continued(reader, false)) {
			qd_jcl_error(reader->job, reader->place, "this IF has no THEN");
			return;
		}
		line = take_continuation(reader, false);
	}
	skip_comment(reader, line);
}

/* ---- In-stream data ---- */

/* Says whether the delimiter was found. */
static bool read_data(struct reader *reader, struct qd_jcl_statement *statement,
                      const char *delimiter, bool ends_at_statement)
{
	const char *start = reader->next;

	statement->data_line = reader->place.line + 1;
	while (*reader->next != '\0' && !qd_starts_with(reader->next, delimiter) &&
	       !(ends_at_statement && qd_starts_with(reader->next, "//")))
		(void)take_line(reader);
	statement->data = (struct qd_bytes){ start, (size_t)(reader->next - start) };
	if (!qd_starts_with(reader->next, delimiter))
		return false;
	(void)take_line(reader);
	return true;
}

static void read_data_of(struct reader *reader, struct qd_jcl_statement *statement)
{
	struct qd_job *job = reader->job;
	struct qd_buffer operands = { 0 };
	const struct qd_jcl_operand *named;
	const char *delimiter;
	bool is_raw;

	qd_jcl_split_operands(job, statement->place, statement->field, false, &operands);
	named = qd_jcl_find_operand(&operands, "DLM");
	delimiter = named ? qd_jcl_unquote(job, named->value) : "/*";
	if (delimiter[0] == '\0')
		delimiter = "/*";
	is_raw = qd_jcl_find_operand(&operands, "DATA");
	if ((is_raw || qd_jcl_find_operand(&operands, "*")) &&
	    !read_data(reader, statement, delimiter, !is_raw) && named && is_raw)
		qd_jcl_error(job, statement->place, "no line starts with %.20s to end this data",
		             delimiter);
	qd_buffer_free(&operands);
}

static bool looks_like_statement(struct line line)
{
	skip_blanks(&line);
	if (qd_starts_with(line.at, "//"))
		return true;
	if (*line.at != '/')
		return false;
	(void)take_word(&line);
	skip_blanks(&line);
	return operation_of(take_word(&line)) != QD_JCL_UNKNOWN;
}

/* Data that no DD statement announces is the step's SYSIN. */
static void read_stray_lines(struct reader *reader, struct qd_jcl_statement *statement)
{
	if (looks_like_statement(line_at(reader->next))) {
		(void)take_line(reader);
		qd_jcl_error(reader->job, reader->place, "a statement starts with // in column 1");
		return;
	}
	statement->operation = QD_JCL_DD;
	statement->name = "SYSIN";
	statement->field = "*";
	(void)read_data(reader, statement, "/*", true);
}

/* ---- Statements ---- */

static void refuse_operation(struct reader *reader, const char *name, const char *word)
{
	struct qd_spelling spelling = qd_spelling_of(word);
	struct qd_error error;

	for (size_t i = 0; i < QD_COUNT_OF(operations); i++)
		qd_spelling_offer(&spelling, operations[i]);
	if (word[0] == '\0')
		qd_error_set(&error, QD_RC_BAD_DATA,
		             "no operation, such as EXEC or DD, follows %.64s", name);
	else
		qd_error_set(&error, QD_RC_BAD_DATA, "%.64s is not an operation", word);
	if (operation_of(qd_bytes_of(name)) != QD_JCL_UNKNOWN)
		qd_error_append(&error, "; with no name, a blank must follow the //");
	else if (name[0] == '\0' && strchr(word, '='))
		qd_error_append(&error, "; to go on here, the line before must end with a comma");
	else if (word[0] != '\0' && !qd_spelling_suggest(&spelling, &error) && name[0] == '\0')
		qd_error_append(&error, "; a name follows the // with no blank");
	qd_jcl_error(reader->job, reader->place, "%s", error.text);
}

static void read_statement(struct reader *reader, struct qd_jcl_statement *statement)
{
	struct qd_job *job = reader->job;
	struct line line = take_line(reader);
	const char *word;

	line.at += PREFIX_BYTES;
	statement->name = qd_jcl_keep(job, take_word(&line));
	skip_blanks(&line);
	word = qd_jcl_keep_upper(job, take_word(&line));
	statement->operation = operation_of(qd_bytes_of(word));
	if (statement->operation == QD_JCL_IDLE)
		qd_jcl_note_idle(job, word);
	if (statement->operation == QD_JCL_UNKNOWN)
		refuse_operation(reader, statement->name, word);
	skip_blanks(&line);
	if (statement->operation == QD_JCL_IF)
		read_expression(reader, line);
	else if (qd_jcl_is_among(word, "ELSE ENDIF PEND"))
		skip_comment(reader, line);
	else
		read_operands(reader, line);
	if (reader->field.length > QD_JCL_FIELD_MAX)
		qd_jcl_give_up(job, statement->place, "a statement is longer than %zu KiB",
		               QD_JCL_FIELD_MAX / QD_KIB);
	statement->field = qd_jcl_keep_buffer(job, &reader->field);
	if (statement->operation == QD_JCL_DD && job->failure == 0)
		read_data_of(reader, statement);
}

/* A delimiter with no data before it, or a statement for JES2. */
static void pass_over_control(struct reader *reader)
{
	struct line line = take_line(reader);
	struct qd_bytes word = take_word(&line);

	if (word.length > PREFIX_BYTES && word.length <= QD_JOB_NAME_MAX &&
	    isalpha((unsigned char)line.start[PREFIX_BYTES]))
		qd_jcl_note_idle(reader->job, qd_jcl_keep_upper(reader->job, word));
}

static bool is_null_statement(const char *start)
{
	struct line line = line_at(start);

	if (!qd_starts_with(start, "//"))
		return false;
	line.at += PREFIX_BYTES;
	return is_blank(line);
}

static void pass_over_rest(struct reader *reader)
{
	size_t last = reader->place.line + 1;

	while (*reader->next != '\0') {
		const char *start = take_line(reader).start;

		if (qd_starts_with(start, "//") && !is_comment(start) &&
		    !is_null_statement(start)) {
			qd_jcl_warn(reader->job, reader->place,
			            "the job ended with the // of line %zu; the rest is not read",
			            last);
			return;
		}
	}
}

static void add_to_digest(struct qd_job *job, const struct qd_jcl_statement *statement)
{
	uint64_t parts[] = { job->digest, statement->operation,
		             qd_wide_hash(qd_bytes_of(statement->name)),
		             qd_wide_hash(statement->data), QD_FNV_BASIS };
	uint64_t *field = &parts[QD_COUNT_OF(parts) - 1];

	/* The LFs count comment lines too. */
	for (const char *at = statement->field; *at != '\0'; at++)
		if (*at != '\n')
			*field = (*field ^ (uint8_t)*at) * QD_FNV_PRIME;
	job->digest = qd_wide_hash((struct qd_bytes){ parts, sizeof(parts) });
}

void qd_jcl_split_statements(struct qd_job *job, const char *file, const char *text,
                             struct qd_buffer *statements)
{
	struct reader reader = { job, text, .place.file = file };

	if (qd_starts_with(text, "#!"))
		(void)take_line(&reader);
	while (*reader.next != '\0' && !is_null_statement(reader.next) && job->failure == 0) {
		struct qd_jcl_statement statement = {
			{ file, reader.place.line + 1 }, QD_JCL_UNKNOWN, .name = "", .field = ""
		};

		if (is_comment(reader.next)) {
			(void)take_line(&reader);
			continue;
		}
		if (qd_starts_with(reader.next, "/*"))
			pass_over_control(&reader);
		else if (qd_starts_with(reader.next, "//"))
			read_statement(&reader, &statement);
		else
			read_stray_lines(&reader, &statement);
		if (statement.operation == QD_JCL_UNKNOWN && statement.name[0] == '\0')
			continue;
		add_to_digest(job, &statement);
		qd_jcl_add(job, statements, &statement, sizeof(statement));
		if (statements->length > QD_JCL_STATEMENTS_MAX * sizeof(statement))
			qd_jcl_give_up(job, statement.place, "a file has at most %d statements",
			               QD_JCL_STATEMENTS_MAX);
	}
	pass_over_rest(&reader);
}
