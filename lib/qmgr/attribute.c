/* attribute.c - find an attribute's row, and check and spell a value as that row says. */
#include "qmgr/attribute.h"

#include "base/bytes.h"
#include "base/error.h"
#include "base/name.h"
#include "base/spelling.h"
#include "format/advert.h"
#include "format/duration.h"
#include "nats/servers.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define NEGATION "NO"
#define NEGATION_LENGTH (sizeof(NEGATION) - 1)

/* Other spellings that scripts use, and the keywords that they stand for. */
static const char synonyms[][2][QD_KEYWORD_MAX + 1] = {
	{ "APPLICTYPE", "APPLTYPE" },
	{ "TARGQ", "TARGET" },
};

static bool has_row(const struct qd_object_class *class, const struct qd_attribute *row)
{
	return !(row->traits & QD_MEMBERS) || (row->traits & class->member);
}

const struct qd_attribute *qd_attribute_after(const struct qd_object_class *object_class,
                                              const struct qd_attribute *previous)
{
	const struct qd_attribute_table *table = object_class->table;
	const struct qd_attribute *row = previous ? previous + 1 : table->rows;

	while (row < table->rows + table->count && !has_row(object_class, row))
		row++;
	return row < table->rows + table->count ? row : NULL;
}

const struct qd_attribute *qd_class_attribute(const struct qd_object_class *class,
                                              const char *keyword)
{
	const struct qd_attribute *rows = class->table->rows;
	size_t low = 0;
	size_t high = class->table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcasecmp(keyword, rows[middle].keyword) <= 0)
			high = middle;
		else
			low = middle + 1;
	}

	const struct qd_attribute *row = qd_attribute_after(class, low > 0 ? &rows[low - 1] : NULL);

	return row && strcasecmp(keyword, row->keyword) == 0 ? row : NULL;
}

/* By its keyword, a synonym, or a flag's negation. */
static const struct qd_attribute *find_row(const struct qd_object_class *class, const char *keyword)
{
	const struct qd_attribute *row = qd_class_attribute(class, keyword);

	for (size_t i = 0; i < QD_COUNT_OF(synonyms) && !row; i++)
		if (strcasecmp(keyword, synonyms[i][0]) == 0)
			row = qd_class_attribute(class, synonyms[i][1]);
	if (row || strncasecmp(keyword, NEGATION, NEGATION_LENGTH) != 0)
		return row;
	row = qd_class_attribute(class, keyword + NEGATION_LENGTH);
	return row && row->kind == QD_KIND_FLAG ? row : NULL;
}

static bool could_be_keyword(const char *keyword)
{
	size_t length = 0;

	while (isalnum((unsigned char)keyword[length]) || keyword[length] == '_')
		length++;
	return isalpha((unsigned char)keyword[0]) && keyword[length] == '\0' &&
	       length <= QD_KEYWORD_MAX;
}

static void explain_unknown_keyword(const struct qd_object_class *class, const char *keyword,
                                    struct qd_error *error)
{
	struct qd_spelling spelling = qd_spelling_of(keyword);

	for (const struct qd_attribute *attribute = NULL;
	     (attribute = qd_attribute_after(class, attribute));) {
		char negated[NEGATION_LENGTH + sizeof(attribute->keyword)];

		qd_spelling_offer(&spelling, attribute->keyword);
		if (attribute->kind == QD_KIND_FLAG) {
			(void)snprintf(negated, sizeof(negated), NEGATION "%s", attribute->keyword);
			qd_spelling_offer(&spelling, negated);
		}
	}
	qd_error_set(error, QD_RC_SELECTOR_ERROR, "a %s has no attribute %.64s", class->noun,
	             keyword);
	if (strchr(keyword, '='))
		qd_error_append(error, "; a value goes in parentheses, as in MAXDEPTH(5)");
	else
		qd_spelling_suggest(&spelling, error);
}

