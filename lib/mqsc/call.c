/* call.c - take the keywords of a command one by one, and check their values. */
#include "mqsc/call.h"

#include "base/spelling.h"

#include <assert.h>
#include <stdio.h>
#include <strings.h>

const struct qd_mqsc_item *qd_mqsc_take(struct qd_mqsc_call *call, const char *keyword)
{
	if (keyword) {
		assert(call->option_count < QD_MQSC_OPTIONS_MAX);
		call->options[call->option_count++] = keyword;
	}
	for (size_t i = 0; i < call->item_count; i++) {
		if (!call->taken[i] && (!keyword || strcmp(call->items[i].keyword, keyword) == 0)) {
			call->taken[i] = true;
			call->line = call->items[i].line;
			return &call->items[i];
		}
	}
	return NULL;
}

int qd_mqsc_check_single(const struct qd_mqsc_item *item, struct qd_error *error)
{
	if (item->word_count == 0)
		return qd_fail(error, QD_RC_BAD_DATA, "%s needs a value in parentheses",
		               item->keyword);
	if (item->word_count > 1)
		return qd_fail(error, QD_RC_BAD_DATA,
		               "%s takes one value; put quotes round one with blanks or commas",
		               item->keyword);
	return 0;
}

int qd_mqsc_take_text(struct qd_mqsc_call *call, const char *keyword, const char **text,
                      struct qd_error *error)
{
	const struct qd_mqsc_item *item = qd_mqsc_take(call, keyword);
	int rc = item ? qd_mqsc_check_single(item, error) : 0;

	if (item && rc == 0)
		*text = item->words[0].text;
	return rc;
}

int qd_mqsc_take_flag(struct qd_mqsc_call *call, const char *keyword, const char *negation,
                      bool *flag, struct qd_error *error)
{
	const struct qd_mqsc_item *yes = qd_mqsc_take(call, keyword);
	const struct qd_mqsc_item *no = negation ? qd_mqsc_take(call, negation) : NULL;
	const struct qd_mqsc_item *given = yes ? yes : no;

	if (yes && no)
		return qd_fail(error, QD_RC_BAD_DATA, "give %s or %s, not both", keyword, negation);
	if (given && given->words)
		return qd_fail(error, QD_RC_BAD_DATA, "%s takes no value", given->keyword);
	if (given)
		*flag = given == yes;
	return 0;
}

int qd_mqsc_take_choice(struct qd_mqsc_call *call, const char *keyword, const char *const *choices,
                        size_t *index, struct qd_error *error)
{
	const char *text = NULL;
	int rc = qd_mqsc_take_text(call, keyword, &text, error);

	if (!text)
		return rc;
	for (size_t i = 0; choices[i]; i++) {
		if (strcasecmp(text, choices[i]) == 0) {
			*index = i;
			return 0;
		}
	}
	qd_error_set(error, QD_RC_BAD_DATA, "%s cannot be '%.80s'; give %s", keyword, text,
	             choices[0]);
	for (size_t i = 1; choices[i]; i++)
		qd_error_append(error, "%s%s", choices[i + 1] ? ", " : " or ", choices[i]);
	return QD_RC_BAD_DATA;
}

int qd_mqsc_take_yes_or_no(struct qd_mqsc_call *call, const char *keyword, bool *yes,
                           struct qd_error *error)
{
	static const char *const choices[] = { "NO", "YES", NULL };
	size_t index = *yes;
	int rc = qd_mqsc_take_choice(call, keyword, choices, &index, error);

	*yes = index == 1;
	return rc;
}

void qd_mqsc_take_scope(struct qd_mqsc_call *call)
{
	static const char *const keywords[] = { "CMDSCOPE", "QSGDISP" };

	for (size_t i = 0; i < QD_COUNT_OF(keywords); i++)
		for (size_t at = 0; at < call->item_count; at++)
			if (call->items[at].words &&
			    strcmp(call->items[at].keyword, keywords[i]) == 0)
				qd_mqsc_note_idle(call->session,
				                  qd_mqsc_take(call, keywords[i])->keyword);
}

int qd_mqsc_check_name(const struct qd_mqsc_call *call, enum qd_object_type type,
                       struct qd_error *error)
{
	if (!call->name && !call->subject->nameless)
		return qd_fail(error, QD_RC_BAD_DATA, "%s needs a name in parentheses",
		               call->subject->keyword);
	return call->name ? qd_object_check_name(type, call->name, error) : 0;
}

static struct qd_spelling nearest_option(const struct qd_mqsc_call *call, const char *keyword)
{
	struct qd_spelling spelling = qd_spelling_of(keyword);

	for (size_t i = 0; i < call->option_count; i++)
		qd_spelling_offer(&spelling, call->options[i]);
	return spelling;
}

static int fail_unknown_option(const struct qd_mqsc_call *call, const char *keyword,
                               struct qd_error *error)
{
	struct qd_spelling spelling = nearest_option(call, keyword);

	qd_error_set(error, QD_RC_BAD_DATA, "%s %s has no keyword %.64s", call->form->verb,
	             call->subject->keyword, keyword);
	qd_spelling_suggest(&spelling, error);
	return QD_RC_BAD_DATA;
}

int qd_mqsc_check_all_taken(struct qd_mqsc_call *call, struct qd_error *error)
{
	const struct qd_mqsc_item *item = qd_mqsc_take(call, NULL);

	return item ? fail_unknown_option(call, item->keyword, error) : 0;
}

