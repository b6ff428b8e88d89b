/*
 * topic.c - topic strings, and the patterns that match them.
 *
 * A match follows every way through the pattern at once, so none costs more than levels by levels.
 */
#include "format/topic.h"

#include <ctype.h>

#define ESCAPE '%'

int qd_topic_check(const char *topic, struct qd_error *error)
{
	size_t levels = 1;

	if (topic[0] == '\0')
		return qd_fail(error, QD_RC_TOPIC_STRING_ERROR, "the topic string is empty");
	if (strlen(topic) > QD_TOPIC_MAX)
		return qd_fail(error, QD_RC_TOPIC_STRING_ERROR,
		               "the topic string is longer than %d bytes", QD_TOPIC_MAX);
	for (const char *at = topic; *at != '\0'; at++) {
		if (iscntrl((unsigned char)*at))
			return qd_fail(error, QD_RC_TOPIC_STRING_ERROR,
			               "the topic string holds the control character 0x%02x",
			               (unsigned char)*at);
		levels += *at == '/';
	}
	if (levels > QD_TOPIC_LEVELS_MAX)
		return qd_fail(error, QD_RC_TOPIC_STRING_ERROR,
		               "the topic string has more than %d levels", QD_TOPIC_LEVELS_MAX);
	return 0;
}

void qd_levels_split(const char *topic, struct qd_levels *levels)
{
	levels->count = 0;
	do {
		size_t length = strcspn(topic, "/");

		levels->at[levels->count++] = (struct qd_bytes){ topic, length };
		topic += length;
	} while (*topic++ != '\0' && levels->count < QD_TOPIC_LEVELS_MAX);
}

struct qd_bytes qd_levels_prefix(const struct qd_levels *levels, size_t count)
{
	struct qd_bytes prefix = { levels->at[0].data, 0 };

	for (size_t i = 0; i < count; i++)
		prefix.length += levels->at[i].length + (i > 0);
	return prefix;
}

enum qd_level_kind qd_level_kind_of(struct qd_bytes level)
{
	if (qd_bytes_equal(level, qd_bytes_of("+")))
		return QD_LEVEL_ONE;
	return qd_bytes_equal(level, qd_bytes_of("#")) ? QD_LEVEL_MANY : QD_LEVEL_LITERAL;
}

size_t qd_levels_stem(const struct qd_levels *pattern)
{
	size_t count = 0;

	while (count < pattern->count && qd_level_kind_of(pattern->at[count]) == QD_LEVEL_LITERAL)
		count++;
	return count;
}

bool qd_reach_advance(struct qd_reach *reach, const struct qd_levels *topic, struct qd_bytes level)
{
	enum qd_level_kind kind = qd_level_kind_of(level);
	bool any = false;

	if (kind == QD_LEVEL_MANY) {
		for (size_t i = 0; i <= topic->count; i++) {
			any |= reach->levels[i];
			reach->levels[i] = any;
		}
		return any;
	}
	for (size_t i = topic->count; i > 0; i--) {
		reach->levels[i] =
			reach->levels[i - 1] &&
			(kind == QD_LEVEL_ONE || qd_bytes_equal(topic->at[i - 1], level));
		any |= reach->levels[i];
	}
	reach->levels[0] = false;
	return any;
}

bool qd_topic_matches(const char *pattern, const char *topic)
{
	struct qd_reach reach = QD_REACH_START;
	struct qd_levels wanted;
	struct qd_levels given;

	qd_levels_split(pattern, &wanted);
	qd_levels_split(topic, &given);
	for (size_t i = 0; i < wanted.count; i++)
		if (!qd_reach_advance(&reach, &given, wanted.at[i]))
			return false;
	return reach.levels[given.count];
}

bool qd_topic_has_wildcard(const char *pattern)
{
	struct qd_levels levels;

	qd_levels_split(pattern, &levels);
	return qd_levels_stem(&levels) < levels.count;
}

/* A character of UTF-8 may take several bytes. */
static const char *past_character(const char *text)
{
	do
		text++;
	while (((unsigned char)*text & 0xc0) == 0x80);
	return text;
}

bool qd_topic_matches_characters(const char *pattern, const char *topic)
{
	const char *resume_pattern = NULL; /* after the last star */
	const char *resume_topic = NULL;

	while (*topic != '\0') {
		const char *plain = pattern + (pattern[0] == ESCAPE && pattern[1] != '\0');

		if (*pattern == '*') {
			resume_pattern = ++pattern;
			resume_topic = topic;
		} else if (*pattern == '?') {
			pattern++;
			topic = past_character(topic);
		} else if (*plain == *topic) {
			pattern = plain + 1;
			topic++;
		} else if (resume_pattern) {
			resume_topic = past_character(resume_topic);
			pattern = resume_pattern;
			topic = resume_topic;
		} else {
			return false;
		}
	}
	return pattern[strspn(pattern, "*")] == '\0';
}
