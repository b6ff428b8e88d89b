/*
 * authrec.c - find the records of authority that bear on an object, and add up what they grant.
 *
 * R1  A record is filed under its type and profile, or with all the generic ones of its type, so a
 *     check reads no record of any other object.
 * R2  Of one user's or group's records only the most specific counts.  What those grant adds up.
 */
#include "qmgr/authrec.h"

#include "base/name.h"

#define ANY_GENERIC "*"

const char *qd_authrec_type(const struct qd_object_class *class)
{
	static const char families[][12] = { "AUTHINFO", "CHANNEL",  "COMMINFO",
		                             "LISTENER", "NAMELIST", "PROCESS",
		                             "QUEUE",    "SERVICE",  "TOPIC" };

	if (class->type == QD_OBJECT_CLNTCONN)
		return class->keyword;
	for (size_t i = 0; i < QD_COUNT_OF(families); i++)
		if (strcmp(class->family, families[i]) == 0)
			return class->family;
	return NULL;
}

/* R1 */
static void add_filing(const char *type, const char *profile, struct qd_buffer *text)
{
	qd_buffer_printf(text, "%s %s", type, qd_name_is_pattern(profile) ? ANY_GENERIC : profile);
}

void qd_authrec_filing(const struct qd_entry *record, struct qd_buffer *text)
{
	add_filing(qd_entry_text(record, "OBJTYPE"), qd_entry_text(record, "PROFILE"), text);
}

static int find(struct qd_catalog *catalog, const char *type, const char *profile,
                struct qd_buffer *found, struct qd_error *error)
{
	struct qd_buffer text = { 0 };
	int rc;

	add_filing(type, profile, &text);
	rc = text.failed ? qd_fail_memory(error)
	                 : qd_catalog_filed(catalog, QD_OBJECT_AUTHREC, qd_buffer_bytes(&text),
	                                    found, error);
	qd_buffer_free(&text);
	return rc;
}

/* ---- Judging ---- */

enum vagueness {
	PLAIN,
	ONE_CHARACTER,
	ANY_CHARACTERS,
	ANY_PARTS,
};

static enum vagueness vagueness_at(const char *profile)
{
	if (profile[0] == '*')
		return profile[1] == '*' ? ANY_PARTS : ANY_CHARACTERS;
	return profile[0] == '?' ? ONE_CHARACTER : PLAIN;
}

/* The first place, from the left, at which one is vaguer than the other decides. */
static bool is_more_specific(const char *a, const char *b)
{
	if (qd_name_is_pattern(a) != qd_name_is_pattern(b))
		return qd_name_is_pattern(b);
	for (; *a != '\0' && *b != '\0'; a++, b++)
		if (vagueness_at(a) != vagueness_at(b))
			return vagueness_at(a) < vagueness_at(b);
	/* What is left of the longer one narrows it, unless it stands for anything at all. */
	if (*a != '\0')
		return a[strspn(a, ".*")] != '\0';
	return *b != '\0' && b[strspn(b, ".*")] == '\0';
}

static bool covers(const struct qd_entry *record, const char *name)
{
	return qd_profile_covers(qd_entry_text(record, "PROFILE"), name);
}

/* R2 */
static bool is_overruled(const struct qd_entry *record, const struct qd_buffer *found,
                         const char *name)
{
	for (size_t i = 0; i < QD_ITEM_COUNT(found, struct qd_entry); i++) {
		const struct qd_entry *other = &QD_ITEMS(found, struct qd_entry)[i];

		if (qd_entry_is(other, "ENTITY", qd_entry_text(record, "ENTITY")) &&
		    qd_entry_is(other, "ENTTYPE", qd_entry_text(record, "ENTTYPE")) &&
		    covers(other, name) &&
		    is_more_specific(qd_entry_text(other, "PROFILE"),
		                     qd_entry_text(record, "PROFILE")))
			return true;
	}
	return false;
}

static const char *next_in_list(const char *list)
{
	list += strcspn(list, ",");
	return list + (*list == ',');
}

static bool lists_meet(const char *granted, const char *wanted)
{
	for (; *wanted != '\0'; wanted = next_in_list(wanted)) {
		size_t length = strcspn(wanted, ",");

		for (const char *right = granted; *right != '\0'; right = next_in_list(right))
			if (strcspn(right, ",") == length && strncmp(right, wanted, length) == 0)
				return true;
	}
	return false;
}

int qd_authrec_judge(struct qd_catalog *catalog, const struct qd_account *account, const char *type,
                     const char *name, const char *rights, struct qd_verdict *verdict,
                     struct qd_error *error)
{
	struct qd_buffer found = { 0 };
	int rc = find(catalog, type, name, &found, error);

	if (rc == 0 && strcmp(name, QD_CLASS_PROFILE) != 0)
		rc = find(catalog, type, ANY_GENERIC, &found, error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&found, struct qd_entry); i++) {
		const struct qd_entry *record = &QD_ITEMS(&found, struct qd_entry)[i];

		if (verdict->is_granted || !covers(record, name))
			continue;
		verdict->is_covered = true;
		verdict->is_granted = lists_meet(qd_entry_text(record, "AUTHLIST"), rights) &&
		                      !is_overruled(record, &found, name) &&
		                      qd_account_is(account, qd_entry_text(record, "ENTITY"),
		                                    qd_entry_is(record, "ENTTYPE", "GROUP"));
	}
	qd_entries_free(&found);
	return rc;
}

/* ---- Removing ---- */

int qd_authrec_stage_removal(struct qd_change *change, struct qd_error *error)
{
	const char *type = qd_authrec_type(change->entry.class);
	struct qd_buffer found = { 0 };
	int rc;

	if (!type || (change->request->flags & QD_CHANGE_KEEP_AUTHORITY))
		return 0;
	rc = find(change->catalog, type, change->entry.name, &found, error);
	for (size_t i = 0; rc == 0 && i < QD_ITEM_COUNT(&found, struct qd_entry); i++) {
		const struct qd_entry *record = &QD_ITEMS(&found, struct qd_entry)[i];

		rc = qd_unit_replace(change->unit, change->catalog->queue,
		                     qd_buffer_bytes(&record->key), record->version, NULL, error);
	}
	qd_entries_free(&found);
	return rc;
}
