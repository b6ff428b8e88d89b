/* operand.c - cut a statement's operands apart, and read lists, numbers and names in them. */
#include "job/jcl.h"

#include "base/spelling.h"
#include "format/number.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#define LIST_SEPARATORS " ,"

size_t qd_jcl_name_length(const char *text)
{
	size_t length = 0;

	if (isdigit((unsigned char)text[0]))
		return 0;
	while (text[length] != '\0' &&
	       (isalnum((unsigned char)text[length]) || strchr("@#$_", text[length])))
		length++;
	return length;
}

bool qd_jcl_check_name(struct qd_job *job, struct qd_job_place place, const char *name,
                       const char *kind)
{
	size_t length = qd_jcl_name_length(name);

	if (length > 0 && length <= QD_JOB_NAME_MAX && name[length] == '\0')
		return true;
	qd_jcl_error(job, place,
	             "'%.64s' cannot name a %s: a name is 1 to %d letters, digits and @ # $ _, "
	             "with no digit first",
	             name, kind, QD_JOB_NAME_MAX);
	return false;
}

/* Finds the first comma, or unmatched ), outside apostrophes and parentheses. */
static const char *end_of_item(const char *at, bool *is_whole)
{
	bool is_quoted = false;
	size_t depth = 0;

	for (; *at != '\0'; at++) {
		is_quoted ^= *at == '\'';
		if (is_quoted)
			continue;
		if (depth == 0 && (*at == ',' || *at == ')'))
			break;
		depth += *at == '(';
		depth -= *at == ')';
	}
	*is_whole = depth == 0 && !is_quoted;
	return at;
}

/* A keyword may name the step of a procedure after a dot. */
static size_t keyword_length(const char *text)
{
	size_t length = qd_jcl_name_length(text);

	while (length > 0 && text[length] == '.')
		length += 1 + qd_jcl_name_length(text + length + 1);
	return text[length] == '=' ? length : 0;
}

static struct qd_jcl_operand read_operand(struct qd_job *job, const char *at, const char *end,
                                          struct qd_job_place *place)
{
	struct qd_jcl_operand operand = { 0 };
	struct qd_buffer value = { 0 };
	size_t length;

	for (; *at == '\n'; at++)
		place->line++;
	operand.place = *place;
	length = keyword_length(at);
	if (length > 0) {
		operand.keyword = qd_jcl_keep_upper(job, (struct qd_bytes){ at, length });
		at += length + 1;
	}
	for (; at < end; at++) {
		if (*at == '\n')
			place->line++;
		else
			qd_buffer_add_byte(&value, (uint8_t)*at);
	}
	operand.value = qd_jcl_keep_buffer(job, &value);
	return operand;
}

void qd_jcl_split_operands(struct qd_job *job, struct qd_job_place place, const char *field,
                           bool report, struct qd_buffer *operands)
{
	for (const char *at = field; *at != '\0' && job->failure == 0;) {
		bool is_whole;
		const char *end = end_of_item(at, &is_whole);
		struct qd_jcl_operand operand = read_operand(job, at, end, &place);

		if (report && (!is_whole || *end == ')'))
			qd_jcl_error(job, operand.place,
			             "the parentheses or apostrophes of %.64s do not match",
			             operand.keyword ? operand.keyword : operand.value);
		else if (report && operand.keyword &&
		         qd_jcl_find_operand(operands, operand.keyword))
			qd_jcl_error(job, operand.place, "%.64s is given twice", operand.keyword);
		else if (operand.keyword || operand.value[0] != '\0')
			qd_jcl_add(job, operands, &operand, sizeof(operand));
		if (operands->length > QD_JCL_ITEMS_MAX * sizeof(operand))
			qd_jcl_give_up(job, place, "a statement has at most %d operands",
			               QD_JCL_ITEMS_MAX);
		at = *end == '\0' ? end : end + 1;
	}
}

