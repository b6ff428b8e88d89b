/*
 * mqsc_words.c - read the keywords and values of one joined command.
 *
 * W1  Texts are copied into room that is reserved first, so pointers to them stay good.
 * W2  After a fault the rest of the logical line is dropped: its quotes cannot be trusted.
 */
#include "format/mqsc_words.h"

#define LEFT_QUOTE "\u2018"
#define RIGHT_QUOTE "\u2019"

struct splitter {
	struct qd_mqsc_lexer *lexer;
	const char *at;
	const char *end;
	char *out;           /* where the next byte of text goes (W1) */
	const char *keyword; /* the last one read */
	struct qd_error *fault;
};

static size_t line_at(const struct splitter *splitter)
{
	const struct qd_mqsc_lexer *lexer = splitter->lexer;
	const struct qd_mqsc_start *starts = QD_ITEMS(&lexer->starts, struct qd_mqsc_start);
	size_t offset = (size_t)(splitter->at - (const char *)lexer->joined.data);
	size_t low = 0;
	size_t high = QD_ITEM_COUNT(&lexer->starts, struct qd_mqsc_start);

	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (starts[middle].offset <= offset)
			low = middle;
		else
			high = middle;
	}
	return starts[low].line;
}

static bool sees(const struct splitter *splitter, const char *text)
{
	size_t length = strlen(text);

	return (size_t)(splitter->end - splitter->at) >= length &&
	       memcmp(splitter->at, text, length) == 0;
}

static bool takes(struct splitter *splitter, const char *text)
{
	bool seen = sees(splitter, text);

	if (seen)
		splitter->at += strlen(text);
	return seen;
}

static void skip_separators(struct splitter *splitter)
{
	do
		splitter->at = qd_mqsc_skip_blanks(splitter->at, splitter->end);
	while (takes(splitter, ","));
}

static bool at_boundary(const struct splitter *splitter)
{
	return splitter->at == splitter->end || qd_mqsc_blank(splitter->at, splitter->end) > 0 ||
	       strchr("(),;'", *splitter->at) != NULL;
}

/* Parentheses that pair up belong to a value, as in HOST(1414), but end a keyword. */
static void copy_bare(struct splitter *splitter, bool is_value)
{
	size_t depth = 0;

	for (;; splitter->at++) {
		if (is_value && sees(splitter, "("))
			depth++;
		else if (depth > 0 && sees(splitter, ")"))
			depth--;
		else if (at_boundary(splitter))
			return;

		char c = *splitter->at;
		bool raises = c >= 'a' && c <= 'z' && !(is_value && splitter->lexer->keeps_case);

		*splitter->out++ = (char)(raises ? c - 'a' + 'A' : c);
	}
}

static bool copy_quoted(struct splitter *splitter)
{
	while (splitter->at < splitter->end) {
		if (takes(splitter, "'") && !sees(splitter, "'"))
			return true;
		*splitter->out++ = *splitter->at++;
	}
	return false;
}

/* The closing quote is also the apostrophe, so it closes only where a value can end. */
static bool copy_typographic(struct splitter *splitter)
{
	while (splitter->at < splitter->end) {
		struct splitter ahead = *splitter;

		if (takes(&ahead, RIGHT_QUOTE) || takes(&ahead, "'")) {
			ahead.at = qd_mqsc_skip_blanks(ahead.at, ahead.end);
			if (sees(&ahead, ")") || sees(&ahead, ",")) {
				*splitter = ahead;
				return true;
			}
		}
		*splitter->out++ = *splitter->at++;
	}
	return false;
}

static int read_word(struct splitter *splitter)
{
	struct qd_mqsc_word word = { .text = splitter->out, .quoted = true };
	bool closed = true;

	if (sees(splitter, "\"") || sees(splitter, "\u201c"))
		return qd_fail(splitter->fault, QD_RC_BAD_DATA,
		               "the value of %.64s is in double quotes; use single ones",
		               splitter->keyword);
	if (takes(splitter, "'")) {
		closed = copy_quoted(splitter);
	} else if (takes(splitter, LEFT_QUOTE) || takes(splitter, RIGHT_QUOTE)) {
		closed = copy_typographic(splitter);
	} else {
		word.quoted = false;
		copy_bare(splitter, true);
	}
	*splitter->out++ = '\0';
	if (!closed)
		return qd_fail(splitter->fault, QD_RC_BAD_DATA,
		               "the value of %.64s has no closing quote", splitter->keyword);
	if (!at_boundary(splitter) || sees(splitter, "'"))
		return qd_fail(
			splitter->fault, QD_RC_BAD_DATA,
			"the value of %.64s has a stray quote; within quotes, write it twice",
			splitter->keyword);
	qd_buffer_add(&splitter->lexer->words, &word, sizeof(word));
	return 0;
}

