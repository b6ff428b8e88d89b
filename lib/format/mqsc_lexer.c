/*
 * mqsc_lexer.c - drop a script's comments, and join its continued lines.
 *
 * X1  Lines are joined before words are read, so a continuation may fall anywhere.
 * X2  A command that is cut short or too long is a fault, and no part of it is handed on.
 * Left to others: the words of a joined command (mqsc_words.c).
 */
#include "format/mqsc_words.h"

#include "base/ascii.h"
#include "format/text.h"

void qd_mqsc_feed(struct qd_mqsc_lexer *lexer, struct qd_bytes text)
{
	if (lexer->ended)
		return;
	qd_buffer_remove(&lexer->input, 0, lexer->input_at);
	lexer->input_at = 0;
	qd_buffer_add(&lexer->input, text.data, text.length);
	if (lexer->input.failed) {
		(void)qd_fail_memory(&lexer->trouble);
		lexer->ended = true;
	}
}

void qd_mqsc_feed_end(struct qd_mqsc_lexer *lexer)
{
	lexer->ended = true;
}

/* Of a line past the limit only the ends matter: is it a comment, and is it continued? */
static void shorten_open_line(struct qd_mqsc_lexer *lexer)
{
	uint8_t *line = lexer->input.data + lexer->input_at;
	size_t length = lexer->input.length - lexer->input_at;

	if (length <= QD_MQSC_COMMAND_MAX + 2 * QD_KIB)
		return;
	memmove(line + QD_MQSC_COMMAND_MAX, line + length - QD_KIB, QD_KIB);
	lexer->input.length = lexer->input_at + QD_MQSC_COMMAND_MAX + QD_KIB;
}

/* No command ends with a bare word that ends with a digit, so each card can be judged alone. */
static struct qd_bytes without_sequence(struct qd_bytes line)
{
	size_t length = qd_text_before_sequence(line);

	if (length < line.length && strchr(" +-", ((const char *)line.data)[length - 1]))
		line.length = length;
	return line;
}

static bool take_line(struct qd_mqsc_lexer *lexer, struct qd_bytes *line)
{
	struct qd_buffer *input = &lexer->input;

	if (lexer->after_cr && lexer->input_at < input->length) {
		lexer->input_at += input->data[lexer->input_at] == '\n';
		lexer->after_cr = false;
	}
	if (lexer->input_at == input->length)
		return false;

	const char *start = (const char *)input->data + lexer->input_at;
	size_t left = input->length - lexer->input_at;
	size_t length = 0;

	while (length < left && start[length] != '\n' && start[length] != '\r')
		length++;
	if (length == left && (!lexer->ended || lexer->trouble.reason != 0)) {
		shorten_open_line(lexer);
		return false;
	}
	lexer->after_cr = length < left && start[length] == '\r';
	lexer->input_at += QD_MIN(length + 1, left);
	lexer->line++;
	*line = without_sequence(qd_text_without_mark((struct qd_bytes){ start, length }));
	return true;
}

/* No command starts as a comment does, but the rest of a continued value might. */
static bool is_dropped(struct qd_bytes line, bool continued)
{
	const char *end = (const char *)line.data + line.length;
	const char *first = qd_mqsc_skip_blanks(line.data, end);
	struct qd_bytes rest = { first, (size_t)(end - first) };

	if (rest.length == 0 || qd_bytes_start_with(continued ? line : rest, "*"))
		return true;
	return qd_bytes_start_with(rest, "--") &&
	       (!continued || rest.length == 2 || qd_mqsc_blank(first + 2, end) > 0);
}

static const char *before_last_blanks(const char *start, const char *end)
{
	for (;;) {
		if (end - start >= 2 && qd_mqsc_blank(end - 2, end) == 2)
			end -= 2;
		else if (end > start && qd_mqsc_blank(end - 1, end) == 1)
			end--;
		else
			return end;
	}
}

