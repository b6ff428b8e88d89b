/*
 * question.c - ask whether a user has a right on an object or a topic.
 *
 * Q1  The store's owner and root have every right.
 * Q2  An object that no record covers is open.  A right that must be granted is so only while there
 *     is no record at all, and never to a guest.
 * Left to others: what the records grant (authrec.c).
 */
#include "qmgr/question.h"

#include "format/topic.h"
#include "qmgr/connection.h"

/* ---- Topic strings ---- */

/* Whether the pattern can match the object's topic, or one below it. */
static bool reaches(const struct qd_levels *pattern, const char *topic)
{
	struct qd_levels levels;

	qd_levels_split(topic, &levels);
	for (size_t i = 0; i < levels.count; i++) {
		if (i == pattern->count)
			return false;
		if (qd_level_kind_of(pattern->at[i]) == QD_LEVEL_MANY)
			return true;
		if (qd_level_kind_of(pattern->at[i]) == QD_LEVEL_LITERAL &&
		    !qd_bytes_equal(pattern->at[i], levels.at[i]))
			return false;
	}
	return true;
}

/* A right on a TOPIC object holds for all below it. */
static int judge_topic(struct qd_catalog *catalog, const struct qd_account *account,
                       const struct qd_question *question, struct qd_verdict *verdict,
                       struct qd_error *error)
{
	struct qd_levels levels;
	size_t count;
	int rc = qd_authrec_judge(catalog, account, "TOPIC", QD_BASE_TOPIC, question->rights,
	                          verdict, error);

	qd_levels_split(question->name, &levels);
	count = question->has_wildcards ? qd_levels_stem(&levels) : levels.count;
	for (size_t depth = 1; rc == 0 && !verdict->is_granted && depth <= count; depth++) {
		struct qd_buffer found = { 0 };

		rc = qd_catalog_filed(catalog, QD_OBJECT_TOPIC, qd_levels_prefix(&levels, depth),
		                      &found, error);
		if (found.length > 0)
			rc = qd_authrec_judge(catalog, account, "TOPIC",
			                      QD_ITEMS(&found, struct qd_entry)->name,
			                      question->rights, verdict, error);
		qd_entries_free(&found);
	}
	return rc;
}

/* A wildcard that starts in the open must not reach into a topic that is closed to the user. */
static int judge_reach(struct qd_catalog *catalog, const struct qd_account *account,
                       const struct qd_question *question, struct qd_verdict *verdict,
                       struct qd_error *error)
{
	struct qd_levels pattern;
	struct qd_names names;
	int rc = qd_object_names(catalog->connection, QD_OBJECT_TOPIC, NULL, &names, error);

	qd_levels_split(question->name, &pattern);
	for (size_t i = 0; rc == 0 && !verdict->is_covered && i < names.count; i++) {
		struct qd_question below = { .rights = question->rights };
		struct qd_verdict there = { 0 };
		struct qd_entry object;

		rc = qd_entry_init(&object, QD_OBJECT_TOPIC, names.names[i], error);
		if (rc == 0)
			rc = qd_catalog_lookup(catalog, &object, error);
		below.name = rc == 0 ? qd_entry_text(&object, "TOPICSTR") : "";
		if (below.name[0] != '\0' && reaches(&pattern, below.name))
			rc = judge_topic(catalog, account, &below, &there, error);
		verdict->is_covered = there.is_covered && !there.is_granted;
		qd_entry_free(&object);
	}
	qd_names_free(&names);
	return rc;
}

/* ---- Asking ---- */

bool qd_administers(const struct qd_connection *connection, uid_t user)
{
	return user == 0 || (user != QD_NO_USER && user == connection->owner);
}

static int judge(struct qd_catalog *catalog, const struct qd_account *account,
                 const struct qd_question *question, struct qd_verdict *verdict,
                 struct qd_error *error)
{
	int rc;

	if (!question->is_topic_string)
		return qd_authrec_judge(catalog, account, question->type, question->name,
		                        question->rights, verdict, error);
	rc = judge_topic(catalog, account, question, verdict, error);
	if (rc == 0 && !verdict->is_covered && question->has_wildcards &&
	    qd_topic_has_wildcard(question->name))
		rc = judge_reach(catalog, account, question, verdict, error);
	return rc;
}

static int refuse(struct qd_connection *connection, const struct qd_question *question,
                  struct qd_error *error)
{
	size_t first = strcspn(question->rights, ",");
	const char *second = question->rights + first + (question->rights[first] == ',');
	bool is_qmgr = strcmp(question->type, "QMGR") == 0;

	return qd_fail(error, QD_RC_NOT_AUTHORIZED,
	               "user '%.64s' lacks %.*s%s%s authority on %s %.200s",
	               question->user ? question->user : qd_connection_identity(connection)->user,
	               (int)first, question->rights, second[0] != '\0' ? " or " : "", second,
	               question->type, is_qmgr ? qd_qmgr_name(connection) : question->name);
}

int qd_ask(struct qd_connection *connection, const struct qd_question *question,
           struct qd_error *error)
{
	struct qd_verdict verdict = { 0 };
	struct qd_account account = { 0 };
	bool has_records = false;
	int rc;

	if (connection->administers && !question->user)
		return 0; /* Q1 */
	rc = qd_catalog_has_authrecs(connection->catalog, &has_records, error);
	if (rc == 0 && has_records) {
		rc = question->user ? qd_account_named(question->user, &account, error)
		                    : qd_account_of_caller(&account, error);
		verdict.is_granted = qd_administers(connection, account.user);
	}
	if (rc == 0 && has_records && !verdict.is_granted)
		rc = judge(connection->catalog, &account, question, &verdict, error);
	qd_buffer_free(&account.groups);
	if (rc != 0 || verdict.is_granted)
		return rc;
	if (verdict.is_covered ||
	    (question->must_be_granted && (has_records || qd_store_is_guest(connection->store))))
		return refuse(connection, question, error);
	return 0; /* Q2 */
}
