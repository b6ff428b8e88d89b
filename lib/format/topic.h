/*
 * topic.h - topic strings, and the patterns that match them.
 *
 * A slash ends a level, and a level may be empty.  In a pattern a level of + stands for any one
 * level, and a level of # for any number, none included.
 */
#ifndef QD_FORMAT_TOPIC_H
#define QD_FORMAT_TOPIC_H

#include "base/bytes.h"
#include "base/error.h"

#define QD_TOPIC_MAX 10240 /* bytes */
#define QD_TOPIC_LEVELS_MAX 255

/* Fails with QD_RC_TOPIC_STRING_ERROR.  The functions below need strings that have passed. */
int qd_topic_check(const char *topic, struct qd_error *error);

/* They point into the string. */
struct qd_levels {
	size_t count;
	struct qd_bytes at[QD_TOPIC_LEVELS_MAX];
};

void qd_levels_split(const char *topic, struct qd_levels *levels);

/* The first count levels, with the slashes between them. */
struct qd_bytes qd_levels_prefix(const struct qd_levels *levels, size_t count);

enum qd_level_kind {
	QD_LEVEL_LITERAL,
	QD_LEVEL_ONE,
	QD_LEVEL_MANY,
	QD_LEVEL_KIND_COUNT,
};

enum qd_level_kind qd_level_kind_of(struct qd_bytes level);

/* How many levels come before the first wildcard. */
size_t qd_levels_stem(const struct qd_levels *pattern);

/* For each number of a topic's first levels, whether the start of a pattern can match so many. */
struct qd_reach {
	bool levels[QD_TOPIC_LEVELS_MAX + 1];
};

#define QD_REACH_START ((struct qd_reach){ .levels[0] = true })

/* Takes in one more level of the pattern.  False if it can no longer match. */
bool qd_reach_advance(struct qd_reach *reach, const struct qd_levels *topic, struct qd_bytes level);

bool qd_topic_matches(const char *pattern, const char *topic);
bool qd_topic_has_wildcard(const char *pattern);

/* MQ's other scheme: * is any run of characters, ? is one, and % makes the next one plain. */
bool qd_topic_matches_characters(const char *pattern, const char *topic);

#endif
