/* attribute.c - find an attribute's row, and check and spell a value as that row says. */
#include "qmgr/attribute.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/name.h"
#include "base/spelling.h"
#include "format/duration.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define NEGATION "NO"
#define NEGATION_LENGTH (sizeof(NEGATION) - 1)

const struct qd_attribute *qd_class_attribute(const struct qd_object_class *class,
                                              const char *keyword)
{
	size_t low = 0;
	size_t high = class->attribute_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = strcasecmp(keyword, class->attributes[middle].keyword);

		if (order == 0)
			return &class->attributes[middle];
		if (order < 0)
			high = middle;
		else
			low = middle + 1;
	}
	return NULL;
}

const char *qd_object_default_name(enum qd_object_type type)
{
	const struct qd_object_class *class;
	struct qd_error error;

	return qd_class_find(type, &class, &error) == 0 ? class->default_object : NULL;
}

static void explain_unknown_keyword(const struct qd_object_class *class, const char *keyword,
                                    struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(keyword);

	for (size_t i = 0; i < class->attribute_count; i++) {
		const struct qd_attribute *attribute = &class->attributes[i];
		char negated[NEGATION_LENGTH + sizeof(attribute->keyword)];

		qd_spelling_offer(&spelling, attribute->keyword);
		if (attribute->kind == QD_KIND_FLAG) {
			(void)snprintf(negated, sizeof(negated), NEGATION "%s", attribute->keyword);
			qd_spelling_offer(&spelling, negated);
		}
	}
	qd_error_set(error, QD_RC_SELECTOR_ERROR, "a %s has no attribute %.64s", class->noun,
	             keyword);
	qd_spelling_suggest(&spelling, error);
}

int qd_attribute_find(enum qd_object_type type, const char *keyword,
                      const struct qd_attribute **attribute, struct qd_error *error)
{
	const struct qd_object_class *class;
	int rc = qd_class_find(type, &class, error);

	if (rc != 0)
		return rc;
	*attribute = qd_class_attribute(class, keyword);
	if (*attribute)
		return 0;
	if (strncasecmp(keyword, NEGATION, NEGATION_LENGTH) == 0)
		*attribute = qd_class_attribute(class, keyword + NEGATION_LENGTH);
	if (*attribute && (*attribute)->kind == QD_KIND_FLAG)
		return 0;
	explain_unknown_keyword(class, keyword, error);
	return QD_RC_SELECTOR_ERROR;
}

/* Steps past one of a row's words and returns its length, which is 0 at the end. */
static size_t next_word(const char **words, const char **word)
{
	*word = *words + strspn(*words, " ");
	*words = *word + strcspn(*word, " ");
	return (size_t)(*words - *word);
}

/* If text is one of the row's words, gives it the row's case. */
static bool spell_word(const struct qd_attribute *attribute, char *text, size_t length)
{
	const char *words = attribute->words;
	const char *word;

	for (size_t word_length; (word_length = next_word(&words, &word)) > 0;) {
		if (word_length == length && strncasecmp(word, text, length) == 0) {
			memcpy(text, word, length);
			return true;
		}
	}
	return false;
}

static bool spell_words(const struct qd_attribute *attribute, char *text)
{
	for (;;) {
		size_t length = strcspn(text, ",");

		if (!spell_word(attribute, text, length))
			return false;
		if (text[length] == '\0')
			return true;
		text += length + 1;
	}
}

static bool spell_number(const struct qd_attribute *attribute, char *text)
{
	char *end;

	if (!isdigit((unsigned char)text[0]))
		return false;
	errno = 0;

	int64_t number = strtoll(text, &end, 10);

	if (errno != 0 || *end != '\0' || number < attribute->min || number > attribute->max)
		return false;
	(void)snprintf(text, QD_VALUE_MAX + 1, "%" PRId64, number);
	return true;
}

