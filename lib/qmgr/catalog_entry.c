/* catalog_entry.c - read and edit the keywords and values of one definition. */
#include "qmgr/catalog_entry.h"

#include "base/name.h"
#include "format/advert.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define ENTRY_FORMAT 1
#define NUMBER_BYTES sizeof("-9223372036854775808")

/* Pairs of attributes of which at most one may be given a value. */
static const char rivals[][2][16] = {
	{ "CLUSTER", "CLUSNL" },
	{ "REPOS", "REPOSNL" },
};

void qd_entry_add_key_prefix(struct qd_buffer *key, const struct qd_object_class *class)
{
	qd_buffer_add_text(key,
	                   class->traits & QD_CLASS_OWN_NAMES ? class->keyword : class->family);
	qd_buffer_add_byte(key, ':');
}

void qd_entry_add_body_prefix(struct qd_buffer *body, const struct qd_object_class *class)
{
	qd_buffer_add_byte(body, ENTRY_FORMAT);
	qd_buffer_add(body, QD_ENTRY_TYPE, sizeof(QD_ENTRY_TYPE));
	qd_buffer_add(body, class->keyword, strlen(class->keyword) + 1);
}

int qd_entry_init(struct qd_entry *entry, enum qd_object_type type, const char *name,
                  struct qd_error *error)
{
	*entry = (struct qd_entry){ .name = "" };

	int rc = qd_class_find(type, &entry->class, error);

	if (rc != 0)
		return rc;
	if (name && entry->class->name_max > 0)
		entry->name = name;
	rc = qd_object_check_name(type, entry->name, error);
	if (rc != 0)
		return rc;
	qd_entry_add_key_prefix(&entry->key, entry->class);
	qd_buffer_add_text(&entry->key, entry->name);
	qd_entry_add_body_prefix(&entry->body, entry->class);
	return entry->key.failed || entry->body.failed ? qd_fail_memory(error) : 0;
}

void qd_entry_free(struct qd_entry *entry)
{
	qd_buffer_free(&entry->key);
	qd_buffer_free(&entry->body);
}

static bool is_well_formed(struct qd_bytes body)
{
	const uint8_t *bytes = body.data;
	size_t ends = 0;

	for (size_t i = 0; i < body.length; i++)
		ends += bytes[i] == '\0';
	return body.length > 1 && bytes[0] == ENTRY_FORMAT && bytes[body.length - 1] == '\0' &&
	       ends % 2 == 0;
}

int qd_entry_load(struct qd_entry *entry, struct qd_bytes body, struct qd_error *error)
{
	if (!is_well_formed(body))
		return qd_fail(error, QD_RC_OBJECT_DAMAGED,
		               "the definition %.*s is in a form that qdeck %s cannot read",
		               (int)entry->key.length, (const char *)entry->key.data, QD_VERSION);
	qd_buffer_clear(&entry->body);
	qd_buffer_add(&entry->body, body.data, body.length);
	if (entry->body.failed)
		return qd_fail_memory(error);
	if (!qd_entry_is(entry, QD_ENTRY_TYPE, entry->class->keyword))
		return qd_fail(error, QD_RC_OBJECT_TYPE_ERROR, "%s is of type %s, not %s",
		               entry->name, qd_entry_text(entry, QD_ENTRY_TYPE),
		               entry->class->keyword);
	return 0;
}

static char *past_text(char *text)
{
	return text + strlen(text) + 1;
}

/* The stored keyword, which its value follows, or NULL. */
static char *find_pair(const struct qd_entry *entry, const char *keyword)
{
	if (entry->body.failed)
		return NULL;

	char *body = (char *)entry->body.data;

	for (char *at = body + 1; at < body + entry->body.length; at = past_text(past_text(at)))
		if (strcmp(at, keyword) == 0)
			return at;
	return NULL;
}