static void join(struct qd_mqsc_lexer *lexer, struct qd_bytes line)
{
	const struct qd_mqsc_start place = { lexer->joined.length, lexer->line };
	const char *start = line.data;
	const char *end = before_last_blanks(start, start + line.length);

	if (lexer->continuation == '+')
		start = qd_mqsc_skip_blanks(start, end);
	lexer->continuation = '\0';
	if (end[-1] == '+' || end[-1] == '-')
		lexer->continuation = *--end;
	if (!lexer->too_long || lexer->starts.length == 0)
		qd_buffer_add(&lexer->starts, &place, sizeof(place));
	if (!lexer->too_long)
		qd_buffer_add(&lexer->joined, start, (size_t)(end - start));
}

/* Gathers lines until they make a command, or one comment; false if more text is needed. */
static bool gather(struct qd_mqsc_lexer *lexer)
{
	struct qd_bytes line;

	while (take_line(lexer, &line)) {
		if (lexer->source.length + line.length > QD_MQSC_COMMAND_MAX)
			lexer->too_long = true;
		if (!lexer->too_long) {
			qd_buffer_add(&lexer->source, line.data, line.length);
			qd_buffer_add_byte(&lexer->source, '\n');
		}
		if (!is_dropped(line, lexer->continuation != '\0'))
			join(lexer, line);
		if (lexer->continuation == '\0')
			return true;
	}
	return lexer->ended && (lexer->continuation != '\0' || lexer->trouble.reason != 0);
}

/* X2 */
static int check_whole(struct qd_mqsc_lexer *lexer, struct qd_mqsc_command *command)
{
	struct qd_error *fault = &command->fault;

	if (lexer->source.failed || lexer->joined.failed || lexer->starts.failed)
		return qd_fail_memory(fault);
	if (lexer->trouble.reason != 0 && (lexer->continuation != '\0' || !lexer->source.length)) {
		*fault = lexer->trouble;
		command->line = lexer->line + 1;
		lexer->trouble.reason = 0;
		lexer->input_at = lexer->input.length;
		return fault->reason;
	}
	if (lexer->too_long && lexer->starts.length > 0)
		return qd_fail(fault, QD_RC_BAD_DATA, "the command is longer than %zu bytes",
		               QD_MQSC_COMMAND_MAX);
	if (lexer->continuation != '\0')
		return qd_fail(fault, QD_RC_BAD_DATA,
		               "the command is continued with %c, but the text ends there",
		               lexer->continuation);
	return 0;
}

/* Whether another command follows a semicolon on the logical line. */
static bool has_sequel(const struct qd_mqsc_lexer *lexer)
{
	if (lexer->joined_at >= lexer->joined.length)
		return false;

	struct qd_bytes rest = { lexer->joined.data + lexer->joined_at,
		                 lexer->joined.length - lexer->joined_at };

	return !is_dropped(rest, false);
}

static void start_afresh(struct qd_mqsc_lexer *lexer)
{
	qd_buffer_clear(&lexer->source);
	qd_buffer_clear(&lexer->joined);
	qd_buffer_clear(&lexer->starts);
	lexer->joined_at = 0;
	lexer->continuation = '\0';
	lexer->too_long = false;
	lexer->whole = false;
}

bool qd_mqsc_next(struct qd_mqsc_lexer *lexer, struct qd_mqsc_command *command)
{
	*command = (struct qd_mqsc_command){ 0 };
	if (lexer->whole && has_sequel(lexer)) {
		qd_mqsc_split(lexer, command);
		return true;
	}
	if (lexer->whole)
		start_afresh(lexer);
	if (!gather(lexer))
		return false;
	lexer->whole = true;
	command->source = qd_buffer_bytes(&lexer->source);
	command->line = lexer->line;
	if (lexer->starts.length > 0)
		command->line = QD_ITEMS(&lexer->starts, struct qd_mqsc_start)->line;
	if (check_whole(lexer, command) != 0)
		lexer->joined_at = lexer->joined.length;
	else if (lexer->joined.length > 0)
		qd_mqsc_split(lexer, command);
	return true;
}

void qd_mqsc_lexer_free(struct qd_mqsc_lexer *lexer)
{
	qd_buffer_free(&lexer->input);
	qd_buffer_free(&lexer->source);
	qd_buffer_free(&lexer->joined);
	qd_buffer_free(&lexer->starts);
	qd_buffer_free(&lexer->texts);
	qd_buffer_free(&lexer->words);
	qd_buffer_free(&lexer->items);
	*lexer = (struct qd_mqsc_lexer){ 0 };
}