static bool end_checks(struct qd_mqsc_call *call)
{
	call->checked = true;
	call->line = call->items[0].line;
	return call->connection != NULL;
}

bool qd_mqsc_proceed(struct qd_mqsc_call *call)
{
	qd_mqsc_flush(call->session);
	return end_checks(call);
}

bool qd_mqsc_proceed_deferred(struct qd_mqsc_call *call)
{
	struct qd_mqsc_session *session = call->session;

	if (!end_checks(call))
		return false;
	if (session->deferred_count++ == 0)
		session->deferred_line = call->line;
	return true;
}

char qd_mqsc_separator(const struct qd_attribute *attribute)
{
	if (attribute->kind == QD_KIND_LIST)
		return '\n';
	return attribute->kind == QD_KIND_WORDS || attribute->kind == QD_KIND_NAMES ? ',' : '\0';
}

bool qd_mqsc_next_in_list(const char **list, char separator, struct qd_bytes *item)
{
	const char *end = strchrnul(*list, separator);

	if (**list == '\0')
		return false;
	*item = (struct qd_bytes){ *list, (size_t)(end - *list) };
	*list = end + (*end != '\0');
	return true;
}

/* The values point into the texts, which therefore must never move. */
static int reserve_texts(const struct qd_mqsc_call *call, struct qd_buffer *texts,
                         struct qd_error *error)
{
	size_t bytes = 1;

	for (size_t i = 0; i < call->item_count; i++)
		for (size_t w = 0; w < call->items[i].word_count; w++)
			bytes += strlen(call->items[i].words[w].text) + 1;
	return qd_buffer_reserve(texts, bytes) ? 0 : qd_fail_memory(error);
}

static const char *join_words(const struct qd_mqsc_item *item, char separator,
                              struct qd_buffer *texts)
{
	size_t start = texts->length;

	for (size_t i = 0; item->words && i < item->word_count; i++) {
		qd_buffer_add_text(texts, item->words[i].text);
		qd_buffer_add_byte(texts, i + 1 < item->word_count ? (uint8_t)separator : 0);
	}
	return item->words ? (const char *)texts->data + start : NULL;
}

static int read_setting(struct qd_mqsc_call *call, const struct qd_object_class *class,
                        const struct qd_mqsc_item *item, struct qd_mqsc_settings *settings,
                        const struct qd_attribute **attribute, struct qd_error *error)
{
	struct qd_setting *setting = &settings->list[settings->count];
	char value[QD_VALUE_MAX + 1];
	int rc = qd_attribute_find(class->type, item->keyword, attribute, error);

	if (rc != 0) {
		struct qd_spelling option = nearest_option(call, item->keyword);

		return qd_spelling_nearest(&option)
		               ? fail_unknown_option(call, item->keyword, error)
		               : rc;
	}

	char separator = qd_mqsc_separator(*attribute);

	if ((*attribute)->traits & QD_TRAIT_UNLISTED)
		rc = qd_mqsc_check_unlisted(call, item->keyword, error);
	else if (item->words && separator == '\0')
		rc = qd_mqsc_check_single(item, error);
	*setting =
		(struct qd_setting){ item->keyword, join_words(item, separator, &settings->texts) };
	if (rc == 0)
		rc = qd_setting_parse(class->type, setting, attribute, value, error);
	/* A dump spells out every attribute; one that is left as it starts asks for nothing. */
	if (rc == 0 && !(class->traits & QD_CLASS_NO_EFFECT) &&
	    ((*attribute)->traits & QD_TRAIT_NO_EFFECT) &&
	    strcmp(value, (*attribute)->initial) != 0)
		qd_mqsc_note_idle(call->session, (*attribute)->keyword);
	return rc;
}

void qd_mqsc_note_class(const struct qd_mqsc_call *call, const struct qd_object_class *class)
{
	char name[2 * QD_KEYWORD_MAX + sizeof("()")];

	if (strcmp(class->keyword, call->subject->keyword) == 0)
		(void)snprintf(name, sizeof(name), "%s", class->keyword);
	else
		(void)snprintf(name, sizeof(name), "%s(%s)", call->subject->selector,
		               class->keyword);
	if (class->traits & QD_CLASS_NO_EFFECT)
		qd_mqsc_note_idle(call->session, name);
}

int qd_mqsc_take_settings(struct qd_mqsc_call *call, const struct qd_object_class *class,
                          struct qd_mqsc_settings *settings, struct qd_error *error)
{
	const struct qd_attribute *attributes[QD_MQSC_ITEMS_MAX] = { 0 };
	const struct qd_mqsc_item *item;
	int rc = reserve_texts(call, &settings->texts, error);

	settings->count = 0;
	while (rc == 0 && (item = qd_mqsc_take(call, NULL))) {
		const struct qd_attribute *attribute;

		rc = read_setting(call, class, item, settings, &attribute, error);
		if (rc != 0)
			return rc;
		for (size_t i = 0; i < settings->count; i++)
			if (!(attribute->traits & QD_TRAIT_UNLISTED) && attributes[i] == attribute)
				return qd_fail(error, QD_RC_BAD_DATA, "give %s or %s, not both",
				               settings->list[i].keyword, item->keyword);
		attributes[settings->count++] = attribute;
	}
	qd_mqsc_note_class(call, class);
	return rc;
}