static int read_words(struct splitter *splitter, struct qd_mqsc_item *item)
{
	for (skip_separators(splitter); !takes(splitter, ")"); skip_separators(splitter)) {
		if (splitter->at == splitter->end || sees(splitter, ";"))
			return qd_fail(splitter->fault, QD_RC_BAD_DATA,
			               "%.64s( has no closing parenthesis", item->keyword);

		int rc = read_word(splitter);

		if (rc != 0)
			return rc;
		item->word_count++;
	}
	if (item->word_count == 0)
		return qd_fail(splitter->fault, QD_RC_BAD_DATA,
		               "%.64s() is empty; a blank value is written ' '", item->keyword);
	return 0;
}

static int check_new_keyword(const struct splitter *splitter, const char *keyword)
{
	const struct qd_mqsc_item *items = QD_ITEMS(&splitter->lexer->items, struct qd_mqsc_item);
	size_t count = QD_ITEM_COUNT(&splitter->lexer->items, struct qd_mqsc_item);

	if (keyword[0] == '#')
		return qd_fail(splitter->fault, QD_RC_BAD_DATA,
		               "# does not start a comment; put * at the start of a line");
	if (count == QD_MQSC_ITEMS_MAX)
		return qd_fail(splitter->fault, QD_RC_BAD_DATA,
		               "the command has more than %d keywords", QD_MQSC_ITEMS_MAX);
	for (size_t i = 0; i < count; i++)
		if (strcmp(items[i].keyword, keyword) == 0)
			return qd_fail(splitter->fault, QD_RC_BAD_DATA, "%.64s is given twice",
			               keyword);
	return 0;
}

static int read_item(struct splitter *splitter, size_t line)
{
	struct qd_mqsc_item item = { .keyword = splitter->out, .line = line };

	if (at_boundary(splitter))
		return qd_fail(splitter->fault, QD_RC_BAD_DATA,
		               "a keyword must come where the %c is", *splitter->at);
	copy_bare(splitter, false);
	*splitter->out++ = '\0';
	splitter->keyword = item.keyword;

	int rc = check_new_keyword(splitter, item.keyword);

	skip_separators(splitter);
	if (rc == 0 && takes(splitter, "("))
		rc = read_words(splitter, &item);
	qd_buffer_add(&splitter->lexer->items, &item, sizeof(item));
	return rc;
}

/* Only now has the array of words stopped moving. */
static void hand_over(struct qd_mqsc_lexer *lexer, struct qd_mqsc_command *command)
{
	struct qd_mqsc_item *items = QD_ITEMS(&lexer->items, struct qd_mqsc_item);
	size_t first_word = 0;

	command->items = items;
	command->item_count = QD_ITEM_COUNT(&lexer->items, struct qd_mqsc_item);
	for (size_t i = 0; i < command->item_count; i++) {
		if (items[i].word_count > 0)
			items[i].words = QD_ITEMS(&lexer->words, struct qd_mqsc_word) + first_word;
		first_word += items[i].word_count;
	}
	if (command->item_count > 0)
		command->line = items[0].line;
}

void qd_mqsc_split(struct qd_mqsc_lexer *lexer, struct qd_mqsc_command *command)
{
	const char *joined = (const char *)lexer->joined.data;
	struct splitter splitter = { .lexer = lexer,
		                     .at = joined + lexer->joined_at,
		                     .end = joined + lexer->joined.length,
		                     .fault = &command->fault };
	int rc = 0;

	qd_buffer_clear(&lexer->texts);
	qd_buffer_clear(&lexer->words);
	qd_buffer_clear(&lexer->items);
	splitter.out = (char *)qd_buffer_reserve(&lexer->texts, 2 * lexer->joined.length);
	if (!splitter.out)
		rc = qd_fail_memory(splitter.fault);
	else if (lexer->joined_at == 0 && memchr(joined, '\0', lexer->joined.length))
		rc = qd_fail(splitter.fault, QD_RC_BAD_DATA,
		             "the command has a NUL byte; save the file as UTF-8 text");
	while (rc == 0) {
		skip_separators(&splitter);
		if (splitter.at == splitter.end || takes(&splitter, ";"))
			break;
		command->line = line_at(&splitter);
		rc = read_item(&splitter, command->line);
	}
	if (rc == 0 && (lexer->words.failed || lexer->items.failed))
		rc = qd_fail_memory(splitter.fault);
	if (rc == 0)
		hand_over(lexer, command);
	lexer->joined_at = (size_t)((rc == 0 ? splitter.at : splitter.end) - joined); /* W2 */
}

void qd_mqsc_quote(struct qd_buffer *out, struct qd_bytes text)
{
	const uint8_t *bytes = text.data;

	qd_buffer_add_byte(out, '\'');
	for (size_t i = 0; i < text.length; i++) {
		if (bytes[i] == '\'')
			qd_buffer_add_byte(out, '\'');
		qd_buffer_add_byte(out, bytes[i]);
	}
	qd_buffer_add_byte(out, '\'');
}
