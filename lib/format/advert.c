/* advert.c - write, check and read what a member tells its cluster. */
#include "format/advert.h"

#include "base/name.h"
#include "format/topic.h"

#include <stdlib.h>

#define DECIMAL 10

/* ---- Writing ---- */

static void add_text(struct qd_buffer *advert, const char *text)
{
	qd_buffer_add(advert, text, strlen(text) + 1);
}

void qd_notice_begin(struct qd_buffer *advert, const char *type, const char *name)
{
	add_text(advert, type);
	add_text(advert, name);
}

void qd_notice_add(struct qd_buffer *advert, const char *keyword, const char *value)
{
	if (value[0] == '\0')
		return;
	add_text(advert, keyword);
	add_text(advert, value);
}

void qd_notice_end(struct qd_buffer *advert)
{
	add_text(advert, "");
}

/* ---- Reading ---- */

/* NULL if there is no whole text left. */
static const char *take_text(struct qd_bytes *rest)
{
	const char *text = rest->data;
	size_t length = rest->length > 0 ? strnlen(text, rest->length) : 0;

	if (length == rest->length)
		return NULL;
	*rest = (struct qd_bytes){ text + length + 1, rest->length - length - 1 };
	return text;
}

bool qd_advert_next(struct qd_bytes *rest, struct qd_notice *notice)
{
	struct qd_bytes left = *rest;
	const char *keyword;

	notice->type = take_text(&left);
	notice->name = take_text(&left);
	notice->attributes = left.data;
	do
		keyword = take_text(&left);
	while (keyword && keyword[0] != '\0' && take_text(&left));
	if (!notice->type || !notice->name || !keyword || keyword[0] != '\0')
		return false;
	*rest = left;
	return true;
}

struct qd_notice qd_advert_member(struct qd_bytes advert)
{
	struct qd_notice notice;

	return qd_advert_next(&advert, &notice) ? notice : (struct qd_notice){ "", "", "" };
}

bool qd_notice_is_queue(const struct qd_notice *notice)
{
	return strcmp(notice->type, "QLOCAL") == 0 || strcmp(notice->type, "QALIAS") == 0 ||
	       strcmp(notice->type, "QREMOTE") == 0;
}

const char *qd_notice_text(const struct qd_notice *notice, const char *keyword)
{
	for (const char *at = notice->attributes; *at != '\0';) {
		const char *value = at + strlen(at) + 1;

		if (strcmp(at, keyword) == 0)
			return value;
		at = value + strlen(value) + 1;
	}
	return "";
}

bool qd_notice_says(const struct qd_notice *notice, const char *keyword, const char *word)
{
	return strcmp(qd_notice_text(notice, keyword), word) == 0;
}

int64_t qd_notice_number(const struct qd_notice *notice, const char *keyword, int64_t min,
                         int64_t max)
{
	int64_t number = strtoll(qd_notice_text(notice, keyword), NULL, DECIMAL);

	return QD_MIN(QD_MAX(number, min), max);
}

/* ---- Checking ---- */

bool qd_cluster_name_is_valid(const char *name)
{
	char plain[QD_NAME_MAX + 1];

	qd_name_copy(plain, name);
	for (char *plus = plain; (plus = strchr(plus, '+'));)
		*plus = '_';
	return strlen(name) <= QD_NAME_MAX && qd_name_is_valid(plain);
}

static bool is_member(const struct qd_notice *notice)
{
	return strcmp(notice->type, QD_NOTICE_MEMBER) == 0 && qd_name_is_valid(notice->name) &&
	       qd_cluster_name_is_valid(qd_notice_text(notice, "CLUSTER")) &&
	       qd_cluster_name_is_valid(qd_notice_text(notice, "CHANNEL"));
}

/* A type that a later version has added is passed over. */
static bool is_sound(const struct qd_notice *notice)
{
	const char *topic = qd_notice_text(notice, "TOPICSTR");
	struct qd_error ignored;

	if (strcmp(notice->type, QD_NOTICE_MEMBER) == 0) /* it would speak for another */
		return false;
	if (strcmp(notice->type, QD_NOTICE_PATTERN) == 0)
		return qd_topic_check(notice->name, &ignored) == 0;
	if (strcmp(notice->type, QD_NOTICE_TOPIC) == 0)
		return qd_name_is_valid(notice->name) &&
		       (topic[0] == '\0' || qd_topic_check(topic, &ignored) == 0);
	if (qd_notice_is_queue(notice) || strcmp(notice->type, QD_NOTICE_QMGR_ALIAS) == 0)
		return qd_name_is_valid(notice->name);
	return true;
}

bool qd_advert_is_valid(struct qd_bytes advert)
{
	struct qd_notice notice;

	if (!qd_advert_next(&advert, &notice) || !is_member(&notice))
		return false;
	while (qd_advert_next(&advert, &notice))
		if (!is_sound(&notice))
			return false;
	return advert.length == 0;
}