const char *qd_entry_keyword_after(const struct qd_entry *entry, const char *previous)
{
	char *body = (char *)entry->body.data;
	char *next = previous ? past_text(past_text(body + (previous - body))) : body + 1;

	return next < body + entry->body.length ? next : NULL;
}

static const char *initial_text(const struct qd_entry *entry, const char *keyword)
{
	const struct qd_attribute *attribute = qd_class_attribute(entry->class, keyword);

	return attribute ? attribute->initial : "";
}

const char *qd_entry_text(const struct qd_entry *entry, const char *keyword)
{
	char *pair = find_pair(entry, keyword);

	return pair ? past_text(pair) : initial_text(entry, keyword);
}

int64_t qd_entry_number(const struct qd_entry *entry, const char *keyword)
{
	return strtoll(qd_entry_text(entry, keyword), NULL, 10);
}

bool qd_entry_is(const struct qd_entry *entry, const char *keyword, const char *word)
{
	return strcmp(qd_entry_text(entry, keyword), word) == 0;
}

void qd_entry_set(struct qd_entry *entry, const char *keyword, const char *value)
{
	struct qd_buffer *body = &entry->body;
	char *pair = find_pair(entry, keyword);

	if (pair)
		qd_buffer_remove(body, (size_t)(pair - (char *)body->data),
		                 (size_t)(past_text(past_text(pair)) - pair));
	if (strcmp(value, initial_text(entry, keyword)) != 0) {
		qd_buffer_add(body, keyword, strlen(keyword) + 1);
		qd_buffer_add(body, value, strlen(value) + 1);
	}
}

void qd_entry_set_number(struct qd_entry *entry, const char *keyword, int64_t number)
{
	char text[NUMBER_BYTES];

	(void)snprintf(text, sizeof(text), "%" PRId64, number);
	qd_entry_set(entry, keyword, text);
}

void qd_entry_copy(struct qd_entry *entry, const char *keyword, const struct qd_entry *from,
                   const char *from_keyword)
{
	char value[QD_VALUE_MAX + 1];

	(void)snprintf(value, sizeof(value), "%s", qd_entry_text(from, from_keyword));
	qd_entry_set(entry, keyword, value);
}

static void set_unlisted(struct qd_entry *entry, const char *keyword, const char *value)
{
	char raised[QD_KEYWORD_MAX + 1] = "";

	for (size_t i = 0; i < QD_KEYWORD_MAX && keyword[i] != '\0'; i++)
		raised[i] = (char)toupper((unsigned char)keyword[i]);
	qd_entry_set(entry, raised, value);
}

int qd_entry_apply(struct qd_entry *entry, const struct qd_setting *settings, size_t count,
                   struct qd_error *error)
{
	for (size_t i = 0; i < count; i++) {
		const struct qd_attribute *attribute;
		char value[QD_VALUE_MAX + 1];
		int rc = qd_setting_parse(entry->class->type, &settings[i], &attribute, value,
		                          error);

		if (rc != 0)
			return rc;
		if (attribute == &qd_unlisted_attribute)
			set_unlisted(entry, settings[i].keyword, value);
		else
			qd_entry_set(entry, attribute->keyword, value);
	}
	for (size_t i = 0; i < QD_COUNT_OF(rivals); i++)
		if (!qd_entry_is(entry, rivals[i][0], "") && !qd_entry_is(entry, rivals[i][1], ""))
			return qd_fail(error, QD_RC_BAD_DATA,
			               "%s and %s cannot both be set; set one of them to ' '",
			               rivals[i][0], rivals[i][1]);
	if (!(entry->class->traits & QD_CLASS_ANY_KEYWORD) && !qd_entry_is(entry, "CLUSTER", "") &&
	    !qd_cluster_name_is_valid(qd_entry_text(entry, "CLUSTER")))
		return qd_fail(error, QD_RC_BAD_DATA, "CLUSTER needs a name; %s", QD_NAME_RULE);
	return 0;
}