static bool spell_duration(char *text)
{
	struct qd_error unused;
	int64_t duration_ms;

	if (qd_duration_parse(text, &duration_ms, &unused) != 0 || duration_ms == 0)
		return false;
	qd_duration_format(duration_ms, text);
	return true;
}

/* A line break would cut a dumped command in two. */
static bool is_plain_text(const char *text)
{
	for (; *text != '\0'; text++)
		if (iscntrl((unsigned char)*text) && *text != '\t')
			return false;
	return true;
}

static bool spell_value(const struct qd_attribute *attribute, char *text, size_t length)
{
	if (spell_word(attribute, text, length))
		return true;
	switch (attribute->kind) {
	case QD_KIND_NUMBER:
		return spell_number(attribute, text);
	case QD_KIND_DURATION:
		return spell_duration(text);
	case QD_KIND_WORDS:
		return spell_words(attribute, text);
	case QD_KIND_TEXT:
		return length <= (size_t)attribute->max && is_plain_text(text);
	case QD_KIND_NAME:
		return length == 0 || qd_name_is_valid(text);
	default:
		return false;
	}
}

static int fail_bad_value(const struct qd_attribute *attribute, const char *text,
                          struct qd_error *error)
{
	const char *words = attribute->words;
	const char *word;
	bool first = attribute->kind != QD_KIND_NUMBER && attribute->kind != QD_KIND_DURATION;

	qd_error_set(error, QD_RC_BAD_DATA, "%s cannot be '%.80s'; ", attribute->keyword, text);
	if (attribute->kind == QD_KIND_NAME)
		qd_error_append(error, "%s", QD_NAME_RULE);
	else if (attribute->kind == QD_KIND_TEXT)
		qd_error_append(error, "give up to %" PRId64 " bytes and no control character",
		                attribute->max);
	else if (attribute->kind == QD_KIND_NUMBER)
		qd_error_append(error, "give a whole number from %" PRId64 " to %" PRId64,
		                attribute->min, attribute->max);
	else if (attribute->kind == QD_KIND_DURATION)
		qd_error_append(error, "give a duration such as 12h or 7d");
	for (size_t length; (length = next_word(&words, &word)) > 0; first = false) {
		const char *joint = *words == '\0' ? " or " : ", ";

		qd_error_append(error, "%s%.*s", first ? "give " : joint, (int)length, word);
	}
	return QD_RC_BAD_DATA;
}

int qd_attribute_parse(const struct qd_attribute *attribute, const char *text,
                       char value[QD_VALUE_MAX + 1], struct qd_error *error)
{
	size_t length = strlen(text);

	while (length > 0 && text[length - 1] == ' ')
		length--;
	if (length > QD_VALUE_MAX)
		return fail_bad_value(attribute, text, error);
	memcpy(value, text, length);
	value[length] = '\0';
	return spell_value(attribute, value, length) ? 0 : fail_bad_value(attribute, text, error);
}

int qd_setting_parse(enum qd_object_type type, const struct qd_setting *setting,
                     const struct qd_attribute **attribute, char value[QD_VALUE_MAX + 1],
                     struct qd_error *error)
{
	int rc = qd_attribute_find(type, setting->keyword, attribute, error);

	if (rc != 0)
		return rc;

	const char *keyword = (*attribute)->keyword;
	const char *text = setting->value;

	if ((*attribute)->traits & QD_TRAIT_READ_ONLY)
		return qd_fail(error, QD_RC_SELECTOR_ERROR, "%s can be displayed but not set",
		               keyword);
	if ((*attribute)->kind == QD_KIND_FLAG) {
		if (text)
			return qd_fail(error, QD_RC_BAD_DATA, "%s takes no value; write %s or NO%s",
			               keyword, keyword, keyword);
		text = strcasecmp(setting->keyword, keyword) == 0 ? "YES" : "NO";
	}
	if (!text)
		return qd_fail(error, QD_RC_BAD_DATA, "%s needs a value in parentheses", keyword);
	return qd_attribute_parse(*attribute, text, value, error);
}