int qd_attribute_find(enum qd_object_type type, const char *keyword,
                      const struct qd_attribute **attribute, struct qd_error *error)
{
	const struct qd_object_class *class;
	int rc = qd_class_find(type, &class, error);

	if (rc != 0)
		return rc;
	*attribute = find_row(class, keyword);
	if (!*attribute && (class->traits & QD_CLASS_ANY_KEYWORD) && could_be_keyword(keyword))
		*attribute = &qd_unlisted_attribute;
	if (*attribute)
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
static bool is_plain_text(const char *text, const char *allowed_controls)
{
	for (const unsigned char *at = (const unsigned char *)text; *at != '\0'; at++) {
		bool is_c1_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] <= 0x9f;

		if (is_c1_control || ((*at < ' ' || *at == 0x7f) && !strchr(allowed_controls, *at)))
			return false;
	}
	return true;
}

static bool are_names(char *text)
{
	for (char *comma; (comma = strchr(text, ',')); text = comma + 1) {
		*comma = '\0';

		bool valid = qd_name_is_valid(text);

		*comma = ',';
		if (!valid)
			return false;
	}
	return qd_name_is_valid(text);
}

int qd_object_check_name(enum qd_object_type type, const char *name, struct qd_error *error)
{
	const struct qd_object_class *class;
	int rc = qd_class_find(type, &class, error);

	if (rc != 0 || class->name_max == 0)
		return rc;

	bool any_text = class->traits & QD_CLASS_ANY_NAME;
	bool valid = qd_name_is_valid(name);

	if (any_text)
		valid = name[0] != '\0' && is_plain_text(name, "");
	else if (class->traits & QD_CLASS_TOKEN_NAME)
		valid = qd_cluster_name_is_valid(name);
	if (valid && strlen(name) <= class->name_max)
		return 0;
	return qd_fail(
		error, QD_RC_OBJECT_NAME_ERROR, "'%.80s' cannot name a %s; a name is 1 to %zu %s",
		name, class->noun, class->name_max,
		any_text ? "bytes with no control character" : "letters, digits and . / _ %");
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
		return length <= (size_t)attribute->max && is_plain_text(text, "\t");
	case QD_KIND_LIST:
		return length <= (size_t)attribute->max && is_plain_text(text, "\t\n");
	case QD_KIND_NAMES:
		return length == 0 || are_names(text);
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

	qd_error_set(error, QD_RC_BAD_DATA, "%s cannot be '%.80s'; ",
	             attribute->keyword[0] != '\0' ? attribute->keyword : "a value", text);
	if (attribute->kind == QD_KIND_NAME || attribute->kind == QD_KIND_NAMES)
		qd_error_append(error, "%s", QD_NAME_RULE);
	else if (attribute->kind == QD_KIND_TEXT || attribute->kind == QD_KIND_LIST)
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

/* A script for MQ may have any CONNAME, so only a channel that starts is held to the form. */
static int check_place(const struct qd_attribute *attribute, const char *text,
                       struct qd_error *error)
{
	struct qd_nats_servers servers;
	int rc = 0;

	if (strcmp(attribute->keyword, "NATSURL") == 0)
		rc = qd_nats_servers_parse(text, &servers, error);
	else if (attribute->traits & QD_TRAIT_SERVERS)
		rc = qd_nats_refuse_secret(text, error);
	else if (text[strspn(text, " ")] != '\0' && text[0] != '/')
		rc = qd_fail(error, QD_RC_BAD_DATA, "give a file's full path, from /, in quotes");
	if (rc != 0)
		qd_error_prefix(error, "%s: ", attribute->keyword);
	return rc;
}

int qd_attribute_parse(const struct qd_attribute *attribute, const char *text,
                       char value[QD_VALUE_MAX + 1], struct qd_error *error)
{
	size_t length = strlen(text);

	if ((attribute->traits & (QD_TRAIT_SERVERS | QD_TRAIT_PATH)) &&
	    check_place(attribute, text, error) != 0)
		return QD_RC_BAD_DATA;
	while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\n'))
		length--;
	if (length > 0 && (attribute->traits & QD_TRAIT_EXACT))
		length = strlen(text);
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
	if (!text && *attribute == &qd_unlisted_attribute) {
		memcpy(value, QD_UNLISTED_FLAG, sizeof(QD_UNLISTED_FLAG));
		return 0;
	}
	if (!text)
		return qd_fail(error, QD_RC_BAD_DATA, "%s needs a value in parentheses", keyword);
	return qd_attribute_parse(*attribute, text, value, error);
}
