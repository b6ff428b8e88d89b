/*
 * account.c - a user and that user's groups, as the records of authority are compared with them.
 *
 * Names go through the system's name service, which may ask a server.  Nothing comes here until a
 * record has to be compared with somebody who does not administer.
 */
#include "qmgr/account.h"

#include "base/ascii.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#define EVERYONE "nobody" /* as in MQ, the group that every user is in */
#define ENTRY_BYTES (4 * QD_KIB)
#define ENTRY_BYTES_MAX (64 * QD_MIB) /* a group's entry lists its members */
#define GROUPS_MAX 65536

static bool is_number(const char *text, id_t *id)
{
	unsigned long long number = strtoull(text, NULL, 10);

	*id = (id_t)number;
	return qd_is_all_digits(text) && number < QD_NO_USER;
}

/* The entry points into text. */
static bool find_user(const char *user, struct passwd *entry, struct qd_buffer *text)
{
	struct passwd *found = NULL;
	int result = ERANGE;
	id_t id;

	for (size_t bytes = ENTRY_BYTES;
	     result == ERANGE && bytes <= ENTRY_BYTES_MAX && qd_buffer_reserve(text, bytes);
	     bytes *= 2)
		result = is_number(user, &id)
		                 ? getpwuid_r(id, entry, (char *)text->data, bytes, &found)
		                 : getpwnam_r(user, entry, (char *)text->data, bytes, &found);
	return found != NULL;
}

static bool find_group(const char *name, struct group *entry, struct qd_buffer *text)
{
	struct group *found = NULL;
	int result = ERANGE;

	for (size_t bytes = ENTRY_BYTES;
	     result == ERANGE && bytes <= ENTRY_BYTES_MAX && qd_buffer_reserve(text, bytes);
	     bytes *= 2)
		result = getgrnam_r(name, entry, (char *)text->data, bytes, &found);
	return found != NULL;
}

static bool find_id(const char *entity, bool is_group, id_t *id)
{
	struct qd_buffer text = { 0 };
	struct passwd user;
	struct group group;
	bool is_found;

	if (is_number(entity, id))
		return true;
	is_found = is_group ? find_group(entity, &group, &text) : find_user(entity, &user, &text);
	if (is_found)
		*id = is_group ? group.gr_gid : user.pw_uid;
	qd_buffer_free(&text);
	return is_found;
}

int qd_account_of_caller(struct qd_account *account, struct qd_error *error)
{
	int count = getgroups(0, NULL);
	gid_t *groups;

	*account = (struct qd_account){ .user = getuid() };
	groups = qd_buffer_extend(&account->groups, (size_t)(count + 1) * sizeof(*groups));
	if (!groups)
		return qd_fail_memory(error);
	groups[0] = getgid();
	if (getgroups(count, groups + 1) != count)
		return qd_fail_errno(error, QD_RC_RESOURCE_PROBLEM, "cannot list your groups");
	return 0;
}

int qd_account_named(const char *user, struct qd_account *account, struct qd_error *error)
{
	struct qd_buffer text = { 0 };
	struct passwd entry;
	int count = GROUPS_MAX;
	id_t id;

	*account = (struct qd_account){ is_number(user, &id) ? id : QD_NO_USER, .name = user };
	if (find_user(user, &entry, &text)) {
		void *groups = qd_buffer_reserve(&account->groups, GROUPS_MAX * sizeof(gid_t));

		account->user = entry.pw_uid;
		if (groups && getgrouplist(entry.pw_name, entry.pw_gid, groups, &count) >= 0)
			account->groups.length = (size_t)count * sizeof(gid_t);
	}
	qd_buffer_free(&text);
	return account->groups.failed ? qd_fail_memory(error) : 0;
}

bool qd_account_is(const struct qd_account *account, const char *entity, bool is_group)
{
	id_t id;

	/* A message may bear the name of a user of another machine. */
	if (!is_group && account->name && strcmp(entity, account->name) == 0)
		return true;
	if (is_group && strcmp(entity, EVERYONE) == 0)
		return true;
	if (!find_id(entity, is_group, &id))
		return false;
	for (size_t i = 0; is_group && i < QD_ITEM_COUNT(&account->groups, gid_t); i++)
		if (QD_ITEMS(&account->groups, gid_t)[i] == id)
			return true;
	return !is_group && id == account->user;
}