bool qd_jcl_split_list(struct qd_job *job, const char *value, const char **items, size_t capacity,
                       size_t *count)
{
	const char *at = value;
	bool is_whole;

	*count = 0;
	while (value[0] == '(' && *at != ')' && *at != '\0') {
		const char *end = end_of_item(++at, &is_whole);

		if (*count == capacity)
			return false;
		items[(*count)++] = qd_jcl_keep(job, (struct qd_bytes){ at, (size_t)(end - at) });
		at = end;
	}
	if (*count == 0 || strcmp(at, ")") != 0) {
		items[0] = value;
		*count = 1;
	}
	return true;
}

const char *qd_jcl_unquote(struct qd_job *job, const char *value)
{
	struct qd_buffer text = { 0 };

	for (const char *at = value + 1; value[0] == '\'' && *at != '\0'; at++) {
		if (*at == '\'' && *++at != '\'') {
			if (*at == '\0')
				return qd_jcl_keep_buffer(job, &text);
			break;
		}
		qd_buffer_add_byte(&text, (uint8_t)*at);
	}
	qd_buffer_free(&text);
	return value;
}

struct qd_jcl_operand *qd_jcl_find_operand(const struct qd_buffer *operands, const char *name)
{
	QD_EACH (struct qd_jcl_operand, operand, operands)
		if (qd_jcl_is(operand->keyword ? operand->keyword : operand->value, name))
			return operand;
	return NULL;
}

static bool take_listed(const char **list, char word[QD_SPELLING_MAX + 1])
{
	size_t length;

	*list += strspn(*list, LIST_SEPARATORS);
	length = strcspn(*list, LIST_SEPARATORS);
	(void)snprintf(word, QD_SPELLING_MAX + 1, "%.*s", (int)length, *list);
	*list += length;
	return length > 0;
}

bool qd_jcl_is_among(const char *word, const char *list)
{
	char listed[QD_SPELLING_MAX + 1];

	while (take_listed(&list, listed))
		if (qd_jcl_is(word, listed))
			return true;
	return false;
}

void qd_jcl_pass_over(struct qd_job *job, const struct qd_jcl_operand *operand,
                      const char *statement, const char *known, const char *idle)
{
	const char *word = operand->keyword ? operand->keyword : operand->value;
	struct qd_spelling spelling = qd_spelling_of(word);
	char listed[QD_SPELLING_MAX + 1];
	struct qd_error error;

	if (qd_jcl_is_among(operand->keyword, idle)) {
		qd_jcl_note_idle(job, word);
		return;
	}
	while (take_listed(&known, listed) || take_listed(&idle, listed))
		qd_spelling_offer(&spelling, listed);
	qd_error_set(&error, QD_RC_BAD_DATA, "%s has no parameter %.64s", statement, word);
	if (operand->keyword)
		qd_spelling_suggest(&spelling, &error);
	else
		qd_error_append(&error, "; write KEYWORD=VALUE, and quote a value that has commas");
	qd_jcl_error(job, operand->place, "%s", error.text);
}

bool qd_jcl_number(struct qd_job *job, const struct qd_jcl_operand *operand, const char *text,
                   int64_t lowest, int64_t highest, int64_t *number)
{
	if (qd_integer_parse(text, number) && *number >= lowest && *number <= highest)
		return true;
	qd_jcl_error(job, operand->place,
	             "%s needs a number from %" PRId64 " to %" PRId64 ", not '%.64s'",
	             operand->keyword, lowest, highest, text);
	*number = lowest;
	return false;
}

bool qd_jcl_check_filled(struct qd_job *job, const struct qd_jcl_operand *operand, const char *text)
{
	struct qd_bytes symbol = qd_jcl_find_unknown_symbol(text);
	const char *hole = strstr(text, "${");

	if (text[0] == '\0')
		qd_jcl_error(job, operand->place, "%s has no value", operand->keyword);
	else if (hole)
		qd_jcl_error(job, operand->place, "%.*s} is a template's hole; fill it in",
		             (int)QD_MIN(strcspn(hole, "}"), QD_SPELLING_MAX), hole);
	else if (symbol.length > 0)
		qd_jcl_error(job, operand->place,
		             "&%.*s has no value; give it one with SET or --set",
		             (int)symbol.length, (const char *)symbol.data);
	else
		return true;
	return false;
}
